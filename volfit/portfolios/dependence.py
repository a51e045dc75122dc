"""Rescales past dates to the dependence that a book has today.

Each series' residuals are already freed of its own volatility. What still changes in the book's
P&L over the dates is how the series move together: its variance over the variance that it would
have if they were unrelated. That ratio is followed by GARCH filters, and each date is scaled from
its own ratio to the latest. A single position's ratio never changes.
"""

import numpy as np

from volfit.arrays import Array
from volfit.kernels.compiling import compiled

# The weight of a day's news, from a dependence that never changes to one that changes in weeks.
_SPEEDS = np.array([0.0, 0.01, 0.02, 0.04])
_REVERSION = 0.1  # of the speed, towards the whole window's level
_LARGEST_NEWS = 16.0  # times the level: four deviations
_TEMPERING = 4.0  # heavy tails make a Gaussian likelihood too sure of which speed is right


def dependence_scales(book: Array, apart: Array) -> Array:
    """A scale for each date, from the book's P&L and the sum of its series' squared P&Ls."""
    if not (variance := book @ book) > 1e-16 * apart.sum():  # a perfect hedge, or nothing held
        return np.ones(book.size)
    ratios, misfits = _ratios(
        np.square(book) * (book.size / variance), apart / apart.mean(), _SPEEDS
    )
    weights = np.exp((misfits.min() - misfits) / _TEMPERING)
    ratio = weights @ ratios
    return np.sqrt(ratio[-1] / ratio[:-1])


@compiled
def _ratios(together: Array, apart: Array, speeds: Array) -> tuple[Array, Array]:
    """For each speed, the ratio as known before each date and after the last, and its misfit."""
    ratios, misfits = np.empty((speeds.size, together.size + 1)), np.zeros(speeds.size)
    for row, speed in enumerate(speeds):
        upper = lower = ratio = product = 1.0
        for t in range(together.size):
            ratios[row, t] = ratio
            misfits[row] += min(together[t] / ratio, _LARGEST_NEWS)
            product *= ratio  # a log of each would take most of the time
            if not 1e-100 < product < 1e100:
                misfits[row], product = misfits[row] + np.log(product), 1.0
            upper += speed * (
                min(together[t], _LARGEST_NEWS * upper) - upper + _REVERSION * (1 - upper)
            )
            lower += speed * (
                min(apart[t], _LARGEST_NEWS * lower) - lower + _REVERSION * (1 - lower)
            )
            ratio = upper / lower
        ratios[row, -1] = ratio
        misfits[row] += np.log(product)
    return ratios, misfits
