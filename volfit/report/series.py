"""One series of a run: the evidence behind its figures."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from typing import Any

import numpy as np
from markupsafe import Markup

from volfit.assessment.records import Inputs, SeriesResult
from volfit.assessment.windows import forecaster_of, regressors_of
from volfit.errors import VolfitError
from volfit.fitting import Fit, Model, fit
from volfit.inference.diagnostics import SIGNIFICANCE
from volfit.report import curves
from volfit.report.charts import Chart
from volfit.report.facts import currency_of, inputs_needed, shown_status, var_change
from volfit.report.page import addressed, render
from volfit.report.past_runs import PastRuns
from volfit.store import NotStored, Run, Store
from volfit.store.outlines import MOST_OUTLINES, outline_from
from volfit.store.records import SERIES_JSON

FEW_SERIES = 120  # so many all get charts, of their whole windows; more get only the recent days
_LONGEST_HISTORY = 366  # days

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Details:
    """What is worked out from the stored inputs and earlier runs."""

    quotes: Chart | None = None
    returns: Chart | None = None
    volatility: Chart | None = None
    quantiles: Chart | None = None
    tests: list[dict[str, Any]] = field(default_factory=list)
    history: Sequence[Chart] = ()
    history_reading: str = ""
    fault: str = ""  # why some of it is missing


def render_series(store: Store, run: Run, name: str) -> str:
    """A series' whole view, as a fragment of its run's page."""
    results = [result for result in run.series if result.series == name]
    if not results:
        raise NotStored(f"Run {run.label} has no series {name!r}.")
    return addressed(dict(charted_views(store, run, results))[name], store.config_path())


def charted_views(
    store: Store, run: Run, results: Sequence[SeriesResult]
) -> Iterable[tuple[str, Markup]]:
    names = {result.series for result in results}
    inputs = store.inputs(run, inputs_needed(results))
    days = min(_LONGEST_HISTORY, MOST_OUTLINES // max(1, len(results)))
    past = store.past_outlines(names, run.as_of - timedelta(days), run.as_of - timedelta(1))
    for result in results:
        today = outline_from(SERIES_JSON.dump_json(result), run.as_of)
        history = PastRuns.of([*past[result.series], today])
        details = _details(run, result, inputs, history, len(results) <= FEW_SERIES)
        yield result.series, _view(run, result, details)


def unstored_view(run: Run, result: SeriesResult, inputs: Inputs) -> Markup:
    """Of a fit that no store holds, and that so has no past."""
    history = PastRuns.of([outline_from(SERIES_JSON.dump_json(result), run.as_of)])
    return _view(
        run, result, replace(_details(run, result, inputs, history, True), history_reading="")
    )


def plain_view(run: Run, result: SeriesResult) -> Markup:
    """What the result's record holds, without charts or diagnostics."""
    return _view(run, result, None)


def _view(run: Run, result: SeriesResult, details: Details | None) -> Markup:
    facts = {
        "status": shown_status(result),
        "move": var_change(result),
        "currency": currency_of(run),
    }
    return render("series.html", run=run, result=result, details=details, **facts)


def _details(
    run: Run, result: SeriesResult, inputs: Inputs, history: PastRuns, is_whole: bool
) -> Details:
    charts, reading = curves.parameter_history(history)
    found = Details(history=charts, history_reading=reading)
    try:
        if result.status != "ok" and result.series in inputs.series:
            found = replace(
                found, quotes=curves.quotes(run, inputs.series[result.series], result, is_whole)
            )
        if result.var is None:
            return found
        forecaster = forecaster_of(result, inputs, run.as_of)
        found = replace(
            found,
            returns=curves.returns_against_var(run, result, forecaster, history, is_whole),
            quantiles=curves.quantiles(run, forecaster),
        )
        found = replace(found, tests=_tests(_estimated(result, forecaster, inputs)))
        return replace(found, volatility=curves.volatility(run, result, forecaster))
    except VolfitError as error:
        return replace(found, fault=str(error))
    except Exception as error:  # a fault in one chart must not cost the desk its report
        log.exception("Internal error in the charts of %r. Please report it.", result.series)
        return replace(found, fault=f"Internal error: {error!r}.")


def _estimated(result: SeriesResult, forecaster: Fit, inputs: Inputs) -> Fit:
    """The same fit with its parameters free, where estimating again finds the same ones.

    Two of the tests need the scores of the estimated parameters, and a redrawn fit has none.
    """
    if result.fallback or not (result.estimate and result.recipe):
        return forecaster
    regressors = regressors_of(result.recipe.regressors, inputs.regressors)
    if (model := Model.of(result.estimate.model)).takes_realised:
        return forecaster
    again = fit(forecaster.returns, model, **regressors)
    is_same = np.allclose(again.volatility, forecaster.volatility, rtol=1e-4, atol=0)
    return again if is_same else forecaster


def _tests(fitted: Fit) -> list[dict[str, Any]]:
    table = fitted.diagnostics()
    return [
        {"test": test, "statistic": statistic, "p_value": p_value, "reading": reading}
        | {"verdict": "note" if np.isnan(p_value) else "fail" if p_value < SIGNIFICANCE else "pass"}
        for test, statistic, p_value, reading in table.itertuples()
        if not np.isnan(statistic)
    ]
