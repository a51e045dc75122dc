"""DCC with its margins against multigarch and multiarch, which must be installed.

Run as `python -m benchmarks.multivariate`, it judges accuracy instead: the estimates and errors on
simulated returns, and the forecasts by their minimum-variance portfolios out of sample.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

import volfit
from benchmarks.reference import FOLDER
from benchmarks.timing import best_of
from tests.multivariate.simulated import equal, simulate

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


def recovery(samples: int = 400) -> Iterator[str]:
    usual = {"a": 0.04, "b": 0.93}
    for size, settings, truth in (
        (3, {}, usual),
        (10, {"likelihood": "composite"}, usual),
        (3, {"correlation": "cdcc"}, usual | {"corrected": True}),
        (4, {"correlation": "adcc"}, {"a": 0.02, "b": 0.92, "g": 0.05}),
        (3, {"shocks": "t"}, usual | {"nu": 7}),
    ):
        tables = simulate(equal(size, 0.5), 2000, samples=samples, **truth)
        fits = (volfit.fit_multivariate(table, **settings) for table in tables)
        pairs = [(fit.params, fit.std_errors()) for fit in fits]
        params, errors = map(pd.DataFrame, zip(*pairs, strict=True))
        covered = (params - pd.Series(truth)[params.columns]).abs() < 1.96 * errors
        figures = {"mean": params.mean(), "error / spread": errors.mean() / params.std()}
        yield f"{size} series, {settings}:\n{pd.DataFrame(figures | {'covered': covered.mean()})}"


if __name__ == "__main__":
    print(*recovery(), sep="\n")
    everything = stocks()
    for step in (16, 1):
        some = everything.iloc[:, ::step]
        found = ", ".join(f"{name} {x:.2f}%" for name, x in minimum_variance(some).items())
        print(f"{some.shape[1]} stocks: {found}", flush=True)
