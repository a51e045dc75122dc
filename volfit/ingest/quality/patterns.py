"""Patterns that real returns do not have: a feed that stops moving, or repeats itself."""

from collections.abc import Iterator
from math import log

import numpy as np

from volfit.arrays import Array
from volfit.ingest.quality.findings import Finding
from volfit.ingest.series.quotes import Quotes
from volfit.options.reading import RETURN_KINDS

_MANY_ZEROS = 0.15
_ALWAYS_STALE = 10  # unchanged days


def stillness(quotes: Quotes, days: Array, returns: Array) -> Iterator[Finding]:
    """Runs of unchanged quotes, judged by how often this series stands still anyway."""
    still = returns == 0
    share = np.count_nonzero(still) / len(returns)
    if quotes.kind in RETURN_KINDS:
        still[1:] |= returns[1:] == returns[:-1]
    count = np.count_nonzero(still)
    if count < 3:
        return
    last_run = int(still[::-1].argmin())
    chance = (count - last_run + 1) / (len(returns) - last_run + 2)
    if last_run >= _ALWAYS_STALE or (last_run >= 3 and chance**last_run < 1e-3):
        day = days[-1 - last_run]
        message = (
            f"The quote has not moved in the {last_run} days since {quotes.label(day)}. "
            "Check the feed."
        )
        yield Finding.on(quotes, day, "not_moving", "stale" if last_run > 3 else "warning", message)
    if b"\1" * _ALWAYS_STALE in still.tobytes():
        moved = np.flatnonzero(~still)
        runs = np.diff(moved, prepend=-1) - 1
        length, day = runs.max(), days[moved[runs.argmax()] - runs.max()]
        if length >= _ALWAYS_STALE and len(returns) * chance**length < 1e-3:
            message = f"The quote did not move for {length} days from {quotes.label(day)}."
            yield Finding.on(quotes, day, "flat", "warning", message)
    if share > _MANY_ZEROS:
        message = (
            f"{share:.0%} of the returns since {quotes.label(days[0])} are zero, as with a peg, "
            "thin trading or coarse rounding, so the model fits poorly."
        )
        yield Finding.on(quotes, days[0], "zeros", "warning", message)


def repeated_block(quotes: Quotes, days: Array, returns: Array) -> Iterator[Finding]:
    """The latest run of returns that copies an earlier one more exactly than chance would."""
    moves = returns[returns != 0]
    # Equal runs of four have equal fingerprints, and one sort shows whether there are any.
    pairs = moves[:-1] + np.pi * moves[1:]
    prints = pairs[:-2] + np.e * pairs[2:]
    ordered = np.sort(prints)
    if not (ordered[1:] == ordered[:-1]).any():
        return
    days = days[returns != 0]
    order = np.argsort(prints, kind="stable")
    twins = np.flatnonzero(ordered[1:] == ordered[:-1])
    lags = np.zeros(len(prints), dtype=int)
    lags[order[twins + 1]] = order[twins + 1] - order[twins]
    _, which, counts = np.unique(moves, return_inverse=True, return_counts=True)
    surprise = np.append(0, np.cumsum(np.log(len(moves) / counts[which])))
    edges = np.flatnonzero(np.diff(lags, prepend=0, append=0))
    firsts, ends = edges[:-1], edges[1:] + 3
    unlikely = surprise[ends] - surprise[firsts] > 2 * log(len(moves)) + 12
    for first, end in zip(firsts[unlikely][::-1], ends[unlikely][::-1], strict=True):
        # A price that bounces between a few ticks repeats itself honestly.
        if lags[first] and len(np.unique(np.abs(moves[first:end]).round(12))) >= 4:
            day, original = days[first], days[first - lags[first]]
            message = (
                f"The {end - first} moves from {quotes.label(day)} repeat those from "
                f"{quotes.label(original)} exactly. Were rows pasted twice?"
            )
            yield Finding.on(quotes, day, "repeated_block", "warning", message)
            return
