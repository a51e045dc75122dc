"""How far a source's series moved together on each day: the evidence that a large move was real."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from volfit.arrays import Array
from volfit.ingest.series.quotes import Quotes
from volfit.ingest.series.scale import WARM_UP, usual_sizes

_FEWEST = 5  # series quoted on a day
_SHARE, _FEWEST_MOVERS = 0.25, 3
_MARKS = 2 ** np.arange(1, 6.1, 0.25)  # surprises, by which the series are counted


class Market:
    """It is worked out when first asked for, and a cluster is sent the outcome without the series.

    Each series is measured in its own usual size, so prices and yields can bear each other out.
    """

    def __init__(self, series: Sequence[Quotes]) -> None:
        self._series = series

    def __getstate__(self) -> dict[str, Any]:
        return {"_shared": self._shared}

    def surprise(self, days: Array, rose: Array) -> Array:
        """What a quarter of the series reached on those days in that direction; at least 1."""
        moves, surprises = self._shared
        at = moves.searchsorted(wanted := 2 * days + rose)
        return np.where(moves[at] == wanted, surprises[at], 1.0)

    @cached_property
    def _shared(self) -> tuple[Array, Array]:
        """Each day and direction that has a shared surprise, as one number; and that surprise."""
        series = [quotes for quotes in self._series if len(quotes.dates) > WARM_UP]
        first = min((quotes.days[0] for quotes in series), default=0)
        quoted = np.zeros(max((quotes.days[-1] for quotes in series), default=0) - first + 1)
        counts = np.zeros((2 * len(quoted), len(_MARKS)), int)
        for quotes in series:
            days, surprises = _surprises(quotes)
            quoted[days - first] += 1
            (large,) = (np.abs(surprises) >= _MARKS[0]).nonzero()
            days, surprises = days[large] - first, surprises[large]
            marks = _MARKS.searchsorted(np.abs(surprises), "right")
            counts[2 * days + (surprises > 0), -marks] += 1
        needed = np.where(quoted < _FEWEST, np.inf, np.maximum(_SHARE * quoted, _FEWEST_MOVERS))
        reached = (counts.cumsum(axis=1) >= needed.repeat(2)[:, None]).sum(axis=1)
        (moves,) = reached.nonzero()
        never = np.iinfo(np.int64).max
        return np.append(moves + 2 * first, never), np.append(_MARKS[reached[moves] - 1], 1.0)


def together(series: Mapping[str, Quotes]) -> dict[str, Quotes]:
    """One source's series, each knowing how the rest moved."""
    market = Market(list(series.values())) if len(series) >= _FEWEST else None
    return {name: replace(quotes, market=market) for name, quotes in series.items()}


@np.errstate(all="ignore")  # a faulty quote gives NaN, which is no move
def _surprises(quotes: Quotes) -> tuple[Array, Array]:
    """After the warm-up, whose sizes depend on later days."""
    returns = quotes.returns_between(quotes.values)
    first = (np.abs(returns) > 0).nonzero()[0][WARM_UP:][:1]
    own = slice(first[0] if len(first) else len(returns), None)
    return quotes.days[-len(returns) :][own], (returns / usual_sizes(returns))[own]
