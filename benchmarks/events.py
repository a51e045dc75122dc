"""Days that are known in advance, out of sample: `python -m benchmarks.events [part ...]`.

Priors and constants may be tuned on every third stock, from the second, and on the tuning halves of
`benchmarks.auto`. The figures are of another third. Each model is refitted every 250 days on the
last 1,500, and is scored from a year after a stock's calendar begins until it ends.
"""

import sys
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import yaml

import volfit
from benchmarks import auto, daily_run
from benchmarks.reference import FOLDER
from benchmarks.timing import best_of
from volfit.ingest.series.schedule import own_event_days
from volfit.risk.backtests import backtest_table, qlike, quantile_loss

TUNING, TEST = slice(1, None, 3), slice(0, None, 3)
DESIGN = {"window": auto.WINDOW, "refit_every": auto.REFIT}
AUTO, GJR, EWMA = {"vol": "auto"}, {"vol": "gjr", "dist": "t"}, {"vol": "ewma", "mean": "zero"}
FEWEST_EVENTS = 20


@cache
def calendar(name: str) -> pd.DataFrame:
    return pd.read_csv(FOLDER / "events" / f"earnings_{name}.csv.gz", parse_dates=["date"])


@cache
def stocks() -> pd.DataFrame:
    path = FOLDER / "large" / "us_stocks_468_logret.csv.gz"
    return pd.read_csv(path, index_col=0, parse_dates=True) / 100


def covered(name: str, columns: slice = TEST) -> Iterator[tuple[pd.Series, int]]:
    """Each stock's returns, and how many of the last are scored."""
    for series, own in calendar(name).groupby("series"):
        if series in stocks().columns[columns] and len(own) >= FEWEST_EVENTS:
            returns = stocks()[series][: own["date"].max()]
            yield returns, len(returns[own["date"].min() + pd.Timedelta(days=365) :])


def is_event(returns: pd.Series, events) -> np.ndarray:
    days = returns.index.to_numpy().astype("M8[D]").view(np.int64)
    return own_event_days(events.of(returns.name), days)


def scored(returns: pd.Series, days: int, **model) -> tuple[float, float, np.ndarray]:
    """QLIKE, both tails' quantile loss, and the long side's breaches."""
    long, short = (
        volfit.backtest(returns, days=days, side=side, **DESIGN, **model).forecasts
        for side in ("long", "short")
    )
    moves = long["realised"]
    loss = quantile_loss(moves, long["var"], 0.99) + quantile_loss(-moves, short["var"], 0.99)
    return qlike(moves, long["volatility"]).mean(), loss.mean(), long["breach"].to_numpy()


def shuffled(table: pd.DataFrame) -> pd.DataFrame:
    """As many dates for each stock, drawn at random over the same years."""
    days = stocks().loc[table["date"].min() : table["date"].max()].index
    return table.assign(date=np.random.default_rng(0).choice(days, len(table)))


def one_day() -> Iterator[str]:
    yield "| Hour | Stocks | Forecast | Gain | Loss | Breaches on event days | On other days |"
    for name in "timed", "untimed":
        events, random = map(volfit.read_events, (calendar(name), shuffled(calendar(name))))
        models = {"GJR-t": GJR, "`auto`": AUTO, "`auto`, random dates": AUTO | {"events": random}}
        models |= {"GJR-t, calendar": GJR | {"events": events}}
        models |= {"`auto`, calendar": AUTO | {"events": events}}
        cases = list(covered(name))
        marks = np.concatenate([is_event(returns, events)[-days:] for returns, days in cases])
        usual = np.array([scored(*case, **EWMA)[:2] for case in cases]).T
        for label, model in models.items():
            qlikes, losses, breaches = zip(*(scored(*case, **model) for case in cases), strict=True)
            gain, loss = (usual[0] - qlikes).mean(), (losses / usual[1]).mean()
            rates = (np.concatenate(breaches)[days].mean() for days in (marks, ~marks))
            cells = (
                name,
                len(cases),
                label,
                f"{gain:.3f}",
                f"{loss:.3f}",
                *map("{:.2%}".format, rates),
            )
            yield f"| {' | '.join(map(str, cells))} |"


def coverage(what: str, forecasts: pd.DataFrame) -> str:
    chance = backtest_table(forecasts["realised"], forecasts["var"], 0.99).at["kupiec", "p_value"]
    return f"| {what} | {len(forecasts):,} | {forecasts['breach'].mean():.2%} | {chance:.2f} |"


def ten_days() -> Iterator[str]:
    """Each stock's periods begin on a day of its own, so that no one crash decides them all."""
    events = volfit.read_events(calendar("timed"))
    for label, model in ("with", AUTO | {"events": events}), ("without", AUTO):
        tables = []
        for number, (returns, days) in enumerate(covered("timed")):
            design = DESIGN | {"days": days - number % 10, "horizon": 10, "paths": 4000}
            found = volfit.backtest(returns, **design, **model).forecasts
            marks = pd.Series(is_event(returns, events), returns.index).rolling(10).sum() > 0
            tables.append(found.assign(event=marks))
        for has_event, own in pd.concat(tables, ignore_index=True).groupby("event"):
            periods = "an event" if has_event else "no event"
            yield coverage(f"Ten days with {periods}, {label} the calendar", own)


def books() -> Iterator[str]:
    events, returns = volfit.read_events(calendar("timed")), stocks()[:"2019-07"]
    names = [own.name for own, _ in covered("timed")]
    others = [own.name for own, _ in covered("timed", slice(2, None, 3))]
    days = len(returns["2013-08":])
    marks = pd.DataFrame({n: is_event(returns[n], events) for n in names + others}, returns.index)

    def tested(held: list[str], **model) -> pd.DataFrame:
        found = volfit.backtest_portfolio(
            returns[held], dict.fromkeys(held, 1e6), days=days, **DESIGN, **model
        )
        return found.forecasts.assign(reporting=marks[held].mean(axis=1))

    for label, model in ("with", AUTO | {"events": events}), ("without", AUTO):
        small = pd.concat(tested(names[i : i + 5], **model) for i in range(0, len(names) - 4, 5))
        on_events = small[small["reporting"] > 0].reset_index()
        yield coverage(f"Books of five on event days, {label} the calendar", on_events)
    large = [tested((names + others)[:200], **AUTO, events=given) for given in (events, None)]
    is_season = large[0]["reporting"] > 0.03
    for what, rows in ("in", is_season), ("out of", ~is_season):
        ratio = (large[0]["var"] / large[1]["var"])[rows].mean()
        yield coverage(
            f"A book of 200 {what} season: {ratio:.3f} of its VaR without", large[0][rows]
        )


def crisis() -> Iterator[str]:
    """`auto` alone, on series whose forecasts cover July 2007 to December 2008."""
    series = [
        own for name in ("ranges", "indices", "currencies") for own in auto.reported(name).values()
    ]
    series += auto.reported("dow").values()
    for label, model in ("`auto`", AUTO), ("GJR-t", GJR):
        tables = [
            volfit.backtest(returns[:"2008"], **DESIGN, **model).forecasts["2007-07":]
            for returns, _ in series
            if len(returns[:"2007-06"]) > auto.WINDOW
        ]
        yield coverage(f"{label} on {len(tables)} series", pd.concat(tables, ignore_index=True))


def _run_seconds(folder: Path, **keys: object) -> float:
    settings = {"name": "desk", "data": {"path": "prices.csv", "kind": "price"}, "model": AUTO}
    times = []
    for _ in range(2):
        with TemporaryDirectory() as output:
            (folder / "desk.yaml").write_text(yaml.safe_dump(settings | keys | {"output": output}))
            times.append(daily_run.timed("run", folder / "desk.yaml")[0])
    return min(times)


def measure() -> Iterator[tuple[str, float, float]]:
    table, returns = calendar("timed"), stocks()[:"2019-07"]
    some = [returns[own.name] for own, _ in covered("timed")][:10]
    forms = {"read once": volfit.read_events(table), "as a table of 12,000 rows": table}

    def fits(**model) -> None:
        for own in some:
            volfit.fit(own.iloc[-2500:], **model).std_errors()

    def backtests(**model) -> None:
        for own in some[:3]:
            volfit.backtest(own, days=1500, **model)

    for work in fits, backtests:
        for label, model in ("auto", AUTO), ("GJR-t", GJR):
            plain = best_of(partial(work, **model), 5)
            for form, events in forms.items():
                what = f"{label} {work.__name__} with a calendar {form}, against none"
                yield what, best_of(partial(work, **model, events=events), 5), plain
    with TemporaryDirectory() as name:
        (100 * np.exp(returns.cumsum())).to_csv((folder := Path(name)) / "prices.csv")
        table.to_csv(folder / "events.csv", index=False)
        for label, model in ("auto", AUTO), ("GJR-t", GJR):
            keys = {"model": model, "risk": {"horizons": [1, 10]}}
            times = (
                _run_seconds(folder, **keys, **more) for more in ({"events": "events.csv"}, {})
            )
            yield f"A run of 468 stocks under {label} with a calendar, against none", *times


if __name__ == "__main__":
    parts = {part.__name__: part for part in (one_day, ten_days, books, crisis)}
    for chosen in sys.argv[1:] or parts:
        for line in parts[chosen]():
            print(line, flush=True)
