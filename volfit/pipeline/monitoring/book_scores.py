"""How each book's published VaRs have fared, against the P&L of their own day's positions."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date, timedelta
from functools import cache, partial

import numpy as np

from volfit.arrays import Array
from volfit.assessment.jobs import Work
from volfit.assessment.records import Day, Score, ScoredDay
from volfit.assessment.windows import usable_window
from volfit.calendars import is_weekend
from volfit.pipeline.monitoring.revalued import revalued
from volfit.pipeline.monitoring.scores import zone_of
from volfit.portfolios.calendar import Daily, calendar, has_weekends
from volfit.portfolios.market import Market
from volfit.portfolios.positions import members_of
from volfit.portfolios.scenarios import Scenarios
from volfit.store.forecasts import BookForecasts
from volfit.store.records import PortfolioResult


def with_scores(
    whole: PortfolioResult, published: Sequence[BookForecasts], work: Work, market: Market
) -> PortfolioResult:
    if not published or not work.jobs:
        return whole
    plain = [held for held in published[::-1] if held.var]
    found = [*_HeldReturns(plain, work).outcomes(plain)] if plain else []
    dated = any(job.quotes.dated for job in work.jobs)
    met: dict[str, dict[int, tuple[float, float, bool]]] = defaultdict(dict)
    for book, day, realised, var in (*found, *revalued(published[::-1], market)):
        met[book][day] = realised, var, -realised > var  # of a repeated forecast, the newest counts

    @cache
    def date_of(day: int) -> Day:
        return date(1970, 1, 1) + timedelta(day) if dated else day

    def scored(book: PortfolioResult) -> PortfolioResult:
        if not (own := met.get(book.book)):
            return book
        outcomes = tuple(ScoredDay(date_of(day), *own[day]) for day in sorted(own))
        breaches, last = np.array([day.breach for day in outcomes]), outcomes[-1]
        latest = last if last.date == (book.last_date or last.date) else None
        zone = zone_of(breaches, work.plan.risk.level)
        score = Score("long", len(own), int(breaches.sum()), zone, latest)
        return replace(book, score=score, outcomes=outcomes)

    return replace(scored(whole), books=tuple(map(scored, whole.books)))


class _HeldReturns:
    """The returns of every series that was held, since the first of the forecasts."""

    def __init__(self, published: Sequence[BookForecasts], work: Work) -> None:
        lists = {id(held.instruments): held.instruments for held in published}
        every = {one: row for row, one in enumerate(set().union(*lists.values()))}
        self._rows = {key: np.array([every[one] for one in own], int) for key, own in lists.items()}
        self._instruments, names = list(every), {name for one in every for name in one.series}
        since = min(made_on for held in published for made_on, _ in held.var.values())
        self._series: dict[str, Daily] = {}
        volatility, self.dated = {}, True
        for job in (job for job in work.jobs if job.quotes.name in names):
            checked = usable_window(job.quotes, work.plan.as_of, job.recipe)
            if checked.status != "failed":
                days, self.dated = checked.dates.view(np.int64), job.quotes.dated
                own = Daily(days, checked.values, self.dated)
                self._series[job.quotes.name] = own.since(since)
                volatility[job.quotes.name] = checked.values.std()
        # An instrument trades when its own series does. One that has since gone never does.
        gone = Daily(np.empty(0, np.int64), np.empty(0), self.dated)
        firsts = [next(iter(one.series), "") for one in every]
        self._own = [self._series.get(name, gone) for name in firsts]
        self._volatility = np.array([volatility.get(name, 0.0) for name in firsts])
        self._seven_day = np.array([is_weekend(own.days).any() for own in self._own], bool)
        self._calendars: dict[tuple[bytes, bool], Array] = {}
        self._memberships: dict[tuple, dict[str, Array]] = {}  # the last, which seldom changes

    def _members(self, held: BookForecasts) -> dict[str, Array]:
        """The places of each book's positions."""
        books = held.positions["book"]
        if (key := (tuple(held.books), books.tobytes())) not in self._memberships:
            members = members_of(held.books)
            self._memberships = {
                key: {name: np.flatnonzero(np.isin(books, own)) for name, own in members.items()}
            }
        return self._memberships[key]

    def outcomes(
        self, published: Sequence[BookForecasts]
    ) -> Iterator[tuple[str, int, float, float]]:
        """For each forecast: its book, that book's next day, its P&L up to then, and the VaR."""
        met, spans = [], dict[tuple[int, int], int]()
        for held in published:
            instruments = self._rows[id(held.instruments)][held.positions["instrument"]]
            for book, places in self._members(held).items():
                if book in held.var:
                    (made_on, var), rows = held.var[book], instruments[places]
                    days = self._days(rows, sizes := held.positions["size"][places])
                    if (place := days.searchsorted(made_on, "right")) < days.size:
                        span = spans.setdefault((made_on, int(days[place])), len(spans))
                        met.append((book, int(days[place]), var, span, rows, sizes))
        if met:
            scenarios = Scenarios(partial(self._moves, np.array(list(spans))), len(spans), 1)
            unit_pnl = np.transpose([scenarios.pnl(one) for one in self._instruments])
            for book, day, var, span, rows, sizes in met:
                if not np.isnan(realised := float(sizes @ unit_pnl[span, rows])):
                    yield book, day, realised, var

    def _days(self, rows: Array, sizes: Array) -> Array:
        risks = np.abs(sizes) * self._volatility[rows]
        if (
            key := (rows.tobytes(), has_weekends(self._seven_day[rows], risks))
        ) not in self._calendars:
            self._calendars[key] = calendar([self._own[row] for row in rows], risks)
        return self._calendars[key]

    def _moves(self, spans: Array, name: str) -> Array:
        """From the close of each span's first day to that of its last."""
        if name not in self._series:
            return np.full(len(spans), np.nan)
        days, values, _ = self._series[name]
        starts, stops = days.searchsorted(spans, "right").T
        # Each span's own sum, whose rounding does not depend on how far back the runs go.
        sums = np.add.reduceat(np.append(values, 0), np.ravel([starts, stops], "F"))[::2]
        return np.where(stops > starts, sums, 0)
