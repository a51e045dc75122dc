"""What is held, in which book, and what it gains when its series and its currency move."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from volfit.arrays import Array
from volfit.errors import SettingError, suggestion

TOTAL = "total"  # what users call the whole portfolio. Within the code its name is empty


class Instrument(NamedTuple):
    series: Any
    kind: str = "price"  # any series of log returns; or "level"; or "cash", which has no series
    fx: Any = None  # the series of its currency's value, unless that is fixed
    worth: float = 1.0  # the market value of a size of 1, which is what the currency's move hits

    @property
    def factors(self) -> list[Any]:
        own = [] if self.kind == "cash" else [self.series]
        return own if self.fx is None else [*own, self.fx]


class Position(NamedTuple):
    book: str  # such as equities/europe; empty outside any book
    instrument: Instrument
    size: float  # in the base currency: a market value, or for a level the gain on a rise of one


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


def within(book: str, positions: Sequence[Position]) -> list[Position]:
    """Those of a book, and of the books inside it."""
    name = "" if book == TOTAL else book_name(book)
    inside = f"{name}/"
    found = [p for p in positions if not name or p.book == name or p.book.startswith(inside)]
    if name and not found:
        hint = suggestion(book, members_of(p.book for p in positions))
        raise SettingError(f"There is no book {book!r}.{hint}")
    return found


def merged(positions: Iterable[Position]) -> list[Position]:
    sizes: dict[tuple[str, Instrument], float] = defaultdict(float)
    for book, instrument, size in positions:
        sizes[book, instrument] += size
    return [Position(*key, size) for key, size in sizes.items()]


class Exposures:
    """Positions netted by instrument, and the series that move them: their factors.

    Both are sorted, so that the order in which positions are listed changes nothing.
    """

    def __init__(self, positions: Sequence[Position]) -> None:
        held = {p.instrument: None for p in positions if p.size and p.instrument.factors}
        self.instruments = sorted(held, key=lambda one: (str(one.series), one.worth))
        place = {instrument: i for i, instrument in enumerate(self.instruments)}
        self.of_position = np.array([place.get(p.instrument, -1) for p in positions], int)
        sizes = np.array([p.size for p in positions], float)
        self._position_sizes = np.where(self.of_position < 0, 0.0, sizes)
        self.sizes = np.bincount(self.of_position + 1, sizes, len(place) + 1)[1:]
        self.factors = sorted({name for one in held for name in one.factors}, key=str)
        row = {name: i for i, name in enumerate(self.factors)}
        self._own = np.array([-1 if i.kind == "cash" else row[i.series] for i in place], int)
        self._fx = np.array([-1 if i.fx is None else row[i.fx] for i in place], int)
        self._worth = np.array([i.worth for i in place], float)
        self._is_level = np.array([i.kind == "level" for i in place], bool)
        self.linear = self._by_factor(self.sizes)  # the gain on a small move of each factor

    def _by_factor(self, sizes: Array) -> Array:
        count = len(self.factors) + 1
        own = np.bincount(self._own + 1, sizes, count)
        return (own + np.bincount(self._fx + 1, sizes * self._worth, count))[1:]

    @cached_property
    def weights(self) -> Array:
        """How much each factor counts, which is never nothing for all of them."""
        return np.abs(self.linear) if self.linear.any() else np.ones(self.linear.size)

    def unit_pnl(self, moves: Array) -> Array:
        """`[instrument, scenario]` for a size of 1, from `moves[factor, scenario]`."""
        pnl = moves[self._own]
        np.expm1(pnl, out=pnl, where=~self._is_level[:, None] if self._is_level.any() else True)
        pnl[self._own < 0] = 0.0
        for fx in np.unique(self._fx[self._fx >= 0]):
            rows, change = np.flatnonzero(self._fx == fx), np.expm1(moves[fx])
            pnl[rows] = pnl[rows] * (1 + change) + self._worth[rows, None] * change
        return pnl

    def pnl(self, moves: Array) -> Array:
        """`[position, scenario]`."""
        return self.by_position(self.unit_pnl(moves))

    def total(self, unit_pnl: Array) -> Array:
        return np.einsum("i,ij->j", self.sizes, unit_pnl)

    def totals(self, pieces: Iterable[Array]) -> Array:
        """The P&L in each scenario, from pieces of `moves[factor, scenario]`."""
        return np.concatenate([self.total(self.unit_pnl(moves)) for moves in pieces])

    def by_position(self, per_unit: Array) -> Array:
        """Anything given by instrument for a size of 1, at each position's size."""
        padded = np.concatenate([per_unit, np.zeros((1, *per_unit.shape[1:]))])
        return (padded[self.of_position].T * self._position_sizes).T + 0.0
