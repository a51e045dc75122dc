"""The sections on what is held: positions and exchange rates."""

import re
from fnmatch import translate
from functools import cache, lru_cache
from typing import Annotated, Any

from pydantic import BeforeValidator, ConfigDict, Field, TypeAdapter

from volfit.config.fields import Name, OrOne
from volfit.config.sources import CheckRules, Currency, TableSource
from volfit.ingest.reading.numbers import is_number
from volfit.ingest.reading.table import lookup_key
from volfit.options.reading import ReadOptions

MAX_POSITION_SOURCES = 1000
Names = Annotated[tuple[Name, ...], OrOne, Field(max_length=10_000)]
_Texts = Annotated[tuple[Name, ...], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)]


class PositionSource(TableSource):
    """An entry of `positions`. A column that is not named is looked for under its usual names."""

    book: Name | None = None  # that all its rows belong in, or under
    date_column: Name | None = None
    book_column: Name | None = None
    series_column: Name | None = None
    amount_column: Name | None = None
    quantity_column: Name | None = None
    side_column: Name | None = None
    ignore_columns: Names | None = None
    tags: Names = ()  # columns to group by
    skip: _Texts | dict[Name, Names] | None = None  # a text of any cell, or texts by column
    skip_tables: Names | None = None  # a text of their headers
    all_tables: bool | None = None
    rename: dict[Name, Name] | None = None  # the file's symbols, to the data's
    closed: Names | None = None  # books and files that no longer report
    unterminated: bool | None = None  # its last line never has a line break
    stale_after: Annotated[int, Field(ge=0)] | None = None  # weekdays

    def named_columns(self) -> dict[str, str]:
        """By role."""
        roles = "date", "book", "series", "amount", "quantity", "side"
        return {role: name for role in roles if (name := getattr(self, f"{role}_column"))}

    def skips(self, cell: str, column: str) -> bool:
        if not isinstance(skip := self.skip, dict):
            return _matches(skip, cell)
        return any(lookup_key(c) == lookup_key(column) and _matches(skip[c], cell) for c in skip)

    def skips_table(self, header: str) -> bool:
        return _matches(self.skip_tables, header)

    def closes(self, *names: str) -> bool:
        return any(_matches(self.closed, name) for name in names)


def _matches(patterns: tuple[str, ...] | None, text: str) -> bool:
    """Whatever its case. A star stands for anything."""
    return bool(patterns and text and _compiled(patterns).match(text))


@lru_cache(maxsize=256)
def _compiled(patterns: tuple[str, ...]) -> re.Pattern[str]:
    literal = (re.sub(r"[\[?]", r"[\g<0>]", pattern) for pattern in patterns)
    return re.compile("|".join(map(translate, literal)), re.IGNORECASE)


class RateSource(CheckRules, TableSource):
    """An entry of `fx`: a column for each pair, or for each code in its units per one `per`."""

    per: Currency | None = None
    invert: bool | None = None  # all are quoted the other way round
    rename: dict[Name, Name] | None = None  # a header, to such as USD per EUR
    pegged: Annotated[tuple[Currency, ...], OrOne] | None = None  # their last rates hold for good
    columns: Annotated[tuple[Name, ...], OrOne] | None = None
    date_column: Name | None = None
    series_column: Name | None = None

    def read_options(self) -> ReadOptions:
        own = self.given(("columns", "date_column", "series_column"))
        return super().read_options().updated(kind="price", **own)


@cache
def _forms() -> tuple[TypeAdapter, TypeAdapter]:
    sources: Any = Annotated[tuple[PositionSource, ...], Field(max_length=MAX_POSITION_SOURCES)]
    amounts = TypeAdapter(dict[str, float], config=ConfigDict(allow_inf_nan=False))
    return amounts, TypeAdapter(sources)


def _positions(given: Any) -> Any:
    """Checked as the one form that it has, so that no message speaks of the other."""
    amounts, sources = _forms()
    if isinstance(given, dict):
        location = given.get("path", given.get("url"))
        if not isinstance(location, str) or is_number(location):  # PATH is also a ticker
            return amounts.validate_python(given)
        return (PositionSource.model_validate(given),)
    entries = given if isinstance(given, list | tuple) else [given]
    if any(isinstance(entry, dict) and "series" in entry for entry in entries):
        raise ValueError("takes amounts by name, or files. Put rows such as these in a CSV file")
    return sources.validate_python([{"path": e} if isinstance(e, str) else e for e in entries])


Positions = Annotated[dict[str, float] | tuple[PositionSource, ...], BeforeValidator(_positions)]
