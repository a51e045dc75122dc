"""A slow series, such as a monthly statistic, as each day would have known its latest figures."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from volfit.arrays import Array
from volfit.calendars import days_of
from volfit.errors import InputError
from volfit.fitting.specification.regressors import Regressor
from volfit.fitting.specification.series import label

# Longest first, with pandas' name and the days in each.
_PERIODS = {"quarter": ("Q", 92), "month": ("M", 31), "week": ("W-SAT", 7), "day": ("D", 1)}
_WILDEST, _FEWEST_EARLIER = 10.0, 24  # the earlier figures' standard deviations, and their number
_OVERDUE, _LONGEST_HOLIDAY = 3, 14  # periods, and days, without a new figure


@dataclass(frozen=True, eq=False)
class Driver:
    """A figure is of the longest period in which the series never changes.

    It is released `publication_lag` days after that period ends, wherever in it the figure is
    dated, and may be used from the next day.
    """

    regressor: Regressor
    publication_lag: int

    def _periods(self, period: str) -> pd.PeriodIndex:
        days = self._days(self.regressor.series.index).astype("M8[D]")
        return pd.DatetimeIndex(days).to_period(_PERIODS[period][0])

    @cached_property
    def period(self) -> str:
        changes = np.diff(self.regressor.series.to_numpy()) != 0
        longer = (p for p in _PERIODS if np.diff(self._periods(p).asi8)[changes].all())
        return next(longer, "day")

    @cached_property
    def _released(self) -> tuple[Array, Array, int]:
        """Each figure's day and value, and the days after which the last is out of date."""
        periods = self._periods(self.period)
        figures = self.regressor.series.set_axis(periods)[~periods.duplicated("last")]
        if self.period != "day":  # a missing one repeats the one before, to keep the lags true
            figures = figures.reindex(pd.period_range(periods[0], periods[-1]), method="ffill")
        # The level is exponential in them, so a figure like none before would send it anywhere.
        earlier = figures.shift().expanding(_FEWEST_EARLIER)
        centre, reach = earlier.mean().to_numpy(), _WILDEST * earlier.std().to_numpy()
        values = np.where(
            reach > 0, figures.to_numpy().clip(centre - reach, centre + reach), figures
        )
        ends = days_of(figures.index.to_timestamp(how="end"))
        patience = max(_OVERDUE * _PERIODS[self.period][1], _LONGEST_HOLIDAY)
        return ends + self.publication_lag, values, patience

    def _days(self, index: pd.Index) -> Array:
        if not isinstance(index, pd.DatetimeIndex):
            raise InputError(
                f"The driver {self.regressor.name!r} and the returns must both have dates, which "
                "tell when each figure was released."
            )
        return days_of(index)

    def known(self, days: pd.Index, earlier: int, after_close: bool = False) -> Array:
        """On each day, the figure so many before the latest; NaN before the first."""
        released, values, patience = self._released
        times = self._days(days) + after_close
        latest = released.searchsorted(times) - 1
        if (stale := (latest >= 0) & (times - released[latest] > patience)).any():
            raise InputError(
                f"The driver {self.regressor.name!r} has no recent figure for "
                f"{label(days[stale.argmax()])}. Extend it, or shorten the returns."
            )
        rows = latest - earlier - max(self.regressor.lag - 1, 0)
        return np.where(rows >= 0, values[np.maximum(rows, 0)], np.nan)


@dataclass(frozen=True, eq=False)
class Figure:
    """One of a driver's latest figures, as a column of a sample. A forecast holds it as it is."""

    driver: Driver
    earlier: int
    lag = 1
    known_ahead = False

    @property
    def name(self) -> str:
        return self.driver.regressor.name

    def on(self, days: pd.Index) -> Array:
        return self.driver.known(days, self.earlier)

    def after(self, days: pd.Index, steps: int) -> Array:
        return self.driver.known(days[-1:], self.earlier, after_close=True).repeat(steps)
