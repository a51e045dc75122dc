"""Engle and Lee's component GARCH: the variance reverts quickly to a trend that moves slowly.

trend = omega + rho trend + phi (e^2 - variance)
variance = next trend + alpha (e^2 - trend) + beta (variance - trend)
"""

import numpy as np

from volfit.distributions import Distribution
from volfit.kernels.formula import Value
from volfit.models.base import OMEGA, News, Past, Volatility
from volfit.parameters import Parameter, Theta


class Component(Volatility):
    carried = ("level", "trend")
    symmetric = True

    def parameters(self) -> list[Parameter]:
        return [OMEGA, *(Parameter(name, 0, 1) for name in ("alpha", "beta", "rho", "phi"))]

    def news(self, theta: Theta, e: Value, level: Value) -> News:
        return {"shock": e**2}

    def recursion(self, theta: Theta, past: Past) -> dict[str, Value]:
        shock, level, trend = past.shock[0], past.level[0], past.trend[0]
        next_trend = theta.omega + theta.rho * trend + theta.phi * (shock - level)
        passing = theta.alpha * (shock - trend) + theta.beta * (level - trend)
        return {"level": next_trend + passing, "trend": next_trend}

    def expected_news(self, theta: Theta, shocks: Distribution, variance: Value) -> News:
        return {"shock": variance}

    def persistence(self, theta: Theta, shocks: Distribution) -> Value:
        return theta.rho

    def constraints(self, theta: Theta) -> dict[str, Value]:
        # Together these keep the variance positive, and make the trend the slower component.
        return {
            "rho - alpha - beta": theta.rho - theta.alpha - theta.beta,
            "beta - phi": theta.beta - theta.phi,
        }

    def start(self, alpha: Value, beta: Value) -> dict[str, Value]:
        rho = 1 - (1 - alpha - beta) * 0.2
        passing = {"alpha": 0.7 * alpha + 0.02, "beta": 0.8 * beta + 0.02}
        return {"omega": 1 - rho, **passing, "rho": rho, "phi": np.minimum(0.5 * alpha, 0.02)}

    def other_starts(self) -> list[dict[str, float]]:
        shapes = [  # alpha, beta, rho, phi
            (0.05, 0.9, 0.9995, 0.05),
            (0.05, 0.92, 0.9999, 0.005),
            (0.1, 0.6, 0.99, 0.05),
            (0.15, 0.1, 0.995, 0.02),
            (0.02, 0.3, 0.97, 0.1),
            (0.1, 0.8, 0.999, 0.0),
            (0.2, 0.4, 0.997, 0.0),
        ]
        names = [parameter.name for parameter in self.parameters()]
        starts = [(1 - shape[2], *shape) for shape in shapes]
        starts.append((0.004, 0.02, 0.945, 0.9999, 0.06))  # a trend that drifts up, into a crisis
        return [dict(zip(names, start, strict=True)) for start in starts]
