"""`volfit fit`: the figures of a file's series, or of a config's, with nothing stored."""

from dataclasses import replace
from typing import Annotated

import typer
from typer import Option

from volfit.cli.assessing import AsOf, Source, assessed, with_assessment_options, work_asked
from volfit.cli.logs import report_inferred
from volfit.cli.options import AsJson, Given


@with_assessment_options
def fit(
    source: Source,
    as_of: AsOf = None,
    crosscheck: Annotated[bool, Option("--crosscheck", help="Compare with arch.")] = False,
    diagnostics: Annotated[bool, Option("--diagnostics", help="Test the residuals.")] = False,
    profile: Annotated[bool, Option("--profile", help="Profile-likelihood intervals.")] = False,
    bootstrap: Annotated[
        int, Option(min=0, metavar="N", help="Replicates for bootstrap intervals.")
    ] = 0,
    plot: Annotated[str | None, Option(metavar="FILE", help="Save one series' plots.")] = None,
    as_json: AsJson = False,
    **given: Given,
) -> None:
    """Fit a volatility model to each series, and give its risk as a run would.

    A file's series are fitted on all their returns, unless there is a --window. Repeat --vol or
    --dist to choose the best of their combinations. --level alone sets the ES's level too.
    """
    from volfit.cli.fit_output import Output

    work = work_asked(source, as_of, given, window=None)
    for read in work.sources:
        report_inferred(read.inferred)
    found = list(assessed(work.plan, [replace(job, crosscheck=crosscheck) for job in work.jobs]))
    horizons = given["risk"].get("horizons", work.plan.risk.horizons)
    output = Output(work, found, horizons, diagnostics, profile, bootstrap)
    if plot:
        output.save_plot(plot)
    print(output.json() if as_json else output.text())
    raise typer.Exit(int(any(each.result.needs_action for each in output.assessments)))
