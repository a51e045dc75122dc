"""How the largest holdings move together, over the window and of late."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd

from volfit.assessment.windows import forecaster_of
from volfit.errors import VolfitError
from volfit.report.facts import inputs_needed
from volfit.store import Run, Store

RECENT = 60  # days
_FEWEST = 20  # that a pair must share


@dataclass(frozen=True)
class Correlations:
    names: list[str]
    matrix: list[list[float]]  # the window's below the diagonal, the recent days' above; or NaN
    average: float
    recent_average: float
    recent: int = RECENT


def correlations_of(store: Store, run: Run, names: Sequence[str]) -> Correlations | None:
    """Of the standardised residuals, which are what a portfolio's scenarios are made of."""
    results = {result.series: result for result in run.series if result.series in names}
    residuals = {}
    for name in names:
        with suppress(VolfitError):  # the series' own view says why
            inputs = store.inputs(run, inputs_needed([results[name]]))
            residuals[name] = forecaster_of(results[name], inputs, run.as_of).std_residuals
    if len(residuals) < 2:
        return None
    frame = pd.DataFrame(residuals)
    whole, recent = (
        days.corr(min_periods=_FEWEST).to_numpy() for days in (frame, frame.tail(RECENT))
    )
    below = np.tri(len(residuals), k=-1, dtype=bool)
    average, recent_average = (float(pd.Series(own[below]).mean()) for own in (whole, recent))
    matrix = np.where(below, whole, recent).tolist()
    return Correlations(list(residuals), matrix, average, recent_average)
