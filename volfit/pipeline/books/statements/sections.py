"""The tables of holdings in a text, among its titles, summaries, headings and small print.

A header is known by its words and not by the types below it, as a statement may have few rows, of
several kinds, under several headers.
"""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from itertools import islice, pairwise, zip_longest

import numpy as np

from volfit.config.positions import PositionSource
from volfit.errors import InputError, listing
from volfit.ingest import Table
from volfit.ingest.reading.columns import Text
from volfit.ingest.reading.layout import DATE, NUMBER, Row, cell_type, is_blank
from volfit.ingest.reading.numbers import is_missing, is_number
from volfit.ingest.reading.page import Page
from volfit.ingest.reading.table import no_rows
from volfit.ingest.reading.vocabulary import word
from volfit.pipeline.books.statements.columns import roles_in
from volfit.pipeline.books.statements.dating import latest_date
from volfit.pipeline.books.statements.ending import doubt_of_end
from volfit.pipeline.books.statements.universe import Universe
from volfit.portfolios.headers import SIZES, is_market_value, role_of

NOTE, SKIP = "a title, heading or note", "the config says"
_FOREIGN = "part of another table"
_OF_TRADES = {"transactiontype", "proceeds", "datesold", "commission", "commissions"}
_SEARCHED = 200  # lines, for the header that tells the separator
_UNIT = re.compile(r"([(\[].*[^\d.,].*[)\]]|[-$€£%])?")  # under a header, as (000s)

_SPEAKS_OF_DATE = re.compile(r"\bas (of|at)\b|holdings|positions", re.I)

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
    doubt: str = ""  # that it is whole, where no row that it has would change


def described(line: int, row: Row) -> str:
    return f"line {line}: {', '.join(cell for cell in row if not is_missing(cell))[:60]}"


def statement_of(table: Table, source: PositionSource, universe: Universe) -> Statement:
    if not isinstance(table, Page):
        return Statement([(table, [""] * len(table))])
    return _Scan(table, source, universe).statement()


def header_of(table: Table, source: PositionSource) -> Row:
    """The line that is most like a header of holdings."""
    if not isinstance(table, Page):
        return list(table.columns)
    return _Scan(table, source, Universe()).first_header()[1]


class _Scan:
    def __init__(self, page: Page, source: PositionSource, universe: Universe) -> None:
        self._page, self._source, self._universe = page, source, universe
        self._left_out: list[LeftOut] = []
        self._separator = max(page.separators, key=self._merit)
        self._rows = list(page.rows(self._separator))
        for (_, above), (_, row) in pairwise(self._rows[:_SEARCHED]):
            if any(row) and all(map(_UNIT.fullmatch, row)) and self._is_header(above):
                above[:] = (" ".join(two).strip() for two in zip_longest(above, row, fillvalue=""))
                row.clear()

    def _merit(self, separator: str) -> tuple[bool, bool, int]:
        rows = []
        with suppress(InputError):
            rows += [row for _, row in islice(self._page.rows(separator), _SEARCHED)]
        is_split = sum(len(row) > 1 for row in rows)
        return (
            any(self._is_header(r) and _is_no_title(r, separator) for r in rows),
            separator != " ",
            is_split,
        )

    def _is_header(self, row: Row) -> bool:
        roles = roles_in(row, self._source) if _is_words(row) else set()
        return bool(roles & {"series", "underlying"} and roles & {*SIZES, "position"})

    def statement(self) -> Statement:
        sections = self._sections()
        if not (sections := [section for section in sections if section.rows]):
            raise no_rows(self._page.name)
        self._require_holdings(sections)
        last = max(sections, key=lambda section: section.lines[-1])
        gap = self._rows[-1][0] - last.lines[-1]
        doubt = doubt_of_end(self._page, self._source, last.header, last.rows, self._rows[-1], gap)
        if not self._source.header_row:
            lines = ", ".join(str(section.line) for section in sections)
            self._page.note(f"The header is line {lines} (`header_row`).")
        top = (" ".join(row) for line, row in self._rows[:_SEARCHED] if line < sections[0].line)
        dates = [latest_date(text) for text in top if _SPEAKS_OF_DATE.search(text)]
        tables = [(self._table(section), section.headings) for section in sections]
        return Statement(tables, self._left_out, max(filter(None, dates), default=None), doubt)

    def first_header(self) -> tuple[int, Row]:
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
        start, first = self.first_header()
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
            elif self._is_note(row) or (is_apart and self._titles_a_header(at)):
                heading, is_apart = next(filter(None, row)), True
                self._left_out.append((NOTE, described(line, row)))
                continue
            elif (is_apart and self._heads_another(at)) or self._starts_its_kind(at):
                current, rule = None, self._why_foreign(line, row)
            elif current:
                current.rows.append(row)
                current.lines.append(line)
                current.headings.append(heading)
            elif (
                rule in (NOTE, _FOREIGN) and self._is_position(row) and not self._source.header_row
            ):
                raise InputError(
                    f"{self._page.name}, line {line}: this reads like a position, but is not under "
                    f"the header on line {start}. Move it, or set `header_row` to leave it out."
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

    def _titles_a_header(self, at: int) -> bool:
        """As `Account,1234` does."""
        row, below = self._rows[at][1], [row for _, row in self._rows[at + 1 : at + 2]]
        is_short = sum(map(bool, row)) == 2 and not any(cell in self._universe for cell in row)
        return is_short and any(len(other) > 2 and self._is_header(other) for other in below)

    def _starts_its_kind(self, at: int) -> bool:
        """Some statements run their tables together, and mark each line as Header or Data."""
        return self._rows[at][1][1:2] == ["Header"]

    def _heads_another(self, at: int) -> bool:
        """Words above a row with numbers, as a summary's header is."""
        row, below = self._rows[at][1], [row for _, row in self._rows[at + 1 : at + 2]]
        if not _is_words(row) or any(cell in self._universe for cell in row) or not below:
            return False
        return any(head and is_number(cell) for head, cell in zip(row, below[0], strict=False))

    def _why_unread(self, header: Row, first: Row) -> str:
        if self._source.header_row and _key(header) != _key(first):
            return "part of a table that `header_row` does not name"
        words = {*map(word, header)}
        if (
            _key(header) != _key(first)
            and words & _OF_TRADES
            and not any(map(is_market_value, header))
        ):
            return "part of a table of trades"
        return SKIP if any(cell and self._source.skips_table(cell) for cell in header) else ""

    def _why_foreign(self, line: int, header: Row) -> str:
        if rule := self._why_unread(header, []):
            return rule
        roles = roles_in(header, self._source)
        if roles & {"series", "position", *SIZES}:
            raise self._second_table(line, header)
        return _FOREIGN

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

    def _table(self, section: _Section) -> Table:
        page, header = self._page, section.header
        if all(
            len(row) == len(header) + 1 and row[0].isdigit() and row[-1] for row in section.rows
        ):
            header = ["", *header]  # R writes no name over its row numbers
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


def _is_no_title(row: Row, separator: str) -> bool:
    """Spaces divide a title's words too."""
    return separator != " " or all(role_of(cell)[0] for cell in row if cell)


def _key(header: Row) -> tuple[str, ...]:
    return tuple("\0".join(header).rstrip("\0").split("\0"))


def _is_words(row: Row) -> bool:
    return not any(cell_type(cell) in (NUMBER, DATE) for cell in row) and sum(map(bool, row)) > 1
