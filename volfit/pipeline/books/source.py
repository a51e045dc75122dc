"""A run's quotes and results, as a portfolio's source of series."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from volfit.assessment.records import Inputs, Recipe, SeriesResult
from volfit.assessment.windows import checked_window, forecaster_of
from volfit.config import Settings
from volfit.errors import InputError, suggestion
from volfit.forecasting import Forecaster
from volfit.ingest import Checked, Rules
from volfit.ingest.series.quotes import day_numbers
from volfit.portfolios.currencies import fx_name
from volfit.portfolios.market import Market, Source
from volfit.portfolios.positions import lineage
from volfit.portfolios.valuation import Listing, Valued, Valuer


class RunQuotes(Valuer):
    """All that is known before the fits. The inputs must hold nothing after the date."""

    def __init__(
        self,
        base: str | None,
        inputs: Inputs,
        recipes: Mapping[str, Recipe],
        unread: Collection[str],
    ) -> None:
        super().__init__(base, recipes)
        self._inputs, self._recipes, self._unread = inputs, recipes, unread
        self._quotes: dict[str, float] = {}

    def _status(self, name: str) -> str:
        return "ok"

    def listing(self, name: str) -> Listing | None:
        if name not in self._recipes:
            return Listing("price", status="failed") if name in self._unread else None
        kind = self._inputs.series[name].kind
        return Listing(kind, self._recipes[name].currency, self._status(name))

    def rate(self, currency: str, base: str) -> Listing | None:
        if (name := fx_name(currency, base)) in self._recipes:
            return self.listing(name)
        return Listing("peg") if name in self._inputs.regressors else None

    def last_quote(self, name: str) -> float:
        if name not in self._quotes:
            quotes = self._inputs.series.get(name) or self._inputs.regressors[name]
            values, rules = quotes.values, self._recipes.get(name, Recipe(None)).rules
            if "exclude" in rules:
                values = values[~np.isin(quotes.days, day_numbers(Rules(**rules).exclude))]
            least = -np.inf if quotes.kind == "level" else 0
            if not (values.size and least < values[-1] < np.inf):
                raise InputError(f"{name!r} has no usable quote to value the position at.")
            self._quotes[name] = float(values[-1])
        return self._quotes[name]


class RunSource(RunQuotes, Source):
    """With each series' result."""

    def __init__(
        self, settings: Settings, results: Mapping[str, SeriesResult], inputs: Inputs, as_of: date
    ) -> None:
        recipes = {name: result.recipe for name, result in results.items() if result.recipe}
        super().__init__(settings.currency, inputs, recipes, results.keys() - recipes.keys())
        self.settings, self.results, self.as_of = settings, results, as_of
        self.risk = settings.risk_options()
        self.margin = settings.margin.options() if settings.margin else self.margin
        self._checked: dict[str, Checked] = {}

    def _status(self, name: str) -> str:
        return "failed" if self.results[name].var is None else self.results[name].status

    def is_stale(self, name: str) -> bool:
        return self.results[name].status == "stale"

    def is_fallback(self, name: str, forecaster: Forecaster) -> bool:
        return self.results[name].fallback is not None

    def forecaster(self, name: str) -> Forecaster:
        """Filtered again from its record."""
        return forecaster_of(self.results[name], self._inputs, self.as_of)

    def returns(self, name: str) -> pd.Series:
        """Checked as its window is."""
        if name not in self.results:
            raise InputError(f"The data has no series {name!r}.{suggestion(name, self.results)}")
        result = self.results[name]
        if result.recipe is None or result.status == "failed":
            raise InputError(f"{name} has no figures. {result.reason}")
        if name not in self._checked:
            whole = replace(result.recipe, window=None)
            self._checked[name] = checked_window(self._inputs.series[name], self.as_of, whole)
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


class RunMarket(Market):
    """A date's series, on which any holdings can be measured."""

    source: RunSource

    def __init__(
        self,
        settings: Settings,
        results: Mapping[str, SeriesResult],
        inputs: Inputs,
        as_of: date,
        at_hand: Mapping[str, Forecaster] | None = None,
    ) -> None:
        source, known = RunSource(settings, results, inputs, as_of), at_hand or {}
        super().__init__(
            source, lambda names: {n: known.get(n) or source.forecaster(n) for n in names}
        )


def problems_of(book: str, own: Iterable[Valued], every: Iterable[Valued]) -> list[str]:
    """Rows that are missing altogether may belong to any book within theirs."""
    above = lineage(book)
    gaps = (r for r in every if r.problem and not r.holding.series and r.holding.book in above)
    return list(dict.fromkeys(row.problem for row in (*gaps, *own) if row.problem))


def net_positions(rows: Iterable[Valued]) -> dict[str, float]:
    """By series, over all books. A series with a row that cannot be valued has none."""
    sizes: dict[str, float] = defaultdict(float)
    unknown = set()
    for row in rows:
        if row.holding.value is not None:
            sizes[row.holding.series] += row.holding.value
        elif row.problem:
            unknown |= {row.holding.series}
    return {name: size for name, size in sizes.items() if name not in unknown}
