"""Pluto and Tasche's most prudent bounds, for grades with few defaults or none."""

import re
from collections.abc import Callable, Collection, Sequence

import numpy as np

from volfit.arrays import Array
from volfit.credit import scale
from volfit.credit.estimating.waves import Spread
from volfit.inference.exact import garwood_interval

_MOST_GRADES = 50


def is_scale(column: str, names: Collection[str], grades: Sequence[str]) -> bool:
    """Whether the order in which the labels are shown is one of risk."""
    if len(names) > _MOST_GRADES:
        return False
    if scale.are_listed(names, grades) or scale.on_agency_scale(names):
        return True
    coded = all(re.fullmatch(r"[A-Za-z]? ?\d*", name) for name in names)
    return coded and bool(re.search(r"(?i)grade|rating", column))


def runs_backwards(events: Array, exposure: Array) -> bool:
    """Whether the defaults plainly lie in the first grades, as on a scale where 10 is the best."""
    ranks = np.arange(events.size) - np.average(np.arange(events.size), weights=exposure)
    variance = events.sum() * np.average(ranks**2, weights=exposure)
    return bool(ranks @ events < -2 * np.sqrt(variance))


def prudent_bounds(
    events: Array, exposure: Array, level: float, spread_of: Callable[[Array, Array], Spread]
) -> Array:
    """For each grade's rate, given totals with a row a grade, the best first, and a column a year.

    A grade is no worse than those below it, so an upper bound on its rate pooled with theirs holds
    for it. Pluto and Tasche pool them all. That would give AAA the rate of a book with CCC in it,
    so the pool stops where it gives the lowest bound.
    """

    def bound(events: Array, exposure: Array) -> float:
        exact = garwood_interval(events.sum(), exposure.sum(), 1 - level)
        return spread_of(events, exposure).widen(events.sum() / exposure.sum(), exact, 1 - level)[1]

    bounds = [
        min(map(bound, events[grade:].cumsum(axis=0), exposure[grade:].cumsum(axis=0)))
        for grade in range(len(events))
    ]
    return np.maximum.accumulate(bounds)
