"""One view of a file's table and of a DataFrame: named columns as numbers, days or labels."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from volfit.arrays import Array
from volfit.columns import LINE, as_numbers, refuse_rows
from volfit.errors import InputError, suggestion
from volfit.ingest import Table
from volfit.options.credit import label, label_key


def spelling(name: object) -> str:
    """A name without its case, spaces and punctuation."""
    return re.sub(r"[\s_./-]", "", str(name)).casefold()


@dataclass(frozen=True, eq=False)
class Labels:
    """A column of text, as each row's position among the distinct values. A blank is ''."""

    codes: Array
    names: list[str]

    @classmethod
    def of(cls, values: Any) -> "Labels":
        codes, distinct = pd.factorize(values, use_na_sentinel=False)
        texts = zip(distinct.tolist(), pd.isna(distinct), strict=True)
        return cls(codes, ["" if blank else label(value) for value, blank in texts])._merged()

    def _merged(self) -> "Labels":
        """With the spellings of one label taken together, under the commonest."""
        merged, distinct = pd.factorize(np.array([*map(label_key, self.names)], object))
        if distinct.size == len(self.names):
            return self
        by_use = np.argsort(-np.bincount(self.codes), kind="stable")
        commonest = by_use[np.unique(merged[by_use], return_index=True)[1]]
        return Labels(merged[self.codes], [self.names[i] for i in commonest])

    def among(self, wanted: Iterable[str]) -> Array:
        """For each distinct value, whether it is one of some labels."""
        keys = set(map(label_key, wanted))
        return np.array([label_key(name) in keys for name in self.names], bool)

    def take(self, rows: Array) -> "Labels":
        return Labels(self.codes[rows], self.names)


class Records(ABC):
    columns: list[str]
    index: pd.Index

    @abstractmethod
    def numbers(self, column: str) -> Array:
        """Floats; NaN for a blank."""

    @abstractmethod
    def dates(self, column: str) -> Array:
        """datetime64[D]; NaT for a blank."""

    @abstractmethod
    def values(self, column: str) -> Any:
        """The cells, in a form that can be compared with one another."""

    @abstractmethod
    def holds_numbers(self, column: str) -> bool: ...

    def labels(self, column: str) -> Labels:
        return Labels.of(self.values(column))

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

    def require(self, present: Array, column: str) -> None:
        refuse_rows(~present, self.index, lambda _: f"{column} has no value.")


class FileRecords(Records):
    def __init__(self, table: Table) -> None:
        self.table, self.columns = table, list(table.columns)
        self.index = pd.Index(table.lines, name=LINE)

    def numbers(self, column: str) -> Array:
        return self.table.numbers(column)

    def dates(self, column: str) -> Array:
        return self.table.dates(column)

    def values(self, column: str) -> Array:
        return self.table.text(column)

    def holds_numbers(self, column: str) -> bool:
        return self.table.holds_numbers(column)


class FrameRecords(Records):
    def __init__(self, frame: pd.DataFrame) -> None:
        self.frame = frame.rename(columns=str)
        self.columns, self.index = list(self.frame.columns), frame.index
        if self.frame.columns.has_duplicates:
            raise InputError("Two columns of the table have the same name.")

    def numbers(self, column: str) -> Array:
        return as_numbers(self.frame[column], column).to_numpy()

    def dates(self, column: str) -> Array:
        cells = dates = self.frame[column]
        if cells.dtype.kind != "M":
            texts = cells.astype("string").fillna("").str.strip()
            dates = pd.to_datetime(texts.str[:10], format="%Y-%m-%d", errors="coerce")
            refuse_rows(
                (dates.isna() & (texts != "") & (texts != "NaT")).to_numpy(bool),
                self.index,
                lambda i: f"{column} holds {texts.iloc[i]!r}, which is not a date (YYYY-MM-DD).",
            )
        return dates.dt.tz_localize(None).to_numpy().astype("datetime64[D]")

    def values(self, column: str) -> pd.Series:
        return self.frame[column]

    def holds_numbers(self, column: str) -> bool:
        return self.frame[column].dtype.kind in "biuf"
