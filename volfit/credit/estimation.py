"""`default_rate`: from arrays, a DataFrame or a file, to spells, to totals by group."""

import datetime as dt
from collections.abc import Mapping
from dataclasses import fields, replace
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from volfit.arrays import Array
from volfit.columns import as_column, refuse_rows, require_aligned
from volfit.credit.layout import recognise
from volfit.credit.rates import DefaultRate, Hazard
from volfit.credit.ratings import from_history, is_elapsed
from volfit.credit.records import FileRecords, FrameRecords, Labels, Records
from volfit.credit.scale import sort_key
from volfit.credit.spells import Spells, from_durations, from_loans
from volfit.errors import InputError, SettingError
from volfit.flags import Flag
from volfit.ingest import ReadOptions, read_table
from volfit.options.credit import UNITS_A_YEAR, DefaultRateOptions
from volfit.options.declaring import require_choice

MAX_GROUPS = 100_000
_SPELLS = {"durations": from_durations, "loans": from_loans, "history": from_history}
_OPTIONS = [field.name for field in fields(DefaultRateOptions)]


def default_rate(
    durations: Any,
    defaulted: Any = None,
    unit: str | None = None,
    *,
    reading: ReadOptions | None = None,
    **options: Any,
) -> DefaultRate:
    """Defaults over time at risk: the MLE of a constant hazard.

    Parameters
    ----------
    durations : array-like, DataFrame or path
        Times at risk; or a table of durations, loan records or a rating history.
    defaulted : array-like or str, optional
        A default flag for each duration; or, for a table, the column that holds them.
    unit : {"years", "quarters", "months", "weeks", "days"}, optional
        Of the durations. Years in Python; a file must say.
    reading : ReadOptions, optional
        Settles a file's format.
    **options
        `by`, `as_of`, `horizons`, the names of a table's columns, and the others in
        docs/default-rates.md.

    Returns
    -------
    DefaultRate
        With `.rate`, `.interval()`, `.pd(years)` and `.table()`.

    Examples
    --------
    >>> round(volfit.default_rate([1, 2, 4, 5, 5], [1, 1, 1, 0, 0]).rate, 4)
    0.1765
    """
    for name in options:
        require_choice("An option", name, _OPTIONS)
    if isinstance(durations, str | PathLike):
        settings = DefaultRateOptions(defaulted=defaulted, unit=unit, **options)
        return default_rate_job(durations, settings, reading=reading)
    if reading is not None:
        raise SettingError("reading applies only to a file.")
    if isinstance(durations, pd.DataFrame) and isinstance(defaulted, str | None):
        frame, options = durations, options | {"defaulted": defaulted}
    else:
        frame, options = _as_frame(durations, defaulted, options)
    spans = frame.select_dtypes("timedelta")
    if not spans.empty:
        frame = frame.copy()
        frame[spans.columns] = spans / pd.Timedelta(days=365.25 / UNITS_A_YEAR.get(unit or "", 1))
    return _estimate(FrameRecords(frame), DefaultRateOptions(unit=unit or "years", **options))


def default_rate_job(
    source: str | PathLike,
    options: DefaultRateOptions,
    run_date: dt.date | None = None,
    reading: ReadOptions | None = None,
) -> DefaultRate:
    """Default rates from a file. `run_date` stands in for `as_of` where the records have dates."""
    table = read_table(source, reading)
    result = _estimate(FileRecords(table), options, run_date)
    return replace(result, inferred=tuple(table.inferred))


def _as_frame(
    durations: Any, defaulted: Any, options: dict[str, Any]
) -> tuple[pd.DataFrame, dict[str, Any]]:
    if defaulted is None:
        raise InputError("Give a default flag for each duration: 1 for a default, 0 otherwise.")
    parts = {"duration": durations, "defaulted": defaulted, "entry": options.get("entry")}
    parts = {part: values for part, values in parts.items() if values is not None}
    by = options.get("by")
    if not isinstance(by, Mapping | pd.DataFrame):
        by = {} if by is None else {getattr(by, "name", None) or "group": by}
    groups = {f"by {name}" if name in parts else str(name): by[name] for name in by}
    columns = {name: as_column(values, name) for name, values in (parts | groups).items()}
    require_aligned(**(parts | groups))
    index = columns["duration"].index
    frame = pd.DataFrame({name: c.array for name, c in columns.items()}, index, copy=False)
    return frame, options | {part: part for part in parts} | {"by": tuple(groups)}


def _estimate(
    records: Records, options: DefaultRateOptions, run_date: dt.date | None = None
) -> DefaultRate:
    if records.index.empty:
        raise InputError("Zero exposure: there are no rows.")
    layout, columns = recognise(records, options)
    dated = "start" in columns or (
        "date" in columns and not is_elapsed(records, columns["date"], options)
    )
    if run_date and dated and not options.as_of:
        options = replace(options, as_of=run_date)
    by = tuple(dict.fromkeys(map(records.column, options.by)))
    spells = _SPELLS[layout](records, columns, options)
    if layout == "history" and not by:
        by = (columns["rating"],)
    keys = [
        spells.ratings
        if spells.ratings and name == columns["rating"]
        else records.labels(name).take(spells.rows)
        for name in by
    ]
    groups = _totals(spells, keys, records.index)
    total = Hazard(int(spells.defaulted.sum()), float(spells.years.sum()))
    flags = list(spells.flags)
    if not total.events:
        bound = total.interval(options.level, "upper")[1]
        message = (
            f"There were no defaults. The one-sided {100 * options.level:g}% upper bound on the "
            f"rate is {bound:.4g} a year."
        )
        flags.append(Flag("no_defaults", message))
    return DefaultRate(
        total.events,
        total.exposure,
        by,
        {key if len(by) > 1 else key[0]: hazard for key, hazard in groups.items() if by},
        spells.migration,
        layout,
        columns,
        spells.as_of,
        tuple(flags),
        options,
    )


def _totals(spells: Spells, keys: list[Labels], index: pd.Index) -> dict[tuple[str, ...], Hazard]:
    """Each group's hazard, in the order of its labels. With no keys, all is one group."""
    group: Array = np.zeros(spells.rows.size, np.intp)
    for key in keys:
        group = pd.factorize(group * len(key.names) + key.codes)[0]
    exposure = np.bincount(group, spells.years)
    if exposure.size > MAX_GROUPS:
        raise InputError(f"by makes {exposure.size:,} groups; the limit is {MAX_GROUPS:,}.")
    events = np.bincount(group[spells.defaulted], minlength=exposure.size)
    member = np.empty(exposure.size, np.intp)
    member[group] = np.arange(group.size)
    labels = [tuple(key.names[key.codes[i]] or "(blank)" for key in keys) for i in member]
    if not exposure.all():
        refuse_rows(
            exposure[group] == 0,
            index[spells.rows],
            lambda i: (
                "there is zero exposure, as in all of "
                + (f"the group {', '.join(labels[group[i]])}" if keys else "the data")
                + ", so there is no rate."
            ),
        )
    orders = [sort_key(set(names)) for names in zip(*labels, strict=True)]
    ranked = sorted(
        range(len(labels)),
        key=lambda g: [order(name) for order, name in zip(orders, labels[g], strict=True)],
    )
    return {labels[g]: Hazard(int(events[g]), float(exposure[g])) for g in ranked}
