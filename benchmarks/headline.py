"""The headline speeds, each beside its peer in the same run: `python -m benchmarks.headline`.

Name any of fit, panel, backtest, run, backfill, calls and cache to measure only those.
"""

import cProfile
import os
import pstats
import subprocess
import sys
import time
from collections.abc import Iterator
from compileall import compile_dir
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # this must come before numpy loads

import numpy as np
import pandas as pd
import yaml

import volfit
from benchmarks import backtest, daily_run, fits, peers
from benchmarks.reference import LONG_PANELS, windows
from benchmarks.timing import best_of

STOCKS, POSITIONS, DATES = 6, 40, 20
Row = tuple[str, str]


def ratio(ours: float, theirs: float) -> str:
    return f"{theirs / ours:.3g}x ({ours:.3g} s against {theirs:.3g} s)"


def one_fit() -> Iterator[Row]:
    """The lowest ratio among the models, and the row that has it."""
    for days, models in fits.LENGTHS.items():
        series = fits.real_series(days)
        rows = [row for model in models for row in fits.one_fit(series, *model)]
        for is_arch in (True, False):
            own = [row for row in rows if ("against arch" in row[0]) == is_arch]
            for work, *times in sorted(own, key=lambda row: row[2] / row[1])[:1]:
                yield f"One fit with errors: {work}", ratio(*times)


def panel() -> Iterator[Row]:
    frame = fits.panel_of(1_000, 2_500)
    ours = best_of(partial(volfit.fit_panel, frame, vol="gjr", dist="t", workers=1))
    yield "Panel of 1,000, on one thread", ratio(ours, 1_000 * np.mean(fits.arch_seconds(frame)))


def daily_refits() -> Iterator[Row]:
    case, times = backtest.CASES["GJR-t"], []
    size = backtest.WINDOW + backtest.DAYS
    for returns in windows(STOCKS, (size,), 7, ("dji30_logret", "ftse100_prices")):
        series = pd.Series(100 * returns)
        loop = partial(backtest.loop_over_arch, series, case, 30)
        times.append((best_of(partial(case.backtest, series)), 30 * best_of(loop, 1)))
    yield f"Daily-refit backtest of GJR-t, on {STOCKS} stocks", ratio(*np.sum(times, axis=0))


def whole_run() -> Iterator[Row]:
    returns = daily_run.simulated_returns(daily_run.SERIES)
    with TemporaryDirectory() as folder:
        daily_run.write_prices(prices := Path(folder) / "prices.csv", returns)
        ours = min(daily_run.timed_run(prices)[0] for _ in range(2))
    theirs = daily_run.SERIES * daily_run.arch_seconds_a_series(returns)
    yield f"Whole run of {daily_run.SERIES:,} series, with default settings", ratio(ours, theirs)


def write_desk(folder: Path) -> tuple[Path, pd.DataFrame]:
    """Real stocks in four books, with two stress tests and a margin; and their returns."""
    columns = windows(POSITIONS, (2_500 + DATES,), 7, ("dji30_logret",))
    days = pd.bdate_range("2015-01-01", periods=len(columns[0]), name="date")
    returns = pd.DataFrame(np.transpose(columns), days).add_prefix("S")
    (100 * np.exp(returns.cumsum())).to_csv(folder / "prices.csv")
    amounts = np.random.default_rng(0).normal(2e5, 1e6, POSITIONS).round()
    held = {"book": [f"book{i % 4}" for i in range(POSITIONS)], "series": returns.columns}
    pd.DataFrame(held | {"amount": amounts}).to_csv(folder / "positions.csv", index=False)
    settings = {
        "name": "desk",
        "data": {"path": "prices.csv", "kind": "price"},
        "model": {"vol": "gjr", "dist": "t"},
        "positions": "positions.csv",
        "stress": {"worst year": {"period": "worst"}, "fall": {"shocks": {"S0": "-20%"}}},
        "margin": {"tool": "floor"},
        "output": "out",
    }
    (config := folder / "desk.yaml").write_text(yaml.safe_dump(settings))
    return config, returns


def backfill() -> Iterator[Row]:
    times = []
    for _ in range(2):  # the first may compile
        with TemporaryDirectory() as folder:
            config, returns = write_desk(Path(folder))
            times.append(daily_run.timed("run", config, "--from", returns.index[-DATES].date())[0])
    theirs = DATES * POSITIONS * daily_run.arch_seconds_a_series(returns.to_numpy()[-2_500:])
    yield f"{DATES} dates of a desk of {POSITIONS} positions", ratio(min(times), theirs)


def calls() -> Iterator[Row]:
    """Of Python functions and of built-in ones, as cProfile counts them."""
    (returns,), profile = windows(1, (5_000,), 7, LONG_PANELS), cProfile.Profile()
    work = partial(fits.volfit_fit, 100 * returns, "garch", "t")
    peers.timed(work)
    profile.runcall(work)
    yield "Calls in one GARCH-t fit with errors", str(pstats.Stats(profile).total_calls)


def empty_cache() -> Iterator[Row]:
    script = "import numpy, volfit; volfit.fit(numpy.random.default_rng(0).normal(size=2500))"
    times = []
    with TemporaryDirectory() as folder:
        for _ in range(2):
            started, environment = time.perf_counter(), os.environ | {"VOLFIT_CACHE_DIR": folder}
            command = [sys.executable, "-c", f"{script}.std_errors()"]
            subprocess.run(command, env=environment, check=True, capture_output=True)
            times.append(time.perf_counter() - started)
    yield "What an empty cache adds to a first fit", f"{times[0] - times[1]:.1f} s"


PARTS = {
    "fit": one_fit,
    "panel": panel,
    "backtest": daily_refits,
    "run": whole_run,
    "backfill": backfill,
    "calls": calls,
    "cache": empty_cache,
}

if __name__ == "__main__":
    compile_dir(Path(volfit.__file__).parent, quiet=1)  # as installing it does
    for part in sys.argv[1:] or PARTS:
        for work, figure in PARTS[part]():
            print(f"| {work} | {figure} |", flush=True)
