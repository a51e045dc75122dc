"""Decides what a reader must know about a peak, and which of its figures mean nothing."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from volfit.arrays import Array
from volfit.fitting.search import soundness
from volfit.fitting.search.optimum import Optimum
from volfit.flags import Flag
from volfit.forecasting import Defect
from volfit.inference.covariance import inverse_informations

_INTEGRATED = 0.9999
_SHARP_CUSP = 0.6  # near 1/2, where the information about the mean becomes infinite
_CLEAR_REACTION = 3.0  # standard errors
_RATIO_CRITICAL = 6.0  # about the 5% point of the ratio against a constant variance
_REACTIONS = ("alpha", "gamma")


@dataclass(frozen=True)
class Review:
    flags: tuple[Flag, ...]
    held: Array  # directions treated as known when computing errors
    withheld: frozenset[str]  # parameters whose errors are not given
    inverse_hessian: Array
    defect: Defect

    @property
    def has_maximum(self) -> bool:
        return self.defect not in (Defect.DEGENERATE, Defect.NO_MAXIMUM)

    def has(self, *codes: str) -> bool:
        return any(flag.code in codes for flag in self.flags)


def reviews(optima: Sequence[Optimum], names: Sequence[str]) -> list[Review]:
    """Of peaks of one model."""
    if not optima:
        return []
    shapes = [_Shape.of(optimum) for optimum in optima]
    informations = np.array([information(optimum) for optimum in optima])
    inverses = inverse_informations(informations, [shape.held for shape in shapes])
    return [_review(*own, names) for own in zip(optima, shapes, inverses, strict=True)]


class _Shape(NamedTuple):
    """What leaves a likelihood without curvature in some directions."""

    is_driven: bool  # by something other than its own shocks
    is_blind: bool
    is_spiky: bool
    held: Array

    @classmethod
    def of(cls, optimum: Optimum) -> "_Shape":
        engine, equations, held = optimum.engine, optimum.equations, optimum.peak.held
        is_driven = equations.volatility.is_joint or any(
            abs(getattr(optimum.theta, name)) > 1e-3
            for name in equations.regressor_names[equations.mean_regressors :]
        )
        rises = optimum.description.rises
        if is_blind := engine.has_shape and soundness.is_blind(*rises) and not is_driven:
            flat = [p.name in equations.own_names and p.name != "omega" for p in equations.free]
            held = np.concatenate([held, np.eye(engine.size)[flat]])
        if idle := equations.volatility.idle(optimum.theta):
            held = np.concatenate(
                [held, np.eye(engine.size)[[p.name in idle for p in equations.free]]]
            )
        if is_spiky := engine.rough and equations.volatility.cusp(optimum.theta) < _SHARP_CUSP:
            held = np.concatenate([held, np.eye(engine.size)[: engine.rough]])
        return cls(is_driven, bool(is_blind), bool(is_spiky), held)


def _review(optimum: Optimum, shape: _Shape, inverse: Array, names: Sequence[str]) -> Review:
    engine, equations, peak = optimum.engine, optimum.equations, optimum.peak
    own, defect, (is_driven, blind, is_spiky, held) = equations.own_names, optimum.defect, shape
    flags, withheld = [Flag("spiky", _SPIKY)] if is_spiky else [], set(own if blind else ())
    if not peak.converged:
        withheld |= {parameter.name for parameter in equations.parameters}
        flags.append(Flag("not_converged", _NOT_CONVERGED.format(peak.gain)))
    if defect == Defect.DEGENERATE:
        zeros = soundness.repeated_share(optimum.batch.data[0, 0])
        withheld |= {parameter.name for parameter in equations.parameters}
        flags.append(Flag("degenerate", _DEGENERATE.format(zeros)))
    if blind:
        flags.append(Flag("unidentified", _BLIND))
    elif not is_driven and _memory_is_unidentified(optimum, inverse):
        withheld |= {name for name in own if not name.startswith(_REACTIONS)}
        flags.append(Flag("unidentified", _NO_CLUSTERING))
    if peak.held.size:
        flags += _bound_flags(optimum, names)
    if optimum.description.persistence > _INTEGRATED and not equations.volatility.integrated:
        flags.append(Flag("integrated", _AT_ONE))
    if optimum.days < soundness.SHORT_SAMPLE:
        flags.append(Flag("short_sample", _SHORT.format(optimum.days, soundness.SHORT_SAMPLE)))
    if engine.size and not withheld and np.isnan(inverse[0, 0]):
        flags.append(Flag("unidentified", _FLAT))
    return Review(tuple(flags), held, frozenset(withheld), inverse, defect)


def information(optimum: Optimum) -> Array:
    """Minus the Hessian. On a kink the mean has no curvature, and its scores stand in."""
    result = -optimum.peak.point.hessian
    if optimum.kinked:
        mean = slice(optimum.engine.rough)
        result[mean], result[:, mean] = 0, 0
        result[mean, mean] = optimum.score_products[mean, mean]
    return result


def _bound_flags(optimum: Optimum, names: Sequence[str]) -> list[Flag]:
    equations, peak, flags = optimum.equations, optimum.peak, []
    for parameter, x, on_bound in zip(
        equations.free, peak.point.x.tolist(), peak.on_bound.tolist(), strict=True
    ):
        if on_bound and parameter.lower < parameter.upper:
            value = 1 / x if parameter.reciprocal else x
            side = "lower" if value - parameter.lower < parameter.upper - value else "upper"
            name = names[equations.parameters.index(parameter)]
            flags.append(Flag("on_bound", _ON_BOUND.format(name, side)))
    for name, binding in zip(optimum.engine.constraints, peak.binding, strict=True):
        if binding and (name != "persistence" or optimum.given["cap"] <= _INTEGRATED):
            is_capped = name.startswith("persistence")
            limit = f"its cap of {optimum.given['cap']:g}" if is_capped else "zero"
            flags.append(Flag("on_bound", _ON_CONSTRAINT.format(name, limit)))
    return flags


def _memory_is_unidentified(optimum: Optimum, inverse: Array) -> bool:
    """Whether a constant variance fits about as well: beta then has nothing to describe."""
    description, equations = optimum.description, optimum.equations
    if not equations.volatility.q or not optimum.engine.has_shape:
        return False
    rise = max(description.rises)
    gradient = description.rise_gradients[description.rises.index(rise)]
    if rise * rise > _CLEAR_REACTION**2 * (gradient @ inverse @ gradient) > 0:  # ** can overflow
        return False
    z, volatility = optimum.filtered
    steady = np.exp(np.log(volatility).mean())
    densities = equations.shocks.log_density(optimum.theta, z * volatility / steady)
    constant = densities.sum() - optimum.days * np.log(steady)
    return bool(2 * (optimum.peak.point.value - constant) < _RATIO_CRITICAL)


_NOT_CONVERGED = (
    "The search did not reach a maximum (about {:.2g} of log-likelihood may be left to gain), so "
    "standard errors are withheld."
)
_DEGENERATE = (
    "The likelihood is degenerate: {:.0%} of the returns are the same value, and the model gains "
    "without limit by shrinking onto them. Standard errors, AIC and BIC are withheld."
)
_BLIND = (
    "The best fit ignores shocks, so beta is not identified. The variance equation's standard "
    "errors, the half-life and the long-run volatility are withheld."
)
_NO_CLUSTERING = (
    "A constant variance fits about as well, so beta is not identified. Its standard error, the "
    "half-life and the long-run volatility are withheld."
)
_SPIKY = (
    "delta is so low that the likelihood spikes wherever the mean equals one of the returns. The "
    "mean's standard errors are withheld; consider fixing delta, or vol 'tarch'."
)
_FLAT = "The likelihood is flat in some direction here, so standard errors are withheld."
_ON_BOUND = (
    "{} is on its {} bound, where a standard error is invalid. It is withheld, and the other "
    "errors hold this parameter fixed."
)
_ON_CONSTRAINT = "The fit has {} at {}. The standard errors hold it there."
_AT_ONE = "Persistence is at 1, so shocks never fade: there is no half-life or long-run volatility."
_SHORT = (
    "The sample is short ({} days, under {}), so the standard errors are only a rough guide. The "
    "half-life and the long-run volatility are withheld."
)
