"""How a source's rows became a date's positions. The rules of `records` hold here."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from volfit.errors import listing


@dataclass(frozen=True)
class Skipped:
    rule: str
    count: int
    rows: tuple[str, ...]  # the first few, each by its line and first words


@dataclass(frozen=True)
class Reconciliation:
    """`rows` is the sum of those held, refused and skipped. Headers and blank lines are no rows."""

    rows: int
    held: int
    refused: int
    skipped: tuple[Skipped, ...]
    positions: int  # that the rows held make, once lots are added up
    used: dict[str, str]  # each column's role
    ignored: tuple[str, ...]
    gross: float = 0.0  # in the base currency
    net: float = 0.0
    # Each file of a glob that is expected, without any date in its name, and its books.
    files: dict[str, tuple[str, ...]] = field(default_factory=dict)

    def details(self) -> Iterator[str]:
        yield f"Columns used: {', '.join(f'{c!r} ({role})' for c, role in self.used.items())}."
        if self.ignored:
            yield f"Columns ignored: {listing(self.ignored, 100)}."
        for each in self.skipped:
            more = f"; and {n:,} more" if (n := each.count - len(each.rows)) else ""
            yield f"Left out as {each.rule}: {'; '.join(each.rows)}{more}."
