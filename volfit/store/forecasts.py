"""A run's one-day VaRs and the positions that they were for, as scoring reads 250 runs of them."""

import json
import zlib
from base64 import b64decode, b64encode
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np
from pydantic_core import from_json

from volfit.arrays import Array
from volfit.ingest.series.quotes import day_number
from volfit.portfolios.holdings import Holding
from volfit.portfolios.instruments.plain import instrument_of
from volfit.portfolios.positions import lineage
from volfit.portfolios.scenarios import Instrument
from volfit.store.book_records import HOLDINGS_JSON
from volfit.store.records import PortfolioResult, Run

_COLUMNS = ("series", "side", "made_on", "var")
# As bytes, since parsing so many numbers would take as long as fitting their series.
_POSITION = np.dtype([("book", "<i4"), ("instrument", "<i4"), ("size", "<f8")])


@dataclass(frozen=True)
class BookForecasts:
    var: Mapping[str, tuple[int, float]]  # by book: the day that it was made on, and the VaR
    books: Sequence[str]
    instruments: Sequence[Instrument]
    positions: Array  # each one's `size`, and the places of its `book` and its `instrument`
    # The books that hold any instrument with terms have their VaRs here, and their rows packed.
    revalued: Mapping[str, tuple[int, float]] = field(default_factory=dict)
    packed: str = ""
    # By book, the latest outcome that this run scored: its day, its P&L and the VaR that it met.
    met: Mapping[str, tuple[int, float, float]] = field(default_factory=dict)

    def holdings(self) -> list[Holding]:
        return HOLDINGS_JSON.validate_json(zlib.decompress(b64decode(self.packed)))


@dataclass(frozen=True)
class RunForecasts:
    """`keys` and the books' `instruments` seldom change, and runs that agree on them share them."""

    level: float
    keys: Sequence[tuple[str, str]]  # each VaR's series and side
    made_on: Array  # day numbers
    var: Array
    books: BookForecasts | None


def forecasts_json(run: Run) -> bytes:
    published = [
        (result.series, figure.side, day_number(result.last_date, "last_date"), figure.var)
        for result in run.series
        for figure in result.risk
        if figure.horizon == 1 and figure.var is not None and result.last_date is not None
    ]
    columns = dict(zip(_COLUMNS, zip(*published, strict=True), strict=False))
    books = {"books": _books_json(run.portfolio)} if run.portfolio else {}
    return json.dumps({"level": run.var_level, **columns, **books}).encode()


def forecasts_from(text: bytes) -> RunForecasts:
    found = from_json(text)
    series, sides, made_on, var = (found.get(name, ()) for name in _COLUMNS)
    has_books = any(map(found.get("books", {}).get, ("var", "revalued")))
    books = _books_from(found["books"]) if has_books else None
    keys = _keys(tuple(series), tuple(sides))
    return RunForecasts(
        found["level"], keys, np.array(made_on, np.int64), np.array(var, float), books
    )


def _books_json(whole: PortfolioResult) -> dict[str, object]:
    books: dict[str, int] = {}
    instruments: dict[tuple, int] = {}
    rows = [
        (
            books.setdefault(row.book, len(books)),
            instruments.setdefault(row.instrument, len(instruments)),
            row.value,
        )
        for row in whole.positions
        if row.value and not row.terms
    ]
    var = {
        book.book: (day_number(book.last_date), book.var)
        for book in whole.every_book
        if book.var is not None and book.last_date is not None
    }
    with_terms = {name for row in whole.positions if row.terms for name in lineage(row.book)}
    more: dict[str, object] = {}
    if revalued := {book: var.pop(book) for book in sorted(with_terms & var.keys())}:
        given = HOLDINGS_JSON.dump_json(
            [r.unvalued() for r in whole.positions], exclude_defaults=True
        )
        more = {"revalued": revalued, "packed": b64encode(zlib.compress(given)).decode()}
        scored = ((b.book, b.score and b.score.latest) for b in whole.every_book)
        more["met"] = {b: (day_number(day.date), day.realised, day.var) for b, day in scored if day}
    return {
        "var": var,
        **more,
        "books": list(books),
        "instruments": json.dumps(list(instruments)),  # parsed only when it changes
        "positions": b64encode(np.array(rows, _POSITION).tobytes()).decode(),
    }


def _books_from(found: Mapping[str, Any]) -> BookForecasts:
    positions = np.frombuffer(b64decode(found["positions"]), _POSITION)
    more = {key: found[key] for key in ("revalued", "packed", "met") if key in found}
    instruments = _instruments(found["instruments"])
    return BookForecasts(found["var"], found["books"], instruments, positions, **more)


@lru_cache(2)
def _keys(series: tuple[str, ...], sides: tuple[str, ...]) -> list[tuple[str, str]]:
    return list(zip(series, sides, strict=True))


@lru_cache(2)
def _instruments(text: str) -> list[Instrument]:
    return [instrument_of(*each) for each in json.loads(text)]
