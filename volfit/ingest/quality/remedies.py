"""The `volfit settle` commands that clear a finding, and the record of one that was given.

A message holds each command as it would be typed. Only this module writes one or reads one back.
"""

import re
import shlex
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from volfit.ingest.series.quotes import Quotes, day_numbers
from volfit.options.rules import Rules
from volfit.shell import CONFIG, argument

_START = f"`volfit settle {CONFIG} "
_WORD = r"""(?:[\w@%+=:,./-]|'[^']*'|"'")+"""  # as shlex quotes it
_COMMAND = re.compile(rf"{_START}(?:-- )?({_WORD}(?: {_WORD})+)`\.?", re.ASCII)


class Remedy(NamedTuple):
    when: str  # such as "If it is real"
    series: str  # or none, for all those that are in doubt on the rule's date
    rule: tuple[str, ...]  # such as ("adjust", "2020-08-31", "2")

    @property
    def words(self) -> tuple[str, ...]:
        """Those of its command that follow the config."""
        return *["--"] * self.series.startswith("-"), self.series or "--all", *self.rule


@dataclass(frozen=True)
class Decision:
    series: str
    rule: str  # such as "adjust 2020-08-31 2"
    by: str = ""
    at: datetime | None = None
    note: str = ""

    def __str__(self) -> str:
        when = f"on {self.at:%Y-%m-%d}" if self.at else ""
        stamp = " ".join(filter(None, [self.by and f"by {self.by}", when]))
        return f"{self.series} {self.rule}{stamp and f', {stamp}'}{self.note and f': {self.note}'}"


def line(name: str, *rule: str) -> str:
    """A series without a name has no config to be settled in."""
    if not name:
        return f"`{' '.join(rule)}`"
    return f"{_START}{shlex.join(Remedy('', name, rule).words)}`"


def dates_line(quotes: Quotes, rules: Rules, key: str, days: Iterable[int]) -> str:
    """For `accept` or `exclude`. A decision replaces its date's last, so a split is said again."""
    every, ratios = sorted({*map(int, days)}), _ratios(rules)
    kept = [
        w for day in every if day in ratios for w in (quotes.written(day), f"{ratios[day]:.7g}")
    ]
    return line(quotes.name, key, *map(quotes.written, every), *(["adjust", *kept] if kept else ()))


def adjust_line(quotes: Quotes, rules: Rules, day: int, ratio: float) -> str:
    ratio *= _ratios(rules).get(int(day), 1)
    return line(quotes.name, "adjust", quotes.written(day), f"{ratio:.7g}")


def _ratios(rules: Rules) -> dict[int, float]:
    return dict(zip(day_numbers(rules.adjust), rules.adjust.values(), strict=True))


def leaving_out(name: str) -> str:
    return f"To leave the series out: {line(name, 'ignore')}." if name else ""


def freezing(quotes: Quotes, day: int) -> str:
    rule = line(quotes.name, "frozen", quotes.written(day))
    return f"If it has really stopped, keep the figures of its last move: {rule}."


def parted(message: str) -> list[str | Remedy]:
    """Its prose and its remedies, in order. The clause that leads up to one says when it fits."""
    *pieces, last = _COMMAND.split(message)
    parts: list[str | Remedy] = []
    for before, command in zip(pieces[::2], pieces[1::2], strict=True):
        prose, stop, when = before.rpartition(". ")
        series, *rule = shlex.split(command)
        parts += [(prose + stop).strip(), Remedy(when.strip(" :"), series, tuple(rule))]
    return [part for part in (*parts, last.strip()) if part]


def remedies_in(message: str) -> list[Remedy]:
    return [part for part in parted(message) if isinstance(part, Remedy)]


def without_remedies(message: str) -> str:
    return " ".join(part for part in parted(message) if isinstance(part, str))


def addressed(message: str, config: object) -> str:
    """With the config's path in each command."""
    return message.replace(_START, f"`volfit settle {argument(config)} ")
