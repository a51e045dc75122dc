"""Charts as data, for static/charts.js to draw when their view is opened."""

from base64 import b64encode
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from volfit.arrays import Array
from volfit.report.formats import in_percent

LONGEST = 5000  # points; a longer chart shows its end
YEAR_SHOWN = 250  # days


@dataclass(frozen=True)
class Trace:
    label: str
    style: str  # a key of STYLES in charts.js
    values: ArrayLike  # NaN where there is nothing to draw


@dataclass(frozen=True)
class Chart:
    title: str
    reading: str
    legend: dict[str, str]  # each label's style
    spec: dict[str, Any]


def chart(
    title: str,
    reading: str,
    x: ArrayLike,
    traces: Iterable[Trace],
    kind: str | None = "level",
    recent: int = LONGEST,
    is_whole: bool = True,
    gap: tuple[int, int] | None = None,
) -> Chart:
    """`x` ascends, and holds dates, day numbers or floats.

    The chart opens on its `recent` points, and holds the earlier ones only if it `is_whole`.
    A `gap` gives the numbers of the last day with data and of the run's day, and is shaded.
    """
    longest = LONGEST if is_whole else min(recent, LONGEST)
    if np.size(x) > longest:
        reading += f" Only the last {longest:,} days are drawn."
    x = np.asarray(x)[-longest:]
    axis = {"M": "date", "f": "number"}.get(x.dtype.kind, "day")
    if axis == "date":
        x = x.astype("M8[D]").astype(np.int64)
    scale, unit = (100, "%") if in_percent(kind) else (1, "")
    scaled = ((trace, scale * np.asarray(trace.values, float)[-longest:]) for trace in traces)
    drawn = [(trace, values) for trace, values in scaled if np.isfinite(values).any()]
    legend = {trace.label: trace.style for trace, _ in drawn}
    opens_on = recent if recent < x.size else None
    if gap:
        legend["No new data"] = "gap"
        x = np.union1d(x, gap[1])
        drawn = [
            (t, np.pad(own, (0, x.size - own.size), constant_values=np.nan)) for t, own in drawn
        ]
    spec = {
        "axis": axis,
        "gap": gap,
        "steps": np.diff(x, prepend=0).round(6).tolist(),
        "unit": unit,
        "opensOn": opens_on,
        "traces": [{"label": t.label, "style": t.style, **_packed(values)} for t, values in drawn],
    }
    return Chart(title, reading, legend, spec)


def marks(values: ArrayLike, chosen: ArrayLike) -> Array:
    """The chosen values, with NaN for the rest."""
    return np.where(chosen, values, np.nan)


def _packed(values: Array) -> dict[str, Any]:
    """32-bit floats in base 64, with their places if they are few."""
    (places,) = np.isfinite(values).nonzero()
    is_sparse = 2 * places.size < values.size
    with np.errstate(over="ignore"):
        floats = (values[places] if is_sparse else values).astype("<f4")
    return {"values": b64encode(floats.data).decode(), "at": places.tolist() if is_sparse else None}
