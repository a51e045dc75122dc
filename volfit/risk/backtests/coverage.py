"""Tests of VaR: do breaches come at the stated rate, and unpredictably?

`breaches` is true on each day whose loss exceeded its VaR. The p-values are exact or simulated,
as breaches are too few for the asymptotic ones.
"""

from functools import lru_cache

import numpy as np
from scipy.special import bdtr, bdtrc, gammaln, rel_entr

from volfit.arrays import Array
from volfit.risk.backtests.nulls import Breaches, Statistic, as_extreme, chi_squared_tail, simulated

LAGS = 4
_SHUFFLES = 1999


def kupiec(breaches: Array, level: float) -> Statistic:
    """Is the breach rate 1 - level?"""
    counts, chances = _binomial(breaches.size, level)
    seen = _rate_ratio(breaches.sum(), breaches.size, level)
    return _exact(seen, _rate_ratio(counts, breaches.size, level), chances, 1)


def independence(breaches: Array) -> Statistic:
    """Christoffersen's test: does a breach change the chance of one the next day?

    The p-value is among the orders of this many breaches, so it holds whatever their rate.
    """
    _, ratios, chances = _orders(np.array([np.count_nonzero(breaches)]), breaches.size)
    return _exact(_seen_order_ratio(breaches), ratios, chances, 1)


def conditional_coverage(breaches: Array, level: float) -> Statistic:
    """Christoffersen's joint test of the rate and of independence."""
    rate = _rate_ratio(breaches.sum(), breaches.size, level)
    return _exact(rate + _seen_order_ratio(breaches), *_joint_null(breaches.size, level), 2)


def _exact(seen: Array | float, values: Array, chances: Array, df: int) -> Statistic:
    seen = max(float(seen), 0.0)
    p_value = min(float(chances[as_extreme(values, seen)].sum()), 1.0)
    return Statistic(seen, p_value, chi_squared_tail(seen, df))


def _rate_ratio(count: Array | int, days: int, level: float) -> Array:
    return 2 * (rel_entr(count, days * (1 - level)) + rel_entr(days - count, days * level))


def _seen_order_ratio(breaches: Array) -> Array:
    return _order_ratio(np.bincount(2 * breaches[:-1] + breaches[1:], minlength=4).reshape(2, 2))


def _order_ratio(transitions: Array) -> Array:
    """From counts laid out as [yesterday, today, ...]."""
    expected = transitions.sum(axis=1)[:, None] * transitions.sum(axis=0) / transitions.sum((0, 1))
    return 2 * rel_entr(transitions, expected).sum(axis=(0, 1))


def _log_choose(n: Array | int, k: Array) -> Array:
    return gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)


def _binomial(days: int, level: float) -> tuple[Array, Array]:
    """The counts of breaches that are not out of the question, and their chances."""
    counts = np.arange(days + 1)
    logs = _log_choose(days, counts) + counts * np.log1p(-level) + (days - counts) * np.log(level)
    return counts[logs > -40], np.exp(logs[logs > -40])


def _orders(counts: Array, days: int) -> tuple[Array, Array, Array]:
    """Each table of transitions: which count it has, its ratio, and its chance given the count.

    A table follows from the number of repeated breaches, and whether the end days are breaches.
    """
    usual = counts**2 // days
    reach = int(8 * np.sqrt(usual.max()) + 12)
    grid = np.indices((counts.size, 2 * reach, 2, 2)).reshape(4, -1)
    which, repeats, first, last = grid[0], usual[grid[0]] - reach + grid[1], grid[2], grid[3]
    count = counts[which]
    runs, calm = count - repeats, days - count
    calm_runs = runs + 1 - first - last
    possible = (repeats >= 0) & (runs >= np.maximum(first, last)) & (calm_runs <= calm)
    possible &= ((runs > 0) == (count > 0)) & ((calm_runs > 0) == (calm > 0)) & (calm_runs >= 0)
    which, repeats, first, last, count, runs, calm, calm_runs = np.array(
        [which, repeats, first, last, count, runs, calm, calm_runs]
    )[:, possible]

    def log_splits(total: Array, parts: Array) -> Array:
        return _log_choose(np.maximum(total - 1, 0), np.maximum(parts - 1, 0))

    logs = log_splits(count, runs) + log_splits(calm, calm_runs) - _log_choose(days, counts)[which]
    transitions = np.array([[calm - calm_runs, runs - first], [runs - last, repeats]])
    return which, _order_ratio(transitions), np.exp(logs)


@lru_cache(8)
def _joint_null(days: int, level: float) -> tuple[Array, Array]:
    counts, chances = _binomial(days, level)
    which, ratios, given_count = _orders(counts, days)
    return _rate_ratio(counts, days, level)[which] + ratios, chances[which] * given_count


def duration(breaches: Array) -> Statistic:
    """Christoffersen and Pelletier's test: are the waits between breaches without memory?

    It compares a Weibull with an exponential. The waits before the first breach and after the
    last are censored. The p-value is from shuffling the days, since the asymptotic one mistakes
    whole-day waits for memory. That takes longer than all the table's tests, so it is left out.

    Parameters
    ----------
    breaches : array of bool
        A value per day.

    Returns
    -------
    Statistic
        With `.value`, `.p_value` and `.asymptotic_p_value`.

    Examples
    --------
    >>> from volfit.risk.backtests import duration
    >>> duration(np.arange(500) % 50 == 0).p_value < 0.01
    True
    """
    seen, days = np.flatnonzero(breaches), breaches.size
    if seen.size < 2:
        return Statistic(0.0, 1.0, 1.0)
    rng = np.random.default_rng(0)
    shuffled = [np.sort(rng.choice(days, seen.size, replace=False)) for _ in range(_SHUFFLES)]
    ratios = _weibull_ratios(np.array([seen, *shuffled]) + 1, days)
    value = max(float(ratios[0]), 0.0)
    return Statistic(value, float(as_extreme(ratios, value).mean()), chi_squared_tail(value, 1))


def _weibull_ratios(breach_days: Array, days: int) -> Array:
    """For each row of days, which are counted from 1."""
    waits = np.diff(breach_days, prepend=0, append=days).astype(float)
    waits[breach_days[:, 0] == 1, 0] = 0  # a breach at either end leaves no censored wait
    logs, count = np.log(np.maximum(waits, 1)), breach_days.shape[1] - 1
    mean_log = logs[:, 1:-1].mean(axis=1)

    def powers(shape: Array) -> Array:
        return np.exp(shape[:, None] * logs) * (waits > 0)

    def profile(shape: Array) -> Array:
        return count * (np.log(shape / powers(shape).sum(axis=1)) + shape * mean_log)

    # The profile is concave. Equal waits would send the shape to infinity.
    low, high = np.full((2, len(waits)), [[0.01], [10.0]])
    for _ in range(30):
        weights = powers(shape := (low + high) / 2)
        rising = 1 / shape + mean_log > np.vecdot(weights, logs) / weights.sum(axis=1)
        low, high = np.where(rising, shape, low), np.where(rising, high, shape)
    return 2 * (profile(shape) - profile(np.ones(len(waits))))


def dynamic_quantile(breaches: Array, var: Array, level: float, lags: int = LAGS) -> Statistic:
    """Engle and Manganelli's test: do a constant, past breaches or the day's VaR predict a breach?

    The p-value is from right breaches beside the same VaR. For the asymptotic one, a regressor
    that adds nothing (a constant VaR, or lags with no breach) takes no degree of freedom.
    """
    size = var[lags:] / (np.abs(var).max() or 1.0)
    size = size - size.mean()
    size = size / size.std() if size.std() > 1e-10 else np.zeros_like(size)

    def regression(records: Breaches) -> tuple[Array, Array]:
        return _explained(_products(records, size, 1 - level, lags))

    (explained,), (rank,) = regression(Breaches.one(breaches))
    value = float(explained / (level * (1 - level)))
    asymptotic = chi_squared_tail(value, rank)
    p_value = simulated(lambda r: regression(r)[0], explained, breaches.size, 1 - level, asymptotic)
    return Statistic(value, p_value, asymptotic)


def _products(records: Breaches, size: Array, tail: float, lags: int) -> Array:
    """[column, column, record]: of 1, the VaR's centred size, each lag, and today's surprise."""
    days, day = records.days, records.day
    products = np.zeros((lags + 3, lags + 3, records.count))
    products[0, 0], products[1, 1] = days - lags, size @ size
    padded, pairs = np.pad(size, lags), records.pairs(lags)
    column = [lags + 2, *range(2, lags + 2)]  # by lag
    for lag, at in enumerate(column):
        products[0, at] = products[at, at] = records.totals_from(lags - lag, days - lag)
        products[1, at] = records.total(padded[lag:][day])
        for other in range(lag):
            earlier, _ = pairs[lag - other - 1]
            inside = (lags - lag <= day[earlier]) & (day[earlier] < days - lag)
            first, second = sorted((at, column[other]))
            products[first, second] = records.total(inside, earlier)
    products[:-1, -1] -= tail * products[0, :-1]
    return products


def _explained(products: Array) -> tuple[Array, Array]:
    """The last column's explained sum of squares, and the rank, from an upper triangle."""
    explained, rank = np.zeros((2, products.shape[2]))
    for i in range(len(products) - 1):
        adds = products[i, i] > 1e-8
        row = products[i, i + 1 :] / np.sqrt(np.where(adds, products[i, i], np.inf))
        products[i + 1 :, i + 1 :] -= row[:, None] * row
        explained, rank = explained + row[-1] ** 2, rank + adds
    return explained, rank


def traffic_light(breaches: Array, level: float) -> tuple[str, Statistic]:
    """The Basel zone, the number of breaches, and the chance of at least so many.

    Yellow begins where the chance of at most so many reaches 95%, and red at 99.99%: at 5 and 10
    breaches for a 99% VaR over 250 days. No breach is green, however few the days.
    """
    count, days = np.count_nonzero(breaches), breaches.size
    if not count:
        return "green", Statistic(0.0, 1.0, np.nan)
    at_most = bdtr(count, days, 1 - level)
    zone = "green" if at_most < 0.95 else "yellow" if at_most < 0.9999 else "red"
    return zone, Statistic(float(count), float(bdtrc(count - 1, days, 1 - level)), np.nan)
