"""Many series on one calendar, and what each might return over a horizon."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from volfit.arrays import Array
from volfit.errors import InputError
from volfit.forecasting.risk import stream_of
from volfit.options.risk import DEFAULT_PATHS
from volfit.portfolios.dependence import dependence_scales
from volfit.portfolios.factors import Factor
from volfit.portfolios.filling import fill
from volfit.portfolios.outcomes import Outcomes
from volfit.risk.history import serial_scale
from volfit.risk.sampling import resample_days
from volfit.risk.simulation import Draws

FEWEST_DATES = 50
_MANY_SERIES = 200  # whose paths are kept to seven digits, in half the memory
# Shares of the book's risk. A date counts if enough had begun, and enough of that was trading.
_BEGUN, _TRADING = 0.05, 0.2


def scenario_days(factors: Sequence[Factor], amounts: Array) -> Array:
    """The dates of any series, except those on which hardly any of the book traded."""
    calendars: dict[bytes, list] = {}
    for factor, amount in zip(factors, amounts.tolist(), strict=True):
        shared = calendars.setdefault(factor.days.tobytes(), [factor.days, 0.0])
        shared[1] += abs(amount) * factor.volatility
    if len(calendars) == 1:
        return factors[0].days
    first = min(days[0] for days, _ in calendars.values())
    span = max(days[-1] for days, _ in calendars.values()) - first + 1
    begun, trading = np.zeros((2, span))
    for days, weight in calendars.values():
        begun[days[0] - first : days[-1] - first + 1] += weight
        trading[days - first] += weight
    total = sum(weight for _, weight in calendars.values())
    return first + np.flatnonzero((begun >= _BEGUN * total) & (trading > _TRADING * begun))


class Scenarios:
    """What does not depend on the amounts, so that every book of these series can share it."""

    def __init__(self, factors: Sequence[Factor], days: Array) -> None:
        if days.size < FEWEST_DATES:
            raise InputError(f"The positions have {days.size} dates, and need {FEWEST_DATES}.")
        self.factors, self.days = factors, days
        self.residuals = np.zeros((len(factors), days.size))
        known = np.zeros(self.residuals.shape, bool)
        place = np.full(days[-1] - days[0] + 3, -1)  # of each day, with one more at each end
        place[days - days[0] + 1] = np.arange(days.size)
        for row, factor in enumerate(factors):
            if factor.days.size == days.size and (factor.days == days).all():
                self.residuals[row], known[row] = factor.residuals, True
                continue
            places = place.take(factor.days - days[0] + 1, mode="clip")
            if (kept := places >= 0).sum() < FEWEST_DATES // 2:
                # It shares too few dates with the rest to show how it moves with them.
                count = min(factor.residuals.size, days.size)
                self.residuals[row, :count], known[row, :count] = factor.residuals[-count:], True
            else:
                self.residuals[row, places[kept]], known[row, places[kept]] = (
                    factor.residuals[kept],
                    True,
                )
        self.filled = 1 - known.mean(axis=1)  # each series' share of the dates
        fill(self.residuals, known, days)
        self.means, self.volatilities = np.array([(f.mean, f.volatility) for f in factors]).T
        self._draws: dict[tuple[int, int, int], tuple[Draws, Draws]] = {}

    @cached_property
    def _one_day(self) -> Array:
        return self.means[:, None] + self.volatilities[:, None] * self.residuals

    def outcomes(
        self, exposures: Array, rows: Array | slice, horizon: int, paths: int, seed: int
    ) -> Outcomes:
        """For a book that has these exposures to the series in these rows.

        One day ahead each date is used once, and nothing is random.
        """
        weights, residuals = exposures * self.volatilities[rows], self.residuals[rows]
        book = weights @ residuals
        if np.count_nonzero(weights) < 2:
            scales = np.ones(book.size)
        else:
            apart = np.einsum("i,ij,ij->j", weights**2, residuals, residuals)
            scales = dependence_scales(book, apart)
        if horizon == 1:
            return Outcomes([self._one_day], rows, scales)
        drawn, simulated = self._paths(horizon, paths, seed)
        # A path is scaled as its dates are, each counting by the size of the book's move on it.
        squares = np.square(book) + 1e-300
        scaled, rounds = squares * scales**2, drawn.rounds(paths)
        ratios = [scaled.take(days).sum(axis=0) / squares.take(days).sum(axis=0) for days in rounds]
        by_path = np.sqrt(np.concatenate(ratios))
        # Markets that close at different hours lead and lag, which shows as autocorrelation.
        return Outcomes(
            simulated.rounds(paths), rows, by_path * serial_scale(book * scales, horizon)
        )

    def _paths(self, horizon: int, paths: int, seed: int) -> tuple[Draws, Draws]:
        """The dates drawn, `[day, path]`, and each series' return over them, `[series, path]`."""
        if (key := (horizon, min(paths, DEFAULT_PATHS), seed)) not in self._draws:
            for_days, for_paths = stream_of(None, seed), stream_of(None, seed)

            def simulate(count: int) -> Array:
                days = resample_days(self.days.size, horizon, count, for_paths)
                precision = np.float32 if len(self.factors) > _MANY_SERIES else np.float64
                found = np.empty((len(self.factors), len(days)), precision)
                for row, factor, residuals in zip(found, self.factors, self.residuals, strict=True):
                    row[:] = factor.paths(residuals.take(days))
                return found

            def draw(count: int) -> Array:
                days = resample_days(self.days.size, horizon, count, for_days)
                return days.T.astype(np.min_scalar_type(self.days.size))  # all of them are kept

            self._draws[key] = Draws(draw), Draws(simulate)
        return self._draws[key]
