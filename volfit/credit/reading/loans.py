"""Spells at risk from loan records: a start, an end and what became of the loan."""

import datetime as dt

import numpy as np

from volfit.arrays import Array
from volfit.columns import refuse_rows
from volfit.credit.reading import clock
from volfit.credit.reading.clock import date_of, day_number
from volfit.credit.reading.layout import Layout
from volfit.credit.reading.outcomes import Outcome, flag_rows, outcomes_of, refuse_instant_defaults
from volfit.credit.reading.overlaps import Lives, merged
from volfit.credit.reading.records import Records
from volfit.credit.spells import YEAR, Spells
from volfit.errors import InputError
from volfit.flags import Flag
from volfit.options.credit import DefaultRateOptions


def from_loans(records: Records, layout: Layout, options: DefaultRateOptions) -> Spells:
    clock.refuse_unit(options)
    columns = layout.columns
    starts = born = records.days(columns["start"])
    records.require(~np.isnan(starts), columns["start"])
    ends, outcomes, flags = _ends(records, columns, options)
    _refuse_early_ends(records, ends, starts, "start")
    if "entry" in columns:
        starts = np.fmax(starts, records.days(columns["entry"]))
        _refuse_early_ends(records, ends, starts, "entry")
    lives = Lives.of(born, starts, ends, outcomes)
    if layout.ids:  # a row for each month ends on the 31st, and the next starts on the 1st
        lives, found = merged(lives, records.ids(layout.ids), columns["id"], slack=1)
        flags += found
    if options.as_of is None:
        refuse_rows(
            lives.ends > day_number(dt.date.today(), 0),
            records.index[lives.rows],
            lambda _: "the loan is still open: give as_of (--as-of), the date of the records.",
        )
    # An end on the records' last day is their date, written in for a loan that is still open.
    last = min(lives.ends.max(), day_number(options.as_of, np.inf))
    ended = (lives.outcomes == Outcome.NO_DEFAULT) & (lives.ends < last)
    return watched(records, lives, ended | (lives.outcomes == Outcome.REPAID), flags, options)


def watched(
    records: Records, lives: Lives, repaid: Array, flags: list[Flag], options: DefaultRateOptions
) -> Spells:
    """The part of each dated life that lies between `since` and `as_of`."""
    starts, ends, defaulted = lives.starts, lives.ends, lives.outcomes == Outcome.DEFAULT
    since, as_of = day_number(options.since, -np.inf), day_number(options.as_of, ends.max())
    found: list[Flag] = []
    if ends.max() > as_of:
        changes = ends[defaulted | (ends <= as_of)]  # a later end may only be a maturity
        as_of, found = clock.last_watched(changes, starts, as_of)
    inside = (ends > since) & ((starts < as_of) | (ends <= as_of))
    if not (inside & ~lives.later).any():
        after = f" after {options.since} and" if options.since else ""
        raise InputError(f"Zero exposure: no loan was at risk{after} before {date_of(as_of)}.")
    over = ends <= as_of
    refuse_instant_defaults(records.index[lives.rows], inside & over & defaulted & (ends == starts))
    found += flag_rows("outside_window", ~inside, "Loans left out, as not at risk in the period")
    found += flag_rows("later_defaults", inside & defaulted & ~over, "Later defaults, not counted")
    opens = np.maximum(starts, since)[inside]
    spells = Spells(
        lives.rows[inside],
        (np.minimum(ends[inside], as_of) - opens) / YEAR,
        (defaulted & over)[inside],
        flags + found,
        date_of(as_of),
        opens=opens,
        ages=(opens - lives.born[inside]) / YEAR,
        repaid=(repaid & over)[inside],
    )
    cures = int(np.sum(lives.cured & inside & (starts > since)))
    return spells.to_first_default(lives.later[inside], cures)


def _ends(
    records: Records, columns: dict[str, str], options: DefaultRateOptions
) -> tuple[Array, Array, list[Flag]]:
    """When each loan stopped being at risk, and how."""
    ends = records.days(columns["end"])
    outcomes, flags = outcomes_of(records, columns, options, np.isnan(ends))
    if "default_date" in columns:
        dates = records.days(columns["default_date"])
        outcomes[~np.isnan(dates)] = Outcome.DEFAULT
        ends = np.where(np.isnan(dates), ends, dates)
    problem = f"the loan defaulted, but {columns['end']} is blank."
    refuse_rows((outcomes == Outcome.DEFAULT) & np.isnan(ends), records.index, lambda _: problem)
    return np.where(np.isnan(ends), np.inf, ends), outcomes, flags


def _refuse_early_ends(records: Records, ends: Array, starts: Array, what: str) -> None:
    refuse_rows(
        ends < starts,
        records.index,
        lambda i: f"the end, {date_of(ends[i])}, is before its {what}, {date_of(starts[i])}.",
    )
