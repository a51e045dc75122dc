"""Score-driven volatility: Harvey and Sucarrat's Beta-t-EGARCH, with leverage.

ln variance = omega + alpha (size - 1) + gamma sign(-z) size + beta ln variance
size = (nu + 1) z^2 / (nu - 2 + z^2)

`size - 1` is the slope of the t's log-density in the log volatility. It never passes nu, so the
wildest day moves the forecast little more than a bad one.
"""

import numpy as np

from volfit.arrays import Array
from volfit.distributions import Distribution
from volfit.distributions.base import half_line
from volfit.kernels.formula import Value
from volfit.models.base import News, Past, State, Volatility
from volfit.parameters import Parameter, Theta


class Gas(Volatility):
    dists = ("t", "skewt")
    logarithmic = True
    is_bounded = True
    takes_regressors = False

    def parameters(self) -> list[Parameter]:
        return [
            Parameter("omega", -np.log(1e4), np.log(1e4)),
            Parameter("alpha", 0, 2),
            Parameter("gamma", -2, 2),
            Parameter("beta", 0, 1),
        ]

    def volatility(self, theta: Theta, level: Value) -> Value:
        return np.exp(level / 2)

    def level(self, theta: Theta, volatility: Value) -> Value:
        return 2 * np.log(volatility)

    def news(self, theta: Theta, e: Value, level: Value) -> News:
        size = (theta.nu + 1) * _share(theta, e, level)
        return {"size": size, "fall": np.where(e < 0, size, -size)}

    def recursion(self, theta: Theta, past: Past) -> Value:
        return _push(theta, past.size[0], past.fall[0]) + theta.beta * past.level[0]

    def persistence(self, theta: Theta, shocks: Distribution) -> Value:
        return theta.beta

    def constraints(self, theta: Theta) -> dict[str, Value]:
        """No large move lowers the volatility. Without this, calm samples fit a random walk."""
        return {
            "alpha + gamma": theta.alpha + theta.gamma,
            "alpha - gamma": theta.alpha - theta.gamma,
        }

    def drift(self, theta: Theta, shocks: Distribution) -> Value:
        if shocks.symmetric:
            return theta.omega
        return shocks.mean_of(theta, lambda z: _push(theta, **self.news(theta, z, 0.0)))

    def expected_variances(
        self, theta: Theta, shocks: Distribution, state: State, days: int
    ) -> Array:
        """The days' pushes are independent, so the means of their exponentials multiply."""
        nodes, widths = half_line()
        z, left = np.append(-nodes, nodes), theta.beta ** np.arange(days)
        chances = np.tile(widths, 2) * np.exp(shocks.log_density(theta, z))
        # Under a nearly normal t the mean would rest on shocks that no sample could show.
        z, chances = z[chances > 1e-12], chances[chances > 1e-12]
        pushes = _push(theta, **self.news(theta, z, 0.0))
        logs = np.log(np.exp(np.outer(left[:-1], pushes)) @ chances / chances.sum())
        return np.exp(left * state["level"] + np.append(0, logs.cumsum()))

    def stretch(self, theta: Theta, e: Value, level: Value) -> Value:
        share, slope = _share(theta, e, level), theta.alpha + theta.gamma * np.where(e < 0, 1, -1)
        return theta.beta - slope * (theta.nu + 1) * share * (1 - share)

    def rescale(self, theta: Theta, scale: Value) -> dict[str, Value]:
        return {"omega": theta.omega + (1 - theta.beta) * self.level(theta, scale)}

    def backcast_news(self, theta: Theta, level: Value) -> News:
        return {"size": 1.0, "fall": 0.0}

    def start(self, alpha: Value, beta: Value) -> dict[str, Value]:
        return {"omega": 0.0, "alpha": np.minimum(alpha, 0.3), "gamma": 0.0, "beta": alpha + beta}


def _share(theta: Theta, e: Value, level: Value) -> Value:
    """Of its greatest size, that which this residual has."""
    square = e**2 * np.exp(-level)
    return square / (theta.nu - 2 + square)


def _push(theta: Theta, size: Value, fall: Value) -> Value:
    return theta.omega + theta.alpha * (size - 1) + theta.gamma * fall
