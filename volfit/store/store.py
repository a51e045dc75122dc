"""A config's history as users read it: whole runs, their inputs, and DataFrames."""

from collections.abc import Collection
from datetime import date

import numpy as np
import pandas as pd
from sqlalchemy import Select, select

from volfit.assessment.records import Inputs
from volfit.portfolios.positions import TOTAL
from volfit.store.damage import intact
from volfit.store.database import rows_among
from volfit.store.inputs import InputEntry, block_names, unpack
from volfit.store.reading import ENTRIES, Reader
from volfit.store.records import Run
from volfit.store.rows import book_rows, flat_row, series_rows
from volfit.store.schema import blocks, inputs, results, runs


class Store(Reader):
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

    def __repr__(self) -> str:
        return f"Store of {self.name} at {self._database.place}"

    def runs(self) -> pd.DataFrame:
        """A row per run and revision, oldest first, with counts of its series and actions.

        A run that is signed has `signed_by`, and only the actions that the sign-off left open.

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
        last = {signoff.run: signoff for signoff in self.signoffs()}
        frame["signed_by"] = [last[label].by if label in last else "" for label in labels]
        for place in np.flatnonzero(frame["signed_by"]):
            frame.loc[place, "actions"] = len(last[labels[place]].still_open)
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
        rows = series_rows(self.past_results(series, revisions=revisions))
        return _by_date(rows).drop(columns="series", errors="ignore")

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
        return _by_date(book_rows(self.past_portfolios(revisions, book), book))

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

    def correction_before(self, run: Run) -> str | None:
        """The label of an earlier date's revision that has since changed quotes which this run saw.

        Parameters
        ----------
        run : Run

        Examples
        --------
        >>> store.correction_before(store.run()) is None
        True
        """
        with self._database.reading() as connection:
            since = runs.c.id > self._id_of(connection, run.label), runs.c.revision > 1
            # Asked by name and date, the database would walk the whole history.
            later = connection.execute(select(runs.c.name, runs.c.as_of).where(*since)).all()
        if not (days := [day for name, day in later if name == self.name and day < run.as_of]):
            return None
        corrected = self.run(day := max(days), series=())
        now, seen = self.inputs(corrected).series, self.inputs(run).series
        for name in now.keys() & seen.keys():
            if not np.array_equal(now[name].values, seen[name].until(day).values):
                return corrected.label
        return None

    def _frame(self, query: Select) -> pd.DataFrame:
        with self._database.reading() as connection:
            found = connection.execute(query)
            frame = pd.DataFrame(found.all(), columns=list(found.keys()))
        return frame.assign(as_of=pd.to_datetime(frame["as_of"]))


def _by_date(rows: list[dict[str, object]]) -> pd.DataFrame:
    return pd.DataFrame(rows, pd.DatetimeIndex([row.pop("as_of") for row in rows], name="as_of"))
