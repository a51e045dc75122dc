"""Spells at risk, from durations and from loan records.

Dated records are watched after `since`, up to and including `as_of`. What happened later is not
known yet, so a later default is a loan that is still open.
"""

import datetime as dt
from dataclasses import dataclass

import numpy as np
import pandas as pd

from volfit.arrays import Array
from volfit.columns import refuse_rows
from volfit.credit.migration import Migration
from volfit.credit.records import Labels, Records, spelling
from volfit.errors import InputError, SettingError
from volfit.flags import Flag
from volfit.options.credit import UNITS_A_YEAR, DefaultRateOptions

_EPOCH = dt.date(1970, 1, 1)
_DEFAULTED = "1 true t yes y d default defaulted chargedoff writtenoff"
_SURVIVED = (
    "0 false f no n censored alive active open current performing closed paid repaid prepaid "
    "fullypaid paidoff matured withdrawn"
)
_MEANINGS = dict.fromkeys(_DEFAULTED.split(), 1.0) | dict.fromkeys(_SURVIVED.split(), 0.0)


@dataclass(frozen=True, eq=False)
class Spells:
    rows: Array  # the record that each spell came from
    years: Array
    defaulted: Array
    flags: list[Flag]
    as_of: dt.date | None = None
    ratings: Labels | None = None  # the one held during each spell
    migration: Migration | None = None


def day_number(date: dt.date | None, otherwise: float) -> float:
    return (date - _EPOCH).days if date else otherwise


def date_of(day: float) -> dt.date:
    return _EPOCH + dt.timedelta(day)


def counted(code: str, rows: Array, what: str) -> list[Flag]:
    """A flag that says how many rows something is true of, if of any."""
    return [Flag(code, f"{what}: {rows.sum():,}.")] if rows.any() else []


def units_a_year(column: str, options: DefaultRateOptions) -> float:
    if options.unit is None:
        raise SettingError(f"Give the unit of the column {column}: {', '.join(UNITS_A_YEAR)}.")
    named = [unit for unit in UNITS_A_YEAR if spelling(column).endswith(unit)]
    if named and named[0] != options.unit:
        raise SettingError(
            f"The column {column} would be taken in {options.unit}. Set unit to {named[0]}."
        )
    return UNITS_A_YEAR[options.unit]


def refuse_unit(options: DefaultRateOptions) -> None:
    if options.unit not in (None, "years"):
        raise SettingError("unit does not apply to records with dates; their results are in years.")


def staleness(days: Array, as_of: float) -> list[Flag]:
    """Time at risk that runs on after the records stop would dilute the rate."""
    days = pd.unique(days[days <= as_of])
    usual_gap = np.ptp(days) / (days.size - 1) if days.size > 1 else np.inf
    if not days.size or as_of - days.max() <= max(366, 20 * usual_gap):
        return []
    message = (
        f"Nothing is recorded after {date_of(days.max())}, yet time at risk runs to "
        f"{date_of(as_of)}. If the records are out of date, the rates are too low."
    )
    return [Flag("stale", message)]


def unmatched(labels: Labels, column: str, default_labels: tuple[str, ...]) -> list[Flag]:
    if not default_labels or labels.among(default_labels).any():
        return []
    message = (
        f"None of default_labels ({', '.join(default_labels)}) occurs in {column}, which holds "
        f"{', '.join(labels.names[:20])}."
    )
    return [Flag("unmatched_labels", message)]


def default_flags(
    records: Records, column: str, default_labels: tuple[str, ...], still_open: Array | bool = False
) -> tuple[Array, list[Flag]]:
    """Who defaulted. A blank means no in a column of marks, or for a loan that is still open."""
    if records.holds_numbers(column) and not default_labels:
        labels = Labels.of(records.numbers(column))
    else:
        labels = records.labels(column)
    blank = labels.among([""])
    if default_labels:
        meanings = labels.among(default_labels).astype(float)
    else:
        meanings = np.array([_meaning(name) for name in labels.names])
    refuse_rows(
        (np.isnan(meanings) & ~blank)[labels.codes],
        records.index,
        lambda i: (
            f"{column} is {labels.names[labels.codes[i]]!r}. Use 1 for a default and 0 otherwise, "
            "or list the values that mean a default in default_labels."
        ),
    )
    if (meanings[~blank] == 0).any():
        records.require(~blank[labels.codes] | still_open, column)
    return (meanings == 1)[labels.codes], unmatched(labels, column, default_labels)


def _meaning(name: str) -> float:
    return _MEANINGS.get(spelling(name) if name[:1].isalpha() else name, np.nan)


def _refuse_instant_defaults(records: Records, instant: Array) -> None:
    problem = "a default has zero exposure: it needs some time at risk before it."
    refuse_rows(instant, records.index, lambda _: problem)


def from_durations(
    records: Records, columns: dict[str, str], options: DefaultRateOptions
) -> Spells:
    """With `entry`, a duration is the age at exit and time at risk starts at the age of entry."""
    name = columns["duration"]
    per_year = units_a_year(name, options)
    exits = records.numbers(name)
    records.require(~np.isnan(exits), name)
    refuse_rows(exits < 0, records.index, lambda i: f"the duration is negative: {exits[i]:g}.")
    at_risk = exits
    if "entry" in columns:
        entries = np.nan_to_num(records.numbers(columns["entry"]))
        refuse_rows(
            (entries < 0) | (entries > exits),
            records.index,
            lambda i: f"the entry, {entries[i]:g}, is not between 0 and the end, {exits[i]:g}.",
        )
        at_risk = exits - entries
    defaulted, flags = default_flags(records, columns["defaulted"], options.default_labels)
    _refuse_instant_defaults(records, defaulted & (at_risk == 0))
    return Spells(np.arange(exits.size), at_risk / per_year, defaulted, flags)


def from_loans(records: Records, columns: dict[str, str], options: DefaultRateOptions) -> Spells:
    refuse_unit(options)
    starts = records.days(columns["start"])
    records.require(~np.isnan(starts), columns["start"])
    ends, defaulted, flags = _outcomes(records, columns, options)
    _refuse_early_ends(records, ends, starts, "start")
    if "entry" in columns:
        starts = np.fmax(starts, records.days(columns["entry"]))
        _refuse_early_ends(records, ends, starts, "entry")
    if options.as_of is None:
        refuse_rows(
            ~(ends <= day_number(dt.date.today(), 0)),
            records.index,
            lambda _: "the loan is still open: give as_of (--as-of), the date of the records.",
        )
    since, as_of = day_number(options.since, -np.inf), day_number(options.as_of, ends.max())
    watched = ~(ends <= since) & ((starts < as_of) | (ends <= as_of))
    if not watched.any():
        after = f" after {options.since} and" if options.since else ""
        raise InputError(f"Zero exposure: no loan was at risk{after} before {date_of(as_of)}.")
    seen = defaulted & (ends <= as_of)
    _refuse_instant_defaults(records, watched & seen & (ends == starts))
    flags += counted("outside_window", ~watched, "Loans left out, as not at risk in the period")
    flags += counted("later_defaults", watched & defaulted & ~seen, "Later defaults, not counted")
    if not (ends <= as_of).all():
        flags += staleness(np.concatenate([starts, ends]), as_of)
    if "id" in columns:
        ids = pd.Series(records.values(columns["id"])).dropna()
        repeats = ids[ids != ""].duplicated().to_numpy()
        what = f"Rows that repeat an earlier {columns['id']}, each counted as a loan"
        flags += counted("repeated_ids", repeats, what)
    rows = np.flatnonzero(watched)
    days = np.fmin(ends, as_of) - np.maximum(starts, since)
    return Spells(rows, days[rows] / UNITS_A_YEAR["days"], seen[rows], flags, date_of(as_of))


def _outcomes(
    records: Records, columns: dict[str, str], options: DefaultRateOptions
) -> tuple[Array, Array, list[Flag]]:
    """When each loan stopped being at risk, and whether by default."""
    ends = records.days(columns["end"])
    defaulted = np.zeros(ends.size, bool)
    flags: list[Flag] = []
    if "defaulted" in columns:
        name = columns["defaulted"]
        defaulted, flags = default_flags(records, name, options.default_labels, np.isnan(ends))
    if "default_date" in columns:
        dates = records.days(columns["default_date"])
        defaulted, ends = defaulted | ~np.isnan(dates), np.where(np.isnan(dates), ends, dates)
    problem = f"the loan defaulted, but {columns['end']} is blank."
    refuse_rows(defaulted & np.isnan(ends), records.index, lambda _: problem)
    return ends, defaulted, flags


def _refuse_early_ends(records: Records, ends: Array, starts: Array, what: str) -> None:
    refuse_rows(
        ends < starts,
        records.index,
        lambda i: f"the end, {date_of(ends[i])}, is before its {what}, {date_of(starts[i])}.",
    )
