"""Starting values: the method of moments, and other shapes that real likelihoods peak near."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from itertools import product

import numpy as np

from volfit.arrays import Array
from volfit.fitting.specification.batch import Batch
from volfit.fitting.specification.engine import Engine
from volfit.kernels.formula import Value
from volfit.parameters import lag_names

Shape = tuple[float, float]  # the alpha and beta of a GARCH(1,1)
Starts = Callable[[], list[dict[str, float]]]  # an equation's method

DRIFT: Shape = (0.0, 0.9999)  # away from the backcast, ignoring shocks
# Short memory, and very long memory.
FIRST_SHAPES: tuple[Shape, ...] = ((0.15, 0.0), (0.002, 0.997), DRIFT)
# Middling shapes, and the violent reactions with which a model can absorb one outlier.
FURTHER_SHAPES: tuple[Shape, ...] = (
    *((0.1, 0.8), (0.02, 0.97), (0.01, 0.985), (0.03, 0.3)),
    *((0.5, 0.02), (0.3, 0.69), (0.2, 0.6), (0.9, 0.05)),
)

_LAGS, _GAP = 5, 25  # autocorrelations are averaged over two runs of lags, this far apart
_LARGEST_SQUARE = 16.0  # uncapped, a few days would decide the autocorrelations


def moment_starts(batch: Batch) -> Array:
    """A row of coordinates for each series."""
    engine, equations = batch.engine, batch.engine.equations
    if not engine.size:  # every parameter is given
        return np.empty((len(batch), 0))
    if batch.days.min() < batch.data.shape[2]:
        return np.concatenate([moment_starts(batch.alone(row)) for row in range(len(batch))])
    x = _neutral(engine)[None].repeat(len(batch), axis=0)
    shape = (
        {}
        if equations.volatility.members
        else equations.volatility.start(*_moment_shape(batch.residuals))
    )
    _fill(engine, x, batch.coefficients | shape)
    if any(parameter in equations.free for parameter in equations.shocks.parameters):
        z = batch.filtered(batch.inputs(x)).z
        usable = np.isfinite(z[:, -1:])
        _fill(
            engine,
            x,
            equations.shocks.starts(z if usable.all() else np.where(usable, z, batch.residuals)),
        )
    return x


def with_shapes(engine: Engine, x: Array, shapes: Sequence[Shape]) -> Array:
    """[series, start, coordinate]: each series' start, then that with the variance reshaped."""
    values = _shaped(engine, tuple(shapes))
    return np.where(np.isnan(values), x[:, None], values)


def with_others(engine: Engine, starts: Array, x: Array, others: Starts) -> Array:
    """`starts[series, start, coordinate]`, and then any others, each laid over `x`."""
    if not (engine.is_judged and len(_laid_out(engine, others))):
        return starts
    return np.concatenate([starts, overlaid(engine, x, others)], axis=1)


def overlaid(engine: Engine, x: Array, starts: Starts) -> Array:
    """[series, start, coordinate]: each series' coordinates, with those that a start names."""
    values = _laid_out(engine, starts)
    return np.where(np.isnan(values), x[:, None], values)


def variations(engine: Engine, x: Array, moments: Array) -> list[Array]:
    """Likely peaks besides `x[series, coordinate]`, in what a GARCH(1,1) does not have."""
    equations, found = engine.equations, []
    for start in equations.volatility.other_starts():
        found.append(moments.copy())
        _fill(engine, found[-1], start)
    at = {parameter.name: i for i, parameter in enumerate(equations.free)}
    for name, order in (("alpha", equations.volatility.p), ("beta", equations.volatility.q)):
        if len(lags := [at[lag] for lag in lag_names(name, order) if lag in at]) > 1:
            # The same total on the first lag, on the last, and spread evenly.
            shares = (*np.eye(len(lags))[[0, -1]], np.full(len(lags), 1 / len(lags)))
            for base, share in product((x, moments), shares):
                found.append(moved := base.copy())
                moved[:, lags] = base[:, lags].sum(axis=1, keepdims=True) * share
    if has_ridge(engine):
        for root in (-0.95, -0.6, 0.0, 0.6, 0.9, 0.98):
            found.append(moved := x.copy())
            moved[:, [at["ar1"], at["ma1"]]] = root, -root
            if "mu" in at:
                moved[:, at["mu"]] *= (1 - root) / np.maximum(1 - x[:, at["ar1"]], 0.05)
    return found


def has_ridge(engine: Engine) -> bool:
    """An ARMA's roots that cancel make a ridge, with peaks anywhere along it."""
    return {"ar1", "ma1"} <= {parameter.name for parameter in engine.equations.free}


def _moment_shape(residuals: Array) -> tuple[Array, Array]:
    """alpha and beta from the autocorrelations of the squared residuals.

    Under GARCH(1,1) the squares follow an ARMA(1,1) with coefficients alpha + beta and -beta. The
    decay of their autocorrelations gives the first, and their size then gives the second.
    """
    squares = np.minimum(np.square(residuals), _LARGEST_SQUARE)
    days = squares.shape[1]
    squares -= squares.sum(axis=1, keepdims=True) / days
    lags = (0, *range(1, _LAGS + 1), *range(_GAP + 1, _GAP + _LAGS + 1))
    covariances = np.array([np.vecdot(squares[:, lag:], squares[:, : days - lag]) for lag in lags])
    correlations = covariances[1:] / np.maximum(covariances[0], 1e-300)
    near, far = np.maximum(correlations.reshape(2, _LAGS, -1).sum(axis=1) / _LAGS, 1e-3)
    persistence = np.minimum(np.maximum((far / near) ** (1 / _GAP), 0.93), 0.99)
    first = np.minimum(near / persistence ** ((_LAGS - 1) / 2), 0.6)
    b = (persistence**2 + 1 - 2 * first * persistence) / (persistence - first)
    alpha = np.maximum(persistence - (b - np.sqrt(b**2 - 4)) / 2, 0.03)
    alpha = np.minimum(alpha, 0.15)
    return alpha, persistence - alpha


def _fill(engine: Engine, x: Array, values: Mapping[str, Value]) -> None:
    for i, parameter in enumerate(engine.equations.free):
        if parameter.name in values:
            value = values[parameter.name]
            x[:, i] = 1 / value if parameter.reciprocal else value


@cache
def _neutral(engine: Engine) -> Array:
    """No effect from anything that the moments do not speak of."""
    return np.clip(0.0, engine.lower, engine.upper)


@cache
def _laid_out(engine: Engine, starts: Starts) -> Array:
    values = np.full((len(listed := starts()), engine.size), np.nan)
    for row, start in zip(values, listed, strict=True):
        _fill(engine, row[None], start)
    return values


@cache
def _shaped(engine: Engine, shapes: tuple[Shape, ...]) -> Array:
    values = np.full((1 + len(shapes), engine.size), np.nan)
    _fill(engine, values[1:], engine.equations.volatility.start(*np.array(shapes).T))
    return values
