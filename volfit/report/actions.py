"""What needs action: the gravest first, and among equals today's news."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import date, timedelta
from typing import NamedTuple

from volfit.assessment.records import SeriesResult
from volfit.flags import ACTION_STATUSES
from volfit.ingest.quality.remedies import without_remedies
from volfit.report import readings
from volfit.report.commands import signing
from volfit.report.facts import shown_status
from volfit.report.page import book_link, link_to
from volfit.store.actions import Action
from volfit.store.records import Run

_RECENT = timedelta(7)  # what counts as news when there is no earlier run
_PLACES = {"stress": "#stress", "margin": "#margin", "var_breach": book_link("")}


class Item(NamedTuple):
    """A line of a list of things to look at."""

    name: str
    link: str
    status: str
    text: str
    more: str = ""  # what follows from the first cause, and the earlier causes
    others: tuple["Item", ...] = ()  # of which the same is said
    is_new: bool = False
    gist: str = ""  # of a breach, which has a line of its own at the top
    signing: tuple[object, ...] = ()  # the words of the `volfit sign` that would clear it


def actions_of(run: Run, before: Run | None) -> list[Item]:
    """`before` needs to hold only the series that need action now."""
    results, earlier = run.by_series, before.by_series if before else {}
    were_open = {action[:2] for action in before.actions} if before else set()

    def item(action: Action) -> Item:
        if action.kind == "series":
            result = results[action.name]
            was = earlier.get(action.name)
            is_new = _is_news(result, was) if before else _is_recent(result, run)
            return _of_series(result)._replace(is_new=is_new)
        is_new = action[:2] not in were_open
        if action.kind == "var_breach":
            is_new = is_new or run.open_breaches[-1] not in (before.open_breaches if before else ())
        return _of_whole(run, action)._replace(is_new=is_new)

    pairs = [(action, item(action)) for action in run.actions]
    pairs.sort(key=lambda pair: (pair[0].rank, not (pair[1].gist or pair[1].is_new)))
    return grouped(item for _, item in pairs)


def grouped(items: Iterable[Item]) -> list[Item]:
    """One dead feed gives many series the same reason, which must not crowd out the others."""
    groups = defaultdict(list)
    for item in items:
        said = item.name if item.gist else without_remedies(item.text)
        groups[item.status, item.is_new, item.gist, said].append(item)
    lines = []
    for first, *others in groups.values():
        lines += [first, *others] if len(others) < 3 else [first._replace(others=tuple(others))]
    return lines


def _of_whole(run: Run, action: Action) -> Item:
    name, status, reason = action
    if action.kind == "job":
        number = [job.name for job in run.default_rates].index(name) + 1
        return Item(name, f"#default-rates-{number}", status, reason)
    link = _PLACES.get(action.kind, "#portfolio" if run.portfolio else "#actions")
    link = book_link(action.subject[0]) if action.kind == "limit" else link
    # What to do about it is said once, further down.
    facts = [one for one in reason.removesuffix(".").split(". ") if "`" not in one]
    gist = f"{'. '.join(facts)}." if status == "breach" else ""
    name = name[0].upper() + name[1:]
    return Item(name, link, status, reason, gist=gist, signing=signing(run, action))


def _of_series(result: SeriesResult) -> Item:
    """The first cause with its remedies. Settling it most often clears the rest."""
    leading = (finding for finding in result.findings if result.reason.startswith(finding.message))
    lead = next(leading, None)
    text = lead.message if lead else result.reason
    more = result.reason.removeprefix(text).strip()
    if result.fallback and lead and lead.status != "fallback":
        text += f" Meanwhile the figures come from {readings.FALLBACKS[result.fallback.source]}."
    return Item(result.series, link_to(result.series), shown_status(result), text, more)


def _dates(result: SeriesResult) -> set[str]:
    """Of the data that calls for action. What the fit then makes of that data is no news."""
    return {f.date for f in result.findings if f.date and f.status in ACTION_STATUSES}


def _is_news(result: SeriesResult, before: SeriesResult | None) -> bool:
    if before is None or shown_status(before) != shown_status(result):
        return True
    return result.status == "suspect" and bool(_dates(result) - _dates(before))


def _is_recent(result: SeriesResult, run: Run) -> bool:
    """A feed that has stopped or failed does harm today, whenever that began."""
    if result.status != "suspect" or not isinstance(result.last_date, date):
        return True
    return max(_dates(result), default=str(run.as_of)) >= str(run.as_of - _RECENT)
