"""A forecaster on one day, as the plain arrays that risk is measured from."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from volfit.arrays import Array
from volfit.forecasting.forecaster import Bounds, Forecaster, Shocks
from volfit.risk.history import VOLATILITY_CEILING, rescalable


@dataclass(frozen=True, eq=False)
class Snapshot:
    name: Any
    mean: float  # of the next day, as is the volatility
    volatility: float
    past_residuals: Array  # standardised
    past_volatility: Array
    shocks: Shocks
    path_returns: Callable[[Array, Bounds], Array]  # as a forecaster's
    past_returns: Array | None = None  # for plain historical simulation alone

    @classmethod
    def of(cls, model: Forecaster) -> "Snapshot":
        if own := getattr(model, "_snapshot", None):
            return own
        past = model.std_residuals.to_numpy(), model.volatility.to_numpy()
        today = model.next_mean, model.next_volatility
        return cls(model.name, *today, *past, model.shocks, model.path_returns)

    @cached_property
    def residuals(self) -> Array:
        """As they may be rescaled to today's volatility."""
        return rescalable(self.past_residuals, self.past_volatility, self.volatility)

    @cached_property
    def bounds(self) -> Bounds:
        highest = max(self.past_volatility.max(), self.volatility)
        largest = np.abs(self.past_residuals * self.past_volatility).max()
        return Bounds(VOLATILITY_CEILING * highest, largest)

    def outcomes(self, shocks: Array) -> Array:
        """Each path's return over the whole horizon, from `shocks[path, day]`."""
        if shocks.shape[1] == 1:
            return self.mean + self.volatility * shocks[:, 0]
        return self.path_returns(shocks, self.bounds)
