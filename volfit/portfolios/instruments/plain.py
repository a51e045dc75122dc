"""Plain holdings of a series or of cash, and any instrument in another currency."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from volfit.arrays import Array
from volfit.portfolios.curves import Then
from volfit.portfolios.scenarios import Instrument, Scenarios


@dataclass(frozen=True)
class Spot:
    """Its size is a market value."""

    name: Any

    @property
    def series(self) -> tuple[Any, ...]:
        return (self.name,)

    def pnl(self, moves: Scenarios) -> Array:
        return np.expm1(moves[self.name])


class Level(Spot):
    """Its size is the money gained when a yield or a spread rises by one."""

    def pnl(self, moves: Scenarios) -> Array:
        return moves[self.name]


class Cash(Spot):
    @property
    def series(self) -> tuple[Any, ...]:
        return ()

    def pnl(self, moves: Scenarios) -> Array:
        return np.zeros(moves.size)


@dataclass(frozen=True)
class Foreign:
    """Any instrument in another currency, whose move compounds with its own."""

    local: Instrument
    fx: Any  # the series of that currency's value
    worth: float  # the market value of a size of 1, which is what the currency's move hits

    @property
    def series(self) -> tuple[Any, ...]:
        return *self.local.series, self.fx

    def pnl(self, moves: Scenarios) -> Array:
        change = moves.pnl(Spot(self.fx))
        return self.local.pnl(moves) * (1 + change) + self.worth * change


PLAIN = {"price": Spot, "level": Level, "cash": Cash}


def instrument_of(name: Any, kind: str, fx: Any = None, worth: float = 1.0) -> Instrument:
    local = PLAIN[kind](name)
    return local if fx is None else Foreign(local, fx, worth)


def as_on(instrument: Any, then: Then) -> Any:
    """On a past day's curves and implied volatilities, if it has any. All else stays today's."""
    if isinstance(instrument, Foreign):
        local = as_on(instrument.local, then)
        is_same = local is instrument.local
        return instrument if is_same else replace(instrument, local=local, worth=local.value)
    return instrument.on(then) if hasattr(instrument, "on") else instrument
