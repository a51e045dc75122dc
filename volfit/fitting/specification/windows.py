"""A series' windows as batches, and those under given parameters, before the days that follow."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from volfit.arrays import Array
from volfit.fitting.specification.batch import Batch, batch_size, prepare
from volfit.fitting.specification.engine import Filtered
from volfit.fitting.specification.sample import Column, Specification
from volfit.forecasting import Bounds, Shocks
from volfit.forecasting.flat_ends import flat_start, flat_starts
from volfit.forecasting.paths import Process
from volfit.options.backtest import Design
from volfit.parameters import Theta

_GROWTH = 1 / 3  # of the windows that share a width: more wastes passes, and less wastes lanes


@dataclass(frozen=True)
class Windows:
    """A window is known by its number: 0 for the one that forecasts the `first` day."""

    columns: Array
    design: Design
    first: int
    fewest_days: int
    width: int = 0  # of their batches
    is_padded: bool = False

    def start(self, number: int) -> int:
        """After any zeros that a fit would leave out, if enough days follow them."""
        end = self.first + number
        start = self.design.start(end)
        trimmed = start + flat_start(self.columns[0, start:end])
        return trimmed if end - trimmed >= self.fewest_days else start

    def _size(self, number: int) -> int:
        return self.first + number - self.design.start(self.first + number)

    def groups(self, stretch: int) -> Iterator[tuple[Array, "Windows"]]:
        """Runs of whole stretches that can share batches.

        Padding reaches a forecast's last digit, so no later day may decide how much there is.
        """
        count, opens_flat = self.columns.shape[1] - self.first, flat_starts(self.columns[0])
        start = 0

        def is_trimmed(number: int) -> bool:
            day = self.first + number
            return bool(opens_flat[self.design.start(day) : day][:stretch].any())

        while start < count:
            size = self._size(start)
            grows, stretches = self._size(start + 1) > size, batch_size(size)
            if grows:
                stretches = min(stretches, max(round(_GROWTH * size / stretch), 1))
            stop = start + stretches * stretch
            padded = [grows or is_trimmed(n) for n in range(start, min(stop, count), stretch)]
            for is_padded, run in groupby(padded):
                numbers = np.arange(start, start := start + len([*run]) * stretch)
                group = replace(self, width=self._size(stop - 1), is_padded=is_padded)
                yield numbers[numbers < count], group

    def prepared(self, specification: Specification, numbers: Array) -> Batch:
        """For evenly spaced numbers."""
        columns, ends = self.columns[: specification.width], self.first + numbers
        if self.is_padded:
            windows = (columns[None, :, self.start(n) : self.first + n] for n in numbers.tolist())
            return _padded([prepare(specification, each) for each in windows], self.width)
        views = sliding_window_view(columns[:, : ends[-1]], self.width, axis=1).swapaxes(0, 1)
        step = ends[1] - ends[0] if len(ends) > 1 else 1
        return prepare(specification, views[ends[0] - self.width :: step])


def _padded(alone: Sequence[Batch], width: int) -> Batch:
    """One batch of them all, each after zeros."""
    first = alone[0]
    data, residuals = (
        np.zeros((len(alone), first.data.shape[1], width)),
        np.zeros((len(alone), width)),
    )
    for row, one in enumerate(alone):
        own = slice(-one.data.shape[2], None)
        data[row, :, own], residuals[row, own] = one.data[0], one.residuals[0]
    coefficients = {
        name: np.concatenate([one.coefficients[name] for one in alone])
        for name in first.coefficients
    }
    constants = np.concatenate([one.constants for one in alone])
    return Batch(first.engine.padded, data, constants, residuals, coefficients)


class FilteredWindows:
    """`flat` has the days at each window's end that must not lower its forecast."""

    def __init__(self, batch: Batch, inputs: Array, filtered: Filtered, flat: Array) -> None:
        self.filtered, engine = filtered, batch.engine
        given = dict(zip(engine.constants, inputs[:, -len(engine.constants) :].T, strict=True))
        self._equations, self._state = engine.equations, filtered.state
        self._units = np.array([given[name] for name in engine.equations.unit_names])[
            : 1 + len(engine.equations.known_names)
        ]
        self._inputs, self._given, self._size = inputs, given, engine.size
        for row in np.flatnonzero((flat > 0) & (flat < batch.days)).tolist():
            earlier = engine.filter(inputs[[row]], batch.alone(row).data[..., : -flat[row]])
            for name, values in earlier.state.items():
                self._state[name][row] = values[0]

    def _process(self, rows: int | slice | Array) -> Process:
        given = {name: values[rows] for name, values in self._given.items()}
        theta = self._equations.theta(list(self._inputs[rows, : self._size].T), given)
        state = {name: values[rows] for name, values in self._state.items()}
        return Process(self._equations, theta, state)

    def shocks(self, rows: Array) -> Shocks:
        """Of the next day, with a row of parameters for each of these windows."""
        shocks = self._process(rows).next_shocks
        columns = {
            n: np.broadcast_to(x, rows.shape)[:, None] for n, x in vars(shocks.theta).items()
        }
        return replace(shocks, theta=Theta(**columns))

    def next_day(self, regressors: Array) -> tuple[Array, Array]:
        """Each window's mean and volatility, from `regressors[regressor, window]`."""
        mean, volatility, _ = self._process(slice(None)).today(regressors / self._units[1:])
        return mean * self._units[0], volatility * self._units[0]

    def paths(
        self, row: int, regressors: Sequence[Column], days: pd.Index
    ) -> tuple[Process, Callable[..., Array]]:
        """One window's process, and its `Forecaster.path_returns`."""
        process, (scale, *units) = self._process(row), self._units[:, row]

        def path_returns(shocks: Array, bounds: Bounds, weights: Array | None = None) -> Array:
            steps = shocks.shape[1]
            ahead = np.reshape([each.after(days, steps) for each in regressors], (-1, steps)).T
            return process.path_returns(shocks, ahead / units, scale, bounds, weights)

        return process, path_returns
