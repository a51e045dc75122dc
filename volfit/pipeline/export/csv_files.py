"""A run's results as CSV files."""

from collections.abc import Iterator, Mapping, Sequence

from volfit.pipeline.credit import rate_rows
from volfit.pipeline.export.book_rows import (
    breakdown_files,
    holding_rows,
    limit_rows,
    portfolio_rows,
)
from volfit.pipeline.export.files import csv_bytes
from volfit.pipeline.export.stress_files import margin_rows, stress_rows
from volfit.store import Run
from volfit.store.rows import flat_row

COVARIANCE_FILE = "covariance.csv"
CSV_FILES = (
    COVARIANCE_FILE,
    "portfolio.csv",
    "positions.csv",
    "breakdown.csv",
    "hedges.csv",
    "key_rates.csv",
    "limits.csv",
    "stress.csv",
    "margin.csv",
    "default_rates.csv",
    "results.csv",
)
_FIRST_COLUMNS = ("series", "as_of", "status", "reason", "volatility", "var", "es", "loglik")

Row = Mapping[str, object]


def csv_files(run: Run) -> dict[str, bytes]:
    """By file name: results.csv, and the others where the run has something for them."""
    others = {"portfolio.csv": [*portfolio_rows(run)], "default_rates.csv": [*_rate_rows(run)]}
    others |= {"positions.csv": [*holding_rows(run)], "limits.csv": limit_rows(run)}
    others |= breakdown_files(run)
    others |= {"stress.csv": [*stress_rows(run)], "margin.csv": [*margin_rows(run)]}
    files = {name: _csv(rows) for name, rows in others.items() if rows}
    rows = [{"as_of": run.as_of, **flat_row(result)} for result in run.series]
    return files | {"results.csv": _csv(rows, _FIRST_COLUMNS)}


def _csv(rows: Sequence[Row], first: Sequence[str] = ()) -> bytes:
    columns = list(dict.fromkeys([*first, *(column for row in rows for column in row)]))
    return csv_bytes(columns, (map(row.get, columns) for row in rows))


def _rate_rows(run: Run) -> Iterator[Row]:
    """For each job the total, which has no group, and then each group."""
    for job in run.default_rates:
        shared = {"job": job.name, "as_of": run.as_of, "status": job.status, "reason": job.reason}
        yield from (shared | row for row in rate_rows(job) or [{}])
