"""Each past and coming day's scale: its volatility beside an ordinary day's."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from volfit import calendars
from volfit.arrays import Array
from volfit.flags import Flag
from volfit.forecasting.days.events import SPAN, EventSize
from volfit.forecasting.days.habits import LOOK_BACK, Rhythm, Weekdays
from volfit.ingest.series.scale import usual_sizes
from volfit.ingest.series.schedule import Schedule, own_event_days

_DUE = 0.8  # of the usual time between events, after which the next one must be on the calendar
_NO_DAYS = np.empty(0, np.int64), np.empty(0)


@dataclass(frozen=True, eq=False)
class Known:
    """What there is to know of a series' days, besides the returns that are fitted."""

    events: Schedule | None = None
    history: tuple[Array, Array] = _NO_DAYS  # days and returns, of which the earlier ones count
    exchange: str | None = None
    has_habits: bool = True  # if the model learns them


class ComingDays(NamedTuple):
    days: Array
    scales: Array
    own: Array  # the share of the variance that is news of the series alone
    extras: dict[str, Array]  # each kind of event's, in ordinary days' variances

    def named(self) -> list[str]:
        """Each day's events, which are those that add over a tenth to its variance."""
        days = range(len(self.days))
        return [", ".join(k for k, own in self.extras.items() if own[day] > 0.1) for day in days]


@dataclass(frozen=True, eq=False)
class DayScales:
    days: Array
    returns: Array
    events: Schedule | None
    has_habits: bool
    exchange: str | None = None
    ignored: str | None = None  # a kind whose coming events are left out, to see what they add
    _coming: dict[tuple, ComingDays] = field(default_factory=dict, init=False)

    def extended(self, days: Array, returns: Array) -> "DayScales":
        return replace(
            self, days=np.append(self.days, days), returns=np.append(self.returns, returns)
        )

    @cached_property
    def _learnt(self) -> tuple[list[EventSize], tuple[Weekdays, Rhythm] | None, Array, Array]:
        """Each learns from what those before it leave unexplained."""
        days, schedule, sizes = self.days, self.events or (), []
        # The usual size passes over days that do not move, and so over the series' own events.
        ordinary = np.where(own_event_days(schedule, days), 0, self.returns)
        moves = raw = self.returns / usual_sizes(ordinary)
        own, shared = np.zeros((2, len(days)))
        for dates in schedule:
            sizes.append(EventSize(dates, days, moves))
            (own if dates.is_own else shared)[:] += sizes[-1].past(len(days))
            moves = raw / np.sqrt(1 + own + shared)
        if not self.has_habits:
            return sizes, None, *_scales(own, shared)
        weekdays, rhythm = habits = Weekdays(days, moves), Rhythm(days, moves)
        return sizes, habits, *_scales(own, shared, weekdays.past, rhythm.past)

    @property
    def past(self) -> Array:
        """Each as it was known the day before."""
        return self._learnt[2]

    @property
    def own_shares(self) -> Array:
        return self._learnt[3]

    def ahead(self, steps: int, exchange: str | None = None) -> ComingDays:
        """After the last day."""
        if (key := (steps, exchange or self.exchange)) not in self._coming:
            coming = calendars.coming_days(self.days, *key)
            self._coming[key] = self.on(coming, len(self.days))
        return self._coming[key]

    def on(self, coming: Array, place: int) -> ComingDays:
        """As they were known before the day at `place`, which is the first of them."""
        (sizes, habits, *_), count = self._learnt, len(coming)
        days = np.append(self.days[place - LOOK_BACK : place], coming)
        (own, shared), extras = np.zeros((2, count)), {}
        for size in sizes:
            if (kind := size.dates.kind) != self.ignored:
                extras[kind] = size.ahead(place, days[-count - SPAN :])
                (own if size.dates.is_own else shared)[:] += extras[kind]
        more = (
            (habits[0].ahead(place, days, count), habits[1].ahead(place, coming)) if habits else ()
        )
        return ComingDays(coming, *_scales(own, shared, *more), extras)

    def table(self) -> pd.DataFrame:
        sizes, habits, *_ = self._learnt
        rows = [(size.dates.kind, *size.summary(), self._next(size)) for size in sizes]
        rows += [(*row, np.nan, None) for row in habits[0].summary()] if habits else []
        return table_of(rows)

    def _next(self, size: EventSize) -> int | None:
        """One that is dated today is still to come, unless it was before the close."""
        days, hours = size.dates.days, size.dates.hours
        coming = days[days + (hours != 0) > self.days[-1]]
        return int(coming[0]) if coming.size else None

    def flags(self) -> Iterator[Flag]:
        if self.events == ():
            message = "The calendar has no event of this series, so none is allowed for."
            yield Flag("no_events", f"{message} Check how its name is spelt there.")
        for kind, _, days, _ in self.events or ():
            usual = np.median(np.diff(days[-9:])) if len(days) > 1 else 0
            if self.days[-1] > days[-1] + _DUE * usual:
                yield Flag(
                    "events_ended",
                    f"The calendar's last {kind} date is {days[-1].view('M8[D]')}, and the next "
                    "may be due. The VaR for that day would be too low. Add the coming dates.",
                )


def _scales(
    own: Array, shared: Array, weekdays: Array | float = 1.0, rhythm: Array | float = 0.0
) -> tuple[Array, Array]:
    """And the series' own shares. The rhythm only guesses at the events that a calendar knows."""
    own, common = np.maximum(own, rhythm), (1 + shared) * weekdays
    return np.sqrt(own + common), own / (own + common)


def table_of(rows: list[tuple]) -> pd.DataFrame:
    columns = ["event", "seen", "extra_variance", "std_error", "falls_on_next_day", "next"]
    table = pd.DataFrame(rows, columns=columns).set_index("event")
    return table.assign(next=pd.to_datetime(table["next"].astype(float), unit="D"))
