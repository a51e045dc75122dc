"""A row of the positions, as it is read, valued and stored."""

import datetime
from dataclasses import dataclass, field, replace
from typing import Annotated

from pydantic import Field

from volfit.portfolios.terms import SENSITIVITIES, Terms

FIGURES = "price", "accrued", "spread", "volatility"
_VALUED = *FIGURES, "currency", "rate", "value", "exposure", "kind", "fx", "note"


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
    price: float | None = None  # of a unit. A bond's is clean, and a forward's is the forward rate
    rate: float | None = None  # the base currency per unit of its own
    # In the base currency. A future's is its notional, and a level's the gain on a rise of one.
    value: float | None = None
    kind: str | None = None  # price, level or cash; or the type of its terms
    fx: str | None = None  # the series that carries its currency's risk
    terms: Terms | None = None  # of anything but a plain holding of its series
    tags: tuple[tuple[str, str], ...] = ()  # such as ("sector", "energy"), in order of name
    exposure: float | None = None  # in the base currency: what it is like holding outright
    accrued: float | None = None  # a bond's interest, per 100
    spread: float | None = None  # a bond's, over its curve, in basis points
    volatility: float | None = None  # an option's, in percent a year
    note: str | None = None  # what its valuation assumes
    # For messages. It is not stored, since a row that moves in its file is the same position.
    where: Annotated[str, Field(exclude=True)] = field(default="", compare=False)

    @property
    def instrument(self) -> tuple[str, str, str | None, float]:
        """Its series, kind and fx, and the market value of a `value` of 1 that the fx moves."""
        worth = (self.price or 0.0) if self.kind == "level" else 1.0
        return self.series, str(self.kind), self.fx, worth if self.fx else 1.0

    @property
    def label(self) -> str:
        return self.terms.label if self.terms else ""

    @property
    def is_empty(self) -> bool:
        if self.terms and self.quantity is None and not self.terms.type:
            return not (self.amount or any(map(self.terms.given.get, SENSITIVITIES)))
        return not (self.amount or self.quantity) and (self.amount, self.quantity) != (None, None)

    def unvalued(self) -> "Holding":
        if self.value is None:
            return self
        return replace(self, **dict.fromkeys(_VALUED))  # type: ignore[arg-type]
