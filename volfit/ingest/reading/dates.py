"""Dates in any usual spelling, as local times to the second.

Each distinct cell is split into three fields. Which field is the day is then decided once for the
whole column, never cell by cell, and where the column does not settle it the reader refuses.
"""

import re
import struct
import unicodedata
from calendar import timegm
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import datetime
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from volfit.arrays import Array
from volfit.calendars import weekdays
from volfit.errors import InputError, SettingError
from volfit.ingest.reading.inferred import Inferred
from volfit.options.reading import ReadOptions

Note = Callable[[str], object]  # records a sentence on what was inferred
DAY = 86_400
NAT = np.datetime64("NaT", "s")
NOT_A_DATE = "is not a date. Mend it, or set `date_format`."
_MONTH_NAMES = (  # English, German, French, Spanish, Italian, Portuguese, Dutch
    "january januar janner janvier enero gennaio janeiro januari",
    "february februar fevrier febrero febbraio fevereiro februari",
    "march marz maerz mrz mars marzo marco maart mrt",
    "april avril abril aprile",
    "may mai mayo maggio maio mei",
    "june juni juin junio giugno junho",
    "july juli juillet julio luglio julho",
    "august aout agosto augustus",
    "september septembre septiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember decembre diciembre dicembre dezembro",
)
_MONTHS = {
    name[:length]: number
    for number, names in enumerate(_MONTH_NAMES, 1)
    for name in names.split()
    for length in range(3, len(name) + 1)
    if name[:length] != "jui"
}
_FILLERS = re.compile(
    r"st|nd|rd|th|of|de|[年月日년월일]|(mon|tue|wed|thu|fri|sat|sun)[a-z]*|mo|di|mi|do|fr|sa|so"
    r"|[a-z]+tag|mittwoch"
)
_TIME = re.compile(
    r"(?:t|\b)(?P<h>\d\d?):(?P<m>\d\d)(?::(?P<s>\d\d)(?:[.,]\d+)?)? ?(?P<half>[ap]m\b)?"
    r" ?(?P<zone>z\b|[a-z]{1,4}[tc]\b)? ?(?P<offset>[-+]\d\d:?(?:\d\d)?)?"
    r"(?: \(.*\)| \w+/\w+|\[.*\])?"
)
_COMPACT = re.compile(r"(\d{4})(\d\d)(\d\d)(?:[t ]?(\d\d)(\d\d)(\d\d)(z?))?")
_BARE_ZONE = re.compile(r"(?<=^\d{4}-\d\d-\d\d)(z| utc|[-+]\d\d:\d\d)$")
_PERIOD = re.compile(r"(?P<y>\d{4})(?:[-/m](?P<m>\d\d?)|[- ]?q(?P<q>[1-4]))|(?P<m2>\d\d?)/(\d{4})")
_ERAS = {"s": 1925, "昭和": 1925, "h": 1988, "平成": 1988, "r": 2018, "令和": 2018}  # Japan's
_ERA = re.compile(rf"({'|'.join(_ERAS)})(\d\d?|元)(?=[./年]\d\d?[./月]\d)")
_ISO_SHAPE = re.compile(r"9999-99-99([ T]99:99(:99)?)?")
_TO_NINES = str.maketrans("012345678", "9" * 9)
_ACCENTS = re.compile("[\u0300-\u036f]")
_SPELLINGS = ("dmy", "dmy mdy", "dmy mdy ymd", "dmy ymd", "ymd")
_NO_OFFSET = 2**31 - 1
_MONTH_END = -1
_NEVER = 9999_12_31  # a database's end date for what is still open
_ORIGINS = {
    "1899-12-30": "spreadsheet serial numbers",
    "1960-01-01": "days since 1960, as SAS and Stata count them",
    "1970-01-01": "days since 1970",
}
_ORDER_NAMES = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}


class Fields(NamedTuple):
    first: int
    second: int
    third: int
    orders: str  # those that the spelling allows, such as "dmy mdy"
    seconds: int = 0
    offset: int | None = None  # seconds ahead of UTC


class BadCell(Exception):
    """A cell that stops its column being read. The table adds the file and the line."""

    def __init__(self, row: int, reason: str) -> None:
        self.row, self.reason = row, reason


class AmbiguousOrder(BadCell):
    """Every date of the column is real whether the day or the month comes first."""


@lru_cache(maxsize=65_536)
def split_date(cell: str) -> Fields | None:
    """The fields of something spelt like a date, whether or not that date exists."""
    if not 5 < len(cell) < 80:
        return None
    plain = unicodedata.normalize("NFKD", cell.lower().strip(" '"))
    text = unicodedata.normalize("NFC", _ACCENTS.sub("", plain))
    if compact := _COMPACT.fullmatch(text):
        text = compact.expand(r"\1-\2-\3 \4:\5:\6\7" if compact[4] else r"\1-\2-\3")
    text = _BARE_ZONE.sub("", text)
    if era := _ERA.match(text):
        text = f"{_ERAS[era[1]] + int(era[2].replace('元', '1'))}{text[era.end() :]}"
    time = _TIME.search(text)
    fields = _split_day(f"{text[: time.start()]} {text[time.end() :]}".strip() if time else text)
    if not fields or not time:
        return fields
    return Fields(*fields[:4], *_split_time(time[0]))


@lru_cache(maxsize=4096)  # an intraday file has few distinct times, and few distinct days
def _split_time(text: str) -> tuple[int, int | None]:
    time = _TIME.match(text)
    assert time
    hour = int(time["h"]) % 12 + 12 * (time["half"] == "pm") if time["half"] else int(time["h"])
    offset = 0 if time["zone"] in ("z", "utc", "gmt") else None
    if written := (time["offset"] or "").replace(":", ""):
        offset = int(written[0] + "60") * (int(written[1:3]) * 60 + int(written[3:] or 0))
    seconds = min(hour * 3600 + int(time["m"]) * 60 + int(time["s"] or 0), DAY - 1)
    return seconds, offset


@lru_cache(maxsize=4096)
def _split_day(text: str) -> Fields | None:
    if period := _PERIOD.fullmatch(text):
        month = 3 * int(period["q"]) if period["q"] else int(period["m"] or period["m2"])
        return Fields(int(period["y"] or period[5]), month, _MONTH_END, "ymd")
    tokens = [t for t in re.findall(r"[0-9]+|[^\W0-9_]+", text) if not _FILLERS.fullmatch(t)]
    digits = [token for token in tokens if token.isascii() and token.isdigit()]
    named = [token for token in tokens if token in _MONTHS]
    if len(digits) + len(named) < len(tokens) or any(len(d) not in (1, 2, 4) for d in digits):
        return None
    numbers = [int(d) for d in digits]
    if len(named) == 1 and len(digits) == 1 and len(digits[0]) > 1:
        return Fields(numbers[0], _MONTHS[named[0]], _MONTH_END, "ymd")
    if len(named) == 1 and len(digits) == 2:
        orders = "ymd" if len(digits[0]) == 4 else "dmy"
        either = len(digits[0]) == len(digits[1]) == 2 and tokens[1] == named[0]
        return Fields(numbers[0], _MONTHS[named[0]], numbers[1], "dmy ymd" if either else orders)
    if named or len(digits) != 3 or re.search(r"\d,\d", text):
        return None
    if len(digits[0]) == 4:
        return Fields(numbers[0], numbers[1], numbers[2], "ymd")
    if len(digits[2]) == 1:
        return None
    orders = "dmy mdy" if len(digits[2]) == 4 else "dmy mdy ymd"
    return Fields(numbers[0], numbers[1], numbers[2], orders)


def proven_dayfirst(cells: Iterable[str]) -> bool | None:
    """Whether the day comes first, where the cells agree on it."""
    fields = [f for cell in cells if (f := split_date(cell)) and "mdy" in f.orders]
    proofs = {f.first > 12 for f in fields if max(f.first, f.second) > 12}
    return proofs.pop() if len(proofs) == 1 else None


def from_parts(year: Array, month: Array, day: Array) -> Array:
    """NaT where there is no such date."""
    year = np.where(year < 100, year + np.where(year < 50, 2000, 1900), year)
    months = (12 * year + month - 1).clip(0, 12 * 10_000 - 1)
    start, end = _month_starts()[months], _month_starts()[months + 1]
    days = np.where(day == _MONTH_END, end - 1, start + day - 1)
    real = (month >= 1) & (month <= 12) & (year >= 1000) & (days >= start) & (days < end)
    return np.where(real, (days * DAY).view("M8[s]"), NAT)


@cache
def _month_starts() -> Array:
    """From the year 0 on. Looking them up takes a fifth of the time of numpy's calendar."""
    return np.arange("0000-01", "10000-02", dtype="M8[M]").astype("M8[D]").view(np.int64)


def from_text(cells: list[str], options: ReadOptions, note: Note) -> Array:
    """Local times from distinct cells, none of them missing."""
    if options.date_format:
        return _by_format(cells, options.date_format)
    if (stamps := _from_iso(cells)) is not None:
        return stamps
    packed = list(map(_packed, cells))
    if not all(packed):
        raise BadCell(packed.index(b""), NOT_A_DATE)
    *parts, spellings, seconds, offsets = np.frombuffer(b"".join(packed), "q").reshape(-1, 6).T
    stamps = np.full(len(cells), NAT)
    for spelling in np.flatnonzero(np.bincount(spellings)):
        rows = np.flatnonzero(spellings == spelling)
        readings = {
            order: from_parts(*(parts[order.index(part)][rows] for part in "ymd"))
            for order in _SPELLINGS[spelling].split()
        }
        order = _choose_order(readings, rows, cells, options.dayfirst)
        stamps[rows] = readings[order]
        if "mdy" in readings and (options.dayfirst is None or order == "ymd"):
            said = {} if order == "ymd" else {"dayfirst": order == "dmy"}
            note(Inferred(f"Dates are {_ORDER_NAMES[order]} (`dayfirst`, `date_format`).", **said))
    stamps = _require_dates(stamps) + seconds
    if offsets.max() < _NO_OFFSET and (options.timezone or not offsets.any()):
        return _from_utc(stamps - offsets, options.timezone)
    return stamps


@lru_cache(maxsize=65_536)  # the files of a glob mostly have the same dates
def _packed(cell: str) -> bytes:
    """A cell's fields as bytes, which join into an array ten times as fast as tuples do."""
    if (fields := split_date(cell)) is None:
        return b""
    offset = _NO_OFFSET if fields.offset is None else fields.offset
    return struct.pack("6q", *fields[:3], _SPELLINGS.index(fields.orders), fields.seconds, offset)


def _from_iso(cells: list[str]) -> Array | None:
    """Where all are plain dates, or all have a plain time too, as intraday files' millions do."""
    if not _ISO_SHAPE.fullmatch(shape := cells[0].translate(_TO_NINES)):
        return None
    text = "\0".join(cells) + "\0"
    if (
        text.translate(_TO_NINES) == f"{shape}\0" * len(cells)
        and "0" not in text[:: len(shape) + 1]
    ):
        with suppress(ValueError):  # the slower reading names a date that does not exist
            return np.array(cells, "M8[s]")
    return None


def _require_dates(stamps: Array) -> Array:
    if (unreal := np.isnat(stamps)).any():
        raise BadCell(int(unreal.argmax()), "is not a date, in the order that the column uses.")
    return stamps


def _choose_order(
    readings: dict[str, Array], rows: Array, cells: list[str], dayfirst: bool | None
) -> str:
    if dayfirst is not None and "mdy" in readings:
        return "dmy" if dayfirst else "mdy"
    faults = {order: np.isnat(stamps).sum() for order, stamps in readings.items()}
    orders = [order for order in readings if faults[order] == min(faults.values())]
    if "ymd" in orders and len(orders) > 1:
        # With two-digit years, the wrong order scatters neighbouring days over decades.
        spans = {order: _span(readings[order]) for order in orders}
        if 3 * spans["ymd"] < min(spans[order] for order in orders if order != "ymd"):
            return "ymd"
        orders.remove("ymd")
    if len(orders) == 1 or faults[orders[0]]:
        return orders[0]
    differ = readings["dmy"] != readings["mdy"]
    if not differ.any() or cells[rows[0]].count(".") >= 2:  # nobody writes month.day.year
        return "dmy"
    raise AmbiguousOrder(
        int(rows[differ.argmax()]),
        "could be day first or month first, and no other date settles it. "
        "Set `dayfirst` to true or false (--dayfirst or --monthfirst).",
    )


def _span(stamps: Array) -> int:
    real = stamps[~np.isnat(stamps)].view(np.int64)
    return int(np.ptp(real)) if len(real) else 0


def _by_format(cells: list[str], date_format: str) -> Array:
    try:
        seconds = [_seconds_by_format(cell, date_format) for cell in cells]
    except re.error:
        raise SettingError(f"date_format {date_format!r} repeats a field.") from None
    if None in seconds:
        raise BadCell(seconds.index(None), f"does not match `date_format` {date_format!r}.")
    return np.array(seconds).view("M8[s]")


@lru_cache(maxsize=65_536)
def _seconds_by_format(cell: str, date_format: str) -> int | None:
    try:
        return timegm(datetime.strptime(cell, date_format).timetuple())
    except ValueError:
        return None


def from_numbers(values: Array, options: ReadOptions, note: Note) -> Array | None:
    """Local times from finite numbers, or None where they are not dates of any known kind."""
    low, high = values.min(), values.max()
    if low <= 10_000 and high <= 1e8:
        return None
    whole = np.clip(values, 0, 9e18).astype(np.int64)
    if low > 1800e10 and high < 2200e10 and (whole % 100 < 60).all():
        return from_parts(whole // 10**10, whole // 10**8 % 100, whole // 10**6 % 100)
    if (whole == values).all():
        if low > 1800e4 and ((values < 2200e4) | (values == _NEVER)).all():
            of_row, days = pd.factorize(whole)  # a long table has each many times
            return from_parts(days // 10_000, days // 100 % 100, days % 100)[of_row]
        if low > 1800e2 and high < 2200e2:
            return from_parts(whole // 100, whole % 100, np.array(_MONTH_END))
    if low > 10_000 and high < 80_000:
        origin = _origin(whole)
        note(f"Dates are {_ORIGINS[origin]}.")
        return np.datetime64(origin, "s") + np.round(values * DAY).astype(np.int64)
    for unit, per_second in (("s", 1), ("ms", 1e3), ("µs", 1e6), ("ns", 1e9)):
        if 1e8 < high / per_second < 4e9 and low / per_second > -4e9:
            note(f"Dates are {unit} since 1970, taken in {options.timezone or 'UTC'} (`timezone`).")
            return _from_utc(
                (values // per_second).astype(np.int64).view("M8[s]"), options.timezone
            )
    return None


def _origin(serials: Array) -> str:
    """A spreadsheet's day zero, unless only another's puts the trading week on Monday to Friday."""
    for origin in _ORIGINS if serials.max() < 30_000 else ():
        days = np.unique(serials) + np.datetime64(origin).astype(int)
        counts = np.bincount(weekdays(days), minlength=7)
        if counts[:5].min() >= 4 and not counts[5:].any():
            return origin
    return next(iter(_ORIGINS))


def _from_utc(stamps: Array, timezone: str | None) -> Array:
    if timezone:
        local = pd.DatetimeIndex(stamps, tz="UTC").tz_convert(timezone).tz_localize(None)
        return local.to_numpy().astype("M8[s]")
    require_own_days(stamps)
    return stamps


def require_own_days(stamps: Array) -> None:
    """Refuse UTC times that fall on the eve of the days that they stand for."""
    days, seconds = np.divmod(stamps.view(np.int64), DAY)
    counts = np.bincount(weekdays(days), minlength=7)
    if counts[6] > 2 and not counts[4] and seconds.min() >= 11 * 3600:
        raise InputError(
            "The times run from Sunday to Thursday, late in the UTC day, like midnights further "
            "east. Set `timezone` to the market's, such as Europe/Berlin."
        )
