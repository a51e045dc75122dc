"""The second step: the parameters of the correlations, given each series' own fit."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from itertools import combinations
from math import exp, log

import numpy as np
from scipy.linalg import eigvalsh

from volfit.arrays import Array
from volfit.distributions import Student
from volfit.inference.maximiser import GAIN_TOLERANCE, Point, maximise
from volfit.multivariate.gaps import Gaps
from volfit.multivariate.likelihood import LIKELIHOODS, Likelihood
from volfit.multivariate.recursion import Dynamics, Recursion
from volfit.multivariate.targets import pairwise, target
from volfit.options.model import RISKMETRICS_DECAY
from volfit.options.multivariate import DAYS_PER_SERIES, CorrelationOptions

_STEP = 1e-3
_MOST = 1 - 1e-6  # of Q that is not the target, which keeps Q positive definite
_NU = Student.parameters[0]
_FLAT = 1e-3  # a log-likelihood that is too small to matter
_CLEAR = 15.0  # a gain over constant correlation beyond which one start is enough
_STARTS = ((0.003, 0.99), (0.02, 0.95), (0.05, 0.75), (0.03, 0.1))
_RETARGETS = 3


@dataclass(frozen=True)
class Coordinates:
    """The parameters that are `free`, as a vector; the others are as in `held`.

    The likelihood is nearly quadratic in 1 / nu, and in the log of the share of Q that is left to
    the target. That share stands in for b, and keeps Q positive definite.
    """

    free: tuple[str, ...]
    held: Dynamics
    reach: float = 1.0  # the largest ratio of the mean of n n' to the target

    @property
    def x(self) -> Array:
        a, g, b = self.held.weights
        left = {"b": 1 - a - self.reach * g - b, "decay": 1 - b}
        own = {"a": a, "g": g, "nu": self.held.nu and 1 / self.held.nu}
        return np.array([np.log(left[name]) if name in left else own[name] for name in self.free])

    def dynamics(self, x: Array) -> Dynamics:
        given = dict(zip(self.free, x.tolist(), strict=True))
        nu = 1 / given.pop("nu") if "nu" in given else self.held.nu
        if "decay" in given:
            return replace(decaying(1 - exp(given["decay"])), nu=nu)
        found = replace(self.held, nu=nu, **given)
        return (
            replace(found, b=1 - found.a - self.reach * found.g - exp(found.b))
            if "b" in given
            else found
        )

    @property
    def steps(self) -> Array:
        """For differences."""
        news = max(self.held.a + self.held.g, _STEP)
        return _STEP * np.array([{"a": news, "g": news, "nu": 0.1}.get(n, 1) for n in self.free])

    @property
    def bounds(self) -> Array:
        own = {"a": (0, 1), "g": (0, 1), "nu": (1 / _NU.upper, 1 / _NU.lower)}
        return np.array([own.get(name, (log(1 - _MOST), 0)) for name in self.free], float).T


def decaying(decay: float, own: float = _MOST) -> Dynamics:
    """An EWMA, of which a share is its `own` and the rest the target."""
    return Dynamics((1 - decay) * own, decay)


@dataclass(frozen=True)
class CorrelationEstimate:
    options: CorrelationOptions  # with every choice made
    coordinates: Coordinates  # `held` has all the estimates, and `free` those not on a bound
    is_shrunk: bool
    converged: bool
    days: int

    @property
    def dynamics(self) -> Dynamics:
        return self.coordinates.held

    def likelihood(self, recursion: Recursion) -> Likelihood:
        return LIKELIHOODS[str(self.options.likelihood)](recursion)


def parameters(options: CorrelationOptions) -> tuple[str, ...]:
    names = {"constant": (), "ewma": ("decay",), "adcc": ("a", "b", "g")}
    own = names.get(str(options.correlation), ("a", "b"))
    return (*own, "nu") if options.shocks == "t" else own


def estimate(
    z: Array, sample: Array, options: CorrelationOptions
) -> tuple[CorrelationEstimate, Recursion]:
    """From residuals and their `pairwise` correlations."""
    days, size = z.shape
    is_shrunk = options.likelihood == "composite" or days < DAYS_PER_SERIES * size
    effective = days - 1 if is_shrunk else None
    recursion = Recursion(Gaps(z, target(z, sample, effective)), options.correlation == "cdcc")
    space = Coordinates(parameters(options), Dynamics(nu=8.0 if options.shocks == "t" else 0.0))
    if options.correlation == "adcc":
        recursion = replace(recursion, falls=recursion.mean_falls)
        space = replace(space, reach=float(eigvalsh(recursion.falls, recursion.target)[-1]))
    if options.correlation == "ewma" and options.correlation_decay != "estimate":
        fixed = decaying(float(options.correlation_decay or RISKMETRICS_DECAY))
        space = Coordinates(space.free[1:], replace(fixed, nu=space.held.nu))

    kind = LIKELIHOODS[str(options.likelihood)]
    space, converged = _search(kind(recursion), space)
    # The corrected form's target is the correlation of its news, which depends on a and b.
    for _ in range(_RETARGETS if recursion.is_corrected and space.held.a else 0):
        x = np.where(recursion.gaps.seen, recursion.news(space.held), np.nan)
        recursion = replace(recursion, gaps=Gaps(z, target(x, pairwise(x), effective)))
        space, converged = _climb(_objective(kind(recursion)), space)
    return CorrelationEstimate(options, space, is_shrunk, converged, days), recursion


Objective = Callable[[Dynamics], float]


def _objective(likelihood: Likelihood) -> Objective:
    @cache
    def value(dynamics: Dynamics) -> float:
        return float(likelihood.daily(dynamics).sum() / likelihood.terms)

    return value


def _search(likelihood: Likelihood, space: Coordinates) -> tuple[Coordinates, bool]:
    value, start = _objective(likelihood), space.held
    if "decay" in space.free:
        starts = [replace(decaying(decay), nu=start.nu) for decay in (0.94, 0.98, 0.997)]
    elif "a" in space.free:
        share = 0.3 if "g" in space.free else 0.0
        starts = [
            Dynamics(a * (1 - share), b, a * share / space.reach, start.nu) for a, b in _STARTS
        ]
    else:
        return _climb(value, space)
    climbs = []
    # Where correlations hardly move, a slow and a quick reaction are often rival maxima.
    for start in sorted(starts, key=value, reverse=True):
        climbs.append(_climb(value, replace(space, held=start)))
        reached = climbs[-1][0].held
        gain = value(reached) - value(Dynamics(nu=reached.nu))
        if gain * np.sqrt(likelihood.terms) > _CLEAR:
            break
    return max(climbs, key=lambda climb: value(climb[0].held))


def _climb(value: Objective, space: Coordinates) -> tuple[Coordinates, bool]:
    """To a maximum. What ends on a bound is no longer free."""
    if not space.free:
        return space, True

    # The maximiser expects exact derivatives, so it is given a unit that differences can resolve.
    def height(x: Array) -> float:
        return value(space.dynamics(x)) * GAIN_TOLERANCE / _FLAT

    def b(x: Array) -> float:
        return space.dynamics(x).b

    def point(x: Array) -> Point:
        around = x, replace(space, held=space.dynamics(x)).steps
        derivatives = differences(height, *around), curvature(height, *around)
        return Point(x, height(x), *derivatives, np.array([b(x)]), differences(b, *around)[None])

    peak = maximise(point, point(space.x), *space.bounds)
    held, on_bound = space.dynamics(peak.point.x), dict(zip(space.free, peak.on_bound, strict=True))
    if "b" in on_bound:
        on_bound["b"] = peak.binding[0]
        held = replace(held, b=0.0) if peak.binding[0] else held
    free = tuple(name for name in space.free if not on_bound[name])
    if "a" in space.free and not (held.a or held.g):  # then b has nothing to carry
        return _climb(
            value,
            Coordinates(("nu",) if "nu" in space.free else (), Dynamics(nu=held.nu), space.reach),
        )
    return replace(space, free=free, held=held), peak.converged


def differences(function: Callable[[Array], Array | float], x: Array, steps: Array) -> Array:
    """Central slopes, with a row per coordinate."""
    pairs = zip(np.diag(steps), steps, strict=True)
    return np.array(
        [(function(x + step) - function(x - step)) / (2 * size) for step, size in pairs]
    )


def curvature(function: Callable[[Array], float], x: Array, steps: Array) -> Array:
    moves, centre = np.diag(steps), function(x)

    def along(move: Array) -> float:
        return function(x + move) - 2 * centre + function(x - move)

    result = np.diag([along(move) for move in moves])
    for i, j in combinations(range(x.size), 2):
        result[i, j] = result[j, i] = (along(moves[i] + moves[j]) - result[i, i] - result[j, j]) / 2
    return result / np.outer(steps, steps)
