"""A config's exchange rates, and from them a series for each foreign currency that is in use.

Such a series is checked, fitted and stored like any other, under a name such as `GBP in USD`.
"""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any

import pandas as pd

from volfit.config.positions import RateSource
from volfit.errors import SettingError
from volfit.ingest import Dataset, Quotes
from volfit.portfolios.currencies import currency_code, value_in


@dataclass(frozen=True)
class ExchangeRates:
    _rates: dict[tuple[str, str], pd.Series] = field(default_factory=dict)
    _remarks: dict[str, str] = field(default_factory=dict)
    _rules: dict[str, dict[str, Any]] = field(default_factory=dict)

    def add(self, source: RateSource, dataset: Dataset) -> None:
        for quotes in dataset.series.values():
            if (pair := (currency_code(quotes.name), source.per)) in self._rates:
                raise SettingError(
                    f"{source.label} and an earlier entry of `fx` both have {pair[0]} per "
                    f"{pair[1]}. Choose with `columns`."
                )
            self._rates[pair] = pd.Series(quotes.values, pd.Index(quotes.dates))
            self._remarks.setdefault(pair[0], quotes.remark)
            self._rules.setdefault(pair[0], source.rules())

    @property
    def codes(self) -> Collection[str]:
        return {code for pair in self._rates for code in pair}

    def rules(self, currency: str, base: str) -> dict[str, Any]:
        return self._rules.get(base, {}) | self._rules.get(currency, {})

    def quotes(self, currency: str, base: str, as_of: date) -> Quotes | None:
        """Of one unit's value in the base currency."""
        if (quotes := value_in(base, currency, self._rates)) is None:
            return None
        remark = self._remarks.get(currency) or self._remarks.get(base, "")
        return replace(quotes, remark=remark).until(as_of)
