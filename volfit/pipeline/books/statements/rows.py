"""The rows of one table: which are positions, which are left out and why, and of which date.

A total is left out only if rows beside it add up to it, so it also shows that none is missing.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd

from volfit.arrays import Array
from volfit.config.positions import PositionSource
from volfit.errors import InputError
from volfit.ingest import Table
from volfit.ingest.reading.numbers import is_missing
from volfit.pipeline.books.statements.columns import alike, columns_of, unused
from volfit.pipeline.books.statements.dating import date_column, spelt_as_dates
from volfit.pipeline.books.statements.holdings import Reader
from volfit.pipeline.books.statements.sections import NOTE, SKIP, LeftOut, described
from volfit.pipeline.books.statements.universe import Universe
from volfit.portfolios.headers import SIZES, sign_of
from volfit.portfolios.valuation import Holding

_TOTAL, _LOT, _CASH = "a total", "a lot of a row that is held", "cash, which has no risk"
_SAYS_TOTAL = re.compile(
    r"\b((sub|grand)?totale?s?|(gesamt)?summe|gesamt|sum|net assets|(record|row) count|trailer)\b",
    re.I,
)
_SAYS_NOTE = re.compile(r".*:$|(generated|exported|downloaded|printed|source|page|end of)\b", re.I)


class Rows:
    """They become records only for the dates that are run."""

    def __init__(
        self, table: Table, headings: list[str], source: PositionSource, universe: Universe
    ) -> None:
        self.table, self._headings = table, headings
        self.columns = columns = columns_of(table, source, universe)
        self._alike = alike(table, source, columns)
        self._reader = reader = Reader(table, self._alike, source, universe)
        renamed = source.rename or {}
        self._is_known = self._where(columns["series"], lambda n: n in universe or n in renamed)
        self._books = reader.text.get("book", np.full(len(table), "", object))
        self._rules = self._rules_of(source)
        self._names = np.where(self._rules == "", reader.text["series"], "")
        if "date" not in columns:
            free = unused(table, source, self.roles())
            if found := date_column(table, free, self._names):
                columns["date"] = found
        self.dates = self._dates(columns["date"]) if "date" in columns else None

    def roles(self) -> dict[str, str]:
        """By column."""
        further = {column: role for role, each in self._alike.items() for column in each}
        return {column: role for role, column in self.columns.items()} | further

    def _where(self, column: str, test: Callable[[str], object]) -> Array:
        labels, of_row = self.table.labels(column)
        return np.array([bool(test(label)) for label in labels], bool)[of_row]

    def _rules_of(self, source: PositionSource) -> Array:
        """Why each row is no position; blank if it is one."""
        table, columns, is_unknown = self.table, self.columns, ~self._is_known
        rules = np.full(len(table), "", object)
        if "detail" in columns:
            is_lot = self._where(columns["detail"], lambda cell: cell.casefold() == "lot")
            if self._where(columns["detail"], lambda cell: cell.casefold() == "summary").any():
                rules[is_lot] = _LOT
        if is_unknown.any():
            sizes = [cells for role, cells in self._reader.numbers.items() if role in SIZES]
            last = np.flatnonzero(np.isfinite(sizes).any(axis=0) | self._is_known).max(initial=0)
            is_apart = np.diff(table.lines[last:]) > 1
            says_note = self._where(table.columns[0], _SAYS_NOTE.match)[last + 1 :]
            rules[last + 1 :][np.logical_or.accumulate(is_apart | says_note)] = NOTE
            # Vanguard Total Bond, beside a ticker, is a fund.
            is_blank = self._where(columns["series"], is_missing)
            says_total = self._where(columns["series"], _SAYS_TOTAL.search)
            rules[is_unknown & (says_total | is_blank)] = _TOTAL
        for column in table.columns if source.skip else ():
            is_skipped = self._where(column, lambda cell: source.skips(cell, column))  # noqa: B023
            # `USD` or `Cash` means the cash row, and not every row in dollars or a cash account.
            if column == columns.get("currency") or column == columns.get("type"):
                is_shared = self._where(column, lambda c: c.casefold() == "cash" or len(c) == 3)
                is_skipped &= is_unknown | ~is_shared | isinstance(source.skip, dict)
            rules[is_skipped] = SKIP
        for row in np.flatnonzero(rules == _TOTAL).tolist():
            cells = self._cells(row)
            if not any(map(_SAYS_TOTAL.search, cells)) and not self._is_bare_total(row, cells):
                rules[row] = ""
        return rules

    def _is_bare_total(self, row: int, cells: list[str]) -> bool:
        """Numbers alone, with the amount of all the rows above them."""
        amounts = self._reader.numbers.get("amount")
        if amounts is None or row < 2 or any(re.search(r"[^\W\d]{4}", cell) for cell in cells):
            return False
        return bool(abs(np.nansum(amounts[:row][self._is_known[:row]]) - amounts[row]) < 0.01 * row)

    def _cells(self, row: int) -> list[str]:
        return [
            labels[of_row[row]] for labels, of_row in map(self.table.labels, self.table.columns)
        ]

    def _dates(self, column: str) -> Array:
        """A row that is no position, and has no date, goes with the one above it."""
        table, is_position = self.table, self._rules == ""
        rows = np.flatnonzero(is_position | spelt_as_dates(table, column) & (self._rules != NOTE))
        dates = np.full(len(table), "NaT", "M8[D]")
        dates[rows] = table.only(rows).dates(column)
        if (blank := np.isnat(dates) & is_position).any():
            raise InputError(f"{table.where(int(blank.argmax()))}: the position has no date.")
        return pd.Series(dates).ffill().bfill().to_numpy().astype("M8[D]")

    def days(self) -> list[date]:
        if self.dates is None:
            return []
        return np.unique(self.dates[~np.isnat(self.dates)]).tolist()

    def _rows(self, day: date | None) -> Array:
        if self.dates is None:
            return np.arange(len(self.table))
        return np.flatnonzero(self.dates == np.datetime64(day, "D"))

    def held(self, day: date | None) -> set[tuple[str, str]]:
        """Each book and name, as they are written."""
        rows = self._rows(day)
        pairs = set(zip(self._books[rows], self._names[rows], strict=True))
        return {(self._reader.book(book), name) for book, name in pairs if name}

    def last_days(self, day: date) -> dict[str, date]:
        """On which each book had rows, up to this one."""
        assert self.dates is not None
        rows = (self.dates <= np.datetime64(day)) & (self._rules == "")
        last = pd.Series(self.dates[rows]).groupby(self._books[rows]).max().sort_values()
        return {self._reader.book(str(book)): when.date() for book, when in last.items()}

    def named_until(self, day: date) -> set[str]:
        names = self._names
        return set(names if self.dates is None else names[self.dates <= np.datetime64(day)])

    def on(self, day: date | None) -> Iterator[Holding | LeftOut]:
        """One or the other for each of the date's rows."""
        rows, table = self._rows(day), self.table
        seen: Counter[tuple[str, ...]] = Counter()
        stamps = table.text(self.columns["date"]) if "date" in self.columns else None
        first: dict[tuple[str, str], str] = {}
        for row in rows.tolist():
            rule = self._rules[row]
            if rule == _TOTAL and (reason := self._why_no_total(row, rows)):
                book = self._reader.book(self._books[row] if self._is_book(row) else "")
                yield Holding(book, "", None, None, day, "failed", reason, where=table.where(row))
            elif rule or (holding := self._reader.holding(row, day, self._headings[row])) is None:
                yield rule or _CASH, described(table.lines[row], self._cells(row))
            elif stamps is not None and _is_at_another_time(holding, stamps[row], first):
                reason = (
                    f"{holding.where}: {holding.series!r} is there at two times of one day. Keep "
                    f"the later, or if they are lots, list {self.columns['date']!r} under "
                    "`ignore_columns`."
                )
                yield replace(holding, status="failed", reason=reason)
            else:
                seen[key := (self._headings[row], *self._cells(row))] += 1
                yield _repeated(holding) if seen[key] > 1 and holding.status == "ok" else holding
        if len(seen) > 1 and min(seen.values()) > 1:
            reason = f"{table.name} has every row twice. Delete one set, or add them up."
            yield Holding(self._reader.book(""), "", None, None, day, "failed", reason)

    def _is_book(self, row: int) -> bool:
        return bool(((self._books == self._books[row]) & (self._rules == "")).any())

    def _why_no_total(self, row: int, rows: Array) -> str:
        """Blank if a run of rows that ends above it or starts below it adds up to it, or all do."""
        numbers = self._reader.numbers
        role = next((r for r in SIZES if r in numbers and np.isfinite(numbers[r][row])), None)
        if role is None:
            return ""
        total, is_part = numbers[role][row], ~np.isin(self._rules, (_TOTAL, _LOT))
        parts = np.where(is_part & np.isfinite(numbers[role]), numbers[role], 0.0)
        readings = [parts, np.where(self._rules == SKIP, 0.0, parts)]
        if side := self.columns.get("side"):
            is_short = self._where(side, lambda cell: sign_of(cell) < 0)
            readings.append(np.where(is_short, -np.abs(parts), parts))
        label = next((cell for cell in self._cells(row) if _SAYS_TOTAL.search(cell)), "")
        if re.search("count$|trailer", label, re.I) and 0 <= total - is_part.sum() <= 2:
            return ""  # a count of the rows, which may take in the header and itself
        at, step = int(rows.searchsorted(row)), 0.5 if total % 1 == 0 else 0.01
        for reading in readings:
            sums = np.append(0, reading[rows].cumsum())
            runs = np.append(np.abs(sums - sums[at]), np.abs([sums[-1], reading.sum()]))
            lengths = np.append(np.abs(np.arange(sums.size) - at), [rows.size, parts.size])
            if (np.abs(runs - abs(total)) <= step * lengths + 1e-9 * abs(total)).any():
                return ""
        return (
            f"{self.table.where(row)}: {label[:60]!r} reads like a total, of {total:,.2f}, but no "
            f"rows beside it add up to that; all come to {parts[rows].sum():,.2f}. Are some "
            "missing? If it is a total of something else, list it under `skip`."
        )


def _is_at_another_time(holding: Holding, stamp: str, first: dict[tuple[str, str], str]) -> bool:
    return first.setdefault((holding.book, holding.series), stamp) != stamp


def _repeated(holding: Holding) -> Holding:
    reason = f"{holding.where} is the same as an earlier row, and is added to it as another lot."
    return replace(holding, status="warning", reason=reason)
