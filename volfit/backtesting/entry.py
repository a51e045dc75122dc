"""Backtesting one model, several, or another system's forecasts."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Unpack

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from volfit.backtesting.choosing import label_of_choice, roll_best
from volfit.backtesting.comparison import Comparison
from volfit.backtesting.forecasts import rolling_forecasts
from volfit.backtesting.result import Backtest
from volfit.columns import as_companion
from volfit.errors import InputError, SettingError
from volfit.fitting import Model, Regressor
from volfit.fitting.measuring import for_series, pool_setting
from volfit.fitting.rolling import roll
from volfit.fitting.selection import Candidates, labelled, measured, pooled
from volfit.fitting.specification.measures import on
from volfit.fitting.specification.model import EWMA, ModelLike
from volfit.fitting.specification.sample import Specification, join, specify, trimmed
from volfit.fitting.specification.series import as_series
from volfit.forecasting import Forecaster
from volfit.forecasting.rolling import Roll, walk
from volfit.forecasting.sources import LAST_GOOD_DAYS
from volfit.models.base import REALISED
from volfit.options.backtest import Design
from volfit.options.declaring import options_of
from volfit.options.keywords import BacktestSettings
from volfit.options.risk import levels
from volfit.risk import RiskSpec
from volfit.risk.backtests import backtest_table
from volfit.signatures import public


@public
def backtest(
    returns: Any,
    model: ModelLike | Callable[[pd.Series], Forecaster] = None,
    *,
    realised: Any = None,
    pool: Any = None,
    events: Any = None,
    mean_regressors: Sequence[Regressor] = (),
    variance_regressors: Sequence[Regressor] = (),
    **settings: Unpack[BacktestSettings],
) -> Backtest:
    """Forecast each day's volatility, VaR and ES from the days before it, and test the forecasts.

    Parameters
    ----------
    returns : Series or 1-D array
        In any unit.
    model : Model, mapping, str or callable, optional
        As for `fit`; or a function from a window of returns to a `Forecaster` of your own.
    realised, pool : optional
        As for `fit`. `.forecasts` then has each period's realised variance, as `measure`.
    events : path or DataFrame, optional
        As for `fit`. The dates are taken as known, and their sizes are learnt from the past.
    mean_regressors, variance_regressors : sequence of Regressor
    window : int, default 1000
        The returns in each fit.
    min_window : int, optional
        Start as soon as there are so many returns, and let the window grow from there.
    expanding : bool, default False
        Fit all the earlier days, starting with at least `window`.
    refit_every : int, default 1
        Days between refits. The volatility still moves daily.
    days : int, optional
        Forecast only the last so many days.
    horizon : int, default 1
        The days that each forecast is for. The periods do not overlap, and each stands on its
        last day.
    level, es_level, side, method, paths, seed
        As for `Fit.risk`.
    **settings
        Those of `Model`, such as ``vol="gjr", dist="t"``.

    Returns
    -------
    Backtest
        `.forecasts` has a row for each day, and `.tests` one for each test.

    References
    ----------
    Kupiec (1995), Journal of Derivatives 3(2). Christoffersen (1998), International Economic
    Review 39(4). Du and Escanciano (2017), Management Science 63(4).

    Examples
    --------
    >>> result = volfit.backtest(returns["USD"], vol="gjr", dist="t", days=500)
    >>> result.days, result.zone
    (500, 'green')
    """
    design, spec, rest = parted(settings)
    if callable(model):
        is_given = any(each is not None for each in (realised, pool, events))
        if rest or mean_regressors or variance_regressors or is_given:
            raise SettingError("A function makes its own model, so it takes no model's settings.")
        label = getattr(model, "__name__", "forecaster")
        return _backtests(as_series(returns), label, partial(walk, model), design, [spec])[0]
    model = Model.of(model, **rest, **pool_setting(pool))
    measures = for_series(returns, [model], realised, pool, events)
    specification = specify(model, mean_regressors, variance_regressors, measures)
    series, rolled = shared_days(returns, [specification]), partial(roll, specification)
    return _backtests(series, model.label, rolled, design, [spec], measures.get(REALISED))[0]


@public
def compare(
    returns: Any,
    candidates: Candidates,
    *,
    realised: Any = None,
    pool: Any = None,
    events: Any = None,
    horizons: Sequence[int] | None = None,
    mean_regressors: Sequence[Regressor] = (),
    variance_regressors: Sequence[Regressor] = (),
    **settings: Unpack[BacktestSettings],
) -> Comparison:
    """Backtest the candidates and EWMA on the same days, and test which forecasts best.

    Parameters
    ----------
    returns : Series or 1-D array
    candidates : iterable of Model, mapping or str
        As for `select`.
    realised : Series or 1-D array, optional
        Each day's variance, as for `fit`. The candidates that can use it do, and all are also
        scored against it, as `qlike_realised`: a much sharper test than squared returns give.
    pool : DataFrame, optional
        As for `fit`, for the candidates that have ``pool=True``; or for "auto", if none has.
    events : path or DataFrame, optional
        As for `backtest`. Every candidate takes them, and the EWMA beside them does not.
    horizons : sequence of int, optional
        Compare at each of these, in place of one `horizon`.
    mean_regressors, variance_regressors : sequence of Regressor
    **settings
        Those of `backtest`. A model's settings apply to every candidate.

    Returns
    -------
    Comparison
        `.table` has a row for each model, and `.pairs` a Diebold-Mariano test of each pair.
        With `horizons` they have the rows of each, and `comparison[10]` is that of one.

    Examples
    --------
    >>> volfit.compare(returns["USD"], ["garch", "gjr"], days=250).table.index.tolist()
    ['GARCH(1,1)-normal', 'GJR(1,1,1)-normal', 'EWMA']
    """
    if horizons is not None and ("horizon" in settings or not np.size(horizons)):
        raise SettingError("Give either `horizon`, or one or more `horizons`.")
    labels = labelled(candidates, mean_regressors, variance_regressors, **parted(settings)[2])
    models = pooled([specification.model for specification in labels.values()], pool)
    measures = for_series(returns, models, realised, pool, events)
    specifications = measured(labels, models, measures)

    def at(given: Mapping[str, Any]) -> Comparison:
        design, spec, _ = parted(given)
        return comparisons(
            returns, specifications, design, [spec], realised=measures.get(REALISED)
        )[0]

    if horizons is None:
        return at(settings)
    return Comparison.over({h: at({**settings, "horizon": h}) for h in np.ravel(horizons).tolist()})


def parted(given: Mapping[str, Any]) -> tuple[Design, RiskSpec, dict[str, Any]]:
    """The design, the figure to test, and the keywords that are left for the model."""
    rest = dict(given)
    design, risk = (
        {name: rest.pop(name) for name in names if name in rest}
        for names in (options_of(Design), ("side", "method", "paths", "seed"))
    )
    spec = RiskSpec(*levels(rest.pop("level", None), rest.pop("es_level", None)), **risk)
    checked = Design(**design)
    return checked, replace(spec, horizon=checked.horizon), rest


def comparisons(
    returns: Any,
    candidates: Mapping[str, Specification],
    design: Design,
    specs: Sequence[RiskSpec],
    last_good_days: int = LAST_GOOD_DAYS,
    realised: pd.Series | None = None,
    criterion: str | None = None,
) -> list[Comparison]:
    """One for each spec. A candidate that fails is recorded, unless all do.

    With a `criterion`, each day's best candidate comes first, as one more model.
    """
    series = shared_days(returns, candidates.values())
    results, failures = [], {}
    benchmark = {} if EWMA.label in candidates else {"EWMA": specify(EWMA)}
    for label, specification in {**candidates, **benchmark}.items():
        try:
            rolled = partial(roll, specification, last_good_days=last_good_days)
            results.append(_backtests(series, label, rolled, design, specs, realised))
        except InputError as error:
            failures[label] = str(error)
    if failures.keys() >= candidates.keys():
        raise InputError(next(iter(failures.values())))
    if criterion and len(usable := [s for n, s in candidates.items() if n not in failures]) > 1:
        best = partial(roll_best, usable, criterion, last_good_days=last_good_days)
        results.insert(
            0, _backtests(series, label_of_choice(criterion), best, design, specs, realised)
        )
    return [Comparison.of(backtests, failures) for backtests in zip(*results, strict=True)]


@public
def backtest_var(
    pnl: ArrayLike,
    var: ArrayLike,
    level: float | None = None,
    *,
    es: ArrayLike | None = None,
    es_level: float | None = None,
    es_var: ArrayLike | None = None,
    pit: ArrayLike | None = None,
) -> Backtest:
    """Test another system's one-day forecasts, each standing on the day that it is for.

    Parameters
    ----------
    pnl, var : array-like
        A gain is a positive P&L, and a loss a positive VaR.
    level : float, default 0.99
        Of the VaR.
    es : array-like, optional
        Adds Acerbi and Székely's test.
    es_level : float, optional
        Of the ES. Default: the VaR's; or 0.975 if there is an `es_var` and no `level`.
    es_var : array-like, optional
        The VaR at `es_level`, which that test needs where the levels differ.
    pit : array-like, optional
        The forecast chance of a P&L as low as the day's. Adds Du and Escanciano's tests.

    Returns
    -------
    Backtest

    Examples
    --------
    >>> pnl = 1e6 * returns["USD"].iloc[-250:]
    >>> volfit.backtest_var(pnl, var=[500.0] * 250).zone
    'red'
    """
    if es is None and (es_var is not None or (es_level is not None and pit is None)):
        raise SettingError("es_level and es_var would go unused without es.")
    if level is None:
        level, usual = levels(None, es_level)
        es_level = es_level if es_var is None else usual
    optional = {"es": es, "es_var": es_var, "pit": pit}
    columns = _on_the_same_days(
        {"pnl": pnl, "var": var} | {key: own for key, own in optional.items() if own is not None}
    )
    tests = backtest_table(level=level, es_level=es_level, **columns)
    forecasts = pd.DataFrame(columns).rename(columns={"pnl": "realised"})
    forecasts.loc[forecasts.isna().any(axis=1), "var"] = None  # as the tests leave the day out
    forecasts["breach"] = -forecasts["realised"] > forecasts["var"]
    label = str(getattr(var, "name", None) or "VaR")
    spec = RiskSpec(level, es_level)
    return Backtest.of(getattr(pnl, "name", None), label, spec, None, forecasts, tests)


def _on_the_same_days(given: Mapping[str, Any]) -> dict[str, pd.Series]:
    """Each column oldest first, as `fit` reads returns. A bare array follows the dated ones."""
    given = {role: as_companion(own) for role, own in given.items()}
    dated = (own for own in given.values() if isinstance(own, pd.Series | pd.DataFrame))
    days = next((own.index for own in dated), None)
    columns = {}
    for role, own in given.items():
        if not isinstance(own, pd.Series | pd.DataFrame):
            own = as_series(own)
            own = own.set_axis(days) if days is not None and len(days) == len(own) else own
        columns[role] = as_series(own.rename(role) if isinstance(own, pd.Series) else own)
    first = columns["pnl"].index
    if any(len(own) == len(first) and not own.index.equals(first) for own in columns.values()):
        raise InputError("The columns are on different days: join them on their dates first.")
    return columns


def shared_days(returns: Any, specifications: Iterable[Specification]) -> pd.Series:
    """The returns from the first day on which every regressor has a value."""
    series = trimmed(as_series(returns))
    return series.iloc[len(series) - min(len(join(series, s).index) for s in specifications) :]


def _backtests(
    returns: pd.Series,
    label: str,
    roll: Roll,
    design: Design,
    specs: Sequence[RiskSpec],
    realised: pd.Series | None = None,
) -> list[Backtest]:
    tables = rolling_forecasts(returns, roll, design, specs)
    if realised is not None:
        daily = pd.Series(on(realised, returns.index), returns.index)
        measure = daily.where(daily > 0).rolling(design.horizon).sum()
        tables = [table.assign(measure=measure) for table in tables]
    first = design.first_day(len(returns))
    fewest = first - design.start(first)
    return [
        Backtest.of(returns.name, label, spec, design, table, tests_of(spec, design, table), fewest)
        for spec, table in zip(specs, tables, strict=True)
    ]


def tests_of(spec: RiskSpec, design: Design, forecasts: pd.DataFrame) -> pd.DataFrame:
    pnl, (level, es_level) = -spec.sign * forecasts["realised"], spec.levels
    tail = {key: forecasts[key] for key in ("es", "es_var", "pit")}
    return backtest_table(
        pnl, forecasts["var"], level, es_level=es_level, period=design.period, **tail
    )
