"""A series' scheduled events, such as its earnings, and the trading days on which they fall."""

from typing import NamedTuple

import numpy as np

from volfit.arrays import Array

UNKNOWN, BEFORE_CLOSE, AFTER_CLOSE = -1, 0, 1
UNNAMED = "event"  # the kind of dates that say neither what they are nor whose


class EventDates(NamedTuple):
    """Of one kind of event, in order."""

    kind: str
    is_own: bool  # news of the series alone, and not of its market
    days: Array
    hours: Array

    def placed(self, trading: Array) -> tuple[Array, Array]:
        """The first of these days that each can move, and whether it may be the next instead."""
        within = slice(*self.days.searchsorted([trading[0], trading[-1] + 1]))
        days, hours = self.days[within], self.hours[within]
        places = trading.searchsorted(days)
        hours = np.where(trading[places] == days, hours, BEFORE_CLOSE)
        places += hours == AFTER_CLOSE
        is_kept = places < len(trading)
        is_kept[1:] &= places[1:] > places[:-1]
        return places[is_kept], hours[is_kept] == UNKNOWN


Schedule = tuple[EventDates, ...]  # a series' own kinds come first


def own_event_days(schedule: Schedule, trading: Array) -> Array:
    """Whether news of the series itself may have come on each of these days."""
    found = np.zeros(len(trading) + 1, bool)
    for dates in schedule:
        if dates.is_own and len(trading):
            places, may_be_next = dates.placed(trading)
            found[places] = found[places + may_be_next] = True
    return found[:-1]


def passed(schedule: Schedule, day: int) -> Schedule:
    """Without those that can still move a later day."""
    found = [(one, one.days + (one.hours != BEFORE_CLOSE) <= day) for one in schedule]
    return tuple(
        one._replace(days=one.days[rows], hours=one.hours[rows])
        for one, rows in found
        if rows.any()
    )


def listed(schedule: Schedule) -> list[list]:
    """As JSON holds it."""
    return [[one.kind, one.is_own, one.days.tolist(), one.hours.tolist()] for one in schedule]


def schedule_from(rows: list[list]) -> Schedule:
    return tuple(EventDates(*row[:2], *np.array(row[2:], np.int64)) for row in rows)
