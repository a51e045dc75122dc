"""An equation's forecast for each coming day, and for their sum."""

from collections.abc import Callable

import numpy as np

from volfit.arrays import Array
from volfit.forecasting.paths import Process


def term_structure(
    process: Process, regressors: Array, scale: float, simulate: Callable[[], Array]
) -> dict[str, Array]:
    """Columns as long as the regressors. `simulate` gives paths of the volatility, if need be."""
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
    cumulative = np.convolve(variances, echo**2)[:horizon] if is_arma else variances.cumsum()
    return {
        "volatility": volatility * scale,
        "cumulative_volatility": np.sqrt(cumulative) * scale,
        "mean": means * scale,
        "method": np.array(["exact"] + [method] * (horizon - 1)),
    }
