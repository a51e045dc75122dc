"""The form that checks and fits an uploaded file, as `volfit fit` would. Nothing of it is kept."""

import re
from datetime import UTC, datetime
from email import message_from_bytes, policy
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from zipfile import BadZipFile, ZipFile

from fastapi import APIRouter, HTTPException, Request
from fastapi.responses import HTMLResponse

from volfit.api.fitting import MOST_RETURNS
from volfit.api.guard import LARGEST_UPLOAD, UPLOAD_PATH
from volfit.api.pages import page
from volfit.api.service import TheService
from volfit.api.trade_form import amount_in
from volfit.assessment.assess import assess
from volfit.assessment.jobs import Work
from volfit.assessment.records import Inputs, Recipe
from volfit.assessment.sources import file_work
from volfit.config import Config
from volfit.errors import InputError, VolfitError
from volfit.fitting import Model
from volfit.ingest import ReadOptions, Rules
from volfit.options.model import FitOptions
from volfit.report.page import link_to
from volfit.report.series import unstored_view
from volfit.report.series_table import series_table
from volfit.store import Run

MOST_SERIES = 50
_LARGEST_UNPACKED = 10 * LARGEST_UPLOAD
# The first of each is the default, unless the config's is among them.
_CHOICES = {
    "kind": {"price": "prices", "log_return": "log returns", "simple_return": "simple returns"}
    | {"level": "levels, such as yields"},
    "vol": {name: name for name in ("gjr", "garch", "egarch", "ewma", "auto")},
    "dist": {name: name for name in ("t", "normal", "skewt")},
    "dayfirst": {"": "work it out", "yes": "day first", "no": "month first"},
    "units": {"": "work it out", "decimal": "decimal", "percent": "percent"},
    "decimal": {"": "work it out", ".": "a point", ",": "a comma"},
}

router = APIRouter(include_in_schema=False)


@router.get(UPLOAD_PATH)
async def upload_form(service: TheService) -> HTMLResponse:
    return _page(service.config, _chosen(service.config, {}))


@router.post(UPLOAD_PATH)
async def upload(service: TheService, request: Request) -> HTMLResponse:
    if request.headers.get("sec-fetch-site") == "cross-site":
        raise HTTPException(403, "A file is taken only from this server's own form.")
    kind, body = request.headers.get("content-type", ""), await request.body()
    return await service.fits.run(_answer, service.config, kind, body)


def _answer(config: Config, kind: str, body: bytes) -> HTMLResponse:
    form = message_from_bytes(f"Content-Type: {kind}\r\n\r\n".encode() + body, policy=policy.HTTP)
    parts: dict[Any, Any] = {
        part.get_param("name", header="content-disposition"): part for part in form.walk()
    }
    file = parts.pop("file", None)
    cells = {name: part.get_payload(decode=True) or b"" for name, part in parts.items()}
    chosen = _chosen(config, {name: cell.decode(errors="replace") for name, cell in cells.items()})
    try:
        if file is None or not (content := file.get_payload(decode=True)):
            raise InputError("Choose a file that has something in it.")
        work = _work(config, name := (file.get_filename() or "")[-200:], content, chosen)
    except VolfitError as error:
        return _page(config, chosen, problem=str(error))
    jobs = work.jobs[:MOST_SERIES]
    results = tuple(found.result for found in assess(work.plan, jobs))
    run = Run(  # which the page's parts are drawn from, and no store gets
        name=name,
        as_of=work.plan.as_of,
        revision=0,
        created=datetime.now(UTC),
        fingerprint="",
        versions={},
        seed=work.plan.risk.seed,
        var_level=work.plan.risk.level,
        es_level=work.plan.risk.es_level,
        config={"model": vars(work.plan.fitting)},
        series=results,
    )
    inputs = Inputs({job.quotes.name: job.quotes for job in jobs})
    views = {link_to(result.series): unstored_view(run, result, inputs) for result in results}
    return _page(config, chosen, run=run, work=work, table=series_table(run), views=views)


def _chosen(config: Config, given: dict[Any, str]) -> dict[str, str]:
    usual = {"vol": config.model.models()[0].vol, "dist": config.model.models()[0].dist}
    chosen = {name: given.get(name, "").strip()[:1000] for name in ("columns", "position")}
    for name, choices in _CHOICES.items():
        asked = given.get(name, usual.get(name))
        chosen[name] = asked if asked in choices else next(iter(choices))
    return chosen


def _work(config: Config, name: str, content: bytes, chosen: dict[str, str]) -> Work:
    _require_small(content)
    reading = ReadOptions(
        columns=tuple(filter(None, map(str.strip, chosen["columns"].split(",")))),
        kind=chosen["kind"],
        units=chosen["units"] or None,
        decimal=chosen["decimal"] or None,
        dayfirst={"yes": True, "no": False}.get(chosen["dayfirst"]),
    )
    models, risk = [Model(chosen["vol"], chosen["dist"])], config.risk_options()
    recipe = Recipe(min(config.model.window, MOST_RETURNS), vars(Rules()))
    position = amount_in(chosen["position"]) if chosen["position"] else None
    with TemporaryDirectory() as folder:
        # The reader names a lone series after its file, and plain letters make a safe path.
        path = Path(folder, re.sub(r"[^\w .-]", "_", name, flags=re.ASCII).strip(". ") or "upload")
        path.write_bytes(content)
        try:
            return file_work(str(path), reading, models, FitOptions(), risk, recipe, None, position)
        except VolfitError as error:
            raise InputError(str(error).replace(str(path), path.name)) from None


def _require_small(content: bytes) -> None:
    """A packed file may hold far more than it seems to, and only a workbook says how much."""
    if content.startswith((b"\x1f\x8b", b"PAR1")):
        raise InputError("The form takes CSV and Excel. `volfit fit` reads this file too.")
    try:
        size = sum(member.file_size for member in ZipFile(BytesIO(content)).infolist())
    except BadZipFile:
        return
    if size > _LARGEST_UNPACKED:
        raise InputError(f"An upload may hold {_LARGEST_UNPACKED:,} bytes once it is unpacked.")


def _page(config: Config, chosen: dict[str, str], problem: str = "", **found: Any) -> HTMLResponse:
    limits = {"megabytes": LARGEST_UPLOAD // 10**6, "most_series": MOST_SERIES}
    form = {"name": config.name, "choices": _CHOICES, "chosen": chosen, "problem": problem}
    context: dict[str, Any] = {"run": None, "views": {}} | limits | form | found
    return page("upload_form.html", 422 if problem else 200, **context)
