"""Correlations rise in a crisis, so a series without a history must follow its peers more closely.

The peers show by how much. A weighted sum of their standardised returns varies more, the closer
they move to one another, and the series is taken to have drawn closer to them by the same factor.
A single peer shows nothing, and so leaves a hedge as it is today.
"""

import numpy as np
from scipy.ndimage import uniform_filter1d

from volfit.arrays import Array
from volfit.portfolios.filling import Explained

_QUARTER = 63  # days, over which a past correlation is measured
_YEAR = 250
_LEAST_SHARED = 0.1  # of the sum's variance, below which it tells little of the correlations
_FACTORS = 0.25, 2.5  # the least and the most


def as_close_as_then(residuals: Array, known: Array, explained: Explained) -> Array:
    """Filled residuals, shared anew between the peers' part and their own, day by day."""
    part, own = explained.part, residuals - explained.part
    usual, unshared = (np.mean(x**2, axis=1, where=known, keepdims=True) for x in (part, own))
    slope, then = _slope(usual, uniform_filter1d(part**2, _QUARTER), explained.alone[:, None])
    left = 1 - (slope**2 * then - usual) / np.maximum(unshared, 1e-30)  # keeps the variance
    return slope * part + np.sqrt(np.clip(left, *_FACTORS)) * own


def betas_then(betas: Array, returns: Array, days: slice) -> Array:
    """Today's `betas[series, peer]` as they would have been on some days of the peers' returns."""
    margin = max(_QUARTER - (days.stop - days.start), 0) // 2
    now, then = returns[:, -_YEAR:], returns[:, max(days.start - margin, 0) : days.stop + margin]
    weights = betas * now.std(axis=1)
    sums = (weights @ (one / (one.std(axis=1, keepdims=True) + 1e-30)) for one in (now, then))
    usual, seen = (one.var(axis=1) for one in sums)
    return betas * _slope(usual, seen, np.vecdot(weights, weights))[0][:, None]


def _slope(usual: Array, seen: Array, alone: Array) -> tuple[Array, Array]:
    """What the slope on the sum is multiplied by, and the sum's variance that goes with that.

    The sum has a `usual` variance, one that was `seen`, and one for peers that move `alone`.
    """
    usual = np.maximum(usual, 1e-30)
    shared = np.maximum(1 - alone / usual, 0)
    factor = np.clip(1 + (seen / usual - 1) * shared / (shared**2 + _LEAST_SHARED**2), *_FACTORS)
    growth = 1 + (factor - 1) * shared
    return factor / growth, usual * growth
