"""What speaks for a large move being real, beyond the series' own closes."""

from math import log

import numpy as np

from volfit.arrays import Array
from volfit.ingest.series.quotes import Quotes

HALVING = log(1.8)  # the least that a 2-for-1 split shows as, with the day's own move
_MARKET_MULTIPLE = 5  # how many times the market's move a single series may make


def market_move(quotes: Quotes, day: int, move: float) -> float:
    """How far the rest of the source went the same way that day."""
    return quotes.market.move(day, move) if quotes.market else 0.0


def moved_with_market(quotes: Quotes, day: int, move: float) -> bool:
    """A split may fall on the day of a crash, so no market accounts for a halving."""
    return abs(move) < min(_MARKET_MULTIPLE * market_move(quotes, day, move), HALVING)


def _has_bars(quotes: Quotes) -> bool:
    return quotes.kind == "price" and {"high", "low"} <= quotes.extras.keys()


def traded_through(quotes: Quotes, day: int, move: float) -> bool:
    """Whether the day's high and low span most of the move. A split moves them with the close."""
    if not _has_bars(quotes):
        return False
    low, high = _bar(quotes, int(quotes.days.searchsorted(day)))
    reach = high if move < 0 else -low
    # A bar whose far end is well past the previous close is itself a bad one.
    return bool(_holds_its_close(low, high) and abs(move) / 2 <= reach < abs(move) + HALVING)


def never_traded(quotes: Quotes, days: Array, moves: Array) -> list[int]:
    """Which closes overshoot their day's high or low by over half of their move."""
    if not _has_bars(quotes):
        return []
    rows = quotes.days.searchsorted(days)
    low, high = _bar(quotes, rows)
    beyond = np.where(moves > 0, -high, low) > np.abs(moves) / 2
    # Where the bar before is off too, the bars are on another basis than the closes.
    return np.flatnonzero(beyond & _holds_its_close(*_bar(quotes, rows - 1))).tolist()


def _bar(quotes: Quotes, rows: int | Array) -> Array:
    """The low and the high, as log returns from the close."""
    with np.errstate(all="ignore"):
        return np.log([quotes.extras[key][rows] / quotes.values[rows] for key in ("low", "high")])


def _holds_its_close(low: Array, high: Array) -> Array:
    return (low < 1e-3) & (high > -1e-3)
