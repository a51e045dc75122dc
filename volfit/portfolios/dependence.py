"""Gives past residuals the dependence that their series have today.

Some combinations of the series have lately varied more than usual, and others less. Where that is
within what chance gives, half of it is believed. Where it is clear, as when a hedge has stopped
working, that combination's variance is followed from day to day, and each date is rescaled from
its own to the latest.
"""

from functools import lru_cache

import numpy as np

from volfit.arrays import Array
from volfit.inference.linear import eigen
from volfit.kernels.compiling import compiled
from volfit.multivariate.directions import WILD, whitening
from volfit.risk.history import beyond

_DECAY = 0.98
_BELIEVED = 0.5  # of a change that may be chance. With more, each series would disturb the others
_CLEAR = 0.1  # how far a change must lie beyond what chance gives


def as_today(z: Array) -> Array:
    """Of tamed residuals, `[series, date]`. Each series' own variance is left to be restored."""
    recency = _recency(z.shape[1])
    weights = whitening(z, lambda spreads: np.abs(np.log(spreads**2 @ recency + 1e-300)))
    # A series' own variance is its model's affair, so only recent correlations count.
    recent = z * np.sqrt(recency)
    recent = weights / np.sqrt(np.vecdot(recent, recent) + 1e-300) @ recent
    ratios, turn = eigen(recent @ recent.T)
    y = turn.T @ weights @ z
    loadings = z @ y.T / z.shape[1]

    logs = np.log(np.maximum(ratios, 1e-6))
    # Under exponential weights, chance keeps this divergence within the directions times 1 - decay.
    sureness = beyond(ratios - 1 - logs, _CLEAR + len(y) * recency[-1])
    shares = np.vecdot(loadings.T, loadings.T) / len(z)
    _rescale(y, np.exp(_BELIEVED * (1 - sureness) * logs), sureness, shares)
    return z + loadings @ y


@lru_cache(16)
def _recency(days: int) -> Array:
    weights = _DECAY ** np.minimum(np.arange(days)[::-1], 2000)  # tinier ones are slow to multiply
    return weights / weights.sum()


@compiled
def _rescale(y: Array, today: Array, sureness: Array, shares: Array) -> None:
    """Replace each row by what must be added to it. `shares` are of the series' variance."""
    then, total = np.ones(y.shape), 1.0
    for k in range(len(y)):
        variance = 1.0
        for t in range(y.shape[1] if sureness[k] else 0):
            then[k, t] = variance ** (sureness[k] / 2)
            news = min(y[k, t] ** 2, WILD**2 * variance)
            variance = max(variance + (1 - _DECAY) * (news - variance), 1e-6)
        today[k] *= variance ** sureness[k]
        total += shares[k] * (today[k] - 1)
    for k in range(len(y)):
        # Each series will get its own variance back, which must not undo a clear change.
        now = np.sqrt(today[k] * total ** sureness[k])
        for t in range(y.shape[1]):
            y[k, t] = min(max(y[k, t] / then[k, t], -WILD), WILD) * (now - then[k, t])
