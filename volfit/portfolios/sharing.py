"""One set of scenarios for as many books as can use it, as simulating paths is most of the work."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from volfit.arrays import Array
from volfit.portfolios.factors import Factor
from volfit.portfolios.outcomes import Outcomes
from volfit.portfolios.scenarios import Scenarios, scenario_days

# A book of more series than this takes a parent's dates if few of them are not its own.
_SMALL, _FEW_OTHER_DATES = 20, 0.05


class View(NamedTuple):
    """A book's series among those of some scenarios."""

    scenarios: Scenarios
    rows: Array | slice

    def outcomes(self, exposures: Array, horizon: int, paths: int, seed: int) -> Outcomes:
        return self.scenarios.outcomes(exposures, self.rows, horizon, paths, seed)


class SharedScenarios:
    """Those made so far for a portfolio and its books. Ask for parents before their books."""

    def __init__(self, earlier: Sequence[Scenarios] = ()) -> None:
        self._made: list[tuple[Scenarios, dict[Any, int]]] = []
        self._earlier = earlier

    def successor(self) -> "SharedScenarios":
        """For other amounts. It reuses only what it would have made itself."""
        return SharedScenarios([scenarios for scenarios, _ in self._made])

    def view(self, names: Sequence[Any], factors: list[Factor], weights: Array) -> View:
        days = scenario_days(factors, weights)
        for scenarios, row_of in self._made:
            if all(name in row_of for name in names):
                rows = np.array([row_of[name] for name in names])
                if _serves(scenarios, rows, days):
                    return View(scenarios, slice(None) if rows.size == len(row_of) else rows)
        same = (s for s in self._earlier if s.factors == factors and np.array_equal(s.days, days))
        scenarios = next(same, None) or Scenarios(factors, days)
        self._made.append((scenarios, {name: row for row, name in enumerate(names)}))
        return View(scenarios, slice(None))


def _serves(scenarios: Scenarios, rows: Array, days: Array) -> bool:
    """A small book has exactly the figures that it would have alone."""
    if np.array_equal(scenarios.days, days):
        is_whole = rows.size == len(scenarios.factors)
        return is_whole or rows.size > _SMALL or not scenarios.filled[rows].any()
    others = np.setxor1d(scenarios.days, days, assume_unique=True).size
    return rows.size > _SMALL and others <= _FEW_OTHER_DATES * days.size
