"""Engle, Ghysels and Sohn's GARCH-MIDAS: a GJR of mean 1, times a level that moves slowly.

variance = short * long
short = 1 - alpha - gamma / 2 - beta + (alpha + gamma [e < 0]) e^2 / long + beta short
long = omega + theta sum(weight * the mean of e^2 in each of the last `lags` runs of 22 days)
ln long = m + theta sum(weight * each of a driver's last `lags` figures), if there is a driver

With x = k / (lags + 1), the kth weight is x^(w1 - 1) (1 - x)^(w2 - 1), scaled to a sum of 1.
Without a driver w1 is 1, so that the weights fall.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from volfit.distributions import Distribution
from volfit.errors import SettingError
from volfit.kernels.formula import Value, hold
from volfit.models.base import OMEGA, News, Past, Volatility
from volfit.options.model import GARCH_MIDAS_LAGS
from volfit.parameters import Parameter, Theta

MONTH = 22
_MOST_LAGS = 120
_SHORT = (Parameter("alpha", 0, 1), Parameter("gamma", -1, 2), Parameter("beta", 0, 1))
_MOST_SHAPE = 100.0  # at which one lag has nearly all the weight
_QUICK, _USUAL, _SLOW = (0.15, 0.4), (0.08, 0.9), (0.02, 0.975)  # as a GARCH's alpha and beta


@dataclass(frozen=True)
class GarchMidas(Volatility):
    lags: tuple[int, ...] = GARCH_MIDAS_LAGS
    options = ("lags",)
    carried: ClassVar[tuple[str, ...]] = ("level", "short", "month")
    has_rivals = False  # but for its other starts

    def __post_init__(self) -> None:
        if len(self.lags) > 1 or not 3 <= self.lags[0] <= _MOST_LAGS:
            raise SettingError(
                f"garchmidas takes one number for lags, from 3 to {_MOST_LAGS}: the months of "
                "realised variance, or the figures of its driver, that the level follows."
            )

    @property
    def shape(self) -> str:
        return str(self.lags[0])

    def driven(self) -> Volatility:
        return Driven(lags=self.lags)

    def parameters(self) -> list[Parameter]:
        return [*_SHORT, OMEGA, Parameter("theta", 0, 1), Parameter("w2", 1, _MOST_SHAPE, True)]

    def windows(self) -> dict[str, int]:
        return {"square": MONTH, "month": MONTH * (self.lags[0] - 1)}

    def news(self, theta: Theta, e: Value, level: Value) -> News:
        return {"shock": e**2 / level, "fall": np.where(e < 0, e**2 / level, 0), "square": e**2}

    def recursion(self, theta: Theta, past: Past) -> dict[str, Value]:
        # past.month[0] is the run that ended the day before.
        months = [past.square.mean(MONTH), *past.month[MONTH - 1 :: MONTH]]
        long = hold(theta.omega + theta.theta * _weighted(months, 1.0, theta.w2))
        short = _short(theta, past)
        return {"level": short * long, "short": short, "month": months[0]}

    def steady(self, theta: Theta, level: Value, news: News) -> dict[str, Value]:
        return {"level": level, "short": level, "month": 1.0}

    def backcast_news(self, theta: Theta, level: Value) -> News:
        """The months before the first had the sample's variance: `short` has the backcast."""
        return {"shock": 1.0, "fall": 0.5, "square": 1.0}

    def persistence(self, theta: Theta, shocks: Distribution) -> Value:
        """That of the short part."""
        return theta.alpha + theta.gamma * shocks.half_moments(theta, 2)[0] + theta.beta

    def drift(self, theta: Theta, shocks: Distribution) -> Value:
        """The two parts feed each other, so the long run has no closed form."""
        return np.nan

    def idle(self, theta: Theta) -> tuple[str, ...]:
        return () if theta.theta else ("w1", "w2")

    def constraints(self, theta: Theta) -> dict[str, Value]:
        return {
            "alpha + gamma": theta.alpha + theta.gamma,
            "1 - alpha - gamma / 2 - beta": _intercept(theta) - 1e-6,
        }

    def start(self, alpha: Value, beta: Value) -> dict[str, Value]:
        return _short_start(alpha, 0.93 * beta) | {"omega": 0.3, "theta": 0.7, "w2": 3.0}

    def other_starts(self) -> list[dict[str, float]]:
        """Either part may have the memory, and the weight may be on one month or on all."""
        shapes = [
            (*_QUICK, 0.95, 80.0),
            (*_QUICK, 0.8, 10),
            (0.1, 0.0, 0.5, 1),
            (0.002, 0.995, 0.05, 4),
        ]
        shapes += [(*_SLOW, 0.2, 1.5), (*_USUAL, 0.9, 1), (*_USUAL, 0.5, 80)]
        return [_short_start(a, b) | {"omega": 1 - t, "theta": t, "w2": w} for a, b, t, w in shapes]

    def changes(self) -> list[dict[str, float]]:
        """Where theta is 0, w2 has no slope to follow. A driver's theta passes through 0."""
        return [] if self.figures else [{"w2": 2.0**power} for power in range(7)]


@dataclass(frozen=True)
class Driven(GarchMidas):
    """The state's level is the short part, and the day's figures multiply it."""

    carried: ClassVar[tuple[str, ...]] = ("level", "short")

    @property
    def figures(self) -> int:  # type: ignore[override]
        return self.lags[0]

    def parameters(self) -> list[Parameter]:
        shapes = [Parameter(name, 1, _MOST_SHAPE, True) for name in ("w1", "w2")]
        return [*_SHORT, Parameter("m"), Parameter("theta"), *shapes]

    def windows(self) -> dict[str, int]:
        return {}

    def with_figures(self, theta: Theta, level: Value, figures: Sequence[Value]) -> Value:
        driver = _weighted(figures, theta.w1, theta.w2)
        return level * np.exp(hold(theta.m + theta.theta * driver))

    def recursion(self, theta: Theta, past: Past) -> dict[str, Value]:
        return dict.fromkeys(self.carried, _short(theta, past))

    def steady(self, theta: Theta, level: Value, news: News) -> dict[str, Value]:
        return dict.fromkeys(self.carried, level)

    def expected_news(self, theta: Theta, shocks: Distribution, variance: Value) -> News:
        return {"shock": 1.0, "fall": shocks.half_moments(theta, 2)[0]}

    def drift(self, theta: Theta, shocks: Distribution) -> Value:
        return _intercept(theta)

    def rescale(self, theta: Theta, scale: Value, *units: Value) -> dict[str, Value]:
        return {"m": theta.m + 2 * np.log(scale), "theta": theta.theta / units[0]}

    def start(self, alpha: Value, beta: Value) -> dict[str, Value]:
        return _short_start(alpha, beta) | {"m": 0.0, "theta": 0.05, "w1": 1.2, "w2": 3.0}

    def other_starts(self) -> list[dict[str, float]]:
        """Either sign, with the weight on the latest figures, on all, or in a hump anywhere."""
        shapes = [(*_USUAL, 4, 8), (*_USUAL, 8, 3), (*_USUAL, 60, 60), (*_QUICK, 20, 80)]
        shapes += [(*_SLOW, 80, 20), (*_USUAL, 1, 40), (*_QUICK, 1, 1)]
        signed = [(*shape, t) for shape in shapes for t in (-0.3, 0.3)] + [(*_USUAL, 60, 1, -0.3)]
        return [
            _short_start(a, b) | {"theta": t, "w1": w1, "w2": w2, "m": 0.0}
            for a, b, w1, w2, t in signed
        ]


def _weighted(values: Sequence[Value], w1: Value, w2: Value) -> Value:
    places = np.arange(1, len(values) + 1) / (len(values) + 1)
    weights = [hold(np.exp((w1 - 1) * np.log(x) + (w2 - 1) * np.log(1 - x))) for x in places]
    total = hold(sum(weights))
    return hold(sum(hold(w / total) * x for w, x in zip(weights, values, strict=True)))


def _short(theta: Theta, past: Past) -> Value:
    growth = theta.alpha * past.shock[0] + theta.gamma * past.fall[0] + theta.beta
    return hold(_intercept(theta) + growth * past.short[0])


def _intercept(theta: Theta) -> Value:
    return 1 - theta.alpha - theta.gamma / 2 - theta.beta


def _short_start(alpha: Value, beta: Value) -> dict[str, Value]:
    return {"alpha": 0.5 * alpha, "gamma": alpha, "beta": beta}
