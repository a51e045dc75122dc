"""A held series in a portfolio's backtest, and its forecast on each of the portfolio's days."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import pandas as pd

from volfit.arrays import Array
from volfit.forecasting.rolling import Forecasts, Roll
from volfit.options.backtest import BASEL_DAYS, FEWEST_TESTED, Design
from volfit.options.rules import Rules
from volfit.portfolios.calendar import Daily
from volfit.portfolios.factors import Factor


@dataclass(frozen=True, eq=False)
class Leg:
    returns: pd.Series
    label: str
    roll: Roll
    is_stale: bool

    @cached_property
    def daily(self) -> Daily:
        return Daily.of(self.returns)

    def factors(self, design: Design, days: Array) -> Iterator[tuple[str, Factor | None]]:
        """Its status and forecast at the close of each day. While it is shut, it stands still."""
        own, _, dated = self.daily
        places = own.searchsorted(days, "right")  # of its own next day
        first = max(int(places.min(initial=own.size)), design.shortest)
        rolled = replace(design, days=max(own.size - first, FEWEST_TESTED), horizon=1)
        if design.refit_every == design.horizon and ((places - first) % design.horizon).any():
            rolled = replace(rolled, refit_every=1)  # holidays put it out of step with the periods
        start = stop = rolled.first_day(own.size)
        blocks = self.roll(self.returns, rolled)
        for place in places.tolist():
            while max(first, stop) <= place < own.size:
                block = next(blocks)
                start, stop = stop, stop + block.mean.size
            if not first <= place < own.size or block.status[row := place - start] == "failed":
                yield "failed", None
                continue
            size, today = block.sizes[row], (block.mean[row], block.volatility[row])
            residuals = Daily(own[place - size : place], block.residuals[row, -size:], dated)
            factor = Factor(residuals, *today, partial(_paths, block, row), is_stale=self.is_stale)
            if block.own is not None:
                factor = factor._replace(own=partial(_own_shares, block, row))
            yield str(block.status[row]), factor


def _paths(block: Forecasts, row: int, shocks: Array) -> Array:
    return block.snapshot(row).outcomes(shocks)


def _own_shares(block: Forecasts, row: int, steps: int) -> Array:
    assert block.own is not None
    return block.own[row : row + 1] if steps == 1 else block.snapshot(row).own_shares(steps)


def own_designs(sizes: Mapping[Any, int], design: Design) -> dict[Any, Design]:
    """A series too new for the others' window starts on less, so that the book is still tested."""
    fewest, longest = FEWEST_TESTED * design.horizon, max(sizes.values(), default=0)
    possible = min(longest - design.shortest, design.days or BASEL_DAYS, BASEL_DAYS)

    def own(size: int) -> Design:
        if possible <= 0 or size - design.shortest >= max(possible / 2, fewest):
            return design
        start = min(max(size - max(BASEL_DAYS, 2 * fewest), Rules.min_returns), design.shortest)
        if design.expanding:
            return replace(design, window=start)
        return replace(design, min_window=start)

    return {name: design if size == longest else own(size) for name, size in sizes.items()}
