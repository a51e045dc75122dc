"""Portfolio VaR out of sample, and the time that a portfolio adds to its series.

`python -m benchmarks.portfolios` prints the breaches on hard books and on random ones.

The constants of the scenarios are chosen on simulations and on `tuning_books` alone. The hard
books, the random books and the 468 stocks only test them.
"""

from collections.abc import Iterator
from functools import cache, partial
from unittest.mock import patch

import numpy as np
import pandas as pd
import yaml

import volfit
from benchmarks.daily_run import simulated_returns
from benchmarks.multivariate import stocks
from benchmarks.reference import FOLDER
from benchmarks.timing import best_of
from tests.portfolios.markets import Z99, changed

GJR_T = {"vol": "gjr", "dist": "t"}
KINDS = {"ecb_fx_prices": "price", "indices_prices": "price", "usd_zero_yields": "level"}
TEN_DAYS = ("world", "europe_against_us")
# A correlation before and after, the second position for 1 in the first, and other series held.
CHANGES = (
    (0.95, 0.6, -1),
    (0.95, 0.6, -0.3),
    (0.6, 0.95, -1),
    (0.2, 0.8, 1),
    (0.95, 0.6, -1, 20),
    (0.6, 0.95, -1, 20),
    (0.95, 0.6, -1, 100),
    (0.6, 0.95, -1, 100),
)


@cache
def table(name: str, kind: str) -> pd.DataFrame:
    return volfit.read_returns(FOLDER / "panels" / f"{name}.csv", kind=kind)


def hard_books(all_years: bool = False, **settings) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each book's forecasts for its years; or the two crisis books', for all that they have."""
    dow = table("dji30_logret", "log_return")
    frames = [dow, *(table(name, kind) for name, kind in KINDS.items())]
    everything = pd.concat(
        [frame.set_axis(frame.columns.str.strip(), axis=1) for frame in frames], axis=1, sort=True
    )
    yields = table("usd_zero_yields", "level").columns
    for name, book in yaml.safe_load((FOLDER.parent / "cases" / "books.yaml").read_text()).items():
        positions, (first, last) = book["positions"], map(str, book["years"])
        if isinstance(positions, str):
            positions = dict.fromkeys(dow.columns[::3], 1e6)
        returns = everything[list(positions)].dropna(how="all")
        own = {"levels": yields.intersection(returns.columns)}
        if not all_years:
            returns = returns[:last]
            own["days"] = len(returns[first:])
        elif (first, last) != ("2007", "2008"):
            continue
        own["horizon"] = 10 if name in TEN_DAYS else 1
        yield (
            name,
            volfit.backtest_portfolio(returns, positions, **GJR_T, **own, **settings).forecasts,
        )


def random_books(count: int, seed: int) -> Iterator[tuple[pd.DataFrame, dict[str, float]]]:
    """Stocks or currencies, half of the books long and half hedged, with 4,000 days to forecast."""
    rng = np.random.default_rng(seed)
    panels = table("dji30_logret", "log_return"), table("ecb_fx_prices", "price")
    for number in range(count):
        panel = panels[number % 2].iloc[-5000:]
        usable = panel.columns[panel.notna().all() & (panel.std() > 0.002)]
        names = rng.choice(usable, rng.integers(2, 9), replace=False)
        signs = (-1) ** np.arange(names.size) if number % 4 > 1 else 1
        yield (
            panel[names],
            dict(zip(names, signs * rng.uniform(0.5e6, 2e6, names.size), strict=True)),
        )


def tuning_books() -> Iterator[tuple[pd.DataFrame, dict[str, float]]]:
    """Other hedges than the hard ones, and books of London stocks, which no test here holds."""
    markets = pd.concat([table(name, kind) for name, kind in KINDS.items()], axis=1, sort=True)
    markets = markets.set_axis(markets.columns.str.strip(), axis=1).loc["1995":"2022"]
    hedges = (
        "NASDAQ SP500, FTSE CAC, SMI EURSTOXX, 3y 7y, 5y 30y, NOK SEK, SGD HKD, NZD CAD, "
        "KRW SGD, ZAR MXN, SSEC HSI, NASDAQ 5y"
    )
    for first, second in map(str.split, hedges.split(", ")):
        returns = markets[[first, second]].dropna()
        yield returns, {first: 1 / returns[first].std(), second: -1 / returns[second].std()}
    rng, london = np.random.default_rng(1), table("ftse100_prices", "price").loc["2001":]
    london = london.loc[:, (london.count() > 3800) & (london.abs().max() < 0.5)].dropna()
    for number in range(16):
        names = rng.choice(london.columns, rng.integers(2, 9) if number < 12 else 40, replace=False)
        signs = (-1) ** np.arange(names.size) if number % 2 else 1
        yield london[names], dict(zip(names, signs * rng.uniform(0.5, 2, names.size), strict=True))


def quantile_loss(forecasts: pd.DataFrame) -> float:
    margin = forecasts["realised"] + forecasts["var"]
    return float((margin * (0.01 - (margin < 0))).mean())


def against_fixed_dependence(count: int = 30, seed: int = 0) -> pd.DataFrame:
    """Beside the residuals taken as they fell, with the whole window's dependence."""
    rows = []
    for returns, positions in random_books(count, seed):
        result = volfit.backtest_portfolio(returns, positions, **GJR_T)
        with patch("volfit.portfolios.joint.as_today", np.asarray):
            fixed = volfit.backtest_portfolio(returns, positions, **GJR_T)
        loss = quantile_loss(result.forecasts) / quantile_loss(fixed.forecasts)
        rows.append((result.breach_rate, result.kupiec_p >= 0.05, loss))
    return pd.DataFrame(rows, columns=["breach_rate", "pass_kupiec", "loss_ratio"])


def one_more_series(trials: int = 300) -> pd.Series:
    """The change in a random book's VaR, on a random day, from one euro of another series."""
    rng, changes = np.random.default_rng(0), []
    for returns, positions in random_books(trials, 2):
        panel = table("dji30_logret", "log_return")
        panel = panel if returns.columns[0] in panel else table("ecb_fx_prices", "price")
        panel = panel.loc[returns.index].dropna(axis=1).iloc[: rng.integers(1500, len(returns))]
        other = rng.choice(
            panel.columns[panel.iloc[-1500:].std() > 0.002].difference(returns.columns)
        )
        book = volfit.portfolio(panel, positions, window=1500, **GJR_T)
        changes.append(abs(book.what_if({other: 1}).risk().var / book.risk().var - 1))
    found = pd.Series(changes)
    return pd.Series({"over 3%": (found > 0.03).mean(), **found.quantile([0.5, 0.9, 1]).to_dict()})


def after_a_change(before: float, after: float, hedge: float, others: int = 0) -> pd.Series:
    """A year after a correlation changed: the VaR over the truth, and large parts' right signs."""
    amounts, rows = 1e6 * np.array([1, hedge]), []
    parts = amounts * (np.array([[1, after], [after, 1]]) @ amounts)
    for seed in range(100):
        returns = changed(seed, before, after, others)
        held = {"pair": dict(zip("ab", amounts, strict=True))} | dict.fromkeys(
            returns.columns[2:], 1e6
        )
        risk = volfit.portfolio(returns, held, levels=[*"ab"]).book("pair").risk()
        is_right = np.sign(risk.contributions["var"]) == np.sign(parts)
        ratio = risk.var / (0.01 * Z99 * np.sqrt(parts.sum()))
        rows.append(
            (ratio, abs(ratio - 1) < 0.15, is_right[np.abs(parts) > parts.sum() / 5].mean())
        )
    return pd.DataFrame(rows, columns=["ratio", "within 15%", "right sign"]).mean()


def measure() -> Iterator[tuple[str, float, float]]:
    days = pd.bdate_range("2015-01-01", periods=2500)
    returns = pd.DataFrame(simulated_returns(2000), days)
    positions = dict.fromkeys(returns, 1e6)
    fits = best_of(partial(volfit.fit_panel, returns, **GJR_T), 2)

    def with_risk() -> None:
        book = volfit.portfolio(returns, positions, **GJR_T)
        book.risk(), book.risk(horizon=10)

    yield (
        "What a portfolio of 2,000 adds at 1 and 10 days, against its fits",
        best_of(with_risk, 2) - fits,
        fits,
    )
    dow = table("dji30_logret", "log_return").iloc[-3500:]
    abroad = table("indices_prices", "price").loc["2005":, ["SP500", "FTSE", "DAX", "NIKKEI"]]
    for held, of in (dow, "stocks"), (dow.iloc[:, :2], "stocks"), (abroad, "indices with holidays"):
        own = sum(best_of(partial(volfit.backtest, held[n].dropna(), **GJR_T), 2) for n in held)
        whole = best_of(
            partial(volfit.backtest_portfolio, held, dict.fromkeys(held, 1e6), **GJR_T), 2
        )
        yield f"A backtest of {held.shape[1]} {of} as a portfolio, against their own", whole, own


if __name__ == "__main__":
    print("| Book | Periods | Breach rate | Red years |\n| --- | --: | --: | --: |")
    for title, forecasts in (*hard_books(), *hard_books(all_years=True)):
        red = (forecasts["breach"].groupby(forecasts.index.year).sum() >= 10).sum()
        print(
            f"| {title} | {len(forecasts):,} | {forecasts['breach'].mean():.2%} | {red} |",
            flush=True,
        )
    print(against_fixed_dependence().astype(float).describe())
    every = stocks() / 100
    large = volfit.backtest_portfolio(every, dict.fromkeys(every, 1e6), **GJR_T, refit_every=25)
    print(f"468 stocks: {large.days:,} days, {large.breach_rate:.2%}")
    print(one_more_series().round(4).to_dict())
    for change in CHANGES:
        print(change, after_a_change(*change).round(2).to_dict())
