"""Decoding records, and telling by zlib's checksum that a bad disk or copy has changed one."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from functools import lru_cache

from sqlalchemy import Row

from volfit.assessment.records import SeriesResult
from volfit.store.database import StoreError
from volfit.store.forecasts import RunForecasts, forecasts_from
from volfit.store.outlines import MOST_OUTLINES, Outline, outline_from
from volfit.store.records import RUN_JSON, SERIES_JSON, Run
from volfit.store.signoffs import SIGNOFF_JSON, SignOff


class Damaged(StoreError):
    """Part of a run is no longer what was written."""


@contextmanager
def intact(label: str, part: str) -> Iterator[None]:
    """For a block that decodes this part of a run, and does nothing else."""
    try:
        yield
    except (zlib.error, ValueError, TypeError, KeyError):
        raise Damaged(
            f"The store is damaged: run {label} has lost {part}. `volfit run` with `--as-of "
            f"{label.partition('.')[0]}` stores that date again from the source. If the source "
            "has changed since, only a backup has the run as it was."
        ) from None


def header_in(row: Row) -> Run:
    with intact(f"{row.as_of}.{row.revision}", "its settings and totals"):
        return RUN_JSON.validate_json(zlib.decompress(row.record))


def forecasts_in(row: Row) -> RunForecasts:
    with intact(f"{row.as_of}.{row.revision}", "the VaRs that later runs score"):
        return forecasts_from(zlib.decompress(row.forecasts))


def signoff_in(row: Row) -> SignOff:
    try:
        return SIGNOFF_JSON.validate_json(zlib.decompress(row.record))
    except (zlib.error, ValueError):
        raise Damaged(
            f"The store is damaged: a sign-off of {row.as_of} is lost. Sign that date again."
        ) from None


def result_in(record: bytes, name: str, label: str) -> SeriesResult:
    with intact(label, f"the result of {name!r}"):
        return SERIES_JSON.validate_json(zlib.decompress(record))


@lru_cache(MOST_OUTLINES)  # each page of a backfill reads nearly the same ones as the last
def outline_in(record: bytes, name: str, as_of: date, revision: int) -> Outline:
    with intact(f"{as_of}.{revision}", f"the result of {name!r}"):
        return outline_from(zlib.decompress(record), as_of)
