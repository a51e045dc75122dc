"""Which columns are series, what they are called, and what their headers say they hold."""

from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from volfit.errors import SettingError, listing
from volfit.ingest.reading import vocabulary as words
from volfit.ingest.reading.table import Table, lookup_key
from volfit.ingest.reading.vocabulary import JOINER, split_header
from volfit.options.reading import RETURN_KINDS, ReadOptions

_GENERIC = ("value", "values", "obsvalue", "rate", "level", "index")
_BAR = {"open": words.OPENS, "high": words.HIGHS, "low": words.LOWS}


@dataclass(frozen=True)
class Choice:
    column: str
    name: str  # "" for a quote file's one series, which only the file names
    kind: str | None
    generic: bool  # the header would be the same for any series
    asked_as: str | None = None  # the entry of `columns` that it answers
    in_long_table: bool = False
    realised: str | None = None  # the column of its ready-made variances
    beside: str | None = None  # the column of returns that an unadjusted price was preferred to

    @property
    def adjusted(self) -> bool:
        return split_header(self.column)[1] == words.ADJUSTED_CLOSE


OwnedFields = dict[str, dict[str, str]]  # each owner's columns, by field


def fields_of(columns: list[str]) -> OwnedFields:
    fields: OwnedFields = defaultdict(dict)
    for column in columns:
        owner, field = split_header(column)
        if field:
            fields[owner].setdefault(field, column)
    return fields


def unnamed_bar(table: Table, candidates: list[str]) -> dict[str, str]:
    """Without a header: the first four numbers, if they behave as open, high, low and close."""
    if not table.unnamed.issuperset(candidates) or len(table) < 5:
        return {}
    columns = list(islice(filter(table.holds_numbers, candidates), 4))
    if len(columns) < 4:
        return {}
    opens, highs, lows, closes = map(table.numbers_or_infinity, columns)
    inside = (highs >= np.maximum(opens, closes)) & (lows <= np.minimum(opens, closes))
    # Four series may keep that order by chance, but they lie further apart than a day's move.
    near = np.abs(np.diff(closes)) > (highs - lows)[1:] / 4
    is_bar = inside.mean() > 0.9 and near.mean() > 0.25
    return dict(zip((*_BAR, "close"), columns, strict=True)) if is_bar else {}


def bar_columns(column: str, fields: OwnedFields) -> tuple[dict[str, str], str]:
    """A close's open, high and low, and the close that those are on the same footing as."""
    owner, field = split_header(column)
    own = fields.get(owner, {})
    field = field or ("close" if own.get("close") == column else None)  # it has no header
    if field not in words.PRICE_FIELDS or len(own) < 3:
        return {}, column
    close = column
    if field == words.ADJUSTED_CLOSE:
        if {"adjhigh", "adjlow"} <= own.keys():
            return {key: own[f"adj{key}"] for key in _BAR if f"adj{key}" in own}, column
        close = next((own[plain] for plain in words.PRICE_FIELDS[1:] if plain in own), column)
    bar = {key: own[word] for key, names in _BAR.items() for word in own if word in names}
    return bar if {"high", "low"} <= bar.keys() else {}, close


def choose_columns(table: Table, candidates: list[str], options: ReadOptions) -> list[Choice]:
    """The series, each with the column of its realised variance if there is one."""
    if options.realised:
        owners = {table.column(options.realised): ""}
    else:
        asked = {table.find(name) for name in options.columns}
        found = {c: words.realised_owner(c) for c in candidates if c not in asked}
        owners = {column: owner for column, owner in found.items() if owner is not None}
    choices = _series(table, [c for c in candidates if c not in owners], options)
    measures = {lookup_key(owner): column for column, owner in reversed(owners.items())}
    if options.realised and len(choices) > 1:
        raise SettingError(
            f"realised is for one column of values, and {table.name} has several. Set `columns`, "
            "or head each column of variances with its series' name, as in SPY_rv."
        )
    # Among the names of other prices, RV is a ticker.
    is_sure = options.realised or options.kind in RETURN_KINDS
    if len(choices) == 1 and "" in measures and (is_sure or choices[0].generic):
        choices = [replace(choices[0], realised=measures[""])]
    elif measures:
        keys = (lookup_key(split_header(choice.column)[0]) for choice in choices)
        choices = [
            replace(choice, realised=measures.get(key) if key else None)
            for choice, key in zip(choices, keys, strict=True)
        ]
    if used := [choice.realised for choice in choices if choice.realised]:
        table.note(f"The realised variance is in {listing(used)} (`realised`).")
    elif owners:
        choices = _series(table, candidates, options)
    if not options.columns:
        _note_unread(table, [column for column in candidates if column not in used], choices)
    return choices


def _note_unread(table: Table, candidates: list[str], choices: list[Choice]) -> None:
    chosen = dict.fromkeys(choice.column for choice in choices)
    if left := [column for column in candidates if column not in chosen]:
        table.note(f"Read {listing(list(chosen))}, and not {listing(left)} (`columns`).")


def _series(table: Table, candidates: list[str], options: ReadOptions) -> list[Choice]:
    """The columns asked for; and the usual ones, where something asked for is not a column."""
    asked: list[Choice] = []
    fields = defaultdict(list)
    for column in candidates:
        if JOINER in column:
            fields[split_header(column)[1]].append(column)
    allowed = set(candidates)
    for name in options.columns:
        found = table.find(name)
        columns = [found] if found and found in allowed else fields[words.field_word(name)]
        asked += [_choice(table, column, asked_as=name) for column in columns]
    if asked and len({choice.asked_as for choice in asked}) == len(options.columns):
        return asked
    taken = {lookup_key(choice.name) for choice in asked}
    usual = _usual(table, [c for c in candidates if table.holds_numbers(c)], options.kind)
    return asked + [choice for choice in usual if lookup_key(choice.name) not in taken]


def _choice(
    table: Table, column: str, name: str | None = None, asked_as: str | None = None
) -> Choice:
    owner, field = split_header(column)
    if name is None:
        name = owner if JOINER in column else column
    if field in words.PRICE_FIELDS:
        kind: str | None = "price"
    else:
        kind = "level" if field in words.LEVEL_FIELDS else words.RETURN_FIELDS.get(field or "")
    generic = not owner or column in table.unnamed or words.word(column) in _GENERIC
    return Choice(column, name, kind, generic, asked_as)


def _usual(table: Table, columns: list[str], kind: str | None) -> list[Choice]:
    """One series for each owner's open, high, low and close, and one for each other column."""
    if bar := unnamed_bar(table, columns):
        table.note(f"{listing(list(bar.values()))} are taken as open, high, low and close.")
        return [Choice(bar["close"], bar["close"], "price", generic=True)]
    volumes = _volumes(columns)
    with_volume = {split_header(column)[0] for column in volumes} - {""}
    columns = [column for column in columns if column not in volumes] or columns
    groups: dict[str, dict[str, str | None]] = defaultdict(dict)
    for column in columns:
        owner, field = split_header(column)
        groups[owner if field else column][column] = field
    if observations := [c for c in columns if words.word(c) == "obsvalue"]:
        return [_choice(table, observations[0])]  # SDMX, whose other numbers are attributes
    bare = groups.get("", {})
    if _is_quote(set(bare.values())) and (best := _best(table, bare, kind, "")):
        return [best]
    others = [c for c in columns if c not in bare]
    if bare and not all(map(table.is_empty, others)):
        # Among other names, LOW and NAV are tickers.
        del groups[""]
        groups |= {column: {column: None} for column in bare}
    elif bare:
        groups = {"": bare}
    choices = {}
    for owner, fields in groups.items():
        if (len(fields) > 1 or owner in with_volume) and (
            best := _best(table, fields, kind, owner)
        ):
            choices[best.column] = best
        else:
            choices |= {c: _choice(table, c, name=c if len(fields) > 1 else None) for c in fields}
    return [choices[column] for column in columns if column in choices]


def _volumes(columns: list[str]) -> set[str]:
    """The volumes and dividends. With no price beside it, High Dividend is a fund."""
    split = {column: split_header(column) for column in columns}
    priced = {owner for owner, field in split.values() if field in words.PRICE_FIELDS}
    return {
        column
        for column, (owner, field) in split.items()
        if field in words.VOLUMES
        or (field in words.DIVIDENDS and (not owner or {owner, ""} & priced))
    }


def _is_quote(fields: set[str | None]) -> bool:
    """Whether these are one security's fields, beyond what tickers could spell by chance."""
    closes = fields & set(words.PRICE_FIELDS) - {"nav", "last"}
    if (words.ADJUSTED_CLOSE in closes and len(closes) > 1) or {"prc", "ret"} <= fields:
        return True
    return bool((fields & words.HIGHS and fields & words.LOWS) or (fields & words.OPENS and closes))


def _best(
    table: Table, fields: dict[str, str | None], kind: str | None, name: str
) -> Choice | None:
    returns = sorted(words.RETURN_FIELDS, key=lambda field: words.RETURN_FIELDS[field] != kind)
    if kind in RETURN_KINDS:
        ranking = [*returns, "change", *words.PRICE_FIELDS]
    elif kind == "level":
        ranking = [*words.LEVEL_FIELDS, *words.PRICE_FIELDS]
    else:
        ranking = [*words.PRICE_FIELDS, *returns]
    # CRSP's prices are never adjusted, and its returns are simple.
    is_crsp = not kind and {"prc", "ret"} <= set(fields.values())
    ranking = ["ret", *ranking] if is_crsp else ranking
    ranked = {c: ranking.index(field) for c, field in fields.items() if field and field in ranking}
    if not ranked:
        return None
    best = _choice(table, min(ranked, key=lambda c: (table.is_empty(c), ranked[c])), name)
    if is_crsp and fields[best.column] == "ret":
        return replace(best, kind="simple_return")
    if not kind and best.kind == "price" and not best.adjusted:
        return replace(best, beside=next((c for c in ranked if fields[c] in returns), None))
    return best
