"""Records numpy arithmetic as a graph, so that one formula serves for numbers and for kernels.

A formula is a plain function that uses operators, comparisons and the numpy functions in
`functions`. Given numbers it computes; given `Expr`s it builds a graph, and whatever the graph
cannot hold is refused. Equal subexpressions are one object, and each has a digest of its
structure, which orders operands and keys the cache identically in every process.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from hashlib import blake2b
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from volfit.errors import SettingError

Value = Any  # a float, an array or an Expr

_INTERNED: WeakValueDictionary[bytes, Expr] = WeakValueDictionary()
FUNCTIONS: dict[str, Callable[..., Expr]] = {}  # by numpy's name; `functions` fills it
OUT_OF_LOOP = ("sum", "tally", "last", "table")  # what a loop leaves behind
CONDITIONS = ("less", "less_equal", "equal", "not", "and")  # true or false, and not numbers
# Numbers are gathered at the front of a product only within these sizes. Past them, the rest of
# the product could overflow although the whole does not.
_SMALLEST_FACTOR, _LARGEST_FACTOR = 1e-30, 1e30


class Expr:
    """A node of a formula's graph. `daily` tells whether it changes from one step to the next."""

    __slots__ = ("__weakref__", "args", "daily", "digest", "label", "op")
    op: str
    args: tuple[Expr, ...]
    label: Any
    daily: bool
    digest: bytes

    def __new__(cls, op: str, *args: Expr, label: Any = None) -> Expr:
        content = f"{op} {label!r}".encode() + b"".join(arg.digest for arg in args)
        digest = blake2b(content, digest_size=12).digest()
        if (node := _INTERNED.get(digest)) is None:
            node = _INTERNED[digest] = object.__new__(cls)
            node.op, node.args, node.label, node.digest = op, args, label, digest
            node.daily = op in ("state", "column") or (
                op not in OUT_OF_LOOP and any(arg.daily for arg in args)
            )
        return node

    def __add__(self, other: Value) -> Expr:
        return _add(*_terms(self, other))

    def __mul__(self, other: Value) -> Expr:
        return self & other if _are_conditions(self, other) else _multiply(lift(self), lift(other))

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> Expr:
        return self * -1

    def __pos__(self) -> Expr:
        return self

    def __sub__(self, other: Value) -> Expr:
        a, b = _terms(self, other)
        return a + -b

    def __rsub__(self, other: Value) -> Expr:
        return -self + other

    def __truediv__(self, other: Value) -> Expr:
        return self * reciprocal(lift(other))

    def __rtruediv__(self, other: Value) -> Expr:
        return reciprocal(lift(self)) * other

    def __pow__(self, exponent: Value) -> Expr:
        return _power(lift(self), lift(exponent))

    def __rpow__(self, base: Value) -> Expr:
        return _power(lift(base), lift(self))

    def __abs__(self) -> Expr:
        if self.op == "number":
            return lift(abs(self.label))
        return self if self.op in ("abs", "exp", "sqrt") else Expr("abs", lift(self))

    def __lt__(self, other: Value) -> Expr:
        return Expr("less", lift(self), lift(other))

    def __le__(self, other: Value) -> Expr:
        return Expr("less_equal", lift(self), lift(other))

    def __gt__(self, other: Value) -> Expr:
        return lift(other) < lift(self)

    def __ge__(self, other: Value) -> Expr:
        return lift(other) <= lift(self)

    def __eq__(self, other: Value) -> Expr:  # type: ignore[override]
        """A condition, as in numpy. To tell whether two nodes are the same, use `is`."""
        return Expr("equal", lift(self), lift(other))

    def __ne__(self, other: Value) -> Expr:  # type: ignore[override]
        return ~(self == other)

    __hash__ = object.__hash__

    def __invert__(self) -> Expr:
        return Expr("not", _truth(self))

    def __and__(self, other: Value) -> Expr:
        return Expr("and", _truth(self), _truth(other))

    def __or__(self, other: Value) -> Expr:
        return ~(~self & ~_truth(other))

    __rand__, __ror__ = __and__, __or__

    def __bool__(self) -> bool:
        raise SettingError("A formula cannot branch with `if`, `min` or `max`: use np.where.")

    def __float__(self) -> float:
        raise SettingError("A formula cannot use `float` or the `math` module: use numpy's.")

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Value, **more: Any) -> Expr:
        name = ufunc.__name__ if method == "__call__" else f"{ufunc.__name__}.{method}"
        return _call(name, operands, more)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Expr:
        return _call(function.__name__, args, kwargs)


def _call(name: str, operands: tuple[Value, ...], keywords: dict[str, Any]) -> Expr:
    if name not in FUNCTIONS or keywords:
        name += " with keywords" if name in FUNCTIONS else ""
        raise SettingError(f"A formula can use {', '.join(FUNCTIONS)}; not {name}.")
    as_nodes = (x if x is None or isinstance(x, Expr) else lift(x) for x in operands)
    return FUNCTIONS[name](*as_nodes)


def lift(value: Value) -> Expr:
    """A value as a number in the graph. A condition counts as 1 or 0."""
    if isinstance(value, Expr):
        return Expr("where", value, ONE, ZERO) if value.op in CONDITIONS else value
    return Expr("number", label=float(value) + 0.0)


def _truth(value: Value) -> Expr:
    return value if _are_conditions(value) else lift(value) != 0


def _are_conditions(*values: Value) -> bool:
    return all(isinstance(value, Expr) and value.op in CONDITIONS for value in values)


def _terms(a: Value, b: Value) -> tuple[Expr, Expr]:
    if _are_conditions(a, b):  # numpy takes True + True for True, where Python takes it for 2
        raise SettingError("A formula cannot add or subtract conditions: multiply one by 1.0.")
    return lift(a), lift(b)


ZERO, ONE = lift(0), lift(1)


def variable(name: str) -> Expr:
    """An input that stays the same through a job."""
    return Expr("input", label=name)


def hold(value: Value) -> Value:
    """Mark a quantity whose derivatives are worth computing once and sharing."""
    return Expr("hold", lift(value)) if isinstance(value, Expr) else value


def split_coefficient(node: Expr, daily: bool = True) -> tuple[Expr, Expr]:
    """A node as coefficient * rest.

    In a `daily` formula the coefficient is all that stays constant, so that it is multiplied out
    once, before the loop. Otherwise it is a number.
    """
    if node.op == "number" or (daily and not node.daily):
        return node, ONE
    if node.op == "mul" and (node.args[0].op == "number" or node.args[0].daily != node.daily):
        return node.args[0], node.args[1]
    return ONE, node


def _ordered(op: str, a: Expr, b: Expr) -> Expr:
    return Expr(op, a, b) if a.digest <= b.digest else Expr(op, b, a)


def _add(a: Expr, b: Expr) -> Expr:
    if a.op == b.op == "number":
        return lift(a.label + b.label)
    if a is ZERO or b is ZERO:
        return b if a is ZERO else a
    (m, x), (n, y) = (split_coefficient(term, a.daily or b.daily) for term in (a, b))
    if x is y:
        return x * (m + n)
    return _ordered("add", x, y) * m if m is n else _ordered("add", a, b)


def _multiply(a: Expr, b: Expr) -> Expr:
    if a.op == b.op == "number":
        return lift(a.label * b.label)
    (m, x), (n, y) = (split_coefficient(factor, a.daily or b.daily) for factor in (a, b))
    coefficient, rest = m * n, y if x is ONE else x if y is ONE else _ordered("mul", x, y)
    if coefficient is ZERO or rest is ONE:
        return coefficient
    if (
        coefficient.op == "number"
        and not _SMALLEST_FACTOR < abs(coefficient.label) < _LARGEST_FACTOR
    ):
        return hold(Expr("mul", coefficient, rest))
    return rest if coefficient is ONE else Expr("mul", coefficient, rest)


def reciprocal(x: Expr) -> Expr:
    if x.op == "number":
        return lift(1 / x.label if x.label else math.inf)
    coefficient, rest = split_coefficient(x, x.daily)
    if coefficient is not ONE:
        return reciprocal(coefficient) * reciprocal(rest)
    if x.op == "exp":
        return exp(-x.args[0])
    return x.args[0] if x.op == "reciprocal" else Expr("reciprocal", x)


def _square(x: Expr) -> Expr:
    """Squares reach through to square roots, so that z**2 costs no root."""
    if x.op == "mul":
        return _square(x.args[0]) * _square(x.args[1])
    if x.op == "reciprocal" and x.args[0].op == "sqrt":
        return reciprocal(x.args[0].args[0])
    if x.op == "abs":
        return _square(x.args[0])
    return x.args[0] if x.op == "sqrt" else x * x


def _power(base: Expr, exponent: Expr) -> Expr:
    if base is ONE:
        return base
    if exponent.op != "number" or (2 * exponent.label) % 1 or abs(exponent.label) > 64:
        return _general_power(base, exponent)
    power = exponent.label
    if power < 0:
        return reciprocal(base**-power)
    if power % 1:
        return sqrt(base) * base ** (power - 0.5)
    if power % 2:
        return base * base ** (power - 1)
    return _square(base ** (power / 2)) if power else ONE


def _general_power(base: Expr, exponent: Expr) -> Expr:
    size = abs(base)
    at_zero = where(exponent > 0, 0, where(exponent == 0, 1, math.inf))
    # A base of zero is a branch of its own, which keeps the derivatives finite there.
    result = where(size == 0, at_zero, exp(exponent * log(size)))
    if size is base:
        return result
    # A negative base has a real power only where the exponent is whole.
    is_whole, is_even = (Expr("round", x) == x for x in (exponent, exponent / 2))
    return result * where(base < 0, where(is_even, 1, where(is_whole, -1, math.nan)), 1)


@np.errstate(all="ignore")
def _applied(op: str, x: Expr) -> Expr:
    return lift(getattr(np, op)(x.label)) if x.op == "number" else Expr(op, lift(x))


def sqrt(x: Expr) -> Expr:
    return _applied("sqrt", x)


def exp(x: Expr) -> Expr:
    return _applied("exp", x)


def log(x: Expr) -> Expr:
    if x.op == "sqrt":
        return log(x.args[0]) / 2
    return x.args[0] if x.op == "exp" else _applied("log", x)


def where(condition: Value, then: Value, otherwise: Value) -> Expr:
    then, otherwise, condition = lift(then), lift(otherwise), _truth(condition)
    if all(arg.op == "number" for arg in condition.args):
        holds = getattr(np, condition.op)(*(arg.label for arg in condition.args))
        return then if holds else otherwise
    return then if then is otherwise else Expr("where", condition, then, otherwise)
