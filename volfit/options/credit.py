"""The settings of a default-rate estimate."""

import datetime as dt
import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from volfit.errors import SettingError
from volfit.options.declaring import (
    Options,
    confidence,
    number,
    one_of,
    option,
    probability,
    require,
    share,
    whole,
)

UNITS_A_YEAR = {"years": 1.0, "quarters": 4.0, "months": 12.0, "weeks": 365.25 / 7, "days": 365.25}
HAZARDS = ("auto", "constant", "by_age")
_years = number("from 0 to 1,000 years", lambda years: 0 <= years <= 1000)


def require_horizon(years: Any) -> float:
    return require("A horizon", years, _years)


def label(value: Any) -> str:
    """A value as one line of plain text; 3.0 is the rating 3."""
    if isinstance(value, float | Decimal) and float(value).is_integer():
        return str(int(value))
    return re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", str(value)).strip()


def label_key(name: str) -> str:
    """What the spellings of one label share: Retail, RETAIL and "retail." are one group."""
    return unicodedata.normalize("NFKC", name).casefold().rstrip(".")


def _labels(values: Any) -> tuple[str, ...]:
    """One label or several; as text, they are separated by commas."""
    values = values.split(",") if isinstance(values, str) else values
    return tuple(dict.fromkeys(map(label, values if isinstance(values, Iterable) else [values])))


def _day(value: Any) -> dt.date:
    try:
        return dt.date.today() if value == "today" else dt.datetime.fromisoformat(str(value)).date()
    except ValueError:
        raise ValueError(f"must be a date, as YYYY-MM-DD; got {value!r}.") from None


@dataclass(frozen=True)
class DefaultRateOptions(Options):
    # Columns. One that is left out is looked for under its usual names.
    duration: str | None = option(None, "The column of time to default or censoring.")
    defaulted: str | None = option(None, "The column of the default flag or status.")
    entry: str | None = option(None, "The column of the date, or age, first watched.")
    start: str | None = option(None, "The column of a loan's start date.")
    end: str | None = option(None, "The column of a loan's end date; blank while open.")
    default_date: str | None = option(None, "The column of a loan's date of default, if any.")
    repaid: str | None = option(None, "The column that flags a loan as repaid.")
    id: tuple[str, ...] = option((), "A column that names the obligor or loan.", label)
    date: str | None = option(None, "The column of a snapshot's or an action's date or time.")
    rating: str | None = option(None, "The column of the rating given.")
    days_past_due: str | None = option(None, "The column of a tape's days past due.")
    year: str | None = option(None, "The column of the year, in yearly counts.")
    obligors: str | None = option(None, "The column of the number of names as a year began.")
    defaults: str | None = option(None, "The column of how many of them defaulted in it.")

    by: tuple[str, ...] = option((), "A column to group by.", label)
    unit: str | None = option(
        None, f"Of durations: {', '.join(UNITS_A_YEAR)}.", one_of(UNITS_A_YEAR)
    )
    since: dt.date | None = option(None, "Count only what is after this date.", _day, read=_day)
    as_of: dt.date | None = option(None, "Open loans are censored at this date.", _day, read=_day)
    default_labels: tuple[str, ...] = option(
        (), "A rating or status that means default.", label, flag="--default-label"
    )
    withdrawn_labels: tuple[str, ...] = option(
        (), "A rating that means withdrawn.", label, flag="--withdrawn-label"
    )
    repaid_labels: tuple[str, ...] = option(
        (), "A status that means repaid.", label, flag="--repaid-label"
    )
    current_labels: tuple[str, ...] = option(
        (), "A status or days past due that means up to date.", label, flag="--current-label"
    )
    default_days: int = option(90, "So many days past due, or more, are a default.", whole())
    grades: tuple[str, ...] = option(
        (), "The grades in order, the best first.", label, flag="--grade"
    )
    allowed: Mapping[str, Any] = option(
        {}, "Count only these moves, such as BBB:A,BB,D.", _labels, key=label, between=":"
    )
    horizons: tuple[float, ...] = option((1.0,), "In years (1).", _years, flag="--horizon")
    level: float = option(0.95, "Of the intervals.", probability, read=share)
    hazard: str = option("auto", f"What the PDs assume: {', '.join(HAZARDS)}.", one_of(HAZARDS))
    bad_year: float = option(
        0.99, "The share of years that are better than a bad one.", confidence, read=share
    )

    def __post_init__(self) -> None:
        if isinstance(self.allowed, list | tuple | set):
            moves: dict[str, tuple[str, ...]] = {}
            for pair in self.allowed:
                if not isinstance(pair, list | tuple) or len(pair) != 2:
                    raise SettingError(
                        f"allowed takes (from, to) pairs or a mapping; got {pair!r}."
                    )
                moves[label(pair[0])] = moves.get(label(pair[0]), ()) + _labels(pair[1])
            object.__setattr__(self, "allowed", moves)
        super().__post_init__()
        if self.since and self.as_of and self.since >= self.as_of:
            raise SettingError(f"since ({self.since}) must be before as_of ({self.as_of}).")
        others = {
            "a withdrawal": self.withdrawn_labels,
            "a repayment": self.repaid_labels,
            "up to date": self.current_labels,
        }
        for meaning, labels in others.items():
            if both := set(self.default_labels) & set(labels):
                raise SettingError(f"{both.pop()!r} cannot mean both a default and {meaning}.")
