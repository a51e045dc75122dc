"""A batch of windows under given parameters, each standing before the day that follows it."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from volfit.arrays import Array
from volfit.fitting.specification.batch import Batch
from volfit.fitting.specification.engine import Filtered
from volfit.fitting.specification.regressors import Regressor
from volfit.forecasting import Bounds
from volfit.forecasting.paths import Process


class FilteredWindows:
    """`flat` has the days at each window's end that must not lower its forecast."""

    def __init__(self, batch: Batch, inputs: Array, filtered: Filtered, flat: Array) -> None:
        self.filtered, engine = filtered, batch.engine
        given = dict(zip(engine.constants, inputs[:, -len(engine.constants) :].T, strict=True))
        self._equations, self._state = engine.equations, filtered.state
        self._units = np.array([given[name] for name in engine.equations.unit_names])[
            : 1 + len(engine.equations.regressor_names)
        ]
        self._inputs, self._given, self._size = inputs, given, engine.size
        for row in np.flatnonzero((flat > 0) & (flat < batch.data.shape[2])):
            earlier = engine.filter(inputs[[row]], batch.data[[row], :, : -flat[row]])
            for name, values in earlier.state.items():
                self._state[name][row] = values[0]

    def _process(self, rows: int | slice) -> Process:
        given = {name: values[rows] for name, values in self._given.items()}
        theta = self._equations.theta(list(self._inputs[rows, : self._size].T), given)
        state = {name: values[rows] for name, values in self._state.items()}
        return Process(self._equations, theta, state)

    def next_day(self, regressors: Array) -> tuple[Array, Array]:
        """Each window's mean and volatility, from `regressors[regressor, window]`."""
        mean, volatility, _ = self._process(slice(None)).today(regressors / self._units[1:])
        return mean * self._units[0], volatility * self._units[0]

    def paths(
        self, row: int, regressors: Sequence[Regressor], days: pd.Index
    ) -> tuple[Process, Callable[[Array, Bounds], Array]]:
        """One window's process, and its `Forecaster.path_returns`."""
        process, (scale, *units) = self._process(row), self._units[:, row]

        def path_returns(shocks: Array, bounds: Bounds) -> Array:
            steps = shocks.shape[1]
            ahead = np.reshape([each.after(days, steps) for each in regressors], (-1, steps)).T
            return process.path_returns(shocks, ahead / units, scale, bounds)

        return process, path_returns
