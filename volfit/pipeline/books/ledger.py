"""The positions that hold on a date, from all of a config's sources, with their lots added up.

A faulty row is kept, with its line, so that it fails its own book on its own date and nothing else.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from math import fsum
from pathlib import Path
from unicodedata import normalize

from volfit.assessment.records import SourceReading
from volfit.config import Settings
from volfit.errors import InputError, VolfitError, listing
from volfit.flags import STATUSES
from volfit.pipeline.books.feeds import Source, read_source
from volfit.pipeline.books.statements.universe import Universe
from volfit.portfolios.positions import lineage, require_few
from volfit.portfolios.terms import SENSITIVITIES
from volfit.portfolios.valuation import Holding, Valued


@dataclass(frozen=True)
class Ledger:
    sources: list[Source] = field(default_factory=list)
    fixed: list[Holding] = field(default_factory=list)  # today's mapping

    def on(self, as_of: date) -> tuple[Holding, ...]:
        """By book and series, so that the order of the rows changes nothing."""
        found = [source.on(as_of)[0] for source in self.sources]
        rows = _added_up([*self.fixed, *(row for own in found for row in own), *_overlaps(found)])
        try:
            require_few([row.book for row in rows])
        except InputError as error:
            return (Holding("", "", status="failed", reason=str(error)),)
        rows += _near_twins({row.book for row in rows if row.series})
        return tuple(sorted(rows, key=lambda row: (row.book, row.series, *map(repr, _key(row)))))

    def after(self, readings: Iterable[SourceReading], with_books: bool) -> "Ledger":
        """Expecting the files that an earlier run read."""
        files = {each.source: each.positions.files for each in readings if each.positions}
        sources = [
            replace(s, expected=files.get(s.settings.label, {}), expects_books=with_books)
            for s in self.sources
        ]
        return replace(self, sources=sources)

    def readings(
        self, as_of: date, valued: Callable[[Sequence[Holding]], list[Valued]]
    ) -> Iterator[SourceReading]:
        """Each source's rows, reconciled with the positions that they make."""
        for source in self.sources:
            holdings, found = source.on(as_of)
            rows = valued([row for row in holdings if row.where])
            held = [row.holding for row in rows if not row.problem]
            positions = [row.holding for row in valued(_added_up(held))]
            values = [row.value or 0.0 for row in positions if row.kind != "level"]
            found = replace(
                found,
                held=len(held),
                refused=len(rows) - len(held),
                positions=len(positions),
                gross=fsum(map(abs, values)),
                net=fsum(values),
            )
            yield SourceReading(source.settings.label, source.inferred, found)

    def named_until(self, as_of: date) -> set[str]:
        """Every series that has been held."""
        tables = (rows for source in self.sources for file in source.files for rows in file.tables)
        return {row.series for row in self.fixed}.union(*(t.named_until(as_of) for t in tables))


def _key(row: Holding) -> tuple[object, ...]:
    """What lots of one position share, besides their book and series."""
    return row.terms, row.tags, row.amount is None, row.quantity is None, row.currency


def _added_up(rows: Iterable[Holding]) -> list[Holding]:
    lots, alone = defaultdict(list), []
    for row in rows:
        if row.series and row.status != "failed":
            lots[row.book, row.series, *_key(row)].append(row)
        else:
            alone.append(row)
    return [*alone, *(own[0] if len(own) == 1 else _sum(own) for own in lots.values())]


def _sum(lots: list[Holding]) -> Holding:
    """It has the status of the worst, and the date of the oldest."""
    row = max(lots, key=lambda lot: STATUSES.index(lot.status))
    amount = None if row.amount is None else fsum(lot.amount or 0 for lot in lots)
    quantity = None if row.quantity is None else fsum(lot.quantity or 0 for lot in lots)
    if (terms := row.terms) and not terms.type and quantity is None:  # they are the whole row's
        own = {name: getattr(terms, name) for name in SENSITIVITIES}
        terms = replace(terms, **{name: x and x * len(lots) for name, x in own.items()})
    day = min((lot.date for lot in lots if lot.date), default=None)
    return replace(row, amount=amount, quantity=quantity, terms=terms, date=day)


def _overlaps(sources: list[list[Holding]]) -> Iterator[Holding]:
    """A file that two sources both match would count twice."""
    seen: set[tuple[str, Holding]] = set()
    for rows in sources:
        own = [(row.where, row) for row in rows if row.series]
        if twice := next((row for where, row in own if (where, row) in seen), None):
            reason = f"{twice.where} is read by two entries of `positions`. Leave it to one."
            yield Holding(twice.book, "", status="failed", reason=reason)
        seen.update(own)


def _near_twins(books: set[str]) -> Iterator[Holding]:
    """A book that is typed in two ways is split in two, and its limit then sees only a part."""
    spellings = defaultdict(list)
    for book in sorted({name for held in books for name in lineage(held)}):
        parent, _, own = book.rpartition("/")
        spellings[parent, normalize("NFKC", own).casefold().rstrip(".")].append(book)
    for twins in (twins for twins in spellings.values() if len(twins) > 1 and all(twins)):
        reason = (
            f"{listing(twins)} count as separate books, each with its own figures and limits. "
            "If they are one, spell it one way."
        )
        yield from (Holding(book, "", 0.0, None, status="warning", reason=reason) for book in twins)


def mapped(positions: object) -> list[Holding]:
    """The holdings of a config's `positions`, if that is a mapping."""
    pairs = sorted(positions.items()) if isinstance(positions, dict) else []
    return [Holding("", name, amount) for name, amount in pairs]


def read_ledger(settings: Settings, folder: Path, universe: Universe) -> Ledger:
    ledger = Ledger(fixed=mapped(settings.positions))
    for source in () if isinstance(settings.positions, dict) else settings.positions:
        try:
            ledger.sources.append(read_source(source, folder, universe))
        except VolfitError as error:
            ledger.sources.append(Source(source, [], (), str(error)))
    return ledger
