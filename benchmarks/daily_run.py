"""The whole `volfit run`, from CSV to store and report, beside a loop that only fits with arch.

Run as a script, it also prints each run's peak memory. Two workers need two idle cores.
"""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from compileall import compile_dir
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import volfit
from benchmarks.timing import best_of

DAYS, SERIES, ARCH_SERIES = 2_500, 5_000, 50


def simulated_returns(series: int) -> np.ndarray:
    """GJR-t returns, each series with parameters of its own in the range of equities."""
    rng = np.random.default_rng(0)
    alpha, gamma = rng.uniform(0.01, 0.06, series), rng.uniform(0.02, 0.12, series)
    persistence, nu = rng.uniform(0.95, 0.995, series), rng.uniform(4.5, 10, series)
    beta, long_run = persistence - alpha - gamma / 2, rng.uniform(0.008, 0.02, series) ** 2
    returns = rng.standard_t(nu, (DAYS, series)) * np.sqrt(1 - 2 / nu)
    variance = long_run
    for day in returns:
        day *= np.sqrt(variance)
        variance = (
            long_run * (1 - persistence) + (alpha + gamma * (day < 0)) * day**2 + beta * variance
        )
    return returns


def write_prices(path: Path, returns: np.ndarray) -> None:
    prices = np.round(100 * np.exp(np.vstack([0 * returns[:1], returns.cumsum(axis=0)])), 4)
    with path.open("w") as file:
        print("date", *(f"S{i}" for i in range(prices.shape[1])), sep=",", file=file)
        for day, row in zip(pd.bdate_range("2015-01-01", periods=len(prices)), prices, strict=True):
            print(day.date(), ",".join(map(repr, row.tolist())), sep=",", file=file)


def arch_seconds_a_series(returns: np.ndarray) -> float:
    from arch import arch_model

    def loop() -> None:
        for column in returns[:, :ARCH_SERIES].T:
            arch_model(100 * column, o=1, dist="t", rescale=False).fit(disp="off")

    return best_of(loop, 2) / min(ARCH_SERIES, returns.shape[1])


def timed_run(prices: Path, *options: object) -> tuple[float, float]:
    """A first run into a new store."""
    with TemporaryDirectory() as output:
        (config := prices.with_name("desk.yaml")).write_text(
            f"name: benchmark\ndata: {{path: {prices.name}, kind: price}}\n"
            f"model: {{vol: gjr, dist: t}}\noutput: {output}\n"
        )
        return timed("run", config, *options)


def timed(*arguments: object) -> tuple[float, float]:
    """A command's seconds, and its peak memory in GB."""
    command = [sys.executable, "-m", "volfit", *map(str, arguments)]
    started = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in (0, 1):
        raise subprocess.CalledProcessError(process.returncode, command)
    return time.perf_counter() - started, usage.ru_maxrss * 1024 / 1e9


def measure(show_memory: bool = False) -> Iterator[tuple[str, float, float]]:
    compile_dir(Path(volfit.__file__).parent, quiet=1)  # as installing it does
    returns = simulated_returns(SERIES)
    with TemporaryDirectory() as folder:
        write_prices(large := Path(folder) / "large.csv", returns)
        write_prices(small := Path(folder) / "small.csv", returns[:, : SERIES // 10])
        seconds = {}
        for prices, workers in (small, 1), (large, 1), (large, 2):
            best, memory = min(timed_run(prices, "--workers", workers) for _ in range(2))
            seconds[prices, workers] = best
            if show_memory:
                print(f"{prices.stem}, {workers} worker(s): {memory:.2f} GB")
    one, size = seconds[large, 1], f"{SERIES:,} x {DAYS:,}"
    arch = SERIES * arch_seconds_a_series(returns)
    yield f"volfit run, {size}, against arch's fits alone (timed on {ARCH_SERIES})", one, arch
    yield "the same run on two workers, against one", seconds[large, 2], one
    yield "the same run, against ten runs of a tenth of the series", one, 10 * seconds[small, 1]


if __name__ == "__main__":
    for work, ours, theirs in measure(show_memory=True):
        print(f"{work}: {ours:.2f} s against {theirs:.2f} s, {theirs / ours:.2f}x")
