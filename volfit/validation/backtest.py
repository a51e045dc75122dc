"""The backtest of a config: every series as a run would assess it, over workers."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from volfit.assessment.assess import assess, explained
from volfit.assessment.jobs import Job, Plan, Work
from volfit.backtesting import Evidence, SeriesBacktest
from volfit.backtesting.entry import comparisons
from volfit.backtesting.verdict import Published
from volfit.config import Config, load_config
from volfit.errors import InputError, SettingError, VolfitError, listing
from volfit.options.backtest import Design
from volfit.pipeline.daily import ConfigLike, config_day, versions
from volfit.pipeline.dates import DateLike
from volfit.pipeline.day import valued
from volfit.pipeline.evaluation import work_of
from volfit.pipeline.workers import open_workers
from volfit.risk import RiskSpec
from volfit.signatures import public
from volfit.validation.book_backtests import BookBacktests, books_among, span, specified

_MOST_REASONS = 5

log = logging.getLogger(__name__)


@public
def validate(
    config: ConfigLike,
    as_of: DateLike | None = None,
    series: Sequence[str] = (),
    days: int | None = None,
    workers: int | None = None,
    *,
    horizon: int | None = None,
    keep: Callable[[SeriesBacktest], SeriesBacktest] = lambda whole: whole,
) -> Evidence:
    """Backtest what a config's run publishes, as `volfit backtest` does, and write nothing.

    Parameters
    ----------
    config : path
    as_of : date or str, optional
        The last day. Default: the data's last.
    series : sequence of str, optional
        Default: all, and the portfolio if there are positions. It is named "portfolio",
        and a book of it such as "portfolio/equities".
    days : int, optional
        Forecast only the last so many days.
    workers : int, optional
        Threads to fit on. Default: the config's.
    horizon : int, optional
        The days that each forecast is for. Default: the `backtest` section's, or 1.
    keep : callable, optional
        Gets each series' result as soon as it is ready, and returns what to hold of it.

    Returns
    -------
    Evidence
        `.table` has a row for each series and side, and `.series` the backtests behind them.

    Examples
    --------
    >>> found = volfit.validate("configs/desk.yaml", series=["USD"], days=250)
    >>> found.design.window, int(found.table.at[0, "days"])
    (2500, 250)
    """
    config = load_config(config)
    design, count = config.design(days=days, horizon=horizon), config.worker_count(workers)
    if not config.data:
        raise SettingError(f"{config.path} has no `data`, so there is nothing to backtest.")
    data, day = config_day(config.model_copy(update={"default_rates": ()}), as_of)
    work, rows = work_of(config, data, day), valued(config, data)
    names, whole, plan = [series] if isinstance(series, str) else list(series), work, work.plan
    books, others = books_among(names, rows, {job.quotes.name for job in work.jobs})
    work = work.only(others) if others or not names else replace(work, jobs=[], unread={})
    subject = f"{len(work.jobs):,} series" if work.jobs or not books else "the portfolio"
    log.info("Backtesting %s. %s", subject, design)
    task = partial(_backtests, plan, design, config.fallback.days)
    with open_workers(count, config.expanded("scheduler") or None) as pool:
        finished = pool.each(task, work.jobs, 1, _failed, "Backtested")
        results = [keep(result) for result in _in_order(finished, work.jobs)]
    results += [SeriesBacktest(name, "failed", why) for name, why in work.unread.items()]
    margin = None
    if books:
        held = BookBacktests(whole, data, config, design)
        results += map(keep, held.each(books))
        try:
            margin = held.margin() if "" in books else None
        except VolfitError as error:
            results.append(keep(SeriesBacktest("margin", "failed", str(error), "pnl")))
    if all(result.status == "failed" for result in results):
        reasons = (f"\n  {result.name}: {result.reason}" for result in results[:_MOST_REASONS])
        raise InputError(f"No series could be backtested.{''.join(reasons)}")
    return Evidence(
        config.name,
        plan.as_of,
        plan.risk.level,
        plan.risk.es_level,
        tuple(results),
        design,
        plan.risk.method,
        sources={source.source: source.inferred for source in work.sources},
        notes=(*work.notes, *_design_notes(config, design, work)),
        versions=versions(),
        config=config.record(),
        margin=margin,
    )


def _design_notes(config: Config, design: Design, work: Work) -> Iterator[str]:
    """Where what is tested is not quite what the daily run does."""
    if design.expanding or design.window != config.model.window:
        yield (
            f"The daily run fits on up to {config.model.window:,} days, which is not this "
            "backtest's window. Without a window in the `backtest` section they are the same."
        )
    if others := [job.quotes.name for job in work.jobs if job.recipe.window != config.model.window]:
        yield f"The daily run has another window for {listing(others)} than this backtest."


def _in_order(results: Iterator[SeriesBacktest], jobs: Sequence[Job]) -> Iterator[SeriesBacktest]:
    """In the order of the jobs, whatever the order in which they finish."""
    waiting, names = {}, [job.quotes.name for job in reversed(jobs)]
    for result in results:
        waiting[result.name] = result
        while names and names[-1] in waiting:
            yield waiting.pop(names.pop())


def _backtests(
    plan: Plan, design: Design, last_good_days: int, jobs: Sequence[Job]
) -> list[SeriesBacktest]:
    (job,) = jobs
    plan = plan.of(job)
    (assessment,) = assess(plan, jobs)
    result = assessment.result
    today = Published(result.status, result.reason, result.volatility, result.var, result.es)
    if result.status == "failed":
        return [replace(_failed(job, result.reason), findings=result.findings, published=today)]
    try:
        return [_backtest(plan, design, last_good_days, job, today)]
    except Exception as error:
        return [replace(_failed(job, explained(error, job)), published=today)]


def _failed(job: Job, reason: str) -> SeriesBacktest:
    return SeriesBacktest(job.quotes.name, "failed", reason, job.quotes.kind)


def _backtest(
    plan: Plan, design: Design, last_good_days: int, job: Job, today: Published
) -> SeriesBacktest:
    checked = span(plan, design, job)
    if checked.status == "failed":
        return replace(_failed(job, checked.reason), findings=checked.findings, published=today)
    candidates, criterion = specified(plan, job, checked, plan.models), plan.fitting.criterion
    specs = [RiskSpec.of(plan.risk, design.horizon, side) for side in job.sides(plan.risk)]
    found = comparisons(checked.returns, candidates, design, specs, last_good_days, None, criterion)
    return SeriesBacktest.of(job.quotes.name, job.quotes.kind, checked.findings, found, today)
