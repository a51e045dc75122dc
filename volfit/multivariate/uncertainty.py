"""Two-step sandwich errors (Engle and Sheppard, 2001, NBER paper 8554).

A day moves the estimates in three ways: by its own score, through each series' estimates, and
through the target. The three are summed before they are squared.
"""

from dataclasses import astuple

import numpy as np
import pandas as pd

from volfit.arrays import Array
from volfit.fitting import Fit
from volfit.inference.covariance import outer_product, sandwich
from volfit.multivariate import loops
from volfit.multivariate.estimation import Coordinates, curvature, differences
from volfit.multivariate.likelihood import Composite, Likelihood
from volfit.multivariate.margins import Margins
from volfit.multivariate.recursion import Dynamics


def covariance(likelihood: Likelihood, space: Coordinates, margins: Margins) -> Array:
    """Of the fields of `Dynamics`, in their order."""
    around = space.x, space.steps
    scores = differences(lambda x: likelihood.daily(space.dynamics(x)), *around)
    information = -curvature(lambda x: likelihood.daily(space.dynamics(x)).sum(), *around)
    in_z, by_target = _passed_on(likelihood, space)
    scores += by_target
    index = margins.index[: scores.shape[1]]
    for place, forecaster in enumerate(margins.forecasters):
        scores += _by_margin(forecaster, index, in_z[:, :, place])
    jacobian = differences(lambda x: np.array(astuple(space.dynamics(x))), *around)
    return jacobian.T @ sandwich(information, outer_product(scores)) @ jacobian


def _passed_on(likelihood: Likelihood, space: Coordinates) -> tuple[Array, Array]:
    """The total score's slope in each residual, and each day's effect on it through the target."""
    recursion, gaps, x = likelihood.recursion, likelihood.recursion.gaps, space.x
    steps = np.diag(space.steps)
    points = [space.held, *(space.dynamics(x + step) for step in (*steps, *-steps))]
    news, (days, _) = [recursion.news(point) for point in points], gaps.z.shape
    in_z, by_target = np.zeros((x.size, *gaps.z.shape)), np.zeros((x.size, days))
    for columns, unseen in likelihood.blocks():
        cells = columns, columns
        z, seen, first = (
            m.copy()
            for m in (gaps.filled[:, columns], gaps.seen[:, columns], recursion.target[cells])
        )
        both = seen[:, :, None] & seen[:, None]
        counted = seen & both[:, :1, 1] if isinstance(likelihood, Composite) else seen
        found = []
        for point, own in zip(points, news, strict=True):
            own, intercept = own[:, columns].copy(), recursion.intercept(point, cells)
            q = loops.path(own, gaps.pattern, unseen, first, intercept, point.weights)
            if point is space.held:
                surprises = both * _surprises(own, q, point, recursion.is_corrected)
                continue
            constants = point.weights, point.nu, recursion.is_corrected
            slope, in_intercept, in_first = loops.slopes(z, own, counted, q, *constants)
            in_target = in_first + (1 - point.a - point.b) * in_intercept
            found.append((slope, in_target, -point.g * in_intercept))
        direct, in_target, in_falls = (
            np.subtract(*np.split(np.array(part), 2)) / (2 * space.steps[:, None, None])
            for part in zip(*found, strict=True)
        )
        # The target is the mean of z z', scaled to a unit diagonal.
        in_moments = in_target - np.eye(len(first)) * (in_target * first).sum(axis=2)[:, None]
        overlap, falls = np.maximum(both.sum(axis=0), 1), np.minimum(z, 0)
        by_target += np.einsum("kij,tij->kt", in_moments / overlap, surprises, optimize=True)
        direct += 2 * (z * seen) @ (in_moments / overlap)
        if recursion.falls is not None:
            effect = np.sum(falls @ in_falls * falls, axis=2) / days
            by_target += effect - effect.mean(axis=1, keepdims=True)
            direct += 2 * (z < 0) * (falls @ in_falls) / days
        in_z[:, :, columns] += direct * seen
    return in_z, by_target


def _surprises(x: Array, q: Array, dynamics: Dynamics, is_corrected: bool) -> Array:
    """What each day adds to the sum of x x', counting its echo in the later days' correlations."""
    roots = np.sqrt(q.diagonal(axis1=1, axis2=2))
    expected = q if is_corrected else q / roots[:, :, None] / roots[:, None]
    reaction = dynamics.a + dynamics.g / 2
    echo = reaction * np.cumsum(min(reaction + dynamics.b, 1.0) ** np.arange(len(x)))[::-1]
    return (1 + echo)[:, None, None] * (x[:, :, None] * x[:, None] - expected)


def _by_margin(fit: Fit, index: pd.Index, in_z: Array) -> Array:
    """Each day's effect on the total score through one series' estimates."""
    effect = np.zeros_like(in_z)
    estimation = getattr(fit, "_estimation", None)
    # A blend has no single likelihood, and a flat one no errors: these are taken as known.
    if estimation is None or estimation.specification.first_step:
        return effect
    if not np.isfinite(inverse := estimation.review.inverse_hessian).all():
        return effect
    if size := (optimum := estimation.optimum).engine.size:
        z, volatility = optimum.filtered
        traces = optimum.engine.sensitivities(optimum.inputs[None], optimum.batch.data)[1][0]
        z_slopes = traces[:size] / volatility - z * traces[size:]
        days = index.get_indexer(fit.std_residuals.index[: z.size])
        effect[:, days] = in_z[:, days] @ z_slopes.T @ inverse @ optimum.scores()
    return effect
