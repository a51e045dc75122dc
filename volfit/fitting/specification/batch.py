"""Series of one length, scaled to unit variance and laid out for the kernels.

Fitting scaled data and mapping back makes a fit the same in any unit.
"""

from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from volfit.arrays import Array
from volfit.fitting.specification.engine import Engine, Filtered
from volfit.fitting.specification.measures import units_of
from volfit.fitting.specification.sample import Specification
from volfit.inference.maximiser import Point


@dataclass(frozen=True)
class Batch:
    engine: Engine
    data: Array  # [series, column, day]: the returns, then each regressor, then each measure
    constants: Array  # [series, constant], as the engine names them
    residuals: Array  # [series, day], of the mean equation by least squares
    coefficients: dict[str, Array]  # of that mean equation

    def __len__(self) -> int:
        return len(self.data)

    @cached_property
    def largest_residual(self) -> Array:
        return np.maximum(self.residuals.max(axis=1), -self.residuals.min(axis=1))

    @property
    def days(self) -> Array:
        """Each series' own, which are the last ones if the engine is padded."""
        return self.constant("days")

    def alone(self, row: int) -> "Batch":
        """One series, without its padding."""
        one, own = self.take(slice(row, row + 1)), slice(-int(self.days[row]), None)
        return replace(one, data=one.data[..., own].copy(), residuals=one.residuals[:, own])

    def constant(self, name: str) -> Array:
        return self.constants[:, self.engine.constants.index(name)]

    @property
    def given(self) -> dict[str, Array]:
        return dict(zip(self.engine.constants, self.constants.T, strict=True))

    def filtered(self, inputs: Array) -> Filtered:
        return self.engine.filter(inputs, self.data)

    def point(self, x: Array, multipliers: Array | list[float] | float = 0.0) -> Point:
        """The likelihood of a batch of one series, with its derivatives."""
        inputs = self.inputs(x[None])
        inputs[0, x.size : x.size + len(self.engine.constraints)] = multipliers
        return self.engine.point(x, self.engine.likelihood(inputs, self.data)[0][0])

    def carried(self, x: Array, constants: Array) -> Array:
        """Coordinates `x[series, :, coordinate]` from data with other constants, in this scale."""
        equations = self.engine.equations
        old = dict(zip(self.engine.constants, constants.T[:, :, None], strict=True))
        ratios = {name: old[name] / self.constant(name)[:, None] for name in equations.unit_names}
        values = equations.rescale(equations.theta(list(np.moveaxis(x, 2, 0)), old), ratios)
        moved = np.empty_like(x)
        for i, parameter in enumerate(equations.free):
            moved[..., i] = x[..., i] if parameter.reciprocal else values[parameter.name]
        return moved

    def take(self, rows: Array | slice) -> "Batch":
        coefficients = {name: values[rows] for name, values in self.coefficients.items()}
        parts = self.data[rows], self.constants[rows], self.residuals[rows]
        return Batch(self.engine, *parts, coefficients)

    def inputs(self, x: Array, series: Array | slice = slice(None)) -> Array:
        """Kernel inputs for a row of coordinates a job."""
        multipliers = np.zeros((len(x), len(self.engine.constraints)))
        return np.concatenate([x, multipliers, self.constants[series]], axis=1)


def batch_size(days: int) -> int:
    """How many series to take at a time: enough to fill the lanes, few enough to stay in cache."""
    return max(4, min(256, 160_000 // days))


def prepare(specification: Specification, columns: Array) -> Batch:
    """Scale `columns[series, column, day]`, and find each series' pre-sample values."""
    engine = specification.engine
    equations, ar = engine.equations, engine.equations.lagged_returns
    returns = columns[:, 0]
    if ar and equations.presample == "sample":
        # Every day counts, with the mean for the returns before the first.
        before = np.repeat(returns.mean(axis=1, keepdims=True), ar, axis=1)
        returns = np.concatenate([before, returns], axis=1)
    else:
        columns = columns[:, :, ar:]
    days = columns.shape[2]

    units = np.ones(columns.shape[:2])
    width, figures = 1 + len(equations.known_names), 1 + len(equations.regressor_names)
    if equations.known_names:
        units[:, 1:width] = np.sqrt(np.square(columns[:, 1:width]).mean(axis=2))
        units[:, figures:width] = units[:, figures : min(figures + 1, width)]  # they share one
    lags = range(1, equations.ar + 1)
    factors = {f"ar{lag}": returns[:, ar - lag : ar - lag + days] for lag in lags}
    for i, name in enumerate(equations.regressor_names[: equations.mean_regressors], 1):
        factors[name] = columns[:, i] / units[:, i, None]
    coefficients, residuals = _least_squares(columns[:, 0], factors, equations.intercept)
    scale = units[:, 0] = np.sqrt(np.vecdot(residuals, residuals) / days)
    residuals *= 1 / scale[:, None]
    if measures := equations.volatility.measures:
        units[:, width:] = units_of(measures, columns[:, width:], residuals)

    weights = _backcast_weights(min(days, 75))
    backcast = equations.volatility.backcast(residuals[:, : weights.size], weights)
    given = {
        "days": days,
        "cap": specification.model.max_persistence or 1.0,
        "backcast": np.where(backcast > 0, backcast, 1.0),  # a window may open in a halt
        **{f"first {n}": value for n, value in equations.volatility.backcasts(residuals).items()},
        **{f"return {-lag}": returns[:, ar - lag] / scale for lag in range(1, ar + 1)},
        **dict(zip(equations.unit_names, units.T, strict=True)),
        **dict.fromkeys(specification.first_step, np.nan),
        **specification.held,
    }
    constants = np.empty((len(columns), len(engine.constants)))
    for i, name in enumerate(engine.constants):
        constants[:, i] = given[name]
    coefficients = {
        name: value if name.startswith("ar") else value / scale
        for name, value in coefficients.items()
    }
    data = np.multiply(columns, 1 / units[:, :, None], order="C")
    return Batch(engine, data, constants, residuals, coefficients)


@cache
def _backcast_weights(days: int) -> Array:
    weights = 0.94 ** np.arange(days)
    return weights / weights.sum()


def _least_squares(
    y: Array, factors: dict[str, Array], intercept: bool
) -> tuple[dict[str, Array], Array]:
    """Each series' coefficients and residuals."""
    means = y.sum(axis=1) / y.shape[1] if intercept else np.zeros(len(y))
    residuals, slopes = y - means[:, None], {}
    if factors:
        design = np.stack(list(factors.values()), axis=1)
        centres = design.mean(axis=2) * intercept
        design -= centres[:, :, None]
        sizes = np.sqrt(np.vecdot(design, design)) + 1e-300
        design /= sizes[:, :, None]
        moments = np.linalg.pinv(design @ design.mT, hermitian=True)
        weights = np.vecdot(moments, np.vecdot(design, residuals[:, None])[:, None])
        residuals -= (weights[:, None] @ design)[:, 0]
        means = means - np.vecdot(weights / sizes, centres)
        slopes = dict(zip(factors, (weights / sizes).T, strict=True))
    return ({"mu": means} if intercept else {}) | slopes, residuals
