"""What needs action, with today's news apart from what was already open."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import date, timedelta
from typing import NamedTuple

from volfit.assessment.records import SeriesResult
from volfit.flags import ACTION_STATUSES
from volfit.report import readings
from volfit.report.facts import by_urgency, shown_status
from volfit.report.page import link_to
from volfit.store.records import Run

_RECENT = timedelta(7)  # what counts as news when there is no earlier run
_OWN_LINE = re.compile(r"`series: [^`]*`")  # a config line names its series
_PLACES = {"limit": "#books", "stress": "#stress", "margin": "#margin", "covariance": "#actions"}


class Item(NamedTuple):
    """A line of a list of things to look at."""

    name: str
    link: str
    status: str
    text: str
    more: str = ""  # what follows from the first cause, and the earlier causes
    others: tuple["Item", ...] = ()  # of which the same is said


class Actions(NamedTuple):
    new: list[Item]
    standing: list[Item]


def actions_of(run: Run, before: Run | None) -> Actions:
    """`before` needs to hold only the series that need action now."""
    new: list[Item] = []
    standing: list[Item] = []
    were_open = {(item.name, item.status) for item in _of_whole(before)} if before else ()
    for item in _of_whole(run):
        (standing if (item.name, item.status) in were_open else new).append(item)
    earlier = before.by_series if before else {}
    for result in by_urgency(run):
        if not result.needs_action:
            continue
        was = earlier.get(result.series)
        is_new = _is_news(result, was) if before else _is_recent(result, run)
        (new if is_new else standing).append(_of_series(result))
    return Actions(grouped(new), grouped(standing))


def grouped(items: Iterable[Item]) -> list[Item]:
    """One dead feed gives many series the same reason, which must not crowd out the others."""
    groups = defaultdict(list)
    for item in items:
        groups[item.status, _OWN_LINE.sub("", item.text)].append(item)
    lines = []
    for first, *others in groups.values():
        lines += [first, *others] if len(others) < 3 else [first._replace(others=tuple(others))]
    return lines


def _of_whole(run: Run) -> Iterator[Item]:
    """All but the series' own."""
    series = sum(result.needs_action for result in run.series)
    jobs = {job.name: f"#default-rates-{n}" for n, job in enumerate(run.default_rates, 1)}
    for name, status, reason in run.actions[series:]:
        if name in jobs:
            yield Item(name, jobs[name], status, reason)
        else:
            place = _PLACES.get(name.split()[0], "#portfolio")
            yield Item(name[0].upper() + name[1:], place, status, reason)


def _of_series(result: SeriesResult) -> Item:
    """The first cause with its config lines. Settling it most often clears the rest."""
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
