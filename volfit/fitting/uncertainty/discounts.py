"""The discount on a fit's likelihood ratios, for the quantities that are tested."""

from collections.abc import Callable, Iterator

import numpy as np

from volfit.arrays import Array
from volfit.fitting.search.estimation import Estimation
from volfit.fitting.search.optimum import Optimum
from volfit.fitting.search.review import information
from volfit.fitting.uncertainty.covariance import influence
from volfit.inference.covariance import inverse_information
from volfit.inference.linear import eigen
from volfit.inference.misspecification import Discount

_STEP = 1e-7


def gradient(optimum: Optimum, function: Callable[[Array], float], x: Array) -> Array:
    """Of a function of the coordinates, by differences that stay within the bounds."""
    steps = np.where(x + _STEP > optimum.engine.upper, -_STEP, _STEP)
    return (np.array([function(row) for row in x + np.diag(steps)]) - function(x)) / steps


def discount(estimation: Estimation, gradients: Array) -> Discount:
    """For the quantities that have these gradients in the coordinates, a row each.

    A quantity's own estimate is noisy, and too low just when the estimate is far out. With
    independent shocks all of the variance equation shares one discount, which is its floor.
    """
    equations = estimation.optimum.equations
    others = (*equations.mean_parameters, *equations.shocks.parameters)
    in_variance = gradients[:, [p not in others for p in equations.free]].any(axis=1).all()
    found = [own] if (own := _own(estimation, gradients)) else []
    if in_variance or not found:
        found.append(_of_the_variance(estimation.optimum))
    return max(found, key=lambda discount: discount.critical(0.95))


def _own(estimation: Estimation, gradients: Array) -> Discount | None:
    """None where the likelihood has no curvature to go by."""
    optimum, held = estimation.optimum, estimation.review.held
    curvature, scores = information(optimum), optimum.scores()
    gradients = gradients / np.linalg.norm(gradients, axis=1, keepdims=True)

    def inverses() -> Iterator[Array]:
        yield estimation.review.inverse_hessian
        # What is tested may itself lie on a limit, which must then be let go.
        for row in range(len(held)):
            yield inverse_information(curvature, np.delete(held, row, axis=0))
        yield inverse_information(curvature)

    for inverse in inverses():
        trusting = gradients @ inverse @ gradients.T
        if np.isfinite(trusting).all() and eigen(trusting)[0][0] > 1e-12 * inverse.trace():
            return Discount.of(gradients @ influence(optimum, inverse, scores), trusting)
    return None


def _of_the_variance(optimum: Optimum) -> Discount:
    """For the volatility's overall size. Under the normal it is (kurtosis - 1) / 2."""
    z, step = optimum.filtered[0], 1e-3
    shocks, theta = optimum.daily_shocks
    down, level, up = (
        shocks.log_density(theta, z * np.exp(change)) + change for change in (-step, 0, step)
    )
    variance = step**2 / abs((up - 2 * level + down).sum())
    return Discount.of(variance * (up - down)[None] / (2 * step), np.array([[variance]]))
