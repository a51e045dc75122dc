"""Equations that the day's realised measure moves too.

The measure is first scaled so that its mean is the returns' variance, which allows for the night
and for the kind of measure. On a day that has none, past or to come, the level and the day's own
move stand in for it.
"""

from typing import ClassVar

import numpy as np

from volfit.distributions import Distribution
from volfit.kernels.formula import Value, hold
from volfit.models.base import REALISED, News, Past, Volatility
from volfit.models.garch import Gjr
from volfit.models.ngarch import Ngarch
from volfit.models.tarch import Tarch
from volfit.models.trend import Trend, averaged
from volfit.parameters import Parameter, Theta

_WILD = 12.0  # times the variance plus the squared move, beyond which a measure counts for less
_MEASURE_PER_MOVE = 1.2  # the usual ratio of their means, where their squares' means are equal
_NET = 0.2  # the negative weight of the day's move beside its measure
_CORRECTED = 0.4  # of the drift between the two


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

    def seen(self, measure: Value, e: Value, level: Value) -> Value:
        """One wild bar, which the day's close does not bear out, must not set a month's risk.

        Past the limit, the measure bends smoothly towards twice the limit.
        """
        both = hold(level + self.move(e))
        limit = self.size(_WILD) * both
        bent = np.minimum(measure, limit) + limit - limit**2 / np.maximum(measure, limit)
        return hold(np.where(measure > 0, bent, both / 2))

    def news(self, theta: Theta, e: Value, level: Value, realised: Value = 0.0) -> News:
        own = super().news(theta, e, level)  # type: ignore[safe-super]
        return own | {"measure": self.seen(self.size(realised), e, level)}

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


class Trendx(Measured, Trend):
    """The averages are of the measure, which is less noisy, so that the last day counts for more.

    A slow average of the moves corrects them as the night's share in the variance drifts.
    """

    power = 1
    shares: ClassVar[dict[str, float]] = {"today": 0.2, "fast": 0.45, "slow": 0.35}
    carried = (*Trend.carried, "slow move")

    def news(self, theta: Theta, e: Value, level: Value, realised: Value = 0.0) -> News:
        return Trend.news(self, theta, e, level) | {"measure": self.size(realised)}

    def sizes(self, today: dict[str, Value], move: Value) -> dict[str, Value]:
        move = _MEASURE_PER_MOVE * move
        # Beside the size and not the level, so that the averages need no slopes in the parameters.
        measure = self.seen(today["measure"], move, today["size"])
        # As in Garman and Klass's estimator, a range says more if the day's net move is small.
        found = super().sizes(today, hold(measure**2 / hold((1 - _NET) * measure + _NET * move)))
        moves = averaged(today["slow move"], move, "slow")
        size = hold(found["size"] * hold(1 + _CORRECTED * (moves / found["slow"] - 1)))
        return found | {"size": size, "slow move": moves}

    def start(self, alpha: Value, beta: Value) -> dict[str, Value]:
        return super().start(alpha, beta) | {"ratio": 0.92, "gamma": 0.3}
