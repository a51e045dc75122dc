"""`volfit check`: how the input is read, and the status that a run would give each series."""

import json
from typing import Annotated

import typer
from typer import Option

from volfit.cli.assessing import AsOf, Regressors, Source, with_assessment_options, work_of
from volfit.cli.options import Given
from volfit.options.model import FitOptions


@with_assessment_options
def check(
    source: Source,
    model: Given,
    fitting: Given,
    risk: Given,
    rules: Given,
    reading: Given,
    as_of: AsOf = None,
    mean_regressor: Regressors = None,
    variance_regressor: Regressors = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
) -> None:
    """Show how the input is read, and what a run would find wrong with it. Nothing is written.

    Exits with 1 if a series needs action.
    """
    from volfit.cli import check_output

    series = {"mean": mean_regressor, "variance": variance_regressor}
    given = {"model": model, "fitting": fitting, "risk": risk, "rules": rules, "reading": reading}
    work = work_of(source, as_of, given | {"series": series}, FitOptions.window)
    review = check_output.review_of(work)
    print(json.dumps(review, indent=2) if as_json else check_output.as_text(review))
    raise typer.Exit(int(review["needs_action"]))
