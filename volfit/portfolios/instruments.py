"""The instruments that a position can be in. Each gives the P&L of a size of 1."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from volfit.arrays import Array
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


INSTRUMENTS: dict[str, Callable[[Any], Instrument]] = {"price": Spot, "level": Level, "cash": Cash}


def instrument_of(name: Any, kind: str, fx: Any = None, worth: float = 1.0) -> Instrument:
    local = INSTRUMENTS[kind](name)
    return local if fx is None else Foreign(local, fx, worth)
