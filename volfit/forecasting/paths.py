"""Runs a model forward from a state: over new returns, over drawn shocks, or in expectation."""

from dataclasses import dataclass

import numpy as np

from volfit.arrays import Array
from volfit.forecasting.forecaster import Bounds, Shocks, Simulation
from volfit.kernels.formula import Value
from volfit.models.equations import Equations, State
from volfit.parameters import Theta


@dataclass(frozen=True)
class Process:
    """A model with its parameters, standing before some day. Regressors are [day, regressor]."""

    equations: Equations
    theta: Theta
    state: State

    @property
    def shocks(self) -> Shocks:
        # exp(|z|) has no mean under heavy tails, so nor has EGARCH's variance beyond a day.
        volatility, shocks = self.equations.volatility, self.equations.shocks
        return Shocks(shocks, self.theta, volatility.logarithmic and shocks.heavy_tailed)

    def today(self, regressors: Array, ceiling: Value = None) -> tuple[Value, Value, Value]:
        """The coming day's mean, volatility and level, which may have a ceiling."""
        level = self.equations.level(self.theta, self.state, regressors)
        level = level if ceiling is None else np.minimum(level, ceiling)
        volatility = self.equations.volatility.volatility(self.theta, level)
        return (
            self.equations.mean(self.theta, self.state, regressors, volatility),
            volatility,
            level,
        )

    def _at(self, state: State) -> "Process":
        return Process(self.equations, self.theta, state)

    def observe(self, returns: Array, regressors: Array) -> tuple[Array, "Process"]:
        """Two rows, the standardised residuals and the volatility, and the process after them."""
        process, filtered = self, np.empty((2, returns.size))
        for day, y in enumerate(returns):
            mean, volatility, level = process.today(regressors[day])
            filtered[:, day] = (y - mean) / volatility, volatility
            process = self._at(
                self.equations.advance(self.theta, process.state, y, y - mean, level)
            )
        return filtered, process

    def simulate(
        self, shocks: Array, regressors: Array, scale: float = 1.0, bounds: Bounds | None = None
    ) -> Simulation:
        """Paths driven by `shocks[path, day]`. The bounds are in the unit of the returns."""
        process, equation = self, self.equations.volatility
        ceiling = bounds and equation.level(self.theta, bounds.volatility / scale)
        returns, volatilities = np.empty((2, *shocks.T.shape))
        with np.errstate(over="ignore", invalid="ignore"):
            for day, z in enumerate(shocks.T):
                mean, volatility, level = process.today(regressors[day], ceiling)
                e = volatility * z if bounds is None else bounds.moves(volatility, z, scale)
                returns[day], volatilities[day] = mean + e, volatility
                if day + 1 < len(returns):
                    state = self.equations.advance(
                        self.theta, process.state, returns[day], e, level
                    )
                    process = self._at(state)
        returns *= scale
        volatilities *= scale
        return Simulation(returns.T, volatilities.T)

    def expected_variances(self, regressors: Array) -> Array:
        """For a model that has a closed form: its recursion, with the news at its mean."""
        equations, theta, state = self.equations, self.theta, self.state
        variances = np.empty(len(regressors))
        for day, row in enumerate(regressors):
            variances[day] = level = equations.level(theta, state, row)
            news = equations.volatility.expected_news(theta, equations.shocks, level) or {}
            state = equations.advance_level(theta, state, level, news)
        return variances

    def expected_returns(
        self, volatility: Array, regressors: Array, first_residual: float = 0
    ) -> Array:
        """The mean of each coming day, given a residual on the first."""
        state, means = self.state, np.zeros(len(regressors))
        if not (self.equations.ar or self.equations.ma):
            means[0] = first_residual
            return means + self.equations.mean(self.theta, state, regressors.T, volatility)
        for day, row in enumerate(regressors):
            e = first_residual * (day == 0)
            means[day] = self.equations.mean(self.theta, state, row, volatility[day]) + e
            state = self.equations.advance_mean(state, means[day], e)
        return means
