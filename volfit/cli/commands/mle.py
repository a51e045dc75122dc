"""`volfit mle`: plain distributions and least squares."""

import json
from typing import Annotated

import typer
from typer import Argument, Option

from volfit.cli.options import Given, with_options
from volfit.options.mle import MleOptions
from volfit.options.reading import ReadOptions


@with_options("reading", ReadOptions)
@with_options("options", MleOptions)
def mle(
    file: Annotated[str, Argument(help="A table with the sample in one column.")],
    options: Given,
    reading: Given,
    on: Annotated[
        list[str] | None, Option(help="Regress on this column instead; may be repeated.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
) -> None:
    """Fit a distribution by maximum likelihood, or rank several.

    The column's values are the sample. With --kind, its returns are.
    """
    from volfit.estimators.files import read_sample
    from volfit.estimators.request import Request

    request = Request(**options)
    answer = request.answer(*read_sample(file, ReadOptions(**reading), on or []))
    print(json.dumps(answer.to_dict(), indent=2, allow_nan=False) if as_json else answer)
    raise typer.Exit(0 if answer.converged else 1)
