"""Each day's VaR and ES from rolling forecasts.

They are the figures that `Fit.risk` gives on that day's window. Everything is first worked out in
standard deviations, for a block of days at a time, and one pass of refits serves every side.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from volfit.arrays import Array
from volfit.errors import InputError
from volfit.fitting.specification.series import title
from volfit.forecasting.rolling import Forecasts, Roll
from volfit.options.backtest import FEWEST_DAYS, Design
from volfit.risk import RiskSpec, window_risk

STATUSES = ("ok", "carried", "fallback", "failed")


def rolling_forecasts(
    returns: pd.Series, roll: Roll, design: Design, specs: Sequence[RiskSpec]
) -> list[pd.DataFrame]:
    """A table for each spec, indexed by the day forecast."""
    if len(returns) < design.shortest + FEWEST_DAYS:
        raise InputError(
            f"{title(returns.name)} has {len(returns):,} usable returns, and a backtest takes a "
            f"window of {design.shortest:,} and {FEWEST_DAYS} days or more after it. Give a longer "
            "history or a shorter `window`."
        )
    first = day = design.first_day(len(returns))
    realised, kept, figures = returns.to_numpy(), [], []
    for block in roll(returns, design):
        outcomes = (realised[day : (day := day + block.mean.size)] - block.mean) / block.volatility
        kept.append((block.mean, block.volatility, block.status))
        figures.append([_standardised(spec, block, outcomes) for spec in specs])
    columns = [np.concatenate(column) for column in zip(*kept, strict=True)]
    return [
        _table(spec, returns.index[first - 1 :], realised[first:], standardised, *columns)
        for spec, standardised in zip(specs, np.concatenate(figures, axis=-1), strict=True)
    ]


def _standardised(spec: RiskSpec, block: Forecasts, outcomes: Array) -> Array:
    """The four rows of `window_risk`, by any method; NaN on a day without a forecast."""
    figures, usable = np.full((4, outcomes.size), np.nan), block.status != "failed"
    if spec.method != "parametric":
        if usable.all():  # choosing rows would copy them
            return window_risk(spec, block.residuals, outcomes)
        figures[:, usable] = window_risk(spec, block.residuals[usable], outcomes[usable])
        return figures
    for rows, shocks in block.shocks:
        if rows.any():
            columns = *shocks.tail(spec), shocks.chance(spec, outcomes[rows, None])
            figures[:, rows] = np.hstack(np.broadcast_arrays(*columns)).T
    return figures


def _table(
    spec: RiskSpec,
    days: pd.Index,
    realised: Array,
    standardised: Array,
    mean: Array,
    volatility: Array,
    status: Array,
) -> pd.DataFrame:
    # A window whose Pareto tail cannot be fitted is a bad one too, and takes the last good tail.
    no_tail = np.isnan(standardised[0])
    last_good = np.maximum.accumulate(np.where(no_tail, 0, np.arange(no_tail.size)))
    var, es_var, es = spec.sign * mean + volatility * standardised[:3, last_good]
    status = np.select([np.isnan(var), no_tail & (status == "ok")], ["failed", "carried"], status)
    columns = {
        "as_of": days[:-1],
        "volatility": volatility,
        "var": var,
        "es": es,
        "realised": realised,
        "breach": spec.sign * realised > var,
        "status": pd.Categorical(status, STATUSES),
        "mean": mean,
        "es_var": es_var,
        "pit": standardised[3],
    }
    return pd.DataFrame(columns, days[1:])
