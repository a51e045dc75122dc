"""The default-rate jobs of a run. Each works from the very bytes that the run records."""

from dataclasses import replace
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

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
        options = job.options()
        if as_of and options.as_of:
            options = replace(options, as_of=min(as_of, options.as_of))
        with TemporaryDirectory() as folder:
            copy = Path(folder, Path(job.path or "query.csv").name)
            copy.write_bytes(records)
            result = default_rate_job(copy, options, as_of, replace(job.read_options(), query=None))
    except (VolfitError, OSError) as error:
        return DefaultRateResult(job.name, "failed", str(error))
    return DefaultRateResult(job.name, result.status, result.reason, result.to_dict())
