"""Numbers as people write them: 1.234,56, $1,234.56, (0.5), 12 %.

A column has few distinct shapes once its digits are all replaced by 9. Each shape is understood
once, and its cells are then converted together. Grouping is strict, so 1,5 is never fifteen.
"""

import re
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import pandas as pd

from volfit.arrays import Array
from volfit.ingest.reading.columns import Text
from volfit.ingest.reading.inferred import Inferred

DECIMAL_COMMA = Inferred("The decimal mark is a comma (`decimal`).", decimal=",")
# Spelt as vendors spell them, because pandas' parser matches these exactly.
MISSING = (
    *("", ".", "..", "...", "-", "--", "---", "\N{EN DASH}", "\N{EM DASH}", "?", ":", "\\N"),
    *("NA", "N/A", "n/a", "N.A.", "n.a.", "n.a", "<NA>", "NaN", "nan", "-nan", "NaT", "ND", "NC"),
    *("n.d.", "n/d", "k.A.", "null", "NULL", "(null)", "None", "nil", "missing", "no data"),
    *("#N/A", "#N/A N/A", "holiday", "bank holiday", "closed", "$-", "$ -"),
)
_MISSING = frozenset(code.lower() for code in MISSING)
_ERROR_CELL = re.compile(r"#(n/?[a-z]|[\w/ ¡]+[!?]$)|\$\$er")
_PLAIN = re.compile(r"-?(0|[1-9][0-9]{0,11})(\.[0-9]{1,18})?")
_CURRENCY = (
    r"(?:[A-Z]{0,2}[$€£¥₹₩₽₺₪]|USD|EUR|GB[PpX]|JPY|CHF|[CA][AU]D|NZD|HKD|SGD|CNY|INR|[SND][EOK]K"
    r"|PLN|CZK|HUF|ZAR|BRL|MXN|KRW|RUB|TRY|kr\.?|zł|Kč|Fr\.|Rs\.?)"
)
_NUMBER = re.compile(
    rf"(?P<before>(?:[-+(' ]|{_CURRENCY})*)(?P<digits>[.,]?\d(?:[\d.,' ]*[\d.,])?)"
    rf"(?P<exponent>[eE][-+]?\d+)?(?P<after>(?:[-)% ]|{_CURRENCY})*)",
    re.ASCII,
)
_VALID = {
    mark: re.compile(
        rf"(\d*|9\d{{0,2}}(?P<group>[{other}' ])(\d{{2,3}}(?P=group))*\d{{3}})([{mark}]\d*)?"
    )
    for mark, other in (".,", ",.")
}
_LEADING_ZERO = re.compile(r"0(?=[.,])(?<![\d.,]0)")  # 0,123 cannot be a thousands group
_TO_SHAPE = str.maketrans("012345678\x01\xa0\u202f\u2009\t\u2212\u2013\u2019", "9999999990    --'")
_NARROW = {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)}  # East Asian full-width forms
_LONGEST = 64


@dataclass(frozen=True)
class Shape:
    marks: str  # the decimal marks under which it is a number
    punctuated: bool
    positions: dict[str, list[int]]  # for each mark, the characters that spell the bare number
    sign: int
    percent: bool


def is_missing(cell: str) -> bool:
    lowered = cell.strip().lower()
    return lowered in _MISSING or bool(_ERROR_CELL.match(lowered))


def _shapes(cells: list[str]) -> list[str]:
    return _LEADING_ZERO.sub("\x01", "\0".join(cells)).translate(_TO_SHAPE).split("\0")


@lru_cache(maxsize=4096)
def _understand(shape: str) -> Shape | None:
    found = _NUMBER.fullmatch(shape) if len(shape) <= _LONGEST else None
    if not found:
        return None
    digits, affixes = found["digits"], found["before"] + found["after"]
    marks = "".join(mark for mark, valid in _VALID.items() if valid.fullmatch(digits))
    negations = affixes.count("-") + affixes.count("(")
    if not marks or negations > 1 or affixes.count("(") != affixes.count(")"):
        return None
    span = range(found.start("digits"), found.start("after"))
    positions = {m: [i for i in span if shape[i] in f"09eE+-{m}"] for m in marks}
    punctuated = "." in digits or "," in digits
    return Shape(marks, punctuated, positions, -1 if negations else 1, "%" in affixes)


def is_number(cell: str) -> bool:
    if _PLAIN.fullmatch(cell):  # most are, and their shape takes five times as long
        return True
    return _understand(_shapes([cell.translate(_NARROW)])[0]) is not None


def proven_marks(cells: list[str]) -> set[str]:
    """The decimal marks that some cell can only be read with."""
    shapes = map(_understand, set(_shapes(cells)))
    return {shape.marks for shape in shapes if shape and len(shape.marks) == 1}


class WrittenNumbers:
    """A column of text cells, grouped by shape."""

    def __init__(self, text: Text) -> None:
        cells, of_row = text.cells, text.of_row
        if not "".join(cells).isascii():
            cells = np.array([cell.translate(_NARROW) for cell in cells], dtype=object)
        self._cells, self._of_row = cells, of_row
        self._codes, written = pd.factorize(np.array(_shapes(cells.tolist()), dtype=object))
        self._shapes = [_understand(shape) for shape in written]
        self._widths = [len(shape) for shape in written]
        self.numeric = self._rows([shape is not None for shape in self._shapes])
        self.percent = self._rows([bool(shape and shape.percent) for shape in self._shapes])
        self.missing = self._rows([is_missing(shape) for shape in written])
        # CRSP and SAS give the reason for a missing value as one capital letter.
        self.lettered = self._rows([bool(re.fullmatch(r"[A-E]|\.[A-Z]", s)) for s in written])

    @cached_property
    def mostly_numbers(self) -> bool:
        """At least half of the filled cells; or many, beside a vendor's unknown code or two."""
        others = ~(self.numeric | self.missing)
        count = np.count_nonzero(self.numeric)
        return bool(
            count >= np.count_nonzero(others)
            or (count >= 20 and len(pd.unique(self._of_row[others])) <= 2)
        )

    def _rows(self, of_shape: list[bool]) -> Array:
        if not any(of_shape):
            return np.zeros(len(self._of_row), bool)
        return np.array(of_shape)[self._codes][self._of_row]

    def proving(self, mark: str) -> Array:
        """The cells that are numbers under this decimal mark alone."""
        return self._rows([bool(shape and shape.marks == mark) for shape in self._shapes])

    def ambiguous(self) -> Array:
        """The cells, like 1,234, whose value depends on the decimal mark."""
        return self._rows([bool(s and s.punctuated and len(s.marks) == 2) for s in self._shapes])

    def values(self, mark: str) -> Array:
        """NaN where a cell is missing, and infinity where it is unreadable."""
        values = np.full(len(self._cells), np.inf)
        for code, shape in enumerate(self._shapes):
            if shape and mark in shape.marks:
                rows, keep = self._codes == code, shape.positions[mark]
                width = self._widths[code]
                letters = self._cells[rows].astype(f"U{width}").view(np.uint32).reshape(-1, width)
                bare = np.ascontiguousarray(letters[:, keep])
                bare[bare == ord(mark)] = ord(".")
                bare[bare > 127] = ord("-")  # a typographic minus in the exponent
                values[rows] = shape.sign * bare.view(f"U{len(keep)}").ravel().astype(float)
        return np.where(self.missing | self.lettered, np.nan, values[self._of_row])
