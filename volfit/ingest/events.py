"""Reads a calendar of events: `date`, and perhaps `series`, `event` and `time`."""

import os
import re
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Unpack

import numpy as np
import pandas as pd

from volfit.arrays import Array
from volfit.calendars import spacing
from volfit.columns import as_pandas
from volfit.display import counted
from volfit.errors import InputError, SettingError, listing
from volfit.ingest import limits
from volfit.ingest.reading.sources import from_frame, read_tables
from volfit.ingest.reading.table import Table
from volfit.ingest.reading.vocabulary import is_date_word
from volfit.ingest.series.quotes import Quotes
from volfit.ingest.series.schedule import (
    AFTER_CLOSE,
    BEFORE_CLOSE,
    UNKNOWN,
    UNNAMED,
    EventDates,
    Schedule,
)
from volfit.options.keywords import TableSettings
from volfit.options.reading import ReadOptions
from volfit.signatures import public

_SERIES = "series ticker symbol instrument security stock ric"
_KIND = "event kind type event_type event_name"
_TIME = "time hour timing when session time_of_day release_time report_time earnings_call_time"
_TIME += " before_after_market"
_HOURS = {
    UNKNOWN: r"|tns|tas|tba|tbd|n ?a|nan|none|null|unknown|unspecified|(time )?not supplied",
    BEFORE_CLOSE: r"bmo|bto|dmh|dmt|a ?m|open|morning|intraday|(time )?(pre|before|during).*",
    AFTER_CLOSE: r"amc|ah|p ?m|close|evening|(time )?(post|after).*",
}
_EARLY, _LATE = 13, 16  # o'clock. Between them, it depends on the exchange and the time zone
_DAWN = 6  # a stamp before this is more likely a midnight in another time zone
_STATUS = r"confirmed|unconfirmed|estimated|projected|tentative|inferred|actual|verified"
_OWN_KINDS = re.compile("earning|result")
_EARNINGS = r"\W*((annual|interim|quarterly|final) )?(earnings|results)( release| report)?\W*"
_SHARED = ""

Rows = tuple[Array, Array]  # days and hours


@dataclass(frozen=True, repr=False)
class Events:
    """A calendar that has been read, as `volfit.read_events` gives it."""

    _rows: Mapping[str, Mapping[str, Rows]]  # by series, then by kind

    def of(self, name: object) -> Schedule:
        """A series' own events, and those of all. Case and spaces in its name do not count."""
        names = self._rows.keys() - {_SHARED} if name is None else {_key(name)}
        if len(names) > 1:
            raise InputError(
                f"The events are of {len(names):,} series, and the returns have no name to choose "
                "by. Name the Series, or pass only its events."
            )
        key = next(iter(names), _SHARED)
        own, shared = self._rows.get(key, {}) if key else {}, self._rows.get(_SHARED, {})
        found = []
        for kind in sorted({*own, *shared}):
            parts = [rows[kind] for rows in (own, shared) if kind in rows]
            days, hours = parts[0] if len(parts) == 1 else _in_order(*np.hstack(parts))
            found.append(
                EventDates(kind, kind in own or bool(_OWN_KINDS.search(kind)), days, hours)
            )
        return tuple(sorted(found, key=lambda dates: not dates.is_own))

    def given_to(self, series: Mapping[str, Quotes]) -> tuple[dict[str, Quotes], str]:
        """The daily series with their events, and a sentence on which have their own."""
        found = {
            name: replace(quotes, events=self.of(name))
            for name, quotes in series.items()
            if quotes.dated and spacing(quotes.days) == 1
        }
        if not (named := self._rows.keys() - {_SHARED}):
            return {**series, **found}, "Its events are those of every daily series (`series`)."
        lacking = [name for name in series if name not in found or _key(name) not in named]
        if len(lacking) == len(series):
            raise InputError(
                f"Its events are of {listing(sorted(named))}, and no daily series has such a name. "
                "Spell them as the data does."
            )
        sentence = f"It has the own events of {len(series) - len(lacking):,} series"
        return {
            **series,
            **found,
        }, f"{sentence}{f', and none of {listing(lacking)}' * bool(lacking)}."

    def __repr__(self) -> str:
        rows = [(kind, len(own[0])) for each in self._rows.values() for kind, own in each.items()]
        kinds = listing(sorted({kind for kind, _ in rows}))
        series = len(self._rows.keys() - {_SHARED}) or "all"
        return f"{counted(sum(count for _, count in rows), 'event')} of {series} series: {kinds}"


@public
def read_events(
    source: Any, options: ReadOptions | None = None, **settings: Unpack[TableSettings]
) -> Events:
    """A calendar for `events=`. Reading it once saves time, where many calls are to use it.

    Parameters
    ----------
    source : path, DataFrame or sequence of dates
        With `date`, and perhaps `series` (blank for all), `event` (its kind) and `time` (`pre` or
        `post`).
    options : ReadOptions, optional
    **settings
        Those of `ReadOptions`, such as ``dayfirst=True``.

    Returns
    -------
    Events

    Examples
    --------
    >>> volfit.read_events({"date": ["2026-10-29", "2026-12-17"], "event": "ECB"})
    2 events of all series: 'ecb'
    """
    options = (options or ReadOptions()).updated(**settings)
    if isinstance(source, str | os.PathLike):
        return events_in(list(read_tables(source, options)))
    return events_in([from_frame(_as_frame(source), "The table of events", options)])


def events_for(given: Any, names: list[Any]) -> Events:
    """From any form that `events=` takes. A large table is first cut down to these series."""
    if isinstance(given, Events):
        return given
    if isinstance(given, str | os.PathLike):
        with suppress(OSError):  # a glob, or a fault that the reader will name
            facts = os.stat(given)  # noqa: PTH116
            return _kept(os.fspath(given), facts.st_ino, facts.st_mtime_ns, facts.st_size)
        return read_events(given)
    frame = _as_frame(given)
    if len(names) == 1 and names[0] is not None and "series" in frame:
        codes, labels = pd.factorize(frame["series"])
        is_wanted = [_key(label) in (_key(names[0]), _SHARED) for label in labels.tolist()]
        if not len(frame := frame[np.array([*is_wanted, True])[codes]]):
            return Events({})
    return read_events(frame)


@lru_cache(1)
def _kept(path: str, *identity: int) -> Events:
    return read_events(path)


def _as_frame(given: Any) -> pd.DataFrame:
    if isinstance(given := as_pandas(given), pd.DataFrame):
        return given
    try:
        return pd.DataFrame(given if isinstance(given, Mapping) else {"date": list(given)})
    except (TypeError, ValueError):
        raise SettingError("events must be a path, a table or a list of dates.") from None


def events_in(tables: list[Table]) -> Events:
    limits.require_within(limits.EVENTS, sum(map(len, tables)), "events", tables[0].name)
    places: dict[tuple[str, str], list[int]] = defaultdict(list)
    names, kinds, days, hours = map(np.concatenate, zip(*map(_columns, tables), strict=True))
    for place, (name, kind) in enumerate(zip(names.tolist(), kinds.tolist(), strict=True)):
        places[name, kind or ("earnings" if name else UNNAMED)].append(place)
    rows: dict[str, dict[str, Rows]] = defaultdict(dict)
    for (name, kind), own in places.items():
        limits.require_short(kind, "The event's kind")
        rows[name][kind] = _in_order(days[own], hours[own])
    for name, own_kinds in rows.items():
        if len(own_kinds) > limits.EVENT_KINDS:
            raise InputError(
                f"{tables[0].name} has {len(own_kinds):,} kinds of event for {name or 'all'}, such "
                f"as {listing(list(own_kinds)[:2])}, and the limit is {limits.EVENT_KINDS}. "
                "A size is learnt for each kind, so give events that recur one name."
            )
    return Events(dict(rows))


def _in_order(days: Array, hours: Array) -> Rows:
    """Each date once, with its hour if any row gives it."""
    order = np.lexsort((-hours, days))
    order = order[np.diff(days[order], prepend=days.min() - 1) > 0]
    return days[order], hours[order]


def _key(name: object) -> str:
    return str(name).strip().casefold()


def _columns(table: Table) -> tuple[Array, Array, Array, Array]:
    """Each row's series, kind, day and hour."""
    stamps = table.times(dated := _date_column(table))
    if (blank := np.isnat(stamps)).any():
        raise InputError(f"{table.where(int(blank.argmax()))}: the event has no date.")
    days = stamps.astype("M8[D]")
    clock = (stamps - days).astype(int) / 3600
    hours = np.where(clock >= _DAWN, _by_clock(clock), UNKNOWN)
    names, kinds, times = (table.find(*usual.split()) for usual in (_SERIES, _KIND, _TIME))
    if times and times != dated:
        labels, of_row = table.labels(times)
        said = np.array([_hour(str(text), table, of_row == i) for i, text in enumerate(labels)])
        hours = np.where(said[of_row] == UNKNOWN, hours, said[of_row])
    if not names:
        _require_shared(table, {dated, kinds, times})
    return _keys(table, names), _kinds(table, kinds), days.view(np.int64), hours


def _date_column(table: Table) -> str:
    dated = [name for name in table.columns if table.holds_dates(name) or is_date_word(name)]
    announced = [name for name in dated if re.search("(?i)earn|report|announce|release", name)]
    found = table.find("date")
    # Beside a `report_date`, some vendors' `date` is the end of the fiscal quarter.
    if found and not (announced and pd.DatetimeIndex(table.times(found)).is_month_end.mean() > 0.5):
        return found
    if len(choices := announced or dated) != 1:
        raise InputError(
            f"{table.name} needs one column of the events' dates; it has {listing(table.columns)}. "
            "Call that one `date`."
        )
    return choices[0]


def _require_shared(table: Table, used: set[str | None]) -> None:
    """Several stocks' dates under a header that is not known must not pass for every series'."""
    for name in table.columns:
        is_text = name not in used and not (table.holds_numbers(name) or table.holds_dates(name))
        if is_text and len(table.labels(name)[0]) > 1:
            raise InputError(
                f"{table.name} has no column `series`, so its events would be those of all series. "
                f"If {name!r} says whose they are, call it `series`; if not, add a blank column of "
                "that name."
            )


def _keys(table: Table, column: str | None) -> Array:
    if column is None:
        return np.full(len(table), _SHARED, object)
    labels, of_row = table.labels(column)
    return np.array([_key(label) for label in labels], object)[of_row]


def _kinds(table: Table, column: str | None) -> Array:
    """Q3 2024 Earnings is of one kind with Q4's."""
    codes, labels = pd.factorize(_keys(table, column))
    period = rf"\b((q[1-4]|[1-4]q|h[12]|[12]h|fy) ?\d{{0,4}}|(19|20)\d\d|{_STATUS})\b"
    kinds = (" ".join(re.sub(period, "", own).split()) for own in labels)
    return np.array(["earnings" if re.fullmatch(_EARNINGS, k) else k for k in kinds], object)[codes]


def _by_clock(clock: Array | float) -> Array:
    return np.where(clock < _EARLY, BEFORE_CLOSE, np.where(clock < _LATE, UNKNOWN, AFTER_CLOSE))


def _hour(text: str, table: Table, rows: Array) -> int:
    if time := re.match(
        r"(?i)(\d\d?)(?:[:.h]?(\d\d)(?::\d\d)?|(?= ?[ap]\.?m)) ?([ap])?", text.strip()
    ):
        hour = int(time[1]) % 12 + 12 * (time[3] in "pP") if time[3] else int(time[1])
        return int(_by_clock(hour)) if hour or int(time[2] or 0) else UNKNOWN
    words = " ".join(re.findall(r"[^\W_]+", text.casefold()))
    for hour, pattern in _HOURS.items():
        if re.fullmatch(pattern, words):
            return hour
    raise InputError(
        f"{table.where(int(rows.argmax()))}: the time {text[:60]!r} does not say which day the "
        "event moves. Write pre (before the close) or post, or leave it blank to have it learnt."
    )
