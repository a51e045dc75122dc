"""What `volfit check` prints, as plain data and as text."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict
from functools import partial
from typing import Any

from pydantic import TypeAdapter

from volfit.assessment.assess import Assessment
from volfit.assessment.jobs import Job, Plan, Work
from volfit.assessment.records import SourceReading
from volfit.assessment.windows import earlier_findings
from volfit.cli.assessing import assessed
from volfit.cli.terminal import MOST_ROWS, cell, printable, table, told
from volfit.display import counted
from volfit.flags import ACTION_STATUSES, STATUSES, tally, worst
from volfit.shell import CONFIG
from volfit.strict_json import jsonable

FORMAT = 1
_EARLIER_LISTED = 3
_COPIED = ("series", "kind", "status", "reason", "periods_per_year", "volatility", "var", "es")

Review = dict[str, Any]


def review_of(work: Work) -> Review:
    found = zip(work.jobs, assessed(work.plan, work.jobs), strict=True)
    series = [_entry(work.plan, job, assessment) for job, assessment in found]
    status = worst([*(entry["status"] for entry in series), *("failed" for _ in work.unread)])
    is_dated = not series or any(job.quotes.dated for job in work.jobs)
    review = {
        "format": FORMAT,
        "as_of": work.plan.as_of if is_dated else None,
        "status": status,
        "needs_action": status in ACTION_STATUSES,
        "var_level": work.plan.risk.level,
        "es_level": work.plan.risk.es_level,
        "sources": [asdict(source) for source in work.sources],
        "series": series,
        "default_rates": work.default_rates,
        "unread": [{"name": name, "reason": why} for name, why in work.unread.items()],
        "notes": work.notes,
    }
    return jsonable(review)


def _entry(plan: Plan, job: Job, assessment: Assessment) -> Review:
    result, checked = assessment.result, assessment.checked
    earlier = earlier_findings(job.quotes, plan.as_of, job.recipe, checked) if checked else []
    span = {"first_date": result.first_date, "last_date": result.last_date}
    return {key: getattr(result, key) for key in _COPIED} | {
        "returns": result.nobs or 0,
        **{key: None if day is None else str(day) for key, day in span.items()},
        "findings": [asdict(finding) for finding in result.findings],
        "before_window": [{"code": f.code, "date": f.date, "message": f.message} for f in earlier],
    }


def as_text(review: Review, config: object = CONFIG) -> str:
    series, parts, item = review["series"], [], partial(_item, config=config)
    statuses = [entry["status"] for entry in series] + ["failed" for _ in review["unread"]]
    if statuses:
        when = f" as of {review['as_of']}" if review["as_of"] else ""
        parts.append(f"{len(statuses):,} series{when}: {', '.join(tally(statuses))}.")
    listed = [s for s in series if len(series) <= MOST_ROWS or s["status"] != "ok"]
    if listed:
        header = ("series", "kind", "status", "returns", "first", "last", "a year")
        parts.append(table(header, map(_row, listed), text_columns=3))
    for entry in sorted(listed, key=lambda entry: -STATUSES.index(entry["status"])):
        if lines := _findings(entry):
            parts.append("\n".join([entry["series"], *map(item, lines)]))
    parts += [f"{u['name']}\n{item('failed: ' + u['reason'])}" for u in review["unread"]]
    parts += [f"{job}\n{_item('Read for default rates.')}" for job in review["default_rates"]]
    parts += [
        *review["notes"],
        *reconciled(TypeAdapter(list[SourceReading]).validate_python(review["sources"])),
    ]
    parts += [
        "\n".join([f"How {source['source']} is read", *map(_item, source["inferred"])])
        for source in review["sources"]
        if source["inferred"]
    ]
    return printable("\n\n".join(parts))


def reconciled(sources: Iterable[SourceReading]) -> Iterator[str]:
    """For each source of positions, what became of its rows and its columns."""
    for source in sources:
        if (found := source.positions) and found.used:
            lines = (
                f"{counted(found.rows, 'row')} read: {found.held:,} held, {found.refused:,} "
                f"refused, {sum(each.count for each in found.skipped):,} left out.",
                f"{counted(found.positions, 'position')}: gross {found.gross:,.0f}, "
                f"net {found.net:,.0f}.",
                *found.details(),
            )
            yield "\n".join([f"The positions in {source.source}", *map(_item, lines)])


def _row(entry: Review) -> list[str]:
    return [
        *(entry[key] for key in ("series", "kind", "status")),
        f"{entry['returns']:,}",
        *(cell(entry[key]) for key in ("first_date", "last_date")),
        cell(entry["periods_per_year"], "g"),
    ]


def _findings(entry: Review) -> list[str]:
    lines = [
        f"{'note' if finding['status'] == 'ok' else finding['status']}: {finding['message']}"
        for finding in entry["findings"]
    ]
    earlier = entry["before_window"]
    # The first sentence only: there is nothing to cure outside the window.
    said = [finding["message"].split(". ")[0].rstrip(".") for finding in earlier]
    lines += [f"before the window: {sentence}." for sentence in said[-_EARLIER_LISTED:]]
    if len(earlier) > _EARLIER_LISTED:
        lines.append(f"before the window: {len(earlier) - _EARLIER_LISTED} more, in --json.")
    return lines


def _item(text: str, config: object = CONFIG) -> str:
    return "\n".join(f"  {line}" for line in told(text, config))
