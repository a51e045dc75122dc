"""Which series follow others by a day, as when markets close at different hours."""

import numpy as np

from volfit.arrays import Array

_LEAD, _LEAD_ERRORS = 0.15, 5.0  # the correlation with yesterday that counts, and in its errors


def follows(z: Array, seen: Array, leaders: Array) -> Array:
    """`[series, leader]`, from standardised returns `[day, series]` that are 0 where not seen."""
    seen = seen.astype(float)
    z = z / np.sqrt(np.maximum((z**2).sum(axis=0), 1e-30) / seen.sum(axis=0))
    days = np.maximum(seen[1:].T @ seen[:-1, leaders], 1)
    with_yesterday = np.abs(z[1:].T @ z[:-1, leaders]) / days
    with_yesterday[leaders, np.arange(leaders.size)] = 0
    return with_yesterday > np.maximum(_LEAD, _LEAD_ERRORS / np.sqrt(days))
