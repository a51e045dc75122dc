"""`volfit mle`: plain distributions and least squares."""

from typing import Annotated

import typer
from typer import Argument, Option

from volfit.cli.options import AsJson, Given, with_options
from volfit.cli.terminal import json_text
from volfit.options.mle import MleOptions
from volfit.options.reading import ReadOptions


@with_options("reading", ReadOptions)
@with_options("options", MleOptions)
def mle(
    file: Annotated[str, Argument(help="A table with the sample in one column.")],
    options: Given,
    reading: Given,
    on: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="Regress on this column instead; may be repeated."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Fit a distribution by maximum likelihood, or rank several.

    The column's values are the sample. With --kind, its returns are.
    """
    from volfit.estimators.files import read_sample
    from volfit.estimators.request import Request

    request = Request(**options)
    answer = request.answer(*read_sample(file, ReadOptions(**reading), on or []))
    print(json_text(answer.to_dict()) if as_json else answer)
    raise typer.Exit(0 if answer.converged else 1)
