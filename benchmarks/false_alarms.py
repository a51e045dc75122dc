"""How often backtests warn of, or reject, a right model and some wrong ones, in Markdown.

    python -m benchmarks.false_alarms [RUNS]

The returns are GARCH(1,1) with t(6) shocks. VaR is at 99% and ES at 97.5%.
"""

import sys
from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy import stats

from volfit.backtesting import Backtest, Comparison, SeriesBacktest
from volfit.risk import RiskSpec
from volfit.risk.backtests import backtest_table

LENGTHS, BURN_IN = (25, 250, 1000, 2500), 300
TRUE, NORMAL = stats.t(6, scale=np.sqrt(4 / 6)), stats.norm()
MODELS: dict[str, tuple[Callable, object]] = {
    "Right": (lambda volatility: volatility, TRUE),
    "Volatility 15% too low": (lambda volatility: 0.85 * volatility, TRUE),
    "Volatility 30% too low": (lambda volatility: 0.7 * volatility, TRUE),
    "Volatility 30% too high": (lambda volatility: 1.3 * volatility, TRUE),
    "Normal shocks": (lambda volatility: volatility, NORMAL),
    "Constant volatility": (np.ones_like, TRUE),
    "VaR ten times too high": (lambda volatility: 10 * volatility, TRUE),
    "Losses beyond VaR five times the model's": (lambda volatility: volatility, TRUE),
}
TAILS = {d: (d.ppf(0.99), d.ppf(0.975), d.expect(lb=d.ppf(0.975)) / 0.025) for d in (TRUE, NORMAL)}


def garch(days: int, runs: int) -> tuple[np.ndarray, np.ndarray]:
    shocks = TRUE.rvs((BURN_IN + days, runs), random_state=days)
    variance = np.ones_like(shocks)
    for day in range(1, len(shocks)):
        variance[day] = 0.02 + (0.09 * shocks[day - 1] ** 2 + 0.89) * variance[day - 1]
    return (np.sqrt(variance) * shocks)[BURN_IN:].T, np.sqrt(variance)[BURN_IN:].T


def tested(returns: np.ndarray, volatility: np.ndarray, model: str, side: str) -> Comparison:
    forecast, shocks = MODELS[model]
    scale, pnl = forecast(volatility), returns if side == "long" else -returns
    var, es_var, es = np.outer(TAILS[shocks], scale)
    if model.startswith("Losses beyond"):
        pnl = np.where(-pnl > var, 5 * pnl, pnl)
    tests = backtest_table(
        pnl, var, es=es, es_level=0.975, es_var=es_var, pit=shocks.cdf(pnl / scale)
    )
    spec = RiskSpec(side=side)
    forecasts = pd.DataFrame({"var": var, "es": es, "es_var": es_var, "realised": -spec.sign * pnl})
    main = Backtest.of("", model, spec, None, forecasts, tests)
    return Comparison({model: main}, {}, None, None)


def judged(name: str, *sides: Comparison) -> dict[str, bool]:
    status = SeriesBacktest.of("", "", (), sides).status
    return {name: status != "ok", f"{name}: rejected": status == "rejected"}


def rates(days: int, runs: int) -> pd.Series:
    rows = []
    for run, path in enumerate(zip(*garch(days, runs), strict=True)):
        long, short = (tested(*path, "Right", side) for side in ("long", "short"))
        row = {f"`{test}`": p < 0.05 for test, p in long.main.tests["p_value"].items()}
        row |= judged("Right, one side", long) | judged("Right, two sides", long, short)
        for model in list(MODELS)[1:] if run < runs // 5 else ():
            row |= judged(model, tested(*path, model, "long"))
        rows.append(row)
    return pd.DataFrame(rows, dtype=float).mean()


if __name__ == "__main__":
    runs = int(sys.argv[1]) if sys.argv[1:] else 1000
    shares = pd.concat({days: rates(days, runs) for days in LENGTHS}, axis=1)
    print("| |" + "".join(f" {days:,} days |" for days in LENGTHS))
    print("| --- |" + " ---: |" * len(LENGTHS))
    for name, row in shares.dropna().iterrows():
        cells = [f"{share:.1%}" for share in row]
        if (rejected := f"{name}: rejected") in shares.index:
            cells = [f"{a} ({b:.1%})" for a, b in zip(cells, shares.loc[rejected], strict=True)]
        if not name.endswith("rejected"):
            print(f"| {name} | {' | '.join(cells)} |")
