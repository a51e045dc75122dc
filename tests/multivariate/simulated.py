"""Returns whose truth is known, and the model again in plain numpy."""

import numpy as np
import pandas as pd
from scipy import stats


def equal(size, correlation):
    return np.full((size, size), correlation) + (1 - correlation) * np.eye(size)


def unit(q):
    roots = np.sqrt(np.diagonal(q, axis1=-2, axis2=-1))
    return q / roots[..., :, None] / roots[..., None, :]


def simulate(target, days, a=0.0, b=0.0, g=0.0, nu=None, corrected=False, seed=0, samples=None):
    """A table of GARCH(1,1) returns under DCC, or a list of so many `samples`."""
    rng, count, size = np.random.default_rng(seed), samples or 1, len(target)
    # The mean of n n' for normal shocks.
    falls = (target * (np.pi / 2 + np.arcsin(target)) + np.sqrt(1 - target**2)) / (2 * np.pi)
    shocks = rng.standard_normal((days, count, size, 1))
    if nu:
        shocks *= np.sqrt((nu - 2) / rng.chisquare(nu, (days, count, 1, 1)))
    q, variance = np.tile(target, (count, 1, 1)), np.ones((count, size))
    returns = np.empty((count, days, size))
    for day in range(days):
        z = (np.linalg.cholesky(unit(q)) @ shocks[day])[..., 0]
        returns[:, day] = np.sqrt(variance) * z
        variance = 0.03 + 0.08 * returns[:, day] ** 2 + 0.89 * variance
        x = z * np.sqrt(np.diagonal(q, axis1=1, axis2=2)) if corrected else z
        n = np.minimum(x, 0)
        news = a * x[:, :, None] * x[:, None] + g * (n[:, :, None] * n[:, None] - falls)
        q = (1 - a - b) * target + news + b * q
    index, names = pd.bdate_range("2005-01-03", periods=days), [f"s{i:03}" for i in range(size)]
    tables = [pd.DataFrame(one, index, names) for one in returns]
    return tables if samples else tables[0]


def correlations(z, target, a=0.0, b=0.0, g=0.0, corrected=False):
    """For each day and the next. A missing day's news is its expectation under the target."""
    filled, unseen = z.copy(), np.zeros((len(z), *target.shape))
    for day, missing in enumerate(np.isnan(z)):
        if missing.any():
            slopes = np.linalg.solve(target[~missing][:, ~missing], target[~missing][:, missing]).T
            filled[day, missing] = slopes @ z[day, ~missing]
            left = target[missing][:, missing] - slopes @ target[~missing][:, missing]
            unseen[day][np.ix_(missing, missing)] = left
    n = np.minimum(filled, 0)
    falls = n[:, :, None] * n[:, None] + unseen / 2
    path, mean_falls = [target], falls.mean(axis=0)
    for day, x in enumerate(filled):
        x = x * np.sqrt(path[-1].diagonal()) if corrected else x
        news = a * (np.outer(x, x) + unseen[day]) + g * (falls[day] - mean_falls)
        path.append((1 - a - b) * target + news + b * path[-1])
    return unit(np.array(path))


def loglik(z, volatility, path, nu=None):
    total = 0.0
    for shocks, scales, matrix in zip(z, volatility, path, strict=False):
        if (seen := ~np.isnan(shocks)).any():
            matrix = matrix[seen][:, seen]
            if nu:
                total += stats.multivariate_t.logpdf(shocks[seen], None, matrix * (1 - 2 / nu), nu)
            else:
                total += stats.multivariate_normal.logpdf(shocks[seen], None, matrix)
            total -= np.log(scales[seen]).sum()
    return total
