"""The top of a delimited text: its separator, its header, and what the rows below are like."""

import re
import sys
from dataclasses import dataclass
from functools import cache
from itertools import islice

from volfit.errors import InputError
from volfit.ingest import limits
from volfit.ingest.reading import layout
from volfit.ingest.reading.body import line_from, split_line, split_rows
from volfit.ingest.reading.layout import Profile, Row
from volfit.ingest.reading.table import no_rows
from volfit.options.reading import ReadOptions

_HEAD_LINES, _HEAD_CHARACTERS, _SAMPLE_LINES = 400, 500_000, 50
_LINES = re.compile(r".*\n|.+")


@dataclass(frozen=True)
class Top:
    text: str  # all that stands above the data
    separator: str
    rows: list[Row]  # of that text
    block: list[Row]  # those that may be part of the header
    header: Row | None
    header_line: int
    profile: Profile

    @property
    def lines(self) -> int:
        return self.text.count("\n")

    def suits(self, text: str) -> bool:
        """Whether another text has this very header over rows of the same types, and no footer."""
        if not (self.header and self.profile.types and text.startswith(self.text)):
            return False
        first, _ = split_rows(_head(text, layout.CONVINCING_RUN, len(self.text)), self.separator)
        last = split_line(line_from(text, text.rfind("\n", 0, -1) + 1), self.separator)
        return (
            [layout.types_of(row) for row in first] == [self.profile.types] * layout.CONVINCING_RUN
            and self.profile.fits(last)
            and not self.profile.is_footer(last)
        )

    def sample(self, text: str, end: int) -> list[Row]:
        """The first rows of the data, which stops at `end`."""
        rows, _ = split_rows(_head(text, _SAMPLE_LINES, len(self.text), end), self.separator)
        return list(filter(self.profile.fits, rows))


def find_top(text: str, name: str, options: ReadOptions) -> tuple[Top, str]:
    """With the text, out of the quotation marks that may wrap each of its lines."""
    head = _head(text, _HEAD_LINES, spared=options.header_row or 0)
    widest = max(map(max(head, key=len, default="").count, ",;\t|"))
    limits.require_within(limits.SERIES, widest, "columns", name)
    if _is_wrapped(head):
        text = _unquoted(text)
        head = _head(text, _HEAD_LINES, spared=options.header_row or 0)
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
        raise no_rows(name)
    header = block[0] if options.header_row and block else layout.main_header(block, profile)
    line = next((end for row, end in zip(rows, ends, strict=True) if row is header), 0)
    above = "".join(head[: ends[start - 1] if start else 0])
    return Top(above, separator, rows[:start], block, header, line, profile), text


def _head(
    text: str, count: int, start: int = 0, end: int = sys.maxsize, spared: int = 0
) -> list[str]:
    """The first lines, and fewer if they are very long. The `spared` ones do not count."""
    lines: list[str] = []
    for line in islice(_LINES.finditer(text, start, end), spared + count):
        lines.append(line[0])
        if line.end() > _HEAD_CHARACTERS and len(lines) > spared + 20:
            break
    return lines


def unwrapped(text: str) -> str:
    return _unquoted(text) if _is_wrapped(_head(text, _HEAD_LINES)) else text


def _unquoted(text: str) -> str:
    return re.sub(r'(?m)^"(.*)"$', lambda line: line[1].replace('""', '"'), text)


def _is_wrapped(head: list[str]) -> bool:
    """Whether each line is one quoted cell, as a spreadsheet saves a CSV that it did not split."""
    lines = [row[0] for row in layout.bulk([[line.strip()] for line in head])]
    return bool(lines) and all(
        re.fullmatch(r'"(?:[^"]|"")*+"', line)
        and re.search(r"[,;]", line)
        and layout.is_text(line[1:-1])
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
