"""A dask cluster as a run's workers: a dead worker costs a retry, and a lost cluster is an error.

When a batch is given up for killing its workers, those that had not come back are sent again, one
at a time. One that still kills its worker is halved until the item to blame is found, so that even
it stops no other.
"""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from queue import Empty, SimpleQueue
from typing import Any

from volfit.errors import VolfitError, missing_extra
from volfit.processes import Item, Result, on_one_thread

Task = Callable[[Sequence[Item]], list[Result]]

_WAIT_FOR_CLUSTER = 10  # seconds
_MOST_DEATHS = 40  # beyond this the machines are at fault, and not a series

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Cluster:
    client: Any
    death: type[Exception]  # by which the client tells of a worker's

    def map(
        self,
        work: Task[Item, Result],
        batches: Sequence[Sequence[Item]],
        on_death: Callable[[Item], Result],
    ) -> Iterator[list[Result]]:
        """Each batch's results, in the order in which they finish."""

        def numbered(number: int, batch: Sequence[Item]) -> tuple[int, list[Result]]:
            return number, on_one_thread(work, batch)

        pending = dict(enumerate(batches))
        try:
            for number, results in self.results([partial(numbered, *b) for b in pending.items()]):
                del pending[number]
                yield results
        except self.death:
            log.warning("A worker died. Trying its work again.")
        left, deaths = list(pending.values()), 0
        while left:
            try:
                yield from list(self.results([partial(work, batch := left.pop())]))
            except self.death:
                if (deaths := deaths + 1) > _MOST_DEATHS:
                    raise VolfitError(
                        "The workers keep dying, perhaps for lack of memory. Try fewer of them."
                    ) from None
                if half := len(batch) // 2:
                    left += [batch[:half], batch[half:]]
                else:
                    yield [on_death(batch[0])]

    def results(self, tasks: Iterable[Callable[[], Any]]) -> Iterator[Any]:
        """All are sent at once, and each result comes as it is ready."""
        with _on_cluster(self.client):
            futures = {self.client.submit(task, pure=False) for task in tasks}
        return _as_finished(self.client, futures)


@contextmanager
def connected(scheduler: str) -> Iterator[Cluster]:
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise missing_extra("A `scheduler`", "cluster") from None
    logging.getLogger("asyncio").addFilter(_is_news)
    with ExitStack() as stack:
        try:
            client = stack.enter_context(Client(scheduler, timeout=_WAIT_FOR_CLUSTER))
            _require_worker(client)
        except (OSError, ValueError) as error:
            raise VolfitError(f"The dask cluster at {scheduler} cannot be used: {error}") from None
        cluster = Cluster(client, KilledWorker)
        try:
            list(cluster.results([lambda: import_module("volfit").__name__]))
        except ImportError as error:
            raise VolfitError(f"The workers need volfit installed: {error}.") from None
        yield cluster


def _as_finished(client: Any, futures: set[Any]) -> Iterator[Any]:
    """dask itself would wait for ever on a cluster that has lost its last worker."""
    finished: SimpleQueue[Any] = SimpleQueue()
    with _on_cluster(client):
        for future in futures:
            future.add_done_callback(finished.put)
        while futures:
            try:
                future = finished.get(timeout=_WAIT_FOR_CLUSTER)
                result = future.result(_WAIT_FOR_CLUSTER)
            except Empty:
                _require_worker(client)
            except TimeoutError:  # the result went with its worker, or is slow to come
                _require_worker(client)
                finished.put(future)
            else:
                futures.remove(future)
                yield result


def _require_worker(client: Any) -> None:
    try:
        client.wait_for_workers(1, timeout=6 * _WAIT_FOR_CLUSTER)
    except TimeoutError:
        raise OSError(f"it has had no worker for {6 * _WAIT_FOR_CLUSTER:g} seconds") from None


def _is_news(record: logging.LogRecord) -> bool:
    """dask leaves a traceback behind when a result is lost on its way, which is dealt with here."""
    return not record.exc_info or type(record.exc_info[1]).__name__ != "AllExit"


@contextmanager
def _on_cluster(client: Any) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # a client that has closed raises a plain one
        if client.status == "running" and not isinstance(error, OSError | CancelledError):
            raise
        cause = error if isinstance(error, OSError) else "its scheduler has gone"
        raise VolfitError(
            f"The dask cluster was lost: {cause}. Start it and run again, or remove `scheduler` "
            "to fit on this machine."
        ) from None
