"""Delimited text to a Table.

The first and last lines are studied in Python, to find the separator, the header and the footer.
The body between them is parsed once.
"""

import csv
from collections import Counter
from io import IncrementalNewlineDecoder
from itertools import chain, islice
from typing import Protocol

import numpy as np
import pandas as pd

from volfit.arrays import Array
from volfit.errors import InputError
from volfit.ingest.reading import layout
from volfit.ingest.reading.body import Body, data_rows, split_line
from volfit.ingest.reading.columns import Column, is_filled
from volfit.ingest.reading.endings import require_whole_end, second_table
from volfit.ingest.reading.inferred import Inferred
from volfit.ingest.reading.layout import Profile, Row
from volfit.ingest.reading.numbers import DECIMAL_COMMA, MISSING, proven_marks
from volfit.ingest.reading.table import Table, no_rows
from volfit.ingest.reading.top import Top, find_top
from volfit.ingest.reading.vocabulary import is_date_word
from volfit.options.reading import ReadOptions

_FOOTER_LINES, _PROOF_CELLS = 200, 20_000
_SEPARATOR_NAMES = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}


class TextReader(Protocol):
    def __init__(self, options: ReadOptions) -> None: ...
    def read(self, text: str, name: str) -> Table: ...


class DelimitedReader:
    """Reads the texts of one source. A glob's files mostly share a top, which is studied once."""

    def __init__(self, options: ReadOptions) -> None:
        self._options = options
        self._top: Top | None = None

    def read(self, text: str, name: str) -> Table:
        if "\r" in text:
            text = IncrementalNewlineDecoder(None, translate=True).decode(text, final=True)
        if "\t" in text and self._options.separator == " ":
            text = text.replace("\t", " ")
        try:
            return self._read(text.replace("\ufeff", "").rstrip("\x1a"), name)
        except (csv.Error, pd.errors.ParserError):
            raise InputError(
                f"{name} is not a well-formed table: look for a quotation mark that is "
                "never closed."
            ) from None

    def _read(self, text: str, name: str) -> Table:
        options = self._options
        if not (self._top and self._top.suits(text)):
            self._top, text = find_top(text, name, options)
        top = self._top
        end, footer = _cut_footer(text, len(top.text), top.separator, top.profile)
        if end == len(top.text):
            raise no_rows(name)
        sample = top.sample(text, end)
        names = _names(top, sample)
        width = max([len(names), *map(len, sample)])
        body = Body(name, text, len(top.text), end, top.lines, top.separator, width)
        marks = proven_marks(list(islice(chain.from_iterable(sample), _PROOF_CELLS)))
        decimal = options.decimal or (marks.pop() if len(marks) == 1 else None)
        # A second table shows as a fault or an empty row. The search for it reads the whole text.
        try:
            columns, keep = _columns(body, top, sample, decimal)
        except (InputError, csv.Error, pd.errors.ParserError):
            if (first := self._first_of_several(body, top, sample)) is not None:
                return first
            raise
        lines = body.line_numbers(len(keep))
        if left_out := np.count_nonzero(~keep):
            if (first := self._first_of_several(body, top, sample)) is not None:
                return first
            columns, lines = [column[keep] for column in columns], lines[keep]
        for column in columns[len(names) :]:
            if (filled := is_filled(column)).any():
                raise body.too_many_cells(lines[filled.argmax()])

        table = Table(
            name,
            names,
            columns[: len(names)],
            lines,
            options,
            title=" ".join(cell for row in top.rows if row is not top.header for cell in row),
            decimal=decimal,
            separator=top.separator,
            as_written=lambda column: body.as_written(column)[keep],
        )
        if not options.separator and len(names) > 1:
            table.note(
                Inferred(
                    f"Cells are separated by {_SEPARATOR_NAMES[top.separator]} (`separator`).",
                    separator=top.separator,
                )
            )
        if options.header_row is None:
            place = f"The header is line {top.header_line}" if top.header else "There is no header"
            table.note(f"{place}, and the data starts on line {top.lines + 1} (`header_row`).")
        if decimal == "," and not options.decimal:
            table.note(DECIMAL_COMMA)
        if footer:
            table.note(f"The footer is left out, from {footer[:60]!r} on.")
        if left_out:
            table.note(f"Empty, comment or repeated header rows left out: {left_out:,}.")
        return table

    def _first_of_several(self, body: Body, top: Top, sample: list[Row]) -> Table | None:
        """The table that `header_row` chooses, where another follows it."""
        second = (
            second_table(body, top.header, sample[0], top.profile)
            if top.header and sample
            else None
        )
        if not second:
            return None
        if self._options.header_row:
            self._top = None
            return self._read(body.text[: second[0]], body.name)
        raise InputError(
            f"{body.name}, line {second[1]}: a second table starts here. Choose one by the line of "
            f"its header: set `header_row` to {top.header_line} for the first, or {second[1]} for "
            "this one."
        ) from None


def _columns(
    body: Body, top: Top, sample: list[Row], decimal: str | None
) -> tuple[list[Column], Array]:
    """With which of their rows are data."""
    body.require_whole_rows(sample)
    require_whole_end(body, top.profile)
    # Unless the first rows settle the decimal mark, 1.234 must not be taken at face value.
    if decimal == body.separator or not (decimal or body.separator == ","):
        columns = body.parse(na_values=MISSING, dtype=object)
    else:
        columns = body.parse(na_values=MISSING, decimal=decimal or ".")
    return columns, data_rows(columns, top.rows, top.profile)


def _cut_footer(text: str, start: int, separator: str, profile: Profile) -> tuple[int, str]:
    """Where the body that begins at `start` ends, and the first line of the footer."""
    end, first = len(text), ""
    for _ in range(_FOOTER_LINES):
        last = max(text.rfind("\n", start, end) + 1, start)
        line = text[last:end]
        row = split_line(line, separator)
        # An odd quotation mark is the end of a cell that has several lines.
        if (
            end == start
            or not profile.is_footer(row)
            or (line.count('"') % 2 and line.endswith('"'))
        ):
            break
        end, first = max(last - 1, start), first if layout.is_blank(row) else line
    return end, first


def _names(top: Top, sample: list[Row]) -> list[str]:
    main, profile = top.header, top.profile
    widths = Counter(map(len, sample))
    width = max(widths, key=widths.__getitem__, default=0)
    if main is None:
        return [""] * max(widths, default=1)
    # R writes no header over its row names.
    row_names = len({row[0] for row in sample}) == len(sample) and any(row[-1] for row in sample)
    if width == len(main) + 1 and row_names:
        first_is_date = profile.types.get(0) == layout.DATE or profile.types.get(1) != layout.DATE
        if not (is_date_word(main[0]) and first_is_date):
            return ["", *main]
    return layout.column_names(main, top.block, profile)
