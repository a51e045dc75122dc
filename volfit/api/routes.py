"""The JSON API. Its records are those of results.json."""

import logging
from dataclasses import dataclass
from datetime import date, datetime
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Path, Query, Response

from volfit.api.fitting import FitAnswer, FitRequest, answer
from volfit.api.health import Health, health_of
from volfit.api.service import TheService
from volfit.assessment.records import SeriesResult
from volfit.store import Run, Store, StoreError
from volfit.store.rows import series_rows
from volfit.store.signoffs import SignOff

NO_NUL = r"^[^\x00]+$"  # of a name, which a database would refuse
Label = Annotated[
    str, Path(max_length=30, description="latest, a date, or a date and revision: 2026-11-23.1.")
]
Name = Annotated[str, Path(max_length=1000, pattern=NO_NUL, description="Of a series.")]

router = APIRouter()
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class RunEntry:
    run: str
    as_of: date
    revision: int
    created: datetime
    series: int
    failed: int
    actions: int
    signed_by: str


def entries_of(store: Store) -> list[RunEntry]:
    return [
        RunEntry(label, as_of.date(), revision, created.to_pydatetime(), *counts)
        for label, as_of, revision, created, *counts in store.runs()[::-1].itertuples()
    ]


@router.get("/health", responses={503: {"model": Health}})
async def health(
    service: TheService,
    response: Response,
    max_age_hours: Annotated[
        float | None, Query(gt=0, description="Answer 503 if that run is older.")
    ] = None,
) -> Health:
    """The last run that gave fresh figures, with its age; 503 without one. It needs no token."""
    try:
        found = await service.reads.run(lambda: health_of(service.store, max_age_hours))
    except StoreError as error:
        log.warning("%s", error)
        found = Health("no_store")
    response.status_code = 200 if found.status == "ok" else 503
    return found


@router.get("/api/runs")
async def runs(service: TheService) -> list[RunEntry]:
    """Every stored run and revision, newest first."""
    return await service.reads.run(lambda: entries_of(service.store))


@router.get("/api/runs/{run}", response_model=Run)
async def results(service: TheService, run: Label) -> Response:
    """All of a run's results, as in results.json. /api/runs/latest has the latest."""
    content = await service.whole_runs.run(lambda: service.served(run).json)
    return Response(content, media_type="application/json")


@router.get("/api/runs/{run}/signoffs")
async def signoffs(service: TheService, run: Label) -> tuple[SignOff, ...]:
    """Those of the run's date, and those that explain its breaches or approve its excesses."""
    return (await service.reads.run(service.header, run)).signoffs


@router.get("/api/runs/{run}/series/{name:path}")
async def series(service: TheService, run: Label, name: Name) -> SeriesResult:
    """One series' results in a run."""
    found = await service.reads.run(lambda: service.store.run(run, [name]))
    if not found.series:
        raise HTTPException(404, f"Run {found.label} has no series {name!r}.")
    return found.series[0]


@router.get("/api/series/{name:path}/history")
async def history(
    service: TheService,
    name: Name,
    since: Annotated[date | None, Query(description="The first date.")] = None,
    until: Annotated[date | None, Query(description="The last date.")] = None,
) -> list[dict[str, Any]]:
    """A series on each date, oldest first, with the columns of results.csv."""
    if since and until and since > until:
        raise HTTPException(422, f"since, {since}, is after until, {until}.")

    def rows() -> list[dict[str, Any]]:
        past = service.store.past_results(name, since, until)
        if not past:
            service.store.require_series(name)
        return series_rows(past)

    return await service.reads.run(rows)


@router.post("/api/fit")
async def fit(service: TheService, request: FitRequest) -> FitAnswer:
    """Fit a model to the posted returns, and forecast their risk. Nothing is stored."""
    return await service.fits.run(answer, request)
