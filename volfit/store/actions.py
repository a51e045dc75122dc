"""One thing that a run needs someone to act on."""

from typing import NamedTuple, Self

from volfit.flags import STATUSES
from volfit.ingest.quality.remedies import Remedy, remedies_in

_GRAVEST_FIRST = ("breach", "unchecked", *reversed(STATUSES))


class _Told(NamedTuple):
    name: str
    status: str
    reason: str


class Action(_Told):
    """It unpacks as (name, status, reason)."""

    # series, missing, job, covariance, portfolio, stress, margin, breakdown, limit or var_breach
    kind: str
    subject: tuple[str, ...]  # a series, a job or a stress test; or a limit's book and measure

    def __new__(cls, name: str, status: str, reason: str, kind: str = "", *subject: str) -> Self:
        action = super().__new__(cls, name, status, reason)
        action.kind, action.subject = kind, subject
        return action

    @property
    def remedies(self) -> list[Remedy]:
        """The decisions that `volfit settle` offers for it."""
        return remedies_in(self.reason)

    @property
    def rank(self) -> int:
        """The gravest has the lowest."""
        return _GRAVEST_FIRST.index(self.status)
