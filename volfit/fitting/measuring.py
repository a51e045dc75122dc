"""From the keywords `realised`, `pool` and `events` to each series' measures."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from volfit.calendars import daily_days
from volfit.columns import as_pandas, is_table
from volfit.errors import InputError, SettingError
from volfit.fitting.pooling import factors
from volfit.fitting.specification.measures import DAYS, Measures, measures_of
from volfit.fitting.specification.model import Model
from volfit.fitting.specification.series import as_series
from volfit.forecasting.days import Known
from volfit.ingest.events import events_for
from volfit.models.base import POOL
from volfit.options.declaring import require, require_count, whole


def pool_setting(pool: Any) -> dict[str, Any]:
    """The model's part of `pool`, which is a table of returns, or True for those being fitted."""
    return {} if pool is None else {"pool": is_table(pool) or pool}


def require_used(models: Sequence[Model], realised: Any, pool: Any = None) -> None:
    if realised is not None and not any(model.takes_realised for model in models):
        raise SettingError(
            f"vol {models[0].vol!r} would not use `realised`. Those that do are auto, gjrx, "
            "tarchx, ngarchx, trendx, realgarch, har, loghar and harq."
        )
    if is_table(pool) and not any(model.pool for model in models):
        raise SettingError("`pool` is used only by vol 'auto', when it is fitted with a pool.")


def for_series(
    returns: Any, models: Sequence[Model], realised: Any, pool: Any, events: Any = None
) -> Measures:
    require_used(models, None, pool)
    measures: dict[str, Any] = measures_of(returns, realised)
    if events is not None:
        name = (returns if isinstance(returns, pd.Series) else as_series(returns)).name
        measures[DAYS] = Known(events_for(events, [name]).of(name))
    if any(model.pool for model in models):
        measures[POOL] = pooled_with(as_series(returns), pool)
    return measures


def pooled_with(returns: pd.Series, pool: Any) -> pd.Series:
    """One series' factor. Its own column in the pool, if it has one, is used in its place."""
    if not is_table(pool):
        raise SettingError(
            "One series has no others to learn from. Give their returns, as in pool=returns."
        )
    others = _columns_of(pool, returns.index)
    others.setdefault(returns.name, returns)
    factor = factors(list(others.values()))[list(others).index(returns.name)]
    return factor.reindex(returns.index)


def _columns_of(pool: Any, days: pd.Index) -> dict[Any, pd.Series]:
    columns = as_pandas(pool, dated=True).items()
    others = {name: as_series(column).dropna() for name, column in columns}
    if not any(days.isin(own.index).any() for own in others.values()):
        raise InputError("`pool` shares no day with the returns: check its index.")
    return others


def windowed(
    returns: pd.Series, measures: Measures, window: int | None
) -> tuple[pd.Series, Measures]:
    """The last returns. The days' scales are still learnt from all."""
    if window is None:
        return returns, measures
    require_count("window", window)
    if window >= len(returns):
        return returns, measures
    finite = returns.where(np.isfinite(returns)).dropna()
    if (days := daily_days(finite.index)) is not None:
        known = measures.get(DAYS) or Known()
        if not known.history[0].size:
            measures = {**measures, DAYS: replace(known, history=(days, finite.to_numpy()))}
    return returns.iloc[-window:], measures


def all_windowed(
    series: Iterable[pd.Series], measures: Iterable[Measures], model: Model, window: int | None
) -> tuple[list[pd.Series], list[Measures]]:
    """The same for many, sparing the work where no days have scales."""
    found = [
        windowed(returns, own, window)
        if DAYS in own or model.vol == "auto" or window is None
        else (returns.iloc[-require("window", window, whole()) :], own)
        for returns, own in zip(series, measures, strict=True)
    ]
    return [returns for returns, _ in found], [own for _, own in found]


def for_table(
    returns: pd.DataFrame,
    names: Iterable[Any],
    model: Model,
    realised: Any,
    events: Any = None,
    pool: Any = None,
) -> list[Measures]:
    """For these columns. A pool is of the whole table, and `realised` may lack a column."""
    found = _measured(returns, names := list(names), model, realised, pool)
    if events is None:
        return found
    calendar = events_for(events, names)
    return [{**own, DAYS: Known(calendar.of(name))} for name, own in zip(names, found, strict=True)]


def _measured(
    returns: pd.DataFrame, names: list[Any], model: Model, realised: Any, pool: Any
) -> list[Measures]:
    require_used([model], realised)
    if not model.takes_realised:
        return [{} for _ in names]
    realised = as_pandas(realised, dated=True)
    if isinstance(realised, pd.Series):
        realised = realised.to_frame()
    if realised is not None and not (
        hasattr(realised, "keys") and any(name in realised for name in returns)
    ):
        raise InputError("`realised` must be a table whose columns are named as the returns' are.")
    columns = {name: as_series(column).dropna() for name, column in returns.items()}
    measured = [] if realised is None else [name for name in columns if name in realised]
    found = {
        name: measures_of(columns[name], realised[name]) if name in measured else {}
        for name in names
    }
    if model.pool:
        if is_table(pool):
            others = _columns_of(pool, returns.index)
            columns = others | {name: own for name, own in columns.items() if name not in others}
        for name, factor in zip(columns, factors(list(columns.values())), strict=True):
            found.get(name, {})[POOL] = factor
    return list(found.values())
