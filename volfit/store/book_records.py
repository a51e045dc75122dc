"""The records of a run's positions and limits. The rules of `volfit.store.records` hold here."""

from dataclasses import dataclass

from pydantic import TypeAdapter

from volfit.portfolios.valuation import Holding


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
