"""The search for a model with regimes, whose likelihood has a dozen maxima or so.

Many starts climb by the scores' products, which is cheap. More set out from the best of those, with
a regime or the chain replaced. Newton's method finishes the highest few. No start is given up for
being behind, as the one ahead may be collapsing.
"""

from collections.abc import Callable

import numpy as np

from volfit.arrays import Array
from volfit.fitting.search.climbing import Climbs, climb, joined
from volfit.fitting.search.starts import overlaid
from volfit.fitting.specification.batch import Batch
from volfit.kernels import newton
from volfit.models.switching import Switching

_ROUGHLY, _NEARLY = 0.05, 1e-3  # log-likelihood left to gain after each kind of climb
_ROUNDS = 25
_FINALISTS = 8
_LONG, _SHARE_WHEN_LONG = 1500, 0.55  # on so many days maxima are fewer, and so are the starts


def _switching(batch: Batch) -> Switching:
    assert isinstance(volatility := batch.engine.equations.volatility, Switching)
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


def _climbed(batch: Batch, starts: Array, scoring: bool) -> Climbs:
    limits = (_ROUGHLY, np.inf, _ROUNDS) if scoring else (_NEARLY, np.inf, 2 * _ROUNDS)
    return without_collapses(batch, climb(batch, starts, *limits, scoring))


def peaks(batch: Batch, moments: Array) -> Climbs:
    """[series, peak]: each series' highest few."""
    engine, switching = batch.engine, _switching(batch)

    def from_each(x: Array, starts: Callable[[], list[dict[str, float]]]) -> Climbs:
        laid = overlaid(engine, x, starts)
        laid[batch.days >= _LONG, 8 * round(_SHARE_WHEN_LONG * laid.shape[1] / 8) :] = np.nan
        return _climbed(batch, laid, True)

    first = from_each(moments, switching.rival_starts)
    best = _calmest_first(batch, first.highest().inputs)
    both = joined(first, from_each(best, switching.changes))
    order, rows = np.argsort(-both.heights, axis=1, kind="stable"), np.arange(len(batch))
    ranked = both[rows[:, None], order]
    x = np.where(
        (ranked.status < newton.OUTSIDE)[..., None], ranked.inputs[..., : engine.size], np.nan
    )
    x[:, 0] = ranked.inputs[:, 0, : engine.size]
    found = _climbed(batch, x[:, :_FINALISTS], False)
    # The highest may all have been on their way to a collapse.
    for place in range(_FINALISTS, x.shape[1] - _FINALISTS + 1, _FINALISTS):
        if not (rows := np.flatnonzero(~found.arrived.any(axis=1))).size:
            break
        more = _climbed(batch.take(rows), x[rows, place : place + _FINALISTS], False)
        is_sound = more.arrived.any(axis=1)
        found[rows[is_sound]] = more[is_sound]
    return found


def settled(batch: Batch, best: Climbs, tolerance: float) -> Climbs:
    """Each series' climb carried to its end, with the regimes in order."""
    return climb(batch, _calmest_first(batch, best.inputs)[:, None], tolerance)[:, 0]
