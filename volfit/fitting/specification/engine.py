"""The compiled kernels of one model structure, traced from its equations on first use."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, reduce
from typing import Any

import numpy as np

from volfit.arrays import Array, is_padding
from volfit.distributions import DISTRIBUTIONS
from volfit.fitting.specification.model import Model
from volfit.forecasting.paths import Process
from volfit.inference.maximiser import Point
from volfit.kernels.formula import Expr, Value, hold, lift, variable
from volfit.kernels.kernel import LANES, Kernel
from volfit.kernels.program import Derivatives, Output, Program, States, column, last, total
from volfit.kernels.verification import verify
from volfit.kernels.windows import Traced, declare, latest
from volfit.models.base import State, Volatility
from volfit.models.equations import LARGE_SHOCK, TARGET, Equations
from volfit.parameters import Theta

STRETCH = "the margin by which the filter is invertible"
_DAYS = "days"
_TRIAL_DAYS = 40

_log = logging.getLogger(__name__)


def engine_for(
    model: Model,
    volatility: Volatility,
    mean_regressors: int,
    variance_regressors: int,
    fixed: tuple[str, ...],
) -> "Engine":
    return _engine(
        Equations(
            volatility,
            DISTRIBUTIONS[model.dist],
            model.mean != "zero",
            *model.arma,
            model.in_mean,
            mean_regressors,
            variance_regressors,
            model.presample,
            model.variance_targeting,
            fixed,
        )
    )


@cache
def _announce(volatility: str, shocks: str) -> None:
    _log.warning("Compiling %s with %s shocks; later runs will reuse it.", volatility, shocks)


@cache
def _engine(equations: Equations, is_padded: bool = False) -> "Engine":
    equations.check()
    return Engine(equations, is_padded)


@dataclass(frozen=True)
class Behaviour:
    """How the volatility of the scaled returns behaves, with a row per job."""

    rises: Array  # after a large fall, and after a large rise
    next_volatility: Array  # leaving out any regressors
    least_volatility: Array


@dataclass(frozen=True)
class Filtered:
    """A model run over the days, with a row per job."""

    z: Array
    volatility: Array
    params: Array  # in the user's unit
    state: dict[str, Array]  # for the day after the last
    behaviour: Behaviour


@dataclass(frozen=True)
class Description:
    """A model at one point, on one series."""

    params: Array  # in the user's unit
    jacobian: Array  # of those, in the coordinates
    persistence: float
    rises: list[float]  # as in `Behaviour`
    rise_gradients: Array
    state: State


class Engine:
    """Every kernel takes the same inputs: [coordinates, multipliers, a sample's constants]."""

    def __init__(self, equations: Equations, is_padded: bool = False) -> None:
        self.equations, self.is_padded = equations, is_padded
        self.size = size = len(equations.free)
        self.constants = (
            "days",
            "cap",
            "backcast",
            *(f"first {name}" for name in equations.backcast_names),
            *(f"return {-lag}" for lag in range(1, equations.lagged_returns + 1)),
            *equations.unit_names,
            *equations.fixed,
        )
        limits = [
            (1 / p.upper, 1 / p.lower) if p.reciprocal else (p.lower, p.upper)
            for p in equations.free
        ]
        self.lower, self.upper = np.array(limits, float).reshape(size, 2).T.copy()
        smooth = equations.volatility.smooth and equations.shocks.smooth
        self.rough = 0 if smooth else len({*equations.mean_parameters} & {*equations.free})
        tails = [p for p in equations.shocks.parameters[:1] if p in equations.free]
        self.tail = equations.free.index(tails[0]) if tails else None  # where 1/nu is
        own = {*equations.volatility.parameters()} & {*equations.free}
        is_estimated = bool(own) and not equations.volatility.first_step
        self.has_shape = is_estimated and equations.volatility.has_rivals
        # Whether the variance's shape comes from these data, and so may be unsound.
        self.is_judged = is_estimated or bool(size and equations.volatility.members)
        self._trace()
        self.constraints = tuple(self._slacks)
        self._triangle = np.zeros((size, size), int)
        self._triangle[np.triu_indices(size)] = 1 + size + np.arange(size * (size + 1) // 2)
        self._triangle = np.maximum(self._triangle, self._triangle.T)

    def __reduce__(self) -> tuple:
        return _engine, (self.equations, True) if self.is_padded else (self.equations,)

    @property
    def padded(self) -> "Engine":
        """For series of different lengths, each after enough padding to end with the others."""
        return _engine(self.equations, True)

    def _trace(self) -> None:
        equations, vol = self.equations, self.equations.volatility
        self._states = states = States()
        self._given = given = {name: variable(name) for name in self.constants}
        self._theta = theta = equations.theta([variable(p.name) for p in equations.free], given)
        y, *others = map(column, range(len(equations.unit_names)))
        regressors, measures = equations.parted(others)

        def average(function: Callable[[Value], Value]) -> Expr:
            loop = f"presample {lift(function(y)).digest.hex()}"
            state = declare(states, loop, equations.first_mean_state(given))
            e = hold(y - equations.mean(theta, state, regressors, 0.0))
            states.advance(state, equations.advance_mean(state, y, e))
            return total(loop, function(e)) / given["days"]

        state = declare(states, _DAYS, equations.first_state(theta, given, average))
        self._state = {name: each for name, each in state.items() if isinstance(each, Expr)}
        self._windows = {name: each for name, each in state.items() if isinstance(each, Traced)}
        level = equations.level(theta, state, regressors)
        if equations.variance_regressors or vol.figures:
            level = hold(level)
        self._volatility = volatility = vol.volatility(theta, level)
        self._residual = e = hold(y - equations.mean(theta, state, regressors, volatility))
        states.advance(state, equations.advance(theta, state, y, e, level, measures))
        self._log_density = vol.log_density(theta, equations.shocks, state, e, volatility)
        if vol.is_joint:
            self._log_density += vol.measure_density(theta, e / volatility, level, *measures)

        slacks = equations.constraints(theta, given["cap"])
        self._slacks = {name: lift(slack) for name, slack in slacks.items()}
        self._daily_slack = None
        if stretches := vol.stretches(theta, state, e, level):
            self._daily_slack = (1 - reduce(np.maximum, map(abs, stretches))) / given["days"]
            self._slacks[STRETCH] = total(_DAYS, self._daily_slack)

    def _compile(self, outputs: list[Output], traces: tuple[Output, ...] = ()) -> Kernel:
        equations = self.equations
        # A job with windows cannot be spread over the lanes, and spare ones would fill the cache.
        lanes = (1 if traces else 4) if self._windows else LANES
        inputs = (*(p.name for p in equations.free), *self.constraints, *self.constants)
        columns = len(equations.unit_names)
        program = Program(
            inputs, self.size, columns, self._states, tuple(outputs), traces, _DAYS, lanes
        )
        program = replace(program, length="days") if self.is_padded else program
        equation = getattr(equations.volatility, "equation", equations.volatility)  # of a regime
        parts = type(equation), type(equations.shocks)
        return Kernel(
            program,
            lambda: _announce(*(part.__name__ for part in parts)),
            lambda kernel: verify(kernel, program, self._by_numpy, *self._trial()),
            trusted=all(part.__module__.startswith("volfit.") for part in parts),
        )

    def _trial(self) -> tuple[Array, Array]:
        """Inputs and data to verify on. With no mean, the days that do not move have e == 0."""
        equations, start = self.equations, vars(self.equations.any_theta)
        given = dict.fromkeys(("cap", "backcast", *equations.unit_names), 1.0)
        given |= {f"first {name}": 1.0 for name in equations.backcast_names}
        given |= {"days": _TRIAL_DAYS, TARGET: 1.0}
        # Every term must count, even one whose coefficient starts at zero.
        variance = equations.parameters[len(equations.mean_parameters) :]
        given |= {p.name: min(start.get(p.name, 0) + 1e-3, p.upper) for p in variance}
        x = [1 / given[p.name] if p.reciprocal else given.get(p.name, 0) for p in equations.free]
        rest = [given.get(name, 0) for name in (*self.constraints, *self.constants)]
        data = np.random.default_rng(0).standard_t(3, (len(equations.unit_names), _TRIAL_DAYS))
        data[0, ::5], data[1:] = 0, np.abs(data[1:])
        equations.parted(data[1:])[1][:, 3::7] = 0  # days without a measure
        return np.array(x + rest, float), data

    def _by_numpy(self, inputs: Array, data: Array) -> dict[Expr, Value]:
        """The traced quantities as `update` and the forecasts would compute them."""
        equations, y, (regressors, measures) = (
            self.equations,
            data[0],
            self.equations.parted(data[1:]),
        )
        given = dict(zip(self.constants, inputs[-len(self.constants) :], strict=True))
        theta = equations.theta(list(inputs[: self.size]), given)
        e, state = np.empty(y.size), equations.first_mean_state(given)
        for day in range(y.size):
            e[day] = y[day] - equations.mean(theta, state, regressors[:, day], 0.0)
            state = equations.advance_mean(state, y[day], e[day])
        first = equations.first_state(theta, given, lambda function: np.mean(function(e)))
        vol, process = equations.volatility, Process(equations, theta, first)
        (z, volatility, *carried), after = process.observe(y, data[1:].T, vol.carried)
        states = dict(zip(vol.carried, carried, strict=True))
        density = vol.log_density(theta, equations.shocks, states, z * volatility, volatility)
        if vol.is_joint:
            density += vol.measure_density(theta, z, vol.level(theta, volatility), *measures)
        slacks = equations.constraints(theta, given["cap"])
        return {
            self._residual: z * volatility,
            self._residual / self._volatility: z,
            self._volatility: volatility,
            np.log(self._volatility): np.log(volatility),
            self._log_density: density,
            total(_DAYS, self._log_density): density.sum(),
            **{self._slacks[name]: slack for name, slack in slacks.items()},
            **{last(state): after.state[name] for name, state in self._state.items()},
            **dict(zip(self._summaries, self._summarised(theta, given), strict=True)),
        }

    @cached_property
    def likelihood(self) -> Kernel:
        """In the layout that `kernels.newton` climbs."""
        value = total(_DAYS, self._log_density)
        weighted = {name: variable(name) * slack for name, slack in self._slacks.items()}
        lagrangian = value
        if self._daily_slack is not None:
            # Joined inside the loop, the two terms share one chain rule.
            del weighted[STRETCH]
            lagrangian = total(_DAYS, self._log_density + variable(STRETCH) * self._daily_slack)
        lagrangian = sum(weighted.values(), lagrangian)
        return self._climbable(Derivatives(lagrangian, 2))

    @cached_property
    def scoring(self) -> Kernel:
        """The same with the scores' products for the Hessian: cheaper, and surer from afar."""
        return self._climbable(Derivatives(total(_DAYS, self._log_density), 2, outer=True))

    def _climbable(self, curvature: Derivatives) -> Kernel:
        value, slacks = total(_DAYS, self._log_density), self._slacks.values()
        outputs: list[Output] = [value, Derivatives(value, 1), curvature, *slacks]
        return self._compile(outputs + [Derivatives(slack, 1) for slack in slacks])

    def point(self, x: Array, output: Array) -> Point:
        """The likelihood kernel's output, unpacked. Rows of both give a row in each field."""
        size, count = self.size, len(self.constraints)
        rest = output[..., output.shape[-1] - count * (size + 1) :]
        normals = rest[..., count:].reshape(*x.shape[:-1], count, size)
        value: Any = output[:, 0] if x.ndim > 1 else float(output[0])
        slopes = output[..., 1 : 1 + size], output[..., self._triangle]
        return Point(x, value, *slopes, rest[..., :count], normals)

    @cached_property
    def _summaries(self) -> list[Expr]:
        return [lift(value) for value in self._summarised(self._theta, self._given)]

    def _summarised(self, theta: Theta, given: Mapping[str, Value]) -> list[Value]:
        """The parameters in the user's unit, the persistence, and the two rises."""
        equations = self.equations
        in_units = equations.rescale(theta, given)
        calm = equations.volatility_after(theta, 0.0)
        rises = [equations.volatility_after(theta, s * LARGE_SHOCK) / calm - 1 for s in (-1, 1)]
        values = [in_units[p.name] for p in equations.parameters]
        return [*values, equations.persistence(theta), *rises]

    @cached_property
    def _endings(self) -> list[Expr]:
        """The next volatility, the final state, and what each window starts with."""
        following = self.equations.volatility.volatility(self._theta, last(self._state["level"]))
        firsts = [self._states.first[window.state] for window in self._windows.values()]
        return [following, *map(last, self._state.values()), *firsts]

    @property
    def _entries(self) -> list[Expr]:
        """What joins each window on a day."""
        return [self._states.following[window.state] for window in self._windows.values()]

    def _final_state(self, values: Sequence[Value], entries: Array) -> State:
        """From the endings after the first, and the windows' `entries[window, ..., day]`."""
        state = dict(zip([*self._state, *self._windows], values, strict=True))
        for i, (name, window) in enumerate(self._windows.items()):
            state[name] = latest(window.length, state[name], entries[i])
        return state

    @cached_property
    def _filter(self) -> Kernel:
        traces = (self._residual / self._volatility, self._volatility, *self._entries)
        return self._compile([*self._summaries, *self._endings], traces)

    def filter(self, inputs: Array, data: Array) -> Filtered:
        outputs, traces = self._filter(inputs, data)
        count = len(self._summaries)
        if self.is_padded:  # it has no residuals, and leaves each window as it starts
            padding = is_padding(inputs[:, -len(self.constants)], data.shape[2])
            firsts = outputs[:, count + 1 + len(self._state) :, None]
            np.copyto(traces[:, 0], 0.0, where=padding)
            np.copyto(traces[:, 2:], firsts, where=padding[:, None])
        state = self._final_state(list(outputs[:, count + 1 :].T), traces[:, 2:].swapaxes(0, 1))
        behaviour = self._behaviour(outputs, traces[:, 1])
        return Filtered(traces[:, 0], traces[:, 1], outputs[:, : count - 3], state, behaviour)

    def _behaviour(self, outputs: Array, volatility: Array) -> Behaviour:
        count = len(self._summaries)
        return Behaviour(outputs[:, count - 2 : count], outputs[:, count], volatility.min(axis=1))

    @cached_property
    def _describer(self) -> Kernel:
        slopes = [Derivatives(summary, 1) for summary in self._summaries]
        traces = (self._volatility, Derivatives(self._log_density, 1), *self._entries)
        return self._compile([*self._summaries, *self._endings, *slopes], traces)

    def describe(self, inputs: Array, data: Array) -> tuple[list[Description], Behaviour, Array]:
        """A description for each job, and each day's `scores[job, coordinate, day]`."""
        outputs, traces = self._describer(inputs, data)
        count = len(self._summaries)
        end = count + len(self._endings)
        slopes = outputs[:, end:].reshape(len(outputs), count, self.size)
        descriptions = [
            Description(
                params=outputs[job, : count - 3],
                jacobian=slopes[job, :-3],
                persistence=values[count - 3],
                rises=values[count - 2 : count],
                rise_gradients=slopes[job, -2:],
                state=self._final_state(values[count + 1 :], traces[job, 1 + self.size :]),
            )
            for job, values in enumerate(outputs[:, :end].tolist())
        ]
        return descriptions, self._behaviour(outputs, traces[:, 0]), traces[:, 1 : 1 + self.size]

    @cached_property
    def watch(self) -> Kernel:
        """Totals what the equation has `watched`."""
        terms = self.equations.volatility.watched(self._theta, self._state)
        return self._compile([total(_DAYS, term) for term in terms])

    @cached_property
    def _carried(self) -> Kernel:
        return self._compile([], tuple(self._state[n] for n in self.equations.volatility.carried))

    def states(self, inputs: Array, data: Array) -> State:
        """What the equation carries into each day, as [job, day]."""
        traces = self._carried(inputs, data)[1].swapaxes(0, 1)
        return dict(zip(self.equations.volatility.carried, traces, strict=True))

    @cached_property
    def sensitivities(self) -> Kernel:
        """Traces the gradients of each day's residual and log volatility."""
        traces = (Derivatives(self._residual, 1), Derivatives(np.log(self._volatility), 1))
        return self._compile([], traces)
