"""The long-memory models and high orders, with their standard errors, beside arch."""

import warnings
from collections.abc import Iterator
from functools import partial
from time import process_time
from timeit import repeat

import numpy as np
from arch import univariate as arch

import volfit
from benchmarks.reference import windows

MODELS = {
    "figarch": arch.FIGARCH,
    "harch": partial(arch.HARCH, [1, 5, 22]),
    "midas": arch.MIDASHyperbolic,
    "riskmetrics2006": arch.RiskMetrics2006,
}
_LONG_PANELS = ("dji30_logret", "ecb_fx_prices", "ftse100_prices", "indices_prices")
_SERIES, _SEED = 12, 7
_PATHS = 10_000


def seconds(work, repeats: int = 2) -> float:
    return min(repeat(work, timer=process_time, number=1, repeat=repeats))


def volfit_fit(returns: np.ndarray, **settings) -> volfit.Fit:
    fit = volfit.fit(returns, **settings)
    fit.std_errors()
    return fit


def arch_fit(returns: np.ndarray, volatility):
    with warnings.catch_warnings(record=True):
        model = arch.ConstantMean(returns, volatility=volatility())
        result = model.fit(disp="off")
        _ = result.std_err
    return result


def fits(series: list[np.ndarray], volatility, **settings) -> tuple[float, float]:
    ours = [seconds(partial(volfit_fit, returns, **settings)) for returns in series]
    theirs = [seconds(partial(arch_fit, returns, volatility)) for returns in series]
    return float(np.mean(ours)), float(np.mean(theirs))


def measure() -> Iterator[tuple[str, float, float]]:
    for days in (1_000, 2_500, 5_000):
        series = [100 * window for window in windows(_SERIES, (days,), _SEED, _LONG_PANELS)]
        for vol in MODELS if days == 5_000 else ["figarch"]:
            yield f"{vol}, {days:,} days, against arch", *fits(series, MODELS[vol], vol=vol)

    ours, theirs = volfit_fit(series[0], vol="figarch"), arch_fit(series[0], arch.FIGARCH)
    yield (
        f"figarch, {_PATHS:,} paths of 10 days, against arch",
        seconds(partial(ours.simulate, 10, _PATHS)),
        seconds(partial(theirs.forecast, horizon=10, method="simulation", simulations=_PATHS)),
    )
    high = partial(arch.GARCH, p=29, q=28)
    yield "GARCH(29,28), 2,500 days, against arch", *fits([series[0][:2500]], high, p=29, q=28)
