"""How each book's published VaRs have fared, against the P&L of their own day's positions."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from volfit.arrays import Array
from volfit.assessment.jobs import Work
from volfit.assessment.records import Score, ScoredDay
from volfit.assessment.windows import checked_window
from volfit.pipeline.monitoring.scores import zone_of
from volfit.portfolios.positions import Exposures, Instrument, Position, members_of
from volfit.portfolios.weekends import are_book_days
from volfit.store.forecasts import BookForecasts
from volfit.store.records import PortfolioResult


def with_scores(
    whole: PortfolioResult, published: Sequence[BookForecasts], work: Work
) -> PortfolioResult:
    if not published or not work.jobs:
        return whole
    moves = _HeldReturns(published, work)
    met: dict[str, dict[int, tuple[float, float, bool]]] = defaultdict(dict)
    for held in reversed(published):  # of a repeated forecast, the newest counts
        for book, day, realised in moves.outcomes(held):
            var = held.var[book][1]
            met[book][day] = realised, var, -realised > var

    def outcome(book: PortfolioResult, day: int) -> ScoredDay:
        return ScoredDay(
            np.datetime64(day, "D").item() if moves.dated else day, *met[book.book][day]
        )

    def scored(book: PortfolioResult) -> PortfolioResult:
        if not (own := met.get(book.book)):
            return book
        breaches, last = np.array([breach for *_, breach in own.values()]), outcome(book, max(own))
        latest = last if last.date == (book.last_date or last.date) else None
        zone = zone_of(breaches, work.plan.risk.level)
        return replace(book, score=Score("long", len(own), int(breaches.sum()), zone, latest))

    outcomes = tuple(outcome(whole, day) for day in sorted(met[whole.book]))
    return replace(scored(whole), books=tuple(map(scored, whole.books)), outcomes=outcomes)


class _HeldReturns:
    """The returns of every series that was held, since the first of the forecasts."""

    def __init__(self, published: Sequence[BookForecasts], work: Work) -> None:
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
        self._volatility = np.array([*(each[2] for each in found.values()), 0.0])
        for row, (own, values, _) in enumerate(found.values()):
            places = self._days.searchsorted(own)
            self._returns[row, places], self._traded[row, places] = values, True
        self._returns[-1] = np.nan
        self._memberships: dict[tuple, dict[str, Array]] = {}  # the last, which seldom changes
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

    def _members(self, held: BookForecasts) -> dict[str, Array]:
        """The places of each book's positions."""
        books = held.positions["book"]
        if (key := (tuple(held.books), books.tobytes())) not in self._memberships:
            members = members_of(held.books)
            self._memberships = {
                key: {name: np.flatnonzero(np.isin(books, own)) for name, own in members.items()}
            }
        return self._memberships[key]

    def outcomes(self, held: BookForecasts) -> Iterator[tuple[str, int, float]]:
        """For each book, its next day and its P&L up to then."""
        units, rows, own = self._layout(held.instruments)
        unit_pnl: dict[tuple[int, int], Array] = {}
        every_instrument, every_size = held.positions["instrument"], held.positions["size"]
        for book, places in self._members(held).items():
            if book not in held.var:
                continue
            instruments, sizes = every_instrument[places], every_size[places]
            first = int(self._days.searchsorted(held.var[book][0], "right"))
            if (last := self._next_day(first, own[instruments], sizes)) is None:
                continue
            if (first, last) not in unit_pnl:
                moves = self._returns[rows, first : last + 1].sum(axis=1, keepdims=True)
                unit_pnl[first, last] = units.pnl(moves)[:, 0]
            if not np.isnan(realised := float(sizes @ unit_pnl[first, last][instruments])):
                yield book, int(self._days[last]), realised

    def _next_day(self, first: int, rows: Array, sizes: Array) -> int | None:
        for place in range(first, self._days.size):
            if (traded := self._traded[rows, place]).any():
                risks = np.abs(sizes) * self._volatility[rows]
                day = int(self._days[place])
                if not self.dated or are_book_days(day, risks @ traded, risks.sum()):
                    return place
        return None
