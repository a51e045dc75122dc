"""Finds a likelihood's highest peak, by compiled Newton steps from several starts."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from volfit.arrays import Array
from volfit.fitting.search.regimes import calmest_first, has_collapsed
from volfit.fitting.search.starts import (
    FIRST_SHAPES,
    FURTHER_SHAPES,
    variations,
    with_rivals,
    with_shapes,
)
from volfit.fitting.specification.batch import Batch
from volfit.kernels import newton
from volfit.processes import on_threads, spare_threads

EXACT = 1e-15  # log-likelihood left to gain when estimates are right to eight digits
_ROUGHLY = 1e-3  # the same, when peaks are only to be ranked
_SAFE_LEAD, _AMPLE_LEAD = 15.0, 500.0  # see `newton.climb`
_CLEAR_GAIN = 25.0  # over the short-memory start, which is near a constant variance
_UNEVEN_GAIN = 0.2  # the same, a day, where some years are far calmer than others
_OUTLIER_SHARE = 0.09  # of the variance, in one day
_LARGE_MOVE, _LARGE_SHOCK = 9.0, 18.0  # in the sample's deviations, and in the day's own
_FEW_DAYS = 750  # on which rivals are so common that all the starts may as well go together
_DAYS_FOR_A_THREAD = 20_000  # of all the series together; fewer do not repay starting one
_EXTREME_TAIL = 0.8  # of the highest 1/nu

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


Stage = tuple[Array | slice, Climbs]  # some of a batch's rows, and their climbs


def climb(
    batch: Batch,
    starts: Array,
    tolerance: float = EXACT,
    safe_lead: float = np.inf,
    rounds: int = newton.MOST_ROUNDS,
) -> Climbs:
    """Climb from `starts[series, start, coordinate]`. A start that holds a NaN is skipped."""
    engine, (count, each, size) = batch.engine, starts.shape
    series = np.arange(count, dtype=np.int64).repeat(each)
    inputs = batch.inputs(starts.reshape(count * each, size), series)
    outputs, opening = np.zeros((count * each, engine.likelihood.outputs)), np.zeros(count * each)
    status = np.where(np.isnan(inputs).any(axis=1), newton.DROPPED, newton.CLIMBING)
    data = np.ascontiguousarray(batch.data)
    problem = (data, engine.lower, engine.upper, engine.rough, tolerance, safe_lead)
    kernel = engine.likelihood  # held, as its code is freed with it

    def climb_part(jobs: slice) -> None:
        ends = outputs[jobs], status[jobs], opening[jobs]
        newton.climb(kernel.address, inputs[jobs], series[jobs], *problem, *ends, rounds)

    if (threads := min(count, count * data.shape[2] // _DAYS_FOR_A_THREAD)) > 1:
        edges = (
            np.linspace(0, count, (threads := min(threads, spare_threads())) + 1, dtype=int) * each
        )
        list(on_threads(climb_part, map(slice, edges, edges[1:]), threads))
    else:
        climb_part(slice(None))
    flat = (inputs, outputs, status, opening)
    return Climbs(*(part.reshape(count, each, *part.shape[1:]) for part in flat))


def search(batch: Batch, moments: Array, tolerance: float = EXACT) -> Climbs:
    """Each series' highest peak, given its moment start."""
    return explore(batch, moments, tolerance)[0]


def explore(batch: Batch, moments: Array, tolerance: float) -> tuple[Climbs, Array, list[Stage]]:
    """The highest peaks, whether each series may have rivals, and all the climbs that were made."""
    engine, stages = batch.engine, []

    def highest(climbs: Climbs, rows: Array | slice = slice(None)) -> Climbs:
        stages.append((rows, climbs))
        return climbs.highest()

    if engine.has_own_starts:
        stages.append((slice(None), found := among_rivals(batch, moments, _ROUGHLY, _SAFE_LEAD)))
        # A collapsing regime outruns the other starts, which must then be followed to the end.
        if (rows := np.flatnonzero(~found.highest().arrived)).size:
            found[rows] = among_rivals(batch.take(rows), moments[rows], _ROUGHLY, np.inf)
        best = settled(batch, found.highest(), tolerance)
        return best, np.zeros(len(batch), bool), [(slice(None), best[:, None]), *stages]
    if not engine.has_shape:
        best = highest(climb(batch, moments[:, None], tolerance))
        return best, np.zeros(len(batch), bool), stages
    if batch.data.shape[2] < _FEW_DAYS:
        best = highest(every_peak(batch, moments, tolerance, _AMPLE_LEAD))
        is_contested = np.ones(len(batch), bool)
    else:
        first = climb(batch, with_shapes(engine, moments, FIRST_SHAPES), tolerance, _SAFE_LEAD)
        is_contested = may_have_rivals(batch, first, best := highest(first))
        if (rows := is_contested.nonzero()[0]).size:
            resumed = first.inputs[rows, :, : engine.size]
            further = with_shapes(engine, moments[rows], FURTHER_SHAPES)[:, 1:]
            starts = np.concatenate([resumed, further], axis=1)
            best[rows] = highest(climb(batch.take(rows), starts, tolerance, _AMPLE_LEAD), rows)
    if others := variations(engine, x := best.inputs[:, : engine.size], moments):
        best = highest(climb(batch, np.stack([x, *others], axis=1), tolerance))
    return best, is_contested, stages


def among_rivals(batch: Batch, moments: Array, tolerance: float, safe_lead: float) -> Climbs:
    """From an equation's own starts. A collapsed regime counts only where nothing else is found."""
    climbs = climb(batch, with_rivals(batch.engine, moments), tolerance, safe_lead)
    rows = np.arange(len(batch))
    while rows.size:
        leaders = climbs.heights[rows].argmax(axis=1)
        is_alive = climbs.status[rows, leaders] < newton.OUTSIDE
        is_bad = is_alive & has_collapsed(batch.take(rows), climbs.inputs[rows, leaders])
        rows, leaders = rows[is_bad], leaders[is_bad]
        climbs.status[rows, leaders] = newton.OUTSIDE
    return climbs


def settled(batch: Batch, best: Climbs, tolerance: float) -> Climbs:
    """Each series' climb carried to its end, with any regimes in order."""
    return climb(batch, calmest_first(batch, best.inputs)[:, None], tolerance)[:, 0]


def may_have_rivals(batch: Batch, climbs: Climbs, best: Climbs) -> Array:
    """Rival peaks come with weak clustering, an outlier or extreme tails, or have been seen.

    `climbs` set out from the moments and then `FIRST_SHAPES`, and `best` is their highest.
    """
    engine, height = batch.engine, best.outputs[:, :1]
    gain, days = height[:, 0] - climbs.opening[:, 1], batch.days
    clear = best.arrived & (gain > _CLEAR_GAIN)
    clear &= batch.largest_residual**2 < _OUTLIER_SHARE * days
    clear &= ~(climbs.arrived & (climbs.outputs[..., 0] < height - 1e-3)).any(axis=1)
    if engine.tail is not None:
        clear &= best.inputs[:, engine.tail] < _EXTREME_TAIL * engine.upper[engine.tail]
    # In a series with wild years, a jump in a calm one is an outlier only among its own days.
    uneven = (gain > _UNEVEN_GAIN * days) & (batch.largest_residual > _LARGE_MOVE)
    if (rows := (clear & uneven).nonzero()[0]).size:
        z = engine.filter(best.inputs[rows], batch.data[rows]).z
        clear[rows] = np.abs(z).max(axis=1) < _LARGE_SHOCK
    return ~clear


def every_peak(
    batch: Batch, moments: Array, tolerance: float = EXACT, safe_lead: float = np.inf
) -> Climbs:
    """All starts followed to the end, for when the highest peak is not the only one wanted."""
    if batch.engine.has_own_starts:
        return among_rivals(batch, moments, tolerance, safe_lead)
    starts = with_shapes(batch.engine, moments, FIRST_SHAPES + FURTHER_SHAPES)
    return climb(batch, starts, tolerance, safe_lead)
