"""How many paths a figure takes, and whether it can be signed."""

from collections.abc import Callable
from dataclasses import replace
from math import ceil, nan

import numpy as np

from volfit.arrays import Array
from volfit.flags import Flag
from volfit.options.risk import DEFAULT_PATHS, MOST_SIMULATED_DAYS, require_paths
from volfit.risk.measures import simulated_risk
from volfit.risk.spec import Risk, RiskSpec, as_percent

# Monte Carlo errors, as shares of their figures.
_AIMED_FOR, _ACCEPTED, _WITHHELD = 0.02, 0.028, 0.04
_MOST_PATHS = 100  # times the usual number
_LOPSIDED = 4.0  # ES over VaR


class Draws:
    """Outcomes simulated a round at a time, so that memory does not grow with paths times days.

    Asking for more paths extends the same ones. `simulate` may round its count up.
    """

    def __init__(self, simulate: Callable[[int], Array]) -> None:
        self._simulate = simulate
        self._rounds: list[Array] = []

    def at_least(self, paths: int) -> Array:
        """Paths are along the last axis."""
        rounds = self.rounds(paths)
        return rounds[0] if len(rounds) == 1 else np.concatenate(rounds, axis=-1)

    def rounds(self, paths: int) -> list[Array]:
        """The same, in the pieces in which they were drawn."""
        taken = drawn = 0
        while drawn < paths:
            if taken == len(self._rounds):
                self._rounds.append(self._simulate(min(paths, DEFAULT_PATHS)))
            drawn, taken = drawn + self._rounds[taken].shape[-1], taken + 1
        return self._rounds[:taken]


def settled_risk(
    spec: RiskSpec,
    outcomes: Callable[[int], Array],
    sample_size: int | None,
    most_paths: int = MOST_SIMULATED_DAYS,
    is_book: bool = False,
) -> Risk:
    """From the spec's paths; or, without a number, from enough for the figure not to be noise."""
    require_paths(paths := spec.path_count, spec.horizon, max(spec.levels))
    if spec.paths is not None:
        return simulated_risk(spec, outcomes(paths), sample_size)
    most = min(_MOST_PATHS * paths, MOST_SIMULATED_DAYS // spec.horizon, most_paths)
    while True:
        risk = simulated_risk(spec, found := outcomes(paths), sample_size)
        # A wide book's expected gain can cancel much of its VaR, which more paths would not mend.
        if not (noise := _noise(risk, max(found.mean(), 0) if is_book else 0.0)) > _ACCEPTED:
            return risk
        if paths >= most:
            return risk if noise <= _WITHHELD else _withheld(risk, paths, noise)
        paths = ceil(min(most, paths * (noise / _AIMED_FOR) ** 2))


def _noise(risk: Risk, gain: float) -> float:
    # Against at least a part of the ES, so that a VaR of next to nothing is not called noisy.
    sizes = max(abs(risk.var + gain), abs(risk.es) / 10), abs(risk.es + gain)
    pairs = zip((risk.var_error, risk.es_error), sizes, strict=True)
    return max(error / size if size else 0.0 for error, size in pairs)


def _withheld(risk: Risk, paths: int, noise: float) -> Risk:
    message = (
        f"The {risk.horizon}-day {risk.side} VaR and ES are withheld: they turn on a few extreme "
        f"days, and are still uncertain by {noise:.0%} after {paths:,} paths. Check those days' "
        f"prices, or have the figures with their error by setting `risk: {{paths: {paths}}}`."
    )
    return replace(risk, var=nan, es=nan, flags=(*risk.flags, Flag("noisy", message)))


def reviewed(risk: Risk) -> Risk:
    """With a flag if nearly all of the risk lies beyond the VaR, as it does for a peg."""
    if not (risk.es_level <= risk.level and risk.es > _LOPSIDED * max(risk.var, 0)):
        return risk
    message = (
        f"The {risk.horizon}-day {risk.side} ES is over {_LOPSIDED:g} times its VaR: the risk lies "
        f"in a few jumps that a {as_percent(risk.level)} VaR does not reach, so go by the ES."
    )
    return replace(risk, flags=(*risk.flags, Flag("lopsided", message)))
