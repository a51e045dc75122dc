"""Loops over the days, and the program that a kernel is compiled from.

A loop is only a name. Its states say how they start and move, and `total` and `last` nodes bring
its results back out, so loops are ordered, merged and dropped by what the outputs need.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from volfit.errors import SettingError
from volfit.kernels.formula import ZERO, Expr, Value, lift

Loop = str | int  # the name of a pass over the days, or a fixed number of steps

STEP = Expr("column", label="step")  # counts a loop's steps from zero
TALLY = "tally "


def column(index: int) -> Expr:
    """The current day's value in a column of the data."""
    return Expr("column", label=index)


def total(loop: Loop, term: Value) -> Expr:
    return ZERO if lift(term) is ZERO else Expr("sum", lift(term), label=loop)


def tally(loop: Loop, formula: Expr) -> Expr:
    """A sum that is kept in states of its own: a formula of their last values.

    They may start again at any step, and the parts are then added up. Their names begin `TALLY`.
    """
    return Expr("tally", formula, label=loop)


def last(state: Expr) -> Expr:
    """A state after its loop's final step."""
    return Expr("last", state, label=state.label[0])


def lagged(state: Expr, steps: int) -> Expr:
    """A state some steps ago. Before the loop began, it had its first value."""
    return Expr("lag", state, label=steps) if steps and state is not ZERO else state


def table(steps: int, term: Value) -> Expr:
    """Weights for `dot`: a term in `STEP`, at each step. The term may not use another loop."""
    return Expr("table", lift(term), label=steps) if steps and lift(term) is not ZERO else ZERO


def listed(weights: Iterable[Value]) -> Expr:
    """Weights for `dot`, given one by one."""
    nodes = [lift(weight) for weight in weights]
    if any(node.daily for node in nodes):
        raise SettingError("The weights of a window cannot change from day to day.")
    return ZERO if all(n is ZERO for n in nodes) else Expr("list", *nodes, label=len(nodes))


def dot(state: Expr, weights: Expr) -> Expr:
    """The sum of weights[steps] * lagged(state, steps)."""
    if state is ZERO or weights is ZERO:
        return ZERO
    if weights.op == "list":
        used = [(steps, w) for steps, w in enumerate(weights.args) if w is not ZERO]
        if len(used) <= 2:  # as is a derivative in one lag's coefficient
            return sum((weight * lagged(state, steps) for steps, weight in used), ZERO)
    return Expr("dot", state, weights)


def sum_over_steps(term: Callable[[Value], Value], steps: int, traced: bool) -> Value:
    """term(0) + ... + term(steps - 1): a short loop when traced, else numpy's sum."""
    return total(steps, term(STEP)) if traced else float(np.sum(term(np.arange(steps))))


@dataclass
class States:
    """The values that loops carry from one step to the next."""

    first: dict[Expr, Expr] = field(default_factory=dict)
    following: dict[Expr, Expr] = field(default_factory=dict)

    def declare(self, loop: Loop, first: Mapping[str, Value]) -> dict[str, Expr]:
        states = {name: Expr("state", label=(loop, name)) for name in first}
        self.first.update({states[name]: lift(value) for name, value in first.items()})
        return states

    def advance(self, states: Mapping[str, Value], following: Mapping[str, Value]) -> None:
        for name, state in states.items():
            if isinstance(state, Expr):  # a window advances its own
                self.following[state] = lift(following[name])

    def restarts(self, state: Expr) -> bool:
        return state.label[1].startswith(TALLY)

    def reachable(self, roots: Iterable[Expr], *, daily_only: bool = False) -> Iterator[Expr]:
        """Every node that the roots depend on, once each and in a fixed order."""
        seen: set[Expr] = set()
        pending = list(roots)
        while pending:
            node = pending.pop()
            if node not in seen:
                seen.add(node)
                yield node
                if node.op == "state":
                    pending += [self.first[node], self.following[node]]
                elif node.daily or not daily_only:
                    pending += node.args


@dataclass(frozen=True)
class Derivatives:
    """Stands for the gradient (order 1) or the Hessian's upper triangle by rows (order 2)."""

    of: Expr
    order: int
    outer: bool = False  # for the Hessian of a total, minus the products of its terms' gradients


Output = Expr | Derivatives


@dataclass(frozen=True)
class Program:
    """What a kernel computes for each job: some numbers, and some series with a value a day."""

    inputs: tuple[str, ...]  # the names of its variables; derivatives are in the first `free`
    free: int
    columns: int
    states: States
    outputs: tuple[Output, ...]
    traces: tuple[Output, ...] = ()
    traced_loop: Loop = ""
    lanes: int = 1  # jobs that run side by side in one vector register
    same_inputs: bool = False  # whether one row of inputs serves all the jobs
    length: str = ""  # the input that has a job's own days, if padding may come before them

    def width(self, outputs: Iterable[Output]) -> int:
        """How many numbers the outputs stand for."""
        sizes = {1: self.free, 2: self.free * (self.free + 1) // 2}
        return sum(sizes[out.order] if isinstance(out, Derivatives) else 1 for out in outputs)

    def fingerprint(self) -> bytes:
        """Differs between any two programs that compute differently."""
        shape = (
            self.inputs,
            self.free,
            self.columns,
            self.traced_loop,
            self.lanes,
            self.same_inputs,
            self.length,
        )
        parts = [repr((shape, len(self.outputs))).encode()]
        for out in (*self.outputs, *self.traces):
            if isinstance(out, Derivatives):
                parts += [out.of.digest, bytes(out.order + out.outer)]
            else:
                parts.append(out.digest)
        for state, first in self.states.first.items():
            parts += [state.digest, first.digest, self.states.following[state].digest]
        return b"|".join(parts)
