"""Work shared among threads, or sent to a dask cluster. Compiled code lets other threads run."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass

from volfit.pipeline.cluster import Cluster, Task, connected
from volfit.processes import Item, Progress, Result, on_threads, thread_count


@dataclass(frozen=True)
class Workers:
    count: int = 1
    cluster: Cluster | None = None

    def each(
        self,
        task: Task[Item, Result],
        items: Sequence[Item],
        together: int,
        failed: Callable[[Item, str], Result],
        verb: str,
    ) -> Iterator[Result]:
        """Each series' result, in any order, with progress in the log."""
        batches = [items[start : start + together] for start in range(0, len(items), together)]
        if self.cluster:
            why = "It ended the worker process, each time it was tried."
            found = self.cluster.map(task, batches, lambda item: failed(item, why))
        else:
            found = on_threads(task, batches, min(self.count, len(batches)) or 1)
        progress = Progress(verb, len(items))
        for results in found:
            progress.advance(len(results))
            yield from results

    def meanwhile(self, task: Callable[[], Result]) -> Callable[[], Result]:
        """Do a task on this machine, while other work goes on. Call this for its result."""
        if self.count == 1:
            result = task()
            return lambda: result
        thread = ThreadPoolExecutor(1)
        future = thread.submit(task)
        thread.shutdown(wait=False)
        return future.result


@contextmanager
def open_workers(count: int | None, scheduler: str | None = None) -> Iterator[Workers]:
    """So many threads, or the cluster of the dask scheduler at that address."""
    if scheduler is None:
        yield Workers(thread_count(count))
        return
    with connected(scheduler) as cluster:
        yield Workers(max(2, sum(cluster.client.nthreads().values())), cluster)
