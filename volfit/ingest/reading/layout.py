"""Where the table lies among titles, header rows and footers.

The bulk of the first rows shows which columns hold dates and which numbers. The table is the rows
that fit that profile, and the header is sought just above it. No vendor is known by name.
"""

import re
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import lru_cache

from volfit.ingest.reading.dates import split_date
from volfit.ingest.reading.numbers import is_missing, is_number
from volfit.ingest.reading.vocabulary import JOINER, SYMBOL_WORDS, is_date_word, is_field, word

Row = list[str]
EMPTY, NUMBER, DATE, TEXT = "empty", "number", "date", "text"
CONVINCING_RUN = 5  # rows that fit, after which no header is looked for
_PROFILED_COLUMNS = 64
_PROFILED_ROWS = 40
_NEARLY_A_NUMBER = re.compile(r"[-+]?inf(inity)?|([a-z]+ )?[-+~<>]?\d+[.,]\d+( ?[a-z]+)?", re.I)
_SUMMARY = re.compile(r"\W*((grand |sub)?totals?|summe|sum|average|mean|count|source)\b", re.I)


@lru_cache(maxsize=32_768)
def cell_type(cell: str) -> str:
    if is_missing(cell):
        return EMPTY
    if is_number(cell):
        return NUMBER
    return DATE if split_date(cell) else TEXT


def is_text(cell: str) -> bool:
    return cell_type(cell) == TEXT


def types_of(row: Row) -> dict[int, str]:
    """Of its dates and numbers, as a profile has them."""
    types = enumerate(map(cell_type, row[:_PROFILED_COLUMNS]))
    return {column: kind for column, kind in types if kind in (DATE, NUMBER)}


def is_blank(row: Row) -> bool:
    """Nothing but separators, a ruled line or a code fence."""
    if row and row[0][:1].isalnum():
        return False
    return not "".join(row).strip("-=_:+ ") or row[0].startswith("```")


def _cell(row: Row, column: int) -> str:
    return row[column] if column < len(row) else ""


def bulk(rows: list[Row]) -> list[Row]:
    """Rows from the middle on: past any title, and mostly short of any footer."""
    filled = [row for row in rows if not is_blank(row)]
    rest = filled[len(filled) // 3 + (len(filled) > 1) :]
    return rest[:: len(rest) // _PROFILED_ROWS + 1]


@dataclass(frozen=True)
class Profile:
    types: dict[int, str]  # of the columns that hold dates or numbers
    anchor: int  # the column that best tells a row of data from any other
    always_filled: bool  # whether the anchor is
    labels: dict[int, set[str]] = field(default_factory=dict)  # what the other columns hold

    @classmethod
    def of(cls, rows: list[Row]) -> "Profile":
        sample = bulk(rows)
        width = min(max(map(len, sample), default=0), _PROFILED_COLUMNS)
        types, sparse = {}, set()
        for column in range(width):
            counts = Counter(cell_type(_cell(row, column)) for row in sample)
            usual = max((DATE, NUMBER), key=counts.__getitem__)
            if counts[usual] and 2 * counts[usual] >= counts[TEXT]:
                types[column] = usual
            if counts[EMPTY]:
                sparse.add(column)
        anchor = min(types, key=lambda c: (types[c] != DATE, c in sparse, c), default=0)
        profile = cls(types, anchor, anchor not in sparse)
        texts = [column for column in range(width) if column not in types]
        fitting = list(filter(profile.fits, rows)) if types and texts else []
        return replace(profile, labels={c: {_cell(row, c) for row in fitting} for c in texts})

    def matches(self, row: Row) -> list[str]:
        """The types of the row's cells that are what their column holds."""
        return [kind for c, kind in self.types.items() if cell_type(_cell(row, c)) == kind]

    def fits(self, row: Row) -> bool:
        if not self.types:
            return not is_blank(row)
        found, usual = cell_type(_cell(row, self.anchor)), self.types[self.anchor]
        return found == usual or (found != TEXT and usual in self.matches(row))

    def covers(self, row: Row) -> bool:
        """Whether the row has enough filled cells to be the header."""
        columns = [c for c in self.types if c != self.anchor] or [self.anchor]
        return 2 * sum(bool(_cell(row, c)) for c in columns) >= len(columns)

    def is_spoilt(self, row: Row) -> bool:
        """Whether the row is data but for an anchor that is blank, or such as `about 0.3`."""
        return self._is_labelled_as_data(row) or (
            self.types.get(self.anchor) == NUMBER
            and bool(_NEARLY_A_NUMBER.fullmatch(_cell(row, self.anchor)))
            and len(self.matches(row)) >= min(len(self.types) - 1, 1)
        )

    def _is_labelled_as_data(self, row: Row) -> bool:
        """It has every label that data has: a familiar one, or else no words among the numbers."""
        usual = [c for c, seen in self.labels.items() if seen and "" not in seen]
        if not usual or not all(_cell(row, c) for c in usual) or sum(map(bool, row)) < 2:
            return False
        return any(row[c] in self.labels[c] for c in usual) or all(
            not is_text(_cell(row, c)) for c in self.types
        )

    def is_footer(self, row: Row) -> bool:
        """Words, not a row of data with a typing error in it: that must raise, not vanish."""
        if is_blank(row):
            return True
        first = next(column for column, cell in enumerate(row) if cell)
        if _SUMMARY.fullmatch(row[first].rstrip(":")):
            return True
        if self.fits(row) or self.is_spoilt(row):
            return False
        wordy = _is_wordy(row[first])
        if self.matches(row):
            return wordy and first in self.types
        return wordy or (len(self.types) > 1 and sum(map(bool, row)) == 1)


def first_data_row(rows: list[Row], profile: Profile) -> int:
    """The index of the table's first row, or len(rows) if it has none."""
    filled = [i for i, row in enumerate(rows) if not is_blank(row)]
    if not profile.types:  # nothing but text: the header is the first row of full width
        width = max((len(row) for row in bulk(rows)), default=0)
        return next((i + 1 for i in filled if len(rows[i]) >= width), len(rows))
    start, run, labels = len(rows), 0, set()
    for i in filled:
        row = rows[i]
        # pandas heads its index with nothing, and unnamed columns with numbers.
        unnamed_index = i == filled[0] and profile.always_filled and not _cell(row, profile.anchor)
        if profile.fits(row) and not unnamed_index:
            start, run = min(start, i), run + 1
            if run == CONVINCING_RUN:
                break
        elif tuple(row) not in labels:
            # What seemed data above a first header was the export's date or row count.
            if profile.covers(row) and not profile.matches(row) and _outranks(row, rows, start):
                start, run = len(rows), 0
            labels.add(tuple(row))
    while 1 < start < len(rows) and _is_faulty_data(rows[start - 1], rows[start - 2], profile):
        start -= 1
    return start


def _is_faulty_data(row: Row, above: Row, profile: Profile) -> bool:
    """A row of values whose anchor is mistyped or absent: it must raise, not pass for a header."""
    corner = _cell(row, profile.anchor)
    if profile.is_spoilt(row):
        return not is_blank(above) and not is_date_word(corner)
    if not profile.matches(row) or is_date_word(corner):
        return False
    if corner and not _is_wordy(corner):
        return True
    if profile.types[profile.anchor] == NUMBER and not is_date_word(_cell(above, profile.anchor)):
        return all(is_text(_cell(above, column)) for column in profile.types)
    # Under a header, codes and counts may describe the columns; fractions are data.
    fractions = any(is_number(cell) and not cell.isdigit() for cell in row)
    return is_date_word(_cell(above, profile.anchor)) and (fractions or not corner)


def _is_wordy(cell: str) -> bool:
    return bool(re.search(r"[^\W\d]{3}", cell)) or not re.search(r"\d", cell)


def _outranks(row: Row, rows: list[Row], start: int) -> bool:
    """Whether a row of labels is fuller than any above `start`, or heads a column of dates."""
    filled = sum(map(bool, row))
    above = max((sum(map(bool, other)) for other in rows[:start]), default=0)
    return any(map(is_date_word, row)) or filled > max(above, 1)


def header_block(above: list[Row], profile: Profile) -> list[Row]:
    """The rows nearest above the table. A blank ends them, unless a full row lies beyond it."""
    block: list[Row] = []
    parted = False
    for row in reversed(above):
        if is_blank(row):
            parted = bool(block)
        elif parted and not (profile.covers(row) and sum(map(bool, row)) > 2):
            break
        else:
            block.insert(0, row)
            parted = False
    return block


def main_header(block: list[Row], profile: Profile) -> Row | None:
    def merit(row: Row) -> tuple[bool, int, bool, bool]:
        corner = _cell(row, profile.anchor)
        labels = set(row[:_PROFILED_COLUMNS]) - {corner, ""}
        names = [c for c in labels if c[0] not in "([" and is_text(c)]
        return (
            is_date_word(corner) and DATE not in map(cell_type, labels),
            len(names),
            any(map(is_field, names)),
            row is block[0] and not corner,
        )

    return max(filter(profile.covers, reversed(block)), key=merit, default=None)


def column_names(main: Row, block: list[Row], profile: Profile) -> list[str]:
    """The main header row, joined to another where that says whose or which field it is."""
    dated = {c for c, kind in profile.types.items() if kind == DATE}
    dated |= {c for c, name in enumerate(main) if is_date_word(name)}
    valued = [c for c, name in enumerate(main) if name and c not in dated]
    names = list(main)
    for row in reversed(block):
        spread = _spread(row, len(main))
        if row is main or not all(spread[c] for c in valued):
            continue
        joined = {c: spread[c] + JOINER + names[c] for c in valued}
        tells_apart = len(set(joined.values())) > len({names[c] for c in valued})
        if all(is_field(names[c]) for c in valued):
            completes = word(row[0]) in SYMBOL_WORDS and len(row) > 1
        else:
            completes = all(is_field(_cell(row, c)) for c in valued)
        if tells_apart or completes:
            names = [joined.get(c, name) for c, name in enumerate(names)]
    for c in dated & set(range(len(names))):
        names[c] = next((row[c] for row in block if is_date_word(_cell(row, c))), names[c])
    return names


def _spread(row: Row, width: int) -> Row:
    """A merged cell's label, repeated over the cells that it spanned."""
    spread, label = [], ""
    for column in range(width):
        label = _cell(row, column) or label
        spread.append(label)
    return spread
