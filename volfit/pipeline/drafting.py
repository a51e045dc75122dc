"""A config drafted from a desk's own files, with all that the reader worked out written down."""

import json
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from volfit.config.positions import PositionSource
from volfit.errors import InputError, SettingError
from volfit.ingest import Dataset, ReadOptions, load
from volfit.ingest.reading.inferred import settings_in
from volfit.ingest.reading.page import PageReader
from volfit.ingest.reading.sources import read_tables
from volfit.ingest.reading.vocabulary import PRICE_FIELDS, RETURN_FIELDS, word
from volfit.pipeline.books.feeds import Source, read_source
from volfit.pipeline.books.statements.sections import header_of
from volfit.pipeline.books.statements.universe import Universe
from volfit.portfolios.currencies import CODES, major_unit
from volfit.portfolios.headers import SIZES, currency_of, role_of
from volfit.portfolios.pairs import pair_of

_OF_HOLDINGS = re.compile(r"pos(ition|\b|_)|hold|portfolio|book|depot", re.I)
_OF_EVENTS = re.compile(r"earnings?|events?|announcement|bmo|beforeafter", re.I)
_OF_LEVELS = re.compile(r"yield|spread|curve|implied|(^|[\W_])\d+ ?(y|yr|m|mo)\b", re.I)
_TAGS = ("sector", "gicssector", "industry", "country", "location", "region", "strategy", "rating")
_GUESSED = "guessed from the numbers: price, log_return, simple_return, or level for yields"


@dataclass
class _Entry:
    settings: dict[str, Any]
    comments: dict[str, str] = field(default_factory=dict)

    def lines(self) -> Iterator[str]:
        for i, (key, value) in enumerate(self.settings.items()):
            comment = f"   # {self.comments[key]}" if key in self.comments else ""
            yield f"  {' ' if i else '-'} {key}: {_written(value)}{comment}"


def draft(
    files: Sequence[str], folder: Path, name: str, currency: str | None, options: ReadOptions
) -> str:
    """As YAML for a file in `folder`. The options are for the files of series."""
    how = {key: getattr(options, key) for key in ("decimal", "dayfirst", "encoding")}
    how = {key: value for key, value in how.items() if value is not None}
    headers = {file: _header(PositionSource(path=file, **how)) for file in files}
    held = [file for file in files if _has_holdings(file, headers[file])]
    calendars = [file for file in files if file not in held and _has_events(file, headers[file])]
    read = {file: _series(file, folder, options) for file in files if file not in held + calendars}
    if not read:
        raise SettingError("None of these files has prices or returns. Name one that does too.")
    series = {name: q for _, dataset in read.values() for name, q in dataset.series.items()}
    universe = Universe(currency, series, others=CODES)
    sources, asked = [], []
    for file in held:
        try:
            sources.append(read_source(PositionSource(path=file, **how), Path(), universe))
        except InputError:  # the config is where its question is answered
            asked.append(_Entry({"path": _path(file, folder), **how}))
    rows = [row for source in sources for row in _latest(source)]
    names = {row.series for row in rows}
    codes = {row.series: row.currency for row in rows if row.currency and row.series in series}
    currency = currency or _base(sources, [row.currency for row in rows if row.currency])
    sections: dict[str, list[_Entry]] = {"data": [], "fx": []}
    for entry, dataset in read.values():
        is_fx = currency and len(read) > 1 and not names & dataset.series.keys() - CODES
        sections["fx" if is_fx and _as_rates(entry, dataset) else "data"].append(entry)
    sections["positions"] = [_positions(source, folder, how) for source in sources] + asked
    sections["events"] = [_Entry({"path": _path(file, folder), **how}) for file in calendars]
    lines = [
        "# Written by `volfit init`. Paths are relative to this file.",
        f"name: {_written(name)}",
    ]
    if currency:
        lines.append(
            f"currency: {_written(currency)}   # of every figure, and of series without one"
        )
    for section, entries in sections.items():
        lines += [f"\n{section}:"] * bool(entries) + [line for e in entries for line in e.lines()]
    if foreign := {name: code for name, code in codes.items() if code != currency}:
        lines.append("\nseries:   # each one's currency, as the positions give it")
        lines += [f"  {_written(n)}: {{currency: {_written(c)}}}" for n, c in foreign.items()]
    hint = "" if calendars else "   # for single stocks, also give their earnings dates as `events`"
    return "\n".join([*lines, "", "model: {vol: auto}" + hint, "", "output: out", ""])


def _written(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_written, value))}]"
    is_plain = isinstance(value, str) and re.fullmatch(r"\w([\w./ -]*\w)?", value)
    return value if is_plain and value != "null" else json.dumps(value, ensure_ascii=False)


def _path(file: str, folder: Path) -> str:
    return file if Path(file).is_absolute() else Path(os.path.relpath(file, folder)).as_posix()


def _header(source: PositionSource) -> list[str]:
    return header_of(next(read_tables(source.label, source.read_options(), PageReader)), source)


def _has_holdings(file: str, header: list[str]) -> bool:
    """A long table of prices has symbols and numbers too, but those are prices or values."""
    roles = {role_of(name)[0] for name in header if word(name) != "value"}
    is_so_named = _OF_HOLDINGS.search(Path(file).name) and "price" not in Path(file).name
    return "series" in roles and bool(is_so_named or roles & {*SIZES, "position"})


def _has_events(file: str, header: list[str]) -> bool:
    """Its name or a header says so, and neither speaks of prices or returns."""
    names = [*re.split(r"[\W_]+", Path(file).stem.casefold()), *map(word, header)]
    has_quotes = {*names} & {*PRICE_FIELDS, *RETURN_FIELDS}
    return not has_quotes and any(map(_OF_EVENTS.match, names))


def _series(file: str, folder: Path, options: ReadOptions) -> tuple[_Entry, Dataset]:
    comments = {}
    try:
        dataset = load(file, options)
    except InputError:
        if options.kind:
            raise
        options = options.updated(kind=_kind(file, load(file, options.updated(kind="level"))))
        dataset, comments = load(file, options), {"kind": _GUESSED}
    given = {key: value for key, value in vars(options).items() if value not in (None, ())}
    kind = next(iter(dataset.series.values())).kind
    settings = {"path": _path(file, folder), "kind": kind}
    return _Entry(settings | settings_in(dataset.inferred) | given, comments), dataset


def _kind(file: str, dataset: Dataset) -> str:
    """Prices and levels stay near the day before's, and returns do not."""
    every = [q.values[np.isfinite(q.values)] for q in dataset.series.values()]
    every = [values for values in every if values.size > 2]
    said = " ".join([Path(file).name, *list(dataset.series)[:20]])
    if 2 * sum(np.diff(v).std() > v.std() and v.min() < 0 for v in every) > len(every):
        return "log_return" if "log" in said.casefold() else "simple_return"
    is_negative = 2 * sum(values.min() < 0 for values in every) > len(every)
    return "level" if is_negative or _OF_LEVELS.search(said) else "price"


def _as_rates(entry: _Entry, dataset: Dataset) -> bool:
    """Whether it is a table of exchange rates. If so, the entry becomes one for `fx`."""
    none = pd.Series([], dtype=float)
    if 2 * len(dataset.series.keys() & CODES) > len(dataset.series):
        per = next((code for code in ("EUR", "USD") if code not in dataset.series), "USD")
        entry.settings["per"], entry.comments["per"] = per, "guessed: rates are units per one of it"
    elif not all(pair_of(name, none, None) for name in dataset.series):
        return False
    del entry.settings["kind"]
    return True


def _latest(source: Source) -> list[Any]:
    days = [day for file in source.files for day in file.days if day]
    return source.on(max(days, default=date.min))[0]


def _base(sources: list[Source], codes: list[str]) -> str | None:
    """That a header gives the values in; or else that of most rows."""
    tables = [rows for source in sources for file in source.files for rows in file.tables]
    stated = [currency_of(c, None) for t in tables for c in t.table.columns if "alue" in c]
    counts = Counter(filter(None, stated)) or Counter(major_unit(code)[0] for code in codes)
    return next((code for code, _ in counts.most_common(1)), None)


def _positions(source: Source, folder: Path, how: dict[str, Any]) -> _Entry:
    settings = {"path": _path(source.settings.label, folder)} | settings_in(source.inferred) | how
    tables = [rows for file in source.files for rows in file.tables]
    # To name a size is also to vouch for it, which must not clear a question on a row.
    is_sound = all(row.status != "failed" for row in _latest(source))
    for role in "date", "book", "series", "side", *("amount", "quantity") * is_sound:
        first, *others = {rows.columns.get(role) for rows in tables}
        if first and not others and all(rows.table.find(first) for rows in tables):
            settings[f"{role}_column"] = first
    used = {column for rows in tables for column in rows.roles()}
    rest = {c: rows.table for rows in tables for c in rows.table.columns if c not in used}
    settings["tags"] = [column for column in rest if word(column) in _TAGS]
    settings["ignore_columns"] = [column for column in rest if rest[column].holds_dates(column)]
    return _Entry({key: value for key, value in settings.items() if value != []})
