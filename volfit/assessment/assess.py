"""From quotes to a result: check, fit, fall back if need be, forecast, and give the status."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import pandas as pd

from volfit.assessment import figures
from volfit.assessment.gate import judged
from volfit.assessment.jobs import Job, OwnModel, Plan
from volfit.assessment.records import CrosscheckRecord, Estimate, Fallback, RiskFigure, SeriesResult
from volfit.assessment.windows import (
    Regressors,
    checked_windows,
    measures_in,
    next_day,
    refilter,
    regressors_of,
)
from volfit.errors import InputError, VolfitError
from volfit.fitting import Fit, Selection, fit_many
from volfit.fitting.entry import fit_measured
from volfit.fitting.estimates import estimates_of
from volfit.fitting.selection import labelled, ranked
from volfit.fitting.specification.measures import Measures
from volfit.fitting.specification.model import EWMA
from volfit.flags import ACTION_STATUSES, STATUSES
from volfit.forecasting.sources import Defect, Source, fall_back
from volfit.ingest import Checked, Finding, Rules
from volfit.ingest.quality import remedies
from volfit.models.base import REALISED
from volfit.risk import Risk

FIT_FAILED = "fit_failed"  # the finding of a series that earlier parameters could serve
BATCH = 100  # series fitted together
# Any flag that is not here is a warning. Those that are only notes need no decision: they withhold
# an error or a half-life, and harm no VaR.
_FLAG_STATUSES = dict.fromkeys(
    ("on_bound", "integrated", "unidentified", "spiky", "autocorrelated", "left_out"), "ok"
)
_FLAG_STATUSES |= {
    "noisy": "suspect",
    "lopsided": "suspect",
    "doubtful_stress": "suspect",
    "fallback": "fallback",
    FIT_FAILED: "fallback",
}

Attempt = Fit | Selection | VolfitError
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Assessment:
    """The result, with the live objects behind it. A failed series has no forecaster."""

    result: SeriesResult
    checked: Checked | None = None
    fit: Fit | None = None  # the estimate, if there is one
    selection: Selection | None = None
    forecaster: Fit | None = None
    risks: tuple[Risk, ...] = ()  # as `result.risk` lists them


@dataclass(frozen=True)
class _Tried:
    """A series that passed its checks, and what came of fitting it."""

    job: Job
    checked: Checked
    measures: Measures
    selection: Selection | None
    outcome: Fit | VolfitError

    @property
    def fit(self) -> Fit | None:
        return self.outcome if isinstance(self.outcome, Fit) else None


class _Forecast(NamedTuple):
    forecaster: Fit
    fallback: Fallback | None
    risks: dict[RiskFigure, Risk]
    notes: list[Finding]


def assess(plan: Plan, jobs: Sequence[Job]) -> Iterator[Assessment]:
    """One for each job, in order. Nothing that goes wrong with a series stops another."""
    for first in range(0, len(jobs), BATCH):
        batch = jobs[first : first + BATCH]
        try:
            alike: dict[OwnModel | None, list[Job]] = {}
            for job in batch:
                alike.setdefault(job.own, []).append(job)
            each = {own: _assessed(plan.of(same[0]), same) for own, same in alike.items()}
            found = [next(each[job.own]) for job in batch]
        except Exception as error:
            if len(batch) > 1:
                log.debug("A batch met %r, so its series are assessed one by one.", error)
                found = [one for job in batch for one in assess(plan, [job])]
            else:
                found = [Assessment(failed(batch[0], explained(error, batch[0])))]
        yield from found


def explained(error: Exception, job: Job) -> str:
    """Why a series failed. A fault of volfit's own is logged too, with its traceback."""
    if isinstance(error, VolfitError):
        return str(error)
    if isinstance(error, MemoryError):
        return "The machine ran out of memory. Run again, with fewer workers if need be."
    log.exception("Internal error on %r. Please report it.", job.quotes.name)
    return f"Internal error: {error!r}."


def failed(job: Job, reason: str) -> SeriesResult:
    name, kind = job.quotes.name, job.quotes.kind
    reason = f"{reason} {remedies.leaving_out(name)}".strip()
    return SeriesResult(name, "failed", reason, kind, job.recipe, position=job.position)


def _assessed(plan: Plan, jobs: Sequence[Job]) -> Iterator[Assessment]:
    """Each step is taken for all before the next, which keeps its code in the processor's cache."""
    windows = checked_windows([(job.quotes, job.recipe) for job in jobs], plan.as_of)
    usable = [(job, own) for job, own in zip(jobs, windows, strict=True) if own.status != "failed"]
    measures = [_measures(plan, job, checked) for job, checked in usable]
    attempts: Sequence[Attempt]
    try:
        regressors = regressors_of(jobs[0].recipe.regressors, plan.regressors)
        attempts = _attempts(plan, [own.returns for _, own in usable], measures, regressors)
    except InputError as error:  # in a regressor, which all share
        regressors, attempts = {}, [error] * len(usable)
    tried = [
        _Tried(*series, own, *((one, one.best) if isinstance(one, Selection) else (None, one)))
        for series, own, one in zip(usable, measures, attempts, strict=True)
    ]
    forecasts = [_forecast(plan, one, regressors) for one in tried]
    numbers = iter(estimates_of([one.fit for one in tried if one.fit], plan.fitting.std_errors))
    estimates = [_estimate(plan, one, next(numbers) if one.fit else {}) for one in tried]
    concluded = map(partial(_concluded, plan, regressors), tried, forecasts, estimates)
    for job, checked in zip(jobs, windows, strict=True):
        if checked.status == "failed":
            yield Assessment(_result(job, checked, []), checked)
            continue
        try:
            yield next(concluded)
        except VolfitError as error:
            message = f"{error} {remedies.leaving_out(job.quotes.name)}".strip()
            no_forecast = Finding("no_forecast", None, "failed", message)
            yield Assessment(_result(job, checked, [no_forecast]), checked)


def _attempts(
    plan: Plan, returns: list[pd.Series], measures: list[Measures], regressors: Regressors
) -> Sequence[Attempt]:
    if len(plan.models) == 1:
        return fit_many(returns, plan.models[0], measures=measures, **regressors)

    def choose(series: pd.Series, own: Measures) -> Attempt:
        try:
            in_mean, in_variance = regressors.values()
            candidates = labelled(plan.models, in_mean, in_variance, own)
            return ranked(series, candidates, plan.fitting.criterion)
        except VolfitError as error:
            return error

    return list(map(choose, returns, measures))


def _measures(plan: Plan, job: Job, checked: Checked) -> Measures:
    is_wanted = job.quotes.events or any(model.takes_realised for model in plan.models)
    return measures_in(job.quotes, checked) if is_wanted else {}


def _mended(measures: Measures, given: pd.Series, trial: pd.Series) -> Measures:
    """A day whose move is put down to an error has no realised measure either."""
    if REALISED not in measures:
        return measures
    return {**measures, REALISED: measures[REALISED].where(given == trial.reindex(given.index))}


def _forecast(plan: Plan, tried: _Tried, regressors: Regressors) -> _Forecast | VolfitError:
    try:
        forecaster, fallback, notes = _forecaster(tried, regressors)
        risks = figures.risk_figures(forecaster, tried.job, plan.risk)
    except VolfitError as error:
        return error
    headline, *_ = risks
    if None in (headline.volatility, headline.var, headline.es):
        return InputError("The model gives no finite forecast for this window.")
    flags = dict.fromkeys(flag for risk in risks.values() for flag in risk.flags)
    notes += [_note(flag.code, flag.message) for flag in flags]
    if min(figure.var or 0 for figure in risks if figure.horizon == 1) <= 0:
        notes.append(_note("no_loss", "The VaR is not above zero: the tail is empty."))
    return _Forecast(forecaster, fallback, risks, notes)


def _estimate(
    plan: Plan, tried: _Tried, numbers: Mapping[str, tuple[float, float]]
) -> tuple[Estimate | None, CrosscheckRecord | None]:
    if (own := tried.fit) is None:
        return None, None
    crosscheck, of_members = figures.crosschecks_of(own) if tried.job.crosscheck else (None, {})
    skip = len(tried.checked.values) - len(own.returns) if tried.selection else 0
    return figures.estimate_of(own, numbers, plan.fitting.std_errors, skip, of_members), crosscheck


def _concluded(
    plan: Plan,
    regressors: Regressors,
    tried: _Tried,
    forecast: _Forecast | VolfitError,
    estimated: tuple[Estimate | None, CrosscheckRecord | None],
) -> Assessment:
    job, checked, own, selection = tried.job, tried.checked, tried.fit, tried.selection
    if isinstance(forecast, VolfitError):
        raise forecast
    (forecaster, fallback, risks, notes), (estimate, crosscheck) = forecast, estimated
    if crosscheck and crosscheck.verdict == "disagrees":
        remedy = "To go without this check: `crosscheck: none`."
        notes = [*notes, _note("crosscheck", f"arch disagrees. {crosscheck.reason} {remedy}")]

    # A doubtful move may be why the fit is unsound, so trials use the model that was asked for.
    is_carried = fallback is not None and fallback.source == Source.LAST_GOOD
    model = own.model if own and not is_carried else forecaster.model

    def refit(trial: pd.Series) -> Fit | VolfitError:
        mended, used = _mended(tried.measures, checked.returns, trial), own or is_carried
        return fit_many([trial], model, measures=[mended], **(regressors if used else {}))[0]

    verdict, (headline, *_) = judged(job, checked, forecaster, refit, plan.risk), risks
    result = _result(
        job,
        verdict,
        _with_remedies(job, notes, verdict.status in ACTION_STATUSES),
        estimate=estimate,
        fallback=fallback,
        ranking=figures.ranking_of(selection) if selection else (),
        crosscheck=crosscheck,
        forecast_date=next_day(checked, job.recipe.rules.get("calendar")),
        mean=forecaster.next_mean,
        volatility=headline.volatility,
        var=headline.var,
        es=headline.es,
        var_level=plan.risk.level,
        es_level=plan.risk.es_level,
        risk=tuple(risks),
        events=figures.events_of(forecaster, job, plan.risk, risks),
        day_scale=figures.day_scale(forecaster),
    )
    return Assessment(result, checked, own, selection, forecaster, tuple(risks.values()))


def _forecaster(
    tried: _Tried, regressors: Regressors
) -> tuple[Fit, Fallback | None, list[Finding]]:
    """What the figures come from, its record if that is a fallback, and what must be said."""
    job, returns, measures, own = tried.job, tried.checked.returns, tried.measures, tried.fit
    flags = own.flags if own else ()
    notes = [_note(flag.code, flag.message) for flag in flags if flag.code != "fallback"]
    if own and not own.fallback:
        return own, None, notes

    def last_good() -> Fit | None:
        try:
            found = (
                refilter(returns, job.last_good, regressors, measures) if job.last_good else None
            )
        except VolfitError:
            return None  # they no longer apply, as when a regressor is missing
        return None if found is None or found.fallback else found

    # A fit has already tried every source but the last good parameters, which only a run has.
    defect = own.defect if own else Defect.NO_MAXIMUM
    its_own = Source.REACTIVE_PEAK if own and own.forecaster.model != EWMA else Source.EWMA
    offers = {
        Source.LAST_GOOD: last_good,
        its_own: lambda: own.forecaster if own else fit_measured(returns, EWMA, measures),
    }
    source, forecaster = fall_back(defect, offers)
    if source is Source.LAST_GOOD and (fallback := job.last_good):
        message = defect.explained(f"the parameters of {fallback.fitted_on}")
    else:
        fallback = figures.fallback_of(forecaster, source, len(returns) - len(forecaster.returns))
        message = own.fallback if own and own.fallback else defect.explained("EWMA")
    code = FIT_FAILED if Source.LAST_GOOD in defect.sources else "fallback"
    message = message if own else f"{message} {tried.outcome}"
    return forecaster, fallback, [*notes, _note(code, message)]


def status_of(flag: str) -> str:
    return _FLAG_STATUSES.get(flag, "warning")


def _note(code: str, message: str) -> Finding:
    return Finding(code, None, status_of(code), message)


def _with_remedies(job: Job, notes: list[Finding], is_data_in_doubt: bool) -> list[Finding]:
    """A fit's call for action says how to settle it, or is a note once that has been done."""
    calls = {
        note: "fallback" if note.status == "fallback" else note.code
        for note in notes
        if note.status in ACTION_STATUSES
    }
    if not calls:
        return notes
    allowed = Rules(**job.recipe.rules).allow
    wanted = dict.fromkeys(what for what in calls.values() if what not in allowed)
    first = (
        "Settle the data first: it is the likely cause."
        if is_data_in_doubt
        else "Check the largest moves."
    )
    line = remedies.line(job.quotes.name, "allow", *wanted)
    remedy = f"{first} If the data is right and these figures will do: {line}."
    settled = {note: replace(note, status="ok") for note, what in calls.items() if what in allowed}
    # One line settles them all, so it goes with the one that the reason starts with.
    if open_calls := [note for note in calls if note not in settled]:
        lead = max(open_calls, key=lambda note: STATUSES.index(note.status))
        settled[lead] = replace(lead, message=f"{lead.message} {remedy}")
    return [settled.get(note, note) for note in notes]


def _result(job: Job, checked: Checked, notes: list[Finding], **fitted: Any) -> SeriesResult:
    if any(finding.code == "not_moving" for finding in checked.findings):
        notes = [note for note in notes if note.code != "flat_end"]  # it is said already
    findings = (*checked.findings, *notes)
    # Among equally grave findings the reason starts with the last, and the data's matter most.
    if notes:
        checked = replace(checked, findings=(*reversed(notes), *checked.findings))
    reason = checked.reason
    if checked.status == "failed" and job.position is not None:
        reason += " A series that is left out must leave `positions` too."
    first, last = checked.dates[[0, -1]].tolist() if len(checked.dates) else (None, None)
    return SeriesResult(
        job.quotes.name,
        checked.status,
        reason,
        job.quotes.kind,
        job.recipe,
        findings,
        first_date=first,
        last_date=last,
        nobs=len(checked.values),
        periods_per_year=checked.periods_per_year,
        position=job.position,
        **fitted,
    )
