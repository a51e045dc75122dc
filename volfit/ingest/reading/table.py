"""A table whose columns are read on demand as numbers, dates or text.

Nothing is guessed cell by cell: a column is read one way, or the error names the line at fault.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from volfit.arrays import Array
from volfit.errors import InputError, listing, suggestion
from volfit.ingest.reading import dates
from volfit.ingest.reading.numbers import WrittenNumbers, is_missing, is_number
from volfit.ingest.reading.vocabulary import JOINER
from volfit.options.reading import ReadOptions

# Missing only where they lie far below the rest of their column.
_NUMERIC_CODES = (-66, -77, -88, -99, -99.9, -99.99, -999, -999.9, -999.99, -9999, -99999, -999999)
_LONG = 20_000  # rows


def arrays_of(frame: pd.DataFrame) -> list[Array]:
    """A long column of text is numbered here, which spares making a string for each row."""
    return [
        pd.Categorical.from_codes(*column.factorize(), validate=False)
        if len(frame) > _LONG and isinstance(column.dtype, pd.StringDtype)
        else column.to_numpy()
        for _, column in frame.items()
    ]


def _encode(cells: Array) -> tuple[Array, Array]:
    """The distinct cells as text, ending in a blank, and which one each row holds."""
    of_row, distinct = pd.factorize(cells)
    text = list(map(str.strip, map(str, np.asarray(distinct))))
    if "\0" in "".join(text):
        text = [cell.replace("\0", "") for cell in text]
    if cells.dtype.kind == "f":
        text = [cell.removesuffix(".0") for cell in text]
    return np.array([*text, ""], dtype=object), np.where(of_row < 0, len(text), of_row)


def _is_all_text(cells: Array) -> bool:
    if isinstance(cells, pd.Categorical):
        return not cells.isna().any()
    return pd.api.types.infer_dtype(cells, skipna=False) == "string"


def may_be_words(cells: Array) -> Array:
    """The places of the cells that do not start with a digit: few, in a column of dates."""
    first = np.asarray(cells).astype("U1")
    return np.flatnonzero((first < "0") | (first > "9"))


def lookup_key(name: str) -> str:
    return "".join(name.casefold().replace("_", "").split())


class Table:
    """Named columns, with the source's line number for each row and a record of what was inferred.

    A column is an array of numbers, of datetimes, or of text with NaN for the missing cells.
    """

    def __init__(
        self,
        name: str,
        headers: Sequence[str],
        cells: Sequence[Array],
        lines: Array,
        options: ReadOptions,
        *,
        title: str = "",
        decimal: str | None = None,
        separator: str = ",",
        as_written: Callable[[int], Array] | None = None,
    ) -> None:
        self.name, self.lines, self.title = name, lines, title
        self.inferred: list[str] = []
        self.unnamed: set[str] = set()
        self._options, self._decimal, self._separator = options, decimal, separator
        self._cells, self._as_written = cells, as_written
        self._written: dict[str, WrittenNumbers] = {}
        self._encoded: dict[str, tuple[Array, Array]] = {}
        self._position: dict[str, int] = {}
        seen: Counter[str] = Counter()
        for position, header in enumerate(headers):
            if not header and pd.isna(cells[position]).all():
                continue
            label = base = " ".join(header.split()) or f"column {position + 1}"
            while label in self._position:
                seen[base] += 1
                label = f"{base} ({seen[base] + 1})"
            self._position[label] = position
            if not header:
                self.unnamed.add(label)
        self.columns = tuple(self._position)

    def __len__(self) -> int:
        return len(self.lines)

    def note(self, sentence: str) -> None:
        if sentence not in self.inferred:
            self.inferred.append(sentence)

    def where(self, row: int) -> str:
        return f"{self.name}, line {self.lines[row]}"

    @cached_property
    def _by_key(self) -> dict[str, str]:
        parts = [(lookup_key(p), c) for c in self.columns if JOINER in c for p in c.split(JOINER)]
        counts = Counter(key for key, _ in parts)
        whole = {lookup_key(column): column for column in reversed(self.columns)}
        return {key: column for key, column in parts if counts[key] == 1} | whole

    def find(self, *names: str) -> str | None:
        """The first of these columns that exists, whatever its case, spaces and underscores."""
        found = (n if n in self._position else self._by_key.get(lookup_key(n)) for n in names)
        return next(filter(None, found), None)

    def column(self, name: str) -> str:
        if found := self.find(name):
            return found
        raise InputError(
            f"{self.name} has no column {name!r}; it has {listing(self.columns)}."
            + suggestion(name, self.columns)
        )

    def _raw(self, name: str) -> Array:
        return self._cells[self._position[name if name in self._position else self.column(name)]]

    def _encoding(self, name: str) -> tuple[Array, Array]:
        if name not in self._encoded:
            self._encoded[name] = _encode(self._raw(name))
        return self._encoded[name]

    def _distinct(self, name: str) -> tuple[Array, Array]:
        """The distinct cells as text, blank for the user's codes, and which one each row holds."""
        cells, of_row = self._encoding(name)
        if self._options.missing:
            cells = np.where(np.isin(cells, self._options.missing), "", cells)
        return cells, of_row

    def labels(self, name: str) -> tuple[Array, Array]:
        """The distinct cells as they were written, and which one each row holds."""
        if self._as_written and not _is_all_text(self._raw(name)):
            text, of_row = _encode(self._as_written(self._position[self.column(name)]))
        else:
            text, of_row = self._encoding(name)
        merged, labels = pd.factorize(text[: of_row.max(initial=-1) + 1])  # "A " is "A"
        return labels, of_row if len(labels) == len(merged) else merged[of_row]

    def text(self, name: str) -> Array:
        """The cells as they were written, so 0700 and NA stay as they are; "" for a blank."""
        labels, of_row = self.labels(name)
        return labels[of_row]

    def _shapes(self, name: str) -> WrittenNumbers:
        if name not in self._written:
            self._written[name] = WrittenNumbers(*self._distinct(name))
        return self._written[name]

    def is_empty(self, name: str) -> bool:
        cells = self._raw(name)
        if len(cells) and str(cells[0])[:1].isdigit() and not self._options.missing:
            return False
        return bool(
            (self._shapes(name).missing if cells.dtype.kind == "O" else pd.isna(cells)).all()
        )

    def holds_numbers(self, name: str) -> bool:
        cells = self._raw(name)
        if cells.dtype.kind != "O":
            return cells.dtype.kind in "fiu"
        return self._shapes(name).mostly_numbers()

    def holds_dates(self, name: str) -> bool:
        """Whether the column is spelt as dates. Numbers such as 20240131 do not count here."""
        cells = self._raw(name)
        if cells.dtype.kind != "O":
            return cells.dtype.kind == "M"
        distinct = self._distinct(name)[0]
        sample = [cell for cell in distinct[:: len(distinct) // 20 + 1] if not is_missing(cell)]
        spelt = sum(not is_number(c) and bool(dates.split_date(c)) for c in sample)
        return 2 * spelt > len(sample)

    def is_percent(self, name: str) -> bool:
        """Whether the numbers carry percent signs."""
        return self._raw(name).dtype.kind == "O" and bool(self._shapes(name).percent.any())

    def numbers(self, name: str) -> Array:
        """Floats, NaN where missing. 5% is 5."""
        values = self.numbers_or_infinity(name).copy()
        if (unreadable := np.isinf(values)).any():
            raise InputError(self.why_unreadable(name, int(unreadable.argmax())))
        return values

    def numbers_or_infinity(self, name: str, codes: bool = True) -> Array:
        """As `numbers`, but an unreadable cell is infinite, so that it can fail one series only.

        Without `codes`, a vendor's -999 is a number like any other.
        """
        cells = self._raw(name)
        if cells.dtype.kind in "fiu":
            values = cells.astype(float, copy=False)
        else:
            shapes = self._shapes(name)
            values = shapes.values(self._decimal_mark(name))
            if shapes.lettered.any():
                if not self.holds_numbers(name):
                    values[shapes.lettered] = np.inf
                self.note("A lone letter among numbers is a missing value.")
            if shapes.percent.any():  # 0.01 among 1% could mean either
                values[shapes.numeric & ~shapes.percent & (values != 0)] = np.inf
        if self._own_codes:
            values = np.where(np.isin(values, self._own_codes), np.nan, values)
        if codes and np.fmin.reduce(values, initial=0) <= _NUMERIC_CODES[0]:
            coded = np.isin(values, _NUMERIC_CODES)
            rest = values[~coded & np.isfinite(values)]
            # Among whole numbers, such as spreads in basis points, a real -66 is no coincidence.
            near = 0.6 if (rest % 1).any() else 0.1
            if coded.any() and not (rest < near * values[coded].max()).any():
                self.note(f"{values[coded][0]:g} is a missing value.")
                values = np.where(coded, np.nan, values)
        return values

    @cached_property
    def _own_codes(self) -> list[float]:
        codes = pd.to_numeric([c.replace(",", ".") for c in self._options.missing], errors="coerce")
        return codes[np.isfinite(codes)].tolist()

    def why_unreadable(self, name: str, row: int) -> str:
        cell = str(self._raw(name)[row]).strip()
        if is_number(cell):
            return self._about(name, row, "is not written like the column's other numbers.")
        return self._about(
            name, row, "is not a number. Mend it, or list it under `missing` if it means no value."
        )

    def _about(self, name: str, row: int, reason: str) -> str:
        cell = str(self._raw(name)[row]).strip()
        return f"{self.where(row)}: {cell[:60]!r} in column {self.column(name)!r} {reason}"

    def _decimal_mark(self, name: str) -> str:
        if self._options.decimal:
            return self._options.decimal
        shapes = self._shapes(name)
        proofs = {mark: shapes.proving(mark).sum() for mark in ".,"}
        ambiguous = shapes.ambiguous()
        if not any(proofs.values()) and not ambiguous.any():
            return "."
        mark = max(proofs, key=proofs.__getitem__) if any(proofs.values()) else self._table_mark
        if mark == ",":
            self.note("The decimal mark is a comma (`decimal`).")
        if mark:
            return mark
        row = int(ambiguous.argmax())
        # 1.234 is a decimal, unless semicolons, or a 987 beside it, hint at a thousands mark.
        hinted = (
            self._separator == ";" or (shapes.values(".")[shapes.numeric & ~ambiguous] > 99).any()
        )
        if "." in str(self._raw(name)[row]) and not hinted:
            return "."
        reason = "could have a decimal mark or a thousands mark. Set `decimal` to '.' or ','."
        raise InputError(self._about(name, row, reason))

    @cached_property
    def _table_mark(self) -> str | None:
        """The decimal mark that the other columns prove."""
        if self._decimal:
            return self._decimal
        written = [self._shapes(c) for c in self.columns if self._raw(c).dtype.kind == "O"]
        marks = [mark for mark in ".," if any(shapes.proving(mark).any() for shapes in written)]
        return marks[0] if len(marks) == 1 else None

    def dates(self, name: str) -> Array:
        """datetime64[D], NaT where missing. A time with a UTC offset keeps its local date."""
        return self.times(name).astype("M8[D]")

    def times(self, name: str) -> Array:
        """Local times to the second, NaT where missing."""
        cells = self._raw(name)
        if cells.dtype.kind == "M":
            return cells.astype("M8[s]")
        if (
            not self._options.date_format
            and not self.holds_dates(name)
            and self.holds_numbers(name)
        ):
            return self._times_from_numbers(name)
        distinct, codes = self._distinct(name) if cells.dtype.kind == "O" else self.labels(name)
        blanks = [at for at in may_be_words(distinct) if is_missing(distinct[at])]
        present = np.delete(np.arange(len(distinct)), blanks)
        stamps = np.full(len(distinct), dates.NAT)
        try:
            if len(present):
                stamps[present] = self._times_from_text(distinct[present])
        except dates.BadCell as refusal:
            row = int(np.argmax(codes == present[refusal.row]))
            raise InputError(self._about(name, row, refusal.reason)) from None
        return stamps[codes]

    def _times_from_text(self, cells: Array) -> Array:
        try:
            return dates.from_text(cells, self._options, self.note)
        except dates.AmbiguousOrder:
            others = (set(self._distinct(c)[0]) for c in self.columns if self.holds_dates(c))
            if (dayfirst := dates.proven_dayfirst(set().union(*others))) is None:
                raise
        return dates.from_text(cells, self._options.updated(dayfirst=dayfirst), self.note)

    def _times_from_numbers(self, name: str) -> Array:
        values = self.numbers(name)
        present = ~np.isnan(values)
        stamps = np.full(len(self), dates.NAT)
        if present.any():
            read = dates.from_numbers(values[present], self._options, self.note)
            stamps[present] = dates.NAT if read is None else read
        if (unreal := present & np.isnat(stamps)).any():
            reason = "is not a date. Mend it, or set `date_format`."
            raise InputError(self._about(name, int(unreal.argmax()), reason))
        return stamps
