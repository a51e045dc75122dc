"""The tables of holdings in a text, among its titles, summaries, headings and small print.

A header is known by its words and not by the types below it, as a statement may have few rows, of
several kinds, under several headers.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from itertools import islice, zip_longest

import numpy as np

from volfit.config.positions import PositionSource
from volfit.errors import InputError, listing
from volfit.ingest import Table
from volfit.ingest.reading.columns import Text
from volfit.ingest.reading.dates import split_date
from volfit.ingest.reading.layout import DATE, NUMBER, Row, cell_type, is_blank
from volfit.ingest.reading.numbers import is_missing, is_number
from volfit.ingest.reading.page import Page
from volfit.ingest.reading.table import no_rows
from volfit.pipeline.books.statements.columns import SIZES, is_market_value, roles_in
from volfit.pipeline.books.statements.universe import Universe

NOTE, SKIP = "a title, heading or note", "the config says"
_SEARCHED = 200  # lines, for the header that tells the separator
_SPEAKS_OF_DATE = re.compile(r"\bas (of|at)\b|holdings|positions", re.I)
_DATE = re.compile(r"\d{1,4}[-/. ]\w{1,9}[-/. ]\d{2,4}|[A-Za-z]{3,9}[- ]\d\d?,?[- ]\d{4}")

LeftOut = tuple[str, str]  # the rule, and the line with its first words


@dataclass
class _Section:
    header: Row
    line: int
    rows: list[Row] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)
    headings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Statement:
    tables: list[tuple[Table, list[str]]]  # each with the heading that each of its rows is under
    left_out: list[LeftOut] = field(default_factory=list)
    titled: date | None = None  # the date that its title gives


def described(line: int, row: Row) -> str:
    return f"line {line}: {', '.join(cell for cell in row if not is_missing(cell))[:60]}"


def statement_of(table: Table, source: PositionSource, universe: Universe) -> Statement:
    if not isinstance(table, Page):
        return Statement([(table, [""] * len(table))])
    return _Scan(table, source, universe).statement()


class _Scan:
    def __init__(self, page: Page, source: PositionSource, universe: Universe) -> None:
        self._page, self._source, self._universe = page, source, universe
        self._left_out: list[LeftOut] = []
        self._separator = max(page.separators, key=self._merit)
        self._rows = list(page.rows(self._separator))

    def _merit(self, separator: str) -> tuple[bool, bool, int]:
        rows = []
        with suppress(InputError):
            rows += [row for _, row in islice(self._page.rows(separator), _SEARCHED)]
        is_split = sum(len(row) > 1 for row in rows)
        return any(map(self._is_header, rows)) and separator != " ", separator != " ", is_split

    def _is_header(self, row: Row) -> bool:
        roles = roles_in(row, self._source) if _is_words(row) else set()
        return bool(roles & {"series", "underlying"} and roles & {*SIZES, "position"})

    def statement(self) -> Statement:
        sections = self._sections()
        if not (sections := [section for section in sections if section.rows]):
            raise no_rows(self._page.name)
        self._require_holdings(sections)
        self._require_whole_end(sections)
        if not self._source.header_row:
            lines = ", ".join(str(section.line) for section in sections)
            self._page.note(f"The header is line {lines} (`header_row`).")
        top = (" ".join(row) for line, row in self._rows[:_SEARCHED] if line < sections[0].line)
        dates = [latest_date(text) for text in top if _SPEAKS_OF_DATE.search(text)]
        tables = [(self._table(section), section.headings) for section in sections]
        return Statement(tables, self._left_out, max(filter(None, dates), default=None))

    def _first_header(self) -> tuple[int, Row]:
        """That `header_row` names; or the first by its words; or else the fullest, to ask of."""
        if (given := self._source.header_row) == 0:
            return 0, [""] * max((len(row) for _, row in self._rows), default=0)
        if given:
            if is_blank(row := dict(self._rows).get(given, [])):
                raise InputError(f"{self._page.name}: `header_row` is {given}, which is blank.")
            return given, row
        for line, row in self._rows:
            if self._is_header(row):
                return line, row
        return max(
            self._rows[:_SEARCHED],
            key=lambda each: (len(roles_in(each[1], self._source)), _is_words(each[1])),
            default=(0, []),
        )

    def _sections(self) -> list[_Section]:
        """One for each distinct header, with the rows under all its repeats."""
        start, first = self._first_header()
        sections = {_key(first): _Section(first, start)}
        current = None if start else sections[_key(first)]
        rule, heading, is_apart = NOTE, "", True  # the rule is for rows outside any section
        for at, (line, row) in enumerate(self._rows):
            if is_blank(row):
                is_apart = True
                continue
            if line == start or (line > start and self._is_header(row)):
                current, rule = None, self._why_unread(row, first)
                if not rule:
                    current = sections.setdefault(_key(row), _Section(row, line))
            elif self._is_note(row):
                heading, is_apart = next(filter(None, row)), True
                self._left_out.append((NOTE, described(line, row)))
                continue
            elif is_apart and self._heads_another(at):
                current, rule = None, self._why_foreign(line, row)
            elif current:
                current.rows.append(row)
                current.lines.append(line)
                current.headings.append(heading)
            elif rule == NOTE and self._is_position(row) and not self._source.header_row:
                raise InputError(
                    f"{self._page.name}, line {line}: this reads like a position, but the header "
                    f"is below it, on line {start}. Move it, or set `header_row` to leave it out."
                )
            else:
                self._left_out.append((rule, described(line, row)))
            is_apart = False
        return list(sections.values())

    def _is_position(self, row: Row) -> bool:
        return any(cell in self._universe.series for cell in row) and any(map(is_number, row))

    def _is_note(self, row: Row) -> bool:
        """A comment, or one text alone on its line. A series' name alone lacks its size."""
        if row[0][:1] == "#" and not is_missing(row[0]):
            return row[0] not in self._universe
        if len(row) > 1 and row[0] and row[1] and row[0] != row[1]:
            return False
        text, *others = set(filter(None, row))  # a merged cell repeats its text
        return not (others or text in self._universe or is_number(text))

    def _heads_another(self, at: int) -> bool:
        """Words above a row with numbers, as a summary's header is."""
        row, below = self._rows[at][1], [row for _, row in self._rows[at + 1 : at + 2]]
        if not _is_words(row) or any(cell in self._universe for cell in row) or not below:
            return False
        return any(head and is_number(cell) for head, cell in zip(row, below[0], strict=False))

    def _why_unread(self, header: Row, first: Row) -> str:
        if self._source.header_row and _key(header) != _key(first):
            return "part of a table that `header_row` does not name"
        return SKIP if any(cell and self._source.skips_table(cell) for cell in header) else ""

    def _why_foreign(self, line: int, header: Row) -> str:
        if rule := self._why_unread(header, []):
            return rule
        below = next(row for at, row in self._rows if at > line)
        roles = roles_in(header, self._source)
        if roles & {"series", "position", *SIZES} or self._is_position(below):
            raise self._second_table(line, header)
        return "part of another table"

    def _require_holdings(self, sections: list[_Section]) -> None:
        """Trades and closed lots have symbols and quantities too, but no market value."""
        for section in sections if len(sections) > 1 and not self._source.all_tables else ():
            if not any(map(is_market_value, section.header)):
                others = [other.header for other in sections if other is not section]
                raise self._second_table(section.line, section.header, others)

    def _second_table(self, line: int, header: Row, others: list[Row] | None = None) -> InputError:
        own = [cell for cell in header if cell and not any(cell in row for row in others or ())]
        return InputError(
            f"{self._page.name}, line {line}: there is more than one table, and this one, of "
            f"{listing(header, 4)}, may or may not be of holdings. To leave it out, set "
            f"`skip_tables: [{(own or header)[0][:60]!r}]`, or choose one table with `header_row`."
            + (" To read it too, set `all_tables: true`." if others else "")
        )

    def _require_whole_end(self, sections: list[_Section]) -> None:
        """Without a last line break, a table's last row must show by itself that it is whole."""
        page, (line, row) = self._page, self._rows[-1]
        section = max(sections, key=lambda section: section.lines[-1])
        if page.is_terminated or self._source.unterminated or line > section.lines[-1] + 1:
            return
        above = section.rows[: -1 if line == section.lines[-1] else None][-100:]
        column = [other[len(row) - 1] for other in above if len(other) >= len(row)]
        if line > section.lines[-1]:  # a note, unless it could be the start of a row
            longest = max(len(other[0]) for other in above)
            is_whole = len(row) >= len(section.header) or len(row[0]) > longest + 10
        elif len(row) < min(map(len, above), default=len(section.header)):
            is_whole = False
        else:
            is_whole = page.content.endswith('"') or _is_whole(row[-1], column)
        if not is_whole:
            raise InputError(
                f"{page.name}, line {line}: the last row, which ends in {row[-1][-40:]!r}, has no "
                "line break, so the file may be cut short. Is it still being written, or copied "
                "only in part? If it is whole, put a line break after it, or set "
                "`unterminated: true` if this source never has one."
            )

    def _table(self, section: _Section) -> Table:
        page, header = self._page, section.header
        width = max((i + 1 for i, name in enumerate(header) if name), default=len(header))
        for line, row in zip(section.lines, section.rows, strict=True):
            if any(row[width:]):
                raise InputError(
                    f"{page.name}, line {line}: there are more cells than the header has names. "
                    "A number or text that holds the separator needs quotation marks."
                )
        columns = islice(zip_longest(header, *section.rows), width)
        cells = [Text.of(np.array([cell or None for cell in c[1:]], object)) for c in columns]
        lines = np.array(section.lines)
        return Table(
            page.name, header[:width], cells, lines, page.options, separator=self._separator
        )


def _key(header: Row) -> tuple[str, ...]:
    return tuple("\0".join(header).rstrip("\0").split("\0"))


def _is_words(row: Row) -> bool:
    return not any(cell_type(cell) in (NUMBER, DATE) for cell in row) and sum(map(bool, row)) > 1


def _is_whole(cell: str, above: list[str]) -> bool:
    """A number with as many decimals as all the others, or a text that they have too."""
    if not is_number(cell):
        is_date = cell_type(cell) == DATE and all(len(cell) >= len(other) for other in above)
        return (cell in above or is_date) and bool(above)
    ends = {
        re.sub(r"\d", "0", found[0]) if (found := _END.search(c)) else "" for c in (cell, *above)
    }
    return cell[-1] in "%)" or (bool(above) and len(ends) == 1 and ends != {""})


_END = re.compile(r"[.,](\d{1,2}|\d{4,})\D*$")  # three digits may be a group of thousands


def latest_date(text: str) -> date | None:
    """In a title or a file's name. Where day and month could be swapped, the later reading."""
    return max(_dates(text), default=None)


def _dates(text: str) -> Iterator[date]:
    for written in _DATE.findall(text[:500]):
        if (fields := split_date(written)) is None:
            continue
        for order in fields.orders.split():
            parts = dict(zip(order, fields[:3], strict=True))
            with suppress(ValueError):
                if parts["y"] > 1900:
                    yield date(parts["y"], parts["m"], parts["d"])
