"""The command line, with a warm cache and with an empty one."""

import os
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import numpy as np
import pandas as pd

from benchmarks.reference import long_series
from benchmarks.timing import best_of


def process(*arguments: object, **environment: str) -> None:
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, env=os.environ | environment)
    if done.returncode > 1:
        raise RuntimeError(done.stderr.decode())


def measure() -> Iterator[tuple[str, float, float]]:
    importing = best_of(partial(process, "-c", "import arch"), 5)
    command = partial(process, "-m", "volfit")
    yield "volfit --help, against importing arch", best_of(partial(command, "--help"), 5), importing
    with TemporaryDirectory() as folder:
        for days in (500, 5_000, 50_000):
            prices = pd.Series(100 * np.exp(long_series(days).cumsum()), name="Close")
            prices.set_axis(pd.bdate_range(end="2026-06-30", periods=days, name="Date")).to_csv(
                path := Path(folder) / "prices.csv"
            )
            seconds = best_of(partial(command, "fit", path), 5)
            yield f"volfit fit, {days:,} days, against importing arch", seconds, importing

        cold = best_of(lambda: command("fit", path, VOLFIT_CACHE_DIR=mkdtemp(dir=folder)))
        yield "what an empty cache adds to it, against importing arch", cold - seconds, importing
