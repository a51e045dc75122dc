"""A delimited text whose tables are yet to be found, by a caller that knows their headers."""

import csv
import io
from collections.abc import Iterator

import numpy as np

from volfit.errors import InputError
from volfit.ingest import limits
from volfit.ingest.reading.layout import Row
from volfit.ingest.reading.table import Table
from volfit.ingest.reading.top import unwrapped
from volfit.options.reading import ReadOptions

_END = "\x1e"  # a line that an open quotation mark would swallow


class Page(Table):
    """It has no columns of its own."""

    def __init__(self, text: str, name: str, options: ReadOptions) -> None:
        super().__init__(name, (), (), np.empty(0, int), options)
        text = io.IncrementalNewlineDecoder(None, translate=True).decode(text, final=True)
        self.content = unwrapped(text.replace("\ufeff", "").rstrip("\x1a"))
        self.options = options
        self.separators = (options.separator,) if options.separator else tuple(",;\t| ")
        self.is_terminated = self.content.rstrip(" \t").endswith("\n")

    def rows(self, separator: str) -> Iterator[tuple[int, Row]]:
        """Each with the line that it starts on."""
        lines = io.StringIO(self.content.removesuffix("\n") + f"\n{_END}.")
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        line, count, cells = 1, 0, dict[str, str]()  # a long table repeats most of its cells
        try:
            for row in reader:
                if row == [f"{_END}."]:
                    return
                if row and (_END in row[-1] or any(_has_rows(c, separator, row) for c in row)):
                    break
                limits.require_within(
                    limits.QUERY_CELLS, count := count + len(row), "cells", self.name
                )
                yield line, [cells.setdefault(cell, cell.strip()) for cell in row]
                line = reader.line_num + 1
        except csv.Error:
            pass
        raise InputError(
            f"{self.name}, line {line}: a quotation mark is never closed. Is the file cut short?"
        )


def _has_rows(cell: str, separator: str, row: Row) -> bool:
    """Two stray quotation marks make one cell of the rows between them."""
    return "\n" in cell and sum(map(bool, row)) > 1 and cell.count(separator) >= len(row) - 1


class PageReader:
    def __init__(self, options: ReadOptions) -> None:
        self._options = options

    def read(self, text: str, name: str) -> Table:
        return Page(text, name, self._options)
