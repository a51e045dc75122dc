"""Intervals and tests from the likelihood itself, which stay valid where a Wald interval bends."""

from dataclasses import replace

import numpy as np
import pandas as pd

from volfit.errors import InputError, SettingError
from volfit.fitting.search.climbing import climb
from volfit.fitting.search.estimation import Estimation
from volfit.fitting.search.starts import moment_starts
from volfit.fitting.specification.batch import prepare
from volfit.fitting.specification.sample import Sample, bounds_in_units, specify
from volfit.fitting.uncertainty.covariance import std_errors
from volfit.inference.intervals import (
    PointEstimate,
    RatioTest,
    likelihood_ratio,
    profile_interval,
    require_level,
)
from volfit.options.declaring import require_choice


def intervals(
    estimation: Estimation, sample: Sample, name: str | None, level: float, method: str
) -> pd.DataFrame:
    names = estimation.specification.names
    require_level(level)
    require_choice("method", method, ("profile", "wald"))
    if name is not None:
        require_choice("name", name, names)
    params = estimation.optimum.description.params
    errors = std_errors(estimation.optimum, estimation.review, "sandwich")
    rows = {
        shown: PointEstimate(params[i], errors[i]).interval(level)
        if method == "wald"
        else _profiled(estimation, sample, i, errors[i], level)
        for i, shown in enumerate(names)
        if name in (None, shown)
    }
    return pd.DataFrame.from_dict(rows, "index", columns=["low", "high"])


def _profiled(
    estimation: Estimation, sample: Sample, position: int, error: float, level: float
) -> tuple[float, float]:
    specification, optimum = estimation.specification, estimation.optimum
    model, parameter = specification.model, optimum.equations.parameters[position]
    if parameter not in optimum.equations.free or not estimation.review.has_maximum:
        return np.nan, np.nan
    others = np.delete(optimum.peak.point.x, optimum.equations.free.index(parameter))

    def profile(value: float) -> float:
        fixed = replace(model, fixed={**model.fixed, specification.names[position]: value})
        restricted = specify(fixed, specification.in_mean, specification.in_variance)
        batch = prepare(restricted, sample.columns[None])
        best = climb(
            batch, np.stack([others[None], moment_starts(batch)], axis=1), 1e-10
        ).highest()[0]
        feasible = restricted.engine.point(others, best.outputs).is_feasible
        return float(best.loglik) if feasible else -np.inf

    estimate = optimum.description.params[position]
    if not np.isfinite(error):
        error = np.abs(optimum.description.jacobian[position]).max() / np.sqrt(optimum.days) / 10
    bounds = bounds_in_units(parameter)
    return profile_interval(profile, estimate, optimum.peak.point.value, error, bounds, level)


def ratio_test(full: Estimation, restricted: Estimation) -> RatioTest:
    a, b = full.optimum, restricted.optimum
    same_days = a.days == b.days and np.allclose(
        a.batch.data[0, 0] * a.scale, b.batch.data[0, 0] * b.scale, atol=0
    )
    if not same_days:
        raise InputError("A likelihood-ratio test needs both models fitted to the same days.")
    if (df := a.engine.size - b.engine.size) < 1:
        raise SettingError("The restricted model must have fewer free parameters than this one.")
    families = {optimum.equations.volatility.logarithmic for optimum in (a, b)}
    if len(families) > 1 or b.loglik > a.loglik + 1:
        raise SettingError("This model does not nest the other. Compare them with volfit.select.")
    return likelihood_ratio(a.loglik, b.loglik, df)
