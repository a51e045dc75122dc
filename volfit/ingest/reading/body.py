"""The rows of a delimited table, through pandas' C parser.

That parser converts only plain numbers. Any other column stays text, for `Table` to read strictly.
"""

import csv
import io
import re
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from volfit.arrays import Array
from volfit.errors import InputError
from volfit.ingest import limits
from volfit.ingest.reading import layout
from volfit.ingest.reading.layout import Profile, Row
from volfit.ingest.reading.numbers import MISSING
from volfit.ingest.reading.table import arrays_of, may_be_words

_LONG_TEXT = 2_000_000  # characters


def split_rows(lines: list[str], separator: str) -> tuple[list[Row], list[int]]:
    """The rows of a few lines, and the line on which each ends."""
    if separator == " ":
        lines = [line.strip(" \n") for line in lines]
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows, ends = [], []
    for row in reader:
        rows.append(list(map(str.strip, row)))
        ends.append(reader.line_num)
    return rows, ends


def split_line(line: str, separator: str) -> Row:
    return split_rows([line], separator)[0][0]


class _Stream(io.TextIOBase):
    """Part of a text as a file. Copying it instead would cost a fifth of the time of parsing it."""

    def __init__(self, text: str, start: int, end: int) -> None:
        self._text, self._at, self._end = text, start, end

    def read(self, size: int | None = -1) -> str:
        start = self._at
        self._at = self._end if size is None or size < 0 else min(start + size, self._end)
        return self._text[start : self._at]


@dataclass(frozen=True)
class Body:
    """The part of a file's text between its header and its footer."""

    name: str
    text: str
    start: int
    end: int
    lines_above: int
    separator: str
    width: int

    @property
    def is_long(self) -> bool:
        return self.width < 50 and self.end - self.start > _LONG_TEXT

    def parse(self, **how: Any) -> list[Array]:
        """A long table goes in pieces, as the parser holds six times the text that it is given."""
        if self.is_long:
            with warnings.catch_warnings(action="error", category=pd.errors.DtypeWarning):
                try:
                    return self._parse(low_memory=True, **how)
                except pd.errors.DtypeWarning:  # a column is numbers in one piece, text in another
                    pass
        return self._parse(low_memory=False, **how)

    def _parse(self, **how: Any) -> list[Array]:
        try:
            frame = pd.read_csv(
                _Stream(self.text, self.start, self.end),
                sep=r"\s+" if self.separator == " " else self.separator,
                header=None,
                names=range(self.width),
                nrows=limits.CELLS // self.width + 1,
                keep_default_na=False,
                skipinitialspace=self.text.find(" ", self.start, self.end) >= 0,  # it is not free
                skip_blank_lines=False,
                **how,
            )
        except pd.errors.ParserError as error:
            if found := re.search(r"fields in line (\d+)", str(error)):
                raise self.too_many_cells(self.lines_above + int(found[1])) from None
            raise
        limits.require_within(limits.CELLS, frame.size, "cells", self.name)
        if not isinstance(frame.index, pd.RangeIndex):  # pandas takes extra cells for an index
            raise self.too_many_cells(self.lines_above + 1)
        return arrays_of(frame)

    def as_written(self, column: int) -> Array:
        """One column again, with nothing converted."""
        # Not `usecols`, which pandas refuses where every row ends before that column.
        others = dict.fromkeys(set(range(self.width)) - {column}, MISSING)
        return self.parse(dtype={column: object}, na_values=others)[column]

    def too_many_cells(self, line: int) -> InputError:
        return InputError(
            f"{self.name}, line {line}: there are more cells than the header has names. "
            "A number or text that holds the separator needs quotation marks; "
            "otherwise set `separator` or `header_row`."
        )

    def _rows(self) -> tuple[list[Row], list[int]]:
        return split_rows(self.text[self.start : self.end].split("\n"), self.separator)

    def line_numbers(self, rows: int) -> Array:
        quoted = self.text.find('"', self.start, self.end) >= 0
        if quoted and self.text.count("\n", self.start, self.end) >= rows:  # a cell spans lines
            return np.resize([0, *self._rows()[1]], rows) + self.lines_above + 1
        return np.arange(1, rows + 1) + self.lines_above

    def require_whole_rows(self, sample: list[Row]) -> None:
        """Refuse the short rows that would put a wrong number in a column."""
        if self.separator == " ":
            width = max(map(len, sample), default=0)
            for row, end in zip(*self._rows(), strict=True):
                if 1 < len(row) < width and not _is_text(row[0]):
                    raise InputError(
                        f"{self.name}, line {self.lines_above + end}: a cell is missing, and with "
                        "spaces between the cells there is no telling which. Write NA for it."
                    )


def data_rows(cells: list[Array], above: list[Row], profile: Profile) -> Array:
    """False for the empty rows, comments, headings and repeated headers within the body."""
    codes, distinct = pd.factorize(cells[profile.anchor])
    odd = np.append(np.zeros(len(distinct), bool), True)  # the last is for a missing cell
    for at in may_be_words(distinct) if distinct.dtype.kind == "O" else ():
        odd[at] = isinstance(distinct[at], str) and _is_text(distinct[at])
    suspects = np.flatnonzero(odd[codes])
    keep = np.ones(len(codes), dtype=bool)
    if not len(suspects):
        return keep
    filled = np.sum([pd.notna(column[suspects]) for column in cells], axis=0)
    keep[suspects[filled == 0]] = False
    repeated = {tuple(filter(None, row)) for row in above}
    first = cells[0][suspects]
    for row, count, label in zip(suspects, filled, first, strict=True):
        if count and profile.types and isinstance(label, str):
            written = (str(c[row]).strip() for c in cells if isinstance(c[row], str))
            heading = count == 1 and len(profile.types) > 1 and _is_text(label)
            keep[row] = not (heading or label.startswith("#") or tuple(written) in repeated)
    return keep


def _is_text(cell: str) -> bool:
    return layout.cell_type(cell) == layout.TEXT
