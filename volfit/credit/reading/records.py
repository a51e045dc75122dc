"""One view of a file's table and of a DataFrame: named columns as numbers, days or labels."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from volfit.arrays import Array
from volfit.columns import LINE, as_numbers, refuse_rows
from volfit.credit.labels import Labels, combined
from volfit.errors import InputError, suggestion
from volfit.ingest import Table

_LONG = 500_000  # rows


def spelling(name: object) -> str:
    """A name without its case, spaces and punctuation."""
    return re.sub(r"[\s_./-]", "", str(name)).casefold()


def _finite(values: Array) -> Array:
    return np.where(np.isinf(values), np.nan, values)


class Records(ABC):
    columns: list[str]
    index: pd.Index
    usual_unit: str | None = None  # of durations, where none is given

    def __init__(self) -> None:
        self._labels: dict[str, Labels] = {}
        self._codes: dict[str, Array] = {}

    @abstractmethod
    def numbers(self, column: str) -> Array:
        """Floats; NaN for a blank."""

    @abstractmethod
    def numbers_among(self, column: str) -> Array:
        """Floats; NaN for any cell that is not a number."""

    @abstractmethod
    def dates(self, column: str) -> Array:
        """datetime64[D]; NaT for a blank."""

    @abstractmethod
    def _distinct(self, column: str) -> tuple[Array, Any]:
        """Each row's position among the distinct cells, and those; '' or NaN for a blank."""

    @abstractmethod
    def holds_numbers(self, column: str) -> bool: ...

    @property
    def inferred(self) -> tuple[str, ...]:
        """What was worked out about a file's format."""
        return ()

    def labels(self, column: str) -> Labels:
        if column not in self._labels:
            codes, distinct = self._distinct(column)
            self._labels[column] = Labels.of(distinct, codes)
        return self._labels[column]

    def codes(self, column: str) -> Array:
        """The same number for the same cell, exactly as it is written; -1 for a blank."""
        if column not in self._codes:
            codes, distinct = self._distinct_ids(column)
            cells = pd.Series(distinct)
            blank = (cells.isna() | cells.isin([""])).to_numpy()
            self._codes[column] = np.where(blank[codes], -1, codes).astype(np.int32)
        return self._codes[column]

    def days(self, column: str) -> Array:
        """Days since 1970, as floats; NaN for a blank."""
        return (self.dates(column) - np.datetime64(0, "D")) / np.timedelta64(1, "D")

    def find(self, *names: str) -> str | None:
        known = {spelling(column): column for column in reversed(self.columns)}
        return next((known[spelling(name)] for name in names if spelling(name) in known), None)

    def column(self, name: str) -> str:
        found = name if name in self.columns else self.find(name)
        if found is None:
            raise InputError(
                f"There is no column {name!r}; the columns are {', '.join(self.columns)}."
                + suggestion(name, self.columns)
            )
        return found

    def _distinct_ids(self, column: str) -> tuple[Array, Any]:
        return self._distinct(column)

    def ids(self, columns: Iterable[str]) -> Array:
        """A number for each name, which several columns may make up; -1 where one is blank."""
        codes = [self.codes(column) for column in columns]
        if len(codes) == 1:
            return codes[0]
        return np.where(np.min(codes, axis=0) < 0, -1, combined(each + 1 for each in codes))

    def require(self, present: Array, column: str) -> None:
        refuse_rows(~present, self.index, lambda _: f"{column} has no value.")


class FileRecords(Records):
    def __init__(self, table: Table) -> None:
        super().__init__()
        self.table, self.columns = table, list(table.columns)
        self.index = pd.Index(table.lines, name=LINE)

    @property
    def inferred(self) -> tuple[str, ...]:
        return tuple(self.table.inferred)

    def numbers(self, column: str) -> Array:
        return self.table.numbers(column)

    def numbers_among(self, column: str) -> Array:
        return _finite(self.table.numbers_or_infinity(column))

    def dates(self, column: str) -> Array:
        return self.table.dates(column)

    def _distinct_ids(self, column: str) -> tuple[Array, Array]:
        """Telling 07 from 7 takes a second reading of the file, which a long one is spared."""
        if len(self.table) > _LONG and self.holds_numbers(column):
            numbers = self.table.numbers_or_infinity(column)
            if np.abs(numbers).max() < 2**53 and not (numbers % 1).any():
                return pd.factorize(numbers)
        return self._distinct(column)

    def _distinct(self, column: str) -> tuple[Array, Array]:
        distinct, codes = self.table.labels(column)
        return codes, distinct

    def holds_numbers(self, column: str) -> bool:
        return self.table.holds_numbers(column)


class FrameRecords(Records):
    usual_unit = "years"

    def __init__(self, frame: pd.DataFrame) -> None:
        super().__init__()
        self.frame = frame.rename(columns=str)
        self.columns, self.index = list(self.frame.columns), frame.index
        if self.frame.columns.has_duplicates:
            raise InputError("Two columns of the table have the same name.")

    def numbers(self, column: str) -> Array:
        return as_numbers(self.frame[column], column).to_numpy()

    def numbers_among(self, column: str) -> Array:
        return _finite(pd.to_numeric(self.frame[column], errors="coerce").astype(float).to_numpy())

    def dates(self, column: str) -> Array:
        cells = self.frame[column]
        if isinstance(cells.dtype, pd.PeriodDtype):
            cells = cells.dt.end_time
        if cells.dtype.kind == "M":
            return cells.dt.tz_localize(None).to_numpy().astype("datetime64[D]")
        codes, distinct = self._distinct(column)
        texts = pd.Series(distinct).astype("string").fillna("").str.strip()
        months = pd.to_datetime(texts, format="%Y-%m", errors="coerce") + pd.offsets.MonthEnd(0)
        dates = pd.to_datetime(texts.str[:10], format="%Y-%m-%d", errors="coerce").fillna(months)
        refuse_rows(
            (dates.isna() & (texts != "") & (texts != "NaT")).to_numpy(bool)[codes],
            self.index,
            lambda i: f"{column} holds {texts.iloc[codes[i]]!r}, which is not a date (YYYY-MM-DD).",
        )
        return dates.to_numpy().astype("datetime64[D]")[codes]

    def _distinct(self, column: str) -> tuple[Array, pd.Index]:
        return pd.factorize(self.frame[column], use_na_sentinel=False)

    def holds_numbers(self, column: str) -> bool:
        return self.frame[column].dtype.kind in "biuf"
