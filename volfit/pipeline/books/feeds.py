"""What one source of positions holds on a date, and what it should hold and does not.

A *feed* is a file, or the files whose names differ only in their dates. The rows of its latest date
are all that it holds. A feed or a book that stops is asked about until the config closes it.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from pathlib import Path

import numpy as np

from volfit.assessment.reconciliation import Reconciliation, Skipped
from volfit.config.positions import PositionSource
from volfit.display import counted
from volfit.ingest.reading.page import PageReader
from volfit.ingest.reading.sources import read_tables
from volfit.pipeline.books.statements.dating import latest_date
from volfit.pipeline.books.statements.rows import Rows
from volfit.pipeline.books.statements.sections import LeftOut, statement_of
from volfit.pipeline.books.statements.universe import Universe
from volfit.portfolios.positions import book_name, lineage
from volfit.portfolios.valuation import Holding

STALE_AFTER = 1  # weekdays, as positions often arrive a day after the prices
_ROWS_LISTED = 10  # of those that one rule leaves out
_STAMP = re.compile(
    r"((?:19|20)\d\d)[-_./]?([01]\d)[-_./]?([0-3]\d)(?:[-_T ]?\d\d[-_.]?\d\d(?:[-_.]?\d\d)?)?"
    r"|[A-Za-z]{3}-\d\d-\d{4}|\d\d[-_.]\d\d[-_.]\d{4}"
)


@dataclass(frozen=True)
class File:
    name: str
    tables: list[Rows]
    left_out: list[LeftOut]
    titled: date | None  # by its title or its name, which only say how old it is
    doubt: str

    @cached_property
    def days(self) -> set[date | None]:
        """None for rows that hold on any date."""
        return {day for table in self.tables for day in table.days() or (None,)}


def feed_of(name: str) -> str:
    return _STAMP.sub("DATE", name)


def _date_in(name: str) -> date | None:
    if found := _STAMP.search(name):
        with suppress(ValueError):
            return date(*map(int, found.groups())) if found[1] else latest_date(found[0])
    return None


def read_source(settings: PositionSource, folder: Path, universe: Universe) -> "Source":
    files, inferred = [], dict[str, None]()
    for page in read_tables(settings.location(folder), settings.read_options(), PageReader):
        found = statement_of(page, settings, universe)
        tables = [Rows(*table, settings, universe) for table in found.tables]
        titled = found.titled or _date_in(page.name)
        files.append(File(page.name, tables, found.left_out, titled, found.doubt))
        inferred |= dict.fromkeys(s for t in (page, *(t.table for t in tables)) for s in t.inferred)
    every = [rows.table for file in files for rows in file.tables]
    for tag in settings.tags:
        if not any(table.find(tag) for table in every):
            every[0].column(tag)  # which raises
    for file in files if len(files) > 1 else ():  # a file a day, each dated only by its name
        for rows in file.tables:
            if rows.dates is None and (day := _date_in(file.name)):
                rows.dates = np.full(len(rows.table), day, "M8[D]")
    return Source(settings, files, tuple(inferred))


@dataclass(frozen=True)
class Source:
    settings: PositionSource
    files: list[File]
    inferred: tuple[str, ...]
    error: str = ""  # why it cannot be read
    expected: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # as the last run had it
    expects_books: bool = False  # unlike on a second run of one date, which may correct them
    _last: dict[date, tuple[list[Holding], Reconciliation]] = field(
        default_factory=dict, init=False
    )

    def on(self, as_of: date) -> tuple[list[Holding], Reconciliation]:
        """Each row by itself, and remarks on what is missing."""
        if as_of not in self._last:
            self._last.clear()
            self._last[as_of] = self._read(as_of)
        return self._last[as_of]

    def _read(self, as_of: date) -> tuple[list[Holding], Reconciliation]:
        if self.error:  # what is expected of it must outlast the fault
            failed = Holding(
                book_name(self.settings.book or ""), "", status="failed", reason=self.error
            )
            return [failed], Reconciliation(0, 0, 0, (), 0, {}, (), files=dict(self.expected))
        current = list(self._current(as_of))
        newest = max((day for _, day in current if day), default=None)
        holdings, skipped, books = [], defaultdict(list), defaultdict(set)
        first: dict[tuple[str, str], tuple[File, Holding]] = {}
        for file, day in current:
            status, reason = self._age(file, day, newest, as_of)
            if file.doubt and not reason:
                status, reason = "warning", file.doubt
            tables = [table for table in file.tables if (table.dates is None) == (day is None)]
            for row in (*file.left_out, *(row for table in tables for row in table.on(day))):
                if not isinstance(row, Holding):
                    skipped[row[0]].append(f"{file.name}, {row[1]}" if self.files[1:] else row[1])
                    continue
                origin, twin = first.setdefault((row.book, row.series), (file, row))
                if origin is not file and row.series and row.status != "failed":
                    row = replace(row, status="failed", reason=_in_two_files(row, twin))
                elif reason and row.status != "failed":
                    row = replace(row, status=status, reason=reason)
                holdings.append(row)
                if _holds(row):
                    books[feed_of(file.name)].add(row.book)
        files = {feed_of(f.name): tuple(sorted(books[feed_of(f.name)])) for f in self.files}
        gone, held = self._gone(files), {row.book for row in holdings}
        holdings += self._unread(as_of, newest, gone)
        for book, feed in sorted(self._stopped(current, newest, held).items()):
            files[feed] = (*files[feed], book)
            reason = (
                f"{book} had positions in {feed}, and now has none, so the figures leave it out. "
                f"Add its rows. {_if_closed(book)}"
            )
            holdings.append(Holding(book, "", 0.0, None, newest, "stale", reason))
        tables = [table for file, _ in current for table in file.tables]
        used = {column: role for table in tables for column, role in table.roles().items()}
        tags = (table.table.find(tag) for table in tables for tag in self.settings.tags)
        used |= {column: "tag" for column in tags if column and column not in used}
        ignored = {column: None for t in tables for column in t.table.columns if column not in used}
        rows = [row for row in holdings if row.where]
        count = len(rows) + sum(map(len, skipped.values()))
        left_out = tuple(Skipped(r, len(s), tuple(s[:_ROWS_LISTED])) for r, s in skipped.items())
        found = Reconciliation(count, len(rows), 0, left_out, 0, used, tuple(ignored))
        return holdings, replace(found, files=files | gone)

    def _current(self, as_of: date) -> Iterator[tuple[File, date | None]]:
        """The files in force, each with the date of its rows."""
        feeds: dict[str, dict[date, list[File]]] = defaultdict(lambda: defaultdict(list))
        for file in self.files:
            for day in file.days:
                if day is None:
                    yield file, None
                elif day <= as_of:
                    feeds[feed_of(file.name)][day].append(file)
        starts: dict[date, list[File]] = defaultdict(list)
        for days in feeds.values():
            starts[min(days)] += days[min(days)]
        newest = max(map(max, feeds.values()), default=None)
        for name, days in feeds.items():
            if (last := max(days)) != newest:
                # Files such as january.csv and february.csv continue each other.
                then = min((day for day in starts if day > last), default=None)
                held = _held(days[last], last)
                is_continued = then and 2 * len(held & _held(starts[then], then)) > len(held)
                if is_continued or self.settings.closes(name, *(file.name for file in days[last])):
                    continue
            yield from ((file, last) for file in days[last])

    def _age(
        self, file: File, day: date | None, newest: date | None, as_of: date
    ) -> tuple[str, str]:
        if (since := day or file.titled) is None:
            return "ok", ""
        missed = int(np.busday_count(*np.array([since, as_of], "M8[D]") + np.timedelta64(1, "D")))
        if missed <= ((allowed := self.settings.stale_after) or 0):
            return "ok", ""
        has_stopped = day is not None and day != newest
        reason = (
            f"The positions in {file.name if has_stopped else self.settings.label} are those of "
            f"{since}, {counted(missed, 'weekday')} before {as_of}, and miss any later trade. Add "
            "the day's rows, or set `stale_after` on that source if they seldom change."
        )
        if has_stopped:
            return "stale", f"{reason} {_if_closed(feed_of(file.name))}"
        is_mild = day is None or (allowed is None and missed <= STALE_AFTER)
        return "warning" if is_mild else "stale", reason

    def _gone(self, files: Mapping[str, tuple[str, ...]]) -> dict[str, tuple[str, ...]]:
        """The feeds that the last run had. One whose name changes each day has a successor."""
        gone = {n: books for n, books in self.expected.items() if n not in files and books}
        for name in sorted(files.keys() - self.expected.keys()):
            gone.pop(next((old for old in gone if set(gone[old]) & set(files[name])), ""), None)
        return {name: books for name, books in gone.items() if not self.settings.closes(name)}

    def _unread(
        self, as_of: date, newest: date | None, gone: Mapping[str, tuple[str, ...]]
    ) -> Iterator[Holding]:
        label, own = self.settings.label, book_name(self.settings.book or "")
        for name, books in gone.items():
            reason = (
                f"{label} no longer has {name}, which earlier runs read, so its positions are "
                f"missing. Check the feed. {_if_closed(name)}"
            )
            yield from (Holding(book, "", status="failed", reason=reason) for book in books)
        if newest is None and any(file.days - {None} for file in self.files):
            reason = f"{label} has no positions for {as_of} or before it."
            yield Holding(own, "", status="failed", reason=reason)

    def _stopped(
        self, current: list[tuple[File, date | None]], newest: date | None, held: set[str]
    ) -> dict[str, str]:
        """The books that have left a feed without a last row of 0, each with that feed."""
        feeds = {feed_of(file.name) for file, _ in current}
        expected = {feed: self.expected.get(feed, ()) for feed in feeds if self.expects_books}
        found = {book: feed for feed, books in expected.items() for book in books}
        last: dict[str, tuple[date, Rows, str]] = {}
        for file in (file for file in self.files if feed_of(file.name) in feeds):
            for rows in (rows for rows in file.tables if rows.dates is not None):
                for book, day in rows.last_days(newest).items() if newest else ():
                    if book not in held and (book not in last or day > last[book][0]):
                        last[book] = day, rows, feed_of(file.name)
        for book, (day, rows, feed) in last.items():
            found.pop(book, None)
            if any(isinstance(r, Holding) and r.book == book and _holds(r) for r in rows.on(day)):
                found[book] = feed
        within = {name for book in held for name in lineage(book)} | {""}
        return {
            book: feed
            for book, feed in found.items()
            if book not in within and not self.settings.closes(*lineage(book))
        }


def _holds(row: Holding) -> bool:
    return row.status != "failed" and 0 not in (row.amount, row.quantity)


def _held(files: list[File], day: date) -> set[tuple[str, str]]:
    return {pair for file in files for table in file.tables for pair in table.held(day)}


def _if_closed(name: str) -> str:
    return f"If it is closed, add {name!r} to `closed` on that source."


def _in_two_files(row: Holding, twin: Holding) -> str:
    return (
        f"{row.where} repeats {twin.where}: {row.series!r} is in {row.book or 'the positions'} in "
        "both files, and one may be a copy. Delete it, or give each file its own entry in "
        "`positions`, and they add up."
    )
