"""Uncorrelated combinations of series, along which their dependence can be measured and changed.

Arrays are `[series, day]`. Stretching residuals along a direction changes every correlation in a
consistent way, and needs no amounts.
"""

from collections.abc import Callable

import numpy as np

from volfit.arrays import Array
from volfit.inference.linear import eigen
from volfit.risk.history import serial_scale

MOST_DIRECTIONS = 24  # more could not be told from noise
WILD = 4.0  # deviations, at which a residual is capped so that one day decides no correlation
RECENT = 750  # days
_TOGETHER = 64  # spreads that are scored at a time, which stay in the processor's cache
_FLAT = 1e-10  # the variance between two names for one series


def tamed(residuals: Array) -> tuple[Array, Array]:
    """Capped and of unit variance, with the column that they were divided by."""
    capped = np.clip(residuals, -WILD, WILD)
    scale = np.sqrt(np.vecdot(capped, capped) / capped.shape[1] + 1e-300)[:, None]
    capped /= scale
    return capped, scale


def recent(residuals: Array) -> Array:
    """The days over which a series' closest peers are found: tamed, and to seven digits."""
    return tamed(residuals[:, -RECENT:])[0].astype(np.float32)


def whitening(z: Array, interest: Callable[[Array], Array]) -> Array:
    """`[direction, series]`: weights that make tamed residuals uncorrelated, of unit variance.

    Of a large set, half are its leading components. The rest are spreads between a series and its
    closest peer, as hedges are: those that score highest by `interest`.
    """
    chosen = None
    if len(z) > MOST_DIRECTIONS:
        chosen = np.vstack([_leading(z), _spreads(z, interest)])
        z = chosen @ z
    values, vectors = eigen(z @ z.T / z.shape[1])
    weights = (vectors[:, values > _FLAT] / np.sqrt(values[values > _FLAT])).T
    return weights if chosen is None else weights @ chosen


def _leading(z: Array) -> Array:
    """By power iteration, from sums of days so that the order of the series changes nothing."""
    count = MOST_DIRECTIONS // 2
    basis = np.einsum("idk->ik", z[:, z.shape[1] % count :].reshape(len(z), -1, count))
    for _ in range(3):
        basis = np.linalg.qr(z @ (z.T @ basis))[0]
    return basis.T


def _spreads(z: Array, interest: Callable[[Array], Array]) -> Array:
    latest, own = recent(z), np.arange(len(z))
    closeness = latest @ latest.T
    np.fill_diagonal(closeness, 0)
    peers = np.abs(closeness, out=closeness).argmax(axis=1)
    own = own[(peers[peers] != own) | (own < peers)]  # a mutual pair counts once
    signs = np.sign(np.vecdot(latest[own], latest[peers[own]]))
    parts = np.array_split(np.arange(own.size), own.size // _TOGETHER + 1)
    spreads = (z[own[part]] - signs[part, None] * z[peers[own[part]]] for part in parts)
    scores = np.concatenate([interest(tamed(each)[0]) for each in spreads])
    best = np.argsort(-scores, kind="stable")[: MOST_DIRECTIONS // 2]
    weights, rows = np.zeros((best.size, len(z))), np.arange(best.size)
    weights[rows, own[best]], weights[rows, peers[own[best]]] = 1, -signs[best]
    return weights


def over_days(residuals: Array, horizon: int) -> Callable[[Array], Array]:
    """The linear map that gives single days the covariance of sums of so many days, per day.

    Markets that close at different hours lead and lag, so some combinations of them run on from
    day to day and others turn back. Each is stretched as a single series would be.
    """
    z, scale = tamed(residuals)
    weights = whitening(z, lambda spreads: np.abs(np.vecdot(spreads[:, 1:], spreads[:, :-1])))
    y = weights @ z
    lagged = y[:, 1:] @ y[:, :-1].T
    turn = eigen(lagged + lagged.T)[1].T
    y, weights = turn @ y, turn @ weights / scale.T
    stretches = np.array([serial_scale(along, horizon) - 1 for along in y])
    loadings = scale * (z @ y.T) * (stretches / z.shape[1])
    return lambda values: values + loadings @ (weights @ values)
