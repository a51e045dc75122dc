"""Telling a store that a bad disk or copy has changed. Records have zlib's checksum."""

import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import Row

from volfit.store.database import StoreError
from volfit.store.records import RUN_JSON, Run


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


def forecasts_in(row: Row) -> dict[str, Any]:
    with intact(f"{row.as_of}.{row.revision}", "the VaRs that later runs score"):
        return json.loads(zlib.decompress(row.forecasts))
