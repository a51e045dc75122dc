"""The discrete families. Either estimate may lie on the edge of its range."""

from typing import Any

import numpy as np
from scipy.special import betainccinv, betaincinv, gammaln, xlog1py, xlogy

from volfit.arrays import Array
from volfit.estimators.families.base import ClosedForm, FamilyParameter, scalar_point
from volfit.estimators.sample import BINARY, COUNTS
from volfit.flags import Flag
from volfit.inference.exact import garwood_interval
from volfit.inference.maximiser import Peak, Point


def _over(count: float, divisor: float) -> float:
    """The slope of count x log(divisor), which vanishes with the count."""
    return count / divisor if count else 0.0


class Bernoulli(ClosedForm):
    name, support, discrete = "bernoulli", BINARY, True
    parameters = (FamilyParameter("p", 0, 1),)

    def __init__(self, x: Array) -> None:
        super().__init__(x)
        self.ones = x.sum()
        self.zeros = self.n - self.ones

    def start(self) -> Array:
        return np.array([self.ones / self.n])

    def evaluate(self, u: Array) -> Point:
        p = u[0]
        return scalar_point(
            u,
            xlogy(self.ones, p) + xlog1py(self.zeros, -p),
            _over(self.ones, p) - _over(self.zeros, 1 - p),
            -_over(self.ones, p**2) - _over(self.zeros, (1 - p) ** 2),
        )

    def scores(self, u: Array) -> Array:
        return 1 / (u[:, None] + self.x - 1)

    def expected_information(self, u: Array) -> Array:
        return -self.evaluate(u).hessian  # the two are equal at the estimate

    def exact_intervals(self, tail: float) -> list[tuple[float, float]]:
        """Clopper and Pearson's."""
        low = betaincinv(self.ones, self.zeros + 1, tail) if self.ones else 0.0
        high = betainccinv(self.ones + 1, self.zeros, tail) if self.zeros else 1.0
        return [(low, high)]

    def unbiased(self) -> list[float]:
        return list(self.start())

    def distribution(self, u: Array) -> Any:
        from scipy.stats import bernoulli

        return bernoulli(u[0])


class Poisson(ClosedForm):
    name, support, discrete = "poisson", COUNTS, True

    def __init__(self, x: Array) -> None:
        super().__init__(x)
        self.total = x.sum()
        self.log_factorials = gammaln(x + 1).sum()
        self.parameters = (FamilyParameter("rate", 0),)

    def start(self) -> Array:
        return np.array([self.total / self.n])

    def evaluate(self, u: Array) -> Point:
        rate = u[0]
        return scalar_point(
            u,
            xlogy(self.total, rate) - self.n * rate - self.log_factorials,
            _over(self.total, rate) - self.n,
            -_over(self.total, rate**2),
        )

    def scores(self, u: Array) -> Array:
        return self.x[None] / (u[0] or 1) - 1

    def expected_information(self, u: Array) -> Array:
        return -self.evaluate(u).hessian  # the two are equal at the estimate

    def exact_intervals(self, tail: float) -> list[tuple[float, float]]:
        return [garwood_interval(self.total, self.n, tail)]

    def unbiased(self) -> list[float]:
        return list(self.start())

    def distribution(self, u: Array) -> Any:
        from scipy.stats import poisson

        return poisson(u[0])

    @property
    def is_overdispersed(self) -> bool:
        return bool(self._dispersion >= 1 + 4 * np.sqrt(2 / self.n))  # four standard errors

    @property
    def _dispersion(self) -> float:
        return _over(self.x.var(), self.x.mean())

    def flags(self, peak: Peak) -> list[Flag]:
        if not self.is_overdispersed:
            return []
        message = (
            f"The variance is {self._dispersion:.3g} times the mean, where a Poisson's equals it. "
            "The default errors allow for that, but the fitted quantiles are too narrow."
        )
        return [Flag("overdispersed", message)]
