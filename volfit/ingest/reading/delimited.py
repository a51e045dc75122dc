"""Delimited text to a Table.

The first and last lines are studied in Python, to find the separator, the header and the footer.
The body between them is parsed once.
"""

import csv
import re
from collections import Counter
from functools import cache
from itertools import accumulate, islice

import numpy as np
import pandas as pd

from volfit.arrays import Array
from volfit.errors import InputError
from volfit.ingest import limits
from volfit.ingest.reading import layout
from volfit.ingest.reading.body import Body, data_rows, split_line, split_rows
from volfit.ingest.reading.endings import require_whole_end, second_table
from volfit.ingest.reading.layout import DATE, TEXT, Profile, Row
from volfit.ingest.reading.numbers import MISSING, proven_marks
from volfit.ingest.reading.table import Table
from volfit.ingest.reading.vocabulary import is_date_word
from volfit.options.reading import ReadOptions

_HEAD_LINES, _HEAD_CHARACTERS, _FOOTER_LINES = 400, 500_000, 200
_SAMPLE_ROWS, _PROOF_CELLS = 50, 20_000
_SEPARATOR_NAMES = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}


def read_delimited(text: str, name: str, options: ReadOptions) -> Table:
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if "\t" in text and options.separator == " ":
        text = text.replace("\t", " ")
    try:
        return _read(text.replace("\ufeff", "").rstrip("\x1a"), name, options)
    except (csv.Error, pd.errors.ParserError):
        raise InputError(
            f"{name} is not a well-formed table: look for a quotation mark that is never closed."
        ) from None


def _read(text: str, name: str, options: ReadOptions) -> Table:
    head = _head(text, options.header_row or 0)
    widest = max(map(max(head, key=len, default="").count, ",;\t|"))
    limits.require_within(limits.SERIES, widest, "columns", name)
    if _is_wrapped(head):
        text = re.sub(r'(?m)^"(.*)"$', lambda line: line[1].replace('""', '"'), text)
        head = _head(text, options.header_row or 0)
    separator = options.separator or _separator(head, name, options)
    rows, ends = split_rows(head, separator)
    if options.header_row is None:
        profile = Profile.of(rows)
        start = layout.first_data_row(rows, profile)
        block = layout.header_block(rows[:start], profile)
    else:
        start = sum(end <= options.header_row for end in ends)
        profile = Profile.of(rows[start:])
        block = rows[:start][-1:]
        if any(map(layout.is_blank, block)):
            raise InputError(f"{name}: `header_row` is {options.header_row}, which is blank.")
    if all(map(layout.is_blank, rows[start:])):
        raise InputError(f"{name} has no rows of data.")
    skipped = ends[start - 1] if start else 0
    offsets = list(accumulate(map(len, head), initial=0))
    end, footer = _cut_footer(text, offsets[skipped], separator, profile)
    if end == offsets[skipped]:
        raise InputError(f"{name} has no rows of data.")
    inside = [r for r, n in zip(rows[start:], ends[start:], strict=True) if offsets[n - 1] < end]
    sample = list(filter(profile.fits, inside[:_SAMPLE_ROWS]))
    main = block[0] if options.header_row and block else layout.main_header(block, profile)
    names = _names(main, block, sample, profile)
    width = max([len(names), *map(len, sample)]) + 2  # later rows may end in stray separators
    body = Body(name, text, offsets[skipped], end, skipped, separator, width)
    line = next((end for row, end in zip(rows, ends, strict=True) if row is main), 0)
    if main and sample and (second := second_table(body, main, sample[0], profile)):
        if options.header_row:
            return _read(text[: second[0]], name, options)
        raise InputError(
            f"{name}, line {second[1]}: a second table starts here. Choose one by the line of its "
            f"header: set `header_row` to {line} for the first, or {second[1]} for this one."
        )
    body.require_whole_rows(sample)
    require_whole_end(body, profile)

    marks = proven_marks([cell for row in sample for cell in row][:_PROOF_CELLS])
    decimal = options.decimal or (marks.pop() if len(marks) == 1 else None)
    cells = _cells(body, sample, len(names), decimal)
    lines = body.line_numbers(len(cells[0]))
    keep = data_rows(cells, rows[:start], profile)
    if not keep.all():
        cells, lines = [column[keep] for column in cells], lines[keep]
    for column in cells[len(names) :]:
        if (filled := pd.notna(column)).any():
            raise body.too_many_cells(lines[filled.argmax()])

    table = Table(
        name,
        names,
        cells[: len(names)],
        lines,
        options,
        title=" ".join(cell for row in rows[:start] if row is not main for cell in row),
        decimal=decimal,
        separator=separator,
        as_written=lambda column: body.as_written(column)[keep],
    )
    if not options.separator and len(names) > 1:
        table.note(f"Cells are separated by {_SEPARATOR_NAMES[separator]} (`separator`).")
    if options.header_row is None:
        place = f"The header is line {line}" if line else "There is no header"
        table.note(f"{place}, and the data starts on line {skipped + 1} (`header_row`).")
    if decimal == "," and not options.decimal:
        table.note("The decimal mark is a comma (`decimal`).")
    if footer:
        table.note(f"The footer is left out, from {footer[:60]!r} on.")
    if not keep.all():
        table.note(f"Empty, comment or repeated header rows left out: {np.sum(~keep):,}.")
    return table


def _cells(body: Body, sample: list[Row], named: int, decimal: str | None) -> list[Array]:
    # Unless the first rows settle the decimal mark, 1.234 must not be taken at face value.
    if decimal == body.separator or not (decimal or body.separator == ","):
        return body.parse(na_values=MISSING, dtype=object)
    first = sample[0] if sample else []
    # In a short table, Python's own strings for the columns of text spare a conversion.
    types = map(layout.cell_type, first if named < 50 and not body.is_long else [])
    text_columns = {c: object for c, kind in enumerate(types) if kind in (DATE, TEXT)}
    return body.parse(na_values=MISSING, dtype=text_columns or None, decimal=decimal or ".")


def _head(text: str, header_row: int) -> list[str]:
    lines: list[str] = []
    for line in islice(re.finditer(r".*\n|.+", text), header_row + _HEAD_LINES):
        lines.append(line[0])
        if line.end() > _HEAD_CHARACTERS and len(lines) > header_row + 20:
            break
    return lines


def _is_wrapped(head: list[str]) -> bool:
    """Whether each line is one quoted cell, as a spreadsheet saves a CSV that it did not split."""
    lines = [row[0] for row in layout.bulk([[line.strip()] for line in head])]
    return bool(lines) and all(
        re.fullmatch(r'"(?:[^"]|"")*+"', line)
        and re.search(r"[,;]", line)
        and layout.cell_type(line[1:-1]) == TEXT
        for line in lines
    )


def _separator(head: list[str], name: str, options: ReadOptions) -> str:
    lines = [row[0][:2000] for row in layout.bulk([[line.strip("\n")] for line in head])]

    @cache
    def split(separator: str) -> list[Row]:
        return [split_line(line, separator) for line in lines]

    def divides(separator: str) -> bool:
        if not any(separator in line for line in lines):
            return False
        return 2 * sum(len(row) > 1 for row in split(separator)) >= max(len(lines), 1)

    def readable(separator: str) -> float:
        types = [layout.cell_type(cell) for row in split(separator) for cell in row]
        return 1 - types.count(layout.TEXT) / max(len(types), 1)

    for separator in "\t;|":
        if divides(separator):
            return separator
    if divides(" ") and readable(" ") > readable(",") + (0.2 if divides(",") else 0):
        return " "
    # A lone column of decimal commas looks like two columns of whole numbers.
    halves = [row[0] for row in split(",") if len(row) == 2]
    lone = all(re.fullmatch(r"[-+]?[\d. ]+(,\d+([eE]\S+)?)? ?%?", line) for line in lines)
    if halves and lone and not all(re.fullmatch(r"\d{8,}", half) for half in halves):
        labels = [line for line in head if re.search(r"[^\W\deE]", line)]
        if options.decimal == "," or (labels and "," not in labels[-1]):
            return ";"
        if not labels and not options.decimal:
            raise InputError(
                f"{name}: {lines[0]!r} could be one number or two. Set `decimal` to ',' or '.'."
            )
    return ","


def _cut_footer(text: str, top: int, separator: str, profile: Profile) -> tuple[int, str]:
    """Where the body that starts at `top` ends, and the first line of the footer."""
    end, first = len(text), ""
    for _ in range(_FOOTER_LINES):
        start = max(text.rfind("\n", top, end) + 1, top)
        line = text[start:end]
        row = split_line(line, separator)
        # An odd quotation mark is the end of a cell that has several lines.
        if end == top or not profile.is_footer(row) or (line.count('"') % 2 and line.endswith('"')):
            break
        end, first = max(start - 1, top), first if layout.is_blank(row) else line
    return end, first


def _names(main: Row | None, block: list[Row], sample: list[Row], profile: Profile) -> list[str]:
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
    return layout.column_names(main, block, profile)
