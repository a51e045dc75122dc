"""One calendar for series that trade on different days."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from volfit import calendars
from volfit.arrays import Array
from volfit.errors import InputError, listing
from volfit.ingest import Quotes
from volfit.kernels.compiling import compiled

_RECENT = 120  # days, from which a series' frequency is told


class Daily(NamedTuple):
    """A series' returns or residuals, on its own days."""

    days: Array  # since 1970, or by number
    values: Array
    dated: bool

    @classmethod
    def of(cls, series: pd.Series) -> "Daily":
        index, values = series.index, series.to_numpy(float)
        if isinstance(index, pd.DatetimeIndex):
            return cls(calendars.days_of(index), values, True)
        if index.dtype.kind not in "iu":
            raise InputError("A portfolio's returns must be indexed by date or by day number.")
        return cls(index.to_numpy(np.int64), values, False)

    def part(self, places: slice) -> "Daily":
        return Daily(self.days[places], self.values[places], self.dated)

    def quotes(self, name: str, kind: str) -> Quotes:
        return Quotes(name, kind, self.days.view("M8[D]") if self.dated else self.days, self.values)

    def since(self, day: int) -> "Daily":
        return self.part(slice(self.days.searchsorted(day), None))

    def until(self, day: int) -> "Daily":
        return self.part(slice(self.days.searchsorted(day, "right")))


def calendar(series: Sequence[Daily], risks: Array | None = None) -> Array:
    """Every day on which any of the series traded, with weekends only if `has_weekends`."""
    distinct = {one.days.tobytes(): one.days for one in series}
    if len(distinct) < 2:
        return next(iter(distinct.values()), np.empty(0, np.int64))
    days = np.sort(np.concatenate(list(distinct.values())))
    days = days[np.append(True, days[1:] > days[:-1])]  # several times as quick as `unique`
    if not series[0].dated:
        return days
    if not (weekend := calendars.is_weekend(days)).any() or calendars.spacing(days) > 1:
        return days
    seven_day = np.array([calendars.is_weekend(one.days).any() for one in series])
    return days if has_weekends(seven_day, risks) else days[~weekend]


def has_weekends(seven_day: Array, risks: Array | None = None) -> bool:
    """Whether Saturday and Sunday are days of their own, and not part of Monday.

    Scenarios know no amounts, so for them every series must trade at weekends. A VaR is held to
    the weekend's P&L if most of its risk trades then: otherwise it would meet a small part of its
    book on two days in seven, and seem safer than it is.
    """
    return bool(seven_day.all() or (risks is not None and 2 * risks @ seven_day > risks.sum()))


def aligned(series: Sequence[Daily], days: Array) -> tuple[Array, Array]:
    """`[series, day]`: the sum of the values since the day before, and how many there are."""
    (sums, counts), every = np.zeros((2, len(series), days.size)), days.tobytes()
    for row, (own, values, _) in enumerate(series):
        if own.tobytes() == every:
            sums[row], counts[row] = values, 1
        else:  # on copies, as each kind of view would be compiled for anew
            _add(own.copy(), values.copy(), days.copy(), sums[row], counts[row])
    return sums, counts


@compiled
def _add(own: Array, values: Array, days: Array, sums: Array, counts: Array) -> None:
    place = 0
    for t in range(own.size):
        while place < days.size and days[place] < own[t]:
            place += 1
        if days[0] <= own[t] and place < days.size:
            sums[place] += values[t]
            counts[place] += 1


def require_one_frequency(series: Mapping[Any, Daily]) -> None:
    if empty := [str(name) for name, one in series.items() if not one.days.size]:
        raise InputError(f"There are no returns for {listing(empty)}.")
    if len({one.dated for one in series.values()}) > 1:
        raise InputError("Some positions' series have dates and others have none.")
    days = {str(name): one.days for name, one in series.items()}
    if repeated := [name for name, own in days.items() if (own[1:] <= own[:-1]).any()]:
        raise InputError(f"{listing(repeated)} must have one return a day, oldest first.")
    steps = {name: calendars.spacing(own[-_RECENT:]) for name, own in days.items()}
    # A thinly traded stock is still daily, and months differ in length.
    shortest = max(min(steps.values(), default=1), 3)
    if slower := [name for name, step in steps.items() if step > 1.5 * shortest]:
        raise InputError(
            f"The positions' series are of mixed frequencies: {listing(slower)} moves once in "
            f"{steps[slower[0]]} days, and others more often. One step would mean another horizon "
            "for each. Give all at one frequency, or take that position out."
        )
