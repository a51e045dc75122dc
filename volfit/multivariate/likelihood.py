"""The second step's log-likelihood: of all series at once, or summed over neighbouring pairs."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from math import log, pi

import numpy as np
from scipy.special import gammaln

from volfit.arrays import Array
from volfit.multivariate import loops
from volfit.multivariate.recursion import Dynamics, Recursion

Block = tuple[slice, Array]  # series that have a joint density, and their unseen covariances


def _constant(count: Array | int, nu: float) -> Array | float:
    """Of a density of unit variance in so many dimensions."""
    if not nu:
        return -count / 2 * log(2 * pi)
    return gammaln((nu + count) / 2) - gammaln(nu / 2) - count / 2 * log(pi * (nu - 2))


@dataclass(frozen=True, eq=False)
class Full:
    recursion: Recursion
    terms = 1  # densities in a day

    @cached_property
    def _unseen(self) -> Array:
        return self.recursion.gaps.among(np.arange(len(self.recursion.target)))

    @cached_property
    def _counts(self) -> Array:
        return self.recursion.gaps.seen.sum(axis=1)

    def daily(self, dynamics: Dynamics) -> Array:
        """The log-density of each day's standardised residuals."""
        recursion, gaps, nu = self.recursion, self.recursion.gaps, dynamics.nu
        data = gaps.filled, recursion.news(dynamics), gaps.seen, gaps.pattern, self._unseen
        matrices = recursion.target, recursion.intercept(dynamics)
        logs, distances = loops.whole(*data, *matrices, dynamics.weights)
        if nu:
            distances = (nu + self._counts) * np.log1p(distances / (nu - 2))
        return _constant(self._counts, nu) - (logs + distances) / 2

    def blocks(self) -> Iterator[Block]:
        yield slice(None), self._unseen

    def uses(self) -> Array:
        """How many densities each residual is in."""
        return self.recursion.gaps.seen


@dataclass(frozen=True, eq=False)
class Composite:
    """Pakel, Shephard, Sheppard and Engle (2021), J. Business & Economic Statistics 39(3)."""

    recursion: Recursion

    @property
    def terms(self) -> int:
        return len(self.recursion.target) - 1

    @cached_property
    def _cells(self) -> tuple[Array, Array]:
        """The diagonal, and the one beside it, whose last cell is a filler."""
        own = np.arange(self.terms + 1)
        return np.array([own, own]), np.array([own, np.roll(own, -1)])

    @cached_property
    def _both(self) -> Array:
        seen = self.recursion.gaps.seen
        return seen[:, 1:] & seen[:, :-1]

    @cached_property
    def _counts(self) -> Array:
        return np.count_nonzero(self._both, axis=1)

    def daily(self, dynamics: Dynamics) -> Array:
        recursion, gaps, nu = self.recursion, self.recursion.gaps, dynamics.nu
        data = gaps.filled, recursion.news(dynamics), gaps.seen, gaps.pattern, gaps.bands
        matrices = recursion.target[self._cells], recursion.intercept(dynamics, self._cells)
        logs, distances = loops.neighbours(*data, *matrices, dynamics.weights, nu and nu - 2)
        return self._counts * _constant(2, nu) - (logs + (nu + 2 if nu else 1) * distances) / 2

    def blocks(self) -> Iterator[Block]:
        bands = self.recursion.gaps.bands
        for i in range(self.terms):
            yield slice(i, i + 2), bands[:, [[0, 1], [1, 0]], [[i, i], [i, i + 1]]].copy()

    def uses(self) -> Array:
        both = np.pad(self._both, ((0, 0), (1, 1))).astype(int)
        return both[:, 1:] + both[:, :-1]


Likelihood = Full | Composite
LIKELIHOODS: dict[str, type[Likelihood]] = {"full": Full, "composite": Composite}
