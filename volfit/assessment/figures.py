"""A fit's estimates, forecasts and risk as records, in which a withheld figure is None."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import lru_cache, partial
from itertools import product

from volfit.assessment.jobs import Job
from volfit.assessment.records import (
    Candidate,
    CrosscheckRecord,
    Estimate,
    EventRecord,
    Fallback,
    MemberRecord,
    RiskFigure,
)
from volfit.fitting import Fit, Selection
from volfit.fitting.forecasts import scales_of
from volfit.fitting.uncertainty.crosscheck import Crosscheck
from volfit.fitting.uncertainty.two_steps import together
from volfit.forecasting import RiskMeter, Snapshot
from volfit.ingest.series.quotes import day_number
from volfit.options.risk import RiskOptions
from volfit.risk import Risk, RiskSpec, side_of
from volfit.strict_json import jsonable


def estimate_of(
    fit: Fit,
    estimates: Mapping[str, tuple[float, float]],
    std_errors: str,
    skip: int = 0,
    checks: Mapping[str, CrosscheckRecord] | None = None,
) -> Estimate:
    figures = ("loglik", "aic", "bic", "persistence", "half_life", "long_run_volatility")
    return Estimate(
        fit.model.label,
        fit.model.settings(),
        {name: value for name, (value, _) in estimates.items()},
        skip,
        std_errors={name: jsonable(error) for name, (_, error) in estimates.items()},
        start=jsonable(fit.start_values()),
        converged=fit.converged,
        flags=fit.flags,
        members=tuple(
            _member(name, estimates[f"{name}_weight"][0], own, std_errors, (checks or {}).get(name))
            for name, own in fit.members.items()
        ),
        **{name: jsonable(getattr(fit, name)) for name in figures},
    )


def _member(
    name: str, weight: float, fit: Fit, kind: str, check: CrosscheckRecord | None
) -> MemberRecord:
    own = estimate_of(fit, fit.estimates(kind), kind)
    figures = own.params, own.std_errors, own.loglik, own.persistence, own.converged, own.flags
    return MemberRecord(name, own.label, weight, *figures, check)


def fallback_of(fit: Fit, source: str, skip: int = 0) -> Fallback:
    return Fallback(fit.model.label, fit.model.settings(), fit.params.to_dict(), skip, str(source))


def ranking_of(selection: Selection) -> tuple[Candidate, ...]:
    return tuple(
        Candidate(
            label, jsonable(row["loglik"]), jsonable(row["aic"]), jsonable(row["bic"]), row["flags"]
        )
        for label, row in selection.table.to_dict("index").items()
    )


def crosschecks_of(fit: Fit) -> tuple[CrosscheckRecord, dict[str, CrosscheckRecord]]:
    """Of the whole, and of each member of a blend."""
    checks = {name: own.crosscheck() for name, own in fit.members.items()}
    whole = together(checks, fit.params) if checks else fit.crosscheck()
    return _crosscheck(whole), {name: _crosscheck(check) for name, check in checks.items()}


def _crosscheck(check: Crosscheck) -> CrosscheckRecord:
    table = {name: jsonable(row) for name, row in check.table.to_dict("index").items()}
    return CrosscheckRecord(check.verdict, check.reason, table)


def measure(
    fit: Fit, risk: RiskOptions, side: str, horizon: int = 1, amount: float | None = None
) -> Risk:
    asked = risk.level, horizon, risk.es_level, side, risk.method, amount
    return fit.risk(*asked, risk.paths, risk.seed)


_spec = lru_cache(64)(RiskSpec.of)  # every series has the same few


def risk_figures(fit: Fit, job: Job, risk: RiskOptions) -> dict[RiskFigure, Risk]:
    """Every horizon and side, the one-day headline first: each record, and what it was made of."""
    volatilities = [fit.next_volatility]
    if risk.horizons[-1] > 1:
        ahead = fit.cumulative_volatility(risk.horizons[-1], risk.seed, risk.path_count)
        volatilities = ahead.tolist()
    figures, meter = {}, RiskMeter(Snapshot.of(fit))
    for horizon, side in product(risk.horizons, job.sides(risk)):
        spec = _spec(risk, horizon, side)
        answer, money = meter.risk(spec), None
        if job.position is not None and side == side_of(job.position, job.quotes.kind):
            money = meter.risk(replace(spec, amount=abs(job.position)))
            answer = replace(answer, flags=answer.flags or money.flags)
        volatility = volatilities[horizon - 1] * meter.serial_scale(spec)
        figures[_figure(answer, volatility, money)] = answer
    return figures


def day_scale(fit: Fit) -> float:
    return float(scales.ahead(1).scales[0]) if (scales := scales_of(fit)) else 1.0


def events_of(
    fit: Fit, job: Job, risk: RiskOptions, figures: Collection[RiskFigure]
) -> tuple[EventRecord, ...]:
    """What each adds is the published VaR less that on the same paths without it."""
    if not ((scales := scales_of(fit)) and scales.events):
        return ()
    held = [one for one in figures if one.var_amount is not None]
    shown = held or [one for one in figures if one.side == job.sides(risk)[0]]
    coming, found = scales.ahead(risk.horizons[-1]), []
    for size in scales.sizes():
        record = EventRecord(*size._replace(falls_on_next_day=jsonable(size.falls_on_next_day)))
        (days,) = coming.extras[size.event].nonzero()
        if days.size and size.next and size.next <= coming.days[-1].view("M8[D]").item():
            day = max(coming.days.searchsorted(day_number(size.next)), days[0])
            figure = next(one for one in shown if one.horizon > day)
            meter = RiskMeter(Snapshot.of(fit).on_days(partial(scales.ahead, without=size.event)))
            spec = _spec(risk, figure.horizon, figure.side)
            added = _less(figure.var, meter.risk(spec).var)
            record = replace(record, horizon=figure.horizon, var_added=added)
            if job.position is not None and held:
                money = meter.risk(replace(spec, amount=abs(job.position))).var
                record = replace(record, var_amount_added=_less(figure.var_amount, money))
        found.append(record)
    return tuple(found)


def _less(published: float | None, other: float) -> float | None:
    return None if published is None else jsonable(published - other)


def _figure(risk: Risk, volatility: float, money: Risk | None) -> RiskFigure:
    return RiskFigure(
        risk.horizon,
        risk.side,
        jsonable(volatility),
        jsonable(risk.var),
        jsonable(risk.es),
        var_error=risk.var_error or None,
        es_error=risk.es_error or None,
        var_amount=jsonable(money.var) if money else None,
        es_amount=jsonable(money.es) if money else None,
    )
