"""What the rating agencies' symbols mean, and the order in which labels are shown."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence

from volfit.options.credit import label_key

DEFAULT_LABELS = ("D", "SD", "RD", "DD", "DDD", "Default", "Defaulted")
WITHDRAWN_LABELS = (
    *("NR", "N.R.", "N/R", "WR", "WD", "Withdrawn", "Not rated", "Unrated"),
    *("PIF", "Paid in full", "Paid off", "Repaid", "Matured"),
)

_GRADES = ("aaa", "aa", "a", "bbb baa", "bb ba", "b", "ccc caa ccc/c", "cc ca", "c")
_NOTCHES = {"+": -1, "1": -1, "": 0, "2": 0, "-": 1, "3": 1}
_RANKS = {
    symbol + notch: 3 * rank + step
    for rank, symbols in enumerate(_GRADES)
    for symbol in symbols.split()
    for notch, step in _NOTCHES.items()
}


def is_agency_rating(name: str) -> bool:
    return name.casefold() in _RANKS


def on_agency_scale(names: Iterable[str]) -> bool:
    return all(map(is_agency_rating, names))


def strays(ratings: list[str]) -> list[str]:
    """The odd ones out of an agency's scale, which may mean a default or a withdrawal."""
    others = [name for name in ratings if not is_agency_rating(name)]
    return others if 2 * len(others) <= len(ratings) else []


def is_lettered(ratings: Iterable[str]) -> bool:
    """Whether they run A, B, C, as a lender's own grades do, and D may be one of them."""
    return all(len(name) == 1 and name.isalpha() for name in ratings)


def is_familiar(ratings: list[str], defaults: list[str]) -> bool:
    """Whether the usual labels can be trusted. On a scale of A to G, D is an ordinary grade."""
    if "D" in map(str.upper, defaults) and (
        {"E", "F", "G"} & {*map(str.upper, ratings)}
        or (is_lettered(ratings) and any(len(name) > 3 for name in defaults))
    ):
        return False
    return on_agency_scale(ratings) or bool(defaults)


def are_listed(names: Iterable[str], grades: Sequence[str]) -> bool:
    return bool({*map(label_key, names)} & {*map(label_key, grades)})


def sort_key(names: Collection[str], grades: Sequence[str] = ()) -> Callable[[str], tuple]:
    """Best first for `grades` and agency ratings; otherwise alphabetical, with 2 before 10."""
    if are_listed(names, grades):
        ranks = {label_key(name): rank for rank, name in enumerate(grades)}
        return lambda name: (ranks.get(label_key(name), len(ranks)), name)
    if on_agency_scale(name for name in names if name):
        return lambda name: (_RANKS.get(name.casefold(), len(_RANKS)), name)
    return lambda name: tuple(
        (len(part), part) if i % 2 else part
        for i, part in enumerate(re.split(r"0*(\d+)", name.casefold()))
    )
