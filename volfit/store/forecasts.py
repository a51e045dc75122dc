"""A run's one-day VaRs and the positions that they were for, as scoring reads 250 runs of them."""

import json
from base64 import b64decode, b64encode
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from pydantic_core import from_json

from volfit.arrays import Array
from volfit.ingest.series.quotes import day_number
from volfit.portfolios.instruments import instrument_of
from volfit.portfolios.scenarios import Instrument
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
    books = _books_from(found["books"]) if found.get("books", {}).get("var") else None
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
        if row.value
    ]
    return {
        "var": {
            book.book: (day_number(book.last_date), book.var)
            for book in whole.every_book
            if book.var is not None and book.last_date is not None
        },
        "books": list(books),
        "instruments": json.dumps(list(instruments)),  # parsed only when it changes
        "positions": b64encode(np.array(rows, _POSITION).tobytes()).decode(),
    }


def _books_from(found: Mapping[str, Any]) -> BookForecasts:
    positions = np.frombuffer(b64decode(found["positions"]), _POSITION)
    return BookForecasts(
        found["var"], found["books"], _instruments(found["instruments"]), positions
    )


@lru_cache(2)
def _keys(series: tuple[str, ...], sides: tuple[str, ...]) -> list[tuple[str, str]]:
    return list(zip(series, sides, strict=True))


@lru_cache(2)
def _instruments(text: str) -> list[Instrument]:
    return [instrument_of(*each) for each in json.loads(text)]
