"""A config's exchange rates, and from them a series for each foreign currency that is in use.

Such a series is checked, fitted and stored like any other, under a name such as `GBP in USD`.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any

import pandas as pd

from volfit.config.positions import RateSource
from volfit.errors import InputError, SettingError, listing
from volfit.flags import Flag
from volfit.ingest import Dataset, Quotes
from volfit.portfolios.currencies import is_pegged, last_move, route, value_in
from volfit.portfolios.pairs import pair_of


@dataclass(frozen=True)
class ExchangeRates:
    _rates: dict[tuple[str, str], pd.Series] = field(default_factory=dict)
    _remarks: dict[str, str] = field(default_factory=dict)
    _rules: dict[str, dict[str, Any]] = field(default_factory=dict)
    _pegged: set[str] = field(default_factory=set)
    problems: list[str] = field(default_factory=list)  # why a source or a column is not read

    def add(self, source: RateSource, dataset: Dataset) -> list[str]:
        """Returns how each column was read, where its header is more than a code."""
        read, unknown, pairs = [], [], {}
        self._pegged.update(source.pegged or ())
        for name, quotes in dataset.series.items():  # one that is upside down casts doubt on all
            rates, header = pd.Series(quotes.values, quotes.dates), (source.rename or {}).get(name)
            try:
                pairs[name] = pair_of(header or name, rates, source.per, source.invert)
            except InputError as error:
                self.problems.append(f"{source.label} is not read. {error}")
                return []
        for name, found in pairs.items():
            if found is None:
                unknown.append(name)
                continue
            if (pair := found[0]) in self._rates:
                raise SettingError(
                    f"{source.label} and an earlier entry of `fx` both have {pair[0]} per "
                    f"{pair[1]}. Choose with `columns`."
                )
            self._rates[pair] = found[1]
            for code in (code for code in pair if code != source.per):
                self._remarks[code] = self._remarks.get(code) or dataset.series[name].remark
                self._rules.setdefault(code, source.rules())
            read += [f"{name!r} is {pair[0]} per {pair[1]} (`rename`)."] * (name != pair[0])
        if unknown:
            self.problems.append(
                f"{source.label}: the headers {listing(unknown)} name no pair of currencies. Set "
                f"`per` if they are codes, or say what each is: `rename: {{{unknown[0]!r}: USD "
                "per EUR}`."
            )
        return read

    @property
    def codes(self) -> Collection[str]:
        return {code for pair in self._rates for code in pair}

    def rules(self, currency: str, base: str) -> dict[str, Any]:
        return self._rules.get(base, {}) | self._rules.get(currency, {})

    def quotes(self, currency: str, base: str, as_of: date | None) -> Quotes | None:
        """Of one unit's value in the base currency."""
        if (quotes := value_in(base, currency, self._rates, as_of, self._pegged)) is None:
            return None
        return replace(quotes, remark=self._remarks.get(currency) or self._remarks.get(base, ""))

    def is_pegged(self, quotes: Quotes, as_of: date, window: int | None, rules: Any) -> bool:
        return is_pegged(quotes, window, as_of, rules.get("stale_after"), self._pegged)

    def stopped(self, currency: str, base: str, as_of: date) -> Iterator[Flag]:
        """The rates behind a currency's value that no longer arrive or move."""
        for pair in route(base, currency, self._rates) or ():
            day = last_move(pair, self._rates[pair][: pd.Timestamp(as_of)])
            if day and not self._pegged & {*pair} and (as_of - day).days > 7:
                code = currency if currency in pair else pair[0]
                yield Flag(
                    "stopped_rate",
                    f"The rate of {pair[0]} per {pair[1]} stops or stands still after {day}, so "
                    f"{currency} has no current value in {base}. Check the feed. If it is fixed "
                    f"for good, add {code} to `pegged` on its entry of `fx`.",
                )
