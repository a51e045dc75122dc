"""Turns what a caller passes as returns into an ordered Series of numbers, or says why not."""

from typing import Any

import numpy as np
import pandas as pd

from volfit.arrays import Array
from volfit.columns import as_pandas
from volfit.errors import InputError
from volfit.options.reading import CASH_RETURN

MOST_DAYS = 5_000_000


def title(name: object) -> str:
    return "The series" if name is None else f"Series {str(name)!r}"


def label(day: Any) -> str:
    return str(day.date()) if isinstance(day, pd.Timestamp) else f"row {day}"


def as_series(data: Any) -> pd.Series:
    """Floats, oldest first. NaN passes through, unless `read_returns` marked it as a day off."""
    data = as_pandas(data, dated=True)
    if isinstance(data, pd.DataFrame):
        if data.shape[1] != 1:
            raise InputError(
                f"Expected one series, got a table of {data.shape[1]}: pick a column, or use "
                "volfit.fit_panel."
            )
        data = data.iloc[:, 0]
    if not isinstance(data, pd.Series):
        values = data if isinstance(data, np.ndarray) else np.array(data, dtype=object)
        if values.ndim == 2 and values.shape[1] == 1:
            values = values[:, 0]
        if values.ndim != 1:
            shape = f"shape {values.shape}" if values.ndim else type(data).__name__
            raise InputError(f"Expected a Series or a 1-D array of numbers; got {shape}.")
        data = pd.Series(values, copy=False)
    marked = data.attrs.get("own_calendars")
    if marked and data.hasnans and data.name in marked.splitlines():
        data = data.dropna()
    if len(data) > MOST_DAYS:
        raise InputError(
            f"{title(data.name)} has {len(data):,} values; the limit is {MOST_DAYS:,}."
        )
    return _oldest_first(data if data.dtype == np.float64 else _as_floats(data))


def _as_floats(data: pd.Series) -> pd.Series:
    data = data.infer_objects()
    if data.dtype.kind in "bcmM":
        raise InputError(f"{title(data.name)} is not numeric: it holds {data.dtype} values.")
    numbers = pd.to_numeric(data.astype(object), errors="coerce").astype(float)
    if (bad := (numbers.isna() & data.notna()).to_numpy()).any():
        value, day = data.iloc[bad.argmax()], label(data.index[bad.argmax()])
        raise InputError(f"{title(data.name)} is not numeric: it has {value!r} at {day}.")
    return numbers


def _oldest_first(data: pd.Series) -> pd.Series:
    if isinstance(data.index, pd.MultiIndex):
        varying = [i for i in range(data.index.nlevels) if len(data.index.unique(i)) > 1]
        if len(varying) > 1:
            raise InputError(f"{title(data.name)} holds several series: unstack it first.")
        data = data.set_axis(data.index.get_level_values(varying[0] if varying else 0))
    index = data.index
    if not isinstance(index, pd.DatetimeIndex):
        if (dates := _dates_in(index, data.name)) is None:
            return data
        data, index = data.set_axis(dates), dates
    if not index.is_monotonic_increasing:
        if index.hasnans:
            raise InputError(f"{title(data.name)} has a missing date.")
        data = data.sort_index()
    if not data.index.is_unique:
        day = data.index[data.index.duplicated()][0]
        raise InputError(f"{title(data.name)} has more than one value for {label(day)}.")
    return data


def _dates_in(index: pd.Index, name: object) -> pd.DatetimeIndex | None:
    """The dates that an index of another type spells, if it does."""
    if isinstance(index, pd.PeriodIndex):
        return index.to_timestamp()
    if index.empty or isinstance(index, pd.RangeIndex):
        return None
    if index.inferred_type == "integer" and index.min() > 1800_00_00 and index.max() < 2200_00_00:
        index = index.astype(str)
    if index.inferred_type not in ("date", "datetime", "string"):
        return None
    dates = pd.to_datetime(index, format="ISO8601", errors="coerce", utc=True).tz_localize(None)
    if not dates.hasnans:
        return dates
    if pd.isna(pd.to_datetime(index[:1], format="mixed", errors="coerce")[0]):
        return None
    raise InputError(
        f"{title(name)} has dates as text, such as {index[dates.isna()][0]!r}, so their order is "
        "unknown. Convert them with pandas.to_datetime, or read the file with volfit.read_returns."
    )


def require_finite(name: object, index: pd.Index, values: Array) -> None:
    if not (finite := np.isfinite(values)).all():
        at = finite.argmin()
        where = f"at {label(index[at])} ({(~finite).sum()} in all)"
        if np.isnan(values[at]):
            raise InputError(
                f"{title(name)} has a missing value (NaN) {where}. If those days had no "
                "trading, drop them with .dropna()."
            )
        raise InputError(f"{title(name)} has an infinite value {where}.")


def require_returns(
    series_name: object, index: pd.Index, values: Array, fewest: int, may_persist: bool
) -> None:
    """Refuse what no volatility model can describe. An ARMA mean `may_persist`."""
    name = title(series_name)
    if values.size < fewest:
        found = f"is too short: it has {values.size} returns" if values.size else "is empty"
        raise InputError(f"{name} {found}, and this model needs at least {fewest}.")
    lowest, highest = values.min(), values.max()
    size = max(-lowest, highest)
    if not size < np.inf:
        require_finite(series_name, index, values)
    if highest - lowest <= 1e-9 * size:
        raise InputError(f"{name} is constant: every value is {lowest:g}.")
    if not 1e-50 < size < 1e50:
        raise InputError(f"{name} has values of size {size:g}, too extreme to be returns.")
    centred = values - values.sum() / values.size
    autocorrelation = centred[1:] @ centred[:-1] / (centred @ centred)
    is_positive = lowest > 0 and highest > CASH_RETURN
    signs = (is_positive, autocorrelation > (0.98 if may_persist else 0.9))
    if all(signs) if may_persist else any(signs):
        evidence = "every value is positive" if signs[0] else "each value is close to the last"
        raise InputError(
            f"{name} looks like prices or levels, not returns: {evidence}. Take log differences, "
            "or read the file with volfit.read_returns(..., kind='price')."
        )
