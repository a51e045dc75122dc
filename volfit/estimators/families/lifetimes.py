"""The gamma and the Weibull, each climbed from its moment estimate."""

from typing import Any

import numpy as np
from scipy.special import digamma, gammaln, zeta

from volfit.arrays import Array
from volfit.estimators.families.base import Likelihood, Positive
from volfit.estimators.moments import gamma_moments
from volfit.estimators.sample import POSITIVE, require_spread
from volfit.inference.maximiser import Peak, Point

_NEWTON_STEPS = 6
_LAST_STEP = 1e-7  # as a share of the shape; the error that it leaves is its square
_LARGEST_SOLVED_SHAPE = 1e5


def _stirling(a: float) -> float:
    """a ln a - a - ln Gamma(a), without the cancellation at large a."""
    if a < 100:
        return a * np.log(a) - a - gammaln(a)
    return np.log(a / (2 * np.pi)) / 2 - 1 / (12 * a) + 1 / (360 * a**3) - 1 / (1260 * a**5)


class Gamma(Likelihood):
    """Two sums hold all that the sample says, so a step costs the same at any size."""

    name, support = "gamma", POSITIVE
    most_profiled = 10**12

    def __init__(self, x: Array) -> None:
        super().__init__(x)
        require_spread(x, self.name)
        self.mean = x.sum() / self.n
        ratios = x / self.mean
        terms = ratios - 1
        self.variance = self.mean**2 * (terms @ terms) / self.n
        terms -= np.log(ratios, out=ratios)  # in place, as fresh memory costs more than the logs
        self.log_gap = terms.sum() / self.n  # ln(mean) - mean(ln x)
        self.parameters = (Positive("shape"), Positive("rate", unit=1 / self.mean))

    def start(self) -> Array:
        shape, rate = gamma_moments(self.mean, self.variance)
        return np.log([shape, rate * self.mean])

    def peak(self) -> Peak:
        """Newton's method in 1/shape, in which the score equation is nearly linear.

        At a huge shape that equation is lost to rounding, and the maximiser takes over.
        """
        start = self.start()
        a = np.exp(start[0])
        with np.errstate(all="ignore"):
            for _ in range(_NEWTON_STEPS):
                step = (np.log(a) - digamma(a) - self.log_gap) / (1 - a * zeta(2, a))
                a /= 1 + step
                if abs(step) < _LAST_STEP and a < _LARGEST_SOLVED_SHAPE:
                    return self.solved_at(np.log([a, a]))
        return self.climb(start, {})

    def evaluate(self, u: Array) -> Point:
        a, b = np.exp(u)
        tilt = u[1] - u[0]
        value = _stirling(a) + a * (tilt - np.expm1(tilt)) - (a - 1) * self.log_gap
        slope = a * (u[1] - digamma(a) - self.log_gap)
        return Point(
            u,
            float(self.n * (value - np.log(self.mean))),
            self.n * np.array([slope, a - b]),
            self.n * np.array([[slope - a * a * zeta(2, a), a], [a, -b]]),
        )

    def scores(self, u: Array) -> Array:
        a, rate = self.values(u)
        return np.array([a * (np.log(rate * self.x) - digamma(a)), a - rate * self.x])

    def expected_information(self, u: Array) -> Array:
        a = np.exp(u[0])
        return self.n * np.array([[a * a * zeta(2, a), -a], [-a, a]])

    def distribution(self, u: Array) -> Any:
        from scipy.stats import gamma

        shape, rate = self.values(u)
        return gamma(shape, scale=1 / rate)


class Weibull(Likelihood):
    name, support = "weibull", POSITIVE

    def __init__(self, x: Array) -> None:
        super().__init__(x)
        require_spread(x, self.name)
        logs = np.log(x)
        self.mean_log = logs.mean()
        self.logs = logs - self.mean_log
        self.top = self.logs.max()
        self.parameters = (Positive("shape"), Positive("scale", unit=np.exp(self.mean_log)))

    def start(self) -> Array:
        """The shape that matches the variance of ln x, and the best scale for it."""
        return self._at_shape(np.pi / np.sqrt(6 * (self.logs @ self.logs) / self.n))[0]

    def peak(self) -> Peak:
        """Cheap Newton steps in the shape alone leave the maximiser little to do."""
        u, step = self.start(), 0.0
        for _ in range(_NEWTON_STEPS):
            u, step = self._at_shape(np.exp(u[0] + step))
            if abs(step) < 1e-12:
                break
        return self.climb(u, {})

    def _at_shape(self, shape: float) -> tuple[Array, float]:
        """The point with the best scale for a shape, and Newton's step in ln(shape) from it."""
        weights = np.exp(shape * (self.logs - self.top))
        total, weighted = weights.sum(), weights * self.logs
        mean = weighted.sum() / total
        variance = weighted @ self.logs / total - mean**2
        u = np.array([np.log(shape), self.top + np.log(total / self.n) / shape])
        return u, -np.log(shape * mean) / (1 + shape * variance / mean)  # solves shape x mean = 1

    def evaluate(self, u: Array) -> Point:
        n, k = self.n, np.exp(u[0])
        t = k * (self.logs - u[1])
        hazards = np.exp(t)
        sum_t, sum_h, sum_th = -n * k * u[1], hazards.sum(), t @ hazards
        cross = k * (sum_h - n + sum_th)
        return Point(
            u,
            float(n * (u[0] - self.mean_log) + sum_t - sum_h),
            np.array([n + sum_t - sum_th, k * (sum_h - n)]),
            np.array([[sum_t - sum_th - (t * t) @ hazards, cross], [cross, -k * k * sum_h]]),
        )

    def scores(self, u: Array) -> Array:
        k = np.exp(u[0])
        t = k * (self.logs - u[1])
        return np.array([1 - t * np.expm1(t), k * np.expm1(t)])

    def expected_information(self, u: Array) -> Array:
        k, c = np.exp(u[0]), 1 - np.euler_gamma
        return self.n * np.array([[c * c + np.pi**2 / 6, -k * c], [-k * c, k * k]])

    def distribution(self, u: Array) -> Any:
        from scipy.stats import weibull_min

        shape, scale = self.values(u)
        return weibull_min(shape, scale=scale)
