"""Each book's VaR, and the positions that it was for, as scoring reads them from 250 runs."""

import json
from base64 import b64decode, b64encode
from collections.abc import Mapping
from typing import Any

import numpy as np

from volfit.arrays import Array
from volfit.ingest.series.quotes import day_number
from volfit.store.records import PortfolioResult

# As bytes, since parsing so many numbers would take as long as fitting their series.
_ROW = np.dtype([("book", "<i4"), ("instrument", "<i4"), ("size", "<f8")])


def book_forecasts(whole: PortfolioResult) -> dict[str, object]:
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
            for book in (whole, *whole.books)
            if book.var is not None and book.last_date is not None
        },
        "books": list(books),
        "instruments": json.dumps(list(instruments)),  # parsed only when it changes
        "positions": b64encode(np.array(rows, _ROW).tobytes()).decode(),
    }


def positions_in(forecasts: Mapping[str, Any]) -> Array:
    """Each one's `size`, and the places of its `book` and its `instrument`."""
    return np.frombuffer(b64decode(forecasts["positions"]), _ROW)
