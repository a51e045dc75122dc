"""The portfolio's part of the morning report: what changed, and where the risk lies."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from volfit.display import counted
from volfit.portfolios.currencies import fx_name
from volfit.portfolios.limits import LimitUse
from volfit.portfolios.positions import TOTAL
from volfit.report.charts import Chart, Trace, chart, marks
from volfit.report.correlations import Correlations, correlations_of
from volfit.report.facts import currency_of
from volfit.report.formats import day, fixed
from volfit.risk.spec import as_percent
from volfit.store import Run, Store, StoreError
from volfit.store.records import PortfolioResult
from volfit.store.stress_records import StressResult

_LARGEST = 12  # contributors
_MOVERS = 5  # more of them, for their change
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


class Contributor(NamedTuple):
    """A series over all books. Each change is since the run before."""

    name: str
    position: float
    position_change: float | None
    var: float
    var_change: float | None
    others: list[float]  # the one-day ES, then VaR and ES at each longer horizon; or NaN
    is_rest: bool = False  # all the smaller ones together


class BookRow(NamedTuple):
    result: PortfolioResult
    limits: list[LimitUse]


@dataclass(frozen=True)
class PortfolioView:
    steps: list[Step]
    chart: Chart | None
    books: list[BookRow]  # none for one book without limits
    contributors: list[Contributor]  # the largest, and then the others as one
    linked: set[str]  # the names that are series; cash is not
    culprits: dict[str, list[tuple[str, float]]]  # by stress test, its largest parts
    correlations: Correlations | None


def portfolio_view(store: Store, run: Run, before: Run | None) -> PortfolioView | None:
    if (whole := run.portfolio) is None:
        return None
    if whole.change and before and before.label != whole.change.since:
        with suppress(StoreError):  # the changes are from that run, though another has come since
            before = store.run(whole.change.since, series=())
    ranked = _contributors(whole, before.portfolio if before else None)
    linked = {result.series for result in run.series}
    names = [one.name for one in ranked if one.position]
    # Cash is held under its currency's code, and moves with that currency's rate.
    moved_by = (n if n in linked else fx_name(n, whole.currency or "") for n in names)
    held = [name for name in moved_by if name in linked]
    return PortfolioView(
        _steps(whole),
        _chart(run, whole),
        _books(whole),
        _largest(ranked),
        linked,
        {test.name: _culprits(test) for test in whole.stress},
        correlations_of(store, run, held[:_LARGEST]),
    )


def _steps(whole: PortfolioResult) -> list[Step]:
    if (change := whole.change) is None or whole.var is None:
        return []
    refit = "Refit and settings" if change.is_reconfigured else "Refit"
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


def _books(whole: PortfolioResult) -> list[BookRow]:
    """In their own order. Of very many, those with a limit come first, and then the outer ones."""
    if not (whole.books or whole.limits):
        return []
    limits = defaultdict(list)
    for use in whole.limits:
        limits[use.book].append(use)
    books = [BookRow(one, limits.pop(one.book or TOTAL, [])) for one in whole.every_book]
    ranked = sorted(books[1:], key=_claim, reverse=True)
    kept = {"", *(book.result.book for book in ranked[:_BOOKS])}
    unknown = (  # or a tag, which has no status
        BookRow(PortfolioResult("" if "=" in name else "failed", "", None, book=name), own)
        for name, own in limits.items()
    )
    return [*(book for book in books if book.result.book in kept), *unknown]


def _claim(book: BookRow) -> tuple[float, int, float]:
    used = max((np.inf if use.used is None else use.used for use in book.limits), default=0)
    return used, -book.result.book.count("/"), book.result.var or 0


def _by_series(whole: PortfolioResult) -> dict[str, np.ndarray]:
    """The position, then VaR and ES at each horizon; NaN where those are withheld."""
    if whole.var is None:
        return {}
    parts = whole.figures[0].contributions
    columns = [[part.position for part in parts]]
    for figure in whole.figures:
        columns += [[getattr(p, name) for p in figure.contributions] for name in ("var", "es")]
    sums: dict[str, np.ndarray] = {}
    for part, row in zip(parts, np.array(columns, float).T, strict=True):
        if part.series:
            sums[part.series] = sums.get(part.series, 0) + row
    return sums


def _contributors(whole: PortfolioResult, before: PortfolioResult | None) -> list[Contributor]:
    """Largest first, with those that have been sold since."""
    now, then = _by_series(whole), _by_series(before) if before else {}
    nothing, found = np.zeros(1 + 2 * len(whole.figures)), []
    for name in now | then if now else ():
        position, var, *others = now.get(name, nothing).tolist()
        old_position, old_var = then.get(name, nothing)[:2].tolist()
        changes = (position - old_position, var - old_var) if then else (None, None)
        found.append(Contributor(name, position, changes[0], var, changes[1], others))
    return sorted(found, key=lambda one: -abs(one.var))


def _largest(ranked: list[Contributor]) -> list[Contributor]:
    movers = sorted(ranked, key=lambda one: -abs(one.var_change or 0))[:_MOVERS]
    names = {one.name for one in (*ranked[:_LARGEST], *movers)}
    if len(rest := [one for one in ranked if one.name not in names]) < 2:
        return ranked
    others = Contributor(
        counted(len(rest), "other"),
        np.nan,  # positions in prices and in levels have no sum
        None,
        sum(one.var for one in rest),
        None if rest[0].var_change is None else sum(one.var_change or 0 for one in rest),
        np.sum([one.others for one in rest], axis=0).tolist(),
        is_rest=True,
    )
    return [*(one for one in ranked if one.name in names), others]


def _culprits(test: StressResult) -> list[tuple[str, float]]:
    sums: dict[str, float] = defaultdict(float)
    for part in test.contributions:
        sums[part.series] += part.loss or part.var or 0
    return sorted(((n, x) for n, x in sums.items() if x > 0), key=lambda one: -one[1])[:3]
