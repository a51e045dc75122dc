"""What payments gain when their curve moves, at a cost that many bonds can share.

Between two tenors a discount factor is a smooth function of time. So each stretch of the curve is
revalued at a few dates, once, and a payment's factor is read from the polynomial through them.
That is within 1e-9 of discounting it directly, for shifts of three points with a twist of half.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from volfit.arrays import Array
from volfit.portfolios.curves import Curve
from volfit.portfolios.scenarios import Scenarios

_LONGEST = 5  # years, in a stretch
_NODES = np.polynomial.chebyshev.chebpts1(8)
_THROUGH_NODES = np.linalg.inv(np.vander(_NODES))


def gains(curve: Curve, times: Array, values: Array, moves: Scenarios) -> Array:
    """Of payments in order of time, given their present values."""
    found = np.zeros(moves.size)
    for start, end, shares in _stretches(curve, times, values):
        key = curve.up_to(end), start, end
        found += shares @ moves.kept(key, partial(_growth, curve, start, end, moves))
    return found


def _stretches(curve: Curve, times: Array, values: Array) -> Iterator[tuple[float, float, Array]]:
    """Those with payments, and the value that each of their nodes stands for."""
    edges = np.sort(np.append(curve.years, np.arange(0, times[-1] + _LONGEST, _LONGEST)))
    places = edges.searchsorted(times)
    starts, ends = edges[places - 1], edges[places]
    powers = np.vander((2 * times - starts - ends) / (ends - starts), _NODES.size)
    firsts = np.flatnonzero(np.append(True, places[1:] > places[:-1]))
    shares = np.add.reduceat(values[:, None] * powers, firsts) @ _THROUGH_NODES
    return zip(starts[firsts].tolist(), ends[firsts].tolist(), shares, strict=True)


def _growth(curve: Curve, start: float, end: float, moves: Scenarios) -> Array:
    """`[node, scenario]`: of the discount factor, as a share of today's."""
    loadings = curve.loadings((start + end + (end - start) * _NODES) / 2)
    return np.expm1((loadings @ curve.zeros)[:, None] - loadings @ curve.zeros_in(moves))
