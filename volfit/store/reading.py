"""Reading the runs of one config name, as records or as DataFrames."""

import logging
import re
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Any, Self

import pandas as pd
from sqlalchemy import ColumnElement, Connection, Select, func, select

from volfit.assessment.records import Inputs, SeriesResult
from volfit.errors import suggestion
from volfit.portfolios.positions import TOTAL
from volfit.store.damage import Damaged, forecasts_in, header_in, intact
from volfit.store.database import Database, NotStored, rows_among
from volfit.store.inputs import InputEntry, block_names, unpack
from volfit.store.records import SERIES_JSON, PortfolioResult, Run
from volfit.store.rows import flat_row, portfolio_row
from volfit.store.schema import blocks, inputs, results, runs

ENTRIES = select(*inputs.c["role", "name", "header", "digests"])
_LABEL = re.compile(r"(\d{4}-\d\d-\d\d)(?:\.(\d{1,9}))?")

log = logging.getLogger(__name__)


class Store:
    """The history of the config called `name`, in a SQLite file or at a PostgreSQL URL.

    One instance may be shared between threads. Where a date has several revisions, the methods
    that span dates use the latest, and pass over a damaged run with a warning in the log.

    Parameters
    ----------
    location : path or URL
    name : str

    Examples
    --------
    >>> store.name
    'fx-desk'
    """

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

    def runs(self) -> pd.DataFrame:
        """A row per run and revision, oldest first, with counts of its series and actions.

        Examples
        --------
        >>> store.runs().index[0]
        '2026-11-20.1'
        """
        names = ("as_of", "revision", "created", "series", "failed", "actions")
        query = select(*runs.c[names]).where(runs.c.name == self.name)
        frame = self._frame(query.order_by(runs.c.as_of, runs.c.revision))
        labels = [f"{row.as_of:%Y-%m-%d}.{row.revision}" for row in frame.itertuples()]
        frame["created"] = pd.to_datetime(frame["created"], utc=True, format="ISO8601")
        return frame.set_index(pd.Index(labels, name="run"))

    def run(self, label: str | date = "latest", series: Collection[str] | None = None) -> Run:
        """One run, whole. A date alone gives its latest revision.

        Parameters
        ----------
        label : str or date, default "latest"
            Or a date, or a date and revision such as "2026-11-23.1".
        series : collection of str, optional
            Read only these series with it.

        Examples
        --------
        >>> len(store.run("2026-11-20", ["USD"]).series)
        1
        """
        with self._database.reading() as connection:
            return self._whole(connection, self._id_of(connection, label), series)

    def table(self, label: str | date = "latest") -> pd.DataFrame:
        """One run by `series`, with the columns of results.csv.

        Parameters
        ----------
        label : str or date, default "latest"
            Or a date, or a date and revision such as "2026-11-23.1".

        Examples
        --------
        >>> store.table().at["USD", "status"]
        'ok'
        """
        rows = [flat_row(result) for result in self.run(label).series]
        return pd.DataFrame(rows, pd.Index([row.pop("series") for row in rows], name="series"))

    def results(self, since: date | None = None, until: date | None = None) -> pd.DataFrame:
        """The status, volatility, VaR and ES of every series: a row per date and series.

        Parameters
        ----------
        since, until : date, optional

        Examples
        --------
        >>> store.results()["series"].nunique()
        8
        """
        names = ("series", "status", "volatility", "var", "es")
        query = select(runs.c.as_of, runs.c.revision, *results.c[names]).join_from(runs, results)
        query = query.where(self._current(since, until))
        return self._frame(query.order_by(runs.c.as_of, results.c.position))

    def history(self, series: str, revisions: bool = False) -> pd.DataFrame:
        """One series over time, by `as_of`, with the columns of results.csv.

        Parameters
        ----------
        series : str
        revisions : bool, default False
            Also give the revisions that were replaced.

        Examples
        --------
        >>> len(store.history("USD"))
        2
        """
        self.require_series(series)
        rows = [
            {"as_of": as_of, "revision": revision, **flat_row(result)}
            for as_of, revision, result in self.past_results(series, revisions=revisions)
        ]
        index = pd.DatetimeIndex([row.pop("as_of") for row in rows], name="as_of")
        return pd.DataFrame(rows, index).drop(columns="series", errors="ignore")

    def portfolio_history(self, revisions: bool = False, book: str = TOTAL) -> pd.DataFrame:
        """The portfolio over time, by `as_of`: its VaR and ES in money, its P&L and its score.

        Parameters
        ----------
        revisions : bool, default False
            Also give the revisions that were replaced.
        book : str, default "total"

        Examples
        --------
        >>> store.portfolio_history()["scored_days"].tolist()
        [nan, 1.0]
        """
        past = self.past_portfolios(revisions, book)
        rows = [{"revision": run.revision, **portfolio_row(run, book)} for run in past]
        return pd.DataFrame(rows, pd.DatetimeIndex([run.as_of for run in past], name="as_of"))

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

    def inputs(self, run: Run, names: Collection[str] | None = None) -> Inputs:
        """The quotes and files that a run saw, or those of them with these names.

        Parameters
        ----------
        run : Run
        names : collection of str, optional

        Examples
        --------
        >>> store.inputs(store.run()).series["USD"].kind
        'price'
        """
        with self._database.reading() as connection:
            query = ENTRIES.where(inputs.c.run_id == self._id_of(connection, run.label))
            entries = [
                InputEntry(*row) for row in rows_among(connection, query, inputs.c.name, names)
            ]
            with intact(run.label, "the list of its data"):
                digests = {digest for entry in entries for digest in block_names(entry.digests)}
            found = rows_among(connection, select(blocks), blocks.c.digest, digests)
            contents = {row.digest: row.content for row in found}
        place = {result.series: i for i, result in enumerate(run.series)}
        return unpack(
            sorted(entries, key=lambda entry: place.get(entry.name, 0)), contents, run.label
        )

    def run_before(self, as_of: date, series: Collection[str] | None = None) -> Run | None:
        """The run for the latest date before this one, with all its series or only these."""
        query = self._newest(runs.c.id).where(self._current(), runs.c.as_of < as_of)
        with self._database.reading() as connection:
            for run_id in connection.scalars(query).all():
                with self._unless_damaged():
                    return self._whole(connection, run_id, series)
        return None

    def forecasts_before(self, as_of: date, count: int) -> Iterator[dict[str, Any]]:
        """The one-day VaRs of the `count` latest dates before this one, newest first."""
        query = self._newest(*runs.c["as_of", "revision", "forecasts"])
        query = query.where(self._current(), runs.c.as_of < as_of).limit(count)
        with self._database.reading() as connection:
            rows = connection.execute(query).all()
        for row in rows:
            with self._unless_damaged():
                yield forecasts_in(row)

    def damage(self) -> list[str]:
        """What has been passed over since this was last asked."""
        found, self._warned = sorted(self._warned), set()
        return found

    @contextmanager
    def _unless_damaged(self) -> Iterator[None]:
        try:
            yield
        except Damaged as error:
            if (message := str(error)) not in self._warned:
                self._warned.add(message)
                log.warning("%s", message)

    def _between(self, since: date | None, until: date | None) -> ColumnElement[bool]:
        dates = runs.c.as_of.between(since or date.min, until or date.max)
        return dates & (runs.c.name == self.name)

    def _current(self, since: date | None = None, until: date | None = None) -> ColumnElement[bool]:
        """Each date's latest revision, which is the one with the highest id."""
        latest = select(func.max(runs.c.id)).where(self._between(since, until))
        return runs.c.id.in_(latest.group_by(runs.c.as_of).correlate(None))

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
        return replace(run, series=tuple(series))

    def _result(self, name: str, record: bytes, label: str) -> SeriesResult:
        with intact(label, f"the result of {name!r}"):
            result = SERIES_JSON.validate_json(zlib.decompress(record))
        if result.es is None or result.es_level:
            return result
        if label not in self._levels:  # format 1 kept the levels only with the run
            self.run(label, series=())
        return replace(result, **self._levels[label])

    def _frame(self, query: Select) -> pd.DataFrame:
        with self._database.reading() as connection:
            found = connection.execute(query)
            frame = pd.DataFrame(found.all(), columns=list(found.keys()))
        return frame.assign(as_of=pd.to_datetime(frame["as_of"]))


def _without_contributions(run: Run) -> Run:
    """They would be nearly all of a long history's memory."""

    def bare(book: PortfolioResult) -> PortfolioResult:
        figures = tuple(replace(figure, contributions=()) for figure in book.figures)
        books = tuple(map(bare, book.books))
        return replace(book, figures=figures, books=books, positions=(), outcomes=(), stress=())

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
