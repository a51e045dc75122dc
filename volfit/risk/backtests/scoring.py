"""Each day's loss for a forecast (lower is better), and the tests of whose mean is lower."""

from math import copysign, inf, sqrt
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr

from volfit.arrays import Array
from volfit.errors import InputError
from volfit.inference.covariance import newey_west

_REPLICATES = 1000


class LossGap(NamedTuple):
    value: float
    p_value: float


def qlike(realised: Array, volatility: Array) -> Array:
    """The loss of a volatility forecast, in the form that stays finite on a day with no move."""
    return 2 * np.log(volatility) + np.square(realised / volatility)


def quantile_loss(pnl: Array, var: Array, level: float) -> Array:
    """The pinball loss, whose mean the true VaR minimises."""
    margin = pnl + var
    return margin * (1 - level - (margin < 0))


def diebold_mariano(losses: Array, rival_losses: Array, lags: int | None = None) -> LossGap:
    """Two-sided; negative where the first forecaster is better. Uses the days that both cover.

    The variance is Newey and West's, as the differences cluster with volatility.
    """
    differences = np.asarray(losses - rival_losses, dtype=float)
    differences = differences[~np.isnan(differences)]
    days = differences.size
    if days < 2 or not np.isfinite(differences).all():
        raise InputError("Comparing forecasters takes finite losses on two or more shared days.")
    mean = differences.mean()
    error = sqrt(newey_west((differences - mean)[None], lags).item() / (days * (days - 1)))
    statistic = float(mean / error) if error else copysign(inf, mean) if mean else 0.0
    return LossGap(statistic, float(2 * stdtr(days - 1, -abs(statistic))))


def model_confidence_set(losses: Array) -> Array:
    """Each forecaster's p-value, from a row of losses each. The 95% set is those at 0.05 or more.

    This is Hansen, Lunde and Nason's (2011) range statistic, on a circular block bootstrap. arch's
    gives the same set, but loops over the replicates, and every backtest of a config comes here.
    """
    count, days = losses.shape
    p_values, means = np.ones(count), losses.mean(axis=1)
    if count < 2:
        return p_values
    length = round(1.5 * days ** (1 / 3))
    running = np.pad(losses - means[:, None], ((0, 0), (0, length)), "wrap").cumsum(axis=1)
    blocks = running[:, length:] - running[:, :days]
    rng = np.random.default_rng(0)
    starts = rng.integers(days, size=(_REPLICATES, days // length))
    # Scaled to the error of a mean of all the days, from centred blocks that cover fewer.
    draws = np.array([row[starts].sum(axis=1) for row in blocks])
    draws /= sqrt(starts.shape[1] * length * (days - length))
    gaps = draws[:, None] - draws
    errors = np.sqrt(np.square(gaps).mean(axis=2)) + 1e-12 * np.abs(losses).mean() + 1e-300
    seen, chance = (means[:, None] - means) / errors, gaps / errors[..., None]
    # With few blocks the errors are themselves uncertain, which widens chance as in Student's t.
    df = 1.5 * days / length
    chance *= np.sqrt(df / rng.chisquare(df, _REPLICATES))
    left, highest = list(range(count)), 0.0
    while len(left) > 1:
        among = np.ix_(left, left)
        highest = max(highest, (chance[among].max(axis=(0, 1)) >= seen[among].max()).mean())
        p_values[left.pop(seen[among].max(axis=1).argmax())] = highest
    return p_values
