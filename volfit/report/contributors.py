"""The positions of the portfolio, a book or a tag: their parts in the VaR, and their changes."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from math import isnan, nan
from typing import NamedTuple

from volfit.display import counted
from volfit.portfolios.holdings import Holding
from volfit.portfolios.positions import members_of
from volfit.store.records import PortfolioResult

_MOVERS = 5  # that are shown for their change, however small they are

Key = tuple[str, str, str]  # a position's book, series and instrument
Figures = list[float]  # its size, then VaR and ES at each horizon; NaN where withheld


class Contributor(NamedTuple):
    """Each change is since the run before."""

    book: str
    name: str
    instrument: str
    position: float
    position_change: float | None
    var: float
    var_change: float | None
    others: Figures  # the one-day ES, then any longer horizons' VaR and ES
    news: str = ""  # new or closed
    is_rest: bool = False  # all the smaller ones together


def tags_of(row: Holding) -> list[str]:
    return [f"{name}={value}" for name, value in row.tags if value]


class Holdings:
    def __init__(self, whole: PortfolioResult) -> None:
        self.whole, self.books = whole, {book.book: book for book in whole.every_book}
        self.members = members_of(row.book for row in whole.positions)
        spellings: dict[str, str] = {}
        self.tags: dict[str, list[int]] = defaultdict(list)  # the places of each one's positions
        for place, row in enumerate(whole.positions):
            for tag in tags_of(row):
                self.tags[spellings.setdefault(tag.casefold(), tag)].append(place)
        self._spellings = spellings

    def spelt(self, name: str) -> str:
        """A capital makes no other tag."""
        return name if name in self.books else self._spellings.get(name.casefold(), name)

    def figures(self, name: str) -> dict[Key, Figures]:
        """A book's positions in its own figures, and a tag's in the total's."""
        sums: dict[Key, Figures] = {}
        for key, own in self._figures(self.spelt(name)):
            if key[1]:
                old = sums.get(key)
                sums[key] = [a + b for a, b in zip(old, own, strict=True)] if old else own
        return sums

    def _figures(self, name: str) -> Iterator[tuple[Key, Figures]]:
        book, rows = self.books.get(name), self.whole.positions
        places = self.members.get(name, ()) if book else self.tags.get(name, ())
        if book and book.figures and not book.parts:
            yield from _stored(book) if name else self._of_total
        elif not book and self._of_total:
            yield from (self._of_total[place] for place in places)
        else:
            parts = book.parts if book and book.parts else [(None, None)] * len(places)
            for row, own in zip((rows[place] for place in places), parts, strict=True):
                yield (row.book, row.series, row.label), _numbers(row.value, *own)

    @cached_property
    def _of_total(self) -> list[tuple[Key, Figures]]:
        return list(_stored(self.whole))


def _stored(book: PortfolioResult) -> Iterator[tuple[Key, Figures]]:
    for parts in zip(*(figure.contributions for figure in book.figures), strict=True):
        first, risks = parts[0], (x for part in parts for x in (part.var, part.es))
        yield (first.book, first.series, first.instrument), _numbers(first.position, *risks)


def _numbers(*values: float | None) -> Figures:
    return [nan if value is None else value for value in values]


def ranked(name: str, now: Holdings, before: Holdings | None) -> list[Contributor]:
    """Largest first, with those that have been closed since."""
    today, then = now.figures(name), before.figures(name) if before else {}
    nothing, found = [0.0] * len(next(iter(today.values()), (0, 0, 0))), []
    for key in today | then:
        position, var, *others = today.get(key, nothing)
        old_position, old_var, *_ = then.get(key, nothing)
        changes = (position - old_position, var - old_var) if before else (None, None)
        news = "closed" if key not in today else "new" if before and key not in then else ""
        found.append(Contributor(*key, position, changes[0], var, changes[1], others, news))
    return sorted(found, key=lambda one: (-_size(one.var), -_size(one.position)))


def largest(every: list[Contributor], most: int) -> list[Contributor]:
    """With those that changed most, and then the others as one."""
    places = sorted(range(len(every)), key=lambda place: -_size(every[place].var_change))
    shown = {*range(most), *(p for p in places[:_MOVERS] if _size(every[p].var_change))}
    if len(rest := [one for place, one in enumerate(every) if place not in shown]) < 2:
        return every
    others = Contributor(
        "",
        counted(len(rest), "other"),
        "",
        nan,  # positions in prices and in levels have no sum
        None,
        sum(one.var for one in rest),
        None if rest[0].var_change is None else sum(one.var_change or 0 for one in rest),
        [sum(column) for column in zip(*(one.others for one in rest), strict=True)],
        is_rest=True,
    )
    return [*(one for place, one in enumerate(every) if place in shown), others]


def _size(value: float | None) -> float:
    return 0 if value is None or isnan(value) else abs(value)
