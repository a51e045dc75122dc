"""Stressed VaR and ES: today's positions under the changes of a bad period, as they were.

The changes overlap, and are never scaled from one day or to today's volatility.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from volfit import calendars
from volfit.arrays import Array
from volfit.display import Shown, Summary, bars, counted, first_rows
from volfit.errors import InputError, listing
from volfit.flags import Flag
from volfit.options.stress import WORST, StressOptions
from volfit.portfolios.history import History
from volfit.portfolios.measures import euler_weights, largest_first
from volfit.portfolios.positions import Exposures
from volfit.risk import RiskSpec, empirical
from volfit.risk.history import changes
from volfit.risk.spec import as_percent

if TYPE_CHECKING:
    from matplotlib.axes import Axes
FILLED_IN = "are filled in from related series"
NO_YEAR = (
    "The worst twelve months take a year's history, and a horizon within it. Give a longer "
    "history, or name a `period`."
)
_SHUT = 5  # calendar days at the ends of a period, which may be a weekend and holidays


@dataclass(frozen=True, eq=False, repr=False)
class Stress(Shown):
    """What a period, a replay or some shocks would cost, in money. A gain is a negative loss."""

    loss: float  # of a period, its VaR
    direct_loss: float  # if only the series that are shocked, or have a history, had moved
    contributions: pd.DataFrame  # a row per position: loss, or a period's var and es
    # A row per series: its move, and whether any of that is implied. Or a period's changes.
    moves: pd.DataFrame
    flags: tuple[Flag, ...] = ()
    # Shocks have none of the rest.
    start: Any = None  # the dates of the first and last returns
    end: Any = None
    pnl: pd.Series | None = None  # from the start to each day, or of each of a period's changes
    filled: float = 0.0  # the share of the book's risk that had no history then
    # Only a period has these.
    var: float = np.nan
    es: float = np.nan
    level: float = np.nan
    es_level: float = np.nan
    horizon: int | None = None
    searched_from: Any = None  # if it is the worst one

    @property
    def implied_loss(self) -> float:
        """What the other series' expected moves add."""
        return self.loss - self.direct_loss

    @property
    def worst_loss(self) -> float:
        """The deepest on the way."""
        return self.loss if self.pnl is None else float(-self.pnl.min())

    @property
    def _title(self) -> str:
        span = f"from {self.start} to {self.end}"
        if self.horizon:
            worst = f", the worst twelve months since {self.searched_from}"
            return (
                f"Stressed {self.horizon}-day {as_percent(self.level)} VaR {self.var:,.0f}, "
                f"{as_percent(self.es_level)} ES {self.es:,.0f}, {span}"
            ) + worst * (self.searched_from is not None)
        title = f"{'Loss' if self.loss >= 0 else 'Gain'} of {abs(self.loss):,.0f}"
        if self.pnl is None:
            return f"{title} under the shocks"
        return f"{title} {span}; at worst a loss of {self.worst_loss:,.0f}"

    def summary(self) -> Summary:
        split = f"Direct loss {self.direct_loss:,.0f}; implied loss {self.implied_loss:,.0f}."
        parts = [split] * bool(self.implied_loss)
        parts += [largest_first(self.contributions, self.contributions.columns[0])]
        return Summary(
            self._title,
            [*parts, *[first_rows(self.moves)] * (not self.horizon), *map(str, self.flags)],
        )

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """The positions that lose or gain most."""
        return bars(self.contributions.iloc[:, 0], ax, self._title, "loss")


@dataclass(frozen=True, eq=False)
class BookHistory:
    """Today's positions, in the past of all the series that the desk holds."""

    held: Exposures
    past: History

    @cached_property
    def rows(self) -> list[int]:
        return [self.past.rows[name] for name in self.held.series]

    @cached_property
    def shares(self) -> Array:
        return self.held.shares(self.past.usual_volatility[self.rows])

    @cached_property
    def covered(self) -> Array:
        """On each day, the share of the risk that has a history."""
        return 1 - self.shares @ ~self.past.known[self.rows]

    def filled(self, days: slice) -> float:
        return float(1 - self.covered[days].mean())

    def losses(self, horizon: int) -> Array:
        """Over each run of so many days, by its first day."""
        return -self.held.total(self.past.scenarios(horizon))

    def flags(self, days: slice, span: str, treatment: str) -> Iterator[Flag]:
        past = self.past
        dates = f"{past.day(days.start)} to {past.day(days.stop - 1)}"
        if span != WORST and _is_cut(past, days, span):
            yield Flag(
                "period_cut",
                f"The history covers only {dates} of {span}, so the rest is left out. Name those "
                "dates, or give a longer history.",
            )
        if (lacking := 1 - past.known[self.rows, days].mean(axis=1)).any():
            order = np.argsort(-lacking * self.shares, kind="stable")
            names = [str(self.held.series[row]) for row in order if lacking[row]]
            yield Flag(
                "no_history",
                f"There is no history for {listing(names)} in some or all of {dates}, so those "
                f"moves, {self.filled(days):.1%} of the risk, {treatment}. A longer history, or a "
                "proxy's spliced on, would replace them.",
            )


def stressed_risk(book: BookHistory, asked: StressOptions) -> Stress:
    past, horizon, span = book.past, asked.horizon, asked.period or WORST
    spec, searched_from = RiskSpec(asked.level, asked.es_level, horizon), None
    if span == WORST:
        first = int(past.days.searchsorted(past.bounds(asked.since)[0])) if asked.since else 0
        if first and past.days.size - first < past.year:
            raise InputError(
                f"Since {asked.since} there is not a year's history. Set an earlier `since`."
            )
        years = Years.of(book.losses(horizon)[first:], book.covered[first:], past.year, spec)
        start, searched_from = first + int(years.worst_yet[-1]), past.day(first + years.first)
        days = slice(start, start + past.year)
    else:
        days = past.within(span)
    scenarios = past.scenarios(horizon, days)
    pnl, ends = book.held.total(scenarios), past.index[days][horizon - 1 :]
    risk = spec.answer(*tail(-pnl, spec))
    flags = [*book.flags(days, span, FILLED_IN)]
    if not empirical.supports(max(spec.levels), pnl.size):
        message = (
            f"The period has only {pnl.size:,} changes, so {as_percent(max(spec.levels))} lies "
            "between its two worst. Name a longer period, or lower the level."
        )
        flags.append(Flag("few_changes", message))
    parts = book.held.pnl(scenarios, euler_weights(risk, pnl))
    return Stress(
        risk.var,
        risk.var,
        pd.DataFrame(parts, book.held.index, ["var", "es"]),
        scenarios.table(book.held.series, ends),
        tuple(flags),
        past.day(days.start),
        past.day(days.stop - 1),
        pd.Series(pnl, ends, name="pnl"),
        book.filled(days),
        risk.var,
        risk.es,
        *spec.levels,
        horizon,
        searched_from,
    )


def tail(losses: Array, spec: RiskSpec) -> tuple[Array, Array]:
    """The VaR and ES of each row. A year is short, so one loss beyond the level has to do."""
    size, level = losses.shape[-1], max(spec.levels)
    if empirical.tail_size(level, size) < 1 or size < 3:
        raise InputError(
            f"The period has {size:,} changes of {counted(spec.horizon, 'day')}, and a level of "
            f"{as_percent(level)} takes {max(empirical.size_needed(level, 1), 3):,}. Name a longer "
            "period, lower the level, or replay the episode."
        )
    var_rank, es_rank = (empirical.tail_size(each, size) for each in spec.levels)
    ranked = empirical.worst(losses, int(max(var_rank, es_rank)) + 1)
    return empirical.loss_at(ranked, var_rank), empirical.mean_to(ranked, es_rank)


@dataclass(frozen=True)
class Years:
    """Every run of twelve months, by its first day."""

    var: Array
    worst_yet: Array  # which has the highest ES, of those that begin no later
    first: int  # that could be chosen

    @classmethod
    def of(cls, losses: Array, covered: Array, year: int, spec: RiskSpec) -> "Years":
        if not 0 < (size := year - spec.horizon + 1) <= losses.size:
            raise InputError(NO_YEAR)
        windows = sliding_window_view(losses, size)
        var, es = tail(windows, spec)
        # A year that is mostly filled in is taken only if no other has more of a history.
        fitness = np.minimum(changes(covered, year)[: var.size] / year, 0.5).round(9)
        # Every year that holds a crash's few worst days ties, and the roughest of them is taken.
        order = np.lexsort((np.einsum("ij,ij->i", windows, windows), var, es, fitness))
        return cls(var, order[np.maximum.accumulate(order.argsort())], int(fitness.argmax()))


def _is_cut(past: History, days: slice, span: str) -> bool:
    first, last = past.bounds(span)
    slack = max(_SHUT, calendars.spacing(past.days)) if past.dated else 0
    early = past.days[days.start] - first > slack
    return bool(early or last - past.days[days.stop - 1] > slack)
