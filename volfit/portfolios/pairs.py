"""Which two currencies a column of exchange rates is of, and which way round it is quoted."""

import re

import numpy as np
import pandas as pd

from volfit.errors import InputError
from volfit.portfolios.currencies import CODES, currency_code, inverse, major_unit

_CODE = "|".join(sorted(CODES))
_SIZE = r"(?P<size>10{0,4})?"
_FRED = {"US": "USD", "EU": "EUR", "UK": "GBP", "JP": "JPY", "CA": "CAD", "SZ": "CHF", "AL": "AUD"}
_FRED |= {"NZ": "NZD", "CH": "CNY", "HK": "HKD", "SI": "SGD", "KO": "KRW", "IN": "INR", "TA": "TWD"}
_FRED |= {"MX": "MXN", "BZ": "BRL", "SF": "ZAR", "SD": "SEK", "NO": "NOK", "DN": "DKK", "TH": "THB"}
_FRED |= {"MA": "MYR"}
# Each rate is `quoted` per `size` of `per`.
_SPELT_OUT = [
    re.compile(pattern)
    for pattern in (
        rf"\b(?P<quoted>[A-Z]{{3}}) (PER|FOR|JE) (ONE )?{_SIZE} ?(?P<per>[A-Z]{{3}})\b",
        rf"\b{_SIZE} ?(?P<per>[A-Z]{{3}}) ?(IN|TO|=) ?(?P<quoted>{_CODE})\b",
        r"\b[DB]\.(?P<quoted>[A-Z]{3})\.(?P<per>EUR)\.(SP00|BB)\b",  # the ECB's and Bundesbank's
        r"\bB\.(?P<per>[A-Z]{3})\.(?P<quoted>NOK)\.SP\b",
        r"^(?P<quoted>SEK)(?P<per>[A-Z]{3})PMI$",  # the Riksbank's
        rf"^DEX(?P<quoted>{'|'.join(_FRED)})(?P<per>{'|'.join(_FRED)})$",
    )
]
_PAIR = re.compile(
    rf"(?:\b|FX){_SIZE} ?(?P<per>{_CODE})(?P<mark>[-/ .:]?)(?P<quoted>{_CODE})\b"
    r"|^(?:FX)?(?P<first>[A-Z]{3})/?(?P<second>[A-Z]{3})(?:=X)?$"
)
_IN_LOTS = re.compile(rf"(10{{0,4}}) ?({_CODE})|({_CODE}) ?(10{{0,4}})")
_MARKET_ORDER = ("EUR", "GBP", "AUD", "NZD", "USD")  # a pair's first is the earlier of these
# Units per dollar: wide bounds on all that they have been since 1999.
_BOUNDS = {"USD": (1, 1), "EUR": (0.55, 1.3), "GBP": (0.45, 1), "CHF": (0.65, 1.9)}
_BOUNDS |= {"CAD": (0.88, 1.7), "AUD": (0.88, 2.2), "NZD": (1.1, 2.7), "SGD": (1.1, 2)}
_BOUNDS |= dict.fromkeys(("SEK", "NOK", "DKK", "CNY", "CNH", "HKD"), (4, 14))
_BOUNDS |= dict.fromkeys(("PLN", "BRL", "ILS", "MYR", "RON", "AED", "SAR"), (1.4, 8))
_BOUNDS |= dict.fromkeys(("MXN", "ZAR", "CZK", "THB", "TWD", "INR", "PHP"), (5, 120))
_BOUNDS |= {"JPY": (70, 250), "HUF": (130, 500), "KRW": (800, 2000), "IDR": (6000, 25_000)}


def pair_of(
    header: str, rates: pd.Series, per: str | None, invert: bool | None = None
) -> tuple[tuple[str, str], pd.Series] | None:
    """The codes of a currency and of the one that it is per, and the rates in those whole units.

    None if the header names no currency. Unless `invert` says which way round they are, rates
    whose size rules out their header's way are refused.
    """
    text, is_open = header.upper().replace("_", " ").strip(), False
    if found := next(filter(None, (form.search(text) for form in _SPELT_OUT)), None):
        quoted, per = (_FRED.get(found[side], found[side]) for side in ("quoted", "per"))
        size = float(found.groupdict().get("size") or 1)
    elif (found := _PAIR.search(text)) and (not found["first"] or CODES & {*found.groups()}):
        per, quoted = found["per"] or found["first"], found["quoted"] or found["second"]
        # Dealers put the unit first, but USD/EUR is also how one writes dollars per euro.
        size = float(found["size"] or 1)
        is_open = found["mark"] == "/" and not found["size"] and _rank(quoted) < _rank(per)
    elif per and (found := _IN_LOTS.fullmatch(text)):  # JPY100: the price of so many
        quoted, per, size = per, found[2] or found[3], float(found[1] or found[4])
    elif per and re.fullmatch(r"[A-Za-z]{3}|[A-Z]{4,5}", header.strip()):
        quoted, size = currency_code(header), 1.0
    else:
        return None
    assert per
    (quoted, unit), (per, per_unit) = major_unit(quoted), major_unit(per)
    rates = (inverse(rates) if invert else rates) * (unit / per_unit / size)
    if invert is None and (usual := rates[np.isfinite(rates) & (rates > 0)][-250:]).size:
        fits, fits_inverse = (_fits(quoted, per, x) for x in (usual.median(), 1 / usual.median()))
        if is_open and fits_inverse and not fits:
            return (per, quoted), rates
        is_per_100 = any(
            _fits(quoted, per, x) for x in (usual.median() / 100, 100 / usual.median())
        )
        if (is_open and fits_inverse) or (not fits and (fits_inverse or is_per_100)):
            raise InputError(
                f"{header!r} reads as {quoted} per {per}, but at {usual.iloc[-1]:.4g} it may be "
                f"{per} per {quoted}{', or per 100' * is_per_100}. Say which, as in "
                f"`rename: {{{header!r}: {per} per {quoted}}}`; or set `invert` to true or false."
            )
    return (quoted, per), rates


def _rank(code: str) -> int:
    return _MARKET_ORDER.index(code) if code in _MARKET_ORDER else len(_MARKET_ORDER)


def _fits(quoted: str, per: str, rate: float) -> bool:
    (low, high), (per_low, per_high) = (_BOUNDS.get(c, (1e-9, 1e9)) for c in (quoted, per))
    return low / per_high <= rate <= high / per_low
