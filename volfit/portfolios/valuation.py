"""From holdings as they are given to positions in the base currency, at the latest quotes."""

import datetime
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from math import inf, nan
from typing import Annotated, Any, NamedTuple

import pandas as pd
from pydantic import Field

from volfit.columns import as_pandas, is_table
from volfit.errors import InputError, SettingError, first_few, suggestion
from volfit.options.declaring import number, require
from volfit.portfolios.currencies import currency_code, fx_name, major_unit
from volfit.portfolios.instruments import instrument_of
from volfit.portfolios.positions import TOTAL, Position, book_name
from volfit.portfolios.terms import Terms

MOST_SUGGESTIONS = 20  # each searches all the names


@dataclass(frozen=True)
class Holding:
    """A row of the positions, with how it was valued.

    A run stores it. One without a series is about its book as a whole, or without a book about
    all. If it failed, any book within that may lack rows.
    """

    book: str
    series: str
    amount: float | None = None  # in the series' own currency
    quantity: float | None = None
    date: datetime.date | None = None  # None for positions that do not say which day they are for
    status: str = "ok"  # of the row itself, whatever its series' is
    reason: str = ""
    currency: str | None = None
    price: float | None = None  # that a quantity was valued at
    rate: float | None = None  # the base currency per unit of its own
    value: float | None = None  # in the base currency; for a level, the gain on a rise of one
    kind: str | None = None  # price, level or cash
    fx: str | None = None  # the series that carries its currency's risk
    terms: Terms | None = None  # of anything but a plain holding of its series
    tags: tuple[tuple[str, str], ...] = ()  # such as ("sector", "energy"), in order of name
    # For messages. It is not stored, since a row that moves in its file is the same position.
    where: Annotated[str, Field(exclude=True)] = field(default="", compare=False)

    @property
    def instrument(self) -> tuple[str, str, str | None, float]:
        """Its series, kind and fx, and the market value of a `value` of 1 that the fx moves."""
        worth = (self.price or 0.0) if self.kind == "level" else 1.0
        return self.series, str(self.kind), self.fx, worth if self.fx else 1.0

    def unvalued(self) -> "Holding":
        if self.value is None:
            return self
        return replace(self, currency=None, price=None, rate=None, value=None, kind=None, fx=None)


@dataclass(frozen=True)
class Valued:
    holding: Holding
    problem: str = ""

    @property
    def position(self) -> Position:
        """Of no size if the row holds nothing, or cannot be valued."""
        row = self.holding
        if row.value is None or self.problem:
            return Position(row.book, row.series, instrument_of(row.series, "cash"), 0.0)
        return Position(row.book, row.series, instrument_of(*row.instrument), row.value)


class Listing(NamedTuple):
    """What valuing a position takes of a series, or of a currency's value."""

    kind: str  # as its quotes'; or "peg", for a rate that carries no risk
    currency: str | None = None
    status: str = "ok"  # as far as it is known yet
    quote: float = nan  # the latest


class Valuer:
    """The same for Python, a run, a what-if and a backtest."""

    def __init__(self, base: str | None, listings: Mapping[Any, Listing]) -> None:
        self._base, self.listings, self._suggestions = base, listings, 0

    def positions(self, given: Any) -> list[Position]:
        """From any of the forms that `portfolio` takes."""
        rows = self.valued(holdings_of(given))
        if problems := [row.problem for row in rows if row.problem]:
            raise InputError(first_few(list(dict.fromkeys(problems))))
        return [row.position for row in rows]

    def valued(self, holdings: Iterable[Holding]) -> list[Valued]:
        return [self._valued(holding) for holding in holdings]

    def _valued(self, row: Holding) -> Valued:
        if row.status == "failed":
            return Valued(row, row.reason)
        if row.series == "":
            return Valued(row)
        try:
            return Valued(self._priced(row))
        except InputError as error:
            if not (row.amount or row.quantity):  # nothing is held, so nothing is missing
                return Valued(row)
            return Valued(row, f"{row.where}: {error}" if row.where else str(error))

    def _priced(self, row: Holding) -> Holding:
        own = self.listings.get(row.series) or self._cash(row.series)
        currency = own.currency or self._base
        if row.currency and (currency is None or row.currency != currency_code(currency)):
            raise InputError(
                f"The position is in {row.currency}, but the config has {row.series!r} in "
                f"{currency or 'no currency'}. An amount is in its series' own currency: mend the "
                "row, or set `currency` on the series and at the top of the config."
            )
        fx, rate = self._conversion(currency, row.series)
        if own.status == "failed":
            raise InputError(f"There are no figures for the position in {row.series!r}.")
        kind, price = own.kind if own.kind in ("level", "cash") else "price", None
        if row.quantity is not None and kind != "cash":
            if own.kind != kind:
                raise InputError(
                    f"{row.series!r} has returns and no price, so give an amount for it."
                )
            price = self._quote(row.series)
        size = row.quantity if row.amount is None else row.amount
        assert size is not None
        # Each unit of a level gains one as it rises by one, whatever its price.
        value = size * rate * (price if price and kind == "price" else 1.0)
        return replace(
            row, currency=currency, price=price, rate=rate, value=value, kind=kind, fx=fx
        )

    def _cash(self, name: Any) -> Listing:
        """A currency's code that is no series stands for money in that currency."""
        if self._base and (name == self._base or fx_name(name, self._base) in self.listings):
            return Listing("cash", name)
        self._suggestions += 1
        names = map(str, self.listings) if self._suggestions <= MOST_SUGGESTIONS else ()
        hint = suggestion(name, names)
        raise InputError(f"The data has no series for the position in {name!r}.{hint}")

    def _conversion(self, code: str | None, series: Any) -> tuple[str | None, float]:
        """The series that carries the currency's risk, if it has any, and the day's rate."""
        if code is None or self._base is None or code == self._base:
            return None, 1.0
        (currency, unit), base = major_unit(code), currency_code(self._base)
        if currency == base:
            return None, unit
        if (rate := self.listings.get(name := fx_name(currency, base))) is None:
            raise InputError(
                f"{series!r} is in {currency}, and `fx` has no rates that lead from {currency} to "
                f"{self._base}. Check the code, or add its rates."
            )
        if rate.status in ("stale", "failed"):
            raise InputError(
                f"There is no rate to convert {series!r} at: {name!r} is {rate.status}."
            )
        return None if rate.kind == "peg" else name, unit * self._quote(name)

    def _quote(self, name: Any) -> float:
        kind, _, _, quote = self.listings[name]
        if not (-inf if kind == "level" else 0) < quote < inf:
            raise InputError(f"{name!r} has no usable quote to value the position at.")
        return quote


def holdings_of(positions: Any, book: str = "", quantity: bool = False) -> list[Holding]:
    """From any of the forms that `portfolio` takes. They are amounts, unless a `quantity`."""
    return [
        Holding(within, series, None if quantity else size, size if quantity else None)
        for (within, series), size in _amounts(positions, "" if book == TOTAL else book).items()
    ]


def _amounts(positions: Any, book: str) -> dict[tuple[str, Any], float]:
    if is_table(positions):
        positions = as_pandas(positions)
        keys = [name for name in ("book", "series") if name in positions]
        if "series" not in keys or "amount" not in positions:
            raise SettingError("A table of positions needs the columns series and amount.")
        positions = positions.fillna({"book": ""}).set_index(keys)["amount"]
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
