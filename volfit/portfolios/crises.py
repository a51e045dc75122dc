"""A series without a history must share the crises of those that have one: in size, and in step."""

import numpy as np
from scipy.ndimage import uniform_filter1d

from volfit.arrays import Array
from volfit.portfolios.filling import Filling

_GUIDES = 50  # series with the longest histories, whose volatility tells how rough a day was
_ROUGHNESS = 0.5, 6.0  # the least and the most, against a series' own days
_QUARTER = 63  # days, over which a past correlation is measured
_LEAST_SHARED = 0.1  # of the peers' variance, below which they tell little of the correlations
_CLOSENESS = 0.25, 2.5  # the least and the most, against the usual


def as_rough_as_then(residuals: Array, volatility: Array, days: Array, rows: Array) -> Array:
    """Each row's usual volatility, times that of the guides over theirs on the row's own days.

    `days` has each one's weight.
    """
    guides = np.argsort(-days.sum(axis=1), kind="stable")[:_GUIDES]
    own, seen = days[rows] / days[rows].sum(axis=1, keepdims=True), (days[guides] > 0).astype(float)
    logs, counts = np.log(volatility[guides]) * seen, own @ seen.T + 1e-12
    # The closest guides count most, and unrelated ones only where there is no other.
    weights = (own * residuals[rows] @ residuals[guides].T) ** 2 + 1e-3 * counts**2
    above = weights @ logs - (weights * (own @ logs.T) / counts) @ seen
    roughness = np.clip(np.exp(above / np.maximum(weights @ seen, 1e-9)), *_ROUGHNESS)
    usual = (own * volatility[rows] ** 2).sum(axis=1) / (own * roughness**2).sum(axis=1)
    return np.sqrt(usual)[:, None] * roughness


def as_close_as_then(filling: Filling, days: Array) -> tuple[Array, Array]:
    """What the peers imply and the noise, with the variance shared anew between them each day.

    The peers' sum varies more, the closer they move to one another, and the series is taken to
    have drawn closer to them by the same factor. A single peer shows nothing, and so leaves a
    hedge as it is today. `days` has each one's weight.
    """
    (_, implied, noise, alone), known = filling, days > 0
    # The few days that lend their noise must not lend their drift.
    noise = noise - ~known * noise.mean(axis=1, where=~known, keepdims=True)
    usual, unshared = (np.average(x**2, 1, days, keepdims=True) + 1e-30 for x in (implied, noise))
    excess = uniform_filter1d(implied**2, _QUARTER) / usual - 1
    shared = np.maximum(1 - alone[:, None] / usual, 0)
    factor = np.clip(1 + excess * shared / (shared**2 + _LEAST_SHARED**2), *_CLOSENESS)
    growth = 1 + (factor - 1) * shared  # of the sum's variance
    left = 1 - usual * (factor**2 / growth - 1) / unshared
    return factor / growth * implied, np.sqrt(np.clip(left, *_CLOSENESS)) * noise
