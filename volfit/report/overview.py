"""What the morning report says of the series together."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from volfit.assessment.records import ScoredDay, SeriesResult
from volfit.flags import STATUSES
from volfit.report import readings
from volfit.report.actions import Item, grouped
from volfit.report.facts import alerts_of, by_urgency, outcomes_of, var_change
from volfit.report.page import link_to
from volfit.store.records import Run


class Breach(NamedTuple):
    result: SeriesResult
    side: str
    outcome: ScoredDay


@dataclass(frozen=True)
class Overview:
    alerts: list[Item]  # besides breaches, which have their own list
    statuses: dict[str, int]  # of the series, gravest first
    breaches: list[Breach]  # deepest first
    scored: int  # the forecasts that met their outcome
    moves: list[tuple[SeriesResult, float]]  # relative changes in VaR, largest first
    verdicts: dict[str, list[SeriesResult]]


def overview_of(run: Run) -> Overview:
    results = by_urgency(run)
    scored = [Breach(r, side, outcome) for r in results for side, outcome in outcomes_of(r)]
    breaches = [breach for breach in scored if breach.outcome.breach]
    moves = [(result, move) for result in results if (move := var_change(result)) is not None]
    statuses = Counter(result.status for result in results)
    checked = [(result.crosscheck.verdict, result) for result in results if result.crosscheck]
    alerted = sorted(filter(alerts_of, results), key=_surprise, reverse=True)
    return Overview(
        grouped(Item(r.series, link_to(r.series), "", alerts_of(r)) for r in alerted),
        {status: statuses[status] for status in reversed(STATUSES) if statuses[status]},
        sorted(breaches, key=lambda b: abs(b.outcome.var) / (abs(b.outcome.realised) or 1)),
        len(scored),
        sorted(moves, key=lambda move: -abs(move[1])),
        {verdict: [r for own, r in checked if own == verdict] for verdict in readings.VERDICTS},
    )


def _surprise(result: SeriesResult) -> tuple[float, bool, int]:
    """Jumps in VaR by their size, and then red lights."""
    has_jumped = any(alert.code == "var_move" for alert in result.alerts)
    is_red = any(score.zone == "red" for score in result.exposed_scores)
    return abs(var_change(result) or 0) if has_jumped else 0, is_red, len(result.alerts)
