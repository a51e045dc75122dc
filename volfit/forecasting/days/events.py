"""How much variance one kind of event adds to its day, learnt from the earlier ones.

It is counted in ordinary days' variances, and has a posterior on a grid. So one wild event does
not set it, and dates on which nothing happens soon count for nothing. Where the hour is unknown,
the posterior is also of whether the series moves on the date or on the next trading day.
"""

import numpy as np

from volfit.arrays import Array
from volfit.ingest.series.schedule import UNNAMED, EventDates

# These numbers were tuned as `benchmarks.events` says.
_GRID = np.array([0, 0.1, 0.25, 0.5, 1, 2, 3, 4.5, 6.5, 9, 13, 18, 25, 35, 50, 70])
_NU = 5  # of an event's move, as a Student's t
_MEMORY = 1200  # calendar days, over which an event's weight fades by e
_STEADY = (
    1.5  # at 2 an event would be as large in calm times as in wild ones, and at 0 grow with them
)
_DAY_AFTER = 0.06  # of the extra variance, again on the next day
_OTHER_HOUR = 0.05  # the chance that an event breaks the series' habit
_PROFILES = np.array([[1, _DAY_AFTER, 0], [0, 1, _DAY_AFTER]])  # [early or late, day]
SPAN = _PROFILES.shape[1]


def _prior(none: float, median: float, spread: float) -> Array:
    """Its logs: no effect at all, or else a lognormal."""
    logs = np.log(_GRID[1:])
    some = np.exp(-0.5 * ((logs - np.log(median)) / spread) ** 2) * np.gradient(logs)
    return np.log([none, *(1 - none) * some / some.sum()])


_OWN, _SHARED = _prior(0.1, 10, 0.8), _prior(0.4, 0.5, 1.2)
_EITHER = np.logaddexp(_OWN, _SHARED)  # for bare dates, which may well be a stock's earnings


class EventSize:
    """`moves` are each of the `days`' returns, in ordinary days' usual sizes.

    `calm` is the long run's usual size over each day's, and over that of the day after the last.
    """

    def __init__(self, dates: EventDates, days: Array, moves: Array, calm: Array) -> None:
        self.dates, self._calm = dates, calm
        places, may_be_next = self._placed = dates.placed(days)
        self._over = places + SPAN - 1 + may_be_next  # the first day that knows all of each
        seen = self._over <= len(days)
        places, may_be_next = places[seen], may_be_next[seen]
        squares = np.square(moves.take(places[:, None] + np.arange(SPAN), mode="clip"))
        squares[~may_be_next, -1] = 0  # a day that is not part of it
        variances = 1 + calm[places, None, None, None] ** _STEADY * (_PROFILES[..., None] * _GRID)
        costs = np.log1p(squares[:, None, :, None] / (_NU * variances)).sum(axis=2)
        logs = -(_NU + 1) / 2 * costs - np.log(variances).sum(axis=2) / 2  # [event, hour, size]
        habit = np.logaddexp(logs, logs[:, ::-1] + np.log(_OTHER_HOUR / (1 - _OTHER_HOUR)))
        logs = np.where(may_be_next[:, None, None], habit, logs[:, :1])
        growth = np.exp((days[places] - days[0]) / _MEMORY)[:, None, None]
        evidence = np.zeros((len(places) + 1, *logs.shape[1:]))
        evidence[1:] = (logs * growth).cumsum(axis=0) / growth
        evidence += _OWN if dates.is_own else _EITHER if dates.kind == UNNAMED else _SHARED
        chances = np.exp(evidence - evidence.max(axis=(1, 2), keepdims=True))
        chances /= chances.sum(axis=(1, 2), keepdims=True)
        self._latest, sizes = chances[-1], chances @ _GRID
        self._sizes = sizes + _OTHER_HOUR * (sizes[:, ::-1] - sizes)  # [events seen, hour]

    def past(self, count: int) -> Array:
        """The extra variance of each of the `count` days that it learnt from."""
        return self._extra(*self._placed, self._placed[0], count)

    def ahead(self, place: int, days: Array) -> Array:
        """The same as known before the day at `place`, which follows the first `SPAN` of these."""
        places, may_be_next = self.dates.placed(days)
        known_at = place + np.minimum(places - SPAN, 0)
        return self._extra(places, may_be_next, known_at, len(days))[SPAN:]

    def _extra(self, places: Array, may_be_next: Array, known_at: Array, count: int) -> Array:
        sizes = self._sizes[self._over.searchsorted(known_at, "right")]
        sizes *= self._calm[known_at, None] ** _STEADY
        sizes = np.where(may_be_next[:, None], sizes, sizes @ [[1, 0], [1, 0]])
        days = places[:, None] + np.arange(SPAN)
        return np.bincount(days.ravel(), (sizes @ _PROFILES).ravel(), count + SPAN)[:count]

    def summary(self) -> tuple[int, float, float, float]:
        """The events seen, the size, its error, and the chance that an untimed one comes late."""
        chances, is_untimed = self._latest.sum(axis=0), (self.dates.hours < 0).any()
        error = np.sqrt(chances @ np.square(_GRID - (size := chances @ _GRID)))
        is_late = self._latest[1].sum() if is_untimed else np.nan
        return len(self._sizes) - 1, float(size), float(error), float(is_late)
