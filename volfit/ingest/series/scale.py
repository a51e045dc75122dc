"""The usual size of a series' moves, which every check measures a day's surprise against.

It is known the day before, so neither later quotes nor the window's start can change it.
"""

from collections.abc import Callable
from functools import cache

import numpy as np

from volfit.arrays import Array

WARM_UP = 25  # moves, which have nothing before them and so start from their own median
_MONTH, _YEAR = 0.07, 0.01  # the weight of the latest day in each mean
CAP = 5.0  # usual sizes, beyond which a move counts no further: one bad quote must hide no other


def usual_sizes(returns: Array) -> Array:
    """Between the last month's and the last year's mean move. Days without one are passed over."""
    sizes = np.abs(returns)
    first = np.sort(sizes[sizes > 0][:WARM_UP])
    _compiled()(sizes, first[len(first) // 2] if len(first) else np.inf)
    return sizes


@cache
def _compiled() -> Callable[[Array, float], None]:
    from volfit.kernels.compiling import plainly_compiled  # reading a file needs no compiler

    return plainly_compiled(_smooth)


def _smooth(sizes: Array, first: float) -> None:
    month = year = first
    for day in range(len(sizes)):
        size, sizes[day] = sizes[day], np.sqrt(month * year)
        if size > 0:
            size = min(size, CAP * month)
            month, year = month + _MONTH * (size - month), year + _YEAR * (size - year)
