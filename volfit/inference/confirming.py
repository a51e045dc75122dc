"""Hands a whole batch of maxima, found some other way, to scipy in one call.

This is the common case of `maximiser.maximise`: a concave peak that is clear of every constraint,
though it may lie on bounds. The likelihoods share no parameter, so their sum has the same maxima.
A point that scipy leaves where it is stays exactly there, so its numbers depend on no other.
"""

import numpy as np
from scipy.optimize import fmin_cg

from volfit.arrays import Array
from volfit.inference.maximiser import TOUCHING, Peak, Point, bound_normals

_LEVEL = 3e-7  # a step, in standard errors, that leaves under 1e-13 to gain


def confirmed(points: Point, lower: Array, upper: Array) -> list[Peak | None]:
    """For finite points, a row each. None for one that needs a solve of its own."""
    x, gradient, slack, normals = points.x, points.gradient, points.slack, points.normals
    assert slack is not None and normals is not None
    pressed = np.concatenate([(x == lower) & (gradient < 0), (x == upper) & (gradient > 0)], axis=1)
    on_bound, size = pressed[:, : lower.size] | pressed[:, lower.size :], 1 + np.abs(x)
    is_clear = (on_bound | (np.minimum(x - lower, upper - x) > TOUCHING * size)).all(axis=1)
    is_clear &= (slack > TOUCHING * np.vecdot(np.abs(normals), size[:, None])).all(axis=1)

    # In directions of unit curvature, as a parameter on its bound stays there.
    curvatures = np.abs(points.hessian.diagonal(axis1=1, axis2=2))
    scale = ~on_bound / np.sqrt(np.maximum(curvatures, 1e-12))
    scaled = (
        on_bound[:, None] * np.eye(lower.size) - points.hessian * scale[:, None] * scale[..., None]
    )
    values, vectors = np.linalg.eigh(scaled)
    slopes = np.vecdot(vectors.mT, (gradient * scale)[:, None]) / np.sqrt(np.maximum(values, 1e-9))
    is_peak = is_clear & (values[:, 0] > 1e-9)
    if is_peak.any():
        is_peak[is_peak] = np.abs(_steps(slopes[is_peak])).max(axis=1) < _LEVEL

    gains, walls = (np.vecdot(slopes, slopes) / 2).tolist(), bound_normals(lower.size)
    binding = np.zeros(slack.shape, bool)
    return [
        Peak(points[row], True, gains[row], on_bound[row], binding[row], walls[pressed[row]])
        if is_one
        else None
        for row, is_one in enumerate(is_peak.tolist())
    ]


def _steps(slopes: Array) -> Array:
    """Those that scipy takes up the sum of the local quadratics, in standard errors."""
    slope, start = slopes.ravel(), np.zeros(slopes.size)
    end = fmin_cg(
        lambda u: u @ (u / 2 - slope), start, lambda u: u - slope, gtol=_LEVEL, disp=False
    )
    return end.reshape(slopes.shape)
