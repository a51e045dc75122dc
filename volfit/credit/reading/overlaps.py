"""Rows of one name that cover the same time, merged so that no day and no default counts twice."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from volfit.arrays import Array
from volfit.credit.reading.outcomes import Outcome, flag_rows
from volfit.credit.reading.timeline import since_first
from volfit.flags import Flag


@dataclass(frozen=True, eq=False)
class Lives:
    """Rows with a start and an end, all on one clock. An open row ends at infinity."""

    rows: Array
    born: Array  # from when age is counted
    starts: Array
    ends: Array
    outcomes: Array
    later: Array  # whether its name had defaulted before
    cured: Array  # whether it is the first such row since a default

    @classmethod
    def of(cls, born: Array, starts: Array, ends: Array, outcomes: Array) -> "Lives":
        never = np.zeros(ends.size, bool)
        return cls(np.arange(ends.size), born, starts, ends, outcomes, never, never)

    def take(self, which: Array) -> "Lives":
        return Lives(*(values[which] for values in vars(self).values()))


def merged(lives: Lives, ids: Array, name: str, slack: float = 0) -> tuple[Lives, list[Flag]]:
    """Join a name's rows that overlap, or are at most `slack` apart, up to their first default.

    Time that several rows cover stays with the one that began first.
    """
    if np.bincount(ids + 1)[1:].max(initial=0) < 2:
        return lives, []
    ids = np.where(ids < 0, -1 - np.arange(ids.size), ids)
    order = np.lexsort((lives.ends, lives.starts, ids))
    lives, ids = lives.take(order), ids[order]
    first = np.append(True, np.diff(ids) != 0)

    # A loan listed again and again is open only if no row of it has an end.
    loan = np.cumsum(first | np.append(True, np.diff(lives.starts) != 0))
    is_open = np.isinf(lives.ends)
    closed = pd.Series(np.where(is_open, np.nan, lives.ends)).groupby(loan).transform("max")
    ends = np.where(is_open & closed.notna(), closed, lives.ends)

    covered = np.roll(pd.Series(ends).groupby(ids).cummax(), 1)
    begins = first | (lives.starts > covered + slack)
    heads, chain = np.flatnonzero(begins), np.cumsum(begins) - 1
    defaulted = lives.outcomes == Outcome.DEFAULT
    default = np.minimum.reduceat(np.where(defaulted, ends, np.inf), heads)
    end = np.minimum(np.maximum.reduceat(ends, heads), default)
    outcome = np.maximum.reduceat(np.where(ends == end[chain], lives.outcomes, 0), heads)

    what = f"Rows merged with another of the same {name}, as they cover the same time"
    flags = flag_rows("merged_spells", ~begins & (lives.starts < covered), what)
    starts, ends = np.where(begins, lives.starts, covered), np.minimum(ends, end[chain])
    outcomes = np.where(ends == end[chain], outcome[chain], Outcome.CURRENT)
    born = np.minimum.reduceat(lives.born, heads)[chain]
    follows = np.append(False, np.isfinite(default)[:-1]) & ~first[heads]
    later, cured = since_first(follows, first[heads])[chain], follows[chain] & begins
    lives = Lives(lives.rows, born, starts, ends, outcomes, later, cured)
    return lives.take(begins | (ends > starts)), flags
