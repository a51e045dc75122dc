"""From rows in any order, and from several quotes a day, to each trading day's close and bar."""

import numpy as np

from volfit.arrays import Array
from volfit.calendars import SATURDAY, SUNDAY, weekdays
from volfit.errors import InputError
from volfit.ingest.reading.dates import DAY, Note
from volfit.ingest.series.rolls import is_mark

_MOST = 0.4  # of the rows: so many mark the table's layout, and not a slip
_APART = 10  # times the usual move: values so far apart at one time are of different series


def in_time_order(seconds: Array, note: Note) -> tuple[Array, bool]:
    """The rows, oldest first; and whether the file's own order tells which of a tie is later."""
    steps = seconds[1:] - seconds[:-1]
    falls, rises = np.count_nonzero(steps < 0), np.count_nonzero(steps > 0)
    if falls:
        note("Rows are out of order, and are sorted." if rises else "Rows are newest first.")
    if min(falls, rises) > 0.1 * max(falls, rises):
        return seconds.argsort(), False
    if falls > rises:
        return seconds.size - 1 - seconds[::-1].argsort(kind="stable"), True
    return seconds.argsort(kind="stable"), True


def is_intraday(seconds: Array) -> bool:
    """Given times in order."""
    later = seconds[1:] > seconds[:-1]
    same_day = seconds[1:] // DAY == seconds[:-1] // DAY
    return bool(np.count_nonzero(later & same_day) > _MOST * np.count_nonzero(later))


def trading_days(seconds: Array, note: Note) -> Array:
    """Each intraday time's day. A week may open on Sunday evening, or close early on Saturday.

    Such hours are no day of their own. They are told from a real weekend session by lying within
    half a day of the next day's first quote, or of the last day's last.
    """
    days, firsts, counts = np.unique(seconds // DAY, return_index=True, return_counts=True)
    opens, closes, weekday = seconds[firsts], seconds[firsts + counts - 1], weekdays(days)
    if _are_stubs(np.diff(opens)[weekday[:-1] == SUNDAY]):
        note("Sunday evening's quotes belong to the next trading day.")
        days = np.where(weekday == SUNDAY, np.append(days[1:], days[-1] + 1), days)
    if _are_stubs(np.diff(closes)[weekday[1:] == SATURDAY]):
        note("The quotes of Saturday's first hours belong to Friday.")
        days = days - (weekday == SATURDAY)
    return np.maximum.accumulate(days).repeat(counts)


def _are_stubs(spans: Array) -> bool:
    return bool(2 * np.count_nonzero(spans <= DAY // 2) > spans.size)


def last_quotes(seconds: Array, days: Array, values: Array, ties_are_ordered: bool) -> Array:
    """The places of each day's close. Where ties have no order, all at its last time are kept."""
    ends = np.flatnonzero(np.diff(days, append=days[-1] + 1))
    if ties_are_ordered and not _are_several_series(seconds, values):
        return ends
    return np.flatnonzero(seconds == seconds[ends].repeat(np.diff(ends, prepend=-1)))


def _are_several_series(seconds: Array, values: Array) -> bool:
    tied = seconds[1:] == seconds[:-1]
    if tied.mean() <= _MOST:
        return False
    values = np.where(np.isfinite(values), values, np.nan)
    within, between = np.diff(values)[tied], np.diff(values[np.append(~tied, True)])
    return bool(np.nanmean(np.abs(within)) > _APART * np.nanmean(np.abs(between)))


def once_each(days: Array, values: Array, subject: str, note: Note) -> Array:
    """The places to keep: a repeated row once, and every value of a date that has several."""
    if (days[1:] > days[:-1]).all():
        return np.arange(days.size)
    rows = np.lexsort((values, days))
    days, values = days[rows], values[rows]
    repeated = (days[1:] == days[:-1]) & np.isclose(values[1:], values[:-1], rtol=1e-12, atol=0)
    if repeated.any():
        note("Rows that repeat a date and its value count once.")
    keep = np.append(True, ~repeated)
    rows, days = rows[keep], days[keep]
    if len(days) > 20 and np.mean(days[1:] == days[:-1]) > _MOST:
        raise InputError(
            f"{subject} has several values for most dates. If the table is long, with a row for "
            "each series and date, say which column names the series with `series_column`."
        )
    return rows


def daily_bar(bar: dict[str, Array], days: Array, rows: Array) -> dict[str, Array]:
    """For the rows that are kept. Several bars in a day make one: its first open and extremes."""
    if not bar:
        return bar
    distinct, firsts = np.unique(days, return_index=True)
    kept = distinct.searchsorted(days[rows])
    extremes = {"high": np.fmax.reduceat, "low": np.fmin.reduceat}
    return {
        key: v[rows] if is_mark(key) else extremes.get(key, np.take)(v, firsts)[kept]
        for key, v in bar.items()
    }
