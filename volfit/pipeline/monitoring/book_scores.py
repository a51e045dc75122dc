"""How each book's published VaRs have fared, against the P&L of their own day's positions."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from volfit.arrays import Array
from volfit.assessment.jobs import Work
from volfit.assessment.records import Outcome, Score
from volfit.assessment.windows import checked_window
from volfit.pipeline.monitoring.scores import zone_of
from volfit.portfolios.positions import Exposures, Instrument, Position, members_of
from volfit.portfolios.weekends import are_book_days
from volfit.store.records import PortfolioResult


@dataclass(frozen=True)
class Held:
    """A run's one-day VaRs, and its positions by column."""

    var: Mapping[str, tuple[int, float]]  # by book: the day that it was made on, and the VaR
    books: Sequence[str]
    instruments: Sequence[Instrument]
    book: Array
    instrument: Array
    size: Array


def portfolios_of(forecasts: Iterable[Mapping[str, Any]], level: float) -> list[Held]:
    """Earlier runs' at this level, newest first."""
    found: list[Held] = []
    written, instruments = None, []
    for run in forecasts:
        if run["level"] == level and (books := run.get("books")) and books["var"]:
            if books["instruments"] != written:  # seldom, from day to day
                written = books["instruments"]
                instruments = [Instrument(*each) for each in written]
            book, instrument = (np.array(books[key], int) for key in ("book", "instrument"))
            sizes = np.array(books["size"], float)
            found.append(Held(books["var"], books["books"], instruments, book, instrument, sizes))
    return found


def with_scores(whole: PortfolioResult, published: Sequence[Held], work: Work) -> PortfolioResult:
    if not published or not work.jobs:
        return whole
    moves = _Moves(published, work)
    met: dict[str, dict[int, tuple[float, float, bool]]] = defaultdict(dict)
    for held in reversed(published):  # of a repeated forecast, the newest counts
        for book, day, realised in moves.outcomes(held):
            var = held.var[book][1]
            met[book][day] = realised, var, -realised > var

    def scored(book: PortfolioResult) -> PortfolioResult:
        if not (own := met.get(book.book)):
            return book
        breaches, last = np.array([breach for *_, breach in own.values()]), max(own)
        when = np.datetime64(last, "D").item() if moves.dated else last
        latest = Outcome(when, *own[last]) if when == (book.last_date or when) else None
        zone = zone_of(breaches, work.plan.risk.level)
        return replace(book, score=Score("long", len(own), int(breaches.sum()), zone, latest))

    return replace(scored(whole), books=tuple(map(scored, whole.books)))


class _Moves:
    """The returns of every series that was held, since the first of the forecasts."""

    def __init__(self, published: Sequence[Held], work: Work) -> None:
        lists = {id(held.instruments): held.instruments for held in published}.values()
        names = {name for one in set().union(*lists) for name in one.factors}
        since = min(made_on for held in published for made_on, _ in held.var.values())
        found, self.dated = {}, True
        for job in (job for job in work.jobs if job.quotes.name in names):
            checked = checked_window(job.quotes, work.plan.as_of, job.recipe)
            if checked.status != "failed":
                days, self.dated = checked.dates.view(np.int64), job.quotes.dated
                new = days > since
                found[job.quotes.name] = days[new], checked.values[new], checked.values.std()
        owns = (own for own, *_ in found.values())
        self._days = np.unique(np.concatenate([np.empty(0, np.int64), *owns]))
        self._row_of: dict[Any, int] = {name: row for row, name in enumerate(found)}
        # One more row, for the series that have since gone or failed.
        self._returns = np.zeros((len(found) + 1, self._days.size))
        self._traded = np.zeros(self._returns.shape, bool)
        self._volatility = np.array([*(each[2] for each in found.values()), np.nan])
        for row, (own, values, _) in enumerate(found.values()):
            places = self._days.searchsorted(own)
            self._returns[row, places], self._traded[row, places] = values, True
        self._returns[-1] = np.nan
        self._layouts: dict[int, tuple[Exposures, Array, Array]] = {}

    def _layout(self, instruments: Sequence[Instrument]) -> tuple[Exposures, Array, Array]:
        """A size of 1 in each; the rows of their factors; and the row of each one's own series."""
        if id(instruments) not in self._layouts:
            units = Exposures([Position("", one, 1.0) for one in instruments])
            own = [next(iter(one.factors), None) for one in instruments]
            rows = (
                np.array([self._row_of.get(name, -1) for name in names], int)
                for names in (units.factors, own)
            )
            self._layouts[id(instruments)] = units, next(rows), next(rows)
        return self._layouts[id(instruments)]

    def outcomes(self, held: Held) -> Iterator[tuple[str, int, float]]:
        """For each book, its next day and its P&L up to then."""
        units, rows, own = self._layout(held.instruments)
        unit_pnl: dict[tuple[int, int], Array] = {}
        for book, within in members_of(held.books).items():
            if book not in held.var:
                continue
            is_within = np.zeros(len(held.books), bool)
            is_within[within] = True
            instruments, sizes = (x[is_within[held.book]] for x in (held.instrument, held.size))
            first = int(self._days.searchsorted(held.var[book][0], "right"))
            if (last := self._next_day(first, own[instruments], sizes)) is None:
                continue
            if (first, last) not in unit_pnl:
                moves = self._returns[rows, first : last + 1].sum(axis=1, keepdims=True)
                unit_pnl[first, last] = units.pnl(moves)[:, 0]
            if not np.isnan(realised := float(sizes @ unit_pnl[first, last][instruments])):
                yield book, int(self._days[last]), realised

    def _next_day(self, first: int, rows: Array, sizes: Array) -> int | None:
        risks = np.nan_to_num(np.abs(sizes) * self._volatility[rows])
        for place in range(first, self._days.size):
            traded = self._traded[rows, place]
            if traded.any() and (
                not self.dated or are_book_days(self._days[place], risks @ traded, risks.sum())
            ):
                return place
        return None
