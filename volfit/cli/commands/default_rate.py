"""`volfit default-rate`: default rates, and transition matrices from a rating history."""

import json
from typing import Annotated, Any

import typer
from typer import Argument, Option

from volfit.cli.logs import report_inferred
from volfit.cli.options import Given, with_options
from volfit.errors import SettingError
from volfit.options.reading import OF_TABLE, ReadOptions


def _column(holds: str, *flags: str) -> Any:
    return Option(*flags, metavar="COLUMN", help=holds)


@with_options("reading", ReadOptions, OF_TABLE)
def default_rate(
    file: Annotated[str, Argument(help="Durations, loan records or a rating history.")],
    reading: Given,
    by: Annotated[list[str] | None, _column("Group by this; may be repeated.")] = None,
    as_of: Annotated[
        str | None, Option(metavar="DATE", help="Open loans and last ratings are censored here.")
    ] = None,
    since: Annotated[
        str | None, Option(metavar="DATE", help="Count only what is after this.")
    ] = None,
    unit: Annotated[
        str | None, Option(help="Of durations: years, quarters, months, weeks or days.")
    ] = None,
    horizons: Annotated[
        list[float] | None, Option("--horizon", help="In years (1); may be repeated.")
    ] = None,
    level: Annotated[float | None, Option(help="Of the intervals (0.95).")] = None,
    duration: Annotated[str | None, _column("Time to default or censoring.")] = None,
    defaulted: Annotated[str | None, _column("The default flag or status.")] = None,
    entry: Annotated[str | None, _column("Late entry: the date, or age, first watched.")] = None,
    start: Annotated[str | None, _column("A loan's start date.")] = None,
    end: Annotated[str | None, _column("A loan's end date; blank while open.")] = None,
    default_date: Annotated[str | None, _column("A loan's date of default, if any.")] = None,
    name: Annotated[str | None, _column("The obligor or loan.", "--id")] = None,
    date: Annotated[str | None, _column("A rating action's date or elapsed time.")] = None,
    rating: Annotated[str | None, _column("The rating given.")] = None,
    default_labels: Annotated[
        list[str] | None,
        Option("--default-label", help="A rating or status that means default; may be repeated."),
    ] = None,
    withdrawn_labels: Annotated[
        list[str] | None,
        Option("--withdrawn-label", help="A rating that means withdrawn; may be repeated."),
    ] = None,
    allowed: Annotated[
        list[str] | None,
        Option(metavar="FROM:TO,TO", help="Count only these moves; may be repeated."),
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
) -> None:
    """Estimate default rates, and transition matrices from a rating history.

    Columns with their usual names are found without being named.
    """
    from volfit import credit

    result = credit.default_rate(
        file,
        defaulted,
        unit,
        reading=ReadOptions(**reading),
        duration=duration,
        entry=entry,
        start=start,
        end=end,
        default_date=default_date,
        id=name,
        date=date,
        rating=rating,
        by=by,
        since=since,
        as_of=as_of,
        default_labels=default_labels,
        withdrawn_labels=withdrawn_labels,
        allowed=[_moves(text) for text in allowed or ()],
        **{k: v for k, v in (("horizons", horizons), ("level", level)) if v is not None},
    )
    report_inferred(result.inferred)
    print(json.dumps(result.to_dict(), indent=2, allow_nan=False) if as_json else result.summary())
    raise typer.Exit(1 if result.needs_action else 0)


def _moves(text: str) -> tuple[str, list[str]]:
    origin, colon, targets = text.partition(":")
    if not colon:
        raise SettingError(f"--allowed takes FROM:TO,TO, such as BBB:A,BB,D; got {text!r}.")
    return origin, targets.split(",")
