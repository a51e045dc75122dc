"""How the forecasts that earlier runs published have fared.

None of this changes a figure or a status, so those do not depend on which runs came before.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from volfit.arrays import Array
from volfit.assessment.records import Score, ScoredDay
from volfit.ingest import Checked
from volfit.options.backtest import BASEL_DAYS
from volfit.risk import RiskSpec
from volfit.store.forecasts import RunForecasts


@dataclass(frozen=True)
class Track:
    """The one-day VaRs published for a series and side, by the day number they were made on."""

    side: str
    made_on: Array
    var: Array


def tracks_of(runs: Sequence[RunForecasts]) -> dict[str, tuple[Track, ...]]:
    """Earlier runs' VaRs, given newest first, regrouped by series."""
    row_of: dict[tuple[str, str], int] = {}
    rows = {
        number: np.array([row_of.setdefault(key, len(row_of)) for key in keys], int)
        for number, keys in {id(run.keys): run.keys for run in runs}.items()
    }
    made_on = np.zeros((len(row_of), len(runs)), np.int64)
    var = np.full(made_on.shape, np.nan)
    for column, run in enumerate(runs):
        own = rows[id(run.keys)]
        made_on[own, column], var[own, column] = run.made_on, run.var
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
            latest = ScoredDay(checked.dates[-1].item(), *figures)
        zone = zone_of(breaches, level)
        scores.append(Score(track.side, len(var), int(breaches.sum()), zone, latest))
    return tuple(scores)


def zone_of(breaches: Array, level: float) -> str:
    """The traffic light. A history too short to expect one breach is judged as if it were not.

    Basel's rule would make one breach on the first day red, and yellow for seven weeks after.
    """
    from volfit.risk.backtests import traffic_light

    fewest = min(round(1 / (1 - level)), BASEL_DAYS)
    if (lacking := fewest - len(breaches)) > 0:
        breaches = np.concatenate([breaches, np.zeros(lacking, bool)])
    return traffic_light(breaches, level)[0]
