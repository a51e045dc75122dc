"""Progress and logs on standard error, as plain lines or as JSON."""

import json
import logging
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

from volfit.cli.terminal import printable
from volfit.errors import VolfitError


def start() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_PlainLogs())
    logging.basicConfig(handlers=[handler])
    logging.getLogger("volfit").setLevel(logging.INFO)


@contextmanager
def errors_as_exit_code() -> Iterator[None]:
    """Python's own code for a crash, 1, would tell a scheduler that the work finished."""
    try:
        yield
    except VolfitError as error:
        logging.getLogger("volfit").error("Error: %s", error)
        sys.exit(2)
    except Exception:
        logging.getLogger("volfit").exception("The command could not be finished.")
        sys.exit(2)


def report_inferred(sentences: Iterable[str]) -> None:
    for sentence in sentences:
        logging.getLogger("volfit.ingest").info("%s", sentence)


def switch_to_json() -> None:
    for handler in logging.getLogger().handlers:
        handler.setFormatter(_JsonLogs())
    logging.captureWarnings(True)


class _PlainLogs(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return printable(super().format(record))


class _JsonLogs(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": super().format(record),
        }
        return json.dumps(entry | getattr(record, "fields", {}))
