"""Workbooks, Parquet, archives, globs and databases give what the CSV gives."""

import os
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

from volfit import InputError, SettingError, read_returns
from volfit.ingest import read_table
from volfit.ingest.reading.secrets import expand_variables, hide_variables


@pytest.mark.parametrize("name", ["p.csv.gz", "p.zip", "p.xlsx", "p.parquet"])
def test_formats_are_told_by_content(name, prices, tmp_path, assert_reads):
    write = {"p.xlsx": prices.to_excel, "p.parquet": prices.to_parquet}.get(name, prices.to_csv)
    write(tmp_path / name)
    assert_reads(read_returns((tmp_path / name).rename(tmp_path / "p.dat"), kind="price"))


def test_a_workbook_with_a_cover_sheet_and_a_title(prices, tmp_path, assert_reads):
    with pd.ExcelWriter(tmp_path / "p.xlsx") as book:
        pd.DataFrame({"About": ["Daily closes"]}).to_excel(book, sheet_name="Cover")
        prices.to_excel(book, sheet_name="Data", startrow=3, startcol=2)
        book.sheets["Data"]["A1"] = "Closing prices; daily"
    assert_reads(read_returns(tmp_path / "p.xlsx", kind="price"))


def test_two_sheets_of_data_need_a_choice(prices, tmp_path, assert_reads):
    with pd.ExcelWriter(tmp_path / "p.xlsx") as book:
        (prices + 1).to_excel(book, sheet_name="Old")
        prices.to_excel(book, sheet_name="New")
    with pytest.raises(InputError, match=r"'Old', 'New'.*`sheet`"):
        read_returns(tmp_path / "p.xlsx", kind="price")
    assert_reads(read_returns(tmp_path / "p.xlsx", kind="price", sheet="new"))


def test_a_workbooks_numbers_are_never_ambiguous(tmp_path):
    pd.DataFrame({"x": [987, 1.234, 2.345], "y": ["1,5", "2,5", "3,5"]}).to_excel(
        tmp_path / "p.xlsx"
    )
    table = read_table(tmp_path / "p.xlsx")
    assert table.numbers("x").tolist() == [987, 1.234, 2.345]
    assert table.numbers("y").tolist() == [1.5, 2.5, 3.5]


@pytest.mark.parametrize(
    "reshape",
    [
        lambda p: p.tz_localize("Asia/Tokyo"),
        lambda p: p.reset_index().assign(date=p.index.date),
        lambda p: p.reset_index().astype({"date": str, "A": "Float64"}),
        lambda p: p.stack().rename_axis(["date", "ticker"]).to_frame("close"),
        lambda p: pd.concat({"Close": p, "Low": p - 1}, axis=1),
    ],
)
def test_parquet_as_pandas_writes_it(reshape, prices, tmp_path, assert_reads):
    reshape(prices).to_parquet(tmp_path / "p.parquet")
    assert_reads(read_returns(tmp_path / "p.parquet", kind="price"))


def test_a_file_for_each_series(prices, saved, tmp_path, assert_reads):
    for name in prices:
        saved(prices[name].rename("Close").to_csv(), f"quotes [1]/{name}.csv")
    pattern = tmp_path / "quotes [1]" / "*.csv"
    assert_reads(read_returns(pattern))
    assert_reads(read_returns(pattern, "Close"))
    assert_reads(read_returns(pattern, "A"), ["A"])


def test_a_file_for_each_period(prices, saved, tmp_path, assert_reads):
    for year, part in prices.groupby(prices.index.year):
        saved(part.to_csv(), f"wide/{year}.csv")
        for name in prices:
            saved(part[name].rename("Close").to_csv(), f"quotes/{name}_{year}.csv")
    assert_reads(read_returns(tmp_path / "wide" / "*.csv", kind="price"))
    assert_reads(read_returns(tmp_path / "quotes" / "*.csv"))


def test_a_file_for_each_day(prices, saved, tmp_path):
    for day, row in prices.iloc[:4].iterrows():
        saved(f"date,ticker,close\n{day:%F},A,{row.A}\n{day:%F},B,{row.B}\n", f"{day:%F}.csv")
    expected = np.log(prices.iloc[:4]).diff().iloc[1:]
    np.testing.assert_allclose(read_returns(tmp_path / "*.csv"), expected, atol=1e-12)


@pytest.fixture
def database(prices, tmp_path):
    long = prices.stack().rename_axis(["day", "ticker"]).rename("close")
    with closing(sqlite3.connect(tmp_path / "s3cret.db")) as connection:
        long.to_sql("quotes", connection)
    return f"sqlite:///{tmp_path}/s3cret.db"


def test_a_query(database, monkeypatch, assert_reads):
    monkeypatch.setenv("QUOTES_URL", database)
    query = "select * from quotes where ticker like '%' and ticker != ':x'"
    frame = read_returns("${QUOTES_URL}", query=query)
    assert_reads(frame)
    assert "s3cret" not in str(frame.attrs)


def test_a_query_changes_nothing(database, assert_reads):
    with pytest.raises(InputError):
        read_returns(database, query="delete from quotes")
    with pytest.raises(InputError, match="no such database file"):
        read_returns(database + "x", query="select 1")
    assert_reads(read_returns(database, query="select * from quotes"))


@pytest.mark.skipif("VOLFIT_TEST_POSTGRES" not in os.environ, reason="needs a PostgreSQL URL")
def test_a_query_on_postgresql():
    query = """select date '2024-01-14' + n as day, (2 ^ n)::numeric as close
               from generate_series(1, 4) n where 'a' like '%'"""
    frame = read_returns("${VOLFIT_TEST_POSTGRES}", query=query)
    assert frame["close"].tolist() == pytest.approx([np.log(2)] * 3)
    assert str(frame.index[0].date()) == "2024-01-16"


@pytest.mark.parametrize("url", ["nodriver://me:s3cret@db/x", "nodriver://db/x?password=s3cret"])
def test_a_written_password_is_refused_and_not_repeated(url):
    with pytest.raises(SettingError, match="environment variable") as error:
        read_returns(url, query="select 1")
    assert "s3cret" not in str(error.value)


def test_secrets_come_from_the_environment_and_stay_out_of_errors(monkeypatch):
    url = "nodriver://me:${DB_PASSWORD}@db/x"
    with pytest.raises(SettingError, match="DB_PASSWORD is not set"):
        read_returns(url, query="select 1")
    monkeypatch.setenv("DB_PASSWORD", "s3c@ret/")
    assert expand_variables(url) == "nodriver://me:s3c%40ret%2F@db/x"
    assert hide_variables("s3c@ret/ s3c%40ret%2F", url) == "${DB_PASSWORD} ${DB_PASSWORD}"
    monkeypatch.setenv("WHOLE_URL", "nodriver://me:pw@db:s3cret/x")
    with pytest.raises(InputError) as error:
        read_returns("${WHOLE_URL}", query="select 1")
    assert "s3cret" not in str(error.value)


def test_merged_cells(prices, tmp_path, assert_reads):
    long = prices.rename_axis(columns="ticker").stack().rename("close")
    wide = pd.concat({"Close": prices, "Open": prices + 1, "Volume": prices * 9}, axis=1)
    for frame in (long, long.swaplevel().sort_index(), wide):
        frame.to_excel(tmp_path / "p.xlsx")
        assert_reads(read_returns(tmp_path / "p.xlsx"))


@pytest.mark.parametrize("query", ["drop table t", "create table u as select * from t"])
def test_a_query_cannot_change_a_sqlite_database(query, prices, tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "q.db")) as connection:
        prices.to_sql("t", connection)
    before = path.read_bytes()
    with pytest.raises(InputError, match="readonly"):
        read_table(f"sqlite:///{path}", query=query)
    assert path.read_bytes() == before


@pytest.mark.parametrize("password", ["a", "x@a", "failed", "postgres", "5432", "user@il"])
@pytest.mark.parametrize("url", ["${U}", "postgresql://postgres:${P}@db/quotes"])
def test_a_mask_does_not_give_a_password_away(monkeypatch, password, url):
    whole = f"postgresql://postgres:{password}@db/quotes"
    monkeypatch.setenv("U", whole)
    monkeypatch.setenv("P", password)
    message = 'connection failed: port 5432: a password is wrong for user "postgres"'
    assert hide_variables(message, url) == message
    for echo in (whole, f"password={password} dbname=quotes"):
        hidden = hide_variables(echo, url)
        assert f":{password}@" not in hidden and f"={password}" not in hidden
