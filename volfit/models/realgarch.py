"""Hansen, Huang and Shek's log-linear Realized GARCH. The likelihood is of returns and measure x.

ln variance = omega + sum(gamma ln x) + beta ln variance
ln x = xi + phi ln variance + tau1 z + tau2 (z^2 - 1) + sigma u

Where x is missing, or still to come, its mean by the second line stands in. The noise u that is
then not seen leaves `doubt`, a variance of ln variance, which raises the variance's mean.
"""

from dataclasses import dataclass

import numpy as np

from volfit.arrays import Array
from volfit.distributions import Distribution
from volfit.kernels.formula import Value
from volfit.models.base import REALISED, News, Past, Volatility, first_lag
from volfit.parameters import Parameter, Theta, coefficients, lag_parameters, weighted

_LARGEST_SQUARE = 25.0  # of z, in a stand-in: beyond the data, the parabola would explode


@dataclass(frozen=True)
class RealGarch(Volatility):
    orders = "p"
    measures = (REALISED,)
    carried = ("level", "doubt")
    logarithmic = True
    is_joint = True
    takes_regressors = False

    def parameters(self) -> list[Parameter]:
        return [
            Parameter("omega", -10, 10),
            *lag_parameters("gamma", self.p, -2, 2),
            Parameter("beta", 0, 1),
            *map(Parameter, ("xi", "phi", "tau1", "tau2")),
            Parameter("sigma", 1e-3, 10),
        ]

    def volatility(self, theta: Theta, level: Value) -> Value:
        return np.exp(level / 2)

    def level(self, theta: Theta, volatility: Value) -> Value:
        return 2 * np.log(volatility)

    def _expected(self, theta: Theta, level: Value, z: Value, square: Value) -> Value:
        return theta.xi + theta.phi * level + theta.tau1 * z + theta.tau2 * (square - 1)

    def news(self, theta: Theta, e: Value, level: Value, realised: Value = 0.0) -> News:
        z, is_seen = e / self.volatility(theta, level), realised > 0
        guess = self._expected(theta, level, z, np.minimum(z**2, _LARGEST_SQUARE))
        measure = np.where(is_seen, np.log(np.where(is_seen, realised, 1.0)), guess)
        return {"measure": measure, "unseen": np.where(is_seen, 0.0, 1.0)}

    def measure_density(self, theta: Theta, z: Value, level: Value, realised: Value) -> Value:
        is_seen = realised > 0
        u = np.log(np.where(is_seen, realised, 1.0)) - self._expected(theta, level, z, z**2)
        density = -np.log(theta.sigma) - (np.log(2 * np.pi) + (u / theta.sigma) ** 2) / 2
        return np.where(is_seen, 1.0, 0.0) * density

    def recursion(self, theta: Theta, past: Past) -> dict[str, Value]:
        gamma = sum(coefficients(theta, "gamma")) * past.unseen[0]
        lasting = theta.beta + theta.phi * gamma
        doubt = lasting**2 * past.doubt[0] + (gamma * theta.sigma) ** 2
        level = theta.omega + weighted(theta, "gamma", past.measure) + theta.beta * past.level[0]
        return {"level": level + (doubt - lasting * past.doubt[0]) / 2, "doubt": doubt}

    def steady(self, theta: Theta, level: Value, news: News) -> dict[str, Value]:
        return {"level": level, "doubt": 0.0}

    def backcasts(self, residuals: Array) -> dict[str, Array]:
        """The first day has the sample's variance, as in rugarch."""
        return dict.fromkeys(self.carried, np.zeros(len(residuals)))

    def persistence(self, theta: Theta, shocks: Distribution) -> Value:
        return theta.beta + theta.phi * sum(coefficients(theta, "gamma"))

    def drift(self, theta: Theta, shocks: Distribution) -> Value:
        return theta.omega + theta.xi * sum(coefficients(theta, "gamma"))

    def rescale(self, theta: Theta, scale: Value, unit: Value = 1.0) -> dict[str, Value]:
        ours, theirs = self.level(theta, scale), np.log(unit)
        gamma = sum(coefficients(theta, "gamma"))
        return {
            "omega": theta.omega + (1 - theta.beta) * ours - gamma * theirs,
            "xi": theta.xi + theirs - theta.phi * ours,
        }

    def start(self, alpha: Value, beta: Value) -> dict[str, Value]:
        gamma = alpha + 0.3 * beta
        measurement = {"xi": -0.2, "phi": 1.0, "tau1": 0.0, "tau2": 0.05, "sigma": 0.6}
        own = {"omega": 0.2 * gamma, **first_lag("gamma", self.p, gamma), "beta": 0.7 * beta}
        return own | measurement
