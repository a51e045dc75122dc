"""What the config's data says of the names in a file of holdings."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from datetime import date
from math import nan

from volfit.ingest import Quotes
from volfit.pipeline.books.rates import ExchangeRates
from volfit.portfolios.currencies import CODES, currency_code, major_unit


@dataclass(frozen=True)
class Universe:
    base: str | None = None
    series: Mapping[str, Quotes] = field(default_factory=dict)
    currencies: Mapping[str, str | None] = field(default_factory=dict)  # by series
    others: Collection[str] = ()  # curves, currencies and series that could not be read
    rates: ExchangeRates = field(default_factory=ExchangeRates)
    _worth: dict[tuple[str, date | None], float] = field(default_factory=dict, init=False)

    def __contains__(self, name: object) -> bool:
        return name in self.series or name in self.others

    def is_priced(self, name: str) -> bool:
        """Whether it is a security's own price or return, and no yield or curve."""
        return name in self.series and self.series[name].kind != "level"

    def is_level(self, name: str) -> bool:
        return name in self.series and not self.is_priced(name)

    def is_cash(self, name: str) -> bool:
        return name in CODES and name not in self.series

    def currency(self, name: str) -> str | None:
        if name not in self.series:
            return name if self.is_cash(name) else None
        code = self.currencies.get(name) or self.base
        return code and currency_code(code)

    def worth(self, code: str, day: date | None) -> float:
        """Of one unit, in the base currency. NaN without a rate."""
        currency, unit = major_unit(code)
        if self.base is None or currency == currency_code(self.base):
            return unit if self.base else nan
        if (currency, day) not in self._worth:
            quotes = self.rates.quotes(currency, currency_code(self.base), day)
            self._worth[currency, day] = quotes.values[-1] if quotes and quotes.values.size else nan
        return unit * float(self._worth[currency, day])

    def price(self, name: str, day: date | None) -> float:
        """NaN where it has none."""
        if self.is_cash(name):
            return 1.0
        if (quotes := self.series.get(name)) is None or quotes.kind != "price":
            return nan
        values = (quotes.until(day) if day else quotes).values
        return float(values[-1]) if values.size else nan
