"""One row that is a position: its series, its size and its terms, each held to the row's others."""

import re
from contextlib import suppress
from datetime import date
from math import copysign, inf, isclose, isnan, nan
from typing import Any

import numpy as np

from volfit.arrays import Array
from volfit.config.positions import PositionSource
from volfit.errors import InputError
from volfit.ingest import Table
from volfit.ingest.reading.numbers import is_missing, is_number
from volfit.pipeline.books.statements import terms as words
from volfit.pipeline.books.statements.columns import (
    SENSITIVITIES,
    SIGNS,
    SIZES,
    currency_of,
    is_market_value,
    scale_of,
)
from volfit.pipeline.books.statements.dating import spelt_as_dates
from volfit.pipeline.books.statements.universe import Universe
from volfit.portfolios.currencies import CODES, currency_code, major_unit
from volfit.portfolios.positions import TOTAL, book_name
from volfit.portfolios.terms import Terms
from volfit.portfolios.valuation import Holding

_TERMS = ("multiplier", "strike", "coupon", "price", *SENSITIVITIES)
_NUMBERS = (*SIZES, *_TERMS, "dividend")
_CASH = re.compile(r"cash|liquidity|liquidit[aä]t|kasse")
_AROUND_CASH = re.compile(
    rf"\b({_CASH.pattern}|balances?|and|other|equivalents?|investments?|money|market|sweep|account"
    r"|available|net|position|in|at|bank|total|us|dollars?)\b|[\W_]"
)
_CASH_TYPE = re.compile(r"money market|cash (collateral|equiv|and|&)", re.I)
_SHORT_HEADING = re.compile(r"\W*(short( positions?| sales?)?|.*sold short|written .*)\W*", re.I)
_CLASS_HEADING = re.compile(r"\W*(futures|options|swaps|forwards)( contracts| positions)?\W*", re.I)
_AGREEMENT = 0.1  # between a value and its quantity times a price, which may be of another hour

Cells = dict[str, Any]  # a row's filled cells, by role


class Reader:
    """A table's cells, read once by column, from which any row makes a `Holding`."""

    def __init__(
        self, table: Table, columns: dict[str, str], source: PositionSource, universe: Universe
    ) -> None:
        self._table, self._columns = table, columns
        self._source, self._universe = source, universe
        self.text = {role: table.text(column) for role, column in columns.items()}
        self.numbers = {role: self._numbers(role) for role in _NUMBERS if role in columns}
        self._tags = {tag: table.text(tag) for tag in sorted(source.tags) if table.find(tag)}
        self._implied = table.numbers_or_infinity(c) if (c := columns.get("implied")) else None
        self._maturities = self._dates(c) if (c := columns.get("maturity")) else None
        self._stated_in = currency_of(columns.get("amount", ""), universe.base)

    def _numbers(self, role: str) -> Array:
        column = self._columns[role]
        values = self._table.numbers_or_infinity(column, codes=False)
        labels, of_row = self._table.labels(column)
        if self._table.is_percent(column):
            is_percent = np.array(["%" in label for label in labels])[of_row]
            if role not in ("coupon", "dividend"):
                return np.where(is_percent, np.inf, values)
        return values * (scale_of(column) if role in SIZES else 1)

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
            sign = self._sign(cells, heading)
            if terms is None:
                amount, quantity, currency = self._plain(series, cells, day)
            else:
                amount, quantity = self._of_instrument(kind, cells, terms, sign)
                currency = cells.get("currency") and currency_code(cells["currency"])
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
            if _CASH.search(label.casefold()) and (not rest or rest in CODES):
                codes.append(rest)
        is_typed = _CASH_TYPE.search(f"{cells.get('type')} {cells.get('class')}")
        if not codes and not (is_typed and cells.get("price", 1) in (1, 100)):
            return None
        named = max(codes, default="") or (series if series in CODES else "")
        return named or currency_code(cells.get("currency", "")) or self._universe.base or ""

    def _terms(self, row: int, series: str, kind: str, cells: Cells) -> dict[str, Any] | None:
        """None for a plain holding of its series."""
        terms = {role: cells[role] for role in (*_TERMS, "maturity") if role in cells}
        has_size = cells.keys() & {"amount", "quantity"}
        is_called_plain = not kind and has_size and cells.keys() & {"type", "class"}
        if not kind:  # an export fills what does not apply with zeros, and a share's delta with 1
            terms = {role: value for role, value in terms.items() if value or not has_size}
            if is_called_plain and self._universe.is_priced(series):
                terms = {role: v for role, v in terms.items() if role not in SENSITIVITIES}
        # A bond with a price of its own in the data, or a fund of bonds, is held at its value.
        is_priced = self._universe.is_priced(series) and kind in ("", "bond", "frn", "convertible")
        is_cash = not kind and self._universe.is_cash(series)
        of_bond = ("coupon", "maturity") if is_priced and ("amount" in cells) else ()
        if (is_priced or not kind) and terms.keys() <= {"price", "multiplier", *of_bond}:
            if kind or terms.keys() & of_bond:
                cells.pop("quantity" if "amount" in cells else "", None)  # it may be a face value
            return None
        if is_cash and not terms.keys() - {"price", "multiplier", "coupon"}:
            return None
        if isinstance(written := terms.get("maturity"), str):
            assert self._maturities is not None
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
        if kind in words.OPTIONS and "dividend" in cells:
            terms["dividend"] = cells["dividend"]
        if kind == "option":
            raise InputError("the option is neither a call nor a put. Say which under `type`.")
        return words.needed(kind, terms)

    def _sign(self, cells: Cells, heading: str) -> int:
        """That the row's words give its size; 0 to leave it as it is written."""
        sizes = [
            cells[role] for role in ("quantity", "face", "amount", "notional") if cells.get(role)
        ]
        side, size = cells.get("side", ""), sizes[0] if sizes else cells.get("dv01", 0)
        if not side:
            return -1 if _SHORT_HEADING.fullmatch(heading) else 0
        if (sign := SIGNS.get(side.casefold())) is None or sign > 0 > size:
            raise InputError(
                f"the side {side[:60]!r} does not go with {size:,.10g}. "
                "Write long or short, or leave the sign to say it."
            )
        return sign

    def _plain(
        self, series: str, cells: Cells, day: date | None
    ) -> tuple[float | None, float | None, str | None]:
        """The amount or else the quantity, and the currency that the row says it is in."""
        source, universe = self._source, self._universe
        own, amount = universe.currency(series), cells.get("amount", cells.get("notional"))
        quantity = cells["quantity"] * cells.get("multiplier", 1) if "quantity" in cells else None
        said = currency_code(cells.get("currency", "")) or None
        if source.quantity_column and not source.amount_column and quantity is not None:
            amount = None
        if amount is None and quantity is None:
            raise InputError(
                "there is no amount or quantity. Write 0 for no position, or list the row under "
                "`skip`."
            )
        if amount == 0 and cells.get("notional"):
            raise InputError(
                f"the amount is 0, but the notional is {cells['notional']:,.10g}. Give the row a "
                "`type`, or list the column that is not the position under `ignore_columns`."
            )
        if amount is not None and quantity and (source.quantity_column or not source.amount_column):
            if not self._agree(series, amount, quantity, cells, day):
                amount = None
            elif quantity < 0 < amount:  # some exports sign only the quantity
                amount = -amount
        if amount is not None and (stated := self._stated_in) and own:
            rate = universe.worth(stated, day) / universe.worth(own, day)
            said, amount = (own, amount * rate) if 0 < rate < inf else (stated, amount)
        elif said and own and major_unit(said)[0] == major_unit(own)[0]:  # pounds, or pence
            said, amount = own, amount and amount * major_unit(said)[1] / major_unit(own)[1]
        elif amount is None and own and said == universe.base:  # the currency of the value alone
            said = None
        return amount, quantity if amount is None else None, said

    def _agree(
        self, series: str, amount: float, quantity: float, cells: Cells, day: date | None
    ) -> bool:
        """Whether the amount is the quantity's worth. False if it is so in another currency."""
        universe, stated = self._universe, cells.get("price", nan)
        prices = [p for p in (stated, universe.price(series, day)) if not isnan(p)]
        if universe.currency(series) not in (None, universe.base) and prices:
            is_local = not self._stated_in and isclose(
                abs(amount), abs(quantity * prices[0]), rel_tol=0.005
            )
            has_price = not isnan(universe.price(series, day))
            if has_price or is_local:
                # The file's price may be converted too, so the data's must bear it out.
                return is_local and isclose(prices[0], prices[-1], rel_tol=0.02)
        if (isnan(stated) and amount) or not universe.is_priced(series):
            return True
        if any(
            isclose(abs(amount), abs(quantity * p), rel_tol=_AGREEMENT, abs_tol=1) for p in prices
        ):
            return True
        raise InputError(
            f"the amount, {amount:,.10g}, is not the worth of the quantity, {quantity:,.10g}"
            + "".join(f" at {price:,.10g}" for price in prices[:1])
            + ". If it is a derivative, give its `type` and `multiplier`. If not, name only "
            "one of `amount_column` and `quantity_column`, to say which is the position."
        )

    def _of_instrument(
        self, kind: str, cells: Cells, terms: dict[str, Any], sign: int
    ) -> tuple[float | None, float | None]:
        """Its amount and quantity. A multiplier that the row only implies is added to the terms."""
        quantity, price = cells.get("quantity"), cells.get("price")
        is_value = is_market_value(self._columns.get("amount", ""))
        value = cells.get("amount") if is_value else None
        amount = cells.get("face", cells.get("notional", None if is_value else cells.get("amount")))
        if not kind:
            if sign < 0 and terms.keys() & {"delta", "gamma", "vega"}:
                raise InputError(
                    "a side does not say the signs of the sensitivities. Leave it out."
                )
            if "dv01" not in terms:
                return (amount if quantity is None else None), quantity
            terms["dv01"] = sign * abs(terms["dv01"]) if sign else terms["dv01"]
            terms.pop("price", None)
            return (amount if value is None else value), None
        if kind in ("future", *words.OPTIONS) and quantity is not None:
            worth = amount if kind == "future" else value
            if "multiplier" in terms or not quantity:
                return None, quantity
            if worth and price:
                terms["multiplier"] = _round(abs(worth / quantity / price))
            elif worth and kind == "future":
                return copysign(worth, min(quantity, worth)), None
            elif is_value:  # an export counts contracts
                raise InputError(
                    f"the {kind} has no `multiplier`, and its other cells do not tell."
                )
            return None, quantity
        if kind == "bond" and amount is None and quantity is not None:
            face = abs(value / price * 100) if value and price else nan
            if not isclose(face, abs(quantity), rel_tol=_AGREEMENT):
                raise InputError(
                    f"the bond's quantity, {quantity:,.10g}, may count bonds or their face value. "
                    "Give the face value in a column `face`."
                )
            return quantity, None
        if amount is None and quantity is None:
            if kind in ("future", "forward", "bond", *words.OPTIONS) or value is None:
                size = "face value" if kind == "bond" else "notional or quantity"
                raise InputError(f"the {kind} has no {size}, and its market value does not tell.")
            return value, None
        return amount, quantity if kind not in ("bond", "forward") or amount is None else None


def _round(multiplier: float) -> float:
    """Prices are rounded, and multipliers are round."""
    short = float(f"{multiplier:.3g}")
    return short if isclose(short, multiplier, rel_tol=2e-3) else multiplier
