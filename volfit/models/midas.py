"""MIDAS with hyperbolic weights, as in arch: one parameter shapes the weights of all the lags.

variance = omega + sum(weight (alpha + gamma [e < 0]) e^2)
weight of lag j = Gamma(j + theta) / Gamma(j + 1), scaled to a sum of 1
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln

from volfit.errors import SettingError
from volfit.kernels.formula import Value
from volfit.kernels.windows import Weights
from volfit.models.base import Past, only_lag
from volfit.models.garch import Gjr
from volfit.options.model import MIDAS_LAGS
from volfit.parameters import Parameter, Theta


@dataclass(frozen=True)
class Hyperbolic(Weights):
    theta: Value

    def at(self, lag: Value) -> Value:
        return np.exp(gammaln(lag + 1 + self.theta) - gammaln(lag + 2))


@dataclass(frozen=True)
class Midas(Gjr):
    o: int = 0
    q: int = 0
    lags: tuple[int, ...] = MIDAS_LAGS
    orders = "o"
    options = ("lags",)

    def __post_init__(self) -> None:
        if self.o > 1:
            raise SettingError("midas takes o of 0 or 1: `lags` sets how far it looks back.")
        if only_lag("midas", self.lags) < 2:
            raise SettingError("midas needs lags of 2 or more. For one lag, use vol 'arch'.")

    @property
    def symmetric(self) -> bool:  # type: ignore[override]
        return not self.o

    @property
    def shape(self) -> str:
        return f"{self.lags[0]},asymmetric" if self.o else str(self.lags[0])

    def parameters(self) -> list[Parameter]:
        return [*super().parameters(), Parameter("theta", 0, 1)]

    def windows(self) -> dict[str, int]:
        return dict.fromkeys(("shock", "fall")[: 1 + self.o], self.lags[0])

    def recursion(self, theta: Theta, past: Past) -> Value:
        weights = Hyperbolic(self.lags[0], theta.theta)
        shocks = theta.alpha * past.shock.weighted(weights)
        if self.o:
            shocks = shocks + theta.gamma * past.fall.weighted(weights)
        return theta.omega + shocks / weights.total()

    def mean_lag(self, theta: Theta) -> Value:
        weights = Hyperbolic(self.lags[0], theta.theta).values()
        return np.average(np.arange(weights.size) + 1, weights=weights)

    def start(self, alpha: Value, beta: Value) -> dict[str, Value]:
        return super().start(0.9 * alpha / (1 - beta), 0.0) | {"theta": 0.1 + 0.7 * beta**4}

    def other_starts(self) -> list[dict[str, float]]:
        tilts = [(0.9, -0.9), (0.0, 1.5)] if self.o else []  # rises alone, and falls alone
        return [{"omega": 0.4, "alpha": a, "gamma": g, "theta": 0.9} for a, g in tilts]
