"""A pattern that real returns do not have: a feed that repeats itself."""

from collections.abc import Iterator
from math import log

import numpy as np

from volfit.arrays import Array
from volfit.ingest.quality.findings import Finding
from volfit.ingest.series.quotes import Quotes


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
