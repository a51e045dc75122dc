"""Regime switching: a hidden Markov chain over means and variances.

statsmodels supplies the Hamilton filter and the smoother; the shared maximiser climbs it, under
the bound on the variances. Scores are central differences of the filter, and the search is steered
by their outer product, so the costly Hessian is taken once, at the peak. The chain starts from its
stationary distribution. Regimes are ordered by variance, calmest first.
"""

import numpy as np
from scipy.ndimage import uniform_filter1d

from volfit.arrays import Array
from volfit.errors import SettingError
from volfit.estimators.families.base import Positive
from volfit.estimators.families.components import (
    MAX_VARIANCE_RATIO,
    MixedNormal,
    NormalComponents,
    require_components,
)
from volfit.inference.covariance import outer_product
from volfit.inference.maximiser import Peak, Point

_STEP = 1e-5
_RAREST_MOVE = 1e-7
_LEAST_STAY = 1e-3  # leaves room for the differences


class RegimeSwitching(NormalComponents):
    name = "regime_switching"
    options = ("components", "max_variance_ratio")
    independent = False
    most_profiled = 0

    def __init__(
        self, x: Array, components: int = 2, max_variance_ratio: float = MAX_VARIANCE_RATIO
    ) -> None:
        from statsmodels.tsa.regime_switching.markov_regression import MarkovRegression

        require_components(components, most=4)
        super().__init__(x, max_variance_ratio, components * (components + 1))
        self.count = components
        self.moves = ~np.eye(components, dtype=bool)
        self.model = MarkovRegression(self.y, components, switching_variance=True)
        self.parameters = (
            *(
                Positive(f"move{i + 1}to{j + 1}", np.log(_RAREST_MOVE), 0)
                for i, j in np.argwhere(self.moves)
            ),
            *self.means_and_variances(components),
        )

    def _unpack(self, u: Array) -> tuple[Array, Array, Array]:
        """The transition matrix (from row to column), the means and the variances."""
        k = self.count
        transition = np.zeros((k, k))
        transition[self.moves] = np.exp(u[: -2 * k])
        transition += np.diag(1 - transition.sum(axis=1))
        return transition, u[-2 * k : -k], np.exp(u[-k:])

    def _pack(self, transition: Array, means: Array, variances: Array) -> Array:
        order = variances.argsort()
        moves = transition[np.ix_(order, order)][self.moves]
        return np.concatenate([np.log(moves), means[order], np.log(variances[order])])

    def _for_statsmodels(self, u: Array) -> Array:
        transition, means, variances = self._unpack(u)
        return np.concatenate([transition.T[:-1].ravel(), means, variances])

    def _logliks(self, u: Array) -> Array:
        if self._unpack(u)[0].min() < 0:
            return np.full(self.n, np.nan)
        return self.model.loglikeobs(self._for_statsmodels(u)) - np.log(self.spread)

    def scores(self, u: Array) -> Array:
        steps = _STEP * np.eye(u.size)
        return np.array([self._logliks(u + h) - self._logliks(u - h) for h in steps]) / (2 * _STEP)

    def evaluate(self, u: Array) -> Point:
        k, scores = self.count, self.scores(u)
        slack, normals = self.variance_limits(u, k)
        leaving = np.zeros((k, u.size))
        leaving[:, : -2 * k] = np.repeat(np.eye(k), k - 1, axis=1) * np.exp(u[: -2 * k])
        return Point(
            u,
            float(self._logliks(u).sum()),
            scores.sum(axis=1),
            -outer_product(scores),
            np.concatenate([slack, 1 - _LEAST_STAY - leaving.sum(axis=1)]),
            np.vstack([normals, -leaving]),
        )

    def observed_information(self, point: Point) -> Array:
        from statsmodels.tools.numdiff import approx_hess3

        return -approx_hess3(point.x, lambda u: self._logliks(u).sum(), epsilon=20 * _STEP)

    def expected_information(self, u: Array) -> Array:
        raise SettingError(
            "Regime switching has no expected information in closed form: use observed."
        )

    def _from_ranking(self, key: Array) -> Array:
        """The estimate if the regimes were known to be equal slices of the ranking by `key`."""
        k = self.count
        regime = key.argsort().argsort() * k // self.n
        counts = 1 + np.bincount(regime[:-1] * k + regime[1:], minlength=k * k).reshape(k, k)
        means = np.array([self.y[regime == j].mean() for j in range(k)])
        variances = np.array([self.y[regime == j].var() for j in range(k)]) + 1e-6
        variances = np.maximum(variances, variances.max() / self.max_variance_ratio)
        return self._pack(counts / counts.sum(axis=1, keepdims=True), means, variances)

    def start(self) -> Array:
        return self._from_ranking(uniform_filter1d(np.abs(self.y), 11))

    def peak(self) -> Peak:
        starts = self.start(), self._from_ranking(uniform_filter1d(self.y, 3))
        best = max((self.climb(start, {}) for start in starts), key=lambda p: p.point.value)
        return self.climb(self._pack(*self._unpack(best.point.x)), {})

    def on_variance_bound(self, peak: Peak) -> bool:
        return bool(peak.binding[: -self.count].any())

    def probabilities(self, u: Array) -> dict[str, Array]:
        smoothed = self.model.smooth(self._for_statsmodels(u), return_raw=True)
        shares = smoothed.smoothed_marginal_probabilities
        return {f"regime{j + 1}": share for j, share in enumerate(shares)}

    def distribution(self, u: Array) -> MixedNormal:
        """The long-run distribution of one observation."""
        _, means, variances = self._unpack(u)
        return MixedNormal(
            self.model.initial_probabilities(self._for_statsmodels(u)),
            self.centre + self.spread * means,
            self.spread * np.sqrt(variances),
        )
