"""Constrained maximisation with scipy, judged by an optimality test of our own.

SLSQP starts from a unit Hessian, so it runs in coordinates whitened by the exact one: its first
step is then Newton's, and its tolerances are in units of log-likelihood whatever the parameters'
scales. Its exit flag is ignored. A point is a peak when the log-likelihood still to be gained from
it, by the local quadratic model and within the constraints, is negligible.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.optimize import minimize, nnls

from volfit.arrays import Array
from volfit.inference.linear import eigen, null_space

GAIN_TOLERANCE = 1e-6  # log-likelihood left to gain at a point that counts as a peak
_SETTLED_GAIN = 1e-12  # below this another solve cannot move the answer
_ROUNDING = 2e-14  # of a log-likelihood; asked for less, SLSQP searches the noise for ever
TOUCHING = 1e-6  # distance from a constraint, in standard errors, that counts as on it
_ROUNDS = 6


@dataclass(frozen=True)
class Point:
    """A log-likelihood and its exact derivatives at x, with any constraints `slack(x) >= 0`."""

    x: Array
    value: float
    gradient: Array
    hessian: Array
    slack: Array | None = None
    normals: Array | None = None  # the gradient of each slack, a row each

    def __getitem__(self, row: int) -> "Point":
        """Of several with their constraints, which have a row each in every field."""
        x, value, *others = (part[row] for part in vars(self).values())
        return Point(x, float(value), *others)

    @property
    def is_feasible(self) -> bool:
        return self.slack is None or bool((self.slack > -1e-9).all())


@dataclass(frozen=True)
class Peak:
    """Where a maximisation ended."""

    point: Point
    converged: bool
    gain: float  # estimated log-likelihood still to be gained
    on_bound: Array  # for each parameter
    binding: Array  # for each of the point's own constraints
    held: Array  # the normals of all bounds and constraints that the point lies on, a row each


def maximise(evaluate: Callable[[Array], Point], start: Point, lower: Array, upper: Array) -> Peak:
    """Climb from a feasible start. Bounds may be infinite; `lower == upper` fixes a parameter."""
    local = _Neighbourhood(start, lower, upper)
    for _ in range(_ROUNDS):
        reached = local.solve(evaluate)
        if reached is local.point:
            break
        local = _Neighbourhood(reached, lower, upper)
        if local.judge().gain < local.resolution:
            break
    return local.judge()


def judge(point: Point, lower: Array, upper: Array) -> Peak:
    """The optimality test alone, for a point found some other way."""
    return _Neighbourhood(point, lower, upper).judge()


@np.errstate(all="ignore")
def furthest(
    evaluate: Callable[[Array], Point],
    top: Point,
    limits: tuple[Array, Array],
    function: Callable[[Array], float],
    gradient: Callable[[Array], Array],
    critical: float,
) -> float:
    """A function's highest value where the root of the likelihood ratio is at most `critical`.

    That is the end of its profile interval, found in one search and with no new kernel.
    """
    local = _Neighbourhood(top, *limits)
    basis, rows, drop = local.basis * critical, local.slack < np.inf, critical**2 / 2
    reach, found = local.reach[rows] * critical, [function(top.x)]
    if not (unit := np.linalg.norm(gradient(top.x) @ basis)) > 0:
        return found[0]

    @cache
    def visit(key: bytes) -> tuple:
        x = top.x + basis @ np.frombuffer(key)
        point = evaluate(np.clip(x, *limits))
        slack, normals = local.limits(point, x)
        spare = np.append(slack[rows] / reach, 1 + (point.value - top.value) / drop)
        walls = np.vstack([normals[rows] / reach[:, None], point.gradient / drop]) @ basis
        value, slope = function(point.x), gradient(point.x) @ basis
        if not all(np.isfinite(part).all() for part in (spare, walls, value, slope)):
            return 1e3, np.zeros_like(slope), -np.ones_like(spare), np.zeros_like(walls)
        if spare.min() > -1e-5:
            found.append(value)
        # Far out the likelihood plunges, and its logarithm keeps the search's steps in proportion.
        if spare[-1] < 0:
            spare[-1], walls[-1] = -np.log1p(-spare[-1]), walls[-1] / (1 - spare[-1])
        return (found[0] - value) / unit, -slope / unit, spare, walls

    def part(index: int) -> Callable[[Array], Array]:
        return lambda u: visit(u.tobytes())[index]

    for stride in (0.5, 0.1, 0.01):  # towards where a quadratic likelihood would end
        if minimize(
            part(0),
            stride * gradient(top.x) @ basis / unit,
            jac=part(1),
            method="SLSQP",
            constraints={"type": "ineq", "fun": part(2), "jac": part(3)},
            options={"ftol": 1e-7, "maxiter": 100},
        ).success:
            break
    return max(found)


class _Neighbourhood:
    """A point's surroundings, in coordinates u with x = point.x + basis @ u and unit curvature.

    Lower bounds, upper bounds and constraints make one list of limits, in that order.
    """

    def __init__(self, point: Point, lower: Array, upper: Array) -> None:
        self.point, self.lower, self.upper = point, lower, upper
        self.basis, self.curvature_signs = _whiten(point.hessian, lower < upper)
        self.resolution = max(_SETTLED_GAIN, _ROUNDING * abs(point.value))
        self.slope = point.gradient @ self.basis
        self.slack, self.normals = self.limits(point, point.x)
        walls = self.normals @ self.basis
        reach = np.sqrt(np.vecdot(walls, walls))  # each limit's standard error
        self.movable = reach > 0
        self.reach = reach + ~self.movable
        self.walls = walls / self.reach[:, None]
        # Along a flat direction a standard error is huge, so the parameters' size limits it too.
        self.near = TOUCHING * np.minimum(reach, np.abs(self.normals) @ (1 + np.abs(point.x)))

    def limits(self, point: Point, x: Array) -> tuple[Array, Array]:
        slack, normals = [x - self.lower, self.upper - x], [bound_normals(x.size)]
        if point.slack is not None and point.normals is not None:
            slack.append(point.slack)
            normals.append(point.normals)
        return np.concatenate(slack), np.concatenate(normals)

    @np.errstate(all="ignore")
    def solve(self, evaluate: Callable[[Array], Point]) -> Point:
        """One SLSQP run. Returns the best feasible point that it met."""
        origin, basis, size = self.point, self.basis, self.point.x.size
        if not basis.size:
            return origin
        rows = self.slack < np.inf
        reach = self.reach[rows]
        zero = np.zeros(basis.shape[1])
        at_origin = (0.0, -self.slope, self.slack[rows] / reach, self.walls[rows])
        seen, visited = {zero.tobytes(): at_origin}, [(origin, self.slack)]

        def visit(u: Array) -> tuple:
            x = origin.x + basis @ u
            # Rounding must not leave a parameter a hair from its bound.
            snapped = np.where(x - self.lower < 1e-3 * self.near[:size], self.lower, x)
            on_upper = self.upper - x < 1e-3 * self.near[size : 2 * size]
            point = evaluate(np.where(on_upper, self.upper, snapped))
            slack, normals = self.limits(point, x)
            walls = normals[rows] @ basis / reach[:, None]
            model = (
                origin.value - point.value,
                -point.gradient @ basis,
                slack[rows] / reach,
                walls,
            )
            if not all(np.isfinite(part).all() for part in (*model, point.hessian)):
                return (1e3 * (1 + u @ u), *at_origin[1:])  # makes SLSQP step back
            visited.append((point, slack))
            return model

        def at(u: Array) -> tuple:
            if (key := u.tobytes()) not in seen:
                seen[key] = visit(u)
            return seen[key]

        limits = {"type": "ineq", "fun": lambda u: at(u)[2], "jac": lambda u: at(u)[3]}
        minimize(
            lambda u: at(u)[0],
            zero,
            jac=lambda u: at(u)[1],
            method="SLSQP",
            constraints=[limits] if reach.size else [],
            options={"ftol": self.resolution, "maxiter": 60},
        )
        return self._best(visited)

    def _best(self, visited: list[tuple[Point, Array]]) -> Point:
        """The highest, after a penalty that no gain repays for lying outside a limit.

        Of points that differ by rounding the later wins, being nearer the peak.
        """
        if len(visited) == 1:
            return self.point
        near = np.where(self.near > 0, self.near, TOUCHING)
        merits = np.array([p.value + (slack / near + 0.1).min(initial=0) for p, slack in visited])
        noise = 1e-13 * (1 + abs(self.point.value))
        return visited[np.flatnonzero(~(merits < merits.max() - noise))[-1]][0]

    def judge(self) -> Peak:
        size = self.point.x.size
        touching = self.slack <= self.near
        touching[2 * size :] &= self.movable[2 * size :]
        walls = self.walls[touching & self.movable]
        # The part of the slope that pushes into a wall can gain nothing.
        left = nnls(-walls.T, self.slope)[1] ** 2 if walls.size else self.slope @ self.slope
        gain, feasible = 0.5 * float(left), (self.slack + self.near).min(initial=0) >= -1e-12
        return Peak(
            point=self.point,
            converged=bool(gain < GAIN_TOLERANCE and feasible and not self._is_saddle(walls)),
            gain=gain,
            on_bound=touching[:size] | touching[size : 2 * size],
            binding=touching[2 * size :],
            held=self.normals[touching],
        )

    def _is_saddle(self, walls: Array) -> bool:
        if not self.curvature_signs.size or self.curvature_signs[0] > -0.5:
            return False
        face = null_space(walls)
        return bool((eigen(face.T * self.curvature_signs @ face)[0] < -0.05).any())


@cache
def bound_normals(size: int) -> Array:
    return np.concatenate([np.eye(size), -np.eye(size)])


def _whiten(hessian: Array, free: Array) -> tuple[Array, Array]:
    """Directions of unit curvature in the free parameters, and each curvature's sign."""
    block = -hessian if (all_free := free.all()) else -hessian[np.ix_(free, free)]
    scale = 1 / np.sqrt(np.maximum(np.abs(block.diagonal()), 1e-12))
    column = scale[:, None]
    values, vectors = eigen(block * scale * column)
    sizes = np.maximum(np.abs(values), 1e-9)
    basis = column * vectors / np.sqrt(sizes)
    return basis if all_free else np.eye(free.size)[:, free] @ basis, values / sizes
