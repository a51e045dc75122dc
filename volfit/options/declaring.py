"""How an option is declared, and the checks that options share."""

import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import MISSING, dataclass, field, fields
from decimal import Decimal
from functools import cache
from math import inf, isfinite
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Any, get_args, get_origin

from volfit.errors import SettingError, suggestion

# Returns the value tidied, or raises a ValueError whose words follow the option's name.
Check = Callable[[Any], Any]


def _as_given(value: Any) -> Any:
    return value


@dataclass(frozen=True)
class Option:
    """A field of a group. `kind`, `check` and `read` are those of one item of a list or mapping."""

    name: str
    default: Any
    kind: Any
    shape: type | None  # tuple or dict, if it holds several items
    help: str
    check: Check = _as_given
    read: Check = _as_given  # from text, where that takes more than the kind's own parser
    key: Check = _as_given  # reads a mapping's key
    between: str = "="  # a mapping's key and value, on the command line
    flag: str | None = None  # on the command line, if not the name

    def tidied(self, value: Any) -> Any:
        if self.shape is tuple:
            is_many = isinstance(value, Iterable) and not isinstance(value, str)
            return tuple(dict.fromkeys(map(self.check, value if is_many else [value])))
        if self.shape is None:
            return self.check(value)
        if not hasattr(value, "items"):
            raise ValueError(f"must be a mapping; got {shown(value)}.")
        return {self.key(key): self.check(item) for key, item in value.items()}


def option(default: Any, help: str, check: Check = _as_given, **more: Any) -> Any:
    metadata = {"help": help, "check": check, **more}
    if default == {}:
        return field(default_factory=dict, hash=False, metadata=metadata)
    return field(default=default, metadata=metadata)


@cache
def options_of(group: Any) -> dict[str, Option]:
    found = {}
    for declared in fields(group):
        kind: Any = declared.type
        if isinstance(kind, UnionType):
            kinds = [each for each in get_args(kind) if each is not NoneType]
            kind = kinds[0] if len(kinds) == 1 else Any
        shape = dict if get_origin(kind) is Mapping else get_origin(kind)
        if shape:
            kind = get_args(kind)[1 if shape is dict else 0]
        default = {} if declared.default is MISSING else declared.default
        found[declared.name] = Option(declared.name, default, kind, shape, **declared.metadata)
    return found


class Options:
    """The base of a group: checks and tidies whatever was given. None means the default."""

    def __post_init__(self) -> None:
        group: Any = type(self)
        for name, declared in options_of(group).items():
            if (value := getattr(self, name)) is None:
                object.__setattr__(self, name, declared.default)
            elif value is not declared.default:
                object.__setattr__(self, name, require(name, value, declared.tidied))


def require(setting: str, value: Any, check: Check) -> Any:
    try:
        return check(value)
    except SettingError:
        raise
    except ValueError as error:
        raise SettingError(f"{setting} {error}") from None


def require_choice(setting: str, value: object, choices: Iterable[str]) -> None:
    require(setting, value, one_of(choices))


def require_count(setting: str, value: object, least: int = 1, most: float = inf) -> None:
    require(setting, value, whole(least, most))


def shown(value: object) -> str:
    return repr(value)[:80]


def one_of(choices: Iterable[str]) -> Check:
    """The choices are read at each use, as users may register models of their own."""

    def check(value: Any) -> Any:
        if not isinstance(value, str) or value not in choices:
            hint = suggestion(str(value)[:80], choices)
            raise ValueError(f"must be one of {', '.join(choices)}; got {shown(value)}.{hint}")
        return value

    return check


def whole(least: int = 1, most: float = inf) -> Check:
    span = f"{least:,} or more" if most == inf else f"from {least:,} to {most:,}"

    def check(value: Any) -> int:
        if isinstance(value, bool) or not isinstance(value, Integral) or not least <= value <= most:  # type: ignore[operator]
            raise ValueError(f"must be a whole number, {span}; got {shown(value)}.")
        return int(value)

    return check


def number(wanted: str = "a number", is_allowed: Callable[[float], bool] = isfinite) -> Check:
    def check(value: Any) -> float:
        is_number = isinstance(value, Real | Decimal) and not isinstance(value, bool)
        if not (is_number and is_allowed(float(value))):
            raise ValueError(f"must be {wanted}; got {shown(value)}.")
        return float(value)

    return check


def or_estimate(wanted: str, is_allowed: Callable[[float], bool]) -> Check:
    """A number, which may still be text; or the word that asks for it to be estimated."""

    def check(value: Any) -> float | str:
        with suppress(TypeError, ValueError):
            if value == "estimate" or is_allowed(value := float(value)):
                return value
        raise ValueError(f"must be 'estimate' or {wanted}; got {shown(value)}.")

    return check


def true_or_false(value: Any) -> bool:
    if value not in (True, False):
        raise ValueError(f"must be true or false; got {shown(value)}.")
    return bool(value)


def share(text: Any) -> Any:
    """Reads 99% as 0.99."""
    if isinstance(text, str) and (match := re.fullmatch(r"(\d+\.?\d*) ?%", text)):
        return f"{match[1]}e-2"
    return text


positive = number("above 0", lambda value: 0 < value < inf)
fraction = number("above 0 and at most 1", lambda value: 0 < value <= 1)
probability = number("between 0 and 1, such as 0.95", lambda value: 0 < value < 1)
# This refuses 99 and 0.01, the two usual ways of mistyping 0.99.
confidence = number("a confidence level between 0.5 and 1, such as 0.99", lambda x: 0.5 < x < 1)
