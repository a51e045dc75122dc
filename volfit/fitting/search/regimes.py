"""The search for a model with regimes, whose likelihood has a dozen maxima or so.

Many starts climb by the scores' products, which is cheap. More set out from the best of those, with
a regime or the chain replaced. Newton's method finishes the highest few. No start is given up for
being behind, as the one ahead may be collapsing.
"""

import numpy as np

from volfit.arrays import Array
from volfit.fitting.search.climbing import Climbs, climb, joined
from volfit.fitting.search.starts import Starts, overlaid
from volfit.fitting.specification.batch import Batch
from volfit.kernels import newton
from volfit.models.switching import Switching

_ROUGHLY, _NEARLY = 0.05, 1e-6  # log-likelihood left to gain after each kind of climb
_ROUNDS = 25
_FINALISTS = 8


def _switching(batch: Batch) -> Switching:
    volatility = batch.engine.equations.volatility
    assert isinstance(volatility, Switching)
    return volatility


def has_collapsed(batch: Batch, inputs: Array, series: Array | None = None) -> Array:
    """A regime that shrinks onto equal returns gains without limit, and describes nothing."""
    if batch.engine.equations.volatility.regimes == 1:
        return np.zeros(len(inputs), bool)
    return batch.engine.watch(inputs, batch.data, series)[0][:, 0] > 0


def _calmest_first(batch: Batch, inputs: Array) -> Array:
    """The coordinates, with the regimes in order of their mean volatility over the sample.

    If any of their parameters is fixed, they keep the numbers that the user gave them.
    """
    equations, x = batch.engine.equations, inputs[:, : batch.engine.size].copy()
    if not {*equations.fixed} & {*equations.own_names}:
        names = [parameter.name for parameter in equations.free]
        orders = batch.engine.watch(inputs, batch.data)[0][:, 1:].argsort(axis=1) + 1
        for row, order in zip(x, orders.tolist(), strict=True):
            old = _switching(batch).renamed(order)
            row[:] = row[[names.index(old.get(name, name)) for name in names]]
    return x


def without_collapses(batch: Batch, climbs: Climbs) -> Climbs:
    """One that has collapsed ranks below all others, as one outside the constraints does."""
    rows, starts = np.nonzero(climbs.status != newton.DROPPED)
    is_bad = has_collapsed(batch, climbs.inputs[rows, starts], rows)
    climbs.status[rows[is_bad], starts[is_bad]] = newton.OUTSIDE
    return climbs


def _scouted(batch: Batch, moments: Array) -> Climbs:
    """[series, start]: where the cheap climbs end, the highest first."""
    switching = _switching(batch)

    def from_each(x: Array, starts: Starts) -> Climbs:
        laid = overlaid(batch.engine, x, starts)
        # Two teams of starts can take a thread each, and are the same on any machine.
        teams = np.stack([laid[:, 0::2], laid[:, 1::2]], axis=1).reshape(2 * len(x), -1, x.shape[1])
        own = batch.take(np.arange(len(x)).repeat(2))
        ends = without_collapses(own, climb(own, teams, _ROUGHLY, np.inf, _ROUNDS, scoring=True))
        return joined(ends[0::2], ends[1::2])

    found = from_each(moments, switching.fresh_starts)
    for _ in range(switching.regimes - 1):
        best = _calmest_first(batch, found.highest().inputs)
        found = joined(found, from_each(best, switching.changes))
    return found[np.arange(len(batch))[:, None], np.argsort(-found.heights, kind="stable")]


def peaks(batch: Batch, moments: Array) -> Climbs:
    """[series, peak]: each series' highest few."""
    ranked = _scouted(batch, moments)
    x = ranked.inputs[..., : batch.engine.size]
    x[:, 1:][ranked.status[:, 1:] >= newton.OUTSIDE] = np.nan

    def finished(rows: Array, place: int) -> Climbs:
        own, starts = batch.take(rows), x[rows, place : place + _FINALISTS]
        return without_collapses(own, climb(own, starts, _NEARLY))

    found = finished(np.arange(len(batch)), 0)
    # The highest may all have been on their way to a collapse.
    for place in range(_FINALISTS, x.shape[1] - _FINALISTS + 1, _FINALISTS):
        if (rows := np.flatnonzero(~found.arrived.any(axis=1))).size:
            is_sound = (more := finished(rows, place)).arrived.any(axis=1)
            found[rows[is_sound]] = more[is_sound]
    return found


def settled(batch: Batch, best: Climbs, tolerance: float) -> Climbs:
    """Each series' climb carried to its end, with the regimes in order."""
    return climb(batch, _calmest_first(batch, best.inputs)[:, None], tolerance)[:, 0]
