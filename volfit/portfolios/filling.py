"""Residuals for the dates on which a series has none: its holidays, and the time before it began.

A gap borrows the series' own residual from another date, and corrects it for how differently its
closest peers moved on the two. So it keeps its variance and its tails, and still falls on the days
when they did. Series with the same gap borrow from the same date, which keeps them together.
"""

from typing import NamedTuple

import numpy as np

from volfit.arrays import Array
from volfit.kernels.compiling import compiled

_RECENT = 750  # dates, over which peers are chosen
_PEERS, _CLOSEST = 24, 2  # the first are averaged, and the closest also count singly
_SIGNIFICANT = 2.5  # standard errors of a correlation
_MANY_GAPS = 50


class Explained(NamedTuple):
    """The part of its residuals that its peers account for, for each series with gaps."""

    part: Array  # `[series, date]`, with no dates unless it was asked for
    alone: Array  # the variance that it would have if the peers were unrelated to one another


def fill(residuals: Array, known: Array, days: Array, explain: bool = False) -> Explained:
    """Fill `residuals[series, date]`, which is zero where it is not `known`."""
    rows = np.flatnonzero(~known.all(axis=1))
    explained = Explained(np.zeros((rows.size, days.size if explain else 0)), np.zeros(rows.size))
    if not rows.size:
        return explained
    recent = np.clip(residuals[:, -_RECENT:], -4, 4, dtype=np.float32, casting="same_kind")
    recent /= np.sqrt(np.vecdot(recent, recent) + 1e-6)[:, None]
    counts = known[rows, -_RECENT:].sum(axis=1)
    # A correlation times the root of its count, where the peer has all the dates.
    evidence = recent[rows] @ recent.T * np.float32(np.sqrt(recent.shape[1]))
    _fill(residuals, known, days, rows, evidence * (counts > 10)[:, None], *explained)
    return explained


@compiled
def _fill(
    residuals: Array,
    known: Array,
    days: Array,
    rows: Array,
    evidence: Array,
    part: Array,
    alone: Array,
) -> None:
    for row in rows:
        for t in np.flatnonzero(~known[row]):
            residuals[row, t] = residuals[row, _donor(known[row], days[t])]
    peers = np.empty((_CLOSEST + 1, days.size))
    for place, row in enumerate(rows):
        own, gaps = residuals[row], np.flatnonzero(~known[row])
        counts = _peers(residuals, known, gaps, evidence[place], peers)
        slopes = _slopes(peers, own, known[row])
        for i in range(len(peers)):
            alone[place] += counts[i] * slopes[i] ** 2
            for day in range(part.shape[1]):
                part[place, day] += slopes[i] * peers[i, day]
        for t in gaps:
            donor = _donor(known[row], days[t])
            for i in range(len(peers)):
                own[t] += slopes[i] * (peers[i, t] - peers[i, donor])
        if gaps.size >= _MANY_GAPS:
            _match_variance(own, known[row])


@compiled
def _donor(known: Array, day: int) -> int:
    """A known date that is spread evenly over the days, and is the same for all that know it."""
    share = day * 0.6180339887498949 % 1
    while not known[int(share * known.size)]:
        share = (share + 0.7548776662466927) % 1
    return int(share * known.size)


@compiled
def _peers(residuals: Array, known: Array, gaps: Array, evidence: Array, found: Array) -> Array:
    """Write the closest series that traded through most of the gaps, and then the others' sum.

    It returns how many are in each row.
    """
    found[:], counts = 0.0, np.zeros(len(found))
    strength = np.abs(evidence)
    for other in range(strength.size):
        traded = 0
        for probe in range(7):
            traded += known[other, gaps[(2 * probe + 1) * gaps.size // 14]]
        if traded < 4:
            strength[other] = 0
    for rank in range(_PEERS):
        peer = strength.argmax()
        if strength[peer] < _SIGNIFICANT:
            break
        counts[min(rank, _CLOSEST)] += 1
        strength[peer], sign, into = 0, np.sign(evidence[peer]), found[min(rank, _CLOSEST)]
        for t in range(into.size):
            into[t] += sign * residuals[peer, t]
    return counts


@compiled
def _slopes(peers: Array, own: Array, known: Array) -> Array:
    """Least squares on the known dates, by elimination. A peer that is all zero gets none."""
    count = len(peers)
    moments = np.zeros((count, count + 1))
    for i in range(count):
        for j in range(i, count + 1):
            other, total = peers[j] if j < count else own, 0.0
            for t in range(own.size):
                total += known[t] * peers[i, t] * other[t]
            moments[i, j] = total
            if j < count:
                moments[j, i] = total
        moments[i, i] = moments[i, i] * 1.0001 + 1e-9
    for i in range(count):
        for j in range(count):
            if j != i:
                ratio = moments[j, i] / moments[i, i]
                for k in range(count + 1):
                    moments[j, k] -= ratio * moments[i, k]
    slopes = np.empty(count)
    for i in range(count):
        slopes[i] = moments[i, count] / moments[i, i]
    return slopes


@compiled
def _match_variance(own: Array, known: Array) -> None:
    seen = filled = count = 0.0
    for t in range(own.size):
        seen += known[t] * own[t] ** 2
        filled += (not known[t]) * own[t] ** 2
        count += known[t]
    scale = np.sqrt(seen / count * (own.size - count) / filled) if filled else 1.0
    for t in range(own.size):
        own[t] *= 1.0 if known[t] else scale
