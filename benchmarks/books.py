"""What books add to a run, and a foreign holding's VaR beside that of its converted price.

`python -m benchmarks.books` prints both.
"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from shutil import rmtree
from tempfile import TemporaryDirectory
from time import process_time

import numpy as np
import pandas as pd
import yaml

import volfit
from benchmarks.daily_run import simulated_returns
from benchmarks.reference import FOLDER
from volfit.analysis.trades import StoredBooks
from volfit.portfolios.given import holdings_of

GJR_T = {"vol": "gjr", "dist": "t"}
FOREIGN = {"FTSE": "GBP", "NIKKEI": "JPY", "DAX": "EUR", "CAC": "EUR", "SMI": "CHF", "HSI": "HKD"}


def _seconds(work: partial) -> float:
    start = process_time()
    work()
    return process_time() - start


def cost(series: int, horizons: list[int]) -> tuple[float, float, float]:
    """CPU seconds of a run with 5,000 positions in 50 books, of one without, and of a what-if."""
    rng, days = np.random.default_rng(0), pd.bdate_range("2015-01-01", periods=2500, name="date")
    returns = pd.DataFrame(simulated_returns(series), days).add_prefix("s")
    places = np.concatenate([rng.permutation(series) for _ in range(5000 // series)])
    held = {"date": days[-1], "book": [f"desk{i // 1000}/book{i // 100}" for i in range(5000)]}
    held |= {"series": returns.columns[places], "amount": rng.normal(2e5, 1e6, 5000).round()}
    usual = {"name": "desk", "output": "out", "model": GJR_T, "risk": {"horizons": horizons}}
    usual["data"] = {"path": "returns.parquet", "kind": "log_return", "units": "decimal"}
    with TemporaryDirectory() as name:
        folder, found = Path(name), []
        returns.to_parquet(folder / "returns.parquet")
        pd.DataFrame(held).to_csv(folder / "positions.csv", index=False)
        few = {"data": usual["data"] | {"columns": ["s0", "s1"]}, "positions": {"s0": 1, "s1": 1}}
        for keys in few, {}, {"positions": "positions.csv"}:  # the first only warms up
            rmtree(folder / "out", ignore_errors=True)
            (config := folder / "desk.yaml").write_text(yaml.safe_dump(usual | keys))
            found.append(_seconds(partial(volfit.run, config)))
        with volfit.open_store(config) as store:
            books = StoredBooks(store, store.run())
        books.what_if(holdings_of({"s0": 1e6}, "desk0/book0"))
        return (
            found[2],
            found[1],
            _seconds(partial(books.what_if, holdings_of({"s1": 1e6}, "desk1/book10"))),
        )


def foreign_against_converted() -> pd.DataFrame:
    """Indices in a dollar book: each day's VaR over that of the same index priced in dollars."""
    read = partial(pd.read_csv, index_col=0, parse_dates=True)
    prices = read(FOLDER / "panels" / "indices_prices.csv")
    ecb = read(FOLDER / "panels" / "ecb_fx_prices.csv").assign(EUR=1.0)
    rows = {}
    for name, code in FOREIGN.items():
        both = prices[[name]].join((ecb["USD"] / ecb[code]).rename("USD"), how="inner").dropna()
        returns = np.log(both).diff().dropna()
        money = {"currency": "USD", "currencies": {name: code}, "fx": both[["USD"]], "per": code}
        amount, same = 1e6 / both["USD"].iloc[-1], returns.sum(axis=1).to_frame(name)
        two = volfit.backtest_portfolio(returns[[name]], {name: amount}, **money, **GJR_T)
        one = volfit.backtest_portfolio(same, {name: 1e6}, **GJR_T)
        ratio = two.forecasts["var"] / one.forecasts["var"]
        close = ((ratio - 1).abs() < 0.1).mean()
        rows[name] = two.days, ratio.median(), close, two.breach_rate, one.breach_rate
    columns = ["days", "median_ratio", "within_10%", "breaches", "breaches_converted"]
    return pd.DataFrame.from_dict(rows, orient="index", columns=columns)


def measure() -> Iterator[tuple[str, float, float]]:
    with_books, without, _ = cost(500, [1, 10])
    yield "A run with 5,000 positions in 50 books, against one without", with_books, without


if __name__ == "__main__":
    print(foreign_against_converted().round(4).to_string())
    for count, horizons in (500, [1]), (500, [1, 10]), (5000, [1]):
        with_books, without, what_if = cost(count, horizons)
        print(
            f"{count:,} series at {horizons} days: {with_books:.1f} s with books, {without:.1f} s "
            f"without, and {what_if:.2f} s for a what-if",
            flush=True,
        )
