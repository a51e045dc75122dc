"""Long-run correlation matrices: positive definite, whatever the gaps and however few the days."""

import numpy as np

from volfit.arrays import Array
from volfit.multivariate.gaps import Gaps

_SMALLEST = 1e-8  # eigenvalue of a correlation matrix
_FILLING_ROUNDS = 2


def normalised(matrix: Array) -> Array:
    """With a unit diagonal, and exactly symmetric."""
    scale = 1 / np.sqrt(matrix.diagonal())
    result = (matrix + matrix.T) * np.outer(scale / 2, scale)
    np.fill_diagonal(result, 1.0)
    return result


def products(x: Array, weights: Array | None = None) -> Array:
    """The sum over days of x x'."""
    rooted = x if weights is None else x * np.sqrt(weights)[:, None]
    return rooted.T @ rooted


def pairwise(z: Array, weights: Array | None = None) -> Array:
    """Each pair's correlation about zero, on the days that both have; 0 if there are none."""
    if (seen := ~np.isnan(z)).all():
        return normalised(products(z, weights))
    known = np.nan_to_num(z)
    squares = (known**2).T @ (seen * (1.0 if weights is None else weights[:, None]))
    return products(known, weights) / np.maximum(np.sqrt(squares * squares.T), 1e-300)


def target(z: Array, sample: Array, days: float | None, weights: Array | None = None) -> Array:
    """From the `pairwise` sample. Given its effective `days`, the matrix is shrunk."""
    if (seen := ~np.isnan(z)).all():
        return _cleaned(sample, days)
    # Pairs measured on different days can contradict each other, which a few steps of EM settle.
    correlation = _consistent(_credible(sample, seen))
    weights = np.ones(len(z)) if weights is None else weights
    for _ in range(_FILLING_ROUNDS):
        gaps = Gaps(z, correlation)
        moments = products(gaps.filled, weights) + gaps.unseen(weights)
        correlation = _cleaned(normalised(moments), None)
    return _cleaned(correlation, days)


def _credible(sample: Array, seen: Array) -> Array:
    """A pair with few days keeps only so much of its departure from one factor as stands out."""
    size, overlap = len(sample), products(seen.astype(float))
    values, vectors = np.linalg.eigh(sample)
    factor = np.outer(vectors[:, -1], vectors[:, -1]) * (values[-1] - 1) * size / (size - 1)
    noise = (1 - sample**2) ** 2 * (1 / np.maximum(overlap, 1) - 1 / overlap.max())
    departure = sample - factor
    kept = np.maximum(1 - np.log(size) * noise / np.maximum(departure**2, 1e-300), 0)
    result = factor + np.where(overlap > 10, kept, 0) * departure
    np.fill_diagonal(result, 1.0)
    return result


def _consistent(matrix: Array) -> Array:
    """A negative eigenvalue shows the size of the noise, so none is left below that size."""
    values, vectors = np.linalg.eigh(matrix)
    return normalised(vectors * np.maximum(values, max(-values[0], _SMALLEST)) @ vectors.T)


def _cleaned(matrix: Array, days: float | None) -> Array:
    values, vectors = np.linalg.eigh(matrix)
    values = np.maximum(values, _SMALLEST)
    if days is not None:
        values = np.maximum(shrunk_eigenvalues(values, days), _SMALLEST)
    return normalised(products(vectors.T, values))


def shrunk_eigenvalues(values: Array, days: float) -> Array:
    """Quadratic-inverse shrinkage of a sample's rising eigenvalues, which keeps their sum.

    Ledoit and Wolf (2022), Bernoulli 28(3). Each eigenvalue is drawn towards its neighbours.
    """
    size = len(values)
    ratio, null = size / days, max(size - int(days), 0)
    width = (min(ratio, 1 / ratio) ** 2 / size) ** 0.35
    inverse = 1 / values[null:]
    # The smoothed Stein shrinker and its conjugate, as one complex number.
    pull = np.mean(inverse / (inverse * (1 - 1j * width) - inverse[:, None]), axis=1)
    if null:
        rest = values[null:] / np.abs(pull) ** 2
        # Under unequal weights these are not quite null, and the formula has a pole at ratio 1.
        in_null_space = min(1 / ((ratio - 1) * inverse.mean()), np.median(rest))
        shrunk = np.concatenate([np.full(null, in_null_space), rest])
    else:
        shrunk = values / np.abs(1 - ratio + ratio * pull) ** 2
    # With about as many days as series, the smallest are near zero by chance alone and the formula
    # leaves them there. They are raised to the level of the next few.
    if (near_zero := int(2 * np.sqrt(size) - abs(size - days))) > 0:
        edge = min(null + near_zero, size - 1)
        shrunk[:edge] = np.maximum(shrunk[:edge], np.median(shrunk[edge : edge + near_zero]))
    return shrunk * values.sum() / shrunk.sum()
