"""A yield curve on one day, and its zero rates in each scenario.

Continuous zero rates are linear in time between the tenors, and flat beyond them.
"""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from dateutil.relativedelta import relativedelta

from volfit.arrays import Array
from volfit.portfolios.scenarios import Scenarios
from volfit.portfolios.schedules import YEAR, coupon_days

Then = Callable[[Any], float]  # a series' quote on a past day
_STEPS, _SETTLED = 30, 1e-9  # of Newton's method, whose next error is this squared


@dataclass(frozen=True)
class Curve:
    series: tuple[Any, ...]
    tenors: tuple[float, ...]  # in years
    quotes: tuple[float, ...]
    units: tuple[float, ...]  # what a quote of 1 is as a decimal
    is_par: bool
    frequency: int  # of compounding; 0 if continuous
    today: date

    def on(self, then: Then) -> "Curve":
        quotes = tuple(map(then, self.series))
        return _shared(replace(self, quotes=quotes))

    def up_to(self, years: float) -> tuple:
        """All that its rates depend on, out to then."""
        count = bisect_left(self.years, years) + 1
        parts = (self.series, self.tenors, self.quotes, self.units)
        return *(part[:count] for part in parts), self.is_par, self.frequency, self.today

    @cached_property
    def years(self) -> Array:
        if not self.is_par:
            return np.array(self.tenors)
        return np.array([times[-1] for times, _ in self._par_bonds])

    @cached_property
    def _par_bonds(self) -> list[tuple[Array, Array]]:
        """For each tenor, the times of its coupons and the years of interest in each."""
        bonds = []
        for years in self.tenors:
            months = round(12 * years)
            is_whole = abs(12 * years - months) < 0.05 < months
            life = relativedelta(months=months) if is_whole else timedelta(round(YEAR * years) or 1)
            days, accrued = coupon_days(self.today, self.today + life, self.frequency)
            bonds.append((days / YEAR, np.append(1 - accrued, np.ones(days.size - 1))))
        return [(times, periods / self.frequency) for times, periods in bonds]

    def loadings(self, times: Array) -> Array:
        """`[time, tenor]`: times the zero rates, it gives minus the log of each discount factor."""
        places = np.interp(times, self.years, np.arange(self.years.size))
        return times[:, None] * np.maximum(1 - abs(places[:, None] - np.arange(self.years.size)), 0)

    @cached_property
    def zeros(self) -> Array:
        return self._zeros(np.zeros((len(self.series), 1)))[:, 0]

    def zeros_in(self, moves: Scenarios) -> Array:
        """`[tenor, scenario]`."""
        return moves.kept(self, lambda: self._zeros(np.array([moves[n] for n in self.series])))

    def rate_in(self, moves: Scenarios, years: float) -> Array:
        """The zero rate to one date, in each scenario."""
        return self.loadings(np.array([years]))[0] / years @ self.zeros_in(moves)

    def _zeros(self, changes: Array) -> Array:
        rates = (np.array(self.quotes)[:, None] + changes) * np.array(self.units)[:, None]
        zeros = self.frequency * np.log1p(rates / self.frequency) if self.frequency else rates
        for place, (times, periods) in enumerate(self._par_bonds if self.is_par else ()):
            # A bond that pays the par yield is worth 1. The shorter tenors' rates are known.
            loadings = self.loadings(times)
            flows = np.outer(periods, rates[place])
            flows[-1] += 1
            flows *= np.exp(-loadings[:, :place] @ zeros[:place])
            own = loadings[:, place]
            rest, flows, own = 1 - flows[own == 0].sum(axis=0), flows[own > 0], own[own > 0]
            for _ in range(_STEPS):
                values = flows * np.exp(-np.outer(own, zeros[place]))
                zeros[place] += (step := (values.sum(axis=0) - rest) / (own @ values))
                if not np.abs(step).max(initial=0) > _SETTLED:
                    break
        return zeros


@lru_cache(256)
def _shared(curve: Curve) -> Curve:
    """The first of any equal ones, so that many bonds need one bootstrap."""
    return curve
