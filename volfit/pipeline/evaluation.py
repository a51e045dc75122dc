"""One date's results from the data: the part of a run that computes, and writes nothing."""

import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cache, partial
from math import ceil

import numpy as np

from volfit.assessment.assess import BATCH, FIT_FAILED, assess, failed
from volfit.assessment.jobs import Job, OwnModel, Plan, Work
from volfit.assessment.records import Fallback, SeriesResult
from volfit.config import Settings
from volfit.fitting import Model, fit
from volfit.fitting.uncertainty.arch_twin import arch_models
from volfit.forecasting import Forecaster
from volfit.pipeline.books.source import RunSeries, net_positions
from volfit.pipeline.covariance import covariance_of
from volfit.pipeline.credit import default_rates
from volfit.pipeline.day import valued
from volfit.pipeline.inputs import MarketData, model_in
from volfit.pipeline.monitoring.book_scores import with_scores
from volfit.pipeline.monitoring.scores import Track, scores_of
from volfit.pipeline.portfolio import Books
from volfit.pipeline.workers import Workers
from volfit.store.covariance import Covariance
from volfit.store.forecasts import BookForecasts
from volfit.store.records import DefaultRateResult, PortfolioResult

CROSSCHECK_ALL_UP_TO = 50
CROSSCHECK_SAMPLE = 20

Tracked = tuple[Job, Sequence[Track]]  # a series, and the VaRs published for it
Assessed = tuple[SeriesResult, Forecaster | None]  # with its forecaster, if it is held


@dataclass(frozen=True)
class EarlierRuns:
    """What earlier runs contribute."""

    tracks: Mapping[str, tuple[Track, ...]] = field(default_factory=dict)
    last_good: Callable[[str], Fallback | None] = lambda series: None
    portfolios: Sequence[BookForecasts] = ()


@dataclass(frozen=True)
class Evaluation:
    series: dict[str, SeriesResult]
    portfolio: PortfolioResult | None
    default_rates: tuple[DefaultRateResult, ...]
    covariance: Covariance | None = None
    day: RunSeries | None = None  # that measured the portfolio
    matrix: bytes = b""  # the covariance's file


def evaluate(
    settings: Settings,
    data: MarketData,
    as_of: date,
    workers: Workers | None = None,
    earlier: EarlierRuns | None = None,
) -> Evaluation:
    """The data must hold nothing after `as_of`."""
    work = work_of(settings, data, as_of, settings.crosscheck)
    earlier = earlier or EarlierRuns()
    found = _results(work, workers or Workers(), earlier)
    series = {name: result for name, (result, _) in found.items()}
    series |= {name: SeriesResult(name, "failed", why) for name, why in data.unread.items()}
    jobs = tuple(
        DefaultRateResult(job.name, "failed", data.unread_jobs[job.name])
        if job.name in data.unread_jobs
        else default_rates(job, data.inputs.files[job.name], as_of)
        for job in settings.default_rates
    )
    portfolio = day = None
    if data.holdings:
        forecasters = {name: held for name, (_, held) in found.items() if held}
        day = RunSeries(settings, series, data.inputs, as_of, forecasters)
        books = Books(day, data.holdings)
        portfolio = with_scores(books.in_full(), earlier.portfolios, work, day.market)
    covariance, matrix = None, b""
    if wanted := settings.covariance:
        covariance, matrix = covariance_of(wanted.options(), series, data.inputs, as_of)
    return Evaluation(series, portfolio, jobs, covariance, day, matrix)


def work_of(settings: Settings, data: MarketData, as_of: date, crosscheck: str = "none") -> Work:
    """The data must hold nothing after `as_of`."""
    model, sample = settings.model, crosscheck_sample(list(data.recipes), as_of, crosscheck)
    plan = Plan(
        as_of, model.models(), model.options(), settings.risk_options(), data.inputs.regressors
    )
    own, held = cache(partial(_own, settings)), net_positions(valued(settings, data))
    jobs = [
        Job(
            data.inputs.series[name],
            recipe,
            held.get(name),
            name in sample,
            own=own(json.dumps(recipe.model)) if recipe.model else None,
        )
        for name, recipe in data.recipes.items()
    ]
    notes, unread = [note.message for note in data.notes], data.unread | data.unread_jobs
    return Work(plan, jobs, data.sources, unread, notes, list(data.inputs.files))


def warm_up(models: Sequence[Model], crosscheck: str) -> None:
    """Load the compiled loops and arch. Any fault will be met again, and told, in the real fits."""
    returns = np.random.default_rng(0).normal(0, 0.01, 500)
    for model in models:
        with suppress(Exception):
            fit(returns, model)
    if crosscheck != "none":
        with suppress(Exception):
            arch_models()


def _own(settings: Settings, record: str) -> OwnModel:
    model = model_in(json.loads(record), settings)
    return OwnModel(model.models(), model.options())


def _results(work: Work, workers: Workers, earlier: EarlierRuns) -> dict[str, Assessed]:
    results = _on_workers(work.plan, work.jobs, workers, earlier)
    # Failed fits are rare, so the store is asked for last good parameters only after the fact.
    again = [
        replace(job, last_good=last_good)
        for job in work.jobs
        if any(finding.code == FIT_FAILED for finding in results[job.quotes.name][0].findings)
        and (last_good := earlier.last_good(job.quotes.name))
    ]
    results |= _on_workers(work.plan, again, workers, earlier)
    return {job.quotes.name: results[job.quotes.name] for job in work.jobs}


def crosscheck_sample(names: Sequence[str], as_of: date, setting: str) -> set[str]:
    """Beyond 50 series, a sample that moves on each weekday until it has met them all."""
    if setting == "none":
        return set()
    if setting == "all" or len(names) <= CROSSCHECK_ALL_UP_TO:
        return set(names)
    ordered = sorted(names)
    start = CROSSCHECK_SAMPLE * int(np.busday_count(date(1970, 1, 1), as_of))
    return {ordered[(start + i) % len(ordered)] for i in range(CROSSCHECK_SAMPLE)}


def _on_workers(
    plan: Plan, jobs: Sequence[Job], workers: Workers, earlier: EarlierRuns
) -> dict[str, Assessed]:
    # The sample goes first and together, so that arch's slow fits overlap the others.
    ordered = sorted(jobs, key=lambda job: not job.crosscheck)
    tracked = [(job, earlier.tracks.get(job.quotes.name, ())) for job in ordered]
    size = max(1, min(BATCH, ceil(len(jobs) / workers.count)))
    found = workers.each(
        partial(_scored, plan),
        tracked,
        size,
        lambda item, why: (failed(item[0], why), None),
        "Fitted",
    )
    return {result.series: (result, forecaster) for result, forecaster in found}


def _scored(plan: Plan, batch: Sequence[Tracked]) -> list[Assessed]:
    """What a worker does. It returns the records, and no more than the portfolio needs."""
    jobs, tracks = zip(*batch, strict=True)
    found: list[Assessed] = []
    for job, own, one in zip(jobs, tracks, assess(plan, jobs), strict=True):
        result = one.result
        if own and one.checked and one.forecaster:
            result = replace(result, scores=scores_of(own, one.checked, plan.risk.level))
        found.append((result, one.forecaster if job.position else None))
    return found
