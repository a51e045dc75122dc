"""Moving averages of the moves, lifted by the price's recent trends.

volatility = ratio * (omega + size) * (u + sqrt(1 + u^2)) * sqrt(1 + (3.5 slow)^2)
u = gamma * (1.5 slow - fast)

`size` blends a fast and a slow average of |e|. The trends, `fast` and `slow`, are the same averages
of e, over omega + size. So with a positive gamma a fall lifts the volatility for some days, and a
long run either way lifts it whatever gamma is. The slow trend in u takes back what falls have left
in the slow average. A move adds to the size as well as to a trend, which bounds the lift: a trend
of past standardised moves would let simulated paths run away.

A few years of one series say little about the other constants, so they were chosen across many
series: see docs/validation.md.
"""

from typing import ClassVar

import numpy as np

from volfit.distributions import Distribution
from volfit.kernels.formula import Value, hold
from volfit.models.base import News, Past, Volatility
from volfit.parameters import Parameter, Theta

DECAYS = {"fast": 0.85, "slow": 0.985}
_FLOOR = 0.08  # omega, in the sample's standard deviations
_TAKEN_BACK, _RUN = 1.5, 3.5  # the slow trend's two coefficients
_ROUNDED = 0.03  # in sizes. The corner of |e| would ripple the likelihood in the mean
_USUAL_MOVE = 0.8  # in volatilities
_MOST_GAMMA = 0.9  # one bad year can suggest more, and then simulated falls feed on each other
_MOST_RATIO = 1.4  # a t's likelihood would raise it without end as nu nears 2


class Trend(Volatility):
    shares: ClassVar[dict[str, float]] = {"fast": 0.45, "slow": 0.55}  # in the size
    carried: ClassVar[tuple[str, ...]] = ("level", "size", *DECAYS, "fast trend", "slow trend")
    smooth = False  # it is, but barely so where many returns are zero
    integrated = True
    has_rivals = False
    takes_regressors = False

    def parameters(self) -> list[Parameter]:
        return [
            Parameter("omega", _FLOOR, _FLOOR),
            Parameter("ratio", 0.01, _MOST_RATIO),
            Parameter("gamma", -_MOST_GAMMA, _MOST_GAMMA),
        ]

    def news(self, theta: Theta, e: Value, level: Value) -> News:
        return {"change": e}

    def recursion(self, theta: Theta, past: Past) -> dict[str, Value]:
        today = {name: days[0] for name, days in vars(past).items()}
        move = hold(np.sqrt(hold(today["change"] ** 2 + (_ROUNDED * today["size"]) ** 2)))
        following = self.sizes(today, move)
        trends = {f"{n} trend": averaged(today[f"{n} trend"], today["change"], n) for n in DECAYS}
        size = hold(theta.omega + following["size"])
        fast, slow = (hold(trend / size) for trend in trends.values())
        u = hold(theta.gamma * hold(_TAKEN_BACK * slow - fast))
        lift = hold(hold(u + np.sqrt(1 + u**2)) * hold(np.sqrt(1 + (_RUN * slow) ** 2)))
        return following | trends | {"level": hold(theta.ratio * size) * lift}

    def sizes(self, today: dict[str, Value], move: Value) -> dict[str, Value]:
        """The averages after this move, and the size that they make."""
        found = {name: averaged(today[name], move, name) for name in DECAYS}
        parts = found | {"today": move}
        size = sum(share * parts[name] for name, share in self.shares.items())
        return found | {"size": hold(size)}

    def steady(self, theta: Theta, level: Value, news: News) -> dict[str, Value]:
        sizes = dict.fromkeys(self.carried, _USUAL_MOVE * level)
        return sizes | {"level": level, "fast trend": 0.0, "slow trend": 0.0}

    def volatility(self, theta: Theta, level: Value) -> Value:
        return level

    def level(self, theta: Theta, volatility: Value) -> Value:
        return volatility

    def persistence(self, theta: Theta, shocks: Distribution) -> Value:
        """That of a moving average. Only the small omega draws it back."""
        return 1.0

    def drift(self, theta: Theta, shocks: Distribution) -> Value:
        return np.nan

    def start(self, alpha: Value, beta: Value) -> dict[str, Value]:
        return {"omega": _FLOOR, "ratio": 1.05, "gamma": 0.2}


def averaged(before: Value, today: Value, speed: str) -> Value:
    return hold(DECAYS[speed] * before + (1 - DECAYS[speed]) * today)
