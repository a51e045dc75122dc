"""A blend: the weighted mean of a few equations' variances, all moved by the same residual.

A first step fits each member alone, and sets the weights. The blend is then one equation like any
other, and its likelihood gives the mean and the shocks' distribution.

Where a day has no realised measure, a member takes `xi + phi level + (tau + psi [e < 0]) move`
for it, from a regression on the days that have one. In a pool, the variance is also multiplied by
a factor that the other series' surprises give.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from volfit.distributions import Distribution
from volfit.kernels.formula import Value
from volfit.models.base import POOL, REALISED, News, Past, Volatility
from volfit.models.garch import Gjr
from volfit.models.integrated import Ewma2
from volfit.models.measured import Ewmax, Measured, Tarchx
from volfit.models.tarch import Tarch
from volfit.parameters import Parameter, Theta

# benchmarks/auto.py says which series these were chosen on, and reports on others.
ON_CLOSES = {"tarch": Tarch(), "gjr": Gjr(), "ewma2": Ewma2()}
WITH_MEASURE = {"tarchx": Tarchx(), "ewmax": Ewmax()}
WEIGHTS = {"tarch": 0.5, "gjr": 0.15, "ewma2": 0.35, "tarchx": 0.6, "ewmax": 0.4}
STAND_IN = {"xi": 0.0, "phi": 0.5, "tau": 0.5, "psi": 0.0}  # as a member has it when alone
_POOL_DECAY = 0.8  # a day, of the pool's factor, once there is no more word of it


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
        return ("level", *own, *(["factor"] if self.pool else []))

    @cached_property
    def _names(self) -> dict[str, dict[str, str]]:
        """For each member, the blend's name for each of its parameters."""
        return {
            name: {
                own: f"{name}_{own}"
                for own in (
                    "weight",
                    *(parameter.name for parameter in member.parameters()),
                    *(STAND_IN if member.measures else ()),
                )
            }
            for name, member in self.members.items()
        }

    @cached_property
    def first_step(self) -> tuple[str, ...]:  # type: ignore[override]
        return tuple(full for names in self._names.values() for full in names.values())

    def parameters(self) -> list[Parameter]:
        return [Parameter(name) for name in self.first_step]

    def _each(self, theta: Theta) -> list[tuple[str, Volatility, Theta]]:
        values = vars(theta)
        return [
            (name, member, Theta(**values, **{a: values[b] for a, b in self._names[name].items()}))
            for name, member in self.members.items()
        ]

    def news(self, theta: Theta, e: Value, level: Value, *measures: Value) -> News:
        seen = dict(zip(self.measures, measures, strict=False))
        return {"e": e, **{name: seen.get(name, 0.0) for name in self.measures}}

    def backcast_news(self, theta: Theta, level: Value) -> News:
        return self.news(theta, np.sqrt(level), level)

    def steady(self, theta: Theta, level: Value, news: News) -> dict[str, Value]:
        return {"level": level, **({"factor": 1.0} if self.pool else {})} | {
            f"{name} {each}": member.level(own, np.sqrt(level))
            for name, member, own in self._each(theta)
            for each in member.carried
        }

    def recursion(self, theta: Theta, past: Past) -> dict[str, Value]:
        today = {name: days[0] for name, days in vars(past).items()}
        e, variance = today["e"], 0.0
        following: dict[str, Value] = {}
        for name, member, own in self._each(theta):
            carried = {each: today[f"{name} {each}"] for each in member.carried}
            news = member.news(own, e, carried["level"], *(today[m] for m in member.measures))
            if isinstance(member, Measured):
                moved = (own.tau + np.where(e < 0, own.psi, 0)) * member.move(e)
                guess = own.xi + own.phi * member.size(today["level"]) + moved
                news["measure"] = np.where(today[REALISED] > 0, news["measure"], guess)
            moved = member.recursion(own, Past(**{k: [v] for k, v in (carried | news).items()}))
            moved = moved if isinstance(moved, dict) else {"level": moved}
            following |= {f"{name} {each}": value for each, value in moved.items()}
            level = moved["level"]
            variance = variance + own.weight * (level**2 if isinstance(member, Tarch) else level)
        if self.pool:
            faded = 1 + _POOL_DECAY * (today["factor"] - 1)
            # The product makes a plain number of what `where` returns.
            following["factor"] = 1.0 * np.where(today[POOL] > 0, today[POOL], faded)
        return following | {"level": variance * following.get("factor", 1.0)}

    def persistence(self, theta: Theta, shocks: Distribution) -> Value:
        return sum(own.weight * each.persistence(own, shocks) for _, each, own in self._each(theta))

    def drift(self, theta: Theta, shocks: Distribution) -> Value:
        """The members feed each other, so the long run has no closed form."""
        return np.nan

    def rescale(self, theta: Theta, scale: Value, *units: Value) -> dict[str, Value]:
        found: dict[str, Value] = {}
        for name, member, own in self._each(theta):
            found |= {f"{name}_{key}": value for key, value in member.rescale(own, scale).items()}
            if member.measures:
                found[f"{name}_xi"] = own.xi * member.level(own, scale)
        return found

    def start(self, alpha: Value, beta: Value) -> dict[str, Value]:
        return {
            self._names[name][key]: value
            for name, member in self.members.items()
            for key, value in (
                {"weight": WEIGHTS[name]} | STAND_IN | member.start(alpha, beta)
            ).items()
            if key in self._names[name]
        }
