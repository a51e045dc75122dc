"""Simulated returns whose truth is known."""

import numpy as np
import pandas as pd
from scipy import stats

Z99 = stats.norm.ppf(0.99)


def dated(values, names="abcdefgh"):
    index = pd.bdate_range("2010-01-04", periods=len(values))
    return pd.DataFrame(values, index, list(names[: values.shape[1]]))


def correlated(rng, correlation, days):
    """Two series with a daily deviation of 1%. The correlation may change from day to day."""
    first, other = rng.normal(size=(2, days))
    second = correlation * first + np.sqrt(1 - np.square(correlation)) * other
    return 0.01 * np.column_stack([first, second])


def changed(seed, before, after, others=0):
    """The correlation of a and b changed a year ago. Any others share one factor."""
    rng = np.random.default_rng(seed)
    pair = dated(correlated(rng, np.where(np.arange(2500) < 2250, before, after), 2500))
    rest = 0.006 * rng.normal(size=(2500, 1)) + 0.008 * rng.normal(size=(2500, others))
    return pair.join(pd.DataFrame(rest, pair.index).add_prefix("s"))


def half_a_day_apart(seed):
    """Ten days of a and b share 19 of their 20 halves, each with a correlation of 0.9."""
    halves = correlated(np.random.default_rng(seed), 0.9, 5001) / np.sqrt(2)
    early, late = halves[:-1, 0], halves[1:, 1]
    return dated(np.column_stack([early.reshape(-1, 2).sum(1), late.reshape(-1, 2).sum(1)]))


def one_factor():
    rng = np.random.default_rng(3)
    common = rng.standard_t(6, (1500, 1))
    clustering = np.exp(0.3 * np.sin(np.arange(1500) / 40))[:, None]
    return dated(0.006 * clustering * (common + rng.standard_t(6, (1500, 5))))


TENORS = {"1y": 1, "2y": 2, "5y": 5, "10y": 10, "30y": 30}


def quotes(days=900, seed=0):
    """A curve, a stock index with its implied volatility, oil, and the euro in dollars."""
    rng = np.random.default_rng(seed)
    level, slope, stocks, own, oil, euro = rng.normal(size=(6, days))
    changes = {
        name: 0.03 * level + 0.002 * slope * (years**0.5 - 2) + 0.005 * rng.normal(size=days)
        for name, years in TENORS.items()
    }
    found = {n: 3 + 0.2 * TENORS[n] ** 0.5 + own.cumsum() - own.sum() for n, own in changes.items()}
    moves = {"SPX": 0.01 * stocks, "VIX": 0.02 * (0.6 * own - 0.8 * stocks)}
    moves |= {"OIL": 0.02 * (0.5 * stocks + oil), "FX": 0.005 * euro}
    for (name, move), last in zip(moves.items(), (4000, 20, 70, 1.1), strict=True):
        found[name] = last * np.exp(move.cumsum() - move.sum())
    return pd.DataFrame(found, pd.bdate_range(end="2024-03-13", periods=days, name="date"))


def returns_of(prices):
    changes = {n: (p if n in TENORS else np.log(p)).diff() for n, p in prices.items()}
    return pd.DataFrame(changes).iloc[1:]
