"""Samples from a file, indexed by line so that an error can name it."""

import logging
from contextlib import nullcontext, suppress

import pandas as pd

from volfit.columns import LINE
from volfit.errors import InputError, SettingError
from volfit.ingest import ReadOptions, Table, read_returns, read_table

_ANSWERS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
_ROW_LABELS = ("id", "index", "row", "no", "#", "obs", "date", "day")


def read_sample(
    source: str, reading: ReadOptions, regressors: list[str]
) -> tuple[pd.Series, pd.DataFrame]:
    """One column and its regressors: their values, or with a `kind` their returns."""
    if len(reading.columns) > 1:
        raise SettingError("Choose one column to fit.")
    if reading.kind:
        returns = _returns(source, reading, regressors)
        return returns.iloc[:, 0], returns.iloc[:, 1:]
    for setting in ("units", "series_column", "date_column", "name"):
        if getattr(reading, setting):
            raise SettingError(f"{setting} applies only to a series of returns: give its kind.")
    table = read_table(source, reading)
    names = [table.column(name) for name in regressors]
    column = table.column(reading.columns[0]) if reading.columns else _only_column(table, names)
    x = pd.DataFrame({name: _numbers(table, name) for name in names})
    y = _numbers(table, column)
    # A distribution can be fitted without dates, so ones that cannot be read need not stop it.
    with nullcontext() if names else suppress(InputError):
        if (dates := _dates(table)) is not None:
            y.index = x.index = dates
    for sentence in table.inferred:
        logging.getLogger(__name__).info("%s", sentence)
    return y, x


def _dates(table: Table) -> pd.Index | None:
    """The errors depend on whether the rows are dated, and on their order in time."""
    if spelt := next(filter(table.holds_dates, table.columns), None):
        return pd.DatetimeIndex(table.times(spelt))
    if named := table.find("date"):
        with suppress(InputError):  # it may only count the rows
            return pd.DatetimeIndex(table.times(named))
    return None


def _returns(source: str, reading: ReadOptions, regressors: list[str]) -> pd.DataFrame:
    if regressors and not reading.columns:
        raise SettingError("Choose the column to regress with --column.")
    first = read_returns(source, **vars(reading))
    if first.shape[1] > 1:
        raise InputError(f"Choose one of the {first.shape[1]:,} series with --column.")
    others = (read_returns(source, **vars(reading.updated(columns=name))) for name in regressors)
    return pd.concat([first, *(other.reindex(first.index) for other in others)], axis=1)


def _only_column(table: Table, taken: list[str]) -> str:
    columns = [name for name in table.columns if name not in taken]
    numeric = [name for name in columns if table.holds_numbers(name) and not table.is_empty(name)]
    labels = {*map(table.find, _ROW_LABELS), *table.unnamed}
    candidates = [name for name in numeric if name not in labels] or numeric or columns
    if len(candidates) != 1:
        raise InputError(f"Choose a column of {table.name} with --column: {', '.join(candidates)}.")
    table.note(f"The sample is the column {candidates[0]!r}.")
    return candidates[0]


def _numbers(table: Table, column: str) -> pd.Series:
    lines = pd.Index(table.lines, name=LINE)
    if not table.holds_numbers(column):
        words = pd.Series(table.text(column), lines, name=column).str.casefold()
        if words.isin([*_ANSWERS, ""]).all():
            return words.map(_ANSWERS)
    values = table.numbers(column)
    if table.is_percent(column):
        table.note(f"The percentages in {column!r} are read as decimals.")
        values = values / 100
    return pd.Series(values, lines, name=column)
