"""A run's stress tests and margin. One that cannot be worked out holds back no other figure."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, replace
from datetime import date
from typing import Any, TypeVar

import pandas as pd

from volfit.assessment.assess import status_of
from volfit.assessment.gate import SUSPECT_CHANGE
from volfit.assessment.records import Inputs, SeriesResult
from volfit.assessment.windows import checked_window
from volfit.config import Settings
from volfit.errors import InputError, VolfitError, first_few, suggestion
from volfit.flags import ACTION_STATUSES, Flag, worst
from volfit.ingest import Checked
from volfit.options.stress import WORST, StressOptions
from volfit.portfolios import Portfolio
from volfit.portfolios.stress import StressedRisk
from volfit.store.records import PortfolioResult
from volfit.store.stress_records import MarginResult, StressMove, StressPart, StressResult
from volfit.strict_json import jsonable

Part = TypeVar("Part", StressResult, MarginResult)


class Histories:
    """Each series' returns from its first quote to the run's date, checked as its window is."""

    def __init__(self, results: Mapping[str, SeriesResult], inputs: Inputs, as_of: date) -> None:
        self._results, self._inputs, self.as_of = results, inputs, as_of
        self._checked: dict[str, Checked] = {}

    def result(self, name: str) -> SeriesResult:
        if name not in self._results:
            raise InputError(f"The data has no series {name!r}.{suggestion(name, self._results)}")
        return self._results[name]

    def kind(self, name: str) -> str:
        return str(self.result(name).kind)

    def series(self, name: str) -> pd.Series:
        result = self.result(name)
        if (recipe := result.recipe) is None or result.status == "failed":
            raise InputError(f"{name} has no figures. {result.reason}")
        if name not in self._checked:
            whole = replace(recipe, window=None)
            self._checked[name] = checked_window(self._inputs.series[name], self.as_of, whole)
        return self._checked[name].returns

    def without_doubts(self, name: str) -> pd.Series:
        returns = self.series(name).copy()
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


def with_stress(
    portfolio: PortfolioResult, settings: Settings, book: Portfolio, histories: Histories
) -> PortfolioResult:
    """With its stress tests and margin, which are no sounder than it is."""
    if not book.dates.size:  # a flat book has nothing to stress, and nothing to put right
        return portfolio

    def inherited(part: Part) -> Part:
        if portfolio.status not in ACTION_STATUSES:
            return part
        reasons = [part.reason, portfolio.reason]
        reason = " ".join(reasons if part.status in ACTION_STATUSES else reasons[::-1]).strip()
        return replace(part, status=worst([part.status, portfolio.status]), reason=reason)

    tests = sorted((settings.stress or {}).items())
    stress = (_stress(name, test.options(), book, histories) for name, test in tests)
    margin = _margin(settings, book, histories)
    return replace(
        portfolio,
        stress=tuple(map(inherited, stress)),
        margin=inherited(margin) if margin else None,
    )


def _stress(name: str, asked: StressOptions, book: Portfolio, histories: Histories) -> StressResult:
    given: dict[str, Any] = asdict(asked) | {"shocks": asked.shocks or None}
    try:
        found, flags = _judged(lambda each: each.stress(**given), book, histories)
    except VolfitError as error:
        status = _status_without(asked.replay or asked.period, histories.as_of)
        return StressResult(name, asked.kind, status, str(error))
    for result in map(histories.result, asked.shocks):
        if result.needs_action:
            flags += (
                Flag(
                    "shocked_series", f"It shocks {result.series}, whose status is {result.status}."
                ),
            )
    parts = found.contributions.reset_index().to_dict("records")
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
    if isinstance(found, StressedRisk):
        figures = {key: getattr(found, key) for key in ("searched_from", "horizon", "var", "es")}
        return replace(record, var_level=found.level, es_level=found.es_level, **figures)
    moves = tuple(StressMove(*row) for row in found.moves.itertuples())
    return replace(record, loss=found.loss, worst_loss=found.worst_loss, moves=moves)


def _status_without(span: str | None, as_of: date) -> str:
    """A backfill may reach back to before an episode, and then there is nothing to put right."""
    last = (span or WORST).split(" to ")[-1]
    is_ahead = last[:4].isdigit() and len(last) >= 4 and last >= str(as_of)[: len(last)]
    return "warning" if is_ahead else "failed"


def _margin(settings: Settings, book: Portfolio, histories: Histories) -> MarginResult | None:
    if settings.margin is None:
        return None
    asked = settings.margin.options()
    given = asdict(asked) | {"paths": settings.risk.paths, "seed": settings.seed}
    terms = asked.level, asked.horizon, asked.tool
    try:
        found, flags = _judged(lambda each: each.margin(**given), book, histories)
    except VolfitError as error:
        return MarginResult("failed", str(error), *terms)
    figures = {key: getattr(found, key) for key in ("margin", "var", "stressed_var", "floor")}
    figures = jsonable(figures | {"tools": found.tools.to_dict()})
    status, reason = _verdict(flags)
    return MarginResult(
        status, reason, *terms, **figures, start=found.start, end=found.end, flags=flags
    )


def _judged(
    measure: Callable[[Portfolio], Any], book: Portfolio, histories: Histories
) -> tuple[Any, tuple[Flag, ...]]:
    """The figures, with a flag if they turn on moves that may be errors.

    An old split that hardly moves today's VaR leaves its series `ok`, yet may be the worst year.
    """
    found = measure(book)
    names = book.stressed_series
    doubts = [] if found.start is None else histories.doubts(names, found.start, found.end)
    if not doubts:
        return found, found.flags
    key = next(key for key in ("margin", "es", "loss") if hasattr(found, key))
    trial = measure(book.with_history(histories.without_doubts))
    figure, without = getattr(found, key), getattr(trial, key)
    if abs(figure - without) <= SUSPECT_CHANGE * min(abs(figure), abs(without)):
        return found, found.flags
    effect = f"Without the doubtful moves the figure is {without:,.0f}, not {figure:,.0f}."
    return found, (Flag("doubtful_stress", f"{first_few(doubts)} {effect}"), *found.flags)


def _verdict(flags: Iterable[Flag]) -> tuple[str, str]:
    grave = [flag for flag in flags if status_of(flag.code) != "ok"]
    return worst(status_of(flag.code) for flag in grave), " ".join(map(str, grave))
