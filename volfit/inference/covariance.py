"""Covariances of an estimate, from an information matrix and each observation's score.

`held` has a row for each bound or constraint that the estimate lies on. Those directions are
treated as known, since a Wald error is invalid along them and would distort the others.
"""

import numpy as np

from volfit.arrays import Array
from volfit.inference.linear import eigen, null_space

WAVES = 8  # behind a `serial` covariance, and so its degrees of freedom


def inverse_information(information: Array, held: Array | None = None) -> Array:
    """The inverse within the free directions; all NaN where the estimate is not a strict peak."""
    diagonal = information.diagonal()
    scale = 1 / np.sqrt(np.abs(diagonal) + (diagonal == 0))
    scaled = information * scale * scale[:, None]
    if held is None or not held.size:
        values, vectors = eigen(scaled)
    else:
        face = null_space(held * scale)
        values, vectors = eigen(face.T @ scaled @ face)
        vectors = face @ vectors
    if values.size and not values[0] > 1e-13 * values[-1]:
        return np.full_like(information, np.nan)
    root = scale[:, None] * vectors / np.sqrt(values)
    return root @ root.T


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
