"""The textbook estimator, defaults over time at risk, and sums of such rates."""

from dataclasses import dataclass
from math import inf, log

import numpy as np

from volfit.arrays import Array
from volfit.inference.exact import gamma_interval, garwood_interval
from volfit.inference.intervals import require_level
from volfit.options.declaring import require_choice

Interval = tuple[float, float]


def tail_of(level: float, side: str) -> float:
    require_level(level)
    require_choice("side", side, ("both", "upper", "lower"))
    return (1 - level) / 2 if side == "both" else 1 - level


def sided(interval: Interval, side: str) -> Interval:
    return 0.0 if side == "upper" else interval[0], inf if side == "lower" else interval[1]


def two_way_rates(events: Array, exposure: Array) -> tuple[Array, Array]:
    """The MLE of a factor for each row and one for each column, whose product is a cell's rate."""
    by_row, by_column = events.sum(axis=1), events.sum(axis=0)
    of_row = np.ones(len(events))
    for _ in range(100):
        of_column = by_column / np.maximum(of_row @ exposure, 1e-300)
        of_row = by_row / np.maximum(exposure @ of_column, 1e-300)
    return of_row, of_column


@dataclass(frozen=True, eq=False)
class Hazard:
    events: int
    exposure: float  # years at risk

    @property
    def rate(self) -> float:
        """Defaults a year."""
        return self.events / self.exposure

    @property
    def loglik(self) -> float:
        return self.events * (log(self.rate) - 1) if self.events else 0.0

    def exact_interval(self, level: float = 0.95, side: str = "both") -> Interval:
        """Garwood's, for names that default independently; or an `upper` or `lower` bound alone."""
        return sided(garwood_interval(self.events, self.exposure, tail_of(level, side)), side)


@dataclass(frozen=True)
class Cumulative:
    """A hazard summed up to a horizon, -log(1 - PD), as a function of counts of events."""

    value: float
    variance: float
    step: float  # the most that one more default would add

    @classmethod
    def of(cls, years: Array, events: Array, exposure: Array) -> "Cumulative":
        """From the years that it spends at each of several rates."""
        weights = years / exposure
        return cls(float(weights @ events), float(weights**2 @ events), float(weights.max()))

    def interval(self, tail: float) -> Interval:
        """Fay and Feuer's for a weighted sum of counts. For one count it is Garwood's."""

        def gamma(mean: float, variance: float) -> Interval:
            if not (mean > 0 and variance > 0):
                return mean, mean
            return gamma_interval(mean**2 / variance, mean / variance, tail)

        high = gamma(self.value + self.step, self.variance + self.step**2)[1]
        return min(gamma(self.value, self.variance)[0], self.value), max(high, self.value)
