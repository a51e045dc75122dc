"""What the config's data says of the names in a file of holdings."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from datetime import date
from math import nan

from volfit.ingest import Quotes


@dataclass(frozen=True)
class Universe:
    base: str | None = None
    series: Mapping[str, Quotes] = field(default_factory=dict)
    currencies: Mapping[str, str | None] = field(default_factory=dict)  # by series
    others: Collection[str] = ()  # curves, currencies and series that could not be read

    def __contains__(self, name: object) -> bool:
        return name in self.series or name in self.others

    def is_priced(self, name: str) -> bool:
        """Whether it is a security's own price or return, and no yield or curve."""
        return name in self.series and self.series[name].kind != "level"

    def currency(self, name: str) -> str | None:
        return (self.currencies.get(name) or self.base) if name in self.series else None

    def price(self, name: str, day: date | None) -> float:
        """NaN where it has none."""
        if (quotes := self.series.get(name)) is None or quotes.kind != "price":
            return nan
        values = (quotes.until(day) if day else quotes).values
        return float(values[-1]) if values.size else nan
