"""Where a stored run's risk lies, and how to hedge it."""

from fastapi import APIRouter, HTTPException
from pydantic import Field

from volfit.api.books import LONGEST_HORIZON, Strict
from volfit.api.routes import Label
from volfit.api.service import TheService
from volfit.pipeline.books.breakdown import hedge_records
from volfit.portfolios.hedges import MOST_HEDGES
from volfit.portfolios.positions import TOTAL
from volfit.store.book_records import Breakdown, Hedge
from volfit.store.rows import book_of

router = APIRouter()


class HedgeRequest(Strict):
    series: list[str] = Field(min_length=1, max_length=MOST_HEDGES, description="To hedge with.")
    book: str = Field(TOTAL, description="To hedge; or a tag, such as sector=energy.")
    horizon: int = Field(1, ge=1, le=LONGEST_HORIZON, description="Days.")


@router.get("/api/runs/{run}/breakdown")
async def breakdown(service: TheService, run: Label) -> Breakdown:
    """Risk by tag, currency and factor, hedges, key-rate DV01s, exposure and tracking error."""
    whole = book_of(found := await service.reads.run(service.header, run), TOTAL)
    if whole.breakdown is None:
        raise HTTPException(404, f"Run {found.label} has no breakdown. {whole.reason}".strip())
    return whole.breakdown


@router.post("/api/runs/{run}/hedges")
async def hedges(service: TheService, run: Label, request: HedgeRequest) -> list[Hedge]:
    """The best hedge in each of some series, and its effect. Nothing is stored."""

    def measured() -> list[Hedge]:
        book = service.books(run).portfolio().book(request.book)
        return hedge_records(book.hedges(request.series, horizon=request.horizon))

    return await service.what_ifs.run(measured)
