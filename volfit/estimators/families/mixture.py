"""A mixture of normals: EM from several starts, finished by the shared maximiser.

EM finds the right hill cheaply but crawls near the top. Components are ordered by their means.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from volfit.arrays import Array
from volfit.errors import SettingError
from volfit.estimators.families.base import FamilyParameter
from volfit.estimators.families.components import (
    MAX_VARIANCE_RATIO,
    IndependentMixture,
    posterior,
    require_components,
)
from volfit.inference.maximiser import Peak, Point, maximise

_EM_STEPS = 40
_CLIMBS = 3
_LEAST_WEIGHT = 1e-9
_RIDGE = 1e-2  # steers the search only: a component on one point has no curvature in its variance


class NormalMixture(IndependentMixture):
    name = "normal_mixture"
    options = ("components", "max_variance_ratio")

    def __init__(
        self, x: Array, components: int = 2, max_variance_ratio: float = MAX_VARIANCE_RATIO
    ) -> None:
        require_components(components, most=8)
        self.count = components
        super().__init__(x, max_variance_ratio, self.free_parameters)
        weights = (FamilyParameter(f"weight{j + 1}", _LEAST_WEIGHT, 1) for j in range(components))
        self.parameters = (*weights, *self.means_and_variances(components))

    @property
    def free_parameters(self) -> int:
        return 3 * self.count - 1

    def components(self, u: Array) -> tuple[Array, Array, Array]:
        k, each = self.count, np.arange(self.count)
        local = u.reshape(3, k).copy()
        local[0] = np.log(u[:k])
        first = np.eye(3 * k).reshape(3, k, 3 * k)
        first[0, each, each] = 1 / u[:k]
        second = np.zeros((3, k, 3 * k, 3 * k))
        second[0, each, each, each] = -1 / u[:k] ** 2
        return local, first, second

    def limits(self, u: Array) -> tuple[Array, Array]:
        return self.variance_limits(u, self.count)

    def probabilities(self, u: Array) -> dict[str, Array]:
        return {f"component{j + 1}": share for j, share in enumerate(self.shares(u))}

    def _partitions(self, y: Array) -> Array:
        """First guesses at who belongs where: by value, by distance from the middle, by range."""
        k = self.count
        keys = [y, -y, np.abs(y - np.median(y))]
        ranks = [(key.argsort().argsort() + 0.5) / y.size for key in keys]
        places = [rank**power for rank in ranks for power in (1, 3, 12)]
        places.append((y - y.min()) / (np.ptp(y) or 1))
        groups = np.minimum((np.array(places) * k).astype(int), k - 1)
        return np.where(groups[:, None] == np.arange(k)[:, None], 1.0, 1e-6)

    def _em(self) -> Array:
        """Where EM has got to from each first guess, best first."""
        y = self.sketch()
        shares = self._partitions(y)
        for _ in range(_EM_STEPS):
            sizes = shares.sum(axis=-1)
            means = shares @ y / sizes
            variances = (shares * (y - means[..., None]) ** 2).sum(axis=-1) / sizes + 1e-24
            floor = variances.max(axis=1, keepdims=True) / self.max_variance_ratio
            weights = sizes / sizes.sum(axis=1, keepdims=True)
            log_variances = np.log(np.maximum(variances, floor))
            densities, shares, _ = posterior(y, np.log(weights), means, log_variances)
        logliks = densities.sum(axis=1)
        _, distinct = np.unique(-logliks.round(1), return_index=True)
        return np.hstack([weights, means, log_variances])[distinct]

    def start(self) -> Array:
        return self._em()[0]

    def peak(self) -> Peak:
        peaks = (self.climb(start, {}) for start in self._em()[:_CLIMBS])
        best = max(peaks, key=lambda peak: peak.point.value).point.x.reshape(3, -1)
        peak = self.climb(best[:, best[1].argsort()].ravel(), {})
        # The maximiser may stop a hair outside the bound, where a variance has little curvature.
        u = peak.point.x.copy()
        log_variances = u[-self.count :]
        log_variances[:] = log_variances.clip(log_variances.max() - np.log(self.max_variance_ratio))
        return replace(peak, point=self.evaluate(u))

    def climb(self, start: Array, held: Mapping[int, float]) -> Peak:
        """As for any family, but the largest free weight is whatever the others leave."""
        u, (lower, upper) = start.copy(), self.bounds
        for i, at in held.items():
            u[i] = lower[i] = upper[i] = at
        free = [j for j in range(self.count) if j not in held]
        if not free:
            raise SettingError("The weights sum to 1: leave one of them out.")
        is_weight = (np.arange(u.size) < self.count).astype(float)
        u[free] *= max(1 - is_weight @ u + u[free].sum(), _LEAST_WEIGHT) / u[free].sum()
        last = max(free, key=lambda j: u[j])
        tie = np.eye(u.size)
        tie[last] -= is_weight
        lower[last] = upper[last] = u[last]

        def whole(v: Array) -> Point:
            return self.evaluate(u + tie @ (v - u))

        def tied(v: Array) -> Point:
            point = whole(v)
            slack, normals = self.limits(v)
            hessian = tie.T @ point.hessian @ tie - _RIDGE * np.eye(u.size)
            return Point(v, point.value, point.gradient @ tie, hessian, slack, normals)

        with np.errstate(all="ignore"):
            peak = maximise(tied, tied(np.clip(u, lower, upper)), lower, upper)
        walls = peak.held[peak.held[:, last] == 0]
        return replace(
            peak,
            point=whole(peak.point.x),
            on_bound=peak.on_bound & (np.arange(u.size) != last),
            held=np.vstack([walls, is_weight]),
        )
