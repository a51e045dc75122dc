"""A fixed-coupon bond: its payments, discounted on a curve and at a constant spread over it."""

from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from typing import Any

import numpy as np
from scipy.optimize import brentq

from volfit.arrays import Array
from volfit.errors import InputError
from volfit.options.curves import LONGEST_YEARS
from volfit.portfolios.curves import Curve, Then
from volfit.portfolios.discounting import gains
from volfit.portfolios.instruments.rows import Priced, Row
from volfit.portfolios.marks import Marks
from volfit.portfolios.scenarios import Scenarios
from volfit.portfolios.schedules import YEAR, coupon_days

FREQUENCIES = (1, 2, 3, 4, 6, 12)
_SPREADS = -0.5, 5.0  # that a price may imply


@dataclass(frozen=True)
class Bond:
    """A face value of 1."""

    curve: Curve
    coupon: float  # a year, as a decimal
    frequency: int
    maturity: date
    settles: date
    spread: float = 0.0

    @property
    def series(self) -> tuple[Any, ...]:
        return self.curve.series

    @cached_property
    def payments(self) -> tuple[Array, Array]:
        """The years to each, and its present value."""
        days, _ = coupon_days(self.settles, self.maturity, self.frequency)
        times = (days + (self.settles - self.curve.today).days) / YEAR
        flows = self.coupon / self.frequency + (days == days[-1])
        rates = self.spread + np.interp(times, self.curve.years, self.curve.zeros)
        return times[flows != 0], (flows * np.exp(-rates * times))[flows != 0]

    @cached_property
    def value(self) -> float:
        return float(self.payments[1].sum())

    def pnl(self, moves: Scenarios) -> Array:
        return gains(self.curve, *self.payments, moves)

    def on(self, then: Then) -> "Bond":
        return replace(self, curve=self.curve.on(then))


def priced(row: Row, marks: Marks) -> Priced:
    """Its size is its face value, and a `price` is clean, per 100 of that."""
    if row.amount is None:
        raise InputError("A bond needs its face value, as its amount.")
    row.takes("amount coupon maturity", "frequency price")
    if row.terms.frequency not in (None, *FREQUENCIES):
        raise InputError(f"A bond's frequency is its coupons a year: one of {FREQUENCIES}.")
    if not 0 <= (row.terms.coupon or 0) <= 100 or row.years(marks) > LONGEST_YEARS:
        raise InputError(f"A bond pays 0 to 100 percent, for up to {LONGEST_YEARS} years.")
    bond, accrued = _at_no_spread(row, marks)
    if row.terms.price is not None:
        bond = replace(
            bond, spread=_spread(row.terms.price, *_at_no_spread(row, marks.on(row.date)))
        )
    figures = {"price": 100 * (_at_settlement(bond) - accrued), "accrued": 100 * accrued}
    figures["spread"] = 1e4 * bond.spread
    return Priced(bond, row.amount, marks.currency_of(row.series), bond.value, bond.value, figures)


def _at_no_spread(row: Row, marks: Marks) -> tuple[Bond, float]:
    """With its accrued interest."""
    curve, terms = marks.curve(row.series, row.years(marks)), row.terms
    assert terms.maturity and terms.coupon is not None
    market, frequency, settles = marks.curves[row.series], terms.frequency or 2, marks.today
    if market.settlement:
        later = np.busday_offset(settles, market.settlement, "backward").item()
        settles = later if later < terms.maturity else settles
    _, share = coupon_days(settles, terms.maturity, frequency, market.day_count)
    bond = Bond(curve, terms.coupon / 100, frequency, terms.maturity, settles)
    return bond, share * bond.coupon / frequency


def _at_settlement(bond: Bond) -> float:
    wait = (bond.settles - bond.curve.today).days / YEAR
    return bond.value * float(np.exp(wait * (bond.curve.zeros[0] + bond.spread)))


def _spread(price: float, bond: Bond, accrued: float) -> float:
    times, values = bond.payments
    values = values * _at_settlement(bond) / bond.value
    times = times - (bond.settles - bond.curve.today).days / YEAR

    def excess(spread: float) -> float:
        return float(values @ np.exp(-spread * times)) - accrued - price / 100

    # In its last days, a price that is a few cents off is a spread of any size.
    low, high = (spread / min(times[-1], 1) for spread in _SPREADS)
    if not (price > 2 and excess(low) > 0 > excess(high)):
        raise InputError(
            f"The price of {price:g} is too far from the {excess(0) * 100 + price:.2f} that the "
            "curve gives. A bond's price is clean, and per 100 of face value."
        )
    return brentq(excess, low, high, xtol=1e-14)
