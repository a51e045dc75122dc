"""Everything that is estimated for one group of a book, or for the whole of it."""

import logging
from dataclasses import dataclass
from functools import cached_property
from math import expm1, nan
from typing import Any

import numpy as np
from pandas import DataFrame, Index, IntervalIndex

from volfit.arrays import Array
from volfit.credit.estimating import ages, curves
from volfit.credit.estimating.book import Book
from volfit.credit.estimating.hazard import Cumulative, Hazard, Interval, sided, tail_of
from volfit.credit.estimating.migration import through_migration
from volfit.credit.estimating.waves import Spread
from volfit.errors import InputError
from volfit.inference.exact import garwood_interval
from volfit.inference.intervals import RatioTest
from volfit.options.credit import require_horizon

_log = logging.getLogger(__name__)
_STEPS = 600  # of the sum that gives an incidence


@dataclass(frozen=True, eq=False, repr=False)
class Rate(Hazard):
    """A default rate, with the probabilities that follow from it.

    Examples
    --------
    >>> book = volfit.default_rate("data/synthetic_loans.csv", by="grade", as_of="2025-12-31")
    >>> b = book.groups["B"]
    >>> b.basis, round(b.pd(5), 2), b.incidence(5) < b.pd(5)
    ('constant', 0.39, True)
    """

    book: Book
    position: int | None  # among the book's groups

    def __repr__(self) -> str:
        return f"Rate(events={self.events}, exposure={self.exposure:g}, rate={self.rate:g})"

    @property
    def std_error(self) -> float:
        """Of the long-run rate, with its waves. NaN with no defaults: use the interval."""
        return self._spread.std_error(self.events, self.exposure)

    def interval(self, level: float = 0.95, side: str = "both") -> Interval:
        """For the long-run rate: the exact interval, widened for the waves that the years show."""
        tail = tail_of(level, side)
        exact = garwood_interval(self.events, self.exposure, tail)
        return sided(self._spread.widen(self.rate, exact, tail), side)

    @cached_property
    def basis(self) -> str:
        """What `pd` rests on: a `constant` hazard, one `by_age`, or `migration` among ratings."""
        if (asked := self.book.options.hazard) != "auto":
            return asked
        return (
            "migration" if self.book.migrates else "by_age" if self.varies_with_age else "constant"
        )

    def pd(self, years: float = 1) -> float:
        """The probability of default within some years, for a name that is not repaid first."""
        if (
            self.basis == "by_age"
            and self.is_extrapolated(years)
            and years not in self.book.options.horizons
        ):
            _log.warning(
                "The %g-year PD goes past the oldest age seen, %.1f years.", years, self.oldest
            )
        return -expm1(-self._cumulative(years).value)

    def pd_interval(self, years: float = 1, level: float = 0.95, side: str = "both") -> Interval:
        low, high = self._cumulative_interval(years, level, side)
        return -expm1(-low), -expm1(-high)

    def incidence(self, years: float = 1) -> float:
        """The share of new loans that default within some years, given that others are repaid."""
        return self._incidence(years, self._cumulative(years).value)

    def incidence_interval(self, years: float = 1, level: float = 0.95) -> Interval:
        low, high = self._cumulative_interval(years, level, "both")
        return self._incidence(years, low), self._incidence(years, high)

    @cached_property
    def oldest(self) -> float:
        """The oldest age seen, in years; NaN where the records have no ages."""
        return nan if self.book.spells.ages is None else float(self._lives[1].max())

    def is_extrapolated(self, years: float) -> bool:
        return self.basis != "migration" and years > self.oldest + 1 / 12

    def test_constant_hazard(self) -> RatioTest:
        """The score test that the rate is the same in every band of age."""
        self._require_ages()
        return self._age_test

    @cached_property
    def varies_with_age(self) -> bool:
        """A small group has too few defaults to show it, so the book's evidence counts too."""
        if self.book.spells.ages is None:
            return False
        return min(self._age_test.p_value, self.book.age_test.p_value) < ages.SIGNIFICANCE

    @property
    def is_one_vintage(self) -> bool:
        return ages.are_confounded(self._cells[1])

    def by_year(self) -> DataFrame:
        """The rate in each calendar year, with its exact interval."""
        if not self.book.years.size:
            raise InputError("Rates by year need records with dates.")
        events, exposure = (cells.sum(axis=1) for cells in self._cells)
        seen = exposure > 0
        return self._rates(events[seen], exposure[seen], Index(self.book.years[seen], name="year"))

    def by_age(self) -> DataFrame:
        """The rate in each band of age, with its exact interval."""
        self._require_ages()
        bands = self._bands
        index = IntervalIndex.from_arrays(bands.starts, bands.ends, name="age")
        return self._rates(bands.events, bands.exposure, index)

    def curve(self) -> DataFrame:
        """By age: the Kaplan-Meier share defaulted, its interval, and the cumulative incidence."""
        self._require_ages()
        defaulted = self.book.spells.defaulted[self.book.members(self.position)]
        return curves.curve(*self._lives, defaulted, self._repaid, self.book.options.level)

    @cached_property
    def yearly(self) -> tuple[Array, Array]:
        """Each year's defaults and exposure, weighted so that ageing is not taken for a wave."""
        events, exposure = self._cells
        if len(events) > 1 and self.events and self.varies_with_age and not self.is_one_vintage:
            return events.sum(axis=1), ages.at_like_ages(events, exposure)
        return events.sum(axis=1), exposure.sum(axis=1)

    @cached_property
    def _spread(self) -> Spread:
        return self.book.spread_of(*self.yearly)

    @cached_property
    def _cells(self) -> tuple[Array, Array]:
        events, exposure = self.book.cells
        if self.position is None:
            return events.sum(axis=0), exposure.sum(axis=0)
        return events[self.position], exposure[self.position]

    @cached_property
    def _age_test(self) -> RatioTest:
        return ages.test_constant(*(cells[None] for cells in self._cells))

    @cached_property
    def _bands(self) -> ages.Bands:
        events, exposure = (cells.sum(axis=0) for cells in self._cells)
        return ages.Bands.of(self.book.edges, self.oldest, events, exposure)

    @cached_property
    def _by_age(self) -> ages.Bands | ages.Borrowed:
        if self.position is None or not self.book.spells.defaulted.any():
            return self._bands
        events, exposure = (cells.sum(axis=0) for cells in self._cells)
        return ages.Borrowed.of(self.book.by_age, self.book.edges, self.oldest, events, exposure)

    @property
    def _lives(self) -> tuple[Array, Array]:
        """The ages at which each spell opened and closed."""
        spells, members = self.book.spells, self.book.members(self.position)
        assert spells.ages is not None
        return spells.ages[members], spells.ages[members] + spells.years[members]

    @property
    def _repaid(self) -> Array | None:
        repaid = self.book.repaid
        return None if repaid is None else repaid[self.book.members(self.position)]

    @cached_property
    def _unrepaid(self) -> tuple[Any, float]:
        """The curve of loans that are not yet repaid, and the mean rate of repayment."""
        repaid = self._repaid
        if repaid is None:
            raise InputError(
                "An incidence needs records that show which loans were repaid: end dates, a "
                "status, repaid_labels or a repaid column."
            )
        return curves.survival(*self._lives, repaid), repaid.sum() / self.exposure

    def _cumulative(self, years: float) -> Cumulative:
        years = require_horizon(years)
        if self.basis == "by_age":
            return self._by_age.cumulative(years)
        if self.basis == "migration":
            return through_migration(*self._chain, years)
        step = years / self.exposure
        return Cumulative(self.rate * years, self.events * step**2, step)

    @cached_property
    def _chain(self) -> tuple[Array, Array, Array]:
        """The moves and exposure of each rating, and the share of this group's time spent in it."""
        spells, members = self.book.spells, self.book.members(self.position)
        assert spells.ratings is not None
        counts, exposure = self.book.moves_around(self.position)
        time = np.bincount(spells.ratings.codes[members], spells.years[members], exposure.size)
        return counts, exposure, time / time.sum()

    def _cumulative_interval(self, years: float, level: float, side: str) -> Interval:
        if not require_horizon(years):
            return 0.0, 0.0
        if self.basis == "constant":
            low, high = self.interval(level, side)
            return low * years, high * years
        tail, cases, spread = tail_of(level, side), [self._cumulative(years)], self._spread
        if self.basis == "migration":  # its defaults come by way of the other ratings too
            spread = max(spread, self.book.spread, key=lambda each: each.variance)
        else:
            cases.append(self._by_age.if_trend_goes_on(years))
            spread = spread.over(years) if self.is_one_vintage else spread
        lows, highs = zip(
            *(spread.widen(c.value, c.interval(tail), tail) for c in cases), strict=True
        )
        return sided((min(lows), max(highs)), side)

    def _incidence(self, years: float, cumulative: float) -> float:
        """Defaults at each age, times the chance of not having been repaid before it."""
        fit, repayment = self._unrepaid
        grid = np.linspace(0, years, _STEPS + 1)
        shape = self._shape(grid)
        if not shape[-1]:
            shape = np.linspace(0, 1, grid.size)
        defaults = -np.diff(np.exp(-cumulative * shape / shape[-1]))
        middles = (grid[1:] + grid[:-1]) / 2
        unrepaid = curves.surviving(fit, middles) * np.exp(
            -repayment * (middles - self.oldest).clip(0)
        )
        return abs(float(defaults @ unrepaid))

    def _shape(self, grid: Array) -> Array:
        """The cumulative hazard along a grid of ages."""
        if self.basis == "by_age":
            return self._by_age.cumulative_at(grid)
        knots = grid[:: _STEPS // 10] if self.basis == "migration" else grid[[0, -1]]
        return np.interp(grid, knots, [self._cumulative(age).value for age in knots])

    def _rates(self, events: Array, exposure: Array, index: Index) -> DataFrame:
        hazards = map(Hazard, events.round().astype(int), exposure)
        level = self.book.options.level
        rows = [(h.events, h.exposure, h.rate, *h.exact_interval(level)) for h in hazards]
        return DataFrame(rows, index, ["events", "exposure", "rate", "low", "high"])

    def _require_ages(self) -> None:
        if self.book.spells.ages is None:
            raise InputError("Ages need durations, loan records or a loan tape.")
