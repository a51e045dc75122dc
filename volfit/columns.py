"""Users' columns as arrays, and errors that name the row at fault.

A row is named by its index label, which for a list or an array is its position from 0. Columns
read from a file are indexed by "line", and their rows are named so.
"""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from volfit.arrays import Array
from volfit.errors import InputError

LINE = "line"


def refuse_rows(bad: Array, index: pd.Index, problem: Callable[[int], str]) -> None:
    """Raise on the first bad row, if there is one. `problem` describes the row at a position."""
    if not bad.any():
        return
    position, others = int(bad.argmax()), int(bad.sum()) - 1
    label = index[position]
    if isinstance(label, pd.Timestamp) and label == label.normalize():
        label = label.date()
    where = f"line {label}" if index.name == LINE else f"row {label}"
    more = f" There are {others + 1:,} such rows." if others else ""
    raise InputError(f"In {where}, {problem(position)}{more}")


def as_pandas(data: Any, dated: bool = False) -> Any:
    """A polars or Arrow table or column as pandas', and anything else as it is.

    Where `dated` rows have no labels, a table's first column of dates becomes its index.
    """
    if not isinstance(data, pd.Series | pd.DataFrame | np.ndarray | list | tuple | dict | None):
        data = _converted(data)
    return _by_date(data) if dated and isinstance(data, pd.DataFrame) else data


def as_companion(data: Any) -> Any:
    """Rows that go with others. A polars or Arrow column has no labels, so it goes by position."""
    own = as_pandas(data, dated=True)
    return own.to_numpy() if isinstance(own, pd.Series) and own is not data else own


def as_dates(labels: pd.Index) -> pd.Index:
    """As dates if all are text such as 2024-01-31, which is how a CSV's come; else as they are."""
    if labels.inferred_type != "string":
        return labels
    dates = pd.to_datetime(labels, format="%Y-%m-%d", errors="coerce")
    return labels if dates.hasnans else dates


def is_table(data: Any) -> bool:
    """Of pandas, polars or Arrow. The class is asked, since a lazy table would work to answer."""
    return hasattr(type(data), "columns")


def as_table(data: Any) -> pd.DataFrame:
    """A row per day, and a column per series under its own name."""
    try:
        frame = pd.DataFrame(as_pandas(data, dated=True), copy=False)
    except (ValueError, TypeError) as error:
        raise InputError(f"Expected a table with a column per series ({error}).") from error
    if frame.columns.has_duplicates:
        raise InputError(f"Two columns are named {frame.columns[frame.columns.duplicated()][0]!r}.")
    return frame


def _converted(data: Any) -> Any:
    import narwhals.stable.v2 as nw

    if (arrow := sys.modules.get("pyarrow")) and isinstance(data, arrow.RecordBatch):
        data = arrow.table(data)
    table = nw.from_native(data, pass_through=True, allow_series=True)
    if isinstance(table, nw.LazyFrame):
        table = table.collect()
    if isinstance(table, nw.Series):
        return _pandas_column(table)
    if not isinstance(table, nw.DataFrame):
        return data
    frame = pd.DataFrame({column.name: _pandas_column(column) for column in table.iter_columns()})
    # pandas stores an index without a name as such columns. Row numbers say nothing.
    stored = frame.filter(regex=r"^__index_level_\d+__$")
    labels = [as_dates(pd.Index(c.array)) for _, c in stored.items() if c.dtype.kind not in "iu"]
    frame = frame.drop(columns=stored.columns)
    return frame.set_index(labels) if labels else frame


def _by_date(frame: pd.DataFrame) -> pd.DataFrame:
    if isinstance(frame.index, pd.RangeIndex) and frame.shape[1] > 1 and frame.columns.is_unique:
        for name, dtype in frame.dtypes.items():
            if dtype.kind == "M" or (dtype.kind != "f" and str(name).lower() == "date"):
                return frame.drop(columns=name).set_axis(as_dates(pd.Index(frame[name])))
    return frame


def _pandas_column(column: Any) -> pd.Series:
    values = pd.Series(column.to_numpy(), name=column.name or None)
    if column.null_count():  # Arrow's array gives the last category for a null
        values = values.mask(column.is_null().to_numpy())
    # The array has lost its zone, and with it the local date.
    if (zone := getattr(column.dtype, "time_zone", None)) is not None:
        return pd.to_datetime(values, utc=True).dt.tz_convert(zone)
    return values.astype(float) if column.dtype.is_decimal() else values


def as_column(values: Any, what: str) -> pd.Series:
    values = as_pandas(values, dated=True)
    if isinstance(values, pd.DataFrame | np.ndarray) and values.shape[1:] == (1,):
        values = values.iloc[:, 0] if isinstance(values, pd.DataFrame) else values[:, 0]
    if not pd.api.types.is_list_like(values, allow_sets=False) or getattr(values, "ndim", 1) != 1:
        raise InputError(f"{what} must be one column of values: a list, a 1-D array or a Series.")
    return pd.Series(values, copy=False)


def as_numbers(values: Any, what: str) -> pd.Series:
    """Finite floats, and NaN for a missing value."""
    column = as_column(values, what)
    if column.dtype.kind in "mMc":
        raise InputError(f"{what} must hold real numbers, not {column.dtype}.")
    if column.dtype != float:
        parsed = pd.to_numeric(column, errors="coerce").astype(float)
        refuse_rows(
            (parsed.isna() & column.notna()).to_numpy(),
            column.index,
            lambda i: f"{what} holds {column.iloc[i]!r}, which is not a number.",
        )
        column = parsed
    refuse_rows(np.isinf(column.to_numpy()), column.index, lambda _: f"{what} is infinite.")
    return column


def require_aligned(**columns: Any) -> None:
    """Columns are paired by position, so their lengths, and any row labels, must agree."""
    lengths = {name: len(column) for name, column in columns.items()}
    if len(set(lengths.values())) > 1:
        counts = ", ".join(f"{name} has {length}" for name, length in lengths.items())
        raise InputError(f"The inputs must have the same number of rows, but {counts}.")
    labelled = [c.index for c in columns.values() if isinstance(c, pd.Series | pd.DataFrame)]
    if not all(index.equals(labelled[0]) for index in labelled[1:]):
        raise InputError(f"The row labels of {' and '.join(columns)} differ: align them first.")
