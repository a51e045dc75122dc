"""Books held through the past. Each day has one set of scenarios, as a run would have made it."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from math import nan
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from volfit.arrays import Array
from volfit.backtesting.entry import tests_of
from volfit.backtesting.forecasts import COLUMNS, STATUSES
from volfit.backtesting.result import Backtest
from volfit.errors import InputError, VolfitError, listing
from volfit.flags import Flag
from volfit.forecasting.rolling import Forecasts, Roll
from volfit.ingest.series.quotes import index_of
from volfit.options.backtest import BASEL_DAYS, FEWEST_TESTED, Design
from volfit.options.rules import Rules
from volfit.portfolios.book import Book
from volfit.portfolios.calendar import Daily, aligned, calendar, changes, require_one_frequency
from volfit.portfolios.factors import Factor
from volfit.portfolios.joint import JointForecast
from volfit.portfolios.market import series_flag
from volfit.portfolios.measures import PortfolioSpec, backtest_figures
from volfit.portfolios.positions import Exposures
from volfit.portfolios.scenarios import Scenarios

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Leg:
    """A held series, and how it is forecast."""

    returns: pd.Series
    label: str
    roll: Roll
    is_stale: bool = False

    @cached_property
    def daily(self) -> Daily:
        return Daily.of(self.returns)


def backtest_books(
    legs: Mapping[Any, Leg],
    books: Sequence[Exposures],
    desk: Exposures,
    design: Design,
    spec: PortfolioSpec,
) -> list[Backtest | VolfitError]:
    """A forecast of the spec's horizon is made once in each of the design's.

    There is a leg for each series of the `desk`, which the books are parts of.
    """
    designs = _own_designs({name: len(leg.returns) for name, leg in legs.items()}, design)
    records = [_attempt(partial(_Record, held, legs, designs, design, spec)) for held in books]
    tested = [record for record in records if isinstance(record, _Record)]
    due = defaultdict(list)
    for record in tested:
        for period, day in enumerate(record.as_of.tolist()):
            due[day].append((record, period))
    days = np.array(sorted(due), int)
    ready = {n: leg for n, leg in legs.items() if len(leg.returns) > designs[n].shortest}
    if _attempt(partial(require_one_frequency, {n: leg.daily for n, leg in ready.items()})):
        # Such series cannot share scenarios, so each book that can makes its own, as in a run.
        return [
            backtest_books({n: legs[n] for n in held.series}, [held], held, design, spec)[0]
            if isinstance(record, _Record)
            else record
            for held, record in zip(books, records, strict=True)
        ]
    rolled = (_factors(leg, designs[name], days) for name, leg in ready.items())
    try:
        for day, today in zip(days.tolist(), zip(*rolled, strict=True), strict=False):
            factors = {n: factor for n, (factor, _) in zip(ready, today, strict=True) if factor}
            marks = {n: mark for n, (_, mark) in zip(ready, today, strict=True) if mark != "ok"}
            joint = JointForecast(factors, partial(_until, legs, day))
            whole = Book(desk, joint) if len(factors) == len(desk.series) else None
            _forecast(due[day], joint, whole, marks, spec)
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
        spec: PortfolioSpec,
    ) -> None:
        if not held.series:
            raise InputError("There is no position to backtest: every amount is zero.")
        self.held, self.legs = held, {name: legs[name] for name in held.series}
        self._design, self._spec = design, spec
        self._short = [str(n) for n in held.series if designs[n].shortest < design.shortest]
        days, first = self._days([designs[name].shortest for name in held.series])
        starts = np.arange(first, days.size - spec.horizon + 1, design.horizon)
        if starts.size < FEWEST_TESTED:
            raise InputError(
                f"Too few days are forecast for a horizon of {spec.horizon:,}: raise `days`."
            )
        self.as_of, self._ends, self._tested = (
            days[starts - 1],
            days[starts + spec.horizon - 1],
            days.size - first,
        )
        moves = changes(aligned([leg.daily for leg in self.legs.values()], days)[0], spec.horizon)
        self.realised = held.total(Scenarios.of(held.series, moves[:, starts], spec.horizon))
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
        if days.size - first < FEWEST_TESTED * design.horizon:
            raise InputError(
                f"The positions' series all have a window on only {days.size - first:,} days, and "
                f"a backtest takes {FEWEST_TESTED * design.horizon:,}. Give a shorter `window`."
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
        found = Backtest.of(
            None, label, spec, design, table, tests_of(spec, design, table), self.fewest
        )
        return replace(found, flags=(*found.flags, *self._flags()))

    def _flags(self) -> Iterator[Flag]:
        if stale := [str(name) for name, leg in self.legs.items() if leg.is_stale]:
            yield series_flag("stale", stale)
        yield from self.latest.flags if self.latest else ()
        if self._short:
            yield Flag(
                "short_history",
                f"There is too little history of {listing(self._short)} for the window, so the "
                f"fits take what there is, as in a run, and {self._tested:,} days are tested.",
            )


def _forecast(
    due: Sequence[tuple[_Record, int]],
    joint: JointForecast,
    whole: Book | None,
    marks: Mapping[Any, str],
    spec: PortfolioSpec,
) -> None:
    """Books with as many scenarios are measured together."""
    alike = defaultdict(list)
    for record, period in due:
        own = (mark for name, mark in marks.items() if name in record.legs)
        if (status := max(own, key=STATUSES.index, default="ok")) == "failed":
            continue
        book = whole if whole and record.held is whole.held else Book(record.held, joint, whole)
        record.status[period], record.latest = status, book
        record.fewest = min(record.fewest or joint.days.size, joint.days.size)
        pnl = record.held.total(book.scenarios(spec))
        alike[pnl.size].append((record, period, pnl, record.realised[period]))
    for group in alike.values():
        records, periods, pnl, realised = zip(*group, strict=True)
        every = np.array(pnl)
        mean = every.sum(axis=1) / every.shape[1]
        volatility = np.sqrt(np.abs(np.vecdot(every, every) / every.shape[1] - mean**2))
        figures = np.vstack([backtest_figures(spec, every, np.array(realised)), mean, volatility])
        for record, period, own in zip(records, periods, figures.T, strict=True):
            record.figures[:, period] = own


def _own_designs(sizes: Mapping[Any, int], design: Design) -> dict[Any, Design]:
    """A series too new for the others' window starts on less, so that the book is still tested."""
    fewest, longest = FEWEST_TESTED * design.horizon, max(sizes.values(), default=0)
    possible = min(longest - design.shortest, design.days or BASEL_DAYS, BASEL_DAYS)

    def own(size: int) -> Design:
        if possible <= 0 or size - design.shortest >= max(possible / 2, fewest):
            return design
        start = min(max(size - max(BASEL_DAYS, 2 * fewest), Rules.min_returns), design.shortest)
        if design.expanding:
            return replace(design, window=start)
        return replace(design, min_window=start)

    return {name: design if size == longest else own(size) for name, size in sizes.items()}


def _factors(leg: Leg, design: Design, days: Array) -> Iterator[tuple[Factor | None, str]]:
    """The series as it stood at the close of each day. While it is shut, it stands still."""
    own = leg.daily
    places = own.days.searchsorted(days, "right")  # of its own next day
    first = max(int(places.min(initial=own.days.size)), design.shortest)
    rolled = replace(design, days=max(own.days.size - first, FEWEST_TESTED), horizon=1)
    if design.refit_every == design.horizon and ((places - first) % design.horizon).any():
        rolled = replace(rolled, refit_every=1)  # its holidays put it out of step with the periods
    start = stop = rolled.first_day(own.days.size)
    blocks = leg.roll(leg.returns, rolled)
    for place in places.tolist():
        if not first <= place < own.days.size:
            yield None, "failed"
            continue
        while place >= stop:
            block = next(blocks)
            start, stop = stop, stop + block.mean.size
        status = str(block.status[row := place - start])
        yield (
            None if status == "failed" else _factor(block, row, own.days[:place], own.dated),
            status,
        )


def _factor(block: Forecasts, row: int, days: Array, dated: bool) -> Factor:
    size = block.sizes[row]
    residuals = Daily(days[-size:], block.residuals[row, -size:], dated)
    return Factor(
        residuals, block.mean[row], block.volatility[row], lambda z: block.snapshot(row).outcomes(z)
    )
