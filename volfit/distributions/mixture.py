"""One distribution at several sizes, each with its chance: the shock of a model with regimes."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from volfit.arrays import Array
from volfit.distributions.base import Distribution
from volfit.kernels.formula import Value
from volfit.parameters import Theta


@dataclass(frozen=True)
class Mixture(Distribution):
    """Besides the part's own parameters, it takes chance1, size1, chance2, size2 and so on."""

    part: Distribution
    count: int

    def _each(self, theta: Theta) -> list[tuple[Value, Value]]:
        values = vars(theta)
        return [(values[f"chance{k}"], values[f"size{k}"]) for k in range(1, self.count + 1)]

    @np.errstate(divide="ignore")
    def log_density(self, theta: Theta, z: Value) -> Value:
        logs = (np.log(p / s) + self.part.log_density(theta, z / s) for p, s in self._each(theta))
        return reduce(np.logaddexp, logs)

    def cdf(self, theta: Theta, z: Array) -> Array:
        return np.sum([p * self.part.cdf(theta, z / s) for p, s in self._each(theta)], axis=0)

    def quantile(self, theta: Theta, probability: Array | float) -> Array:
        """It lies between those of the smallest part and the largest."""
        from scipy.optimize.elementwise import find_root

        def excess(z: Array, probability: Array, *values: Array) -> Array:
            return self.cdf(Theta(**dict(zip(vars(theta), values, strict=True))), z) - probability

        plain = self.part.quantile(theta, probability)
        ends = np.array(np.broadcast_arrays(*(s * plain for _, s in self._each(theta))))
        bracket = ends.min(axis=0) - 1e-6, ends.max(axis=0) + 1e-6
        return find_root(excess, bracket, args=(probability, *vars(theta).values())).x

    def sample(self, theta: Theta, generator: np.random.Generator, size: tuple[int, ...]) -> Array:
        left, sizes = generator.random(size), np.zeros(size)
        for chance, own in self._each(theta):
            sizes, left = np.where(left >= 0, own, sizes), left - chance
        return sizes * self.part.sample(theta, generator, size)
