"""Which series make up a yield curve, and how they and its bonds are quoted."""

import re
from dataclasses import dataclass
from math import inf
from typing import Any

from volfit.errors import SettingError
from volfit.options.declaring import Options, one_of, option, shown, true_or_false, whole

COMPOUNDING = {"continuous": 0, "annual": 1, "semiannual": 2, "quarterly": 4}  # times a year
DAY_COUNTS = ("act/act", "30/360", "30e/360")
LONGEST_YEARS = 150
_TENOR = re.compile(r"(\d+\.?\d*)[ _-]?(w|wk|week|m|mo|month|y|yr|year)s?$", re.IGNORECASE)
_IN_A_YEAR = {"w": 365 / 7, "m": 12, "y": 1}


def _years_in(name: Any) -> float:
    if not (match := _TENOR.search(str(name))):
        raise ValueError(
            f"cannot tell the years of {shown(name)} from its name, as it can of 3m or 10y. Give "
            "each tenor as name: years."
        )
    return float(match[1]) / _IN_A_YEAR[match[2][0].lower()]


def _tenors(given: Any) -> dict[Any, float]:
    """Shortest first."""
    if not hasattr(given, "items"):
        names = [given] if isinstance(given, str | int | float) else given
        given = {
            name: years
            for one in names
            for name, years in (one.items() if hasattr(one, "items") else [(one, _years_in(one))])
        }
    try:
        found = {name: float(years) for name, years in given.items()}
    except (TypeError, ValueError):
        found = {None: inf}
    if not found or not all(0 < years <= LONGEST_YEARS for years in found.values()):
        raise ValueError(f"must each be above 0 and up to {LONGEST_YEARS} years.")
    if len({round(365 * years) for years in found.values()}) < len(found):
        raise ValueError("has two series of the same length. Keep one.")
    return dict(sorted(found.items(), key=lambda tenor: tenor[1]))


@dataclass(frozen=True)
class CurveOptions(Options):
    kind: str | None = option(None, "Of the yields: zero or par.", one_of(("zero", "par")))
    tenors: Any = option(None, "The yields' series, or each one's years by its name.", _tenors)
    currency: str | None = option(None, "Of its bonds. Default: the base currency.", str)
    compounding: str | None = option(
        None,
        "continuous (the default for zero rates), semiannual (for par), annual or quarterly.",
        one_of(COMPOUNDING),
    )
    day_count: str = option(
        "act/act", "Of its bonds' accrued interest: act/act, 30/360 or 30e/360.", one_of(DAY_COUNTS)
    )
    settlement: int = option(0, "The weekdays until its bonds settle.", whole(0, 10))
    discount: bool = option(False, "Options and forwards in its currency use it.", true_or_false)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (self.kind and self.tenors):
            raise SettingError("A curve needs its `kind`, zero or par, and its `tenors`.")
        if self.kind == "par" and self.compounding == "continuous":
            raise SettingError("Par yields compound as often as their bonds pay a coupon.")

    @property
    def frequency(self) -> int:
        """0 if continuous."""
        return COMPOUNDING[
            self.compounding or ("semiannual" if self.kind == "par" else "continuous")
        ]
