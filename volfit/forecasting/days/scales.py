"""Each past and coming day's scale: its volatility beside an ordinary day's."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from typing import NamedTuple

import numpy as np

from volfit import calendars
from volfit.arrays import Array
from volfit.flags import Flag
from volfit.forecasting.days.events import SPAN, EventSize
from volfit.forecasting.days.habits import LOOK_BACK, Rhythm, Weekdays
from volfit.ingest.series.scale import usual_sizes
from volfit.ingest.series.schedule import BEFORE_CLOSE, EventDates, Schedule, own_event_days

_DUE = 0.8  # of the usual time between events, after which the next one must be on the calendar
_LONG_RUN = 750  # days
_NO_DAYS = np.empty(0, np.int64), np.empty(0)


@dataclass(frozen=True, eq=False)
class Known:
    """What there is to know of a series' days, besides the returns that are fitted."""

    events: Schedule | None = None
    history: tuple[Array, Array] = _NO_DAYS  # days and returns, of which the earlier ones count
    exchange: str | None = None
    has_habits: bool | None = None  # by default, under vol auto


class Size(NamedTuple):
    event: str
    seen: int
    extra_variance: float  # in ordinary days' variances
    std_error: float
    falls_on_next_day: float = np.nan  # the chance of that, where the hour is unknown
    next: date | None = None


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
        usual = usual_sizes(np.append(ordinary, 0))
        moves = raw = self.returns / usual[:-1]
        own, shared = np.zeros((2, len(days)))
        for dates in schedule:
            sizes.append(EventSize(dates, days, moves, _calm(usual)))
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

    def ahead(self, steps: int, exchange: str | None = None, without: str = "") -> ComingDays:
        """After the last day. One kind of event may be left out, to see what it adds."""
        if (key := (steps, exchange, without)) not in self._coming:
            coming = calendars.coming_days(self.days, steps, exchange or self.exchange)
            self._coming[key] = self.on(coming, len(self.days), without)
        return self._coming[key]

    def on(self, coming: Array, place: int, without: str = "") -> ComingDays:
        """As they were known before the day at `place`, which is the first of them."""
        (sizes, habits, *_), count = self._learnt, len(coming)
        days = np.append(self.days[place - LOOK_BACK : place], coming)
        (own, shared), extras = np.zeros((2, count)), {}
        for size in sizes:
            if (kind := size.dates.kind) != without:
                extras[kind] = size.ahead(place, days[-count - SPAN :])
                (own if size.dates.is_own else shared)[:] += extras[kind]
        more = (
            (habits[0].ahead(place, days, count), habits[1].ahead(place, coming)) if habits else ()
        )
        return ComingDays(coming, *_scales(own, shared, *more), extras)

    def sizes(self) -> list[Size]:
        """Of each kind of event."""
        return [Size(s.dates.kind, *s.summary(), self._next(s.dates)) for s in self._learnt[0]]

    def habits(self) -> list[Size]:
        return [Size(*row) for row in habits[0].summary()] if (habits := self._learnt[1]) else []

    def _next(self, dates: EventDates) -> date | None:
        """One that is dated today is still to come, unless it was before the close."""
        coming = dates.days[dates.days + (dates.hours != BEFORE_CLOSE) > self.days[-1]]
        return coming[0].view("M8[D]").item() if coming.size else None

    def flags(self) -> Iterator[Flag]:
        if self.events == ():
            message = "The calendar has no event of this series, so none is allowed for."
            yield Flag("no_events", f"{message} Check how its name is spelt there.")
        for kind, is_own, days, _ in self.events or ():
            if (late := self.days[-1] - days[-1]) <= 0 or not (is_own or len(days) > 1):
                continue
            if len(days) == 1 or late > _DUE * np.median(np.diff(days[-9:])):
                yield Flag(
                    "events_ended",
                    f"The calendar's last {kind} date is {days[-1].view('M8[D]')}, and the next "
                    "may be due. The VaR for that day would be too low. Add the coming dates.",
                )


def _calm(usual: Array) -> Array:
    if np.isinf(usual[0]):  # every day is an event's
        return np.ones(len(usual))
    totals = usual.cumsum()
    totals[_LONG_RUN:] -= totals[:-_LONG_RUN].copy()
    return np.clip(totals / np.minimum(np.arange(1, len(usual) + 1), _LONG_RUN) / usual, 1 / 4, 2)


def _scales(
    own: Array, shared: Array, weekdays: Array | float = 1.0, rhythm: Array | float = 0.0
) -> tuple[Array, Array]:
    """And the series' own shares. The rhythm only guesses at the events that a calendar knows."""
    own, common = np.maximum(own, rhythm), (1 + shared) * weekdays
    return np.sqrt(own + common), own / (own + common)
