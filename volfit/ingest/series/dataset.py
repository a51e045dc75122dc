"""A source's series: gathered from its tables, named, and put in date order."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from datetime import date
from itertools import pairwise
from pathlib import PurePosixPath

import numpy as np
import pandas as pd

from volfit.arrays import Array
from volfit.errors import InputError, SettingError, listing, suggestion
from volfit.ingest import limits
from volfit.ingest.reading.dates import DAY, Note
from volfit.ingest.reading.sources import Source, name_of, read_tables
from volfit.ingest.reading.table import lookup_key
from volfit.ingest.series import closes, realised, rolls
from volfit.ingest.series.extraction import Piece, extract
from volfit.ingest.series.market import together
from volfit.ingest.series.quotes import Quotes, last_of
from volfit.ingest.series.units import divisors, kind_of
from volfit.options.reading import RETURN_KINDS, ReadOptions

_PERIOD = re.compile(r"[-_ ./]*(19|20)\d\d[-\d_qQ]*")  # in a file's name


@dataclass(frozen=True)
class Dataset:
    series: dict[str, Quotes]
    inferred: tuple[str, ...]

    @property
    def last_date(self) -> date | None:
        """The latest of any series; None without dates."""
        return last_of(quotes for quotes in self.series.values() if quotes.dated)

    @property
    def last_day(self) -> int | None:
        """The latest day number, where those stand in for dates."""
        return last_of(quotes for quotes in self.series.values() if not quotes.dated)


def load(source: Source, options: ReadOptions | None = None) -> Dataset:
    """Read a file, a glob of files or a query. A fault in one series does not raise here.

    Parameters
    ----------
    source : path or URL
    options : ReadOptions, optional

    Returns
    -------
    Dataset
        `.series` has each series' `Quotes` by name, and `.inferred` what the reader worked
        out.

    Examples
    --------
    >>> from volfit.ingest import ReadOptions, load
    >>> load("data/ecb_rates.csv", ReadOptions(kind="price")).series["USD"].kind
    'price'
    """
    dataset = gather(source, options or ReadOptions(), with_ranges=True)
    return replace(dataset, series=together(dataset.series))


def gather(source: Source, options: ReadOptions, with_ranges: bool) -> Dataset:
    """Each series by itself, and with its open, high and low only if those are wanted."""
    inferred: dict[str, None] = {}
    note = inferred.setdefault
    pieces: list[Piece] = []
    columns: dict[str, None] = {}
    tables, source = read_tables(source, options), name_of(source)
    for table in tables:
        pieces += extract(table, options, with_ranges)
        inferred |= dict.fromkeys(table.inferred)
        columns |= dict.fromkeys(table.columns)
    if len({piece.dated for piece in pieces}) > 1:
        undated = next(piece.file for piece in pieces if not piece.dated)
        raise InputError(f"{undated} has no dates, unlike the other files of {source}.")
    pieces = _named(pieces, note)
    known = list(dict.fromkeys([*(piece.name for piece in pieces), *columns]))
    pieces, absent = _wanted(pieces, options.columns)
    remarks = {
        name: f"{source} has no series {name!r}; it has {listing(known)}."
        + (suggestion(name, known) if i < 20 else "")
        for i, name in enumerate(absent)
    }
    if not pieces:
        raise InputError(remarks[absent[0]])
    if options.name:
        names = {piece.name for piece in pieces if not piece.choice.generic}
        if len(names) > 1 or len({piece.file for piece in pieces}) < len(pieces):
            raise SettingError(f"name is for one series, and {source} has several. Set `columns`.")
        pieces = [piece._replace(name=options.name) for piece in pieces]

    kind = kind_of(pieces, options, note)
    parts: dict[str, list[Piece]] = defaultdict(list)
    for piece, divisor in zip(pieces, divisors(pieces, kind, options, note), strict=True):
        parts[piece.name].append(
            piece if divisor == 1 else piece._replace(values=piece.values / divisor)
        )
    limits.require_within(limits.SERIES, len(parts), "series", str(source))
    limits.require_short(max(map(str, parts), key=len), f"In {source}, the series' name")
    shared: dict[int, Array] = {}
    series = {name: _quotes(name, kind, part, shared, note) for name, part in parts.items()}
    nothing = next(iter(series.values())).dates[:0]
    series |= {name: Quotes(name, kind, nothing, np.empty(0), remarks[name]) for name in absent}
    return Dataset(series, tuple(inferred))


def _stem(file: str) -> str:
    return re.sub(r"(\.[A-Za-z]\w{1,6})(\.gz|\.zip)?$", "", file) or PurePosixPath(file).name


def _named(pieces: list[Piece], note: Note) -> list[Piece]:
    """Where a header such as Close does not say whose series it is, the file's name does."""
    several = len({piece.file for piece in pieces}) > 1
    anonymous = [p for p in pieces if not p.name or (several and p.choice.generic)]
    stems = {piece.file: _stem(piece.file) for piece in anonymous}
    # spx_2023.csv and spx_2024.csv continue each other; 0005.csv and 0700.csv do not.
    periods: dict[str, list[Piece]] = defaultdict(list)
    for piece in anonymous:
        periods[_PERIOD.sub("", stems[piece.file], count=1)].append(piece)
    for name, group in periods.items():
        if len(group) == 1:
            continue
        spans = sorted({(p.times.min(), p.times.max()) for p in group if len(p.times)})
        if len(spans) > 1 and all(a[1] <= b[0] for a, b in pairwise(spans)):
            note("Files that continue each other are joined into one series.")
            stems |= {piece.file: name or piece.choice.column for piece in group}
    per_file = Counter(piece.file for piece in anonymous)
    renamed = {
        id(p): stems[p.file] + (f" {p.choice.column}" if per_file[p.file] > 1 else "")
        for p in anonymous
    }
    return [p._replace(name=renamed[id(p)]) if id(p) in renamed else p for p in pieces]


def _wanted(pieces: list[Piece], asked: tuple[str, ...]) -> tuple[list[Piece], list[str]]:
    """The pieces that `columns` asks for, by column or by series, and the entries not found."""
    if not asked:
        return pieces, []
    as_columns = {piece.choice.asked_as for piece in pieces}
    as_series = {lookup_key(name): name for name in asked if name not in as_columns}
    rank = {name: i for i, name in enumerate(asked)}
    kept = []
    for piece in pieces:
        entry = as_series.get(lookup_key(piece.name))
        if not entry and not (piece.choice.in_long_table and as_series):
            entry = piece.choice.asked_as
        if entry:
            kept.append((rank[entry], piece))
    found = {lookup_key(piece.name) for _, piece in kept}
    kept.sort(key=lambda ranked: ranked[0])
    return [piece for _, piece in kept], [n for key, n in as_series.items() if key not in found]


def _quotes(
    name: str,
    kind: str,
    parts: list[Piece],
    shared: dict[int, Array],
    note: Note,
) -> Quotes:
    """`shared` keeps the days of each array of times, as a wide table's series have one."""
    first = parts[0]
    times, values, bar = first.times, first.values, first.bar
    if len(parts) > 1:
        times = np.concatenate([piece.times.view(np.int64) for piece in parts])
        values, bar = np.concatenate([piece.values for piece in parts]), _joined_bar(parts)
    if kind != "price":
        is_level = kind == "level"
        bar = {k: v for k, v in bar.items() if k == "realised" or (is_level and rolls.is_mark(k))}
    intraday = None
    if (days := shared.get(id(times))) is None:
        seconds, unsorted = times.view(np.int64), values
        days = seconds // DAY
        if not (days[1:] > days[:-1]).all():
            subject = f"{first.file}: {name!r}"
            days, values, bar, intraday = _daily(seconds, values, bar, kind, subject, note)
        days = days.view("M8[D]") if first.dated else days
        if len(parts) == 1 and values is unsorted:
            days.flags.writeable = False
            shared[id(times)] = days
    remark = next((piece.remark for piece in reversed(parts) if piece.remark), "")
    adjusted = all(piece.choice.adjusted for piece in parts)
    marks = {key: bar[key] for key in filter(rolls.is_mark, bar)}
    bar = {key: column for key, column in bar.items() if key not in marks}
    quotes = Quotes(name, kind, days, values, remark, bar, adjusted=adjusted)
    quotes = _measured(quotes, intraday, note) if bar or intraday else quotes
    return rolls.with_rolls(quotes, marks, note) if marks else quotes


def _daily(
    seconds: Array, values: Array, bar: dict[str, Array], kind: str, subject: str, note: Note
) -> tuple[Array, Array, dict[str, Array], tuple[Array, Array] | None]:
    """The days in order, each with its close and its bar; and any variances from its quotes."""
    order, ties_are_ordered = closes.in_time_order(seconds, note)
    seconds, values = seconds[order], values[order]
    bar = {key: column[order] for key, column in bar.items()}
    days, rows, variances = seconds // DAY, np.arange(seconds.size), None
    if closes.is_intraday(seconds):
        if kind in RETURN_KINDS:
            raise InputError(f"{subject} has several returns a day. Give prices, or daily returns.")
        note("There are several quotes a day, and each day's last is taken.")
        days = closes.trading_days(seconds, note)
        rows = closes.last_quotes(seconds, days, values, ties_are_ordered)
        variances = realised.from_quotes(seconds, days, values, bar.get("open"), kind)
    rows = rows[closes.once_each(days[rows], values[rows], subject, note)]
    return days[rows], values[rows], closes.daily_bar(bar, days, rows), variances


def _measured(quotes: Quotes, intraday: tuple[Array, Array] | None, note: Note) -> Quotes:
    """With the best realised variance that there is: the vendor's, the quotes' or the range's."""
    bar = dict(quotes.extras)
    if (given := bar.pop("realised", None)) is not None:
        returns = quotes.values
        if quotes.kind not in RETURN_KINDS:
            with np.errstate(all="ignore"):
                returns = np.diff(np.log(returns) if quotes.kind == "price" else returns)
        if divisor := realised.divisor_of(given, returns):
            if divisor > 1:
                note(realised.IN_PERCENT)
            return replace(quotes, extras=bar | {"realised": given / divisor})
        note(
            f"The realised variance of {quotes.name!r} is left out, as it is not the size of the "
            "squared returns. Give a day's variance, and not a volatility or a year's variance."
        )
    if intraday:
        note("Each day's realised variance is from its five-minute moves and its night.")
        days, variances = intraday
        bar["realised"] = pd.Series(variances, days).reindex(quotes.days).to_numpy()
    elif bar:
        bar["realised"] = realised.from_range(quotes.values, bar)
    return replace(quotes, extras=bar)


def _joined_bar(pieces: list[Piece]) -> dict[str, Array]:
    keys = dict.fromkeys(key for piece in pieces for key in piece.bar)
    return {
        key: np.concatenate(
            [p.bar[key] if key in p.bar else np.full(len(p.values), np.nan) for p in pieces]
        )
        for key in keys
    }
