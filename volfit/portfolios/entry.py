"""A portfolio from a table of returns."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from volfit.errors import InputError, SettingError, VolfitError, listing, suggestion
from volfit.fitting import Model, Regressor, fit_many
from volfit.fitting.observations import LARGEST_DECIMAL
from volfit.fitting.panel import as_frame
from volfit.fitting.specification.model import ModelLike
from volfit.fitting.specification.series import as_series
from volfit.options.declaring import require_count
from volfit.portfolios.factors import Factor
from volfit.portfolios.holdings import Portfolio, amounts_of


class ReturnsTable:
    """Returns by column, each on its own days, and which of them are changes in a level."""

    def __init__(self, returns: Any, levels: Any) -> None:
        frame = as_frame(returns)
        are_levels = frame.attrs.get("kind") == "level"
        # A copy, so that a later what-if sees the returns that the portfolio saw.
        self._frame = pd.DataFrame(
            frame.to_numpy(copy=True), frame.index, frame.columns, copy=False
        )
        self._levels = {*frame.columns} if are_levels else {*np.atleast_1d(levels).tolist()}
        self.require(self._levels)

    def require(self, names: Collection[Any]) -> None:
        if absent := [str(name) for name in names if name not in self._frame.columns]:
            hint = suggestion(absent[0], map(str, self._frame.columns))
            raise SettingError(f"The returns have no column {listing(absent)}.{hint}")

    def kind(self, name: Any) -> str:
        return "level" if name in self._levels else "log_return"

    def series(self, name: Any) -> pd.Series:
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
    positions: Mapping[Any, float],
    model: ModelLike = None,
    *,
    levels: Collection[Any] = (),
    window: int | None = None,
    mean_regressors: Sequence[Regressor] = (),
    variance_regressors: Sequence[Regressor] = (),
    **settings: Any,
) -> Portfolio:
    """Fit the series of some positions, for their risk together.

    Parameters
    ----------
    returns : DataFrame
        Decimal log returns with a column per series, and NaN on the days that it lacks.
    positions : mapping of name to amount
        Market values, negative when short. For a level, the money gained when it rises by
        one.
    model : Model, mapping or str, optional
        As for `fit`.
    levels : collection of names
        The columns that are changes in a yield or a spread.
    window : int, optional
        The latest returns of each series to fit on. Default: all.
    mean_regressors, variance_regressors : sequence of Regressor
    **settings
        Those of `Model`.

    Returns
    -------
    Portfolio
        With `.risk()`, `.scenarios()`, `.what_if()`, `.stress()` and `.margin()`.

    References
    ----------
    Barone-Adesi, Giannopoulos and Vosper (1999), Journal of Futures Markets 19(5).

    Examples
    --------
    >>> book = volfit.portfolio(returns, {"USD": 5e6, "GBP": -2e6}, vol="gjr", dist="t")
    >>> book.risk().contributions.columns.tolist()
    ['amount', 'var', 'es', 'filled']
    """
    table, fitted = ReturnsTable(returns, levels), Model.of(model, **settings)
    if window is not None:
        require_count("window", window)
    amounts = amounts_of(positions)
    table.require(amounts)

    def supply(names: Collection[Any]) -> dict[Any, Factor]:
        table.require(names)
        series = [table.series(name) for name in names]
        series = [one.iloc[-window:] for one in series] if window else series
        factors = {}
        fits = fit_many(series, fitted, mean_regressors, variance_regressors)
        for name, fit in zip(names, fits, strict=True):
            if isinstance(fit, VolfitError):
                raise fit
            factors[name] = Factor.of(fit.forecaster, table.kind(name))
        return factors

    return Portfolio(amounts, supply, table)
