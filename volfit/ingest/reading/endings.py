"""Where a table ends too soon, as in a file that is still being written, or runs into another."""

import re
from itertools import islice, pairwise
from statistics import median

from volfit.errors import InputError
from volfit.ingest.reading import layout
from volfit.ingest.reading.body import Body, split_line
from volfit.ingest.reading.layout import Profile, Row
from volfit.ingest.reading.vocabulary import SYMBOL_WORDS, word

_ROWS, _FEWEST_ROWS, _CHARACTERS = 100, 10, 2_000_000  # that a last row is compared with
_MOST_GAPS, _TITLE_LINES = 1000, 8
_PLAIN = re.compile(r"[-+]?\d+[.,]?(\d*)")


def require_whole_end(body: Body, profile: Profile) -> None:
    """Many sound files lack a last line break, so the row must also look cut beside the others."""
    text = body.text
    top = text.rfind("\n") + 1
    if not (last := text[top:].strip()) or top <= body.start or last.count('"') % 2:
        return
    lines = text[max(body.start, top - _CHARACTERS) : top].split("\n")[-_ROWS:]
    rows = [split_line(line, body.separator) for line in lines if line]
    rows = list(filter(profile.fits, rows[len(rows) > 2 :]))  # the first may be part of a line
    row = split_line(last, body.separator)
    if not rows or (len(row) > 1 and body.end < top):
        return
    if len(row) < min(map(len, rows)):
        is_cut = len(row) > 1 or any(_begins(last, other[0]) for other in rows)
    else:
        above = [other[len(row) - 1] for other in rows if len(other) == len(row)]
        is_cut = body.end > top and len(above) >= _FEWEST_ROWS and _is_cut(row[-1], above)
    if is_cut:
        raise InputError(
            f"{body.name} ends in the middle of a row, at {last[-40:]!r}. Is it still being "
            "written, or copied only in part? If that row is whole, put a line break after it."
        )


def _begins(cell: str, other: str) -> bool:
    """Whether the cell could be the start of one such as `other`."""
    shape, whole = (re.sub(r"\d", "0", text) for text in (cell, other))
    return other.startswith(cell) or (len(cell) > 4 and whole.startswith(shape))


def _is_cut(cell: str, above: list[str]) -> bool:
    if cell in above:
        return False
    own, *others = (_PLAIN.fullmatch(text) for text in (cell, *above))
    numbers = [found for found in others if found]
    if not own or 2 * len(numbers) < len(above):
        if cell in ("", "-"):
            return len(numbers) == len(above)
        is_date = layout.cell_type(above[-1]) == layout.DATE
        return is_date and len(cell) < min(map(len, above))
    places, usual = len(own[1]), [len(found[1]) for found in numbers]
    if places < min(usual) and (min(usual) == max(usual) or places <= median(usual) - 3):
        return True
    # Where closing zeros are dropped a whole cell may be short, but it then makes no unusual move.
    values = [float(found[0].replace(",", ".")) for found in (*numbers, own)]
    *moves, move = (abs(after - before) for before, after in pairwise(values))
    if not places and 5 * abs(values[-1]) < abs(values[-2]) and move > 10 * median(moves):
        return True  # cut before its decimal mark
    return places < median(usual) and 3 * median(moves) < move < 2 * 10.0**-places


def second_table(body: Body, header: Row, first: Row, profile: Profile) -> tuple[int, int] | None:
    """Where the text of a further table starts, and the line of its header.

    A page or a download that carries on under the same header is no further table.
    """
    if not profile.types:
        return None
    text, gap = body.text, re.compile(rf"\n[ {re.escape(body.separator)}]*+\n(?!\d)")
    for found in islice(gap.finditer(text, body.start, body.end), _MOST_GAPS):
        lines = text[found.end() : found.end() + _CHARACTERS // 10].split("\n", _TITLE_LINES)[:-1]
        rows = [split_line(line, body.separator) if line else [] for line in lines]
        at = next((i for i, row in enumerate(rows) if profile.fits(row)), 0)
        heads = rows[at - 1]
        if not at or profile.matches(heads) or len(heads) < 2 or not profile.covers(heads):
            continue
        key, old = (next(filter(None, row)) for row in (rows[at], first))
        is_long = profile.labels or any(word(name) in SYMBOL_WORDS for name in header)
        starts_again = not is_long and key == old and rows[at] != first
        if heads != header or starts_again or (key.isdigit() and len(key) < len(old)):
            return found.start() + 1, text.count("\n", 0, found.end()) + at
    return None
