"""Spells at risk from durations. With a start date beside them, they are dated as loans are."""

from dataclasses import replace

import numpy as np
import pandas as pd

from volfit.arrays import Array
from volfit.columns import refuse_rows
from volfit.credit.reading import clock, loans
from volfit.credit.reading.layout import Layout
from volfit.credit.reading.outcomes import Outcome, flag_rows, outcomes_of, refuse_instant_defaults
from volfit.credit.reading.overlaps import Lives, merged
from volfit.credit.reading.records import Records
from volfit.credit.spells import YEAR, Spells
from volfit.flags import Flag
from volfit.options.credit import DefaultRateOptions


def from_durations(records: Records, layout: Layout, options: DefaultRateOptions) -> Spells:
    """With `entry`, a duration is the age at exit and time at risk starts at the age of entry."""
    columns = layout.columns
    per_year = clock.units_a_year(records, columns["duration"], options)
    entries, exits = _ages(records, columns)
    outcomes, flags = outcomes_of(records, columns, options)
    refuse_instant_defaults(records.index, (outcomes == Outcome.DEFAULT) & (exits == entries))
    lives = Lives.of(np.zeros(exits.size), entries, exits, outcomes)
    if "start" in columns:
        born = records.days(columns["start"])
        records.require(~np.isnan(born), columns["start"])
        days = YEAR / per_year
        lives = replace(lives, born=born, starts=born + entries * days, ends=born + exits * days)
    if layout.ids:
        lives, found = _once_each(lives, records.ids(layout.ids), columns)
        flags += found
    repaid = lives.outcomes == Outcome.REPAID
    if "start" in columns:
        return loans.watched(records, lives, repaid, flags, options)
    years, defaulted = (lives.ends - lives.starts) / per_year, lives.outcomes == Outcome.DEFAULT
    ages = lives.starts / per_year
    spells = Spells(lives.rows, years, defaulted, flags, ages=ages, repaid=repaid)
    return spells.to_first_default(lives.later, int(lives.cured.sum()))


def _ages(records: Records, columns: dict[str, str]) -> tuple[Array, Array]:
    exits = records.numbers(columns["duration"])
    records.require(~np.isnan(exits), columns["duration"])
    refuse_rows(exits < 0, records.index, lambda i: f"the duration is negative: {exits[i]:g}.")
    if "entry" not in columns:
        return np.zeros(exits.size), exits
    entries = np.nan_to_num(records.numbers(columns["entry"]))
    refuse_rows(
        (entries < 0) | (entries > exits),
        records.index,
        lambda i: f"the entry, {entries[i]:g}, is not between 0 and the end, {exits[i]:g}.",
    )
    return entries, exits


def _once_each(lives: Lives, ids: Array, columns: dict[str, str]) -> tuple[Lives, list[Flag]]:
    """Merged, unless nothing says when each began: then a name's rows may follow one another."""
    if "start" in columns or "entry" in columns:
        return merged(lives, ids, columns["id"])
    repeats = pd.Series(ids).duplicated().to_numpy() & (ids >= 0)
    what = f"Rows that repeat an earlier {columns['id']}, each counted as a further time at risk"
    return lives, flag_rows("repeated_ids", repeats, what)
