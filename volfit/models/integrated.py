"""GARCH with persistence 1: IGARCH, EWMA, which also drops omega, and two EWMAs together."""

from typing import ClassVar

import numpy as np

from volfit.distributions import Distribution
from volfit.kernels.formula import Value
from volfit.models.base import News, Past, Volatility
from volfit.models.garch import Garch
from volfit.parameters import Parameter, Theta


class Igarch(Garch):
    orders = ""
    integrated = True

    def derived(self, theta: Theta) -> dict[str, Value]:
        return {"beta": 1 - theta.alpha}

    def persistence(self, theta: Theta, shocks: Distribution) -> Value:
        return 1.0

    def start(self, alpha: Value, beta: Value) -> dict[str, Value]:
        return {"omega": (1 - alpha - beta) / 2, "alpha": alpha}


class Ewma(Igarch):
    def parameters(self) -> list[Parameter]:
        return [Parameter("decay", 0.5, 1)]

    def derived(self, theta: Theta) -> dict[str, Value]:
        return {}

    def recursion(self, theta: Theta, past: Past) -> Value:
        return (1 - theta.decay) * past.shock[0] + theta.decay * past.level[0]

    def start(self, alpha: Value, beta: Value) -> dict[str, Value]:
        return {"decay": np.maximum(1 - alpha, 0.8)}


class Ewma2(Volatility):
    """A fast and a slow moving average, with nothing to estimate."""

    speeds: ClassVar[tuple] = ((0.8, 0.45), (0.99, 0.55))  # each one's decay, and its share
    averaged: ClassVar[str] = "shock"
    carried = ("level", "fast", "slow")
    integrated = True
    symmetric = True
    takes_regressors = False

    def parameters(self) -> list[Parameter]:
        return []

    def news(self, theta: Theta, e: Value, level: Value) -> News:
        return {"shock": e**2}

    def recursion(self, theta: Theta, past: Past) -> dict[str, Value]:
        following = {"level": 0.0}
        for name, (decay, share) in zip(self.carried[1:], self.speeds, strict=True):
            before, today = getattr(past, name)[0], getattr(past, self.averaged)[0]
            following[name] = decay * before + (1 - decay) * today
            following["level"] = following["level"] + share * following[name]
        return following

    def expected_news(self, theta: Theta, shocks: Distribution, variance: Value) -> News:
        return {self.averaged: variance}

    def persistence(self, theta: Theta, shocks: Distribution) -> Value:
        return 1.0

    def start(self, alpha: Value, beta: Value) -> dict[str, Value]:
        return {}
