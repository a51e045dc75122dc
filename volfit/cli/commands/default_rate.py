"""`volfit default-rate`: default rates, and transition matrices from a rating history."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from volfit.cli.logs import report_inferred
from volfit.cli.options import Given, with_options
from volfit.errors import SettingError
from volfit.options.credit import DefaultRateOptions
from volfit.options.reading import OF_TABLE, ReadOptions

if TYPE_CHECKING:
    from volfit.credit import DefaultRate


@with_options("reading", ReadOptions, OF_TABLE)
@with_options("options", DefaultRateOptions)
def default_rate(
    file: Annotated[
        str,
        Argument(help="Durations, loan records, a loan tape, a rating history or yearly counts."),
    ],
    options: Given,
    reading: Given,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
    plot: Annotated[
        Path | None, Option(help="Draw defaults by age, or by year, to this file.")
    ] = None,
) -> None:
    """Estimate default rates, and transition matrices from a rating history.

    Columns with their usual names are found without being named.
    """
    from volfit import credit

    result = credit.default_rate(file, reading=ReadOptions(**reading), **options)
    report_inferred(result.inferred)
    if plot:
        _save(result, plot)
    print(json.dumps(result.to_dict(), indent=2, allow_nan=False) if as_json else result.summary())
    raise typer.Exit(1 if result.needs_action else 0)


def _save(result: "DefaultRate", path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(layout="constrained")
    result.plot(figure.add_subplot())
    try:
        figure.savefig(path)
    except (OSError, ValueError) as error:
        raise SettingError(f"The plot cannot be saved: {error}") from None
