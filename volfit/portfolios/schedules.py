"""A bond's coupon dates and accrued interest, from QuantLib."""

from datetime import date
from functools import lru_cache

import numpy as np

from volfit.arrays import Array
from volfit.errors import missing_extra

YEAR = 365  # days, in the time to a payment or an expiry


@lru_cache(2**14)
def coupon_days(
    settles: date, maturity: date, frequency: int, day_count: str = "act/act"
) -> tuple[Array, float]:
    """The days from settlement to each coupon to come, and the share of the first that has accrued.

    The periods are regular, counted back from maturity, and not moved for holidays.
    """
    try:
        import QuantLib as ql
    except ImportError:
        raise missing_extra("A bond or a par curve", "quantlib") from None
    now, end = (ql.Date(day.day, day.month, day.year) for day in (settles, maturity))
    rule = ql.NullCalendar(), ql.Unadjusted, ql.Unadjusted, ql.DateGeneration.Backward, True
    dates = ql.Schedule(now - 400, end, ql.Period(12 // frequency, ql.Months), *rule).dates()
    days = np.array([day.serialNumber() for day in dates]) - now.serialNumber()
    first = int(days.searchsorted(0, "right"))
    counter = {
        "act/act": ql.ActualActual(ql.ActualActual.ISMA),
        "30/360": ql.Thirty360(ql.Thirty360.USA),
        "30e/360": ql.Thirty360(ql.Thirty360.European),
    }[day_count]
    start = dates[first - 1]
    return days[first:], frequency * counter.yearFraction(start, now, start, dates[first])
