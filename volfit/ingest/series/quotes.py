"""A series as it was read."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import date
from math import exp
from typing import Any, Protocol

import numpy as np
import pandas as pd

from volfit.arrays import Array
from volfit.ingest.reading.dates import DAY
from volfit.ingest.series.schedule import Schedule
from volfit.options import rules
from volfit.options.declaring import require

Day = date | str | int | np.datetime64
_EPOCH = date(1970, 1, 1).toordinal()
_DAYS = np.dtype("M8[D]")


class Peers(Protocol):
    def surprise(self, days: Array, rose: Array) -> Array: ...


@dataclass(frozen=True, eq=False)
class Quotes:
    """The numbers of one series, oldest first, before any check.

    Faults are kept, so that they fail this series alone and only while inside its window:
    a date repeats where the source gave conflicting values, and an unreadable cell is infinite.
    """

    name: str
    kind: str
    dates: Array  # datetime64[D], or integers where the source has no dates
    values: Array  # returns are decimals
    remark: str = ""  # for messages only: where the unreadable cell is, or why there are no quotes
    extras: Mapping[str, Array] = field(default_factory=dict)  # open, high, low and realised
    unit: float = 1.0  # 100 for returns that their owner wants kept in percent
    adjusted: bool = False  # the header calls it an adjusted close
    market: Peers | None = None  # how the source's other series moved
    events: Schedule = ()  # past and coming

    @property
    def dated(self) -> bool:
        return self.dates.dtype.kind == "M"

    @property
    def days(self) -> Array:
        """The dates as days since 1970, or the day numbers."""
        if self.dates.dtype == _DAYS:
            return self.dates.view(np.int64)
        return self.dates.astype(_DAYS if self.dated else np.int64).view(np.int64)

    def as_series(self) -> pd.Series:
        return pd.Series(self.values, index_of(self.days, self.dated))

    def returns_between(self, values: Array) -> Array:
        """Of quotes of this kind. Prices and levels give one fewer."""
        if self.kind == "price":
            return np.log(values[1:] / values[:-1])
        if self.kind == "level":
            return np.diff(values)
        return np.log1p(values) if self.kind == "simple_return" else values

    def until(self, last: Day) -> "Quotes":
        """Up to and including `last`. A date does not cut a series that has none."""
        if self.dated == isinstance(last, int):
            return self
        end = self.days.searchsorted(day_number(last), "right")
        if end == len(self.dates):
            return self
        extras = {name: values[:end] for name, values in self.extras.items()}
        return replace(self, dates=self.dates[:end], values=self.values[:end], extras=extras)

    def label(self, day: int) -> str:
        return str(np.datetime64(int(day), "D")) if self.dated else f"day {day}"

    def written(self, day: int) -> str:
        """As a rule gives it."""
        return self.label(day).removeprefix("day ")

    def move_in_words(self, move: float) -> str:
        move /= self.unit
        return f"{move:+.4g}" if self.kind == "level" else f"{exp(min(move, 99)) - 1:+.1%}"


def day_number(day: Day, setting: str = "A day") -> int:
    """A date as days since 1970. A day number stays as it is."""
    day = day if isinstance(day, date) else require(setting, day, rules.day)
    return day if isinstance(day, int) else day.toordinal() - _EPOCH


def day_numbers(days: Iterable[Day]) -> list[int]:
    return [day_number(day) for day in days]


def last_of(series: Iterable[Quotes]) -> Any:
    """The latest date or day number of any; None if all are empty."""
    return max((quotes.dates[-1].item() for quotes in series if len(quotes.dates)), default=None)


def index_of(days: Array, dated: bool) -> pd.Index:
    if dated:
        return pd.DatetimeIndex((days * (DAY * 10**6)).view("M8[us]"), name="date", copy=False)
    return pd.Index(days, name="day")
