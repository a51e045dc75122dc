"""Sharing work among threads, and setting up the process that volfit's command owns."""

import atexit
import gc
import logging
import os
import sys
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, partial
from threading import Event, Lock
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_THREADS = 8  # by default. Only compiled code runs side by side, so more would only wait
_SECONDS_BETWEEN_REPORTS = 2.0
_LONGEST_WAIT = 1.0  # seconds, to have a turn back
_is_shared = ContextVar("is_shared", default=False)  # the work at hand, among threads already
_turn = ContextVar["Lock | None"]("turn", default=None)  # which this thread holds
_is_a_command = Event()  # the process, which does one job and ends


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


def thread_count(asked: int | None) -> int:
    """By default, one for each core that this process may use."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    return asked or min(cores, _MOST_THREADS)


def spare_threads() -> int:
    """How many a piece of work may spread itself over."""
    return 1 if _is_shared.get() else thread_count(None)


def on_one_thread(work: Callable[[Item], Result], item: Item) -> Result:
    token = _is_shared.set(True)
    try:
        return work(item)
    finally:
        _is_shared.reset(token)


def _in_turn(turn: "Lock", work: Callable[[Item], Result], item: Item) -> Result:
    turn.acquire()
    _turn.set(turn)
    try:
        return work(item)
    finally:
        _end_turn()


def _end_turn() -> "Lock | None":
    if turn := _turn.get():
        _turn.set(None)
        turn.release()
    return turn


@contextmanager
def making_way() -> Iterator[None]:
    """Around a long call of compiled code, during which another thread may have its turn.

    That thread may come to wait for a lock that this one holds, such as `cached_property`'s in
    Python 3.11. Turns only save time, so this one then goes on without.
    """
    turn = _end_turn()
    try:
        yield
    finally:
        if turn and turn.acquire(timeout=_LONGEST_WAIT):
            _turn.set(turn)


def on_threads(
    work: Callable[[Item], Result], items: Iterable[Item], count: int
) -> Iterator[Result]:
    """As `map`. Few results are made before they are wanted, so memory stays bounded.

    The threads take turns, and overlap only while `making_way`. Left to themselves they would
    hand the interpreter over at every small numpy call, which costs more than the call.
    """
    work = partial(on_one_thread, work)
    if count == 1:
        yield from map(work, items)
        return
    work = partial(_in_turn, Lock(), work)
    threads, started = ThreadPoolExecutor(count), deque[Future[Result]]()
    try:
        for item in items:
            started.append(threads.submit(work, item))
            if len(started) > 4 * count:
                yield started.popleft().result()
        while started:
            yield started.popleft().result()
    finally:
        threads.shutdown(cancel_futures=True)


def side_by_side(work: Callable[[Item], object], items: Sequence[Item]) -> None:
    """For compiled work of a few milliseconds, which would not repay starting a thread."""
    others = [_helpers(os.getpid()).submit(work, item) for item in items[1:]]
    work(items[0])
    for other in others:
        other.result()


@cache
def _helpers(process: int) -> ThreadPoolExecutor:
    """A forked process has none of its parent's threads."""
    return ThreadPoolExecutor(_MOST_THREADS)


def tune() -> None:
    """Call this before numpy is imported."""
    # The matrices are tiny, so threads would only wait on each other.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports and results are many long-lived objects, which the collector need not keep walking.
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)
    _is_a_command.set()


def settle() -> None:
    """For a process that goes on for days: what it has loaded stays, and garbage goes sooner."""
    gc.freeze()
    gc.set_threshold(100_000)
    _is_a_command.clear()


@contextmanager
def without_extras() -> Iterator[None]:
    """For importing arch, which loads these if it can, though the cross-check needs neither.

    They are over half of its import. A user's own process, or a server, may want them.
    """
    hidden = {"matplotlib", "polars"} - sys.modules.keys() if _is_a_command.is_set() else set()
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        yield
    finally:
        for name in hidden:
            del sys.modules[name]
