"""The little that risk, backtests and portfolios need of a model."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

import numpy as np
import pandas as pd

from volfit.arrays import Array
from volfit.display import Shown, Summary, axes_for, first_rows
from volfit.distributions import Distribution
from volfit.kernels.formula import Value
from volfit.parameters import Theta
from volfit.risk import RiskSpec
from volfit.risk.history import JUMP

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_FAN = 0.01, 0.25, 0.5, 0.75, 0.99


@dataclass(frozen=True, repr=False)
class Simulation(Shown):
    """A row per path and a column per day, in the unit of the returns."""

    returns: Array
    volatility: Array

    def quantiles(self) -> pd.DataFrame:
        """Of the return up to each day."""
        found = np.quantile(self.returns.cumsum(axis=1), _FAN, axis=0)
        days = pd.RangeIndex(1, found.shape[1] + 1, name="day")
        return pd.DataFrame(found.T, days, [f"{share:.0%}" for share in _FAN])

    def summary(self) -> Summary:
        title = f"{len(self.returns):,} simulated paths: quantiles of the return so far"
        return Summary(title, [first_rows(self.quantiles())])

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Those quantiles, as a fan."""
        ax, table = axes_for(ax, self.summary().title, xlabel="day"), self.quantiles()
        for low, high in ("1%", "99%"), ("25%", "75%"):
            ax.fill_between(
                table.index, table[low], table[high], alpha=0.3, label=f"{low} to {high}"
            )
        ax.plot(table["50%"], label="median")
        ax.legend()
        return ax


@dataclass(frozen=True)
class Bounds:
    """Keep a simulated path from feeding on its own largest moves."""

    volatility: Value
    jump: Value  # the largest past move, which only a move within `JUMP` deviations may exceed

    def move(self, volatility: Value, shock: Value) -> Value:
        limit = np.maximum(JUMP * volatility, self.jump)
        return np.clip(volatility * shock, -limit, limit)


@dataclass(frozen=True)
class Shocks:
    """A fitted distribution of unit variance. Parameters that are columns stand for one a row."""

    distribution: Distribution
    theta: Theta
    explosive: bool = False  # whether these shocks leave the variance without a mean beyond a day

    def sample(self, rng: np.random.Generator, paths: int, horizon: int) -> Array:
        return self.distribution.sample(self.theta, rng, (horizon, paths)).T

    def at(self, ranks: Array) -> Array:
        """The shocks whose ranks, from 0 to 1, are `ranks[path, day]`."""
        return self.quantile(ranks)

    def quantile(self, probability: Array | float) -> Array:
        return self.distribution.quantile(self.theta, probability)

    def tail(self, spec: RiskSpec) -> list[Array]:
        """The VaR, the VaR at the ES's level, and the ES, in standard deviations."""
        beyond = self.distribution.tail_mean(self.theta, 1 - spec.levels[1], upper=spec.sign > 0)
        return [spec.sign * z for z in (*map(self.quantile, spec.tails), beyond)]

    def chance(self, spec: RiskSpec, z: Array) -> Array:
        """Of a loss as bad as this shock's."""
        below = self.distribution.cdf(self.theta, z)
        return 1 - below if spec.sign > 0 else below


@runtime_checkable
class Forecaster(Protocol):
    """A model with its parameters, standing after the last day that it has seen.

    `Fit.forecaster` is one. Nothing here supposes a single equation, or that a return is all that
    a day brings, so a blend or a model of realised variance can be one too.

    Attributes
    ----------
    name, next_mean, next_volatility, std_residuals, volatility, shocks
        With the methods `simulate`, `path_returns` and `update`, all that there is to it.

    Examples
    --------
    >>> isinstance(fit.forecaster, volfit.Forecaster)
    True
    """

    @property
    def name(self) -> Any:
        """Of the series. With a seed, it fixes the random numbers."""

    @property
    def next_mean(self) -> float: ...

    @property
    def next_volatility(self) -> float: ...

    @property
    def std_residuals(self) -> pd.Series:
        """Each past day's surprise, in that day's standard deviations."""

    @property
    def volatility(self) -> pd.Series:
        """Those standard deviations."""

    @property
    def shocks(self) -> Shocks:
        """The fitted distribution of the surprises."""

    def simulate(self, *, shocks: Array) -> Simulation:
        """The paths that standardised `shocks[path, day]` would drive."""

    def path_returns(self, shocks: Array, bounds: Bounds) -> Array:
        """The return over the whole of each such path, when it is kept within the bounds."""

    def update(self, new_returns: Any, *, holidays: Any = ()) -> "Forecaster":
        """The same parameters after further days. `holidays=None` vouches that none is skipped."""
