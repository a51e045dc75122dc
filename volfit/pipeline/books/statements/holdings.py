"""One row that is a position: its series, its size and its terms, each held to the row's others."""

import re
from contextlib import suppress
from datetime import date
from math import isclose
from typing import Any

import numpy as np

from volfit.arrays import Array
from volfit.config.positions import PositionSource
from volfit.errors import InputError, listing
from volfit.ingest import Table
from volfit.ingest.reading.numbers import is_missing, is_number
from volfit.pipeline.books.statements import terms as words
from volfit.pipeline.books.statements.columns import unused
from volfit.pipeline.books.statements.dating import spelt_as_dates
from volfit.pipeline.books.statements.instruments import InstrumentSizes
from volfit.pipeline.books.statements.sizes import Cells, Sizes, sign_in
from volfit.pipeline.books.statements.universe import Universe
from volfit.portfolios.currencies import CODES, currency_code
from volfit.portfolios.headers import SIZES, scale_of
from volfit.portfolios.positions import TOTAL, book_name
from volfit.portfolios.terms import SENSITIVITIES, Terms
from volfit.portfolios.valuation import Holding

_TERMS = ("multiplier", "strike", "coupon", "price", *SENSITIVITIES)
_NUMBERS = (*SIZES, *_TERMS, "value", "duration", "dividend")
_CASH = re.compile(r"cash|liquidity|liquidit[aä]t|kasse")
_AROUND_CASH = re.compile(
    rf"\b({_CASH.pattern}|balances?|and|other|equivalents?|investments?|money|market|sweep|account"
    r"|available|net|position|in|at|bank|total|us|dollars?)\b|[\W_]"
)
_CASH_TYPE = re.compile(r"money market|cash (collateral|equiv|and|&)", re.I)
_MONTH = r"\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]?\W{0,2}\d|\d/\d\d?/\d"
_DERIVATIVE = re.compile(rf"^(?=.*\b(put|call|fut|futures?)\b)(?=.*({_MONTH}))(?!.*%)", re.I)
_CLASS_HEADING = re.compile(r"\W*(futures|options|swaps|forwards)( contracts| positions)?\W*", re.I)


class Reader:
    """A table's cells, read once by column, from which any row makes a `Holding`."""

    def __init__(
        self,
        table: Table,
        columns: dict[str, list[str]],
        source: PositionSource,
        universe: Universe,
    ) -> None:
        self._table, self._source, self._universe = table, source, universe
        self._columns, self._clashes = columns, np.full(len(table), "", object)
        self.text: dict[str, Array] = {}
        self.numbers: dict[str, Array] = {}
        self._maturities = np.full(len(table), "NaT", "M8[D]")
        self._chosen = {role: self._read(role, each) for role, each in columns.items()}
        self._tags = {tag: table.text(tag) for tag in sorted(source.tags) if table.find(tag)}
        self._implied = table.numbers_or_infinity(c[0]) if (c := columns.get("implied")) else None
        rest = unused(table, source, (column for each in columns.values() for column in each))
        self._descriptions = {c: table.text(c) for c in rest if re.search("desc|name", c, re.I)}

    def _read(self, role: str, columns: list[str]) -> Array:
        """Each row's cell comes from the first of the columns that says something. Gives which."""
        text = np.array([self._table.text(column) for column in columns])
        if role not in (*_NUMBERS, "maturity"):
            self.text[role] = text[0]
            return np.zeros(text.shape[1], int)
        is_dates = role == "maturity"
        values = np.array([self._dates(c) if is_dates else self._numbers(role, c) for c in columns])
        says = ~np.isnat(values) if is_dates else np.nan_to_num(values) != 0
        chosen = (2 * says + (text != "")).argmax(axis=0)
        self.text[role], found = np.choose(chosen, text), np.choose(chosen, values)
        if is_dates:
            self._maturities = found
        else:
            self.numbers[role] = found
        if role != "quantity":  # of which a second may count lots, or what is on loan
            self._clashes[(says & (values != found)).any(axis=0)] = role
        return chosen

    def _numbers(self, role: str, column: str) -> Array:
        values = self._table.numbers_or_infinity(column, codes=False)
        labels, of_row = self._table.labels(column)
        if self._table.is_percent(column):
            is_percent = np.array(["%" in label for label in labels])[of_row]
            if role not in ("coupon", "dividend"):
                return np.where(is_percent, np.inf, values)
        return values * (scale_of(column) if role in (*SIZES, "value") else 1)

    def _dates(self, column: str) -> Array:
        """NaT for one that cannot be read, which matters only to a row that needs it."""
        dates, rows = np.full(len(self._table), "NaT", "M8[D]"), spelt_as_dates(self._table, column)
        self._why_no_date = "Write it as 2030-06-15."
        try:
            dates[rows] = self._table.only(np.flatnonzero(rows)).dates(column)
        except InputError as error:
            self._why_no_date = str(error)
        return dates

    def book(self, written: str) -> str:
        return book_name(f"{self._source.book or ''}/{written}")

    def holding(self, row: int, day: date | None, heading: str) -> Holding | None:
        """None for cash, where there are no currencies for it to be in."""
        written = {role: column[row] for role, column in self.text.items()}
        book, where = self.book(written.get("book", "")), self._table.where(row)
        cells: Cells = {role: cell for role, cell in written.items() if not is_missing(cell)}
        if (series := written["series"]) not in self._universe and "series" not in cells:
            series = ""
        try:
            if book.casefold() == TOTAL:
                raise InputError(f"{book!r} names all books together. Rename this one.")
            cells |= {role: float(self.numbers[role][row]) for role in cells.keys() & self.numbers}
            cells = {role: cell for role, cell in cells.items() if cell == cell}
            series, kind = self._named(row, series, cells, heading)
            if kind == "cash" and not series:
                return None
            terms = self._terms(row, series, kind, cells)
            for role in cells.keys() & {*SIZES, "multiplier", *(_TERMS if terms else ())}:
                if not abs(cells[role]) < 1e100:
                    raise InputError(f"the {role} {written[role][:60]!r} is not a plain number.")
            if terms and (role := self._clashes[row]):
                raise InputError(
                    f"{listing(self._columns[role])} each give the {role}, and differ. List the "
                    "one that is not it under `ignore_columns`."
                )
            sign = sign_in(cells, heading, kind)
            headers = {role: each[self._chosen[role][row]] for role, each in self._columns.items()}
            about = headers, self._source, self._universe
            if terms is None:
                self._require_no_derivative(row)
                money = written.get("amount", "")
                amount, quantity, currency = Sizes(*about).plain(series, cells, money, day)
            else:
                sizes = InstrumentSizes(*about)
                currency = sizes.convert(series, kind, cells, day)
                amount, quantity = sizes.held(kind, cells, terms, sign)
        except InputError as error:
            return Holding(
                book, series, None, None, day, "failed", f"{where}: {error}", where=where
            )
        if sign:
            amount, quantity = (size and sign * abs(size) for size in (amount, quantity))
        tags = tuple((tag, c[row]) for tag, c in self._tags.items() if c[row].strip("-"))
        stated = None if terms is None else Terms(kind, **terms)
        return Holding(
            book, series, amount, quantity, day,
            currency=currency, terms=stated, tags=tags, where=where,
        )  # fmt: skip

    def _named(self, row: int, series: str, cells: Cells, heading: str) -> tuple[str, str]:
        """The series and the type. For cash that is its currency, if there is any."""
        universe, rename = self._universe, self._source.rename or {}
        classes = cells.get("class", ""), heading if _CLASS_HEADING.fullmatch(heading) else ""
        kind = words.type_of(cells.get("type", ""), cells.get("right", ""), *classes)
        if kind == "bond" and words.is_unfixed(cells.get("coupon_type", "")):
            kind = f"{cells['coupon_type'].casefold()} bond"
        if (series := rename.get(series, series)) not in universe:
            if option := words.option_in(series):
                series, kind, terms = option
                cells |= {"multiplier": words.LISTED_MULTIPLIER} | cells | terms
            elif not kind and (code := self._cash(row, series, cells)) is not None:
                cells.pop("price", None)
                return code, "" if code else "cash"
        if kind and "underlying" in cells and (kind in words.OPTIONS or series not in universe):
            series = cells["underlying"]
        if not series:
            raise InputError("the position names no series. If it is none, list it under `skip`.")
        return rename.get(series, series), kind

    def _cash(self, row: int, series: str, cells: Cells) -> str | None:
        """Its currency; blank if the config has none; None if the row is not cash."""
        table = self._table
        labels = [series] if series else [table.text(column)[row] for column in table.columns]
        codes: list[str] = []
        for label in labels:
            rest = _AROUND_CASH.sub("", label.casefold().replace("_", " ")).upper()
            if re.fullmatch(r"u\.?s\.? dollars?", label, re.I):
                codes.append("USD" if self._universe.base else "")
            elif _CASH.search(label.casefold()) and (not rest or rest in CODES):
                codes.append(rest)
        is_typed = _CASH_TYPE.search(f"{cells.get('type')} {cells.get('class')}")
        if not codes and not (is_typed and cells.get("price", 1) in (1, 100)):
            return None
        named = max(codes, default="") or (series if series in CODES else "")
        return named or currency_code(cells.get("currency", "")) or self._universe.base or ""

    def _terms(self, row: int, series: str, kind: str, cells: Cells) -> dict[str, Any] | None:
        """None for a plain holding of its series."""
        terms = {role: cells[role] for role in (*_TERMS, "maturity") if role in cells}
        if kind in words.OPTIONS and "dividend" in cells:
            terms["dividend"] = cells["dividend"]
        if not kind and self._universe.is_level(series) and {"amount", "duration"} <= cells.keys():
            terms.setdefault("dv01", cells["amount"] * cells["duration"] * 1e-4)
        has_size = cells.keys() & {"amount", "quantity"}
        is_called_plain = not kind and has_size and cells.keys() & {"type", "class"}
        if not kind:  # an export fills what does not apply with zeros, and a share's delta with 1
            terms = {role: value for role, value in terms.items() if value or not has_size}
            if (is_called_plain or _restates(cells, terms)) and self._universe.is_priced(series):
                terms = {role: v for role, v in terms.items() if role not in SENSITIVITIES}
        # A bond with a price of its own in the data, or a fund of bonds, is held at its value.
        is_priced = self._universe.is_priced(series) and (not kind or words.is_bond(kind))
        is_cash = not kind and self._universe.is_cash(series)
        of_bond = ("coupon", "maturity") if is_priced and ("amount" in cells) else ()
        if (is_priced or not kind) and terms.keys() <= {"price", "multiplier", *of_bond}:
            if kind or terms.keys() & of_bond:
                cells.pop("quantity" if "amount" in cells else "", None)  # it may be a face value
            return None
        if is_cash and not terms.keys() - {"price", "multiplier", "coupon"}:
            return None
        if isinstance(written := terms.get("maturity"), str):
            terms["maturity"] = day = self._maturities[row].item()
            if day is None and kind != "future":  # whose month is often only a code
                raise InputError(f"the maturity {written[:60]!r} is no date. {self._why_no_date}")
            if day and day.year < 1980:  # 53 is 2053
                with suppress(ValueError):
                    terms["maturity"] = day.replace(year=day.year + 100)
        if written := cells.get("frequency"):
            if (frequency := words.frequency_of(written)) is None:
                raise InputError(f"the frequency {written[:60]!r} is no number of coupons a year.")
            terms["frequency"] = frequency
        if written := cells.get("implied"):
            assert self._implied is not None
            terms["implied"] = float(self._implied[row]) if is_number(written) else written
        if kind == "option":
            raise InputError("the option is neither a call nor a put. Say which under `type`.")
        return words.needed(kind, terms)

    def _require_no_derivative(self, row: int) -> None:
        """Some exports give an option its underlying's ticker, and the rest only in words."""
        for column, cells in self._descriptions.items():
            if _DERIVATIVE.search(cells[row]):
                raise InputError(
                    f"{cells[row][:60]!r} reads like a derivative. Give its `type` and terms, or "
                    f"list {column!r} under `ignore_columns`."
                )


def _restates(cells: Cells, terms: dict[str, Any]) -> bool:
    """Whether a delta is only the row's size again, as a risk system gives it for shares."""
    sizes = (cells[role] for role in ("quantity", "amount") if role in cells)
    is_delta_alone = terms.keys() - {"price"} == {"delta"}
    return is_delta_alone and any(isclose(terms["delta"], size, rel_tol=0.01) for size in sizes)
