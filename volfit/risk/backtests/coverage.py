"""Tests of VaR: do breaches come at the stated rate, and unpredictably?

`breaches` is true on each day whose loss exceeded its VaR. The p-values of the likelihood ratios
and of the dynamic quantile test are the usual asymptotic ones.
"""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import bdtr, bdtrc, chdtrc, rel_entr

from volfit.arrays import Array
from volfit.inference.maximiser import Point, maximise

LAGS = 4


class Statistic(NamedTuple):
    value: float
    p_value: float


def chi_squared(value: float, df: int) -> Statistic:
    value = max(float(value), 0.0)  # rounding can leave a ratio statistic just below zero
    return Statistic(value, float(chdtrc(df, value)))


def kupiec(breaches: Array, level: float) -> Statistic:
    """Is the breach rate 1 - level?"""
    count, days = np.count_nonzero(breaches), breaches.size
    expected = [days * (1 - level), days * level]
    return chi_squared(2 * rel_entr([count, days - count], expected).sum(), 1)


def independence(breaches: Array) -> Statistic:
    """Christoffersen's test: does a breach change the chance of one the next day?"""
    transitions = np.bincount(2 * breaches[:-1] + breaches[1:], minlength=4).reshape(2, 2)
    expected = np.outer(transitions.sum(axis=1), transitions.sum(axis=0)) / transitions.sum()
    return chi_squared(2 * rel_entr(transitions, expected).sum(), 1)


def conditional_coverage(breaches: Array, level: float) -> Statistic:
    """Christoffersen's joint test of the rate and of independence."""
    return chi_squared(kupiec(breaches, level).value + independence(breaches).value, 2)


def duration(breaches: Array) -> Statistic:
    """Christoffersen and Pelletier's test: are the waits between breaches without memory?

    It compares a Weibull with an exponential. The waits before the first breach and after the
    last are censored. The table leaves it out: waits are whole days, which it mistakes for
    memory, so at 95% over 2,500 days it fails about one right model in six.

    Parameters
    ----------
    breaches : array of bool
        A value per day.

    Returns
    -------
    Statistic
        With `.value` and `.p_value`.

    Examples
    --------
    >>> from volfit.risk.backtests import duration
    >>> duration(np.arange(500) % 50 == 0).p_value < 0.01
    True
    """
    days = np.flatnonzero(breaches) + 1
    if days.size < 2:
        return Statistic(0.0, 1.0)
    complete = np.log(np.diff(days))
    censored = np.array([days[0], breaches.size - days[-1]])[~breaches[[0, -1]]]
    logs, count = np.append(complete, np.log(censored)), complete.size

    def profile(shape: Array) -> Point:
        powers = np.exp(shape * logs)
        weights = powers / powers.sum()
        mean = weights @ logs
        value = count * np.log(shape / powers.sum()) + shape * complete.sum()
        slope = count * (1 / shape - mean) + complete.sum()
        curvature = -count * (1 / shape**2 + weights @ np.square(logs - mean))
        return Point(shape, value.item(), slope, curvature[None])

    exponential = profile(np.ones(1))
    # Equal waits would send the shape to infinity.
    weibull = maximise(profile, exponential, np.array([0.01]), np.array([10.0])).point
    return chi_squared(2 * (weibull.value - exponential.value), 1)


def dynamic_quantile(breaches: Array, var: Array, level: float, lags: int = LAGS) -> Statistic:
    """Engle and Manganelli's test: do a constant, past breaches or the day's VaR predict a breach?

    A regressor that adds nothing (a constant VaR, or lags with no breach) takes no degree of
    freedom.
    """
    surprises = sliding_window_view(breaches - (1 - level), lags + 1)
    unitless_var = var[lags:] / (np.abs(var).max() or 1.0)
    design = np.column_stack([np.ones(len(surprises)), unitless_var, surprises[:, :-1]])
    coefficients, _, rank, _ = np.linalg.lstsq(design, surprises[:, -1], rcond=1e-10)
    explained = design @ coefficients
    return chi_squared(explained @ explained / (level * (1 - level)), int(rank))


def traffic_light(breaches: Array, level: float) -> tuple[str, Statistic]:
    """The Basel zone, the number of breaches, and the chance of at least so many.

    Yellow begins where the chance of at most so many reaches 95%, and red at 99.99%: at 5 and 10
    breaches for a 99% VaR over 250 days. No breach is green, however few the days.
    """
    count, days = np.count_nonzero(breaches), breaches.size
    if not count:
        return "green", Statistic(0.0, 1.0)
    at_most = bdtr(count, days, 1 - level)
    zone = "green" if at_most < 0.95 else "yellow" if at_most < 0.9999 else "red"
    return zone, Statistic(float(count), float(bdtrc(count - 1, days, 1 - level)))
