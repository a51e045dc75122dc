"""exp and log as arithmetic, since a library call in a loop would stop it running in lanes."""

import math
from dataclasses import replace

from volfit.kernels.formula import ONE, ZERO, Expr, lift, log, split_coefficient, where
from volfit.kernels.program import TALLY, Loop, Program, States, tally, total

_LN2_HIGH, _LN2_LOW = 0.693147180369123816490, 1.90821492927058770002e-10


def _polynomial(coefficients: list[Expr], x: Expr) -> Expr:
    """Estrin's scheme: as many operations as Horner's, in a much shorter chain."""
    if len(coefficients) == 1:
        return coefficients[0]
    pairs = zip(coefficients[::2], [*coefficients[1::2], ZERO], strict=False)
    return _polynomial([Expr("hold", low + high * x) for low, high in pairs], x * x)


def spell_exp(x: Expr) -> Expr:
    x = Expr("min", lift(709), Expr("max", lift(-700), x))
    doublings = Expr("round", x / math.log(2))
    rest = Expr("hold", x - doublings * _LN2_HIGH) - doublings * _LN2_LOW
    taylor = [lift(1 / math.factorial(k)) for k in range(13)]
    return _polynomial(taylor, rest) * Expr("two_to", doublings)


def spell_log(x: Expr) -> Expr:
    root_two = math.sqrt(2)
    mantissa = Expr("mantissa", x * root_two)
    ratio = (mantissa - root_two) / (mantissa + root_two)
    series = _polynomial([lift(2 / (2 * k + 1)) for k in range(10)], ratio * ratio)
    result = Expr("exponent", x * root_two) * math.log(2) + ratio * series
    return where(x > 0, result, where(x == 0, -math.inf, math.nan))


def fold_logs(program: Program) -> Program:
    """Turn sums of logs into the log of a running product."""
    states = States(dict(program.states.first), dict(program.states.following))
    done: dict[Expr, Expr] = {}

    def rewrite(node: Expr) -> Expr:
        if node not in done:
            if node.op == "sum":
                done[node] = _summed(node.label, node.args[0], states)
            elif node.daily or node.op == "last":
                done[node] = node
            else:
                done[node] = Expr(node.op, *map(rewrite, node.args), label=node.label)
        return done[node]

    # States and traces may use totals too. Those stay as they are, which is slower but the same.
    outputs = tuple(rewrite(out) for out in program.outputs if isinstance(out, Expr))
    return replace(program, outputs=outputs, states=states)


def _summed(loop: Loop, term: Expr, states: States) -> Expr:
    logs, rest = _split_logs(term)
    result = total(loop, rest)
    for factor, argument in logs:
        firsts = {"product": 1, "doublings": 0, "least": 1}
        own = {f"{TALLY}{name} {argument.digest.hex()}": first for name, first in firsts.items()}
        running, doublings, least = states.declare(loop, own).values()
        # Setting the exponent aside each day keeps the product from overflowing.
        product = running * Expr("hold", argument)
        states.following[running] = Expr("mantissa", product)
        states.following[doublings] = doublings + Expr("exponent", product)
        states.following[least] = Expr("min", least, argument)
        folded = log(running) + doublings * math.log(2)
        result += factor * tally(loop, where(least > 0, folded, math.nan))
    return result


def _split_logs(term: Expr) -> tuple[list[tuple[Expr, Expr]], Expr]:
    """A term as the sum of factor * log(argument), with constant factors, plus a rest."""
    if term.daily:
        if term.op == "log":
            return [(ONE, term.args[0])], ZERO
        if term.op == "add":
            (logs, rest), (more_logs, more) = map(_split_logs, term.args)
            if logs or more_logs:
                return logs + more_logs, rest + more
        constant, daily = split_coefficient(term)
        if constant is not ONE:
            logs, rest = _split_logs(daily)
            if logs:
                return [(constant * factor, argument) for factor, argument in logs], constant * rest
    return [], term
