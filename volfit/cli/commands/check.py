"""`volfit check`: how the input is read, and the status that a run would give each series."""

import json
from typing import Annotated

import typer
from typer import Option

from volfit.cli.assessing import AsOf, Source, with_assessment_options, work_asked
from volfit.cli.options import Given
from volfit.options.model import FitOptions


@with_assessment_options
def check(
    source: Source,
    as_of: AsOf = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
    **given: Given,
) -> None:
    """Show how the input is read, and what a run would find wrong with it. Nothing is written.

    Exits with 1 if a series needs action.
    """
    from volfit.cli import check_output

    work = work_asked(source, as_of, given, FitOptions.window)
    review = check_output.review_of(work)
    print(json.dumps(review, indent=2) if as_json else check_output.as_text(review))
    raise typer.Exit(int(review["needs_action"]))
