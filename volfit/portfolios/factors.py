"""A series as a portfolio needs it."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd

from volfit.arrays import Array
from volfit.calendars import days_of, spacing
from volfit.errors import InputError, listing
from volfit.forecasting import Forecaster, Snapshot

_RECENT = 120  # days, from which a series' frequency is told


@dataclass(frozen=True, eq=False)
class Factor:
    kind: str  # "level", or any kind of log return
    days: Array  # of the residuals, since 1970 or by number
    dated: bool
    residuals: Array  # as a snapshot's
    mean: float
    volatility: float
    paths: Callable[[Array], Array]  # as `Snapshot.outcomes`
    past_volatility: Array | None = None  # on each of the days; a backtest needs none

    @classmethod
    def of(cls, forecaster: Forecaster, kind: str) -> "Factor":
        today, index = Snapshot.of(forecaster), forecaster.std_residuals.index
        dated = isinstance(index, pd.DatetimeIndex)
        figures = today.residuals, today.mean, today.volatility
        return cls(kind, return_days(index), dated, *figures, today.outcomes, today.past_volatility)


def return_days(index: pd.Index) -> Array:
    if isinstance(index, pd.DatetimeIndex):
        return days_of(index)
    if index.dtype.kind not in "iu":
        raise InputError("A portfolio's returns must be indexed by date or by day number.")
    return index.to_numpy(np.int64)


def require_one_frequency(series: Collection[tuple[object, Array, bool]]) -> None:
    """Each is given as its name, its days and whether they are dates."""
    if len({dated for *_, dated in series}) > 1:
        raise InputError("Some positions' series have dates and others have none.")
    steps = {str(name): spacing(days[-_RECENT:]) for name, days, _ in series}
    if repeated := [str(name) for name, days, _ in series if (days[1:] <= days[:-1]).any()]:
        raise InputError(f"{listing(repeated)} must have one return a day, oldest first.")
    # A thinly traded stock is still daily, and months differ in length.
    shortest = max(min(steps.values()), 3)
    if slower := [name for name, step in steps.items() if step > 1.5 * shortest]:
        raise InputError(
            f"The positions' series are of mixed frequencies: {listing(slower)} moves once in "
            f"{steps[slower[0]]} days, and others more often. One step would mean another horizon "
            "for each. Give all at one frequency, or take that position out."
        )
