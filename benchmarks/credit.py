"""Default rates: the time and memory of a large tape, and how often the intervals cover.

`python -m benchmarks credit` gives the times, and `python -m benchmarks.credit` the coverage.
"""

import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from scipy.linalg import expm

import volfit
from tests.credit import books

ROWS, ROWS_A_LOAN = 10_000_000, 30  # a loan has 31 on average
# In a process of its own, so that the memory is that of one reading. Imports are not timed.
READ = """
import re, sys, time, statsmodels.duration.survfunc, volfit.credit
start = time.process_time()
volfit.default_rate(sys.argv[1]).to_dict()
kilobytes = re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]
print(time.process_time() - start, int(kilobytes) / 1e6)
"""


def read_tape(rows: int) -> list[float]:
    """The processor's seconds and the most gigabytes held, from a CSV file to every figure."""
    book = books.steady(np.random.default_rng(0), rows // ROWS_A_LOAN, 0.05)
    with TemporaryDirectory() as folder:
        path = Path(folder, "tape.csv")
        books.tape(book).head(rows).to_csv(path, index=False)
        runs = (subprocess.check_output([sys.executable, "-c", READ, path]) for _ in range(3))
        return min([*map(float, run.split())] for run in runs)


def measure() -> Iterator[tuple[str, float, float]]:
    (few, _), (many, memory) = read_tape(ROWS // 10), read_tape(ROWS)
    yield f"a tape of {ROWS:,} rows in {memory:.2f} GB, against 10 x a tenth of it", many, 10 * few


def coverage(simulate, interval, truth: float, trials: int, **options) -> str:
    random = np.random.default_rng(0)
    results = (
        volfit.default_rate(pd.DataFrame(simulate(random)), as_of=books.AS_OF, **options)
        for _ in range(trials)
    )
    low, high = np.array([*map(interval, results)]).T
    return f"{np.mean((low <= truth) & (truth <= high)):.1%}"


def coverages(trials: int) -> Iterator[tuple[str, str, str]]:
    waves = [(0.01, 0), (0.002, 0.12), (0.01, 0.12), (0.05, 0.12), (0.01, 0.24)]
    cases = {
        f"Loans, PD {pd:.1%}, correlation {rho}": (
            partial(books.in_waves, n=10_000, pd=pd, correlation=rho),
            pd,
        )
        for pd, rho in waves
    }
    usual = partial(books.in_waves, n=10_000, pd=0.01, correlation=0.12)
    cases["The same at 1% and 0.12, one vintage"] = partial(usual, one_vintage=True), 0.01
    cases["The same, each year's factor correlated 0.5 with the last"] = (
        partial(usual, memory=0.5),
        0.01,
    )
    cases["Yearly counts of 100,000 names, 1% and 0.12"] = (
        partial(books.counts, n=100_000, pd=0.01, correlation=0.12),
        0.01,
    )
    cases["The same, for only three years"] = (
        partial(books.counts, n=100_000, pd=0.01, correlation=0.12, years=3),
        0.01,
    )
    for name, years in {"two years": 2, "one year": 1}.items():
        few = partial(books.counts, n=100_000, pd=0.01, correlation=0.12, years=years)
        cases[f"For {name}"] = few, 0.01
    for name, (simulate, truth) in cases.items():
        both = (lambda r: r.interval(), lambda r: r.exact_interval())
        yield name, *(coverage(simulate, each, -np.log1p(-truth), trials) for each in both)
    for years in (2, 3, 8):
        young = partial(books.ageing, n=20_000, years_of_lending=years)
        found = coverage(young, lambda r: r.pd_interval(5), 0.118, trials)
        yield f"Five-year PD of an ageing book, {years} years old", found, ""
    new = coverage(
        books.with_new_grade, lambda r: r.groups["new"].pd_interval(5), 0.027, trials, by="grade"
    )
    yield "Five-year PD of a grade that is a year old, with about one default", new, ""
    truth = expm(5 * books.GENERATOR)[1, 3]
    rated = partial(books.history, n=1000)
    yield (
        "Five-year PD with migration",
        coverage(rated, lambda r: r.groups["BB"].pd_interval(5), truth, trials),
        "",
    )


def bad_years(trials: int) -> Iterator[tuple[str, str]]:
    """How often a further year passes the worst in 100."""
    cases = [  # names, PD, correlation, that of a year's factor with the last, years
        (100_000, 0.01, 0.12, 0, 10),
        (5000, 0.01, 0.24, 0, 10),
        (1000, 0.003, 0.12, 0, 10),
        (300, 0.02, 0, 0, 10),
        (5000, 0.01, 0.12, 0, 3),
        (5000, 0.01, 0.12, 0.5, 10),
    ]
    for n, chance, rho, memory, years in cases:
        random = np.random.default_rng(0)
        tables = (books.counts(random, n, chance, rho, memory, years) for _ in range(trials))
        rates = (volfit.default_rate(pd.DataFrame(table)).bad_year() for table in tables)
        passed = np.nanmean([books.share_worse(rate, n, chance, rho) for rate in rates])
        name = f"{years} years of {n:,} names, PD {chance:.1%}, correlation {rho}"
        yield (
            name + (f", each year correlated {memory} with the last" if memory else ""),
            f"{passed:.1%}",
        )


def rejections(trials: int) -> Iterator[str]:
    cases = {
        "no waves": {"correlation": 0},
        "shared waves": {"correlation": 0.12, "shared": True},
        "waves of their own": {"correlation": 0.04},
        "those, correlated 0.5 with the last year": {"correlation": 0.04, "memory": 0.5},
        "shared waves, one sector 1.5 times as risky": {
            "correlation": 0.12,
            "shared": True,
            "riskier": 1.5,
        },
    }
    for name, settings in cases.items():
        random = np.random.default_rng(0)
        tables = (books.sectors(random, **settings) for _ in range(trials))
        tests = (volfit.default_rate(table, by="sector").test_equal_rates() for table in tables)
        share = np.mean([test.p_value < 0.05 for test in tests])
        yield f"Equal rates rejected at 5%, {name}: {share:.1%}"


if __name__ == "__main__":
    trials = int(sys.argv[1]) if sys.argv[1:] else 1000
    print("| Book | 95% interval covers | The exact one |\n| --- | --: | --: |")
    for row in coverages(trials):
        print(f"| {' | '.join(row)} |", flush=True)
    print("\n| Book | Years that pass it |\n| --- | --: |")
    for case in bad_years(trials // 5):
        print(f"| {' | '.join(case)} |", flush=True)
    print(*rejections(trials), sep="\n")
