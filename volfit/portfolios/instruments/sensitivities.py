"""Anything that another system has valued, by how its value changes with one series."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from volfit.arrays import Array
from volfit.errors import InputError
from volfit.portfolios.instruments.option import FIXED
from volfit.portfolios.instruments.plain import Level
from volfit.portfolios.instruments.rows import Priced, Quote, Row, paid_in, series_of
from volfit.portfolios.marks import Marks
from volfit.portfolios.scenarios import Scenarios
from volfit.portfolios.terms import SENSITIVITIES

BASIS_POINT, POINT = 1e-4, 1e-2
_MOST_DELTA = 1.5
_OF_VOLATILITY = re.compile(r"vix|vstoxx|vdax|implied|(^|[\W_])(iv|vol)($|[\W_\d])", re.I)


@dataclass(frozen=True)
class Greeks:
    spot: Quote
    delta: float
    gamma: float
    implied: Quote
    vega: float  # per 1 of that quote

    @property
    def series(self) -> tuple[Any, ...]:
        return series_of(self.spot, self.implied)

    def pnl(self, moves: Scenarios) -> Array:
        move, rise = (quote.after(moves) - quote.level for quote in (self.spot, self.implied))
        return np.asarray(move * (self.delta + self.gamma / 2 * move) + self.vega * rise)


def priced(row: Row, marks: Marks) -> Priced:
    """With a `quantity` they are each unit's, and otherwise the whole position's."""
    terms, own, currency = row.terms, marks.listing(row.series), paid_in(row.series, marks)
    if terms.dv01 is not None:
        return _by_dv01(row, marks)
    if not terms.given.keys() & {*SENSITIVITIES}:
        raise InputError(
            f"The row has a {' and a '.join(terms.given)}, but no type. Give its type, or its dv01 "
            "or delta."
        )
    multiplier = "" if row.quantity is None else "multiplier price"
    vega = "implied" if terms.vega is not None else ""
    row.takes("", f"quantity delta gamma vega maturity {multiplier} {vega}")
    if abs(row.quantity or 1) != 1 and own.kind != "level" and abs(terms.delta or 0) > _MOST_DELTA:
        raise InputError(
            f"Beside a quantity, a delta is that of one unit, which {terms.delta:,.10g} cannot be. "
            "If it is the whole position's, blank the quantity."
        )
    implied, unit, note = Quote(None, 0.0), 0.0, {}
    if terms.vega and (name := _volatility(row)) is not None:
        implied, unit = Quote.of(name, marks), marks.listing(name).as_decimal
    elif terms.vega:
        note = {"note": FIXED}
    spot = Quote(row.series, 0.0, False) if own.kind == "level" else Quote.of(row.series, marks)
    delta, gamma = terms.delta or 0.0, terms.gamma or 0.0
    greeks = Greeks(spot, delta, gamma, implied, (terms.vega or 0.0) * unit / POINT)
    units = 1.0 if row.quantity is None else row.units
    return Priced(greeks, units, currency, terms.price or 0.0, delta * spot.level, note)


def _volatility(row: Row) -> Any:
    """The series that a vega is to. None if there is none, and the row has other risks."""
    if isinstance(row.terms.implied, str):
        return row.terms.implied
    if row.terms.delta or row.terms.gamma:
        return None
    if not _OF_VOLATILITY.search(str(row.series)):
        raise InputError("A vega needs the series of its volatility, in `implied`.")
    return row.series


def _by_dv01(row: Row, marks: Marks) -> Priced:
    """Any amount is its market value."""
    row.takes("dv01", "amount coupon maturity frequency")
    own, dv01 = marks.listing(row.series), row.terms.dv01 or 0.0
    if own.kind != "level":
        raise InputError(f"A dv01 is on a yield, so read {row.series!r} with `kind: level`.")
    if (row.amount or 0) * dv01 < 0:
        raise InputError(
            "A dv01 is the money lost when the yield rises, so it has the amount's sign. Mend "
            "one, or leave the amount blank."
        )
    curves = [name for name, curve in marks.curves.items() if row.series in curve.tenors]
    currency = own.currency or (marks.currency_of(curves[0]) if curves else marks.base)
    gain = -dv01 * own.as_decimal / BASIS_POINT
    value = (row.amount or 0.0) / gain if gain else 0.0
    note = "It is held by its dv01 alone, with no convexity."
    return Priced(Level(row.series), gain, currency, value, value, {"note": note})
