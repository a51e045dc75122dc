"""Setting up the processes that volfit owns: its command's, and its workers'. Nothing heavy."""

import atexit
import gc
import logging
import os
import signal
import sys
import time
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from threading import Event, Thread, active_count
from typing import Any

_SECONDS_BETWEEN_REPORTS = 2.0
_is_ours = Event()  # the process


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
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)
    _is_ours.set()


def settle() -> None:
    """For a process that goes on for days: what it has loaded stays, and garbage goes sooner."""
    gc.freeze()
    gc.set_threshold(100_000)


@contextmanager
def without_extras() -> Iterator[None]:
    """For importing arch, which loads these if it can, though the cross-check needs neither.

    A user's own process may want them of it later, and another thread may want them now.
    """
    is_safe = _is_ours.is_set() and active_count() == 1
    hidden = {"matplotlib", "polars"} - sys.modules.keys() if is_safe else set()
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        yield
    finally:
        for name in hidden:
            del sys.modules[name]


def forked_workers(count: int) -> Executor | None:
    """Copies of this process, which have nothing to import; None where a copy is not safe."""
    if sys.platform != "linux" or not _is_ours.is_set() or active_count() > 1:
        return None
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    gc.freeze()  # or a collection would copy every page that they share
    return ProcessPoolExecutor(count, get_context("fork"), _start_fork, (os.getpid(),))


def worker_options() -> dict[str, Any]:
    """For joblib."""
    return {"initializer": _start_worker, "initargs": (os.getpid(),), "max_nbytes": None}


def _start_fork(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent hears it too, and ends the workers
    _start_worker(parent)


def _start_worker(parent: int) -> None:
    """A worker that outlived a killed run would keep its memory and the job's output open."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    tune()
    if os.name == "posix":  # elsewhere a process keeps the id of a dead parent
        Thread(target=watch, daemon=True).start()
