"""Stress and margin on real data, and the time that they add to a portfolio's fits.

`python -m benchmarks.stress` prints the tables of docs/validation.md.
"""

from collections.abc import Iterator
from functools import cache

import numpy as np
import pandas as pd

import volfit
from benchmarks.daily_run import simulated_returns
from benchmarks.multivariate import stocks as in_percent
from benchmarks.portfolios import GJR_T, table
from benchmarks.timing import best_of

CRASHES = {
    "2008": ("2008-09-15", "2008-11-20"),
    "2011": ("2011-07-25", "2011-10-03"),
    "2020": ("2020-02-20", "2020-03-23"),
}


def margins_through_the_crisis(horizon: int, **model) -> pd.DataFrame:
    returns = table("indices_prices", "price")[["SP500"]].dropna()
    # The last margin is set at the close of 2009, and needs its horizon's returns after that.
    returns = returns.iloc[: len(returns.loc[:"2009"]) + horizon]
    days = len(returns.loc["2007":]) - 1
    found = volfit.backtest_margin(returns, {"SP500": 1e6}, horizon=horizon, days=days, **model)
    print(found.title)
    return found.table


@cache
def stocks() -> pd.DataFrame:
    return in_percent() / 100


def hidden_histories(year: str, hedged: bool = False, books: int = 40) -> pd.DataFrame:
    """Figures for a crisis when half of ten stocks begin in 2021, over those with every history."""
    returns, random, rows = stocks(), np.random.default_rng(0), []
    for _ in range(books):
        whole = returns[random.choice(returns.columns, 10, replace=False)]
        late = whole.copy()
        late.loc[:"2020", late.columns[:5]] = np.nan
        held = dict(zip(whole, [-1e6 if hedged else 1e6] * 5 + [1e6] * 5, strict=True))
        true, filled = (
            np.array([book.stress(year).es, book.stress(replay=CRASHES[year]).loss])
            for book in (volfit.portfolio(each, held, window=500) for each in (whole, late))
        )
        rows.append(filled / true)
    return pd.DataFrame(rows, columns=["ES", "replay"]).quantile([0.1, 0.5, 0.9])


def steadiness(listed: str, books: int = 20) -> pd.Series:
    """The range of 2008's ES over ten days, when four of eight stocks are new. Half are hedged."""
    returns, random, ranges = stocks(), np.random.default_rng(1), []
    for number in range(books):
        late = returns[random.choice(returns.columns, 8, replace=False)].copy()
        late.loc[:listed, late.columns[:4]] = np.nan
        held = dict(zip(late, [-1e6 if number % 2 else 1e6] * 4 + [1e6] * 4, strict=True))
        days = range(len(late) - 10, len(late) + 1)
        es = [volfit.portfolio(late[:day], held, window=500).stress("2008").es for day in days]
        ranges.append(max(es) / min(es) - 1)
    return pd.Series(ranges).quantile([0.5, 0.9, 1])


def shocks_as_they_came(days: int = 20) -> pd.Series:
    """The loss implied by the S&P 500's worst days, on the eve of each, over the loss then made."""
    returns = stocks().iloc[:, ::16]
    held = dict.fromkeys(returns, 1e6)
    returns = returns.join(table("indices_prices", "price")["SP500"], how="inner")
    ratios = []
    for day, fall in returns["SP500"].iloc[750:].nsmallest(days).items():
        book = volfit.portfolio(returns.loc[:day].iloc[:-1], held, window=1000, **GJR_T)
        made = -1e6 * np.expm1(returns.loc[day, list(held)]).sum()
        ratios.append(book.stress(shocks={"SP500": np.expm1(fall)}).loss / made)
    return pd.Series(ratios).quantile([0.1, 0.5, 0.9])


def shocks_abroad(weeks: int = 20) -> pd.Series:
    """The same for five indices of Europe and Asia, in the S&P 500's worst weeks."""
    held = dict.fromkeys(("FTSE", "DAX", "SMI", "NIKKEI", "HSI"), 1e6)
    returns = table("indices_prices", "price")[["SP500", *held]].loc["1995":]
    weekly, ratios = returns.loc["2000":].resample("W-WED").sum(), []
    for end, week in weekly.nsmallest(weeks, "SP500").iterrows():
        book = volfit.portfolio(returns.loc[: end - pd.Timedelta(days=7)], held, window=1000)
        made = -1e6 * np.expm1(week[list(held)]).sum()
        ratios.append(book.stress(shocks={"SP500": np.expm1(week["SP500"])}).loss / made)
    return pd.Series(ratios).quantile([0.1, 0.5, 0.9])


def measure() -> Iterator[tuple[str, float, float]]:
    returns = pd.DataFrame(simulated_returns(2000))
    held = dict.fromkeys(returns, 1e6)
    fits = best_of(lambda: volfit.portfolio(returns, held, **GJR_T), 1)
    book = volfit.portfolio(returns, held, **GJR_T)
    yield "The worst year of 2,000 positions, against their fits", best_of(book.stress, 1), fits
    yield "Their margin under every tool, against their fits", best_of(book.margin, 1), fits


if __name__ == "__main__":
    for horizon, model in (1, {}), (2, GJR_T):
        print(margins_through_the_crisis(horizon, **model).round(4).to_string())
    for year in CRASHES:
        print(year, hidden_histories(year).round(2), sep="\n")
        print("Hedged", hidden_histories(year, hedged=True)["ES"].round(2).tolist())
    for listed in "2021-06", "2023-01", "2023-10", "2023-12":
        print(f"Listed after {listed}", steadiness(listed).round(3).tolist())
    print(shocks_as_they_came().round(2), shocks_abroad().round(2), sep="\n")
