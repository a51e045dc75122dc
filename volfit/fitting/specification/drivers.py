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

_PERIODS = {"Q": 92, "M": 31, "W-SAT": 7, "D": 1}  # longest first, with the days in each
_OVERDUE, _LONGEST_HOLIDAY = 3, 14  # periods, and days, without a new figure


@dataclass(frozen=True, eq=False)
class Driver:
    """A figure is of the longest period in which the series never changes.

    It is released `publication_lag` days after that period ends, wherever in it the figure is
    dated, and may be used from the next day.
    """

    regressor: Regressor
    publication_lag: int

    @cached_property
    def _released(self) -> tuple[Array, Array, int]:
        """Each figure's day and value, and the days after which the last is out of date."""
        series = self.regressor.series
        days, values = self._days(series.index).astype("M8[D]"), series.to_numpy()
        changes = values[1:] != values[:-1]
        for period in _PERIODS:
            periods = pd.DatetimeIndex(days).to_period(period)
            if not (changes & (periods[1:] == periods[:-1])).any():
                break
        figures = pd.Series(values, periods).groupby(level=0).last()
        if period != "D":  # a period that is missing repeats the one before, to keep the lags true
            figures = figures.reindex(pd.period_range(periods[0], periods[-1]), method="ffill")
        ends = days_of(figures.index.to_timestamp(how="end"))
        patience = max(_OVERDUE * _PERIODS[period], _LONGEST_HOLIDAY)
        return ends + self.publication_lag, figures.to_numpy(), patience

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
