"""Where forecasts come from when the estimate will not do.

This table is the whole policy, and `fall_back_rows` alone applies it. A fit, an update, a member of
a blend, a rolling refit and a run each offer the sources that they have at hand.
"""

from collections.abc import Callable, Mapping
from enum import IntEnum, StrEnum
from functools import partial
from typing import Any, TypeVar

import numpy as np

from volfit.arrays import Array

T = TypeVar("T")
LAST_GOOD_DAYS = 7  # calendar days for which earlier parameters may replace a failed fit


class Source(StrEnum):
    REACTIVE_PEAK = "reactive_peak"  # the highest maximum that reacts to shocks
    LAST_GOOD = "last_good"  # the latest sound parameters, filtered over today's data
    EWMA = "ewma"


class Defect(IntEnum):
    """Why forecasts must not come from an estimate."""

    NONE = 0
    EXPLODES = 1
    IGNORES_SHOCKS = 2
    DEGENERATE = 3
    NO_MAXIMUM = 4  # the search did not converge, or could not start
    SINKS = 5

    @property
    def sources(self) -> tuple[Source, ...]:
        return (*_POLICY[self][1], Source.EWMA)

    @property
    def cause(self) -> str:
        return _POLICY[self][0]

    def explained(self, source: str) -> str:
        return f"{self.cause}. Forecasts and risk come from {source}."


_POLICY = {  # the cause in words, and what to try before EWMA
    Defect.EXPLODES: ("The model's volatility has run far beyond any move in the data", ()),
    Defect.IGNORES_SHOCKS: (
        "The fitted model does not raise its risk after a large move, though it should",
        (Source.REACTIVE_PEAK,),
    ),
    Defect.SINKS: (
        "The fitted model's volatility has sunk far below the recent moves",
        (Source.REACTIVE_PEAK,),
    ),
    Defect.DEGENERATE: ("The likelihood is degenerate", (Source.LAST_GOOD,)),
    Defect.NO_MAXIMUM: ("The fit failed", (Source.LAST_GOOD,)),
}


def fall_back_rows(defects: Array, offers: Mapping[Source, Callable[[Array], Array]]) -> Array:
    """Each row's source, or None if it needs none. An offer takes rows, and says which it took."""
    sources = np.full(len(defects), None)
    for defect in map(Defect, np.unique(defects[defects != Defect.NONE])):
        rows = np.flatnonzero(defects == defect)
        sources[rows] = Source.EWMA
        for source in defect.sources:
            if source in offers and rows.size:
                is_served = offers[source](rows)
                sources[rows[is_served]], rows = source, rows[~is_served]
    return sources


def fall_back(defect: Defect, offers: Mapping[Source, Callable[[], T | None]]) -> tuple[Source, T]:
    """For one series: the first source that has something sound to give. EWMA always must."""
    found: dict[Source, Any] = {}

    def serves(source: Source, _: Array) -> Array:
        found[source] = offers[source]()
        return np.array([found[source] is not None])

    (source,) = fall_back_rows(np.array([defect]), {own: partial(serves, own) for own in offers})
    return source, found[source]
