"""Progress and logs on standard error, as plain lines or as JSON."""

import atexit
import json
import logging
import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any

from volfit.cli.terminal import printable
from volfit.errors import VolfitError

# Of a plain file. `volfit check` and the report still list these.
_GOES_WITHOUT_SAYING = re.compile(
    r"(separated by commas|line 1, and the data starts on line 2|Dates are in '(?i:date)')"
    r" \(`\w+`\)\.$"
)


def start() -> None:
    can_redraw = sys.stderr.isatty() and os.environ.get("TERM") not in ("dumb", "unknown")
    handler = _Terminal() if can_redraw else logging.StreamHandler()
    handler.setFormatter(_PlainLogs())
    handler.addFilter(lambda record: not _GOES_WITHOUT_SAYING.search(record.getMessage()))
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


class _Terminal(logging.StreamHandler):
    """Shows progress as a bar, which the next line or the end of the work takes away."""

    _bar: Any = None

    def emit(self, record: logging.LogRecord) -> None:
        done, total = getattr(record, "progress", (0, 0))
        if done < total and isinstance(self.formatter, _PlainLogs):
            self._bar = self._bar or self._started()
            self._bar.update(0, description=record.getMessage(), completed=done, total=total)
            self._bar.refresh()
            return
        if self._bar:
            self._bar.stop()
            self._bar = None
        super().emit(record)

    def _started(self) -> Any:
        from rich.console import Console
        from rich.progress import Progress

        console = Console(file=self.stream)
        bar = Progress(console=console, transient=True, auto_refresh=False, redirect_stdout=False)
        bar.add_task("")
        bar.start()
        atexit.register(bar.stop)  # an interrupt must not leave the cursor hidden
        return bar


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
