"""What a reader of a result must know, and the statuses that say whether anyone must act."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

STATUSES = ("ok", "warning", "fallback", "suspect", "stale", "failed")  # the gravest last
ACTION_STATUSES = STATUSES[STATUSES.index("fallback") :]


@dataclass(frozen=True)
class Flag:
    """What a reader must know of a result: a `code` for programs, and a `message` for people."""

    code: str  # stable, for programs
    message: str  # a plain sentence, for people

    def __str__(self) -> str:
        return self.message


def codes_of(flags: Iterable[Flag]) -> str:
    """For a table's cell."""
    return " ".join(dict.fromkeys(flag.code for flag in flags))


def tally(statuses: Iterable[str]) -> list[str]:
    """Such as "3 ok" and "1 stale", the gravest last."""
    counts = Counter(statuses)
    return [f"{counts[status]:,} {status}" for status in STATUSES if counts[status]]


def worst(statuses: Iterable[str]) -> str:
    return max(statuses, key=STATUSES.index, default="ok")
