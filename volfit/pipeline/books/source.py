"""A run's quotes and results, as a portfolio's source of series."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from volfit.assessment.records import Inputs, Recipe, SeriesResult
from volfit.assessment.windows import checked_window, forecaster_of, forecasters_of
from volfit.config import Settings
from volfit.errors import InputError, suggestion
from volfit.forecasting import Forecaster
from volfit.ingest import Checked, Quotes, Rules
from volfit.ingest.series.quotes import day_numbers, last_of
from volfit.portfolios.calendar import Daily
from volfit.portfolios.currencies import fx_name
from volfit.portfolios.factors import Factor
from volfit.portfolios.instruments.plain import PLAIN
from volfit.portfolios.market import Market
from volfit.portfolios.marks import Listing, Marks
from volfit.portfolios.positions import lineage
from volfit.portfolios.valuation import Valued, Valuer


def valuer_of(
    settings: Settings,
    inputs: Inputs,
    recipes: Mapping[str, Recipe],
    statuses: Mapping[str, str],
) -> Valuer:
    """The inputs must hold nothing after the date. A series without a status is `ok` so far."""

    def listed(quotes: Quotes, recipe: Recipe | None, status: str = "ok") -> Listing:
        days, values = quotes.days, quotes.values
        if recipe and "exclude" in recipe.rules:
            kept = ~np.isin(days, day_numbers(Rules(**recipe.rules).exclude))
            days, values = days[kept], values[kept]
        latest = float(values[-1]) if values.size else np.nan
        history = partial(Daily, days, values, quotes.dated)
        if recipe is None:
            return Listing("peg", None, status, latest, history)
        source = settings.data[recipe.source :][:1] if recipe.source is not None else ()
        units = source[0].units if source else None
        return Listing(quotes.kind, recipe.currency, status, latest, history, units)

    base = settings.currency
    listings = {name: Listing("price", status="failed") for name in statuses}
    for name, quotes in inputs.regressors.items():
        if base and name.endswith(fx_name("", base)):  # a fixed rate is stored among them
            listings[name] = listed(quotes, None)
    for name, recipe in recipes.items():
        listings[name] = listed(inputs.series[name], recipe, statuses.get(name, "ok"))
    today = last_of(quotes for quotes in inputs.series.values() if quotes.dated)
    return Valuer(Marks(base, listings, settings.options_of("curves"), today))


@dataclass(frozen=True, eq=False)
class RunSeries:
    """A date's series with their results, on which any holdings can be measured."""

    settings: Settings
    results: Mapping[str, SeriesResult]
    inputs: Inputs
    as_of: date
    forecasters: Mapping[str, Forecaster] = field(default_factory=dict)  # the rest are refiltered
    _checked: dict[str, Checked] = field(default_factory=dict)

    @cached_property
    def market(self) -> Market:
        results, settings = self.results, self.settings
        recipes = {name: one.recipe for name, one in results.items() if one.recipe}
        statuses = {
            name: "failed" if one.var is None else one.status for name, one in results.items()
        }
        twin = replace(self)  # which has no market, as a cycle would keep the scenarios alive
        market = Market(
            valuer_of(settings, self.inputs, recipes, statuses),
            twin._factors,
            twin.returns,
        )
        market.risk = settings.risk_options()
        market.margin = settings.margin.options() if settings.margin else market.margin
        market.limits, market.stress = map(settings.options_of, ("limits", "stress"))
        market.nav, market.benchmark = settings.nav, settings.benchmark or {}
        market.factors = settings.factors or ()
        return market

    def _factors(self, names: Collection[str]) -> dict[str, Factor]:
        results = [self.results[name] for name in names]
        missing = (one for one in results if one.series not in self.forecasters)
        known = {**self.forecasters, **forecasters_of(missing, self.inputs, self.as_of)}
        return {
            one.series: Factor.of(
                known.get(one.series) or forecaster_of(one, self.inputs, self.as_of),
                one.fallback is not None,
                one.status == "stale",
            )
            for one in results
        }

    def returns(self, name: str) -> pd.Series:
        """Checked as its window is."""
        if name not in self.results:
            raise InputError(f"The data has no series {name!r}.{suggestion(name, self.results)}")
        result = self.results[name]
        if result.recipe is None or result.status == "failed":
            raise InputError(f"{name} has no figures. {result.reason}")
        if name not in self._checked:
            whole = replace(result.recipe, window=None)
            self._checked[name] = checked_window(self.inputs.series[name], self.as_of, whole)
        return self._checked[name].returns

    def without_doubts(self, name: str) -> pd.Series:
        returns = self.returns(name).copy()
        returns.iloc[[i for doubt in self._checked[name].doubts for i in doubt.positions]] = 0.0
        return returns

    def doubts(self, names: Iterable[str], start: Any, end: Any) -> list[str]:
        """The moves in a period that may be errors, such as unadjusted splits."""
        return [
            f"{name}: {doubt.finding.message}"
            for name in names
            if (checked := self._checked.get(name))
            for doubt in checked.doubts
            if any(start <= checked.dates[i].item() <= end for i in doubt.positions)
        ]


def problems_of(book: str, own: Iterable[Valued], every: Iterable[Valued]) -> list[str]:
    """Rows that are missing altogether may belong to any book within theirs."""
    above = lineage(book)
    gaps = (r for r in every if r.problem and not r.holding.series and r.holding.book in above)
    return list(dict.fromkeys(row.problem for row in (*gaps, *own) if row.problem))


def net_positions(rows: Iterable[Valued]) -> dict[str, float]:
    """By series, over all books. A series with a row that cannot be valued has none.

    Only what moves one for one with the series counts: a plain holding, or a future.
    """
    sizes: dict[str, float] = defaultdict(float)
    unknown = set()
    for row in rows:
        if row.holding.kind in (*PLAIN, "future"):
            sizes[row.holding.series] += row.position.size
        elif row.problem:
            unknown |= {row.holding.series}
    return {name: size for name, size in sizes.items() if name not in unknown}
