"""Books held through the past. Each day has one set of scenarios, as a run would have made it."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from math import nan
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from volfit.arrays import Array
from volfit.backtesting.entry import tests_of
from volfit.backtesting.forecasts import COLUMNS, STATUSES
from volfit.backtesting.legs import Leg, own_designs
from volfit.backtesting.result import Backtest
from volfit.errors import InputError, VolfitError, listing
from volfit.flags import Flag
from volfit.ingest.series.quotes import index_of
from volfit.options.backtest import FEWEST_TESTED, Design
from volfit.portfolios.book import Book
from volfit.portfolios.calendar import Daily, aligned, calendar, require_one_frequency
from volfit.portfolios.joint import JointForecast
from volfit.portfolios.marks import Marks
from volfit.portfolios.measures import backtest_figures, by_delta_alone
from volfit.portfolios.positions import Exposures
from volfit.portfolios.scenarios import Scenarios
from volfit.risk import RiskSpec
from volfit.risk.history import changes

T = TypeVar("T")


def backtest_books(
    legs: Mapping[Any, Leg],
    books: Sequence[Exposures],
    desk: Exposures,
    design: Design,
    spec: RiskSpec,
    marks: Marks,
) -> list[Backtest | VolfitError]:
    """A forecast of the spec's horizon is made once in each of the design's.

    There is a leg for each series of the `desk`, which the books are parts of. Its instruments
    stand as they would have on each day, by the `marks` of then.
    """
    designs = own_designs({name: len(leg.returns) for name, leg in legs.items()}, design)
    records = [_attempt(partial(_Record, held, legs, designs, design, spec)) for held in books]
    due = defaultdict(list)
    for record in (record for record in records if isinstance(record, _Record)):
        for period, day in enumerate(record.as_of.tolist()):
            due[day].append((record, period))
    days = np.array(sorted(due), int)
    ready = {n: leg for n, leg in legs.items() if len(leg.returns) > designs[n].shortest}
    if _attempt(partial(require_one_frequency, {n: leg.daily for n, leg in ready.items()})):
        # Such series cannot share scenarios, so each book that can makes its own, as in a run.
        return [
            backtest_books({n: legs[n] for n in held.series}, [held], held, design, spec, marks)[0]
            if isinstance(record, _Record)
            else record
            for held, record in zip(books, records, strict=True)
        ]
    rolled = (leg.factors(designs[name], days) for name, leg in ready.items())
    try:
        for day, today in zip(days.tolist(), zip(*rolled, strict=True), strict=False):
            factors = {n: factor for n, (_, factor) in zip(ready, today, strict=True) if factor}
            faults = {n: mark for n, (mark, _) in zip(ready, today, strict=True) if mark != "ok"}
            joint = JointForecast(factors, partial(_until, legs, day))
            then, is_whole = marks.then(day), len(factors) == len(desk.series)
            whole = Book(desk.on(then), joint) if is_whole else None
            books_then = [
                (
                    record,
                    period,
                    whole.held if whole and record.held is desk else record.held.on(then),
                )
                for record, period in due[day]
            ]
            _forecast(books_then, joint, whole, faults, spec)
    except VolfitError as error:
        return [error if isinstance(record, _Record) else record for record in records]
    return [_attempt(r.backtest) if isinstance(r, _Record) else r for r in records]


def _attempt(work: Callable[[], T]) -> T | VolfitError:
    try:
        return work()
    except VolfitError as error:
        return error


def _until(legs: Mapping[Any, Leg], day: int, name: Any) -> Daily:
    return legs[name].daily.until(day)


class _Record:
    """One book's periods, and what was forecast for each."""

    def __init__(
        self,
        held: Exposures,
        legs: Mapping[Any, Leg],
        designs: Mapping[Any, Design],
        design: Design,
        spec: RiskSpec,
    ) -> None:
        if not held.series:
            raise InputError("There is no position to backtest: every amount is zero.")
        self.held, self.legs = held, {name: legs[name] for name in held.series}
        self._design, self._spec = design, spec
        days, first = self._days([designs[name].shortest for name in held.series])
        self._flags = [*by_delta_alone(held, spec)]
        if short := [str(n) for n in held.series if designs[n].shortest < design.shortest]:
            message = (
                f"There is too little history of {listing(short)} for the window, so the fits "
                f"take what there is, as in a run, and {days.size - first:,} days are tested."
            )
            self._flags.append(Flag("short_history", message))
        starts = np.arange(first, days.size - spec.horizon + 1, design.horizon)
        self.as_of, self._ends = days[starts - 1], days[starts + spec.horizon - 1]
        moves = changes(aligned([leg.daily for leg in self.legs.values()], days)[0], spec.horizon)
        self.moves = moves[:, starts]
        self.realised = held.total(Scenarios.of(held.series, self.moves, spec.horizon))
        self.figures = np.full((6, starts.size), nan)  # var, es_var, es, pit, mean and volatility
        self.status = np.full(starts.size, "failed", object)
        self.fewest: int | None = None  # scenarios, behind any forecast
        self.latest: Book | None = None

    def _days(self, windows: Sequence[int]) -> tuple[Array, int]:
        """Its days while all its series go on, and the place of the first that all can forecast."""
        series, design = [leg.daily for leg in self.legs.values()], self._design
        for name, own, window in zip(self.legs, series, windows, strict=True):
            if own.days.size <= window:
                raise InputError(
                    f"{name!r} has {own.days.size:,} returns, and a backtest takes a window of "
                    f"{window:,} and more after it. Give a shorter `window`, or a `min_window` "
                    "that it can start from."
                )
        require_one_frequency(dict(zip(self.legs, series, strict=True)))
        # Of the first window, so that no later day decides which days are forecast.
        first_windows = [own.part(slice(size)) for own, size in zip(series, windows, strict=True)]
        risks = self.held.shares(np.array([own.values.std() for own in first_windows]))
        days = calendar(series, risks)
        days = days[days <= min(own.days[-1] for own in series)]
        ready = int(days.searchsorted(max(own.days[-1] for own in first_windows))) + 1
        first = max(ready, days.size - (design.days or days.size))
        if days.size - first < (
            needed := (FEWEST_TESTED - 1) * design.horizon + self._spec.horizon
        ):
            raise InputError(
                f"The positions' series all have a window on only {days.size - first:,} days, and "
                f"this backtest takes {needed:,}. Give a shorter `window`, or more `days`."
            )
        return days, first

    def backtest(self) -> Backtest:
        leg, spec, design = next(iter(self.legs.values())), self._spec, self._design
        var, es_var, es, pit, mean, volatility = self.figures
        status = pd.Categorical(np.where(np.isnan(var), "failed", self.status), STATUSES)
        as_of, ends = (index_of(days, leg.daily.dated) for days in (self.as_of, self._ends))
        columns = as_of, volatility, var, es, self.realised, -self.realised > var, status
        table = pd.DataFrame(dict(zip(COLUMNS, (*columns, mean, es_var, pit), strict=True)), ends)
        table = table.rename_axis(leg.returns.index.name)
        labels = {each.label for each in self.legs.values()}
        label = labels.pop() if len(labels) == 1 else ""
        tests = tests_of(spec, design, table)
        found = Backtest.of(None, label, spec, design, table, tests, self.fewest)
        latest = self.latest.flags if self.latest else ()
        return replace(found, flags=(*found.flags, *latest, *self._flags))


def _forecast(
    due: Sequence[tuple[_Record, int, Exposures]],
    joint: JointForecast,
    whole: Book | None,
    faults: Mapping[Any, str],
    spec: RiskSpec,
) -> None:
    """Books with as many scenarios are measured together."""
    alike = defaultdict(list)
    for record, period, held in due:
        own = (mark for name, mark in faults.items() if name in record.legs)
        if (status := max(own, key=STATUSES.index, default="ok")) == "failed":
            continue
        book = whole if whole and held is whole.held else Book(held, joint, whole)
        record.status[period], record.latest = status, book
        record.fewest = min(record.fewest or joint.days.size, joint.days.size)
        pnl = held.total(book.scenarios(spec))
        if held is not record.held:
            moves = Scenarios.of(held.series, record.moves[:, [period]], spec.horizon)
            record.realised[period] = held.total(moves)[0]
        alike[pnl.size].append((record, period, pnl, record.realised[period]))
    for group in alike.values():
        records, periods, pnl, realised = zip(*group, strict=True)
        every = np.array(pnl)
        mean = every.sum(axis=1) / every.shape[1]
        volatility = np.sqrt(np.abs(np.vecdot(every, every) / every.shape[1] - mean**2))
        figures = np.vstack([backtest_figures(spec, every, np.array(realised)), mean, volatility])
        for record, period, own in zip(records, periods, figures.T, strict=True):
            record.figures[:, period] = own
