"""A portfolio from a table of returns."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, Unpack

import pandas as pd

from volfit.errors import InputError, SettingError, VolfitError
from volfit.fitting import Model, Panel, Regressor, fit_many
from volfit.fitting.measuring import all_windowed, pool_setting
from volfit.fitting.specification.model import ModelLike
from volfit.forecasting import Forecaster
from volfit.ingest.events import events_for
from volfit.options.declaring import require_count
from volfit.options.keywords import ModelSettings
from volfit.options.limits import fund_of
from volfit.portfolios.factors import Factor
from volfit.portfolios.market import Market
from volfit.portfolios.result import Portfolio
from volfit.portfolios.table import ReturnsTable
from volfit.signatures import public

Estimator = Callable[[pd.Series], Forecaster]
_ALREADY_FITTED = "The panel is already fitted, so a model's settings would go unused."


@public
def portfolio(
    returns: Any,
    positions: Any,
    model: ModelLike | Estimator | Panel = None,
    *,
    levels: Collection[Any] = (),
    currency: str | None = None,
    currencies: Mapping[Any, str] | None = None,
    fx: pd.DataFrame | None = None,
    per: str | None = None,
    prices: Any = None,
    curves: Mapping[str, Any] | None = None,
    instruments: Mapping[str, Any] | None = None,
    nav: float | None = None,
    benchmark: Any = None,
    window: int | None = None,
    forecasters: Mapping[Any, Forecaster] | Panel | None = None,
    realised: Any = None,
    pool: Any = None,
    events: Any = None,
    mean_regressors: Sequence[Regressor] = (),
    variance_regressors: Sequence[Regressor] = (),
    **settings: Unpack[ModelSettings],
) -> Portfolio:
    """Fit the series of some positions, for their risk together.

    Parameters
    ----------
    returns : DataFrame or Panel
        Decimal log returns with a column per series, and NaN on the days that it lacks. What
        `fit_panel` made of them serves too, here or as the `model`, and is not fitted again.
    positions : mapping of name to amount, or DataFrame
        Market values in each series' own currency, negative when short. For a level, the
        money gained when it rises by one. For books, nest the mappings, or give a table with
        the columns book, series and amount. A table may also have a `type` with its terms, for
        futures, forwards, bonds and options. Its other columns are tags.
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
    prices : DataFrame, or mapping of name to number, optional
        The prices and levels behind the returns, or the latest of each. Quantities and
        instruments are valued at them. Yields and implied volatilities are in percent.
    curves : mapping of name to settings, optional
        Such as `{"UST": {"kind": "zero", "tenors": ["2y", "10y"]}}`.
    instruments : mapping of type to function, optional
        Types of your own. `function(series, terms, market)` gives the value of one unit.
    nav : float, optional
        The net asset value, in the base currency.
    benchmark : name, or mapping of name to weight, optional
        What the tracking error is measured against.
    window : int, optional
        The latest returns of each series to fit on. Default: all.
    forecasters : mapping of name to Forecaster, or Panel, optional
        Such as fits, for series that `model` is not to forecast. Each stands after its last return.
    realised : DataFrame, optional
        Each day's variance, as for `fit`, with a column for each series that has one.
    pool : DataFrame or bool, optional
        As for `fit`. True stands for these returns themselves.
    events : path or DataFrame, optional
        As for `fit`. A series' own event adds to its risk, and not to what it shares with others.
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
    if isinstance(returns, Panel):
        if model is not None:
            raise SettingError(_ALREADY_FITTED)
        returns, model = returns.returns, returns
    if isinstance(panel := model, Panel):
        if settings or any(each is not None for each in (realised, pool, events, window)):
            raise SettingError(_ALREADY_FITTED)
        model, forecasters = panel.model, _by_name(panel) | _by_name(forecasters)
    table = ReturnsTable(
        returns, levels, currency, currencies, fx, per, window, prices, curves, instruments
    )
    given, regressors = _by_name(forecasters), (mean_regressors, variance_regressors)
    table.require(given)
    fitted = model_of(model, {**settings, **pool_setting(pool)}, realised, events, *regressors)
    calendar = None if events is None else events_for(events, [])

    def forecast(names: Collection[Any]) -> dict[Any, Factor]:
        whole = {name: table.returns(name) for name in names}
        for name in given.keys() & whole.keys():
            _require_current(name, given[name], whole[name])
        windows = {name: own.iloc[-(window or 0) :] for name, own in whole.items()}
        rest = {name: own for name, own in windows.items() if name not in given}
        fits: Iterable[Any]
        if isinstance(fitted, Model):
            measures = table.measures(rest, fitted, realised, calendar, pool)
            series, measures = all_windowed(map(whole.get, rest), measures, fitted, window)
            fits = fit_many(series, fitted, *regressors, measures)
        else:
            fits = map(fitted, rest.values())
        found, factors = given | dict(zip(rest, fits, strict=True)), {}
        for name, own in windows.items():
            if isinstance(fit := found[name], VolfitError):
                raise fit
            used = getattr(fit, "forecaster", fit)  # an unsound fit forecasts through another
            factors[name] = Factor.of(used, used is not fit, table.is_stale(own))
        return factors

    market = Market(table.valuer, forecast, table.returns)
    market.nav, market.benchmark = fund_of(nav, benchmark)
    return Portfolio.of(table.valuer.positions(positions), market)


def _by_name(forecasters: Mapping[Any, Forecaster] | Panel | None) -> dict[Any, Any]:
    """A panel's series that failed keeps its error, to be raised if it is held."""
    if isinstance(forecasters, Panel):
        return {**forecasters.fits, **forecasters.errors}
    return dict(forecasters or {})


def model_of(
    model: Any, settings: Any, realised: Any, events: Any, *regressors: Any
) -> Model | Estimator:
    if not callable(model):
        return Model.of(model, **settings)
    if settings or realised is not None or events is not None or any(regressors):
        raise SettingError("A function makes its own model, so it takes no model's settings.")
    return model


def _require_current(name: Any, forecaster: Any, returns: pd.Series) -> None:
    if isinstance(forecaster, VolfitError):
        raise forecaster
    if not isinstance(forecaster, Forecaster):
        raise SettingError(f"forecasters[{name!r}] must be a fit, or another `volfit.Forecaster`.")
    if (last := forecaster.std_residuals.index[-1]) != returns.index[-1]:
        raise InputError(
            f"The forecaster of {name!r} stands after {last}, and its returns end on "
            f"{returns.index[-1]}. Give it the same days, with `update` if it is behind."
        )
    surprises = forecaster.std_residuals * forecaster.volatility
    if not 0.1 < surprises.std() / returns.iloc[-surprises.size :].std() < 10:
        raise InputError(f"The forecaster of {name!r} is in another unit: fit it to these returns.")
