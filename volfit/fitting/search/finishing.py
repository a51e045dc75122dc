"""Hands the best climb to scipy, and deals with peaks that have no slope to test.

|e| puts a kink in the likelihood wherever a residual is zero, and a peak can sit on one. There the
mean is held for the solve, and tested by direct probes.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from volfit.arrays import Array
from volfit.fitting.search.climbing import Climbs, climb
from volfit.fitting.specification.batch import Batch
from volfit.inference.confirming import confirmed
from volfit.inference.maximiser import Peak, Point, maximise
from volfit.kernels import newton

_PROBES = np.outer([-1, 1], [0.003, 0.01, 0.03, 0.1, 0.3, 1]).ravel()  # in standard errors
_KINK_TOLERANCE = 1e-4  # log-likelihood that a probe may gain on a point that counts as a peak
_SPIKES, _DEEP_DIP = 100, 0.003
_BESIDE_SPIKE = 1e-8  # on its very tip, the likelihood would depend on rounding


def smooth_peaks(batch: Batch, climbs: Climbs) -> dict[int, Peak]:
    """By row, those that scipy confirms all at once. The others need `finish`."""
    engine, x = batch.engine, climbs.inputs[:, : batch.engine.size]
    (rows,) = ((climbs.status == newton.ARRIVED) & ~is_spiky(batch, x)).nonzero()
    if not (rows.size and engine.size):
        return {}
    peaks = confirmed(engine.point(x[rows], climbs.outputs[rows]), engine.lower, engine.upper)
    return {row: peak for row, peak in zip(rows.tolist(), peaks, strict=True) if peak}


def finish(batch: Batch, climbed: Climbs) -> tuple[Peak, bool]:
    """The peak of a batch of one series, and whether it is on a kink."""
    engine, size = batch.engine, batch.engine.size
    evaluate = partial(batch.point, multipliers=climbed.inputs[size : -len(engine.constants)])
    point = engine.point(climbed.inputs[:size], climbed.outputs)
    if not size:
        binding = np.zeros(len(engine.constraints), bool)
        return Peak(point, True, 0.0, np.zeros(0, bool), binding, np.zeros((0, 0))), False
    if climbed.status != newton.KINKED and not is_spiky(batch, point.x[None])[0]:
        peak = maximise(evaluate, point, engine.lower, engine.upper)
        if peak.converged or not engine.rough:
            return peak, False
        point = peak.point
    return _on_kink(batch, evaluate, point), True


def _on_kink(batch: Batch, evaluate: Callable[[Array], Point], point: Point) -> Peak:
    engine = batch.engine
    is_mean = np.arange(engine.size) < engine.rough
    for _ in range(20):
        lower, upper = (np.where(is_mean, point.x, bound) for bound in (engine.lower, engine.upper))
        peak = maximise(evaluate, point, lower, upper)
        point = _best_probe(batch, peak.point)
        if point.value < peak.point.value + _KINK_TOLERANCE:
            break
    else:
        peak = replace(peak, converged=False)
    held = peak.held[peak.held[:, ~is_mean].any(axis=1)]
    return replace(peak, on_bound=peak.on_bound & ~is_mean, held=held)


def _best_probe(batch: Batch, point: Point) -> Point:
    engine, spiky = batch.engine, is_spiky(batch, point.x[None])[0]
    directions = np.eye(engine.size)[: engine.rough]
    moves = (directions[:, None] * _PROBES[:, None]).reshape(-1, engine.size)
    moves /= np.sqrt(batch.data.shape[2])
    if engine.equations.free[0].name == "mu":
        filtered = batch.filtered(batch.inputs(point.x[None]))
        e = np.unique((filtered.z * filtered.volatility).round(12))
        nearest = e[np.argsort(np.abs(e))[: _SPIKES if spiky else 4]]
        moves = np.concatenate([moves, np.outer(nearest + _BESIDE_SPIKE, directions[0])])
    probes = np.clip(point.x + moves, engine.lower, engine.upper)
    series = np.zeros(len(probes), int)
    outputs = engine.likelihood(batch.inputs(probes, series), batch.data, series)[0]
    if spiky:
        # A lower spike can become the highest once the other parameters suit it.
        climbs = climb(batch, probes[None, np.argsort(-outputs[:, 0])[:12]], 1e-4, 2.0)[0]
        probes, outputs = climbs.inputs[:, : engine.size], climbs.outputs
    higher = np.isfinite(outputs).all(axis=1) & (outputs[:, 0] > point.value)
    points = map(engine.point, probes[higher], outputs[higher])
    return max([point, *(p for p in points if p.is_feasible)], key=lambda p: p.value)


def is_spiky(batch: Batch, x: Array) -> Array:
    """For each series, at its row of coordinates."""
    equations = batch.engine.equations
    if not batch.engine.rough:
        return np.zeros(len(batch), bool)
    power = equations.volatility.cusp(equations.theta(list(x.T), batch.given))
    # Returns lie about 1/days apart, which sets how deep the dips between the spikes are.
    return (power < 1) & (batch.days**-power > _DEEP_DIP)
