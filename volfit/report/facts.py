"""What the first screen, the table and a series' view all say of a run's results."""

from collections.abc import Iterable

from volfit.assessment.records import ScoredDay, SeriesResult
from volfit.display import counted
from volfit.flags import ACTION_STATUSES, STATUSES
from volfit.store.records import Run


def verdict_of(run: Run) -> str:
    count = len(run.actions)
    return (
        f"{counted(count, 'item needs', 'items need')} action" if count else "Nothing needs action"
    )


def by_urgency(run: Run) -> list[SeriesResult]:
    """What needs action first, and otherwise in the config's order."""
    return sorted(run.series, key=lambda result: -gravity_of(result) * result.needs_action)


def var_change(result: SeriesResult) -> float | None:
    before = result.previous
    return result.var / before.var - 1 if before and result.var is not None else None


def currency_of(run: Run) -> str:
    return (run.portfolio and run.portfolio.currency) or "money"


def gravity_of(result: SeriesResult) -> int:
    return STATUSES.index(result.status)


def outcomes_of(result: SeriesResult) -> list[tuple[str, ScoredDay]]:
    """A stale series' last outcome is old news."""
    is_fresh = result.status != "stale"
    return [
        (score.side, score.latest) for score in result.exposed_scores if score.latest and is_fresh
    ]


def shown_status(result: SeriesResult) -> str:
    """The status, unless it is the cross-check alone that calls for action."""
    only_arch = result.needs_action and result.status not in ACTION_STATUSES
    return "disagrees" if only_arch else result.status


def inputs_needed(results: Iterable[SeriesResult]) -> set[str]:
    """The names of these series and of their regressors."""
    names = set()
    for result in results:
        uses = result.recipe.regressors if result.recipe else ()
        names |= {result.series, *(use.series for use in uses)}
    return names


def alerts_of(result: SeriesResult) -> str:
    return " ".join(alert.message for alert in result.alerts if alert.code != "breach")
