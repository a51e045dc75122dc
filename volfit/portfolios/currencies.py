"""What a foreign currency is worth in the base currency, from rates quoted against any other."""

from collections import deque
from collections.abc import Mapping

import numpy as np
import pandas as pd

from volfit.ingest import Quotes
from volfit.portfolios.calendar import Daily

# The units of a currency per one of another, by those two codes. Indexed by day.
Rates = Mapping[tuple[str, str], pd.Series]

CODES = frozenset(
    "AED ARS AUD BGN BHD BRL BWP CAD CHF CLP CNH CNY COP CZK DKK EEK EGP EUR GBP HKD HRK HUF IDR ILS "
    "INR ISK JOD JPY KES KRW KWD KZT LTL LVL MAD MXN MYR NGN NOK NZD OMR PEN PHP PKR PLN QAR RON RUB "
    "SAR SEK SGD THB TRY TWD UAH USD VND XAF XOF ZAR".split()
)
_HUNDREDTHS = {"GBp": "GBP", "GBX": "GBP", "ZAc": "ZAR", "ZAC": "ZAR", "ILA": "ILS", "USX": "USD"}


def currency_code(written: object) -> str:
    """In capitals, except where the case tells pence from pounds."""
    code = str(written).strip()
    return code if code in _HUNDREDTHS else code.upper()


def major_unit(code: str) -> tuple[str, float]:
    """The currency that rates are quoted for, and how much of it one unit of this is."""
    return (_HUNDREDTHS[code], 0.01) if code in _HUNDREDTHS else (code, 1.0)


def fx_name(currency: str, base: str) -> str:
    """Of the series that holds the value of one unit of the currency."""
    return f"{currency} in {currency_code(base)}"


def value_in(base: str, currency: str, rates: Rates) -> Quotes | None:
    """By the fewest rates, on the days that they all have. None if none lead there."""
    routes: deque[tuple[str, list[pd.Series]]] = deque([(currency, [])])
    reached = {currency}
    while routes:
        at, legs = routes.popleft()
        if at == base:
            return Daily.of(_product(legs)).quotes(fx_name(currency, base), "price")
        for (quoted, per), rate in rates.items():
            if at in (quoted, per) and (other := quoted if at == per else per) not in reached:
                reached.add(other)
                routes.append((other, [*legs, rate if at == per else _inverse(rate)]))
    return None


def _inverse(rate: pd.Series) -> pd.Series:
    """An unreadable quote is infinite, and must not become a price of 0, nor the reverse."""
    return rate.mask(np.isfinite(rate) & (rate > 0), 1 / rate)


def _product(legs: list[pd.Series]) -> pd.Series:
    value, *others = legs
    for leg in others:
        first, second = value.align(leg, join="inner")
        value = (first * second).fillna(np.inf)  # a faulty quote must stay one
    return value


def is_pegged(quotes: Quotes, window: int | None) -> bool:
    """Fixed all through the window, so that there is nothing to fit and no risk to carry."""
    values = quotes.values[-window - 1 :] if window else quotes.values
    return values.size > 1 and 0 < values[0] < np.inf and np.ptp(values) <= 1e-9 * values[0]
