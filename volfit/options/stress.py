"""Which stress test is wanted, and which margin."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from math import inf, isfinite
from typing import Any

from volfit.errors import SettingError
from volfit.options.declaring import (
    Options,
    confidence,
    fraction,
    number,
    one_of,
    option,
    share,
    shown,
    whole,
)
from volfit.options.risk import RiskOptions

WORST = "worst"
TOOLS = ("none", "buffer", "stressed", "floor")
STRESSED_HORIZON = 10

_not_negative = number("0 or more", lambda value: 0 <= value < inf)


def span(value: Any) -> str:
    """A year, a month or a day, or the first and last of them, as '2008-09 to 2009-03-09'."""
    given = value if isinstance(value, list | tuple) else str(value).split(" to ")
    ends = [str(end).strip()[:10] if isinstance(end, date) else str(end).strip() for end in given]
    if len(ends) not in (1, 2) or not all(map(_is_day, ends)):
        raise ValueError(
            "must be a year, a month or a date, or the first and the last, such as "
            f"[2008-09-15, 2009-03-09]; got {shown(value)}."
        )
    first, last = ends[0], ends[-1]
    if int(first) > int(last) if (first + last).isdigit() else first[: len(last)] > last:
        raise ValueError(f"ends before it begins: {first} to {last}.")
    return " to ".join(ends)


def _is_day(text: str) -> bool:
    if re.fullmatch(r"[0-9]{1,7}", text):  # a year, or a day's number
        return True
    try:
        return date.fromisoformat(f"{text}-01"[:10]).isoformat().startswith(text)
    except ValueError:
        return False


def _period(value: Any) -> str:
    return WORST if isinstance(value, str) and value == WORST else span(value)


def _move(value: Any) -> float | str:
    """A percentage stays text, as only its series can tell whether it makes sense."""
    try:
        size = float(value.removesuffix("%")) if isinstance(value, str) else number()(value)
    except ValueError:
        size = inf
    if not isfinite(size):
        raise ValueError(f"must be a number or a percentage, such as -20%; got {shown(value)}.")
    return f"{size:.12g}%" if str(value).endswith("%") else size


@dataclass(frozen=True)
class StressOptions(Options):
    period: Any = option(None, "Of a stressed VaR and ES. Default: the worst.", _period)
    replay: Any = option(None, "A past episode, to hold today's positions through.", span)
    shocks: Mapping[str, Any] = option({}, "By series: a return, or a level's change.", _move)
    level: float = option(RiskOptions.level, "Of the VaR.", confidence, read=share)
    es_level: float = option(RiskOptions.es_level, "Of the ES.", confidence, read=share)
    horizon: int = option(STRESSED_HORIZON, "The days in each change.", whole(1, 1000))
    since: Any = option(None, "The first date of the search for the worst period.", span)
    others: str = option(
        "implied", "The series without a shock: implied or fixed.", one_of(("implied", "fixed"))
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        kinds = [key for key in ("period", "replay", "shocks") if getattr(self, key)]
        if len(kinds) > 1:
            raise SettingError(f"{kinds[0]} and {kinds[1]} are separate tests: give one of them.")
        usual = RiskOptions.level, RiskOptions.es_level, STRESSED_HORIZON
        if self.kind != "period" and (self.level, self.es_level, self.horizon) != usual:
            raise SettingError(f"A level or a horizon is for a period, and not for {self.kind}.")
        if self.since and (self.kind != "period" or self.period not in (None, WORST)):
            raise SettingError("since is for the search for the worst period, and nothing else.")
        if self.others == "fixed" and not self.shocks:
            raise SettingError("others is for the series that `shocks` leaves out: give shocks.")

    @property
    def kind(self) -> str:
        return "replay" if self.replay else "shocks" if self.shocks else "period"


@dataclass(frozen=True)
class MarginOptions(Options):
    level: float = option(0.99, "Of the VaR that the margin covers.", confidence, read=share)
    horizon: int = option(2, "The days that it takes to close out.", whole(1, 1000))
    tool: str = option("buffer", "Against procyclicality.", one_of(TOOLS))
    buffer: float = option(0.25, "A full buffer, as a share of the VaR.", _not_negative, read=share)
    release: float = option(
        0.0, "The daily rise in margin beyond which the buffer is used.", _not_negative, read=share
    )
    weight: float = option(0.25, "Of the stressed VaR.", fraction, read=share)
    period: Any = option(WORST, "Of the stressed VaR.", _period)
    floor_years: int = option(10, "Of history behind the floor.", whole(1, 200))
