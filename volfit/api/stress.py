"""A stored run's stress tests and margin."""

from fastapi import APIRouter, HTTPException

from volfit.api.routes import Label
from volfit.api.service import TheService
from volfit.store import Run
from volfit.store.stress_records import MarginResult, StressResult

router = APIRouter()


@router.get("/api/runs/{run}/stress")
async def stress(service: TheService, run: Label) -> list[StressResult]:
    """Each stress test of a run, with every position's part in it."""
    found = await service.reads.run(service.header, run)
    if not (found.portfolio and found.portfolio.stress):
        raise _absent(found, "stress")
    return list(found.portfolio.stress)


@router.get("/api/runs/{run}/margin")
async def margin(service: TheService, run: Label) -> MarginResult:
    """A run's margin, under the tool in use and under each of the others."""
    found = await service.reads.run(service.header, run)
    if not (found.portfolio and found.portfolio.margin):
        raise _absent(found, "margin")
    return found.portfolio.margin


def _absent(run: Run, section: str) -> HTTPException:
    asked = run.config.get(section) and run.portfolio
    why = asked.reason if asked else f"Its config has no `{section}` section."
    return HTTPException(404, f"Run {run.label} has no {section} figures. {why}")
