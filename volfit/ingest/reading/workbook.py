"""A workbook's sheet of data. It has titles and footers as a CSV has, so it is read as one."""

import csv
import io
from dataclasses import replace
from typing import Any
from zipfile import ZipFile

from volfit.errors import InputError, listing
from volfit.ingest import limits
from volfit.ingest.reading.delimited import TextReader
from volfit.ingest.reading.inferred import Inferred
from volfit.ingest.reading.table import Table
from volfit.options.reading import ReadOptions


def read_workbook(data: bytes, name: str, options: ReadOptions, reader: type[TextReader]) -> Table:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    merges = b"opendocument" not in data[:100]  # calamine knows them only in Excel's formats
    try:
        workbook = CalamineWorkbook.from_filelike(_repacked(data))
        shown = SheetVisibleEnum.Visible
        names = [sheet.name for sheet in workbook.sheets_metadata if sheet.visible == shown]
        if options.sheet or not names:
            names = workbook.sheet_names
        if options.sheet:
            names = [n for n in names if n.casefold() == options.sheet.casefold()]
        sheets = [workbook.get_sheet_by_name(sheet, load_merged_cells=merges) for sheet in names]
    except CalamineError as error:
        if "EncryptedPackage".encode("utf-16-le") in data or "password" in str(error):
            raise InputError(f"{name} has a password. Save a copy without one.") from None
        raise InputError(
            f"{name} cannot be read as a workbook: {error}. If a spreadsheet opens it, save it "
            "again from there, without any password."
        ) from None
    if not sheets:
        known = listing(workbook.sheet_names)
        raise InputError(f"{name} has no sheet {options.sheet!r}; it has {known}.")
    sheet = max(sheets, key=lambda sheet: sheet.height)
    rivals = [other.name for other in sheets if 4 * other.height > sheet.height and other.width > 1]
    if len(rivals) > 1:
        raise InputError(f"{name} has data on the sheets {listing(rivals)}. Choose with `sheet`.")
    cells = (sheet.total_height + 1) * (sheet.total_width + 1)
    limits.require_within(limits.CELLS, cells, "cells", name)
    rows = sheet.to_python(skip_empty_area=False)
    if merges:
        _unmerge(rows, sheet.merged_cell_ranges)
    text = io.StringIO()
    if sheet.width == 1 and all(isinstance(row[-1], str) for row in rows):  # a pasted CSV
        text.writelines(f"{row[-1]}\n" for row in rows)
    else:
        csv.writer(text).writerows(map(_spell, row) for row in rows)
        options = replace(options, separator=",")
    table = reader(options).read(text.getvalue(), name)
    if len(workbook.sheet_names) > 1 and not options.sheet:
        table.note(
            Inferred(f"The data is on the sheet {sheet.name!r} (`sheet`).", sheet=sheet.name)
        )
    return table


def _repacked(data: bytes) -> io.BytesIO:
    """calamine refuses a zip whose two copies of a header differ, as some exporters' do."""
    if not data.startswith(b"PK"):
        return io.BytesIO(data)
    with ZipFile(io.BytesIO(data)) as old, ZipFile(packed := io.BytesIO(), "w") as new:
        for member in dict.fromkeys(old.namelist()):
            new.writestr(member, old.read(member))
    packed.seek(0)
    return packed


def _unmerge(rows: list[list[Any]], ranges: list[tuple[tuple[int, int], tuple[int, int]]]) -> None:
    """Repeat a merged label, such as a long table's ticker, in each cell that it spans."""
    for (top, left), (bottom, right) in ranges:
        if top >= len(rows) or left >= len(rows[top]):
            continue
        label = rows[top][left]
        if len(rows[top]) - rows[top].count("") < 2:  # a title
            continue
        width = len(rows[top][left : right + 1]) if isinstance(label, str) else 1
        for row in rows[top : bottom + 1]:
            row[left : left + width] = [label] * width


def _spell(cell: object) -> str:
    if not isinstance(cell, float):
        return str(cell)
    text = repr(cell).removesuffix(".0")
    return f"{text}0" if text[-4:-3] == "." else text  # 1.2340 cannot be taken for thousands
