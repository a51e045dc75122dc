"""A run's portfolio and its books: their figures and their statuses.

Figures that left a position out would look whole, so a book has none unless all its positions have.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date

import numpy as np

from volfit.assessment.assess import status_of
from volfit.assessment.records import Inputs, SeriesResult
from volfit.assessment.windows import forecaster_of
from volfit.config import Settings
from volfit.config.positions import LimitSection
from volfit.errors import InputError, VolfitError, first_few, listing
from volfit.flags import STATUSES, worst
from volfit.forecasting import Forecaster
from volfit.pipeline.books.limits import limit_uses
from volfit.pipeline.books.valuation import Valued, Valuer, problems_of
from volfit.pipeline.stress import Histories, with_stress
from volfit.portfolios import Factor, Portfolio, PortfolioRisk
from volfit.portfolios.holdings import Market
from volfit.portfolios.positions import Instrument, Position, lineage, members_of
from volfit.portfolios.sharing import SharedScenarios
from volfit.store.book_records import Holding
from volfit.store.records import Contribution, PortfolioFigure, PortfolioResult


class Measurer:
    """A date's series with their results, on which any holdings can be measured.

    A series that is not among the forecasters is filtered again from its record.
    """

    def __init__(
        self,
        settings: Settings,
        results: Mapping[str, SeriesResult],
        inputs: Inputs,
        as_of: date,
        forecasters: Mapping[str, Forecaster],
    ) -> None:
        self.settings, self.results = settings, results
        recipes = {name: result.recipe for name, result in results.items() if result.recipe}
        self.valuer = Valuer(settings.currency, inputs, recipes, results.keys() - recipes.keys())

        def supply(names: Collection[str]) -> dict[str, Factor]:
            return {
                name: Factor.of(
                    forecasters.get(name) or forecaster_of(results[name], inputs, as_of),
                    str(results[name].kind),
                )
                for name in names
            }

        self.histories = Histories(results, inputs, as_of)
        self.market = Market(supply, self.histories)

    def rows(self, holdings: Sequence[Holding]) -> list[Valued]:
        return [self._checked(row) for row in self.valuer.valued(holdings)]

    def _checked(self, row: Valued) -> Valued:
        if row.position is None or not row.position.size:
            return row
        where = f"{row.holding.where}: " if row.holding.where else ""
        for name in row.position.instrument.factors:
            result = self.results[name]
            if name != row.holding.series and result.status in ("stale", "failed"):
                problem = f"There is no rate to convert {row.holding.series!r} at: {name!r} is"
                return replace(row, problem=f"{where}{problem} {result.status}.")
            if result.var is None:
                problem = f"There are no figures for the position in {name!r}."
                return replace(row, problem=f"{where}{problem}")
        return row


class Books:
    """One day's holdings, measured book by book."""

    def __init__(
        self, day: Measurer, holdings: Sequence[Holding], shared: SharedScenarios | None = None
    ) -> None:
        self._day, self._shared = day, shared or SharedScenarios()
        self.rows = day.rows(holdings)
        self.members = members_of(row.holding.book for row in self.rows)

    def positions(self, book: str) -> list[Position]:
        """One for each of its rows."""
        rows = [self.rows[place] for place in self.members[book]]
        if problems := problems_of(book, rows, self.rows):
            raise InputError(first_few(problems))
        return [_position_of(row) for row in rows]

    def portfolio(self, book: str = "") -> Portfolio:
        return Portfolio(self.positions(book), self._day.market, self._shared)

    def result(
        self,
        only: Collection[str] | None = None,
        horizons: Sequence[int] | None = None,
        limits: Mapping[str, LimitSection] | None = None,
    ) -> PortfolioResult:
        """By default with every book, and with the config's horizons and limits."""
        settings = self._day.settings
        horizons, limits = (
            horizons or settings.risk.horizons,
            settings.limits if limits is None else limits,
        )
        whole = self._measured("", horizons)
        names = [name for name in self.members if name and (only is None or name in only)]
        if not whole.figures and names:
            self._share_among_sound_books()
        books = [self._with_parts(self._measured(name, horizons), whole) for name in names]
        dates = [row.holding.date for row in self.rows if row.holding.date]
        whole = replace(
            whole,
            books=tuple(books),
            positions=tuple(row.holding for row in self.rows),
            positions_date=min(dates, default=None),
        )
        return replace(whole, limits=limit_uses(limits or {}, whole))

    def stressed(self, whole: PortfolioResult) -> PortfolioResult:
        """With the config's stress tests and margin."""
        settings = self._day.settings
        if not (whole.figures and (settings.stress or settings.margin)):
            return whole
        return with_stress(whole, settings, self.portfolio(), self._day.histories)

    def _share_among_sound_books(self) -> None:
        sound = [_position_of(row) for row in self.rows if not row.problem]
        try:
            Portfolio(sound, self._day.market, self._shared)
        except VolfitError:
            return  # each book then makes its own scenarios, or says why it cannot

    def _measured(self, name: str, horizons: Sequence[int]) -> PortfolioResult:
        settings, asked = self._day.settings, self._day.settings.risk_options()
        try:
            book = self.portfolio(name)
            risks = [
                book.risk(asked.level, days, asked.es_level, asked.method, asked.paths, asked.seed)
                for days in horizons
            ]
        except VolfitError as error:
            return PortfolioResult("failed", str(error), settings.currency, book=name)
        rows = [self.rows[place] for place in self.members[name]]
        held = [self._day.results[series] for series in book.series]
        findings = [(status_of(flag.code), flag.message) for risk in risks for flag in risk.flags]
        if name:  # a small book may well be one peg, and only a limit on it calls for action
            findings = [(min(s, "warning", key=STATUSES.index), why) for s, why in findings]
        causes = [(row.holding.status, row.holding.reason) for row in rows]
        for status in {result.status for result in held}:
            blamed = listing([result.series for result in held if result.status == status])
            causes.append((status, f"It holds {blamed}, whose status is {status}."))
        findings = causes + findings  # what the scenarios make of bad data comes after it
        findings.sort(key=lambda finding: -STATUSES.index(finding[0]))
        return PortfolioResult(
            worst(status for status, _ in findings),
            first_few([*dict.fromkeys(message for status, message in findings if status != "ok")]),
            settings.currency,
            book.dates.size,
            tuple(_figure(risk, name, rows) for risk in risks),
            max((r.last_date for r in held if r.last_date is not None), default=None),
            risks[0].filled,
            book=name,
        )

    def _with_parts(self, book: PortfolioResult, whole: PortfolioResult) -> PortfolioResult:
        """With its part in the whole portfolio's figures."""
        figures = []
        for own, total in zip(book.figures, whole.figures, strict=False):
            if total.var is not None:
                parts = [total.contributions[place] for place in self.members[book.book]]
                var, es = sum(p.var or 0.0 for p in parts), sum(p.es or 0.0 for p in parts)
                share = var / total.var if total.var else None
                own = replace(own, var_contribution=var, es_contribution=es, share=share)
            figures.append(own)
        return replace(book, figures=tuple(figures) or book.figures)


def _position_of(row: Valued) -> Position:
    return row.position or Position(row.holding.book, Instrument(row.holding.series, "cash"), 0.0)


def _figure(risk: PortfolioRisk, book: str, rows: Sequence[Valued]) -> PortfolioFigure:
    table = risk.contributions.to_numpy()
    parts = list(_parts(book, rows, table)) if book else _contributions(rows, table)
    var, es = (None if np.isnan(x) else x + 0.0 for x in (risk.var, risk.es))
    errors = risk.var_error or None, risk.es_error or None
    return PortfolioFigure(risk.horizon, var, es, *errors, tuple(parts))


def _contributions(rows: Sequence[Valued], table: np.ndarray) -> list[Contribution]:
    cells = np.where(np.isnan(table), None, table).tolist()  # type: ignore[call-overload]
    return [
        Contribution(row.holding.series, size, var, es, filled, row.holding.book)
        for row, (size, var, es, filled) in zip(rows, cells, strict=True)
    ]


def _parts(book: str, rows: Sequence[Valued], table: np.ndarray) -> Iterator[Contribution]:
    """Of a book's own positions, and of each book directly within it."""
    places, depth = defaultdict(list), len(lineage(book))
    for place, row in enumerate(rows):
        places[lineage(row.holding.book)[: depth + 1][-1]].append(place)
    own = places.pop(book, [])
    yield from _contributions([rows[place] for place in own], table[own])
    for child, within in places.items():
        amount, var, es, _ = (
            None if np.isnan(x) else x for x in table[within].sum(axis=0).tolist()
        )
        yield Contribution("", amount or 0.0, var, es, book=child)
