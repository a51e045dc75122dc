"""How the forecasts that earlier runs published have fared.

None of this changes a figure or a status, so those do not depend on which runs came before.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np

from volfit.arrays import Array
from volfit.assessment.jobs import Work
from volfit.assessment.records import Outcome, Score
from volfit.assessment.windows import checked_window
from volfit.ingest import Checked
from volfit.risk import RiskSpec, pnl

SCORED_DAYS = 250  # Basel's


@dataclass(frozen=True)
class Track:
    """The one-day VaRs published for a series and side, by the day number they were made on."""

    side: str
    made_on: Array
    var: Array


@dataclass(frozen=True)
class Held:
    """A portfolio's published one-day VaR, with the positions that it was for."""

    made_on: int
    var: float
    positions: Mapping[str, float]


def portfolios_of(forecasts: Iterable[Mapping[str, Any]], level: float) -> list[Held]:
    """Earlier runs' at this level, newest first."""
    return [
        Held(**run["portfolio"])
        for run in forecasts
        if run["level"] == level and "portfolio" in run
    ]


def portfolio_score(published: Sequence[Held], work: Work) -> Score | None:
    """Each VaR meets its own positions' P&L, on the next day on which any of them moved."""
    names = {name for held in published for name in held.positions}
    jobs = [job for job in work.jobs if job.quotes.name in names]
    if not jobs:
        return None
    since = min(held.made_on for held in published)
    moves = {}
    for job in jobs:
        checked = checked_window(job.quotes, work.plan.as_of, job.recipe)
        days = checked.dates.view(np.int64)
        if checked.status != "failed":
            per_unit = pnl(checked.values[days > since], 1.0, job.quotes.kind)
            moves[job.quotes.name] = days[days > since], per_unit
    days = np.unique(np.concatenate([np.empty(0, np.int64), *(own for own, _ in moves.values())]))
    table, row_of = np.full((len(moves), days.size), np.nan), dict(zip(moves, count()))
    for row, (own, per_unit) in zip(table, moves.values(), strict=True):
        row[days.searchsorted(own)] = per_unit
    met = {}
    for held in reversed(published):  # of a repeated forecast, the newest counts
        if not held.positions.keys() <= row_of.keys():
            continue
        rows = [row_of[name] for name in held.positions]
        for column in range(days.searchsorted(held.made_on, "right"), days.size):
            if not np.isnan(day := table[rows, column]).all():
                realised = float(np.nansum(day * np.fromiter(held.positions.values(), float)))
                met[int(days[column])] = realised, held.var, -realised > held.var
                break
    if not met:
        return None
    breaches, last = np.array([breach for *_, breach in met.values()]), max(met)
    when = np.datetime64(last, "D").item() if jobs[0].quotes.dated else last
    latest = Outcome(when, *met[last]) if last == days[-1] else None
    return Score(
        "long", len(met), int(breaches.sum()), zone_of(breaches, work.plan.risk.level), latest
    )


def tracks_of(forecasts: Iterable[Mapping[str, Any]], level: float) -> dict[str, tuple[Track, ...]]:
    """Earlier runs' VaRs at this level, given newest first, regrouped by series."""
    row_of: dict[tuple[str, str], int] = {}
    runs, last_keys, rows = [], None, np.empty(0, int)
    for run in forecasts:
        if run["level"] != level or "var" not in run:
            continue
        if (keys := (run["series"], run["side"])) != last_keys:  # seldom, from day to day
            last_keys, pairs = keys, zip(*keys, strict=True)
            rows = np.array([row_of.setdefault(pair, len(row_of)) for pair in pairs])
        runs.append((rows, np.array(run["made_on"]), np.array(run["var"])))
    made_on = np.zeros((len(row_of), len(runs)), np.int64)
    var = np.full(made_on.shape, np.nan)
    for column, (rows, days, values) in enumerate(runs):
        made_on[rows, column], var[rows, column] = days, values
    tracks = defaultdict(list)
    for (series, side), row in row_of.items():
        published = ~np.isnan(var[row])
        tracks[series].append(Track(side, made_on[row, published], var[row, published]))
    return {series: tuple(found) for series, found in tracks.items()}


def scores_of(tracks: Sequence[Track], checked: Checked, level: float) -> tuple[Score, ...]:
    """Each forecast meets the first return after the last one that it saw."""
    if not tracks:
        return ()
    days = checked.dates.view(np.int64)
    scores = []
    for track in sorted(tracks, key=lambda track: track.side not in ("long", "fall")):
        # A stale series repeats its forecast; the newest of them counts, once.
        made_on, first = np.unique(track.made_on, return_index=True)
        at = np.searchsorted(days, made_on)
        met = at < len(days) - 1
        met[met] = days[at[met]] == made_on[met]
        if not met.any():
            continue
        target, var = at[met] + 1, track.var[first][met]
        realised = checked.values[target]
        breaches = RiskSpec(side=track.side).losses(realised) > var
        latest = None
        if target[-1] == len(days) - 1:
            figures = realised[-1].item(), var[-1].item(), breaches[-1].item()
            latest = Outcome(checked.dates[-1].item(), *figures)
        zone = zone_of(breaches, level)
        scores.append(Score(track.side, len(var), int(breaches.sum()), zone, latest))
    return tuple(scores)


def zone_of(breaches: Array, level: float) -> str:
    """The traffic light. A history too short to expect one breach is judged as if it were not.

    Basel's rule would make one breach on the first day red, and yellow for seven weeks after.
    """
    from volfit.risk.backtests import traffic_light

    fewest = min(round(1 / (1 - level)), SCORED_DAYS)
    if (lacking := fewest - len(breaches)) > 0:
        breaches = np.concatenate([breaches, np.zeros(lacking, bool)])
    return traffic_light(breaches, level)[0]
