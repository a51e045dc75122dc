"""The compiled loops over days. Each is compiled when it is first called, and then cached.

All of them run one recursion, `following`, from `first`. x is the day's standardised residuals, and
n their negative parts. `unseen[pattern[t]]` is the covariance of those that are missing on a day,
given the rest. The day's correlation is Q scaled to a unit diagonal.
"""

from functools import partial
from typing import Any

import numpy as np

from volfit.arrays import Array
from volfit.kernels.compiling import compiled

# Sums may be reordered, so that they run in vectors. NaN and infinity keep their meaning.
_loop = partial(compiled, fastmath={"reassoc", "contract", "arcp"})

Weights = tuple[float, float, float]  # a, g and b

_LANES = 32  # days that are factorised side by side
_RUN = 32  # factors whose product neither overflows nor vanishes


def following(q: Any, intercept: Any, both: Any, falls: Any, unseen: Any, weights: Weights) -> Any:
    """The next day's Q, or any of its cells. `both` is x x', and `falls` is n n'."""
    a, g, b = weights
    return intercept + a * (both + unseen) + g * (falls + unseen / 2) + b * q


_following = _loop(following, inline="always")


@partial(_loop, inline="always")
def _cell(q: float, intercept: float, x: float, y: float, unseen: float, weights: Weights) -> float:
    return _following(q, intercept, x * y, min(x, 0.0) * min(y, 0.0), unseen, weights)


@_loop
def _sum_of_logs(values: Array) -> float:
    """Of values on one side of 1. One log of their product is far quicker, if it is in range."""
    product = 1.0
    for i in range(len(values)):
        product *= values[i]
    if 1e-300 < product < 1e300:
        return np.log(product)
    total = 0.0
    for value in values:
        total += np.log(value)
    return total


@_loop
def corrected(z: Array, doubt: Array, weights: Weights) -> Array:
    """Aielli's x: each residual times the root of its own diagonal of Q."""
    x, q = np.empty_like(z), np.ones(z.shape[1])
    for t in range(len(z)):
        for i in range(len(q)):
            x[t, i] = value = z[t, i] * np.sqrt(q[i])
            q[i] = _cell(q[i], 1 - weights[0] - weights[2], value, value, doubt[t, i], weights)
    return x


@_loop
def neighbours(
    z: Array,
    x: Array,
    seen: Array,
    pattern: Array,
    unseen: Array,
    first: Array,
    intercept: Array,
    weights: Weights,
    spread: float,
) -> Array:
    """For each day, log |R| and the distance z' inv(R) z, summed over neighbouring pairs.

    Matrices come as two rows: the diagonal, and the one beside it. With a `spread`, each
    distance d counts as log(1 + d / spread).
    """
    days, size = z.shape
    sums = np.empty((2, days))
    own, shared = first[0].copy(), first[1].copy()
    y, determinants, distances = np.empty(size), np.empty(size - 1), np.empty(size - 1)
    for t in range(days):
        for i in range(size):
            y[i] = z[t, i] * np.sqrt(own[i])
        for i in range(size - 1):
            product = own[i] * own[i + 1]
            determinant = product - shared[i] * shared[i]
            squares = own[i + 1] * y[i] * y[i] + own[i] * y[i + 1] * y[i + 1]
            inverse = 1 / (product * determinant)
            determinants[i] = determinant * determinant * inverse
            distances[i] = (squares - 2 * shared[i] * y[i] * y[i + 1]) * product * inverse
        if pattern[t] >= 0:
            for i in range(size - 1):
                if not (seen[t, i] and seen[t, i + 1]):
                    determinants[i], distances[i] = 1.0, 0.0
        sums[0, t] = _sum_of_logs(determinants)
        if spread:
            for i in range(size - 1):
                distances[i] = 1 + distances[i] / spread
            sums[1, t] = _sum_of_logs(distances)
        else:
            total = 0.0
            for i in range(size - 1):
                total += distances[i]
            sums[1, t] = total
        hidden = unseen[pattern[t]]
        for i in range(size):
            own[i] = _cell(own[i], intercept[0, i], x[t, i], x[t, i], hidden[0, i], weights)
        for i in range(size - 1):
            shared[i] = _cell(
                shared[i], intercept[1, i], x[t, i], x[t, i + 1], hidden[1, i], weights
            )
    return sums


@_loop
def whole(
    z: Array,
    x: Array,
    seen: Array,
    pattern: Array,
    unseen: Array,
    first: Array,
    intercept: Array,
    weights: Weights,
) -> Array:
    """For each day, log |R| and the distance z' inv(R) z, among the series that it has.

    The matrices are small, so Cholesky's steps are taken for several days at once.
    """
    days, size = z.shape
    sums = np.zeros((2, days + _LANES))
    q = first.copy()
    # Q's lower triangle, and below it the scaled residuals, which the same steps then solve for.
    stack = np.zeros((size + 1, size, _LANES))
    diagonal, row = np.ones((size, _LANES)), np.empty(_LANES)
    inverse, product = np.empty(_LANES), np.empty(_LANES)
    for start in range(0, days, _LANES):
        for lane in range(min(_LANES, days - start)):
            t = start + lane
            hidden = unseen[pattern[t]]
            for i in range(size):
                diagonal[i, lane], stack[size, i, lane] = q[i, i], z[t, i] * np.sqrt(q[i, i])
                for j in range(i + 1):
                    stack[i, j, lane] = q[i, j]
                    q[i, j] = _cell(
                        q[i, j], intercept[i, j], x[t, i], x[t, j], hidden[i, j], weights
                    )
            if pattern[t] >= 0:
                for i in range(size):
                    if not seen[t, i]:
                        for j in range(size):
                            stack[i, j, lane] = stack[j, i, lane] = 0.0
                        stack[i, i, lane], stack[size, i, lane] = diagonal[i, lane], 0.0
        product[:] = 1.0
        for j in range(size):
            for i in range(j, size + 1):
                for lane in range(_LANES):
                    row[lane] = stack[i, j, lane]
                for k in range(0, j - 3, 4):
                    for lane in range(_LANES):
                        total = 0.0
                        for step in range(4):
                            total += stack[i, k + step, lane] * stack[j, k + step, lane]
                        row[lane] -= total
                for k in range(j - j % 4, j):
                    for lane in range(_LANES):
                        row[lane] -= stack[i, k, lane] * stack[j, k, lane]
                if i == j:
                    for lane in range(_LANES):
                        product[lane] *= row[lane] / diagonal[j, lane]
                        inverse[lane] = 1 / np.sqrt(row[lane])
                for lane in range(_LANES):
                    stack[i, j, lane] = row[lane] * inverse[lane]
            for lane in range(_LANES):
                sums[1, start + lane] += stack[size, j, lane] ** 2
            if j % _RUN == _RUN - 1 or j == size - 1:
                for lane in range(_LANES):
                    sums[0, start + lane] += np.log(product[lane])
                    product[lane] = 1.0
    return sums[:, :days]


@_loop
def path(
    x: Array,
    pattern: Array,
    unseen: Array,
    first: Array,
    intercept: Array,
    weights: Weights,
) -> Array:
    """Every day's Q, as known the day before."""
    days, size = x.shape
    q = np.empty((days, size, size))
    for i in range(size):
        for j in range(size):
            q[0, i, j] = first[i, j]
    for t in range(days - 1):
        now, hidden = q[t], unseen[pattern[t]]
        for i in range(size):
            for j in range(size):
                q[t + 1, i, j] = _cell(
                    now[i, j], intercept[i, j], x[t, i], x[t, j], hidden[i, j], weights
                )
    return q


@_loop
def slopes(
    z: Array,
    x: Array,
    seen: Array,
    q: Array,
    weights: Weights,
    nu: float,
    is_corrected: bool,
) -> tuple[Array, Array, Array]:
    """The log-likelihood's slopes in every residual, in the intercept and in the first Q.

    One pass backwards carries the slope in tomorrow's Q. A `nu` of 0 means normal shocks.
    """
    (days, size), (a, g, b) = z.shape, weights
    in_z, in_intercept = np.zeros((days, size)), np.zeros((size, size))
    later, inverse = np.zeros((size, size)), np.empty((size, size))
    root, solved, own = np.empty(size), np.empty(size), np.empty(size)
    for t in range(days - 1, -1, -1):
        for i in range(size):
            root[i] = np.sqrt(q[t, i, i])
            for j in range(size):
                inverse[i, j] = q[t, i, j] if i == j or (seen[t, i] and seen[t, j]) else 0.0
        for k in range(size):  # Gauss-Jordan, in place
            pivot, inverse[k, k] = 1 / inverse[k, k], 1.0
            for j in range(size):
                inverse[k, j] *= pivot
            for i in range(size):
                if i != k:
                    factor, inverse[i, k] = inverse[i, k], 0.0
                    for j in range(size):
                        inverse[i, j] -= factor * inverse[k, j]
        distance, count = 0.0, 0
        for i in range(size):
            solved[i] = 0.0
            if seen[t, i]:
                for j in range(size):
                    solved[i] += inverse[i, j] * z[t, j] * root[j]
                distance += solved[i] * z[t, i] * root[i]
                count += 1
        weight = (nu + count) / (nu - 2 + distance) if nu else 1.0
        for i in range(size):
            in_x = 0.0
            for j in range(size):
                falls = g * min(x[t, j], 0.0) if x[t, i] < 0 else 0.0
                in_x += 2 * later[i, j] * (a * x[t, j] + falls)
            direct = -weight * solved[i]
            in_root = (direct + in_x if is_corrected else direct) * z[t, i] if seen[t, i] else 0.0
            own[i] = (1 / root[i] + in_root) / (2 * root[i])
            if seen[t, i]:
                in_z[t, i] = direct * root[i] + (in_x * root[i] if is_corrected else in_x)
        for i in range(size):
            for j in range(size):
                in_intercept[i, j] += later[i, j]
                today = (weight * solved[i] * solved[j] - inverse[i, j]) / 2
                later[i, j] = today + b * later[i, j]
            later[i, i] += own[i]
    return in_z, in_intercept, later
