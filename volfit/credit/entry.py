"""`default_rate`: from arrays, a DataFrame or a file, to spells, to totals by group."""

import datetime as dt
from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from typing import Any, Unpack

import numpy as np
import pandas as pd

from volfit.columns import as_column, as_pandas, require_aligned
from volfit.credit.estimating.book import Book
from volfit.credit.estimating.rates import Rate
from volfit.credit.reading.counts import from_counts
from volfit.credit.reading.durations import from_durations
from volfit.credit.reading.groups import groups_of
from volfit.credit.reading.histories import from_history
from volfit.credit.reading.layout import Layout, recognise
from volfit.credit.reading.loans import from_loans
from volfit.credit.reading.records import FileRecords, FrameRecords, Records
from volfit.credit.result import DefaultRate
from volfit.errors import InputError, SettingError
from volfit.flags import Flag
from volfit.ingest import ReadOptions, read_table
from volfit.options.credit import UNITS_A_YEAR, DefaultRateOptions
from volfit.options.keywords import CreditSettings
from volfit.signatures import public

_READERS = {
    "tape": from_history,
    "loans": from_loans,
    "durations": from_durations,
    "history": from_history,
    "counts": from_counts,
}


@public
def default_rate(
    durations: Any,
    defaulted: Any = None,
    unit: str | None = None,
    *,
    reading: ReadOptions | None = None,
    **options: Unpack[CreditSettings],
) -> DefaultRate:
    """Defaults over time at risk, and the default probabilities that follow.

    Arrays give the textbook estimator, the MLE of a constant hazard. A table's PDs and intervals
    allow for ageing, repayment, migration and waves, as far as its records show them.

    Parameters
    ----------
    durations : array-like, DataFrame or path
        Times at risk; or a table of durations, loan records, a loan tape, a rating history or
        yearly counts.
    defaulted : array-like or str, optional
        A default flag for each duration; or, for a table, the column that holds them.
    unit : {"years", "quarters", "months", "weeks", "days"}, optional
        Of the durations. Years in Python; a file must say.
    reading : ReadOptions, optional
        Settles a file's format.
    **options
        `by`, `as_of`, `horizons`, the names of a table's columns, and the others in
        docs/reference/default-rates.md.

    Returns
    -------
    DefaultRate
        With `.rate`, `.interval()`, `.pd(years)` and `.table()`.

    Examples
    --------
    >>> round(volfit.default_rate([1, 2, 4, 5, 5], [1, 1, 1, 0, 0]).rate, 4)
    0.1765
    """
    given: dict[str, Any] = dict(options)
    if isinstance(durations, str | PathLike):
        settings = DefaultRateOptions(defaulted=defaulted, unit=unit, **given)
        records = FileRecords(read_table(durations, reading))
        return _estimate(records, recognise(records, settings), settings)
    if reading is not None:
        raise SettingError("reading applies only to a file.")
    durations = as_pandas(durations)
    if isinstance(durations, pd.DataFrame) and isinstance(defaulted, str | None):
        frame, given = durations, given | {"defaulted": defaulted}
    else:
        frame, given = _as_frame(durations, defaulted, given)
    spans = frame.select_dtypes("timedelta")
    if not spans.empty:
        frame = frame.copy()
        frame[spans.columns] = spans / pd.Timedelta(days=365.25 / UNITS_A_YEAR.get(unit or "", 1))
    table, settings = FrameRecords(frame), DefaultRateOptions(unit=unit, **given)
    return _estimate(table, recognise(table, settings), settings)


def default_rate_job(
    source: str | PathLike,
    options: DefaultRateOptions,
    run_date: dt.date | None = None,
    reading: ReadOptions | None = None,
) -> DefaultRate:
    """Default rates from a file, for a run: nothing after `run_date` is used."""
    records = FileRecords(read_table(source, reading))
    layout = recognise(records, options)
    if layout.is_dated:
        as_of = min(filter(None, (run_date, options.as_of)), default=None)
        return _estimate(records, layout, replace(options, as_of=as_of))
    # These cannot be wound back, so `as_of` can only say on which day they were true.
    remedy = "Add the column of each loan's start date"
    if run_date and options.as_of and run_date < options.as_of:
        raise InputError(
            f"The records are as of {options.as_of} and have no dates, so the defaults after "
            f"{run_date} cannot be left out. {remedy}, or use the records of that day."
        )
    message = (
        f"The records have no dates, so any defaults in them after the run's date, {run_date}, are "
        f"counted. {remedy}, or set as_of to the date of the records."
    )
    flags = [Flag("undated", message)] if run_date and not options.as_of else []
    return _estimate(records, layout, replace(options, as_of=None), flags)


def _as_frame(
    durations: Any, defaulted: Any, options: dict[str, Any]
) -> tuple[pd.DataFrame, dict[str, Any]]:
    if defaulted is None:
        raise InputError("Give a default flag for each duration: 1 for a default, 0 otherwise.")
    parts = {
        "duration": durations,
        "defaulted": defaulted,
        "entry": options.get("entry"),
        "repaid": options.get("repaid"),
    }
    parts = {part: values for part, values in parts.items() if values is not None}
    by = as_pandas(options.get("by"))
    if not isinstance(by, Mapping | pd.DataFrame):
        by = {} if by is None else {getattr(by, "name", None) or "group": by}
    groups = {f"by {name}" if name in parts else str(name): by[name] for name in by}
    columns = {name: as_column(values, name) for name, values in (parts | groups).items()}
    require_aligned(**(parts | groups))
    index = columns["duration"].index
    frame = pd.DataFrame({name: c.array for name, c in columns.items()}, index, copy=False)
    return frame, {"hazard": "constant"} | options | {part: part for part in parts} | {
        "by": tuple(groups)
    }


def _estimate(
    records: Records, layout: Layout, options: DefaultRateOptions, flags: Sequence[Flag] = ()
) -> DefaultRate:
    if not layout.is_dated and (options.since or options.as_of):
        raise SettingError(
            f"{'since' if options.since else 'as_of'} does not apply to records without dates, "
            "so later defaults cannot be left out. Add the column of each loan's start date."
        )
    spells = _READERS[layout.name](records, layout, options)
    if options.hazard == "by_age" and spells.ages is None:
        raise SettingError("hazard by_age needs durations, loan records or a loan tape.")
    groups = groups_of(records, layout, spells, options)
    book = Book(
        replace(spells, flags=[*flags, *spells.flags]), groups.codes, groups.segments, options
    )
    events = np.bincount(groups.codes, spells.defaulted)
    rates = {
        key: Rate(int(events[group]), float(groups.exposure[group]), book, group)
        for key, group in groups.positions.items()
    }
    totals = int(events.sum()), float(spells.years.sum())
    return DefaultRate(
        *totals, book, None, groups.by, rates, layout.name, layout.columns, records.inferred
    )
