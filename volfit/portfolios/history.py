"""What some series did in the past, on one calendar and with their gaps filled in."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.ndimage import uniform_filter1d

from volfit import calendars
from volfit.arrays import Array
from volfit.errors import InputError, SettingError
from volfit.ingest.quality.returns import LONGEST_BRIDGE
from volfit.ingest.series.quotes import index_of
from volfit.portfolios.calendar import Daily, aligned, calendar
from volfit.portfolios.crises import as_close_as_then, as_rough_as_then
from volfit.portfolios.filling import filling
from volfit.portfolios.scenarios import Scenarios
from volfit.risk.history import changes

MONTH = 21  # days, over which a past volatility is measured
_ONE_DAY = 3.0  # deviations
# So that a past period's figures hold still, only a series' first days lend their noise, and a new
# day takes a year to count in full.
_DONORS, _FADING_IN = 100, 250


@dataclass(frozen=True, eq=False)
class History:
    """A series that is shut stands still, and catches up when it opens."""

    rows: Mapping[Any, int]  # by series
    days: Array
    dated: bool
    returns: Array  # `[series, day]`, zero where it is not `known`
    known: Array  # false before a series begins, after it ends, and in its holes

    @classmethod
    def of(cls, series: Mapping[Any, Daily]) -> "History":
        every = list(series.values())
        days = calendar(every)
        returns, counts = aligned(every, days)
        known = np.ones(returns.shape, bool)
        for row in np.flatnonzero(~counts.all(axis=1)):
            edges = np.append(np.flatnonzero(counts[row]), days.size)
            known[row, : edges[0]] = False
            for hole in np.flatnonzero(np.diff(edges) > LONGEST_BRIDGE + 1):
                known[row, edges[hole] + 1 : edges[hole + 1]] = False
        rows = {name: row for row, name in enumerate(series)}
        return cls(rows, days, every[0].dated, returns, known)

    def scenarios(self, horizon: int, days: slice = slice(None)) -> Scenarios:
        """Every change of so many days within these. They overlap."""
        rows, filled, ends = self.rows, self.filled[:, days], self.days[days][horizon - 1 :]
        return Scenarios(
            lambda name: changes(filled[rows[name]], horizon), ends.size, horizon, ends
        )

    @cached_property
    def volatility(self) -> Array:
        """Of the month around each day."""
        squares, counts = (
            uniform_filter1d(x, MONTH, output=float) for x in (self.returns**2, self.known)
        )
        least = 1e-4 * self.usual_volatility**2 + 1e-30  # a peg's month
        return np.sqrt(np.maximum(squares / np.maximum(counts, 1 / MONTH), least[:, None]))

    @cached_property
    def usual_volatility(self) -> Array:
        return np.sqrt(np.vecdot(self.returns, self.returns) / self.known.sum(axis=1))

    @cached_property
    def _estimates(self) -> tuple[Array, Array]:
        if self.known.all():
            return self.returns, self.returns
        residuals = self.returns / self.volatility
        weights = self.known * np.minimum(np.arange(self.days.size, 0, -1) / _FADING_IN, 1)
        found = filling(residuals, weights, self.days, _DONORS)
        rows, known = found.rows, self.known[found.rows]
        implied, noise = as_close_as_then(found, weights[rows])
        volatility = as_rough_as_then(residuals, self.volatility, weights, rows)
        expected, filled = self.returns.copy(), self.returns.copy()
        expected[rows] = np.where(known, self.returns[rows], implied * volatility)
        filled[rows] = expected[rows] + ~known * noise * volatility
        for place, end in np.argwhere(known[:, 1:] > known[:, :-1]) + np.array([0, 1]):
            # A return that is too large for one day spans its hole, and so gives the hole's total.
            move, earlier = self.returns[rows[place], end], np.flatnonzero(known[place, :end])
            if earlier.size and abs(move) > _ONE_DAY * volatility[place, end]:
                for hole in (
                    each[rows[place], earlier[-1] + 1 : end + 1] for each in (expected, filled)
                ):
                    hole[-1] = 0
                    hole += (move - hole.sum()) / hole.size
        return expected, filled

    @property
    def expected(self) -> Array:
        """The returns, with what the other series imply for the days that one lacks."""
        return self._estimates[0]

    @property
    def filled(self) -> Array:
        """The same, with noise of its own."""
        return self._estimates[1]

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
