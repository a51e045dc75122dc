"""The numpy and scipy functions that a formula may use, in terms of the graph's few operations."""

import math
import operator
from collections.abc import Callable

from volfit.kernels.formula import ONE, ZERO, Expr, exp, hold, log, reciprocal, sqrt, where


def _near_zero(x: Expr, coefficient: Callable[[int], float], elsewhere: Expr) -> Expr:
    """A power series from x on, where the plain formula would lose digits to cancellation."""
    series = ZERO
    for power in range(9, 0, -1):
        series = (series + coefficient(power)) * x
    return where(abs(x) < 0.02, series, elsewhere)


def _log1p(x: Expr) -> Expr:
    return _near_zero(x, lambda k: -((-1) ** k) / k, log(1 + x))


def _expm1(x: Expr) -> Expr:
    return _near_zero(x, lambda k: 1 / math.factorial(k), exp(x) - 1)


def _tanh(x: Expr) -> Expr:
    decay = _expm1(-2 * abs(x))
    return where(x < 0, 1, -1) * decay / (2 + decay)


def _maximum(a: Expr, b: Expr) -> Expr:
    return where(a >= b, a, where(a < b, b, math.nan))


def _minimum(a: Expr, b: Expr) -> Expr:
    return -_maximum(-a, -b)


def _clip(x: Expr, lowest: Expr | None, highest: Expr | None) -> Expr:
    x = x if lowest is None else _maximum(x, lowest)
    return x if highest is None else _minimum(x, highest)


def _log_gamma(x: Expr) -> Expr:
    """For x above zero: Stirling's series at x + 10, where it is exact to rounding."""
    shifted = x + 10
    series = ZERO
    for coefficient in (1 / 156, -691 / 360360, 1 / 1188, -1 / 1680, 1 / 1260, -1 / 360, 1 / 12):
        series = series * reciprocal(shifted) ** 2 + coefficient
    stirling = (shifted - 0.5) * log(shifted) - shifted + math.log(2 * math.pi) / 2
    steps = math.prod((x + step for step in range(1, 10)), start=ONE)
    return hold(stirling + series / shifted - log(x) - log(hold(steps)))


SPELLINGS: dict[str, Callable[..., Expr]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "negative": operator.neg,
    "positive": operator.pos,
    "reciprocal": lambda x: 1 / x,
    **dict.fromkeys(("power", "float_power"), operator.pow),
    "square": lambda x: x**2,
    "sqrt": sqrt,
    "hypot": lambda a, b: sqrt(a**2 + b**2),
    **dict.fromkeys(("absolute", "fabs"), abs),
    "sign": lambda x: where(x > 0, 1, where(x < 0, -1, 0)),
    "heaviside": lambda x, at_zero: where(x == 0, at_zero, x > 0),
    "less": operator.lt,
    "less_equal": operator.le,
    "greater": operator.gt,
    "greater_equal": operator.ge,
    "equal": operator.eq,
    "not_equal": operator.ne,
    **dict.fromkeys(("logical_and", "bitwise_and"), operator.and_),
    **dict.fromkeys(("logical_or", "bitwise_or"), operator.or_),
    **dict.fromkeys(("logical_not", "invert"), operator.invert),
    "where": where,
    "maximum": _maximum,
    "minimum": _minimum,
    "clip": _clip,
    "exp": exp,
    "expm1": _expm1,
    "log": log,
    "log1p": _log1p,
    "log2": lambda x: log(x) / math.log(2),
    "log10": lambda x: log(x) / math.log(10),
    "sinh": lambda x: (_expm1(x) - _expm1(-x)) / 2,
    "cosh": lambda x: (exp(x) + exp(-x)) / 2,
    "tanh": _tanh,
    "arcsinh": lambda x: where(x < 0, -1, 1) * log(abs(x) + sqrt(1 + x**2)),
    "expit": lambda x: (1 + _tanh(x / 2)) / 2,
    "gammaln": _log_gamma,
}
