"""What a row of positions says of its instrument, beyond its series and its size."""

import datetime
from collections.abc import Iterable
from dataclasses import dataclass
from math import isfinite
from typing import Any

SENSITIVITIES = "dv01", "delta", "gamma", "vega"
DECIMAL_COUPONS = (
    "Every coupon is under 0.1, so they read like decimals. Give them in percent a year, such as "
    "4.25, or write them with a % sign if they are."
)


def look_like_decimals(coupons: Iterable[float]) -> bool:
    return 0 < max((coupon for coupon in coupons if isfinite(coupon)), default=0) < 0.1


@dataclass(frozen=True)
class Terms:
    type: str = ""  # blank for a position that is given by its sensitivities
    multiplier: float | None = None
    maturity: datetime.date | None = None  # or an option's expiry
    strike: float | None = None
    coupon: float | None = None  # percent a year
    frequency: int | None = None  # coupons a year
    price: float | None = None
    implied: str | float | None = None  # a series, or percent a year
    dv01: float | None = None
    delta: float | None = None
    gamma: float | None = None
    vega: float | None = None
    dividend: float | None = None  # of an option's underlying, in percent a year

    @property
    def given(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value not in (None, "")}

    @property
    def label(self) -> str:
        """Such as `bond 2.5% 2028-08-15`, to tell apart the positions on one series."""
        coupon = None if self.coupon is None else f"{self.coupon:g}%"
        parts = self.type or "sensitivities", coupon, self.strike and f"{self.strike:.10g}"
        return " ".join(str(part) for part in (*parts, self.maturity) if part)
