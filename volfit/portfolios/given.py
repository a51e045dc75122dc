"""Positions as Python gives them: amounts by name, nested by book, or a table."""

from collections.abc import Iterator
from dataclasses import fields, replace
from datetime import date
from typing import Any

import pandas as pd

from volfit.columns import as_pandas, is_table
from volfit.errors import InputError, SettingError
from volfit.options.declaring import number, require
from volfit.portfolios.currencies import currency_code
from volfit.portfolios.headers import role_of, scale_of, sign_of
from volfit.portfolios.holdings import Holding
from volfit.portfolios.positions import TOTAL, book_name
from volfit.portfolios.terms import DECIMAL_COUPONS, SENSITIVITIES, Terms, look_like_decimals

_TERMS = [term.name for term in fields(Terms)]
_KNOWN = *_TERMS, "expiry", "series", "book", "amount", "quantity", "side", "date", "currency"
_NUMBER = number()
_SPELT_MANY_WAYS = "type side multiplier maturity strike coupon frequency implied dv01 currency"
_ONLY_IN_FILES = "face", "notional", "duration", "right", "underlying", "coupon_type", "counter"
_PLAIN = "equity", "stock", "etf", "cash", "spot"


def holdings_of(positions: Any, book: str = "", quantity: bool = False) -> list[Holding]:
    """From any of the forms that `portfolio` takes. They are amounts, unless a `quantity`."""
    book = "" if book == TOTAL else book
    if isinstance(positions, list) and all(isinstance(row, dict) for row in positions):
        positions = pd.DataFrame(positions)
    if is_table(positions):
        rows = list(_rows(as_pandas(positions), book))
    else:
        rows = [Holding(*key, size) for key, size in _amounts(positions, book).items()]
    if not quantity:
        return rows
    return [r if r.amount is None else replace(r, amount=None, quantity=r.amount) for r in rows]


def _amounts(positions: Any, book: str) -> dict[tuple[str, Any], float]:
    if not hasattr(positions, "items"):
        raise SettingError("positions must map each series' name to an amount.")
    is_by_book = isinstance(positions, pd.Series) and positions.index.nlevels == 2
    amounts: dict[tuple[str, Any], float] = {}
    for name, given in positions.items():
        if hasattr(given, "items"):
            found = _amounts(given, book_name(f"{book}/{name}"))
        else:
            key = (
                (book_name(f"{book}/{name[0]}"), name[1]) if is_by_book else (book_name(book), name)
            )
            found = {key: require(f"The position in {key[1]!r}", given, number())}
        for within, series in found.keys() & amounts.keys():
            raise InputError(f"The position in {series!r} is given twice in {within or TOTAL}.")
        amounts |= found
    return amounts


def _rows(table: pd.DataFrame, book: str) -> Iterator[Holding]:
    table = table.rename(columns=_name)
    for twice in table.columns[table.columns.duplicated()]:
        raise InputError(f"The positions have two columns {twice!r}.")
    if "series" not in table or not {*table} & {"amount", "quantity", *SENSITIVITIES}:
        raise SettingError("A table of positions needs the columns series and amount, or quantity.")
    if "date" in table and table["date"].nunique() > 1:
        raise InputError("The positions are of several dates. Give one day's.")
    if "coupon" in table and look_like_decimals(pd.to_numeric(table["coupon"], errors="coerce")):
        raise InputError(DECIMAL_COUPONS)
    for label, row in zip(table.index, table.to_dict("records"), strict=True):
        cells = {name: cell for name, cell in row.items() if not (pd.isna(cell) or cell == "")}
        cells["book"] = f"{book}/{cells.get('book', '')}"
        yield holding_of(cells, f"Row {label}")


def _name(header: Any) -> Any:
    """A column called Direction or PV01 must not pass for a tag."""
    if (name := str(header).strip().lower()) in _KNOWN:
        return name
    if (role := role_of(str(header))[0]) in _ONLY_IN_FILES or (role and scale_of(name) != 1):
        raise InputError(
            f"The positions' column {header!r} bears on what a row holds, and is not one of "
            f"{', '.join(_KNOWN)}. Give it as one of those, or drop it."
        )
    if role == "maturity" and "exp" in name:
        return "expiry"
    return role if role in _SPELT_MANY_WAYS.split() else header


def holding_of(cells: dict[Any, Any], where: str = "") -> Holding:
    """From the cells of a row that are not blank. One that has no other meaning is a tag."""
    if (series := cells.pop("series", None)) is None:
        raise InputError(f"{where} names no series.")

    def checked(name: str, check: Any = _NUMBER) -> Any:
        what = f"The {name if name != 'amount' else 'position'} in {series!r}"
        return None if name not in cells else require(what, cells.pop(name), check)

    if "expiry" in cells and cells.setdefault("maturity", day := cells.pop("expiry")) != day:
        raise InputError(f"The position in {series!r} has both a maturity and an expiry.")
    checks = {"type": _type, "maturity": _date, "frequency": _frequency, "implied": _implied}
    checks["coupon"] = lambda written: _NUMBER(_implied(written))
    given = {name: checked(name, checks.get(name, _NUMBER)) for name in _TERMS if name in cells}
    amount, quantity, terms = checked("amount"), checked("quantity"), Terms(**given)
    is_plain = terms.given.keys() <= {"price", "multiplier"}
    if is_plain and amount is None and quantity is None:
        raise InputError(f"The position in {series!r} must be a number, and is blank.")
    if is_plain and quantity is not None:
        quantity *= terms.multiplier or 1.0
    if amount is not None and quantity is not None:  # one says the other again
        amount, quantity = (amount, None) if is_plain or terms.type == "bond" else (None, quantity)
    if side := checked("side", _sign):
        if (side > 0 > (amount or quantity or 0)) or amount is quantity is None:
            raise InputError(
                f"The position in {series!r} has a side that its size does not agree with."
            )
        amount, quantity = (x and side * abs(x) for x in (amount, quantity))
    book, day = book_name(cells.pop("book", "")), checked("date", _date)
    row = Holding(book, series, amount, quantity, day, currency=checked("currency", currency_code))
    tags = tuple(sorted((str(name), str(cell)) for name, cell in cells.items()))
    return replace(row, terms=None if is_plain else terms, tags=tags, where=where)


def _type(written: Any) -> str:
    return "" if (name := str(written).strip().lower()) in _PLAIN else name


def _sign(written: Any) -> int:
    if not (sign := sign_of(str(written).strip())):
        raise ValueError(f"must be long or short; got {written!r}.")
    return sign


def _date(written: Any) -> date:
    try:
        return date.fromisoformat(str(written)[:10])
    except ValueError:
        raise ValueError(f"must be a date, such as 2030-06-15; got {written!r}.") from None


def _frequency(written: Any) -> int:
    return int(number("a whole number", float.is_integer)(written))


def _implied(written: Any) -> float | str:
    try:
        return float(str(written).removesuffix("%"))
    except ValueError:
        return str(written)
