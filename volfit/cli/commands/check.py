"""`volfit check`: how the input is read, and the status that a run would give each series."""

import typer

from volfit.cli.assessing import AsOf, Source, with_assessment_options, work_asked
from volfit.cli.options import AsJson, Given, is_config
from volfit.cli.terminal import json_text
from volfit.options.model import FitOptions
from volfit.shell import CONFIG


@with_assessment_options
def check(
    source: Source,
    as_of: AsOf = None,
    as_json: AsJson = False,
    **given: Given,
) -> None:
    """Show how the input is read, and what a run would find wrong with it. Nothing is written.

    Exits with 1 if a series needs action.
    """
    from volfit.cli import check_output

    work = work_asked(source, as_of, given, FitOptions.window)
    review = check_output.review_of(work)
    config = source if is_config(source) else CONFIG
    print(json_text(review) if as_json else check_output.as_text(review, config))
    raise typer.Exit(int(review["needs_action"]))
