"""From a path, a glob or a database URL to tables. A file's format is told by its content."""

import codecs
import glob
import gzip
import io
import os
import re
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from charset_normalizer import from_bytes

from volfit.columns import as_pandas
from volfit.errors import InputError, SettingError, missing_extra, suggestion
from volfit.ingest import limits
from volfit.ingest.reading.columns import columns_of
from volfit.ingest.reading.database import run_query
from volfit.ingest.reading.dates import require_own_days
from volfit.ingest.reading.delimited import DelimitedReader, TextReader
from volfit.ingest.reading.table import Table, no_rows
from volfit.ingest.reading.vocabulary import JOINER
from volfit.ingest.reading.workbook import read_workbook
from volfit.options.reading import ReadOptions

Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame | pd.Series
# A page of digits is too little evidence to choose among all the world's code pages.
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252", "latin_1"]
# Any bytes are valid Latin-1, but its languages have no control codes, nor three accents in a row.
_NOT_WESTERN = re.compile(r"[\x80-\x9f]|([^\0-\xa0])(?!\1\1)[^\0-\xa0]{2}")
_MARKUP = ("<!doctype", "<html", "<?xml", "<table", '{"', "[{", "{\n")
_OLD_EXCEL, _ZIP, _GZIP, _PARQUET = b"\xd0\xcf\x11\xe0", b"PK\x03\x04", b"\x1f\x8b", b"PAR1"


def read_table(source: Source, options: ReadOptions | None = None, **settings: Any) -> Table:
    """One table from a CSV, TSV, Excel or Parquet file, or from a database URL and `query`.

    Parameters
    ----------
    source : path or URL
    options : ReadOptions, optional
    **settings
        Further reading options, by name.

    Returns
    -------
    Table
        Whose columns are read strictly, by `.numbers(name)`, `.dates(name)` or `.text(name)`.

    Examples
    --------
    >>> from volfit.ingest import read_table
    >>> "USD" in read_table("data/ecb_rates.csv").columns
    True
    """
    tables = read_tables(source, (options or ReadOptions()).updated(**settings))
    table = next(tables)
    if next(tables, None) is not None:
        raise InputError(f"{source} matches several files, and one table is needed here.")
    return table


def name_of(source: Source) -> str:
    return os.fspath(source) if isinstance(source, str | os.PathLike) else "the table"


def read_tables(
    source: Source, options: ReadOptions, reader: type[TextReader] = DelimitedReader
) -> Iterator[Table]:
    if not isinstance(source, str | os.PathLike):
        if not isinstance(table := as_pandas(source), pd.DataFrame | pd.Series):
            kind = type(source).__name__
            raise SettingError(f"The source must be a path, a URL or a table; got a {kind}.")
        if isinstance(table, pd.Series):
            table = table.to_frame("series 1" if table.name is None else table.name)
        yield from_frame(table, name_of(table), options)
        return
    source = os.fspath(source)
    if options.query:
        yield from_frame(run_query(source, options.query), "the query's result", options)
    elif "://" in source:
        raise SettingError("A database URL needs a `query`. Files are read from disk only.")
    else:
        delimited = reader(options)
        for path, name in _files(source):
            try:
                with path.open("rb") as file:
                    data = file.read() if path.is_file() else _contents(file, name)
                table = _from_bytes(data, name, options, delimited)
            except (OSError, EOFError, zipfile.BadZipFile, zlib.error) as error:
                cause = getattr(error, "strerror", None) or error
                raise InputError(f"Cannot read {path}: {cause}.") from None
            yield table


def _files(source: str) -> list[tuple[Path, str]]:
    """Each file, and its name as far as needed to tell it from the others."""
    path = Path(os.path.expanduser(source))  # noqa: PTH111 (Path's raises for an unknown ~user)
    if os.path.isdir(path):  # noqa: PTH112 (Path's raises for an overlong name)
        raise InputError(f"{path} is a folder. Name a file, or several as in {path / '*.csv'}.")
    if os.path.exists(path):  # noqa: PTH110
        paths = [path]
    else:
        # A folder that exists is taken literally, even with brackets in its name.
        root = next(filter(os.path.isdir, path.parents), None)
        if root is None:
            raise InputError(f"There is no file {source}: its drive or share is not there.")
        matches = glob.iglob(str(path.relative_to(root)), root_dir=root, recursive=True)  # noqa: PTH207
        # Excel leaves a ~$ lock file beside an open workbook.
        paths = sorted(p for m in matches if (p := root / m).is_file() and p.name[:2] != "~$")
        if not paths:
            near = suggestion(path.name, glob.iglob("*", root_dir=root))  # noqa: PTH207
            raise InputError(f"There is no file {source}.{near}")
    limits.require_within(limits.FILES, len(paths), "files", source)
    limits.require_within(limits.FILE_BYTES, sum(p.stat().st_size for p in paths), "bytes", source)
    common = os.path.commonpath([p.parent for p in paths])
    return [(p, p.relative_to(common).as_posix()) for p in paths]


def _contents(file: io.BufferedIOBase, name: str) -> bytes:
    """Read in pieces, as a pipe or a packed file does not say how large it is."""
    contents = io.BytesIO()
    while piece := file.read(1 << 24):
        contents.write(piece)
        limits.require_within(limits.FILE_BYTES, contents.tell(), "bytes", name)
    return contents.getvalue()


def _from_bytes(data: bytes, name: str, options: ReadOptions, delimited: TextReader) -> Table:
    if data.startswith(_GZIP):
        data = _contents(gzip.GzipFile(fileobj=io.BytesIO(data)), name)
    if data.startswith(_ZIP):
        archive = zipfile.ZipFile(io.BytesIO(data))
        size = sum(member.file_size for member in archive.infolist())
        limits.require_within(limits.FILE_BYTES, size, "bytes once unpacked", name)
        members = [m for m in archive.namelist() if not m.endswith("/") and "__MACOSX" not in m]
        is_workbook = {"[Content_Types].xml", "mimetype"} & set(members)
        is_locked = any(member.flag_bits & 1 for member in archive.infolist())
        if is_locked or not (is_workbook or len(members) == 1):
            raise InputError(f"{name} holds several files or needs a password. Unpack it.")
        if not is_workbook:
            data = archive.read(members[0])
    if data.startswith((_ZIP, _OLD_EXCEL)):
        return read_workbook(data, name, options, type(delimited))
    if options.sheet:
        raise SettingError(f"sheet would go unused: {name} is not a workbook.")
    if data.startswith(_PARQUET):
        return from_frame(_parquet(data, name), name, options)
    text, encoding = _decoded(data, name, options.encoding)
    if text.lstrip()[:14].lower().startswith(_MARKUP):
        raise InputError(f"{name} holds HTML, XML or JSON, not a table. Did the download fail?")
    table = delimited.read(text, name)
    if not options.encoding and encoding != "utf_8":
        table.note(f"The text is {encoding.replace('_', '-')} (`encoding`).")
    return table


def _decoded(data: bytes, name: str, given: str | None) -> tuple[str, str]:
    """The text and its encoding."""
    encodings = [codecs.lookup(given).name.removesuffix("-sig")] if given else _ENCODINGS
    matches = from_bytes(data, cp_isolation=encodings, threshold=10.0)
    # Other bytes are hardly ever valid UTF-8, though a few signs in it can look more like Chinese.
    as_utf8 = (m for m in matches if "utf_8" in m.could_be_from_charset and b"\0" not in data)
    decoded = next(as_utf8, matches.best())
    if decoded is None or "\0" in (text := str(decoded)):
        raise InputError(
            f"{name} is not a CSV, Excel or Parquet file, or it is damaged, "
            "or its `encoding` is not the one given."
        )
    if not given and not decoded.encoding.startswith("utf") and _NOT_WESTERN.search(text):
        raise InputError(
            f"{name} is neither UTF-8 nor Western text, so its headers cannot be read. Set "
            "`encoding`: gbk or big5 for Chinese, cp932 for Japanese, cp949 for Korean, cp1251 "
            "for Cyrillic, cp1250 for Central European."
        )
    return text, decoded.encoding


def _parquet(data: bytes, name: str) -> pd.DataFrame:
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError:
        raise missing_extra(f"Reading {name}", "parquet") from None
    try:
        file = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(data))
        cells = file.metadata.num_rows * file.metadata.num_columns
        limits.require_within(limits.CELLS, cells, "cells", name)
        return file.read().to_pandas(date_as_object=False)
    except pyarrow.ArrowException as error:
        raise InputError(f"{name} cannot be read as Parquet: {error}") from None


def from_frame(frame: pd.DataFrame, name: str, options: ReadOptions) -> Table:
    limits.require_within(limits.SERIES, frame.shape[1], "columns", name)
    if frame.empty:
        raise no_rows(name)
    headers = [JOINER.join(map(str, h)) if isinstance(h, tuple) else str(h) for h in frame.columns]
    if any(frame.index.names) or frame.index.dtype.kind != "i":
        headers = [str(level or "") for level in frame.index.names] + headers
        frame = pd.concat([frame.index.to_frame(index=False), frame.reset_index(drop=True)], axis=1)
    frame = frame.set_axis(range(len(headers)), axis=1)
    for column, dtype in frame.dtypes.items():
        if isinstance(dtype, pd.DatetimeTZDtype):
            zone = options.timezone or dtype.tz
            local = frame[column].dt.tz_convert(zone).dt.tz_localize(None)
            if not options.timezone and local.equals(frame[column].dt.tz_convert(None)):
                require_own_days(local.dropna().to_numpy().astype("M8[s]"))
            frame[column] = local
        elif dtype == np.dtype(object):
            frame[column] = frame[column].map(str, na_action="ignore")
    return Table(name, headers, columns_of(frame), np.arange(1, len(frame) + 1), options)
