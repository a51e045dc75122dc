"""From quotes and a recipe to what is fitted, and from a record back to its fit.

A live run and a later look at a stored one both come this way, so they see the same series.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from volfit.assessment.records import Day, FittedModel, Inputs, Recipe, RegressorUse, SeriesResult
from volfit.calendars import next_dates
from volfit.errors import InputError, SettingError, VolfitError
from volfit.fitting import Fit, Model, Regressor
from volfit.fitting.entry import fit_each, fit_specified
from volfit.fitting.pooling import factors
from volfit.fitting.specification.measures import DAYS, Measures
from volfit.fitting.specification.regressors import require_lag
from volfit.fitting.specification.sample import Specification, specify
from volfit.forecasting import Source
from volfit.forecasting.days import Known
from volfit.ingest import Checked, Finding, Quotes, Rules, check
from volfit.ingest.quality.checks import check_all, usable_part
from volfit.models.auto import is_first_recipe, upgraded
from volfit.models.base import POOL, REALISED

Regressors = dict[str, Any]  # the keywords mean_regressors and variance_regressors of volfit.fit
Recorded = tuple[pd.Series, Specification]  # a window, and a model with every parameter fixed


def checked_window(quotes: Quotes, as_of: date, recipe: Recipe) -> Checked:
    return checked_windows([(quotes, recipe)], as_of)[0]


def usable_window(quotes: Quotes, as_of: date, recipe: Recipe) -> Checked:
    """For a series that has been judged already."""
    until = as_of if quotes.dated else recipe.last_day
    return usable_part(quotes, until, recipe.window, Rules(**recipe.rules))


def checked_windows(series: Sequence[tuple[Quotes, Recipe]], as_of: date) -> list[Checked]:
    rules = {id(recipe.rules): recipe.rules for _, recipe in series}  # a source's are shared
    parsed = {key: Rules(**own) for key, own in rules.items()}
    return check_all(
        (quotes, as_of if quotes.dated else own.last_day, own.window, parsed[id(own.rules)])
        for quotes, own in series
    )


def next_day(checked: Checked, calendar: str | None) -> Day:
    return _day_after(checked.dates.tobytes(), checked.dates.dtype.str, calendar)


@lru_cache(256)  # most series share their dates
def _day_after(dates: bytes, dtype: str, calendar: str | None) -> Day:
    index = pd.Index(np.frombuffer(dates, dtype))
    return next_dates(index, 1, calendar).to_numpy().astype(dtype).item()


def earlier_findings(quotes: Quotes, as_of: date, recipe: Recipe, window: Checked) -> list[Finding]:
    """What is wrong with the days before the window, which bear on no figure."""
    if len(window.dates) != recipe.window:
        return []
    whole, start = checked_window(quotes, as_of, replace(recipe, window=None)), window.dates[0]
    dated = (finding for finding in whole.findings if finding not in window.findings)
    return [finding for finding in dated if finding.date and type(start)(finding.date) < start]


def regressors_of(uses: Collection[RegressorUse], quotes: Mapping[str, Quotes]) -> Regressors:
    regressors: Regressors = {"mean_regressors": [], "variance_regressors": []}
    for use in uses:
        if use.series not in quotes:
            raise InputError(f"The regressor {use.series!r} could not be read.")
        own = quotes[use.series]
        values = check(own).returns if use.transform.endswith("return") else own.as_series()
        values = values**2 if use.transform.startswith("squared") else values
        regressor = Regressor(values.rename(use.name), use.lag, use.known_ahead)
        regressors[f"{use.equation}_regressors"].append(regressor)
    return regressors


def require_usable(model: Model, uses: Collection[RegressorUse]) -> None:
    """Refuse, before any data is read, settings that could fit no series."""
    for use in uses:
        require_lag(use.lag, use.known_ahead)
        if use.known_ahead and use.transform.endswith("return"):
            raise SettingError(f"{use.name} is a return, which cannot be known ahead.")
    in_mean, in_variance = (
        [Regressor(pd.Series([1.0], name=u.name), u.lag, True) for u in uses if u.equation == part]
        for part in ("mean", "variance")
    )
    specify(model, in_mean, in_variance)


def pooled(series: Mapping[str, Quotes], recipes: Mapping[str, Recipe]) -> dict[str, Quotes]:
    """One source's series, each with its pool's factor, which a run then stores as an input."""
    checked = {name: check(series[name], rules=Rules(**own.rules)) for name, own in recipes.items()}
    returns = {name: own.returns for name, own in checked.items() if len(own.values)}
    found = dict(series)
    for name, factor in zip(returns, factors([*returns.values()]), strict=True):
        quotes, values = series[name], np.full(len(series[name].dates), np.nan)
        values[quotes.dates.searchsorted(checked[name].dates)] = factor
        found[name] = replace(quotes, extras={**quotes.extras, POOL: values})
    return found


def measures_in(quotes: Quotes, checked: Checked) -> Measures:
    """What the window's days bring besides their returns."""
    found = {} if checked.realised is None else {REALISED: checked.realised}
    if POOL in quotes.extras:
        found[POOL] = quotes.extras[POOL][quotes.dates.searchsorted(checked.dates)]
    measures = {name: pd.Series(values, checked.returns.index) for name, values in found.items()}
    return measures | {DAYS: Known(quotes.events or None, checked.history, checked.calendar)}


def refilter(
    returns: pd.Series, fitted: FittedModel, regressors: Regressors, measures: Measures
) -> Fit:
    """The returns under a recorded model."""
    return fit_specified(*_as_recorded(returns, fitted, regressors, measures, fitted))


def forecaster_of(result: SeriesResult, inputs: Inputs, as_of: date) -> Fit:
    """These inputs under the model and parameters that a result's figures came from."""
    return fit_specified(*_as_run(result, inputs, as_of)).forecaster


def forecasters_of(results: Iterable[SeriesResult], inputs: Inputs, as_of: date) -> dict[str, Fit]:
    """The same in batches, for those that have one. `forecaster_of` says why another has none."""
    recorded = {}
    for result in results:
        with suppress(VolfitError):
            recorded[result.series] = _as_run(result, inputs, as_of)
    fits = zip(recorded, fit_each(recorded.values()), strict=True)
    return {name: fit.forecaster for name, fit in fits if isinstance(fit, Fit)}


def _as_run(result: SeriesResult, inputs: Inputs, as_of: date) -> Recorded:
    recipe, fitted = result.recipe, result.forecaster
    if recipe is None or fitted is None:
        raise InputError(f"{result.series!r} has no figures. {result.reason}")
    checked = usable_window(inputs.series[result.series], as_of, recipe)
    if checked.status == "failed":
        raise InputError(checked.reason)
    is_ewma = result.fallback is not None and result.fallback.source == Source.EWMA
    regressors = regressors_of(() if is_ewma else recipe.regressors, inputs.regressors)
    measures = measures_in(inputs.series[result.series], checked)
    asked = (result.estimate if is_ewma else None) or fitted
    return _as_recorded(checked.returns, fitted, regressors, measures, asked)


def _as_recorded(
    returns: pd.Series,
    fitted: FittedModel,
    regressors: Regressors,
    measures: Measures,
    asked: FittedModel,
) -> Recorded:
    """A fallback has the habits of the model that was `asked` for."""
    has_habits = asked.model["vol"] == "auto" and not is_first_recipe(asked.params)
    measures = {**measures, DAYS: replace(measures.get(DAYS) or Known(), has_habits=has_habits)}
    # These two only restrict a search, and here every parameter is given.
    model = Model.of(
        fitted.model, variance_targeting=False, max_persistence=None, fixed=upgraded(fitted.params)
    )
    in_mean, in_variance = (
        regressors.get(f"{part}_regressors", ()) for part in ("mean", "variance")
    )
    window = returns.iloc[fitted.skip :] if fitted.skip else returns
    return window, specify(model, in_mean, in_variance, measures)
