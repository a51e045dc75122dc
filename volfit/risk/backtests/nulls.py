"""Simulated p-values: a test's statistic on many records of a model that is right.

Breaches are rare, so a record keeps only their days, and a thousand records are tested at once.
The seeds are fixed: the same input always has the same p-value.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from volfit.arrays import Array

_RECORDS, _ROUNDS = 1000, 3
_ENOUGH = 30  # records as extreme as the one seen; more would only refine a p-value that is high
_MANY = 1000  # expected breaches, from which the asymptotic p-value is as good


class Statistic(NamedTuple):
    value: float
    p_value: float
    asymptotic_p_value: float  # the textbook's, which other packages print


def chi_squared_tail(value: float, df: int) -> float:
    return float(chdtrc(df, max(value, 0.0)))  # rounding can leave a ratio just below zero


def as_extreme(values: Array, seen: float) -> Array:
    """Ties count, and must not be lost to rounding."""
    return values >= seen - 1e-9 * (1 + abs(seen))


@dataclass(frozen=True, eq=False)
class Breaches:
    """The breaches of several records of one length, with an entry for each breach in order."""

    count: int
    days: int
    record: Array
    day: Array
    depth: Array  # how far into the tail, from 0 to 1

    @classmethod
    def one(cls, depths: Array) -> "Breaches":
        day = np.flatnonzero(depths)
        return cls(1, depths.size, np.zeros_like(day), day, depths[day].astype(float))

    def total(self, values: Array | None, among: Array | slice = slice(None)) -> Array:
        """For each record, the sum of values that go with these entries, or their number."""
        return np.bincount(self.record[among], values, self.count).astype(float)

    def totals_from(self, first: int, end: int, values: Array | None = None) -> Array:
        """The same, of a value for every entry, over the days from `first` until `end`."""
        inside = (first <= self.day) & (self.day < end)
        return self.total(inside if values is None else values * inside)

    @cached_property
    def _place(self) -> Array:
        return self.record * 2 * self.days + self.day

    def pairs(self, lags: int) -> list[tuple[Array, Array]]:
        """For each lag from 1, the earlier and the later entries of breaches so far apart."""
        place = self._place
        close = np.flatnonzero(np.diff(place) <= lags)
        found = []
        for lag in range(1, lags + 1):
            later = np.minimum(np.searchsorted(place, place[close] + lag), place.size - 1)
            is_pair = place[later] == place[close] + lag
            found.append((close[is_pair], later[is_pair]))
        return found


@lru_cache(4 * _ROUNDS)
def _right_model(days: int, tail: float, seed: int) -> Breaches:
    rng, span = np.random.default_rng(seed), _RECORDS * days
    waits = rng.standard_exponential(int(span * tail + 10 * np.sqrt(span * tail) + 10))
    places = np.ceil(waits / -np.log1p(-tail)).astype(np.int64).cumsum() - 1
    record, day = np.divmod(places[places < span], days)
    return Breaches(_RECORDS, days, record, day, rng.random(day.size))


def simulated(
    statistic: Callable[[Breaches], Array], seen: float, days: int, tail: float, asymptotic: float
) -> float:
    """The chance of a statistic so high. It draws more records only where that chance is low."""
    if days * tail >= _MANY:
        return asymptotic
    count = 0
    for rounds in range(1, _ROUNDS + 1):
        count += int(as_extreme(statistic(_right_model(days, tail, rounds)), seen).sum())
        if count >= _ENOUGH:
            break
    return (count + 1) / (rounds * _RECORDS + 1)
