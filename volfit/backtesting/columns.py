"""Another system's VaR and P&L, from a file or a query, to a validation.

Each column goes through the reader of series, which dates and sorts it and splits a long table by
book. What is particular here is which column is which, their level and their sign.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import PurePath

import numpy as np
import pandas as pd

from volfit.backtesting.comparison import Comparison
from volfit.backtesting.entry import backtest_var
from volfit.backtesting.evidence import Evidence
from volfit.backtesting.verdict import SeriesBacktest
from volfit.errors import InputError, SettingError, listing
from volfit.ingest import Quotes, ReadOptions, Table, load, read_table
from volfit.ingest.reading.vocabulary import word
from volfit.ingest.series.quotes import last_of
from volfit.options.backtest import Columns
from volfit.options.risk import RiskOptions
from volfit.risk import RiskSpec
from volfit.risk.spec import as_percent

_HEADERS = {  # without case, spaces or punctuation
    "pnl": r"\w*(pnl|pandl)\w*|(actual|clean|daily|hypo\w*)?pl|profit(and)?(loss)?|reali[sz]ed",
    "var": r"(\d+d?|daily|oneday)*(var|valueatrisk)(\d+d?|pct)*",
    "es": r"(\d+d?|daily|oneday)*(es|cvar|expectedshortfall)(\d+d?|pct)*",
}
_TITLES = {"pnl": "P&L", "var": "VaR", "es": "ES"}
_LEVEL = re.compile(r"(?<!\d)(9\d)(?:[._,]?(\d+)(?!\d*[dD]))?(?!\d)")  # 99, 97.5 and 975; not 99_1d

Note = Callable[[str], object]


def backtest_columns(source: str, given: Columns, reading: ReadOptions) -> Evidence:
    table, inferred = read_table(source, reading), dict[str, None]()
    columns = _resolved(table, given, inferred.setdefault)
    names = [columns.pnl, *columns.var, columns.es, columns.es_var, columns.pit]
    by_column = {}
    for column in filter(None, names):
        dataset = load(source, replace(reading, columns=(column,), kind="level"))
        by_column[column] = dataset.series
        inferred |= dict.fromkeys(dataset.inferred)

    name, books = PurePath(table.name).stem, by_column[str(columns.pnl)]
    if not all(series.keys() == books.keys() for series in by_column.values()):
        # Unless the table is long, the reader names each series after its column.
        by_column = {column: {name: next(iter(s.values()))} for column, s in by_column.items()}
        books = by_column[str(columns.pnl)]
    results = []
    for book in books:
        quotes = {column: series[book] for column, series in by_column.items()}
        try:
            results.append(_validated(book, quotes, columns, inferred.setdefault))
        except InputError as error:
            results.append(SeriesBacktest(book, "failed", str(error), "pnl"))
    if all(result.status == "failed" for result in results):
        raise InputError(results[0].reason)
    last = last_of(quotes for quotes in books.values() if quotes.dated)
    levels = RiskSpec(columns.level or 0, columns.es_level).levels
    return Evidence(name, last, *levels, tuple(results), sources={table.name: tuple(inferred)})


def _resolved(table: Table, given: Columns, note: Note) -> Columns:
    named = {
        role: table.column(name)
        for role in ("pnl", "es", "es_var", "pit")
        if (name := getattr(given, role))
    }
    var = list(dict.fromkeys(map(table.column, given.var)))
    taken = [*named.values(), *var]
    if len(set(taken)) < len(taken):
        raise SettingError(f"A column can play one part only; got {listing(taken)}.")
    pnl = named.get("pnl") or _sought(table, "pnl", taken, note)
    var = var or [_sought(table, "var", taken, note)]
    es = named.get("es")
    if not es and not given.var and _matches(table, "es", taken):
        es = _sought(table, "es", taken, note)
    read = [pnl, *var, *filter(None, (es, named.get("es_var")))]
    if len({table.is_percent(column) for column in read}) > 1:
        raise InputError(f"Only some of {listing(read)} have percent signs: give them one unit.")

    level = (
        given.level if given.level is not None else _level(var, "level", RiskOptions.level, note)
    )
    es_level = given.es_level
    if es and es_level is None:
        es_level = _level([es], "es-level", level, note)
    RiskSpec(level, es_level)
    if not given.lag:
        note("Each VaR is for the P&L on its own row; if it is for the next row's, set --lag 1.")
    return Columns(
        pnl, tuple(var), es, named.get("es_var"), named.get("pit"), level, es_level, given.lag
    )


def _matches(table: Table, role: str, taken: Sequence[str]) -> list[str]:
    return [c for c in table.columns if c not in taken and re.fullmatch(_HEADERS[role], word(c))]


def _sought(table: Table, role: str, taken: Sequence[str], note: Note) -> str:
    if len(found := _matches(table, role, taken)) != 1:
        raise InputError(
            f"Say with --{role} which column of {table.name} holds the {_TITLES[role]}: "
            f"{listing(found or table.columns)}."
        )
    note(f"The {_TITLES[role]} is in {found[0]!r} (--{role}).")
    return found[0]


def _level(headers: Sequence[str], option: str, default: float, note: Note) -> float:
    matches = filter(None, map(_LEVEL.search, headers))
    levels = {float(f"0.{match[1]}{match[2] or ''}") for match in matches}
    if len(levels) > 1:
        raise SettingError(f"{listing(headers)} are at different levels: test one at a time.")
    level, how = (levels.pop(), "is") if levels else (default, "is taken to be")
    note(f"The level of {listing(headers)} {how} {as_percent(level)} (--{option}).")
    return level


def _validated(
    book: str, quotes: Mapping[str, Quotes], columns: Columns, note: Note
) -> SeriesBacktest:
    frame = pd.DataFrame({column: _series(column, own) for column, own in quotes.items()})
    frame = frame.sort_index()
    for column in filter(None, (*columns.var, columns.es, columns.es_var)):
        if frame[column].median() < 0:
            frame[column] *= -1
            note(f"{column!r} gives losses as negative numbers, so its sign is changed.")
    pnl, forecasts = frame[columns.pnl].rename(book), frame.shift(columns.lag)
    pnl, frame, forecasts = (part.iloc[columns.lag :] for part in (pnl, frame, forecasts))
    level = float(columns.level or 0)
    tail = {
        "es": forecasts.get(columns.es),
        "es_level": columns.es_level,
        "es_var": forecasts.get(columns.es_var),
        "pit": frame.get(columns.pit),  # known only with the P&L, so it stands beside it
    }
    backtests = [backtest_var(pnl, forecasts[columns.var[0]], level, **tail)]
    backtests += [backtest_var(pnl, forecasts[column], level) for column in columns.var[1:]]
    return SeriesBacktest.of(book, "pnl", (), [Comparison.of(backtests)])


def _series(column: str, quotes: Quotes) -> pd.Series:
    if np.isinf(quotes.values).any():
        raise InputError(quotes.remark)
    if (repeats := np.flatnonzero(np.diff(quotes.days) == 0)).size:
        raise InputError(
            f"{column!r} has different values for {quotes.label(quotes.days[repeats[0]])}. Keep "
            "one, or say with --series-column which column names the book."
        )
    return quotes.as_series()
