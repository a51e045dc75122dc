"""`volfit default-rate`: default rates, and transition matrices from a rating history."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from volfit.cli.logs import report_inferred
from volfit.cli.options import AsJson, Given, with_options
from volfit.cli.terminal import json_text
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
    as_json: AsJson = False,
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="Draw defaults by age, or by year, to this file.")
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
    print(json_text(result.to_dict()) if as_json else result.summary())
    raise typer.Exit(1 if result.needs_action else 0)


def _save(result: "DefaultRate", path: Path) -> None:
    from matplotlib.figure import Figure

    from volfit.display import save_figure

    figure = Figure(layout="constrained")
    result.plot(figure.add_subplot())
    save_figure(figure, path)
