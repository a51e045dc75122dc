"""GJR, TARCH and NGARCH with one more term: delta times the day's realised measure.

The measure is first scaled so that its mean is the returns' variance, which allows for the night
and for the kind of measure. On a day that has none, past or to come, the level and the day's own
move stand in for it.
"""

from typing import ClassVar

import numpy as np

from volfit.distributions import Distribution
from volfit.kernels.formula import Value
from volfit.models.base import REALISED, News, Past, Volatility
from volfit.models.garch import Gjr
from volfit.models.ngarch import Ngarch
from volfit.models.tarch import Tarch
from volfit.parameters import Parameter, Theta

WILD = 20.0  # times the variance plus the squared move, which a measure can only approach


def tamed(realised: Value, e: Value, variance: Value) -> Value:
    """One wild bar, which the day's close does not bear out, must not set the next month's risk."""
    return realised / np.sqrt(1 + (realised / (WILD * (variance + e**2))) ** 2)


class Measured(Volatility):
    """Goes before an equation, among a class's bases."""

    measures = (REALISED,)
    orders = ""
    power: ClassVar[int] = 2  # of the volatility, in the level

    def parameters(self) -> list[Parameter]:
        return [*super().parameters(), Parameter("delta", 0, 2)]  # type: ignore[safe-super]

    def size(self, variance: Value) -> Value:
        """A variance in the level's terms."""
        return variance if self.power == 2 else np.sqrt(variance)

    def move(self, e: Value) -> Value:
        return e**2 if self.power == 2 else abs(e)

    def news(self, theta: Theta, e: Value, level: Value, realised: Value = 0.0) -> News:
        is_seen = realised > 0
        seen = self.size(tamed(np.where(is_seen, realised, 1.0), e, level ** (2 // self.power)))
        measure = np.where(is_seen, seen, (level + self.move(e)) / 2)
        return super().news(theta, e, level) | {"measure": measure}  # type: ignore[safe-super]

    def recursion(self, theta: Theta, past: Past) -> Value:
        own = super().recursion(theta, past)  # type: ignore[safe-super]
        return own + theta.delta * past.measure[0]

    def expected_news(self, theta: Theta, shocks: Distribution, variance: Value) -> News | None:
        own = super().expected_news(theta, shocks, variance)
        return own and own | {"measure": variance}

    def persistence(self, theta: Theta, shocks: Distribution) -> Value:
        move = 1.0 if self.power == 2 else sum(shocks.half_moments(theta, 1))
        own = super().persistence(theta, shocks)  # type: ignore[safe-super]
        return own + theta.delta * (1 + move) / 2

    def start(self, alpha: Value, beta: Value) -> dict[str, Value]:
        own = super().start(0.3 * alpha, 0.85 * beta)  # type: ignore[safe-super]
        delta = 0.7 * alpha + 0.15 * beta
        return own | {"omega": own["omega"] - delta, "delta": delta}

    def rescale(self, theta: Theta, scale: Value, unit: Value = 1.0) -> dict[str, Value]:
        return super().rescale(theta, scale)

    def other_starts(self) -> list[dict[str, float]]:
        return []


class Gjrx(Measured, Gjr):
    pass


class Tarchx(Measured, Tarch):
    power = 1


class Ngarchx(Measured, Ngarch):
    pass
