"""Tests of ES: are the losses in the tail as large as forecast, and unpredictable?"""

from math import sqrt

import numpy as np
from scipy.special import bdtrc, gammaincc, ndtr

from volfit.arrays import Array
from volfit.risk.backtests.coverage import LAGS
from volfit.risk.backtests.nulls import Breaches, Statistic, chi_squared_tail, simulated


def acerbi_szekely(pnl: Array, var: Array, es: Array, level: float) -> Statistic:
    """Their Z2, with VaR and a positive ES at one level: 0 if right, negative if ES is too low.

    The one-sided p-value needs each day's tail, which two columns do not give. It takes the one
    that assumes least beyond them: an exponential excess over VaR with mean ES - VaR. The sum of
    loss/ES over k breaches is then a shifted gamma, and k is binomial, so nothing is simulated.
    """
    days, breaches = pnl.size, -pnl > var
    total = float((-pnl[breaches] / es[breaches]).sum())
    statistic = 1 - total / (days * (1 - level))
    if not breaches.any():
        return Statistic(statistic, 1.0, np.nan)
    spread = max(sqrt(np.square(1 - var / es).mean()), 1e-9)  # of one breach's loss/ES
    counts = np.arange(1, days + 1)
    chances = -np.diff(bdtrc(np.arange(days + 1), days, 1 - level))
    exceeds = gammaincc(counts, np.maximum(counts + (total - counts) / spread, 0))
    return Statistic(statistic, float(chances @ exceeds), np.nan)


def du_escanciano(pit: Array, level: float) -> Statistic:
    """The mean cumulative violation, which is (1 - level)/2 if the tail is right; two-sided.

    `pit` is each day's forecast probability of a P&L as low as the one realised.
    """
    tail, days = 1 - level, pit.size

    def distance(records: Breaches) -> Array:
        return np.abs(records.total(records.depth) / days - tail / 2)

    violations = _violations(pit, tail)
    (seen,) = distance(Breaches.one(violations))
    asymptotic = float(2 * ndtr(-seen / sqrt(tail * (1 / 3 - tail / 4) / days)))
    p_value = simulated(distance, seen, days, tail, asymptotic)
    return Statistic(float(violations.mean()), p_value, asymptotic)


def du_escanciano_conditional(pit: Array, level: float, lags: int = LAGS) -> Statistic:
    """A portmanteau test of the cumulative violations, centred on their mean under the null."""
    tail, days = 1 - level, pit.size
    centre = tail / 2

    def portmanteau(records: Breaches) -> Array:
        depth, day = records.depth, records.day
        total = records.total(depth)
        variance = (records.total(depth**2) - 2 * centre * total) / days + centre**2
        ends, squares = np.flatnonzero((day < lags) | (day >= days - lags)), 0.0
        for lag, (earlier, later) in enumerate(records.pairs(lags), 1):
            unpaired = depth[ends] * (1 * (day[ends] < lag) + (day[ends] >= days - lag))
            paired = 2 * total - records.total(unpaired, ends)
            products = records.total(depth[earlier] * depth[later], earlier) - centre * paired
            squares += np.square(products / (days - lag) + centre**2)
        # With fewer than two nothing can cluster, yet the formula would read the run of zeros,
        # all equally far from the mean, as perfect autocorrelation.
        return days * squares / variance**2 * (records.total(None) > 1)

    seen = portmanteau(Breaches.one(_violations(pit, tail))).item()
    asymptotic = chi_squared_tail(seen, lags)
    return Statistic(seen, simulated(portmanteau, seen, days, tail, asymptotic), asymptotic)


def _violations(pit: Array, tail: float) -> Array:
    """The share of the tail's VaR levels that each day breached."""
    return np.maximum(1 - pit / tail, 0)
