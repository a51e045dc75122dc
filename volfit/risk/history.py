"""What past residuals may stand for today.

Filtered historical simulation rescales a past surprise to today's volatility, and draws each day on
its own. That is absurd for the break of a peg, and wrong for returns that run on from day to day.
"""

import numpy as np

from volfit.arrays import Array

JUMP = 8.0  # standard deviations, beyond which a move does not grow with the volatility
VOLATILITY_CEILING = 2.0  # of a simulated path, as a multiple of the highest in the window
_LAGS = 9
_CLEAR = 3.0  # standard errors, within which autocorrelation is put down to chance
_SLIGHT_LEAN = 0.15  # a mean residual that skewed shocks can give under a symmetric density
_WINSOR = 4.0  # so that one bad tick and its reversal are not taken for autocorrelation


def rescalable(
    residuals: Array, volatility: Array, today: Array | float, sizes: Array | None = None
) -> Array:
    """Residuals, along the last axis, as they may be multiplied by today's volatility.

    `volatility` is each one's own day's. With `sizes`, each row has so many, after zeros.
    """
    rows, past = np.atleast_2d(residuals, volatility)
    today, sizes = np.ravel(today), np.array([rows.shape[1]]) if sizes is None else sizes
    found = _without_drift(_without_jumps(rows, past, today), past, today, sizes)
    return found.reshape(residuals.shape)


def _without_drift(residuals: Array, volatility: Array, today: Array, sizes: Array) -> Array:
    """Residuals that lean one way show a wrong mean, and that does not grow with the volatility."""
    lean = residuals.sum(axis=1) / sizes
    chance = np.maximum(_SLIGHT_LEAN, _CLEAR / np.sqrt(sizes))
    if not (rows := np.flatnonzero(np.abs(lean) > chance)).size:
        return residuals
    usual = today.copy()
    usual[rows] = [np.median(volatility[row, -sizes[row] :]) for row in rows]
    drift = lean * beyond(np.abs(lean), chance) * np.fmax(1 - usual / today, 0)
    return residuals - drift[:, None]


def beyond(evidence: Array | float, chance: Array | float) -> Array:
    """A weight that rises smoothly from 0, at what chance explains, to 1."""
    return 1 - (chance / np.maximum(evidence, chance)) ** 4


def _without_jumps(residuals: Array, volatility: Array, today: Array) -> Array:
    """A jump counts at its own past size, or at `JUMP` of today's deviations if that is more.

    The franc's move of 2015-01-15 was 290 deviations. At the next week's volatility that would be
    870%.
    """
    if not (residuals.min() < -JUMP or residuals.max() > JUMP):
        return residuals
    at = np.divmod(np.flatnonzero(np.abs(residuals) > JUMP), residuals.shape[1])
    found, jumps = residuals.copy(), residuals[at]
    limit = np.maximum(JUMP, np.abs(jumps) * volatility[at] / today[at[0]])
    found[at] = np.clip(jumps, -limit, limit)
    return found


def changes(returns: Array, horizon: int) -> Array:
    """Over each run of so many days, along the last axis. They overlap."""
    if horizon == 1:
        return returns
    sums = returns.cumsum(axis=-1)
    found = sums[..., horizon - 1 :].copy()
    found[..., 1:] -= sums[..., :-horizon]
    return found


def serial_scale(residuals: Array, horizon: int) -> float:
    """The deviation of a sum of so many consecutive days, over that of days drawn apart.

    It is the root of Lo and MacKinlay's variance ratio, which fades to exactly 1 as the evidence
    for it does, so that ordinary series keep their figures and none flickers.
    """
    lags = np.arange(1, min(horizon - 1, _LAGS, residuals.size // 10) + 1)
    if not lags.size:
        return 1.0
    centred = residuals - residuals.mean()
    edge = _WINSOR * centred.std()
    centred = np.clip(centred, -edge, edge)
    centred -= centred.mean()
    if not (squares := centred @ centred) > 0:
        return 1.0
    correlations = np.array([centred[lag:] @ centred[:-lag] for lag in lags]) / squares
    weights = 2 * (1 - lags / horizon)
    # However much each day undoes the last, the first and last days' moves are left.
    first, whole = np.log(np.maximum(1 + np.cumsum(weights * correlations)[[0, -1]], 1 / horizon))
    error = 1 / np.sqrt(residuals.size)
    # The first lag is often clear where the noise of all nine would hide it.
    first *= beyond(abs(correlations[0]), _CLEAR * error)
    sureness = beyond(abs(whole), _CLEAR * error * np.sqrt(weights @ weights))
    return float(np.exp((sureness * whole + (1 - sureness) * first) / 2))
