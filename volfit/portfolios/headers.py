"""What the headers of a table of holdings mean, in the words of brokers and custodians."""

import re
from functools import lru_cache

from volfit.ingest.reading.vocabulary import word
from volfit.portfolios.currencies import CODES
from volfit.portfolios.terms import SENSITIVITIES

_MARKET_VALUES = (
    "marketvalue mv mktval mktvalue marketval currentvalue currentmarketvalue positionvalue "
    "totalmarketvalue totalvalue endingvalue endingmarketvalue fairvalue valuation marktwert "
    "kurswert wert value valorisation valordemercado"
)
# Best first, and as `word` spells a header.
NAMES = {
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
    "coupon_type": "coupontype ratetype interesttype",
    "counter": "countercurrency counterccy contracurrency contraccy quotecurrency quoteccy "
    "sellcurrency sellccy soldcurrency against",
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
    name: (role, rank) for role, names in NAMES.items() for rank, name in enumerate(names.split())
}
SIZES = ("amount", "quantity", "notional", "face", *SENSITIVITIES)
_SIGNS = {
    1: re.compile(r"long|l|buy|b|bought|bot|kauf|(buy|bought) to (open|close|cover)", re.I),
    -1: re.compile(r"short( sell)?|ss?|sld|verkauf|(sell|sold)( short| to open| to close)?", re.I),
}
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


def scale_of(header: str) -> float:
    """1,000 for `Market Value ($000s)`."""
    text = header.replace("_", " ")
    return next((s for s, said in _SCALES.items() if re.search(rf"\b({said})\b", text, re.I)), 1.0)


def currency_of(header: str, base: str | None) -> str | None:
    """That a column of money says it is in."""
    words = re.findall(r"[A-Z]+", header.upper())
    return next((w for w in words if w in CODES), base if "BASE" in words else None)
