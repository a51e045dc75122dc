"""The second step: the parameters of the correlations, given each series' own fit."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from itertools import combinations

import numpy as np
from scipy.linalg import eigvalsh
from scipy.optimize import minimize
from scipy.special import expit, logit

from volfit.arrays import Array
from volfit.distributions import Student
from volfit.multivariate.gaps import Gaps
from volfit.multivariate.likelihood import LIKELIHOODS, Likelihood
from volfit.multivariate.recursion import Dynamics, Recursion
from volfit.multivariate.targets import pairwise, target
from volfit.options.model import RISKMETRICS_DECAY
from volfit.options.multivariate import DAYS_PER_SERIES, CorrelationOptions

STEP = 1e-3  # of the differences, in coordinates
_MOST = 1 - 1e-6  # of Q that is not the target, which keeps Q positive definite
_NU = Student.parameters[0]
_FLAT = 1e-3  # a slope, or a loss of log-likelihood, that is too small to matter
_CLEAR = 15.0  # a gain over constant correlation beyond which one start is enough
_STARTS = ((0.003, 0.99), (0.02, 0.95), (0.05, 0.75), (0.03, 0.1))
_RETARGETS = 3


@dataclass(frozen=True)
class Coordinates:
    """Unbounded numbers for the parameters that are `free`; the others are as in `held`.

    a, b and g times `reach` are shares of one, so that the intercept is positive definite.
    """

    free: tuple[str, ...]
    held: Dynamics
    reach: float = 1.0  # the largest ratio of the mean of n n' to the target

    @property
    def _shares(self) -> dict[str, float]:
        """Each one's size when it has all of Q."""
        sizes = {"a": _MOST, "b": _MOST, "g": _MOST / self.reach}
        return {name: sizes[name] for name in self.free if name in sizes}

    def dynamics(self, x: Array) -> Dynamics:
        given = dict(zip(self.free, np.clip(x, -40, 40).tolist(), strict=True))
        total = 1 + sum(np.exp(given[name]) for name in self._shares)
        values = {name: size * np.exp(given[name]) / total for name, size in self._shares.items()}
        if "decay" in given:
            values |= vars(decaying(expit(given["decay"])))
        if "nu" in given:
            values["nu"] = _NU.lower + (_NU.upper - _NU.lower) * expit(given["nu"])
        else:
            values["nu"] = self.held.nu
        return replace(self.held, **{name: float(value) for name, value in values.items()})

    def of(self, dynamics: Dynamics) -> Array:
        shares = {name: getattr(dynamics, name) / size for name, size in self._shares.items()}
        rest = max(1 - sum(shares.values()), 1e-12)
        x = {name: np.log(max(share, 1e-12) / rest) for name, share in shares.items()}
        x["decay"] = logit(dynamics.b)
        x["nu"] = logit((dynamics.nu - _NU.lower) / (_NU.upper - _NU.lower))
        return np.array([x[name] for name in self.free])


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
        total = likelihood.daily(dynamics).sum() / likelihood.terms
        return float(total) if np.isfinite(total) else -1e300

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
        return _settled(value, *_climb(value, space))
    climbs = []
    # Where correlations hardly move, a slow and a quick reaction are often rival maxima.
    for start in sorted(starts, key=value, reverse=True):
        climbs.append(_climb(value, replace(space, held=start)))
        reached = climbs[-1][0].held
        gain = value(reached) - value(Dynamics(nu=reached.nu))
        if gain * np.sqrt(likelihood.terms) > _CLEAR:
            break
    return _settled(value, *max(climbs, key=lambda climb: value(climb[0].held)))


def _settled(value: Objective, space: Coordinates, converged: bool) -> tuple[Coordinates, bool]:
    """Coordinates only approach a bound, so put on it whatever loses nothing there."""
    bounds = [{"a": 0.0, "b": 0.0, "g": 0.0}] if "a" in space.free else []
    for bound in (*bounds, {"a": 0.0}, {"b": 0.0}, {"g": 0.0}, {"nu": float(_NU.upper)}):
        if bound.keys() & space.free:
            moved = replace(space.held, **bound)
            if value(moved) > value(space.held) - _FLAT:
                free = tuple(name for name in space.free if name not in bound)
                space = replace(space, free=free, held=moved)
    return space, converged


def _climb(value: Objective, space: Coordinates) -> tuple[Coordinates, bool]:
    if not space.free:
        return space, True

    def loss(x: Array) -> float:
        return -value(space.dynamics(x))

    found = minimize(
        loss,
        space.of(space.held),
        method="trust-exact",
        jac=lambda x: differences(loss, x),
        hess=lambda x: curvature(loss, x),
        options={"gtol": _FLAT, "max_trust_radius": 3.0, "maxiter": 100},
    )
    # Among very many days, rounding can stop the solver at a slope that is worth nothing.
    left = found.jac @ np.linalg.pinv(found.hess) @ found.jac / 2
    return replace(space, held=space.dynamics(found.x)), bool(found.success or abs(left) < _FLAT)


def differences(function: Callable[[Array], Array | float], x: Array) -> Array:
    """Central slopes, with a row per coordinate."""
    steps = STEP * np.eye(x.size)
    return np.array([function(x + step) - function(x - step) for step in steps]) / (2 * STEP)


def curvature(function: Callable[[Array], float], x: Array) -> Array:
    steps, centre = STEP * np.eye(x.size), function(x)

    def along(step: Array) -> float:
        return (function(x + step) - 2 * centre + function(x - step)) / STEP**2

    result = np.diag([along(step) for step in steps])
    for i, j in combinations(range(x.size), 2):
        result[i, j] = result[j, i] = (along(steps[i] + steps[j]) - result[i, i] - result[j, j]) / 2
    return result
