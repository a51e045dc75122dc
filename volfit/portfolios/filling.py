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
from volfit.kernels.compiling import compiled
from volfit.multivariate.directions import recent_correlations

_PEERS = 24
_POWERS = (1, 4, 16)  # of the peers' weights: an average of all, of the closer, and the closest
_SIGNIFICANT = 2.5  # standard errors of a correlation
_CYCLE, _BY_DAY, _BY_TRY = 2**15, 20251, 24735  # strides that spread days evenly over the cycle


class Filling(NamedTuple):
    """For each series that has gaps, on every day. Where it is known, the two add up to it."""

    rows: Array
    implied: Array
    noise: Array
    alone: Array  # the variance that `implied` would have if the peers were unrelated


def filling(residuals: Array, known: Array, days: Array, donors: int | None = None) -> Filling:
    """Of `residuals[series, day]`, which are zero where not `known`.

    Given a number of `donors`, only so many of a series' first days lend their noise.
    """
    rows = np.flatnonzero(~known.all(axis=1))
    correlations, count = recent_correlations(residuals, rows)
    # With zeros in the gaps, this is a correlation times the root of the days that it rests on.
    evidence = correlations * np.float32(count**0.5)
    implied, noise = np.zeros((2, rows.size, days.size))
    found = Filling(rows, implied, noise, np.zeros(rows.size))
    _fill(residuals.copy(), known, days, donors or days.size, evidence, *found)
    return found


@compiled
def _fill(
    residuals: Array,
    known: Array,
    days: Array,
    donors: int,
    evidence: Array,
    rows: Array,
    implied: Array,
    noise: Array,
    alone: Array,
) -> None:
    sources = [_sources(known[row], days, donors) for row in rows]
    for place, row in enumerate(rows):  # so that a peer with gaps of its own can serve
        for t in range(days.size):
            residuals[row, t] = residuals[row, sources[place][t]]
    for place, row in enumerate(rows):
        peers, weights = _peers(known, row, evidence[place])
        alone[place] = _regress(residuals, row, known[row], peers, weights, implied[place])
        for t in range(days.size):
            noise[place, t] = residuals[row, t] - implied[place, sources[place][t]]


@compiled
def _sources(known: Array, days: Array, donors: int) -> Array:
    """Each known day's own place, and for a gap that of the day that it borrows from."""
    sources, own = np.arange(days.size), np.flatnonzero(known)[:donors]
    first = days[own[0]]
    places = np.full(min(days[own[-1]] - first + 1, _CYCLE), -1)
    for t in own:
        if days[t] - first < places.size:
            places[days[t] - first] = t
    for t in np.flatnonzero(~known):
        offset = (days[t] * _BY_DAY - first) % _CYCLE
        while offset >= places.size or places[offset] < 0:
            offset = (offset + _BY_TRY) % _CYCLE
        sources[t] = places[offset]
    return sources


@compiled
def _peers(known: Array, row: int, evidence: Array) -> tuple[Array, Array]:
    """The closest series that traded through most of the gaps, with signed weights of up to 1."""
    gaps, strength = np.flatnonzero(~known[row]), np.abs(evidence)
    for other in range(strength.size):
        traded = 0
        for probe in range(7):
            traded += known[other, gaps[(2 * probe + 1) * gaps.size // 14]]
        if traded < 4:
            strength[other] = 0
    peers, weights, count = np.empty(_PEERS, np.int64), np.empty(_PEERS), 0
    while count < _PEERS and strength.max() > _SIGNIFICANT:
        peers[count] = peer = strength.argmax()
        weights[count], strength[peer], count = strength[peer], 0, count + 1
    cut = max(strength.max(), _SIGNIFICANT)
    scale = weights[0] - cut + 1
    for k in range(count):
        weights[k] = np.sign(evidence[peers[k]]) * (weights[k] - cut) / scale
    return peers[:count], weights[:count]


@compiled
def _regress(
    residuals: Array, row: int, known: Array, peers: Array, weights: Array, implied: Array
) -> float:
    """Least squares on the known days, on sums of the peers that are made uncorrelated in turn."""
    size = known.size  # each sum's days are followed by its weights on the peers
    sums, fitted = np.zeros((len(_POWERS), size + peers.size)), np.zeros(size + peers.size)
    for i in range(min(len(_POWERS), peers.size)):
        for k, peer in enumerate(peers):
            sums[i, size + k] = weight = weights[k] * abs(weights[k]) ** (_POWERS[i] - 1)
            for t in range(size):
                sums[i, t] += weight * residuals[peer, t]
        for j in range(i):
            sums[i] -= _slope(sums[i], sums[j], known) * sums[j]
        fitted += _slope(residuals[row], sums[i], known) * sums[i]
    for t in range(size):
        implied[t] = fitted[t]
    return np.square(fitted[size:]).sum()


@compiled
def _slope(y: Array, x: Array, known: Array) -> float:
    product, squares = 0.0, 1.0  # as of one more day, so that a faint sum gets a faint slope
    for t in range(known.size):
        product += known[t] * x[t] * y[t]
        squares += known[t] * x[t] * x[t]
    return product / squares
