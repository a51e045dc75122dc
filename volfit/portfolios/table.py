"""A table of returns in Python, with exchange rates, as a portfolio's source of series."""

from collections.abc import Collection, Mapping
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from volfit.errors import InputError, SettingError, listing, suggestion
from volfit.fitting import Model
from volfit.fitting.measuring import for_table
from volfit.fitting.observations import LARGEST_DECIMAL
from volfit.fitting.panel import as_frame
from volfit.fitting.specification.measures import Measures
from volfit.fitting.specification.series import as_series
from volfit.ingest import Quotes, check
from volfit.portfolios.calendar import Daily
from volfit.portfolios.currencies import currency_code, fx_name, is_pegged, value_in
from volfit.portfolios.market import Source
from volfit.portfolios.valuation import Listing


class ReturnsTable(Source):
    """A foreign currency's value is one more series, which is checked as a run checks it."""

    def __init__(
        self,
        returns: Any,
        levels: Any,
        currency: str | None,
        currencies: Mapping[Any, str] | None,
        fx: pd.DataFrame | None,
        per: str | None,
        window: int | None,
    ) -> None:
        frame = as_frame(returns)
        super().__init__(currency and currency_code(currency), {*frame.columns})
        # A copy, so that a later what-if sees the returns that the portfolio saw.
        self._frame = pd.DataFrame(
            frame.to_numpy(copy=True), frame.index, frame.columns, copy=False
        )
        are_levels = frame.attrs.get("kind") == "level"
        self._levels = self._names if are_levels else {*np.atleast_1d(levels).tolist()}
        self._currencies = {name: currency_code(c) for name, c in dict(currencies or {}).items()}
        self.require([*self._levels, *self._currencies])
        if currency is None and (self._currencies or fx is not None):
            raise SettingError("Give `currency`, the one that the figures are to be in.")
        if (fx is None) != (per is None):
            raise SettingError("Give `fx` and `per` together: each rate is units per one `per`.")
        self._rates = {
            (currency_code(code), currency_code(per)): as_series(rate).dropna()
            for code, rate in (() if fx is None else as_frame(fx).items())
        }
        self._window, self._values = window, dict[str, tuple[Quotes, Listing]]()

    def require(self, names: Collection[Any]) -> None:
        if absent := [str(name) for name in names if name not in self._names]:
            hint = suggestion(absent[0], map(str, self._names))
            raise SettingError(f"The returns have no column {listing(absent)}.{hint}")

    def listing(self, name: Any) -> Listing | None:
        if name in self._values:
            return self._values[name][1]
        if name not in self._names and (name == self._base or name in chain(*self._rates)):
            return None
        self.require([name])
        return Listing(
            "level" if name in self._levels else "log_return", self._currencies.get(name)
        )

    def rate(self, currency: str, base: str) -> Listing | None:
        if (name := fx_name(currency, base)) not in self._values:
            if (quotes := value_in(base, currency, self._rates)) is None:
                return None
            quotes = quotes.until(self._today)
            found = Listing("peg") if is_pegged(quotes, self._window) else Listing("price")
            status = (
                "ok" if found.kind == "peg" else check(quotes, self._today, self._window).status
            )
            self._values[name] = quotes, found._replace(status=status)
        return self._values[name][1]

    def last_quote(self, name: Any) -> float:
        return float(self._values[name][0].values[-1])

    @cached_property
    def _last_row(self) -> pd.Series:
        """Of the last day on which any series has a return."""
        places = pd.Series(np.arange(len(self._frame)), self._frame.index, float)
        traded = as_series(places[self._frame.notna().any(axis=1).to_numpy()])
        return self._frame.iloc[int(traded.iloc[-1])].rename(traded.index[-1])

    @property
    def _today(self) -> Any:
        day = self._last_row.name
        return day.date() if isinstance(day, pd.Timestamp) else int(day)

    def is_stale(self, name: Any) -> bool:
        if name in self._values or not np.isnan(self._last_row[name]):
            return False
        quotes = Daily.of(self.returns(name)).quotes(str(name), "log_return")
        return any(finding.status == "stale" for finding in check(quotes, self._today).findings)

    def measures(self, names: Collection[Any], model: Model, realised: Any) -> list[Measures]:
        return for_table(self._frame, names, model, realised)

    def returns(self, name: Any) -> pd.Series:
        if name in self._values:
            return check(self._values[name][0]).returns
        self.require([name])
        series = as_series(self._frame[name])
        series = series.dropna() if np.isnan(series.values).any() else series
        is_large = np.abs(series.values[-250:]) > LARGEST_DECIMAL
        if name not in self._levels and 2 * np.count_nonzero(is_large) > is_large.size:
            raise InputError(
                f"{name!r} is too large to be decimal log returns, which amounts of money need. If "
                "it is in percent, divide it by 100; if it is a yield, list it in `levels`."
            )
        return series
