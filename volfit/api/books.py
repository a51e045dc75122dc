"""The JSON API for books and what-ifs."""

from dataclasses import replace
from typing import Annotated, Any, Self

from anyio import from_thread
from fastapi import APIRouter, HTTPException, Path, Request
from pydantic import BaseModel, ConfigDict, Field, model_validator

from volfit.analysis.trades import WhatIf
from volfit.api.routes import NO_NUL, Label
from volfit.api.service import TheService
from volfit.portfolios.given import holding_of
from volfit.portfolios.positions import TOTAL
from volfit.portfolios.terms import SENSITIVITIES
from volfit.portfolios.valuation import Holding
from volfit.store.records import PortfolioResult
from volfit.store.rows import book_of, book_rows, portfolio_row

MOST_TRADES = 10_000
LONGEST_HORIZON = 20
BookName = Annotated[
    str,
    Path(max_length=1000, pattern=NO_NUL, description="Such as equities/europe, or total."),
]
_Size = Annotated[float, Field(gt=-1e100, lt=1e100)]

router = APIRouter()


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False, str_max_length=1000)


class Trade(Strict):
    series: str = Field(min_length=1)
    book: str = Field(TOTAL, description="That it goes in.")
    amount: _Size | None = Field(None, description="In the series' own currency; negative sells.")
    quantity: _Size | None = Field(None, description="Or units, valued at the run's price.")
    type: str | None = Field(None, description="future, forward, bond, call or put.")
    maturity: str | None = Field(None, description="Such as 2030-06-15.")
    expiry: str | None = None
    multiplier: _Size | None = None
    strike: _Size | None = None
    coupon: _Size | None = Field(None, description="Percent a year.")
    frequency: int | None = None
    price: _Size | None = None
    implied: _Size | str | None = Field(None, description="Percent a year, or a series.")
    dividend: _Size | None = None
    dv01: _Size | None = None
    delta: _Size | None = None
    gamma: _Size | None = None
    vega: _Size | None = None
    tags: dict[str, str] = Field(default_factory=dict, max_length=100)

    @model_validator(mode="after")
    def _one_size(self) -> Self:
        sizes = (self.amount is not None) + (self.quantity is not None)
        if sizes > 1 or not (sizes or any(getattr(self, name) for name in SENSITIVITIES)):
            raise ValueError("give either an amount or a quantity")
        return self

    def holding(self) -> Holding:
        cells = self.model_dump(exclude={"tags"}, exclude_none=True)
        row = holding_of(cells | {"book": "" if self.book == TOTAL else self.book})
        return replace(row, tags=tuple(sorted(self.tags.items())))


class WhatIfRequest(Strict):
    trades: list[Trade] = Field(min_length=1, max_length=MOST_TRADES, fail_fast=True)
    horizon: int = Field(1, ge=1, le=LONGEST_HORIZON, description="Days.")

    @model_validator(mode="before")
    @classmethod
    def _from_a_mapping(cls, given: Any) -> Any:
        """Amounts by series, as Python and the config take them."""
        if isinstance(given, dict) and isinstance(trades := given.get("trades"), dict):
            return given | {"trades": [{"series": s, "amount": x} for s, x in trades.items()]}
        return given


@router.get("/api/runs/{run}/books")
async def books(service: TheService, run: Label) -> list[dict[str, Any]]:
    """The total and then each book: status, VaR, ES, share, limits in use and score."""

    def rows() -> list[dict[str, Any]]:
        found = service.header(run)
        names = [TOTAL, *(book.book for book in book_of(found, TOTAL).books)]
        return [{"book": name, **portfolio_row(found, name)} for name in names]

    return await service.reads.run(rows)


@router.get("/api/runs/{run}/books/{name:path}")
async def book(service: TheService, run: Label, name: BookName) -> PortfolioResult:
    """One book's results in a run, with its limits and its positions."""
    found = await service.reads.run(service.header, run)
    whole, own = book_of(found, TOTAL), book_of(found, name)
    if own is whole:
        return whole
    return replace(
        own,
        limits=tuple(use for use in whole.limits if use.book == own.book),
        positions=tuple(p for p in whole.positions if f"{p.book}/".startswith(f"{own.book}/")),
    )


@router.get("/api/books/{name:path}/history")
async def book_history(service: TheService, name: BookName) -> list[dict[str, Any]]:
    """A book on each date, oldest first."""
    return await service.whole_runs.run(
        lambda: book_rows(service.store.past_portfolios(book=name), name)
    )


@router.post("/api/runs/{run}/what-if")
async def what_if(
    service: TheService, run: Label, request: WhatIfRequest, client: Request
) -> WhatIf:
    """What trades would do to a run's VaR, ES and limits. Nothing is stored."""
    trades = [trade.holding() for trade in request.trades]

    def measured() -> WhatIf:
        if from_thread.run(client.is_disconnected):  # it gave up while others were measured
            raise HTTPException(408, "The client has left.")
        return service.books(run).what_if(trades, request.horizon)

    return await service.what_ifs.run(measured)
