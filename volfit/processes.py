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
    """A line in the log every few seconds of work on many series."""

    def __init__(self, verb: str, total: int) -> None:
        self._verb, self._total, self._done, self._told = verb, total, 0, time.monotonic()

    def advance(self, count: int) -> None:
        self._done += count
        if time.monotonic() - self._told > _SECONDS_BETWEEN_REPORTS and self._done < self._total:
            self._told = time.monotonic()
            message = f"{self._verb} {self._done:,} of {self._total:,} series."
            logging.getLogger("volfit").info("%s", message)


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
