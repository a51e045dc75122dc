"""Daily-refit backtests against the same loops over arch, or over its nearest model.

Run as a module, it says how closely the volatility agrees with fresh fits' on the reference data.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from arch import arch_model
from arch.data import sp500

import volfit
from benchmarks import reference
from benchmarks.timing import best_of
from volfit import Model

WINDOW, DAYS = 1000, 3020
_ARCH_STEP = 10  # arch's loop starts afresh each day, so every tenth is timed and stands for ten
_FRESH_STEP = 4  # days between those that are checked


@dataclass(frozen=True)
class Case:
    model: Model
    in_arch: dict[str, Any]
    nearest: str = ""  # what arch fits, if it lacks the model
    expanding: bool = False

    def backtest(self, series: pd.Series) -> pd.DataFrame:
        return volfit.backtest(
            series, self.model, window=WINDOW, expanding=self.expanding
        ).forecasts

    def windows(self, series: pd.Series, step: int = 1) -> Iterator[np.ndarray]:
        values = series.to_numpy()
        for end in range(WINDOW, len(values), step):
            yield values[0 if self.expanding else end - WINDOW : end]


_AR = {"mean": "AR", "lags": 1}
CASES = {
    "GARCH-normal": Case(Model(), {}),
    "GJR-t": Case(Model("gjr", "t"), {"o": 1}),
    "GJR-t, expanding": Case(Model("gjr", "t"), {"o": 1}, expanding=True),
    "AR(1)-GJR-t": Case(Model("gjr", "t", "arma", ar=1), {"o": 1, **_AR}),
    "ARMA(1,1)-GJR-t": Case(Model("gjr", "t", "arma"), {"o": 1, **_AR}, "AR(1)-GJR-t"),
    "GARCH(2,2)-t": Case(Model(dist="t", p=2, q=2), {"p": 2, "q": 2}),
    "NGARCH-t": Case(Model("ngarch", "t"), {"o": 1}, "GJR-t"),
    "component GARCH-t": Case(Model("cgarch", "t"), {"p": 2, "q": 2}, "GARCH(2,2)-t"),
}


def returns() -> pd.Series:
    """In percent, which arch needs."""
    return 100 * np.log(sp500.load()["Adj Close"]).diff().iloc[-WINDOW - DAYS :]


def loop_over_arch(series: pd.Series, case: Case, step: int) -> list[float]:
    """Each day's 99% VaR by filtered historical simulation."""
    figures = []
    for window in case.windows(series, step):
        model = arch_model(window, dist=case.model.dist, **case.in_arch)
        fit = model.fit(disp="off", show_warning=False)
        ahead, edge = fit.forecast(), np.nanquantile(fit.std_resid, 0.01, method="weibull")
        figures.append(-ahead.mean.iloc[-1, 0] - np.sqrt(ahead.variance.iloc[-1, 0]) * edge)
    return figures


def measure() -> Iterator[tuple[str, float, float]]:
    series = returns()
    for title, case in CASES.items():
        ours = best_of(partial(case.backtest, series))
        peer = _ARCH_STEP * best_of(partial(loop_over_arch, series, case, _ARCH_STEP), 1)
        name = f"arch's nearest, {case.nearest}" if case.nearest else "arch"
        yield f"Backtest of {DAYS:,} daily refits, {title}, against {name}", ours, peer


def differences(series: pd.Series, case: Case) -> np.ndarray:
    """Between a day's volatility and a fresh fit's, as a share of it."""
    windows = case.windows(series, _FRESH_STEP)
    fresh = [volfit.fit(window, case.model).next_volatility for window in windows]
    return np.abs(case.backtest(series)["volatility"].to_numpy()[::_FRESH_STEP] / fresh - 1)


if __name__ == "__main__":
    sample = [*map(pd.Series, reference.windows(30, (WINDOW + 600,), 77, reference.LONG_PANELS))]
    kinked = {f"{vol.upper()}-t": Case(Model(vol, "t"), {}) for vol in ("egarch", "aparch")}
    for title, case in (CASES | kinked).items():
        found = np.concatenate([differences(series, case) for series in sample])
        print(
            f"{title}: within 0.1% of a fresh fit on {np.mean(found <= 1e-3):.2%} of "
            f"{found.size:,} days, and over 10% from it on {np.sum(found > 0.1)}",
            flush=True,
        )
