"""A forecaster on one day, as the plain arrays that risk is measured from."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from volfit.arrays import Array
from volfit.forecasting.days import ComingDays
from volfit.forecasting.forecaster import Bounds, Forecaster, Shocks
from volfit.risk.history import VOLATILITY_CEILING, rescalable


@dataclass(frozen=True, eq=False)
class Snapshot:
    name: Any
    mean: float  # of the next day, as is the volatility
    volatility: float
    past_residuals: Array  # standardised
    past_volatility: Array  # as on ordinary days
    shocks: Shocks
    path_returns: Callable[
        ..., Array
    ]  # as a forecaster's; with `coming`, it takes their scales too
    past_returns: Array | None = None  # for plain historical simulation alone
    coming: Callable[[int], ComingDays] | None = None  # so many days, unless all are ordinary
    scale: float = 1.0  # the next day's, which the mean and the volatility include

    @classmethod
    def of(cls, model: Forecaster) -> "Snapshot":
        if own := getattr(model, "_snapshot", None):
            return own
        past = model.std_residuals.to_numpy(), model.volatility.to_numpy()
        today = model.next_mean, model.next_volatility
        return cls(model.name, *today, *past, model.shocks, model.path_returns)

    def on_days(self, coming: Callable[[int], ComingDays]) -> "Snapshot":
        """Before these days, in place of those that it stands before."""
        scale = float(coming(1).scales[0])
        mean, volatility = self.mean / self.scale * scale, self.volatility / self.scale * scale
        return replace(self, mean=mean, volatility=volatility, coming=coming, scale=scale)

    def own_shares(self, steps: int) -> Array:
        """Of each coming day's variance, what is news of the series alone."""
        return self.coming(steps).own if self.coming else np.zeros(steps)

    @cached_property
    def residuals(self) -> Array:
        """As they may be rescaled to today's volatility."""
        return rescalable(self.past_residuals, self.past_volatility, self.volatility / self.scale)

    @cached_property
    def bounds(self) -> Bounds:
        highest = max(self.past_volatility.max(), self.volatility / self.scale)
        largest = np.abs(self.past_residuals * self.past_volatility).max()
        return Bounds(VOLATILITY_CEILING * highest, largest)

    def outcomes(self, shocks: Array) -> Array:
        """Each path's return over the whole horizon, from `shocks[path, day]`."""
        if shocks.shape[1] == 1:
            return self.mean + self.volatility * shocks[:, 0]
        scales = [self.coming(shocks.shape[1]).scales] if self.coming else []
        return self.path_returns(shocks, self.bounds, *scales)
