"""A series' forecast, as a portfolio needs it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from volfit.arrays import Array
from volfit.forecasting import Forecaster, Snapshot
from volfit.portfolios.calendar import Daily


class Factor(NamedTuple):
    residuals: Daily  # standardised, as a snapshot's
    mean: float  # of the next day, as is the volatility
    volatility: float
    paths: Callable[[Array], Array]  # as `Snapshot.outcomes`
    past_volatility: Array | None = None  # on the residuals' days and the next, as ordinary ones
    is_fallback: bool = False
    is_stale: bool = False
    own: Callable[[int], Array] | None = None  # so many days' shares of variance that are own news

    @classmethod
    def of(cls, forecaster: Forecaster, is_fallback: bool, is_stale: bool) -> "Factor":
        today = Snapshot.of(forecaster)
        residuals = Daily.of(forecaster.std_residuals)._replace(values=today.residuals)
        past = np.append(today.past_volatility, today.volatility / today.scale)
        forecast = today.mean, today.volatility, today.outcomes, past
        return cls(residuals, *forecast, is_fallback, is_stale, today.own_shares)
