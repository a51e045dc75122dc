"""Any forecaster's VaR and ES."""

from dataclasses import replace

import numpy as np

from volfit.flags import Flag
from volfit.forecasting.forecaster import Forecaster
from volfit.options.declaring import require_count
from volfit.options.risk import default_paths, require_paths
from volfit.risk import (
    Risk,
    RiskSpec,
    draw_shocks,
    generator,
    one_day_risk,
    quantile_risk,
    simulated_risk,
)

_NO_MEAN = Flag(
    "unstable_es",
    "Under this model the multi-day loss has no finite mean, so the ES depends on the seed. Use "
    "method 'fhs'.",
)


def risk_of(forecaster: Forecaster, spec: RiskSpec, paths: int | None, seed: int) -> Risk:
    if spec.horizon == 1:
        return _one_day(forecaster, spec)
    if paths is None:
        paths = default_paths(max(spec.levels))
    require_count("paths", paths)
    require_paths(paths, spec.horizon)
    rng, size = stream_of(forecaster, seed), None
    if spec.method == "parametric":
        shocks = forecaster.shocks.sample(rng, paths, spec.horizon)
    else:
        residuals = forecaster.std_residuals.to_numpy()
        shocks, size = draw_shocks(spec, residuals, paths, rng), residuals.size
    risk = simulated_risk(spec, forecaster.simulate(shocks=shocks).returns.sum(axis=1), size)
    if spec.method == "parametric" and forecaster.shocks.explosive:
        return replace(risk, flags=(*risk.flags, _NO_MEAN))
    return risk


def stream_of(forecaster: Forecaster, seed: int) -> np.random.Generator:
    return generator(seed, "" if forecaster.name is None else forecaster.name)


def _one_day(forecaster: Forecaster, spec: RiskSpec) -> Risk:
    mean, volatility = forecaster.next_mean, forecaster.next_volatility
    if spec.method != "parametric":
        return one_day_risk(spec, forecaster.std_residuals.to_numpy(), mean, volatility)
    if spec.amount is not None:
        return quantile_risk(spec, lambda p: mean + volatility * forecaster.shocks.quantile(p))
    var, _, es = (spec.sign * mean + volatility * z for z in forecaster.shocks.tail(spec))
    return spec.answer(var, es)
