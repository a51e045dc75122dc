"""What speaks for a large move being real, beyond the series' own closes."""

from math import log

import numpy as np

from volfit.ingest.series.quotes import Quotes

HALVING = log(1.8)  # the least that a 2-for-1 split shows as, with the day's own move
_MARKET_MULTIPLE = 5  # how many times the market's move a single series may make


def market_move(quotes: Quotes, day: int, move: float) -> float:
    """How far the rest of the source went the same way that day."""
    return quotes.market.move(day, move) if quotes.market else 0.0


def moved_with_market(quotes: Quotes, day: int, move: float) -> bool:
    """A split may fall on the day of a crash, so no market accounts for a halving."""
    return abs(move) < min(_MARKET_MULTIPLE * market_move(quotes, day, move), HALVING)


def traded_through(quotes: Quotes, day: int, move: float) -> bool:
    """Whether the day's high and low span most of the move. A split moves them with the close."""
    if not {"high", "low"} <= quotes.extras.keys():
        return False
    at = int(quotes.days.searchsorted(day))
    with np.errstate(all="ignore"):
        low, high = np.log([quotes.extras[k][at] / quotes.values[at] for k in ("low", "high")])
    reach = high if move < 0 else -low
    # A bar whose far end is well past the previous close is itself a bad one.
    return bool(low < 1e-3 and high > -1e-3 and abs(move) / 2 <= reach < abs(move) + HALVING)
