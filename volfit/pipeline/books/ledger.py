"""The positions of every date, as their sources give them, and those that hold on one date.

The rows of a source's latest date are all that it holds then. A faulty row is kept, with its line,
so that it fails its own book on its own date and nothing else.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path
from unicodedata import normalize

import numpy as np

from volfit.arrays import Array
from volfit.config import Settings
from volfit.config.positions import PositionSource
from volfit.display import counted
from volfit.errors import InputError, VolfitError, listing
from volfit.ingest import Table
from volfit.ingest.reading.numbers import is_number
from volfit.ingest.reading.sources import read_tables
from volfit.ingest.reading.vocabulary import is_date_word
from volfit.portfolios.currencies import currency_code
from volfit.portfolios.positions import TOTAL, book_name, lineage, require_few
from volfit.portfolios.terms import Terms
from volfit.portfolios.valuation import Holding

STALE_AFTER = 1  # weekdays, as positions often arrive a day after the prices
_USUAL_NAMES = {
    "date": "date position_date as_of as_of_date business_date cob cob_date valuation_date",
    "book": "book book_name portfolio desk",
    "series": "series ticker symbol instrument security asset name",
    "amount": "amount market_value mv value exposure notional",
    "quantity": "quantity qty units shares contracts",
    "currency": "currency ccy",
    "multiplier": "multiplier contract_size",
    "side": "side direction long_short long/short",
    "type": "type instrument_type security_type asset_class",
    "maturity": "maturity maturity_date expiry expiry_date expiration",
    **{term: term for term in ("strike", "coupon", "frequency", "price", "implied")},
    **{term: term for term in ("dv01", "delta", "gamma", "vega")},
}
_NUMBERS = (
    "multiplier",
    "strike",
    "coupon",
    "frequency",
    "price",
    "dv01",
    "delta",
    "gamma",
    "vega",
)
_TYPES = dict.fromkeys(("equity", "stock", "etf", "cash"), "") | {"futures": "future"}
_SIGNS = dict.fromkeys(("", "long", "l", "buy", "b"), 1) | dict.fromkeys(("short", "s", "sell"), -1)


class _Positions:
    """One table of positions. Its rows become records only for the dates that are run."""

    def __init__(self, table: Table, source: PositionSource) -> None:
        self._table, self._under = table, source.book or ""
        self._columns = columns = _columns_of(table, source)
        self._text = {
            part: table.text(columns[part]) if part in columns else np.full(len(table), "", object)
            for part in ("book", "series", "currency", "side")
        }
        self._numbers = {
            part: table.numbers_or_infinity(columns[part], codes=False)
            for part in ("amount", "quantity", "multiplier")
            if part in columns
        }
        self._terms = {
            part: table.numbers(columns[part]) for part in _NUMBERS if part in columns
        } | {part: table.text(columns[part]) for part in ("type", "implied") if part in columns}
        if "maturity" in columns:
            self._terms["maturity"] = table.dates(columns["maturity"])
        self._tags = {tag: table.text(tag) for tag in sorted(source.tags)}
        self.dates = table.dates(columns["date"]) if "date" in columns else None
        if self.dates is not None and (blank := np.isnat(self.dates)).any():
            raise InputError(f"{table.where(int(blank.argmax()))}: the position has no date.")

    def on(self, day: date | None) -> Iterator[Holding]:
        rows = range(len(self._table)) if self.dates is None else self._rows(day).tolist()
        return (self._holding(row, day) for row in rows)

    def books_on(self, day: date) -> set[str]:
        return set(map(self._book, set(self._text["book"][self._rows(day)])))

    def named_until(self, day: date) -> set[str]:
        names = self._text["series"]
        return set(names if self.dates is None else names[self.dates <= np.datetime64(day)])

    def _rows(self, day: date | None) -> Array:
        return np.flatnonzero(self.dates == np.datetime64(day, "D"))

    def _book(self, written: str) -> str:
        return book_name(f"{self._under}/{written}")

    def _holding(self, row: int, day: date | None) -> Holding:
        book, series, currency, side = (column[row] for column in self._text.values())
        book, where = self._book(book), self._table.where(row)
        try:
            if not series:
                raise InputError(f"{where}: the position names no series.")
            if book.casefold() == TOTAL:
                raise InputError(f"{where}: {book!r} names all books together. Rename this one.")
            terms = self._terms_of(row)
            sizes = self._sizes(row, side, terms)
        except InputError as error:
            return Holding(book, series, None, None, day, "failed", str(error), where=where)
        code = currency_code(currency) or None
        tags = tuple((tag, cells[row]) for tag, cells in self._tags.items() if cells[row])
        return Holding(
            book, series, *sizes, day, currency=code, terms=terms, tags=tags, where=where
        )

    def _terms_of(self, row: int) -> Terms | None:
        cells = {part: column[row : row + 1].tolist()[0] for part, column in self._terms.items()}
        given = {
            part: cell for part, cell in cells.items() if cell == cell and cell not in (None, "")
        }
        kind = given.pop("type", "").casefold()
        if not (kind := _TYPES.get(kind, kind)) and given.keys() <= {"price", "multiplier"}:
            return None
        if "frequency" in given:
            given["frequency"] = int(given["frequency"])
        if is_number(given.get("implied", "")):
            given["implied"] = float(given["implied"].rstrip("%"))
        return Terms(kind, **given)

    def _sizes(self, row: int, side: str, terms: Terms | None) -> tuple[float | None, float | None]:
        """The amount, or else the quantity."""
        cells = {part: float(column[row]) for part, column in self._numbers.items()}
        cells = {part: cell for part, cell in cells.items() if not np.isnan(cell)}
        where = self._table.where(row)
        for part, cell in cells.items():
            if not abs(cell) < 1e100 or self._table.is_percent(self._columns[part]):
                written = self._table.text(self._columns[part])[row]
                raise InputError(f"{where}: the {part} {written[:60]!r} is not a plain number.")
        if terms:
            cells.pop("multiplier", None)
            if "quantity" in cells and terms.type in ("future", "call", "put"):
                cells.pop("amount", None)
            if not cells and not terms.type:
                return None, None
        if (size := cells.get("amount", cells.get("quantity"))) is None:
            raise InputError(f"{where}: there is no amount or quantity. Write 0 for no position.")
        if (sign := _SIGNS.get(side.casefold())) is None or (side and sign > 0 > size):
            raise InputError(
                f"{where}: the side {side[:60]!r} does not go with {size:,.10g}. "
                "Write long or short, or leave the sign to say it."
            )
        size = -abs(size) if sign < 0 else size
        return (size, None) if "amount" in cells else (None, size * cells.get("multiplier", 1.0))


def _columns_of(table: Table, source: PositionSource) -> dict[str, str]:
    named = {part: getattr(source, f"{part}_column", None) for part in _USUAL_NAMES}
    found = {part: table.column(name) for part, name in named.items() if name}
    for part, names in _USUAL_NAMES.items():
        if (column := table.find(*names.split())) and column not in found.values():
            found.setdefault(part, column)
    if source.quantity_column and not source.amount_column:
        found.pop("amount", None)
    # Dates under another name must not pass for positions that hold on every date.
    others = [column for column in table.columns if column not in found.values()]
    if "date" not in found and (dated := [c for c in others if is_date_word(c)]):
        found["date"] = dated[0]
    elif "date" not in found and table.columns[0] in others and table.holds_dates(table.columns[0]):
        found["date"] = table.columns[0]
    for wanted in ("series",), ("amount", "quantity"):
        if not found.keys() & {*wanted, *(("dv01", "delta", "vega") * (len(wanted) - 1))}:
            raise InputError(
                f"{table.name} has no column {' or '.join(wanted)}; it has "
                f"{listing(table.columns)}. Rename one, or name it with `{wanted[0]}_column`."
            )
    return found


@dataclass(frozen=True)
class _Source:
    settings: PositionSource
    files: list[_Positions]
    dates: list[date]

    def on(self, as_of: date) -> Iterator[Holding]:
        for file in self.files:
            if file.dates is None:
                yield from file.on(None)
        if not self.dates:
            return
        if not (past := [day for day in self.dates if day <= as_of]):
            reason = f"{self.settings.label} has no positions for {as_of} or before it."
            yield Holding(book_name(self.settings.book or ""), "", status="failed", reason=reason)
            return
        day, dated = past[-1], [file for file in self.files if file.dates is not None]
        status, reason = self._age(day, as_of)
        for holding in (holding for file in dated for holding in file.on(day)):
            is_late = reason and holding.status == "ok"
            yield replace(holding, status=status, reason=reason) if is_late else holding
        now, before = (
            {book for file in dated for book in file.books_on(each)} for each in (day, past[-2:][0])
        )
        for book in sorted(before - now - {""}):
            reason = (
                f"{book} had positions on {past[-2]} and has none on {day}, so it counts as "
                "closed. If it is not, add its rows; a row with an amount of 0 confirms it."
            )
            yield Holding(book, "", 0.0, None, day, "warning", reason)

    def _age(self, day: date, as_of: date) -> tuple[str, str]:
        missed = int(np.busday_count(*np.array([day, as_of], "M8[D]") + np.timedelta64(1, "D")))
        allowed = self.settings.stale_after
        if missed <= (allowed or 0):
            return "ok", ""
        reason = (
            f"The positions in {self.settings.label} are those of {day}, "
            f"{counted(missed, 'weekday')} before {as_of}, and miss any later trade. Add the day's "
            "rows, or set `stale_after` on that source if they seldom change."
        )
        return "warning" if allowed is None and missed <= STALE_AFTER else "stale", reason


@dataclass(frozen=True)
class Ledger:
    sources: list[_Source] = field(default_factory=list)
    fixed: list[Holding] = field(default_factory=list)  # today's mapping, or an unread source

    def on(self, as_of: date) -> tuple[Holding, ...]:
        """By book and series, so that the order of the rows changes nothing."""
        found: dict[tuple, Holding] = {}
        remarks = []
        for row in (*self.fixed, *(row for source in self.sources for row in source.on(as_of))):
            if not row.series:
                remarks.append(row)
            elif (
                first := found.setdefault(key := (row.book, row.series, row.terms, row.tags), row)
            ) is not row:
                reason = (
                    f"{row.where} repeats {first.where}: {row.series!r} is in "
                    f"{row.book or 'the positions'} twice. Delete one, or add them up in one row."
                )
                found[key] = replace(first, status="failed", reason=reason)
        try:
            require_few([row.book for row in (*found.values(), *remarks)])
        except InputError as error:
            return (Holding("", "", status="failed", reason=str(error)),)
        remarks += _near_twins({book for book, *_ in found})
        return tuple(sorted([*found.values(), *remarks], key=lambda row: (row.book, row.series)))

    def named_until(self, as_of: date) -> set[str]:
        """Every series that has been held."""
        files = (file for source in self.sources for file in source.files)
        return {row.series for row in self.fixed}.union(*(s.named_until(as_of) for s in files))


def _near_twins(books: set[str]) -> Iterator[Holding]:
    """A book that is typed in two ways is split in two, and its limit then sees only a part."""
    spellings = defaultdict(list)
    for book in sorted({name for held in books for name in lineage(held)}):
        parent, _, own = book.rpartition("/")
        spellings[parent, normalize("NFKC", own).casefold().rstrip(".")].append(book)
    for twins in (twins for twins in spellings.values() if len(twins) > 1 and all(twins)):
        reason = (
            f"{listing(twins)} count as separate books, each with its own figures and limits. "
            "If they are one, spell it one way."
        )
        yield from (Holding(book, "", 0.0, None, status="warning", reason=reason) for book in twins)


def mapped(positions: object) -> list[Holding]:
    """The holdings of a config's `positions`, if that is a mapping."""
    pairs = sorted(positions.items()) if isinstance(positions, dict) else []
    return [Holding("", name, amount) for name, amount in pairs]


def read_ledger(settings: Settings, folder: Path) -> tuple[Ledger, dict[str, list[str]]]:
    """With what the reader inferred, by source."""
    ledger, inferred = Ledger(fixed=mapped(settings.positions)), {}
    for source in () if isinstance(settings.positions, dict) else settings.positions:
        try:
            tables = list(read_tables(source.location(folder), source.read_options()))
            files = [_Positions(table, source) for table in tables]
        except VolfitError as error:
            book = book_name(source.book or "")
            ledger.fixed.append(Holding(book, "", status="failed", reason=str(error)))
            continue
        dates = {day for s in files if s.dates is not None for day in np.unique(s.dates).tolist()}
        ledger.sources.append(_Source(source, files, sorted(dates)))
        inferred[source.label] = [*dict.fromkeys(s for table in tables for s in table.inferred)]
    return ledger, inferred
