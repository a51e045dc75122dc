"""A blend: the weighted mean of a few equations' variances, all moved by the same residual.

A first step fits each member alone, and sets the weights. The blend is then one equation like any
other, and its likelihood gives the mean and the shocks' distribution.

Where a day has no realised measure, `xi + phi level + (tau + psi [e < 0]) |e|` stands in for its
root, from a regression on the days that have one. The level is tarchx's, which reverts to a mean.
In a pool, the variance is also multiplied by a factor that the other series' surprises give.

Every member lags through a long crisis. So the volatility is raised by `correction` times the share
by which the last months' surprises exceed the window's `usual_surprise`.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from volfit.distributions import Distribution
from volfit.kernels.formula import Value, hold
from volfit.models.base import POOL, REALISED, News, Past, Volatility
from volfit.models.garch import Gjr
from volfit.models.measured import Tarchx, Trendx
from volfit.models.tarch import Tarch
from volfit.models.trend import Trend
from volfit.parameters import Parameter, Theta

# See docs/validation.md. Try a change on the tuning halves of benchmarks/auto.py.
ON_CLOSES = {"trend": Trend(), "tarch": Tarch(), "gjr": Gjr()}
WITH_MEASURE = {"trendx": Trendx(), "tarchx": Tarchx()}
WEIGHTS = {"trend": 0.6, "tarch": 0.25, "gjr": 0.15, "trendx": 0.6, "tarchx": 0.4}
LEADER = "tarchx"  # the member that forecasts the measure
STAND_IN = {"xi": 0.0, "phi": 0.5, "tau": 0.5, "psi": 0.0}  # as it has it when alone
CORRECTION = {"correction": 1.45, "usual_surprise": 0.75}  # each window has its own of the second
_SURPRISE_DECAY, LARGEST_SURPRISE = 0.98, 5.0
_USUAL_EXCESS = 0.03  # at which the correction is none, so that it leaves the mean level alone
_ROUNDED = 0.02  # a corner would ripple the likelihood in the mean
_FADE = 0.8  # a day, of the pool's factor and of the correction, once there is no more word of them


@dataclass(frozen=True)
class Auto(Volatility):
    measured: bool = False
    pool: bool = False
    options = ("pool",)
    smooth = False
    takes_regressors = False

    @property
    def members(self) -> dict[str, Volatility]:
        return dict(WITH_MEASURE if self.measured else ON_CLOSES)

    @property
    def measures(self) -> tuple[str, ...]:  # type: ignore[override]
        return (*([REALISED] if self.measured else []), *([POOL] if self.pool else []))

    @property
    def carried(self) -> tuple[str, ...]:  # type: ignore[override]
        own = (f"{name} {each}" for name, member in self.members.items() for each in member.carried)
        return ("level", "plain", "surprise", *own, *(["factor"] if self.pool else []))

    @cached_property
    def _names(self) -> dict[str, dict[str, str]]:
        """For each member, the blend's name for each of its parameters."""
        return {
            name: {
                own: f"{name}_{own}"
                for own in (
                    "weight",
                    *(parameter.name for parameter in member.parameters()),
                    *(STAND_IN if name == LEADER else ()),
                )
            }
            for name, member in self.members.items()
        }

    @cached_property
    def first_step(self) -> tuple[str, ...]:  # type: ignore[override]
        return *(full for names in self._names.values() for full in names.values()), *CORRECTION

    def parameters(self) -> list[Parameter]:
        return [Parameter(name) for name in self.first_step]

    def _own(self, theta: Theta, name: str) -> Theta:
        values = vars(theta)
        return Theta(**values, **{own: values[full] for own, full in self._names[name].items()})

    def _each(self, theta: Theta) -> list[tuple[str, Volatility, Theta]]:
        return [(name, member, self._own(theta, name)) for name, member in self.members.items()]

    def news(self, theta: Theta, e: Value, level: Value, *measures: Value) -> News:
        seen = dict(zip(self.measures, measures, strict=False))
        return {"e": e, **{name: seen.get(name, 0.0) for name in self.measures}}

    def backcast_news(self, theta: Theta, level: Value) -> News:
        return self.news(theta, np.sqrt(level), level)

    def steady(self, theta: Theta, level: Value, news: News) -> dict[str, Value]:
        pool = {"factor": 1.0} if self.pool else {}
        return {"level": level, "plain": level, "surprise": theta.usual_surprise, **pool} | {
            f"{name} {each}": value
            for name, member, own in self._each(theta)
            for each, value in member.steady(own, member.level(own, np.sqrt(level)), {}).items()
        }

    def recursion(self, theta: Theta, past: Past) -> dict[str, Value]:
        today = {name: days[0] for name, days in vars(past).items()}
        e, variance = today["e"], 0.0
        following: dict[str, Value] = {}
        for name, member, own in self._each(theta):
            carried = {each: today[f"{name} {each}"] for each in member.carried}
            news = member.news(own, e, carried["level"], *(today[m] for m in member.measures))
            if self.measured:
                guess = _stand_in(self._own(theta, LEADER), e, today[f"{LEADER} level"])
                news["measure"] = hold(np.where(today[REALISED] > 0, news["measure"], guess))
            moved = member.recursion(own, Past(**{k: [v] for k, v in (carried | news).items()}))
            moved = moved if isinstance(moved, dict) else {"level": moved}
            following |= {f"{name} {each}": value for each, value in moved.items()}
            power = 2 if isinstance(member, Tarch | Trend) else 1
            variance = variance + own.weight * hold(moved["level"]) ** power
        if self.pool:
            faded = 1 + _FADE * (today["factor"] - 1)
            # The product makes a plain number of what `where` returns.
            following["factor"] = 1.0 * np.where(today[POOL] > 0, today[POOL], faded)
        return following | _corrected(theta, today, hold(variance * following.get("factor", 1.0)))

    def on_a_path(
        self, theta: Theta, before: dict[str, Value], after: dict[str, Value]
    ) -> dict[str, Value]:
        """A correction that followed a path's own surprises would make them feed on each other."""
        lift = 1 + _FADE * (before["level"] / before["plain"] - 1)
        return after | {"level": after["plain"] * lift}

    def persistence(self, theta: Theta, shocks: Distribution) -> Value:
        return sum(own.weight * each.persistence(own, shocks) for _, each, own in self._each(theta))

    def drift(self, theta: Theta, shocks: Distribution) -> Value:
        """The members feed each other, so the long run has no closed form."""
        return np.nan

    def rescale(self, theta: Theta, scale: Value, *units: Value) -> dict[str, Value]:
        found: dict[str, Value] = {}
        for name, member, own in self._each(theta):
            found |= {f"{name}_{key}": value for key, value in member.rescale(own, scale).items()}
            if name == LEADER:
                found[f"{name}_xi"] = own.xi * scale
        return found

    def start(self, alpha: Value, beta: Value) -> dict[str, Value]:
        return CORRECTION | {
            self._names[name][key]: value
            for name, member in self.members.items()
            for key, value in (
                {"weight": WEIGHTS[name]} | STAND_IN | member.start(alpha, beta)
            ).items()
            if key in self._names[name]
        }


def _corrected(theta: Theta, today: dict[str, Value], plain: Value) -> dict[str, Value]:
    """Surprises are measured against the plain variance, so the correction never hides them."""
    size = np.sqrt(hold(today["e"] ** 2 / today["plain"] + _ROUNDED**2))
    size = hold(np.minimum(size, LARGEST_SURPRISE))
    surprise = hold(_SURPRISE_DECAY * today["surprise"] + (1 - _SURPRISE_DECAY) * size)
    excess = hold(surprise / theta.usual_surprise - 1)
    above = hold((excess + np.sqrt(hold(excess**2 + _ROUNDED**2))) / 2)
    lift = hold((1 + theta.correction * above) / (1 + theta.correction * _USUAL_EXCESS))
    return {"level": plain * lift**2, "plain": plain, "surprise": surprise}


def is_first_recipe(params: Mapping[str, float]) -> bool:
    """Whether these are a blend's as 0.2.0 stored them: it had no correction, and no habits."""
    return "correction" not in params and params.keys() & {"trend_weight", "trendx_weight"} != set()


def upgraded(params: Mapping[str, float]) -> dict[str, float]:
    return {**params, **CORRECTION, "correction": 0.0} if is_first_recipe(params) else dict(params)


def _stand_in(own: Theta, e: Value, level: Value) -> Value:
    return own.xi + own.phi * level + (own.tau + np.where(e < 0, own.psi, 0)) * abs(e)
