"""Finding the runs of one config name, and decoding their records.

What a nightly run asks for goes by an index to a bounded span of dates, so that it costs the same
after years of history.
"""

import logging
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path
from typing import Any, Self

from sqlalchemy import ColumnElement, Connection, Select, exists, select

from volfit.assessment.records import SeriesResult
from volfit.errors import suggestion
from volfit.portfolios.positions import TOTAL
from volfit.shell import CONFIG
from volfit.store.damage import Damaged, header_in, outline_in, result_in, signoff_in
from volfit.store.database import Database, NotStored, rows_among
from volfit.store.outlines import Outline
from volfit.store.records import PortfolioResult, Run
from volfit.store.schema import inputs, owners, results, runs, signoffs
from volfit.store.signoffs import LONGEST_APPROVAL, SignOff

ENTRIES = select(*inputs.c["role", "name", "header", "digests"])
_LABEL = re.compile(r"(\d{4}-\d\d-\d\d)(?:\.(\d{1,9}))?")
_later = runs.alias("later")
_IS_REPLACED = exists().where(
    _later.c.name == runs.c.name,
    _later.c.as_of == runs.c.as_of,
    _later.c.revision > runs.c.revision,
)

log = logging.getLogger(__name__)


class Reader:
    """Methods that span dates take each one's latest revision, and pass over a damaged run."""

    _creates = False

    def __init__(self, location: str | Path, name: str) -> None:
        self.name = name
        self._database = Database(location, self._creates)
        self._levels: dict[str, dict[str, Any]] = {}  # by run
        self._warned: set[str] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._database.close()

    def past_portfolios(self, revisions: bool = False, book: str = TOTAL) -> list[Run]:
        """The runs that have the book, oldest first and without their series."""
        query = select(*runs.c["as_of", "revision", "record"]).where(
            self._between(None, None) if revisions else self._current()
        )
        found = []
        with self._database.reading() as connection:
            for row in connection.execute(query.order_by(runs.c.as_of, runs.c.revision)):
                with self._unless_damaged():
                    if (run := header_in(row)).portfolio:
                        found.append(_without_contributions(run))
        if not found:
            raise NotStored(f"No run of {self.name!r} has a portfolio: name a series.")
        names = [{TOTAL, *(b.book for b in run.portfolio.books)} for run in found if run.portfolio]
        if not (found := [run for run, own in zip(found, names, strict=True) if book in own]):
            raise NotStored(f"No run has a book {book!r}.{suggestion(book, names[-1])}")
        return found

    def require_series(self, series: str) -> None:
        """Refuse a name that no run has, with a suggestion from the latest."""
        names = select(results.c.series)
        stored = names.join_from(runs, results).where(runs.c.name == self.name)
        with self._database.reading() as connection:
            if connection.scalar(stored.where(results.c.series == series).limit(1)) is None:
                latest = names.where(results.c.run_id == self._id_of(connection, "latest"))
                hint = suggestion(series, connection.scalars(latest))
                raise NotStored(f"No run has a series {series!r}.{hint}")

    def past_results(
        self,
        series: str,
        since: date | None = None,
        until: date | None = None,
        revisions: bool = False,
    ) -> list[tuple[date, int, SeriesResult]]:
        """One series' records, oldest first, each with its run's date and revision."""
        wanted = self._between(since, until) if revisions else self._current(since, until)
        query = (
            select(runs.c.as_of, runs.c.revision, results.c.record)
            .join_from(runs, results)
            .where(wanted, results.c.series == series)
            .order_by(runs.c.as_of, runs.c.revision)
        )
        with self._database.reading() as connection:
            rows = connection.execute(query).all()
        found = []
        for day, revision, record in rows:
            with self._unless_damaged():
                found.append((day, revision, self._result(series, record, f"{day}.{revision}")))
        return found

    def past_outlines(
        self, names: Collection[str], since: date, until: date
    ) -> dict[str, list[Outline]]:
        """By series, its outline on each date, oldest first."""
        query = select(runs.c.as_of, runs.c.revision, results.c.series, results.c.record)
        query = query.join_from(runs, results).where(self._current(since, until))
        found: dict[str, list[Outline]] = {name: [] for name in names}
        with self._database.reading() as connection:
            rows = rows_among(connection, query.order_by(runs.c.as_of), results.c.series, names)
            for day, revision, name, record in rows:
                try:
                    found[name].append(outline_in(record, name, day, revision))
                except Damaged as error:
                    self._pass_over(error)
        return found

    def run_before(self, as_of: date, series: Collection[str] | None = None) -> Run | None:
        """The run for the latest date before this one, with all its series or only these."""
        while day := self.last_date_before(as_of):
            with self._database.reading() as connection, self._unless_damaged():
                return self._whole(connection, self._id_of(connection, day), series)
            as_of = day
        return None

    def last_date_before(self, as_of: date) -> date | None:
        query = self._newest(runs.c.as_of).where(runs.c.as_of < as_of).limit(1)
        with self._database.reading() as connection:
            return connection.scalar(query)

    def latest_revision(self, as_of: date) -> int:
        query = self._newest(runs.c.revision).where(runs.c.as_of == as_of).limit(1)
        with self._database.reading() as connection:
            return connection.scalar(query) or 0

    def signoffs(self) -> list[SignOff]:
        """Those of every run, in the order in which they were given."""
        with self._database.reading() as connection:
            return self._signoffs(connection, None, None)

    def config_path(self) -> str:
        """Of the config that the runs come from, for the commands that a page offers."""
        query = select(owners.c.config).where(owners.c.name == self.name)
        with self._database.reading() as connection:
            path = self._database.has(connection, owners) and connection.scalar(query)
        return path.decode(errors="replace") if path else CONFIG

    def damage(self) -> list[str]:
        """What has been passed over since this was last asked."""
        found, self._warned = sorted(self._warned), set()
        return found

    @contextmanager
    def _unless_damaged(self) -> Iterator[None]:
        try:
            yield
        except Damaged as error:
            self._pass_over(error)

    def _pass_over(self, damage: Damaged) -> None:
        if (message := str(damage)) not in self._warned:
            self._warned.add(message)
            log.warning("%s", message)

    def _between(self, since: date | None, until: date | None) -> ColumnElement[bool]:
        dates = runs.c.as_of.between(since or date.min, until or date.max)
        return dates & (runs.c.name == self.name)

    def _current(self, since: date | None = None, until: date | None = None) -> ColumnElement[bool]:
        """Each date's latest revision."""
        return self._between(since, until) & ~_IS_REPLACED

    def _newest(self, *columns: ColumnElement[Any]) -> Select:
        query = select(*columns).where(runs.c.name == self.name)
        return query.order_by(runs.c.as_of.desc(), runs.c.revision.desc())

    def _id_of(self, connection: Connection, label: str | date) -> int:
        query = self._newest(runs.c.id).limit(1)
        if label != "latest":
            as_of, revision = _parse_label(str(label))
            query = query.where(runs.c.as_of == as_of)
            if revision is not None:
                query = query.where(runs.c.revision == revision)
        if (run_id := connection.scalar(query)) is not None:
            return int(run_id)
        recent = connection.execute(self._newest(runs.c.as_of, runs.c.revision).limit(5))
        if labels := ", ".join(f"{as_of}.{revision}" for as_of, revision in recent):
            raise NotStored(f"There is no run {label} of {self.name!r}. The latest are {labels}.")
        raise NotStored(f"The store at {self._database.place} has no run of {self.name!r} yet.")

    def _whole(self, connection: Connection, run_id: int, names: Collection[str] | None) -> Run:
        header = select(*runs.c["as_of", "revision", "record"]).where(runs.c.id == run_id)
        run = header_in(connection.execute(header).one())
        query = select(*results.c["position", "series", "record"]).where(results.c.run_id == run_id)
        rows = sorted(rows_among(connection, query, results.c.series, names))
        self._levels[run.label] = {"var_level": run.var_level, "es_level": run.es_level}
        series = (self._result(name, record, run.label) for _, name, record in rows)
        return self._signed(connection, replace(run, series=tuple(series)))

    def _signed(self, connection: Connection, run: Run) -> Run:
        """With the sign-offs of its date, and those that explain its breaches or may approve."""
        whole = run.portfolio
        breaches = {day.date for day in whole.outcomes if day.breach} if whole else set()
        is_over = bool(whole and any(use.status == "breach" for use in whole.limits))
        reach = run.as_of - timedelta(LONGEST_APPROVAL if is_over or breaches else 0)
        since = min([reach, *(day for day in breaches if isinstance(day, date))])
        bearing = (
            one
            for one in self._signoffs(connection, since, None if breaches else run.as_of)
            if one.as_of == run.as_of
            or breaches.intersection(one.breaches)
            or (is_over and one.approvals and one.as_of < run.as_of)
        )
        return replace(run, signoffs=tuple(bearing))

    def _signoffs(
        self, connection: Connection, since: date | None, until: date | None
    ) -> list[SignOff]:
        if not self._database.has(connection, signoffs):
            return []
        dates = signoffs.c.as_of.between(since or date.min, until or date.max)
        query = select(*signoffs.c["id", "as_of", "record"]).where(signoffs.c.name == self.name)
        found = []
        for row in sorted(connection.execute(query.where(dates))):
            with self._unless_damaged():
                found.append(signoff_in(row))
        return found

    def _result(self, name: str, record: bytes, label: str) -> SeriesResult:
        result = result_in(record, name, label)
        if result.es is None or result.es_level:
            return result
        if label not in self._levels:  # format 1 kept the levels only with the run
            with self._database.reading() as connection:
                self._whole(connection, self._id_of(connection, label), ())
        return replace(result, **self._levels[label])


def _without_contributions(run: Run) -> Run:
    """They would be nearly all of a long history's memory."""

    def bare(book: PortfolioResult) -> PortfolioResult:
        figures = tuple(replace(figure, contributions=()) for figure in book.figures)
        books = tuple(map(bare, book.books))
        details: dict[str, Any] = dict.fromkeys(("positions", "parts", "outcomes", "stress"), ())
        return replace(book, figures=figures, books=books, **details)

    return replace(run, portfolio=run.portfolio and bare(run.portfolio))


def _parse_label(label: str) -> tuple[date, int | None]:
    try:
        if match := _LABEL.fullmatch(label):
            return date.fromisoformat(match[1]), int(match[2]) if match[2] else None
    except ValueError:
        pass
    raise NotStored(
        f"{label!r} names no run. Give `latest`, a date such as 2026-11-23, or a date and "
        "revision such as 2026-11-23.1."
    )
