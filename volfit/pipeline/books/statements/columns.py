"""Which column of a table of holdings plays which role, and which ones must be asked about."""

import re
from collections.abc import Iterable, Sequence

from volfit.config.positions import PositionSource
from volfit.errors import InputError, listing
from volfit.ingest import Table
from volfit.ingest.reading.numbers import is_missing
from volfit.ingest.reading.vocabulary import word
from volfit.pipeline.books.statements.universe import Universe
from volfit.portfolios.headers import NAMES, SIZES, currency_of, is_market_value, role_of, sign_of
from volfit.portfolios.terms import DECIMAL_COUPONS, look_like_decimals

# Each changes what a row's size means, in a way that no role here covers.
_UNPLACED = re.compile(
    r"(short|long)(quantity|qty|shares|position|amount|value|marketvalue|mv)?|(is|pool)?factor"
    r"|(quantity|qty|shares)(short|long)|isshort|sign|drcr|debitcredit|payreceive|payrec|leverage"
    r"|lotsize|scale|barrier|cs01|transactiontype|transcode|activity|proceeds|datesold"
)
_BY_TYPE = ("quantity", "maturity", "strike", "multiplier", "dv01")
_VIEWS = ("basis", "scenario", "version", "snapshot")  # each may repeat all the holdings
_NOT_HELD = {"closed", "cancelled", "canceled", "sold", "expired", "matured", "void", "rejected"}
_HOLDING_PERIOD = re.compile(r"term|period|gain|duration|horizon|maturity|size|tenor")


def roles_in(row: Sequence[str], source: PositionSource) -> set[str]:
    """That a line's cells would play, if it were a header."""
    given = {word(name): role for role, name in source.named_columns().items()}
    return {given.get(word(cell)) or role_of(cell)[0] for cell in row if len(cell) < 200} - {""}


def columns_of(table: Table, source: PositionSource, universe: Universe) -> dict[str, str]:
    """By role. The column of dates is here only if it is named, or its header leaves no doubt."""
    found = {role: table.column(name) for role, name in source.named_columns().items()}
    free = unused(table, source, found.values())
    rivals: dict[str, list[str]] = {}
    for column in sorted(free, key=lambda column: role_of(column)[1]):
        rivals.setdefault(role_of(column)[0], []).append(column)
    for role in NAMES.keys() & rivals.keys() - found.keys():
        found[role] = _best(table, role, rivals[role], source, universe)
    values = [c for c in rivals.get("amount", ()) if is_market_value(c) and table.holds_numbers(c)]
    if values and not is_market_value(found["amount"]):
        found["value"] = values[0]
    if "position" in rivals and _says_side(table, column := rivals["position"][0]):
        found.setdefault("side", column)
    elif "position" in rivals and "amount" in found:
        found.setdefault("quantity", column)
    if "type" in found and "side" not in found and _says_side(table, found["type"]):
        found["side"] = found.pop("type")
    if "series" not in found and "underlying" in found:
        found["series"] = found.pop("underlying")
    has = f"it has {listing(table.columns, 20)}"
    if "series" not in found:
        raise InputError(
            f"{table.name} has no column series; {has}. Rename one, or name it with "
            "`series_column`. If that is not the header, set `header_row`."
        )
    if not found.keys() & SIZES:
        raise InputError(
            f"{table.name} has no column amount or quantity; {has}. Name the one that holds money "
            "with `amount_column`, or the one that holds shares or contracts with "
            "`quantity_column`."
        )
    for column in unused(table, source, found.values()):
        _require_harmless(table, column, found, source)
    if not found.keys() & {"strike", "right"}:
        found.pop("dividend", None)
    if "coupon" in found:
        _require_percent(table, found["coupon"])
    return {role: found[role] for role in NAMES if role in found}


def alike(table: Table, source: PositionSource, columns: dict[str, str]) -> dict[str, list[str]]:
    """Each role's columns. A table may have a `maturity` for bonds and an `expiry` for options."""
    found = {role: [column] for role, column in columns.items()}
    for column in unused(table, source, columns.values()):
        role = role_of(column)[0]
        if role in _BY_TYPE and role in found and role not in source.named_columns():
            found[role] += [column] * (not table.is_empty(column))
    return found


def unused(table: Table, source: PositionSource, used: Iterable[str]) -> list[str]:
    """The columns that have no role, and that the source does not say to ignore."""
    taken = {*used, *map(table.find, source.ignore_columns or ())}
    return [column for column in table.columns if column not in taken]


def _cells(table: Table, column: str) -> set[str]:
    return {cell.casefold() for cell in table.labels(column)[0] if not is_missing(cell)}


def _says_side(table: Table, column: str) -> bool:
    return bool(cells := _cells(table, column)) and all(map(sign_of, cells))


def _best(
    table: Table, role: str, columns: list[str], source: PositionSource, universe: Universe
) -> str:
    if role == "series":  # of a ticker, an ISIN and a name, the one that the data goes by
        known = source.rename or {}
        return max(
            columns, key=lambda c: sum(n in universe or n in known for n in table.labels(c)[0])
        )
    columns = [column for column in columns if not table.is_empty(column)] or columns
    if role in SIZES:
        columns = [column for column in columns if table.holds_numbers(column)] or columns
    tied = [column for column in columns if role_of(column)[1] == role_of(columns[0])[1]]
    # A value in the series' own currency needs no rate, and a base currency is every row's.
    tied = [column for column in tied if not currency_of(column, "base")] or tied
    tied = [column for column in tied if "local" in column.casefold()] or tied
    if len(tied) > 1 and any((table.text(c) != table.text(tied[0])).any() for c in tied):
        raise InputError(
            f"{table.name}: each of {listing(tied)} could be the {role}. List those that are not "
            "under `ignore_columns`."
        )
    return tied[0]


def _require_percent(table: Table, column: str) -> None:
    """A spreadsheet shows 4.25% and holds 0.0425."""
    if not table.is_percent(column) and look_like_decimals(table.numbers_or_infinity(column)):
        raise InputError(f"{table.name}: {DECIMAL_COUPONS}")


def _require_harmless(
    table: Table, column: str, found: dict[str, str], source: PositionSource
) -> None:
    """A column that could turn a row's sign, scale it or cancel it is never passed over."""
    name, cells = word(column), _cells(table, column)
    signs = [sign_of(cell) for cell in cells] if len(cells) < 20 else []
    if "side" not in found and -1 in signs and 2 * signs.count(0) <= len(signs):
        if not _HOLDING_PERIOD.search(name) and column not in map(table.find, source.tags):
            raise InputError(
                f"{table.name}: {column!r} reads like long or short. If it is, set `side_column`; "
                "if not, list it under `ignore_columns`."
            )
    elif name.endswith(("status", "state")):
        said = {cell.casefold() for cell in table.labels(column)[0]}
        if gone := sorted(cell for cell in said & _NOT_HELD if not source.skips(cell, column)):
            raise InputError(
                f"{table.name}: {column!r} has {listing(gone)}, and such rows may not be held. "
                "List those words under `skip`, or the column under `ignore_columns`."
            )
    elif _UNPLACED.fullmatch(name) or (name in _VIEWS and len(cells) > 1):
        neutral = r"0?[.,]?0*|n|no|false" if re.search("short|sign", name) else r"[01]([.,]0*)?"
        if not all(re.fullmatch(neutral, cell) for cell in cells):
            raise InputError(
                f"{table.name}: {column!r} could change what a row means, and volfit cannot place "
                "it. Give each position once, with its sign, and list the column under "
                "`ignore_columns`."
            )
