"""A currency forward: an amount of one currency, bought for the base currency on a later date."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import log
from typing import Any

import numpy as np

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

_FAR = 0.1  # from the forward rate, in logs


@dataclass(frozen=True)
class Forward:
    spot: Quote
    strike: float
    years: float
    bought: Curve | None
    sold: Curve | None

    @property
    def series(self) -> tuple[Any, ...]:
        return series_of(self.spot, self.bought, self.sold)

    def legs(self, moves: Scenarios | None = None) -> tuple[Any, Any]:
        """The present values of a unit of each currency."""
        bought, sold = (
            np.exp(-self.years * rate_of(curve, self.years, moves))
            for curve in (self.bought, self.sold)
        )
        return (self.spot.after(moves) if moves else self.spot.level) * bought, sold

    @cached_property
    def value(self) -> float:
        bought, sold = self.legs()
        return float(bought - self.strike * sold)

    def pnl(self, moves: Scenarios) -> Array:
        bought, sold = self.legs(moves)
        return bought - self.strike * sold - self.value

    def on(self, then: Then) -> "Forward":
        bought, sold = (curve and curve.on(then) for curve in (self.bought, self.sold))
        return replace(self, bought=bought, sold=sold)


def priced(row: Row, marks: Marks) -> Priced:
    """Without a `strike`, it is at today's forward rate."""
    row.takes("amount maturity", "strike")
    spot, years, currency = (
        Quote.of(row.series, marks),
        row.years(marks),
        paid_in(row.series, marks),
    )
    if row.series == marks.base or not spot.is_price:
        raise InputError("A forward's series is the currency that it buys for the base currency.")
    curves = [marks.discounting(code, years) for code in (str(row.series), currency)]
    bought, sold = map(float, Forward(spot, 0.0, years, *curves).legs())
    rate = bought / sold
    strike = row.terms.strike or rate
    if abs(log(strike / rate)) > max(_FAR, abs(log(strike * rate))):
        raise InputError(
            f"The strike of {strike:g} looks upside down. It is the price of one {row.series}, "
            f"which is now {rate:.6g}: if so, write {1 / strike:.6g}."
        )
    forward = Forward(spot, strike, years, *curves)
    note = None if all(curves) else NO_CURVE
    figures = {"price": rate, "note": note, "currency": row.series, "rate": spot.level}
    return Priced(forward, row.amount or 0.0, currency, forward.value, bought, figures)
