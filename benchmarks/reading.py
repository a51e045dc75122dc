"""Reading 2,500 days of 5,000 series into returns, beside a bare `pandas.read_csv` of the file."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.timing import best_of
from volfit.ingest import Quotes, ReadOptions, check, load, read_returns

DAYS, SERIES = 2_500, 5_000


def write_prices(path: Path) -> None:
    steps = np.random.default_rng(0).standard_t(5, (DAYS, SERIES)) * 0.01
    prices = np.round(100 * np.exp(steps.cumsum(axis=0)), 4)
    with path.open("w") as file:
        print("date", *(f"S{i}" for i in range(SERIES)), sep=",", file=file)
        for day, row in zip(pd.bdate_range("2015-01-01", periods=DAYS), prices, strict=True):
            print(day.date(), ",".join(map(repr, row.tolist())), sep=",", file=file)


def check_all(series: list[Quotes]) -> None:
    for quotes in series:
        check(quotes, quotes.dates[-1], DAYS)


def _other_layouts() -> Iterator[tuple[str, float, float]]:
    """400 of the series as a long table, and as a file of bars each."""
    with TemporaryDirectory() as name:
        write_prices(wide := (folder := Path(name)) / "wide.csv")
        prices = pd.read_csv(wide, index_col=0, usecols=range(401)).rename_axis(columns="ticker")
        prices.stack().rename("close").to_csv(folder / "long.csv")
        for ticker, close in prices.items():
            bars = {"High": close + 1, "Low": close * 0.99, "Close": close, "Volume": 1000}
            pd.DataFrame(bars).round(4).to_csv(folder / f"{ticker}.csv")
        for layout, pattern in ("a long table", "long.csv"), ("a glob of bars", "S*.csv"):
            bare = best_of(partial(_read_each, list(folder.glob(pattern))))
            reading = best_of(partial(read_returns, folder / pattern))
            yield f"read_returns, {layout}, {DAYS:,} x 400, against pandas.read_csv", reading, bare


def _read_each(paths: list[Path]) -> None:
    for path in paths:
        pd.read_csv(path)


def measure() -> Iterator[tuple[str, float, float]]:
    with TemporaryDirectory() as folder:
        write_prices(path := Path(folder) / "prices.csv")
        bare = best_of(partial(pd.read_csv, path))
        reading = best_of(partial(read_returns, path, kind="price"))
        series = list(load(path, ReadOptions(kind="price")).series.values())
    yield f"read_returns, {DAYS:,} x {SERIES:,}, against pandas.read_csv", reading, bare
    yield from _other_layouts()
    yield "checking those series, against the same read", best_of(partial(check_all, series)), bare
