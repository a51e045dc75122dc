"""When the rows were held: by a column that does not date their purchase, or by a title."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from itertools import pairwise

import numpy as np

from volfit.arrays import Array
from volfit.errors import InputError
from volfit.ingest import Table
from volfit.ingest.reading.dates import split_date
from volfit.ingest.reading.layout import DATE, NUMBER, cell_type
from volfit.ingest.reading.vocabulary import is_date_word, word

_DATE = re.compile(r"\d{1,4}[-/. ]\w{1,9}[-/. ]\d{2,4}|[A-Za-z]{3,9}[- ]\d\d?,?[- ]\d{4}")
_OF_A_LOT = re.compile(r"acqui|purchase|bought|open|entry|lot|kauf|div|matur|expir|issue|coupon")
_OF_A_TRADE = re.compile(r"trad|settle|valuedate|effective|price|quote")


def spelt_as_dates(table: Table, column: str) -> Array:
    labels, of_row = table.labels(column)
    return np.array([cell_type(label) in (DATE, NUMBER) for label in labels], bool)[of_row]


def date_column(table: Table, free: list[str], names: Array) -> str | None:
    """Among columns whose headers leave it open. `names` is blank for a row that is no position.

    Each day's holdings repeat most of the day before's names, and lots do not. Where the rows and
    the header disagree, either reading could be many times the other, so the user is asked.
    """
    for column in sorted(free, key=lambda column: word(column) != "date"):
        if _OF_A_LOT.search(word(column)) or not (
            is_date_word(column) or _holds_dates(table, column)
        ):
            continue
        rows = np.flatnonzero((names != "") & spelt_as_dates(table, column))
        is_for_holdings = not _OF_A_TRADE.search(word(column)) and (
            is_date_word(column) or column == table.columns[0]
        )
        if len(set(table.text(column)[rows])) < 2:
            if is_for_holdings and (rows.size or word(column) == "date"):
                return column
        elif _repeats(table.only(rows).dates(column), names[rows]) != is_for_holdings:
            raise InputError(
                f"{table.name}: does {column!r} date the holdings or the purchases? If each date "
                "has all that was held on it, name it with `date_column`. If the rows are lots "
                "that add up, list it under `ignore_columns`."
            )
        elif is_for_holdings:
            return column
    return None


def _holds_dates(table: Table, column: str) -> bool:
    labels = [label for label in table.labels(column)[0][:50] if label]
    is_compact = all(re.fullmatch(r"(19|20)\d\d[01]\d[0-3]\d", label) for label in labels)
    return table.holds_dates(column) or (is_compact and bool(labels))


def _repeats(dates: Array, names: Array) -> bool:
    held = defaultdict(set)
    for day, name in zip(dates.view(np.int64).tolist(), names, strict=True):
        held[day].add(name)
    pairs = list(pairwise(held[day] for day in sorted(held)))
    return 2 * sum(len(a & b) for a, b in pairs) >= sum(min(len(a), len(b)) for a, b in pairs)


def latest_date(text: str) -> date | None:
    """In a title or a file's name. Where day and month could be swapped, the later reading."""
    return max(_dates(text), default=None)


def _dates(text: str) -> Iterator[date]:
    for written in _DATE.findall(text[:500]):
        if (fields := split_date(written)) is None:
            continue
        for order in fields.orders.split():
            parts = dict(zip(order, fields[:3], strict=True))
            with suppress(ValueError):
                if parts["y"] > 1900:
                    yield date(parts["y"], parts["m"], parts["d"])
