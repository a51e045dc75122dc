"""Initial margin: a VaR, under each of the three tools against procyclicality that EMIR names.

Regulation 153/2013, Article 28, defines neither the buffer's release nor "stressed", so both are
settings. The rules work on a run of days, so that today's margin and its backtest share them.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from volfit.arrays import Array
from volfit.display import Shown, Summary, counted
from volfit.errors import InputError
from volfit.flags import Flag
from volfit.options.risk import RiskOptions
from volfit.options.stress import WORST, MarginOptions
from volfit.portfolios.past import Exposure, Past
from volfit.portfolios.scenarios import Scenarios
from volfit.portfolios.stress import FILLED_IN, Years, period_flags, tail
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
    book: Exposure,
    risk: Risk,
    today: tuple[Scenarios, Array | slice],
    asked: MarginOptions,
    previous: float | None,
) -> Margin:
    if np.isnan(risk.var):
        raise InputError(" ".join(["There is no VaR to base a margin on.", *map(str, risk.flags)]))
    if previous is None:
        previous = buffered(risk.var * _earlier_volatility(book, *today), asked)[-1]
    past, losses = book.past, book.losses(asked.horizon)
    stressed, floor = anchors(past, losses, np.array([past.days.size]), asked)
    tools = margins(np.array([risk.var]), stressed, floor, asked, previous).iloc[0]
    days = days_used(book, asked)
    flags = *risk.flags, *history_flags(book, days, asked)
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
    """The buffer takes up a rise in the VaR until it is spent, and refills as the VaR falls."""
    found = np.empty(var.size)
    for day, today in enumerate(var.tolist()):
        held = min((1 + asked.buffer) * today, (1 + asked.release) * previous)
        found[day] = previous = max(today, held)
    return found


def anchors(past: Past, losses: Array, ends: Array, asked: MarginOptions) -> Iterator[Array]:
    """The stressed VaR and then the floor, each from the days before each of these places."""
    for tool, measure in ("stressed", _stressed), ("floor", _floor):
        try:
            yield measure(past, losses, ends, asked)
        except InputError:
            if tool == asked.tool:
                raise
            yield np.full(ends.size, np.nan)


def _stressed(past: Past, losses: Array, ends: Array, asked: MarginOptions) -> Array:
    if asked.period == WORST:
        # The first day must have a whole year behind it.
        last_starts = ends - past.begun - past.year
        years = _years(past, losses if last_starts[0] >= 0 else losses[:0], asked)
        return years.var[years.worst_yet[last_starts]]
    days = past.within(asked.period)
    if days.stop > ends[0]:
        raise InputError(
            f"The stressed period, {asked.period}, was not over on {past.day(ends[0] - 1)}, so "
            "that day's margin could not have used it. Name an earlier one, or test fewer `days`."
        )
    own = losses[days.start : max(days.stop - asked.horizon + 1, 0)]
    return np.full(ends.size, tail(own, RiskSpec(asked.level, horizon=asked.horizon))[0])


def _years(past: Past, losses: Array, asked: MarginOptions) -> Years:
    spec = RiskSpec(asked.level, RiskOptions.es_level, asked.horizon)
    return Years.of(losses[past.begun :], past.year, spec)


def _floor(past: Past, losses: Array, ends: Array, asked: MarginOptions) -> Array:
    spec = RiskSpec(asked.level, horizon=asked.horizon)
    starts = np.maximum(ends - asked.floor_years * past.year, past.begun)
    stops = np.maximum(ends - asked.horizon + 1, 0)
    return np.array([tail(losses[a:b], spec)[0] for a, b in zip(starts, stops, strict=True)])


def days_used(book: Exposure, asked: MarginOptions) -> slice | None:
    """Those of the whole history that the chosen tool rests on."""
    past = book.past
    if asked.tool == "floor":
        return slice(
            max(past.days.size - asked.floor_years * past.year, past.begun), past.days.size
        )
    if asked.tool != "stressed":
        return None
    if asked.period != WORST:
        return past.within(asked.period)
    start = past.begun + int(_years(past, book.losses(asked.horizon), asked).worst_yet[-1])
    return slice(start, start + past.year)


def history_flags(book: Exposure, days: slice | None, asked: MarginOptions) -> Iterator[Flag]:
    if days is None:
        return
    span = asked.period if asked.tool == "stressed" else WORST
    yield from period_flags(book, days, span, FILLED_IN)
    years = (days.stop - days.start) / book.past.year
    if asked.tool == "floor" and years < asked.floor_years - 0.05:
        yield Flag(
            "short_floor",
            f"The floor on {book.past.day(-1)} rests on {years:.1f} years, not "
            f"{asked.floor_years}, so it may miss a crisis. Give a longer history, or lower "
            "`floor_years`.",
        )


def _earlier_volatility(book: Exposure, today: Scenarios, rows: Array | slice) -> Array:
    """That of today's positions on each recent day, over today's. So trades spend no buffer."""
    days = today.days[-_MEMORY:]
    volatility = np.empty((days.size + 1, book.sizes.size))
    for column, row in zip(volatility.T, np.arange(len(today.factors))[rows], strict=True):
        factor = today.factors[row]
        assert factor.past_volatility is not None
        own = np.append(factor.past_volatility, factor.volatility)
        column[:] = own[np.append(factor.days.searchsorted(days), -1)]
    spreads = ((volatility * book.sizes) @ today.residuals[rows]).std(axis=1)
    return spreads[:-1] / spreads[-1] if spreads[-1] else np.ones(days.size)
