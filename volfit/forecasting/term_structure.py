"""An equation's forecast for each coming day, and for their sum."""

from collections.abc import Callable

import numpy as np

from volfit.arrays import Array
from volfit.forecasting.paths import Process


def term_structure(
    process: Process,
    regressors: Array,
    scale: float,
    simulate: Callable[[], Array],
    days: Array | None = None,
) -> dict[str, Array]:
    """Columns as long as the regressors. `simulate` gives paths of the volatility, if need be.

    `days` are the days' scales, which multiply all that the process gives on ordinary ones.
    """
    horizon = len(regressors)
    if process.equations.has_closed_form:
        variances, method = process.expected_variances(regressors), "exact"
    else:
        simulated = np.square(simulate() / scale)
        if process.shocks.explosive:
            # The median of each path's running total, so that the days add up to the whole.
            totals = np.median(simulated.cumsum(axis=1), axis=0)
            variances, method = np.diff(totals, prepend=0), "median"
        else:
            variances, method = simulated.mean(axis=0), "simulated"
    volatility = np.sqrt(np.median(simulated, axis=0) if method == "median" else variances)
    means = process.expected_returns(volatility, regressors)
    # Under an ARMA mean, a residual also moves the returns after it.
    echo = np.cumsum(process.expected_returns(volatility, regressors, 1.0) - means)
    is_arma = process.equations.ar or process.equations.ma
    if days is None:
        cumulative = np.convolve(variances, echo**2)[:horizon] if is_arma else variances.cumsum()
    elif is_arma:
        cumulative = _echoed(variances, np.diff(echo, prepend=0), days)
    else:
        cumulative = (variances * days**2).cumsum()
    scales = scale if days is None else scale * days
    return {
        "volatility": volatility * scales,
        "cumulative_volatility": np.sqrt(cumulative) * scale,
        "mean": means * scales,
        "method": np.array(["exact"] + [method] * (horizon - 1)),
    }


def _echoed(variances: Array, responses: Array, days: Array) -> Array:
    """The variance of each running sum, where a day's residual is felt on later, weighted days."""
    reach, found = np.zeros(len(days)), np.empty(len(days))
    for day, weight in enumerate(days):
        reach[: day + 1] += weight * responses[day::-1]
        found[day] = variances @ np.square(reach)
    return found
