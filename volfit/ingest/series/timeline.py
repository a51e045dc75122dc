"""Which columns of a table say when: dates in any form, day numbers, or nothing at all."""

import re
from dataclasses import dataclass
from itertools import pairwise
from textwrap import wrap

import numpy as np

from volfit.arrays import Array
from volfit.errors import InputError
from volfit.ingest.reading import dates
from volfit.ingest.reading.inferred import Inferred
from volfit.ingest.reading.table import Table
from volfit.ingest.reading.vocabulary import SYMBOL_WORDS, is_date_word, word
from volfit.options.reading import ReadOptions

_COUNTER_WORDS = (
    *("t", "n", "no", "nr", "id", "obs"),
    *("observation", "row", "index", "year", "unnamed0"),
)
_CLOCK = re.compile(r"\d\d?:\d\d(:[\d.]+)?( ?[ap]m)?|\d{1,6}", re.IGNORECASE)
_CALENDAR_PARTS = ("year", "quarter", "month", "week", "day", "weekday", "hour", "time")


@dataclass(frozen=True)
class Timeline:
    """Each remaining column's times. Day numbers are held as that many days after 1970."""

    times: dict[str, Array]
    dated: bool


def find_timeline(table: Table, options: ReadOptions) -> Timeline:
    counters = [c for c in table.columns if _may_count(table, c) and _counts(table, c)]
    if options.date_column:
        clocks = [table.column(options.date_column)]
    elif all(parts := [table.find(part) or "" for part in ("year", "month", "day")]) and not any(
        map(table.holds_dates, table.columns)
    ):
        return _from_parts(table, parts, counters)
    else:
        clocks = [column for column in table.columns if _holds_dates(table, column, options)]
        if len(clocks) > 1:
            clocks = [c for c in clocks if not _is_time_of_day(table, c)]
        # A pair whose dates are all missing must not borrow its neighbour's.
        clocks += [c for c in table.columns if clocks and word(c) == "date" and table.is_empty(c)]
    taken = {*clocks, *counters}
    rest = [c for c in table.columns if c not in taken and not _is_calendar_part(table, c)]
    if clocks and not (options.date_column and _numbers_days(table, clocks[0], options)):
        return Timeline(_pair(table, clocks, rest, options), dated=True)

    named = [column for column in table.columns if is_date_word(column)]
    days = next((c for c in [*clocks, *named] if _numbers_days(table, c, options)), None)
    unread = [c for c in named if not table.holds_numbers(c)]
    if days is None and (unread := unread or [c for c in rest[:3] if _is_like_dates(table, c)]):
        table.times(unread[0])  # raises, with the first cell that is no date
    if days := days or next(iter(counters), None):
        table.note(f"There are no dates: {days!r} numbers the days (`date_column`).")
        numbers = table.numbers(days)
    else:
        table.note("There are no dates: the rows are taken as trading days, oldest first.")
        numbers = np.arange(1.0, len(table) + 1)
    rest = [c for c in rest if c != days and not (c in named and _counts_time(table, c))]
    return Timeline(dict.fromkeys(rest, (numbers * dates.DAY).astype("M8[s]")), dated=False)


def _is_time_of_day(table: Table, column: str) -> bool:
    is_numbered = word(column) == "time" and table.holds_numbers(column)
    return is_numbered and np.nanmax(table.numbers_or_infinity(column), initial=0) < 24_00_00


def _is_like_dates(table: Table, column: str) -> bool:
    """Text that changes down the rows and holds several numbers, as another calendar's does."""
    if table.holds_numbers(column) or word(column) in SYMBOL_WORDS:
        return False
    cells = table.labels(column)[0]
    dated = [cell for cell in cells[:50] if re.search(r"\d\D{1,12}\d+\D+\d|\d\W+\w+\W+\d", cell)]
    return len(dated) > max(2, len(cells[:50]) / 2)


def _with_time_of_day(table: Table, times: Array) -> Array:
    """Intraday files often keep the time in a column of its own, as 09:30 or 93000."""
    seconds = times.view(np.int64)
    for column in table.columns[:5]:
        is_text = not (table.holds_dates(column) or table.holds_numbers(column))
        if not (is_text or _is_time_of_day(table, column)):
            continue
        cells, of_row = table.labels(column)
        if all(map(_CLOCK.fullmatch, cells)) and not (seconds % dates.DAY)[~np.isnat(times)].any():
            width = 6 if max(map(len, cells)) > 4 else 4
            clock = [c if ":" in c else ":".join(wrap(c.zfill(width), 2)) for c in cells]
            stamps = [dates.split_date(f"2000-01-01 {cell}") for cell in clock]
            return times + np.array([stamp.seconds if stamp else 0 for stamp in stamps])[of_row]
    return times


def _is_calendar_part(table: Table, column: str) -> bool:
    if is_date_word(column) and table.is_empty(column):
        return True
    if word(column) not in _CALENDAR_PARTS or not table.holds_numbers(column):
        return False
    return not table.holds_fractions(column)


def _may_count(table: Table, column: str) -> bool:
    return column == table.columns[0] or column in table.unnamed or word(column) in _COUNTER_WORDS


def _steps(table: Table, column: str) -> Array | None:
    """The sizes of the steps of a column of whole numbers that nearly always go one way."""
    if len(table) < 3 or table.holds_dates(column) or not table.holds_numbers(column):
        return None
    values = table.numbers_or_infinity(column)
    from_the_top, values = np.isfinite(values[0]), values[np.isfinite(values)]
    if not from_the_top or len(values) < 3 or (values % 1).any():
        return None
    steps = np.diff(values)
    rises, falls = np.sum(steps > 0), np.sum(steps < 0)
    return np.abs(steps[steps != 0]) if min(rises, falls) < 0.1 * max(rises, falls) else None


def _counts(table: Table, column: str) -> bool:
    steps = _steps(table, column)
    return steps is not None and len(table.columns) > 1 and np.sum(steps == 1) > 0.6 * len(table)


def _counts_time(table: Table, column: str) -> bool:
    """Whether the column is a fractional time, such as 1991.496, that rises row by row."""
    return table.holds_numbers(column) and bool((np.diff(table.numbers(column)) > 0).all())


def _numbers_days(table: Table, column: str, options: ReadOptions) -> bool:
    if options.date_format or table.holds_dates(column) or not table.holds_numbers(column):
        return False
    values = table.numbers(column)
    values = values[~np.isnan(values)]
    whole = len(values) > 0 and not (values % 1).any() and np.abs(values).max() < 1e5
    return bool(whole) and dates.from_numbers(values, options, table.note) is None


def _holds_dates(table: Table, column: str, options: ReadOptions) -> bool:
    if table.holds_dates(column):
        return True
    named = is_date_word(column) or any(part in word(column) for part in ("date", "timestamp"))
    is_likely = named or column in table.unnamed or column in table.columns[:3]
    if not is_likely or table.is_empty(column):
        return False
    if options.date_format:
        return named or (column == table.columns[0] and not any(map(is_date_word, table.columns)))
    if not table.holds_numbers(column):
        return False
    values = table.numbers_or_infinity(column)
    values = values[np.isfinite(values)]
    if not len(values):
        return False
    read = dates.from_numbers(values, options, lambda _: None)
    if named:
        # Large whole numbers are then dates with an error or in an unknown order, and will raise.
        return read is not None or (np.median(values) > 1e5 and not (values % 1).any())
    if read is None or np.isnat(read).mean() > 0.1:
        return False
    if 1800e4 < values.min() < 2200e4:
        return True
    # Prices and identifiers can be as large as serial dates, but they do not rise by the day.
    steps = _steps(table, column)
    return steps is not None and (2 * len(steps) > len(values) or values.min() > 1e8)


def _from_parts(table: Table, parts: list[str], counters: list[str]) -> Timeline:
    times = dates.from_parts(
        *(np.nan_to_num(table.numbers(p)).clip(0, 9999).astype(int) for p in parts)
    )
    if (unreal := np.isnat(times)).any():
        raise InputError(f"{table.where(int(unreal.argmax()))}: there is no such date.")
    table.note("Dates come from the year, month and day columns (`date_column`).")
    rest = [column for column in table.columns if column not in {*parts, *counters}]
    return Timeline(dict.fromkeys(rest, times), dated=True)


def _pair(
    table: Table, clocks: list[str], rest: list[str], options: ReadOptions
) -> dict[str, Array]:
    """Each column's times: those beside it where the table runs date, value, date, value."""
    others, every_clock = set(rest), set(clocks)
    order = [column for column in table.columns if column in others or column in every_clock]
    if order[0] in others and order[-1] in every_clock:
        order.reverse()
    starts = {
        clock
        for clock, following in pairwise(order)
        if len(clocks) > 1
        and clock in every_clock
        and following in others
        and _varies(table, clock)
    }

    def doubt(c: str) -> tuple[bool, ...]:
        return table.is_empty(c), word(c) != "date", not is_date_word(c), not table.holds_dates(c)

    main = min(clocks, key=doubt)
    if len(starts) < 2:
        if not options.date_column:
            table.note(Inferred(f"Dates are in {main!r} (`date_column`).", date_column=main))
        return dict.fromkeys(rest, _with_time_of_day(table, table.times(main)))
    table.note("Each series has its own column of dates (`date_column`).")
    times, current = {}, table.times(main)
    for column in order:
        if column in starts:
            current = table.times(column)
        elif column in others:
            times[column] = current
    return {column: times[column] for column in rest}


def _varies(table: Table, column: str) -> bool:
    """Unlike an expiry or the time of an export, which many rows share."""
    days = table.dates(column)
    days = days[~np.isnat(days)]
    return 2 * len(np.unique(days)) >= len(days)
