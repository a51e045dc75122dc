"""What is ambiguous, broken or too large is refused with its cause and its cure."""

import gzip

import numpy as np
import pytest

from volfit import InputError, SettingError, read_returns
from volfit.ingest import ReadOptions, check, limits, load


def table(*values, separator=",", header="close"):
    rows = [f"2024-01-{15 + i}{separator}{value}\n" for i, value in enumerate(values)]
    return f"date{separator}{header}\n" + "".join(rows)


def test_day_or_month_first(saved):
    path = saved("date,close\n01/02/2024,1.5\n01/03/2024,1.6\n01/04/2024,1.4\n")
    with pytest.raises(InputError, match=r"line 2: '01/02/2024'.*`dayfirst`"):
        read_returns(path)
    assert str(read_returns(path, dayfirst=True).index[-1].date()) == "2024-04-01"
    assert str(read_returns(path, dayfirst=False).index[-1].date()) == "2024-01-04"


@pytest.mark.parametrize(
    ("text", "as_point", "as_comma"),
    [
        (table('"1,234"', '"1,236"'), 2, 0.002),
        (table("1.234", "1.236", separator=";"), 0.002, 2),
        (table("999", "1.001", separator="\t"), -997.999, 2),
        (table("999", "1.001", separator=";"), -997.999, 2),
    ],
)
def test_decimal_or_thousands_mark(text, as_point, as_comma, saved):
    path = saved(text)
    with pytest.raises(InputError, match="`decimal`"):
        read_returns(path, kind="level")
    for mark, change in ((".", as_point), (",", as_comma)):
        assert read_returns(path, kind="level", decimal=mark).iloc[0, 0] == pytest.approx(change)


def test_one_cell_anywhere_settles_the_decimal_mark(saved):
    path = saved("x;y\n" + "1.234;7\n1.236;8\n" * 400 + "1.238;0,125\n")
    assert read_returns(path, kind="level")["x"].iloc[-1] == 2


@pytest.mark.parametrize(("size", "header"), [(0.1, "x"), (0.01, "return in %")])
def test_percent_or_decimal(size, header, saved):
    path = saved(table(size, -size, size, header=header))
    with pytest.raises(InputError, match="`units`"):
        read_returns(path, kind="log_return")
    assert read_returns(path, kind="log_return", units="percent").iloc[0, 0] == size / 100


@pytest.mark.parametrize("header", ["DGS10", "ret", "High Yield", "rate"])
def test_the_kind_is_never_taken_from_the_values(header, saved):
    with pytest.raises(InputError, match="`kind`"):
        read_returns(saved(table(4.1, 4.2, 4.3, header=header)))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no rows"),
        ("date,close\n", "no rows"),
        ("date,close\n2024-01-15,1.5\n", "too few"),
        ("just some words\nand some more\n", "no column of numbers"),
        ("<!DOCTYPE html><p>Too many requests", "HTML"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\xff\xfe\xd8", "not a CSV"),
        (b"PK\x03\x04 cut short", "Cannot read"),
        (b"PAR1 cut short", "Parquet"),
        (b"\xd0\xcf\x11\xe0 cut short", "workbook"),
        (gzip.compress(table(1.5, 1.6).encode(), mtime=0)[:-9], "Cannot read"),
        (table(1.5, "1.6x", 1.7), r"line 3: '1\.6x'.*`missing`"),
        (table(1.5, "inf", 1.7), "line 3: 'inf'"),
        (table(1.5, '"1,6"', 1.7), "line 3: '1,6'"),
        (table("1,5", "1,6", "1,7"), "line 2: there are more cells"),
        (table(999.5, 999.6, "1,000.5", 999.7), "line 4: there are more cells"),
        (table(1.5, '"1.6', 1.7), "quotation mark"),
        (table(1.5, 0, 1.7), r"2024-01-16 is 0: not positive.*exclude 2024-01-16"),
        (table(1.5, 1.6) + "2024-01-16,1.7\n", "2024-01-16 has conflicting values, 1.6 and 1.7"),
        (table(1.5, 1.6, 1.7) + "2024-02-30,1.8\n", "line 5: '2024-02-30'"),
        (table(1.5, 1.6, 1.7) + "2024-01-1B,1.8\n", "line 5: '2024-01-1B'"),
        (table(1.5, 1.6, 1.7).replace("2024-01-15", "2024-01-1B"), "line 2: '2024-01-1B'"),
        (table(1.5, 1.6, 1.7).replace("2024-01-15", ""), "line 2: there is a value but no date"),
        (table(1.5, 1.6, 1.7).replace("2024-01-16", ""), "line 3: there is a value but no date"),
        ("date,close\n13/01/2024,1.5\n14/01/2024,1.6\n01/15/2024,1.7\n", "line 4"),
        ("date,close\n20240115,1.5\n20240116,1.6\n20241317,1.7\n", "line 4"),
        ("date,close\n15012024,1.5\n16012024,1.6\n17012024,1.7\n", "`date_format`"),
        ("date,close\n240115,1.5\n240116,1.6\n240117,1.7\n", "`date_format`"),
        ("date,close\nfirst,1.5\nsecond,1.6\nthird,1.7\n", "`date_format`"),
        (table("1.5,9", "1.6,9", "1.7,9", "1", header="close,volume")[:-1], "middle of a row"),
        (table("1.5 9", "9", "1.7 9", separator=" ", header="close volume"), "line 3: a cell"),
        (table(*["1.5,2.5"] * 6, header="close,low") + table("1,2", header="low,close"), "line 8"),
        (table(1.5, 1.6, 1.7).replace("2024-01-15", "Today"), "line 2: 'Today'"),
        ("Date,A,Date,B\n,1.5,2024-01-15,2.5\n,1.6,2024-01-16,2.6\n", "a value but no date"),
        ("0,5\n0,25\n0,75\n", "one number or two"),
        (table("4.1%", "4.2%"), "percent signs"),
    ],
)
def test_broken_files(text, cause, saved):
    with pytest.raises(InputError, match=cause):
        read_returns(saved(text))


def test_a_long_table_without_names_asks_for_them(prices, saved):
    long = (
        prices.rename(columns={"A": 1, "B": 2}).stack().rename_axis(["date", "k"]).rename("close")
    )
    path = saved(long.to_csv())
    with pytest.raises(InputError, match="`series_column`"):
        read_returns(path, "close")
    assert list(read_returns(path, series_column="k")) == ["1", "2"]


def test_prices_given_as_returns(prices, saved):
    with pytest.raises(InputError, match="Every value is positive"):
        read_returns(saved(prices.to_csv()), kind="log_return")


def test_a_bad_series_does_not_stop_the_others(prices, saved, assert_reads, caplog):
    written = prices.astype(object)
    written.iloc[7, 1] = "5O.1"
    path = saved(written.to_csv())
    assert_reads(read_returns(path, kind="price"), ["A"])
    assert "B is left out" in caplog.text
    with pytest.raises(InputError, match="line 9"):
        read_returns(path, ["A", "B"], kind="price")
    for cure in ({"missing": "5O.1"}, {"exclude": [prices.index[7]]}):
        assert read_returns(path, "B", kind="price", **cure)["B"].count() == 118


def test_a_listed_series_that_is_absent_fails_alone(prices, saved):
    path = saved(prices.to_csv())
    series = load(path, ReadOptions(columns=("a", "BB"), kind="price")).series
    assert [check(quotes).status for quotes in series.values()] == ["ok", "failed"]
    assert "Did you mean 'B'?" in check(series["BB"]).reason
    with pytest.raises(InputError, match="no series 'C'"):
        read_returns(path, "C", kind="price")


def test_missing_files_and_folders(saved):
    path = saved("", "prices.csv")
    with pytest.raises(InputError, match=r"Did you mean 'prices\.csv'"):
        read_returns(path.with_name("price.csv"))
    with pytest.raises(InputError, match="folder"):
        read_returns(path.parent)


@pytest.mark.parametrize(
    "options",
    [
        {"kind": "prices"},
        {"units": "bp"},
        {"kind": "price", "units": "percent"},
        {"seperator": ";"},
        {"encoding": "klingon"},
        {"timezone": "Mars/Olympus"},
        {"header_row": -1},
        {"sheet": "Prices"},
        {"calendar": "XNYSE"},
        {"exclude": ["15/01/2024"]},
        {"adjust": {"2024-01-16": 0}},
    ],
)
def test_bad_options(options, saved):
    with pytest.raises(SettingError):
        read_returns(saved(table(1.5, 1.6)), **options)


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(limits.FILE_BYTES + 1)
    with pytest.raises(InputError, match="2,000,000,000 bytes"):
        read_returns(tmp_path / "huge.csv")


def test_too_many_columns(saved):
    with pytest.raises(InputError, match="100,000 columns"):
        read_returns(saved(",".join(map(str, np.arange(limits.SERIES + 2)))))


@pytest.mark.parametrize(("limit", "value"), [("FILE_BYTES", 2000), ("CELLS", 300), ("FILES", 0)])
def test_other_limits(limit, value, prices, saved, monkeypatch):
    path = saved(gzip.compress(prices.to_csv().encode()))
    assert path.stat().st_size < 2000
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(InputError, match="which is the limit"):
        read_returns(path, kind="price")


@pytest.mark.parametrize(
    ("mean", "deviation", "places"), [(0, 0.05, 8), (0.01, 0.005, 8), (0, 0.01, 3)]
)
def test_a_quiet_series_in_percent_is_not_taken_for_decimals(mean, deviation, places, saved):
    values = np.random.default_rng(0).normal(mean, deviation, 300).round(places)
    with pytest.raises(InputError, match="`units`"):
        read_returns(saved("x\n" + "\n".join(map(str, values))), kind="log_return")


@pytest.mark.parametrize("option", ["encoding", "timezone", "date_format", "adjust", "sheet"])
def test_a_number_for_an_option_that_takes_none(option, saved):
    with pytest.raises((InputError, SettingError), match=option):
        read_returns(saved(table(1.5, 1.6)), **{option: 5})
