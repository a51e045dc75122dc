"""How often the 99% VaR is breached out of sample on real series, as Markdown tables.

    python -m benchmarks.coverage PANELS [--others]

PANELS is the folder of the public price panels. The first table tries several models on the stock
indices and the floating currencies. `--others` tries GJR-t on every other panel, uncleaned.
"""

import argparse
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import volfit

DAYS, WINDOW, FEWEST_FORECASTS = 3500, 1000, 250
TIED_TO_THE_EURO = ["BGN", "CYP", "DKK", "EEK", "HRK", "LTL", "LVL", "MTL", "SIT", "SKK"]
GJR_T = {"vol": "gjr", "dist": "t"}
SETTINGS = {
    "**GJR-t, FHS**": GJR_T,
    "GJR-t, FHS, short side": GJR_T | {"side": "short"},
    "GJR-t, FHS, ten days": GJR_T | {"horizon": 10},
    "GJR-t, FHS, ten days, short side": GJR_T | {"horizon": 10, "side": "short"},
    "GJR-t, Pareto tail": GJR_T | {"method": "gpd"},
    "GJR-t, fitted distribution": GJR_T | {"method": "parametric"},
    "GARCH-normal, FHS": {},
    "GARCH-normal, fitted distribution": {"method": "parametric"},
    "EWMA, FHS": {"vol": "ewma", "mean": "zero"},
    "EWMA, normal": {"vol": "ewma", "mean": "zero", "method": "parametric"},
}
OTHERS = {  # by title: the files, their kind, and the step through their columns
    "Dow Jones stocks": (["dji30_logret"], "log_return", 1),
    "FTSE 100 stocks, every third": (["ftse100_prices"], "price", 3),
    "S&P 500 stocks with splits, every tenth": (["sp500_452_unadjusted_prices"], "price", 10),
    "US yields (falls), every third": (["usd_zero_yields"], "level", 3),
    "Oil, gas and gold": (["energy_prices", "gold_prices"], "price", 1),
    "Cryptocurrencies": (["crypto_2018_prices"], "price", 1),
    "Nepalese stocks, every sixth": (["nepse_prices"], "price", 6),
}


def series_in(panels: Path, file: str, kind: str = "price") -> Iterator[pd.Series]:
    """The last days of each series that is long enough to test."""
    for _, column in volfit.read_returns(panels / f"{file}.csv", kind=kind).items():
        if column.count() >= WINDOW + FEWEST_FORECASTS:
            yield column.dropna().iloc[-DAYS:]


def indices_and_currencies(panels: Path) -> list[pd.Series]:
    currencies = series_in(panels, "ecb_fx_prices")
    floating = [series for series in currencies if series.name not in TIED_TO_THE_EURO]
    return [*series_in(panels, "indices_prices"), *floating]


def coverage(series: Iterable[pd.Series], **settings: Any) -> dict[str, float]:
    results = [volfit.backtest(one, window=WINDOW, **settings) for one in series]
    days = sum(result.days for result in results)
    return {
        "series": len(results),
        "days": days,
        "breach_rate": sum(result.breaches for result in results) / days,
        "pass_kupiec": float(np.mean([result.kupiec_p >= 0.05 for result in results])),
        "red": sum(result.zone == "red" for result in results),
    }


def print_table(subject: str, rows: Iterable[tuple[str, dict[str, float]]]) -> None:
    print(f"| {subject} | Series | Days | Breach rate | Pass Kupiec | Red zone |")
    print("| --- |" + " ---: |" * 5)
    for title, row in rows:
        figures = "{series} | {days:,} | {breach_rate:.2%} | {pass_kupiec:.0%} | {red}"
        print(f"| {title} | {figures.format(**row)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("panels", type=Path)
    parser.add_argument("--others", action="store_true")
    given = parser.parse_args()
    if not given.others:
        series = indices_and_currencies(given.panels)
        print_table("Model", ((t, coverage(series, **own)) for t, own in SETTINGS.items()))
        return
    groups = {
        title: [one for file in files for one in series_in(given.panels, file, kind)][::step]
        for title, (files, kind, step) in OTHERS.items()
    }
    print_table("Panel", ((title, coverage(group, **GJR_T)) for title, group in groups.items()))


if __name__ == "__main__":
    main()
