"""The default-rate jobs of a run. Each works from the very bytes that the run records."""

import re
from dataclasses import replace
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from volfit.config.sources import DefaultRateJob
from volfit.errors import InputError, VolfitError
from volfit.ingest import limits
from volfit.store.records import DefaultRateResult


def read_records(job: DefaultRateJob, folder: Path) -> bytes:
    """The job's file, or its query's rows as CSV."""
    location = job.location(folder)
    if job.query:
        from volfit.ingest.reading.database import run_query

        return run_query(location, job.query).to_csv(index=False).encode()
    try:
        limits.require_within(limits.FILE_BYTES, Path(location).stat().st_size, "bytes", location)
        return Path(location).read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {location}: {error.strerror}.") from None


def default_rates(job: DefaultRateJob, records: bytes, as_of: date | None) -> DefaultRateResult:
    """Nothing after `as_of` is used; without it, the records' own last date is."""
    from volfit.credit import default_rate_job

    try:
        with TemporaryDirectory() as folder:
            copy = Path(folder, Path(job.path or "query.csv").name)
            copy.write_bytes(records)
            reading = replace(job.read_options(), query=None)
            result = default_rate_job(copy, job.options(), as_of, reading)
    except (VolfitError, OSError) as error:
        return DefaultRateResult(job.name, "failed", str(error))
    return DefaultRateResult(job.name, result.status, result.reason, result.to_dict())


def rate_rows(job: DefaultRateResult) -> list[dict[str, Any]]:
    """The job's figures side by side: the total, whose group is blank, and then each group."""
    from volfit.credit.publishing.text import flat

    rows = [job.result["total"], *job.result["groups"]] if job.result else []
    return [{"group": " ".join(row.get("group", {}).values())} | flat(row) for row in rows]


def pinned_figures(job: DefaultRateResult) -> dict[str, float | None]:
    figures = {
        f"{name} of {row['group'] or 'all'}": value
        for row in rate_rows(job)
        for name, value in row.items()
        if re.fullmatch(r"events|rate|high|prudent_bound|(pd|incidence)_.*y", name)
    }
    if waves := job.result and job.result.get("waves"):
        figures["asset_correlation"] = waves["asset_correlation"]
    return figures
