"""A tape's days past due: numbers or buckets, and the columns that count months instead."""

import re

import numpy as np

from volfit.arrays import Array
from volfit.credit.reading.records import Records
from volfit.errors import InputError

_MONTH = 30  # days
_BUCKET = re.compile(r"(?i)\d\s*([-+\N{EN DASH}]|to\b|d$)|[<>≥]|dpd|day|late|due|delinq")


def days_past_due(records: Records, column: str) -> Array:
    """NaN where a cell gives none. A negative number may be a code as well as an early payment."""
    days = records.numbers_among(column)
    if (worded := np.isnan(days)).any():
        labels = records.labels(column)
        days = np.where(worded, np.array([*map(bucket, labels.names)])[labels.codes], days)
    return np.where(days < 0, np.nan, days)


def bucket(name: str) -> float:
    """The fewest days past due in a bucket such as 60-89, 90+ or Late (31-120 days).

    A bare number is none. As a status it is a code, which may count months or name a cause.
    """
    found = re.search(r"(<?)(>?)\s*(=?)\s*(\d+)", name)
    if not (found and _BUCKET.search(name)) or "month" in name.casefold():
        return np.nan
    below, above, or_equal, days = found.groups()
    return 0 if below and not found.start() else int(days) + bool(above and not or_equal)


def refuse_months(column: str, ids: Array, years: Array, days: Array, default_days: int) -> None:
    """Given rows in order. A loan that keeps falling behind gains 30 days a month, and not 1."""
    rises = np.where(np.diff(ids) == 0, np.diff(days), 0)
    slow = rises <= np.round(12 * np.diff(years))
    twice = (rises[1:] > 0) & (rises[:-1] > 0)
    if default_days >= _MONTH and np.sum(twice & slow[1:] & slow[:-1]) > 0.75 * twice.sum():
        raise InputError(
            f"{column} rises by 1 a month while a loan falls behind, so it counts months or "
            "stages, not days, and defaults would be missed. Set default_days (--default-days) to "
            f"the count that is a default: {round(default_days / _MONTH)} if it counts months."
        )
