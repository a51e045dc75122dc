"""A portfolio from a table of returns."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from volfit.columns import as_pandas, is_table
from volfit.errors import InputError, SettingError, VolfitError, listing, suggestion
from volfit.fitting import Model, Regressor, fit_many
from volfit.fitting.measuring import for_table
from volfit.fitting.observations import LARGEST_DECIMAL
from volfit.fitting.panel import as_frame
from volfit.fitting.specification.measures import Measures
from volfit.fitting.specification.model import ModelLike
from volfit.fitting.specification.series import as_series
from volfit.options.declaring import number, require, require_count
from volfit.portfolios.currencies import currency_code, fx_name, major_unit, value_in
from volfit.portfolios.factors import Factor, return_days
from volfit.portfolios.holdings import Market, Portfolio
from volfit.portfolios.positions import TOTAL, Instrument, Position, book_name

_OLDEST_RATE = 7  # days before the last return


def amounts_of(positions: Any, book: str = "") -> dict[tuple[str, Any], float]:
    """By book and series, from any of the forms that `portfolio` takes."""
    if is_table(positions):
        positions = as_pandas(positions)
        keys = [name for name in ("book", "series") if name in positions]
        if "series" not in keys or "amount" not in positions:
            raise SettingError("A table of positions needs the columns series and amount.")
        positions = positions.fillna({"book": ""}).set_index(keys)["amount"]
    if not hasattr(positions, "items"):
        raise SettingError("positions must map each series' name to an amount.")
    is_by_book = isinstance(positions, pd.Series) and positions.index.nlevels == 2
    amounts: dict[tuple[str, Any], float] = {}
    for name, given in positions.items():
        if hasattr(given, "items"):
            found = amounts_of(given, book_name(f"{book}/{name}"))
        else:
            key = (
                (book_name(f"{book}/{name[0]}"), name[1]) if is_by_book else (book_name(book), name)
            )
            found = {key: require(f"The position in {key[1]!r}", given, number())}
        for within, series in found.keys() & amounts.keys():
            raise InputError(f"The position in {series!r} is given twice in {within or TOTAL}.")
        amounts |= found
    return amounts


class ReturnsTable:
    """Returns by column, each on its own days; which are changes in a level; and their currencies.

    A foreign currency's value is one more series.
    """

    def __init__(
        self,
        returns: Any,
        levels: Any,
        currency: str | None = None,
        currencies: Mapping[Any, str] | None = None,
        fx: pd.DataFrame | None = None,
        per: str | None = None,
    ) -> None:
        frame = as_frame(returns)
        are_levels = frame.attrs.get("kind") == "level"
        # A copy, so that a later what-if sees the returns that the portfolio saw.
        self._frame = pd.DataFrame(
            frame.to_numpy(copy=True), frame.index, frame.columns, copy=False
        )
        self._levels = {*frame.columns} if are_levels else {*np.atleast_1d(levels).tolist()}
        self._currencies = {name: currency_code(c) for name, c in dict(currencies or {}).items()}
        self.require([*self._levels, *self._currencies])
        if currency is None and (self._currencies or fx is not None):
            raise SettingError("Give `currency`, the one that the figures are to be in.")
        if (fx is None) != (per is None):
            raise SettingError("Give `fx` and `per` together: each rate is units per one `per`.")
        self._base = currency and currency_code(currency)
        columns = () if fx is None else as_frame(fx).items()
        self._rates = {
            (currency_code(code), currency_code(per)): as_series(rate).dropna()
            for code, rate in columns
        }
        self._values: dict[str, pd.Series] = {}

    def require(self, names: Collection[Any]) -> None:
        if absent := [str(name) for name in names if name not in self._frame.columns]:
            hint = suggestion(absent[0], map(str, self._frame.columns))
            raise SettingError(f"The returns have no column {listing(absent)}.{hint}")

    def positions(self, given: Any) -> list[Position]:
        """In the base currency, at the latest rates. A currency's own code stands for cash."""
        amounts, columns = amounts_of(given), set(self._frame.columns)
        cash = {self._base, *(code for pair in self._rates for code in pair)} - {None} - columns
        self.require([name for _, name in amounts if name not in cash])
        found = []
        for (book, name), amount in amounts.items():
            fx, rate = self._conversion(name if name in cash else self._currencies.get(name))
            kind = "cash" if name in cash else "level" if name in self._levels else "price"
            instrument = Instrument(name, kind, fx, 0.0 if kind == "level" else 1.0)
            found.append(Position(book, instrument, amount * rate))
        return found

    def _conversion(self, code: str | None) -> tuple[str | None, float]:
        if code is None or self._base is None:
            return None, 1.0
        currency, unit = major_unit(code)
        if currency == self._base:
            return None, unit
        if (name := fx_name(currency, self._base)) not in self._values:
            self._values[name] = self._value_of(currency, self._base)
        values = self._values[name].to_numpy()
        return name if np.ptp(values) else None, unit * values[-1]

    def _value_of(self, currency: str, base: str) -> pd.Series:
        if (value := value_in(base, currency, self._rates)) is None:
            raise InputError(f"`fx` has no rates that lead from {currency} to {base}.")
        last = return_days(self._frame.index).max()
        value = value[return_days(value.index) <= last]
        if value.empty or return_days(value.index)[-1] < last - _OLDEST_RATE:
            raise InputError(f"`fx` has no rate of {currency} for the returns' last week.")
        if not (np.isfinite(value) & (value > 0)).all():
            raise InputError(f"`fx` must hold rates, and those of {currency} are not all positive.")
        return value

    def measures(self, names: Collection[Any], model: Model, realised: Any) -> list[Measures]:
        return for_table(self._frame, names, model, realised)

    def kind(self, name: Any) -> str:
        return "level" if name in self._levels else "log_return"

    def series(self, name: Any) -> pd.Series:
        if name in self._values:
            return np.log(self._values[name]).diff().iloc[1:].rename(name)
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


def portfolio(
    returns: Any,
    positions: Any,
    model: ModelLike = None,
    *,
    levels: Collection[Any] = (),
    currency: str | None = None,
    currencies: Mapping[Any, str] | None = None,
    fx: pd.DataFrame | None = None,
    per: str | None = None,
    window: int | None = None,
    realised: Any = None,
    mean_regressors: Sequence[Regressor] = (),
    variance_regressors: Sequence[Regressor] = (),
    **settings: Any,
) -> Portfolio:
    """Fit the series of some positions, for their risk together.

    Parameters
    ----------
    returns : DataFrame
        Decimal log returns with a column per series, and NaN on the days that it lacks.
    positions : mapping of name to amount, or DataFrame
        Market values in each series' own currency, negative when short. For a level, the
        money gained when it rises by one. For books, nest the mappings, or give a table with
        the columns book, series and amount.
    model : Model, mapping or str, optional
        As for `fit`.
    levels : collection of names
        The columns that are changes in a yield or a spread.
    currency : str, optional
        The base currency, which all figures are in.
    currencies : mapping of name to code, optional
        Those of the series that are in another currency.
    fx : DataFrame, optional
        Rates, not returns: a column for each currency's code, in units per one `per`.
    per : str, optional
    window : int, optional
        The latest returns of each series to fit on. Default: all.
    realised : DataFrame, optional
        Each day's variance, as for `fit`, with a column for each series that has one.
    mean_regressors, variance_regressors : sequence of Regressor
    **settings
        Those of `Model`.

    Returns
    -------
    Portfolio
        With `.risk()`, `.by_book()`, `.scenarios()`, `.what_if()`, `.stress()` and `.margin()`.

    References
    ----------
    Barone-Adesi, Giannopoulos and Vosper (1999), Journal of Futures Markets 19(5).

    Examples
    --------
    >>> book = volfit.portfolio(returns, {"USD": 5e6, "GBP": -2e6}, vol="gjr", dist="t")
    >>> book.risk().contributions.columns.tolist()
    ['amount', 'var', 'es', 'filled']
    """
    table = ReturnsTable(returns, levels, currency, currencies, fx, per)
    fitted = Model.of(model, **settings)
    if window is not None:
        require_count("window", window)

    def supply(names: Collection[Any]) -> dict[Any, Factor]:
        series = [table.series(name) for name in names]
        series = [one.iloc[-window:] for one in series] if window else series
        factors = {}
        measures = table.measures(names, fitted, realised)
        fits = fit_many(series, fitted, mean_regressors, variance_regressors, measures)
        for name, fit in zip(names, fits, strict=True):
            if isinstance(fit, VolfitError):
                raise fit
            factors[name] = Factor.of(fit.forecaster, table.kind(name))
        return factors

    return Portfolio(table.positions(positions), Market(supply, table, table.positions))
