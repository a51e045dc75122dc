"""Each day's VaR and ES from rolling forecasts.

They are the figures that `Fit.risk` gives on that day's window. Everything is first worked out in
standard deviations, for a block of days at a time, and one pass of refits serves every side.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from math import nan
from typing import Any

import numpy as np
import pandas as pd

from volfit.arrays import Array
from volfit.errors import InputError
from volfit.fitting.specification.series import title
from volfit.forecasting import RiskMeter, Snapshot
from volfit.forecasting.rolling import Forecasts, Roll
from volfit.options.backtest import FEWEST_TESTED, Design
from volfit.options.risk import require_paths
from volfit.risk import RiskSpec, window_risk
from volfit.risk.pareto import NoTail

STATUSES = ("ok", "carried", "fallback", "failed")
COLUMNS = [
    "as_of",
    "volatility",
    "var",
    "es",
    "realised",
    "breach",
    "status",
    "mean",
    "es_var",
    "pit",
]


def rolling_forecasts(
    returns: pd.Series, roll: Roll, design: Design, specs: Sequence[RiskSpec]
) -> list[pd.DataFrame]:
    """A table for each spec, indexed by the day forecast."""
    if len(returns) < design.shortest + FEWEST_TESTED * design.horizon:
        raise InputError(
            f"{title(returns.name)} has {len(returns):,} usable returns, and a backtest takes a "
            f"window of {design.shortest:,} and {FEWEST_TESTED * design.horizon:,} days or more "
            "after it. Give a longer history or a shorter `window`."
        )
    if design.horizon > 1 or specs[0].method == "historical":
        return _over_periods(returns, roll, design, specs)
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


def _over_periods(
    returns: pd.Series, roll: Roll, design: Design, specs: Sequence[RiskSpec]
) -> list[pd.DataFrame]:
    """A row for each period, on its last day. An unfinished last period is left out."""
    values, horizon = returns.to_numpy(), design.horizon
    if specs[0].is_simulated:
        require_paths(specs[0].path_count, horizon, max(specs[0].levels))
    rows: dict[RiskSpec, dict[Any, tuple]] = {spec: {} for spec in specs}
    for day, status, snapshot in snapshots(returns, roll, design):
        realised = values[day : day + horizon].sum()
        meter = None
        if snapshot:
            window = values[day - snapshot.past_residuals.size : day]
            meter = RiskMeter(replace(snapshot, past_returns=window))
        for spec, found in rows.items():
            try:
                outcomes = meter.outcomes(spec, spec.path_count) if meter else None
            except NoTail:  # that period fails, as one day would
                outcomes = None
            row = _period_row(spec, returns.index[day - 1], outcomes, realised, status)
            found[returns.index[day + horizon - 1]] = row
    return [_period_table(found).rename_axis(returns.index.name) for found in rows.values()]


def snapshots(
    returns: pd.Series, roll: Roll, design: Design
) -> Iterator[tuple[int, str, Snapshot | None]]:
    """For each period, the place of its first day, and the forecaster as it stood before it."""
    first = day = design.first_day(len(returns))
    for block in roll(returns, design):
        for row, status in enumerate(block.status.tolist()):
            if (day - first) % design.horizon == 0 and day + design.horizon <= len(returns):
                yield day, status, None if status == "failed" else block.snapshot(row)
            day += 1


def _period_row(
    spec: RiskSpec, as_of: Any, outcomes: Array | None, realised: float, status: str
) -> tuple:
    """One forecast by its scenarios, and what became of it, in the order of `COLUMNS`."""
    if outcomes is None:
        return as_of, nan, nan, nan, realised, False, "failed", nan, nan, nan
    sampled = replace(spec, method="fhs") if spec.is_simulated else spec  # the paths have its tails
    var, es_var, es, pit = window_risk(sampled, outcomes[None], np.array([realised]))[:, 0]
    breach, status = spec.sign * realised > var, "failed" if np.isnan(var) else status
    return as_of, outcomes.std(), var, es, realised, breach, status, outcomes.mean(), es_var, pit


def _period_table(rows: Mapping[Any, tuple]) -> pd.DataFrame:
    table = pd.DataFrame(rows.values(), pd.Index(rows), COLUMNS)
    return table.assign(status=pd.Categorical(table["status"], STATUSES))


def _standardised(spec: RiskSpec, block: Forecasts, outcomes: Array) -> Array:
    """The four rows of `window_risk`, by any method; NaN on a day without a forecast."""
    figures, usable = np.full((4, outcomes.size), np.nan), block.status != "failed"
    if spec.method != "parametric":
        if usable.all():  # choosing rows would copy them
            return window_risk(spec, block.residuals, outcomes, block.sizes)
        if usable.any():
            chosen = block.residuals[usable], outcomes[usable], block.sizes[usable]
            figures[:, usable] = window_risk(spec, *chosen)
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
    breach, status = spec.sign * realised > var, pd.Categorical(status, STATUSES)
    columns = (
        days[:-1],
        volatility,
        var,
        es,
        realised,
        breach,
        status,
        mean,
        es_var,
        standardised[3],
    )
    return pd.DataFrame(dict(zip(COLUMNS, columns, strict=True)), days[1:])
