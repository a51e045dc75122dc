"""Passing failures, flipped bits and missed nights: the next run puts each right."""

import re
import subprocess
import sys
from contextlib import closing

import pytest
from sqlalchemy import select, update

import volfit
from tests.conftest import ROOT
from volfit.store import StoreError
from volfit.store.database import Database
from volfit.store.schema import blocks, inputs, results, runs


def flip_a_bit(location, column):
    with closing(Database(location, create=True)) as database, database.writing() as connection:
        good = max(connection.scalars(select(column)), key=len)
        bad = bytearray(good)
        bad[len(bad) // 2] ^= 1
        connection.execute(update(column.table).where(column == good).values({column: bytes(bad)}))


@pytest.mark.parametrize(
    "error",
    [MemoryError(), pytest.param(OSError("Too many open files"), marks=pytest.mark.internal_error)],
)
def test_a_passing_failure_is_tried_again(desk, new_desk, monkeypatch, error):
    def failing(*_, **__):
        raise error

    with monkeypatch.context() as patch:
        patch.setattr("volfit.assessment.assess.fit_many", failing)
        first = desk.run()
        assert len(first.actions) == 3 and desk.run() == first
    second = desk.run()
    assert second.revision == 2 and second.series == new_desk("calm").run().series
    assert desk.rows("2020-03-20")["USD"]["status"] != "failed" and desk.run() == second


def test_a_failure_of_the_data_is_not_computed_again(desk, prices, monkeypatch):
    desk.save(prices.assign(FLAT=1.0))
    first = desk.run()
    monkeypatch.setattr("volfit.pipeline.daily.evaluate", None)
    assert first.series[-1].status == "failed" and desk.run() == first


@pytest.mark.parametrize("as_of", ["2020-03-19", "2020-03-20"], ids=["again", "next"])
def test_a_damaged_block_is_named_and_then_mended(desk, location, caplog, as_of):
    desk.configure(store=str(location))
    desk.run("2020-03-19")
    flip_a_bit(location, blocks.c.content)
    with pytest.raises(StoreError, match=r"damaged: run 2020-03-19\.1 .* data of '(USD|GBP|JPY)'"):
        volfit.reproduce(desk.config)
    assert desk.run(as_of).revision == 1 and "mended from the source" in caplog.text
    assert volfit.reproduce(desk.config, "2020-03-19")


@pytest.mark.parametrize(
    "column", [runs.c.record, runs.c.forecasts, results.c.record, inputs.c.digests], ids=str
)
def test_a_damaged_run_is_stored_again(desk, location, column):
    desk.configure(store=str(location))
    first = desk.run()
    flip_a_bit(location, column)
    second = desk.run()
    assert (second.revision, second.series) == (2, first.series)
    assert volfit.reproduce(desk.config) and desk.run() == second


@pytest.mark.parametrize("column", [runs.c.record, runs.c.forecasts, results.c.record], ids=str)
def test_a_damaged_old_run_does_not_stop_the_next(desk, column, with_report):
    desk.run("2020-03-19")
    flip_a_bit(desk.output / "volfit.db", column)
    run = desk.run()
    (note,) = run.notes
    assert not run.actions and "--as-of 2020-03-19" in note.message
    assert desk.command("history", "USD").exit_code == 0
    desk.run("2020-03-19")
    assert desk.run("2020-03-23").notes == ()


@pytest.mark.parametrize(
    "spoil", [lambda _: b"", lambda page: page[:-9], lambda page: page.replace(b" ", b"\0", 9)]
)
def test_a_spoilt_report_is_written_again(desk, monkeypatch, spoil):
    desk.run()
    page = (path := desk.output / "2020-03-20" / "report.html").read_bytes()
    path.write_bytes(spoil(page))
    desk.run()
    assert path.read_bytes() == page
    monkeypatch.setattr("volfit.report.render_run", None)  # a whole one is not drawn again
    desk.run()


def test_a_missed_friday_is_caught_up(desk):
    desk.run("2020-02-13", since="last")
    assert desk.command("run", "--as-of", "2020-02-17", "--from", "last").exit_code == 0
    desk.run("2020-02-17", since="last")
    assert desk.labels() == ["2020-02-13.1", "2020-02-14.1", "2020-02-17.1"]
    for example in "crontab", "volfit.service":
        assert "today --from last" in (ROOT / "configs" / "schedulers" / example).read_text()


def test_a_broken_library_is_not_taken_for_a_finished_run(tmp_path, volfit_command, monkeypatch):
    (tmp_path / "typer.py").write_text("raise ImportError('half installed')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    answer = volfit_command("run", "desk.yaml", cwd=ROOT)
    assert answer.returncode == 2 and "installation is broken" in answer.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="systemd's example")
def test_the_service_fails_where_python_cannot_find_volfit():
    unit = (ROOT / "configs" / "schedulers" / "volfit.service").read_text()
    check = re.search(r"^ExecStartPre=(.*)", unit, re.MULTILINE)[1]
    lost = check.replace("/opt/volfit/venv/bin/volfit", f"{sys.executable} -m not_installed")
    code = subprocess.run(lost, shell=True, capture_output=True).returncode
    assert str(code) not in ["0", *re.findall(r"SuccessExitStatus=(\d+)", unit)]
