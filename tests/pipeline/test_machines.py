"""Old databases, read-only mounts, and Windows' conditions as far as they can be had here."""

import codecs
import errno
import json
import multiprocessing
import os
import shutil
import sys
import tempfile
import uuid
from pathlib import Path

import pandas as pd
import pytest
from sqlalchemy import Engine, NullPool, create_engine, event

import volfit
from volfit.cli import main
from volfit.ingest.reading.addresses import database_url
from volfit.shell import argument
from volfit.store import Store


def test_the_store_needs_nothing_that_sqlite_3_26_lacks(desk, monkeypatch):
    def refuse(_connection, _cursor, statement, *_):
        assert "RETURNING" not in statement

    monkeypatch.setattr("sqlite3.dbapi2.sqlite_version_info", (3, 26, 0))
    event.listen(Engine, "before_cursor_execute", refuse)
    try:
        assert desk.run(since="2020-03-19").revision == 1
    finally:
        event.remove(Engine, "before_cursor_execute", refuse)


@pytest.mark.skipif(sys.platform != "linux", reason="forks, to give up root")
def test_a_store_is_read_where_nothing_can_be_written(desk):
    def read():
        if os.geteuid() == 0:
            os.setuid(65534)
        with Store(folder / "volfit.db", "desk") as store:
            assert store.history("USD")["var"].tolist() == [run.series[0].var]

    run = desk.run()
    assert desk.command("history", "USD").exit_code == 0
    with tempfile.TemporaryDirectory() as name:  # which another user can reach
        shutil.copy(desk.output / "volfit.db", folder := Path(name))
        folder.chmod(0o555)
        (process := multiprocessing.get_context("fork").Process(target=read)).start()
        process.join()
        assert process.exitcode == 0


def test_a_nul_in_a_name_is_stored(desk, prices, location):
    pytest.importorskip("pyarrow")
    prices.rename(columns={"USD": "U\0SD"}).to_parquet(desk.folder / "prices.parquet")
    desk.configure({"path": "prices.parquet"}, store=str(location))
    name = desk.run().series[0].series
    with volfit.open_store(desk.config) as store:
        assert len(store.history(name)) == 1 and store.results()["series"][0] == name == "U\0SD"
    assert volfit.reproduce(desk.config)


def test_a_sql_ascii_database_is_a_source_and_a_store(desk, prices, postgres):
    name, url = f"test_{uuid.uuid4().hex}", database_url(postgres)
    admin = create_engine(url, poolclass=NullPool, isolation_level="AUTOCOMMIT")
    with admin.connect() as connection:
        connection.exec_driver_sql(f"CREATE DATABASE {name} ENCODING SQL_ASCII TEMPLATE template0")
        try:
            own = url.set(database=name, query={"client_encoding": "utf8"})
            table = prices.rename(columns={"USD": "ČEZ"})
            table.to_sql("prices", create_engine(own, poolclass=NullPool))
            plain = own.set(drivername="postgresql", query={}).render_as_string(False)
            source = {"path": None, "url": plain, "query": "SELECT * FROM prices"}
            desk.configure(source, store=plain)
            assert desk.run().series[0].series == "ČEZ"
            assert "2020-03-20" in desk.command("history", "ČEZ").stdout
        finally:
            connection.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")


def test_redirected_output_is_utf8_whatever_the_code_page(desk, prices, volfit_command):
    desk.save(prices.rename(columns={"USD": "ČEZ"}))
    desk.run()
    windows = {"env": os.environ | {"PYTHONIOENCODING": "cp1252"}, "encoding": "utf-8"}
    answer = volfit_command("run", desk.config, "--json", **windows)
    assert answer.returncode == 0 and json.loads(answer.stdout)["series"][0]["series"] == "ČEZ"


def test_a_missing_drive_fails_its_own_source_alone(desk, monkeypatch):
    is_folder, drive = os.path.isdir, Path("/z/prices/other.csv")
    monkeypatch.setattr(os.path, "isdir", lambda p: p not in drive.parents and is_folder(p))
    desk.configure(data=[{"path": "prices.csv", "kind": "price"}, {"path": str(drive)}])
    run = desk.run()
    ((_, status, reason),) = run.actions
    assert len(run.series) == 4 and status == "failed" and "drive or share" in reason


def test_patterns_reach_the_reader_unexpanded(monkeypatch):
    asked = {}
    for setup in "processes.tune", "logs.start", "terminal.use_utf8":
        monkeypatch.setattr(f"volfit.cli.main.{setup}", lambda: None)
    monkeypatch.setattr(main, "app", asked.update)
    main.main()
    assert asked == {"windows_expand_args": False}


@pytest.mark.parametrize("held", ["results.csv", "portfolio.csv", "results.json"])
def test_a_file_that_excel_holds_leaves_all_of_the_old_revision(desk, monkeypatch, held):
    def locked(act):
        def attempt(*paths, **options):
            if paths[-1].name == held:
                raise PermissionError(errno.EACCES, "Access is denied")
            return act(*paths, **options)

        return attempt

    desk.configure(positions={"USD": 1e6})
    desk.run()
    folder = desk.output / "2020-03-20"
    before = {path: path.read_bytes() for path in folder.iterdir()}
    desk.configure(risk={"var": 0.95})
    with (
        monkeypatch.context() as patch,
        pytest.raises(volfit.VolfitError, match=f"{held} .* Excel"),
    ):
        patch.setattr(Path, "replace", locked(Path.replace))
        patch.setattr(Path, "unlink", locked(Path.unlink))
        desk.run()
    assert {path: path.read_bytes() for path in folder.iterdir()} == before
    assert desk.run().revision == 2 and desk.rows("2020-03-20")["USD"]["var_level"] == "0.95"
    assert not (folder / "portfolio.csv").exists()


def test_printed_commands_suit_cmd_exe(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    typed = [argument(path) for path in (r"C:\desk\a.yaml", r"my desk\a.yaml", "P&L")]
    assert typed == [r"C:\desk\a.yaml", r'"my desk\a.yaml"', '"P&L"']


def test_excel_is_told_of_utf8_where_it_matters(desk, prices):
    desk.run("2020-03-19")
    assert (desk.output / "2020-03-19" / "results.csv").read_bytes().startswith(b"series,")
    desk.save(prices[["GBP", "USD"]].rename(columns={"USD": "ČEZ"}))
    desk.configure(positions={"ČEZ": 1e6}, backtest={"window": 500, "days": 100})
    desk.run()
    desk.command("backtest")
    sheets = [*desk.output.glob("**/2020-03-20/*.csv")]
    assert len(sheets) == 6
    for sheet in sheets:
        assert sheet.read_bytes().startswith(codecs.BOM_UTF8)
        assert "ČEZ" in set(pd.read_csv(sheet)["series"])
