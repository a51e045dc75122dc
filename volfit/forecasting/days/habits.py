"""What a series' own past says of certain days, with no calendar. `vol: auto` uses these.

`moves` are each day's return in the usual sizes before it. These numbers were tuned as
`benchmarks.events` says.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from volfit import calendars
from volfit.arrays import Array
from volfit.ingest.series.scale import CAP

_DAY_NAMES = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"
_NAMES, _HOLIDAY = (*_DAY_NAMES.split(), "after a holiday"), 7
# Before any is seen: a day's size beside an ordinary one's, and the days that this is worth.
_PRIORS = np.array([*[(1.0, 50)] * 7, (1.15, 20)])
_SPREAD, _CLEAR = 0.9, 2.5  # of a day's size; and the standard errors at which half is believed
LOOK_BACK = 15  # trading days, that tell which days a series trades on

_QUARTER = 91  # days. Companies keep to a weekday, and most closely from year to year
_QUARTERS = 0.92 ** np.arange(1, 9) * np.tile([1, 1, 1, 2], 2)
_NEARBY = {0: 1.0, -1: 0.15, 1: 0.15, -7: 0.15, 7: 0.15}
_REACH = _QUARTER * len(_QUARTERS) + max(_NEARBY)
_LARGE, _LARGEST = 2.5, 8.0  # usual sizes
_RIDGE, _CHANCE = 1.0, 0.7  # draw the rhythm's strength towards none: the second in standard errors

Row = tuple[str, int, float, float]  # what, how many were seen, the extra variance and its error


class Weekdays:
    """Each weekday's variance beside the others', and that of a day after a holiday."""

    def __init__(self, days: Array, moves: Array) -> None:
        kinds, moved = _kinds(days), moves != 0  # a day that stands still may be a filled holiday
        sizes = np.minimum(np.abs(moves), CAP)
        sizes *= (moved.cumsum() - moved + 20) / (sizes.cumsum() - sizes + 20)
        self.past = np.empty(len(days))
        self._learnt: dict[int, tuple[Array, Array]] = {}
        for kind in np.bincount(kinds).nonzero()[0].tolist():
            (places,), (usual, weight) = (kinds == kind).nonzero(), _PRIORS[kind]
            means = np.append(usual * weight, sizes[places]).cumsum()
            means /= (counts := np.append(weight, moved[places]).cumsum())
            if kind != _HOLIDAY:  # a weekday differs only as far as chance does not explain it
                evidence = np.abs(means - 1) * np.sqrt(counts) / _SPREAD
                means = 1 + (means - 1) * evidence**2 / (evidence**2 + _CLEAR**2)
            self._learnt[kind], self.past[places] = (places, means), means[:-1] ** 2

    def ahead(self, place: int, days: Array, count: int) -> Array:
        """Of the last `count` of these days, as known before the one at `place`."""
        sizes = _PRIORS[:, 0].copy()
        for kind, (places, means) in self._learnt.items():
            sizes[kind] = means[places.searchsorted(place)]
        return sizes[_kinds(days)[-count:]] ** 2

    def summary(self) -> Iterator[Row]:
        for kind, (places, means) in self._learnt.items():
            error = 2 * means[-1] * _SPREAD / np.sqrt(len(places) + _PRIORS[kind, 1])
            yield _NAMES[kind], len(places), means[-1] ** 2 - 1, error


def _kinds(days: Array) -> Array:
    """A holiday is a day without a quote, on a weekday that had one in either week before."""
    at = days - days[0] + 14
    is_open = np.zeros(at[-1] + 1, bool)
    is_open[at] = True
    holidays = (~is_open[14:] & (is_open[7:-7] | is_open[:-14])).cumsum()[at - 14]
    return np.where(np.diff(holidays, prepend=0) > 0, _HOLIDAY, calendars.weekdays(days))


class Rhythm:
    """A stock that jumped on this day of earlier quarters is likely to report its earnings."""

    def __init__(self, days: Array, moves: Array) -> None:
        sizes, self._days = np.minimum(np.abs(moves), _LARGEST), days
        self._jumps = np.zeros(_REACH + days[-1] - days[0] + 1)
        self._jumps[_REACH + days - days[0]] = np.maximum(sizes - _LARGE, 0)
        marks, seen = _echoes(self._jumps)[days - days[0]], np.arange(len(days))
        # A regression of each day's squared surprise on its mark, over the days so far.
        squares, x = np.square(sizes), marks - marks.cumsum() / (seen + 1)
        y = squares * (seen + 20) / (squares.cumsum() - squares + 30) - 1
        products = np.append(0, x * y)
        beyond_chance = products.cumsum() - _CHANCE * np.sqrt(np.square(products).cumsum())
        self._slopes = np.maximum(beyond_chance, 0) / np.append(_RIDGE, x * x).cumsum()
        self.past = self._slopes[:-1] * marks

    def ahead(self, place: int, coming: Array) -> Array:
        """The extra variance of the coming days, as known before the one at `place`."""
        today = self._days[place - 1]
        known = self._jumps[today - self._days[0] + 1 :][:_REACH]
        marks = _echoes(np.append(known, np.zeros(coming[-1] - today)))
        return self._slopes[place] * marks[coming - today - 1]


def _echoes(jumps: Array) -> Array:
    """For each calendar day after the first `_REACH`, the mean jump whole quarters before it."""
    count, edge = len(jumps) - _REACH, max(_NEARBY)
    near: Any = sum(w * jumps[edge + at : len(jumps) - edge + at] for at, w in _NEARBY.items())
    starts = _REACH - edge - _QUARTER * np.arange(1, len(_QUARTERS) + 1)
    total = sum(w * near[start : start + count] for w, start in zip(_QUARTERS, starts, strict=True))
    return total / (_QUARTERS.sum() * sum(_NEARBY.values()))
