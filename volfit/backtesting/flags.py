"""What a reader must know of a table of forecasts, besides the tests' verdicts."""

from collections.abc import Iterator

import pandas as pd

from volfit.fitting.specification.series import label
from volfit.flags import Flag
from volfit.options.backtest import Design
from volfit.risk import RiskSpec
from volfit.risk.measures import extrapolation

_MARKS = {
    "carried": "the window could not be fitted, so the last good parameters were carried forward",
    "fallback": "the best fit was unsound, so the forecast came from another, or from EWMA",
    "failed": "there was no forecast, and the tests leave those days out",
}
_USUAL_RATIO = (0.01, 5)  # of a typical day's P&L to its VaR, which is about 0.25


def window_flags(
    forecasts: pd.DataFrame, spec: RiskSpec, design: Design, fewest: int | None = None
) -> Iterator[Flag]:
    """Of volfit's own rolling forecasts. `fewest` is the days behind any of them, if known."""
    for status, meaning in _MARKS.items():
        if len(days := forecasts.index[forecasts["status"] == status]):
            first = label(days[0])
            when = f"{len(days):,} days, the first {first}," if len(days) > 1 else first
            yield Flag(status, f"On {when} {meaning}.")
    if spec.method != "parametric" and not (design.expanding and design.days):
        yield from extrapolation(spec, fewest or design.shortest)


def column_flags(forecasts: pd.DataFrame, days_tested: int) -> Iterator[Flag]:
    """Of another system's columns."""
    if gaps := len(forecasts) - days_tested:
        yield Flag("missing", f"Days left out of the tests for a missing value: {gaps:,}.")
    move, var = forecasts["realised"].abs().mean(), forecasts["var"].mean()
    if not _USUAL_RATIO[0] * var <= move <= _USUAL_RATIO[1] * var:
        sizes = f"The mean size of the P&L is {move:.3g}, and of the VaR {var:.3g}"
        yield Flag("units", f"{sizes}: check that they are in the same unit.")
