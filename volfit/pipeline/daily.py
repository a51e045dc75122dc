"""The daily run: read, compute, store, publish, tell.

A run enters the store only when all of it is computed, and its files follow the store. A run
whose fingerprint is already stored is not computed again, though its files and its notice are
made good if they are missing, unless it is damaged or met a mishap such as a lack of memory. So
any run that was cut short is finished by running it again.
"""

import gc
import json
import logging
import platform
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import astuple, dataclass, replace
from datetime import UTC, date, datetime, timedelta
from functools import cache, partial
from hashlib import sha256
from importlib.metadata import version
from os import PathLike
from pathlib import Path

import volfit
from volfit.assessment.jobs import Work
from volfit.assessment.records import Fallback
from volfit.config import Config, Settings, load_config
from volfit.errors import first_few
from volfit.flags import Flag
from volfit.forecasting import Source
from volfit.options.backtest import BASEL_DAYS
from volfit.pipeline.books import keeping
from volfit.pipeline.changes import with_change
from volfit.pipeline.covariance import covariance_files
from volfit.pipeline.dates import DateLike, as_date, dates_to_run, last_date
from volfit.pipeline.day import data_on, valued
from volfit.pipeline.evaluation import EarlierRuns, evaluate, warm_up, work_of
from volfit.pipeline.export.run_files import has_report, publish
from volfit.pipeline.inputs import MarketData, model_in, read_data
from volfit.pipeline.monitoring import alerts, scores
from volfit.pipeline.monitoring.webhook import Webhook
from volfit.pipeline.ownership import claim
from volfit.pipeline.replay import settings_of
from volfit.pipeline.workers import Workers, open_workers
from volfit.signatures import public
from volfit.store import NotStored, Run, Store, WritableStore
from volfit.store.book_records import HOLDINGS_JSON
from volfit.store.damage import Damaged
from volfit.store.inputs import Packed, pack

ConfigLike = Config | str | PathLike[str]

_LIBRARIES = ("numpy", "scipy", "pandas", "numba", "arch", "exchange-calendars")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class PublishedRun:
    run: Run
    is_new: bool
    folder: Path


@public
def run(
    config: ConfigLike,
    as_of: DateLike | None = None,
    since: DateLike | None = None,
    workers: int | None = None,
    take_over: bool = False,
    replace_positions: bool = False,
) -> Run:
    """Do what `volfit run` does: assess a config's series, store the run and write its files.

    Parameters
    ----------
    config : path
    as_of : date or str, optional
        A date or "today". Default: the data's last.
    since : date or str, optional
        First run every date of the data from this one on; with "last", since the last one stored.
    workers : int, optional
        Threads to fit on. Default: the config's.
    take_over : bool, default False
        Go on with a history or an output folder that belongs to another config file.
    replace_positions : bool, default False
        Give stored past dates the config's positions, even if those do not carry the date.

    Returns
    -------
    Run
        The one for `as_of`. `.series` has each result, and `.actions` what needs action.

    Examples
    --------
    >>> run = volfit.run("configs/desk.yaml", as_of="2026-11-20")
    >>> run.label, run.actions
    ('2026-11-20.1', [])
    """
    for published in run_dates(config, as_of, since, workers, take_over, replace_positions):
        last = published.run
    return last


@public
def open_store(config: ConfigLike) -> Store:
    """The history of a config's runs, for reading.

    Parameters
    ----------
    config : path

    Returns
    -------
    Store
        With `.runs()`, `.run(label)`, `.table(label)`, `.history(series)` and `.results()`.
        Close it, or use it in a `with`.

    Examples
    --------
    >>> _ = volfit.run("configs/desk.yaml", since="2026-11-20")
    >>> with volfit.open_store("configs/desk.yaml") as store:
    ...     store.runs().index.tolist()
    ['2026-11-20.1', '2026-11-23.1']
    """
    config = load_config(config)
    return Store(config.store_location(), config.name)


def run_dates(
    config: ConfigLike,
    as_of: DateLike | None = None,
    since: DateLike | None = None,
    workers: int | None = None,
    take_over: bool = False,
    replace_positions: bool = False,
) -> Iterator[PublishedRun]:
    """Each date's run, oldest first, as soon as it is published."""
    config = load_config(config)
    last, first = as_date(as_of, "as_of"), None if since == "last" else as_date(since, "from")
    count = config.worker_count(workers)
    hook = Webhook(url, config.webhook_format) if (url := config.expanded("webhook")) else None
    try:
        with open_workers(count, config.expanded("scheduler") or None) as pool:
            if pool.count > 1 and not pool.cluster:
                pool.meanwhile(partial(warm_up, config.model.models(), config.crosscheck))
            data = read_data(config, config.folder)
            dates = dates_to_run(data, first, last or last_date(config, data))
            with WritableStore(config.store_location(), config.name) as store:
                claim(config, store, take_over)
                if since == "last" and (done := store.last_date_before(dates[-1])):
                    _finish(done, config, store, pool, hook)
                    dates = sorted({*data.dates_between(done + timedelta(1), dates[-1]), *dates})
                today = max(dates[-1], data.last_date() or dates[-1])
                for day in dates:
                    keeps = day < today and not replace_positions
                    settings, seen = _inputs(config, data, day, store, keeps)
                    is_last = day == dates[-1]
                    stored, is_new, made = _stored_run(settings, seen, day, store, pool, is_last)
                    matrix = covariance_files(store, stored, config.output_folder, made)
                    folder = publish(store, stored, config.output_folder, matrix, pool, is_last)
                    if hook and (is_last or since == "last"):  # a backfill is no news
                        hook.tell_of_actions(store, stored)
                    yield PublishedRun(stored, is_new, folder)
                    if not is_last:
                        gc.collect(0)  # a date's cycles are few objects, but hold large arrays
                warn_of_old_data(store)
    except Exception as error:
        if hook:
            hook.tell_of_failure(config.name, error)
        raise


def _finish(
    day: date, config: Config, store: WritableStore, workers: Workers, hook: Webhook | None
) -> None:
    """Make good the files and the notice of a date that was stored, and then cut short."""
    with suppress(Damaged):
        if not has_report(store.run(day, series=()), config.output_folder, may_be_brief=True):
            stored = republish(store, day, config, workers)
            if hook:
                hook.tell_of_actions(store, stored)


def republish(store: WritableStore, label: str | date, config: Config, workers: Workers) -> Run:
    stored = store.run(label)
    matrix = covariance_files(store, stored, config.output_folder)
    publish(store, stored, config.output_folder, matrix, workers)
    return stored


def warn_of_old_data(store: Store) -> None:
    """If the latest run was made before a past date was corrected."""
    with suppress(NotStored, Damaged):
        if label := store.correction_before(store.run(series=())):
            log.warning(
                "Run %s corrected past quotes, and later runs still rest on the old ones. "
                "Renew them: run with --from %s.",
                label,
                label.partition(".")[0],
            )


def config_day(config: Config, as_of: DateLike | None) -> tuple[MarketData, date]:
    """What a run for the date would see, and that date. The store is not consulted."""
    day, data = as_date(as_of, "as_of"), read_data(config, config.folder)
    day = day or last_date(config, data)
    return data_on(config, data, day), day


def config_work(config: ConfigLike, as_of: DateLike | None) -> Work:
    """What a run for the date would assess, and any positions that it could not value."""
    data, day = config_day(config := load_config(config), as_of)
    work = work_of(config, data, day)
    if problems := [*dict.fromkeys(row.problem for row in valued(config, data) if row.problem)]:
        return replace(work, unread={**work.unread, "positions": first_few(problems)})
    return work


@cache
def versions() -> dict[str, str]:
    """Of the software that the numbers depend on."""
    libraries = {name: version(name) for name in _LIBRARIES}
    return {"volfit": volfit.__version__, "python": platform.python_version(), **libraries}


def _inputs(
    config: Config, whole: MarketData, as_of: date, store: Store, keeps: bool
) -> tuple[Config, MarketData]:
    """If it `keeps` them, a stored date has the positions that it was run with."""
    whole = replace(whole, ledger=keeping.expecting(whole.ledger, store, as_of))
    given = whole.ledger.on(as_of)
    try:
        before = store.run(as_of, series=())
    except (NotStored, Damaged):
        return config, data_on(config, whole, as_of, given)
    if kept := keeps and keeping.is_kept(given, stored := keeping.holdings_of(before)):
        config = config.model_copy(update={"positions": settings_of(before).positions})
    data = data_on(config, whole, as_of, stored if kept else given)
    if note := keeping.note_on(given, before, kept):
        log.warning("%s", note)
        data = replace(data, notes=[*data.notes, note])
    return config, data


def _stored_run(
    config: Config,
    data: MarketData,
    as_of: date,
    store: WritableStore,
    workers: Workers,
    is_last: bool,
) -> tuple[Run, bool, bytes]:
    """With whether it is new, and any covariance file that was made on the way."""
    identity = workers.meanwhile(partial(_identity, config, data, as_of))
    identical = None
    if revision := store.latest_revision(as_of):
        packed, fingerprint = identity()
        identical = store.identical_run(as_of, fingerprint, packed.entries)
        if identical and not _mishaps(identical, data):
            store.add_blocks(packed)  # which mends any that are damaged
            return identical, False, b""

    store.damage()  # only what bears on this run is noted in it
    earlier = _earlier_runs(config, data, as_of, store)
    previous = workers.meanwhile(partial(store.run_before, as_of))
    with ThreadPoolExecutor(1) as thread:  # the database takes the inputs while they are fitted
        entries = thread.submit(lambda: store.add_blocks(identity()[0]))
        found = evaluate(config if is_last else _in_passing(config), data, as_of, workers, earlier)
    before, (_, fingerprint) = previous(), identity()
    new = Run(
        name=config.name,
        as_of=as_of,
        revision=0,  # the store gives it
        created=datetime.now(UTC).replace(microsecond=0),
        fingerprint=fingerprint,
        versions=versions(),
        seed=config.seed,
        var_level=config.risk.var,
        es_level=config.risk.es,
        config=config.record(),
        sources=tuple(data.sources),
        notes=(*data.notes, *(Flag("damaged_store", what) for what in store.damage())),
        portfolio=with_change(found, data, as_of, before, versions()),
        default_rates=found.default_rates,
        covariance=found.covariance,
        series=tuple(found.series.values()),
        decisions=config.decisions,
    )
    listed = entries.result()
    if identical and _mishaps(identical, data) <= _mishaps(new, data):
        return identical, False, found.matrix
    return *store.add(alerts.compared(new, before, config.alerts), listed, revision), found.matrix


def _in_passing(config: Config) -> Config:
    """For a backfill's earlier dates: arch would take most of their time to check the same code."""
    is_sampled = config.crosscheck == "sample"
    return config.model_copy(update={"crosscheck": "none"}) if is_sampled else config


def _earlier_runs(
    config: Config, data: MarketData, as_of: date, store: WritableStore
) -> EarlierRuns:
    runs = store.forecasts_before(as_of, BASEL_DAYS)
    runs = [forecasts for forecasts in runs if forecasts.level == config.risk.var]
    return EarlierRuns(
        scores.tracks_of(runs),
        partial(_last_good, config, data, store, as_of),
        [forecasts.books for forecasts in runs if forecasts.books],
    )


def _identity(config: Config, data: MarketData, as_of: date) -> tuple[Packed, str]:
    """The inputs as they are stored, and the fingerprint of all that the run depends on."""
    packed = pack(data.inputs)
    unread = sorted(data.unread.items()), sorted(data.unread_jobs.items())
    held = HOLDINGS_JSON.dump_json([row.holding for row in valued(config, data)]).decode()
    identity = [str(as_of), config.record(), packed.digest(), unread, versions(), held]
    identity += [list(map(str, astuple(decision))) for decision in config.decisions]
    return packed, sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()


def _mishaps(run: Run, data: MarketData) -> set[tuple[str, str]]:
    """The failures that nothing in the data explains, and that another try may not meet."""
    series = [s for s in run.series if s.recipe and not s.findings]
    jobs = [job for job in run.default_rates if job.name not in data.unread_jobs]
    found = {(s.series, s.reason) for s in series if s.status == "failed"}
    return found | {(job.name, job.reason) for job in jobs if job.status == "failed"}


def _last_good(
    settings: Settings, data: MarketData, store: Store, as_of: date, series: str
) -> Fallback | None:
    """The latest parameters of a model still in use, from a fit that worked on sound data."""
    if not settings.fallback.days:
        return None
    section = model_in(data.recipes[series].model, settings)
    models = [model.settings() for model in section.models()]
    since = as_of - timedelta(settings.fallback.days)
    for day, _, result in reversed(store.past_results(series, since, as_of, revisions=True)):
        used, estimate = result.forecaster, result.estimate
        is_own = result.fallback is None or result.fallback.source == Source.REACTIVE_PEAK
        is_sound = result.status in ("ok", "warning", "fallback")
        if used and estimate and is_own and is_sound and estimate.model in models:
            return Fallback(
                used.label, used.model, used.params, used.skip, Source.LAST_GOOD.value, day
            )
    return None
