"""The portfolio in the morning report, and each book's view: what changed, and where risk lies."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
from markupsafe import Markup

from volfit.display import counted
from volfit.portfolios.currencies import fx_name
from volfit.portfolios.limits import LimitUse
from volfit.portfolios.positions import TOTAL, lineage
from volfit.report.charts import Chart, Trace, chart, marks
from volfit.report.contributors import Contributor, Holdings, largest, ranked
from volfit.report.correlations import Correlations, correlations_of
from volfit.report.facts import currency_of
from volfit.report.formats import day, fixed
from volfit.report.page import render
from volfit.report.stress import Explained, explained
from volfit.risk.spec import as_percent
from volfit.store import NotStored, Run, Store, StoreError
from volfit.store.records import PortfolioResult

_LARGEST = 12  # contributors
_STRESS_PARTS = 30
_POSITIONS = 100, 2000  # in a book's view in a file, and from the server
_BOOKS = 100
_FEW_DAYS = 60  # that have room for wide bars
_BREACHES_TOLD = 10


class Step(NamedTuple):
    """A bar of the walk from the earlier VaR to today's. Its ends are shares of the longest."""

    title: str
    amount: float
    start: float
    end: float
    is_level: bool  # a VaR, and not a change in it


class BookRow(NamedTuple):
    name: str
    result: PortfolioResult | None  # a tag has none
    limits: list[LimitUse]


@dataclass(frozen=True)
class PortfolioView:
    steps: list[Step]
    chart: Chart | None
    books: list[BookRow]  # none for one book without limits
    contributors: list[Contributor]  # the largest, and then the others as one
    stress: list[Explained]
    correlations: Correlations | None


class Desk:
    """A run's portfolio beside that of the run before, for the summary and each book's view."""

    def __init__(self, store: Store, run: Run, whole: PortfolioResult, before: Run | None) -> None:
        if whole.change and before and before.label != whole.change.since:
            with suppress(StoreError):  # the changes are from that run, though another came since
                before = store.run(whole.change.since, series=())
        self._store, self._run, self._whole, self._now = store, run, whole, Holdings(whole)
        self._then = Holdings(before.portfolio) if before and before.portfolio else None
        self._is_decided = bool(before and before.decisions != run.decisions)
        self._limits = defaultdict(list)
        for use in whole.limits:
            self._limits["" if use.book == TOTAL else self._now.spelt(use.book)].append(use)
        self._results = run.by_series

    def summary(self) -> PortfolioView:
        whole, has_figures = self._whole, self._whole.var is not None
        every = ranked("", self._now, self._then) if has_figures else []
        held = dict.fromkeys(self.series_of(one.name) for one in every if one.position)
        return PortfolioView(
            _steps(whole, self._is_decided),
            _chart(self._run, whole),
            self._rows(),
            largest(every, _LARGEST),
            explained(self._run, _STRESS_PARTS),
            correlations_of(self._store, self._run, [r for r in held if r][:_LARGEST]),
        )

    def series_of(self, held: str) -> str:
        """Cash is held under its currency's code, and moves with that currency's rate."""
        names = held, fx_name(held, self._whole.currency or "")
        return next((name for name in names if name in self._results), "")

    def status_of(self, held: str) -> str:
        return self._results[name].status if (name := self.series_of(held)) else "ok"

    def tag(self, by: str, value: str) -> str:
        """Its name, if it has a view."""
        name = self._now.spelt(f"{by}={value}")
        return name if name in self._now.tags or name in self._limits else ""

    @cached_property
    def names(self) -> list[str]:
        """Of all that has a view: the total, what is nearest a limit, the outer books, the tags."""
        every = dict.fromkeys([*self._now.books, *self._limits, *self._now.tags])
        return sorted(every, key=self._claim, reverse=True)

    def _claim(self, name: str) -> tuple[bool, float, bool, int, float]:
        book, limits = self._now.books.get(name), self._limits.get(name, ())
        used = max((np.inf if use.used is None else use.used for use in limits), default=0)
        return not name, used, bool(book), -name.count("/"), (book and book.var) or 0

    def _rows(self) -> list[BookRow]:
        """In their own order, and then the tags with a limit."""
        if not (self._whole.books or self._whole.limits):
            return []
        books, kept = self._now.books, self.names[: _BOOKS + 1]
        names = [name for name in books | self._limits if name in kept or name not in books]
        return [BookRow(name, books.get(name), self._limits.get(name, [])) for name in names]

    def view(self, name: str, served: bool = False) -> Markup:
        name = "" if name == TOTAL else self._now.spelt(name)
        if name not in self.names:
            raise NotStored(f"Run {self._run.label} has no book or tag {name!r}.")
        books, book = self._now.books, self._now.books.get(name)
        within = [n for n in books if book and n and n.rpartition("/")[0] == name][:_BOOKS]
        return render(
            "book.html",
            run=self._run,
            desk=self,
            name=name,
            book=book,
            above=lineage(name)[:-1] if book else [""],
            within=[BookRow(n, books[n], self._limits.get(n, [])) for n in within],
            limits=self._limits.get(name, []),
            steps=_steps(book, self._is_decided) if book else [],
            chart=book and _chart(self._run, book),
            contributors=largest(ranked(name, self._now, self._then), _POSITIONS[served]),
            currency=currency_of(self._run),
            served=served,
        )


def _steps(whole: PortfolioResult, is_decided: bool) -> list[Step]:
    if (change := whole.change) is None or whole.var is None:
        return []
    refit = "Refit and settings" if change.is_reconfigured else "Refit"
    refit = "Refit and decisions" if is_decided else refit
    causes = {"Market moves": change.market, refit: change.refit, "Trades": change.trades}
    known = {title: amount for title, amount in causes.items() if amount is not None}
    if unknown := [title for title in causes if title not in known]:
        rest = whole.var - change.before - sum(known.values())
        known = {" and ".join(unknown).capitalize(): rest} | known
    levels = list(accumulate(known.values(), initial=change.before))
    top = max(*levels, 0) or 1
    ends = [max(level / top, 0) for level in levels]
    spans = zip(known.items(), pairwise(ends), strict=True)
    return [
        Step(f"VaR on {change.since.partition('.')[0]}", change.before, 0, ends[0], True),
        *(Step(title, amount, min(span), max(span), False) for (title, amount), span in spans),
        Step("VaR now", whole.var, 0, ends[-1], True),
    ]


def _chart(run: Run, whole: PortfolioResult) -> Chart | None:
    if len(whole.outcomes) < 2:
        return None
    rows = ((one.date, one.realised, one.var, one.breach) for one in whole.outcomes)
    days, pnl, var, breached = zip(*rows, strict=True)
    traces = [
        Trace("P&L", "columns" if len(days) <= _FEW_DAYS else "bars", pnl),
        Trace("VaR as published", "published", -np.array(var)),
        Trace("Breach", "breach", marks(pnl, breached)),
    ]
    breaches = [one for one in whole.outcomes if one.breach]
    told = "; ".join(
        f"{day(one.date)}, a loss of {fixed(-one.realised)} against {fixed(one.var)}"
        for one in reversed(breaches[-_BREACHES_TOLD:])
    )
    reading = (
        f"{counted(len(breaches), 'breach', 'breaches')} in {counted(len(days), 'day')}"
        f"{', latest first: ' if len(breaches) > 1 else ': ' if breaches else ''}{told}. "
        "Each P&L is that of the positions that its VaR was for."
    )
    title = f"P&L against the {as_percent(run.var_level)} VaR, in {currency_of(run)}"
    x = np.array(days, int if isinstance(days[0], int) else "M8[D]")
    return chart(title, reading, x, traces, "pnl")
