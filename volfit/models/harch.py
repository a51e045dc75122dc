"""The heterogeneous ARCH of Müller and others, in the form that arch gives it.

variance = omega + sum(alpha * the mean of e^2 over that alpha's days)
"""

from dataclasses import dataclass

import numpy as np

from volfit.distributions import Distribution
from volfit.kernels.formula import Value
from volfit.models.base import OMEGA, News, Past, Volatility
from volfit.options.model import HARCH_LAGS
from volfit.parameters import Parameter, Theta


@dataclass(frozen=True)
class Harch(Volatility):
    q: int = 0
    lags: tuple[int, ...] = HARCH_LAGS
    options = ("lags",)
    symmetric = True

    @property
    def shape(self) -> str:
        return ",".join(map(str, self.lags))

    @property
    def _days(self) -> dict[str, int]:
        return {"alpha" if days == 1 else f"alpha{days}": days for days in self.lags}

    def parameters(self) -> list[Parameter]:
        return [OMEGA, *(Parameter(name, 0, 1) for name in self._days)]

    def windows(self) -> dict[str, int]:
        return {"shock": max(self.lags)}

    def news(self, theta: Theta, e: Value, level: Value) -> News:
        return {"shock": e**2}

    def recursion(self, theta: Theta, past: Past) -> Value:
        terms = (getattr(theta, name) * past.shock.mean(n) for name, n in self._days.items())
        return sum(terms, theta.omega)

    def expected_news(self, theta: Theta, shocks: Distribution, variance: Value) -> News:
        return {"shock": variance}

    def persistence(self, theta: Theta, shocks: Distribution) -> Value:
        return sum(getattr(theta, name) for name in self._days)

    def mean_lag(self, theta: Theta) -> Value:
        alphas = [getattr(theta, name) + 1e-300 for name in self._days]
        return np.average((np.array(self.lags) + 1) / 2, weights=alphas)

    def start(self, alpha: Value, beta: Value) -> dict[str, Value]:
        # Each alpha takes the GARCH's weight on the days that the shorter means do not reach.
        whole, reached = 0.95 * alpha / (1 - beta), [0, *self.lags[:-1]]
        left = [beta**days for days in reached] + [0.0]
        alphas = {name: whole * (left[i] - left[i + 1]) for i, name in enumerate(self._days)}
        return {"omega": 1 - whole, **alphas}
