"""Runs a model forward from a state: over new returns, over drawn shocks, or in expectation."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np

from volfit.arrays import Array
from volfit.forecasting.forecaster import Bounds, Shocks, Simulation
from volfit.kernels.formula import Value, variable
from volfit.kernels.kernel import Kernel
from volfit.kernels.program import Program, States, column, total
from volfit.models.equations import Equations, State
from volfit.parameters import Theta

_PATHS_AT_ONCE = 32  # several vectors of them, so that none waits for its square root


@dataclass(frozen=True)
class Process:
    """A model with its parameters, standing before some day. Regressors are [day, regressor]."""

    equations: Equations
    theta: Theta
    state: State

    @property
    def shocks(self) -> Shocks:
        shocks = self.next_shocks
        if shocks.distribution is self.equations.shocks:
            return shocks
        return _ChangingShocks(**vars(shocks), process=self)

    @property
    def next_shocks(self) -> Shocks:
        """Those of the coming day alone."""
        volatility, shocks = self.equations.volatility, self.equations.shocks
        own = volatility.next_shocks(self.theta, shocks, self.state)
        return Shocks(*own, volatility.is_explosive(shocks))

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

    def observe(
        self, returns: Array, others: Array, kept: Sequence[str] = ()
    ) -> tuple[Array, "Process"]:
        """Rows of the standardised residuals, the volatility and `kept` states; and what follows.

        Each day's row of `others` has its regressors, and then its measures.
        """
        process, filtered = self, np.empty((2 + len(kept), returns.size))
        for day, y in enumerate(returns):
            regressors, measures = self.equations.parted(others[day])
            mean, volatility, level = process.today(regressors)
            filtered[:, day] = (y - mean) / volatility, volatility, *map(process.state.get, kept)
            process = self._at(
                self.equations.advance(self.theta, process.state, y, y - mean, level, measures)
            )
        return filtered, process

    def _step(
        self, shock: Value, regressors: Any, bounds: Bounds | None
    ) -> tuple[Value, Value, State]:
        """A day's return and volatility, and the state after it."""
        equations = self.equations
        ceiling = bounds and equations.volatility.level(self.theta, bounds.volatility)
        mean, volatility, level = self.today(regressors, ceiling)
        e = volatility * shock if bounds is None else bounds.move(volatility, shock)
        after = equations.advance(self.theta, self.state, mean + e, e, level)
        return mean + e, volatility, equations.volatility.on_a_path(self.theta, self.state, after)

    @np.errstate(over="ignore", invalid="ignore")
    def simulate(
        self, shocks: Array, regressors: Array, scale: float = 1.0, bounds: Bounds | None = None
    ) -> Simulation:
        """Paths driven by `shocks[path, day]`, with the returns multiplied by `scale`."""
        process, paths = self, np.empty((2, *shocks.T.shape))
        for day, z in enumerate(shocks.T):
            paths[0, day], paths[1, day], state = process._step(z, regressors[day], bounds)
            process = self._at(state)
        paths *= scale
        return Simulation(paths[0].T, paths[1].T)

    def path_returns(
        self,
        shocks: Array,
        regressors: Array,
        scale: float,
        bounds: Bounds,
        weights: Array | None = None,
    ) -> Array:
        """Each path's return over all its days, which may be weighted.

        The bounds are in the unit of the returns.
        """
        bounds, theta = Bounds(bounds.volatility / scale, bounds.jump / scale), vars(self.theta)
        if regressors.size or not all(isinstance(x, float | int) for x in self.state.values()):
            returns = self.simulate(shocks, regressors, scale, bounds).returns
            return returns.sum(axis=1) if weights is None else returns @ weights
        data = shocks[:, None, :]
        if weights is not None:
            data = np.stack([shocks, np.broadcast_to(weights, shocks.shape)], axis=1)
        kernel = _path_kernel(self.equations, tuple(theta), tuple(self.state), data.shape[1])
        inputs = [[*theta.values(), *self.state.values(), bounds.volatility, bounds.jump]]
        return scale * kernel(np.array(inputs), data)[0][:, 0]

    def expected_variances(self, regressors: Array) -> Array:
        """For a model that has a closed form: its recursion, with the news at its mean."""
        equations, theta, state = self.equations, self.theta, self.state
        own = equations.volatility.expected_variances(
            theta, equations.shocks, state, len(regressors)
        )
        if own is not None:
            return own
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


@dataclass(frozen=True)
class _ChangingShocks(Shocks):
    """Each day's distribution depends on the path so far, as it does where regimes switch.

    So the shocks are drawn along the paths, and `Process.simulate` retraces those from them.
    """

    process: Process = field(kw_only=True)

    def sample(self, rng: np.random.Generator, paths: int, horizon: int) -> Array:
        return self._along(horizon, lambda day, shocks: shocks.sample(rng, paths, 1)[:, 0])

    def at(self, ranks: Array) -> Array:
        return self._along(ranks.shape[1], lambda day, shocks: shocks.quantile(ranks[:, day]))

    @np.errstate(all="ignore")
    def _along(self, days: int, draw: Callable[[int, Shocks], Array]) -> Array:
        process, found = self.process, []
        ahead = np.zeros(len(process.equations.known_names))  # they move only the mean
        for day in range(days):
            found.append(draw(day, process.next_shocks))
            process = process._at(process._step(found[-1], ahead, None)[2])
        return np.transpose(found)


@cache
def _path_kernel(
    equations: Equations, theta: tuple[str, ...], state: tuple[str, ...], columns: int
) -> Kernel:
    """A job for each path. Its inputs are the parameters and state of these names, and bounds.

    Its columns are the shocks, and any weights.
    """
    firsts, limits = {name: f"first {name}" for name in state}, ("ceiling", "jump")
    states = States()
    before = states.declare("path", {name: variable(first) for name, first in firsts.items()})
    process = Process(equations, Theta(**{name: variable(name) for name in theta}), before)
    y, _, after = process._step(column(0), (), Bounds(*map(variable, limits)))
    states.advance(before, after)
    inputs, outputs = (
        (*theta, *firsts.values(), *limits),
        (total("path", y if columns == 1 else y * column(1)),),
    )
    return Kernel(
        Program(inputs, 0, columns, states, outputs, lanes=_PATHS_AT_ONCE, same_inputs=True)
    )
