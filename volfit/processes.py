"""Setting up the processes that volfit owns: its command's, and its workers'. Nothing heavy."""

import atexit
import gc
import logging
import os
import time
from threading import Thread
from typing import Any

_SECONDS_BETWEEN_REPORTS = 2.0


class Progress:
    """A line in the log every few seconds of long work, and one at its end."""

    def __init__(self, verb: str, total: int) -> None:
        self._words, self._total, self._done = f"{verb} %s of {total:,} series.", total, 0
        self._told = self._began = time.monotonic()

    def advance(self, count: int) -> None:
        self._done += count
        is_due = time.monotonic() - self._told > _SECONDS_BETWEEN_REPORTS
        if is_due if self._done < self._total else self._told > self._began:
            self._told, progress = time.monotonic(), {"progress": (self._done, self._total)}
            logging.getLogger("volfit").info(self._words, f"{self._done:,}", extra=progress)


def tune() -> None:
    """Call this before numpy is imported."""
    # The matrices are tiny, so threads would only wait on each other and on other workers.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports and results are many long-lived objects, which the collector need not keep walking.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)


def worker_options() -> dict[str, Any]:
    """For joblib."""
    return {"initializer": _start_worker, "initargs": (os.getpid(),), "max_nbytes": None}


def _start_worker(parent: int) -> None:
    """A worker that outlived a killed run would keep its memory and the job's output open."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    tune()
    if os.name == "posix":  # elsewhere a process keeps the id of a dead parent
        Thread(target=watch, daemon=True).start()
