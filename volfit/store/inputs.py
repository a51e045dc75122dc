"""A run's inputs, cut into blocks that are named by their content.

A series is cut at fixed dates, so a further day or a restated price changes one block, and the
store keeps only blocks that it has not seen. There is no chain of changes to replay: runs can be
written in any order, and each is read back in one step.
"""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from hashlib import sha256
from itertools import pairwise
from typing import Any

import numpy as np

from volfit.arrays import Array
from volfit.assessment.records import Inputs
from volfit.ingest import Quotes
from volfit.ingest.series.schedule import listed, schedule_from
from volfit.store.damage import intact

_DIGEST_SIZE = 16
_BLOCK_DAYS = 203  # 29 weeks: three blocks of weekdays fill one SQLite page
_BLOCK_BYTES = 1 << 16  # of a file


@dataclass(frozen=True)
class InputEntry:
    """One input, as the list of its blocks."""

    role: str
    name: str
    header: str
    digests: bytes


@dataclass(frozen=True)
class Packed:
    entries: list[InputEntry]
    blocks: dict[bytes, bytes]

    def digest(self) -> str:
        listing = [(e.role, e.name, e.header, e.digests.hex()) for e in self.entries]
        return sha256(json.dumps(listing).encode()).hexdigest()


def pack(inputs: Inputs) -> Packed:
    packed = Packed([], {})

    def add(role: str, name: str, header: Mapping[str, object], contents: Sequence[bytes]) -> None:
        digests = list(map(_digest, contents))
        packed.blocks.update(zip(digests, contents, strict=True))
        packed.entries.append(InputEntry(role, name, json.dumps(header), b"".join(digests)))

    calendars: dict[int, _Calendar] = {}
    for role, group in ("series", inputs.series), ("regressor", inputs.regressors):
        for name, quotes in group.items():
            extras = {"extras": list(quotes.extras)} if quotes.extras else {}
            if (dates := id(quotes.dates)) not in calendars:
                calendars[dates] = _Calendar(quotes.days)
            header = {"kind": quotes.kind, "dated": quotes.dated, **extras}
            contents = calendars[dates].cut(quotes)
            if quotes.events:  # in a last block
                header["events"] = True
                contents.append(json.dumps(listed(quotes.events), separators=(",", ":")).encode())
            add(role, name, header, contents)
    for name, content in inputs.files.items():
        add("file", name, {}, _pieces(memoryview(content), _BLOCK_BYTES))  # a loan tape is large
    return packed


def unpack(entries: Iterable[InputEntry], blocks: Mapping[bytes, bytes], label: str) -> Inputs:
    """The inputs of the run with this label. Each block is held to its digest."""
    inputs = Inputs()
    for entry in entries:
        with intact(label, f"its copy of the data of {entry.name!r}"):
            contents = [blocks[digest] for digest in block_names(entry.digests)]
            if b"".join(map(_digest, contents)) != entry.digests:
                raise ValueError
            if entry.role == "file":
                inputs.files[entry.name] = b"".join(contents)
            else:
                group = {"series": inputs.series, "regressor": inputs.regressors}[entry.role]
                group[entry.name] = _joined(entry.name, contents, **json.loads(entry.header))
    return inputs


def _digest(content: bytes) -> bytes:
    return sha256(content).digest()[:_DIGEST_SIZE]


def block_names(digests: bytes) -> list[bytes]:
    return _pieces(digests, _DIGEST_SIZE)


def _pieces(content: Any, size: int) -> list[bytes]:
    return [content[start : start + size] for start in range(0, len(content), size)]


@cache
def _row(extras: int) -> np.dtype:
    """A day in a block. The rows follow the block's number, which takes 8 bytes."""
    return np.dtype([("day", "u1"), ("values", "<f8", (1 + extras,))])


class _Calendar:
    """Where the blocks of some dates begin and end. A wide table's series share one."""

    def __init__(self, days: Array) -> None:
        numbers, offsets = np.divmod(days, _BLOCK_DAYS)
        starts = np.flatnonzero(np.diff(numbers, prepend=numbers[:1] - 1))
        self._offsets = offsets.astype(np.uint8)
        self._spans = list(pairwise([*starts.tolist(), len(days)]))
        self._numbers = _pieces(numbers[starts].astype("<i8").tobytes(), 8)

    def cut(self, quotes: Quotes) -> list[bytes]:
        rows = np.empty(len(self._offsets), _row(len(quotes.extras)))
        rows["day"] = self._offsets
        for column, values in enumerate((quotes.values, *quotes.extras.values())):
            rows["values"][:, column] = values
        content, size = rows.view(np.uint8).data, rows.itemsize
        return [
            number + content[start * size : end * size]
            for number, (start, end) in zip(self._numbers, self._spans, strict=True)
        ]


def _joined(
    name: str,
    contents: Sequence[bytes],
    kind: str,
    dated: bool,
    extras: Sequence[str] = (),
    events: bool = False,
) -> Quotes:
    if events:
        quotes = _joined(name, contents[:-1], kind, dated, extras)
        return replace(quotes, events=schedule_from(json.loads(contents[-1])))
    numbers = np.frombuffer(b"".join(content[:8] for content in contents), "<i8")
    rows = np.frombuffer(b"".join(content[8:] for content in contents), _row(len(extras)))
    lengths = np.array([(len(content) - 8) // rows.itemsize for content in contents], int)
    days = np.repeat(numbers * _BLOCK_DAYS, lengths) + rows["day"]
    values, *others = rows["values"].T.copy()
    dates = days.view("M8[D]") if dated else days
    return Quotes(name, kind, dates, values, extras=dict(zip(extras, others, strict=True)))
