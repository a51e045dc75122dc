"""What a distribution of shocks must give. Each has mean zero and variance one."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import ClassVar

import numpy as np

from volfit.arrays import Array
from volfit.kernels.formula import Expr, Value
from volfit.kernels.program import sum_over_steps
from volfit.parameters import Parameter, Theta

# Exp-sinh quadrature over (0, inf). It reaches 1e30, so that it holds for power-law tails.
_NODES, _FIRST_NODE, _NODE_SPACING = 128, -3.5, 1 / 16


def _node(step: Value) -> tuple[Value, Value]:
    """A quadrature node's logarithm, and its weight over the node."""
    growth = np.exp(_FIRST_NODE + _NODE_SPACING * step)
    return np.pi / 4 * (growth - 1 / growth), np.pi / 4 * (growth + 1 / growth) * _NODE_SPACING


def half_line() -> tuple[Array, Array]:
    """Nodes and weights that integrate a smooth function over (0, inf)."""
    log_nodes, weights = _node(np.arange(_NODES))
    return np.exp(log_nodes), weights * np.exp(log_nodes)


class Distribution(ABC):
    """The base of a distribution of shocks. Put an instance of a subclass in `DISTRIBUTIONS`.

    Attributes
    ----------
    parameters : tuple of Parameter
        Its shapes.

    Examples
    --------
    >>> from volfit.distributions import DISTRIBUTIONS
    >>> [parameter.name for parameter in DISTRIBUTIONS["skewt"].parameters]
    ['nu', 'skew']
    """

    parameters: ClassVar[tuple[Parameter, ...]] = ()
    symmetric: ClassVar[bool] = True
    smooth: ClassVar[bool] = True  # whether the density's curvature is bounded
    heavy_tailed: ClassVar[bool] = False  # whether E exp(|z|) is infinite

    @abstractmethod
    def log_density(self, theta: Theta, z: Value) -> Value:
        """A formula."""

    @abstractmethod
    def cdf(self, theta: Theta, z: Array) -> Array: ...

    @abstractmethod
    def quantile(self, theta: Theta, probability: Array | float) -> Array: ...

    def starts(self, residuals: Array) -> dict[str, Value]:
        """Starting values, from a row of standardised residuals for each series."""
        return {}

    def moment_limit(self, theta: Theta) -> Value | None:
        """The power from which absolute moments are infinite, if any. A formula."""
        return None

    def sample(self, theta: Theta, generator: np.random.Generator, size: tuple[int, ...]) -> Array:
        return self.quantile(theta, generator.uniform(1e-16, 1, size))

    def tail_mean(self, theta: Theta, probability: float, upper: bool = False) -> Array:
        """The mean beyond the quantile that cuts off this probability at one end.

        Parameters that are columns give a mean for each row.
        """
        sign = 1 if upper else -1
        edge = self.quantile(theta, 1 - probability if upper else probability)
        distances, weights = half_line()
        density = np.exp(self.log_density(theta, edge + sign * distances))
        excess = (distances * density) @ weights / probability
        return edge + sign * np.reshape(excess, np.shape(edge))

    def mean_of(self, theta: Theta, function: Callable[[Value], Value]) -> Value:
        """Of a bounded function of the shock. A formula."""

        def term(step: Value) -> Value:
            log_node, weight = _node(step)
            z = np.exp(log_node)
            return (
                weight * z * sum(function(x) * np.exp(self.log_density(theta, x)) for x in (-z, z))
            )

        return sum_over_steps(term, _NODES, any(isinstance(x, Expr) for x in vars(theta).values()))

    def half_moments(self, theta: Theta, power: Value) -> tuple[Value, Value]:
        """E |z|^power split into its parts below and above zero. A formula."""

        def side(sign: int) -> Value:
            def term(step: Value) -> Value:
                log_node, weight = _node(step)
                log_density = self.log_density(theta, sign * np.exp(log_node))
                return weight * np.exp((power + 1) * log_node + log_density)

            traced = any(isinstance(value, Expr) for value in vars(theta).values())
            return sum_over_steps(term, _NODES, traced)

        return side(-1), side(1)


class SymmetricDistribution(Distribution):
    @abstractmethod
    def absolute_moment(self, theta: Theta, power: Value) -> Value:
        """E |z|^power. A formula."""

    def half_moments(self, theta: Theta, power: Value) -> tuple[Value, Value]:
        is_variance = not isinstance(power, Expr) and power == 2
        half = 0.5 if is_variance else self.absolute_moment(theta, power) / 2
        return half, half
