"""A table of returns in Python, with exchange rates, as a portfolio's source of series."""

from collections.abc import Collection, Mapping
from datetime import date
from functools import cached_property, partial
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from volfit.columns import is_table
from volfit.errors import InputError, SettingError, listing, suggestion
from volfit.fitting import Model
from volfit.fitting.measuring import for_table
from volfit.fitting.observations import LARGEST_DECIMAL
from volfit.fitting.panel import as_frame
from volfit.fitting.specification.measures import Measures
from volfit.fitting.specification.series import as_series
from volfit.ingest import Quotes, check
from volfit.ingest.series.quotes import day_number, last_of
from volfit.options.curves import CurveOptions
from volfit.options.declaring import number, require
from volfit.options.groups import given_as
from volfit.portfolios.calendar import Daily
from volfit.portfolios.currencies import currency_code, is_pegged, value_in
from volfit.portfolios.marks import Listing, Marks
from volfit.portfolios.pairs import pair_of
from volfit.portfolios.valuation import Valuer

_FX_AND_PER = "Give `fx` and `per` together: each rate is units per one `per`."


class ReturnsTable:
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
        prices: Any = None,
        curves: Mapping[str, Any] | None = None,
        instruments: Mapping[str, Any] | None = None,
    ) -> None:
        frame = as_frame(returns)
        # A copy, so that a later what-if sees the returns that the portfolio saw.
        self._frame = pd.DataFrame(
            frame.to_numpy(copy=True), frame.index, frame.columns, copy=False
        )
        are_levels = frame.attrs.get("kind") == "level"
        self._levels = (
            {*frame.columns} if are_levels else {*(levels if is_list_like(levels) else [levels])}
        )
        codes = {name: currency_code(code) for name, code in dict(currencies or {}).items()}
        self.require([*self._levels, *codes])
        if currency is None and (codes or fx is not None):
            raise SettingError("Give `currency`, the one that the figures are to be in.")
        if (fx is None) != (per is None) and (fx is None or not len(fx)):
            raise SettingError(_FX_AND_PER)
        base, kinds = currency and currency_code(currency), dict.fromkeys(self._levels, "level")
        listings = {name: Listing(kinds.get(name, "log_return"), codes.get(name)) for name in frame}
        for name, given in _by_name(prices):
            if name in listings:
                kind, history = kinds.get(name, "price"), partial(self._quotes, name, given)
                listings[name] = Listing(kind, codes.get(name), history=history)
        self._values: dict[str, Quotes] = {}
        if base and fx is not None:
            per, columns = per and currency_code(per), as_frame(fx).items()
            pairs = (pair_of(str(c), as_series(r).dropna(), per) for c, r in columns)
            if not (rates := dict(filter(None, pairs))) and per is None:
                raise SettingError(_FX_AND_PER)
            for code in {*chain(*rates)} - {base}:
                if (quotes := value_in(base, code, rates, self._today)) is not None:
                    listings[quotes.name] = self._rate(quotes, window)
        asked = {name: given_as(CurveOptions, curve) for name, curve in (curves or {}).items()}
        is_dated = isinstance(frame.index, pd.DatetimeIndex) or prices is not None
        today = self._today if is_dated and frame.count().any() else None
        marks = Marks(base, listings, asked, today if isinstance(today, date) else None)
        self.valuer = Valuer(marks, instruments)

    def _quotes(self, name: Any, given: Any) -> Daily:
        """Up to the last day of the returns. From the latest alone, the returns lead back."""
        returns = Daily.of(self.returns(name))
        if isinstance(given, pd.Series):
            quotes = Daily.of(as_series(given).dropna()).until(day_number(self._today))
            if not quotes.days.size or quotes.days[-1] < returns.days[-1]:
                raise InputError(f"The prices of {name!r} end before its returns do.")
            return quotes
        latest = require(f"The price of {name!r}", given, number())
        since = returns.values.sum() - returns.values.cumsum()
        past = latest - since if name in self._levels else latest * np.exp(-since)
        return returns._replace(values=np.append(past[:-1], latest))

    def _rate(self, quotes: Quotes, window: int | None) -> Listing:
        self._values[quotes.name] = quotes
        latest = float(quotes.values[-1]) if quotes.values.size else np.nan
        if is_pegged(quotes, window, self._today):
            return Listing("peg", quote=latest)
        status = check(quotes, self._today, window).status
        return Listing("price", None, status, latest, partial(Daily.of, quotes.as_series()))

    def require(self, names: Collection[Any]) -> None:
        if absent := [str(name) for name in names if name not in self._frame.columns]:
            hint = suggestion(absent[0], map(str, self._frame.columns))
            raise SettingError(f"The returns have no column {listing(absent)}.{hint}")

    @cached_property
    def _today(self) -> Any:
        """The last day on which any series has a return."""
        counts = self._frame.count(axis=1)
        return last_of([Daily.of(as_series(counts[counts > 0])).quotes("", "level")])

    def is_stale(self, returns: pd.Series) -> bool:
        quotes = Daily.of(returns).quotes(str(returns.name), "log_return")
        is_late = last_of([quotes]) != self._today
        return is_late and any(f.status == "stale" for f in check(quotes, self._today).findings)

    def measures(
        self, names: Collection[Any], model: Model, realised: Any, events: Any, pool: Any
    ) -> list[Measures]:
        return for_table(self._frame, names, model, realised, events, pool)

    def returns(self, name: Any) -> pd.Series:
        if name in self._values:
            return check(self._values[name]).returns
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


def _by_name(prices: Any) -> Any:
    if prices is not None and not (is_table(prices) or hasattr(prices, "items")):
        raise SettingError("prices must be a table of quotes, or map each name to its latest.")
    return () if prices is None else (as_frame(prices) if is_table(prices) else prices).items()
