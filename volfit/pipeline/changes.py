"""Why each book's VaR has changed since the run before, for the run to record.

These are the steps of `volfit diff`, for the books alone and with the day's fits at hand: its
restated and new data are the market here, and its config and software go with the refit.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date
from math import inf

from volfit.assessment.records import Day, Inputs, Recipe, SeriesResult
from volfit.errors import VolfitError
from volfit.ingest import Quotes
from volfit.ingest.series.conventions import inverted
from volfit.ingest.series.quotes import day_number
from volfit.pipeline.books.keeping import holdings_of
from volfit.pipeline.books.source import RunSeries
from volfit.pipeline.evaluation import Evaluation
from volfit.pipeline.inputs import MarketData
from volfit.pipeline.portfolio import Books
from volfit.pipeline.replay import settings_of
from volfit.portfolios.valuation import Holding
from volfit.store import Run
from volfit.store.records import PortfolioResult, VarChange

MOST_CARRIED = 500  # series held; each is filtered again, which would slow a larger run down
# The settings that bear on the VaR.
_BEARING = ("model", "risk", "seed", "series", "data", "fx", "currency", "curves", "events")


def with_change(
    found: Evaluation,
    data: MarketData,
    as_of: date,
    before: Run | None,
    versions: Mapping[str, str],
) -> PortfolioResult | None:
    whole, today = found.portfolio, found.day
    if not (whole and today and before and before.portfolio):
        return whole
    was = {book.book: book.var for book in before.portfolio.every_book}
    held = repriced(before, data.holdings)
    now = {book.book: book.var for book in whole.every_book}
    untraded = now if _sizes(held) == _sizes(data.holdings) else Books(today, held).vars()
    moved = _moved(before, data, as_of, held)
    settings = today.settings.record()
    is_same = all(before.config.get(key) == settings.get(key) for key in _BEARING)
    is_reconfigured = not is_same or before.versions != versions

    def explained(book: PortfolioResult) -> PortfolioResult:
        # A book that the earlier run lacked held nothing then.
        steps = [own.get(book.book) if book.book in was else 0.0 for own in (was, moved, untraded)]
        if book.var is None or steps[0] is None:
            return book
        market, refit, trades = map(_less, [*steps[1:], book.var], steps)
        change = VarChange(before.label, steps[0], market, refit, trades, is_reconfigured)
        return replace(book, change=change)

    return replace(explained(whole), books=tuple(map(explained, whole.books)))


def repriced(before: Run, now: Sequence[Holding]) -> list[Holding]:
    """That run's positions. A new price or volatility on a row is the market's move, not a trade.

    A contract that has since been sold keeps its old price, and the date that it was for.
    """

    def contract(row: Holding) -> tuple:
        return row.series, row.terms and replace(row.terms, price=None, implied=None)

    def marked(row: Holding) -> Holding:
        if (later := marks.get((row.book, *contract(row))) or marks.get(contract(row))) is None:
            return replace(row, date=row.date or before.as_of)
        return replace(row, terms=later.terms, date=later.date)

    marks = {key: r for r in now if r.terms for key in (contract(r), (r.book, *contract(r)))}
    return [marked(row) if row.terms else row for row in holdings_of(before)]


def carried(results: Sequence[SeriesResult], data: MarketData) -> dict[str, SeriesResult]:
    """An earlier run's results, with their recipes reaching to the end of this data."""
    return {
        one.series: replace(one, recipe=_reaching(one.recipe, one.last_date, later))
        for one in results
        if one.recipe and (later := data.recipes.get(one.series))
    }


def _reaching(recipe: Recipe, seen: Day | None, later: Recipe) -> Recipe:
    """New quotes come with their own rules: a split that has been adjusted is no market move."""
    rules, last = dict(recipe.rules), inf if seen is None else day_number(seen)
    for key in "adjust", "exclude":
        given = later.rules.get(key) or ()
        if new := [day for day in given if day_number(day) > last]:
            old = rules.get(key) or ()
            is_ratio = key == "adjust"
            rules[key] = {**dict(old), **{d: given[d] for d in new}} if is_ratio else [*old, *new]
    return replace(recipe, rules=rules, last_day=later.last_day)


def quoted_as(results: Mapping[str, SeriesResult], data: MarketData) -> dict[str, Quotes]:
    """This data's series as an earlier run took them: a new `invert` or `kind` moves no market."""
    series = dict(data.inputs.series)
    for name, then in results.items():
        quotes = series[name]
        is_quoted = {then.kind, quotes.kind} <= {"price", "level"}
        if then.recipe and then.recipe.inverted != data.recipes[name].inverted:
            quotes = inverted(replace(quotes, kind="price") if quotes.kind == "level" else quotes)
            series[name] = replace(quotes, kind=series[name].kind)
        if is_quoted and then.kind and then.kind != series[name].kind:
            series[name] = replace(series[name], kind=then.kind)
    return series


def _moved(
    before: Run, data: MarketData, as_of: date, held: Sequence[Holding]
) -> dict[str, float | None]:
    """Each book's VaR on today's quotes, with all else as it was."""
    if len({row.series for row in held}) > MOST_CARRIED:
        return {}
    try:
        settings = settings_of(before)
    except VolfitError:
        return {}
    results = carried(before.series, data)
    inputs = Inputs(quoted_as(results, data), data.inputs.regressors)
    return Books(RunSeries(settings, results, inputs, as_of), held).vars()


def _sizes(holdings: Sequence[Holding]) -> list[tuple]:
    return [(row.book, row.series, row.amount, row.quantity, row.terms) for row in holdings]


def _less(after: float | None, before: float | None) -> float | None:
    return None if after is None or before is None else after - before
