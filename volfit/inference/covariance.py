"""Covariances of an estimate, from an information matrix and each observation's score.

`held` has a row for each bound or constraint that the estimate lies on. Those directions are
treated as known, since a Wald error is invalid along them and would distort the others.
"""

from collections.abc import Sequence

import numpy as np

from volfit.arrays import Array
from volfit.inference.linear import null_space

WAVES = 8  # behind a `serial` covariance, and so its degrees of freedom


def inverse_information(information: Array, held: Array | None = None) -> Array:
    """The inverse within the free directions; all NaN where the estimate is not a strict peak."""
    return inverse_informations(information[None], [held])[0]


def inverse_informations(informations: Array, held: Sequence[Array | None]) -> Array:
    """The same for a stack of them."""
    diagonals = informations.diagonal(axis1=1, axis2=2)
    scales = 1 / np.sqrt(np.abs(diagonals) + (diagonals == 0))
    scaled, faces = informations * scales[:, None] * scales[..., None], {}
    for row, own in enumerate(held):
        if own is not None and own.size:  # held directions get a unit curvature, and no variance
            basis = null_space(own * scales[row])
            face = faces[row] = basis @ basis.T
            scaled[row] = face @ scaled[row] @ face - face + np.eye(len(face))
    is_finite = np.isfinite(scaled.sum(axis=(1, 2)))
    values, vectors = np.linalg.eigh(np.where(is_finite[:, None, None], scaled, 0))
    for row, face in faces.items():
        vectors[row] = face @ vectors[row]
    values = np.where(values[:, :1] > 1e-13 * values[:, -1:], values, np.nan)
    roots = scales[..., None] * vectors / np.sqrt(values)[:, None]
    return roots @ roots.mT


def sandwich(information: Array, meat: Array, held: Array | None = None) -> Array:
    """Valid when the density is wrong. `meat` is the covariance of the summed scores."""
    bread = inverse_information(information, held)
    return bread @ meat @ bread


def outer_product(scores: Array) -> Array:
    """The meat for uncorrelated scores, given a row per parameter and a column per observation."""
    return np.vecdot(scores[..., None, :], scores[..., None, :, :])


def newey_west(scores: Array, lags: int | None = None) -> Array:
    """The meat for autocorrelated scores: Bartlett weights, by default on rugarch's lag count."""
    if lags is None:
        lags = int(1.2 * scores.shape[1] ** (1 / 3))
    meat = outer_product(scores)
    for lag in range(1, min(lags, scores.shape[1] - 1) + 1):
        cross = scores[:, lag:] @ scores[:, :-lag].T
        meat += (1 - lag / (lags + 1)) * (cross + cross.T)
    return meat


def prewhitened(influence: Array) -> Array:
    """Newey and West's sum, with each row's AR(1) taken out first and put back afterwards.

    Their weights alone miss much of a strong autocorrelation (Andrews and Monahan, 1992).
    """
    earlier, later, count = influence[:, :-1], influence[:, 1:], influence.shape[1]
    slopes = np.vecdot(earlier, later) / np.maximum(np.vecdot(earlier, earlier), 1e-300)
    slopes = np.clip(slopes + (1 + 3 * slopes) / count, -0.97, 0.97)[:, None]  # less Kendall's bias
    return newey_west((later - slopes * earlier) / (1 - slopes)) * count / (count - 1)


def serial(scores: Array) -> Array:
    """The meat for scores with months of memory, as where volatility clusters.

    Lags miss so long a memory, and the slowest cosine waves do not (Müller, 2007). They are few,
    so the divisor is the one that gives a normal interval the variance of their Student's t.
    """
    count = scores.shape[1]
    times = (np.arange(count) + 0.5) * np.pi / count
    waves = np.array([scores @ np.cos(wave * times) for wave in range(1, WAVES + 1)])
    return 2 * waves.T @ waves / (WAVES - 2)
