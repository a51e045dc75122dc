"""A stored run's books, and what trades would do to them. Nothing is fitted or stored."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

import pandas as pd

from volfit.display import Shown, Summary, counted, first_rows
from volfit.errors import InputError, SettingError, first_few
from volfit.flags import Flag
from volfit.options.declaring import require_count
from volfit.pipeline.books.source import RunSeries
from volfit.pipeline.daily import ConfigLike, open_store, versions
from volfit.pipeline.inputs import stored_data
from volfit.pipeline.portfolio import Books
from volfit.pipeline.replay import settings_of
from volfit.portfolios import Portfolio
from volfit.portfolios.given import holdings_of
from volfit.portfolios.holdings import Holding
from volfit.portfolios.limits import LimitUse
from volfit.portfolios.positions import TOTAL, lineage, require_few
from volfit.signatures import public
from volfit.store import Run, Store
from volfit.store.records import PortfolioResult

LONGEST_HORIZON = 250
MOST_BOOKS = 200  # with those above them. A server measures one what-if at a time
_OTHER_VERSIONS = (
    "Other versions made this run. Its figures are worked out again by those installed, and may "
    "differ from the published ones."
)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class BookChange:
    book: str
    status: str  # after the trades
    reason: str
    var_before: float | None
    var_after: float | None
    es_before: float | None
    es_after: float | None
    flags: tuple[Flag, ...] = ()


@dataclass(frozen=True, repr=False)
class WhatIf(Shown):
    """For the total, and for each book that the trades fall in."""

    run: str
    currency: str | None
    horizon: int
    trades: tuple[Holding, ...]
    books: tuple[BookChange, ...]
    limits: tuple[LimitUse, ...]  # after the trades
    notes: tuple[str, ...]

    @property
    def table(self) -> pd.DataFrame:
        return pd.DataFrame(map(vars, self.books)).drop(columns="flags").set_index("book")

    @property
    def needs_action(self) -> bool:
        has_figures = all(book.var_after is not None for book in self.books)
        return not has_figures or any(use.needs_action for use in self.limits)

    def summary(self) -> Summary:
        reasons = (f"{use.book}: {use.reason}" for use in self.limits if use.reason)
        parts = [first_rows(self.table.drop(columns="reason")), self.books[0].reason]
        title = f"{self.horizon}-day figures with {counted(len(self.trades), 'trade')}"
        return Summary(
            f"{title}, on run {self.run}", [p for p in (*parts, *reasons, *self.notes) if len(p)]
        )


class StoredBooks:
    """A run's books, ready for one what-if after another. It keeps the series that it has used."""

    def __init__(self, store: Store, run: Run) -> None:
        data, self._label, self._settings = stored_data(store, run), run.label, settings_of(run)
        self._series = RunSeries(self._settings, run.by_series, data.inputs, run.as_of)
        self._holdings = data.holdings
        self._published = run.portfolio if run.versions == versions() else None

    def portfolio(self) -> Portfolio:
        if not self._holdings:
            raise InputError(f"Run {self._label} has no positions: give the config `positions`.")
        if not self._published:
            log.warning("%s", _OTHER_VERSIONS)
        return Books(self._series, self._holdings).portfolio()

    def what_if(self, trades: Sequence[Holding], horizon: int = 1) -> WhatIf:
        require_count("horizon", horizon, 1, LONGEST_HORIZON)
        if not trades:
            raise SettingError("Give at least one trade.")
        require_few([row.book for row in (*self._holdings, *trades)])
        trades = self._tagged(trades)
        rows = self._series.market.valuer.valued(trades)
        if problems := [row.problem for row in rows if row.problem]:
            raise InputError(first_few(problems))
        names = {name for trade in trades for name in lineage(trade.book)}
        if len(names) - 1 > MOST_BOOKS:
            raise InputError(f"A what-if may trade in up to {MOST_BOOKS} books: split the trades.")
        touched, limits = {name or TOTAL for name in names}, self._series.market.limits
        limits = {on: limit for on, limit in limits.items() if on in touched or "=" in on}
        horizons = sorted({horizon, *(limit.horizon for limit in limits.values())})
        before = self._before(names, horizon)
        after = Books(self._series, (*self._holdings, *trades)).result(names, horizons, limits)
        was = {book.book: book for book in before.every_book} if before else {}
        notes = [f"The run has no book {name!r}: it is new." for name in sorted(names - {"", *was})]
        if before and not self._published:
            notes.append(_OTHER_VERSIONS)
        return WhatIf(
            self._label,
            self._settings.currency,
            horizon,
            tuple(row.holding for row in rows),
            tuple(_change(was.get(book.book), book, horizon) for book in after.every_book),
            after.limits,
            tuple(notes),
        )

    def _tagged(self, trades: Sequence[Holding]) -> list[Holding]:
        """With the tags that its series' positions share, or a limit on a sector would miss it."""
        shared: dict[object, set[tuple[str, str]]] = {}
        for row in self._holdings:
            for key in row.series, (row.book, row.series):
                shared[key] = shared.get(key, {*row.tags}) & {*row.tags}

        def tagged(row: Holding) -> Holding:
            tags = dict(shared.get((row.book, row.series), shared.get(row.series, ())))
            return replace(row, tags=tuple(sorted((tags | dict(row.tags)).items())))

        return [*map(tagged, trades)]

    def _before(self, names: Collection[str], horizon: int) -> PortfolioResult | None:
        """As published, unless that was for other horizons or by other software."""
        if not self._holdings or (self._published and horizon in self._settings.risk.horizons):
            return self._published
        return Books(self._series, self._holdings).result(names, (horizon,), {})


def _change(before: PortfolioResult | None, after: PortfolioResult, horizon: int) -> BookChange:
    def figure(book: PortfolioResult | None, measure: str) -> float | None:
        if book is None:
            return 0.0
        return next((getattr(f, measure) for f in book.figures if f.horizon == horizon), None)

    var = figure(before, "var"), figure(after, "var")
    es = figure(before, "es"), figure(after, "es")
    return BookChange(after.book or TOTAL, after.status, after.reason, *var, *es, after.flags)


@public
def open_portfolio(config: ConfigLike, run: str | date = "latest") -> Portfolio:
    """A stored run's portfolio, on that run's quotes and parameters. Nothing is fitted.

    Parameters
    ----------
    config : path
    run : str or date, default "latest"
        Or a date, or a date and revision such as "2026-11-23.1".

    Returns
    -------
    Portfolio
        Its methods take the run's levels, method, paths, seed and margin unless given others, so
        `.risk()` gives the published figures. `.what_if` can trade any series of the run.

    Examples
    --------
    >>> run = volfit.run("configs/desk.yaml")
    >>> bool(np.isclose(volfit.open_portfolio("configs/desk.yaml").risk().var, run.portfolio.var))
    True
    """
    with open_store(config) as store:
        return StoredBooks(store, store.run(run)).portfolio()


@public
def what_if(
    config: ConfigLike,
    trades: Any,
    run: str | date = "latest",
    *,
    book: str = TOTAL,
    quantity: bool = False,
    horizon: int = 1,
) -> WhatIf:
    """What trades would do to a stored run's VaR, ES and limits.

    Parameters
    ----------
    config : path
    trades : mapping of name to amount, or DataFrame
        In any form that `portfolio` takes, and in each series' own currency.
    run : str or date, default "latest"
        Or a date, or a date and revision such as "2026-11-23.1".
    book : str, optional
        That the trades go in.
    quantity : bool, default False
        They are units, to be valued at the run's prices.
    horizon : int, default 1

    Returns
    -------
    WhatIf
        `.table` has the figures before and after for each book that changes, and `.limits` the
        limits on those and on tags.

    Examples
    --------
    >>> _ = volfit.run("configs/desk.yaml")
    >>> total = volfit.what_if("configs/desk.yaml", {"USD": -5e6}).table.loc["total"]
    >>> bool(total["var_after"] < total["var_before"])
    True
    """
    with open_store(config) as store:
        books = StoredBooks(store, store.run(run))
    return books.what_if(holdings_of(trades, book, quantity), horizon)
