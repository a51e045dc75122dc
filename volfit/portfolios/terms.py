"""What a row of positions says of its instrument, beyond its series and its size."""

import datetime
from dataclasses import dataclass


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
