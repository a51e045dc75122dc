"""A table whose columns are read on demand as numbers, dates or text.

Nothing is guessed cell by cell: a column is read one way, or the error names the line at fault.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from volfit.arrays import Array
from volfit.errors import InputError, listing, suggestion
from volfit.ingest.reading import dates
from volfit.ingest.reading.columns import Column, Text, cell_at, is_filled
from volfit.ingest.reading.layout import DATE, EMPTY, cell_type
from volfit.ingest.reading.numbers import DECIMAL_COMMA, WrittenNumbers, is_missing, is_number
from volfit.ingest.reading.vocabulary import JOINER
from volfit.options.reading import ReadOptions

# Missing only where they lie far below the rest of their column.
_NUMERIC_CODES = (-66, -77, -88, -99, -99.9, -99.99, -999, -999.9, -999.99, -9999, -99999, -999999)


def no_rows(name: str) -> InputError:
    return InputError(f"{name} has no rows of data.")


def lookup_key(name: str) -> str:
    return "".join(name.casefold().replace("_", "").split())


class Table:
    """Named columns, with the source's line for each row and a record of what was inferred."""

    def __init__(
        self,
        name: str,
        headers: Sequence[str],
        cells: Sequence[Column],
        lines: Array,
        options: ReadOptions,
        *,
        title: str = "",
        decimal: str | None = None,
        separator: str = ",",
        as_written: Callable[[int], Text] | None = None,
    ) -> None:
        self.name, self.lines, self.title = name, lines, title
        self.inferred: list[str] = []
        self.unnamed: set[str] = set()
        self._options, self._decimal, self._separator = options, decimal, separator
        self._cells, self._as_written = cells, as_written
        self._written: dict[str, WrittenNumbers] = {}
        self._labels: dict[str, tuple[Array, Array]] = {}
        self._spelt_as_dates: dict[str, bool] = {}
        self._position: dict[str, int] = {}
        seen: Counter[str] = Counter()
        for position, header in enumerate(headers):
            if not header and not is_filled(cells[position]).any():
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

    def only(self, rows: Array) -> "Table":
        """These rows, as a table that makes its notes in this one."""
        cells = [self._raw(column)[rows] for column in self.columns]
        how: dict[str, Any] = {"decimal": self._decimal, "separator": self._separator}
        part = Table(self.name, self.columns, cells, self.lines[rows], self._options, **how)
        part.inferred = self.inferred
        return part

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

    def _raw(self, name: str) -> Column:
        return self._cells[self._position[name if name in self._position else self.column(name)]]

    def _text(self, name: str) -> Text:
        """The column as text, blank for the user's codes."""
        column = self._raw(name)
        text = column if isinstance(column, Text) else Text.of(column)
        if self._options.missing:
            return Text(
                np.where(np.isin(text.cells, self._options.missing), "", text.cells), text.of_row
            )
        return text

    def labels(self, name: str) -> tuple[Array, Array]:
        """The distinct cells as they were written, and which one each row holds."""
        if name not in self._labels:
            self._labels[name] = self._read_labels(name)
        return self._labels[name]

    def _read_labels(self, name: str) -> tuple[Array, Array]:
        text = self._raw(name)
        if self._as_written and not (
            isinstance(text, Text) and text.was_text and is_filled(text).all()
        ):
            text = self._as_written(self._position[self.column(name)])
        elif not isinstance(text, Text):
            text = Text.of(text)
        merged, labels = pd.factorize(text.cells[: text.of_row.max(initial=-1) + 1])  # "A " is "A"
        return labels, text.of_row if len(labels) == len(merged) else merged[text.of_row]

    def text(self, name: str) -> Array:
        """The cells as they were written, so 0700 and NA stay as they are; "" for a blank."""
        labels, of_row = self.labels(name)
        return labels[of_row]

    def _shapes(self, name: str) -> WrittenNumbers:
        if name not in self._written:
            self._written[name] = WrittenNumbers(self._text(name))
        return self._written[name]

    def is_empty(self, name: str) -> bool:
        column = self._raw(name)
        if len(self) and cell_at(column, 0)[:1].isdigit() and not self._options.missing:
            return False
        if isinstance(column, Text):
            return bool(self._shapes(name).missing.all())
        return not is_filled(column).any()

    def holds_numbers(self, name: str) -> bool:
        if isinstance(column := self._raw(name), Text):
            return self._shapes(name).mostly_numbers
        return column.dtype.kind in "fiu"

    def holds_fractions(self, name: str) -> bool:
        return bool(np.nansum(np.modf(self.numbers_or_infinity(name))[0]))

    def holds_dates(self, name: str) -> bool:
        """Whether the column is spelt as dates. Numbers such as 20240131 do not count here."""
        if not isinstance(column := self._raw(name), Text):
            return column.dtype.kind == "M"
        if name not in self._spelt_as_dates:
            cells = self._text(name).cells
            types = list(map(cell_type, cells[:: len(cells) // 20 + 1]))
            self._spelt_as_dates[name] = 2 * types.count(DATE) > len(types) - types.count(EMPTY)
        return self._spelt_as_dates[name]

    def is_percent(self, name: str) -> bool:
        """Whether the numbers carry percent signs."""
        return isinstance(self._raw(name), Text) and bool(self._shapes(name).percent.any())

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
        column = self._raw(name)
        if not isinstance(column, Text) and column.dtype.kind in "fiu":
            values = column.astype(float, copy=False)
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
        if not self._options.missing:
            return []
        codes = pd.to_numeric([c.replace(",", ".") for c in self._options.missing], errors="coerce")
        return codes[np.isfinite(codes)].tolist()

    def why_unreadable(self, name: str, row: int) -> str:
        if is_number(cell_at(self._raw(name), row)):
            return self._about(name, row, "is not written like the column's other numbers.")
        return self._about(
            name, row, "is not a number. Mend it, or list it under `missing` if it means no value."
        )

    def _about(self, name: str, row: int, reason: str) -> str:
        cell = cell_at(self._raw(name), row)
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
            self.note(DECIMAL_COMMA)
        if mark:
            return mark
        row = int(ambiguous.argmax())
        # 1.234 is a decimal, unless semicolons, or a 987 beside it, hint at a thousands mark.
        hinted = (
            self._separator == ";" or (shapes.values(".")[shapes.numeric & ~ambiguous] > 99).any()
        )
        if "." in cell_at(self._raw(name), row) and not hinted:
            return "."
        reason = "could have a decimal mark or a thousands mark. Set `decimal` to '.' or ','."
        raise InputError(self._about(name, row, reason))

    @cached_property
    def _table_mark(self) -> str | None:
        """The decimal mark that the other columns prove."""
        if self._decimal:
            return self._decimal
        written = [self._shapes(c) for c in self.columns if isinstance(self._raw(c), Text)]
        marks = [mark for mark in ".," if any(shapes.proving(mark).any() for shapes in written)]
        return marks[0] if len(marks) == 1 else None

    def dates(self, name: str) -> Array:
        """datetime64[D], NaT where missing. A time with a UTC offset keeps its local date."""
        return self.times(name).astype("M8[D]")

    def times(self, name: str) -> Array:
        """Local times to the second, NaT where missing."""
        column = self._raw(name)
        if not isinstance(column, Text) and column.dtype.kind == "M":
            return column.astype("M8[s]")
        if (
            not self._options.date_format
            and not self.holds_dates(name)
            and self.holds_numbers(name)
        ):
            return self._times_from_numbers(name)
        text = self._text(name) if isinstance(column, Text) else Text(*self.labels(name))
        present = np.ones(len(text.cells), bool)
        present[[at for at in text.may_be_words if is_missing(text.cells[at])]] = False
        stamps = np.full(len(text.cells), dates.NAT)
        try:
            if present.any():
                stamps[present] = self._times_from_text(text.cells[present].tolist())
        except dates.BadCell as refusal:
            row = int(np.argmax(text.of_row == np.flatnonzero(present)[refusal.row]))
            raise InputError(self._about(name, row, refusal.reason)) from None
        return stamps[text.of_row]

    def _times_from_text(self, cells: list[str]) -> Array:
        try:
            return dates.from_text(cells, self._options, self.note)
        except dates.AmbiguousOrder:
            others = (set(self._text(c).cells) for c in self.columns if self.holds_dates(c))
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
            raise InputError(self._about(name, int(unreal.argmax()), dates.NOT_A_DATE))
        return stamps
