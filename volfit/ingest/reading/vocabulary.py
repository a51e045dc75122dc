"""What column headers mean, in the words that vendors use."""

import re
import unicodedata
from functools import lru_cache

JOINER = " | "  # between the rows of a header that has several


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


_DATE_WORDS = _set(
    "date dates datum fecha data datetime timestamp time day period timeperiod month week "
    "tradedate tradingdate tradingday pricedate quotedate observationdate businessdate navdate "
    "asof asofdate valuedate effectivedate caldt dlycaldt datadate dt ts unix unixtime epoch "
    "opentime yyyymmdd tag handelstag jour 日期 交易日期 日付 基準日 年月日 일자 날짜 дата"
)
# Most specific first: a long table may have several.
SYMBOL_WORDS = (
    *("permno", "ticker", "symbol", "tic", "ric", "isin", "cusip", "sedol", "gvkey", "secid"),
    *("security", "instrument", "series", "seriesid", "asset", "pair", "variable"),
)
ADJUSTED_CLOSE = "adjclose"  # stands for any price that a header calls adjusted
# Best first: a quote file's series is the first of these that it has.
PRICE_FIELDS = (
    *(ADJUSTED_CLOSE, "close"),
    *("closelast", "closeprice", "closingprice", "closing", "pxlast", "pxclose", "settle"),
    *("settlement", "settlementprice", "pxsettle", "last", "lastprice", "price", "prices", "prc"),
    *("prccd", "nav", "schlusskurs", "schluss", "zuletzt", "kurs", "cloture", "dernier", "cours"),
    *("cierre", "ultimo", "chiusura", "fechamento", "slotkoers", "zamkniecie"),
    *("收盘", "收盘价", "收盤", "收盤價", "終値", "종가"),
)
RETURN_FIELDS = {
    **dict.fromkeys(("logreturn", "logreturns", "logret"), "log_return"),
    **dict.fromkeys(("simplereturn", "simplereturns", "simpleret"), "simple_return"),
    **dict.fromkeys(("ret", "return", "returns", "dailyreturn"), None),  # log or simple?
}
LEVEL_FIELDS = ("yield", "spread")
HIGHS = _set(
    "high highprice pxhigh hoch tageshoch hochstkurs haut plushaut maximo maxima massimo "
    "najwyzszy 最高 最高价 最高價 高値 고가"
)
LOWS = _set(
    "low lowprice pxlow tief tagestief tiefstkurs bas plusbas minimo minima najnizszy "
    "最低 最低价 最低價 安値 저가"
)
VOLUMES = _set(
    "volume volumen pxvolume adjvolume turnover umsatz stuck wolumen openinterest openint "
    "stocksplits capitalgains marketcap 成交量 成交额 成交股數 出来高 거래량"
)
DIVIDENDS = _set("dividend dividends")
OPENS = _set(
    "open openprice pxopen eroffnung erster ouverture apertura abertura abrir otwarcie "
    "开盘 开盘价 開盤 開盤價 始値 시가"
)
_OTHER_FIELDS = _set("adjopen adjhigh adjlow prevclose previousclose vol change chg bid ask vwap")
_FIELDS = {*PRICE_FIELDS, *RETURN_FIELDS, *_OTHER_FIELDS} | HIGHS | LOWS | OPENS
_FIELDS |= VOLUMES | DIVIDENDS
_REALISED = re.compile(
    r"(?:(.+?)[\W_]+)??(?:r[vk][\W_]?\d*(?:min)?|reali[sz]ed[\W_]?(?:var|variance|kernel))", re.I
)
_ADJUSTED = re.compile(
    r"(splits?|div(idend)?s?|and)*(?<!un)(?<!non)(?<!not)"
    r"(adj(usted)?|ajustee?|ajustad[ao]|aggiustat[ao]|bereinigt(er)?"
    r"|angepasst(er)?|調整後|[前后]?复权)"
)
_DECORATION = re.compile(r"^\d+[a-z]?\. |(?<=\w) ?[(\[][^()\[\]]*[)\]]$")  # "4. close (USD)"
_WORD = re.compile(r"[^\W_]+")


@lru_cache(maxsize=32_768)
def word(header: str) -> str:
    """A header without its case, accents, punctuation or unit."""
    return _letters(_DECORATION.sub("", header.strip()))


def _letters(text: str) -> str:
    letters = "".join(_WORD.findall(unicodedata.normalize("NFKD", text.casefold())))
    return unicodedata.normalize("NFC", letters)  # Korean syllables, put together again


@lru_cache(maxsize=32_768)
def field_word(header: str) -> str:
    """As `word`, but the same for Adj Close, Close (adjusted), Cierre ajustado and their like."""
    for spelling in (word(header), _letters(header)):
        price, adjusted = _ADJUSTED.subn("", spelling)
        if adjusted and (price in PRICE_FIELDS or spelling == "adjusted"):
            return ADJUSTED_CLOSE
    return word(header)


def realised_owner(header: str) -> str | None:
    """Whose realised variance a column is: "SPY" for SPY_rv, "" for rv5, None if it is none."""
    found = _REALISED.fullmatch(_DECORATION.sub("", header.strip()))
    return found and (found[1] or "")


def is_date_word(header: str) -> bool:
    return word(header) in _DATE_WORDS


def is_field(header: str) -> bool:
    return field_word(header) in _FIELDS


@lru_cache(maxsize=32_768)
def split_header(header: str) -> tuple[str, str | None]:
    """Whose column it is and which field: ("AAPL", "adjclose") for AAPL.Adj.Close.

    A bare field has the owner "", and a header that names no field is all owner.
    """
    if is_field(header) or word(header) in LEVEL_FIELDS:
        return "", field_word(header)
    words = list(_WORD.finditer(header))
    for size in range(min(3, len(words) - 1), 0, -1):
        tail, head = words[-size].start(), words[size - 1].end()
        for field, owner in ((header[tail:], header[:tail]), (header[:head], header[head:])):
            if is_field(field):
                return owner.strip(" |._-:,()'"), field_word(field)
    return header, None
