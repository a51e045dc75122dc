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


def _write_layouts(folder: Path) -> dict[str, str]:
    """400 of the series in other layouts, with the pattern that finds each."""
    write_prices(wide := folder / "wide.csv")
    prices = pd.read_csv(wide, index_col=0, usecols=range(401)).rename_axis(columns="ticker")
    long = prices.stack().rename("close")
    long.to_csv(folder / "long.csv")
    long.sample(frac=1, random_state=0).to_csv(folder / "shuffled.csv")
    for day in prices.index[:250]:
        long[[day]].to_csv(folder / f"day_{day}.csv")
    american = pd.to_datetime(prices.index).strftime("%m/%d/%Y")
    for late, (ticker, close) in enumerate(prices.items()):
        bars = {"High": close + 1, "Low": close * 0.99, "Close": close, "Volume": 1000}
        (table := pd.DataFrame(bars).round(4)).to_csv(folder / f"{ticker}.csv")
        table.set_axis(american)[late:][::-1].to_csv(folder / f"us_{ticker}.csv")
    return {
        "a long table": "long.csv",
        "a shuffled long table": "shuffled.csv",
        "a glob of bars": "S*.csv",
        "a glob of ragged bars, month first and newest first": "us_*.csv",
        "a file for each of 250 days": "day_*.csv",
    }


def _other_layouts() -> Iterator[tuple[str, float, float]]:
    with TemporaryDirectory() as name:
        for layout, pattern in _write_layouts(folder := Path(name)).items():
            bare = best_of(partial(_read_each, list(folder.glob(pattern))))
            reading = best_of(partial(read_returns, folder / pattern))
            yield f"read_returns, 400 series, {layout}, against pandas.read_csv", reading, bare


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
