"""A mean, a volatility equation and a distribution joined into one day-to-day process.

    return = mu + sum(ar return) + sum(ma e) + regressors + kappa * volatility + e
    e = volatility * z

The methods are formulas, so the likelihood, filtering, simulation and forecasts all share them.
They work on returns divided by their own standard deviation; `rescale` converts the parameters.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import comb
from typing import Any

import numpy as np

from volfit.distributions import Distribution
from volfit.errors import SettingError, suggestion
from volfit.kernels.formula import Value
from volfit.kernels.windows import Steady, Window, as_window
from volfit.models.base import Average, News, Past, State, Volatility, window_of
from volfit.parameters import Parameter, Theta

MOST_PARAMETERS = 60
TARGET = "target"  # under variance targeting, the long-run variance that stands in for omega
LARGE_SHOCK = 10.0  # in volatilities
_MOST_UNROLLED = 4  # lags that are quicker as a state each than as a window
_RESIDUALS = "residuals"  # the window of a long moving average


def regressor_names(in_mean: int, in_variance: int) -> list[str]:
    """Their coefficients go by position, so that one kernel serves any regressors."""
    return [f"mean[{i}]" for i in range(in_mean)] + [f"variance[{i}]" for i in range(in_variance)]


@dataclass(frozen=True)
class Equations:
    """A model's structure: everything about it but the values of its settings."""

    volatility: Volatility
    shocks: Distribution
    intercept: bool = True
    ar: int = 0
    ma: int = 0
    in_mean: str | None = None
    mean_regressors: int = 0
    variance_regressors: int = 0
    presample: str = "backcast"
    targeting: bool = False
    fixed: tuple[str, ...] = ()

    def check(self) -> None:
        names = [parameter.name for parameter in self.parameters]
        if len(names) > MOST_PARAMETERS:
            raise SettingError(
                f"The model has {len(names)} parameters; the limit is {MOST_PARAMETERS}."
            )
        for name in self.fixed:
            if name not in names:
                raise SettingError(
                    f"fixed names {name!r}, but the parameters are {', '.join(names)}."
                    + suggestion(name, names)
                )
        if self.variance_regressors and self.volatility.regimes > 1:
            raise SettingError("A model with regimes takes no variance regressors: drop either.")
        if self.variance_regressors and not self.volatility.takes_regressors:
            raise SettingError("This vol takes no variance regressors: drop them, or use 'gjr'.")
        if self.targeting:
            is_plain = len(self.volatility.carried) == 1 and not self.volatility.measures
            if not (self.has_closed_form and is_plain) or self.volatility.logarithmic:
                raise SettingError(
                    "variance_targeting needs vol arch, garch, gjr, ngarch, harch or midas, with "
                    "one regime."
                )
            if self.variance_regressors:
                raise SettingError(
                    "variance_targeting cannot be combined with variance regressors."
                )
            if "omega" in self.fixed:
                raise SettingError("variance_targeting sets omega, so omega cannot also be fixed.")

    @cached_property
    def mean_parameters(self) -> tuple[Parameter, ...]:
        def lags(name: str, order: int) -> list[Parameter]:
            # The widest that each coefficient can be while no root is inside the unit circle.
            limits = [0.9999 * comb(order, lag) for lag in range(1, order + 1)]
            return [Parameter(f"{name}{i}", -limit, limit) for i, limit in enumerate(limits, 1)]

        return (
            *([Parameter("mu")] if self.intercept else []),
            *lags("ar", self.ar),
            *lags("ma", self.ma),
            *[Parameter(name) for name in self.regressor_names[: self.mean_regressors]],
            *([Parameter("kappa")] if self.in_mean else []),
        )

    @cached_property
    def regressor_names(self) -> list[str]:
        return regressor_names(self.mean_regressors, self.variance_regressors)

    @cached_property
    def known_names(self) -> list[str]:
        """Of the columns that a day knows at its start: the regressors, and a driver's figures."""
        return [*self.regressor_names, *(f"figure[{i}]" for i in range(self.volatility.figures))]

    @property
    def lagged_returns(self) -> int:
        """Those that come before the first day of the likelihood."""
        return max(self.ar, int(self.presample == "stationary"))

    @cached_property
    def parameters(self) -> tuple[Parameter, ...]:
        lowest = -np.inf if self.volatility.logarithmic else 0.0
        in_variance = [Parameter(n, lowest) for n in self.regressor_names[self.mean_regressors :]]
        own = self.volatility.parameters()
        return (*self.mean_parameters, *own, *in_variance, *self.shocks.parameters)

    @cached_property
    def own_names(self) -> list[str]:
        """Of the volatility equation's parameters."""
        return [parameter.name for parameter in self.volatility.parameters()]

    @cached_property
    def derived(self) -> tuple[str, ...]:
        return (*self.volatility.derived(self.any_theta), *(["omega"] if self.targeting else []))

    @cached_property
    def free(self) -> tuple[Parameter, ...]:
        """The coordinates of the search. The target is one, held at the sample variance."""
        estimated = (p for p in self.parameters if p.name not in (*self.fixed, *self.derived))
        return (*estimated, *([Parameter(TARGET, 1, 1)] if self.targeting else []))

    @cached_property
    def has_closed_form(self) -> bool:
        volatility, theta = self.volatility, self.any_theta
        if volatility.expected_news(theta, self.shocks, 1.0) is not None:
            return True
        if volatility.regimes > 1:
            state = volatility.steady(theta, 1.0, {})
            return volatility.expected_variances(theta, self.shocks, state, 1) is not None
        return type(volatility).expected_variances is not Volatility.expected_variances

    @cached_property
    def backcast_names(self) -> tuple[str, ...]:
        return tuple(self.volatility.backcasts(np.ones((1, 1))))

    @property
    def any_theta(self) -> Theta:
        shape = self.shocks.starts(np.linspace(-1, 1, 9))
        return Theta(**self.volatility.start(0.1, 0.8), **shape)

    def theta(self, x: Sequence[Value], given: Mapping[str, Value]) -> Theta:
        """All parameters, from the search's coordinates and the constants of a sample."""
        values = {p.name: 1 / v if p.reciprocal else v for p, v in zip(self.free, x, strict=True)}
        if self.fixed:
            values |= {name: given[name] for name in self.fixed}
            inverse = {name: 1 / given[name] for name in self.unit_names}
            scaled = self.rescale(Theta(**values), inverse)
            values |= {name: scaled[name] for name in self.fixed}
        values |= self.volatility.derived(Theta(**values))
        if self.targeting:
            values["omega"] = values[TARGET] * (1 - self.persistence(Theta(**values)))
        return Theta(**values)

    @cached_property
    def unit_names(self) -> list[str]:
        """The constants that the returns, each regressor and each measure were divided by."""
        names = (*self.known_names, *self.volatility.measures)
        return ["scale", *(f"scale of {name}" for name in names)]

    def parted(self, columns: Any) -> tuple[Any, Any]:
        """The regressors and figures, and the measures, from the columns after the returns."""
        return columns[: len(self.known_names)], columns[len(self.known_names) :]

    def rescale(self, theta: Theta, units: Mapping[str, Value]) -> dict[str, Value]:
        """The parameters for returns and regressors multiplied by these units."""
        scale, *own = (units[name] for name in self.unit_names)
        own = own[len(self.regressor_names) :]
        values = vars(theta) | self.volatility.rescale(theta, scale, *own)
        if self.intercept:
            values["mu"] = theta.mu * scale
        if TARGET in values:
            values[TARGET] = values[TARGET] * scale**2
        if self.in_mean == "variance":
            values["kappa"] = theta.kappa / scale
        level_unit = 1.0 if self.volatility.logarithmic else self.volatility.level(theta, scale)
        for i, name in enumerate(self.regressor_names):
            unit = scale if i < self.mean_regressors else level_unit
            values[name] = values[name] * unit / units[f"scale of {name}"]
        return values

    def persistence(self, theta: Theta) -> Value:
        return self.volatility.persistence(theta, self.shocks)

    def constraints(self, theta: Theta, cap: Value) -> dict[str, Value]:
        found = self.volatility.constraints(theta)
        if not (self.volatility.integrated or self.volatility.first_step):
            # A targeted omega must stay positive.
            for name, persistence in self.volatility.capped(theta, self.shocks).items():
                found[name] = cap - persistence - 1e-8 * self.targeting
        needed, limit = self.volatility.moment_needed(theta), self.shocks.moment_limit(theta)
        if needed is not None and limit is not None:
            found["the margin by which the shocks' moment is finite"] = limit - needed - 0.05
        return found

    def level(self, theta: Theta, state: State, regressors: Iterable[Value]) -> Value:
        known, count = [*regressors], len(self.regressor_names)
        pairs = list(zip(self.regressor_names, known[:count], strict=True))[self.mean_regressors :]
        level = sum((getattr(theta, name) * x for name, x in pairs), state["level"])
        return self.volatility.with_figures(theta, level, known[count:])

    def mean(
        self, theta: Theta, state: State, regressors: Iterable[Value], volatility: Value
    ) -> Value:
        # A lag's state has the name of its coefficient.
        factors = {"mu": 1.0, **state, **dict(zip(self.known_names, regressors, strict=True))}
        factors["kappa"] = volatility**2 if self.in_mean == "variance" else volatility
        names, echo = [p.name for p in self.mean_parameters], 0.0
        if _RESIDUALS in state:
            lags = [f"ma{lag}" for lag in range(1, self.ma + 1)]
            names = [name for name in names if name not in lags]
            echo = as_window(state[_RESIDUALS]).weighted([getattr(theta, name) for name in lags])
        return sum((getattr(theta, name) * factors[name] for name in names), echo)

    def advance(
        self,
        theta: Theta,
        state: State,
        y: Value,
        e: Value,
        level: Value,
        measures: Sequence[Value] = (),
    ) -> State:
        """Tomorrow's state, after a day with return y and residual e."""
        news = self.volatility.news(theta, e, level, *measures)
        return self.advance_mean(state, y, e) | self.advance_level(theta, state, level, news)

    def advance_mean(self, state: State, y: Value, e: Value) -> State:
        window = {_RESIDUALS: as_window(state[_RESIDUALS]).after(e)} if _RESIDUALS in state else {}
        return window | {
            f"{name}{lag + 1}": state[f"{name}{lag}"] if lag else today
            for name, order, today in (("ar", self.ar, y), ("ma", 0 if window else self.ma, e))
            for lag in range(order)
        }

    def advance_level(self, theta: Theta, state: State, level: Value, news: News) -> State:
        today = {name: state[name] for name in self.volatility.carried} | {"level": level} | news
        earlier = range(1, self._depth)
        past = {
            name: as_window(state[window_of(name)]).after(now)
            if window_of(name) in state
            else [now, *(state[f"{name}.{i}"] for i in earlier)]
            for name, now in today.items()
        }
        return self._roll(theta, past)

    def _roll(self, theta: Theta, past: Mapping[str, Sequence[Value]]) -> State:
        following = self.volatility.recursion(theta, Past(**past))
        state = dict(following) if isinstance(following, dict) else {"level": following}
        for name, days in past.items():
            if isinstance(days, list):
                state |= {f"{name}.{i}": days[i - 1] for i in range(1, self._depth)}
            else:
                state[window_of(name)] = days
        return state

    @cached_property
    def _depth(self) -> int:
        return max(self.volatility.p, self.volatility.o, self.volatility.q)

    def _steady_past(self, name: str, value: Value) -> Window | list[Value]:
        usual = self._depth if self._depth > _MOST_UNROLLED else 0
        length = self.volatility.windows().get(name, usual)
        return Steady(length, value) if length else [value] * self._depth

    def after_steady(self, theta: Theta, level: Value, news: News) -> State:
        """The variance's state after days that all had this level and news."""
        steady = self.volatility.steady(theta, level, news) | news
        return self._roll(theta, {n: self._steady_past(n, value) for n, value in steady.items()})

    def first_mean_state(self, given: Mapping[str, Value]) -> State:
        lagged_returns = {f"ar{lag}": given[f"return {-lag}"] for lag in range(1, self.ar + 1)}
        if self.ma > _MOST_UNROLLED:
            return lagged_returns | {_RESIDUALS: Steady(self.ma, 0.0)}
        return lagged_returns | {f"ma{lag}": 0.0 for lag in range(1, self.ma + 1)}

    def first_state(self, theta: Theta, given: Mapping[str, Value], average: Average) -> State:
        def by_rule(volatility: Volatility, own: Theta) -> State:
            if self.presample == "backcast":
                level = volatility.level(own, given["backcast"])
                news = volatility.backcast_news(own, level)
            elif self.presample == "stationary":
                persistence = volatility.persistence(own, self.shocks)
                level = volatility.drift(own, self.shocks) / (1 - persistence)
                news = volatility.news(own, given["return -1"] - getattr(theta, "mu", 0.0), level)
            else:
                level = volatility.level(own, np.sqrt(average(lambda e: e**2)))
                news = volatility.sample_news(own, level, average)
            return replace(self, volatility=volatility).after_steady(own, level, news)

        state = self.first_mean_state(given) | self.volatility.opening(theta, by_rule)
        if self.presample == "backcast":
            state |= {name: given[f"first {name}"] for name in self.backcast_names}
        return state

    def news_impact(self, theta: Theta, shock: Value) -> Value:
        """The next volatility after this residual. A window's other days are typical ones."""
        if not self.volatility.windows():
            return self.volatility_after(theta, shock)
        level = self.volatility.level(theta, 1.0)
        state = self.after_steady(theta, level, self.volatility.backcast_news(theta, level))
        state = self.advance_level(theta, state, level, self.volatility.news(theta, shock, level))
        return self.volatility.volatility(theta, state["level"])

    def volatility_after(self, theta: Theta, shock: Value, volatility: Value = 1.0) -> Value:
        """The next volatility, had every lag seen this residual."""
        level = self.volatility.level(theta, volatility)
        news = self.volatility.news(theta, shock, level)
        return self.volatility.volatility(theta, self.after_steady(theta, level, news)["level"])
