"""The backtest of a portfolio in Python."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Unpack

import pandas as pd

from volfit.backtesting.books import backtest_books
from volfit.backtesting.entry import parted, shared_days
from volfit.backtesting.legs import Leg
from volfit.backtesting.result import Backtest
from volfit.errors import VolfitError
from volfit.fitting import Model, Regressor
from volfit.fitting.measuring import pool_setting
from volfit.fitting.rolling import roll
from volfit.fitting.specification.model import ModelLike
from volfit.fitting.specification.sample import specify
from volfit.forecasting.rolling import walk
from volfit.options.keywords import PortfolioBacktestSettings
from volfit.portfolios.entry import Estimator, model_of
from volfit.portfolios.positions import TOTAL, Exposures
from volfit.portfolios.table import ReturnsTable
from volfit.signatures import public

NAME = "portfolio"


@public
def backtest_portfolio(
    returns: Any,
    positions: Any,
    model: ModelLike | Estimator = None,
    *,
    levels: Collection[Any] = (),
    book: str = TOTAL,
    currency: str | None = None,
    currencies: Mapping[Any, str] | None = None,
    fx: pd.DataFrame | None = None,
    per: str | None = None,
    prices: Any = None,
    curves: Mapping[str, Any] | None = None,
    instruments: Mapping[str, Any] | None = None,
    realised: Any = None,
    pool: Any = None,
    events: Any = None,
    mean_regressors: Sequence[Regressor] = (),
    variance_regressors: Sequence[Regressor] = (),
    **settings: Unpack[PortfolioBacktestSettings],
) -> Backtest:
    """Forecast a portfolio's VaR and ES from the days before each period, and test them.

    The same amounts are held at the start of every period. A series that is shut makes no P&L.
    An instrument keeps today's time to maturity and moneyness, and takes each day's own curve and
    implied volatility.

    Parameters
    ----------
    returns : DataFrame
        Decimal log returns with a column per series, and NaN on the days that it lacks.
    positions : mapping of name to amount, or DataFrame
        As for `portfolio`. Foreign amounts are converted at the latest rates.
    model : Model, mapping, str or callable, optional
        As for `backtest`.
    levels : collection of names
        The columns that are changes in a yield or a spread.
    book : str, default "total"
        The book to backtest, with those within it, on the scenarios of all the positions.
    currency, currencies, fx, per, prices, curves, instruments
        As for `portfolio`.
    realised : DataFrame, optional
        Each day's variance, as for `fit`, with a column for each series that has one.
    pool : DataFrame or bool, optional
        As for `fit`. True stands for these returns themselves.
    events : path or DataFrame, optional
        As for `fit`. A series' own event adds to its risk, and not to what it shares with others.
    mean_regressors, variance_regressors : sequence of Regressor
    **settings
        Those of `backtest`, such as `window`, `days`, `horizon` and `method`, and of `Model`.

    Returns
    -------
    Backtest
        In money: `.forecasts` has `var`, `es`, `realised` and `breach`, and `.tests` every
        test.

    Examples
    --------
    >>> result = volfit.backtest_portfolio(returns, {"USD": 5e6, "GBP": -2e6}, days=250)
    >>> result.days, result.zone
    (250, 'green')
    """
    design, spec, rest = parted(settings)
    window = None if design.expanding else design.window
    table = ReturnsTable(
        returns, levels, currency, currencies, fx, per, window, prices, curves, instruments
    )
    desk = Exposures(table.valuer.positions(positions))
    legs = legs_of(
        table, desk, model, rest, realised, events, pool, mean_regressors, variance_regressors
    )
    (found,) = backtest_books(legs, [desk.within(book)], desk, design, spec, table.valuer.marks)
    if isinstance(found, VolfitError):
        raise found
    return replace(found, name=NAME)


def legs_of(
    table: ReturnsTable,
    desk: Exposures,
    model: Any,
    settings: Mapping[str, Any],
    realised: Any,
    events: Any,
    pool: Any,
    in_mean: Sequence[Regressor],
    in_variance: Sequence[Regressor],
) -> dict[Any, Leg]:
    settings = {**settings, **pool_setting(pool)}
    fitted, legs = model_of(model, settings, realised, events, in_mean, in_variance), {}
    measures = (
        table.measures(desk.series, fitted, realised, events, pool)
        if isinstance(fitted, Model)
        else []
    )
    for place, name in enumerate(desk.series):
        returns = table.returns(name)
        if isinstance(fitted, Model):
            own = specify(fitted, in_mean, in_variance, measures[place])
            returns, label, rolled = shared_days(returns, [own]), fitted.label, partial(roll, own)
        else:
            label, rolled = getattr(fitted, "__name__", "forecaster"), partial(walk, fitted)
        legs[name] = Leg(returns, label, rolled, table.is_stale(returns))
    return legs
