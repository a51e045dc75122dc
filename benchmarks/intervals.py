"""How often the default 95% intervals hold the truth, as a Markdown table.

    python -m benchmarks.intervals [RUNS]

The returns are 1,000 days of GARCH(1,1). A withheld interval counts as a miss. The last column is
how often the ratio test at 5% finds an asymmetry that is not there.
"""

import sys

import numpy as np
import pandas as pd

import volfit
from volfit.distributions import DISTRIBUTIONS
from volfit.parameters import Theta

DAYS, BURN_IN = 1000, 500
MU, OMEGA, ALPHA, BETA = 0.05, 0.03, 0.08, 0.89
TRUTH = {
    "alpha": ALPHA,
    "beta": BETA,
    "half_life": np.log(0.5) / np.log(ALPHA + BETA),
    "long_run_volatility": np.sqrt(OMEGA / (1 - ALPHA - BETA)),
    "mu": MU,
    "expected_return": MU,
}
SKEWED_T = DISTRIBUTIONS["skewt"]
SHOCKS = {
    "normal": lambda rng, size: rng.normal(size=size),
    "t(5)": lambda rng, size: rng.standard_t(5, size) * np.sqrt(3 / 5),
    "skewed t(5, -0.4)": lambda rng, size: SKEWED_T.quantile(
        Theta(nu=5, skew=-0.4), rng.random(size)
    ),
    "minus chi-squared(5)": lambda rng, size: (5 - rng.chisquare(5, size)) / np.sqrt(10),
}


def garch(shocks: np.ndarray) -> np.ndarray:
    """A row of returns for each column of shocks."""
    variance, returns = np.ones(shocks.shape[1]), np.empty_like(shocks)
    for day, z in enumerate(shocks):
        returns[day] = MU + np.sqrt(variance) * z
        variance = OMEGA + (ALPHA * z**2 + BETA) * variance
    return returns[BURN_IN:].T


def outcomes(returns: np.ndarray, dist: str) -> dict[str, bool]:
    fit = volfit.fit(returns, dist=dist)
    ends = {name: fit.interval(name) for name in TRUTH}
    covered = {name: low <= TRUTH[name] <= high for name, (low, high) in ends.items()}
    wider = volfit.fit(returns, vol="gjr", dist=dist)
    rejects = wider.loglik > fit.loglik and wider.likelihood_ratio(fit).p_value < 0.05
    return covered | {"false asymmetry": rejects}


if __name__ == "__main__":
    runs = int(sys.argv[1]) if sys.argv[1:] else 400
    print("| Shocks | `dist` |" + "".join(f" `{name}` |" for name in TRUTH) + " False asymmetry |")
    print("| --- | --- |" + " ---: |" * (len(TRUTH) + 1))
    for name, draw in SHOCKS.items():
        paths = garch(draw(np.random.default_rng(0), (BURN_IN + DAYS, runs)))
        for dist in ("normal", "t"):
            shares = pd.DataFrame(outcomes(path, dist) for path in paths).mean()
            print(f"| {name} | {dist} |" + "".join(f" {s:.1%} |" for s in shares), flush=True)
