"""What a row's words and symbol say of its instrument."""

import re
from contextlib import suppress
from datetime import date, datetime
from functools import lru_cache
from typing import Any

OPTIONS = ("call", "put")
_TYPES = {  # the first that matches
    "swaption": r"swaptions?",
    "call": r"calls?|^c$",
    "put": r"puts?|^p$",
    "option": r"options?|opt|fop",
    "future": r"futures?|fut",
    "forward": r"forwards?|fwd|ndf",
    "swap": r"swaps?|irs|cds|trs",
    "cfd": r"cfds?",
    "warrant": r"warrants?|war",
    "fund": r"etfs?|etp|etn|etc|funds?|fonds",
    "convertible": r"convertibles?",
    "frn": r"frn|floating|floaters?",
    "bond": r"bonds?|fixed income|treasury|treasuries|gilts?|notes?|anleihen?",
    "": r"equity|equities|stocks?|stk|shares?|common|ordinary|preferred|pfd|adrs?|gdrs?|reits?"
    r"|cs|eq|cash|money market|margin|spot|fx|currency|commodit\w+|index|crypto|aktien?"
    r"|long|short",
}
_NOT_A_TYPE = re.compile(r"cash (collateral )?(and|&)|covered call")
# An option with any other word in its type, such as digital or barrier, is not a plain one.
_OF_PLAIN_OPTIONS = re.compile(
    r"\b(calls?|puts?|c|p|options?|opt|fop|equity|equities|stocks?|index|etfs?|fx|currency"
    r"|commodity|futures?|listed|exchange|traded|otc|european|american|vanilla|plain|style|us|on"
    r"|contracts?|long|short|written|sold|bought|purchased|and)\b|\s"
)
_UNFIXED = re.compile(
    r"inflation|linke[dr]|\btips\b|float|variable|step|callable|putt?able|perpetual|amorti[sz]"
    r"|sinking|mortgage|backed|\b[ma]bs\b",
    re.I,
)
_SHORT = re.compile(r"\b(short|written|sold)\b(?![ -]?(term|duration|dated|maturity))", re.I)
_FREQUENCIES = {"annual": 1, "annually": 1, "a": 1, "semiannual": 2, "semiannually": 2, "sa": 2}
_FREQUENCIES |= {"s": 2, "semi": 2, "quarterly": 4, "q": 4, "monthly": 12, "m": 12}
_FREQUENCIES |= {"1y": 1, "12m": 1, "6m": 2, "3m": 4, "1m": 12}
_ROOT, _STRIKE, _RIGHT = r"(?P<root>[A-Z][A-Z.]{0,5})", r"(?P<strike>[\d.]+)", r"(?P<right>[CP])"
_OPTION_SYMBOLS = {
    "%y%m%d": re.compile(rf"[-+.]?{_ROOT} *(?P<day>\d{{6}}){_RIGHT}{_STRIKE}"),
    "%m/%d/%Y": re.compile(rf"{_ROOT} (?P<day>\d\d/\d\d/\d{{4}}) {_STRIKE} {_RIGHT}"),
    "%d%b%y": re.compile(rf"{_ROOT} (?P<day>\d\d[A-Z]{{3}}\d\d) {_STRIKE} {_RIGHT}"),
}
_ZERO_COUPON = "coupon", "bond"
LISTED_MULTIPLIER = 100.0  # of the American listed options that such symbols stand for


@lru_cache(maxsize=1024)
def _known(written: str) -> str | None:
    text = re.sub(r"[\W_]+", " ", written).casefold()
    if not text.strip() or _NOT_A_TYPE.search(written.casefold()):
        return ""
    if re.search(r"\bput call\b|\bcall put\b", text):
        return "option"
    kind = next((kind for kind, said in _TYPES.items() if re.search(rf"\b({said})\b", text)), None)
    is_exotic = kind in (*OPTIONS, "option") and _OF_PLAIN_OPTIONS.sub("", text)
    return written.casefold() if is_exotic or (kind == "bond" and is_unfixed(text)) else kind


def is_unfixed(words: str) -> bool:
    """Whether they speak of a bond whose payments are not known in advance."""
    return bool(_UNFIXED.search(words))


def is_bond(kind: str) -> bool:
    return kind in ("bond", "frn", "convertible") or is_unfixed(kind)


def says_short(written: str) -> bool:
    """Of a type or a class. A short fund is bought, and short-term paper is no sale."""
    return bool(_SHORT.search(written)) and _known(written) != "fund"


def type_of(written: str, right: str, *classes: str) -> str:
    """Blank for a plain holding. A type that is not known may be the user's own, and so stays.

    An asset class or a heading speaks only where it names an instrument.
    """
    if (kind := _known(written)) is None:
        return written.casefold()
    if kind == "fund":
        return ""
    kind = kind or next(filter(None, map(_known, classes)), "")
    if kind in ("", "option", "future") and (side := _known(right)) in OPTIONS:
        return str(side)
    return "" if kind == "fund" else kind


def needed(kind: str, terms: dict[str, Any]) -> dict[str, Any]:
    """Without what an export adds, for information or as a filler, to a row valued in full."""
    if kind not in ("future", "forward", "bond", *OPTIONS):
        return terms
    spare = {"dv01", "delta", "gamma", "vega"}
    spare |= {name for name, value in terms.items() if not value and (name, kind) != _ZERO_COUPON}
    if kind in ("bond", "forward") and terms.get("multiplier") == 1:
        spare.add("multiplier")
    if isinstance(terms.get("implied"), float) or (kind == "forward" and "strike" in terms):
        spare.add("price")
    return {name: value for name, value in terms.items() if name not in spare}


def frequency_of(written: str) -> int | None:
    if re.fullmatch(r"\d{1,2}([.,]0*)?", written):
        return int(float(written.replace(",", ".")))
    return _FREQUENCIES.get(re.sub(r"\W", "", written.casefold()))


def option_in(symbol: str) -> tuple[str, str, dict[str, Any]] | None:
    """The underlying, type and terms in a listed option's symbol, such as SPY 240621P00450000."""
    for spelling, pattern in _OPTION_SYMBOLS.items():
        if found := pattern.fullmatch(symbol):
            with suppress(ValueError):
                expiry: date = datetime.strptime(found["day"], spelling).date()
                strike = float(found["strike"])
                strike /= 1000 if re.fullmatch(r"\d{8}", found["strike"]) else 1
                kind = "call" if found["right"] == "C" else "put"
                return found["root"], kind, {"maturity": expiry, "strike": strike}
    return None
