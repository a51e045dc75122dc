"""A dask cluster as a run's workers, in such a way that a lost cluster is an error and no hang."""

import logging
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from queue import Empty, SimpleQueue
from typing import Any

from volfit.errors import VolfitError, missing_extra

_WAIT_FOR_CLUSTER = 10  # seconds


@contextmanager
def connected(scheduler: str) -> Iterator[tuple[Any, type[Exception]]]:
    """A client, and the error by which it tells of a worker's death."""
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
        yield client, KilledWorker


def results_of(client: Any, tasks: Iterable[Callable[[], Any]]) -> Iterator[Any]:
    """All are sent at once, and each result comes as it is ready."""
    with _on_cluster(client):
        return _as_finished(client, {client.submit(task, pure=False) for task in tasks})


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
