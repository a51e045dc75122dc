"""The form that tries trades against a run. It is a GET, as it changes nothing."""

import re
import shlex
from contextlib import suppress
from itertools import zip_longest
from typing import NamedTuple

from fastapi import APIRouter, Request
from fastapi.responses import HTMLResponse

from volfit.analysis.trades import WhatIf
from volfit.api.pages import page
from volfit.api.routes import Label
from volfit.api.service import TheService
from volfit.errors import InputError, VolfitError
from volfit.portfolios.given import holding_of
from volfit.portfolios.holdings import Holding
from volfit.portfolios.limits import LimitUse
from volfit.portfolios.positions import TOTAL
from volfit.portfolios.terms import Terms
from volfit.store.records import PortfolioResult
from volfit.store.rows import book_of

MOST_ROWS = 50
_BLANK_ROWS = 2
_MOST_SUGGESTED = 5000
_NUMBER = re.compile(r"([+-]?(?:[1-9]\d{0,2}(?:[,_ ]\d{3})+|\d*)(?:\.\d*)?(?:e\d\d?)?) ?(k|m|bn)?")
_SCALES = {None: 1, "k": 1e3, "m": 1e6, "bn": 1e9}

router = APIRouter(include_in_schema=False)


class Row(NamedTuple):
    """As it was typed."""

    series: str = ""
    size: str = ""
    unit: str = ""
    book: str = ""
    terms: str = ""


def amount_in(text: str) -> float:
    """A comma is taken only between thousands, as 1,5 could be meant either way."""
    if found := _NUMBER.fullmatch(text.strip().lower().replace("\N{MINUS SIGN}", "-")):
        with suppress(ValueError):
            return float(re.sub("[,_ ]", "", found[1])) * _SCALES[found[2]]
    raise InputError(f"{text[:40]!r} is no number. Write it as -1,500,000 or -1.5m.")


@router.get("/runs/{run}/what-if")
async def trade_form(service: TheService, run: Label, request: Request) -> HTMLResponse:
    columns = (map(str.strip, request.query_params.getlist(name)) for name in Row._fields)
    given = [Row(*cells) for cells in zip_longest(*columns, fillvalue="")]
    rows = [row for row in given if row.series or row.size or row.terms]
    blank = Row(book=(rows or given or [Row()])[-1].book)

    def answer() -> HTMLResponse:
        stored = service.served(run).run
        whole, found, problem = book_of(stored, TOTAL), None, ""
        try:
            if len(rows) > MOST_ROWS:
                raise InputError(f"The form takes {MOST_ROWS} trades, and the API takes more.")
            found = service.books(stored.label).what_if([*map(_trade, rows)]) if rows else None
        except VolfitError as error:
            problem = str(error)
        names = [row.series for row in whole.positions] + [one.series for one in stored.series]
        return page(
            "trade_form.html",
            422 if problem else 200,
            run=stored,
            rows=[*rows, *[blank] * _BLANK_ROWS][:MOST_ROWS],
            names=[*dict.fromkeys(names)][:_MOST_SUGGESTED],
            problem=problem,
            found=found,
            limits=_limits(whole, found) if found else [],
        )

    return await service.what_ifs.run(answer)


def _trade(row: Row) -> Holding:
    if not row.series:
        raise InputError("Each trade needs a series.")
    try:
        terms = dict(term.split("=", 1) for term in shlex.split(row.terms))
    except ValueError:
        raise InputError(
            f"Write the terms of {row.series} as NAME=VALUE, as in type=put strike=55."
        ) from None
    cells: dict[str, object] = {name.lower(): value for name, value in terms.items()}
    for name in cells.keys() & {*vars(Terms())} - {"type", "maturity", "implied"}:
        cells[name] = amount_in(str(cells[name]))
    if row.size:
        cells["quantity" if row.unit == "quantity" else "amount"] = amount_in(row.size)
    return holding_of(cells | {"series": row.series, "book": "" if row.book == TOTAL else row.book})


def _limits(whole: PortfolioResult, found: WhatIf) -> list[tuple[LimitUse, LimitUse]]:
    """Every limit before and after, the fullest first."""
    after = {(use.book, use.measure): use for use in found.limits}
    pairs = [(use, after.get((use.book, use.measure), use)) for use in whole.limits]
    return sorted(pairs, key=lambda pair: (not pair[1].needs_action, -(pair[1].used or 0)))
