"""Fitting several series together: each one's own model, and then their correlations."""

from collections.abc import Mapping
from typing import Any, Unpack

import numpy as np

from volfit.errors import InputError, SettingError, VolfitError, listing
from volfit.fitting import Fit, Model, Panel, fit_many
from volfit.fitting.measuring import all_windowed, for_table, pool_setting
from volfit.fitting.specification.model import ModelLike
from volfit.forecasting import Forecaster
from volfit.multivariate.estimation import estimate
from volfit.multivariate.margins import FEWEST_SHARED, Margins, own_days, table_of
from volfit.multivariate.result import MultivariateFit
from volfit.multivariate.targets import products
from volfit.options.keywords import ModelSettings
from volfit.options.multivariate import DAYS_PER_SERIES, SMALL_SET, CorrelationOptions
from volfit.signatures import public

_SAME = 1 - 1e-8  # a correlation that only a copy has


class Copies(InputError):
    """Series whose covariance matrix would be singular."""

    def __init__(self, originals: dict[Any, Any]) -> None:
        super().__init__(originals)
        self.originals = originals  # by the copy's name

    def __str__(self) -> str:
        (copy, original), *others = self.originals.items()
        more = f" Other copies: {listing([str(name) for name, _ in others])}." if others else ""
        return (
            f"Series {str(copy)!r} duplicates {str(original)!r}, up to its unit or sign, so their "
            f"covariance matrix would be singular. Leave one of them out.{more}"
        )


@public
def fit_multivariate(
    returns: Any,
    model: ModelLike = None,
    *,
    realised: Any = None,
    pool: Any = None,
    events: Any = None,
    window: int | None = None,
    correlation: str | None = None,
    likelihood: str | None = None,
    shocks: str | None = None,
    correlation_decay: float | str | None = None,
    **settings: Unpack[ModelSettings],
) -> MultivariateFit:
    """Fit each series' volatility, and then the correlations of their standardised residuals.

    Parameters
    ----------
    returns : DataFrame, 2-D array, Panel or mapping of Fit
        A column per series, with NaN on the days that it lacks. Or fits that are already made,
        which may have different models and regressors.
    model : Model, mapping or str, optional
        Of each series, as for `volfit.fit`.
    realised : DataFrame, optional
        Each day's variance, as for `volfit.fit`, with a column for each series that has one.
    pool : DataFrame or bool, optional
        As for `fit`. True stands for these returns themselves.
    window : int, optional
        Fit only the last so many returns of each series.
    events : path or DataFrame, optional
        As for `volfit.fit`.
    correlation : {"dcc", "cdcc", "adcc", "constant", "ewma", "blend"}, optional
        "cdcc" is Aielli's corrected DCC, and "adcc" the asymmetric one. "blend" averages DCC's
        covariances with two shrunk moving averages. Default: "dcc", or "blend" beyond 30 series.
    likelihood : {"full", "composite"}, optional
        The composite sums neighbouring pairs, around a target with nonlinear shrinkage.
        Default: "full" for up to 30 series with ten days for each.
    shocks : {"normal", "t"}, optional
        The joint distribution. Default: "t", unless the series' own `dist` is normal.
    correlation_decay : float or "estimate", default 0.94
        Of an "ewma" correlation.
    **settings
        Those of `Model`, such as ``vol="gjr", dist="t"``.

    Returns
    -------
    MultivariateFit
        Estimates, errors, correlation paths, covariance forecasts and hedge ratios.

    References
    ----------
    Engle (2002), Journal of Business & Economic Statistics 20(3). Cappiello, Engle and Sheppard
    (2006), Journal of Financial Econometrics 4(4). Aielli (2013), JBES 31(3). Engle, Ledoit and
    Wolf (2019), JBES 37(2).

    Examples
    --------
    >>> joint = volfit.fit_multivariate(returns[["USD", "GBP", "JPY"]])
    >>> joint.estimator, list(joint.params.index), joint.covariance(horizon=10).shape
    ('DCC-normal, full likelihood, sample target', ['a', 'b'], (3, 3))
    """
    options = CorrelationOptions(correlation, likelihood, shocks, correlation_decay)
    if isinstance(returns, Panel):
        returns = {name: returns[name] for name in returns.table.index}
    is_fitted = isinstance(returns, Mapping) and all(
        isinstance(getattr(fit, "forecaster", None), Forecaster) for fit in returns.values()
    )
    if not is_fitted:
        model = Model.of(model, **settings, **pool_setting(pool))
        return joined(_fitted(returns, model, options, window, realised, events, pool), options)
    if settings or any(each is not None for each in (model, realised, pool, events, window)):
        raise SettingError("The series are already fitted, so a model for them would go unused.")
    return joined(dict(returns), options)


def _require_size(series: int, options: CorrelationOptions) -> None:
    if series < 2:
        raise InputError(
            f"Correlations need at least two series; there {'is one' if series else 'are none'}."
        )
    options.require_size(series)


def _fitted(
    returns: Any, model: Model, options: CorrelationOptions, window: int | None, *measured: Any
) -> dict[Any, Fit]:
    frame = table_of(returns)
    _require_size(frame.shape[1], options)
    measures = for_table(frame, frame, model, *measured)
    series, measures = all_windowed(own_days(frame), measures, model, window)
    fits = fit_many(series, model, measures=measures)
    outcomes = dict(zip(frame.columns, fits, strict=True))
    if errors := {str(n): error for n, error in outcomes.items() if isinstance(error, VolfitError)}:
        first = next(iter(errors.values()))
        raise type(first)(f"{first} To fit the rest, leave out {listing(list(errors))}.")
    return {name: fit for name, fit in outcomes.items() if not isinstance(fit, VolfitError)}


def joined(fits: Mapping[Any, Fit], options: CorrelationOptions) -> MultivariateFit:
    """The second step alone."""
    _require_size(len(fits), options)
    margins = Margins(fits)
    margins.require_one_frequency()
    _require_related(margins)
    chosen = _chosen(options, margins)
    return MultivariateFit(margins, *estimate(margins.z, margins.sample, chosen))


def _require_related(margins: Margins) -> None:
    """Each series must share days with another, and be a copy of none."""
    if not (seen := ~np.isnan(margins.z)).all():
        shares_days = products(seen.astype(float)) >= FEWEST_SHARED
        if alone := [str(margins.names[i]) for i in np.flatnonzero(shares_days.sum(axis=1) < 2)]:
            raise InputError(
                f"{listing(alone)} has under {FEWEST_SHARED} days in common with any other "
                "series, too few for a correlation. Check the dates."
            )
    if originals := margins.twins(_SAME):
        raise Copies(originals)


def _chosen(options: CorrelationOptions, margins: Margins) -> CorrelationOptions:
    days, size = margins.z.shape
    is_small = size <= SMALL_SET and days >= DAYS_PER_SERIES * size
    is_normal = all(fit.model.dist == "normal" for fit in margins.fits.values())
    return CorrelationOptions(
        options.correlation or ("blend" if size > SMALL_SET else "dcc"),
        options.likelihood or ("full" if is_small else "composite"),
        options.shocks or ("normal" if is_normal else "t"),
        options.correlation_decay,
    )
