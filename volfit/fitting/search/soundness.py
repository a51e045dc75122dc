"""Tells when a peak, however high, must not be used to forecast, and finds one that may be."""

import numpy as np

from volfit.arrays import Array, is_padding
from volfit.fitting.search.climbing import Climbs
from volfit.fitting.search.exploring import every_peak
from volfit.fitting.search.regimes import has_collapsed, settled
from volfit.fitting.search.starts import moment_starts
from volfit.fitting.specification.batch import Batch
from volfit.fitting.specification.engine import Behaviour
from volfit.forecasting import Defect
from volfit.options.model import RISKMETRICS_DECAY

SHORT_SAMPLE = 250
_SUNK = 0.7  # of EWMA's volatility. Below it, EWMA's is the better forecast out of sample
_LEAST_RISE = 0.05  # in volatility after a large shock, below which a model ignores shocks
_EXTREME_MOVE = 8.0  # standard deviations
_RECENT_DAYS = 10
_LEAST_WEIGHT = 0.006  # the share of an extreme move's square that must pass into the variance
_COLLAPSED = 2e-3  # a volatility, as a share of the sample's, that only repeated values explain
_STALE = 0.05  # the share of repeated returns that explains a blend's loss of members


def defects(batch: Batch, inputs: Array, behaviour: Behaviour, converged: Array | bool) -> Array:
    """The `Defect` with each series at its row of inputs."""
    found = np.zeros(len(batch), int)
    found[~(behaviour.next_volatility < 3 * batch.largest_residual)] = Defect.EXPLODES
    if batch.engine.is_judged:
        found[_sinks(batch, behaviour)] = Defect.SINKS
        # Realized GARCH reacts to the measure, and need not to the return.
        is_joint = batch.engine.equations.volatility.is_joint
        if not is_joint and (rows := is_blind(*behaviour.rises.T).nonzero()[0]).size:
            found[rows[_needs_reaction(batch.take(rows), inputs[rows])]] = Defect.IGNORES_SHOCKS
        if np.abs(batch.residuals[:, -_RECENT_DAYS:]).max() > _EXTREME_MOVE:
            found[_ignores_recent_move(batch, inputs)] = Defect.IGNORES_SHOCKS
    found[np.logical_not(converged)] = Defect.NO_MAXIMUM
    if batch.engine.is_judged:
        found[_is_degenerate(batch, inputs, behaviour.least_volatility)] = Defect.DEGENERATE
    return found


def is_sound(batch: Batch, inputs: Array) -> Array:
    """Whether forecasts may come from these parameters, wherever they were estimated."""
    return defects(batch, inputs, batch.filtered(inputs).behaviour, True) == Defect.NONE


def best_reacting(batch: Batch, moments: Array, tolerance: float) -> Climbs:
    """Each series' highest sound peak; one that has none has not `arrived`."""
    peaks = every_peak(batch, moments, tolerance)
    sound = peaks.arrived
    if (rows := sound.nonzero()[0]).size:
        sound[peaks.arrived] = is_sound(batch.take(rows), peaks.inputs[sound])
    best = peaks.keeping(sound).highest()
    has_regimes = batch.engine.equations.volatility.regimes > 1
    if has_regimes and (rows := np.flatnonzero(best.arrived)).size:
        best[rows] = settled(batch.take(rows), best[rows], tolerance)
    return best


def make_reactive(batch: Batch, inputs: Array, tolerance: float, rows: Array) -> Array:
    """Move these rows of the inputs to their highest sound peaks, and say which had one."""
    peaks = best_reacting(own := batch.take(rows), moment_starts(own), tolerance)
    inputs[rows[peaks.arrived]] = peaks.inputs[peaks.arrived]
    return peaks.arrived


def is_blind(after_fall: Array | float, after_rise: Array | float) -> Array:
    """From the volatility's rise after each kind of large shock."""
    return ~(np.maximum(after_fall, after_rise) >= _LEAST_RISE)


def repeated_share(returns: Array) -> float:
    return float(np.unique_counts(returns).counts.max() / returns.size)


def _sinks(batch: Batch, behaviour: Behaviour) -> Array | list:
    """EGARCH may have large moves lower its volatility, and on few days it often does.

    On many days that is no accident: a stock index's volatility does fall in a rally.
    """
    equations, days = batch.engine.equations, batch.days
    if (
        not equations.volatility.logarithmic
        or equations.variance_regressors
        or equations.volatility.measures
        or not (is_short := days < 2 * SHORT_SAMPLE).any()
    ):
        return []
    recent = batch.residuals[:, -SHORT_SAMPLE:]
    weights = RISKMETRICS_DECAY ** np.arange(recent.shape[1])[::-1]
    weights *= 1 - RISKMETRICS_DECAY
    ewma = np.square(recent) @ weights / (1 - RISKMETRICS_DECAY ** np.minimum(days, SHORT_SAMPLE))
    is_low = behaviour.next_volatility**2 < _SUNK**2 * ewma
    return is_short & is_low & ((days < SHORT_SAMPLE) | (behaviour.rises.min(axis=-1) < 0))


def _needs_reaction(batch: Batch, inputs: Array) -> Array:
    """Whether the data cluster (at the 1% level) or hold an extreme move."""
    # A regressor such as the day's range may do the reacting, and leave nothing to explain.
    has_regressors = batch.engine.equations.variance_regressors
    sizes = np.abs(batch.filtered(inputs).z if has_regressors else batch.residuals)
    largest, days = sizes.max(axis=1), batch.days[:, None]
    # Capping the sizes keeps one outlier from hiding the clustering of the other days.
    sizes = np.minimum(sizes, 3 * sizes.sum(axis=1, keepdims=True) / days)
    is_own, lags = ~is_padding(batch.days, sizes.shape[1]), 10
    sizes -= is_own * sizes.sum(axis=1, keepdims=True) / days
    covariance = sum(np.vecdot(sizes[:, lag:], sizes[:, :-lag]) for lag in range(1, lags + 1))
    z = covariance / np.maximum(np.vecdot(sizes, sizes), 1e-300) * np.sqrt(batch.days / lags)
    return (z > 2.33) | (largest > _EXTREME_MOVE)


def _ignores_recent_move(batch: Batch, inputs: Array) -> Array:
    """A model can react in general, and yet not to a move of this sign or size."""
    filtered, recent = batch.filtered(inputs), slice(-_RECENT_DAYS, None)
    sizes, before = np.abs(filtered.z[:, recent]), filtered.volatility[:, recent]
    after = np.column_stack([before[:, 1:], filtered.behaviour.next_volatility])
    extreme = (sizes > 10) & (np.abs(batch.residuals[:, recent]) > _EXTREME_MOVE)
    if batch.engine.equations.volatility.is_bounded:  # it may ignore one wild day, but not a second
        extreme &= (sizes > 10).sum(axis=1, keepdims=True) > 1
    least = before * np.sqrt(1 + _LEAST_WEIGHT * sizes**2)
    return np.any(extreme & (after < least), axis=1)


def _is_degenerate(batch: Batch, inputs: Array, least_volatility: Array) -> Array:
    """Whether the volatility, or the density, has shrunk onto returns that are all the same."""
    engine, collapsed = batch.engine, least_volatility < _COLLAPSED
    suspect = collapsed.copy()
    if engine.tail is not None:
        suspect |= inputs[:, engine.tail] > engine.upper[engine.tail] - 1e-6
    for row in suspect.nonzero()[0].tolist():
        returns = batch.alone(row).data[0, 0]
        suspect[row] = repeated_share(returns) > (0.005 if collapsed[row] else 0.25)
    # A blend's first member has a floor, so it is left alone when the others have collapsed.
    if members := engine.equations.volatility.members:
        place = engine.constants.index(f"{next(iter(members))}_weight") - len(engine.constants)
        for row in np.flatnonzero(inputs[:, place] == 1).tolist():
            suspect[row] |= repeated_share(batch.alone(row).data[0, 0]) > _STALE
    return suspect | has_collapsed(batch, inputs)
