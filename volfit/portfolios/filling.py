"""Residuals for the days on which a series has none: its holidays, and the time before it began.

A gap takes what the series' closest peers imply for that day, and adds what they left unexplained
on another day. So the series keeps its variance and its tails, and still falls when they did.
Series with the same gap borrow from the same day, which keeps them together.

One more day of data must hardly change what is filled in. So peers fade in and out, and a gap
keeps the day that it borrows from.
"""

from typing import NamedTuple

import numpy as np

from volfit.arrays import Array
from volfit.errors import InputError
from volfit.kernels.compiling import compiled
from volfit.multivariate.directions import RECENT, recent

_PEERS = 24
_FADING_OUT = np.minimum(np.linspace(0, 3, RECENT), 1)  # the weights of the days that choose them
_POWERS = (1, 6)  # of the peers' weights: an average of all, and of the closest
_SIGNIFICANT = 2.0  # standard errors of a correlation
_CYCLE, _BY_DAY, _BY_TRY = 2**15, 20251, 24735  # strides that spread days evenly over the cycle


class Filling(NamedTuple):
    """For each series that has gaps, on every day. Where it is known, the two add up to it."""

    rows: Array
    implied: Array
    noise: Array
    alone: Array  # the variance that `implied` would have if the peers were unrelated


def filling(residuals: Array, weights: Array, days: Array, donors: int | None = None) -> Filling:
    """Of `residuals[series, day]`. A day counts by its weight, and both are zero in a gap.

    Given a number of `donors`, only so many of a series' first days lend their noise.
    """
    known = weights > 0
    if not known.any(axis=1).all():
        raise InputError("A series that is held has no return on any of the others' days.")
    rows = np.flatnonzero(~known.all(axis=1))
    latest = recent(residuals)
    own = latest[rows] * np.float32(weights[rows, -RECENT:] * _FADING_OUT[-days.size :])
    # Each correlation, in its standard errors.
    evidence = own / np.sqrt(np.vecdot(own, own) + np.float32(1e-30))[:, None] @ latest.T
    implied, noise = np.zeros((2, rows.size, days.size))
    found = Filling(rows, implied, noise, np.zeros(rows.size))
    _fill(residuals.copy(), known, weights, days, donors or days.size, evidence, *found)
    return found


@compiled
def _fill(
    residuals: Array,
    known: Array,
    weights: Array,
    days: Array,
    donors: int,
    evidence: Array,
    rows: Array,
    implied: Array,
    noise: Array,
    alone: Array,
) -> None:
    sources = np.empty(implied.shape, np.int32)
    for place, row in enumerate(rows):  # so that a peer with gaps of its own can serve
        _find_sources(known[row], days, donors, sources[place])
        for t in range(days.size):
            residuals[row, t] = residuals[row, sources[place, t]]
    for place, row in enumerate(rows):
        peers, margins = _peers(known, row, evidence[place])
        alone[place] = _regress(residuals, row, weights[row], peers, margins, implied[place])
        for t in range(days.size):
            noise[place, t] = residuals[row, t] - implied[place, sources[place, t]]


@compiled
def _find_sources(known: Array, days: Array, donors: int, sources: Array) -> None:
    """Each known day's own place, and for a gap that of the day that it borrows from."""
    own = np.flatnonzero(known)[:donors]
    first = days[own[0]]
    places = np.full(min(days[own[-1]] - first + 1, _CYCLE), -1)
    for t in own:
        if days[t] - first < places.size:
            places[days[t] - first] = t
    for t in range(days.size):
        offset = (days[t] * _BY_DAY - first) % _CYCLE
        while not known[t] and (offset >= places.size or places[offset] < 0):
            offset = (offset + _BY_TRY) % _CYCLE
        sources[t] = t if known[t] else places[offset]


@compiled
def _peers(known: Array, row: int, evidence: Array) -> tuple[Array, Array]:
    """The closest series that traded through most of the gaps, with their evidence past the cut."""
    gaps, strength = np.flatnonzero(~known[row]), np.abs(evidence)
    for other in range(strength.size):
        traded = 0
        for probe in range(7):
            traded += known[other, gaps[(2 * probe + 1) * gaps.size // 14]]
        if traded < 4:
            strength[other] = 0
    peers, margins, count = np.empty(_PEERS, np.int64), np.empty(_PEERS), 0
    while count < _PEERS and strength.max() > _SIGNIFICANT:
        peers[count] = peer = strength.argmax()
        margins[count], strength[peer], count = strength[peer], 0, count + 1
    for k in range(count):
        margins[k] = np.sign(evidence[peers[k]]) * (margins[k] - max(strength.max(), _SIGNIFICANT))
    return peers[:count], margins[:count]


@compiled
def _regress(
    residuals: Array, row: int, weights: Array, peers: Array, margins: Array, implied: Array
) -> float:
    """Ridge regression on sums of the peers that are made uncorrelated in turn."""
    if not (peers.size and margins[0]):
        return 0.0
    size = weights.size  # each sum's days are followed by its shares of the peers
    sums, fitted = np.zeros((len(_POWERS), size + peers.size)), np.zeros(size + peers.size)
    ridge = weights.sum() / ((abs(margins[0]) + _SIGNIFICANT) ** 2 - _SIGNIFICANT**2)
    for i in range(min(len(_POWERS), peers.size)):
        for k, peer in enumerate(peers):
            share = np.sign(margins[k]) * abs(margins[k] / margins[0]) ** _POWERS[i]
            sums[i, size + k] = share
            for t in range(size):
                sums[i, t] += share * residuals[peer, t]
        for j in range(i):
            sums[i] -= _slope(sums[i], sums[j], weights, 1e-9) * sums[j]
        fitted += _slope(residuals[row], sums[i], weights, ridge) * sums[i]
    for t in range(size):
        implied[t] = fitted[t]
    return np.square(fitted[size:]).sum()


@compiled
def _slope(y: Array, x: Array, weights: Array, ridge: float) -> float:
    product, squares = 0.0, ridge
    for t in range(weights.size):
        product += weights[t] * x[t] * y[t]
        squares += weights[t] * x[t] * x[t]
    return product / squares
