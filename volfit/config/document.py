"""YAML as plain lists, mappings and text, with the line of every key.

YAML's own guesses at types are not used: they read the tickers NO and 0700 as False and 448, and
1e-6 as text. Each value stays as written until the schema says what it is. An empty value is None.
"""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from volfit.errors import SettingError

MAX_BYTES = 5_000_000  # of the file, and of its text after aliases are expanded
MAX_VALUES = 500_000  # after aliases are expanded
MAX_DEPTH = 20
MAX_KEY_TEXT = (
    50_000_000  # each value counts the keys above it, as an error about it would copy them
)

Key = tuple[str | int, ...]


@dataclass
class Document:
    data: object = None
    lines: dict[Key, int] = field(default_factory=dict)
    repeats: list[tuple[Key, str]] = field(default_factory=list)  # each repeated key, explained
    bare: set[Key] = field(default_factory=set)  # keys with nothing after them, not even `null`
    text: int = 0
    key_text: int = 0


def dotted(key: Key) -> str:
    """Such as data[0].kind."""
    parts = (f"[{part}]" if isinstance(part, int) else f".{repr(part)[1:-1][:80]}" for part in key)
    return "".join(parts).removeprefix(".")


def read_document(path: Path) -> Document:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise SettingError(f"Cannot read {path}: {error.strerror}.") from None
    if len(content) > MAX_BYTES:
        raise SettingError(f"{path} is over the limit of {MAX_BYTES // 10**6} MB for a config.")
    document = Document()
    try:
        _refuse_deep_nesting(content)
        if root := yaml.compose(content, _LOADER):
            document.data = _plain(root, (), document)
    except yaml.YAMLError as error:
        raise SettingError(f"{path} is not valid YAML: {_explained(error, content)}") from None
    except SettingError as error:
        raise SettingError(f"{path} {error}") from None
    return document


_QUOTE = "Put a value with *, % or ${...} in quotes."
_HINTS = {  # by what is on the line at fault, or on the one before it
    "\t": "Use spaces, not tabs.",
    "\xa0": "There is a non-breaking space, as pasted from a web page: type a plain one.",
    "```": "Remove the lines of backticks.",
    "\\": "Put a path with backslashes in single quotes.",
    **dict.fromkeys(("*", "%", "${"), _QUOTE),
}
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_TOO_DEEP = f"is nested more than {MAX_DEPTH} levels deep."


def _refuse_deep_nesting(content: bytes) -> None:
    """Before the composer, which recurses, meets it."""
    depth = 0
    for event in yaml.parse(content, _LOADER):
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_DEPTH:
            raise SettingError(_TOO_DEEP)


def _plain(node: yaml.Node, key: Key, document: Document) -> object:
    document.lines.setdefault(key, node.start_mark.line + 1)
    if len(key) > MAX_DEPTH:  # an alias can hold itself
        raise SettingError(_TOO_DEEP)
    _count(node, key, document)
    if isinstance(node, yaml.SequenceNode):
        return [_plain(item, (*key, i), document) for i, item in enumerate(node.value)]
    if isinstance(node, yaml.MappingNode):
        return _mapping(node, key, document)
    is_quoted = isinstance(node, yaml.ScalarNode) and node.style
    if not (is_quoted or node.value):
        document.bare.add(key)
    return None if not is_quoted and node.value in ("", "~", "null") else node.value


def _count(node: yaml.Node, key: Key, document: Document) -> None:
    """An alias costs nothing here, but all that follows copies what it stands for."""
    document.text += len(node.value) if isinstance(node, yaml.ScalarNode) else 0
    document.key_text += sum(len(part) for part in key if isinstance(part, str))
    if len(document.lines) + len(document.repeats) > MAX_VALUES:
        raise SettingError(f"has over {MAX_VALUES:,} values, the limit for a config.")
    if document.text > MAX_BYTES or document.key_text > MAX_KEY_TEXT:
        raise SettingError(
            f"is over the limit of {MAX_BYTES // 10**6} MB for a config, with its aliases expanded "
            "and its keys written in full."
        )


def _mapping(node: yaml.MappingNode, key: Key, document: Document) -> dict[str, object]:
    own: dict[str, object] = {}
    for name_node, value_node in node.value:
        name, line = name_node.value, name_node.start_mark.line + 1
        if not isinstance(name, str):
            raise SettingError(f"has a list or a mapping where a key belongs, on line {line}.")
        if name in own:
            document.repeats.append(((*key, name), f"is given again on line {line}."))
            continue
        document.lines[(*key, name)] = line
        own[name] = _plain(value_node, (*key, name), document)
    merged = own.get("<<")
    shared: list[Any] = merged if isinstance(merged, list) else [merged]
    if all(isinstance(mapping, dict) for mapping in shared):
        del own["<<"]
        own = {name: value for part in (*reversed(shared), own) for name, value in part.items()}
    return own


def _explained(error: yaml.YAMLError, content: bytes) -> str:
    """Without PyYAML's excerpt of the line, which may hold a secret."""
    if not isinstance(error, yaml.MarkedYAMLError) or error.problem_mark is None:
        return "it is not UTF-8, or holds a control character. Save it as UTF-8 text."
    number = error.problem_mark.line
    lines = b"".join(content.splitlines()[max(number - 1, 0) : number + 1])
    hint = next((f" {hint}" for mark, hint in _HINTS.items() if mark.encode() in lines), "")
    opened = (
        f" ({error.context} on line {error.context_mark.line + 1})" if error.context_mark else ""
    )
    return f"line {number + 1}: {error.problem}{opened}.{hint}"
