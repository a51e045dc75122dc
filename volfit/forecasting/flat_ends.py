"""Runs of zero returns at either end of a history, which say nothing of its volatility."""

import numpy as np

from volfit.arrays import Array
from volfit.options.rules import FLAT_START

FLAT_END = 5  # zeros, as where a feed has stopped or trading is halted


def flat_start(returns: Array) -> int:
    """How many first days to leave out."""
    if returns.size <= FLAT_START or returns[:FLAT_START].any():
        return 0
    return int((returns != 0).argmax())


def flat_starts(returns: Array) -> Array:
    """For each day, whether a history that began on it would open with such a run."""
    return flat_ends(np.append(1.0, returns[::-1]))[:0:-1] >= FLAT_START


def flat_ends(returns: Array) -> Array:
    """For each day, how many of the days up to it must not lower the forecast that follows."""
    days = np.arange(1, returns.size + 1)
    run = days - np.maximum.accumulate(np.where(returns != 0, days, 0))
    return np.where((run >= FLAT_END) & (run < days), run, 0)


def flat_end(returns: Array) -> int:
    return 0 if returns[-FLAT_END:].any() else int(flat_ends(returns)[-1])
