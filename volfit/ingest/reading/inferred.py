"""A sentence on what the reader worked out, with the settings that would say so in a config."""

from collections.abc import Iterable
from typing import Any, Self


class Inferred(str):
    settings: dict[str, Any]

    def __new__(cls, sentence: str, **settings: Any) -> Self:
        made = super().__new__(cls, sentence)
        made.settings = settings
        return made


def settings_in(sentences: Iterable[str]) -> dict[str, Any]:
    """Those on which all the files of a source agree."""
    pairs = [pair for s in sentences if isinstance(s, Inferred) for pair in s.settings.items()]
    return {key: value for key, value in pairs if all(v == value for k, v in pairs if k == key)}
