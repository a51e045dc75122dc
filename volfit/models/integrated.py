"""GARCH with persistence 1: IGARCH, and EWMA, which also drops omega."""

import numpy as np

from volfit.distributions import Distribution
from volfit.kernels.formula import Value
from volfit.models.base import Past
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
