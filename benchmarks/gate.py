"""What the gate on bad data misses, and how often it cries wolf, as Markdown tables.

    python -m benchmarks.gate [planted] [alarms] [flicker] [--tuning]

The model is GJR-t on 2,500 days, with VaR and ES on both sides at 1 and 10 days. The checks may be
tuned on every third stock, which `--tuning` takes. Otherwise faults are planted only in others.
"""

import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import date
from functools import cache

import numpy as np

from benchmarks.reference import FOLDER
from volfit import Model
from volfit.assessment.assess import assess
from volfit.assessment.jobs import Job, Plan
from volfit.assessment.records import Recipe, SeriesResult
from volfit.ingest import Quotes, ReadOptions, load
from volfit.ingest.series.market import together
from volfit.options.model import FitOptions
from volfit.options.risk import RiskOptions

RISK = RiskOptions(horizons=(1, 10), short=True)
DATES = (date(2008, 10, 15), date(2020, 3, 24), date(2024, 6, 7))
AGES = (0, 1, 3, 10, 30, 60, 120, 250, 1000, 2400)  # trading days
TUNING, TEST = slice(1, None, 3), slice(2, None, 6)
IS_TUNING = "--tuning" in sys.argv


@cache
def stocks(kind: str) -> dict[str, Quotes]:
    """The 468, as the returns that they are given as, or as prices under a plain header."""
    path = FOLDER / "large" / "us_stocks_468_logret.csv.gz"
    series = load(path, ReadOptions(kind="log_return", units="percent")).series
    if kind == "price":
        prices = (replace(q, kind=kind, values=np.exp(q.values.cumsum())) for q in series.values())
        return together({quotes.name: quotes for quotes in prices})
    return series


def results(series: list[Quotes], as_of: date, **rules: object) -> list[SeriesResult]:
    plan = Plan(as_of, [Model("gjr", "t")], FitOptions(), RISK)
    jobs = [Job(quotes, Recipe(FitOptions.window, rules)) for quotes in series]
    return [found.result for found in assess(plan, jobs)]


def scaled(quotes: Quotes, rows: int | slice, factor: float) -> Quotes:
    values = quotes.values.copy()
    values[rows] *= factor
    return replace(quotes, values=values)


def halted(quotes: Quotes, end: int, days: int, is_filled: bool = False) -> Quotes:
    rows, values = slice(end - days, end), quotes.values.copy()
    values[rows] = values[end - days - 1]
    if is_filled:
        return replace(quotes, values=values)
    return replace(quotes, dates=np.delete(quotes.dates, rows), values=np.delete(values, rows))


def as_returns(quotes: Quotes) -> Quotes:
    returns = np.diff(np.log(quotes.values))
    return replace(quotes, kind="log_return", dates=quotes.dates[1:], values=returns)


FAULTS: dict[str, Callable[[Quotes, int], Quotes]] = {
    "3-for-2 split": lambda q, at: scaled(q, slice(at, None), 2 / 3),
    "3-for-2 split, in returns": lambda q, at: as_returns(scaled(q, slice(at, None), 2 / 3)),
    "2-for-1 split": lambda q, at: scaled(q, slice(at, None), 1 / 2),
    "10-for-1 split": lambda q, at: scaled(q, slice(at, None), 1 / 10),
    "1-for-2 split": lambda q, at: scaled(q, slice(at, None), 2),
    "Tick of +10%": lambda q, at: scaled(q, at, 1.1),
    "Tick of +25%": lambda q, at: scaled(q, at, 1.25),
    "Tick of -20%": lambda q, at: scaled(q, at, 0.8),
    "Tick of 10 times": lambda q, at: scaled(q, at, 10),
    "Halt of 7 days": lambda q, at: halted(q, at, 7),
    "Halt of 30 days": lambda q, at: halted(q, at, 30),
    "Halt of 10 days, filled forward": lambda q, at: halted(q, at, 10, is_filled=True),
}


def figures(result: SeriesResult) -> np.ndarray:
    return np.array([(risk.var, risk.es) for risk in result.risk], float)


def sound_stocks() -> list[tuple[Quotes, SeriesResult]]:
    series = list(stocks("price").values())
    series = series[TUNING][::3] if IS_TUNING else series[TEST]
    found = zip(series, results(series, DATES[-1]), strict=True)
    return [(quotes, result) for quotes, result in found if not result.needs_action]


def planted() -> Iterator[str]:
    yield "| Fault | Cases | Action asked | Within 10% | Missed | Largest change without action |"
    yield "| --- | --: | --: | --: | --: | --: |"
    cases = [(*stock, len(stock[0].values) - 1 - age) for stock in sound_stocks() for age in AGES]
    for name, plant in FAULTS.items():
        found = results([plant(quotes, at) for quotes, _, at in cases], DATES[-1])
        changes = np.array([
            np.abs(figures(result) / figures(clean) - 1).max()
            for result, (_, clean, _) in zip(found, cases, strict=True)
            if not result.needs_action
        ])  # fmt: skip
        within = np.count_nonzero(changes <= 0.1)
        counts = len(cases), len(cases) - len(changes), within, len(changes) - within
        yield f"| {name} | {' | '.join(map(str, counts))} | {changes.max(initial=0):.1%} |"


def alarms() -> Iterator[str]:
    yield "| Stocks | Read as |" + "".join(f" {day} |" for day in DATES)
    yield "| --- | --- |" + " --: |" * len(DATES)
    for kind, adjusted in (("log_return", False), ("price", False), ("log_return", True)):
        series = list(stocks(kind).values())[TUNING if IS_TUNING else slice(None)]
        found = (results(series, day, adjusted=adjusted) for day in DATES)
        red = np.array([[result.needs_action for result in day] for day in found])
        for part in (red,) if IS_TUNING else (red, np.delete(red, TUNING, axis=1)):
            shares = "".join(f" {day.sum()} ({day.mean():.1%}) |" for day in part)
            yield f"| {part.shape[1]} | `{kind}`{', `adjusted`' if adjusted else ''} |{shares}"


def is_asked_about(result: SeriesResult, dates: set[str]) -> bool:
    return any(each.status == "suspect" and each.date in dates for each in result.findings)


def flicker() -> Iterator[str]:
    yield "| Fault | Series | Whose call for action ended, and came back within 30 days |"
    yield "| --- | --: | --: |"
    series = [quotes for quotes, _ in sound_stocks()[::6]]
    ages, days = (30, 100, 1000), (dates := series[0].dates)[-30:].tolist()
    for name, plant in FAULTS.items():
        faulty = [plant(q, len(dates) - age) for q in series for age in ages]
        # Questions about the stock's real moves come and go too, and are not the fault's.
        own = [set(map(str, dates[-age - 10 : -age + 2])) for _ in series for age in ages]
        red = np.array([[*map(is_asked_about, results(faulty, day), own)] for day in days])
        has_ended = np.maximum.accumulate(red[:-1] & ~red[1:])
        yield f"| {name} | {len(faulty)} | {(has_ended & red[1:]).any(axis=0).sum()} |"


if __name__ == "__main__":
    tables = {"planted": planted, "alarms": alarms, "flicker": flicker}
    for table in [name for name in sys.argv[1:] if name != "--tuning"] or tables:
        for row in tables[table]():
            print(row, flush=True)
        print()
