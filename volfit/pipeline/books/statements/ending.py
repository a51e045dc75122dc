"""A file without a last line break, whose last row must show by itself that it is whole.

Unlike a price, a position cut from 2500000 to 25 looks no stranger than the rows above it.
"""

import re

from volfit.config.positions import PositionSource
from volfit.errors import InputError
from volfit.ingest.reading.layout import DATE, Row, cell_type
from volfit.ingest.reading.numbers import is_number
from volfit.ingest.reading.page import Page
from volfit.ingest.reading.vocabulary import word
from volfit.pipeline.books.statements.columns import roles_in
from volfit.portfolios.headers import sign_of

_END = re.compile(r"[.,](\d{1,2}|\d{4,})\D*$")  # three digits may be a group of thousands


def doubt_of_end(
    page: Page, source: PositionSource, header: Row, rows: list[Row], end: tuple[int, Row], gap: int
) -> str:
    """Blank if there is none. One that bears on a row's figures is an error.

    `end` is the last line, which lies `gap` lines below the last of the table's rows.
    """
    if page.is_terminated or source.unterminated or gap > 1:
        return ""
    (line, row), above = end, (rows if gap else rows[:-1])[-100:]
    if gap:  # a note, unless it could be the start of a row
        longest = max(len(other[0]) for other in above)
        is_whole = len(row) >= len(header) or len(row[0]) > longest + 10
    elif len(row) < min(map(len, above), default=len(header)):
        is_whole = False
    else:
        column = [other[len(row) - 1] for other in above if len(other) >= len(row)]
        is_whole = page.content.endswith('"') or _is_whole(row[-1], column)
    if is_whole:
        return ""
    reason = (
        f"{page.name}, line {line}: the last row, which ends in {row[-1][-40:]!r}, has no line "
        "break, so the file may be cut short. Is it still being written, or copied only in part? "
        "If it is whole, put a line break after it, or set `unterminated: true` if this source "
        "never has one."
    )
    is_used = roles_in(header[-1:], source) or word(header[-1]) in map(word, source.tags)
    if len(row) < len(header) or ((is_used or not header[-1]) and not sign_of(row[-1])):
        raise InputError(reason)
    return reason


def _is_whole(cell: str, above: list[str]) -> bool:
    """A number with as many decimals as all the others, or a text that they have too."""
    if not is_number(cell):
        is_date = cell_type(cell) == DATE and all(len(cell) >= len(other) for other in above)
        return (cell in above or is_date) and bool(above)
    ends = {
        re.sub(r"\d", "0", found[0]) if (found := _END.search(c)) else "" for c in (cell, *above)
    }
    return cell[-1] in "%)" or (bool(above) and len(ends) == 1 and ends != {""})
