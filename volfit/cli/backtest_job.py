"""What `volfit backtest` does."""

import logging
from pathlib import Path
from typing import Any

from volfit.backtesting import Evidence
from volfit.backtesting.columns import Columns, backtest_columns
from volfit.cli.backtest_summary import summary
from volfit.cli.logs import report_inferred
from volfit.config import load_config
from volfit.ingest import ReadOptions
from volfit.pipeline.backtest import validate
from volfit.pipeline.export.backtest_files import backtest_files, results_json

log = logging.getLogger("volfit.backtest")


def of_config(path: str, options: dict[str, Any], output: Path | None, as_json: bool) -> Evidence:
    config = load_config(path)
    place = output or config.output_folder / "backtest"
    with backtest_files(place) as files:
        validation = validate(config, **options, keep=files.add)
        _show(validation, as_json)
        files.publish(validation, folder := output or place / str(validation.as_of))
    log.info("Files: %s", folder)
    return validation


def of_file(
    source: str, columns: dict[str, Any], reading: ReadOptions, output: Path | None, as_json: bool
) -> Evidence:
    validation = backtest_columns(source, Columns(**columns), reading)
    report_inferred(*validation.sources.values())
    _show(validation, as_json)
    if output:
        with backtest_files(output) as files:
            for series in validation.series:
                files.add(series)
            files.publish(validation, output)
        log.info("Files: %s", output)
    return validation


def _show(validation: Evidence, as_json: bool) -> None:
    print(results_json(validation) if as_json else summary(validation))
