"""Finds a likelihood's highest peak, by climbing from as many starts as it needs."""

import numpy as np

from volfit.arrays import Array
from volfit.fitting.search import regimes
from volfit.fitting.search.climbing import EXACT, Climbs, climb
from volfit.fitting.search.starts import (
    FIRST_SHAPES,
    FURTHER_SHAPES,
    variations,
    with_others,
    with_shapes,
)
from volfit.fitting.specification.batch import Batch

_SAFE_LEAD, _AMPLE_LEAD = 15.0, 500.0  # see `newton.climb`
_CLEAR_GAIN = 25.0  # over the short-memory start, which is near a constant variance
_UNEVEN_GAIN = 0.2  # the same, a day, where some years are far calmer than others
_OUTLIER_SHARE = 0.09  # of the variance, in one day
_LARGE_MOVE, _LARGE_SHOCK = 9.0, 18.0  # in the sample's deviations, and in the day's own
_FEW_DAYS = 750  # on which rivals are so common that all the starts may as well go together
_EXTREME_TAIL = 0.8  # of the highest 1/nu

Stage = tuple[Array | slice, Climbs]  # some of a batch's rows, and their climbs


def search(batch: Batch, moments: Array, tolerance: float = EXACT) -> Climbs:
    """Each series' highest peak, given its moment start."""
    return explore(batch, moments, tolerance)[0]


def explore(batch: Batch, moments: Array, tolerance: float) -> tuple[Climbs, Array, list[Stage]]:
    """The highest peaks, whether each series may have rivals, and all the climbs that were made."""
    engine, volatility, stages = batch.engine, batch.engine.equations.volatility, []

    def highest(climbs: Climbs, rows: Array | slice = slice(None)) -> Climbs:
        stages.append((rows, climbs))
        return climbs.highest()

    if volatility.regimes > 1 and engine.is_judged:
        best = regimes.settled(batch, highest(regimes.peaks(batch, moments)), tolerance)
        return best, np.zeros(len(batch), bool), [(slice(None), best[:, None]), *stages]
    if not engine.has_shape:
        starts = with_others(engine, moments[:, None], moments, volatility.other_starts)
        best = highest(climb(batch, starts, tolerance, _AMPLE_LEAD))
        x = best.inputs[:, : engine.size]
        if (starts := with_others(engine, x[:, None], x, volatility.changes)).shape[1] > 1:
            best = highest(climb(batch, starts, tolerance, _SAFE_LEAD))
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
    if batch.engine.equations.volatility.regimes > 1:
        return regimes.peaks(batch, moments)
    starts = with_shapes(batch.engine, moments, FIRST_SHAPES + FURTHER_SHAPES)
    return climb(batch, starts, tolerance, safe_lead)
