"""Dates and elapsed times, and how far the records can be trusted to run.

Dated records are watched after `since`, up to and including `as_of`. What happened later is not
known yet, so a later default is a loan that is still open.
"""

import datetime as dt

import numpy as np

from volfit.arrays import Array
from volfit.credit.reading.records import Records, spelling
from volfit.errors import SettingError
from volfit.flags import Flag
from volfit.options.credit import UNITS_A_YEAR, DefaultRateOptions

_EPOCH = dt.date(1970, 1, 1)
_LONGEST_ELAPSED = 1e7  # 20240131 is a date
_OF_NO_UNIT = ("period", "mob", "loanage")  # seldom years, so never taken to be
_LATE_DAYS = 45  # a monthly delivery, and some time to make it
_MISSED_RECORDS = 15  # a silence in which so many were due is no accident


def day_number(date: dt.date | None, otherwise: float) -> float:
    return (date - _EPOCH).days if date else otherwise


def date_of(day: float) -> dt.date:
    return _EPOCH + dt.timedelta(float(day))


def units_a_year(records: Records, column: str, options: DefaultRateOptions) -> float:
    name = spelling(column).removesuffix("onbook")
    unit = options.unit or (None if name in _OF_NO_UNIT else records.usual_unit)
    if unit is None:
        raise SettingError(f"Give the unit of the column {column}: {', '.join(UNITS_A_YEAR)}.")
    named = [each for each in UNITS_A_YEAR if name.endswith(each) or name == each[:-1]]
    if named and named[0] != unit:
        raise SettingError(f"The column {column} would be taken in {unit}. Set unit to {named[0]}.")
    return UNITS_A_YEAR[unit]


def refuse_unit(options: DefaultRateOptions) -> None:
    if options.unit not in (None, "years"):
        raise SettingError("unit does not apply to records with dates; their results are in years.")


def is_dated(records: Records, column: str, options: DefaultRateOptions) -> bool:
    """Whether a column holds dates, even as numbers, as against elapsed times."""
    if not records.holds_numbers(column):
        return True
    numbers = records.numbers(column)
    if (numbers > _LONGEST_ELAPSED).any() or _are_months(numbers):
        return True
    return not (options.unit or records.usual_unit) and "date" in column.casefold()


def times_of(records: Records, column: str, options: DefaultRateOptions) -> Array:
    """Each row's day, or its elapsed time. A month such as 202401 is its last day."""
    if not is_dated(records, column, options):
        return records.numbers(column)
    if records.holds_numbers(column) and _are_months(months := records.numbers(column)):
        following = ((months // 100 - 1970) * 12 + months % 100).astype(int)
        return following.astype("M8[M]").astype("M8[D]").astype(float) - 1
    return records.days(column)


def _are_months(numbers: Array) -> bool:
    if not 190000 < numbers.min() <= numbers.max() < 220000:
        return False
    return bool(np.isin(numbers % 100, range(1, 13)).all())


def last_watched(changes: Array, others: Array, as_of: float) -> tuple[float, list[Flag]]:
    """The day on which time at risk stops: `as_of`, or the records' last if they have dried up.

    `changes` are the days of ends or of rating actions, which come for as long as a book is
    watched. `others` show that the records were alive, but may stop at any time, as lending does.
    """
    days = np.concatenate([changes, others])
    if not days.size or (last := days.max()) >= as_of:
        return as_of, []
    if _has_dried_up(changes, last, as_of - last):
        return last, stopped(last, as_of)
    if as_of - last <= 366 or as_of - last <= 20 * _usual_gap(days):
        return as_of, []
    message = (
        f"Nothing is recorded after {date_of(last)}, yet time at risk runs to {date_of(as_of)}. "
        "If the records are out of date, the rates are too low: renew them, or set as_of to their "
        "date."
    )
    return as_of, [Flag("stale", message)]


def stopped(last: float, as_of: float, period: float = 0) -> list[Flag]:
    """Says that the rates end with the records, which are stale once a delivery is overdue."""
    message = (
        f"The records stop on {date_of(last)}, {as_of - last:,.0f} days before {date_of(as_of)}, "
        "so the rates are as of their last day."
    )
    if as_of - last <= period + _LATE_DAYS:
        return [Flag("ends_early", message)]
    return [Flag("stale", f"{message} Renew the records, or set as_of to that day.")]


def _usual_gap(days: Array) -> float:
    days = np.unique(days)
    return np.ptp(days) / (days.size - 1) if days.size > 1 else np.inf


def _has_dried_up(changes: Array, last: float, silence: float) -> bool:
    days = np.unique(changes)
    if days.size < 8 or silence <= max(7, 1.5 * np.diff(days[-50:]).max()):
        return False
    # The quieter of the last year and the whole, so that a calm after a wave is not taken for it.
    a_day = min(np.sum(changes > last - 365) / 365, changes.size / (last - days[0]))
    return bool(a_day * silence >= _MISSED_RECORDS)
