"""Missing residuals, replaced by what the day's other series say about them.

A missing day's news is its expectation: the product of the filled values, plus the covariance of
what stays unseen. That keeps each series' variance, and every Q positive definite.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from volfit.arrays import Array


@dataclass(frozen=True, eq=False)
class Gaps:
    z: Array  # a row per day and a column per series, with NaN
    correlation: Array

    @cached_property
    def seen(self) -> Array:
        return ~np.isnan(self.z)

    @cached_property
    def _days(self) -> list[Array]:
        """The days that have gaps, grouped by which series they lack."""
        groups: dict[bytes, list[int]] = {}
        for day in np.flatnonzero(~self.seen.all(axis=1)).tolist():
            groups.setdefault(self.seen[day].tobytes(), []).append(day)
        return [np.array(days) for days in groups.values()]

    @cached_property
    def pattern(self) -> Array:
        """Each day's group. The last, or -1, is of the days that lack nothing."""
        pattern = np.full(len(self.z), -1)
        for number, days in enumerate(self._days):
            pattern[days] = number
        return pattern

    @cached_property
    def _precision(self) -> Array:
        return np.linalg.inv(self.correlation)

    def _groups(self) -> Iterator[tuple[Array, Array, Array]]:
        """Days, the series that they lack, and those series' covariance. Too large to keep."""
        for days in self._days:
            missing = np.flatnonzero(~self.seen[days[0]])
            yield days, missing, np.linalg.inv(self._precision[np.ix_(missing, missing)])

    @cached_property
    def _expected(self) -> tuple[Array, Array]:
        bands = np.zeros((len(self._days) + 1, 2, self.z.shape[1]))
        if not self._days:
            return self.z, bands
        filled = np.nan_to_num(self.z)
        for band, (days, missing, unseen) in zip(bands[:-1], self._groups(), strict=True):
            filled[np.ix_(days, missing)] = -filled[days] @ self._precision[missing].T @ unseen
            band[0, missing] = unseen.diagonal()
            band[1, missing[:-1]] = np.where(np.diff(missing) == 1, unseen.diagonal(1), 0)
        return filled, bands

    @property
    def filled(self) -> Array:
        return self._expected[0]

    @property
    def bands(self) -> Array:
        """For each group, the unseen covariance's diagonal and the one beside it."""
        return self._expected[1]

    @cached_property
    def doubt(self) -> Array:
        """Each residual's unseen variance."""
        return self.bands[self.pattern, 0]

    def among(self, columns: Array) -> Array:
        """For each group, the unseen covariance of some series."""
        found = np.zeros((len(self._days) + 1, len(columns), len(columns)))
        for matrix, (_, missing, unseen) in zip(found[:-1], self._groups(), strict=True):
            _, here, there = np.intersect1d(columns, missing, True, return_indices=True)
            matrix[np.ix_(here, here)] = unseen[np.ix_(there, there)]
        return found

    def unseen(self, weights: Array) -> Array:
        """The days' unseen covariances, weighted and summed."""
        total = np.zeros_like(self.correlation)
        for days, missing, unseen in self._groups():
            total[np.ix_(missing, missing)] += weights[days].sum() * unseen
        return total
