"""Equations that the day's realised measure moves too.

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
from volfit.models.integrated import Ewma2
from volfit.models.ngarch import Ngarch
from volfit.models.tarch import Tarch
from volfit.parameters import Parameter, Theta

_WILD = 12.0  # times the variance plus the squared move, beyond which a measure counts for less


class Measured(Volatility):
    """Adds `measure` to the news. It goes before an equation, among a class's bases."""

    measures = (REALISED,)
    orders = ""
    power: ClassVar[int] = 2  # of the volatility, in the level

    def size(self, variance: Value) -> Value:
        """A variance in the level's terms."""
        return variance if self.power == 2 else np.sqrt(variance)

    def move(self, e: Value) -> Value:
        return e**2 if self.power == 2 else abs(e)

    def seen(self, realised: Value, e: Value, level: Value) -> Value:
        """One wild bar, which the day's close does not bear out, must not set a month's risk.

        Past the limit, the measure bends smoothly towards twice the limit.
        """
        size = self.size(np.where(realised > 0, realised, 1.0))
        limit = self.size(_WILD) * (level + self.move(e))
        return np.where(size < limit, size, limit * (2 - limit / size))

    def news(self, theta: Theta, e: Value, level: Value, realised: Value = 0.0) -> News:
        measure = np.where(realised > 0, self.seen(realised, e, level), (level + self.move(e)) / 2)
        own = super().news(theta, e, level)  # type: ignore[safe-super]
        return own | {"measure": measure}

    def rescale(self, theta: Theta, scale: Value, unit: Value = 1.0) -> dict[str, Value]:
        return super().rescale(theta, scale)


class WithDelta(Measured):
    """The equation's own recursion, plus delta times the measure."""

    def parameters(self) -> list[Parameter]:
        return [*super().parameters(), Parameter("delta", 0, 2)]  # type: ignore[safe-super]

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

    def other_starts(self) -> list[dict[str, float]]:
        return []


class Gjrx(WithDelta, Gjr):
    pass


class Tarchx(WithDelta, Tarch):  # type: ignore[misc]
    power = 1


class Ngarchx(WithDelta, Ngarch):  # type: ignore[misc]
    pass


class Ewmax(Measured, Ewma2):
    """The two averages of the measure, which is less noisy, so that both can be quicker."""

    speeds = ((0.3, 0.55), (0.97, 0.45))
    averaged = "measure"
