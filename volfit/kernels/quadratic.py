"""One Newton step: the peak of a local quadratic within bounds and linearised constraints.

`x` is [coordinates, multipliers, ...]. `output` is a kernel's [value, gradient, upper triangle of
the Lagrangian's Hessian, slacks, each slack's gradient]. Nothing here allocates.
Squares are written `** 2.0`, since numba would compile a function for a whole power.
"""

import numpy as np
from numba.extending import register_jitable

from volfit.arrays import Array

_WALL = 1e8  # the curvature, relative to the likelihood's, that holds a step on a constraint

# `space[0]` holds a factorisation in k rows, and then these; `space[1]` holds the curvature.
WORK_ROWS = 5
_SIDE, _TARGET, _FORCE, _STIFFNESS, _PIVOTS = range(-1, -1 - WORK_ROWS, -1)

helper = register_jitable(error_model="numpy", _nrt=False)


@helper
def first_slack(k: int) -> int:
    return 1 + k + k * (k + 1) // 2


@helper
def newton_step(
    x: Array,
    output: Array,
    lower: Array,
    upper: Array,
    held: int,
    m: int,
    damping: float,
    step: Array,
    space: Array,
) -> tuple[float, float]:
    """Write the next change in x and in the multipliers to `step`, by an active set.

    Returns the gain that it predicts, negative for a step downhill, and 1.0 if the surface is
    concave here.
    """
    k, work, curvature = len(lower), space[0], space[1]
    at = 1 + k
    for i in range(k):
        for j in range(i, k):
            curvature[i, j] = curvature[j, i] = -output[at]
            at += 1
        curvature[i, i] += damping * (abs(curvature[i, i]) + 1)
    slacks = first_slack(k)
    normals = slacks + m
    # `side` is -1 on a lower bound, +1 on an upper bound, and 1 for a binding constraint.
    side, target, force, stiffness = work[_SIDE], work[_TARGET], work[_FORCE], work[_STIFFNESS]
    for i in range(k):
        step[i] = 0.0
        side[i] = -1.0 if x[i] <= lower[i] else 1.0 if x[i] >= upper[i] or i < held else 0.0
    for c in range(m):
        side[k + c] = output[slacks + c] <= 1e-11 or x[k + c] > 0
        reach = 1e-300
        for i in range(k):
            reach += output[normals + c * k + i] ** 2.0 / max(abs(curvature[i, i]), 1.0)
        stiffness[c] = _WALL / reach if reach > 1e-200 else 0.0

    concave = 1.0
    for _ in range(2 * (k + m) + 1):
        for i in range(k):
            if side[i]:
                target[i] = 0.0 if i < held else (lower[i] if side[i] < 0 else upper[i]) - x[i]
        concave = _solve_on_face(x, output, k, m, work, curvature)

        # Go as far towards the target as the other constraints allow.
        share, blocker, blocked_side = 1.0, -1, 1.0
        for i in range(k + m):
            if not side[i]:
                if i < k:
                    falling = target[i] < step[i]
                    room = x[i] + step[i] - lower[i] if falling else upper[i] - x[i] - step[i]
                    use = abs(target[i] - step[i])
                else:
                    falling, room = False, _slack_after(output, k, m, i - k, step)
                    use = room - _slack_after(output, k, m, i - k, target)
                if use > 0 and room < share * use:
                    share, blocker, blocked_side = max(room / use, 0.0), i, -1.0 if falling else 1.0
        for i in range(k):
            step[i] += share * (target[i] - step[i])
        for c in range(m):
            pressure = x[k + c] - stiffness[c] * _slack_after(output, k, m, c, target)
            force[k + c] = pressure if side[k + c] and stiffness[c] else 0.0
        if blocker >= 0:
            side[blocker] = blocked_side
            continue

        # Let go of the constraint that pulls hardest the wrong way.
        strongest, loosest = -1e-9, -1
        for i in range(held, k + m):
            if i >= k:
                pull = force[i] * np.sqrt(_WALL / max(stiffness[i - k], 1e-300))
            elif side[i] and lower[i] < upper[i]:
                slope = output[1 + i]
                for j in range(k):
                    slope -= curvature[i, j] * step[j]
                for c in range(m):
                    slope += force[k + c] * output[normals + c * k + i]
                pull = side[i] * slope / np.sqrt(max(abs(curvature[i, i]), 1.0))
            else:
                continue
            if pull < strongest:
                strongest, loosest = pull, i
        if loosest < 0:
            break
        side[loosest] = 0.0

    gain = shortfall = 0.0
    for i in range(k):
        gain += output[1 + i] * step[i] / 2
    for c in range(m):
        step[k + c] = max(force[k + c], 0.0) - x[k + c]
        shortfall += min(output[slacks + c] + 1e-12, 0.0) ** 2.0 * stiffness[c]
    return (abs(gain) + shortfall) * (1 if gain + shortfall > -1e-11 else -1), concave


@helper
def _solve_on_face(x: Array, output: Array, k: int, m: int, work: Array, curvature: Array) -> float:
    """Newton's step with the active constraints held, by an LDL' factorisation.

    A pivot of the wrong sign is flipped, which makes the step climb where the surface is a saddle.
    """
    side, target, stiffness, pivots = work[_SIDE], work[_TARGET], work[_STIFFNESS], work[_PIVOTS]
    slacks = first_slack(k)
    normals = slacks + m
    for i in range(k):
        for j in range(k):
            work[i, j] = curvature[i, j]
        if not side[i]:
            target[i] = output[1 + i]
    for c in range(m):
        if side[k + c]:
            for i in range(k):
                normal = output[normals + c * k + i]
                for j in range(k):
                    work[i, j] += stiffness[c] * normal * output[normals + c * k + j]
                if not side[i]:
                    target[i] += normal * (x[k + c] - stiffness[c] * output[slacks + c])

    concave = 1.0
    for i in range(k):
        if side[i]:
            continue
        pivot = work[i, i]
        for j in range(k):
            if side[j]:
                target[i] -= work[i, j] * target[j]
            elif j < i:
                for p in range(j):
                    if not side[p]:
                        work[i, j] -= work[i, p] * work[j, p] * pivots[p]
                work[i, j] /= pivots[j]
                pivot -= work[i, j] ** 2.0 * pivots[j]
                target[i] -= work[i, j] * target[j]
        floor = 1e-10 * abs(curvature[i, i]) + 1e-9
        if pivot < -floor:
            concave = 0.0
        pivots[i] = max(abs(pivot), floor)
    for i in range(k - 1, -1, -1):
        if not side[i]:
            target[i] /= pivots[i]
            for j in range(i + 1, k):
                if not side[j]:
                    target[i] -= work[j, i] * target[j]
    return concave


@helper
def _slack_after(output: Array, k: int, m: int, constraint: int, step: Array) -> float:
    slacks = first_slack(k)
    slack = output[slacks + constraint]
    for i in range(k):
        slack += output[slacks + m + constraint * k + i] * step[i]
    return slack
