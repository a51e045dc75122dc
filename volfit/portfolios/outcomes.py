"""A book's scenarios, made a piece at a time: thousands of series would not fit in memory twice."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from volfit.arrays import Array
from volfit.forecasting.risk import stretched

_CELLS = 2**18  # in a piece, which then stays in the processor's cache


@dataclass(frozen=True, eq=False)
class Outcomes:
    """Some rows of `rounds[round][series, scenario]`, each scenario stretched by its scale."""

    rounds: Sequence[Array]
    rows: Array | slice
    scales: Array

    @cached_property
    def _means(self) -> Array:
        sums = [each[self.rows].sum(axis=1, keepdims=True, dtype=float) for each in self.rounds]
        return np.sum(sums, axis=0) / self.scales.size

    def pieces(self) -> Iterator[Array]:
        """`[series, scenario]`, in the scenarios' order."""
        width, done = max(1, _CELLS // len(self._means)), 0
        for each in self.rounds:
            for start in range(0, each.shape[1], width):
                piece = np.asarray(each[self.rows, start : start + width], float)
                scales, done = self.scales[done : done + piece.shape[1]], done + piece.shape[1]
                yield stretched(piece, scales, self._means)

    def take(self, scenarios: Array) -> Array:
        found, first = np.empty((len(self._means), scenarios.size)), 0
        for each in self.rounds:
            here = (scenarios >= first) & (scenarios < first + each.shape[1])
            found[:, here] = each[self.rows].take(scenarios[here] - first, axis=1)
            first += each.shape[1]
        return stretched(found, self.scales[scenarios], self._means)
