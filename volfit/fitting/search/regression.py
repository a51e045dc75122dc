"""HAR's coefficients, which least squares finds before the likelihood is climbed."""

import numpy as np

from volfit.arrays import Array
from volfit.fitting.specification.batch import Batch
from volfit.models.har import Har
from volfit.parameters import Theta


def by_regression(batch: Batch) -> dict[str, Array]:
    found = np.array([regressed(batch.alone(row))[0] for row in range(len(batch))])
    return dict(zip(batch.engine.equations.volatility.first_step, found.T, strict=True))


def regressed(batch: Batch, row: int = 0) -> tuple[Array, Array]:
    """HAR's coefficients, and White's errors of them."""
    equations = batch.engine.equations
    har, count = equations.volatility, len(equations.volatility.measures)
    assert isinstance(har, Har)
    outcomes, factors = har.regression(batch.data[row, -count:])
    names = har.first_step
    if outcomes.size < 2 * len(names) or not np.isfinite(factors).all():
        return np.full((2, len(names)), np.nan)  # type: ignore[return-value]
    solver = np.linalg.pinv(factors)
    residuals = outcomes - factors @ (slopes := solver @ outcomes)
    deviation = np.sqrt(residuals @ residuals / (outcomes.size - slopes.size))
    units = [batch.constant(name)[row] for name in ("scale", *equations.unit_names[-count:])]

    def in_units(slopes: Array) -> Array:
        values = dict(zip(names, [*slopes, deviation + 0 * slopes[0]], strict=False))
        values |= har.rescale(Theta(**values, ratio=1.0), *units)
        return np.array([values[name] for name in names])

    # The change of unit is linear, so each day's influence goes through it as it stands.
    found = in_units(slopes)
    influence = in_units(slopes[:, None] + solver * residuals) - found[:, None]
    errors = np.sqrt(np.vecdot(influence, influence))
    return found, np.where(errors > 0, errors, np.nan)
