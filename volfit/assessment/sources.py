"""Work that comes without a config: the series in one file, or one list of returns."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date

import numpy as np

from volfit.assessment.jobs import Job, Plan, Work
from volfit.assessment.records import Recipe, RegressorUse, SourceReading
from volfit.assessment.windows import pooled, require_usable
from volfit.calendars import is_daily
from volfit.errors import InputError
from volfit.fitting import Model
from volfit.fitting.observations import LARGEST_DECIMAL
from volfit.fitting.selection import require_comparable
from volfit.fitting.specification.measures import measures_of
from volfit.ingest import Quotes, ReadOptions, Rules, load, read_events
from volfit.ingest.series.schedule import Schedule
from volfit.options.model import FitOptions
from volfit.options.risk import RiskOptions


def file_work(
    source: str,
    reading: ReadOptions,
    models: Sequence[Model],
    fitting: FitOptions,
    risk: RiskOptions,
    recipe: Recipe,
    as_of: date | int | None,
    position: float | None,
    events: str | None = None,
) -> Work:
    """A column that is a regressor is not fitted, unless `reading` asks for it."""
    for model in models:
        require_usable(model, recipe.regressors)
    require_comparable(models)
    dataset = load(source, reading)
    if isinstance(as_of, date) and dataset.last_day is not None:
        raise InputError(
            f"{source} has no dates, so it cannot be cut at {as_of}. Name their column with "
            "`date_column`, or give --as-of as a day number."
        )
    used = {use.series for use in recipe.regressors}
    regressors = {use.name: _regressor(source, reading, use) for use in recipe.regressors}
    uses = tuple(replace(use, series=use.name) for use in recipe.regressors)
    last_day = as_of if isinstance(as_of, int) else dataset.last_day
    recipe = replace(recipe, regressors=uses, last_day=last_day)
    series = {n: own for n, own in dataset.series.items() if n not in used or n in reading.columns}
    if any(model.pool for model in models):
        series = pooled(series, dict.fromkeys(series, recipe))
    read = [SourceReading(source, dataset.inferred)]
    if events:
        series, sentence = read_events(events).given_to(series)
        read.append(SourceReading(events, (sentence,)))
    jobs = [Job(quotes, recipe, position) for quotes in series.values()]
    if not jobs:
        raise InputError("The file holds no series but the regressors.")
    day = as_of if isinstance(as_of, date) else dataset.last_date or date.today()
    plan = Plan(day, models, fitting, risk, regressors)
    return Work(plan, jobs, read)


def _regressor(source: str, reading: ReadOptions, use: RegressorUse) -> Quotes:
    own = replace(reading, columns=(use.series,), name=None, realised=None)
    if not use.transform.endswith("return"):
        own = replace(own, kind="level", units=None)  # the numbers as they are written
    return next(iter(load(source, own).series.values()))


def returns_job(
    name: str,
    returns: Sequence[float],
    dates: Sequence[date] | None,
    window: int | None,
    rules: Rules,
    realised: Sequence[float | None] | None = None,
    events: Schedule = (),
) -> Job:
    """Log returns in any unit, which their figures keep. Without dates, days count from 1."""
    values = np.array(returns, float)
    days = np.arange(1, values.size + 1) if dates is None else np.array(dates, "M8[D]")
    if not values.size:
        raise InputError(f"There are no returns, and a fit needs {rules.min_returns}.")
    if days.size != values.size or not (days[1:] > days[:-1]).all():
        raise InputError("dates must give one date for each return, oldest first.")
    if events and (dates is None or not is_daily(days.view(np.int64))):
        raise InputError("events need daily returns, with their `dates`.")
    # The checks for splits need decimals; each larger unit in use is a hundred of the last.
    typical = np.median(np.abs(values))
    unit = 100.0 ** np.ceil(np.log10(max(typical / LARGEST_DECIMAL, 1)) / 2)
    last_day = values.size if dates is None else None
    measures = measures_of(values, None if realised is None else np.array(realised, float))
    extras = {key: np.where(own > 0, own, np.nan) for key, own in measures.items()}
    quotes = Quotes(
        name, "log_return", days, values, extras=extras, unit=float(unit), events=events
    )
    return Job(quotes, Recipe(window, vars(rules), last_day=last_day))
