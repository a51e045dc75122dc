import os
import re
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

import volfit
from volfit.pipeline.cluster import Cluster
from volfit.pipeline.workers import Workers, open_workers

KEYS = {"risk": {"horizons": [10]}, "positions": {"USD": 1e6, "GBP": 1e6}, "seed": 3}


@pytest.fixture(scope="module")
def cluster():
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as local:
        yield local


def doubling(marker):
    """Work that ends its process the first time that it meets the item 5."""

    def work(items):
        if 5 in items and not Path(marker).exists():
            Path(marker).touch()
            os._exit(1)
        return [2 * item for item in items]

    return work


def mapped(pool, work):
    batches = pool.cluster.map(work, [[0, 1], [2, 3], [4, 5], [6]], on_death=lambda item: -item)
    return sorted(result for batch in batches for result in batch)


def test_two_workers_give_the_same_results_as_one(new_desk):
    one, two = new_desk("one", **KEYS).run(workers=1), new_desk("two", **KEYS).run(workers=2)
    assert (two.series, two.portfolio, two.fingerprint) == (
        one.series,
        one.portfolio,
        one.fingerprint,
    )


def test_an_item_that_always_kills_its_worker_stops_no_other():
    class AtHome(Cluster):
        def results(self, tasks):
            return (task() for task in tasks)

    def work(items):
        if 3 in items:
            raise ChildProcessError
        return [2 * item for item in items]

    assert mapped(Workers(2, AtHome(None, ChildProcessError)), work) == [-3, 0, 2, 4, 8, 10, 12]


def test_a_backfills_earlier_dates_are_not_checked_or_charted_again(with_report, new_desk):
    desk = new_desk("desk", crosscheck="sample")
    last, page = desk.run(since="2020-03-19"), desk.output / "2020-03-19" / "report.html"
    brief = page.read_text()
    first = desk.run(as_of="2020-03-19")
    assert all(one.crosscheck for one in last.series)
    assert first.revision == 1 and not any(one.crosscheck for one in first.series)
    assert brief.count("Q-Q plot, in-sample") == sum(one.needs_action for one in first.series)
    assert (full := page.read_text()).count("Q-Q plot, in-sample") > brief.count(
        "Q-Q plot, in-sample"
    )
    desk.run(since="2020-03-19")
    assert page.read_text() == full


def test_the_command_writes_the_same_files_on_two_workers_as_on_one(with_report, new_desk):
    one, two = new_desk("one", **KEYS), new_desk("two", **KEYS)
    one.run(since="2020-03-19", workers=1)
    command = [sys.executable, "-m", "volfit", "run", two.config, "--from", "2020-03-19"]
    subprocess.run([*command, "--workers", "2"], capture_output=True, timeout=120)
    timed = rb"\d\d:\d\d(:\d\d)?|<!-- sha256 \w+|(one|two).desk\.yaml"
    for name in "results.json", "report.html":
        first, second = ((desk.output / "2020-03-20" / name).read_bytes() for desk in (one, two))
        assert re.sub(timed, b"", first) == re.sub(timed, b"", second)


def test_a_dask_cluster_gives_the_same_results(new_desk, cluster):
    with cluster.get_client() as client:
        client.get_task_stream()
        remote = new_desk("remote", scheduler=cluster.scheduler_address, **KEYS).run()
        assert client.get_task_stream()
    local = new_desk("local", **KEYS).run()
    assert (remote.series, remote.portfolio) == (local.series, local.portfolio)


def test_a_dask_worker_that_dies_costs_a_retry(cluster, tmp_path):
    with open_workers(1, cluster.scheduler_address) as pool:
        assert mapped(pool, doubling(tmp_path / "died")) == [0, 2, 4, 6, 8, 10, 12]
    assert (tmp_path / "died").exists()


def test_an_unreachable_scheduler_is_a_clear_error(desk, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr("volfit.pipeline.cluster._WAIT_FOR_CLUSTER", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        desk.configure(scheduler=f"tcp://127.0.0.1:{closed.getsockname()[1]}")
        with pytest.raises(volfit.VolfitError, match=r"dask cluster at tcp://127\.0\.0\.1"):
            desk.run()


@pytest.mark.parametrize("lost", ["worker", "scheduler"])
def test_a_cluster_that_is_lost_in_mid_run_is_a_clear_error(monkeypatch, lost):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setattr("volfit.pipeline.cluster._WAIT_FOR_CLUSTER", 0.3)
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp"}
    with (
        distributed.LocalCluster(
            n_workers=1, threads_per_worker=1, processes=False, **options
        ) as own,
        pytest.raises(volfit.VolfitError, match="dask cluster was lost"),
        open_workers(1, own.scheduler_address) as pool,
    ):
        results = pool.cluster.map(lambda items: [time.sleep(0.05)], [[n] for n in range(200)], str)
        next(results)
        own.scale(0) if lost == "worker" else own.close()
        list(results)
