"""A future's prices beside a column of contracts. The gap from one to the next is no return.

A roll day's return is that of one contract which the table quotes on both days: the new one if it
can be, or else the old one. Without either, the day has no return.
"""

import re
from dataclasses import replace
from zlib import crc32

import numpy as np
import pandas as pd

from volfit.arrays import Array
from volfit.errors import listing
from volfit.ingest.reading.dates import Note
from volfit.ingest.reading.numbers import is_missing
from volfit.ingest.reading.table import Table
from volfit.ingest.reading.vocabulary import split_header, word
from volfit.ingest.series.quotes import Quotes

ROLL = "roll_from", "roll_to"  # in `Quotes.extras`: NaN without a roll, infinite if not quoted
_KEY = "contract"  # begins the keys of a bar from which those are made
_HEADER = re.compile(
    r"(?P<before>.*?)(contract(month|code|id|name|symbol|expiry)?|deliverymonth|kontrakt"
    r"|(expiry|expiration)(date|month)?|lasttrad(e|ing)(date|day)?)(?P<after>\d*)"
)


def contract_columns(table: Table, named: str | None) -> dict[str, str]:
    """Each with the letters of its header that say whose it is."""
    if named:
        return {table.column(named): ""}
    return {
        column: found["before"] + found["after"]
        for column in table.columns
        if (found := _HEADER.fullmatch(word(column)))
        and 2 * len(table.labels(column)[0]) <= len(table)
        and not (table.holds_numbers(column) and table.holds_fractions(column))
    }


def marks(
    table: Table, contracts: dict[str, str], prices: list[str]
) -> dict[str, dict[str, Array]]:
    """For each column of prices that has contracts: those, and the other columns with theirs."""
    paired = {}
    for price in prices if contracts else ():
        owners = word(price), word(split_header(price)[0]), re.sub(r"\D", "", price)
        own = (column for owner in owners for column in contracts if contracts[column] == owner)
        if column := next(own, None):
            paired[price] = column
    codes = {column: _codes(table, column) for column in contracts}
    for column in filter(table.is_empty, codes):  # its contracts are unknown, but roll with others
        codes[column] = -next((codes[c] for c in codes if not table.is_empty(c)), codes[column])
    if not paired and len(contracts) == 1:
        table.note(f"{next(iter(contracts))!r} marks the rolls (`contract_column`).")
        return {price: {_KEY: next(iter(codes.values()))} for price in prices}
    if others := [price for price in prices if contracts and price not in paired]:
        table.note(f"No column of contracts is headed for {listing(others)}, so no roll is marked.")
    quoted = {}
    for number, (price, column) in enumerate(paired.items()):
        table.note(f"{column!r} marks the rolls of {price!r} (`contract_column`).")
        quoted[f"{_KEY} {number}"] = codes[column]
        quoted[f"{_KEY} {number} price"] = table.numbers_or_infinity(price)
    return {price: {_KEY: codes[column], **quoted} for price, column in paired.items()}


def _codes(table: Table, column: str) -> Array:
    """A number for each contract, the same in every file."""
    labels, of_row = table.labels(column)
    codes = [np.nan if is_missing(c) else crc32(c.removesuffix(".0").encode()) for c in labels]
    return np.array(codes, float)[of_row]


def is_mark(key: str) -> bool:
    return key.startswith(_KEY)


def with_rolls(quotes: Quotes, bar: dict[str, Array], note: Note) -> Quotes:
    """With the extras of `ROLL`, from its marks."""
    values, own = quotes.values, pd.Series(bar[_KEY]).ffill().bfill().fillna(0).to_numpy()
    if not (days := np.flatnonzero(np.diff(own)) + 1).size:
        return quotes
    ends = np.full((2, values.size), np.nan)
    ends[:, days] = np.inf
    others = [(bar[key.removesuffix(" price")], bar[key]) for key in bar if key.endswith(" price")]
    for contracts, prices in others:
        old = days[(contracts[days] == own[days - 1]) & np.isfinite(prices[days])]
        ends[:, old] = values[old - 1], prices[old]
    for contracts, prices in others:
        new = days[(contracts[days - 1] == own[days]) & np.isfinite(prices[days - 1])]
        ends[:, new] = prices[new - 1], values[new]
    if np.isinf(ends).any():
        note("A roll day has no return where no contract is quoted on both it and the day before.")
    extras = dict(quotes.extras) | dict(zip(ROLL, ends, strict=True))
    if "realised" in extras:  # it spans the gap too
        extras["realised"] = np.where(np.isnan(ends[0]), extras["realised"], np.nan)
    return replace(quotes, extras=extras)


def across_rolls(quotes: Quotes, starts: Array, days: Array, returns: Array) -> tuple[Array, Array]:
    """The returns without the gaps, and the places of those that are not known."""
    if ROLL[0] not in quotes.extras:
        return returns, np.empty(0, int)
    ends = np.array([quotes.extras[key] for key in ROLL])
    rows = np.flatnonzero(~np.isnan(ends[0]))
    places = days.searchsorted(quotes.days[rows])
    rows, places = rows[places < days.size], places[places < days.size]
    with np.errstate(all="ignore"):
        moves = quotes.returns_between(ends[:, rows].T.ravel())[::2]
    is_one_day = (starts[places] == quotes.days[rows - 1]) & (days[places] == quotes.days[rows])
    is_known, returns = is_one_day & np.isfinite(moves), returns.copy()
    returns[places] = np.where(is_known, moves, 0.0)
    return returns, places[~is_known]
