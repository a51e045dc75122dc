"""What a foreign currency is worth in the base currency, from rates quoted against any other."""

import re
from collections import deque
from collections.abc import Collection, Mapping
from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from volfit.ingest import Quotes
from volfit.portfolios.calendar import Daily

Pair = tuple[str, str]
# The units of a currency per one of another, by those two codes. Indexed by day.
Rates = Mapping[Pair, pd.Series]


def _codes(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Those that may truly stand still against each of these.
_FIXED_TO = {
    "EUR": _codes("BAM BGN CYP DKK EEK HRK LTL LVL MTL SIT SKK XAF XOF XPF"),
    "USD": _codes("AED BHD BMD BSD CNY HKD JOD KYD MYR OMR PAB QAR SAR USDC USDT XCD"),
}
CODES = _codes(
    "ARS AUD BRL BWP CAD CHF CLP CNH COP CZK EGP EUR GBP HUF IDR ILS INR ISK JPY KES KRW KWD KZT "
    "MXN NGN NOK NZD PEN PHP PKR PLN RON RUB SEK SGD THB TRY TWD UAH USD VND ZAR"
) | {code for codes in _FIXED_TO.values() for code in codes if len(code) == 3}
_MINOR_CODES = {"GBX": "GBP", "ZAC": "ZAR", "ILA": "ILS", "USX": "USD", "EUX": "EUR", "KWF": "KWD"}
_THOUSANDTHS = ("BHD", "JOD", "KWD", "OMR")
_MISSED = 3  # weekdays that a fixed rate may lack, as any series may
_STILL = 4  # unchanged quotes that are no chance, if the rate has not stood half as long before


def currency_code(written: object) -> str:
    """In capitals, except where a small last letter tells pence from pounds, as in GBp."""
    code = str(written).strip()
    return code if major_unit(code)[1] != 1 else code.upper()


def major_unit(code: str) -> tuple[str, float]:
    """The currency that rates are quoted for, and how much of it one unit of this is."""
    major = _MINOR_CODES.get(code.upper())
    if not major and re.fullmatch(r"[A-Z]{2}[a-z]", code):
        cents = [c for c in sorted(CODES) if code[2] == "c" and c[:2] == code[:2]]  # USc, EUc
        major = code.upper() if code.upper() in CODES else next(iter(cents), None)
    if not major:
        return code, 1.0
    return major, 0.001 if major in _THOUSANDTHS else 0.01


def fx_name(currency: str, base: str) -> str:
    """Of the series that holds the value of one unit of the currency."""
    return f"{currency} in {currency_code(base)}"


def route(base: str, currency: str, rates: Rates) -> list[Pair] | None:
    """The fewest rates that lead from the currency to the base, in that order."""
    routes: deque[tuple[str, list[Pair]]] = deque([(currency, [])])
    reached = {currency}
    while routes:
        at, legs = routes.popleft()
        if at == base:
            return legs
        for quoted, per in rates:
            if at in (quoted, per) and (other := quoted if at == per else per) not in reached:
                reached.add(other)
                routes.append((other, [*legs, (quoted, per)]))
    return None


def value_in(
    base: str, currency: str, rates: Rates, as_of: Any, pegged: Collection[str] = ()
) -> Quotes | None:
    """On the days up to `as_of` that all its rates have. None if none lead there.

    A cross ends where a leg froze, since the other leg's moves would make it look alive. The rate
    of a currency that is said to be `pegged` goes on as it last was.
    """
    if (pairs := route(base, currency, rates)) is None:
        return None
    legs, at = [], currency
    for pair in pairs:
        rate = rates[pair]
        if isinstance(rate.index, pd.DatetimeIndex) and isinstance(as_of, date):
            rate = rate.tz_localize(None).sort_index(kind="stable")[: as_of.isoformat()]
            if set(pegged) & {*pair} and rate.size:
                later = pd.bdate_range(rate.index[-1], as_of, inclusive="right")
                rate = pd.concat([rate, pd.Series(rate.iloc[-1], later)])
            elif len(pairs) > 1 and (day := last_move(pair, rate)):
                rate = rate[: day.isoformat()]
        legs.append(rate if at == pair[1] else inverse(rate))
        at = pair[at == pair[0]]
    quotes = Daily.of(_product(legs)).quotes(fx_name(currency, base), "price")
    return quotes if as_of is None else quotes.until(as_of)


def last_move(pair: Pair, rate: pd.Series) -> date | None:
    """The rate's last date; or, if it has frozen, the last on which it moved."""
    if not rate.size:
        return None
    moves = np.flatnonzero(np.diff(rate.to_numpy())) + 1
    still = np.diff(moves[-250:], append=rate.size) - 1
    is_frozen = moves.size and still[-1] >= max(_STILL, 2 * still[:-1].max(initial=0))
    return rate.index[moves[-1] if is_frozen and not _may_be_fixed(*pair) else -1].date()


def _may_be_fixed(*pair: str) -> bool:
    return any({*pair} <= {anchor, *codes} for anchor, codes in _FIXED_TO.items())


def inverse(rate: pd.Series) -> pd.Series:
    """An unreadable quote is infinite, and must not become a price of 0, nor the reverse."""
    return rate.mask(np.isfinite(rate) & (rate > 0), 1 / rate)


def _product(legs: list[pd.Series]) -> pd.Series:
    value, *others = legs
    for leg in others:
        first, second = value.align(leg, join="inner")
        value = (first * second).fillna(np.inf)  # a faulty quote must stay one
    return value


def is_pegged(
    quotes: Quotes,
    window: int | None,
    as_of: Any,
    stale_after: int | None = None,
    pegged: Collection[str] = (),
) -> bool:
    """Fixed all through the window, so that there is nothing to fit and no risk to carry.

    A rate that no longer arrives is no peg, and neither is a floating one whose feed has frozen.
    """
    pair = quotes.name.split(" in ")
    is_plausible = _may_be_fixed(*pair) or set(pegged) & {*pair}
    values = quotes.values[-window - 1 :] if window and is_plausible else quotes.values
    if values.size < 2 or not 0 < values[0] < np.inf or np.ptp(values) > 1e-9 * values[0]:
        return False
    if not (quotes.dated and isinstance(as_of, date)):
        return True
    allowed = max(stale_after or _MISSED, np.busday_count(*quotes.dates[-2:]))  # it may be monthly
    return bool(np.busday_count(quotes.dates[-1], as_of) <= allowed)
