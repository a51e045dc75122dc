"""The pages: any run's report, the list of runs, and the API's documentation."""

from functools import cache
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request
from fastapi.responses import HTMLResponse
from jinja2 import ChoiceLoader, Environment, PackageLoader

from volfit.api.routes import NO_NUL, Label, entries_of
from volfit.api.service import TheService
from volfit.report import render_book, render_series
from volfit.report.page import environment

router = APIRouter(include_in_schema=False)


@router.get("/")
async def latest(service: TheService) -> HTMLResponse:
    return await report(service, "latest")


@router.get("/runs")
async def runs(service: TheService) -> HTMLResponse:
    return await service.reads.run(
        lambda: page("runs.html", name=service.name, runs=entries_of(service.store))
    )


@router.get("/runs/{run}/")
async def report(service: TheService, run: Label) -> HTMLResponse:
    """A reload must show a later run, or that this one has been corrected."""
    content = await service.whole_runs.run(lambda: service.served(run).page(service.store))
    return HTMLResponse(content, headers={"Cache-Control": "no-cache"})


@router.get("/runs/{run}/series")
async def series(
    service: TheService, run: Label, name: Annotated[str, Query(max_length=1000, pattern=NO_NUL)]
) -> HTMLResponse:
    view = await service.reads.run(
        lambda: render_series(service.store, service.store.run(run, [name]), name)
    )
    return HTMLResponse(view)


@router.get("/runs/{run}/book")
async def book(
    service: TheService, run: Label, name: Annotated[str, Query(max_length=1000, pattern=NO_NUL)]
) -> HTMLResponse:
    view = await service.whole_runs.run(
        lambda: render_book(service.store, service.served(run).run, name)
    )
    return HTMLResponse(view)


@router.get("/docs")
def docs(service: TheService, request: Request) -> HTMLResponse:
    """FastAPI's own page would load its scripts from the internet."""
    return page("docs.html", name=service.name, api=request.app.openapi())


def sign_in(status: int, why: str) -> HTMLResponse:
    """It names nothing of the desk's."""
    return page("sign_in.html", status, why=why, has_token=status == 401, served=False)


def page(template: str, status: int = 200, **context: Any) -> HTMLResponse:
    return HTMLResponse(
        _templates().get_template(template).render({"served": True} | context), status
    )


@cache
def _templates() -> Environment:
    loaders = [PackageLoader(package) for package in ("volfit.api", "volfit.report")]
    return environment().overlay(loader=ChoiceLoader(loaders))
