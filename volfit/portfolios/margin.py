"""Initial margin: a VaR, under each of the three tools against procyclicality that EMIR names.

Regulation 153/2013, Article 28, defines neither the buffer's release nor "stressed", so both are
settings. The rules work on a run of days, so that today's margin and its backtest share them.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from volfit.arrays import Array
from volfit.display import Shown, Summary, counted
from volfit.errors import InputError
from volfit.flags import Flag
from volfit.options.risk import RiskOptions
from volfit.options.stress import WORST, MarginOptions
from volfit.portfolios.book import Book
from volfit.portfolios.history import History
from volfit.portfolios.stress import FILLED_IN, NO_YEAR, BookHistory, Years, tail
from volfit.risk import Risk, RiskSpec
from volfit.risk.spec import as_percent

_MEMORY = 250  # days, over which today's buffer is followed from full


@dataclass(frozen=True, eq=False, repr=False)
class Margin(Shown):
    """In money. A figure that the history cannot give is NaN, unless the chosen tool needs it."""

    options: MarginOptions
    tools: pd.Series  # the margin under none, buffer, stressed and floor
    var: float
    stressed_var: float
    floor: float
    flags: tuple[Flag, ...]
    start: Any = None  # of the stressed period or the floor's years, if that is the tool
    end: Any = None

    @property
    def margin(self) -> float:
        """Under the chosen tool."""
        return float(self.tools[self.options.tool])

    def summary(self) -> Summary:
        title = f"Margin of {self.margin:,.0f} ({terms_of(self.options)})"
        return Summary(title, [self.tools.to_frame(), *map(str, self.flags)])


def terms_of(asked: MarginOptions) -> str:
    return f"{as_percent(asked.level)} over {counted(asked.horizon, 'day')}, tool: {asked.tool}"


def margin_today(
    book: Book, history: BookHistory, risk: Risk, asked: MarginOptions, previous: float | None
) -> Margin:
    if np.isnan(risk.var):
        raise InputError(" ".join(["There is no VaR to base a margin on.", *map(str, risk.flags)]))
    if previous is None:
        previous = buffered(risk.var * _earlier_volatility(book), asked)[-1]
    past = history.past
    anchors = Anchors(past, history.losses(asked.horizon), history.covered, asked)
    stressed, floor = anchors.before(np.array([past.days.size]))
    tools = margins(np.array([risk.var]), stressed, floor, asked, previous).iloc[0]
    days = anchors.days_used(past.days.size)
    flags = *risk.flags, *history_flags(history, days, asked)
    dates = (past.day(days.start), past.day(days.stop - 1)) if days else ()
    figures = risk.var, float(stressed[0]), float(floor[0])
    return Margin(asked, tools.rename("margin").rename_axis("tool"), *figures, flags, *dates)


def margins(
    var: Array, stressed: Array, floor: Array, asked: MarginOptions, previous: float = np.inf
) -> pd.DataFrame:
    """A row for each day and a column for each tool. None takes a margin below the VaR, or zero."""
    var = np.maximum(var, 0)
    weighted = (1 - asked.weight) * var + asked.weight * stressed
    return pd.DataFrame(
        {
            "none": var,
            "buffer": buffered(var, asked, previous),
            "stressed": np.maximum(var, weighted),
            "floor": np.maximum(var, floor),
        }
    )


def buffered(var: Array, asked: MarginOptions, previous: float = np.inf) -> Array:
    """The buffer takes up a steep rise in the VaR until it is spent, and then refills."""
    found = np.empty(var.size)
    for day, today in enumerate(var.tolist()):
        held = min((1 + asked.buffer) * today, (1 + asked.release) * previous)
        found[day] = previous = max(today, held)
    return found


@dataclass(frozen=True, eq=False)
class Anchors:
    """The stressed VaR and the floor, which rest on the whole history."""

    past: History
    losses: Array  # over the margin's horizon, by their first day
    covered: Array  # on each day, the share of the risk that has a history
    asked: MarginOptions

    def before(self, ends: Array) -> Iterator[Array]:
        """The one and then the other, each from the days before each of these places."""
        for tool, measure in ("stressed", self._stressed), ("floor", self._floor):
            try:
                yield measure(ends)
            except InputError:
                if tool == self.asked.tool:
                    raise
                yield np.full(ends.size, np.nan)

    def days_used(self, end: int) -> slice | None:
        """Those before this place that the chosen tool rests on."""
        past, asked = self.past, self.asked
        if asked.tool == "floor":
            return slice(max(end - asked.floor_years * past.year, 0), end)
        if asked.tool != "stressed":
            return None
        if asked.period != WORST:
            return past.within(asked.period)
        start = int(self._years.worst_yet[end - past.year])
        return slice(start, start + past.year)

    @cached_property
    def _years(self) -> Years:
        spec = RiskSpec(self.asked.level, RiskOptions.es_level, self.asked.horizon)
        return Years.of(self.losses, self.covered, self.past.year, spec)

    def _stressed(self, ends: Array) -> Array:
        past, period = self.past, self.asked.period
        if period == WORST:
            if ends[0] < past.year:
                raise InputError(NO_YEAR)
            return self._years.var[self._years.worst_yet[ends - past.year]]
        if (days := past.within(period)).stop > ends[0]:
            raise InputError(
                f"The stressed period, {period}, was not over on {past.day(ends[0] - 1)}, so that "
                "day's margin could not have used it. Name an earlier one, or test fewer `days`."
            )
        return np.full(ends.size, self._var(days.start, days.stop))

    def _floor(self, ends: Array) -> Array:
        days = self.asked.floor_years * self.past.year
        return np.array([self._var(max(end - days, 0), end) for end in ends])

    def _var(self, start: int, stop: int) -> Array:
        spec = RiskSpec(self.asked.level, horizon=self.asked.horizon)
        return tail(self.losses[start : max(stop - spec.horizon + 1, 0)], spec)[0]


def history_flags(book: BookHistory, days: slice | None, asked: MarginOptions) -> Iterator[Flag]:
    if days is None:
        return
    yield from book.flags(days, asked.period if asked.tool == "stressed" else WORST, FILLED_IN)
    years = (days.stop - days.start) / book.past.year
    if asked.tool == "floor" and years < asked.floor_years - 0.05:
        yield Flag(
            "short_floor",
            f"The floor on {book.past.day(days.stop - 1)} rests on {years:.1f} years, not "
            f"{asked.floor_years}, so it may miss a crisis. Give a longer history, or lower "
            "`floor_years`.",
        )


def _earlier_volatility(book: Book) -> Array:
    """That of today's positions on each recent day, over today's. So trades spend no buffer."""
    days = book.joint.days[-_MEMORY:]
    volatility = np.empty((days.size + 1, book.rows.size))
    for column, name in zip(volatility.T, book.held.series, strict=True):
        factor = book.joint.factors[name]
        assert factor.past_volatility is not None
        column[:] = factor.past_volatility[np.append(factor.residuals.days.searchsorted(days), -1)]
    spreads = ((volatility * book.held.deltas) @ book.joint.residuals()[book.rows]).std(axis=1)
    return spreads[:-1] / spreads[-1] if spreads[-1] else np.ones(days.size)
