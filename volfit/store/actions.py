"""What a run needs someone to act on, and the decisions that would settle several at once."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple, Self

from volfit.assessment.records import SeriesResult
from volfit.flags import STATUSES
from volfit.ingest.quality.remedies import Remedy, remedies_in

_GRAVEST_FIRST = ("breach", "unchecked", *reversed(STATUSES))
_OWN_FAULTS = ("split", "unit_change", "break")  # findings that no market's day explains
_SHARED = {"accept": "accept the moves of", "frozen": "confirm the stop of"}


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


class Offer(NamedTuple):
    """One rule for one date, for all the series that are in doubt then."""

    remedies: list[Remedy]
    apart: list[str]  # they look like splits, which a day when all else fell must not carry through


def offers(results: Iterable[SeriesResult]) -> dict[tuple[str, ...], Offer]:
    """By the rule and its date."""
    found: dict[tuple[str, ...], dict[str, Remedy]] = defaultdict(dict)
    odd = set()
    for result in results:
        for finding in (finding for finding in result.findings if finding.status != "ok"):
            if finding.code in _OWN_FAULTS:
                odd.add((result.series, finding.date))
            for remedy in remedies_in(finding.message):
                if remedy.rule[1:2] == (finding.date,) or remedy.rule[0] == "frozen":
                    found[remedy.rule[:2]].setdefault(result.series, remedy)

    def offer(day: str, remedies: dict[str, Remedy]) -> Offer:
        alike = {name: own for name, own in remedies.items() if (name, day) not in odd} or remedies
        return Offer([*alike.values()], [name for name in remedies if name not in alike])

    return {rule: offer(rule[1], remedies) for rule, remedies in found.items()}


def shared_remedies(results: Iterable[SeriesResult]) -> list[Remedy]:
    """Each would settle several of these series' actions, or more."""
    results = list(results)
    urgent = {result.series for result in results if result.needs_action}
    return [
        Remedy(f"To {_SHARED[rule[0]]} {len(offer.remedies):,} series on {rule[1]}", "", rule)
        for rule, offer in sorted(offers(results).items())
        if rule[0] in _SHARED and sum(own.series in urgent for own in offer.remedies) > 1
    ]
