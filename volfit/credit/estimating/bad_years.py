"""How bad another year may be, given the waves, the error in their estimate, and chance."""

from bisect import bisect_left
from dataclasses import dataclass
from math import hypot

import numpy as np
from scipy.special import betainc, ndtr, ndtri, softmax

from volfit.arrays import Array
from volfit.credit.estimating.waves import FactorModel, rates_at, threshold_of

_LOADINGS = 24  # that are weighed
_NEGLIGIBLE = 8.0  # a drop in the log-likelihood
_PRIOR_SCALE = 0.5  # of a half-Cauchy on the loading: a correlation under 0.2 is as likely as not
_STEP = 0.01  # of the shift, for the likelihood's curvature
_SCORES = np.linspace(-4.5, 5.5, 251)  # normal scores of the years, from good to bad
_CHANCES = softmax(-(_SCORES**2) / 2)


@dataclass(frozen=True, eq=False)
class Outlook:
    """The predictive distribution of a year, in which a threshold becomes `scale` x it + a move."""

    scale: float
    moves: Array  # one for each of _SCORES

    @classmethod
    def of(cls, model: FactorModel, cycles: float) -> "Outlook":
        """Each loading counts by its posterior, with the shift integrated out by Laplace's rule.

        The variance of the shift is multiplied by `cycles`, as years that run together tell less.
        """
        low, high = np.sqrt(model.loadings_within(_NEGLIGIBLE))
        roots = np.linspace(low, high, 2 * _LOADINGS + 1)[1::2]
        loadings, scale = roots**2, hypot(1, model.best[0])
        shifts, logliks, errors = np.array([_shift_at(model, each) for each in loadings]).T
        weights = softmax(logliks + np.log(errors * roots / (1 + (loadings / _PRIOR_SCALE) ** 2)))
        middle = np.average(model.thresholds, weights=model.events.sum(axis=0))
        means = (middle + shifts) * np.hypot(1, loadings) - middle * scale
        deviations = np.hypot(loadings, errors * np.hypot(1, loadings) * cycles**0.5)
        grid = np.sort(means + deviations * np.linspace(-6, 6, 25)[:, None], axis=None)
        below = ndtr((grid[:, None] - means) / deviations) @ weights
        return cls(scale, np.interp(_SCORES, ndtri(below.clip(1e-12, 1 - 1e-12)), grid))

    def bad_rate(self, rates: Array, exposure: Array, doubt: float, level: float) -> float:
        """The rate that a share `level` of years stay below, given each group's exposure a year.

        `doubt` is the variance, over its square, of whatever else multiplies the rate. As a gamma
        factor, it makes the year's Poisson count negative binomial.
        """
        expected = rates_at(threshold_of(rates) * self.scale + self.moves[:, None]) @ exposure
        size = 1 / max(doubt, 1e-6)

        def is_enough(defaults: int) -> bool:
            return _CHANCES @ betainc(size, defaults + 1, size / (size + expected)) >= level

        most = 1
        while not is_enough(most) and most < 2**40:
            most *= 2
        # Half a default more, or the same count would pass it with a little less exposure.
        return (bisect_left(range(most), True, most // 2, key=is_enough) + 0.5) / exposure.sum()


def _shift_at(model: FactorModel, loading: float) -> tuple[float, float, float]:
    """The best shift, its log-likelihood and its standard error."""
    shift, top = model.profile(loading)
    beside = model.loglik(loading, shift - _STEP) + model.loglik(loading, shift + _STEP)
    return shift, top, max((2 * top - beside) / _STEP**2, 1) ** -0.5
