"""Zumbach's RiskMetrics 2006: a fixed blend of EWMAs, with memories from 4 days to about 360.

Each memory is sqrt(2) times the last, and its weight falls with the memory's logarithm.
"""

import numpy as np

from volfit.arrays import Array
from volfit.distributions import Distribution
from volfit.kernels.formula import Value
from volfit.models.base import News, Past, Volatility
from volfit.parameters import Parameter, Theta

_MEMORIES = 4 * np.sqrt(2) ** np.arange(14)
_CUTOFF = 1560  # the memory at which a weight would be zero
_WEIGHTS = np.log(_CUTOFF / _MEMORIES) / np.log(_CUTOFF / _MEMORIES).sum()
_DECAYS = {f"ewma{i}": float(np.exp(-1 / days)) for i, days in enumerate(_MEMORIES)}


class RiskMetrics2006(Volatility):
    carried = ("level", *_DECAYS)
    symmetric = True
    integrated = True

    def parameters(self) -> list[Parameter]:
        return []

    def news(self, theta: Theta, e: Value, level: Value) -> News:
        return {"shock": e**2}

    def recursion(self, theta: Theta, past: Past) -> dict[str, Value]:
        shock = past.shock[0]
        return _blended({n: (1 - d) * shock + d * getattr(past, n)[0] for n, d in _DECAYS.items()})

    def expected_news(self, theta: Theta, shocks: Distribution, variance: Value) -> News:
        return {"shock": variance}

    def persistence(self, theta: Theta, shocks: Distribution) -> Value:
        return 1.0

    def start(self, alpha: Value, beta: Value) -> dict[str, Value]:
        return {}

    def backcasts(self, residuals: Array) -> dict[str, Array]:
        """arch's rule: each EWMA run backwards, over the days that hold 99% of its weight."""
        found, squares = {}, np.square(residuals)
        for name, decay in _DECAYS.items():
            weights = decay ** np.arange(min(int(np.log(0.01) / np.log(decay)), squares.shape[1]))
            found[name] = np.vecdot(squares[:, : weights.size], weights / weights.sum())
        return _blended(found)


def _blended(ewmas: dict[str, Value]) -> dict[str, Value]:
    pairs = zip(_WEIGHTS.tolist(), ewmas.values(), strict=True)
    return {"level": sum(weight * ewma for weight, ewma in pairs), **ewmas}
