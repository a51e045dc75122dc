"""Takes starts to their peaks, by compiled Newton steps."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from volfit.arrays import Array
from volfit.fitting.specification.batch import Batch
from volfit.kernels import newton
from volfit.processes import making_way, side_by_side, spare_threads

EXACT = 1e-15  # log-likelihood left to gain when estimates are right to eight digits
_WORK_FOR_A_THREAD = 1_000_000  # climbs x days x coordinates squared: less is not worth waking one

_HANDICAP = np.zeros(newton.DROPPED + 1)  # by status
_HANDICAP[[newton.OUTSIDE, newton.DROPPED]] = 1e9, np.inf


@dataclass(frozen=True)
class Climbs:
    """Where starts ended. The leading axes of each array count the jobs."""

    inputs: Array
    outputs: Array
    status: Array
    opening: Array  # the log-likelihood at the start

    def __getitem__(self, at: Any) -> "Climbs":
        return Climbs(self.inputs[at], self.outputs[at], self.status[at], self.opening[at])

    def __setitem__(self, at: object, other: "Climbs") -> None:
        for part, new in zip(vars(self).values(), vars(other).values(), strict=True):
            part[at] = new

    @property
    def loglik(self) -> Array:
        """-inf for a job that was dropped."""
        return np.where(self.status == newton.DROPPED, -np.inf, self.outputs[..., 0])

    @property
    def heights(self) -> Array:
        """To rank by. A job that is outside the constraints is below any that is within."""
        return self.outputs[..., 0] - _HANDICAP[self.status]

    @property
    def arrived(self) -> Array:
        return (self.status == newton.ARRIVED) | (self.status == newton.KINKED)

    def keeping(self, wanted: Array) -> "Climbs":
        return replace(self, status=np.where(wanted, self.status, newton.DROPPED))

    def highest(self) -> "Climbs":
        """Each series' best, from [series, start]."""
        # Preferring earlier starts by a hair keeps rounding from choosing between equal peaks.
        ranks = self.heights - 1e-7 * np.arange(self.status.shape[1])
        return self[np.arange(len(ranks)), ranks.argmax(axis=1)]


def joined(*climbs: Climbs) -> Climbs:
    """Of the same series, as [series, start]."""
    parts = zip(*(vars(each).values() for each in climbs), strict=True)
    return Climbs(*(np.concatenate(part, axis=1) for part in parts))


def climb(
    batch: Batch,
    starts: Array,
    tolerance: float = EXACT,
    safe_lead: float = np.inf,
    rounds: int = newton.MOST_ROUNDS,
    scoring: bool = False,
) -> Climbs:
    """Climb from `starts[series, start, coordinate]`. A start that holds a NaN is skipped.

    With `scoring`, the scores' products stand in for the Hessian.
    """
    engine, (count, each, size) = batch.engine, starts.shape
    series = np.arange(count, dtype=np.int64).repeat(each)
    inputs = batch.inputs(starts.reshape(count * each, size), series)
    outputs, opening = np.zeros((count * each, engine.likelihood.outputs)), np.zeros(count * each)
    status = np.where(np.isnan(inputs).any(axis=1), newton.DROPPED, newton.CLIMBING)
    data = np.ascontiguousarray(batch.data)
    problem = (data, engine.lower, engine.upper, engine.rough, tolerance, safe_lead)
    kernel = engine.scoring if scoring else engine.likelihood  # held, as its code is freed with it

    def climb_part(jobs: slice) -> None:
        ends = outputs[jobs], status[jobs], opening[jobs]
        newton.climb(kernel.address, inputs[jobs], series[jobs], *problem, *ends, rounds)

    parts = [slice(None)]
    if (threads := min(count, status.size * data.shape[2] * size**2 // _WORK_FOR_A_THREAD)) > 1:
        # Whole series to each, and about as many climbs.
        climbs = (status == newton.CLIMBING).cumsum()[each - 1 :: each]
        shares = np.linspace(0, climbs[-1], min(threads, spare_threads()) + 1)[1:-1]
        middles = climbs - np.diff(climbs, prepend=0) / 2
        edges = [0, *(middles.searchsorted(shares) * each), count * each]
        parts = [slice(first, end) for first, end in pairwise(edges) if first < end]
    with making_way():
        side_by_side(climb_part, parts)
    flat = (inputs, outputs, status, opening)
    return Climbs(*(part.reshape(count, each, *part.shape[1:]) for part in flat))
