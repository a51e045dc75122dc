"""A European call or put, by Black and Scholes. In a scenario it is nearer its expiry."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr

from volfit.arrays import Array
from volfit.errors import InputError
from volfit.portfolios.curves import Curve, Then
from volfit.portfolios.instruments.rows import (
    NO_CURVE,
    Priced,
    Quote,
    Row,
    paid_in,
    rate_of,
    series_of,
)
from volfit.portfolios.marks import Marks
from volfit.portfolios.scenarios import Scenarios

FIXED = "Its implied volatility is held still."
_TINY = 1e-12
_LOWEST, _HIGHEST = 0.01, 20.0  # volatilities. One that is given as less is a decimal


def black(sign: int, asset: Any, strike: Any, width: Any) -> tuple[Any, Any]:
    """The value and the delta, from the present values of the asset and of the strike."""
    width = np.maximum(width, _TINY)
    above = np.log(np.maximum(asset, _TINY) / strike) / width + width / 2
    delta = sign * ndtr(sign * above)
    return asset * delta - sign * strike * ndtr(sign * (above - width)), delta


@dataclass(frozen=True)
class Option:
    """On one unit of its underlying."""

    sign: int  # 1 for a call, and -1 for a put
    spot: Quote
    strike: float
    years: float
    steps: float  # the trading days in those years
    curve: Curve | None
    income: Curve | None  # a currency earns its own curve's rate
    dividend: float
    implied: Quote  # of 1, which never moves, where it has no series
    scale: float = 0.0  # its volatility, over the quote of `implied`

    @property
    def series(self) -> tuple[Any, ...]:
        return series_of(self.spot, self.implied, self.curve, self.income)

    def legs(self, spot: Any, years: Any, moves: Scenarios | None = None) -> tuple[Any, Any]:
        income = self.dividend + rate_of(self.income, self.years, moves)
        rate = rate_of(self.curve, self.years, moves)
        return spot * np.exp(-years * income), self.strike * np.exp(-years * rate)

    @cached_property
    def _today(self) -> tuple[float, float]:
        asset, strike = self.legs(self.spot.level, self.years)
        value, delta = black(self.sign, asset, strike, self.volatility * self.years**0.5)
        return float(value), float(delta * asset)

    @property
    def volatility(self) -> float:
        return self.scale * self.implied.level

    @property
    def value(self) -> float:
        return self._today[0]

    def pnl(self, moves: Scenarios) -> Array:
        years = self.years * np.maximum(1 - moves.horizon / self.steps, 0)
        width = self.implied.after(moves) * (self.scale * np.sqrt(years))
        legs = self.legs(self.spot.after(moves), years, moves)
        return black(self.sign, *legs, width)[0] - self.value

    def on(self, then: Then) -> "Option":
        curve, income = (each and each.on(then) for each in (self.curve, self.income))
        name = self.implied.name
        implied = self.implied if name is None else replace(self.implied, level=then(name))
        return replace(self, curve=curve, income=income, implied=implied)


def priced(row: Row, marks: Marks) -> Priced:
    """With a `price` and an `implied` series, it has its own volatility, which follows that."""
    terms, is_series = row.terms, isinstance(row.terms.implied, str)
    if terms.implied is None and terms.price is None:
        raise InputError(
            f"A {terms.type} needs its `implied` volatility, as a series or in percent, or its "
            "`price`. To hold it by its delta instead, blank the type and the strike."
        )
    optional = "price" if is_series or terms.implied is None else ""
    row.takes("quantity strike maturity", f"multiplier dividend implied {optional}")
    if not abs(terms.dividend or 0) <= 100:
        raise InputError("The dividend is the underlying's yield, in percent a year.")
    option = _without_volatility(row, marks)
    if terms.price is not None:
        scale = _scale(terms.price, _without_volatility(row, marks.on(row.date)))
    else:
        own = marks.listing(terms.implied) if is_series else None
        scale = own.as_decimal if own else float(terms.implied or 0) / 100
        lowest = 0 if own and own.units else _LOWEST
        if not lowest <= scale * option.implied.level <= _HIGHEST:
            raise InputError(
                f"An implied volatility of {100 * scale * option.implied.level:g}% cannot be "
                "right: it is in percent a year, such as 20. Mend it, set `units` on a series' "
                "source, or give the option's price."
            )
    option = replace(option, scale=scale)
    figures = {"price": option.value, "volatility": 100 * option.volatility}
    notes = [FIXED] * (not is_series) + [NO_CURVE] * (not option.curve)
    note = {"note": " ".join(notes) or None}
    return Priced(option, row.units, paid_in(row.series, marks), *option._today, figures | note)


def _without_volatility(row: Row, marks: Marks) -> Option:
    terms, years, spot = row.terms, row.years(marks), Quote.of(row.series, marks)
    is_currency = terms.dividend is None and marks.listing(row.series).kind == "cash"
    if not spot.level > 0:
        raise InputError(f"{row.series!r} is not above 0, so give the option's sensitivities.")
    return Option(
        1 if terms.type == "call" else -1,
        spot,
        terms.strike or 0.0,
        years,
        marks.steps_to(terms.maturity, spot.name),
        marks.discounting(paid_in(row.series, marks), years),
        marks.discounting(row.series, years) if is_currency else None,
        (terms.dividend or 0.0) / 100,
        Quote.of(terms.implied, marks) if isinstance(terms.implied, str) else Quote(None, 1.0),
    )


def _scale(price: float, option: Option) -> float:
    legs = option.legs(option.spot.level, option.years)

    def excess(volatility: float) -> float:
        return float(black(option.sign, *legs, volatility * option.years**0.5)[0]) - price

    if not (excess(0) <= 0 < excess(_HIGHEST) and option.implied.level > 0):
        raise InputError(
            f"No volatility gives a price of {price:g}: it must be from {excess(0) + price:.6g} to "
            f"{excess(_HIGHEST) + price:.6g}, per unit of the underlying. Check it and the "
            "`dividend`, or give `implied` in its place."
        )
    return brentq(excess, 0, _HIGHEST, xtol=1e-14) / option.implied.level
