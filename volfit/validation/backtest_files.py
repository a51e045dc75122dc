"""A backtest's files. All are written aside before any replaces an earlier backtest's.

A large book's daily forecasts run to gigabytes, so each series' go to disk as soon as they exist,
and only those that the report may draw stay in memory.
"""

import json
import logging
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from io import BytesIO
from pathlib import Path
from shutil import copyfileobj
from tempfile import TemporaryDirectory, TemporaryFile
from typing import IO

import pandas as pd

from volfit.backtesting import Evidence, SeriesBacktest
from volfit.errors import VolfitError
from volfit.pipeline.export.files import excel_mark, move_together, spreadsheet_cell
from volfit.report.backtest import charts_of, may_be_charted, render_backtest
from volfit.report.page import addressed
from volfit.shell import CONFIG


class _Csv:
    """Tables one under another, each behind its key and in the first one's columns."""

    def __init__(self, file: IO[bytes]) -> None:
        self.file = file
        self._columns: list[str] = []
        self._is_ascii = True

    def add(self, table: pd.DataFrame, **key: str) -> None:
        is_first, self._columns = not self._columns, self._columns or [*key, *table.columns]
        texts = {
            name: table[name].map(spreadsheet_cell)
            for name in table.select_dtypes(["object", "string"])
        }
        table = table.assign(**texts, **{name: spreadsheet_cell(key[name]) for name in key})
        rows = table.reindex(columns=self._columns)
        content = rows.to_csv(header=is_first, index=False, lineterminator="\r\n").encode()
        self._is_ascii &= content.isascii()
        self.file.write(content)
        self.file.flush()  # a full disk must show now, not when the file closes

    def save(self, path: Path) -> None:
        with path.open("wb") as file:
            file.write(excel_mark(self._is_ascii))
            self.file.seek(0)
            copyfileobj(self.file, file)


class BacktestFiles:
    """Give it each series in order, and then the evidence."""

    def __init__(self, place: Path, tests: IO[bytes], forecasts: IO[bytes]) -> None:
        self._place, self._tests, self._forecasts = place, _Csv(tests), _Csv(forecasts)
        self._charts = Counter[str]()  # by their series' status

    def add(self, series: SeriesBacktest) -> SeriesBacktest:
        """Write its rows, and return what `publish` still needs of it."""
        with _writing(self._place):
            for side, comparison in series.comparisons.items():
                for label, backtest in comparison.backtests.items():
                    key = {"series": series.name, "side": side, "model": label}
                    self._tests.add(backtest.tests.reset_index(), **key)
                    self._forecasts.add(backtest.forecasts.rename_axis("date").reset_index(), **key)
        is_kept = may_be_charted(series.status, self._charts)
        self._charts[series.status] += charts_of(series)
        return series if is_kept else series.without_forecasts()

    def publish(self, evidence: Evidence, folder: Path, config: str = CONFIG) -> None:
        with _writing(folder):
            folder.mkdir(parents=True, exist_ok=True)
            with TemporaryDirectory(dir=folder, prefix=".staging") as name:
                self._write(evidence, staging := Path(name), config)
                stale = () if evidence.margin else ("margin.csv", "daily_margins.csv")
                names = [*stale, *sorted(path.name for path in staging.iterdir())]
                parts = {folder / name: staging / name for name in names}
                move_together(parts, removed=[folder / name for name in stale])
        logging.getLogger(__name__).info("Files: %s", folder)

    def _write(self, evidence: Evidence, folder: Path, config: str) -> None:
        tables = {"summary.csv": evidence.table}
        if margin := evidence.margin:
            tables["margin.csv"] = margin.table.reset_index()
            tables["daily_margins.csv"] = margin.margins.reset_index()
        for name, table in tables.items():
            (rows := _Csv(BytesIO())).add(table)
            rows.save(folder / name)
        self._tests.save(folder / "tests.csv")
        self._forecasts.save(folder / "forecasts.csv")
        (folder / "report.html").write_bytes(addressed(render_backtest(evidence), config).encode())
        (folder / "results.json").write_bytes(f"{results_json(evidence)}\n".encode())


@contextmanager
def backtest_files(place: Path) -> Iterator[BacktestFiles]:
    """The rows wait in nameless files in this folder, so a killed backtest leaves none behind."""
    with ExitStack() as stack:
        with _writing(place):
            place.mkdir(parents=True, exist_ok=True)
            spools = [stack.enter_context(TemporaryFile(dir=place)) for _ in range(2)]
        yield BacktestFiles(place, *spools)


def folder_name(evidence: Evidence) -> str:
    """So that the backtest of a longer horizon does not replace that of one day."""
    horizon = evidence.design.horizon if evidence.design else 1
    return f"{evidence.as_of}" if horizon == 1 else f"{evidence.as_of}-{horizon}d"


def results_json(evidence: Evidence) -> str:
    return json.dumps(evidence.to_dict(), allow_nan=False)


@contextmanager
def _writing(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise VolfitError(
            f"The backtest's files cannot be written to {folder}: {error.strerror}."
        ) from None
