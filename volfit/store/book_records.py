"""The records of a run's positions, and of where their risk lies.

The rules of `volfit.store.records` hold here.
"""

from dataclasses import dataclass
from datetime import date

from pydantic import TypeAdapter

from volfit.portfolios.holdings import Holding


@dataclass(frozen=True)
class Split:
    """A group's part in the one-day figures. Those with the same `by` add up to them."""

    by: str  # a tag, or currency, type or factor
    name: str
    var: float | None
    es: float | None
    share: float | None
    net: float | None = None  # exposure. A factor's is the gain on a return of 1
    gross: float | None = None


@dataclass(frozen=True)
class Hedge:
    """A trade in one series' own currency, and the one-day figures after it."""

    series: str
    amount: float | None
    var: float | None
    es: float | None
    volatility: float | None
    var_change: float | None
    # With a trade in each of the series at once.
    amount_together: float | None
    var_together: float | None
    es_together: float | None
    volatility_together: float | None


@dataclass(frozen=True)
class Cut:
    """A trade against one position that would, by itself, bring a limit back within."""

    book: str
    series: str
    instrument: str
    share: float  # of the position
    amount: float | None  # the trade, as the position is given: in its own currency, or in units
    quantity: float | None
    used: float  # of the limit, after it


@dataclass(frozen=True)
class Excess:
    """More on a limit that is breached."""

    book: str
    measure: str
    cuts: tuple[Cut, ...] = ()
    since: date | None = None  # the first of the runs in a row that have had it


@dataclass(frozen=True)
class KeyRate:
    book: str  # or "total"
    series: str
    dv01: float  # lost when that yield rises by a basis point


@dataclass(frozen=True)
class Breakdown:
    """A part that cannot be worked out fails it, and leaves the others."""

    status: str
    reason: str
    gross: float  # exposure
    net: float
    nav: float | None = None
    var_of_nav: float | None = None  # over one day
    tracking_error: float | None = None  # a year
    splits: tuple[Split, ...] = ()
    hedges: tuple[Hedge, ...] = ()  # best first
    key_rates: tuple[KeyRate, ...] = ()

    @property
    def splits_by(self) -> dict[str, list[Split]]:
        found: dict[str, list[Split]] = {}
        for split in self.splits:
            found.setdefault(split.by, []).append(split)
        return found


HOLDINGS_JSON = TypeAdapter(list[Holding])
