"""Any forecaster's VaR and ES."""

from dataclasses import replace
from functools import partial

import numpy as np

from volfit.arrays import Array
from volfit.flags import Flag
from volfit.forecasting.snapshot import Snapshot
from volfit.options.risk import DEFAULT_PATHS
from volfit.risk import Risk, RiskSpec, draw_shocks, generator, one_day_risk, quantile_risk
from volfit.risk.history import changes, serial_scale
from volfit.risk.simulation import Draws, reviewed, settled_risk

_WORTH_A_NOTE = 0.05  # the change that autocorrelation makes to a figure


class RiskMeter:
    """Figures from one snapshot. Those of one horizon share their paths, whatever the side."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self._draws: dict[tuple, Draws] = {}
        self._serial_scales = {1: 1.0}  # by horizon

    def risk(self, spec: RiskSpec) -> Risk:
        if spec.method == "historical":
            return reviewed(one_day_risk(spec, self.outcomes(spec, 0)))
        if spec.horizon == 1:
            return reviewed(self._one_day(spec))
        size = None if spec.method == "parametric" else self.snapshot.residuals.size
        risk = settled_risk(spec, lambda count: self.outcomes(spec, count), size)
        if abs(change := self.serial_scale(spec) - 1) > _WORTH_A_NOTE:
            habit = "run on" if change > 0 else "turn back"
            message = (
                f"Returns {habit} from one day to the next, which changes the {spec.horizon}-day "
                f"figures by {change:+.0%}."
            )
            risk = replace(risk, flags=(*risk.flags, Flag("autocorrelated", message)))
        return reviewed(risk)

    def outcomes(self, spec: RiskSpec, paths: int) -> Array:
        """The returns over the horizon on so many paths or a few more; or as they fell."""
        if spec.method == "historical":
            assert self.snapshot.past_returns is not None
            return changes(self.snapshot.past_returns, spec.horizon)
        key = spec.horizon, spec.method, spec.levels, spec.seed, min(paths, DEFAULT_PATHS)
        if key not in self._draws:
            # Every series draws the same days, so that a portfolio of one has its own figures.
            rng = stream_of(self.snapshot.name if spec.method == "parametric" else None, spec.seed)
            self._draws[key] = Draws(partial(_simulated, self.snapshot, spec, rng))
        return stretched(self._draws[key].at_least(paths), self.serial_scale(spec))

    def serial_scale(self, spec: RiskSpec) -> float:
        if spec.method == "parametric":  # the model as it stands
            return 1.0
        if spec.horizon not in self._serial_scales:
            self._serial_scales[spec.horizon] = serial_scale(self.snapshot.residuals, spec.horizon)
        return self._serial_scales[spec.horizon]

    def _one_day(self, spec: RiskSpec) -> Risk:
        mean, volatility, shocks = (
            self.snapshot.mean,
            self.snapshot.volatility,
            self.snapshot.shocks,
        )
        if spec.method != "parametric":
            return one_day_risk(spec, self.snapshot.residuals, mean, volatility)
        if spec.amount is not None:
            return quantile_risk(spec, lambda p: mean + volatility * shocks.quantile(p))
        var, _, es = (spec.sign * mean + volatility * z for z in shocks.tail(spec))
        return spec.answer(var, es)


def _simulated(snapshot: Snapshot, spec: RiskSpec, rng: np.random.Generator, paths: int) -> Array:
    """Not a method of the meter, as a cycle would keep every series' paths alive."""
    if spec.method == "parametric":
        return snapshot.outcomes(snapshot.shocks.sample(rng, paths, spec.horizon))
    return snapshot.outcomes(draw_shocks(spec, snapshot.residuals, paths, rng))


def stream_of(name: object, seed: int) -> np.random.Generator:
    return generator(seed, "" if name is None else name)


def stretched(outcomes: Array, scale: Array | float, mean: Array | None = None) -> Array:
    """About the mean, by one scale or by one for each column."""
    if np.all(scale == 1):
        return outcomes
    mean = outcomes.mean() if mean is None else mean
    found = outcomes - mean
    found *= scale
    found += mean
    return found
