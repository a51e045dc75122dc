"""Hazards change with age: the test of a constant one, and a hazard for each band of ages.

Totals come as tables with a column for each band, and a row for each calendar year.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtrc

from volfit.arrays import Array
from volfit.credit.estimating.hazard import Cumulative, two_way_rates
from volfit.inference.intervals import RatioTest

SIGNIFICANCE = 0.01
_FEWEST_DEFAULTS = 10  # to test at all, and behind the rate of the oldest ages
_NO_TEST = RatioTest(0.0, 0, 1.0)


def band_edges(oldest: float, default_ages: Array) -> Array:
    """Narrowest where hazards change fastest, unless the ages are too rounded for that."""
    edges = np.array([*range(11), 12, 15, 20, 30], float)
    if np.unique(default_ages[default_ages <= 1].round(2)).size >= 4:
        edges = np.union1d(edges, [0.25, 0.5, 0.75, 1.5])
    return np.append(edges[(edges < oldest - 1e-9) | (edges == 0)], oldest)


def score_test(events: Array, exposure: Array) -> RatioTest:
    """That within each row, every column has the same rate. It is the log-rank test."""
    if events.sum() < _FEWEST_DEFAULTS:
        return _NO_TEST
    rows = events.any(axis=1)
    totals, shares = events[rows].sum(axis=1), exposure[rows] / exposure[rows].sum(axis=1)[:, None]
    expected = totals @ shares
    variances, contrasts = np.linalg.eigh(np.diag(expected) - (shares.T * totals) @ shares)
    scores = (events.sum(axis=0) - expected) @ contrasts
    # A contrast that expects next to no defaults is far from normal, so one default must not tell.
    statistic = float(np.sum(scores**2 / np.maximum(variances, 1.5)))
    df = int(np.sum(variances > 0.5))
    return RatioTest(statistic, df, float(chdtrc(df, statistic))) if df else _NO_TEST


def are_confounded(exposure: Array) -> bool:
    """Whether age and the calendar run together, as where all loans were made at one time."""
    by_year = exposure.sum(axis=1)
    within = by_year.sum() - np.sum(exposure[by_year > 0] ** 2 / by_year[by_year > 0, None])
    overall = by_year.sum() - np.sum(exposure.sum(axis=0) ** 2) / by_year.sum()
    return bool(within < 0.2 * overall)


def test_constant(events: Array, exposure: Array) -> RatioTest:
    """Given a table for each group. Where there are waves, ages are compared within each year."""
    years, bands = events.shape[1:]
    by_year = (cells.transpose(0, 2, 1).reshape(-1, years) for cells in (events, exposure))
    if (
        years > 1
        and score_test(*by_year).p_value < 0.2
        and not are_confounded(exposure.sum(axis=0))
    ):
        return score_test(events.reshape(-1, bands), exposure.reshape(-1, bands))
    return score_test(events.sum(axis=1), exposure.sum(axis=1))


def at_like_ages(events: Array, exposure: Array) -> Array:
    """Each year's exposure, weighted by how risky its ages are, fitting waves and ages jointly."""
    weighted = exposure @ two_way_rates(events, exposure)[1]
    return weighted * exposure.sum() / weighted.sum()


@dataclass(frozen=True, eq=False)
class Bands:
    """A rate for each band. The first holds from age 0, and the last for ever."""

    starts: Array
    oldest: float
    events: Array
    exposure: Array

    @classmethod
    def of(cls, edges: Array, oldest: float, events: Array, exposure: Array) -> "Bands":
        """Bands that were hardly seen are joined to a neighbour."""
        worth = np.maximum(events, exposure * events.sum() / exposure.sum())
        from_here_on = np.cumsum(worth[::-1])[::-1]
        kept = np.flatnonzero((worth >= 1) & (from_here_on >= _FEWEST_DEFAULTS))
        firsts = np.append(0, kept[1:])
        totals = (np.add.reduceat(cells, firsts) for cells in (events, exposure))
        return cls(edges[firsts], oldest, *totals)

    @property
    def ends(self) -> Array:
        return np.append(self.starts[1:], self.oldest)

    @property
    def rates(self) -> Array:
        return self.events / self.exposure

    def cumulative(self, years: float) -> Cumulative:
        return Cumulative.of(self.years_in(years), self.events, self.exposure)

    def cumulative_at(self, ages: Array) -> Array:
        return self.years_in(ages[:, None]) @ self.rates

    def if_trend_goes_on(self, years: float) -> Cumulative:
        """Past the ages seen, with the hazard still changing as a power of age."""
        flat, seen = self.cumulative(years), self.events > 0
        if years <= self.oldest or seen.sum() < 2:
            return flat
        middles = (self.starts + self.ends) / 2
        middles[-1] = (2 * self.starts[-1] + self.oldest) / 3  # ever fewer loans reach its end
        x, y = np.log(middles[seen]), np.log(self.rates[seen])
        power = 1 + np.clip(np.polyfit(x, y, 1, w=np.sqrt(self.events[seen]))[0], -0.9, 3)
        spent = self.years_in(self.oldest)
        spent[-1] += (years**power - self.oldest**power) / power / middles[-1] ** (power - 1)
        return Cumulative.of(spent, self.events, self.exposure)

    def years_in(self, years: float | Array) -> Array:
        return np.clip(years - self.starts, 0, np.diff(self.starts, append=np.inf))


@dataclass(frozen=True, eq=False)
class Borrowed:
    """A group's hazard, which has the book's shape within each of the group's own bands.

    So few defaults set only its level, and many its shape too. Its bands are those of a clock that
    runs at the book's hazard.
    """

    book: Bands
    own: Bands
    seen: Array  # the group's exposure on that clock, by its own bands and the book's

    @classmethod
    def of(
        cls, book: Bands, edges: Array, oldest: float, events: Array, exposure: Array
    ) -> "Borrowed":
        book = replace(book, events=np.maximum(book.events, 0.5))  # or the clock would stop
        in_book = book.starts.searchsorted(edges[:-1], "right") - 1
        exposure = exposure * book.rates[in_book]
        clock = book.cumulative_at(edges)
        own = Bands.of(clock, book.cumulative(oldest).value, events, exposure)
        seen = np.zeros((own.starts.size, book.starts.size))
        np.add.at(seen, (own.starts.searchsorted(clock[:-1], "right") - 1, in_book), exposure)
        return cls(book, own, seen)

    def cumulative(self, years: float) -> Cumulative:
        return self._with_books_error(self.own.cumulative(self.book.cumulative(years).value), years)

    def cumulative_at(self, ages: Array) -> Array:
        return self.own.cumulative_at(self.book.cumulative_at(ages))

    def if_trend_goes_on(self, years: float) -> Cumulative:
        clock = self.book.if_trend_goes_on(years).value
        return self._with_books_error(self.own.if_trend_goes_on(clock), years)

    def _with_books_error(self, found: Cumulative, years: float) -> Cumulative:
        """By the delta method. A rate of the book's moves both the horizon and the exposure."""
        ticks = self.book.cumulative_at(np.append(self.book.starts, years).clip(max=years))
        spent = np.diff(self.own.years_in(ticks[:, None]), axis=0).T
        shares = self.seen / self.seen.sum(axis=1, keepdims=True)
        slopes = self.own.rates @ (spent - spent.sum(axis=1, keepdims=True) * shares)
        return replace(found, variance=found.variance + slopes**2 @ (1 / self.book.events))
