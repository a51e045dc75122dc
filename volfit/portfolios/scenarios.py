"""Scenarios of P&L.

Each takes every series' residual from the same past date, which keeps their dependence, in the
tails too, without a model of it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial, reduce

import numpy as np

from volfit.arrays import Array
from volfit.errors import InputError
from volfit.forecasting import Forecaster, Snapshot
from volfit.risk import RiskSpec, empirical, generator, pnl
from volfit.risk.sampling import resample_days

_FEWEST_COMMON_DATES = 100


@dataclass(frozen=True)
class Position:
    forecaster: Forecaster
    amount: float
    kind: str


class Scenarios:
    def __init__(self, positions: Sequence[Position]) -> None:
        residuals = [position.forecaster.std_residuals for position in positions]
        if len({z.index.dtype.kind for z in residuals}) > 1:
            raise InputError("Some positions' series have dates and others have none.")
        self.positions = positions
        self.dates, self._shocks = common_residuals(
            {str(z.name): (z.index.to_numpy(), z.to_numpy()) for z in residuals}
        )

    def pnl(self, spec: RiskSpec, paths: int, seed: int) -> Array:
        """A row per position and a column per scenario."""
        days = portfolio_days(spec, self.dates.size, paths, generator(seed, "portfolio"))
        found = np.empty((len(self.positions), len(days)))
        for row, position, shocks in zip(found, self.positions, self._shocks, strict=True):
            outcomes = Snapshot.of(position.forecaster).outcomes(shocks[days])
            row[:] = pnl(outcomes, position.amount, position.kind)
        if not np.isfinite(found).all():
            raise InputError(f"Some simulated {spec.horizon}-day losses are not finite.")
        return found


def common_residuals(series: Mapping[str, tuple[Array, Array]]) -> tuple[Array, Array]:
    """The dates that all share, and the residuals on them, a row per series.

    Each series is given as its ascending dates and its standardised residuals.
    """
    if not series:
        raise InputError("A portfolio needs at least one position.")
    intersect = partial(np.intersect1d, assume_unique=True)
    shared = reduce(intersect, (dates for dates, _ in series.values()))
    if shared.size < _FEWEST_COMMON_DATES:
        shortest = min(series, key=lambda name: series[name][0].size)
        raise InputError(
            f"The positions share {shared.size} dates, and portfolio risk takes "
            f"{_FEWEST_COMMON_DATES}. The shortest history is {shortest}'s, "
            f"with {series[shortest][0].size:,} days."
        )
    rows = [residuals[np.searchsorted(dates, shared)] for dates, residuals in series.values()]
    return shared, np.array(rows)


def portfolio_days(spec: RiskSpec, dates: int, paths: int, rng: np.random.Generator) -> Array:
    """Which common date gives the shocks of each scenario (a row) on each day (a column).

    One day ahead every date is used once, and nothing is random.
    """
    if spec.horizon == 1:
        return np.arange(dates)[:, None]
    cure = "A portfolio's paths come from the dates that its positions share: use a longer window."
    empirical.require_support(max(spec.levels), dates, cure)
    return resample_days(dates, spec.horizon, paths, rng)
