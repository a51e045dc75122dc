"""A series' latest values, for formulas that look further back than a few days.

A window is one thing however long it is: a ring in the compiled loop, and an array in numpy.
`window[0]` is the latest value, and `window.weighted(weights)` a weighted sum from there back.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from volfit.arrays import Array
from volfit.kernels.formula import Expr, Value, hold, lift
from volfit.kernels.program import STEP, States, dot, lagged, listed, table, total


class Fading(NamedTuple):
    """Weights from lag `first` on, as the sum of share * rate ** (lag - first)."""

    first: int
    rates: Sequence[float]
    shares: Sequence[Value]


@dataclass(frozen=True)
class Weights(ABC):
    """Weights that are a formula of the lag, and of any further fields."""

    count: int

    @abstractmethod
    def at(self, lag: Value) -> Value:
        """A formula. The latest value has lag 0."""

    def fading(self) -> Fading | None:
        """Given this, a compiled day costs a step for each rate and not for each lag."""
        return None

    def total(self) -> Value:
        if any(isinstance(value, Expr) for value in vars(self).values()):
            return total(self.count, self.at(STEP))
        return self.values().sum(axis=0)

    def values(self) -> Array:
        """With the lag as the first axis."""
        axes = max(np.ndim(value) for value in vars(self).values())
        return _values(self, axes) if axes else _kept_values(self, axes)


def _values(weights: Weights, axes: int) -> Array:
    lags = np.arange(weights.count, dtype=float).reshape(-1, *[1] * axes)
    return weights.at(lags) + 0 * lags


_kept_values = lru_cache(16)(_values)  # a simulation asks for the same ones each day


class Even(Weights):
    """Those of a mean."""

    def at(self, lag: Value) -> Value:
        return 1 / self.count

    def fading(self) -> Fading:
        return Fading(0, [1.0], [1 / self.count])


class Window(Sequence):
    length: int

    @abstractmethod
    def after(self, today: Value) -> "Window":
        """The window a day later."""

    @abstractmethod
    def weighted(self, weights: Weights | Sequence[Value]) -> Value: ...

    @abstractmethod
    def _at(self, lag: int) -> Value: ...

    def mean(self, days: int) -> Value:
        return self[0] if days == 1 else self.weighted(Even(days))

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, lag: Any) -> Value:
        lags = range(self.length)[lag]
        return self._at(lags) if isinstance(lags, int) else [*map(self._at, lags)]


@dataclass(frozen=True, eq=False)
class Steady(Window):
    """Days that were all alike, as those before the first are taken to be."""

    length: int
    value: Value

    def after(self, today: Value) -> Window:
        before = np.broadcast_to(self.value, (self.length, *np.shape(self.value)))
        return Recorded(self.length, before).after(today)

    def weighted(self, weights: Weights | Sequence[Value]) -> Value:
        return self.value * (weights.total() if isinstance(weights, Weights) else sum(weights))

    def _at(self, lag: int) -> Value:
        return self.value


@dataclass(frozen=True, eq=False)
class Recorded(Window):
    """Numbers. Simulated paths share the days `before` them, and hold only the days `since`."""

    length: int
    before: Array  # [lag, ...]
    since: Array = field(default_factory=lambda: np.empty(0))  # [room, path], filled from the end
    row: int = 0  # the latest day's, in `since`
    taken: set[int] = field(default_factory=set)  # rows written, by any window on the same array

    def after(self, today: Value) -> Window:
        recent = self.since[self.row :][: self.length - 1]
        if not len(recent) and np.shape(today) == self.before.shape[1:]:
            return Recorded(self.length, np.concatenate([[today], self.before[:-1]]))
        since, row, taken = self.since, self.row - 1, self.taken
        if row < 0 or row in taken:
            row, taken = max(len(recent) // 2, 8), set()
            shape = np.broadcast_shapes(np.shape(today), recent.shape[1:])
            since = np.empty((row + 1 + len(recent), *shape))
            if len(recent):
                since[row + 1 :] = recent
        since[row] = today
        taken.add(row)
        before = self.before[: self.length - 1 - len(recent)]
        return Recorded(self.length, before, since, row, taken)

    def weighted(self, weights: Weights | Sequence[Value]) -> Value:
        values = weights.values() if isinstance(weights, Weights) else _stacked(weights)
        recent = self.since[self.row :][: len(values)]
        older = values[len(recent) :]
        return _inner(values[: len(recent)], recent) + _inner(older, self.before[: len(older)])

    def _at(self, lag: int) -> Value:
        recent = self.since[self.row :]
        return recent[lag] if lag < len(recent) else self.before[lag - len(recent)]


def latest(length: int, first: Value, days: Array) -> Array:
    """A window as an array[..., lag], after `days[..., day]` that followed steady days."""
    values = np.full((*days.shape[:-1], length), np.expand_dims(first, -1))
    values[..., : days.shape[-1]] = days[..., ::-1][..., :length]
    return values


def as_window(values: Window | Array) -> Window:
    return values if isinstance(values, Window) else Recorded(values.shape[-1], values.T)


def _stacked(weights: Sequence[Value]) -> Array:
    return np.array(np.broadcast_arrays(*weights), float)


def _inner(weights: Array, values: Array) -> Value:
    # Not BLAS, whose rounding would make a path depend on how many others there are.
    return np.einsum("i...,i...->...", weights, values)


@dataclass(frozen=True, eq=False)
class Traced(Window):
    """A loop's `state` with its earlier values, and ahead of them `today`'s once that is known."""

    length: int
    states: States
    state: Expr
    today: Expr | None = None

    def after(self, today: Value) -> Window:
        self.states.following[self.state] = lift(today)
        return replace(self, today=lift(today))

    def weighted(self, weights: Weights | Sequence[Value]) -> Value:
        skip = int(self.today is not None)
        if not isinstance(weights, Weights):
            head = sum(weight * self[0] for weight in weights[:skip])
            return head + dot(self.state, listed(weights[skip:]))
        if skip and (fading := weights.fading()):
            head = sum(hold(weights.at(lag)) * self[lag] for lag in range(fading.first))
            sums = (self._faded(rate, fading.first, weights.count) for rate in fading.rates)
            return sum((hold(a) * b for a, b in zip(fading.shares, sums, strict=True)), head)
        rest = table(weights.count - skip, weights.at(STEP + skip))
        return skip * weights.at(0) * self[0] + dot(self.state, rest)

    def _faded(self, rate: float, first: int, count: int) -> Expr:
        """The sum of rate ** (lag - first) * self[lag]: each day one value joins and one leaves."""
        loop, name = self.state.label
        start = self.states.first[self.state] * np.sum(rate ** np.arange(count - first))
        (state,) = self.states.declare(loop, {f"{name} {first}:{count} at {rate}": start}).values()
        moved = rate * state + (self._at(first) - rate ** (count - first) * self._at(count))
        self.states.following[state] = hold(moved)
        return hold(moved)

    def _at(self, lag: int) -> Value:
        if self.today is None:
            return lagged(self.state, lag)
        return lagged(self.state, lag - 1) if lag else self.today


def declare(states: States, loop: str, first: dict[str, Value]) -> dict[str, Value]:
    """A loop's states, of which those that start as steady windows are windows."""
    steady = {name: value for name, value in first.items() if isinstance(value, Steady)}
    declared = states.declare(loop, first | {name: each.value for name, each in steady.items()})
    return declared | {
        name: Traced(window.length, states, declared[name]) for name, window in steady.items()
    }
