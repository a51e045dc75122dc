"""A run's portfolio and its books: their figures and their statuses.

Figures that left a position out would look whole, so a book has none unless all its positions have.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

import numpy as np

from volfit.assessment.assess import status_of
from volfit.errors import InputError, VolfitError, first_few, listing, suggestion
from volfit.flags import STATUSES, worst
from volfit.options.limits import LimitOptions
from volfit.pipeline.books.breakdown import breakdown_of
from volfit.pipeline.books.cuts import cuts_of, has_cuts
from volfit.pipeline.books.source import RunSeries, problems_of
from volfit.pipeline.stress import with_stress
from volfit.portfolios import Portfolio, PortfolioRisk
from volfit.portfolios.book import SERIES_FLAGS, Book
from volfit.portfolios.limits import LimitUse, limit_uses
from volfit.portfolios.positions import TOTAL, Exposures, lineage, members_of
from volfit.portfolios.valuation import Holding, Valued
from volfit.risk import RiskSpec
from volfit.store.book_records import Excess
from volfit.store.records import Contribution, PortfolioFigure, PortfolioResult
from volfit.strict_json import jsonable


class Books:
    """One day's holdings, measured book by book on one set of scenarios."""

    def __init__(self, series: RunSeries, holdings: Sequence[Holding]) -> None:
        self._series, self._market, self._settings = series, series.market, series.settings
        self.rows = series.market.valuer.valued(holdings)
        self.members = members_of(row.holding.book for row in self.rows)
        self._positions = [row.position for row in self.rows]
        self._limited: dict[str, Portfolio] = {}  # which keep their simulated figures
        self._faulty = [row for row in self.rows if row.problem]

    @cached_property
    def _desk(self) -> Portfolio | None:
        """Of the rows that are sound. None if they cannot share scenarios."""
        with suppress(VolfitError):
            return Portfolio.of(self._positions, self._market)
        return None

    def portfolio(self, book: str = "") -> Portfolio:
        places = self.members[book]
        if problems := problems_of(book, (self.rows[place] for place in places), self._faulty):
            raise InputError(first_few(problems))
        if self._desk is None:  # the book makes its own, or says why it cannot
            return Portfolio.of([self._positions[place] for place in places], self._market)
        if book in self._market.limits:
            return self._limited.setdefault(book, self._desk.book(book))
        return self._desk.book(book) if book else self._desk

    def _limited_by(self, name: str) -> Book:
        """A book, or the positions with a tag."""
        if name != TOTAL and name not in self.members and "=" not in name:
            raise InputError(
                f"the positions have no such book.{suggestion(name, [TOTAL, *self.members])} If it "
                "is empty, give it a row with an amount of 0."
            )
        try:
            book = self.portfolio(name if name in self.members else "")
        except VolfitError:
            raise InputError("the book has no such figure.") from None
        return book._book if name in self.members or name == TOTAL else book._book.within(name)

    def result(
        self,
        only: Collection[str] | None = None,
        horizons: Sequence[int] | None = None,
        limits: Mapping[str, LimitOptions] | None = None,
    ) -> PortfolioResult:
        """By default with every book, and with the config's horizons and limits."""
        horizons = horizons or self._settings.risk.horizons
        limits = self._market.limits if limits is None else limits
        whole = self._measured("", horizons)
        names = [name for name in self.members if name and (only is None or name in only)]
        books = [self._with_parts(self._measured(name, horizons), whole) for name in names]
        dates = [row.holding.date for row in self.rows if row.holding.date]
        whole = replace(
            whole,
            books=tuple(books),
            positions=tuple(row.holding for row in self.rows),
            positions_date=min(dates, default=None),
        )
        uses = limit_uses(limits, self._limited_by, self._market)
        return replace(whole, limits=tuple(uses))

    def vars(self) -> dict[str, float | None]:
        """Each book's one-day VaR, and nothing more."""
        found: dict[str, float | None] = dict.fromkeys(self.members)
        for name in found:
            with suppress(VolfitError):
                var = (
                    self.portfolio(name)._book.measured(RiskSpec.of(self._market.risk, 1)).risk.var
                )
                found[name] = None if np.isnan(var) else var + 0.0
        return found

    def _excess(self, use: LimitUse) -> Excess:
        if not has_cuts(use):
            return Excess(use.book, use.measure)
        holdings = {id(p): row.holding for p, row in zip(self._positions, self.rows, strict=True)}
        spec = RiskSpec.of(self._market.risk, use.horizon)
        cuts = cuts_of(self._limited_by(use.book), use, spec, holdings)
        return Excess(use.book, use.measure, tuple(cuts))

    def in_full(self) -> PortfolioResult:
        """With its excesses and breakdown, and the config's stress tests and margin."""
        whole = self.result()
        over = (use for use in whole.limits if use.status == "breach")
        if not (whole := replace(whole, excesses=tuple(map(self._excess, over)))).figures:
            return whole
        book, held = self.portfolio(), Exposures(self._positions)
        whole = replace(whole, breakdown=breakdown_of(book, held, self._settings))
        if not (self._settings.stress or self._settings.margin):
            return whole
        return with_stress(whole, book, self._series)

    def _measured(self, name: str, horizons: Sequence[int]) -> PortfolioResult:
        try:
            book = self.portfolio(name)
            risks = [book.risk(horizon=days) for days in horizons]
        except VolfitError as error:
            return PortfolioResult("failed", str(error), self._settings.currency, book=name)
        rows = [self.rows[place] for place in self.members[name]]
        held = [self._series.results[series] for series in book.series]
        flags = tuple(dict.fromkeys(flag for risk in risks for flag in risk.flags))
        # A series' own status says more than a flag about it, and knows what the user allows.
        findings = [(status_of(f.code), f.message) for f in flags if f.code not in SERIES_FLAGS]
        if name:  # a small book may well be one peg, and only a limit on it calls for action
            findings = [(min(s, "warning", key=STATUSES.index), why) for s, why in findings]
        causes = [(row.holding.status, row.holding.reason) for row in rows]
        own = _verdict(causes + findings)
        for status in {result.status for result in held}:
            blamed = listing([result.series for result in held if result.status == status])
            causes.append((status, f"It holds {blamed}, whose status is {status}."))
        is_parent = name and any(row.holding.book != name for row in rows)
        parts = risks[0].contributions[["var", "es"]].to_numpy().tolist() if is_parent else []
        return PortfolioResult(
            *_verdict(causes + findings),  # what the scenarios make of bad data comes after it
            self._settings.currency,
            book.dates.size,
            tuple(_figure(risk, name, rows) for risk in risks),
            max((r.last_date for r in held if r.last_date is not None), default=None),
            risks[0].filled,
            book=name,
            flags=flags,
            parts=tuple(map(tuple, jsonable(parts))),
            own_verdict=None if name else own,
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


def _verdict(findings: list[tuple[str, str]]) -> tuple[str, str]:
    """The worst status, and the messages with the gravest first."""
    grave = sorted((f for f in findings if f[0] != "ok"), key=lambda f: -STATUSES.index(f[0]))
    return worst(status for status, _ in grave), first_few(
        [*dict.fromkeys(why for _, why in grave)]
    )


def _figure(risk: PortfolioRisk, book: str, rows: Sequence[Valued]) -> PortfolioFigure:
    table = risk.contributions.to_numpy()
    parts = list(_parts(book, rows, table)) if book else _contributions(rows, table)
    var, es = (None if np.isnan(x) else x + 0.0 for x in (risk.var, risk.es))
    errors = risk.var_error or None, risk.es_error or None
    return PortfolioFigure(risk.horizon, var, es, *errors, tuple(parts), volatility=risk.volatility)


def _contributions(rows: Sequence[Valued], table: np.ndarray) -> list[Contribution]:
    cells = np.where(np.isnan(table), None, table).tolist()  # type: ignore[call-overload]
    return [
        Contribution(row.holding.series, size, var, es, filled, row.holding.book, row.holding.label)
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
