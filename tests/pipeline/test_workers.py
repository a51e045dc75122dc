import os
import re
import socket
import subprocess
import sys
import time
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path

import pytest
from joblib import parallel_config

import volfit
from volfit.pipeline import workers
from volfit.pipeline.workers import open_workers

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
    batches = pool.map(work, [[0, 1], [2, 3], [4, 5], [6]], on_death=lambda item: -item)
    return sorted(result for batch in batches for result in batch)


def test_two_workers_give_the_same_results_as_one(new_desk):
    one, two = new_desk("one", **KEYS).run(), new_desk("two", **KEYS).run(workers=2)
    assert (two.series, two.portfolio, two.fingerprint) == (
        one.series,
        one.portfolio,
        one.fingerprint,
    )


def test_a_worker_that_dies_costs_a_retry(tmp_path):
    with open_workers(2) as pool:
        assert mapped(pool, doubling(tmp_path / "died")) == [0, 2, 4, 6, 8, 10, 12]
    assert (tmp_path / "died").exists()


def test_an_item_that_always_kills_its_worker_stops_no_other():
    def work(items):
        if 3 in items:
            raise BrokenProcessPool  # as joblib reports a death, without the wait for new processes
        return [2 * item for item in items]

    with parallel_config("threading"):
        assert mapped(workers.Workers(2), work) == [-3, 0, 2, 4, 8, 10, 12]


@pytest.mark.skipif(os.name != "posix", reason="workers are tied to their parent only there")
def test_workers_end_with_a_run_that_is_killed():
    script = (
        "import os, joblib; from volfit.processes import worker_options\n"
        "parallel = joblib.Parallel(2, **worker_options())\n"
        "parallel(joblib.delayed(abs)(n) for n in range(2))\n"
        "os.kill(os.getpid(), 9)"
    )
    # This returns only when every process that shares the output has ended.
    answer = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=120)
    assert answer.returncode == -9


forks = pytest.mark.skipif(sys.platform != "linux", reason="workers are forked only there")
ON_FORKS = """
import os, sys
from pathlib import Path
from volfit import processes
from volfit.pipeline.workers import open_workers

def double(item):
    if item == 5 and not Path(sys.argv[1]).exists():
        Path(sys.argv[1]).touch()
        os._exit(1)
    return 2 * item

processes.tune()
with open_workers(2) as pool:
    with pool.starting(int):
        print(pool._forks is not None)
    print(pool.in_order(double, range(9)), flush=True)
"""


@forks
def test_a_commands_workers_are_forks_and_others_replace_one_that_dies(tmp_path):
    command = [sys.executable, "-c", ON_FORKS, tmp_path / "died"]
    answer = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True)
    assert answer.stdout.splitlines() == ["True", str(list(range(0, 18, 2)))]
    assert "A worker died" in answer.stderr


def test_a_users_own_process_is_never_forked():
    with open_workers(2) as pool, pool.starting(int):
        assert pool._forks is None


@forks
def test_the_command_writes_the_same_files_on_two_workers_as_on_one(with_report, new_desk):
    one, two = new_desk("one", **KEYS), new_desk("two", **KEYS)
    one.run(since="2020-03-19")
    command = [sys.executable, "-m", "volfit", "run", two.config, "--from", "2020-03-19"]
    subprocess.run([*command, "--workers", "2"], capture_output=True, timeout=120)
    timed = rb"\d\d:\d\d(:\d\d)?|<!-- sha256 \w+"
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
        results = pool.map(lambda items: [time.sleep(0.05)], [[n] for n in range(200)], str)
        next(results)
        own.scale(0) if lost == "worker" else own.close()
        list(results)
