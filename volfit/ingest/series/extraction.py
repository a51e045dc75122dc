"""The series in one table, whether it is wide, long, or has its dates across the top."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from volfit.arrays import Array
from volfit.errors import InputError, listing
from volfit.ingest import limits
from volfit.ingest.reading import dates
from volfit.ingest.reading.columns import Text
from volfit.ingest.reading.inferred import Inferred
from volfit.ingest.reading.table import Table
from volfit.ingest.reading.vocabulary import SYMBOL_WORDS, word
from volfit.ingest.series import rolls
from volfit.ingest.series.realised import positive
from volfit.ingest.series.selection import (
    Choice,
    OwnedFields,
    bar_columns,
    choose_columns,
    fields_of,
    unnamed_bar,
)
from volfit.ingest.series.timeline import find_timeline
from volfit.options.reading import ReadOptions

_PERCENT = re.compile(r"%|\bpct\b|per ?cent|prozent", re.IGNORECASE)
_SPLIT = 0.08  # an 11-for-10 is the least
_MOST_LINES = 10
_WEAK_SYMBOL_WORDS = ("id", "code", "name")


class Piece(NamedTuple):
    """One series' cells in one table: in the table's order, without the missing ones."""

    name: str
    file: str
    choice: Choice
    times: Array
    dated: bool
    values: Array
    percent_signs: bool
    percent_label: bool  # the header or the title speaks of percent
    remark: str  # why a value is infinite
    bar: dict[str, Array]  # each value's open, high, low and realised, where the table has them


def extract(table: Table, options: ReadOptions, with_ranges: bool) -> list[Piece]:
    table = _upright(table, options)
    timeline = find_timeline(table, options)
    first_times = next(iter(timeline.times.values()), np.array([], "M8[s]"))
    contracts = rolls.contract_columns(table, options.contract_column)
    others = [c for c in timeline.times if not (options.contract_column and c in contracts)]
    symbols = _series_column(table, others, first_times, options)
    contracts.pop(symbols or "", None)
    candidates = [c for c in timeline.times if c != symbols and c not in contracts]
    choices = choose_columns(table, candidates, options)
    if not choices and not options.columns:
        raise InputError(
            f"{table.name} has no column of numbers to read; it has {listing(table.columns)}. "
            "If it has, set `separator`, `header_row` or `missing`."
        )
    every_row, groups = np.arange(len(table)), None
    if symbols:
        choices = [choice for choice in choices if choice.asked_as] or choices
        groups = _rows_by_series(table, symbols)
        if len(choices) > 1 and len(groups) > 1 and not choices[0].asked_as:
            raise InputError(
                f"{table.name} has a row for each {symbols!r} and date. Say with `columns` "
                f"(--column) which of {listing([c.column for c in choices])} holds the values."
            )
    fields = fields_of(list(timeline.times)) if with_ranges else {}
    if with_ranges and (unnamed := unnamed_bar(table, candidates)):
        fields[unnamed["close"]] = unnamed
    chosen = [choice.column for choice in choices]
    prices = [c for c in candidates if c in chosen or table.holds_numbers(c)] if contracts else []
    marks = rolls.marks(table, contracts, prices)
    distinct_times = {id(times): times for times in timeline.times.values()}
    all_dated = not any(np.isnat(times).any() for times in distinct_times.values())
    titled_percent = bool(_PERCENT.search(table.title))

    def pieces(choice: Choice) -> Iterator[Piece]:
        column, every_time = choice.column, timeline.times[choice.column]
        every_value = table.numbers_or_infinity(column)
        every_bar = _bar(table, column, every_value, fields) | marks.get(column, {})
        if choice.realised:
            every_bar["realised"] = positive(table.numbers_or_infinity(choice.realised))
        all_finite = np.isfinite(every_value).all()
        has_bad = not all_finite and np.isinf(every_value).any()
        signs = table.is_percent(column)
        label = titled_percent or bool(_PERCENT.search(column.replace("_", " ")))
        if groups is not None:
            choice = replace(choice, name="", generic=False, in_long_table=True)
        for name, rows in ({choice.name: every_row} if groups is None else groups).items():
            rows = rows if all_finite else rows[~np.isnan(every_value[rows])]
            rows = rows if all_dated else _without_total(table, rows, every_time)
            remark = _unreadable(table, column, rows, every_time, every_value) if has_bad else ""
            times, values, bar = every_time, every_value, every_bar
            if len(rows) < len(every_row):
                times, values = times[rows], values[rows]
                bar = bar and {key: prices[rows] for key, prices in bar.items()}
            if choice.beside:
                _require_same_moves(table, choice, rows, times, values)
            if groups is not None and len(choices) > 1:
                name = f"{name} {column}"
            yield Piece(
                name, table.name, choice, times, timeline.dated, values, signs, label, remark, bar
            )

    return [piece for choice in choices for piece in pieces(choice)]


def _bar(table: Table, column: str, closes: Array, fields: OwnedFields) -> dict[str, Array]:
    """Adjusted as the close is. A cell that holds no price is NaN, and fails nothing."""
    columns, plain = bar_columns(column, fields)
    if not columns:
        return {}
    try:
        with np.errstate(all="ignore"):
            factor = 1.0 if plain == column else closes / table.numbers_or_infinity(plain)
            bar = {key: table.numbers_or_infinity(c) * factor for key, c in columns.items()}
    except InputError:
        return {}
    return {key: np.where(np.isfinite(v) & (v > 0), v, np.nan) for key, v in bar.items()}


def _require_same_moves(
    table: Table, choice: Choice, rows: Array, times: Array, prices: Array
) -> None:
    """A large move of the price that the return beside it does not make is a split."""
    order = np.argsort(times, kind="stable")
    given = table.numbers_or_infinity(choice.beside or "")[rows[order][1:]]
    with np.errstate(all="ignore"):
        ratios = prices[order][1:] / prices[order][:-1]
        readings = [
            (move - given / unit) for move in (ratios - 1, np.log(ratios)) for unit in (1, 100)
        ]
        apart = np.isfinite(given + ratios) & (np.abs(readings).min(axis=0) > _SPLIT)
    if apart.any():
        raise InputError(
            f"{table.where(rows[order][1:][apart][-1])}: {choice.column!r} makes a move that "
            f"{choice.beside!r} does not, as if it were not adjusted for a split. Say which to "
            "read with `kind`: simple_return or log_return for the returns, or price."
        )


def _without_total(table: Table, rows: Array, times: Array) -> Array:
    """The rows that have a date. Only the table's last may lack one."""
    if not (undated := np.isnat(times[rows])).any():
        return rows
    if rows[undated][0] != len(table) - 1:
        raise InputError(f"{table.where(rows[undated][0])}: there is a value but no date.")
    table.note("The last row has no date, and is left out as a total.")
    return rows[:-1]


def _unreadable(table: Table, column: str, rows: Array, times: Array, values: Array) -> str:
    """What is wrong with the latest unreadable cell of these rows, if there is one."""
    if not len(bad := rows[np.isinf(values[rows])]):
        return ""
    latest = bad[times[bad].argmax()]
    remark = table.why_unreadable(column, latest)
    if len(others := table.lines[bad[bad != latest]]):
        more = " and more" if len(others) > _MOST_LINES else ""
        remark += f" See also line {', line '.join(map(str, others[:_MOST_LINES]))}{more}."
    return remark


def _series_column(
    table: Table, candidates: list[str], times: Array, options: ReadOptions
) -> str | None:
    """The column that says which series a row of a long table belongs to."""
    if options.series_column:
        return table.column(options.series_column)
    seconds = times.view(np.int64)
    repeats = not ((seconds[1:] > seconds[:-1]).all() or (seconds[1:] < seconds[:-1]).all())
    if repeats:
        when, distinct = pd.factorize(seconds)
        repeats = bool(len(distinct) < 0.8 * np.count_nonzero(~np.isnat(times)))
    known = {word(column): column for column in candidates}
    named = [known[w] for w in SYMBOL_WORDS if w in known]
    if repeats:
        named += [known[w] for w in _WEAK_SYMBOL_WORDS if w in known]
    texts = [column for column in candidates if repeats and not table.holds_numbers(column)]
    for column in named + texts:
        numeric = table.holds_numbers(column)
        if table.is_empty(column) or (numeric and table.holds_fractions(column)):
            continue  # prices, under a ticker that reads like a word
        symbols, which = table.labels(column)
        if len(symbols) == 1:
            fits = column in named and not repeats
        elif len(symbols) == len(which) and word(column) not in SYMBOL_WORDS:
            fits = repeats and len(distinct) == 1  # or else it numbers the trades
        elif repeats:
            pairs = _count_distinct(when * len(symbols) + which)
            fits = pairs > (1.2 * len(distinct) if column in named else 0.9 * len(when))
        else:
            fits = not numeric
        if fits:
            table.note(
                Inferred(
                    f"{column!r} says which series a row belongs to (`series_column`).",
                    series_column=column,
                )
            )
            return column
    return None


def _count_distinct(keys: Array) -> int:
    if (size := keys.max() + 1) > 20 * len(keys):
        return len(pd.unique(keys))
    seen = np.zeros(size, bool)
    seen[keys] = True
    return int(np.count_nonzero(seen))


def _rows_by_series(table: Table, column: str) -> dict[str, Array]:
    symbols, which = table.labels(column)
    limits.require_within(limits.SERIES, len(symbols), "series", table.name)
    order = np.argsort(which.astype(np.min_scalar_type(len(symbols))), kind="stable")  # by radix
    edges = pairwise([0, *np.bincount(which).cumsum().tolist()])
    groups = {symbol: order[a:b] for symbol, (a, b) in zip(symbols, edges, strict=True)}
    if "" in groups:
        raise InputError(f"{table.where(groups[''][0])}: {column!r} does not name the series.")
    return groups


def _upright(table: Table, options: ReadOptions) -> Table:
    """A table with a row for each series and a column for each date, turned."""
    last = table.columns[-3:]
    if len(table.columns) < 4 or not all(map(dates.split_date, last)):
        return table
    days = [column for column in table.columns if dates.split_date(column)]
    first = table.columns[0]
    # Futures are headed Mar 24, Jun 24, beside a column of dates.
    numbered = table.holds_numbers(first) and word(first) not in SYMBOL_WORDS
    if first in days or numbered or table.holds_dates(first):
        return table
    names = table.text(first).tolist()
    if options.series_column:
        raise InputError(f"{table.name} has its dates across the top: leave out `series_column`.")
    values = np.array([table.numbers(day) for day in days]).T
    cells = [Text.of(np.array(days, dtype=object)), *values]
    turned = Table(
        table.name, ["date", *names], cells, np.ones(len(days), int), options, title=table.title
    )
    turned.inferred += [*table.inferred, "Each row is a series, with the dates across the top."]
    return turned
