"""What an estimate is called, and what a reader must know of it."""

from collections.abc import Iterator

from volfit.flags import Flag
from volfit.multivariate.estimation import CorrelationEstimate, parameters
from volfit.multivariate.forecasts import CovarianceForecasts

_NAMES = {
    "dcc": "DCC",
    "cdcc": "cDCC",
    "adcc": "ADCC",
    "constant": "CCC",
    "ewma": "EWMA",
    "blend": "blend of shrunk averages and DCC",
}
_INTEGRATED = 1e-5  # the target's weight, below which the correlations never return to it


def label(estimate: CorrelationEstimate) -> str:
    options, target = estimate.options, "nonlinear-shrinkage" if estimate.is_shrunk else "sample"
    name = _NAMES[str(options.correlation)]
    return f"{name}-{options.shocks}, {options.likelihood} likelihood, {target} target"


def _is_integrated(estimate: CorrelationEstimate) -> bool:
    space, own = estimate.coordinates, estimate.dynamics
    return "b" in space.free and 1 - own.a - own.b - space.reach * own.g < _INTEGRATED


def with_errors(estimate: CorrelationEstimate) -> tuple[str, ...]:
    """The parameters whose standard errors are valid."""
    return estimate.coordinates.free if estimate.converged and not _is_integrated(estimate) else ()


def flags(forecasts: CovarianceForecasts) -> Iterator[Flag]:
    estimate = forecasts.estimate
    held = [
        n for n in parameters(estimate.options) if n not in (*estimate.coordinates.free, "decay")
    ]
    if not estimate.converged:
        yield Flag(
            "not_converged",
            "The correlations' likelihood did not reach a maximum, so standard errors are "
            "withheld. Compare the forecasts with those of correlation 'constant'.",
        )
    if "a" in held and not estimate.dynamics.g:
        yield Flag("constant", "The data show no movement in the correlations: they are constant.")
        held = [name for name in held if name == "nu"]
    for name in held:
        yield Flag("on_bound", f"{name} is on its bound, where a standard error is invalid.")
    if _is_integrated(estimate):
        yield Flag(
            "integrated",
            "The persistence is at its limit: the correlations are forecast to stay where they "
            "are, and standard errors are withheld.",
        )
    if forecasts.borrowed:
        yield Flag(
            "short_memory",
            "At this decay an EWMA remembers fewer days than there are series, so "
            f"{forecasts.borrowed:.0%} of each correlation is the target's. Raise "
            "correlation_decay, or use correlation 'blend'.",
        )
    if forecasts.has_lags:
        yield Flag(
            "lags",
            "Some series follow others by a day, as when markets close at different hours. "
            "Beyond one day, correlations are adjusted to those of sums of days.",
        )
