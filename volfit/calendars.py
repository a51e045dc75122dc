"""Trading days: an exchange's where one is named, else those that a series itself shows.

Days are counted from 1970-01-01 in plain integer arrays, which costs microseconds a series.
"""

import logging
from collections import Counter
from functools import cache, lru_cache
from typing import Any

import numpy as np
import pandas as pd
from dateutil.easter import easter

from volfit.arrays import Array
from volfit.errors import SettingError, suggestion

YEAR = 365.25
MONTH = YEAR / 12
TRADING_YEAR = 252  # days, where there are no dates to count
FRIDAY, SATURDAY, SUNDAY = 4, 5, 6
_USUAL_PERIODS = (TRADING_YEAR, 365, 52, 12, 4, 1)
_USUAL_CLOSURE = 3  # working days
_LISTED = 3  # closures in a year; fewer are one-offs, such as a day of mourning
_HOLIDAY_MEMORY = 1500  # days: four years, so that a fixed date was a weekday at least twice
_RECENT = 120  # markets change their working week, so the pattern comes from the last quotes


def weekdays(days: Array) -> Array:
    """Monday is 0."""
    return (days + 3) % 7


def is_weekend(days: Array) -> Array:
    return weekdays(days) >= SATURDAY


def spacing(days: Array) -> int:
    """The usual number of calendar days from one quote to the next: 1 for daily data."""
    gaps = days[1:] - days[:-1]
    middle = (len(gaps) - 1) // 2
    if 2 * np.count_nonzero(gaps <= 1) >= len(gaps):
        return 1
    return int(np.partition(gaps, middle)[middle])


def _working_week(days: Array) -> Array:
    counts = np.bincount(weekdays(days[-_RECENT:]), minlength=7)
    traded = counts > 0.25 * counts.max()
    return traded if traded.sum() >= 5 else traded | (np.arange(7) < 5)


def require_calendar(name: str) -> None:
    """Refuse a name that is not an exchange's."""
    import exchange_calendars

    names = exchange_calendars.get_calendar_names()
    if name not in names:
        raise SettingError(
            f"calendar must be an exchange's code, such as XNYS or XLON; got {name!r}."
            + suggestion(name, names)
        )


@cache
def last_on_record(name: str) -> int:
    """The last day for which the exchange's holidays are known."""
    import exchange_calendars

    require_calendar(name)
    exchange = exchange_calendars.get_calendar(name)
    if (end := exchange.bound_max()) is None:
        # Holidays that are announced year by year end with their list, though nothing says so.
        listed = Counter(pd.Timestamp(day).year for day in exchange.adhoc_holidays)
        full = {year for year, count in listed.items() if count >= _LISTED and year > 2015}
        last = max(full, default=0)
        end = pd.Timestamp(last if full >= set(range(last - 3, last + 1)) else 2200, 12, 31)
    return int(days_of(pd.DatetimeIndex([end]))[0])


def run_out(name: str, day: int) -> str:
    """What to tell of a calendar that does not reach this day; nothing of one that does."""
    if day <= (last := last_on_record(name)):
        return ""
    return (
        f"The holidays of {name} are on record only to {np.datetime64(last, 'D')}, so later ones "
        "are taken for trading days. Upgrade the exchange-calendars package, or leave out "
        "`calendar`."
    )


@cache
def _warn_once(message: str) -> None:
    logging.getLogger(__name__).warning("%s", message)


@cache
def _sessions_of_decades(name: str, first: int, last: int) -> Array:
    import exchange_calendars

    require_calendar(name)
    exchange = exchange_calendars.get_calendar(name)
    span = np.arange(f"{first}0-01-01", f"{last + 1}0-01-01", dtype="M8[D]")
    start = max(exchange.bound_min() or pd.Timestamp("1900"), pd.Timestamp(span[0]))
    end = min(exchange.bound_max() or pd.Timestamp("2200"), pd.Timestamp(span[-1]))
    # Where the exchange's holidays are not on record, its working week stands in.
    is_open = np.is_busday(span, weekmask=exchange.weekmask)
    if start < end:
        known = exchange_calendars.get_calendar(name, start=start, end=end).sessions
        on_record = (span >= start.to_datetime64()) & (span <= end.to_datetime64())
        is_open[on_record] = np.isin(span[on_record], known.to_numpy().astype("M8[D]"))
    return span[is_open].view(np.int64)


def sessions(calendar: str, first: int, last: int) -> Array:
    """The exchange's trading days over at least this span."""
    decades = (np.array([first, last], "M8[D]").astype("M8[Y]").astype(int) + 1970) // 10
    return _sessions_of_decades(calendar, *decades.tolist())


def trading_days_between(after: Array, before: Array, days: Array, calendar: str | None) -> Array:
    """How many trading days lie strictly between each pair, for a series quoted on `days`."""
    if calendar:
        open_days = sessions(calendar, days[0], before.max())
        return np.searchsorted(open_days, before) - np.searchsorted(open_days, after, "right")
    return np.busday_count((after + 1).view("M8[D]"), before.view("M8[D]"), _working_week(days))


def periods_in_year(count: int, days_spanned: float) -> float:
    """The real number of periods a year, rounded to the convention when it is near one."""
    observed = count * YEAR / days_spanned
    return next(
        (float(n) for n in _USUAL_PERIODS if abs(observed / n - 1) < 0.1), round(observed, 1)
    )


def days_of(index: pd.DatetimeIndex) -> Array:
    """The local dates as days since 1970."""
    local = index if index.tz is None else index.tz_localize(None)
    return local.asi8 // (np.timedelta64(1, "D") // np.timedelta64(1, local.unit))


def daily_days(index: pd.Index) -> Array | None:
    """Those of an index that has one date for each trading day; None for any other."""
    if not isinstance(index, pd.DatetimeIndex) or len(index) < 2:
        return None
    days = days_of(index)
    return days if is_daily(days) else None


def is_daily(days: Array) -> bool:
    return spacing(days) == 1 and bool((days[1:] > days[:-1]).all())


def next_dates(index: pd.Index, steps: int, calendar: str | None = None) -> pd.Index:
    """The dates that follow a series: the exchange's, else by its own week or frequency.

    A series without dates is continued by number.
    """
    ahead = np.arange(1, steps + 1)
    if isinstance(index, pd.PeriodIndex):
        return pd.period_range(index[-1] + 1, periods=steps)
    if not isinstance(index, pd.DatetimeIndex):
        return pd.Index((index[-1] if index.dtype.kind in "iu" else len(index) - 1) + ahead)
    days = days_of(index)[-_RECENT:]
    last, step = days[-1], spacing(days)
    if step >= 28:
        dates = _months_after(days.view("M8[D]"), ahead * round(step / MONTH))
    elif step >= 5:
        dates = last + ahead * 7 * round(step / 7)
    elif calendar:
        open_days = sessions(calendar, last, last + 2 * steps + 60)
        dates = open_days[np.searchsorted(open_days, last, "right") :][:steps]
        if message := run_out(calendar, dates.max(initial=last)):
            _warn_once(message)
    else:
        dates = np.busday_offset(days.view("M8[D]")[-1], ahead, "backward", _working_week(days))
    return pd.DatetimeIndex(dates.view("M8[D]").astype("M8[us]"))


def coming_days(days: Array, steps: int, calendar: str | None = None) -> Array:
    """Those of a daily series: the exchange's, or its own week less the holidays that it keeps."""
    return _coming_days(
        days[days.searchsorted(days[-1] - _HOLIDAY_MEMORY) :].tobytes(), steps, calendar
    )


@lru_cache(64)  # most series share their dates
def _coming_days(recent: bytes, steps: int, calendar: str | None) -> Array:
    days = np.frombuffer(recent, np.int64)
    index = pd.DatetimeIndex(days[-_RECENT:].view("M8[D]"))
    coming = days_of(next_dates(index, steps if calendar else steps + steps // 4 + 10, calendar))
    if calendar:
        return coming
    span = np.arange(days[0], days[-1] + 1)
    is_open = np.zeros(len(span), bool)
    is_open[days - days[0]] = True
    is_working = _working_week(days)[weekdays(span)]
    span, is_open, is_off = span[is_working], is_open[is_working], np.zeros(len(coming), bool)
    for keys in _anniversaries(np.append(span, coming)):
        past, size = keys[: len(span)], keys.max() + 1
        shut, traded = (np.bincount(past[rows], minlength=size) for rows in (~is_open, is_open))
        is_off |= ((shut > 1) & (traded == 0))[keys[len(span) :]]
    return (coming[~is_off] if (~is_off).sum() >= steps else coming)[:steps]


def _anniversaries(days: Array) -> list[Array]:
    """Ways to be the same day of each year: by date, by weekday of the month, and from Easter."""
    months = days.view("M8[D]").astype("M8[M]")
    first, following = ((months + ahead).astype("M8[D]").view(np.int64) for ahead in (0, 1))
    month = months.view(np.int64) % 12
    weekday = 7 * month + weekdays(days)
    nth, last = 5 * weekday + (days - first) // 7, 2 * weekday + (following - days > 7)
    return [31 * month + days - first, nth, last, _from_easter(days) + 120]


def _from_easter(days: Array) -> Array:
    years, of_day = np.unique(days.view("M8[D]").astype("M8[Y]").astype(int), return_inverse=True)
    sundays = np.array([easter(1970 + year) for year in years.tolist()], "M8[D]")
    return days - sundays.view(np.int64)[of_day]


def skipped_days(index: pd.DatetimeIndex, following: pd.Timestamp, holidays: Any) -> int:
    """How many of a series' days lie before this one, if they cannot be put down to a holiday.

    `holidays` is an exchange's code or a list of dates. Otherwise the series' past tells.
    """
    days, (day,) = np.unique(days_of(index)), days_of(pd.DatetimeIndex([following]))
    if (step := spacing(days[-_RECENT:])) > 1:
        return max(round((day - days[-1]) / step) - 1, 0)
    if isinstance(holidays, str):
        if not (message := run_out(holidays, day)):
            return max(int(trading_days_between(days[-1:], np.array([day]), days, holidays)[0]), 0)
        _warn_once(message)
        holidays = ()
    span = np.arange(days[0], day)
    absent = span[_working_week(days)[weekdays(span)] & ~np.isin(span, days)]
    shut = absent[absent < days[-1]]
    gap = np.setdiff1d(absent[shut.size :], days_of(pd.DatetimeIndex(holidays)))
    if days[-1] - days[0] < YEAR:  # too short a past to tell
        return gap.size if gap.size > _USUAL_CLOSURE else 0
    return 0 if not gap.size or _recurs(gap, shut, days) else gap.size


def _recurs(gap: Array, shut: Array, days: Array) -> bool:
    """Whether the series has been shut like this at this time of an earlier year."""
    apart = np.abs((shut - gap[0] + YEAR / 2) % YEAR - YEAR / 2)
    _, closure, lengths = np.unique(
        days.searchsorted(shut), return_inverse=True, return_counts=True
    )
    if gap.size > _USUAL_CLOSURE:  # the long holidays of Asia move with the moon
        return bool(
            np.any((apart <= 35) & (lengths[closure] >= gap.size - 1) & (lengths[closure] > 2))
        )
    # Two holidays that fell on a weekend in some years may come together in this one.
    near = np.unique(((shut[apart <= 7] - gap[0]) % YEAR).round()).size >= gap.size
    return near or bool(np.isin(_from_easter(gap), _from_easter(shut)).all())


def _months_after(dates: Array, ahead: Array) -> Array:
    months = dates.astype("M8[M]")
    day_of_month = int(np.median((dates - months).astype(int)))
    coming = months[-1] + ahead.astype("m8[M]")
    if day_of_month >= 27:
        return coming + np.timedelta64(1, "M") - np.timedelta64(1, "D")
    return coming + np.timedelta64(day_of_month, "D")
