"""Which column of a table of holdings plays which role, and which ones must be asked about."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from volfit.config.positions import PositionSource
from volfit.errors import InputError, listing
from volfit.ingest import Table
from volfit.ingest.reading.numbers import is_missing
from volfit.ingest.reading.vocabulary import word
from volfit.pipeline.books.statements.universe import Universe
from volfit.portfolios.currencies import CODES

_MARKET_VALUES = (
    "marketvalue mv mktval mktvalue marketval currentvalue currentmarketvalue positionvalue "
    "totalmarketvalue totalvalue endingvalue endingmarketvalue fairvalue valuation marktwert "
    "kurswert wert value valorisation valordemercado"
)
# Best first, and as `word` spells a header.
_NAMES = {
    "date": "positiondate holdingsdate holdingdate asof asofdate businessdate cob cobdate "
    "valuationdate reportdate statementdate snapshotdate stichtag",
    "book": "book bookname portfolio desk",
    "series": "series ticker symbol tickersymbol stockticker holdingticker issuerticker "
    "symbolcusip instrument security asset securityid instrumentid identifier ric bloombergticker "
    "code epic isin cusip sedol wkn name securityname instrumentname holding investment product",
    "underlying": "underlying underlyingsymbol underlyingticker underlier curve",
    "amount": f"amount {_MARKET_VALUES} exposure netexposure betrag montant",
    "notional": "notional notionalvalue notionalamount notionalexposure",
    "face": "face facevalue faceamount currentface par parvalue paramount nominal nominalvalue",
    "quantity": "quantity qty menge units shares contracts sharesheld unitsheld quantityheld "
    "netquantity numberofshares noofshares numberofunits sharequantity "
    "sharespar sharesparvalue lots stuck stucke stuckzahl anzahl quantite cantidad aantal",
    "currency": "currency ccy curr currencycode currencyprimary localcurrency localccy "
    "tradingcurrency wahrung devise divisa",
    "multiplier": "multiplier mult contractsize contractmultiplier pointvalue",
    "side": "side direction longshort buysell ls bs longshortindicator buysellindicator action",
    "right": "putcall callput optiontype right cp pc",
    "type": "type instrumenttype securitytype sectype producttype",
    "class": "assetclass assettype assetcategory",
    "detail": "levelofdetail datadiscriminator",
    "maturity": "maturity maturitydate expiry expirydate expiration expirationdate expdate",
    "strike": "strike strikeprice exerciseprice forwardrate",
    "coupon": "coupon couponrate cpn",
    "frequency": "frequency couponfrequency freq",
    "price": "price lastprice marketprice markprice currentprice closeprice closingprice "
    "shareprice cleanprice last mark kurs",
    "implied": "implied impliedvol impliedvolatility iv",
    "dividend": "dividend dividendyield",
    "duration": "duration modifiedduration modduration effectiveduration",
    "value": "",  # a market value beside an `amount`
    "dv01": "dv01 pv01 bpv pvbp",
    **{greek: greek for greek in ("delta", "gamma", "vega")},
}
_ROLES = {
    name: (role, rank) for role, names in _NAMES.items() for rank, name in enumerate(names.split())
}
SENSITIVITIES = ("dv01", "delta", "gamma", "vega")
SIZES = ("amount", "quantity", "notional", "face", *SENSITIVITIES)
_SIGNS = {
    1: re.compile(r"long|l|buy|b|bought|bot|kauf|(buy|bought) to (open|close|cover)", re.I),
    -1: re.compile(r"short( sell)?|ss?|sld|verkauf|(sell|sold)( short| to open| to close)?", re.I),
}
# Each changes what a row's size means, in a way that no role here covers.
_UNPLACED = re.compile(
    r"(short|long)(quantity|qty|shares|position|amount|value|marketvalue|mv)?|(is|pool)?factor"
    r"|(quantity|qty|shares)(short|long)|isshort|sign|drcr|debitcredit|payreceive|payrec|leverage"
    r"|lotsize|scale|barrier|cs01|transactiontype|transcode|activity|proceeds|datesold"
)
_VIEWS = ("basis", "scenario", "version", "snapshot")  # each may repeat all the holdings
_NOT_HELD = {"closed", "cancelled", "canceled", "sold", "expired", "matured", "void", "rejected"}
_HOLDING_PERIOD = re.compile(r"term|period|gain|duration|horizon|maturity|size|tenor")
_SCALES = {
    1e3: r"['\u2019]?000s?|k|thousands?|tsd",
    1e6: r"m|mm|mn|mio|millions?",
    1e9: r"bn|billions?",
}
_QUALIFIER = re.compile(
    rf"\b({'|'.join([*CODES, *_SCALES.values()])}|in|local|lcl|base|ccy|currency)\b", re.I
)


@lru_cache(maxsize=4096)
def role_of(header: str) -> tuple[str, int]:
    """With its rank among that role's names. `Base Market Value (USD)` is a market value."""
    bare = _QUALIFIER.sub("", header.replace("_", " "))
    role, rank = _ROLES.get(word(header)) or _ROLES.get(word(bare)) or ("", 0)
    if word(header) in ("position", "pos", "netposition", "positionsize"):
        return "position", 0  # of units or of money
    return ("", 0) if role in SIZES and "%" in header else (role, rank)


def is_market_value(header: str) -> bool:
    """Unlike an `amount`, which for a bond or a forward is its face value."""
    role, rank = role_of(header)
    return role == "amount" and 0 < rank <= len(_MARKET_VALUES.split())


def sign_of(side: str) -> int:
    """0 for a word that is no side."""
    return next((sign for sign, said in _SIGNS.items() if said.fullmatch(side)), 0)


def roles_in(row: Sequence[str], source: PositionSource) -> set[str]:
    """That a line's cells would play, if it were a header."""
    given = {word(name): role for role, name in source.named_columns().items()}
    return {given.get(word(cell)) or role_of(cell)[0] for cell in row if len(cell) < 200} - {""}


def scale_of(header: str) -> float:
    """1,000 for `Market Value ($000s)`."""
    text = header.replace("_", " ")
    return next((s for s, said in _SCALES.items() if re.search(rf"\b({said})\b", text, re.I)), 1.0)


def currency_of(header: str, base: str | None) -> str | None:
    """That a column of money says it is in."""
    words = re.findall(r"[A-Z]+", header.upper())
    return next((w for w in words if w in CODES), base if "BASE" in words else None)


def columns_of(table: Table, source: PositionSource, universe: Universe) -> dict[str, str]:
    """By role. The column of dates is here only if it is named, or its header leaves no doubt."""
    found = {role: table.column(name) for role, name in source.named_columns().items()}
    free = unused(table, source, found.values())
    rivals: dict[str, list[str]] = {}
    for column in sorted(free, key=lambda column: role_of(column)[1]):
        rivals.setdefault(role_of(column)[0], []).append(column)
    for role in _NAMES.keys() & rivals.keys() - found.keys():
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
    return {role: found[role] for role in _NAMES if role in found}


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
