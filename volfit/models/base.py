"""What a volatility equation must give.

An equation moves a *level* (the variance, unless it says otherwise) from day to day. Each day
yields some *news*, named terms in the residual, and the recursion gives the next level from past
levels and news. These are formulas: the same lines run on numbers for simulation, and are traced
and differentiated for the likelihood. They see returns scaled to unit variance.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import ClassVar

import numpy as np

from volfit.arrays import Array
from volfit.distributions import Distribution
from volfit.errors import SettingError
from volfit.kernels.formula import Value
from volfit.parameters import Parameter, Theta, lag_names

Past = SimpleNamespace  # past.level[0] is yesterday's level, past.level[1] the one before
News = dict[str, Value]
State = dict[str, Value]  # what a day knows of the days before it
Average = Callable[[Callable[[Value], Value]], Value]  # the sample mean of a function of e
Opening = Callable[["Volatility", Theta], State]  # an equation's first state, by a presample rule

OMEGA = Parameter("omega", 1e-8, 10)
REALISED, QUARTICITY, POOL = "realised", "quarticity", "pool"  # the measures that there are


@dataclass(frozen=True)
class Volatility(ABC):
    """The base of a volatility equation. docs/guide/extending.md shows how to write one.

    Parameters
    ----------
    p, o, q : int
        Lags of the shock, of its asymmetric part and of the level.

    Examples
    --------
    >>> from volfit.models import MODELS
    >>> [parameter.name for parameter in MODELS["garch"](p=2).parameters()]
    ['omega', 'alpha', 'alpha2', 'beta']
    """

    p: int = 1  # lags of the shock
    o: int = 0  # lags of its asymmetric part
    q: int = 1  # lags of the level

    orders: ClassVar[str] = ""  # those of "poq" that a user may set
    options: ClassVar[tuple[str, ...]] = ()  # further fields that a user may set, such as lags
    carried: ClassVar[tuple[str, ...]] = ("level",)  # if several, `recursion` returns a dict
    symmetric: ClassVar[bool] = False  # whether rises and falls move it alike
    smooth: ClassVar[bool] = True  # whether the news has a slope at a residual of zero
    integrated: ClassVar[bool] = False  # whether its persistence is 1 by construction
    has_rivals: ClassVar[bool] = True  # whether its likelihood can have several maxima
    logarithmic: ClassVar[bool] = False  # whether the level may be negative
    takes_regressors: ClassVar[bool] = True  # whether they may be added to the level
    # The day's values that `news` also takes, 0 if it has none; `rescale` takes their units.
    measures: ClassVar[tuple[str, ...]] = ()
    is_joint: ClassVar[bool] = False  # whether the likelihood is of the measure too
    first_step: ClassVar[tuple[str, ...]] = ()  # parameters that the likelihood does not estimate
    dists: ClassVar[tuple[str, ...]] = ()  # the only distributions that it takes, if not all
    is_bounded: ClassVar[bool] = False  # whether it is meant to react little to an extreme move
    regimes: ClassVar[int] = 1
    figures: ClassVar[int] = 0  # the latest ones of a driver, which `with_figures` takes

    @abstractmethod
    def parameters(self) -> Sequence[Parameter]: ...

    @abstractmethod
    def news(self, theta: Theta, e: Value, level: Value) -> News: ...

    @abstractmethod
    def recursion(self, theta: Theta, past: Past) -> Value: ...

    @abstractmethod
    def persistence(self, theta: Theta, shocks: Distribution) -> Value:
        """The share of a change in the level that is expected to remain a day later."""

    @abstractmethod
    def start(self, alpha: Value, beta: Value) -> dict[str, Value]:
        """Starting values that resemble a GARCH(1,1) of unit variance with these coefficients."""

    @property
    def shape(self) -> str:
        """What a label shows in brackets."""
        return ",".join(str(getattr(self, name)) for name in self.orders)

    @property
    def members(self) -> dict[str, "Volatility"]:
        """Those of a blend, by their `vol` names."""
        return {}

    @property
    def is_short(self) -> bool:
        """Whether a day's level follows from the day before's level and residual alone."""
        is_plain = self.carried == ("level",) and not (self.windows() or self.measures)
        return is_plain and max(self.p, self.o, self.q) == 1 and not self.integrated

    def driven(self) -> "Volatility | None":
        """The form in which its variance regressor is a driver, known by its latest figures."""
        return None

    def with_figures(self, theta: Theta, level: Value, figures: Sequence[Value]) -> Value:
        """The day's level, from the state's. `rescale` takes the figures' unit."""
        return level

    def log_density(
        self, theta: Theta, shocks: Distribution, state: State, e: Value, volatility: Value
    ) -> Value:
        """Of the day's residual."""
        return shocks.log_density(theta, e / volatility) - np.log(volatility)

    def next_shocks(
        self, theta: Theta, shocks: Distribution, state: State
    ) -> tuple[Distribution, Theta]:
        """The distribution of the coming day's residual over its volatility."""
        return shocks, theta

    def measure_density(self, theta: Theta, z: Value, level: Value, realised: Value) -> Value:
        """The day's log-density of the realised measure, where the likelihood `is_joint`."""
        return 0.0

    def windows(self) -> dict[str, int]:
        """The news or carried values whose past is to be a `Window`, with the days in each."""
        return {}

    def other_starts(self) -> list[dict[str, float]]:
        """Starts near peaks that no GARCH(1,1) resembles."""
        return []

    def changes(self) -> list[dict[str, float]]:
        """Other values for some parameters to try in the best peak, where `has_rivals` is off."""
        return []

    def watched(self, theta: Theta, state: State) -> list[Value]:
        """With regimes: whether one has collapsed on this day, and then each one's volatility."""
        return []

    def volatility(self, theta: Theta, level: Value) -> Value:
        return np.sqrt(level)

    def level(self, theta: Theta, volatility: Value) -> Value:
        """The inverse of `volatility`."""
        return volatility**2

    def drift(self, theta: Theta, shocks: Distribution) -> Value:
        """The expected level a day later, less persistence times today's."""
        return theta.omega

    def mean_lag(self, theta: Theta) -> Value:
        """The days over which the persistence acts, on average. It stretches the half-life."""
        return 1.0

    def derived(self, theta: Theta) -> dict[str, Value]:
        """Those of the parameters that follow from the others."""
        return {}

    def constraints(self, theta: Theta) -> dict[str, Value]:
        """Formulas that must not be negative, by description. Persistence is capped anyway."""
        return {}

    def idle(self, theta: Theta) -> tuple[str, ...]:
        """Parameters that have no effect at these values. The others' errors hold them fixed."""
        return ()

    def capped(self, theta: Theta, shocks: Distribution) -> dict[str, Value]:
        """What the cap on persistence holds, by description."""
        return {"persistence": self.persistence(theta, shocks)}

    def stretch(self, theta: Theta, e: Value, level: Value) -> Value | None:
        """How much a day magnifies an error in the level, if that needs keeping below 1."""
        return None

    def stretches(self, theta: Theta, state: State, e: Value, level: Value) -> list[Value]:
        """The same, for each level that the state has."""
        return [] if (stretch := self.stretch(theta, e, level)) is None else [stretch]

    def is_explosive(self, shocks: Distribution) -> bool:
        """exp(|z|) has no mean under heavy tails, so nor has EGARCH's variance beyond a day."""
        return self.logarithmic and shocks.heavy_tailed and not self.is_bounded

    def cusp(self, theta: Theta) -> float:
        """The power of |e| in the news. Below 1, the likelihood spikes wherever e is zero."""
        return 1.0

    def moment_needed(self, theta: Theta) -> Value | None:
        """The power of the shocks whose mean must be finite, if it can exceed 2."""
        return None

    def expected_news(self, theta: Theta, shocks: Distribution, variance: Value) -> News | None:
        """Given where the level is the variance; forecasts then have a closed form."""
        return None

    def expected_variances(
        self, theta: Theta, shocks: Distribution, state: State, days: int
    ) -> Array | None:
        """A closed form, for an equation that is not linear in its news."""
        return None

    def rescale(self, theta: Theta, scale: Value) -> dict[str, Value]:
        """The parameters that change when the returns are multiplied by `scale`."""
        return {"omega": theta.omega * self.level(theta, scale)} if "omega" in vars(theta) else {}

    def backcast(self, residuals: Value, weights: Value) -> Value:
        """The volatility before the first day, by arch's rule."""
        return np.sqrt(np.vecdot(np.square(residuals), weights))

    def backcasts(self, residuals: Array) -> dict[str, Array]:
        """Carried values on the first day that have a rule of their own, from [series, day]."""
        return {}

    def on_a_path(
        self, theta: Theta, before: dict[str, Value], after: dict[str, Value]
    ) -> dict[str, Value]:
        """The state after a simulated day, where that is not as after a real one."""
        return after

    def steady(self, theta: Theta, level: Value, news: News) -> dict[str, Value]:
        """The carried values on days that all had this level and news."""
        return dict.fromkeys(self.carried, level)

    def opening(self, theta: Theta, by_rule: Opening) -> State:
        """The state on the first day."""
        return by_rule(self, theta)

    def backcast_news(self, theta: Theta, level: Value) -> News:
        """The news before the first day: half a rise and half a fall of typical size."""
        size = self.volatility(theta, level)
        rise, fall = self.news(theta, size, level), self.news(theta, -size, level)
        return {name: (rise[name] + fall[name]) / 2 for name in rise}

    def sample_news(self, theta: Theta, level: Value, average: Average) -> News:
        """The news before the first day by the published benchmarks' rule: its sample mean."""

        def mean_of(name: str) -> Value:
            return average(lambda e: self.news(theta, e, level)[name])

        return {name: mean_of(name) for name in self.news(theta, level, level)}


def only_lag(vol: str, lags: tuple[int, ...]) -> int:
    if len(lags) > 1:
        raise SettingError(f"{vol} takes one number for lags: the days in its window.")
    return lags[0]


def window_of(name: str) -> str:
    """Where a state keeps the window of some news or carried value."""
    return f"{name}.past"


def first_lag(name: str, order: int, value: Value) -> dict[str, Value]:
    """A start that puts all of a coefficient on its first lag."""
    return {lag_name: value * (lag_name == name) for lag_name in lag_names(name, order)}
