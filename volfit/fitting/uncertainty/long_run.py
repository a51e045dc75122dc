"""Persistence, half-life and long-run volatility, from the true moments of the shocks."""

from collections.abc import Callable, Iterable
from math import nan

import numpy as np
import pandas as pd

from volfit.fitting.search.estimation import Estimation
from volfit.fitting.search.optimum import Optimum
from volfit.fitting.uncertainty.covariance import covariance
from volfit.inference.intervals import delta_method
from volfit.parameters import Theta

_NO_LONG_RUN = ("integrated", "unidentified", "degenerate", "short_sample", "not_converged")


def _persistence(optimum: Optimum, theta: Theta) -> float:
    return optimum.equations.persistence(theta)


def _half_life(optimum: Optimum, theta: Theta) -> float:
    persistence = _persistence(optimum, theta)
    return np.log(0.5) / np.log(persistence) if persistence > 0 else 0.0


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


def table(estimation: Estimation, kind: str) -> pd.DataFrame:
    params, matrix = (
        estimation.optimum.description.params,
        covariance(estimation.optimum, estimation.review, kind),
    )
    rows = {}
    for name in _QUANTITIES:
        estimate = delta_method(_function(estimation, name), params, matrix)
        # An error of next to nothing belongs to a quantity that a constraint holds.
        known = estimate.std_error > 1e-7 * abs(estimate.value) and not estimation.review.withheld
        rows[name] = estimate.value, estimate.std_error if known else nan
    return pd.DataFrame.from_dict(rows, "index", columns=["value", "std_error"])
