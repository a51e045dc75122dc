"""Result files that are never seen half written, and whose text a spreadsheet takes as text."""

import csv
import io
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_together(files: Mapping[Path, bytes], staging: Path | None = None) -> None:
    """Write all aside, and move them into place in order once all are on the disk.

    Callers that hold a lock can name a `staging` folder, where the next write replaces what a
    killed one left. Otherwise each file is written beside its place.
    """
    parts = {
        path: staging / f"{number}.part"
        if staging
        else path.with_name(f".{os.getpid()}-{number}.part")
        for number, path in enumerate(files)
    }
    try:
        for path, part in parts.items():
            part.parent.mkdir(parents=True, exist_ok=True)
            with part.open("wb") as file:
                file.write(files[path])
                file.flush()
                os.fsync(file.fileno())
        for path, part in parts.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            part.replace(path)
    finally:
        for part in filter(Path.exists, parts.values()):
            part.unlink()
        if staging and staging.is_dir():
            staging.rmdir()


def csv_bytes(header: Sequence[str], rows: Iterable[Iterable[object]]) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(spreadsheet_cell, header))
    writer.writerows(map(spreadsheet_cell, row) for row in rows)
    return text.getvalue().encode()


def spreadsheet_cell(value: object) -> object:
    """A leading quote keeps a spreadsheet from running text as a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else value
