"""The rows of a delimited table, through pandas' C parser.

That parser converts only plain numbers. Any other column stays text, for `Table` to read strictly.
"""

import csv
import io
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import compress, pairwise
from typing import Any, cast

import numpy as np
import pandas as pd

from volfit.arrays import Array
from volfit.errors import InputError
from volfit.ingest import limits
from volfit.ingest.reading.columns import Column, Text, cell_at, columns_of, is_filled
from volfit.ingest.reading.layout import Profile, Row, is_text
from volfit.ingest.reading.numbers import MISSING

_PIECE, _PIECE_PER_COLUMN = 2_000_000, 100_000  # characters
_THREADS = 4
_STRAY_SEPARATORS = 2  # that a later row may end in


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


def line_from(text: str, start: int) -> str:
    return text[start : text.find("\n", start) + 1 or None]


class _Stream(io.TextIOBase):
    """Part of a text as a file. Copying it instead would cost a fifth of the time of parsing it."""

    def __init__(self, text: str, start: int, end: int) -> None:
        self._text, self._at, self._end = text, start, end

    def read(self, size: int | None = -1) -> str:
        start = self._at
        self._at = self._end if size is None or size < 0 else min(start + size, self._end)
        return self._text[start : self._at]


class _TooManyCells(Exception):
    """With the row at fault, counted from 1."""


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

    def parse(self, **how: Any) -> list[Column]:
        """A long table goes in pieces, side by side: the parser holds six times what it is given.

        Where a piece cannot be read alone, or not as the others are, the whole text decides.
        """
        has_spaces = self.text.find(" ", self.start, self.end) >= 0  # skipping them is not free
        read = partial(self._frame, how | {"skipinitialspace": has_spaces})
        if len(pieces := self._pieces()) > 1:
            with (
                ThreadPoolExecutor(_THREADS) as pool,
                suppress(pd.errors.ParserError, _TooManyCells),
            ):
                frames, cells = [], 0
                for frame in pool.map(read, pieces):
                    frames.append(frame)
                    limits.require_within(
                        limits.CELLS, cells := cells + frame.size, "cells", self.name
                    )
                if _typed_alike(frames):
                    return columns_of(pd.concat(frames, ignore_index=True))
        try:
            frame = read((self.start, self.end))
        except _TooManyCells as fault:
            raise self.too_many_cells(self.lines_above + fault.args[0]) from None
        limits.require_within(limits.CELLS, frame.size, "cells", self.name)
        return columns_of(frame)

    def _pieces(self) -> list[tuple[int, int]]:
        size, edges = max(_PIECE, _PIECE_PER_COLUMN * self.width), [self.start]
        while edge := self.text.find("\n", edges[-1] + size, self.end - size // 2) + 1:
            edges.append(edge)
        return list(pairwise([*edges, self.end]))

    def _frame(self, how: dict[str, Any], span: tuple[int, int]) -> pd.DataFrame:
        first = split_line(line_from(self.text, span[0]), self.separator)
        for width in (self.width, self.width + _STRAY_SEPARATORS):  # spare columns are not free
            row = 1
            try:
                frame = pd.read_csv(
                    _Stream(self.text, *span),
                    sep=r"\s+" if self.separator == " " else self.separator,
                    header=None,
                    names=range(width),
                    nrows=limits.CELLS // width + 1,
                    keep_default_na=False,
                    skip_blank_lines=False,
                    low_memory=False,
                    **how,
                )
            except pd.errors.ParserError as error:
                if not (found := re.search(r"fields in line (\d+)", str(error))):
                    raise
                row = int(found[1])
            else:  # pandas takes a first row's extra cells for an index
                if len(first) <= width and isinstance(frame.index, pd.RangeIndex):
                    return frame
        raise _TooManyCells(row)

    def as_written(self, column: int) -> Text:
        """One column again, with nothing converted."""
        # Not `usecols`, which pandas refuses where every row ends before that column.
        others = dict.fromkeys(set(range(self.width)) - {column}, MISSING)
        return cast(Text, self.parse(dtype={column: str}, na_values=others)[column])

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
        return np.arange(self.lines_above + 1, self.lines_above + 1 + rows)

    def require_whole_rows(self, sample: list[Row]) -> None:
        """Refuse the short rows that would put a wrong number in a column."""
        if self.separator == " ":
            width = max(map(len, sample), default=0)
            for row, end in zip(*self._rows(), strict=True):
                if 1 < len(row) < width and not is_text(row[0]):
                    raise InputError(
                        f"{self.name}, line {self.lines_above + end}: a cell is missing, and with "
                        "spaces between the cells there is no telling which. Write NA for it."
                    )


def _typed_alike(frames: list[pd.DataFrame]) -> bool:
    """Whether no column is numbers in one piece and text in another."""
    columns = zip(*(frame.dtypes for frame in frames), strict=False)
    return all(len({"f" if t.kind in "if" else t.name for t in types}) == 1 for types in columns)


def data_rows(columns: list[Column], above: list[Row], profile: Profile) -> Array:
    """False for the empty rows, comments, headings and repeated headers within the body."""
    anchor = columns[profile.anchor]
    keep = is_filled(anchor)
    if isinstance(anchor, Text) and (
        words := [at for at in anchor.may_be_words if is_text(anchor.cells[at])]
    ):
        keep &= ~np.isin(anchor.of_row, words)
    if keep.all():
        return keep
    suspects = np.flatnonzero(~keep)
    filled = np.array([is_filled(column, suspects) for column in columns]).T
    keep[suspects] = filled.any(axis=1)
    if not profile.types or not isinstance(columns[0], Text):
        return keep
    repeated = {tuple(filter(None, row)) for row in above}
    for row, holds in zip(suspects[filled[:, 0]], filled[filled[:, 0]], strict=True):
        held = [column for column in compress(columns, holds) if isinstance(column, Text)]
        label, *others = (cell_at(column, row) for column in held)
        heading = holds.sum() == 1 and len(profile.types) > 1 and is_text(label)
        keep[row] = not (heading or label.startswith("#") or (label, *others) in repeated)
    return keep
