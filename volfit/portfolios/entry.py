"""A portfolio from a table of returns."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import pandas as pd

from volfit.errors import InputError, SettingError, VolfitError
from volfit.fitting import Model, Regressor, fit_many
from volfit.fitting.specification.model import ModelLike
from volfit.forecasting import Forecaster
from volfit.options.declaring import require_count
from volfit.portfolios.market import Market
from volfit.portfolios.result import Portfolio
from volfit.portfolios.table import ReturnsTable

Estimator = Callable[[pd.Series], Forecaster]


def portfolio(
    returns: Any,
    positions: Any,
    model: ModelLike | Estimator = None,
    *,
    levels: Collection[Any] = (),
    currency: str | None = None,
    currencies: Mapping[Any, str] | None = None,
    fx: pd.DataFrame | None = None,
    per: str | None = None,
    window: int | None = None,
    forecasters: Mapping[Any, Forecaster] | None = None,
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
    model : Model, mapping, str or callable, optional
        As for `fit`; or a function from a window of returns to a `Forecaster` of your own.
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
    forecasters : mapping of name to Forecaster, optional
        Such as fits, for series that `model` is not to forecast. Each stands after its last return.
    realised : DataFrame, optional
        Each day's variance, as for `fit`, with a column for each series that has one.
    mean_regressors, variance_regressors : sequence of Regressor
    **settings
        Those of `Model`.

    Returns
    -------
    Portfolio
        With `.risk()`, `.by_book()`, `.scenarios()`, `.moves()`, `.what_if()`, `.stress()` and
        `.margin()`.

    References
    ----------
    Barone-Adesi, Giannopoulos and Vosper (1999), Journal of Futures Markets 19(5).

    Examples
    --------
    >>> book = volfit.portfolio(returns, {"USD": 5e6, "GBP": -2e6}, vol="gjr", dist="t")
    >>> book.risk().contributions.columns.tolist()
    ['amount', 'var', 'es', 'filled']
    """
    if window is not None:
        require_count("window", window)
    table, given = ReturnsTable(returns, levels, currency, currencies, fx, per, window), forecasters
    regressors = mean_regressors, variance_regressors
    fitted = own_model(model, settings, realised, *regressors) or Model.of(model, **settings)  # type: ignore[arg-type]

    def forecast(names: Collection[Any]) -> dict[Any, Forecaster]:
        found = {name: given[name] for name in names if name in given} if given else {}
        windows = {name: table.returns(name).iloc[-(window or 0) :] for name in names}
        for name, forecaster in found.items():
            _require_current(name, forecaster, windows.pop(name))
        if callable(fitted):
            return found | {name: fitted(own) for name, own in windows.items()}
        measures = table.measures(windows, fitted, realised)
        fits = fit_many(list(windows.values()), fitted, *regressors, measures)
        for name, fit in zip(windows, fits, strict=True):
            if isinstance(fit, VolfitError):
                raise fit
            found[name] = fit
        return found

    table.require(given or ())
    return Portfolio.of(table.positions(positions), Market(table, forecast))


def own_model(model: Any, settings: Any, realised: Any, *regressors: Any) -> Estimator | None:
    """The user's own function, if that is what the model is."""
    if callable(model) and (settings or realised is not None or any(regressors)):
        raise SettingError("A function makes its own model, so it takes no model's settings.")
    return model if callable(model) else None


def _require_current(name: Any, forecaster: Any, returns: pd.Series) -> None:
    if not isinstance(forecaster, Forecaster):
        raise SettingError(f"forecasters[{name!r}] must be a fit, or another `volfit.Forecaster`.")
    if (last := forecaster.std_residuals.index[-1]) != returns.index[-1]:
        raise InputError(
            f"The forecaster of {name!r} stands after {last}, and its returns end on "
            f"{returns.index[-1]}. Give it the same days, with `update` if it is behind."
        )
