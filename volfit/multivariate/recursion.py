"""How the correlations move from day to day. `loops` states the equation."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from volfit.arrays import Array
from volfit.multivariate import loops
from volfit.multivariate.gaps import Gaps
from volfit.multivariate.targets import normalised, products


@dataclass(frozen=True)
class Dynamics:
    a: float = 0.0  # the weight of yesterday's news
    b: float = 0.0  # of yesterday's Q
    g: float = 0.0  # of joint falls
    nu: float = 0.0  # the shocks' degrees of freedom; 0 if they are normal

    @property
    def weights(self) -> tuple[float, float, float]:
        """In the order that the loops take them."""
        return float(self.a), float(self.g), float(self.b)


@dataclass(frozen=True, eq=False)
class Recursion:
    """Residuals, with the matrices that their Q reverts to."""

    gaps: Gaps
    is_corrected: bool = False
    falls: Array | None = None  # the mean of n n', in the asymmetric form

    @property
    def target(self) -> Array:
        return self.gaps.correlation

    @cached_property
    def mean_falls(self) -> Array:
        days = len(self.gaps.z)
        return (
            products(np.minimum(self.gaps.filled, 0)) + self.gaps.unseen(np.ones(days)) / 2
        ) / days

    def over(self, z: Array) -> "Recursion":
        return Recursion(Gaps(z, self.target), self.is_corrected, self.falls)

    def news(self, dynamics: Dynamics) -> Array:
        if not self.is_corrected:
            return self.gaps.filled
        return loops.corrected(self.gaps.filled, self.gaps.doubt, dynamics.weights)

    def intercept(self, dynamics: Dynamics, cells: tuple | slice = slice(None)) -> Array:
        steady = (1 - dynamics.a - dynamics.b) * self.target[cells]
        return steady if self.falls is None else steady - dynamics.g * self.falls[cells]

    def path(self, dynamics: Dynamics, columns: Array) -> Array:
        """Each day's correlations among some series, as known the day before."""
        cells, x = np.ix_(columns, columns), self.news(dynamics).take(columns, axis=1)
        matrices = self.gaps.among(columns), self.target[cells], self.intercept(dynamics, cells)
        q = loops.path(x, self.gaps.pattern, *matrices, dynamics.weights)
        roots = np.sqrt(q.diagonal(axis1=1, axis2=2))
        return q / roots[:, :, None] / roots[:, None]

    def following(self, dynamics: Dynamics) -> Array:
        """The correlations on the day after the last."""
        return normalised(self.next_q(dynamics))

    def next_q(self, dynamics: Dynamics) -> Array:
        """Q is linear, so the days' news is summed."""
        x, b = self.news(dynamics), dynamics.b
        kept = b ** np.arange(len(x) - 1.0, -1, -1)
        kept[kept < 1e-30] = 0  # nothing, and slow to multiply
        falls = products(np.minimum(x, 0), kept) if dynamics.g else 0.0
        sums = (
            kept.sum() * self.intercept(dynamics),
            products(x, kept),
            falls,
            self.gaps.unseen(kept),
        )
        return loops.following(kept[0] * self.target, *sums, dynamics.weights)
