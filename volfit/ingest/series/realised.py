"""Each day's variance as it was measured: from its range, from its quotes, or by the vendor.

A day's measure uses nothing later, so further quotes never change it. NaN is no measure.
"""

from collections.abc import Mapping
from math import log

import numpy as np
import pandas as pd

from volfit.arrays import Array

IN_PERCENT = "Realised variances are in percent squared, going by their size."
_PARKINSON = 4 * log(2)  # a random walk's mean squared range, over its variance
ROUNDING = 1e-3  # by which a close may lie outside its bar
_STEP = 300  # seconds; over shorter steps, the bounce between bid and ask adds variance
_FEWEST_STEPS = 4
_SHORTEST = 0.25  # of the usual session
_USUAL_SESSIONS = 21
_USUAL_VARIANCE = 1e-4  # of a day's decimal return
_FURTHEST = 12  # times the returns' variance, or that many times less; annualising makes it 252


def is_broken(closes: Array, bar: Mapping[str, Array]) -> Array:
    """Where the high is below the close, or the low above it."""
    return (bar["high"] < closes * (1 - ROUNDING)) | (bar["low"] > closes * (1 + ROUNDING))


def from_range(closes: Array, bar: Mapping[str, Array]) -> Array:
    """From the true range, which reaches back to the last close and so takes in the night."""
    before = np.append(closes[:1], closes[:-1])
    with np.errstate(all="ignore"):  # a faulty close is reported by the checks
        reach = np.log(np.maximum(bar["high"], before) / np.minimum(bar["low"], before))
    is_sound = (bar["high"] > bar["low"]) & ~is_broken(closes, bar) & np.isfinite(reach)
    return np.where(is_sound, reach**2 / _PARKINSON, np.nan)


def from_quotes(
    seconds: Array, days: Array, values: Array, opens: Array | None, kind: str
) -> tuple[Array, Array] | None:
    """The days, and the sum of each one's squared five-minute moves and its night's.

    The quotes are in order. A short session is scaled up to the usual length, since it is to tell
    of the full day after it. None if the days have too few quotes.
    """
    with np.errstate(all="ignore"):
        path, starts = (
            np.log(prices) if kind == "price" else prices
            for prices in (values, values if opens is None else opens)
        )
    rows = np.flatnonzero(np.isfinite(path))
    seconds, path, starts = seconds[rows], path[rows], starts[rows]
    days, firsts = np.unique(days[rows], return_index=True)
    ends = np.flatnonzero(np.diff(seconds // _STEP, append=np.inf))
    first_steps = ends.searchsorted(firsts)
    steps = np.diff(first_steps, append=len(ends))
    if not len(days) or steps.max() < _FEWEST_STEPS:
        return None
    lasts = np.append(firsts[1:], len(path)) - 1
    opened = np.where(np.isfinite(starts[firsts]), starts[firsts], path[firsts])
    moves = np.diff(path[ends], prepend=0.0)
    moves[first_steps] = path[ends[first_steps]] - opened
    nights = np.append(0.0, opened[1:] - path[lasts[:-1]])
    spans = pd.Series(seconds[lasts] - seconds[firsts])
    share = (spans / spans.rolling(_USUAL_SESSIONS, 1).median()).clip(upper=1).to_numpy()
    share = np.where((share >= _SHORTEST) & (steps >= _FEWEST_STEPS), share, np.nan)
    return days, positive(np.add.reduceat(moves**2, first_steps) / share + nights**2)


def positive(variances: Array) -> Array:
    return np.where(np.isfinite(variances) & (variances > 0), variances, np.nan)


def divisor_of(variances: Array, returns: Array | None = None) -> int | None:
    """1 for a vendor's variances in decimals, 10,000 in percent; None if they are neither."""
    if np.isnan(variances).all():
        return 1
    typical = np.nanmedian(variances)
    moves = np.empty(0) if returns is None else returns[np.isfinite(returns) & (returns != 0)]
    if len(moves) < 20:
        return 10_000 if typical > 100 * _USUAL_VARIANCE else 1
    ratio = typical / (1.4826 * np.median(np.abs(moves))) ** 2
    return next((d for d in (1, 10_000) if 1 / _FURTHEST < ratio / d < _FURTHEST), None)
