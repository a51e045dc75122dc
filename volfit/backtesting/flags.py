"""What a reader must know of a table of forecasts, besides the tests' verdicts."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import bdtr, gammaincc

from volfit.fitting.specification.series import label
from volfit.flags import Flag
from volfit.options.backtest import Design
from volfit.risk import RiskSpec
from volfit.risk.measures import extrapolation

REJECTING = ("oversized", "deep_tail")
_BY_SIZE = 0.0025  # the chance under which a side gets one of those
_MARKS = {
    "carried": "the window could not be fitted, so the last good parameters were carried forward",
    "fallback": "the best fit was unsound, so the forecast came from another, or from EWMA",
    "failed": "there was no forecast, and the tests leave those days out",
}
_USUAL_RATIO = (0.01, 5)  # of a typical day's P&L to its VaR, which is about 0.25
_NEAR = 4  # a loss of one part in so many of the VaR is near it
_MOST_NEAR = 0.2  # of the days; beyond that, a loss is not in the tail


def window_flags(
    forecasts: pd.DataFrame, spec: RiskSpec, design: Design, fewest: int | None = None
) -> Iterator[Flag]:
    """Of volfit's own rolling forecasts. `fewest` is the days behind any of them, if known."""
    for status, meaning in _MARKS.items():
        if len(days := forecasts.index[forecasts["status"] == status]):
            first = label(days[0])
            when = f"{len(days):,} days, the first {first}," if len(days) > 1 else first
            yield Flag(status, f"On {when} {meaning}.")
    if spec.method in ("fhs", "gpd") and not (design.expanding and design.days):
        yield from extrapolation(spec, fewest or design.shortest)


def column_flags(forecasts: pd.DataFrame, days_tested: int) -> Iterator[Flag]:
    """Of another system's columns."""
    if gaps := len(forecasts) - days_tested:
        yield Flag("missing", f"Days left out of the tests for a missing value: {gaps:,}.")
    move, var = forecasts["realised"].abs().mean(), forecasts["var"].mean()
    if not _USUAL_RATIO[0] * var <= move <= _USUAL_RATIO[1] * var:
        sizes = f"The mean size of the P&L is {move:.3g}, and of the VaR {var:.3g}"
        yield Flag("units", f"{sizes}: check that they are in the same unit.")


def size_flags(forecasts: pd.DataFrame, spec: RiskSpec) -> Iterator[Flag]:
    """What the sizes of the losses show, where breaches are too few for their count to tell."""
    days = forecasts.filter(["realised", "var", "es", "es_var"]).dropna(subset=["realised", "var"])
    losses = spec.sign * days["realised"]
    if not (breached := losses > days["var"]).any():
        yield from _oversized(losses, days["var"], spec.levels[0])
    elif "es" in days and ("es_var" in days or len(set(spec.levels)) == 1):
        yield from _deep_tail(losses[breached], days[breached])


def _oversized(losses: pd.Series, var: pd.Series, level: float) -> Iterator[Flag]:
    """Even a tail so heavy that it has no mean passes a quarter of its VaR four times as often."""
    usual, share = losses.median(), min(_NEAR * (1 - level), _MOST_NEAR)
    near = int((losses - usual > (var - usual) / _NEAR).sum())
    if bdtr(near, losses.size, share) < _BY_SIZE:
        yield Flag(
            "oversized",
            f"VaR is far too high: it was never breached, and only {near:,} of {losses.size:,} "
            f"losses reached a quarter of it, where a right VaR has {share * losses.size:,.0f} or "
            "more. Check its unit, horizon and level.",
        )


def _deep_tail(losses: pd.Series, days: pd.DataFrame) -> Iterator[Flag]:
    """Against the Pareto tail that has each day's ES, which is heavier than a t's or a normal's.

    Its index times the log of a breach over its VaR is exponential, so their sum is a gamma.
    """
    start = days.get("es_var", days["var"])
    known = (days["var"] > 0) & (start > 0) & (days["es"] > start)
    index, depth = (days["es"] / (days["es"] - start))[known], (losses / days["var"])[known]
    if known.any() and gammaincc(known.sum(), (index * np.log(depth)).sum()) < _BY_SIZE:
        yield Flag(
            "deep_tail",
            "ES is far too low: the losses that breached the VaR were on average "
            f"{depth.mean():.1f} times its size, which a tail with that ES does not give. Check "
            "those days' data, or use a model with heavier tails.",
        )
