"""Result files that are never seen half written, and whose text a spreadsheet takes as text."""

import codecs
import csv
import io
import os
import shutil
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_together(files: Mapping[Path, bytes | None], staging: Path | None = None) -> None:
    """Write all aside, and move them into place in order once all are on the disk.

    A file without content is removed.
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
            if (content := files[path]) is not None:
                with part.open("wb") as file:
                    file.write(content)
                    file.flush()
                    os.fsync(file.fileno())
        move_together(parts, removed=[path for path in files if files[path] is None])
    finally:
        for part in filter(Path.exists, parts.values()):
            part.unlink()
        if staging:
            shutil.rmtree(staging, ignore_errors=True)


def move_together(parts: Mapping[Path, Path], removed: Collection[Path] = ()) -> None:
    """Put each part in its place. If one is refused, as when Excel has it open, undo the others."""
    olds = {
        path: part.with_name(f"{part.name}.old") for path, part in parts.items() if path.is_file()
    }
    done = []
    try:
        for path, old in olds.items():
            shutil.copyfile(path, old)
        for path, part in parts.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            if path in removed:
                path.unlink(missing_ok=True)
            else:
                part.replace(path)
            done.append(path)
    except OSError as error:
        for changed in reversed(done):
            with suppress(OSError):
                olds[changed].replace(changed) if changed in olds else changed.unlink()
        if isinstance(error, PermissionError) and path in olds:
            error.strerror = f"{path.name} is read-only, or open in a program such as Excel"
        raise
    finally:
        for old in filter(Path.exists, olds.values()):
            old.unlink()


def excel_mark(is_ascii: bool) -> bytes:
    """What a CSV file starts with. Without it, Excel reads UTF-8 in the local code page."""
    return b"" if is_ascii else codecs.BOM_UTF8


def csv_bytes(header: Sequence[str], rows: Iterable[Iterable[object]]) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(spreadsheet_cell, header))
    writer.writerows(map(spreadsheet_cell, row) for row in rows)
    content = text.getvalue().encode()
    return excel_mark(content.isascii()) + content


def spreadsheet_cell(value: object) -> object:
    """A leading quote keeps a spreadsheet from running text as a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else value
