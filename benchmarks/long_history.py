"""A run on a store of 300 dates, beside the same run on a store of a few.

The two take turns, so that a busy machine slows both alike. The cross-check is off, as its fixed
cost would hide any growth.
"""

import resource
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import pandas as pd

import volfit
from benchmarks.daily_run import simulated_returns, write_prices
from volfit.pipeline.daily import run_dates

SERIES, LONG, SHORT, BACKFILLED, NIGHTS = 8, 300, 3, 12, 3


def config_in(folder: Path, name: str) -> Path:
    positions = {f"S{i}": 1_000_000 for i in range(SERIES)}
    (config := folder / f"{name}.yaml").write_text(
        "name: benchmark\ndata: {path: prices.csv, kind: price}\nmodel: {vol: gjr, dist: t}\n"
        f"positions: {positions}\ncrosscheck: none\noutput: {name}\n"
    )
    return config


def seconds_of_next(backfill: Iterator[object]) -> float:
    started = time.process_time()
    next(backfill)
    return time.process_time() - started


def seconds_of_command(config: Path, day: str) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command = [sys.executable, "-m", "volfit", "run", str(config), "--as-of", day]
    if subprocess.run(command, capture_output=True, check=False).returncode not in (0, 1):
        raise RuntimeError(f"{command} failed")
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def measure() -> Iterator[tuple[str, float, float]]:
    with TemporaryDirectory() as name:
        write_prices((folder := Path(name)) / "prices.csv", simulated_returns(SERIES))
        *dates, _ = pd.read_csv(folder / "prices.csv")["date"]
        stored, timed = dates[: -BACKFILLED - NIGHTS], dates[-BACKFILLED - NIGHTS :]
        configs = config_in(folder, "long"), config_in(folder, "short")
        for config, count in zip(configs, (LONG, SHORT), strict=True):
            volfit.run(config, stored[-1], since=stored[-count])

        backfills = [run_dates(config, timed[BACKFILLED - 1], timed[0]) for config in configs]
        turns = [[*map(seconds_of_next, backfills)] for _ in range(BACKFILLED)]
        late, early = map(median, zip(*turns, strict=True))
        yield f"a backfill's date after {LONG} stored dates, against one after {SHORT}", late, early

        turns = [[seconds_of_command(config, day) for config in configs] for day in timed[-NIGHTS:]]
        late, early = map(min, zip(*turns, strict=True))
        yield "the same for a nightly `volfit run`", late, early


if __name__ == "__main__":
    for work, late, early in measure():
        print(f"{work}: {late:.3f} s against {early:.3f} s, late / early {late / early:.2f}")
