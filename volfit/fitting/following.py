"""Follows a likelihood's maxima from each window to the next.

The first window is searched afresh, and so is any that an outlier has entered or left. The others
climb from the highest few maxima of the window before, which takes two or three passes each. A new
one may have risen: so a single fit's other shapes take turns where maxima compete, and its starts
for what a GARCH(1,1) lacks are all tried every day.
"""

import numpy as np

from volfit.arrays import Array
from volfit.fitting.search.climbing import Climbs, climb, joined
from volfit.fitting.search.exploring import explore
from volfit.fitting.search.finishing import finish, is_spiky
from volfit.fitting.search.regimes import without_collapses
from volfit.fitting.search.starts import (
    DRIFT,
    FIRST_SHAPES,
    FURTHER_SHAPES,
    Shape,
    moment_starts,
    variations,
    with_others,
    with_shapes,
)
from volfit.fitting.specification.batch import Batch
from volfit.kernels import newton

TOLERANCE = 1e-6
_RIVALS, _RIVAL_GAP = 3, 20.0  # maxima followed, and how far below the highest they may be
_SHAPES = FIRST_SHAPES + FURTHER_SHAPES
_FEEBLE = 1.2  # the volatility after a move of three standard deviations, over that after none
_OUTLIER = 6.0  # standard deviations


class Follower:
    """Each row of a batch is a window that moves on by so many `days`. The last rows may stop."""

    _peaks: Climbs  # [window, rival], highest first
    _constants: Array  # of the windows that they are on
    _contested: Array  # at each one's last fresh search, as are the moment starts
    _moments: Array

    def __init__(self, days: int) -> None:
        self._days, self._step = days, 0

    def highest(self, batch: Batch) -> Climbs:
        if self._step:
            climbs = climb(batch, self._starts(batch), TOLERANCE, _RIVAL_GAP)
            peaks = _rivals(without_collapses(batch, climbs))
            if (rows := np.flatnonzero(~peaks.arrived[:, 0] | self._has_jumped(batch))).size:
                found, self._contested[rows], self._moments[rows] = _afresh(batch.take(rows))
                peaks[rows] = _rivals(joined(peaks[rows], found))[:, : peaks.status.shape[1]]
        else:
            found, self._contested, self._moments = _afresh(batch)
            peaks = _rivals(found)
        _finish(batch, peaks[:, 0])
        self._peaks, self._constants, self._step = peaks, batch.constants, self._step + 1
        return peaks[:, 0]

    def _starts(self, batch: Batch) -> Array:
        engine, rows, step = batch.engine, slice(len(batch)), self._step
        peaks = self._peaks[rows]
        is_peak = np.isfinite(peaks.loglik)  # the highest is followed even if it stalled
        reached = np.where(is_peak[..., None], peaks.inputs[..., : engine.size], np.nan)
        followed = batch.carried(reached, self._constants[rows])
        x, volatility = followed[:, 0], engine.equations.volatility
        if volatility.regimes > 1:  # whose other starts would cost as much as a fresh search
            return followed
        if not engine.has_shape:
            starts = with_others(engine, followed, self._moments[rows], volatility.other_starts)
            return with_others(engine, starts, x, volatility.changes)
        probes = with_shapes(engine, x, _probes(step, bool(engine.rough)))[:, 1:]
        probes[~(self._contested[rows] | _react_feebly(batch, x))] = np.nan
        others = (each[:, None] for each in variations(engine, x, self._moments[rows]))
        return np.concatenate([followed, probes, *others], axis=1)

    def _has_jumped(self, batch: Batch) -> Array:
        """Whether an outlier has come or gone, or a run of zeros."""
        before = dict(zip(batch.engine.constants, self._constants[: len(batch)].T, strict=True))
        return (
            (np.abs(batch.residuals[:, -self._days :]).max(axis=1) > _OUTLIER)
            | ((batch.constant("scale") / before["scale"]) ** 2 < 1 - _OUTLIER**2 / batch.days)
            | (np.abs(batch.days - before["days"]) > self._days)
        )


def _probes(step: int, has_kinks: bool) -> tuple[Shape, ...]:
    """The drift is the commonest rival. It has every third turn, or with kinks a turn each day."""
    if has_kinks:
        return DRIFT, _SHAPES[step % len(_SHAPES)]
    return (_SHAPES[(step - step // 3) % len(_SHAPES)] if step % 3 else DRIFT,)


def _afresh(batch: Batch) -> tuple[Climbs, Array, Array]:
    """The climbs of a single fit's search, whether maxima may compete, and the moment starts."""
    moments = moment_starts(batch)
    _, is_contested, stages = explore(batch, moments, TOLERANCE)
    found = []
    for rows, climbs in stages:
        found.append(climbs[[0] * len(batch)].keeping(np.array(False)))  # none for other rows
        found[-1][rows] = climbs
    return joined(*found), is_contested, moments


def _finish(batch: Batch, best: Climbs) -> None:
    """Where Newton's steps stall, or end among spikes, the search goes on as in a single fit."""
    x = best.inputs[:, : batch.engine.size]
    is_unfinished = (~best.arrived | is_spiky(batch, x)) & np.isfinite(best.loglik)
    for row in np.flatnonzero(is_unfinished).tolist():
        peak, _ = finish(batch.alone(row), best[row])
        x[row], best.outputs[row, 0] = peak.point.x, peak.point.value
        best.status[row] = newton.ARRIVED if peak.converged else newton.STALLED


def _react_feebly(batch: Batch, x: Array) -> Array:
    """Where the variance barely reacts to a shock, a quite different maximum is often near."""
    equations = batch.engine.equations
    theta = equations.theta(list(x.T), batch.given)
    calm, *shaken = equations.volatility_after(theta, np.array([[0.0], [-3.0], [3.0]]))
    return np.maximum(*shaken) < _FEEBLE * calm


def _rivals(climbs: Climbs) -> Climbs:
    """Each window's highest few distinct maxima. A climb that stalled above them all leads."""
    rows, arrived = np.arange(len(climbs.status))[:, None], climbs.arrived
    heights = climbs.heights - 1e-2 * ~arrived
    order = np.argsort(-heights, axis=1, kind="stable")
    heights = heights[rows, order]
    wanted = heights > heights[:, :1] - _RIVAL_GAP
    wanted[:, 1:] &= (heights[:, 1:] < heights[:, :-1] - 1e-4) & arrived[rows, order[:, 1:]]
    kept = np.argsort(~wanted, axis=1, kind="stable")[:, :_RIVALS]
    return climbs[rows, order[rows, kept]].keeping(wanted[rows, kept])
