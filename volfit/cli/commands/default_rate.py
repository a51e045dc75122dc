"""`volfit default-rate`: default rates, and transition matrices from a rating history."""

import json
from typing import Annotated

import typer
from typer import Argument, Option

from volfit.cli.logs import report_inferred
from volfit.cli.options import Given, with_options
from volfit.options.credit import DefaultRateOptions
from volfit.options.reading import OF_TABLE, ReadOptions


@with_options("reading", ReadOptions, OF_TABLE)
@with_options("options", DefaultRateOptions)
def default_rate(
    file: Annotated[str, Argument(help="Durations, loan records or a rating history.")],
    options: Given,
    reading: Given,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
) -> None:
    """Estimate default rates, and transition matrices from a rating history.

    Columns with their usual names are found without being named.
    """
    from volfit import credit

    result = credit.default_rate(file, reading=ReadOptions(**reading), **options)
    report_inferred(result.inferred)
    print(json.dumps(result.to_dict(), indent=2, allow_nan=False) if as_json else result.summary())
    raise typer.Exit(1 if result.needs_action else 0)
