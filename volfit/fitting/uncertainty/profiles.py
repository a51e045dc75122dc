"""Intervals and tests from the likelihood itself, which stay valid where a Wald interval bends."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from volfit.arrays import Array
from volfit.errors import InputError, SettingError
from volfit.fitting.search.climbing import climb
from volfit.fitting.search.estimation import Estimation
from volfit.fitting.search.starts import moment_starts
from volfit.fitting.specification.batch import prepare
from volfit.fitting.specification.sample import Sample, bounds_in_units, specify
from volfit.fitting.uncertainty import long_run
from volfit.fitting.uncertainty.discounts import discount, gradient
from volfit.fitting.uncertainty.two_steps import std_errors
from volfit.inference.intervals import (
    PointEstimate,
    RatioTest,
    likelihood_ratio,
    normal_critical_value,
    profile_interval,
    require_level,
)
from volfit.options.declaring import require, require_choice, true_or_false


def intervals(
    estimation: Estimation,
    sample: Sample,
    name: str | None,
    level: float,
    method: str,
    robust: bool,
) -> pd.DataFrame:
    names = estimation.specification.names
    require_level(level)
    require_choice("method", method, ("profile", "wald"))
    require("robust", robust, true_or_false)
    if name is not None:
        require_choice("name", name, [*names, *long_run.NAMES])
    if name is None or name in names:
        params = estimation.optimum.description.params
        kind = "hessian" if method == "wald" and not robust else "sandwich"
        (errors,) = std_errors([estimation], kind)
        rows = {
            shown: PointEstimate(params[i], errors[i]).interval(level)
            if method == "wald" or shown in estimation.specification.first_step
            else _profiled(estimation, sample, i, errors[i], level, robust)
            for i, shown in enumerate(names)
            if name in (None, shown)
        }
    else:
        rows = long_run.intervals(estimation, [name], level, method, robust)
    return pd.DataFrame.from_dict(rows, "index", columns=["low", "high"])


def derived(estimation: Estimation, kind: str, level: float) -> pd.DataFrame:
    require_level(level)
    table = long_run.table(estimation, kind)
    ends = long_run.intervals(estimation, table.index, level, "profile", robust=True)
    return table.join(pd.DataFrame.from_dict(ends, "index", columns=["low", "high"]))


def _profiled(
    estimation: Estimation, sample: Sample, position: int, error: float, level: float, robust: bool
) -> tuple[float, float]:
    specification, optimum = estimation.specification, estimation.optimum
    model, parameter = specification.model, optimum.equations.parameters[position]
    is_estimated = parameter in optimum.equations.free and parameter.lower < parameter.upper
    if not (is_estimated and estimation.review.has_maximum):
        return np.nan, np.nan
    others = np.delete(optimum.peak.point.x, optimum.equations.free.index(parameter))

    def profile(value: float) -> float:
        first = {name: specification.held[name] for name in specification.first_step}
        fixed = replace(model, fixed={**model.fixed, **first, specification.names[position]: value})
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
    critical = normal_critical_value(level)
    if robust:
        critical = discount(estimation, optimum.description.jacobian[[position]]).critical(level)
        error *= normal_critical_value(level) / critical
    return profile_interval(profile, estimate, optimum.peak.point.value, error, bounds, critical)


def ratio_test(full: Estimation, restricted: Estimation, robust: bool) -> RatioTest:
    require("robust", robust, true_or_false)
    a, b = full.optimum, restricted.optimum
    same_days = a.days == b.days and np.allclose(
        a.batch.data[0, 0] * a.scale, b.batch.data[0, 0] * b.scale, atol=0
    )
    if not same_days:
        raise InputError("A likelihood-ratio test needs both models fitted to the same days.")
    if any(o.equations.volatility.first_step for o in (a, b)):
        raise SettingError("A fit in two steps has no likelihood-ratio test. Use volfit.compare.")
    if a.equations.volatility.is_joint != b.equations.volatility.is_joint:
        raise SettingError("Only one of these likelihoods covers the measure. Use volfit.compare.")
    if a.equations.volatility.regimes != b.equations.volatility.regimes:
        raise SettingError(
            "The ratio has no chi-squared law between numbers of regimes. See whether the larger "
            "fit has the flag unsupported_regime, or use volfit.compare."
        )
    if (df := a.engine.size - b.engine.size) < 1:
        raise SettingError("The restricted model must have fewer free parameters than this one.")
    families = {optimum.equations.volatility.logarithmic for optimum in (a, b)}
    if len(families) > 1 or b.loglik > a.loglik + 1:
        raise SettingError("This model does not nest the other. Compare them with volfit.select.")
    test = likelihood_ratio(a.loglik, b.loglik, df)
    return discount(full, _restrictions(full, restricted)).applied(test) if robust else test


def _restrictions(full: Estimation, restricted: Estimation) -> Array:
    """The gradient of each quantity that only the full model estimates, a row each."""
    optimum, kept = full.optimum, _estimated(restricted)
    rows = [row for name, row in _estimated(full).items() if name not in kept]
    gradients = optimum.description.jacobian[rows]
    if restricted.optimum.equations.volatility.integrated > optimum.equations.volatility.integrated:
        # Such a model has a beta, which follows from holding the persistence.
        labels = [full.specification.labels[row] for row in rows]
        gradients[[label == "beta" for label in labels]] = gradient(
            optimum, partial(long_run.persistence_at, optimum), optimum.peak.point.x
        )
    return gradients


def _estimated(estimation: Estimation) -> dict[str, int]:
    equations = estimation.optimum.equations
    pairs = zip(estimation.specification.labels, equations.parameters, strict=True)
    return {name: row for row, (name, parameter) in enumerate(pairs) if parameter in equations.free}
