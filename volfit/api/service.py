"""What the routes share: the store, the runs last read, and the queues that bound the work."""

from collections.abc import Callable
from functools import cached_property, lru_cache
from threading import Lock
from typing import Annotated, TypeVar

from anyio import CapacityLimiter, to_thread
from fastapi import Depends, HTTPException, Request

from volfit.analysis.trades import StoredBooks
from volfit.config import Config
from volfit.report import render_served_run
from volfit.store import Run, Store
from volfit.store.records import RUN_JSON

LONGEST_QUEUE = 64
_RUNS_KEPT = 3

T = TypeVar("T")


class Queue:
    """Runs jobs a few at a time. Those that wait hold no thread, and too many are turned away."""

    def __init__(self, at_once: int) -> None:
        self._limiter = CapacityLimiter(at_once)
        self._length = 0

    async def run(self, job: Callable[..., T], *arguments: object) -> T:
        if self._length >= LONGEST_QUEUE:
            raise HTTPException(429, "The server is busy: try again soon.", {"Retry-After": "2"})
        self._length += 1
        try:
            return await to_thread.run_sync(job, *arguments, limiter=self._limiter)
        finally:
            self._length -= 1


class ServedRun:
    """A run with its page and its JSON. A stored run never changes, so both are kept."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self._page = (0, b"")

    def page(self, store: Store) -> bytes:
        """It tells of later runs, so it is made again once there is another."""
        if (stored := len(store.runs())) != self._page[0]:
            self._page = stored, render_served_run(store, self.run).encode()
        return self._page[1]

    @cached_property
    def json(self) -> bytes:
        return RUN_JSON.dump_json(self.run)


class Service:
    def __init__(self, config: Config) -> None:
        self.name, self.config = config.name, config
        self.whole_runs = Queue(1)  # thousands of records: one reads them, and the rest reuse that
        self.fits = Queue(1)  # posted returns, which must not hold up those who only read
        self.what_ifs = Queue(1)  # they share a run's scenarios, and add to them
        self.reads = Queue(4)
        self._location = config.store_location()
        self._store: Store | None = None
        self._opening = Lock()
        self._served = lru_cache(_RUNS_KEPT)(lambda label, *_: ServedRun(self.store.run(label)))
        self._books = lru_cache(1)(lambda label, _: StoredBooks(self.store, self.store.run(label)))

    @property
    def store(self) -> Store:
        """Opened on first use, as the server may be up before the first run."""
        with self._opening:
            self._store = self._store or Store(self._location, self.name)
            return self._store

    def header(self, label: str) -> Run:
        """A run without its series, which is quick to read."""
        return self.store.run(label, series=())

    def served(self, label: str) -> ServedRun:
        header = self.header(label)
        # A store that was made anew has the same labels, and a sign-off changes the page.
        return self._served(header.label, header.fingerprint, header.created, header.signoffs)

    def books(self, label: str) -> StoredBooks:
        header = self.header(label)
        return self._books(header.label, header.fingerprint)

    def close(self) -> None:
        if self._store:
            self._store.close()


async def _service_of(request: Request) -> Service:
    return request.app.state.service


TheService = Annotated[Service, Depends(_service_of)]
