"""From a YAML file to a checked Config, or to one message that lists all that is wrong with it."""

import re
from collections.abc import Iterator, Mapping
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any, get_args

from pydantic import ValidationError

from volfit.config.decisions import Decisions, Entry, decisions_path
from volfit.config.document import Document, Key, dotted, read_document
from volfit.config.fields import Section
from volfit.config.settings import LEVEL_KEYS, Config
from volfit.errors import SettingError, suggestion
from volfit.ingest.quality.remedies import Decision
from volfit.options.declaring import shown

_MOST_SHOWN = 50
_LARGE = 20_000  # values
# Sections that are off unless they are there, and what the key alone asks for.
_ASKED_FOR: dict[str, object] = {"covariance": {}, "margin": {}, "stress": {"worst year": {}}}
_NUMBER = "must be a plain number, such as 0.5 or 2500000"
_WHOLE_NUMBER = "must be a whole number"
_MAPPING = "must be a mapping of `key: value` lines"
_WANTED = {  # by pydantic's type of error
    "string_type": "must be text",
    "string_too_short": "must not be empty",
    "string_too_long": "must have at most {max_length:,} characters",
    "string_pattern_mismatch": "must not hold a NUL character",
    "bool_type": "must be true or false",
    "bool_parsing": "must be true or false",
    "int_type": _WHOLE_NUMBER,
    "int_parsing": _WHOLE_NUMBER,
    "float_type": _NUMBER,
    "float_parsing": _NUMBER,
    "finite_number": _NUMBER,
    "greater_than": "must be above {gt:g}",
    "greater_than_equal": "must be {ge:,} or more",
    "less_than_equal": "must be at most {le:,}",
    "tuple_type": "must be a list",
    "too_long": "must have at most {max_length:,} entries",
    "dict_type": _MAPPING,
    "model_type": _MAPPING,
}
_ADDRESS = re.compile(r"https?://[^\s'\"]*", re.IGNORECASE)  # a webhook's is its secret
_STRAY_ADDRESS = "is a web address, which only `webhook`, at the top level, takes."
_THOUSANDS = re.compile(r"\d{3}(\.\d+)?")
_QUOTES_ITS_INPUT = re.compile(r"parsing|_than|finite")  # any other input may be a secret


def load_config(path: str | PathLike[str] | Config) -> Config:
    if isinstance(path, Config):
        return path
    document = read_document(path := Path(path))
    if not isinstance(document.data, dict):
        raise SettingError(
            f"{path} is not a config: that is a YAML file with the keys name, data and output. "
            "`volfit init` writes one."
        )
    document.data |= {
        name: default for name, default in _ASKED_FOR.items() if (name,) in document.bare
    }
    problems = list(document.repeats)
    if not (document.data.get("data") or document.data.get("default_rates")):
        problems.append((("data",), "is required, unless there are default_rates."))
    if len(document.lines) > _LARGE:
        _refuse_if_plainly_wrong(path, document)
    try:
        config = Config.at(path, document.data)
    except ValidationError as error:
        problems += problems_of(error, Config)
    if strays := dict.fromkeys(_addresses(document.data, ()), _STRAY_ADDRESS):
        problems = [*(each for each in problems if each[0] not in strays), *strays.items()]
    if problems:
        raise SettingError(listed(path, problems, document))
    decided = decisions_path(config.path)
    return config.settled(_decisions_in(decided)) if decided.exists() else config


def _decisions_in(path: Path) -> list[Decision]:
    document = read_document(path)
    problems = list(document.repeats)
    try:
        entries = Decisions.model_validate({"decisions": document.data}).decisions
    except ValidationError as error:
        problems += [(key[1:], text) for key, text in problems_of(error, Entry)]
    if problems:
        raise SettingError(listed(path, problems, document))
    return [Decision(**dict(entry)) for entry in entries]


def _addresses(value: object, key: Key) -> Iterator[Key]:
    """Where a web address stands outside `webhook`. As a name or a path, it would be logged."""
    if isinstance(value, dict | list):
        for part, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _addresses(item, (*key, part))
    elif isinstance(value, str) and key[0] != "webhook" and _ADDRESS.match(value.strip()):
        yield key


def _refuse_if_plainly_wrong(path: Path, document: Document) -> None:
    """By the start of each list, as a slip that aliases repeat costs kilobytes each time."""
    try:
        Config.model_validate(_start_of(document.data))
    except ValidationError as error:
        if error.error_count() > _MOST_SHOWN:
            found = listed(path, problems_of(error, Config), document)
            raise SettingError(f"{found}\nOnly the start of each long list was checked.") from None


def _start_of(value: object, most: int = 2 * _MOST_SHOWN) -> object:
    if isinstance(value, dict):
        return {key: _start_of(item) for key, item in islice(value.items(), most)}
    return list(map(_start_of, value[:most])) if isinstance(value, list) else value


def problems_of(error: ValidationError, schema: type[Section]) -> list[tuple[Key, str]]:
    errors = error.errors(include_url=False)
    return [
        (_key(details), _explained(details, schema) if i < _MOST_SHOWN else "is wrong too.")
        for i, details in enumerate(errors)
    ]


def listed(path: Path, problems: list[tuple[Key, str]], document: Document) -> str:
    def line_of(key: Key) -> int:
        """A missing key is placed at the section that lacks it."""
        return document.lines.get(key) or (line_of(key[:-1]) if key else 1)

    count = len(problems)
    lines = [f"{path} has {count:,} {'problems' if count > 1 else 'problem'}:"]
    for key, text in sorted(problems[:_MOST_SHOWN], key=lambda problem: line_of(problem[0])):
        lines.append(f"  {dotted(key)} (line {line_of(key)}): {text}" if key else f"  {text}")
    if count > _MOST_SHOWN:
        lines.append(f"  and {count - _MOST_SHOWN:,} more.")
    return _ADDRESS.sub("<a web address>", "\n".join(lines))


def _key(details: Mapping[str, Any]) -> Key:
    return tuple(part for part in details["loc"] if part != "[key]")


def _explained(details: Mapping[str, Any], schema: type[Section]) -> str:
    kind, context = details["type"], details.get("ctx", {})
    if kind == "missing":
        return "is required."
    if kind == "extra_forbidden":
        return f"is not a setting.{_hint(details['loc'], schema)}"
    if kind == "value_error":
        return str(context["error"])
    wanted = _WANTED[kind].format(**context) if kind in _WANTED else details["msg"]
    if details["input"] is None and _THOUSANDS.fullmatch(str(details["loc"][-1])):
        return "has no value. If a comma has cut it from a number, write that as in 5_000_000."
    if details["input"] is None:
        return f"has no value; it {wanted}."
    return (
        f"{wanted}; got {shown(details['input'])}."
        if _QUOTES_ITS_INPUT.search(kind)
        else f"{wanted}."
    )


def _hint(key: Key, schema: type[Section]) -> str:
    """Where a misplaced key belongs, or what a misspelt one may be."""
    *parents, name = key
    sections = dict(_sections(schema, ""))
    place = ""
    for parent in parents:
        if (inner := f"{place}.{parent}".removeprefix(".")) in sections:
            place = inner
    if name in LEVEL_KEYS and place in ("", "model", "risk"):
        return f" In a config it is {LEVEL_KEYS[str(name)]!r}, under risk."
    spellings = {name, f"{name}s"}
    homes = [other for other, section in sections.items() if spellings & set(section.model_fields)]
    if place:  # a key among loans' settings is no stray from the market's, nor the other way
        homes = [home for home in homes if not home or _of_loans(home) == _of_loans(place)]
    homes.sort(key=lambda home: home.count("."))  # `model` before a source's own
    if homes and f"{name}s" not in sections[place].model_fields:
        return f" It belongs {f'under {homes[0]}' if homes[0] else 'at the top level'}."
    if ":" in str(name):
        return " Put a space after the colon."
    known = sections[place].model_fields
    return suggestion(str(name)[:80], known) or f" The settings here are {', '.join(known)}."


def _of_loans(place: str) -> bool:
    return place.startswith("default_rates")


def _sections(annotation: Any, place: str) -> Iterator[tuple[str, type[Section]]]:
    """Each section within a type, by its dotted name."""
    if isinstance(annotation, type) and issubclass(annotation, Section):
        yield place, annotation
        for name, field in annotation.model_fields.items():
            yield from _sections(field.annotation, f"{place}.{name}".removeprefix("."))
    for argument in get_args(annotation):
        yield from _sections(argument, place)
