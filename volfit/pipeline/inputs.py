"""Everything that a config's sources hold, read once and then cut at each date that is run.

A source that cannot be read becomes failed series, so that it stops no other. Only when nothing
at all can be read is that an error.
"""

import json
import logging
from collections import defaultdict
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from volfit.assessment.records import Inputs, Recipe, RegressorUse, SourceReading
from volfit.assessment.windows import pooled
from volfit.config import Settings
from volfit.config.model import ModelSection
from volfit.config.sources import DataSource, SeriesRules, TableSource
from volfit.errors import InputError, SettingError, VolfitError, suggestion
from volfit.flags import Flag
from volfit.ingest import Dataset, Quotes, limits, load
from volfit.ingest.events import events_in
from volfit.ingest.quality.remedies import leaving_out
from volfit.ingest.reading.sources import read_tables
from volfit.ingest.series.conventions import as_level, inverted
from volfit.ingest.series.market import together
from volfit.ingest.series.quotes import last_of
from volfit.pipeline.books.keeping import holdings_of
from volfit.pipeline.books.ledger import Ledger, read_ledger
from volfit.pipeline.books.rates import ExchangeRates
from volfit.pipeline.books.statements.universe import Universe
from volfit.pipeline.credit import read_records
from volfit.portfolios.currencies import fx_name
from volfit.portfolios.valuation import MOST_SUGGESTIONS, Holding
from volfit.store import Run, Store

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class MarketData:
    inputs: Inputs = field(default_factory=Inputs)
    recipes: dict[str, Recipe] = field(default_factory=dict)
    unread: dict[str, str] = field(default_factory=dict)  # why, by series or else by source
    unread_jobs: dict[str, str] = field(default_factory=dict)
    sources: list[SourceReading] = field(default_factory=list)
    notes: list[Flag] = field(default_factory=list)
    ledger: Ledger = field(default_factory=Ledger)
    rates: ExchangeRates = field(default_factory=ExchangeRates)
    holdings: tuple[Holding, ...] = ()  # of the date, once there is one

    def last_date(self) -> date | None:
        """None where no series has dates."""
        return last_of(quotes for quotes in self.inputs.series.values() if quotes.dated)

    def dates_between(self, first: date, last: date) -> list[date]:
        """The dates on which any series has a quote."""
        span = np.array([first, last], "M8[D]")
        found: set[date] = set()
        for quotes in self.inputs.series.values():
            if quotes.dated:
                found.update(
                    quotes.dates[(quotes.dates >= span[0]) & (quotes.dates <= span[1])].tolist()
                )
        return sorted(found)

    def regressor_uses(self) -> list[RegressorUse]:
        return list(dict.fromkeys(u for recipe in self.recipes.values() for u in recipe.regressors))

    def until(self, as_of: date) -> "MarketData":
        """Without anything later, except the regressors that are known ahead."""
        ahead = {use.series for use in self.regressor_uses() if use.known_ahead}
        series = {name: quotes.until(as_of) for name, quotes in self.inputs.series.items()}
        regressors = {
            name: quotes if name in ahead else quotes.until(as_of)
            for name, quotes in self.inputs.regressors.items()
        }
        return replace(self, inputs=Inputs(series, regressors, self.inputs.files))


def read_data(settings: Settings, folder: Path) -> MarketData:
    """Read the sources, whose relative paths start from `folder`."""
    data = MarketData()
    ignored = {name for name, own in settings.series.items() if own.ignore}
    for number, source in enumerate(settings.data):
        try:
            dataset = _load(source, folder, data)
        except VolfitError as error:
            names = [source.name] if source.name else source.columns or [source.label]
            names = [f"{source.prefix or ''}{name}" for name in names]
            data.unread.update({name: str(error) for name in names if name not in ignored})
        else:
            _add_series(dataset, number, settings, data)
    for job in settings.default_rates:
        try:
            data.inputs.files[job.name] = read_records(job, folder)
        except VolfitError as error:
            data.unread_jobs[job.name] = str(error)
    if not (data.inputs.series or data.inputs.files):
        reasons = [*data.unread.values(), *data.unread_jobs.values()]
        raise InputError("\n".join(dict.fromkeys(reasons)))
    limits.require_within(limits.SERIES, len(data.recipes), "series", "The config")
    data.unread.update({name: f"{why} {leaving_out(name)}" for name, why in data.unread.items()})
    for name in data.unread.keys() & data.recipes.keys():
        data.unread[f"{name} (unread)"] = data.unread.pop(name)
    _add_regressors(settings, folder, data)
    _note_unknown_series(settings, data)
    for name in ignored & data.recipes.keys():  # only now, as it may still serve as a regressor
        del data.inputs.series[name], data.recipes[name]
    if not (data.recipes or data.unread or data.inputs.files):
        raise SettingError("Every series has `ignore: true`, so there is nothing to run.")
    _add_events(settings, folder, data)
    return _with_books(settings, folder, _with_pools(settings, _with_evidence(data)))


def _with_pools(settings: Settings, data: MarketData) -> MarketData:
    """In a source, the series whose model has `pool` learn from all of its series."""
    sources: dict[int | None, dict[str, Recipe]] = defaultdict(dict)
    for name, recipe in data.recipes.items():
        sources[recipe.source][name] = recipe

    @cache
    def asks(record: str) -> bool:
        return any(model.pool for model in model_in(json.loads(record), settings).models())

    for recipes in sources.values():
        if names := [name for name, own in recipes.items() if asks(json.dumps(own.model))]:
            found = pooled(data.inputs.series, recipes)
            data.inputs.series.update({name: found[name] for name in names})
    return data


def stored_data(store: Store, run: Run) -> MarketData:
    """What a stored run saw."""
    inputs = store.inputs(run)
    data = MarketData(
        inputs,
        recipes={result.series: result.recipe for result in run.series if result.recipe},
        unread={result.series: result.reason for result in run.series if not result.recipe},
        unread_jobs={j.name: j.reason for j in run.default_rates if j.name not in inputs.files},
        holdings=holdings_of(run),
    )
    return _with_evidence(data)


def _with_evidence(data: MarketData) -> MarketData:
    """Made from the recipes and the quotes alone, which are all that a stored run has."""
    sources: dict[int, dict[str, Quotes]] = defaultdict(dict)
    for name, recipe in data.recipes.items():
        if recipe.source is not None:
            quotes = data.inputs.series[name]
            sources[recipe.source][name] = replace(quotes, adjusted=recipe.adjusted_close)
    for series in sources.values():
        data.inputs.series.update(together(series))
    return data


def _load(source: TableSource, folder: Path, data: MarketData) -> Dataset:
    dataset = load(source.location(folder), source.read_options())
    data.sources.append(SourceReading(source.label, dataset.inferred))
    for sentence in dataset.inferred:
        log.info("%s: %s", source.label, sentence)
    return dataset


def _add_series(dataset: Dataset, number: int, settings: Settings, data: MarketData) -> None:
    source, model = settings.data[number], settings.source_model(number)
    shared = Recipe(model.window, source.rules(), model.regressor_uses(), dataset.last_day, number)
    if source.model:
        shared = under_model(shared, model)
    for quotes in dataset.series.values():
        name = f"{source.prefix or ''}{quotes.name}"
        if name in data.recipes:
            raise SettingError(
                f"{source.label} and an earlier source both have a series {name!r}. Tell them "
                "apart with `prefix` or `name`, or choose with `columns`."
            )
        own = settings.series.get(name)
        data.inputs.series[name] = replace(quotes, name=name) if source.prefix else quotes
        recipe = replace(shared, adjusted_close=True) if quotes.adjusted else shared
        if own and own.model:
            recipe = under_model(recipe, model.under(own.model, f"series.{name}"))
        data.recipes[name] = replace(recipe, rules=shared.rules | own.rules()) if own else recipe
        _restate(name, source, own, data)


def _restate(name: str, source: DataSource, own: SeriesRules | None, data: MarketData) -> None:
    """As the config says that the series is quoted."""
    keys = "currency", "invert"
    said = source.given(keys) | (own.given((*keys, "kind")) if own else {})
    if said.get("invert"):
        data.inputs.series[name] = inverted(data.inputs.series[name])
        data.recipes[name] = replace(data.recipes[name], inverted=True)
    if "kind" in said:
        data.inputs.series[name] = as_level(data.inputs.series[name])
    if "currency" in said:
        data.recipes[name] = replace(data.recipes[name], currency=said["currency"])


def _with_books(settings: Settings, folder: Path, data: MarketData) -> MarketData:
    """Positions or rates that cannot be read fail the books that need them, and no series."""
    for source in settings.fx or ():
        try:
            dataset = _load(source, folder, data)
        except VolfitError as error:
            data.rates.problems.append(f"`fx` cannot be read. {error}")
        else:
            read = (*dataset.inferred, *data.rates.add(source, dataset))
            data.sources[-1] = SourceReading(source.label, read)
    data.notes.extend(Flag("unread_rates", problem) for problem in data.rates.problems)
    return replace(data, ledger=read_ledger(settings, folder, universe_of(settings, data)))


def universe_of(settings: Settings, data: MarketData) -> Universe:
    currencies = {name: recipe.currency for name, recipe in data.recipes.items()}
    curves = settings.curves or ()
    others = {*data.unread, *data.rates.codes, *curves, settings.currency or ""} - {""}
    return Universe(settings.currency, data.inputs.series, currencies, others, data.rates)


def under_model(recipe: Recipe, own: ModelSection) -> Recipe:
    return replace(recipe, window=own.window, regressors=own.regressor_uses(), model=own.record())


def model_in(record: dict[str, Any] | None, settings: Settings) -> ModelSection:
    """From a recipe's `model`, which a series has only if its model is not the config's."""
    return ModelSection.model_validate(record) if record else settings.model


def _add_regressors(settings: Settings, folder: Path, data: MarketData) -> None:
    """A regressor whose source is down fails the fits, which then fall back; a typo is an error."""
    available = dict(data.inputs.series)
    all_read = not data.unread
    for source in settings.regressors:
        try:
            available |= _load(source, folder, data).series
        except VolfitError as error:
            data.notes.append(Flag("unread_regressors", str(error)))
            all_read = False
    for use in data.regressor_uses():
        if use.series in available:
            data.inputs.regressors[use.series] = available[use.series]
        elif all_read:
            raise SettingError(
                f"model.{use.equation}_regressors: neither data nor regressors has a series "
                f"{use.series!r}.{suggestion(use.series, available)}"
            )


def _add_events(settings: Settings, folder: Path, data: MarketData) -> None:
    """A calendar that cannot be read needs action, and the figures are published without it."""
    if not (sources := settings.events):
        return
    try:
        tables = [
            t for one in sources for t in read_tables(one.location(folder), one.read_options())
        ]
        series, sentence = events_in(tables).given_to(data.inputs.series)
    except VolfitError as error:
        data.unread["events (unread)"] = (
            f"The calendar cannot be used, so no figure allows for an event that is due. {error}"
        )
        return
    data.inputs.series.update(series)
    inferred = (*dict.fromkeys(each for table in tables for each in table.inferred), sentence)
    data.sources.append(SourceReading(", ".join(one.label for one in sources), inferred))


def _note_unknown_series(settings: Settings, data: MarketData) -> None:
    """Not an error, as a vendor may drop a series on any night."""
    unknown = [
        name for name, own in settings.series.items() if name not in data.recipes and not own.ignore
    ]
    if settings.fx and settings.currency:
        unknown = [name for name in unknown if not name.endswith(fx_name("", settings.currency))]
    for i, name in enumerate(name for name in unknown if name not in data.unread):
        hint = suggestion(name, data.recipes) if i < MOST_SUGGESTIONS else ""
        message = f"`series` has rules for {name!r}, which is not in the data.{hint}"
        data.notes.append(Flag("unknown_series", message))
