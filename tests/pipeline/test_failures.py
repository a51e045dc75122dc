"""Kills, full disks and races. The runs are forks of this process, so none waits for imports."""

import errno
import multiprocessing
import os
import random
import shutil
import signal
import socket
import sys
import time
from pathlib import Path

import pytest
from sqlalchemy import Engine, event

import volfit
from volfit import pipeline
from volfit.pipeline.export.csv_files import csv_files
from volfit.store import StoreError
from volfit.store.records import RUN_JSON

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="forks a warm process")


def forked(work):
    process = multiprocessing.get_context("fork").Process(target=work)
    process.start()
    return process


def stored_runs(desk):
    try:
        with pipeline.open_store(desk.config) as store:
            runs = [store.run(label) for label in store.runs().index]
            assert all(len(store.inputs(run).series) == len(run.series) == 3 for run in runs)
            return runs
    except StoreError as error:
        assert "There is no store" in str(error)
        return []


def assert_nothing_is_partial(desk):
    runs = stored_runs(desk)
    for path in desk.output.glob("2020-*/*"):
        content = path.read_bytes()
        if path.name == "report.html":
            assert content.rstrip().endswith(b"</html>")
        elif path.name == "results.csv":
            assert content in [csv_files(run)["results.csv"] for run in runs]
        else:
            assert RUN_JSON.validate_json(content) in runs


def assert_published(desk, run):
    folder = desk.output / str(run.as_of)
    assert RUN_JSON.validate_json((folder / "results.json").read_bytes()) == run
    assert (folder / "results.csv").read_bytes() == csv_files(run)["results.csv"]
    assert {path.name for path in desk.output.iterdir() if path.is_dir()} == {str(run.as_of)}


def test_thirty_kills_at_random_moments(desk, new_desk, prices):
    versions = [prices, prices.assign(USD=prices["USD"].round(3))]
    calm, expected = new_desk("calm"), []
    for version in versions:
        calm.save(version)
        expected.append(calm.run().series)
    draws, kills, longest = (
        random.Random(0),
        0,
        600.0,
    )  # until a run has finished and shown its length
    while kills < 30:
        if kills % 3 == 0:  # kill first runs, which make the store, as well as revisions
            shutil.rmtree(desk.output, ignore_errors=True)
        desk.save(versions[kills % 2])
        process = forked(desk.run)
        started = time.monotonic()
        process.join(draws.uniform(0, longest))
        process.kill()
        process.join()
        if process.exitcode == 0:
            longest = time.monotonic() - started
            desk.save(versions[1 - kills % 2])
            desk.run()
            continue
        assert process.exitcode == -signal.SIGKILL
        assert_nothing_is_partial(desk)
        run = desk.run()
        assert run.series == expected[kills % 2]
        assert_published(desk, run)
        kills += 1


@pytest.mark.parametrize("step", ["commit", 0, 1, 2])
def test_a_kill_at_each_step_of_publishing_a_revision(desk, prices, step):
    def die(*_):
        os.kill(os.getpid(), signal.SIGKILL)

    def doomed():
        if step == "commit":
            commits = iter([id, die])  # the inputs' blocks go in first
            event.listen(Engine, "commit", lambda connection: next(commits)(connection))
        else:
            moves = iter([Path.replace] * step + [die])
            Path.replace = lambda *paths: next(moves)(*paths)
        desk.run()

    desk.run()
    desk.save(prices.round(2))
    (process := forked(doomed)).join()
    assert process.exitcode == -signal.SIGKILL
    assert_nothing_is_partial(desk)
    assert len(desk.labels()) == (1 if step == "commit" else 2)
    assert_published(desk, run := desk.run())
    assert run.revision == 2


@pytest.mark.parametrize("seeds", [(0, 0), (0, 1)], ids=["same", "different"])
def test_two_runs_started_together_leave_one_consistent_result(desk, new_desk, location, seeds):
    new_desk("warm").run()
    desks = [
        new_desk(f"run{i}", seed=seed, store=str(location), output=str(desk.output))
        for i, seed in enumerate(seeds)
    ]
    start = multiprocessing.get_context("fork").Barrier(2)
    processes = [forked(lambda one=one: (start.wait(), one.run(take_over=True))) for one in desks]
    for process in processes:
        process.join()
    assert [process.exitcode for process in processes] == [0, 0]
    runs = stored_runs(desks[0])
    assert sorted(run.seed for run in runs) == sorted(set(seeds))
    assert_published(desk, runs[-1])


def test_no_room_for_the_store_loses_nothing(desk, prices):
    import resource

    def cramped():
        resource.setrlimit(resource.RLIMIT_FSIZE, (40_000, 40_000))
        with pytest.raises(StoreError, match=r"volfit\.db cannot be used: disk"):
            desk.run()

    first = desk.run()
    desk.save(prices * 2)
    (process := forked(cramped)).join()
    assert process.exitcode == 0 and stored_runs(desk) == [first]
    assert_published(desk, first)
    assert desk.run().revision == 2


def test_no_room_for_the_files_keeps_the_old_ones_and_the_new_run(desk, prices, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    first = desk.run()
    desk.save(prices.round(2))
    with monkeypatch.context() as patch, pytest.raises(volfit.VolfitError, match="No space left"):
        patch.setattr(os, "fsync", full)
        desk.run()
    assert_published(desk, first)
    second = stored_runs(desk)[1]
    assert desk.run() == second
    assert_published(desk, second)


def test_an_unreachable_database_is_a_clear_error(desk, caplog):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        desk.configure(store=f"postgresql://desk:hunter2@127.0.0.1:{closed.getsockname()[1]}/risk")
        assert desk.command("run").exit_code == 2
    assert "Connection refused" in caplog.text and "hunter2" not in caplog.text
    assert not desk.output.exists()


def test_a_week_in_either_store(desk, new_desk, location):
    desk.configure(store=str(location), positions={"USD": 1e6})
    run = desk.run(since="2020-03-18")
    assert run.series == new_desk("usual", positions={"USD": 1e6}).run(since="2020-03-18").series
    assert desk.run() == run and volfit.reproduce(desk.config, "2020-03-19")
