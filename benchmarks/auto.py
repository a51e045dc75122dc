"""`vol: auto` out of sample beside GJR-t and EWMA, and its time beside arch's.

`python -m benchmarks.auto [set ...]` prints the accuracy. Of each set in `HALVED`, every other
series, starting with the first, is for tuning the recipe, and these figures are of the rest. The
sets in `FRESH` are a last check, and never for tuning.
"""

import sys
from collections.abc import Iterator
from functools import cache, partial

import numpy as np
import pandas as pd
from arch import arch_model
from arch.univariate import StudentsT

import volfit
from benchmarks.long_memory import seconds, volfit_fit
from benchmarks.reference import FOLDER
from volfit.backtesting.entry import comparisons
from volfit.fitting.pooling import factors
from volfit.fitting.specification.sample import specify
from volfit.options.backtest import Design
from volfit.risk import RiskSpec
from volfit.risk.backtests import qlike

Series = dict[str, tuple[pd.Series, pd.Series | None]]  # the returns, and a measure
WINDOW, REFIT, FEWEST = 1500, 250, 2200
_CURRENCIES = "USD JPY GBP SEK NOK AUD CAD NZD PLN HUF ZAR KRW SGD CZK MXN BRL"
_OTHER_CURRENCIES = "CNY HKD IDR ILS INR MYR PHP RON RUB SKK THB TRY"  # none is pegged to the euro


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


def _table(name: str) -> pd.DataFrame:
    return pd.read_csv(FOLDER / name, index_col=0, parse_dates=True)


def _of_returns(table: pd.DataFrame) -> Series:
    return {name: (own.dropna(), None) for name, own in table.items()}


def _of_prices(table: pd.DataFrame) -> Series:
    return {name: (np.log(own[own > 0]).diff().dropna(), None) for name, own in table.items()}


def stocks() -> Series:
    return _of_returns(_table("large/us_stocks_468_logret.csv.gz").iloc[:, 1::6])


def currencies() -> Series:
    return _of_prices(_table("panels/ecb_fx_prices.csv")[_CURRENCIES.split()])


def indices() -> Series:
    return {name: (returns, None) for name, (returns, _) in realised().items()}


def other_stocks() -> Series:
    return _of_returns(_table("large/us_stocks_468_logret.csv.gz").iloc[:, 4::12])


def dow() -> Series:
    return _of_returns(_table("panels/dji30_logret.csv"))


def dow_realised() -> Series:
    returns, rv = (_table(f"realised/dow30_{name}.csv.gz") for name in ("returns", "rv5"))
    return {
        name: (np.log1p(own.dropna() / 100), rv[name].where(rv[name] > 0) / 1e4)
        for name, own in returns.items()
    }


def ftse() -> Series:
    return _of_prices(_table("panels/ftse100_prices.csv").iloc[:, ::3])


def early_indices() -> Series:
    """They end where `indices` begin."""
    return _of_prices(_table("panels/indices_prices.csv").drop(columns="VIX")[:"1999"])


def other_currencies() -> Series:
    return _of_prices(_table("panels/ecb_fx_prices.csv")[_OTHER_CURRENCIES.split()])


def commodities() -> Series:
    gold = _table("panels/gold_prices.csv")["1979":]  # its first rows are not daily
    return _of_prices(gold) | _of_prices(_table("panels/energy_prices.csv"))


def bitcoin() -> Series:
    return _of_prices(pd.read_csv(FOLDER / "panels" / "crypto_2018_prices.csv")[["BTC"]])


HALVED = (ranges, realised, stocks, indices, currencies)
FRESH = (
    dow_realised,
    other_stocks,
    dow,
    ftse,
    early_indices,
    other_currencies,
    commodities,
    bitcoin,
)
SETS = {each.__name__: each for each in HALVED + FRESH}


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


def reported(name: str) -> Series:
    series = [*SETS[name]().items()][slice(1, None, 2) if SETS[name] in HALVED else slice(None)]
    return {n: own for n, own in series if len(own[0]) >= FEWEST}


def over_starts(name: str, horizon: int = 22) -> str:
    """Where long periods happen to begin decides how they cut a crash, so every other is tried."""
    series = reported(name)
    tables = (
        scores({n: (returns.iloc[start:], x) for n, (returns, x) in series.items()}, horizon)
        for start in range(0, horizon, 2)
    )
    means = pd.DataFrame([table.mean() for table in tables])
    gain, loss, lead = means["gain"], means["loss"], means["gain", "auto"] - means["gain", "gjr"]
    return (
        f"{name}, {horizon} days, over {len(means)} starts: gain {gain['auto'].mean():.3f}, "
        f"{gain['gjr'].mean():.3f}; loss {loss['auto'].mean():.3f}, {loss['gjr'].mean():.3f}; "
        f"lead from {lead.min():.3f} to {lead.max():.3f}"
    )


def accuracy(name: str) -> Iterator[str]:
    held_out = reported(name)
    is_pool = len(held_out) > 1 and all(measure is None for _, measure in held_out.values())
    for horizon in (1, 10, 22):
        table = scores(held_out, horizon, is_pool and horizon == 1)
        # The day that the franc left its peg would outweigh all else in a mean of QLIKE.
        gain, loss = table["gain"], table["loss"].mean()
        usual = gain[~gain.index.str.contains("CHF")].mean()
        for model in gain.columns.difference(["gjr", "EWMA"]):
            cells = (
                f"{len(table)} {name}{', pooled' if model == 'pooled' else ''}",
                str(horizon),
                f"{usual[model]:.3f}, {usual['gjr']:.3f}",
                f"{usual[model] / usual['gjr']:.2f}" if usual[[model, "gjr"]].min() > 0 else "",
                f"{gain[model].median():.3f}, {gain['gjr'].median():.3f}",
                f"{(gain[model] > gain['gjr']).mean():.0%}",
                f"{loss[model]:.3f}, {loss['gjr']:.3f}",
                f"{(table['kupiec'][model] > 0.05).mean():.0%}",
            )
            yield f"| {' | '.join(cells)} |"


def on_a_true_gjr(paths: int = 8, days: int = 4000) -> str:
    """Each forecast's QLIKE less the true variance's, from the least to the most of six truths."""
    models = {"auto": {"vol": "auto"}, "GJR-t": {"vol": "gjr", "dist": "t"}}
    models |= {"EWMA": {"vol": "ewma", "mean": "zero"}}
    random, dates, rows = np.random.default_rng(0), pd.bdate_range("2000", periods=days), []
    for truth in (0.03, 0.0, 0.96), (0.03, 0.1, 0.9), (0.15, 0.05, 0.7):
        for nu in 5, 10:
            process = arch_model(None, mean="Zero", o=1, dist="t")
            process.distribution = StudentsT(seed=random)
            for _ in range(paths):
                path = process.simulate([0.02, *truth, nu], days).set_axis(dates)
                for name, model in models.items():
                    own = volfit.backtest(path["data"], window=WINDOW, refit_every=REFIT, **model)
                    own, true = own.forecasts, path["volatility"].iloc[WINDOW:]
                    loss = qlike(own["realised"], own["volatility"]) - qlike(own["realised"], true)
                    rows.append((name, (*truth, nu), loss.mean(), own["breach"].mean()))
    table = pd.DataFrame(rows, columns=["model", "truth", "qlike", "breaches"])
    means = table.groupby(["model", "truth"]).mean().groupby("model")
    return means.agg(["min", "max"]).round(4).to_string()


def _in_arch(returns: pd.Series) -> pd.Series:
    return arch_model(returns, o=1, dist="t").fit(disp="off").std_err


def measure() -> Iterator[tuple[str, float, float]]:
    series, fit = [*ranges().values()][1::4], partial(volfit_fit, vol="auto")
    for days in (2_500, 5_000):
        latest = [(100 * returns.iloc[-days:], 1e4 * own.iloc[-days:]) for returns, own in series]
        # Each series' three in turn, so that a busy spell of the machine slows them alike.
        works = (
            (partial(fit, r), partial(fit, r, realised=x), partial(_in_arch, r)) for r, x in latest
        )
        *ours, theirs = np.mean([[seconds(work, 5) for work in own] for own in works], axis=0)
        for title, own in zip(("on closes", "with ranges"), ours, strict=True):
            yield f"auto {title}, {days:,} days, against GJR-t", own, theirs


if __name__ == "__main__":
    print("| Series | Days | Mean gain | Ratio | Median gain | Beats GJR-t | Loss | Kupiec |")
    for chosen in sys.argv[1:] or SETS:
        for line in accuracy(chosen):
            print(line, flush=True)
    for chosen in ("realised", "indices"):
        if chosen in (sys.argv[1:] or SETS):
            print(over_starts(chosen), flush=True)
    if not sys.argv[1:]:
        print(on_a_true_gjr())
