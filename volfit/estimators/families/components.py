"""What the mixture, the jump-diffusion and regime switching share: normal components.

Such a likelihood is unbounded, since a component can collapse on one point, so the ratio of the
variances is bounded. It also has several peaks, so it is climbed from several starts.

A family only says how each component's log-weight, mean and log-variance follow from its
parameters. The derivatives come from those by the chain rule.
"""

from abc import abstractmethod
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

from volfit.arrays import Array
from volfit.errors import InputError, SettingError
from volfit.estimators.families.base import FamilyParameter, Likelihood, Positive
from volfit.estimators.sample import require_spread
from volfit.flags import Flag
from volfit.inference.maximiser import Peak, Point

MAX_VARIANCE_RATIO = 100.0
_BLOCK = 4096  # observations at a time, so that memory does not grow with components x sample
_SKETCH = 2000  # order statistics on which starts are compared


@dataclass(frozen=True, eq=False)
class MixedNormal:
    """A mixture of normals, with the methods of a scipy distribution."""

    weights: Array
    means: Array
    deviations: Array

    def _z(self, x: Any) -> Array:
        return (np.asarray(x, float)[..., None] - self.means) / self.deviations

    def pdf(self, x: Any) -> Array:
        return (
            np.exp(-(self._z(x) ** 2) / 2) @ (self.weights / self.deviations) / np.sqrt(2 * np.pi)
        )

    def cdf(self, x: Any) -> Array:
        return ndtr(self._z(x)) @ self.weights

    def sf(self, x: Any) -> Array:
        return ndtr(-self._z(x)) @ self.weights

    def ppf(self, q: Any) -> Array:
        from scipy.optimize.elementwise import find_root

        each = self.means + self.deviations * ndtri(np.asarray(q, float))[..., None]
        margin = self.deviations.min()
        bracket = each.min(axis=-1) - margin, each.max(axis=-1) + margin
        return find_root(lambda x, q: self.cdf(x) - q, bracket, args=(q,)).x


class NormalComponents(Likelihood):
    """Works on the standardised sample `y`."""

    y: Array
    centre: float
    spread: float
    max_variance_ratio: float

    def __init__(self, x: Array, max_variance_ratio: float, free_parameters: int) -> None:
        super().__init__(x)
        if not (isinstance(max_variance_ratio, Real) and 1 < max_variance_ratio <= 1e6):
            raise SettingError(
                f"max_variance_ratio must be above 1 and at most 1e6; got {max_variance_ratio!r}."
            )
        if self.n < 2 * free_parameters:
            raise InputError(
                f"This {self.name} fit needs at least {2 * free_parameters} values; got {self.n}."
            )
        require_spread(x, self.name)
        self.max_variance_ratio = max_variance_ratio
        self.centre, self.spread = x.mean(), x.std()
        self.y = (x - self.centre) / self.spread

    def means_and_variances(self, count: int) -> list[FamilyParameter]:
        numbers = range(1, count + 1)
        return [
            *(FamilyParameter(f"mean{j}", unit=self.spread, centre=self.centre) for j in numbers),
            *(Positive(f"variance{j}", -60, 30, unit=self.spread**2) for j in numbers),
        ]

    def variance_limits(self, u: Array, count: int) -> tuple[Array, Array]:
        """The bound on each pair among the last `count` coordinates, the log-variances."""
        unit = np.eye(u.size)[-count:]
        normals = (unit[:, None] - unit)[~np.eye(count, dtype=bool)]
        return np.log(self.max_variance_ratio) + normals @ u, normals

    def on_variance_bound(self, peak: Peak) -> bool:
        return bool(peak.binding.any())

    def flags(self, peak: Peak) -> list[Flag]:
        flags = []
        if self.on_variance_bound(peak):
            message = (
                f"The ratio of variances is at its bound of {self.max_variance_ratio:g}. Either a "
                "component is collapsing on a few or tied values, or max_variance_ratio is too low."
            )
            flags.append(Flag("variance_bound", message))
        gain = peak.point.value + self.n * (np.log(2 * np.pi * self.spread**2) + 1) / 2
        if 2 * gain < (self.free_parameters - 2) * np.log(self.n):
            message = (
                "A single normal has the better BIC, so the components are poorly determined and "
                "their errors and intervals are not to be trusted."
            )
            flags.append(Flag("unidentified", message))
        return flags


def require_components(components: int, most: int) -> None:
    if not (isinstance(components, int | np.integer) and 2 <= components <= most):
        raise SettingError(f"components must be a whole number, 2 to {most}; got {components!r}.")


class IndependentMixture(NormalComponents):
    """Observations that each draw their component afresh."""

    @abstractmethod
    def components(self, u: Array) -> tuple[Array, Array, Array]:
        """Rows of log-weights, means and log-variances, with their two derivatives in u."""

    @abstractmethod
    def limits(self, u: Array) -> tuple[Array, Array]:
        """The slacks and normals of the bound on the variances."""

    def sketch(self) -> Array:
        """Evenly spaced order statistics: the sample's shape at a fixed cost."""
        if self.n <= _SKETCH:
            return self.y
        return np.sort(self.y)[((np.arange(_SKETCH) + 0.5) * self.n / _SKETCH).astype(int)]

    def evaluate(self, u: Array) -> Point:
        local, first, second = self.components(u)
        value = -self.n * np.log(np.sqrt(2 * np.pi) * self.spread)
        moments, outer = np.zeros((5, local.shape[1])), np.zeros((u.size, u.size))
        for begin in range(0, self.n, _BLOCK):
            densities, shares, z = posterior(self.y[begin : begin + _BLOCK], *local)
            scores = _scores(shares, z, local, first)
            value += densities.sum()
            outer += scores @ scores.T
            for moment in moments:
                moment += shares.sum(axis=1)
                shares *= z
        m0, m1, m2, m3, m4 = moments
        p = np.exp(-local[2] / 2)
        # Each component's weighted density, differentiated in its own three quantities.
        slope = np.array([m0, m1 * p, (m2 - m0) / 2])
        skew = (m3 - 3 * m1) * p / 2
        curvature = np.array(
            [slope, [slope[1], (m2 - m0) * p * p, skew], [slope[2], skew, (m4 - 4 * m2 + m0) / 4]]
        )
        hessian = np.einsum("ajp,abj,bjq->pq", first, curvature, first) - outer
        hessian += np.tensordot(slope, second)
        return Point(u, float(value), np.tensordot(slope, first), hessian, *self.limits(u))

    def _scores_at(self, y: Array, u: Array) -> Array:
        local, first, _ = self.components(u)
        blocks = (y[begin : begin + _BLOCK] for begin in range(0, y.size, _BLOCK))
        return np.hstack([_scores(*posterior(y, *local)[1:], local, first) for y in blocks])

    def scores(self, u: Array) -> Array:
        return self._scores_at(self.y, u)

    def expected_information(self, u: Array) -> Array:
        """By the trapezoid rule within each component, on a grid that resolves the narrowest."""
        local = self.components(u)[0]
        step = np.exp(-np.ptp(local[2]) / 2) / 8
        z = np.arange(-9, 9, step)
        mass = np.exp(-z * z / 2) * step / np.sqrt(2 * np.pi)
        information = np.zeros((u.size, u.size))
        for log_weight, mean, log_variance in local.T:
            scores = self._scores_at(mean + np.exp(log_variance / 2) * z, u)
            information += np.exp(log_weight) * (scores * mass) @ scores.T
        return self.n * information

    def shares(self, u: Array) -> Array:
        return posterior(self.y, *self.components(u)[0])[1]

    def distribution(self, u: Array) -> MixedNormal:
        log_weights, means, log_variances = self.components(u)[0]
        deviations = self.spread * np.exp(log_variances / 2)
        return MixedNormal(np.exp(log_weights), self.centre + self.spread * means, deviations)


def posterior(
    y: Array, log_weights: Array, means: Array, log_variances: Array
) -> tuple[Array, Array, Array]:
    """Log-densities less their constant; each component's share of each value, and its z."""
    z = (y - means[..., None]) * np.exp(-log_variances / 2)[..., None]
    logs = (log_weights - log_variances / 2)[..., None] - z * z / 2
    top = logs.max(axis=-2, keepdims=True)
    shares = np.exp(np.maximum(logs - top, -200))  # denormal numbers are slow
    total = shares.sum(axis=-2, keepdims=True)
    return (top + np.log(total))[..., 0, :], shares / total, z


def _scores(shares: Array, z: Array, local: Array, first: Array) -> Array:
    by_mean = first[1].T * np.exp(-local[2] / 2)
    half = first[2].T / 2
    weighted = shares * z
    return (first[0].T - half) @ shares + by_mean @ weighted + half @ (weighted * z)
