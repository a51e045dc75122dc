"""What a day brings besides its return: a realised measure, its quarticity, and a pool's factor.

Each stands on the day at whose close it is known. In a sample, 0 marks a day that has none.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from volfit.arrays import Array
from volfit.columns import as_companion, as_pandas
from volfit.errors import InputError
from volfit.fitting.specification.series import as_series, label, title
from volfit.models.base import POOL, QUARTICITY, REALISED

DAYS = "days"  # among the measures, what is `Known` of the days
Measures = Mapping[str, Any]  # a Series under each other name
FEWEST_MEASURED = 50  # days, to estimate anything from
OTHER_UNIT = 30.0  # times the squared returns, either way: no night or range explains it
_TRIMMED = 50.0  # times the median, where the day's move is an ordinary one


def measures_of(returns: Any, realised: Any) -> dict[str, pd.Series]:
    """A user's `realised`, checked, on the returns' days. A second column is the quarticity."""
    if realised is None:
        return {}
    returns, realised = as_pandas(returns, dated=True), as_companion(realised)
    series, columns = as_series(returns), [realised]
    if isinstance(realised, pd.DataFrame):
        if realised.shape[1] == 2 and str(realised.columns[1]).lower() in ("rq", QUARTICITY):
            columns = [column for _, column in realised.items()]
        elif series.name in realised.columns:
            columns = [realised[series.name]]
    found = {
        name: _checked(column, returns, series)
        for name, column in zip((REALISED, QUARTICITY), columns, strict=False)
    }
    if (seen := (values := found[REALISED].to_numpy()) > 0).sum() >= FEWEST_MEASURED:
        with np.errstate(divide="ignore"):
            ratio = (np.sqrt(values[seen]).sum() / np.abs(series.to_numpy()[seen]).sum()) ** 2
        if ratio < 1 / OTHER_UNIT or ratio > OTHER_UNIT:
            raise InputError(
                f"`realised` is about {ratio:.3g} times the squared returns of "
                f"{title(series.name)}. Give each day's variance, in the returns' unit squared: "
                "not a volatility, nor a yearly figure."
            )
    return found


def _checked(given: Any, returns: Any, series: pd.Series) -> pd.Series:
    own = as_series([given] if np.isscalar(given) else given)
    if not isinstance(given, pd.Series | pd.DataFrame) or not hasattr(returns, "iloc"):
        if len(own) != len(series):
            raise InputError(
                f"`realised` has {len(own):,} values for {len(series):,} returns. Give one for "
                "each, with NaN where there is none, or give both as dated Series."
            )
        # A bare array is in the order in which the returns were given.
        is_labelled = isinstance(returns, pd.Series | pd.DataFrame)
        own = as_series(own.set_axis(returns.index)) if is_labelled else own
        own = own.set_axis(series.index)
    values = on(own, series.index)
    is_empty = not values.any() and own.count()
    if is_empty and (_places(own.index, series.index) < 0).all():
        raise InputError(f"`realised` shares no day with {title(series.name)}: check its index.")
    if (wrong := (values < 0) | np.isinf(values)).any():
        raise InputError(
            f"`realised` is {values[wrong][0]:g} on {label(series.index[wrong][0])}, which no "
            "variance can be. Use NaN for a day that has none."
        )
    return pd.Series(values, series.index)


def _places(index: pd.Index, days: pd.Index) -> Array:
    """Of the days in the index, or -1. Dates match whatever the hour or the zone, if they can."""
    if isinstance(index, pd.DatetimeIndex) and isinstance(days, pd.DatetimeIndex):
        own, wanted = (
            pd.Index(each.tz_localize(None).to_numpy().astype("M8[D]").view(np.int64))
            for each in (index, days)
        )
        if own.is_unique and wanted.is_unique:
            return own.get_indexer(wanted)
    return index.get_indexer(days)


def on(measure: pd.Series | None, days: pd.Index) -> Array:
    if measure is None:
        return np.zeros(len(days))
    values = measure.to_numpy(float)
    if not measure.index.equals(days):
        values = np.append(values, 0.0)[_places(measure.index, days)]
    return np.where(np.isnan(values), 0.0, values)


def is_enough(measure: pd.Series | None) -> bool:
    return measure is not None and (measure.to_numpy() > 0).sum() >= FEWEST_MEASURED


def units_of(names: Sequence[str], measures: Array, residuals: Array) -> Array:
    """What divides `measures[series, measure, day]`, given residuals of unit variance.

    The realised measure's mean becomes that of the squared residuals on the same days.
    """
    units = np.ones(measures.shape[:2])
    for row in range(len(units)) if names[0] != POOL else ():
        if (seen := measures[row, 0] > 0).any():
            x, squares = measures[row, 0][seen], np.square(residuals[row][seen])
            trimmed = np.minimum(
                x, _TRIMMED * np.partition(x, x.size // 2)[x.size // 2] * (1 + squares)
            )
            # One day's worth of the whole sample keeps a few calm days from setting the unit.
            units[row, 0] = trimmed.sum() / (squares.sum() + 1 - seen.mean())
        if QUARTICITY in names:
            both = seen & (measures[row, 1] > 0)
            root, x = np.sqrt(measures[row, 1, both]).sum(), measures[row, 0, both].sum()
            units[row, 1] = (units[row, 0] * (root / x if both.any() else 1)) ** 2
    return units
