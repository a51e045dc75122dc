"""Conrad and Engle's MF2-GARCH: a GJR of mean 1, times a trend that learns from its errors.

variance = short * trend
short = 1 - alpha - gamma / 2 - beta + (alpha + gamma [e < 0]) e^2 / trend + beta short
trend = omega + lambda1 * the mean of e^2 / short over `lags` days + lambda2 trend
"""

from dataclasses import dataclass

import numpy as np

from volfit.arrays import Array
from volfit.distributions import Distribution
from volfit.distributions.base import half_line
from volfit.kernels.formula import Value
from volfit.kernels.windows import as_window
from volfit.models.base import OMEGA, News, Past, State, Volatility, only_lag, window_of
from volfit.options.model import MF2_LAGS
from volfit.parameters import Parameter, Theta

_LARGEST_SQUARE = 100.0  # of a shock, in its fourth moment, which heavy tails would make infinite


@dataclass(frozen=True)
class Mf2(Volatility):
    lags: tuple[int, ...] = MF2_LAGS
    options = ("lags",)
    carried = ("level", "short", "trend", "error")  # the last is the day before's e^2 / short
    takes_regressors = False

    def __post_init__(self) -> None:
        only_lag("mf2", self.lags)

    @property
    def shape(self) -> str:
        return str(self.lags[0])

    def parameters(self) -> list[Parameter]:
        short = [Parameter("alpha", 0, 1), Parameter("gamma", -1, 2), Parameter("beta", 0, 1)]
        return [*short, OMEGA, Parameter("lambda1", 0, 1), Parameter("lambda2", 0, 1)]

    def windows(self) -> dict[str, int]:
        return {"error": self.lags[0]}

    def news(self, theta: Theta, e: Value, level: Value) -> News:
        return {"shock": e**2 / level, "fall": np.where(e < 0, e**2 / level, 0)}

    def recursion(self, theta: Theta, past: Past) -> dict[str, Value]:
        growth = theta.alpha * past.shock[0] + theta.gamma * past.fall[0] + theta.beta
        short = _intercept(theta) + growth * past.short[0]
        error = past.shock[0] * past.trend[0]
        trend = self._trend(theta, past.trend[0], error, past.error)
        return {"level": short * trend, "short": short, "trend": trend, "error": error}

    def _trend(self, theta: Theta, trend: Value, error: Value, earlier: Value) -> Value:
        (days,) = self.lags
        errors = error + (days - 1) * earlier.mean(days - 1) if days > 1 else error
        return theta.omega + theta.lambda1 * errors / days + theta.lambda2 * trend

    def steady(self, theta: Theta, level: Value, news: News) -> dict[str, Value]:
        return super().steady(theta, level, news) | {"short": 1.0}

    def persistence(self, theta: Theta, shocks: Distribution) -> Value:
        return theta.lambda1 + theta.lambda2

    def mean_lag(self, theta: Theta) -> Value:
        return np.average(
            [(self.lags[0] + 1) / 2, 1], weights=[theta.lambda1, theta.lambda2 + 1e-300]
        )

    def constraints(self, theta: Theta) -> dict[str, Value]:
        return {
            "alpha + gamma": theta.alpha + theta.gamma,
            "1 - alpha - gamma / 2 - beta": _intercept(theta) - 1e-6,
        }

    def expected_variances(
        self, theta: Theta, shocks: Distribution, state: State, days: int
    ) -> Array:
        """The product of the two means, plus the covariance that each shock leaves between them."""
        lasting, joint, weights = self._moments(theta, shocks)
        short, trend, error = (state[name] for name in self.carried[1:])
        earlier, covariance = as_window(state[window_of("error")]), 0.0
        variances, left = np.empty(days), np.zeros(weights.size)
        for day in range(days):
            variances[day] = short * trend + covariance
            left = np.append(joint * variances[day] - lasting * short * trend, left[:-1])
            covariance = theta.lambda2 * lasting * covariance + weights @ left
            earlier, error = earlier.after(error), trend
            short, trend = (
                _intercept(theta) + lasting * short,
                self._trend(theta, trend, error, earlier),
            )
        return variances

    def drift(self, theta: Theta, shocks: Distribution) -> Value:
        """From the point at which those forecasts come to rest, if they do."""
        lasting, joint, weights = self._moments(theta, shocks)
        gain = weights.sum() / (1 - theta.lambda2 * lasting)
        if lasting >= 1 or gain * joint >= 1:
            return np.nan
        short = _intercept(theta) / (1 - lasting)
        return theta.omega * short * (1 - gain * lasting) / (1 - gain * joint)

    def _moments(self, theta: Theta, shocks: Distribution) -> tuple[float, float, Array]:
        """The means of the short part's growth and of that times z^2, and each lag's weight."""
        z, widths = half_line()
        fourths = widths * z**2 * np.minimum(z**2, _LARGEST_SQUARE)
        below, above = (fourths @ np.exp(shocks.log_density(theta, side)) for side in (-z, z))
        lasting = theta.alpha + theta.gamma * shocks.half_moments(theta, 2)[0] + theta.beta
        joint = theta.alpha * (below + above) + theta.gamma * below + theta.beta
        return lasting, joint, theta.lambda1 / self.lags[0] * lasting ** np.arange(self.lags[0])

    def start(self, alpha: Value, beta: Value) -> dict[str, Value]:
        short = {"alpha": 0.5 * alpha + 0.01, "gamma": 0.8 * alpha, "beta": 0.88 * beta}
        return short | {"omega": 0.01, "lambda1": 0.07, "lambda2": 0.92}

    def other_starts(self) -> list[dict[str, float]]:
        trends = [(0.8, 0.05), (0.3, 0.65), (0.01, 0.989), (0.002, 0.9979)]  # lambda1, lambda2
        return [
            {
                "alpha": alpha,
                "gamma": 0.05,
                "beta": beta,
                "omega": 1 - a - b,
                "lambda1": a,
                "lambda2": b,
            }
            for alpha, beta in ((0.04, 0.88), (0.1, 0.4))
            for a, b in trends
        ]


def _intercept(theta: Theta) -> Value:
    return 1 - theta.alpha - theta.gamma / 2 - theta.beta
