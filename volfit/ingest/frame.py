"""`read_returns` and `read_realised`: from a source to a DataFrame in one call."""

import logging
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, Unpack

import numpy as np
import pandas as pd

from volfit.arrays import Array
from volfit.errors import InputError, SettingError
from volfit.ingest import limits
from volfit.ingest.quality.checks import misread_as_returns
from volfit.ingest.quality.measures import realised_of
from volfit.ingest.quality.returns import Returns, returns_of
from volfit.ingest.reading.sources import Source, name_of
from volfit.ingest.series.dataset import gather
from volfit.ingest.series.quotes import Day, Quotes, day_numbers, index_of
from volfit.ingest.series.realised import IN_PERCENT, divisor_of, positive
from volfit.options.keywords import MeasureSettings, SeriesSettings
from volfit.options.reading import ReadOptions
from volfit.options.rules import Rules
from volfit.signatures import public

_log = logging.getLogger(__name__)
_WARNINGS_SHOWN = 10


@public
def read_returns(
    path: Source,
    column: str | Iterable[str] | None = None,
    kind: str | None = None,
    units: str | None = None,
    series_column: str | None = None,
    *,
    calendar: str | None = None,
    exclude: Iterable[Day] = (),
    adjust: Mapping[Day, float] | None = None,
    **options: Unpack[SeriesSettings],
) -> pd.DataFrame:
    """Read a file, a glob of files, a query or a table in memory as returns.

    A series that cannot be turned into returns is left out with a logged warning. If it was asked
    for by name, or no other is left, that is an error.

    Parameters
    ----------
    path : path, URL, DataFrame or Series
    column : str or sequence of str, optional
        Default: all.
    kind : {"price", "log_return", "simple_return", "level"}, optional
        Required unless a header such as Close tells.
    units : {"decimal", "percent"}, optional
        Of returns.
    series_column : str, optional
        In a long table, the column that names the series.
    calendar, exclude, adjust
        As in `volfit.ingest.Rules`.
    **options
        Those of `volfit.ingest.ReadOptions`.

    Returns
    -------
    DataFrame
        Decimal log returns (first differences for a `level`), a column per series and oldest
        first, with NaN where a series has no return. `.attrs` holds the `kind`, what was
        `inferred`, and the `warnings`.

    Examples
    --------
    >>> volfit.read_returns("data/ecb_rates.csv", ["USD", "GBP"], kind="price").columns.tolist()
    ['USD', 'GBP']
    """
    reading = _reading(column, kind=kind, units=units, series_column=series_column, **options)
    rules = Rules(calendar=calendar, exclude=exclude, adjust=adjust or {})  # type: ignore[arg-type]
    return _frame(path, reading, rules, _returns)


@public
def read_realised(
    path: Source,
    column: str | Iterable[str] | None = None,
    kind: str | None = None,
    *,
    calendar: str | None = None,
    exclude: Iterable[Day] = (),
    adjust: Mapping[Day, float] | None = None,
    **options: Unpack[MeasureSettings],
) -> pd.DataFrame:
    """Read each day's variance: ready-made, from intraday prices, or from the high and low.

    Parameters
    ----------
    path : path, URL, DataFrame or Series
    column : str or sequence of str, optional
        The series. Default: all that have a measure.
    kind : str, optional
        As in `read_returns`; or "variance", for a table that holds only the variances.
    calendar, exclude, adjust, **options
        As in `read_returns`.

    Returns
    -------
    DataFrame
        With the names and dates of `read_returns`, in its unit squared. A day whose measure is
        missing or rejected is NaN, and `.attrs["warnings"]` says why.

    Examples
    --------
    >>> with open("bars.csv", "w") as file:
    ...     _ = file.write("Date,High,Low,Close\\n2024-01-02,101,99,100\\n2024-01-03,103,101,102")
    >>> volfit.read_realised("bars.csv")["bars"].round(6).tolist()
    [0.000315]
    """
    is_given = kind == "variance"
    reading = _reading(column, kind="level" if is_given else kind, **options)
    rules = Rules(calendar=calendar, exclude=exclude, adjust=adjust or {})  # type: ignore[arg-type]
    return _frame(path, reading, rules, _variances if is_given else _realised)


def _reading(column: str | Iterable[str] | None, **options: Any) -> ReadOptions:
    if column is not None and "columns" in options:
        raise SettingError("Give column or columns, not both.")
    return ReadOptions().updated(**({"columns": column} | options))


class _Column(NamedTuple):
    days: Array
    values: Array
    notes: list[str]
    warnings: list[str]


def _returns(quotes: Quotes, rules: Rules) -> _Column:
    history = _usable(quotes, rules)
    findings = [finding for _, finding in history.events]
    warnings = [finding.message for finding in findings if finding.status != "ok"]
    warnings += [hole.message for hole in history.holes if not hole.is_settled]
    notes = [finding.message for finding in findings if finding.status == "ok"]
    return _Column(history.days, history.returns, notes, warnings)


def _realised(quotes: Quotes, rules: Rules) -> _Column:
    history = _usable(quotes, rules)
    measure, findings = realised_of(quotes, history, rules)
    if measure is None:
        raise InputError(
            "There is no realised variance. It takes a high and a low, intraday prices, or a "
            "column of daily variances (`realised`) that are the size of the squared returns."
        )
    return _Column(history.days, measure, [], [finding.message for finding in findings])


def _variances(quotes: Quotes, rules: Rules) -> _Column:
    history = _usable(quotes, rules)
    given = positive(history.quoted)
    given[np.isin(history.quoted_days, day_numbers(rules.exclude))] = np.nan
    divisor = divisor_of(given) or 1
    notes = [IN_PERCENT] if divisor > 1 else []
    return _Column(history.quoted_days, given / divisor, notes, [])


def _frame(
    path: Source, reading: ReadOptions, rules: Rules, column_of: Callable[[Quotes, Rules], _Column]
) -> pd.DataFrame:
    dataset = gather(path, reading, with_ranges=column_of is _realised)
    inferred, warnings, failures = dict.fromkeys(dataset.inferred), [], []
    panel = _Panel(list(dataset.series.values()), name_of(path))
    asked = {name.casefold() for name in reading.columns}
    for name, quotes in dataset.series.items():
        try:
            column = column_of(quotes, rules)
        except InputError as failure:
            if name.casefold() in asked:
                raise InputError(f"{name}: {failure}") from None
            failures.append(f"{name}: {failure}")
            warnings.append(f"{name} is left out. {failure}")
            continue
        panel.add(name, column.days, column.values)
        inferred |= dict.fromkeys(column.notes)
        warnings += [f"{name}: {warning}" for warning in column.warnings]
    if not panel.sizes:
        raise InputError(failures[0])

    for sentence in inferred:
        _log.info("%s", sentence)
    for sentence in warnings[:_WARNINGS_SHOWN]:
        _log.warning("%s", sentence)
    if len(warnings) > _WARNINGS_SHOWN:
        _log.warning("And %d more: see .attrs['warnings'].", len(warnings) - _WARNINGS_SHOWN)
    frame = panel.frame(quotes.dated)
    # As text, because pandas deep-copies attrs each time that a column is taken.
    frame.attrs = {
        "kind": quotes.kind,
        "inferred": "\n".join(inferred),
        "warnings": "\n".join(warnings),
        # For these, NaN marks another series' trading day, and `fit` may pass over it.
        "own_calendars": "\n".join(name for name, n in panel.sizes.items() if n < len(frame)),
    }
    return frame


def _usable(quotes: Quotes, rules: Rules) -> Returns:
    history = returns_of(quotes, None, rules)
    faults = [finding for _, finding in history.events if finding.status == "failed"]
    if fault := faults[-1] if faults else misread_as_returns(quotes, history.days, history.returns):
        raise InputError(fault.message)
    if not len(history.returns):
        raise InputError(quotes.remark or "There are too few quotes to give a return.")
    return history


class _Panel:
    """Series side by side. Each is copied in as it is made, while it is still in the cache."""

    def __init__(self, series: list[Quotes], source: str) -> None:
        calendars = {id(q.dates): q.days for q in series if len(q.dates)} or {0: np.zeros(1, int)}
        self._first = min(days[0] for days in calendars.values())
        quoted = np.zeros(max(days[-1] for days in calendars.values()) - self._first + 1, bool)
        for days in calendars.values():
            quoted[days - self._first] = True
        self._days, self._row_of_day = np.flatnonzero(quoted) + self._first, np.cumsum(quoted) - 1
        limits.require_within(limits.CELLS, len(self._days) * len(series), "cells", source)
        self._values = np.empty((len(series), len(self._days)))
        self._used = np.zeros(len(self._days), bool)
        self.sizes: dict[str, int] = {}

    def add(self, name: str, days: Array, values: Array) -> None:
        column = self._values[len(self.sizes)]
        top = self._row_of_day[days[0] - self._first]
        unbroken = len(self._days) - top == len(days)
        rows = slice(top, None) if unbroken else self._row_of_day[days - self._first]
        column[: top if unbroken else None] = np.nan
        column[rows], self._used[rows] = values, True
        self.sizes[name] = len(days)

    def frame(self, dated: bool) -> pd.DataFrame:
        """Without the days on which no series has a return."""
        top = self._used.argmax()
        rows = slice(top, None) if self._used[top:].all() else self._used
        values = self._values[: len(self.sizes), rows].T
        return pd.DataFrame(values, index_of(self._days[rows], dated), list(self.sizes), copy=False)
