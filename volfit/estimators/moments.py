"""The method of moments. Each estimate is a function of the sample's mean and variance.

The variance has divisor n. Standard errors come by the delta method from the sample's own third
and fourth moments, so they assume nothing about the distribution but that those exist.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from volfit.arrays import Array
from volfit.display import Shown, Summary
from volfit.errors import InputError
from volfit.estimators.sample import (
    BINARY,
    COUNTS,
    NON_NEGATIVE,
    POSITIVE,
    REAL,
    UNIT_INTERVAL,
    IidSample,
    Support,
    require_a_positive_value,
    require_spread,
)
from volfit.flags import Flag
from volfit.inference.covariance import outer_product, serial
from volfit.inference.intervals import delta_method
from volfit.options.declaring import require_choice
from volfit.signatures import public


def gamma_moments(mean: float, variance: float) -> tuple[float, float]:
    return mean**2 / variance, mean / variance


def _lognormal(mean: float, variance: float) -> tuple[float, float]:
    sigma_squared = np.log1p(variance / mean**2)
    return np.log(mean) - sigma_squared / 2, np.sqrt(sigma_squared)


def _require_variance_above_one(x: Array, dist: str) -> None:
    if x.var() <= 1:
        raise InputError(
            f"A {dist} of unit scale has a variance above 1, but the sample's is {x.var():.6g}. "
            "Use mle to estimate the scale too."
        )


@dataclass(frozen=True)
class _Formulas:
    names: tuple[str, ...]
    support: Support
    solve: Callable[[float, float], Sequence[float]]
    require: Callable[[Array, str], None] | None = None


_FORMULAS = {
    "bernoulli": _Formulas(("p",), BINARY, lambda m, v: [m]),
    "poisson": _Formulas(("rate",), COUNTS, lambda m, v: [m]),
    "exponential": _Formulas(
        ("rate",), NON_NEGATIVE, lambda m, v: [1 / m], require_a_positive_value
    ),
    "normal": _Formulas(("mean", "variance"), REAL, lambda m, v: [m, v]),
    "uniform": _Formulas(("upper",), NON_NEGATIVE, lambda m, v: [2 * m], require_a_positive_value),
    "power": _Formulas(("theta",), UNIT_INTERVAL, lambda m, v: [m / (1 - m)]),
    "gamma": _Formulas(("shape", "rate"), NON_NEGATIVE, gamma_moments, require_spread),
    "lognormal": _Formulas(("mu", "sigma"), POSITIVE, _lognormal, require_spread),
    "symmetric_mixture": _Formulas(("mu",), REAL, lambda m, v: [np.sqrt(max(v + m * m - 1, 0))]),
    "t": _Formulas(("nu",), REAL, lambda m, v: [2 * v / (v - 1)], _require_variance_above_one),
}


@dataclass(frozen=True, eq=False, repr=False)
class MomentFit(Shown):
    """A distribution fitted by the method of moments, as `volfit.mom` returns it."""

    dist: str
    nobs: int
    params: pd.Series
    flags: tuple[Flag, ...]
    _errors: pd.Series

    def std_errors(self) -> pd.Series:
        return self._errors.copy()

    def table(self) -> pd.DataFrame:
        return pd.DataFrame({"estimate": self.params, "std_error": self._errors})

    def summary(self) -> Summary:
        title = f"{self.dist} by the method of moments, {self.nobs:,} observations"
        return Summary(title, [self.table(), *map(str, self.flags)])


@public
def mom(sample: Any, dist: str) -> MomentFit:
    """Estimate a distribution's parameters by matching its moments to the sample's.

    Parameters
    ----------
    sample : list, array or Series
    dist : str
        Such as "gamma", "uniform" or "lognormal"; docs/reference/estimators.md has all.

    Returns
    -------
    MomentFit
        With `.params` and delta-method `.std_errors()`.

    Examples
    --------
    >>> volfit.mom([1, 2, 3], "uniform").params.to_dict()
    {'upper': 4.0}
    """
    require_choice("dist", dist, _FORMULAS)
    formulas, data = _FORMULAS[dist], IidSample.of(sample)
    data.require(formulas.support, dist)
    x = data.values
    if formulas.require:
        formulas.require(x, dist)
    moments, centred = np.array([x.mean(), x.var()]), x - x.mean()
    terms = np.array([centred, centred**2 - moments[1]]) / x.size
    covariance = serial(terms[:, data.in_time]) if data.is_serial else outer_product(terms)
    estimates = [
        delta_method(lambda m, i=i: formulas.solve(*m)[i], moments, covariance)  # type: ignore[misc]
        for i in range(len(formulas.names))
    ]
    params = pd.Series([estimate.value for estimate in estimates], formulas.names)
    errors = pd.Series([estimate.std_error or np.nan for estimate in estimates], formulas.names)
    flags = list(data.flags)
    if dist == "uniform" and params["upper"] < x.max():
        message = f"Twice the mean is below the sample's maximum, {x.max():.6g}: use mle."
        flags.append(Flag("below_maximum", message))
    if dist == "symmetric_mixture" and not params["mu"]:
        flags.append(Flag("on_bound", "The second moment is not above 1, so mu is 0."))
    if dist == "t" and params["nu"] <= 4:
        errors[:] = np.nan
        flags.append(Flag("heavy_tails", "At nu of 4 or less the estimate has no standard error."))
    return MomentFit(dist, x.size, params, tuple(flags), errors)
