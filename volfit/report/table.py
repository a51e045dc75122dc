"""The sortable table of series, as both reports describe it to table.html and table.js."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from volfit.report.formats import DASH, known
from volfit.report.page import link_to

PAGE = 100  # rows shown at first: laying out thousands would hold the page up
ZONES = ("green", "yellow", "red")


class Cell(NamedTuple):
    text: str = DASH
    order: float | None = None  # None for text, and for a dash
    badge: str = ""
    aside: str = ""


@dataclass(frozen=True)
class Column:
    title: str
    unit: str
    cell: Callable[[Any], Cell]  # from one row's record
    style: str = "figure"  # or text, note
    optional: bool = False  # left out if no row has a value


class Row(NamedTuple):
    name: str
    link: str
    tags: list[str]  # the filters that show it
    cells: Sequence[Cell]
    words: str = ""  # that a search finds it by, besides its cells


@dataclass(frozen=True)
class HtmlTable:
    columns: list[Column]
    rows: list[Row]
    filters: dict[str, tuple[str, int]]  # by tag: title and count
    page: int = PAGE


def table_of(
    records: Sequence[Any],
    columns: list[Column],
    filters: dict[str, Callable[[Any], object]],
    words: Callable[[Any], str] = lambda _: "",
) -> HtmlTable:
    """Each record has its name in `.series`. `filters` are by title."""
    cells = [list(map(column.cell, records)) for column in columns]
    blank = Cell()
    kept = [
        (column, own)
        for column, own in zip(columns, cells, strict=True)
        if not column.optional or any(cell != blank for cell in own)
    ]
    tags = {title: title.lower().replace(" ", "-") for title in filters}
    tagged = [[tags[title] for title, shows in filters.items() if shows(r)] for r in records]
    counts = {tag: (title, sum(tag in own for own in tagged)) for title, tag in tags.items()}
    by_row = zip(records, tagged, *(own for _, own in kept), strict=True)
    rows = [Row(one.series, link_to(one.series), own, row, words(one)) for one, own, *row in by_row]
    return HtmlTable([column for column, _ in kept], rows, counts)


def figure(value: float | None, shown: Callable[..., str], *details: object) -> Cell:
    return Cell(shown(value, *details), value) if known(value) else Cell()


def traffic_light(zone: object, aside: str = "") -> Cell:
    if zone not in ZONES:
        return Cell()
    return Cell(str(zone), ZONES.index(zone), str(zone), aside)
