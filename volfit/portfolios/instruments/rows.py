"""What every instrument is made from, and what it comes to."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import date
from typing import Any, NamedTuple

import numpy as np

from volfit.arrays import Array
from volfit.errors import InputError
from volfit.portfolios.curves import Curve
from volfit.portfolios.marks import Marks
from volfit.portfolios.scenarios import Instrument, Scenarios
from volfit.portfolios.schedules import YEAR
from volfit.portfolios.terms import Terms

NO_CURVE = "A currency without a curve has rates of zero."


class Row(NamedTuple):
    series: Any
    amount: float | None
    quantity: float | None
    terms: Terms
    date: date | None  # that any `price` is of, if not today

    def takes(self, needed: str, optional: str = "") -> None:
        """Refuse a term that is missing, and one that would go unused."""
        what = f"A {self.terms.type}" if self.terms.type else "A row of sensitivities"
        sizes = {"amount": self.amount, "quantity": self.quantity}
        given = {*self.terms.given, *(name for name, size in sizes.items() if size is not None)}
        words = {"maturity": "expiry"} if self.terms.type in ("future", "call", "put") else {}
        if missing := [words.get(name, name) for name in needed.split() if name not in given]:
            raise InputError(f"{what} needs its {' and '.join(missing)}.")
        if unused := sorted(given - {"type", *needed.split(), *optional.split()}):
            raise InputError(
                f"{what} has no use for {' or '.join(unused)}. Blank that, or change the type. "
                "A file's source can list its column under `ignore_columns`."
            )
        for name in ("multiplier", "strike"):
            if getattr(self.terms, name) is not None and not getattr(self.terms, name) > 0:
                raise InputError(f"The {name} must be above 0.")

    @property
    def units(self) -> float:
        return (self.quantity or 0.0) * (self.terms.multiplier or 1.0)

    def years(self, marks: Marks) -> float:
        return (self.terms.maturity - marks.today).days / YEAR


class Priced(NamedTuple):
    """So many units of an instrument. The other figures are of one unit."""

    instrument: Instrument
    units: float
    currency: str | None  # of its P&L
    value: float  # its market value, which that currency's move hits
    exposure: float  # what would have to be held outright to move as it does
    figures: Mapping[str, Any] = {}  # more fields of its `Holding`
    is_notional: bool = False  # it has no market value, so its exposure is shown for one


Maker = Callable[[Row, Marks], Priced]


@dataclass(frozen=True)
class Quote:
    """A series' quote today, and where each scenario takes it."""

    name: Any  # None for a peg, which never moves
    level: float
    is_price: bool = True

    @classmethod
    def of(cls, name: Any, marks: Marks) -> "Quote":
        """For a currency's code, it is that currency's value in the base currency."""
        if (own := marks.listing(name)).kind == "cash":
            return cls(*marks.conversion(own.currency, name))
        return cls(name, marks.quote(name), own.kind != "level")

    @property
    def series(self) -> tuple[Any, ...]:
        return () if self.name is None else (self.name,)

    def after(self, moves: Scenarios) -> Array:
        if self.name is None:
            return np.full(moves.size, self.level)
        if not self.is_price:
            return self.level + moves[self.name]
        return self.level * moves.kept(("growth", self.name), lambda: np.exp(moves[self.name]))


def paid_in(name: Any, marks: Marks) -> str | None:
    """The currency that a series' quotes are in."""
    own = marks.listing(name)
    return marks.base if own.kind == "cash" else own.currency or marks.base


def series_of(*parts: Quote | Curve | None) -> tuple[Any, ...]:
    return tuple(dict.fromkeys(name for part in parts if part for name in part.series))


def rate_of(curve: Curve | None, years: float, moves: Scenarios | None = None) -> Any:
    """The zero rate today, or in each scenario. It is 0 without a curve."""
    if curve is None:
        return 0.0
    return curve.rate_in(moves, years) if moves else np.interp(years, curve.years, curve.zeros)
