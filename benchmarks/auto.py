"""`vol: auto` out of sample beside GJR-t and EWMA, and its time beside arch's.

`python -m benchmarks.auto [set ...]` prints the accuracy. The recipe was chosen on every other
series of each set, starting with the first, and on stocks that are not in these sets. These
figures are of the rest.
"""

import sys
from collections.abc import Iterator
from functools import cache, partial

import numpy as np
import pandas as pd
from arch import arch_model

import volfit
from benchmarks.long_memory import seconds, volfit_fit
from benchmarks.reference import FOLDER
from volfit.backtesting.entry import comparisons
from volfit.fitting.pooling import factors
from volfit.fitting.specification.sample import specify
from volfit.options.backtest import Design
from volfit.risk import RiskSpec

Series = dict[str, tuple[pd.Series, pd.Series | None]]  # the returns, and a measure
WINDOW, REFIT, FEWEST = 1500, 250, 2200
_CURRENCIES = "USD JPY GBP SEK NOK AUD CAD NZD PLN HUF ZAR KRW SGD CZK MXN BRL"


def ranges() -> Series:
    found = {}
    bars = pd.read_csv(FOLDER / "bars" / "ohlc.csv.gz", index_col="date", parse_dates=True)
    for name, own in bars.groupby("symbol"):
        before = own["close"].shift()
        width = np.log(np.maximum(own["high"], before) / np.minimum(own["low"], before))
        found[name] = np.log(own["close"] / before).iloc[1:], width.iloc[1:] ** 2
    return found


@cache
def realised() -> Series:
    path = FOLDER / "realised" / "oxford_man_31.csv.gz"
    table = pd.read_csv(path, parse_dates=["date"]).dropna(subset="ret")
    table = table.drop_duplicates(["symbol", "date"]).set_index("date")
    return {name: (own["ret"], own["rv"]) for name, own in table.groupby("symbol")}


def stocks() -> Series:
    path = FOLDER / "large" / "us_stocks_468_logret.csv.gz"
    table = pd.read_csv(path, index_col=0, parse_dates=True)
    return {name: (table[name], None) for name in table.columns[1::6]}


def currencies() -> Series:
    table = pd.read_csv(FOLDER / "panels" / "ecb_fx_prices.csv", index_col=0, parse_dates=True)
    return {n: (np.log(table[n].dropna()).diff().dropna(), None) for n in _CURRENCIES.split()}


def indices() -> Series:
    return {name: (returns, None) for name, (returns, _) in realised().items()}


SETS = {each.__name__: each for each in (ranges, realised, stocks, indices, currencies)}


def scores(series: Series, horizon: int, pool: bool = False) -> pd.DataFrame:
    """A row per series: QLIKE, both tails' 99% quantile loss, and the long side's Kupiec test."""
    design = Design(WINDOW, REFIT, horizon=horizon)
    specs = [RiskSpec(0.99, 0.975, horizon, side) for side in ("long", "short")]
    pooled, rows = factors([returns for returns, _ in series.values()]), {}
    for (name, (returns, measure)), factor in zip(series.items(), pooled, strict=True):
        models = {"auto": volfit.Model("auto"), "gjr": volfit.Model("gjr", "t")}
        models |= {"pooled": volfit.Model("auto", pool=True)} if pool else {}
        measures = {"realised": measure, "pool": factor}
        candidates = {label: specify(model, (), (), measures) for label, model in models.items()}
        long, short = (each.table for each in comparisons(returns, candidates, design, specs))
        loss = long["quantile_loss"] + short["quantile_loss"]
        gain = long.at["EWMA", "qlike"] - long["qlike"]
        figures = {"gain": gain, "loss": loss / loss["EWMA"], "kupiec": long["kupiec_p"]}
        rows[name] = pd.concat(figures)
    return pd.DataFrame(rows).T


def accuracy(name: str) -> Iterator[str]:
    held_out = {n: own for n, own in [*SETS[name]().items()][1::2] if len(own[0]) >= FEWEST}
    on_closes = next(iter(held_out.values()))[1] is None
    for horizon in (1, 10, 22):
        table = scores(held_out, horizon, on_closes and horizon == 1)
        # The day that the franc left its peg would outweigh all else in a mean of QLIKE.
        gain, loss = table["gain"], table["loss"].mean()
        usual = gain[~gain.index.str.contains("CHF")].mean()
        for model in gain.columns.difference(["gjr", "EWMA"]):
            yield (
                f"| {len(table)} {name} | {model} | {horizon} | {usual[model]:.3f} | "
                f"{usual['gjr']:.3f} | {usual[model] / usual['gjr']:.2f} | "
                f"{(gain[model] > gain['gjr']).mean():.0%} | {loss[model]:.3f} | {loss['gjr']:.3f} "
                f"| {(table['kupiec'][model] > 0.05).mean():.0%} |"
            )


def _in_arch(returns: pd.Series) -> pd.Series:
    return arch_model(returns, o=1, dist="t").fit(disp="off").std_err


def measure() -> Iterator[tuple[str, float, float]]:
    series = [*ranges().values()][1::4]
    for days in (2_500, 5_000):
        latest = [(100 * returns.iloc[-days:], 1e4 * own.iloc[-days:]) for returns, own in series]
        theirs = float(np.mean([seconds(partial(_in_arch, returns)) for returns, _ in latest]))
        for title, is_measured in ("on closes", False), ("with ranges", True):
            ours = [
                seconds(partial(volfit_fit, r, vol="auto", realised=x if is_measured else None))
                for r, x in latest
            ]
            yield f"auto {title}, {days:,} days, against GJR-t", float(np.mean(ours)), theirs


if __name__ == "__main__":
    print("| Series | Model | Days | Gain | GJR-t's | Ratio | Beats it | Loss | GJR-t's | Kupiec |")
    for chosen in sys.argv[1:] or SETS:
        for line in accuracy(chosen):
            print(line, flush=True)
