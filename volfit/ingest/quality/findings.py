"""What the checks found."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from volfit.arrays import Array
from volfit.flags import STATUSES, worst
from volfit.ingest.series.quotes import Quotes, index_of


@dataclass(frozen=True)
class Finding:
    code: str
    date: str | None
    status: str  # "ok" for a mere note
    message: str

    @classmethod
    def on(cls, quotes: Quotes, day: int, code: str, status: str, message: str) -> "Finding":
        return cls(code, quotes.label(day).removeprefix("day "), status, message)


@dataclass(frozen=True)
class Doubt:
    """A move that may be an error, and the places of its returns in the window."""

    finding: Finding
    positions: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Checked:
    """A series' estimation window, and what is wrong with it."""

    name: str
    dates: Array
    values: Array
    last_date: Any  # of the last quote, or None
    periods_per_year: float
    findings: tuple[Finding, ...]
    doubts: tuple[Doubt, ...] = ()

    @cached_property
    def returns(self) -> pd.Series:
        index = index_of(self.dates.view(np.int64), self.dates.dtype.kind == "M")
        return pd.Series(self.values, index, name=self.name, copy=False)

    @property
    def status(self) -> str:
        return worst(finding.status for finding in self.findings)

    @property
    def reason(self) -> str:
        """The gravest findings, latest first."""
        grave = [finding for finding in reversed(self.findings) if finding.status != "ok"]
        grave.sort(key=lambda finding: -STATUSES.index(finding.status))
        more = f" And {len(grave) - 3} more: see `volfit check`." if len(grave) > 3 else ""
        if sum(finding.code == "split" for finding in grave) > 2:
            more += " If this series has no splits, set `adjusted: true`."
        return " ".join(finding.message for finding in grave[:3]) + more
