"""Whether Saturday and Sunday are days of a book that holds seven-day markets beside others.

If they were, a VaR for the whole book would meet the P&L of a small part of it on two days in
seven, and seem safer than it is. So they join Monday, unless most of the risk trades on them.
"""

from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np

from volfit import calendars
from volfit.arrays import Array


def are_book_days(days: Any, risk_trading: Any, risk: float) -> Array:
    """For dates on which some series traded, given how much of the book's risk did."""
    return np.logical_not(calendars.is_weekend(days)) | (2 * risk_trading > risk)


def book_days(owns: Sequence[Array], risks: Array, dated: bool) -> Array:
    """From each series' own days, and its part in the book's risk."""
    distinct = {own.tobytes(): own for own in owns}
    days = reduce(np.union1d, distinct.values())
    if not dated or len(distinct) == 1 or calendars.spacing(days) > 1:
        return days
    trading = np.zeros(days.size)
    for own, risk in zip(owns, risks, strict=True):
        trading[days.searchsorted(own)] += risk
    return days[are_book_days(days, trading, risks.sum())]
