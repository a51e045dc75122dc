"""The first screen of the morning report."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from volfit.assessment.records import Outcome, SeriesResult
from volfit.flags import ACTION_STATUSES, STATUSES
from volfit.report import readings
from volfit.report.facts import alerts_of, by_urgency, outcomes_of, status_of, var_change
from volfit.report.page import link_to
from volfit.store.records import Run


class Item(NamedTuple):
    """A line of a list of things to look at."""

    name: str
    link: str
    status: str
    text: str
    others: int = 0  # of which the same is said


class Breach(NamedTuple):
    result: SeriesResult
    side: str
    outcome: Outcome


@dataclass(frozen=True)
class Overview:
    actions: list[Item]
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
    alerted = sorted(results, key=lambda result: -len(result.alerts))
    return Overview(
        grouped(_actions(run, results)),
        grouped(
            Item(r.series, link_to(r.series), "", alerts_of(r)) for r in alerted if alerts_of(r)
        ),
        {status: statuses[status] for status in reversed(STATUSES) if statuses[status]},
        sorted(breaches, key=lambda b: abs(b.outcome.var) / (abs(b.outcome.realised) or 1)),
        len(scored),
        sorted(moves, key=lambda move: -abs(move[1])),
        {verdict: [r for own, r in checked if own == verdict] for verdict in readings.VERDICTS},
    )


def grouped(items: Iterable[Item]) -> list[Item]:
    """One dead feed gives many series the same reason, which must not crowd out the others."""
    groups = defaultdict(list)
    for item in items:
        groups[item.status, item.text].append(item)
    lines = []
    for group in groups.values():
        lines += group if len(group) <= 3 else [group[0]._replace(others=len(group) - 1)]
    return lines


def _actions(run: Run, results: list[SeriesResult]) -> Iterator[Item]:
    if (portfolio := run.portfolio) and portfolio.status in ACTION_STATUSES:
        yield Item("Portfolio", "#portfolio", portfolio.status, portfolio.reason)
    if run.covariance and run.covariance.status == "failed":
        yield Item("Covariance", "#actions", "failed", run.covariance.reason)
    for name, status, reason in portfolio.verdicts if portfolio else ():
        if status in ACTION_STATUSES:
            yield Item(name, "#portfolio", status, reason)
    for use in portfolio.limits if portfolio else ():
        if use.status != "ok":
            yield Item(f"Limit on {use.book}", "#portfolio", use.status, use.reason)
    for number, job in enumerate(run.default_rates, 1):
        if job.status in ACTION_STATUSES:
            yield Item(job.name, f"#default-rates-{number}", job.status, job.reason)
    for result in results:
        if result.needs_action:
            yield Item(result.series, link_to(result.series), status_of(result), result.reason)
