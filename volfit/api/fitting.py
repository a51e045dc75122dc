"""Assessing posted returns. The limits keep a request's time, and the kernels compiled, finite."""

from dataclasses import dataclass
from datetime import date
from typing import Annotated, Any, Literal

import pandas as pd
from pydantic import BaseModel, ConfigDict, Field, create_model

from volfit.assessment.assess import FIT_FAILED, assess
from volfit.assessment.jobs import Plan
from volfit.assessment.records import Estimate, EventRecord
from volfit.assessment.sources import returns_job
from volfit.errors import InputError
from volfit.fitting import Model
from volfit.fitting.measuring import require_used
from volfit.ingest import Finding, read_events
from volfit.options.declaring import options_of
from volfit.options.model import FitOptions
from volfit.options.risk import RiskOptions, levels
from volfit.options.rules import Rules
from volfit.risk import Risk, RiskSpec

MOST_RETURNS = 50_000
_HIGHEST = {"level": 0.999, "es_level": 0.999, "paths": 20_000}
_HIGHEST |= dict.fromkeys(("p", "o", "q", "ar", "ma"), 2)
# Each set of `fixed` names is a kernel to compile, as is each length of a window.
_LEFT_OUT = ("fixed", "lags", "truncation", "pool", "criterion", "horizons", "short")
_GROUPS = (Model, FitOptions, RiskOptions, Rules)


def _options() -> dict[str, Any]:
    fields = {}
    for option in (option for group in _GROUPS for option in options_of(group).values()):
        kind = list if option.shape is tuple else option.shape or option.kind
        default = (
            None
            if option.shape or option.name in ("window", "level", "es_level")
            else option.default
        )
        field = Field(default, description=option.help, le=_HIGHEST.get(option.name))
        fields[option.name] = (kind | None, field)
    return {name: field for name, field in fields.items() if name not in _LEFT_OUT}


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False, str_max_length=200)


class Event(_Strict):
    date: Annotated[date, Field(strict=False)]
    event: str = Field("earnings", description="Its kind.")
    time: str = Field("", description="pre or post. Without it, the day is learnt.")


class _Series(_Strict):
    returns: list[float] = Field(
        max_length=MOST_RETURNS, fail_fast=True, description="Log returns, oldest first, any unit."
    )
    dates: list[Annotated[date, Field(strict=False)]] | None = Field(
        None, fail_fast=True, description="One for each return."
    )
    realised: list[float | None] | None = Field(
        None,
        max_length=MOST_RETURNS,
        fail_fast=True,
        description="Each day's variance, in the returns' unit squared; null where there is none.",
    )
    events: list[Event] = Field(
        [], max_length=5000, fail_fast=True, description="The series' own, past and coming."
    )
    as_of: date | None = Field(None, strict=False, description="Default: the last of the dates.")
    name: str = Field("", description="With the seed, it fixes parametric paths.")
    horizon: int = Field(RiskSpec.horizon, ge=1, le=250, description="In days.")
    side: Literal["long", "short"] = "long"


FitRequest: Any = create_model("FitRequest", __base__=_Series, **_options())


@dataclass(frozen=True)
class FitAnswer:
    """Every figure is in the unit of the returns, and a positive VaR or ES is a loss."""

    status: str
    reason: str
    findings: tuple[Finding, ...]
    nobs: int
    estimate: Estimate | None
    fallback: str | None  # why the forecasts do not come from the estimate
    volatility: list[float]  # of each day up to the horizon
    risk: Risk
    events: tuple[EventRecord, ...] = ()


def answer(request: Any) -> FitAnswer:
    """A series that fails is an error, with the reason that a run would give."""
    model, fitting, risk, rules = (
        request.model_dump(include=set(options_of(group)), exclude_none=True) for group in _GROUPS
    )
    risk["level"], risk["es_level"] = levels(request.level, request.es_level)
    risk = RiskOptions(**risk, horizons=request.horizon, short=request.side == "short")
    models, dates, realised = [Model(**model)], request.dates, request.realised
    rows = [{"series": "own", **vars(event)} for event in request.events]
    events = read_events(pd.DataFrame(rows)).of(None) if rows else ()
    job = returns_job(
        request.name, request.returns, dates, request.window, Rules(**rules), realised, events
    )
    require_used(models, realised)
    as_of = request.as_of or (dates or [date.today()])[-1]
    (found,) = assess(Plan(as_of, models, FitOptions(**fitting), risk), [job])
    result, forecaster = found.result, found.forecaster
    if forecaster is None:
        raise InputError(result.reason)
    volatility = [forecaster.next_volatility]
    if request.horizon > 1:
        days = forecaster.forecast(request.horizon, seed=risk.seed, paths=risk.path_count)
        volatility = days["volatility"].tolist()
    why = next((f.message for f in result.findings if f.code in ("fallback", FIT_FAILED)), None)
    return FitAnswer(
        status=result.status,
        reason=result.reason,
        findings=result.findings,
        nobs=(found.fit or forecaster).nobs,
        estimate=result.estimate,
        fallback=why,
        volatility=volatility,
        risk=found.risks[-1],
        events=result.events,
    )
