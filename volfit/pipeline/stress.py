"""A run's stress tests and margin. One that cannot be worked out holds back no other figure."""

from collections.abc import Callable, Iterable
from dataclasses import asdict, replace
from datetime import date
from typing import Any, TypeVar

import pandas as pd

from volfit.assessment.assess import status_of
from volfit.errors import VolfitError, first_few
from volfit.flags import ACTION_STATUSES, Flag, worst
from volfit.options.stress import WORST, StressOptions
from volfit.pipeline.books.source import RunSeries
from volfit.portfolios import Portfolio
from volfit.portfolios.book import SERIES_FLAGS
from volfit.store.records import PortfolioResult
from volfit.store.stress_records import MarginResult, StressMove, StressPart, StressResult
from volfit.strict_json import jsonable

_SUSPECT_CHANGE = 0.07  # in a figure, beyond which its doubtful moves need action

Part = TypeVar("Part", StressResult, MarginResult)


def with_stress(portfolio: PortfolioResult, book: Portfolio, source: RunSeries) -> PortfolioResult:
    """With its stress tests and margin, which are no sounder than it is."""
    if not book.series:  # a flat book has nothing to stress, and nothing to put right
        return portfolio

    def inherited(part: Part) -> Part:
        if portfolio.status not in ACTION_STATUSES:
            return part
        reasons = [part.reason, portfolio.reason]
        reason = " ".join(reasons if part.status in ACTION_STATUSES else reasons[::-1]).strip()
        return replace(part, status=worst([part.status, portfolio.status]), reason=reason)

    tests = sorted((source.settings.stress or {}).items())
    labels = [row.label for row in portfolio.positions]
    stress = (_stress(name, test.options(), book, source, labels) for name, test in tests)
    margin = _margin(book, source)
    return replace(
        portfolio,
        stress=tuple(map(inherited, stress)),
        margin=inherited(margin) if margin else None,
    )


def _stress(
    name: str, asked: StressOptions, book: Portfolio, source: RunSeries, labels: list[str]
) -> StressResult:
    given: dict[str, Any] = asdict(asked) | {"shocks": asked.shocks or None}
    try:
        found, flags = _judged(lambda each: each.stress(**given), book, source)
    except VolfitError as error:
        status = _status_without(asked.replay or asked.period, source.as_of)
        return StressResult(name, asked.kind, status, str(error))
    shocked = found.moves.query("move != 0 and not implied").index if asked.shocks else ()
    for result in (source.results[series] for series in shocked):
        if result.needs_action:
            flags += (
                Flag(
                    "shocked_series", f"It shocks {result.series}, whose status is {result.status}."
                ),
            )
    parts = found.contributions.assign(instrument=labels).reset_index().to_dict("records")
    pnl = pd.Series() if found.pnl is None else found.pnl
    record = StressResult(
        name,
        asked.kind,
        *_verdict(flags),
        found.start,
        found.end,
        filled=found.filled,
        flags=flags,
        contributions=tuple(StressPart(**part) for part in parts if part["series"]),
        dates=tuple(pnl.index.date if isinstance(pnl.index, pd.DatetimeIndex) else pnl.index),
        pnl=tuple(pnl.tolist()),
    )
    if found.horizon:
        figures = {key: getattr(found, key) for key in ("searched_from", "horizon", "var", "es")}
        return replace(record, var_level=found.level, es_level=found.es_level, **figures)
    moves = tuple(StressMove(*row) for row in found.moves.itertuples())
    losses = {key: getattr(found, key) for key in ("loss", "direct_loss", "worst_loss")}
    return replace(record, moves=moves, **losses)


def _status_without(span: str | None, as_of: date) -> str:
    """A backfill may reach back to before an episode, and then there is nothing to put right."""
    last = (span or WORST).split(" to ")[-1]
    is_ahead = last[:4].isdigit() and len(last) >= 4 and last >= str(as_of)[: len(last)]
    return "warning" if is_ahead else "failed"


def _margin(book: Portfolio, source: RunSeries) -> MarginResult | None:
    if source.settings.margin is None:
        return None
    asked = source.market.margin
    terms = asked.level, asked.horizon, asked.tool
    try:
        found, flags = _judged(Portfolio.margin, book, source)
    except VolfitError as error:
        return MarginResult("failed", str(error), *terms)
    figures = {key: getattr(found, key) for key in ("margin", "var", "stressed_var", "floor")}
    figures = jsonable(figures | {"tools": found.tools.to_dict()})
    status, reason = _verdict(flags)
    return MarginResult(
        status, reason, *terms, **figures, start=found.start, end=found.end, flags=flags
    )


def _judged(
    measure: Callable[[Portfolio], Any], book: Portfolio, source: RunSeries
) -> tuple[Any, tuple[Flag, ...]]:
    """The figures, with a flag if they turn on moves that may be errors.

    An old split that hardly moves today's VaR leaves its series `ok`, yet may be the worst year.
    """
    found = measure(book)
    doubts = [] if found.start is None else source.doubts(book.series, found.start, found.end)
    if not doubts:
        return found, found.flags
    key = next(key for key in ("margin", "es", "loss") if hasattr(found, key))
    trial = measure(book.with_history(source.without_doubts))
    figure, without = getattr(found, key), getattr(trial, key)
    if abs(figure - without) <= _SUSPECT_CHANGE * min(abs(figure), abs(without)):
        return found, found.flags
    effect = f"Without the doubtful moves the figure is {without:,.0f}, not {figure:,.0f}."
    return found, (Flag("doubtful_stress", f"{first_few(doubts)} {effect}"), *found.flags)


def _verdict(flags: Iterable[Flag]) -> tuple[str, str]:
    """The statuses of the series reach it through the portfolio's."""
    grave = [f for f in flags if status_of(f.code) != "ok" and f.code not in SERIES_FLAGS]
    return worst(status_of(flag.code) for flag in grave), " ".join(map(str, grave))
