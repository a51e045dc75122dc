"""Rows that each give a name's state at one moment: their order, and whether they are snapshots."""

import numpy as np
import pandas as pd

from volfit.arrays import Array

_SAMPLED_ROWS = 200_000
_QUARTER = 95  # days


def in_order(rows: Array, ids: Array, times: Array, states: Array) -> tuple[Array, Array, Array]:
    """The rows by name and time, one for each moment; the worst state at each, and if it differs.

    Of a name's rows at one moment the latest is kept: the last, or the first where the file runs
    from newest to oldest.
    """
    keys, distinct = pd.factorize(times[rows], sort=True)
    keys += ids[rows].astype(np.int64) * distinct.size  # one key sorts much faster than two
    if (keys[1:] < keys[:-1]).any():
        order = keys.argsort()
        rows, keys = rows[order], keys[order]
    ordered, fresh = states[rows], np.append(True, keys[1:] != keys[:-1])
    if fresh.all():
        return rows, ordered, ~fresh
    firsts = np.flatnonzero(fresh)
    kept = np.maximum.reduceat(rows, firsts)
    steps = np.diff(kept)[np.diff(keys[firsts] // distinct.size) == 0]
    if np.count_nonzero(steps < 0) > 0.9 * steps.size:
        kept = np.minimum.reduceat(rows, firsts)
    worst = np.maximum.reduceat(ordered, firsts)
    return kept, worst, worst != np.minimum.reduceat(ordered, firsts)


def sample_of(ids: Array, times: Array) -> Array:
    """Every row of enough names to judge the table by, in order of name and time."""
    rows = np.flatnonzero(ids % (ids.size // _SAMPLED_ROWS + 1) == 0)
    return rows[np.lexsort((times[rows], ids[rows]))]


def period_of(ids: Array, times: Array, is_dated: bool) -> float:
    """The time between snapshots, given ordered rows; 0 if they do not come at a steady pace."""
    gaps = np.diff(times)[np.diff(ids) == 0]
    gaps = gaps[gaps > 0]
    if gaps.size < 3:
        return 0
    period = float(np.median(gaps))
    if np.mean(np.abs(gaps - period) <= 0.15 * period) < 0.75:
        return 0
    # Yearly reviews are steady too, but each name has its own day for them.
    shared = np.unique(times).size <= np.ptp(times) / period + 2
    return period if shared or (is_dated and period <= _QUARTER) else 0


def since_first(marked: Array, first: Array) -> Array:
    """Given ordered rows, and each name's `first`: those from its first marked row onwards."""
    count = np.cumsum(marked)
    return count > np.maximum.accumulate(np.where(first, count - marked, 0))
