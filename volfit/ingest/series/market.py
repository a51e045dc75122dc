"""How a source's series moved together on each day: the evidence that a large move was real."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from volfit.arrays import Array
from volfit.ingest.series.quotes import Quotes

_FEWEST = 5  # series quoted on a day
_MARKS = np.array([0.02, 0.03, 0.04, 0.05, 0.06, 0.08, 0.1, 0.13, 0.16, 0.2])  # log returns
_SHARE, _FEWEST_MOVERS = 0.25, 3


class MarketMoves:
    """A day's measure uses only that day's returns, so later quotes never change it.

    It is worked out when first asked for, and a worker is sent the outcome without the series.
    """

    def __init__(self, series: Sequence[Quotes]) -> None:
        self._series = series

    def __getstate__(self) -> dict[str, Any]:
        return {"_moves": self._moves}

    def move(self, day: int, sign: float) -> float:
        """A size that a quarter of the series reached that day, in this direction; or 0."""
        return self._moves.get((int(day), bool(sign > 0)), 0.0)

    @cached_property
    def _moves(self) -> dict[tuple[int, bool], float]:
        series = [quotes for quotes in self._series if len(quotes.dates) > 1]
        if not series:
            return {}
        first = min(quotes.days[0] for quotes in series)
        calendars: dict[tuple[int, int], list[Any]] = {}  # a wide table's series share theirs
        large_days, large = [], []
        for quotes in series:
            days, returns = _returns(quotes)
            calendars.setdefault((id(quotes.dates), len(days)), [days, 0])[1] += 1
            places = (np.abs(returns) >= _MARKS[0]).nonzero()[0]
            large_days.append(days[places])
            large.append(returns[places])
        quoted = np.zeros(max(quotes.days[-1] for quotes in series) - first + 1)
        for days, count in calendars.values():
            quoted[days - first] += count
        moves, rows = np.concatenate(large), np.concatenate(large_days) - first
        cells = (2 * rows + (moves > 0)) * len(_MARKS)
        cells += _MARKS.searchsorted(np.abs(moves), "right") - 1
        counts = np.bincount(cells, minlength=2 * len(quoted) * len(_MARKS))
        reaching = counts.reshape(len(quoted), 2, -1)[..., ::-1].cumsum(axis=2)
        needed = np.where(quoted < _FEWEST, np.inf, np.maximum(_SHARE * quoted, _FEWEST_MOVERS))
        marks = (reaching >= needed[:, None, None]).sum(axis=2)
        return {
            (int(first + row), bool(rose)): float(_MARKS[marks[row, rose] - 1])
            for row, rose in np.argwhere(marks)
        }


def together(series: Mapping[str, Quotes]) -> dict[str, Quotes]:
    """One source's series, each knowing how the rest moved. Levels have no common scale."""
    if len(series) < _FEWEST or any(quotes.kind == "level" for quotes in series.values()):
        return {name: replace(quotes, market=None) for name, quotes in series.items()}
    market = MarketMoves(list(series.values()))
    return {name: replace(quotes, market=market) for name, quotes in series.items()}


def _returns(quotes: Quotes) -> tuple[Array, Array]:
    values = quotes.values
    with np.errstate(all="ignore"):  # a faulty quote gives NaN, which is no move
        if quotes.kind == "price":
            return quotes.days[1:], np.log(values[1:] / values[:-1])
        return quotes.days, np.log1p(values) if quotes.kind == "simple_return" else values
