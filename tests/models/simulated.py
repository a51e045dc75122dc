"""The processes written out plainly, as answers that owe nothing to volfit's formulas."""

import numpy as np
import pandas as pd
from scipy import stats

import volfit

SWITCHING = {"mu": 0.05, "omega1": 0.05, "alpha1": 0.04, "gamma1": 0.1, "beta1": 0.75}
SWITCHING |= {"omega2": 0.4, "alpha2": 0.05, "gamma2": 0.1, "beta2": 0.8}
SWITCHING |= {"p12": 0.005, "p21": 0.01, "nu": 8.0}
GAS = {"mu": 0.05, "omega": 0.005, "alpha": 0.09, "gamma": 0.04, "beta": 0.97, "nu": 6.0}
_SHORT = {"mu": 0.05, "alpha": 0.04, "gamma": 0.1, "beta": 0.8}
REALISED = _SHORT | {"omega": 0.2, "theta": 0.75, "w2": 4.0}
DRIVEN = _SHORT | {"m": 0.1, "theta": -0.8, "w1": 2.0, "w2": 5.0}
PUBLICATION_LAG = 20


def t_shocks(random, nu, size):
    return random.standard_t(nu, size) * np.sqrt((nu - 2) / nu)


def by_regime(params, name):
    return np.array([params[key] for k in "123" if (key := name + k) in params])


def switching(random, days, count, p=SWITCHING):
    """Returns and regimes, each [sample, day], from a chain that is drawn outright."""
    omega, alpha, gamma, beta = (by_regime(p, n) for n in ("omega", "alpha", "gamma", "beta"))
    h, leaving = np.ones((count, 2)), np.array([p["p12"], p["p21"]])
    regime, found = (random.random(count) < leaving[0] / leaving.sum()).astype(int), []
    for z in t_shocks(random, p["nu"], (days + 200, count)):
        e = (np.sqrt(h[np.arange(count), regime]) * z)[:, None]
        found.append((p["mu"] + e[:, 0], regime + 1))
        h = omega + (alpha + gamma * (e < 0)) * e**2 + beta * h
        regime = regime ^ (random.random(count) < leaving[regime])
    return np.transpose(found[200:], (1, 2, 0))


def hamilton(returns, p):
    """GJR-t regimes from their stationary start: each day's densities, and the chain."""
    omega, alpha, gamma, beta = (by_regime(p, n) for n in ("omega", "alpha", "gamma", "beta"))
    numbers = range(1, len(omega) + 1)
    chain = np.array([[p[f"p{i}{j}"] for j in numbers] for i in numbers])
    e, h = np.asarray(returns) - p.get("mu", 0), [omega / (1 - alpha - gamma / 2 - beta)]
    for x in e[:-1]:
        h.append(omega + (alpha + gamma * (x < 0)) * x**2 + beta * h[-1])
    scales = np.sqrt(np.array(h[1:]) * (p["nu"] - 2) / p["nu"])
    return stats.t.pdf(e[1:, None], p["nu"], scale=scales), chain


def gas(random, days, count, p=GAS):
    level, found = np.zeros(count), []
    for z in t_shocks(random, p["nu"], (days + 200, count)):
        found.append(p["mu"] + np.exp(level / 2) * z)
        score = (p["nu"] + 1) * z**2 / (p["nu"] - 2 + z**2) - 1
        leverage = p["gamma"] * np.sign(-z) * (score + 1)
        level = p["omega"] + p["alpha"] * score + leverage + p["beta"] * level
    return np.transpose(found[200:])


def beta_weights(count, w1, w2):
    weights = stats.beta.pdf(np.arange(1, count + 1) / (count + 1), w1, w2)
    return weights / weights.sum()


def _short(p, short, z):
    growth = (p["alpha"] + p["gamma"] * (z < 0)) * z**2 + p["beta"]
    return 1 - p["alpha"] - p["gamma"] / 2 - p["beta"] + growth * short


def on_realised(random, days, count, p=REALISED):
    daily = beta_weights(12, 1, p["w2"]).repeat(22)[::-1] / 22
    e, short = np.ones((days + 1000, count)), 1.0
    for day in range(daily.size, len(e)):
        long = p["omega"] + p["theta"] * daily @ e[day - daily.size : day] ** 2
        e[day] = np.sqrt(short * long) * (z := random.standard_normal(count))
        short = _short(p, short, z)
    return p["mu"] + e[1000:].T


def driven(random, days, count, p=DRIVEN):
    """A table of returns, and their monthly driver, dated on the first as statistics often are."""
    index = pd.bdate_range("2001-01-02", periods=days)
    months = pd.date_range("1999-01-01", index[-1], freq="MS")
    figures = pd.Series(random.standard_normal(len(months)), months).ewm(alpha=0.3).mean() * 2
    released = months + pd.offsets.MonthEnd() + pd.Timedelta(days=PUBLICATION_LAG)
    pushes = np.convolve(figures, beta_weights(12, p["w1"], p["w2"]))
    short, found = 1.0, []
    for long in np.exp(p["m"] + p["theta"] * pushes[released.searchsorted(index) - 1]):
        found.append(p["mu"] + np.sqrt(short * long) * (z := random.standard_normal(count)))
        short = _short(p, short, z)
    return pd.DataFrame(found, index), figures.rename("macro")


def with_driver(figures, publication_lag=PUBLICATION_LAG):
    regressors = [volfit.Regressor(figures, lag=1)]
    return {
        "vol": "garchmidas",
        "publication_lag": publication_lag,
        "variance_regressors": regressors,
    }
