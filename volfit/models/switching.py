"""Markov switching in Haas, Mittnik and Paolella's form, over any short-memory equation.

Each regime has its own copy of the equation, and all are moved by the same residual. A hidden
Markov chain picks the one that gives the day's volatility; pij is the chance that regime j follows
regime i. The state has each regime's level and, by Hamilton's filter, its chance on the coming day.
The model's own level is the variance of that mixture. The regimes share the shocks' shape.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from itertools import permutations, product

import numpy as np

from volfit.arrays import Array
from volfit.distributions import DISTRIBUTIONS, Distribution
from volfit.distributions.mixture import Mixture
from volfit.kernels.formula import Value, hold
from volfit.models import regime_starts
from volfit.models.base import News, Opening, Past, State, Volatility
from volfit.models.garch import Garch, Gjr
from volfit.parameters import Parameter, Theta

_RAREST, _SUREST = 1e-6, 0.9999  # chances of leaving a regime
_COLLAPSED = 0.1  # of the model's volatility that day, or of the sample's if that is lower


@dataclass(frozen=True)
class Switching(Volatility):
    equation: Volatility = field(default_factory=Garch)
    shocks: Distribution = DISTRIBUTIONS["normal"]
    regimes: int = 2  # type: ignore[misc]
    has_rivals = False  # it has many, and a search of its own
    takes_regressors = False

    def __post_init__(self) -> None:
        for name in ("smooth", "symmetric", "is_bounded"):
            object.__setattr__(self, name, getattr(self.equation, name))

    @property
    def shape(self) -> str:
        return self.equation.shape

    @property
    def numbers(self) -> range:
        return range(1, self.regimes + 1)

    @property
    def carried(self) -> tuple[str, ...]:  # type: ignore[override]
        chances = (f"chance {k}" for k in self.numbers[1:])
        return ("level", *(f"level {k}" for k in self.numbers), *chances)

    @cached_property
    def own_names(self) -> list[str]:
        """Of the parameters that each regime has, without its number."""
        return [parameter.name for parameter in self.equation.parameters()]

    def parameters(self) -> list[Parameter]:
        own = self.equation.parameters()
        return [
            *(replace(p, name=f"{p.name}{k}") for k in self.numbers for p in own),
            *(
                Parameter(f"p{i}{j}", *((0, 1) if i == j else (_RAREST, _SUREST)))
                for i in self.numbers
                for j in self.numbers
            ),
        ]

    def own(self, theta: Theta, k: int) -> Theta:
        """As regime k's equation knows them."""
        values = vars(theta)
        shapes = {p.name: values[p.name] for p in self.shocks.parameters if p.name in values}
        return Theta(**shapes, **{name: values[f"{name}{k}"] for name in self.own_names})

    # The chain

    def derived(self, theta: Theta) -> dict[str, Value]:
        return {
            f"p{i}{i}": 1 - sum(getattr(theta, f"p{i}{j}") for j in self.numbers if j != i)
            for i in self.numbers
        }

    def transitions(self, theta: Theta) -> list[list[Value]]:
        return [[getattr(theta, f"p{i}{j}") for j in self.numbers] for i in self.numbers]

    def shares(self, theta: Theta) -> list[Value]:
        """Of the days in the long run, by the Markov chain tree theorem."""
        p = self.transitions(theta)
        trees = [p[1][0], p[0][1]]
        if self.regimes == 3:
            turns = (0, 1, 2), (1, 2, 0), (2, 0, 1)
            trees = [p[j][i] * (p[k][i] + p[k][j]) + p[j][k] * p[k][i] for i, j, k in turns]
        return [hold(tree / sum(trees)) for tree in trees]

    def chances(self, state: State) -> list[Value]:
        others = [state[f"chance {k}"] for k in self.numbers[1:]]
        return [1 - sum(others), *others]

    def volatilities(self, theta: Theta, state: State) -> list[Value]:
        volatility = self.equation.volatility
        return [volatility(self.own(theta, k), state[f"level {k}"]) for k in self.numbers]

    def filtered(self, theta: Theta, state: State, e: Value) -> tuple[Value, list[Value]]:
        """The log-density of the day's residual, and each regime's chance once it is seen."""
        size, *others = self.volatilities(theta, state)
        first, *logs = (self.shocks.log_density(theta, e / s) for s in (size, *others))
        # Each one's lead over the first, with a square so that no root need be taken.
        pairs = zip(logs, others, strict=True)
        leads = [0.0, *(hold(x - first - np.log((s / size) ** 2) / 2) for x, s in pairs)]
        top = reduce(np.maximum, leads)  # taken out, so that no wild day overflows
        weights = [p * np.exp(x - top) for p, x in zip(self.chances(state), leads, strict=True)]
        total = sum(weights)
        return first - np.log(size) + top + np.log(total), [weight / total for weight in weights]

    def log_density(
        self, theta: Theta, shocks: Distribution, state: State, e: Value, volatility: Value
    ) -> Value:
        return self.filtered(theta, state, e)[0]

    def next_shocks(
        self, theta: Theta, shocks: Distribution, state: State
    ) -> tuple[Distribution, Theta]:
        values = {p.name: getattr(theta, p.name) for p in shocks.parameters}
        each = zip(self.numbers, self.chances(state), self.volatilities(theta, state), strict=True)
        for k, chance, volatility in each:
            values |= {f"chance{k}": chance, f"size{k}": volatility / np.sqrt(state["level"])}
        return Mixture(shocks, self.regimes), Theta(**values)

    # From day to day

    def _state(self, theta: Theta, levels: Sequence[Value], chances: Sequence[Value]) -> State:
        state = dict(zip(self.carried[1:], [*levels, *chances[1:]], strict=True))
        pairs = zip(self.chances(state), self.volatilities(theta, state), strict=True)
        return {"level": sum(chance * volatility**2 for chance, volatility in pairs)} | state

    def news(self, theta: Theta, e: Value, level: Value) -> News:
        return {"e": e}

    def recursion(self, theta: Theta, past: Past) -> State:
        today, levels = {name: days[0] for name, days in vars(past).items()}, []
        for k in self.numbers:
            own, level = self.own(theta, k), today[f"level {k}"]
            seen = {"level": level} | self.equation.news(own, today["e"], level)
            levels.append(self.equation.recursion(own, Past(**{n: [x] for n, x in seen.items()})))
        _, now = self.filtered(theta, today, today["e"])
        columns = zip(*self.transitions(theta), strict=True)
        chances = [sum(a * b for a, b in zip(now, column, strict=True)) for column in columns]
        return self._state(theta, levels, chances)

    def steady(self, theta: Theta, level: Value, news: News) -> State:
        levels = [self.equation.level(self.own(theta, k), np.sqrt(level)) for k in self.numbers]
        return self._state(theta, levels, self.shares(theta))

    def opening(self, theta: Theta, by_rule: Opening) -> State:
        levels = [by_rule(self.equation, self.own(theta, k))["level"] for k in self.numbers]
        return self._state(theta, levels, self.shares(theta))

    def backcast(self, residuals: Value, weights: Value) -> Value:
        return self.equation.backcast(residuals, weights)

    # Limits

    def persistence(self, theta: Theta, shocks: Distribution) -> Value:
        """The regimes' own, weighted by their shares."""
        pairs = zip(self.shares(theta), self.capped(theta, shocks).values(), strict=True)
        return sum(share * own for share, own in pairs)

    def capped(self, theta: Theta, shocks: Distribution) -> dict[str, Value]:
        return {
            f"persistence in regime {k}": self.equation.persistence(self.own(theta, k), shocks)
            for k in self.numbers
        }

    def mean_lag(self, theta: Theta) -> Value:
        """A shock fades at several rates, the chain's among them, and so has no half-life."""
        return np.nan

    def constraints(self, theta: Theta) -> dict[str, Value]:
        stays = self.derived(theta) if self.regimes > 2 else {}
        return {name: stay - (1 - _SUREST) for name, stay in stays.items()} | {
            f"{name} in regime {k}": slack
            for k in self.numbers
            for name, slack in self.equation.constraints(self.own(theta, k)).items()
        }

    def stretches(self, theta: Theta, state: State, e: Value, level: Value) -> list[Value]:
        each = ((self.own(theta, k), state[f"level {k}"]) for k in self.numbers)
        return [x for own, level in each for x in self.equation.stretches(own, {}, e, level)]

    def cusp(self, theta: Theta) -> float:
        return reduce(np.minimum, [self.equation.cusp(self.own(theta, k)) for k in self.numbers])

    def moment_needed(self, theta: Theta) -> Value | None:
        needed: list[Value] = [
            self.equation.moment_needed(self.own(theta, k)) for k in self.numbers
        ]
        return None if needed[0] is None else reduce(np.maximum, needed)

    def watched(self, theta: Theta, state: State) -> list[Value]:
        sizes = self.volatilities(theta, state)
        least = reduce(np.minimum, sizes) ** 2 / np.minimum(state["level"], 1)
        return [least < _COLLAPSED**2, *sizes]

    def is_explosive(self, shocks: Distribution) -> bool:
        return self.equation.is_explosive(shocks)

    # Forecasts

    def _linear(self, theta: Theta) -> tuple[Array, Array] | None:
        """For GJR's family: each omega, and the matrix that moves m on a day before the chain does.

        m[j, k] is the mean of regime k's variance times whether the chain is in regime j.
        """
        each, unit = [self.own(theta, k) for k in self.numbers], np.eye(self.regimes)
        news = self.equation.expected_news(each[0], self.shocks, 1.0)
        if news is None or not isinstance(self.equation, Gjr):
            return None
        betas = np.array([getattr(own, "beta", 0.0) for own in each])
        reactions = np.array([*self.capped(theta, self.shocks).values()]) - betas
        moves = np.einsum("k,jl,jm->jklm", reactions, unit, unit).reshape(unit.size, -1)
        return np.array([own.omega for own in each]), moves + np.kron(unit, np.diag(betas))

    def expected_variances(
        self, theta: Theta, shocks: Distribution, state: State, days: int
    ) -> Array | None:
        if (linear := self._linear(theta)) is None:
            return None
        omegas, moves = linear
        onward: Array = np.array(self.transitions(theta)).T
        chances, variances = np.array(self.chances(state)), np.empty(days)
        joint = np.outer(chances, np.square(self.volatilities(theta, state)))
        for day in range(days):
            variances[day] = joint.trace()
            moved = np.outer(chances, omegas) + (moves @ joint.ravel()).reshape(joint.shape)
            joint, chances = onward @ moved, onward @ chances
        return variances

    def drift(self, theta: Theta, shocks: Distribution) -> Value:
        """From the point at which those forecasts come to rest, if they do."""
        if (linear := self._linear(theta)) is None:
            return np.nan
        onward = np.kron(np.transpose(self.transitions(theta)), np.eye(self.regimes))
        moves, added = onward @ linear[1], onward @ np.kron(self.shares(theta), linear[0])
        if not np.isfinite(moves).all() or np.abs(np.linalg.eigvals(moves)).max() > 1 - 1e-6:
            return np.nan
        joint = np.linalg.solve(np.eye(len(moves)) - moves, added).reshape(self.regimes, -1)
        return joint.trace() * (1 - self.persistence(theta, shocks))

    # Units, names and starts

    def rescale(self, theta: Theta, scale: Value) -> dict[str, Value]:
        return {
            f"{name}{k}": value
            for k in self.numbers
            for name, value in self.equation.rescale(self.own(theta, k), scale).items()
        }

    def renamed(self, order: Sequence[int]) -> dict[str, str]:
        """Each parameter's old name, if the regimes of these numbers become 1, 2 and so on."""
        old = dict(zip(self.numbers, order, strict=True))
        own = {f"{name}{k}": f"{name}{old[k]}" for k in old for name in self.own_names}
        return own | {f"p{i}{j}": f"p{old[i]}{old[j]}" for i in old for j in old}

    def start(self, alpha: Value, beta: Value) -> dict[str, Value]:
        variances = np.geomspace(0.6, 1.8, self.regimes).tolist()
        return self.start_at([(alpha, beta, variance, 0.01) for variance in variances])

    def fresh_starts(self) -> list[dict[str, float]]:
        return [self.start_at(start) for start in regime_starts.fresh(self.regimes)]

    def changes(self) -> list[dict[str, float]]:
        """Other values for a regime or the chain, to try in a maximum. The likeliest come first."""
        own = (self._regime(k, *shape) for k in self.numbers for shape in regime_starts.SHAPES)
        found = [*own, *map(self._chain, regime_starts.chains(self.regimes))]
        for k, shape in product(self.numbers, regime_starts.DRIFTS):
            brief = self._chain([0.8 if j == k else 0.01 for j in self.numbers])
            found += [drift := self._regime(k, *shape), drift | brief]
        return found

    def start_at(self, start: regime_starts.Start) -> dict[str, Value]:
        found = self._chain([ending for *_, ending in start])
        for k, (*shape, _) in zip(self.numbers, start, strict=True):
            found |= self._regime(k, *shape)
        return found

    def _regime(self, k: int, alpha: Value, beta: Value, variance: float) -> dict[str, Value]:
        own = self.equation.start(alpha, beta)
        own |= self.equation.rescale(Theta(**own), np.sqrt(variance))
        return {f"{name}{k}": value for name, value in own.items()}

    def _chain(self, endings: Sequence[float]) -> dict[str, Value]:
        pairs = permutations(self.numbers, 2)
        found = {f"p{i}{j}": endings[i - 1] / (self.regimes - 1) for i, j in pairs}
        return found | self.derived(Theta(**found))
