"""What a family of distributions supplies, and how its likelihood is climbed.

A family works in search coordinates `u`, one for each parameter, chosen so that the likelihood is
near quadratic and free of the data's unit: logarithms of positive parameters, standardised
locations, 1/nu. Estimates, covariances and intervals are mapped back to the parameters at the end,
which changes none of them, since the likelihood is invariant.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, ClassVar

import numpy as np

from volfit.arrays import Array
from volfit.errors import SettingError
from volfit.estimators.sample import REAL, Support
from volfit.flags import Flag
from volfit.inference.maximiser import Peak, Point, maximise


@dataclass(frozen=True)
class FamilyParameter:
    """A parameter equal to centre + unit x u, for u between the bounds."""

    name: str
    lower: float = -np.inf
    upper: float = np.inf
    unit: float = 1.0
    centre: float = 0.0

    @property
    def range(self) -> tuple[float, float]:
        low, high = sorted(map(self.value, (self.lower, self.upper)))
        return low, high

    def value(self, u: float) -> float:
        return self.centre + self.unit * u

    def slope(self, u: float) -> float:
        return self.unit

    def coordinate(self, value: float) -> float:
        return (value - self.centre) / self.unit

    def checked_coordinate(self, value: float) -> float:
        """Of a value that the user gives."""
        u = self.coordinate(value) if isinstance(value, Real) else np.nan
        if not (np.isfinite(u) and self.lower <= u <= self.upper):
            low, high = self.range
            raise SettingError(
                f"{self.name} must lie within its range, {low:.3g} to {high:.3g}; got {value}."
            )
        return u


class Positive(FamilyParameter):
    """A parameter equal to unit x exp(u)."""

    def value(self, u: float) -> float:
        return self.unit * np.exp(u)

    def slope(self, u: float) -> float:
        return self.value(u)

    def coordinate(self, value: float) -> float:
        return np.log(value / self.unit) if value > 0 else np.nan


class Reciprocal(FamilyParameter):
    """A parameter equal to 1/u, so that infinity is an ordinary value."""

    def value(self, u: float) -> float:
        return 1 / u if u else np.inf

    def slope(self, u: float) -> float:
        return -(self.value(u) ** 2) if u else 0.0

    def coordinate(self, value: float) -> float:
        return 1 / value if value else np.nan


class Likelihood(ABC):
    """A family of distributions, bound to a sample."""

    name: ClassVar[str]
    support: ClassVar[Support] = REAL
    discrete: ClassVar[bool] = False
    regular: ClassVar[bool] = True  # the usual theory of errors and ratio tests holds
    independent: ClassVar[bool] = True  # it has no account of how one value follows another
    options: ClassVar[tuple[str, ...]] = ()  # the keywords that the constructor takes
    most_profiled: ClassVar[int] = 20_000  # larger samples get Wald intervals by default
    parameters: tuple[FamilyParameter, ...]

    def __init__(self, x: Array) -> None:
        self.x, self.n = x, x.size

    @abstractmethod
    def start(self) -> Array:
        """Where the search begins; for a closed form, the estimate."""

    @abstractmethod
    def evaluate(self, u: Array) -> Point:
        """The log-likelihood with its derivatives and constraints."""

    @abstractmethod
    def scores(self, u: Array) -> Array:
        """A row per parameter and a column per observation."""

    @abstractmethod
    def expected_information(self, u: Array) -> Array: ...

    @abstractmethod
    def distribution(self, u: Array) -> Any:
        """An object with scipy's `cdf`, `sf` and `ppf`."""

    @property
    def is_overdispersed(self) -> bool:
        """Whether the sample plainly varies more than the family can."""
        return False

    def observed_information(self, point: Point) -> Array:
        return -point.hessian

    def exact_intervals(self, tail: float) -> list[tuple[float, float]] | None:
        """One for each parameter, leaving out `tail` on each side, where theory gives them."""
        return None

    def unbiased(self) -> list[float]:
        raise SettingError(f"The {self.name} fit has no exact correction for bias.")

    def probabilities(self, u: Array) -> dict[str, Array]:
        """For each hidden component, the probability that it gave each observation."""
        raise SettingError(f"The {self.name} distribution has no components or regimes.")

    def degrees_of_freedom(self, held: int) -> int:
        """Of the likelihood ratio's chi-squared, with so many parameters held."""
        return held

    def flags(self, peak: Peak) -> list[Flag]:
        return []

    @property
    def free_parameters(self) -> int:
        return len(self.parameters)

    @property
    def bounds(self) -> tuple[Array, Array]:
        return (
            np.array([parameter.lower for parameter in self.parameters], float),
            np.array([parameter.upper for parameter in self.parameters], float),
        )

    def values(self, u: Array) -> Array:
        return np.array([p.value(at) for p, at in zip(self.parameters, u, strict=True)])

    def peak(self) -> Peak:
        return self.climb(self.start(), {})

    def solved_at(self, u: Array) -> Peak:
        """The peak at a known solution, which needs no search and no test of optimality."""
        pairs = zip(self.parameters, u, strict=True)
        on_bound = np.array([at in (p.lower, p.upper) for p, at in pairs])
        return Peak(self.evaluate(u), True, 0.0, on_bound, on_bound[:0], np.eye(u.size)[on_bound])

    def climb(self, start: Array, held: Mapping[int, float]) -> Peak:
        """The peak nearest to a start, with some coordinates held at given values."""
        start, (lower, upper) = start.copy(), self.bounds
        for i, at in held.items():
            start[i] = lower[i] = upper[i] = at
        with np.errstate(all="ignore"):  # the maximiser steps back from an overflow
            point = self.evaluate(np.clip(start, lower, upper))
            if not (np.isfinite(point.value) and np.isfinite(point.hessian).all()):
                nowhere = np.zeros(start.size, bool)
                return Peak(point, False, np.inf, nowhere, nowhere[:0], np.empty((0, start.size)))
            return maximise(self.evaluate, point, lower, upper)


class ClosedForm(Likelihood):
    """A family whose estimate is a formula."""

    def peak(self) -> Peak:
        return self.solved_at(self.start())


def scalar_point(u: Array, value: float, slope: float, curvature: float) -> Point:
    return Point(u, float(value), np.array([slope], float), np.array([[curvature]], float))
