"""DCC with its margins against multigarch and multiarch, which must be installed.

Run as `python -m benchmarks.multivariate`, it judges the forecasts instead: by the volatility of
their minimum-variance portfolios, out of sample.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

import volfit
from benchmarks.reference import FOLDER
from benchmarks.timing import best_of

WINDOW, HELD = 1260, 21


def stocks() -> pd.DataFrame:
    path = FOLDER / "large" / "us_stocks_468_logret.csv.gz"
    return pd.read_csv(path, index_col=0, parse_dates=True)


def measure() -> Iterator[tuple[str, float, float]]:
    import multiarch
    import multigarch

    returns = stocks().iloc[-2500:]

    def ours(size: int, likelihood: str) -> float:
        table = returns.iloc[:, :size]
        fit = partial(volfit.fit_multivariate, table, correlation="dcc", likelihood=likelihood)
        return best_of(lambda: fit().covariance(), 5)

    for size in (100, 468):
        seconds, values = ours(size, "composite"), returns.to_numpy()[:, :size]
        for lean in (False, True):
            peer = multigarch.DCC(n_jobs=1, mean="constant", method="cl", low_memory=lean)
            work = f"Composite DCC of {size} series, against multigarch"
            theirs = best_of(partial(peer.fit, values), 2)
            yield f"{work} with low_memory" if lean else work, seconds, theirs
    theirs = best_of(lambda: multiarch.DCC(returns.iloc[:, :30]).fit(se=None), 2)
    yield "Full DCC of 30 series, against multiarch", ours(30, "full"), theirs


def minimum_variance(returns: pd.DataFrame, correlations=("blend", "dcc")) -> dict[str, float]:
    """Each forecast's yearly volatility, with everything refitted before each holding period."""
    earned = defaultdict(list)
    for day in range(WINDOW, len(returns) - HELD + 1, HELD):
        past = returns.iloc[day - WINDOW : day]
        fits = volfit.fit_panel(past)
        matrices = {"sample": np.cov(past.to_numpy().T)}
        for name in correlations:
            matrices[name] = volfit.fit_multivariate(fits, correlation=name).covariance(HELD)
        for name, matrix in matrices.items():
            weights = np.linalg.solve(matrix, np.ones(len(matrix)))
            earned[name] += list(
                returns.iloc[day : day + HELD].to_numpy() @ weights / weights.sum()
            )
    return {name: float(np.std(days) * np.sqrt(252)) for name, days in earned.items()}


if __name__ == "__main__":
    everything = stocks()
    for step in (16, 8, 4, 1):
        some = everything.iloc[:, ::step]
        found = ", ".join(f"{name} {x:.2f}%" for name, x in minimum_variance(some).items())
        print(f"{some.shape[1]} stocks: {found}", flush=True)
