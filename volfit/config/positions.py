"""The sections on what is held: positions and exchange rates."""

from functools import cache
from typing import Annotated, Any

from pydantic import BeforeValidator, ConfigDict, Field, TypeAdapter

from volfit.config.fields import Name, OrOne
from volfit.config.sources import CheckRules, Currency, TableSource
from volfit.ingest.reading.numbers import is_number
from volfit.options.reading import ReadOptions

MAX_POSITION_SOURCES = 1000


class PositionSource(TableSource):
    """An entry of `positions`. A column that is not named is looked for under its usual names."""

    book: Name | None = None  # that all its rows belong in, or under
    date_column: Name | None = None
    book_column: Name | None = None
    series_column: Name | None = None
    amount_column: Name | None = None
    quantity_column: Name | None = None
    tags: Annotated[tuple[Name, ...], OrOne] = ()  # columns to group by
    stale_after: Annotated[int, Field(ge=0)] | None = None  # weekdays


class RateSource(CheckRules, TableSource):
    """An entry of `fx`: a column for each currency's code, in its units per one `per`."""

    per: Currency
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
    return sources.validate_python([{"path": e} if isinstance(e, str) else e for e in entries])


Positions = Annotated[dict[str, float] | tuple[PositionSource, ...], BeforeValidator(_positions)]
