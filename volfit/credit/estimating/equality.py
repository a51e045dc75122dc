"""The test that groups have the same rate, from totals with a row a group and a column a year.

Groups are compared within each year, so that lending more in a bad one is not held against them.
Waves of a group's own, as in one industry, are met by Williams' (1982) method: each total is
weighted down until the years scatter about the fit no more than counts should.
"""

import numpy as np
from scipy.optimize import brentq
from scipy.sparse.csgraph import connected_components
from scipy.special import fdtrc, xlogy

from volfit.arrays import Array
from volfit.credit.estimating.hazard import two_way_rates
from volfit.credit.estimating.waves import for_cycles
from volfit.inference.intervals import RatioTest, likelihood_ratio

_WILDEST = 100.0  # the variance of a year's rate, over its square


def test_equal(events: Array, exposure: Array) -> RatioTest:
    df, years = len(events) - 1, exposure.any(axis=0)
    events, exposure = events[:, years], exposure[:, years]
    seen = (exposure > 0).astype(float)
    # Groups from separate times cannot be compared within a year, so all waves count as their own.
    by_year = connected_components(seen.T @ seen)[0] == 1
    axis = 0 if by_year else None
    variance, spare = _own_waves(events, _expected(events, exposure, by_year), by_year)
    weights = 1 / (1 + variance * _pooled(events, exposure, axis))
    events, exposure = events * weights, exposure * weights
    apart, together = (
        float(xlogy(events, fit + 1e-300).sum())
        for fit in (_expected(events, exposure, by_year), _pooled(events, exposure, axis))
    )
    test = likelihood_ratio(apart, together, df)
    if not variance:
        return test
    return RatioTest(test.statistic, df, float(fdtrc(df, spare, test.statistic / df)))


def own_variance(events: Array, exposure: Array) -> float:
    """Of a group's rate in a year, over its square, beyond chance and the waves that all share."""
    return _own_waves(events, _expected(events, exposure, True), True)[0]


def _pooled(events: Array, exposure: Array, axis: int | None) -> Array:
    """The defaults expected at one rate along the axis."""
    return exposure * events.sum(axis, keepdims=True) / exposure.sum(axis, keepdims=True)


def _expected(events: Array, exposure: Array, by_year: bool) -> Array:
    """At a rate for each group, times one for each year if `by_year`."""
    if not by_year:
        return _pooled(events, exposure, 1)
    return np.outer(*two_way_rates(events, exposure)) * exposure


def _own_waves(events: Array, expected: Array, by_year: bool) -> tuple[float, int]:
    """The variance of a total's rate, over its square, and the degrees of freedom behind it."""
    live = expected > 1e-12
    groups, years = (int(live.any(axis=axis).sum()) for axis in (1, 0))
    spare = int(live.sum()) - groups - by_year * (years - 1)

    def surprises(variance: float) -> Array:
        return (events - expected) / np.sqrt(np.where(live, expected + variance * expected**2, 1))

    def excess(variance: float) -> float:
        return np.sum(surprises(variance) ** 2) - spare

    if not groups or spare <= 0 or excess(0) <= 0:
        return 0.0, 0
    variance = brentq(excess, 0, _WILDEST) if excess(_WILDEST) < 0 else _WILDEST
    shares = live.sum(axis=0) / live.sum()
    return variance * for_cycles(surprises(variance), shares, spare / (years - 1)), spare
