"""The application: its routes behind the guard, and every error as one plain message."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from os import PathLike

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from volfit import __version__
from volfit.api import books, breakdown, pages, routes, stress, trade_form, upload_form
from volfit.api.guard import Guard, is_browser
from volfit.api.service import Service
from volfit.config import Config, load_config
from volfit.errors import VolfitError
from volfit.store import NotStored, StoreError

_DESCRIPTION = (
    "Figures are decimals, or in the input's own unit for a level series, and a positive VaR or ES "
    "is a loss. A withheld figure is null. If the server has a token, send it as "
    "`Authorization: Bearer TOKEN`."
)
_PROBLEMS_TOLD = 5


class Refusal(BaseModel):
    detail: str


def create_app(config: Config | str | PathLike[str], token: str | None = None) -> FastAPI:
    """An ASGI application over a config's store.

    Parameters
    ----------
    config : path
    token : str, optional
        The secret that clients must send. Without one it answers only to loopback.

    Returns
    -------
    fastapi.FastAPI

    Examples
    --------
    >>> from volfit.api import create_app
    >>> "/api/fit" in create_app("configs/desk.yaml").openapi()["paths"]
    True
    """
    service = Service(load_config(config))

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        service.close()

    app = FastAPI(
        title="volfit",
        version=__version__,
        description=_DESCRIPTION,
        docs_url=None,
        redoc_url=None,
        lifespan=lifespan,
        responses={"4XX": {"model": Refusal, "description": "Refused, with the cause."}},
        exception_handlers={
            VolfitError: _refused,
            RequestValidationError: _malformed,
            HTTPException: _turned_away,
        },
    )
    app.state.service = service
    app.include_router(routes.router)
    app.include_router(stress.router)
    app.include_router(books.router)
    app.include_router(breakdown.router)
    app.include_router(pages.router)
    app.include_router(trade_form.router)
    app.include_router(upload_form.router)
    app.add_middleware(Guard, token=token, page=pages.sign_in)
    return app


async def _refused(request: Request, error: VolfitError) -> Response:
    status = 404 if isinstance(error, NotStored) else 503 if isinstance(error, StoreError) else 422
    return _refusal(request, status, str(error))


async def _turned_away(request: Request, error: HTTPException) -> Response:
    unknown = "There is nothing at this address. The latest report is at /, and the API at /docs."
    why = unknown if error.detail == "Not Found" else error.detail
    response = _refusal(request, error.status_code, why)
    response.headers.update(error.headers or {})
    return response


def _refusal(request: Request, status: int, why: str) -> Response:
    """A page for a browser, and JSON for a program."""
    if is_browser(request.headers):
        return pages.page("refusal.html", status, name=request.app.state.service.name, why=why)
    return JSONResponse({"detail": why}, status)


async def _malformed(request: Request, error: RequestValidationError) -> Response:
    """FastAPI's own answer repeats the input, which may be huge, or a NaN that JSON cannot hold."""
    problems = []
    for problem in error.errors()[:_PROBLEMS_TOLD]:
        if problem["type"] == "json_invalid" or tuple(problem["loc"]) == ("body",):
            problems.append("The body must be a JSON object, sent as application/json.")
        else:
            place = ".".join(map(str, problem["loc"][1:]))
            problems.append(f"{place[:100]!a}: {problem['msg']}.")
    return _refusal(request, 422, " ".join(problems))
