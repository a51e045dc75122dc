"""Exact first and second derivatives of a program, as more nodes of its graph.

A formula is differentiated symbolically in its few direct inputs (parameters, states, held values,
totals and sums over lags), and the chain rule joins those partials to the inputs' own derivatives.
A state's derivatives are further states, and only those that can be other than zero are carried.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import combinations_with_replacement

from volfit.kernels.formula import CONDITIONS, ONE, ZERO, Expr, hold, reciprocal, variable, where
from volfit.kernels.program import (
    Derivatives,
    Output,
    Program,
    States,
    dot,
    lagged,
    listed,
    table,
    total,
)

Direction = tuple[int, ...]  # (i,) or (i, j) with i <= j

_CHAINED = ("input", "state", "hold", "sum", "lag", "dot")


def differentiate(program: Program) -> Program:
    """The same program with each `Derivatives` spelt out."""
    chain = _Chain(program)
    return replace(
        program,
        outputs=tuple(chain.expand(program.outputs)),
        traces=tuple(chain.expand(program.traces)),
        states=chain.states,
    )


class _Chain:
    def __init__(self, program: Program) -> None:
        self.free = {variable(name): i for i, name in enumerate(program.inputs[: program.free])}
        self.states = States(dict(program.states.first), dict(program.states.following))
        self.links: dict[Expr, dict[Expr, None]] = {}
        self.partials: dict[tuple[Expr, Expr], Expr] = {}
        self.derived: dict[tuple[Expr, Direction], Expr] = {}
        self.carried: dict[tuple[Expr, Direction], Expr] = {}
        outputs = (*program.outputs, *program.traces)
        orders = (out.order - out.outer for out in outputs if isinstance(out, Derivatives))
        for order in range(1, max(orders, default=0) + 1):
            self._carry(program.states, self._directions(order))

    def _directions(self, order: int) -> list[Direction]:
        return list(combinations_with_replacement(range(len(self.free)), order))

    def _carry(self, states: States, directions: list[Direction]) -> None:
        """Assume every state's derivative is zero, and admit those that are not until none is."""
        admitted = True
        while admitted:
            admitted = False
            self.derived.clear()
            for state in states.first:
                for direction in directions:
                    first = self.derivative(states.first[state], direction)
                    following = self.derivative(states.following[state], direction)
                    if first is not ZERO or following is not ZERO:
                        carrier = Expr("state", label=(*state.label, direction))
                        admitted |= (state, direction) not in self.carried
                        self.carried[state, direction] = carrier
                        self.states.first[carrier] = first
                        self.states.following[carrier] = following

    def expand(self, outputs: Iterable[Output]) -> Iterator[Expr]:
        for out in outputs:
            if isinstance(out, Derivatives) and out.outer:
                slopes = [self.derivative(out.of.args[0], d) for d in self._directions(1)]
                for i, j in self._directions(2):
                    yield -total(out.of.label, _product(slopes[i], slopes[j]))
            elif isinstance(out, Derivatives):
                yield from (self.derivative(out.of, d) for d in self._directions(out.order))
            else:
                yield out

    def derivative(self, node: Expr, direction: Direction) -> Expr:
        if not direction:
            return node
        if node.op == "input":
            return ONE if direction == (self.free.get(node),) else ZERO
        if node.op == "state":
            return self.carried.get((node, direction), ZERO)
        if (node, direction) not in self.derived:
            self.derived[node, direction] = self._chain_rule(node, direction)
        return self.derived[node, direction]

    def _chain_rule(self, node: Expr, direction: Direction) -> Expr:
        if node.op == "hold":
            return self.derivative(node.args[0], direction)
        if node.op == "sum":
            return total(node.label, self.derivative(node.args[0], direction))
        if node.op == "lag":
            return lagged(self.derivative(node.args[0], direction), node.label)
        if node.op == "table":
            return table(node.label, self.derivative(node.args[0], direction))
        if node.op == "list":
            return listed(self.derivative(weight, direction) for weight in node.args)
        if node.op == "dot":
            return self._product_rule(node.args[0], node.args[1], direction)
        result = ZERO
        for link in self._links(node):
            if (whole := self.derivative(link, direction)) is not ZERO:
                result += _product(self._partial(node, link), whole)
            if len(direction) == 2 and (inner := self.derivative(link, direction[:1])) is not ZERO:
                result += _product(self.derivative(self._partial(node, link), direction[1:]), inner)
        return result

    def _product_rule(self, state: Expr, weights: Expr, direction: Direction) -> Expr:
        shares = [(direction, ()), ((), direction)]
        if len(direction) == 2:
            shares += [(direction[:1], direction[1:]), (direction[1:], direction[:1])]
        terms = (dot(self.derivative(state, a), self.derivative(weights, b)) for a, b in shares)
        return sum(terms, ZERO)

    def _links(self, node: Expr) -> dict[Expr, None]:
        """The nearest nodes below this one that have derivatives of their own, in order."""
        if node.op in _CHAINED:
            return {node: None} if node.op != "input" or node in self.free else {}
        if node not in self.links:
            below = () if node.op in CONDITIONS else node.args
            self.links[node] = {link: None for arg in below for link in self._links(arg)}
        return self.links[node]

    def _partial(self, node: Expr, link: Expr) -> Expr:
        if node is link:
            return ONE
        if link not in self._links(node):
            return ZERO
        if (node, link) not in self.partials:
            inner = [self._partial(arg, link) for arg in node.args]
            self.partials[node, link] = _rule(node, inner)
        return self.partials[node, link]


def _product(a: Expr, b: Expr) -> Expr:
    """Multiply without pulling out coefficients, which would cost a multiplication at each use."""
    if a.op == "number" or b.op == "number":
        return a * b
    return hold(a) * hold(b)


def _rule(node: Expr, inner: list[Expr]) -> Expr:
    match node.op, node.args:
        case "add", _:
            return inner[0] + inner[1]
        case "mul", (a, b):
            return inner[0] * b + a * inner[1]
        case "reciprocal", _:
            return -(node * node) * inner[0]
        case "abs", (a,):
            return where(a < 0, -1, 1) * inner[0]
        case "sqrt", _:
            return reciprocal(node) * inner[0] / 2
        case "exp", _:
            return node * inner[0]
        case "log", (a,):
            return reciprocal(a) * inner[0]
        case "where", (condition, _, _):
            return where(condition, inner[1], inner[2])
    raise NotImplementedError(node.op)
