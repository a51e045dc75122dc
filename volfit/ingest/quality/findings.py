"""What the checks found."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pandas as pd

from volfit.arrays import Array
from volfit.flags import ACTION_STATUSES, STATUSES, worst
from volfit.ingest.series.quotes import Quotes, index_of

_TOLD = 3  # findings in a reason


@dataclass(frozen=True)
class Finding:
    code: str
    date: str | None
    status: str  # "ok" for a mere note
    message: str

    @classmethod
    def on(cls, quotes: Quotes, day: int, code: str, status: str, message: str) -> "Finding":
        return cls(code, quotes.written(day), status, message)


@dataclass(frozen=True)
class Anomaly:
    """Something that may be an error."""

    finding: Finding
    day: int
    cause: str
    remedy: str
    positions: tuple[int, ...]  # of its returns in the window
    mended: float | None  # what each would be if it is an error; None if they would be left out
    matters: bool  # so that it needs a decision, if it bears on the figures at all

    @classmethod
    def on(
        cls,
        quotes: Quotes,
        day: int,
        code: str,
        cause: str,
        remedy: str,
        positions: tuple[int, ...],
        mended: float | None,
        matters: bool,
    ) -> "Anomaly":
        finding = Finding.on(quotes, day, code, "warning", f"{cause} {remedy}")
        return cls(finding, int(day), cause, remedy, positions, mended, matters)


@dataclass(frozen=True, eq=False)
class Checked:
    """A series' estimation window, and what is wrong with it."""

    name: str
    dates: Array
    values: Array
    last_date: Any  # of the last quote, or None
    periods_per_year: float
    findings: tuple[Finding, ...]
    doubts: tuple[Anomaly, ...] = ()
    realised: Array | None = None  # each return's measured variance, or NaN
    unlikely: tuple[Anomaly, ...] = ()  # round trips that are probably real, and are no findings
    history: Any = None  # the days and the returns, with those before the window
    calendar: str | None = None  # the exchange's, if it reaches to these days

    @cached_property
    def returns(self) -> pd.Series:
        index = _index(self.dates.tobytes(), self.dates.dtype.kind == "M")
        return pd.Series(self.values, index, name=self.name, copy=False)

    @property
    def status(self) -> str:
        return worst(finding.status for finding in self.findings)

    @property
    def reason(self) -> str:
        """The gravest findings, latest first."""
        grave = [finding for finding in reversed(self.findings) if finding.status != "ok"]
        grave.sort(key=lambda finding: -STATUSES.index(finding.status))
        # A remedy is never cut off, unless it only settles one more date.
        kinds = {(f.code, f.status): f for f in reversed(grave) if f.status in ACTION_STATUSES}
        told = [f for i, f in enumerate(grave) if i < _TOLD or f in kinds.values()]
        untold = len(grave) - len(told)
        more = f" And {untold} more: see `volfit check`." if untold else ""
        return " ".join(finding.message for finding in told) + more


@lru_cache(16)  # most series share their dates, and pandas then checks their order only once
def _index(days: bytes, dated: bool) -> pd.Index:
    return index_of(np.frombuffer(days, np.int64), dated)
