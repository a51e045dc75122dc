"""Intervals and tests built on a likelihood or a covariance."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq
from scipy.special import chdtrc, ndtri

from volfit.arrays import Array
from volfit.options.declaring import probability, require


def require_level(level: float) -> None:
    require("level", level, probability)


def normal_critical_value(level: float) -> float:
    require_level(level)
    return float(ndtri(0.5 + level / 2))


@dataclass(frozen=True)
class PointEstimate:
    value: float
    std_error: float

    def interval(self, level: float = 0.95) -> tuple[float, float]:
        """The Wald interval."""
        half_width = normal_critical_value(level) * self.std_error
        return self.value - half_width, self.value + half_width


@dataclass(frozen=True)
class RatioTest:
    """A likelihood-ratio test of a restricted model against one that nests it."""

    statistic: float
    df: int
    p_value: float


def likelihood_ratio(loglik: float, restricted_loglik: float, df: int) -> RatioTest:
    statistic = max(0.0, 2 * (loglik - restricted_loglik))
    return RatioTest(statistic, df, float(chdtrc(df, statistic)))


def delta_method(function: Callable[[Array], float], x: Array, covariance: Array) -> PointEstimate:
    """A function of the parameters, with its first-order standard error."""
    value = float(function(x))
    if not np.isfinite(covariance).all():
        return PointEstimate(value, np.nan)
    steps = 1e-4 * np.sqrt(np.maximum(covariance.diagonal(), 0))
    slope = np.zeros(x.size)
    for i in np.flatnonzero(steps > 1e-12 * np.abs(x)):
        step = np.eye(x.size)[i] * steps[i]
        slope[i] = (function(x + step) - function(x - step)) / (2 * steps[i])
    return PointEstimate(value, float(np.sqrt(np.maximum(slope @ covariance @ slope, 0))))


def profile_interval(
    profile: Callable[[float], float],
    estimate: float,
    loglik: float,
    step: float,
    bounds: tuple[float, float],
    critical: float,
) -> tuple[float, float]:
    """The values that a likelihood-ratio test does not reject.

    `profile(value)` is the highest log-likelihood with the parameter held at that value, or -inf
    where it is infeasible. `step` is about one standard error. An end is where the root of the
    ratio statistic reaches `critical`; one that the data do not close is the parameter's bound.
    """

    def excess(value: float) -> float:
        # The root of the ratio statistic is nearly linear, so few evaluations find its crossing.
        drop = 0.0 if value == estimate else loglik - profile(value)
        return float(np.sqrt(2 * np.clip(drop, 0, 1e3)) if np.isfinite(drop) else 1e2) - critical

    def end(bound: float, direction: float) -> float:
        inside = estimate
        for doubling in range(40):
            outside = float(np.clip(estimate + direction * critical * step * 2**doubling, *bounds))
            if excess(outside) > 0:
                return float(brentq(excess, inside, outside, xtol=1e-8 * step))
            if outside == bound:
                break
            inside = outside
        return bound

    return end(bounds[0], -1), end(bounds[1], 1)
