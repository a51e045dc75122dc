"""What an assessment saw and found, as plain frozen data: the series' part of results.json.

Later versions must read these, so give a new field a default, and never rename one. A withheld
figure is None. Returns, volatilities, VaR and ES are decimals, or in the input's own unit for a
`level` series; a positive VaR or ES is a loss.
"""

from dataclasses import dataclass, field
from datetime import date
from typing import Any

from volfit.assessment.reconciliation import Reconciliation
from volfit.display import Shown, Summary, table_of
from volfit.flags import ACTION_STATUSES, Flag
from volfit.ingest import Finding, Quotes
from volfit.risk import side_of

Day = date | int  # a row or day number where the input has no dates
Numbers = dict[str, float | None]


@dataclass(frozen=True)
class FittedModel:
    """A model with its parameters: enough to filter a series again."""

    label: str
    model: dict[str, Any]  # the keywords of volfit.Model
    params: dict[str, float]
    skip: int  # the window's first returns, given up so that all candidates meet the same days


@dataclass(frozen=True)
class CrosscheckRecord:
    verdict: str  # agrees, arch_lower_peak, not_comparable or disagrees
    reason: str
    table: dict[str, Numbers]  # by parameter: volfit, arch, se_volfit, se_arch


@dataclass(frozen=True)
class MemberRecord:
    """One of the equations in a blend, as it was fitted alone."""

    name: str  # its `vol`, which begins its parameters' names in the blend
    label: str
    weight: float  # its share of the blend's variance; 0 if it is unsound
    params: dict[str, float]
    std_errors: Numbers
    loglik: float | None
    persistence: float | None
    converged: bool
    flags: tuple[Flag, ...]
    crosscheck: CrosscheckRecord | None = None


@dataclass(frozen=True)
class Estimate(FittedModel):
    """The highest maximum of the likelihood."""

    std_errors: Numbers
    start: Numbers
    loglik: float | None
    aic: float | None
    bic: float | None
    persistence: float | None
    half_life: float | None
    long_run_volatility: float | None
    converged: bool
    flags: tuple[Flag, ...]
    members: tuple[MemberRecord, ...] = ()  # of vol auto


@dataclass(frozen=True)
class Fallback(FittedModel):
    """What the forecasts come from when it is not the estimate."""

    source: str  # reactive_peak, last_good or ewma
    fitted_on: date | None = None  # for last_good, the date of the run that estimated it


@dataclass(frozen=True)
class Candidate:
    """One of the models that a series was chosen among."""

    label: str
    loglik: float | None
    aic: float | None
    bic: float | None
    note: str = ""


@dataclass(frozen=True)
class RiskFigure:
    horizon: int
    side: str  # long or short; fall or rise for a level series
    volatility: float | None  # of the sum over the horizon
    var: float | None
    es: float | None
    var_error: float | None = None  # the Monte Carlo errors of a simulated figure
    es_error: float | None = None
    var_amount: float | None = None  # in money, on the side that a position is exposed to
    es_amount: float | None = None


@dataclass(frozen=True)
class EventRecord:
    """A kind of event in the series' calendar. The last three are of one that is due."""

    kind: str
    seen: int
    extra_variance: float  # in ordinary days' variances
    std_error: float
    falls_on_next_day: float | None  # the chance of that, where the hour is unknown
    next: date | None
    horizon: int | None = None  # the shortest of the run's that it falls within
    var_added: float | None = None  # at that horizon, on the side that is held or else the first
    var_amount_added: float | None = None


@dataclass(frozen=True)
class ScoredDay:
    """What became of one published forecast."""

    date: Day
    realised: float
    var: float
    breach: bool


@dataclass(frozen=True)
class Score:
    """The published one-day VaRs of up to 250 earlier days, against what happened."""

    side: str
    days: int
    breaches: int
    zone: str  # the Basel traffic light: green, yellow or red
    latest: ScoredDay | None  # of the series' last day, if a forecast for it was published


@dataclass(frozen=True)
class Previous:
    """The series' figures in the run before."""

    as_of: date
    volatility: float
    var: float


@dataclass(frozen=True)
class RegressorUse:
    name: str
    equation: str  # mean or variance
    series: str
    lag: int
    transform: str
    known_ahead: bool


@dataclass(frozen=True)
class Recipe:
    """How the stored quotes become the returns and regressors that were fitted."""

    window: int | None  # None takes every return
    rules: dict[str, Any] = field(default_factory=dict)  # of the data checks
    regressors: tuple[RegressorUse, ...] = ()
    last_day: int | None = None  # of a source without dates, for which it stands in for as_of
    # What the checks know beyond the quotes, for a stored run to know it again:
    source: int | None = None  # its place in `data`; series of one source bear each other out
    adjusted_close: bool = False
    model: dict[str, Any] | None = None  # the whole `model` section, where it has its own
    currency: str | None = None  # of its prices, and of an amount held in it
    inverted: bool = False  # the stored quotes are the source's, the other way round


@dataclass(frozen=True, repr=False)
class SeriesResult(Shown):
    series: str
    status: str
    reason: str  # why the status is not ok
    kind: str | None = None
    recipe: Recipe | None = None
    findings: tuple[Finding, ...] = ()  # of the data and of the fit
    first_date: Day | None = None  # of the returns in the window
    last_date: Day | None = None
    nobs: int | None = None
    periods_per_year: float | None = None
    estimate: Estimate | None = None
    fallback: Fallback | None = None
    ranking: tuple[Candidate, ...] = ()  # best first
    crosscheck: CrosscheckRecord | None = None
    forecast_date: Day | None = None  # the day that the next four figures are for
    mean: float | None = None
    volatility: float | None = None
    var: float | None = None  # one day, long side
    es: float | None = None
    var_level: float | None = None
    es_level: float | None = None
    risk: tuple[RiskFigure, ...] = ()  # every horizon and side
    position: float | None = None
    events: tuple[EventRecord, ...] = ()
    day_scale: float = 1.0  # the forecast day's volatility, beside an ordinary day's
    # Only the fields below, and a last_good fallback, depend on earlier runs.
    scores: tuple[Score, ...] = ()  # long (or fall) first, then the other side if it is published
    previous: Previous | None = None
    alerts: tuple[Flag, ...] = ()  # breach, traffic_light, var_move, parameter_move, model_change

    @property
    def needs_action(self) -> bool:
        disagrees = self.crosscheck is not None and self.crosscheck.verdict == "disagrees"
        return disagrees or self.status in ACTION_STATUSES

    @property
    def exposed_scores(self) -> tuple[Score, ...]:
        """Those of the side that is held; without one, all."""
        held = self.position and side_of(self.position, str(self.kind))
        return tuple(score for score in self.scores if score.side == held) or self.scores

    @property
    def forecaster(self) -> FittedModel | None:
        """The model and parameters behind the volatility, VaR and ES."""
        return self.fallback or self.estimate

    def summary(self) -> Summary:
        parts = [self.reason, table_of(self.risk, "horizon", "side", "volatility", "var", "es")]
        return Summary(f"{self.series}: {self.status}", [part for part in parts if len(part)])


@dataclass(frozen=True)
class Inputs:
    series: dict[str, Quotes] = field(default_factory=dict)
    regressors: dict[str, Quotes] = field(default_factory=dict)
    files: dict[str, bytes] = field(default_factory=dict)  # by default-rate job


@dataclass(frozen=True)
class SourceReading:
    source: str  # the path or URL as the config gives it
    inferred: tuple[str, ...]  # what the reader worked out for itself
    positions: Reconciliation | None = None  # of a source of positions
