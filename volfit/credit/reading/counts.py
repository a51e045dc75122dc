"""Spells at risk from yearly counts: the names at the start of a year, and how many defaulted."""

import datetime as dt

import numpy as np

from volfit.arrays import Array
from volfit.columns import refuse_rows
from volfit.credit.labels import Labels
from volfit.credit.reading import clock
from volfit.credit.reading.layout import Layout, count_pairs
from volfit.credit.reading.records import Records
from volfit.credit.spells import YEAR, Spells
from volfit.errors import InputError
from volfit.options.credit import DefaultRateOptions


def from_counts(records: Records, layout: Layout, options: DefaultRateOptions) -> Spells:
    """A spell is a cohort. Only years that lie wholly between `since` and `as_of` count."""
    clock.refuse_unit(options)
    columns, size = layout.columns, len(records.index)
    pairs = (
        count_pairs(records) if layout.is_wide else {"": (columns["obligors"], columns["defaults"])}
    )
    names, defaults = np.hstack([_counts(records, *pair) for pair in pairs.values()])
    rows = np.tile(np.arange(size), len(pairs))
    grades = Labels(np.repeat(np.arange(len(pairs)), size), list(pairs))
    if "rating" in columns and not layout.is_wide:
        grades = records.labels(columns["rating"])

    years = _years(records, columns["year"])[rows]
    ends = (years + 1 - 1970).astype("M8[Y]").astype("M8[D]").astype(float) - 1
    as_of = clock.day_number(options.as_of, ends.max())
    inside = (ends <= as_of) & (ends - 364 >= clock.day_number(options.since, -np.inf))
    inside &= names > 0
    if not inside.any():
        raise InputError("Zero exposure: no whole year of the counts lies in the period.")
    flags = clock.stopped(ends.max(), as_of, 1.5 * YEAR) if as_of > ends.max() else []
    rows, names, defaults, years = (each[inside] for each in (rows, names, defaults, years))
    grades = grades.take(inside)
    lost = 1 - _lived_by_defaulters(names, defaults, grades.codes)
    return Spells(
        rows,
        names - defaults * lost,
        defaults,
        flags,
        dt.date(years.max(), 12, 31),
        cohorts=years,
        ratings=grades if "rating" in columns else None,
    )


def _counts(records: Records, of_names: str, of_defaults: str) -> Array:
    """The two columns. Both blank means that there was no such cohort."""
    names, defaults = counts = np.array([records.numbers(of_names), records.numbers(of_defaults)])
    records.require(~np.isnan(names) | np.isnan(defaults), of_names)
    records.require(~np.isnan(defaults) | ~(names > 0), of_defaults)
    names, defaults = counts = np.nan_to_num(counts)
    refuse_rows(
        (counts % 1 != 0).any(axis=0) | (defaults < 0) | (defaults > names),
        records.index,
        lambda i: (
            f"{of_defaults} is {defaults[i]:g} and {of_names} is {names[i]:g}. They must be whole "
            "numbers, with no more defaults than names."
        ),
    )
    return counts


def _years(records: Records, column: str) -> Array:
    years = records.numbers(column)
    records.require(~np.isnan(years), column)
    refuse_rows(
        (years % 1 != 0) | (years < 1800) | (years > 2200),
        records.index,
        lambda i: f"{column} is {years[i]:g}, which is not a calendar year.",
    )
    return years.astype(int)


def _lived_by_defaulters(names: Array, defaults: Array, grades: Array) -> Array:
    """Their mean part of the year at a constant rate, so that a grade's PD is defaults / names."""
    share = np.bincount(grades, defaults)[grades] / np.bincount(grades, names)[grades]
    known = (share > 0) & (share < 1)
    share = np.where(known, share, 0.5)
    return np.where(known, -1 / np.log1p(-share) - (1 - share) / share, 0.5)
