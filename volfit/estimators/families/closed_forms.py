"""The continuous families whose estimates and exact intervals are formulas."""

from typing import Any

import numpy as np
from scipy.special import stdtrit

from volfit.arrays import Array
from volfit.estimators.families.base import ClosedForm, FamilyParameter, Positive, scalar_point
from volfit.estimators.sample import (
    NON_NEGATIVE,
    POSITIVE,
    UNIT_INTERVAL,
    require_a_positive_value,
    require_spread,
)
from volfit.flags import Flag
from volfit.inference.exact import gamma_interval
from volfit.inference.maximiser import Peak, Point


class Exponential(ClosedForm):
    name, support = "exponential", NON_NEGATIVE
    rate_name = "rate"

    def __init__(self, x: Array) -> None:
        super().__init__(x)
        require_a_positive_value(x, self.name)
        self.waits, self.log_jacobian = self._transformed()
        self.rate = self.n / self.waits.sum()
        self.parameters = (Positive(self.rate_name, unit=self.rate),)

    def _transformed(self) -> tuple[Array, float]:
        """The values that are exponential, and what the change of variable adds."""
        return self.x, 0.0

    def start(self) -> Array:
        return np.zeros(1)

    def evaluate(self, u: Array) -> Point:
        n, ratio = self.n, np.exp(u[0])
        value = n * (np.log(self.rate) + u[0] - ratio) + self.log_jacobian
        return scalar_point(u, value, n * (1 - ratio), -n * ratio)

    def scores(self, u: Array) -> Array:
        return 1 - self.values(u)[:, None] * self.waits

    def expected_information(self, u: Array) -> Array:
        return np.array([[float(self.n)]])

    def exact_intervals(self, tail: float) -> list[tuple[float, float]]:
        return [gamma_interval(self.n, self.n / self.rate, tail)]

    def unbiased(self) -> list[float]:
        return [self.rate * (self.n - 1) / self.n if self.n > 1 else np.nan]

    def distribution(self, u: Array) -> Any:
        from scipy.stats import expon

        return expon(scale=1 / self.values(u)[0])


class Power(Exponential):
    """theta x^(theta - 1) on (0, 1), for which -ln x is exponential."""

    name, support = "power", UNIT_INTERVAL
    rate_name = "theta"

    def _transformed(self) -> tuple[Array, float]:
        waits = -np.log(self.x)
        return waits, waits.sum()

    def distribution(self, u: Array) -> Any:
        from scipy.stats import powerlaw

        return powerlaw(self.values(u)[0])


class NormalFamily(ClosedForm):
    name = "normal"
    names, power = ("mean", "variance"), 2  # the second parameter is the deviation to this power

    def __init__(self, x: Array) -> None:
        super().__init__(x)
        require_spread(x, self.name)
        self.y, self.log_jacobian = self._transformed()
        self.mean = self.y.sum() / self.n
        centred = self.y - self.mean
        self.deviation = np.sqrt(centred @ centred / self.n)
        self.parameters = (
            FamilyParameter(self.names[0], unit=self.deviation, centre=self.mean),
            Positive(self.names[1], unit=self.deviation**self.power),
        )

    def _transformed(self) -> tuple[Array, float]:
        """The values that are normal, and what the change of variable adds."""
        return self.x, 0.0

    def start(self) -> Array:
        return np.zeros(2)

    def evaluate(self, u: Array) -> Point:
        n, shift, k = self.n, u[0], 1 / self.power
        precision = np.exp(-2 * k * u[1])
        squares = (1 + shift**2) * precision
        value = -n * (np.log(np.sqrt(2 * np.pi) * self.deviation) + k * u[1] + squares / 2)
        cross = 2 * k * shift * precision
        return Point(
            u,
            float(value + self.log_jacobian),
            n * np.array([-shift * precision, k * (squares - 1)]),
            n * np.array([[-precision, cross], [cross, -2 * k**2 * squares]]),
        )

    def scores(self, u: Array) -> Array:
        spread = np.exp(u[1] / self.power)
        z = ((self.y - self.mean) / self.deviation - u[0]) / spread
        return np.array([z / spread, (z * z - 1) / self.power])

    def expected_information(self, u: Array) -> Array:
        return self.n * np.diag([np.exp(-2 * u[1] / self.power), 2 / self.power**2])

    def exact_intervals(self, tail: float) -> list[tuple[float, float]]:
        """Student's for the mean and the chi-squared one for the spread."""
        df = self.n - 1
        half_width = -stdtrit(df, tail) * self.deviation / np.sqrt(df)
        precisions = gamma_interval(df / 2, self.n * self.deviation**2 / 2, tail)
        high, low = (precision ** (-self.power / 2) for precision in precisions)
        return [(self.mean - half_width, self.mean + half_width), (low, high)]

    def unbiased(self) -> list[float]:
        if self.power != 2:
            return super().unbiased()
        return [self.mean, self.deviation**2 * self.n / (self.n - 1)]

    def distribution(self, u: Array) -> Any:
        from scipy.stats import norm

        mean, variance = self.values(u)
        return norm(mean, np.sqrt(variance))


class Lognormal(NormalFamily):
    name, support = "lognormal", POSITIVE
    names, power = ("mu", "sigma"), 1

    def _transformed(self) -> tuple[Array, float]:
        logs = np.log(self.x)
        return logs, -logs.sum()

    def distribution(self, u: Array) -> Any:
        from scipy.stats import lognorm

        mu, sigma = self.values(u)
        return lognorm(sigma, scale=np.exp(mu))


class Uniform(ClosedForm):
    """On [0, upper]. The peak is a cliff edge, so there is no score equation or information."""

    name, support, regular = "uniform", NON_NEGATIVE, False

    def __init__(self, x: Array) -> None:
        super().__init__(x)
        require_a_positive_value(x, self.name)
        self.maximum = x.max()
        self.parameters = (Positive("upper", unit=self.maximum),)

    def start(self) -> Array:
        return np.zeros(1)

    def evaluate(self, u: Array) -> Point:
        value = -self.n * (np.log(self.maximum) + u[0]) if u[0] >= 0 else -np.inf
        return scalar_point(u, value, np.nan, np.nan)

    def degrees_of_freedom(self, held: int) -> int:
        return 2  # and exactly so, at any size of sample

    def scores(self, u: Array) -> Array:
        return np.full((1, self.n), np.nan)

    def expected_information(self, u: Array) -> Array:
        return np.full((1, 1), np.nan)

    def exact_intervals(self, tail: float) -> list[tuple[float, float]]:
        return [(self.maximum, self.maximum / (2 * tail) ** (1 / self.n))]

    def unbiased(self) -> list[float]:
        return [self.maximum * (self.n + 1) / self.n]

    def distribution(self, u: Array) -> Any:
        from scipy.stats import uniform

        return uniform(0, self.values(u)[0])

    def flags(self, peak: Peak) -> list[Flag]:
        message = (
            "The uniform is not regular, so it has an exact interval and no standard error. The "
            f"maximum is biased low; (n + 1)/n corrects it to {self.unbiased()[0]:.6g}."
        )
        return [Flag("non_regular", message)]
