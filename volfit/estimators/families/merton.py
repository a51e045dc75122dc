"""Merton's jump-diffusion: a normal return plus a Poisson number of normal jumps.

Every parameter is per observation, and the drift is the mean of a log return with no jump. The
bound on the variances compares an observation with one jump to one with none.
"""

import numpy as np
from scipy.special import gammaln

from volfit.arrays import Array
from volfit.estimators.families.base import FamilyParameter, Positive
from volfit.estimators.families.components import MAX_VARIANCE_RATIO, IndependentMixture, posterior
from volfit.inference.maximiser import Peak

_RATES = (1e-7, 5.0)  # beyond five jumps an observation, the jumps are another diffusion
_SIZES = (np.log(1e-3), np.log(1e4))  # of either deviation, against the sample's
_JUMPS = np.arange(200)
_LOG_FACTORIALS = gammaln(_JUMPS + 1)
_NEGLIGIBLE = 1e-16
# A jump rate, and the share of the variance that is due to jumps.
_STARTS = ((0.1, 0.5), (0.01, 0.3), (0.8, 0.7))


class Merton(IndependentMixture):
    name = "merton"
    options = ("max_variance_ratio",)

    def __init__(self, x: Array, max_variance_ratio: float = MAX_VARIANCE_RATIO) -> None:
        super().__init__(x, max_variance_ratio, free_parameters=5)
        self.widest = np.log(max_variance_ratio - 1) / 2  # ln(jump_deviation / volatility)
        self.extremes = np.array([self.y.min(), self.y.max()])
        self.parameters = (
            FamilyParameter("drift", unit=self.spread, centre=self.centre),
            Positive("volatility", *_SIZES, unit=self.spread),
            Positive("jump_rate", *np.log(_RATES)),
            FamilyParameter("jump_mean", unit=self.spread),
            Positive("jump_deviation", *_SIZES, unit=self.spread),
        )

    def components(self, u: Array) -> tuple[Array, Array, Array]:
        rate = np.exp(u[2])
        variances = np.exp(2 * u[1]) + _JUMPS * np.exp(2 * u[4])
        log_weights = _JUMPS * u[2] - rate - _LOG_FACTORIALS
        local = np.array([log_weights, u[0] + _JUMPS * u[3], np.log(variances)])
        # A number of jumps matters if it is likely, or if it is needed to explain an outlier.
        matters = np.maximum(np.exp(log_weights), posterior(self.extremes, *local)[1].max(axis=1))
        jumps = _JUMPS[: 1 + _JUMPS[matters > _NEGLIGIBLE].max(initial=0)]
        diffusive = variances[0] / variances[jumps]
        first, second = np.zeros((3, jumps.size, 5)), np.zeros((3, jumps.size, 5, 5))
        first[0, :, 2], second[0, :, 2, 2] = jumps - rate, -rate
        first[1, :, 0], first[1, :, 3] = 1, jumps
        first[2, :, 1], first[2, :, 4] = 2 * diffusive, 2 * (1 - diffusive)
        second[2, :, 1, 1] = second[2, :, 4, 4] = 4 * diffusive * (1 - diffusive)
        second[2, :, 1, 4] = second[2, :, 4, 1] = -second[2, :, 1, 1]
        return local[:, jumps], first, second

    def limits(self, u: Array) -> tuple[Array, Array]:
        normals = np.array([[0.0, 1, 0, 0, -1]])
        return self.widest + normals @ u, normals

    def probabilities(self, u: Array) -> dict[str, Array]:
        none = self.shares(u)[0]
        return {"no_jump": none, "jump": 1 - none}

    def _matching_variance(self, rate: float, share: float) -> Array:
        volatility = np.log(1 - share) / 2
        deviation = min(np.log(share / rate) / 2, volatility + self.widest)
        return np.array([0, volatility, np.log(rate), 0, deviation])

    def start(self) -> Array:
        return self._matching_variance(*_STARTS[0])

    def peak(self) -> Peak:
        y = self.sketch()
        small = self if y is self.y or not np.ptp(y) else Merton(y, self.max_variance_ratio)
        peaks = [small.climb(self._matching_variance(*start), {}) for start in _STARTS]
        if small is not self:
            _, distinct = np.unique([round(p.point.value, 2) for p in peaks], return_index=True)
            peaks = [self.climb(peaks[i].point.x, {}) for i in distinct]
        return max(peaks, key=lambda peak: peak.point.value)
