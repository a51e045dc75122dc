"""What series might do. Today's forecast, a past period, a replay and a shock each make a set."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any, Protocol

import numpy as np
import pandas as pd

from volfit.arrays import Array

_BUMP = 1e-6
_SPARE = 20_000_000  # numbers of P&L that are kept, beyond two rows for each series


class Instrument(Hashable, Protocol):
    """Anything that turns moves into P&L. Equal ones net."""

    @property
    def series(self) -> tuple[Any, ...]:
        """Those that move it."""

    def pnl(self, moves: "Scenarios") -> Array:
        """What a size of 1 gains in each scenario."""


class Scenarios:
    """`scenarios[name]` is a series' move in each one: a log return, or a level's change.

    A series or an instrument is worked out when it is first asked for, and then kept. Of very
    many instruments on few series, the later ones are worked out each time.
    """

    def __init__(
        self,
        move: Callable[[Any], Array],
        size: int,
        horizon: Array | int,
        days: Array | None = None,
        linear: bool = False,
    ) -> None:
        self.size = size
        self.horizon = horizon  # the trading days that pass, in all scenarios or in each
        self.days = days  # the past day that each ends on, unless they are simulated
        self._move, self._linear = move, linear  # if linear, instruments count by their deltas
        self._moves: dict[Any, Array] = {}
        self._pnl: dict[Instrument, Array] = {}
        self._sums: dict[Instrument, float] = {}  # of the P&L that is not kept
        self._kept: dict[Hashable, Array] = {}

    @classmethod
    def of(
        cls, names: Sequence[Any], moves: Array, horizon: Array | int, days: Array | None = None
    ) -> "Scenarios":
        """From `moves[series, scenario]`."""
        return cls(dict(zip(names, moves, strict=True)).__getitem__, moves.shape[1], horizon, days)

    def __getitem__(self, name: Any) -> Array:
        if (move := self._moves.get(name)) is None:
            move = self._moves[name] = self._move(name)
        return move

    def pnl(self, instrument: Instrument) -> Array:
        if (pnl := self._pnl.get(instrument)) is None:
            if self._linear:
                pnl = np.dot(deltas(instrument), [self[name] for name in instrument.series])
            else:
                pnl = instrument.pnl(self)
            if (len(self._pnl) - 2 * len(self._moves)) * self.size < _SPARE:
                self._pnl[instrument] = pnl
            else:
                self._sums[instrument] = pnl.sum()
        return pnl

    def weighted(self, instruments: Iterable[Instrument], weights: Array) -> Iterator[Array]:
        """Each one's P&L, summed under each row of weights.

        Contributions weigh all scenarios alike but the tail, so only that is revalued again.
        """
        if self._sums:
            usual = np.median(weights, axis=1)
            places = np.flatnonzero((usual != weights.T).any(axis=1))
            extra, size = weights[:, places] - usual[:, None], places.size
            tail = Scenarios(lambda n: self[n][places], size, self.horizon, None, self._linear)
        known = set(self._sums)
        for one in instruments:
            if one in known:
                yield usual * self._sums[one] + extra @ tail.pnl(one)
            else:
                yield weights @ self.pnl(one)

    def kept(self, key: Hashable, work: Callable[[], Array]) -> Array:
        """For what many instruments share, such as a curve's zero rates."""
        if (found := self._kept.get(key)) is None:
            found = self._kept[key] = work()
        return found

    def table(self, names: Sequence[Any], index: pd.Index) -> pd.DataFrame:
        moves = np.reshape([self[name] for name in names], (len(names), self.size))
        return pd.DataFrame(moves.T, index, pd.Index(names, name="series", tupleize_cols=False))


@lru_cache(2**15)
def deltas(instrument: Instrument) -> tuple[float, ...]:
    """The gain on a small move of each of its series, per unit of that move."""
    count = len(instrument.series)
    pnl = instrument.pnl(_bumps(instrument.series))
    return tuple(((pnl[:count] - pnl[count:]) / (2 * _BUMP)).tolist())


@lru_cache(128)
def _bumps(series: tuple[Any, ...]) -> Scenarios:
    """Each series up a little, and then each down, with no time passing."""
    up = _BUMP * np.eye(len(series))
    return Scenarios.of(series, np.hstack([up, -up]), 0)
