"""What is held, in which book, and what it gains in some scenarios."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from volfit.arrays import Array
from volfit.errors import InputError, SettingError, suggestion
from volfit.ingest import limits
from volfit.portfolios.currencies import major_unit
from volfit.portfolios.curves import Then
from volfit.portfolios.instruments.plain import Cash, Foreign, as_on
from volfit.portfolios.scenarios import Instrument, Scenarios, deltas
from volfit.portfolios.terms import Terms

TOTAL = "total"  # what users call the whole portfolio. Within the code its name is empty


class Unit(NamedTuple):
    """What a size of 1 comes to, and what describes it."""

    amount: float = 1.0
    exposure: float = 1.0
    currency: str | None = None
    tags: tuple[tuple[str, str], ...] = ()
    terms: Terms | None = None
    figures: tuple[tuple[str, Any], ...] = ()  # such as a bond's accrued interest


class Position(NamedTuple):
    book: str  # such as equities/europe; empty outside any book
    name: Any  # as the user gave it: a series, or a currency's code
    instrument: Instrument
    size: float  # times the instrument's P&L, it gives that in the base currency
    unit: Unit = Unit()

    @property
    def tags(self) -> dict[str, Any]:
        """The user's, with those that every position has."""
        unit, kind = self.unit, "cash" if isinstance(self.instrument, Cash) else "spot"
        if isinstance(self.instrument, Foreign) and isinstance(self.instrument.local, Cash):
            kind = "cash"
        usual = {"book": self.book, "series": self.name}
        usual["currency"] = unit.currency and major_unit(unit.currency)[0]
        usual["type"] = (unit.terms.type or "sensitivities") if unit.terms else kind
        return usual | dict(unit.tags)


def book_name(written: object) -> str:
    return "/".join(filter(None, (part.strip() for part in str(written).split("/"))))


def lineage(book: str) -> list[str]:
    """The whole portfolio, and each book from there down to this one."""
    parts = book.split("/") if book else []
    return ["/".join(parts[:depth]) for depth in range(len(parts) + 1)]


def members_of(books: Iterable[str]) -> dict[str, list[int]]:
    """Given each position's book, the places of those within each book. Parents come first."""
    own: dict[str, list[int]] = defaultdict(list)
    for place, book in enumerate(books):
        own[book].append(place)
    members: dict[str, list[int]] = {"": []}
    for book in sorted(own, key=lambda book: book.split("/")):
        for name in lineage(book):
            members.setdefault(name, []).extend(own[book])
    return {name: sorted(places) for name, places in members.items()}


def require_few(books: Sequence[str]) -> None:
    """Given each position's book. Refuse more than could be measured in good time."""
    distinct = set(books)
    limits.require_short(max(distinct, key=len, default=""), "The book's name")
    for limit, count, what in (
        (limits.POSITIONS, len(books), "positions"),
        (
            limits.BOOK_DEPTH,
            max((b.count("/") + 1 for b in distinct), default=0),
            "levels of books",
        ),
        (limits.BOOKS, len({name for book in distinct for name in lineage(book)}) - 1, "books"),
    ):
        if count > limit:
            raise InputError(f"There are {count:,} {what}, and the limit is {limit:,}. Merge some.")


def merged(positions: Iterable[Position]) -> list[Position]:
    sizes: dict[Position, float] = defaultdict(float)
    for position in positions:
        sizes[position._replace(size=0.0)] += position.size
    return [position._replace(size=size) for position, size in sizes.items()]


class Exposures:
    """Positions netted by instrument, and the series that move them.

    Both are sorted, so that the order in which positions are listed changes nothing.
    """

    def __init__(self, positions: Sequence[Position]) -> None:
        self.positions = positions
        self._places: dict[Instrument, list[int]] = defaultdict(list)
        for place in sorted(range(len(positions)), key=lambda place: str(positions[place].name)):
            _, _, instrument, size, _ = positions[place]
            if size and instrument.series:
                self._places[instrument].append(place)
        self.sizes = np.array([position.size for position in positions], float)
        self._net = {
            one: sum(positions[place].size for place in places)
            for one, places in self._places.items()
        }
        self.series = sorted({name for one in self._net for name in one.series}, key=str)

    @cached_property
    def members(self) -> dict[str, list[int]]:
        return members_of(position.book for position in self.positions)

    def within(self, book: str) -> "Exposures":
        """Those of a book, and of the books inside it."""
        if (name := "" if book == TOTAL else book_name(book)) not in self.members:
            raise SettingError(f"There is no book {book!r}.{suggestion(book, self.members)}")
        return Exposures([self.positions[place] for place in self.members[name]]) if name else self

    def on(self, then: Then) -> "Exposures":
        """As they would have stood on a past day: see `as_on`."""
        if not self.has_terms:
            return self
        past = {instrument: as_on(instrument, then) for instrument in self._places}
        moved = (
            p._replace(instrument=past.get(p.instrument, p.instrument)) for p in self.positions
        )
        return Exposures(list(moved))

    @cached_property
    def has_terms(self) -> bool:
        return any(position.unit.terms for position in self.positions)

    @cached_property
    def amounts(self) -> Array:
        return self.sizes * [position.unit.amount for position in self.positions] + 0.0

    @cached_property
    def exposures(self) -> Array:
        return self.sizes * [position.unit.exposure for position in self.positions] + 0.0

    @cached_property
    def index(self) -> pd.Index:
        """Of the positions: by series, or by book and series."""
        books, names, *_ = zip(*self.positions, strict=True)
        series = pd.Index(names, name="series", tupleize_cols=False)
        if not any(books):
            return series
        return pd.MultiIndex.from_arrays([books, series], names=["book", "series"])

    @cached_property
    def deltas(self) -> Array:
        """The gain on a small move of each series, per unit of that move."""
        found = dict.fromkeys(self.series, 0.0)
        for instrument, size in self._net.items():
            for name, delta in zip(instrument.series, deltas(instrument), strict=True):
                found[name] += size * delta
        return np.array(list(found.values()))

    def shares(self, volatilities: Array) -> Array:
        """Of the risk, by series, as if none hedged another."""
        risks = np.abs(self.deltas) * volatilities
        return risks / risks.sum() if risks.any() else np.ones(risks.size) / max(risks.size, 1)

    def total(self, scenarios: Scenarios) -> Array:
        """The P&L in each scenario."""
        total = np.zeros(scenarios.size)
        for instrument, size in self._net.items():
            total += size * scenarios.pnl(instrument)
        return total

    def pnl(self, scenarios: Scenarios, weights: Array | None = None) -> Array:
        """`[position, scenario]`; or each position's sum under each row of weights."""
        width = scenarios.size if weights is None else len(weights)
        found = np.zeros((len(self.positions), width))
        held = self._places
        each = map(scenarios.pnl, held) if weights is None else scenarios.weighted(held, weights)
        for pnl, places in zip(each, held.values(), strict=True):
            for place in places:
                found[place] = pnl
        found *= self.sizes[:, None]
        return np.add(found, 0.0, out=found)  # no negative zeros
