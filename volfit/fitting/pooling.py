"""What the other series' recent surprises say of each one's next variance, as a factor.

Surprises are measured against one fixed filter, so a pool needs no fit and a factor depends on no
later day. Two regressions, common to the pool and on the days so far, forecast the next squared
surprise: from a series' own recent ones, and from the others' too. The factor is what that adds.
"""

from collections.abc import Sequence
from functools import reduce

import numpy as np
import pandas as pd

from volfit.arrays import Array

_REACTION, _MEMORY, _SLOW = 0.06, 0.91, 0.996  # the filter: a GARCH about a slow mean
_DECAYS = (0.5, 0.9)
_LARGEST = 4.0  # surprise, so that one series' bad tick says little of the others
_WARM_UP = 20  # days before a series has surprises
_RIDGE = 5.0  # draws the regressions towards no effect, while the days are few
_FORGETTING = 0.9995  # a day, in the regressions
_LIMITS = (0.6, 2.5)  # of a factor


def factors(returns: Sequence[pd.Series]) -> list[pd.Series]:
    """For each series, on each of its days, the factor for its next day."""
    from scipy.signal import lfilter  # half of the time that importing volfit would take

    if not returns:
        return []
    days = reduce(pd.Index.union, (own.index for own in returns))
    places = [days.get_indexer(own.index) for own in returns]
    z = np.full((len(returns), len(days)), np.nan)
    for row, (place, series) in enumerate(zip(places, returns, strict=True)):
        z[row, place] = _surprises(series.to_numpy(float))
    is_open = np.isfinite(z)
    news = np.nan_to_num(np.array([z**2 - 1, z]))
    total, count = news.sum(axis=1), is_open.sum(axis=0)

    def signals(row: int) -> Array:
        """[day, signal]: a constant, its own recent surprises, and the others'."""
        others = (total - news[:, row]) / np.maximum(count - is_open[row], 1)
        smoothed = [_smoothed(each, decay) for each in (news[:, row], others) for decay in _DECAYS]
        return np.vstack([np.ones(len(days)), *smoothed]).T

    own, size = 1 + 2 * len(_DECAYS), 1 + 4 * len(_DECAYS)
    moments = np.zeros((len(days), size, size + 1))
    for row, place in enumerate(places):
        known = is_open[row, place[1:]]
        x, after = signals(row)[place[:-1][known]], place[1:][known]
        # Each day counts once, and for less where the slow means of squares say it is noisy.
        weights = 1 / count[after] / (1 + np.maximum(x[:, own - 2] + x[:, size - 2], 0))
        moments[after] += (weights * x.T).T[:, :, None] * np.c_[x, news[0, row, after]][:, None]
    moments = lfilter([1], [1, -_FORGETTING], moments, axis=0)
    moments[:, :, :size] += _RIDGE * np.eye(size)
    full, alone = (
        np.linalg.solve(moments[:, :n, :n], moments[:, :n, -1:])[..., 0] for n in (size, own)
    )
    found = []
    for row, (place, series) in enumerate(zip(places, returns, strict=True)):
        x = signals(row)
        with_others, without = 1 + np.vecdot(x, full), 1 + np.vecdot(x[:, :own], alone)
        factor = np.clip(1 + (with_others - without) / np.maximum(without, 0.5), *_LIMITS)
        found.append(pd.Series(factor[place], series.index))
    return found


def _smoothed(values: Array, decay: float) -> Array:
    from scipy.signal import lfilter

    return lfilter([1 - decay], [1, -decay], values)


@np.errstate(all="ignore")
def _surprises(returns: Array) -> Array:
    """NaN on the first days, and on those that do not move, which may be a holiday's."""
    z = np.full(returns.size, np.nan)
    moved = np.flatnonzero(np.isfinite(returns) & (returns != 0))
    if moved.size > _WARM_UP:
        squares, ones = np.square(returns[moved]), np.ones(moved.size)
        slow, fast = (_smoothed(squares, d) / _smoothed(ones, d) for d in (_SLOW, _MEMORY))
        share = _REACTION / (1 - _MEMORY)
        variance = share * fast + (1 - share) * slow
        z[moved[_WARM_UP:]] = returns[moved[_WARM_UP:]] / np.sqrt(variance[_WARM_UP - 1 : -1])
    return np.clip(z, -_LARGEST, _LARGEST)
