import socket
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from datetime import UTC, date, datetime

import numpy as np
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import event, func, select

from volfit.assessment.records import Inputs, RiskFigure, SeriesResult
from volfit.ingest import Quotes
from volfit.store import NotStored, Run, Store, StoreError, WritableStore
from volfit.store.database import MIGRATIONS, Database
from volfit.store.inputs import pack, unpack
from volfit.store.schema import HEAD, blocks, metadata

MONDAY, TUESDAY = date(2024, 1, 8), date(2024, 1, 9)
AWKWARD = ["=cmd()", "../x", "a'; DROP TABLE runs; --", "100%", ":name", "名前", '"q"']


def quotes(name, days=600, seed=0):
    dates = np.busday_offset("2020-01-01", np.arange(days))
    return Quotes(name, "price", dates, np.random.default_rng(seed).lognormal(size=days))


def a_run(as_of=MONDAY, fingerprint="a", names=("USD", "GBP"), var=0.02, name="desk"):
    figure = RiskFigure(1, "long", 0.01, var, 0.03)
    series = [
        SeriesResult(one, "ok", "", last_date=as_of, volatility=0.01, var=var, risk=(figure,))
        for one in names
    ]
    run = Run(
        name=name,
        as_of=as_of,
        revision=0,
        created=datetime(2024, 1, 9, 18, tzinfo=UTC),
        fingerprint=fingerprint,
        versions={"volfit": "0"},
        seed=7,
        var_level=0.99,
        es_level=0.975,
        config={"name": name},
        series=tuple(series),
    )
    return run, pack(Inputs({one: quotes(one, seed=i) for i, one in enumerate(names)}))


@pytest.fixture
def store(location):
    with WritableStore(location, "desk") as opened:
        yield opened


def add(store, run, packed):
    return store.add(run, store.add_blocks(packed))


def block_count(store):
    with store._database.reading() as connection:
        return connection.scalar(select(func.count()).select_from(blocks))


def test_a_run_comes_back_as_it_went_in(store, location):
    run, packed = a_run(names=AWKWARD)
    stored, is_new = add(store, run, packed)
    assert is_new and stored == replace(run, revision=1)
    with Store(location, "desk") as reader:
        assert reader.run() == reader.run("2024-01-08") == reader.run("2024-01-08.1") == stored
        assert list(reader.results()["series"]) == list(reader.table().index) == AWKWARD
        for i, name in enumerate(AWKWARD):
            assert reader.history(name)["var"].tolist() == [0.02]
            assert [one.series for one in reader.run(series=[name]).series] == [name]
            (seen,) = reader.inputs(stored, [name]).series.values()
            assert seen.values.tolist() == quotes(name, seed=i).values.tolist()


def test_the_same_run_again_is_not_stored_and_a_changed_one_keeps_the_old(store):
    labels = [
        (run.label, is_new)
        for fingerprint, var in [("a", 0.02), ("a", 0.02), ("b", 0.05), ("a", 0.02)]
        for run, is_new in [add(store, *a_run(fingerprint=fingerprint, var=var))]
    ]
    assert labels == [(f"{MONDAY}.{n}", is_new) for n, is_new in [(1, 1), (1, 0), (2, 1), (3, 1)]]
    assert store.run(f"{MONDAY}.2").series[0].var == 0.05
    assert store.history("USD")["revision"].tolist() == [3]
    assert store.history("USD", revisions=True)["var"].tolist() == [0.02, 0.05, 0.02]
    assert store.runs().index.tolist() == [f"{MONDAY}.{n}" for n in (1, 2, 3)]


def test_dates_are_in_order_however_they_were_written(store):
    add(store, *a_run(TUESDAY, var=0.03))
    add(store, *a_run(MONDAY))
    add(store, *a_run(MONDAY, "b", var=0.04))
    assert store.run().as_of == TUESDAY
    assert store.history("GBP")["var"].tolist() == [0.04, 0.03]
    assert store.run_before(TUESDAY).label == f"{MONDAY}.2"
    assert store.run_before(MONDAY) is None
    newest_first = [one.var[0] for one in store.forecasts_before(date(2024, 2, 1), 250)]
    assert newest_first == [0.03, 0.04]


def test_configs_that_share_a_store_do_not_see_each_other(store, location):
    add(store, *a_run())
    with WritableStore(location, "other") as other:
        assert other.runs().empty and other.results().empty
        assert add(other, *a_run(name="other", names=["SPX"]))[0].revision == 1
    with pytest.raises(NotStored):
        store.history("SPX")


@pytest.mark.parametrize(
    ("label", "words"),
    [("2024-01-09", "The latest are 2024-01-08.1"), ("2024-13-01", "names no run"), ("7", "names")],
)
def test_a_missing_run_is_explained(store, label, words):
    add(store, *a_run())
    with pytest.raises(NotStored, match=words):
        store.run(label)
    with pytest.raises(NotStored, match="Did you mean 'USD'"):
        store.history("usd")


def test_a_further_day_and_a_restated_price_each_add_one_block(store):
    def record(day, given):
        before = block_count(store)
        stored, _ = add(store, a_run(day, names=["USD"])[0], pack(Inputs({"USD": given})))
        return stored, block_count(store) - before

    first, _ = record(MONDAY, quotes("USD", 600))
    assert record(TUESDAY, quotes("USD", 601))[1] == 1
    restated = quotes("USD", 601)
    restated.values[10] *= 2
    assert record(date(2024, 1, 10), restated)[1] == 1
    assert store.inputs(first).series["USD"].values.tolist() == quotes("USD").values.tolist()


@given(
    st.lists(st.tuples(st.integers(-40_000, 90_000), st.floats(allow_nan=False)), max_size=60),
    st.booleans(),
    st.binary(max_size=50),
)
def test_any_quotes_and_files_survive_packing(rows, dated, content):
    days = np.array(sorted(day for day, _ in rows), np.int64)
    values = np.array([value for _, value in rows], float)
    given_quotes = Quotes("x", "level", days.view("M8[D]") if dated else days, values)
    packed = pack(Inputs({"x": given_quotes}, {"x": given_quotes}, {"x": content * 3000}))
    back = unpack(packed.entries, packed.blocks, "")
    assert back.files == {"x": content * 3000}
    for found in back.series["x"], back.regressors["x"]:
        assert (found.kind, found.dated) == ("level", dated)
        assert found.days.tolist() == days.tolist() and found.values.tobytes() == values.tobytes()


def test_readers_are_served_during_a_write_and_see_none_of_it(store, location):
    add(store, *a_run())
    seen = []

    def read_before_the_commit(_connection):
        with Store(location, "desk") as reader:
            seen.append((reader.runs().index.tolist(), len(reader.results()), reader.run().label))

    event.listen(store._database._engine, "commit", read_before_the_commit)
    add(store, *a_run(TUESDAY, names=["USD", "GBP", "JPY"]))
    assert seen == 2 * [([f"{MONDAY}.1"], 2, f"{MONDAY}.1")]  # the blocks' commit, and the run's
    assert len(store.runs()) == 2


def test_writers_that_start_together_on_no_store_leave_one_run(location):
    def write(_):
        with WritableStore(location, "desk") as own:
            return add(own, *a_run())[1]

    with ThreadPoolExecutor(4) as threads:
        assert sorted(threads.map(write, range(4))) == [False, False, False, True]


def test_a_write_that_fails_late_leaves_nothing(store):
    run, packed = a_run()
    with pytest.raises(StoreError, match="unchanged"):
        add(store, run, replace(packed, entries=packed.entries * 2))
    assert store.runs().empty and store.results().empty


def test_a_full_database_is_explained_and_loses_nothing(tmp_path):
    with WritableStore(tmp_path / "volfit.db", "desk") as store:
        kept, _ = add(store, *a_run())
        with store._database.reading() as connection:
            connection.exec_driver_sql("PRAGMA max_page_count = 1").close()
        with pytest.raises(StoreError, match="disk is full"):
            add(store, *a_run(TUESDAY, names=list("ABCDEFGH")))
        assert store.run() == kept


def test_an_unreachable_server_is_named_without_its_password():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(StoreError) as refusal:
            WritableStore(f"postgresql://desk:hunter2@{address}/risk?password=hunter3", "desk")
    assert address in str(refusal.value) and "hunter" not in str(refusal.value)


def test_the_migrations_make_the_schema_that_a_new_store_has(location):
    assert ScriptDirectory(str(MIGRATIONS)).get_current_head() == HEAD
    with closing(Database(location, create=True)) as database, database.writing() as connection:
        metadata.drop_all(connection)
        database._upgrade(connection)
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_a_store_from_a_later_version_is_refused(store, location):
    with store._database.writing() as connection:
        connection.exec_driver_sql("UPDATE volfit_version SET version_num = '9999'")
    with pytest.raises(StoreError, match="later volfit"):
        Store(location, "desk")


def test_sqlite_is_in_wal_mode_and_reading_creates_nothing(tmp_path):
    path = tmp_path / "odd ?#% name" / "volfit.db"
    with pytest.raises(StoreError, match="no store"):
        Store(path, "desk")
    assert not path.parent.exists()
    WritableStore(path, "desk").close()
    with closing(sqlite3.connect(path)) as connection:
        assert connection.execute("PRAGMA journal_mode").fetchone() == ("wal",)


def test_a_file_that_is_no_database_is_left_alone(tmp_path):
    (path := tmp_path / "prices.csv").write_text("date,USD\n" * 100)
    with pytest.raises(StoreError, match="not a database"):
        WritableStore(path, "desk")
    assert path.read_text() == "date,USD\n" * 100


def test_several_values_a_day_are_stored_with_the_quotes():
    dates = np.arange("2020-01-01", "2021-06-01", dtype="M8[D]")
    close, high, low = np.random.default_rng(0).random((3, dates.size))
    quotes = Quotes("A", "price", dates, close, extras={"high": high, "low": low})
    packed = pack(Inputs({"A": quotes.until("2021-03-31")}))
    back = unpack(packed.entries, packed.blocks, "").series["A"]
    assert list(back.extras) == ["high", "low"] and str(back.dates[-1]) == "2021-03-31"
    assert np.array_equal(
        [back.values, *back.extras.values()], np.array([close, high, low])[:, :456]
    )
