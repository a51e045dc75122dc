"""What a book's series did over their whole history, and what that would do to it today.

Stress and margin see a book only as an `Exposure`: its series' past returns, and a function from
returns to P&L.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, reduce
from typing import Any, Protocol

import numpy as np
import pandas as pd
from scipy.ndimage import uniform_filter1d

from volfit import calendars
from volfit.arrays import Array
from volfit.errors import InputError, SettingError, listing
from volfit.inference.lags import follows
from volfit.ingest.quality.returns import LONGEST_BRIDGE
from volfit.ingest.series.quotes import index_of
from volfit.portfolios import closeness
from volfit.portfolios.factors import return_days
from volfit.portfolios.filling import fill

_BEGUN = 0.25  # of the book's risk, which must have a history before a day is searched
_MONTH = 21  # days, over which a past volatility is measured
_GUIDES = 50  # series, whose volatility tells how rough a day was
_ROUGHNESS = 0.5, 4.0  # the least and the most, against a series' own days
_CELLS = 2_000_000  # revalued at a time


class History(Protocol):
    """Of any series in the data, held or not."""

    def series(self, name: Any) -> pd.Series:
        """All of its returns, whatever the window, up to today and no further."""

    def kind(self, name: Any) -> str: ...


@dataclass(frozen=True, eq=False)
class Exposure:
    series: Sequence[Any]
    sizes: Array  # the money gained on a small return of each series, per unit of it
    positions: pd.Index
    pnl: Callable[[Array], Array]  # from `[series, scenario]` to `[position, scenario]`
    returns: Callable[[Any], pd.Series]  # all of any series', up to today and no further

    @cached_property
    def past(self) -> "Past":
        return Past.of([self.returns(name) for name in self.series], self.sizes)

    def totals(self, moves: Array) -> Array:
        parts = np.array_split(moves, 1 + moves.size // _CELLS, axis=1)
        return np.concatenate([self.pnl(part).sum(axis=0) for part in parts])

    def losses(self, horizon: int) -> Array:
        """Over each run of so many days, by its first day. They overlap."""
        if horizon not in self.past.losses:
            self.past.losses[horizon] = -self.totals(changes(self.past.filled, horizon))
        return self.past.losses[horizon]


def changes(returns: Array, horizon: int) -> Array:
    if horizon == 1:
        return returns
    sums = np.pad(returns, ((0, 0), (1, 0))).cumsum(axis=1)
    return sums[:, horizon:] - sums[:, :-horizon]


@dataclass(frozen=True, eq=False)
class Past:
    """Returns on one calendar. A series that is shut stands still, and catches up when it opens."""

    days: Array
    dated: bool
    returns: Array  # `[series, day]`, zero where it is not `known`
    known: Array  # false before a series begins, after it ends, and in its holes
    shares: Array  # of the book's risk, by series
    losses: dict[int, Array] = field(default_factory=dict)  # by horizon, once worked out

    @classmethod
    def of(cls, series: Sequence[pd.Series], sizes: Array) -> "Past":
        dated = isinstance(series[0].index, pd.DatetimeIndex)
        if empty := [str(one.name) for one in series if one.empty]:
            raise InputError(f"There are no returns for {listing(empty)}.")
        owns = [return_days(one.index) for one in series]
        days = _calendar([*{own.tobytes(): own for own in owns}.values()], dated)
        returns = np.zeros((len(series), days.size))
        known = np.zeros(returns.shape, bool)
        for row, (one, own) in enumerate(zip(series, owns, strict=True)):
            places = days.searchsorted(own)
            returns[row] = np.bincount(places, one.to_numpy(float), days.size + 1)[:-1]
            known[row, places[0] :] = True
            following = np.append(places[1:], days.size)
            for hole in np.flatnonzero(following - places > LONGEST_BRIDGE + 1):
                known[row, places[hole] + 1 : following[hole]] = False
        risks = np.abs(sizes) * np.sqrt(np.vecdot(returns, returns) / known.sum(axis=1))
        shares = risks / risks.sum() if risks.any() else np.full(risks.size, 1 / risks.size)
        return cls(days, dated, returns, known, shares)

    @cached_property
    def index(self) -> pd.Index:
        return index_of(self.days, self.dated)

    def day(self, place: int) -> Any:
        """As a date, or a day's number."""
        return self.index[place].date() if self.dated else int(self.days[place])

    @cached_property
    def year(self) -> int:
        """The days in twelve months."""
        if not self.dated:
            return calendars.TRADING_YEAR
        recent = self.days[-750:]
        return round(calendars.periods_in_year(recent.size - 1, recent[-1] - recent[0]))

    @cached_property
    def begun(self) -> int:
        """The place from which enough of the book has a history to tell a bad year."""
        return int(np.argmax(self.shares @ self.known >= _BEGUN))

    def bounds(self, span: str) -> tuple[int, int]:
        """The first and the last day that a span names."""
        first, last = span.split(" to ")[0], span.split(" to ")[-1]
        if not self.dated:
            if not (first + last).isdigit():
                raise SettingError(f"The returns have no dates: give day numbers, not {span}.")
            return int(first), int(last)
        try:
            ends = pd.Period(first).asfreq("D", "start"), pd.Period(last).asfreq("D", "end")
        except ValueError:
            raise SettingError(f"The returns have dates, and {span} names none.") from None
        return ends[0].ordinal, ends[1].ordinal

    def within(self, span: str) -> slice:
        first, last = self.bounds(span)
        found = slice(int(self.days.searchsorted(first)), int(self.days.searchsorted(last + 1)))
        if found.start == found.stop:
            raise InputError(
                f"No series that is held has a return in {span}: their history runs from "
                f"{self.day(0)} to {self.day(-1)}. Choose other dates, or give a longer history."
            )
        return found

    def lacking(self, days: slice) -> Array:
        """Each series' share of these days without a history."""
        return 1 - self.known[:, days].mean(axis=1)

    def out_of_step(self, others: Array) -> Array:
        """Which series lead or follow any of those others by a day."""
        z, seen = (self.returns / _volatility(self.returns, self.known)).T, self.known.T
        return np.any(follows(z, seen, others) | follows(z[::-1], seen[::-1], others), axis=1)

    @cached_property
    def filled(self) -> Array:
        """With returns for the days that a series lacks, as rough and as shared as the others'."""
        gaps = np.flatnonzero(~self.known.all(axis=1))
        if not gaps.size:
            return self.returns
        volatility = _volatility(self.returns, self.known)
        residuals = self.returns / volatility
        guides = np.lexsort((-self.shares, -self.known.sum(axis=1)))[:_GUIDES]
        borrowed = _borrowed_volatility(residuals, volatility, self.known, gaps, guides)
        explained = fill(residuals, self.known, self.days, explain=True)
        shocks = closeness.as_close_as_then(residuals[gaps], self.known[gaps], explained)
        filled = self.returns.copy()
        filled[gaps] = np.where(self.known[gaps], filled[gaps], shocks * borrowed)
        return filled


def _calendar(owns: Sequence[Array], dated: bool) -> Array:
    """Any series' days. Weekends join Monday unless every series trades on them."""
    days = reduce(np.union1d, owns)
    if not dated or calendars.spacing(days) > 1:
        return days
    if all(calendars.is_weekend(own).any() for own in owns):
        return days
    return days[~calendars.is_weekend(days)]


def _volatility(returns: Array, known: Array) -> Array:
    squares, counts = (uniform_filter1d(x, _MONTH, output=float) for x in (returns**2, known))
    least = 1e-4 * np.vecdot(returns, returns) / known.sum(axis=1) + 1e-30  # a peg's month
    return np.sqrt(np.maximum(squares / np.maximum(counts, 1 / _MONTH), least[:, None]))


def _borrowed_volatility(
    residuals: Array, volatility: Array, known: Array, rows: Array, guides: Array
) -> Array:
    """Each row's usual volatility, times that of the guides over theirs on the row's own days."""
    own, seen = known[rows].astype(float), known[guides].astype(float)
    logs, shared = np.log(volatility[guides]) * seen, own @ seen.T
    counts = np.maximum(shared, 1)
    # The closest guides count most, and unrelated ones only where there is no other.
    weights = ((residuals[rows] @ residuals[guides].T / counts) ** 2 + 1e-3) * (shared >= _MONTH)
    above = weights @ logs - (weights * (own @ logs.T) / counts) @ seen
    roughness = np.clip(np.exp(above / np.maximum(weights @ seen, 1e-9)), *_ROUGHNESS)
    usual = (own * volatility[rows] ** 2).sum(axis=1) / (own * roughness**2).sum(axis=1)
    return np.sqrt(usual)[:, None] * roughness
