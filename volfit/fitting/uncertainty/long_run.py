"""Persistence, half-life and long-run volatility, from the true moments of the shocks; and the
expected return."""

from collections.abc import Callable, Iterable
from functools import cache, partial
from math import inf, nan

import numpy as np
import pandas as pd

from volfit.arrays import Array
from volfit.fitting.search.estimation import Estimation
from volfit.fitting.search.optimum import Optimum
from volfit.fitting.uncertainty.covariance import covariances
from volfit.fitting.uncertainty.discounts import discount, gradient
from volfit.inference.covariance import prewhitened
from volfit.inference.intervals import PointEstimate, delta_method, normal_critical_value
from volfit.inference.maximiser import furthest
from volfit.parameters import Theta

NAMES = ("persistence", "half_life", "long_run_volatility", "expected_return")
_AT_ONE = 1 - 1e-6
_NO_LONG_RUN = ("integrated", "unidentified", "degenerate", "short_sample", "not_converged")


def _persistence(optimum: Optimum, theta: Theta) -> float:
    return optimum.equations.persistence(theta)


def _half_life(optimum: Optimum, theta: Theta) -> float:
    lag = optimum.equations.volatility.mean_lag(theta)
    return lag * _days_to_halve(_persistence(optimum, theta))


def _days_to_halve(persistence: float) -> float:
    if persistence >= _AT_ONE:
        return inf
    return 0.0 if persistence <= 0 else float(np.log(0.5) / np.log(persistence))


def _long_run_volatility(optimum: Optimum, theta: Theta) -> float:
    """The volatility at the level's long-run mean, with regressors at their sample means."""
    equations = optimum.equations
    regressors = optimum.regressor_means
    drift = {"level": equations.volatility.drift(theta, equations.shocks)}
    level = equations.level(theta, drift, regressors) / (1 - _persistence(optimum, theta))
    return equations.volatility.volatility(theta, level)


_QUANTITIES = {
    "persistence": _persistence,
    "half_life": _half_life,
    "long_run_volatility": _long_run_volatility,
}


def _function(estimation: Estimation, name: str) -> Callable[[Iterable[float]], float]:
    """A quantity as a function of the parameters in the user's unit."""
    optimum, equations = estimation.optimum, estimation.optimum.equations
    if name != "persistence" and (
        equations.volatility.integrated or estimation.review.has(*_NO_LONG_RUN)
    ):
        return lambda params: nan
    names = [parameter.name for parameter in equations.parameters]
    return lambda params: _QUANTITIES[name](optimum, Theta(**dict(zip(names, params, strict=True))))


def value(estimation: Estimation, name: str) -> float:
    return float(_function(estimation, name)(estimation.optimum.description.params.tolist()))


def _estimate(estimation: Estimation, name: str, kind: str) -> PointEstimate:
    optimum = estimation.optimum
    if name == "expected_return":
        return _expected_return(optimum)
    (matrix,), _ = covariances([estimation], kind)
    estimate = delta_method(_function(estimation, name), optimum.description.params, matrix)
    if optimum.equations.volatility.first_step:
        return PointEstimate(estimate.value, nan)
    # An error of next to nothing belongs to a quantity that a constraint holds.
    known = estimate.std_error > 1e-7 * abs(estimate.value) and not estimation.review.withheld
    return estimate if known else PointEstimate(estimate.value, nan)


def _expected_return(optimum: Optimum) -> PointEstimate:
    """The returns' own mean. Under any density but the normal, skewed shocks pull `mu` from it."""
    returns = optimum.batch.data[0, 0] * optimum.scale
    variance = prewhitened((returns - returns.mean())[None] / returns.size).item()
    return PointEstimate(float(returns.mean()), variance**0.5)


def table(estimation: Estimation, kind: str) -> pd.DataFrame:
    return pd.DataFrame([_estimate(estimation, name, kind) for name in NAMES], NAMES)


def intervals(
    estimation: Estimation, names: Iterable[str], level: float, method: str, robust: bool
) -> dict[str, tuple[float, float]]:
    """The half-life's ends are the persistence's, converted: its own errors are far from normal."""
    optimum, review = estimation.optimum, estimation.review
    kind = "sandwich" if robust else "hessian"

    def profiled(function: Callable[[Array], float]) -> tuple[float, float]:
        return _profiled(estimation, function, level, robust)

    @cache
    def persistence() -> tuple[float, float]:
        volatility = optimum.equations.volatility
        if volatility.integrated or volatility.first_step or not review.has_maximum:
            return nan, nan
        cap = optimum.given["cap"]
        if method == "wald":
            low, high = _estimate(estimation, "persistence", kind).interval(level)
        elif review.has("unidentified"):
            low, high = 0.0, cap
        else:
            low, high = profiled(lambda x: persistence_at(optimum, x))
        return low, min(high, cap)

    def log_volatility(x: Array) -> float:
        return np.log(_long_run_volatility(optimum, _in_units(optimum, x)))

    def volatility() -> tuple[float, float]:
        estimate = _estimate(estimation, "long_run_volatility", kind)
        if np.isnan(estimate.value):
            return nan, nan
        # Under variance targeting or a first step, the likelihood holds it fixed.
        if method == "wald" or optimum.equations.targeting or estimation.specification.first_step:
            ends = PointEstimate(np.log(estimate.value), estimate.std_error / estimate.value)
            return tuple(np.exp(ends.interval(level)).tolist())
        low, high = np.exp(profiled(log_volatility)).tolist()
        return low, inf if persistence()[1] >= _AT_ONE else high

    def half_life() -> tuple[float, float]:
        low, high = (nan, nan) if review.has("short_sample") else persistence()
        lag = optimum.equations.volatility.mean_lag(optimum.theta)
        return lag * _days_to_halve(low), lag * _days_to_halve(high)

    def mean() -> tuple[float, float]:
        return _expected_return(optimum).interval(level)

    ends: list[Callable[[], tuple[float, float]]] = [persistence, half_life, volatility, mean]
    return {name: ends[NAMES.index(name)]() for name in names}


def persistence_at(optimum: Optimum, x: Array) -> float:
    return _persistence(optimum, optimum.equations.theta(x.tolist(), optimum.given))


def _in_units(optimum: Optimum, x: Array) -> Theta:
    equations = optimum.equations
    return Theta(**equations.rescale(equations.theta(list(x), optimum.given), optimum.given))


def _profiled(
    estimation: Estimation, function: Callable[[Array], float], level: float, robust: bool
) -> tuple[float, float]:
    optimum, engine = estimation.optimum, estimation.optimum.engine
    top, batch = optimum.peak.point, optimum.batch
    if not (slope := gradient(optimum, function, top.x)).any():
        return nan, nan
    critical = (
        discount(estimation, slope[None]).critical(level)
        if robust
        else normal_critical_value(level)
    )

    def end(side: int) -> float:
        def signed(x: Array) -> float:
            return side * function(x)

        limits, slopes = (engine.lower, engine.upper), partial(gradient, optimum, signed)
        return side * float(furthest(batch.point, top, limits, signed, slopes, critical))

    return end(-1), end(1)
