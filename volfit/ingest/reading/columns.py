"""A table's column as it is held: an array of numbers or of datetimes, or else `Text`."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from volfit.arrays import Array


@dataclass(frozen=True)
class Text:
    """Each distinct cell once, so that a long table's dates and names are read once each."""

    cells: Array  # stripped, and ending in the blank that stands for a missing one
    of_row: Array  # the place of each row's cell
    was_text: bool = True  # unlike numbers or flags, whose spelling is lost

    @classmethod
    def of(cls, column: Any) -> "Text":
        of_row, distinct = pd.factorize(column)
        distinct = np.asarray(distinct)
        was_text = pd.api.types.infer_dtype(distinct) == "string"
        cells = list(map(str.strip, distinct.tolist() if was_text else map(str, distinct)))
        if "\0" in "".join(cells):
            cells = [cell.replace("\0", "") for cell in cells]
        if distinct.dtype.kind == "f":
            cells = [cell.removesuffix(".0") for cell in cells]
        if of_row.min(initial=0) < 0:
            of_row = np.where(of_row < 0, len(cells), of_row)
        cells.append("")
        return cls(np.fromiter(cells, object, len(cells)), of_row, was_text)

    def __getitem__(self, rows: Array) -> "Text":
        """These rows, without the cells that only the others hold."""
        of_row, blank = self.of_row[rows], len(self.cells) - 1
        held = np.append(pd.unique(of_row[of_row != blank]), blank)
        place = np.empty(len(self.cells), int)
        place[held] = np.arange(len(held))
        return Text(self.cells[held], place[of_row], self.was_text)

    @cached_property
    def may_be_words(self) -> Array:
        """The places of the cells that do not start with a digit: few, in a column of dates."""
        first = self.cells.astype("U1").view(np.uint32)
        return np.flatnonzero((first < ord("0")) | (first > ord("9")))


Column = Array | Text


def columns_of(frame: pd.DataFrame) -> list[Column]:
    # Arrow's strings are numbered as they are, which spares making one of Python's for each row.
    arrays = (
        column.array if isinstance(column.dtype, pd.StringDtype) else column.to_numpy()
        for _, column in frame.items()
    )
    return [Text.of(array) if array.dtype.kind == "O" else array for array in arrays]


def is_filled(column: Column, rows: Array | slice = slice(None)) -> Array:
    if isinstance(column, Text):
        return column.of_row[rows] < len(column.cells) - 1
    return pd.notna(column[rows])


def cell_at(column: Column, row: int) -> str:
    return column.cells[column.of_row[row]] if isinstance(column, Text) else str(column[row])
