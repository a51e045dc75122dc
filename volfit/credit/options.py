"""The settings of a default-rate estimate: one vocabulary for Python, YAML and the command line."""

import datetime as dt
import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

from volfit.errors import SettingError
from volfit.inference.intervals import require_level
from volfit.options.declaring import require_choice

UNITS_A_YEAR = {"years": 1.0, "quarters": 4.0, "months": 12.0, "weeks": 365.25 / 7, "days": 365.25}
LONGEST_HORIZON = 1000


@dataclass(frozen=True)
class DefaultRateOptions:
    # Columns. One that is left out is looked for under its usual names.
    duration: str | None = None
    defaulted: str | None = None
    entry: str | None = None
    start: str | None = None
    end: str | None = None
    default_date: str | None = None
    id: str | None = None
    date: str | None = None
    rating: str | None = None

    by: tuple[str, ...] = ()
    unit: str | None = None
    since: dt.date | None = None
    as_of: dt.date | None = None
    default_labels: tuple[str, ...] = ()
    withdrawn_labels: tuple[str, ...] = ()
    allowed: dict[str, tuple[str, ...]] = field(default_factory=dict)
    horizons: tuple[float, ...] = (1.0,)
    level: float = 0.95

    def __post_init__(self) -> None:
        tidy = {
            "by": _labels(self.by),
            "since": _day("since", self.since),
            "as_of": _day("as_of", self.as_of),
            "default_labels": _labels(self.default_labels),
            "withdrawn_labels": _labels(self.withdrawn_labels),
            "allowed": _moves(self.allowed),
            "horizons": tuple(dict.fromkeys(map(require_horizon, _several(self.horizons)))),
        }
        for name, value in tidy.items():
            object.__setattr__(self, name, value)
        if self.unit is not None:
            require_choice("unit", self.unit, UNITS_A_YEAR)
        require_level(self.level)
        if self.since and self.as_of and self.since >= self.as_of:
            raise SettingError(f"since ({self.since}) must be before as_of ({self.as_of}).")
        if both := set(self.default_labels) & set(self.withdrawn_labels):
            raise SettingError(f"{both.pop()!r} cannot mean both a default and a withdrawal.")


def require_horizon(years: Any) -> float:
    if not (isinstance(years, Real) and 0 <= float(years) <= LONGEST_HORIZON):
        raise SettingError(f"A horizon is 0 to {LONGEST_HORIZON:,} years; got {years!r}.")
    return float(years)


def label(value: Any) -> str:
    """A value as one line of plain text; 3.0 is the rating 3."""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", str(value)).strip()


def label_key(name: str) -> str:
    """What the spellings of one label share: Retail, RETAIL and "retail." are one group."""
    return unicodedata.normalize("NFKC", name).casefold().rstrip(".")


def _several(values: Any) -> tuple:
    if values is None:
        return ()
    is_many = isinstance(values, Iterable) and not isinstance(values, str)
    return tuple(values) if is_many else (values,)


def _labels(values: Any) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(label, _several(values))))


def _moves(allowed: Any) -> dict[str, tuple[str, ...]]:
    moves: dict[str, tuple[str, ...]] = {}
    for pair in allowed.items() if isinstance(allowed, Mapping) else _several(allowed):
        if len(_several(pair)) != 2:
            raise SettingError(
                "allowed maps each rating to those it may move to, or lists (from, to) pairs; "
                f"got {pair!r}."
            )
        origin, targets = pair
        moves[label(origin)] = moves.get(label(origin), ()) + _labels(targets)
    return moves


def _day(setting: str, value: Any) -> dt.date | None:
    if value is None:
        return None
    if str(value) == "today":
        return dt.date.today()
    try:
        return dt.datetime.fromisoformat(str(value)).date()
    except ValueError:
        raise SettingError(f"{setting} must be a date, as YYYY-MM-DD; got {value!r}.") from None
