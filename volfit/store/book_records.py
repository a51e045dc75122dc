"""The records of a run's positions and limits. The rules of `volfit.store.records` hold here."""

import datetime
from dataclasses import dataclass, field, replace
from typing import Annotated

from pydantic import Field, TypeAdapter


@dataclass(frozen=True)
class Holding:
    """A row of the positions, with how it was valued.

    One without a series is about its book as a whole, or without a book about all. If it failed,
    any book within that may lack rows.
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
class LimitUse:
    book: str  # or "total"
    measure: str  # var or es
    horizon: int
    limit: float
    figure: float | None
    used: float | None  # the figure over the limit
    status: str  # ok, breach, or unchecked where there is no figure
    reason: str = ""


HOLDINGS_JSON = TypeAdapter(list[Holding])
