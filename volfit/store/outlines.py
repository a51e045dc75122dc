"""The little of a series' record that charts of its history show. A page reads thousands."""

from datetime import date
from typing import NamedTuple

import numpy as np
from pydantic_core import from_json

from volfit.ingest.series.quotes import day_number

MOST_OUTLINES = 7000  # series times days, for one page


class Outline(NamedTuple):
    as_of: int  # the run's date, as a day number
    made_on: int  # the last day that it saw; 0 if none, and then it has no VaR
    var: dict[str, float | None]  # over one day, by side
    model: dict[str, object] | None
    names: tuple[str, ...]  # of the parameters
    numbers: bytes  # floats: their estimates, then their errors or NaN


def outline_from(text: bytes, as_of: date) -> Outline:
    """From a `SeriesResult` as JSON."""
    result = from_json(text)
    last, estimate = result.get("last_date") or 0, result.get("estimate") or {}
    params, errors = estimate.get("params", {}), estimate.get("std_errors", {})
    return Outline(
        day_number(as_of),
        day_number(date.fromisoformat(last)) if isinstance(last, str) else last,
        {each["side"]: each["var"] for each in result.get("risk", ()) if each["horizon"] == 1},
        estimate.get("model"),
        tuple(params),
        np.array([*params.values(), *map(errors.get, params)], float).tobytes(),
    )
