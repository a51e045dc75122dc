"""Work spread over processes or a dask cluster, in such a way that a dead worker costs a retry.

A whole call is given up when one worker dies. The batches that had not come back are then
sent again. After a second death they go one at a time, and a batch that still kills its worker is
halved until the one item to blame is found, so that even it stops no other.
"""

import logging
import pickle
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import chain
from math import ceil
from typing import Any, TypeVar

from volfit.errors import VolfitError
from volfit.pipeline import cluster
from volfit.processes import Progress, forked_workers, worker_options

Item = TypeVar("Item")
Result = TypeVar("Result")
Task = Callable[[Sequence[Item]], list[Result]]

_ROUNDS_TOGETHER = 2
_MOST_DEATHS = 40  # beyond this the machine is at fault, and not a series

log = logging.getLogger(__name__)


@dataclass
class Workers:
    count: int = 1
    deaths: tuple[type[BaseException], ...] = (BrokenProcessPool,)
    client: Any = None  # of a dask cluster
    _forks: Executor | None = None  # until one of them dies; then joblib starts others

    def each(
        self,
        task: Task[Item, Result],
        items: Sequence[Item],
        together: int,
        failed: Callable[[Item, str], Result],
        verb: str,
    ) -> Iterator[Result]:
        """Each series' result as soon as it is ready, with progress in the log."""
        why = "It ended the worker process, each time it was tried."
        progress = Progress(verb, len(items))
        for results in self.map(task, _batches(items, together), lambda item: failed(item, why)):
            progress.advance(len(results))
            yield from results

    def in_order(self, work: Callable[[Item], Result], items: Sequence[Item]) -> Iterable[Result]:
        """Work that is too light for a cluster. An item that kills its worker is left out."""
        if self.count == 1 or self.client:
            return map(work, items)
        batches = _batches([*enumerate(items)], ceil(len(items) / (4 * self.count)) or 1)
        found = self.map(partial(_each_placed, work), batches, lambda _: None)
        return [result for _, result in sorted(filter(None, chain.from_iterable(found)))]

    def map(
        self,
        work: Task[Item, Result],
        batches: Sequence[Sequence[Item]],
        on_death: Callable[[Item], Result],
    ) -> Iterator[list[Result]]:
        """Each batch's results, in the order in which they finish."""
        if self.count == 1:
            yield from map(work, batches)
            return
        pending = dict(enumerate(batches))
        for _ in range(_ROUNDS_TOGETHER):
            try:
                for number, results in self._send(work, dict(pending)):
                    del pending[number]
                    yield results
                return
            except self.deaths:
                self.close()
                log.warning("A worker died. Trying its work again.")
        yield from self._one_at_a_time(work, list(pending.values()), on_death)

    def meanwhile(self, task: Callable[[], Result]) -> Callable[[], Result]:
        """Do a task here, while any workers go on. Call what this returns for its result."""
        if self.count == 1:
            result = task()
            return lambda: result
        thread = ThreadPoolExecutor(1)
        future = thread.submit(task)
        thread.shutdown(wait=False)
        return future.result

    @contextmanager
    def starting(self, warm_up: Callable[[], object]) -> Iterator[None]:
        """Have the workers warm up while the block runs, and not at their first batch.

        Call it before any store or source is opened, as a fork would share the connection.
        """
        if self.count == 1:
            yield
            return
        self._forks = None if self.client else forked_workers(self.count)
        # Unpickled within the task, so that a worker without volfit can say so.
        pickled = pickle.dumps(warm_up)
        task = partial(_called, warm_up) if self._forks else lambda _: [pickle.loads(pickled)()]
        started = self._send(task, dict.fromkeys(range(self.count), ()))
        try:
            yield
        finally:
            try:
                list(started)
            except self.deaths:
                self.close()
                log.warning("A worker died while starting.")
            except ImportError as error:
                raise VolfitError(f"The workers need volfit installed: {error}.") from None

    def _one_at_a_time(
        self,
        work: Task[Item, Result],
        batches: list[Sequence[Item]],
        on_death: Callable[[Item], Result],
    ) -> Iterator[list[Result]]:
        deaths = 0
        while batches:
            batch = batches.pop()
            try:
                yield from [results for _, results in self._send(work, {0: batch})]
            except self.deaths:
                if (deaths := deaths + 1) > _MOST_DEATHS:
                    raise VolfitError(
                        "The workers keep dying, perhaps for lack of memory. Try fewer of them."
                    ) from None
                if half := len(batch) // 2:
                    batches += [batch[:half], batch[half:]]
                else:
                    yield [on_death(batch[0])]

    def _send(self, work: Task[Item, Result], batches: Mapping[int, Sequence[Item]]) -> Any:
        if self._forks:
            numbers = {self._forks.submit(work, batch): n for n, batch in batches.items()}
            return ((numbers.pop(done), done.result()) for done in as_completed(numbers))
        from joblib import Parallel, delayed

        def numbered(number: int, batch: Sequence[Item]) -> tuple[int, list[Result]]:
            return number, work(batch)

        if self.client:
            tasks = (partial(numbered, *item) for item in batches.items())
            return cluster.results_of(self.client, tasks)
        parallel = Parallel(self.count, return_as="generator_unordered", batch_size=1)
        return parallel(delayed(numbered)(*item) for item in batches.items())

    def close(self) -> None:
        if self._forks:
            self._forks.shutdown(cancel_futures=True)
        self._forks = None


def _batches(items: Sequence[Item], size: int) -> list[Sequence[Item]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def _called(function: Callable[[], Result], _: object) -> list[Result]:
    return [function()]


def _each_placed(
    work: Callable[[Item], Result], batch: Sequence[tuple[int, Item]]
) -> list[tuple[int, Result] | None]:
    return [(place, work(item)) for place, item in batch]


@contextmanager
def open_workers(count: int, scheduler: str | None = None) -> Iterator[Workers]:
    """`count` local processes, or the cluster of the dask scheduler at that address."""
    if count == 1 and scheduler is None:
        yield Workers()
        return
    from joblib import parallel_config

    if scheduler is None:
        loky = parallel_config("loky", inner_max_num_threads=1, **worker_options())
        with loky, closing(Workers(count)) as workers:
            yield workers
        return
    with cluster.connected(scheduler) as (client, death):
        yield Workers(max(2, sum(client.nthreads().values())), (death,), client)
