"""An instrument that the user's own function values: `value(series, terms, market)`."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property, partial
from typing import Any

import numpy as np

from volfit.arrays import Array
from volfit.errors import InputError, SettingError, VolfitError
from volfit.portfolios.curves import Curve, Then
from volfit.portfolios.instruments.rows import Maker, Priced, Quote, Row, paid_in, series_of
from volfit.portfolios.marks import Marks
from volfit.portfolios.scenarios import Scenarios, deltas
from volfit.portfolios.schedules import YEAR
from volfit.portfolios.terms import Terms

Function = Callable[[Any, Terms, "Scene"], Any]
Read = tuple[tuple[Any, Quote | Curve], ...]  # by name


class Scene:
    """What the function reads. Every answer is an array, with an entry for each scenario."""

    def __init__(self, own: "Own", moves: Scenarios | None) -> None:
        self._own, self._moves, self.read = own, moves, dict(own.read)

    def _part(self, key: Any, make: Callable[[], Any]) -> Any:
        if key not in self.read:
            if self._moves:
                raise InputError(f"It reads {key[1]!r} in a scenario, but not for today.")
            self.read[key] = make()
        return self.read[key]

    def __getitem__(self, name: Any) -> Array:
        """A series' quote."""
        quote = self._part(("quote", name), partial(Quote.of, name, self._own.marks))
        return quote.after(self._moves) if self._moves else np.array([quote.level])

    def years_to(self, day: date) -> Array:
        """What is left at the end of the horizon, down to 0."""
        own, size = self._own, self._moves.size if self._moves else 1
        steps = own.marks.steps_to(day, own.name if own.name in own.marks.listings else None)
        left = 1 - (self._moves.horizon if self._moves else 0) / steps
        return np.maximum(left, np.zeros(size)) * max((day - own.marks.today).days, 0) / YEAR

    def discount(self, curve: str, day: date) -> Array:
        """The value of 1 that is paid then."""
        years = (day - self._own.marks.today).days / YEAR
        found = self._part(("curve", curve, day), lambda: self._own.marks.curve(curve, years))
        zeros = found.zeros_in(self._moves) if self._moves else found.zeros[:, None]
        return np.exp(-found.loadings(np.array([years]))[0] @ zeros)


@dataclass(frozen=True)
class Own:
    function: Function
    name: Any
    terms: Terms
    marks: Marks = field(repr=False)
    read: Read = ()

    @property
    def series(self) -> tuple[Any, ...]:
        return series_of(*(part for _, part in self.read))

    def values(self, scene: Scene, size: int = 1) -> Array:
        try:
            found = np.broadcast_to(self.function(self.name, self.terms, scene), size)
            if not np.isfinite(found).all():
                raise ValueError("a value is not a finite number")
        except Exception as error:  # a user's function can raise anything
            why = error if isinstance(error, VolfitError) else f"{type(error).__name__}: {error}"
            raise InputError(f"The function for {self.terms.type!r} failed. {why}") from error
        return found

    @cached_property
    def value(self) -> float:
        return float(self.values(Scene(self, None))[0])

    def pnl(self, moves: Scenarios) -> Array:
        return self.values(Scene(self, moves), moves.size) - self.value

    def on(self, then: Then) -> "Own":
        def past(key: Any, part: Quote | Curve) -> Quote | Curve:
            if isinstance(part, Curve):
                return part.on(then)
            return replace(part, level=then(part.name)) if key[1] == self.terms.implied else part

        return replace(self, read=tuple((key, past(key, part)) for key, part in self.read))


def maker(function: Function) -> Maker:
    if not callable(function):
        raise SettingError("An instrument of your own is a function of series, terms and market.")
    return partial(_priced, function)


def _priced(function: Function, row: Row, marks: Marks) -> Priced:
    """The series that move it are those that the function reads at today's quotes."""
    is_curve = row.series in marks.curves
    currency = marks.currency_of(row.series) if is_curve else paid_in(row.series, marks)
    if row.amount is None and row.quantity is None:
        raise InputError(f"A {row.terms.type} needs its amount or quantity.")
    own = Own(function, row.series, row.terms, marks)
    own.values(scene := Scene(own, None))
    own = replace(own, read=tuple(scene.read.items()))
    spot = scene.read.get(("quote", row.series))
    is_price = isinstance(spot, Quote) and spot.is_price and spot.name
    exposure = deltas(own)[own.series.index(spot.series[0])] if spot and is_price else own.value
    units = row.units if row.amount is None else row.amount * (row.terms.multiplier or 1.0)
    return Priced(own, units, currency, own.value, exposure, {"price": own.value})
