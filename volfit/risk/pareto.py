"""A generalised Pareto tail over the worst tenth of a sample (McNeil and Frey's method).

Given the ratio of shape to scale, the best shape has a closed form, so the search is in that ratio
alone. A backtest needs a tail for every day, so many are fitted at once, by Newton's method.
"""

from dataclasses import astuple, dataclass
from typing import Any

import numpy as np

from volfit.arrays import Array
from volfit.errors import InputError
from volfit.risk.empirical import worst

_SHARE = 0.1
_FEWEST_EXCESSES = 10
_FEWEST_LOSSES = 50
LIGHTEST_SHAPE = -0.5  # below this the likelihood is not regular
_NEWTON_STEPS = 20


class NoTail(InputError):
    """These losses allow no Pareto tail."""


@dataclass(frozen=True)
class ParetoTail:
    """Losses exceed `threshold` with `probability`, by a generalised Pareto amount.

    Each field is a number, or an array with an entry for each of many tails.
    """

    threshold: Any
    probability: Any
    shape: Any
    scale: Any

    @property
    def _nonzero_shape(self) -> Array:
        """At so small a shape the formulas give the exponential's values, to the last digit."""
        return np.where(self.shape == 0, 1e-100, self.shape)

    def loss(self, tail_probability: Array | float) -> Array:
        """The loss exceeded with a probability no greater than the tail's own."""
        depth, shape = np.log(self.probability / tail_probability), self._nonzero_shape
        return self.threshold + self.scale * (np.expm1(shape * depth) / shape)

    def chance_beyond(self, loss: Array) -> Array:
        """The inverse of `loss`; zero past the ceiling that a negative shape sets."""
        shape = self._nonzero_shape
        with np.errstate(divide="ignore", over="ignore"):
            depth = np.log1p(np.maximum(shape * (loss - self.threshold) / self.scale, -1)) / shape
            return self.probability * np.exp(-depth)

    def mean_beyond(self, tail_probability: Array | float) -> Array:
        loss = self.loss(tail_probability)
        return loss + (self.scale + self.shape * (loss - self.threshold)) / (1 - self.shape)

    def draw(self, size: int, rng: np.random.Generator) -> Array:
        """Losses beyond the threshold."""
        return self.loss(self.probability * (1 - rng.random(size)))


def tail_count(size: int) -> int:
    """How many of the worst losses a tail is fitted to, the threshold among them."""
    if size < _FEWEST_LOSSES:
        raise NoTail(f"A Pareto tail takes {_FEWEST_LOSSES} days or more; got {size}.")
    return max(int(_SHARE * size), _FEWEST_EXCESSES) + 1


def fit_pareto_tail(losses: Array, lightest_shape: float = LIGHTEST_SHAPE) -> ParetoTail:
    """The maximum-likelihood tail. A lightest shape of 0 rules out a ceiling on losses."""
    tail = ParetoTail(*np.ravel(astuple(fit_pareto_tails(losses[None], lightest_shape))).tolist())
    if np.isnan(tail.shape):
        raise NoTail(
            "A Pareto tail cannot be fitted: too many of the worst losses are equal, or it is too "
            "heavy for ES to exist. Look for bad prices among the largest moves."
        )
    return tail


def fit_pareto_tails(losses: Array, lightest_shape: float = LIGHTEST_SHAPE) -> ParetoTail:
    """One for each row. It is NaN if too many losses tie, or if it would have no mean."""
    size = losses.shape[1]
    ranked = worst(losses, tail_count(size))
    excesses = ranked[:, :-1] - ranked[:, -1:]
    counts = np.count_nonzero(excesses, axis=1)
    with np.errstate(all="ignore"):
        unit = excesses.sum(axis=1) / counts
        excesses /= unit[:, None]
        shape, scale = _profile_peaks(excesses, counts, lightest_shape)
    is_usable = counts >= _FEWEST_EXCESSES  # ties would leave the likelihood unbounded
    for row in np.flatnonzero(is_usable & np.isnan(shape)):
        shape[row], scale[row] = _searched(excesses[row, : counts[row]])
    if (light := shape < lightest_shape).any():
        shape[light] = lightest_shape
        scale[light] = _scales_at(lightest_shape, excesses[light], counts[light])
    tails = ranked[:, -1], (counts + 1) / (size + 1), shape, unit * scale
    return ParetoTail(*np.where(is_usable & (shape < 1), tails, np.nan))


def _searched(excesses: Array) -> tuple[float, float]:
    """The shape and scale without derivatives, which cancel badly near a shape of zero."""
    from scipy.optimize import minimize_scalar

    def at(stretch: float) -> tuple[float, float]:
        ratio = np.expm1(stretch) / excesses[0] or 1e-100
        return (shape := np.log1p(ratio * excesses).mean()), shape / ratio

    def drop(stretch: float) -> float:
        shape, scale = at(stretch)
        return np.log(scale) + shape

    return at(minimize_scalar(drop, bounds=(-8, 20), options={"xatol": 1e-10}).x)


def _profile_peaks(excesses: Array, counts: Array, lightest_shape: float) -> Array:
    """Each row's shape and scale, or NaN. Given their ratio r, the shape is mean log(1 + r x).

    A climb that leaves the allowed shapes stops there.
    """
    peaks, rows = np.full((2, len(excesses)), np.nan), np.arange(len(excesses))
    variance = np.einsum("ij,ij->i", excesses, excesses) / counts - 1
    ratio = np.maximum((variance - 1) / (variance + 1), -0.9 / excesses[:, 0])  # by moments
    for _ in range(_NEWTON_STEPS):
        stretched = 1 + ratio[:, None] * excesses
        shape, shrunk = np.log(stretched).sum(axis=1) / counts, excesses / stretched
        rise, bend = shrunk.sum(axis=1) / counts, np.einsum("ij,ij->i", shrunk, shrunk) / counts
        slope = 1 / ratio - rise / shape - rise
        curvature = (rise / shape) ** 2 + bend / shape + bend - 1 / ratio**2
        step = slope / np.abs(curvature)
        done = (curvature < 0) & (slope * step < 1e-14) | (shape < lightest_shape) & (slope < 0)
        peaks[:, rows[done]] = shape[done], (shape / ratio)[done]
        # The largest excess must stay under the ceiling that a negative ratio sets.
        ratio = np.maximum(ratio + step, ratio - 0.5 * (ratio + 1 / excesses[:, 0]))
        rows, ratio, excesses, counts = (part[~done] for part in (rows, ratio, excesses, counts))
        if not rows.size:
            break
    return peaks


def _scales_at(shape: float, excesses: Array, counts: Array) -> Array:
    """Each row's best scale for a shape of zero or less: mean x/(scale + shape x) = 1/(1 + shape).

    The reciprocal of that mean is concave, so Newton's steps rise to the root from below.
    """
    scale = excesses[:, 0] * ((1 + shape) / counts - shape)
    for _ in range(_NEWTON_STEPS):
        room = scale[:, None] + shape * excesses
        mean, slope = ((excesses / part).sum(axis=1) / counts for part in (room, room * room))
        scale += mean * ((1 + shape) * mean - 1) / slope
    return scale
