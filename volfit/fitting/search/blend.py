"""A blend's parameters, from its members. Each is fitted alone, and then held in the likelihood.

They are in the user's unit, with a value for each series.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.optimize import nnls

from volfit.arrays import Array
from volfit.fitting.search import soundness
from volfit.fitting.search.climbing import Climbs
from volfit.fitting.specification.batch import Batch
from volfit.fitting.specification.measures import FEWEST_MEASURED
from volfit.forecasting.sources import Source, fall_back_rows
from volfit.models.auto import CORRECTION, LARGEST_SURPRISE, LEADER, STAND_IN, WEIGHTS
from volfit.models.measured import Tarchx

_TRUSTED = 0.4  # the measure's share in the reaction to a day
_LEAST_REACTION = 0.05
_LEAST_SURPRISE = 0.1  # a usual one, however seldom the series moves


@dataclass(frozen=True)
class Member:
    batch: Batch
    inputs: Array
    is_sound: Array


def as_member(batch: Batch, best: Climbs, tolerance: float) -> Member:
    """From each series' highest peak, where no member's own report is wanted."""
    inputs = best.inputs.copy()
    defects = soundness.defects(batch, inputs, batch.filtered(inputs).behaviour, best.arrived)
    offers = {Source.REACTIVE_PEAK: partial(soundness.make_reactive, batch, inputs, tolerance)}
    return Member(batch, inputs, fall_back_rows(defects, offers) != Source.EWMA)


@np.errstate(all="ignore")
def blended(members: Mapping[str, Member]) -> dict[str, Array]:
    found: dict[str, Array] = {}
    variances = []
    for name, member in members.items():
        batch, filtered = member.batch, member.batch.filtered(member.inputs)
        variances.append(np.square(filtered.volatility))
        names = [parameter.name for parameter in batch.engine.equations.parameters]
        found |= {f"{name}_{own}": each for own, each in zip(names, filtered.params.T, strict=True)}
        if name == LEADER:
            days = zip(batch.data[:, -1], batch.residuals, filtered.volatility, strict=True)
            slopes = np.array([_stand_in(*each) for each in days]).T
            slopes[0] *= batch.constant("scale")
            found |= {f"{name}_{own}": each for own, each in zip(STAND_IN, slopes, strict=True)}
    weights = _weights(members, found)
    found |= {f"{name}_weight": weight for name, weight in zip(members, weights, strict=True)}
    # An unsound member's variance may be anything, and has no weight.
    variance = np.where(weights[..., None] > 0, weights[..., None] * variances, 0).sum(axis=0)
    surprises = np.fmin(np.abs(batch.residuals) / np.sqrt(variance), LARGEST_SURPRISE)
    usual = np.maximum(
        surprises.sum(axis=1, where=batch.residuals != 0) / batch.days, _LEAST_SURPRISE
    )
    return found | {
        "correction": np.full(len(batch), CORRECTION["correction"]),
        "usual_surprise": usual,
    }


def _weights(members: Mapping[str, Member], params: Mapping[str, Array]) -> Array:
    """[member, series]. An unsound member's goes to the others.

    If none is sound, the first takes it all, and the blend's own review decides.
    """
    sound = np.array([member.is_sound for member in members.values()])
    sound[0] |= ~sound.any(axis=0)
    weights = {name: WEIGHTS[name] * own for name, own in zip(members, sound, strict=True)}
    if "trendx" in weights:
        # trendx's weight on the measure is fixed, so it counts only as far as tarchx's estimate
        # shows that the measure helps.
        alpha, gamma, delta = (params[f"tarchx_{name}"] for name in ("alpha", "gamma", "delta"))
        share = delta / np.maximum(delta + alpha + gamma / 2, _LEAST_REACTION)
        weights["trendx"] *= np.where(weights["tarchx"] > 0, np.clip(share / _TRUSTED, 0, 1), 1)
    return np.array([*weights.values()]) / sum(weights.values())


def _stand_in(realised: Array, e: Array, level: Array) -> Array:
    """The measure on the level and the move, weighted so that the mean comes out right.

    A path has no noise but its shocks, and without the measure's own its tails would be too thin.
    So falls take over enough of the level's part to vary as much as the measure does.
    """
    if (seen := realised > 0).sum() < FEWEST_MEASURED or not np.isfinite(level).all():
        return np.array([*STAND_IN.values()])
    e, level = e[seen], level[seen]
    measure = Tarchx().seen(np.sqrt(realised[seen]), e, level)
    fall = (move := np.abs(e)) * (e < 0)
    columns = np.array([np.ones(e.size), level, move, fall, measure])
    # Any root of the products gives the same least squares, on five rows and not thousands.
    sizes, axes = np.linalg.eigh(np.vecdot((columns / level)[:, None], columns))
    root = (axes * np.sqrt(np.abs(sizes))).T
    xi, phi, tau, psi = nnls(root[:, :-1], root[:, -1])[0]
    if not (exchange := fall.sum() / level.sum()) > 0:
        return np.array([xi, phi, tau, psi])
    more = np.clip(np.std(measure / level) / np.std(fall / level) - tau - psi, 0, phi / exchange)
    return np.array([xi, phi - more * exchange, tau, psi + more])
