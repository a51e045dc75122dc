"""Baillie, Bollerslev and Mikkelsen's FIGARCH, in which a shock fades as a power of its age.

variance = omega / (1 - beta) + [1 - (1 - phi L) (1 - L)^d / (1 - beta L)] e^2

As in arch, the bracket is cut off after `truncation` lags. Its weights follow a recursion, and so
does their sum with the shocks, which leaves only (1 - L)^d to be summed over the window.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln

from volfit.distributions import Distribution
from volfit.errors import SettingError
from volfit.kernels.formula import Value
from volfit.kernels.windows import Fading, Weights
from volfit.models.base import OMEGA, News, Past, Volatility
from volfit.options.model import FIGARCH_TRUNCATION
from volfit.parameters import Parameter, Theta, lag_parameters

_NEAR, _SPACING = 4, 0.35  # lags taken singly; the quadrature's step, for errors near 1e-11


@dataclass(frozen=True)
class Fractional(Weights):
    """Those of 1 - (1 - L)^d."""

    d: Value

    def at(self, lag: Value) -> Value:
        d, k = self.d, np.maximum(lag, 1) + 1
        return d * np.where(
            lag < 1, 1, (1 - d) * np.exp(gammaln(k - d) - gammaln(2 - d) - gammaln(k + 1))
        )

    def fading(self) -> Fading | None:
        """The weight of L^k is sin(pi d) / pi times the integral of e^(-k u) (e^u - 1)^d du."""
        if self.count <= 2 * _NEAR:
            return None
        d, s = self.d, np.arange(-2.85, np.log(2.5 * self.count), _SPACING)
        u = 3 * np.exp(s - np.exp(-s)) / self.count
        widths = _SPACING * u * (1 + np.exp(-s)) * np.exp(-(_NEAR + 1) * u)
        sine = d * (1 - d) * np.exp(-gammaln(1 + d) - gammaln(2 - d))
        pairs = zip(widths.tolist(), np.log(np.expm1(u)).tolist(), strict=True)
        return Fading(_NEAR, np.exp(-u).tolist(), [sine * w * np.exp(d * x) for w, x in pairs])


@dataclass(frozen=True)
class Echoes(Weights):
    """What each of those leaves at the last lag, once beta has carried it there."""

    d: Value
    beta: Value

    def at(self, lag: Value) -> Value:
        steps = self.count - 1 - lag
        # The low powers are spelt out so that their derivatives are right at a beta of zero.
        power = np.where(
            steps == 1, self.beta, np.where(steps == 2, self.beta**2, abs(self.beta) ** steps)
        )
        return Fractional(self.count, self.d).at(lag) * power


@dataclass(frozen=True)
class Figarch(Volatility):
    truncation: int = FIGARCH_TRUNCATION
    orders = "pq"
    options = ("truncation",)
    carried = ("level", "memory", "fractional")  # the bracket's sum, and that of 1 - (1 - L)^d
    symmetric = True
    integrated = True

    def __post_init__(self) -> None:
        if max(self.p, self.q) > 1:
            raise SettingError("figarch takes p and q of 0 or 1: d gives it its long memory.")

    @property
    def shape(self) -> str:
        return f"{self.p},d,{self.q}"

    def parameters(self) -> list[Parameter]:
        phi, beta = lag_parameters("phi", self.p, 0, 0.5), lag_parameters("beta", self.q, 0, 0.9999)
        return [OMEGA, *phi, Parameter("d", 0, 1), *beta]

    def windows(self) -> dict[str, int]:
        return {"shock": self.truncation + 1}

    def _terms(self, theta: Theta) -> tuple[Value, Value, Fractional, Value, Value]:
        """phi, beta, the fractional weights, the last of them, and the bracket's last."""
        phi, beta, n = getattr(theta, "phi", 0.0), getattr(theta, "beta", 0.0), self.truncation
        weights = Fractional(n, theta.d)
        last = weights.at(n - 1)
        echo = Echoes(n - 1, theta.d, beta).total() if n > 1 else 0.0
        return phi, beta, weights, last, last + (beta - phi) * (echo - beta ** (n - 1))

    def news(self, theta: Theta, e: Value, level: Value) -> News:
        return {"shock": e**2}

    def recursion(self, theta: Theta, past: Past) -> dict[str, Value]:
        phi, beta, weights, last, very_last = self._terms(theta)
        fractional, leaving = past.shock.weighted(weights), past.shock[self.truncation]
        memory = (
            fractional + (phi - beta) * past.shock[0] + (phi * last - beta * very_last) * leaving
        )
        memory = memory - phi * past.fractional[0] + beta * past.memory[0]
        return {
            "level": theta.omega / (1 - beta) + memory,
            "memory": memory,
            "fractional": fractional,
        }

    def steady(self, theta: Theta, level: Value, news: News) -> dict[str, Value]:
        phi, beta, weights, last, very_last = self._terms(theta)
        whole = weights.total()
        bracket = (whole + phi * (1 - whole + last) - beta * (1 + very_last)) / (1 - beta)
        return {
            "level": level,
            "memory": bracket * news["shock"],
            "fractional": whole * news["shock"],
        }

    def expected_news(self, theta: Theta, shocks: Distribution, variance: Value) -> News:
        return {"shock": variance}

    def persistence(self, theta: Theta, shocks: Distribution) -> Value:
        return 1.0

    def constraints(self, theta: Theta) -> dict[str, Value]:
        # arch's, which are enough to keep every weight positive.
        found = {"1 - d - 2 phi": 1 - theta.d - 2 * theta.phi} if self.p else {}
        if self.q:
            name = "d + phi - beta" if self.p else "d - beta"
            found[name] = theta.d + getattr(theta, "phi", 0.0) - theta.beta
        return found

    def start(self, alpha: Value, beta: Value) -> dict[str, Value]:
        # The first lag's weight is alpha, and the longer the GARCH's memory, the higher is d.
        d = np.minimum(alpha + 0.35 * beta + 0.55 * beta**100, 0.95)
        phi = 0.3 * (1 - d) * self.p
        beta = np.maximum(d + phi - alpha, 0) * self.q
        missing = np.exp(-gammaln(1 - d)) * (1 - phi) * self.truncation**-d  # from a sum of 1
        return {"omega": missing, "phi": phi, "d": d, "beta": beta}
