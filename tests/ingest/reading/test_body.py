"""A table reads the same whole or in pieces, and a file the same alone or in a glob."""

import pytest

from volfit import InputError, read_returns
from volfit.ingest import limits, load
from volfit.ingest.reading import body, delimited


@pytest.fixture(params=[30, 700])
def in_pieces(request, monkeypatch):
    monkeypatch.setattr(body, "_PIECE", request.param)
    monkeypatch.setattr(body, "_PIECE_PER_COLUMN", 0)


@pytest.fixture
def lines(prices):
    rows = prices.rename(columns={"A": "NA", "B": "0700"}).stack().rename("close")
    return rows.rename_axis(["date", "ticker"]).to_csv().splitlines()


@pytest.mark.usefixtures("in_pieces")
@pytest.mark.parametrize(
    "written", ["{}", "{},,", "\n# a\n{}", "date,ticker,close\n{}", '"A\n\n\n\nheading"\n{}']
)
def test_in_pieces(written, lines, saved, assert_reads):
    lines[150] = written.format(lines[150])
    assert_reads(read_returns(saved("\n".join(lines) + "\n")), ["NA", "0700"])


@pytest.mark.usefixtures("in_pieces")
@pytest.mark.parametrize("line", [100, 101, 102])
@pytest.mark.parametrize("extra", [",7", ",,7", ",,,7"])
def test_an_extra_cell_is_found_wherever_a_piece_starts(line, extra, saved):
    rows = ["day,close", *(f"{day},{100 + day / 8}" for day in range(200))]
    rows[line - 1] += extra
    with pytest.raises(InputError, match=f"line {line}: there are more cells"):
        read_returns(saved("\n".join(rows) + "\n"))


@pytest.mark.usefixtures("in_pieces")
def test_the_pieces_count_towards_one_limit(lines, saved, monkeypatch):
    monkeypatch.setattr(limits, "CELLS", 500)
    with pytest.raises(InputError, match="more than 500 cells"):
        load(saved("\n".join(lines) + "\n"))


def test_a_shared_top_is_studied_once(prices, saved, assert_reads, monkeypatch):
    studied, find_top = [], delimited.find_top
    monkeypatch.setattr(delimited, "find_top", lambda *a: studied.append(a[1]) or find_top(*a))
    for name in "AB":
        path = saved("Prices\n\n" + prices[name].rename("close").to_csv(), f"{name}.csv")
    assert_reads(read_returns(path.parent / "*.csv"))
    assert studied == ["A.csv"]


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace(".", ","),
        lambda text: text.replace("close\n", "close\nday;USD\n"),
        lambda text: text + "Source: the exchange\n",
        lambda text: text.replace("\n", ";\n").replace("close;", "close"),
    ],
)
def test_each_file_under_one_header_keeps_its_own_ways(change, prices, saved, assert_reads):
    saved(prices["A"].rename("close").to_csv(sep=";"), "A.csv")
    path = saved(change(prices["B"].rename("close").to_csv(sep=";")), "B.csv")
    assert_reads(read_returns(path.parent / "*.csv"))


def test_each_file_settles_its_own_order_of_day_and_month(prices, saved, assert_reads):
    for name, spelling in ("A", "%d/%m/%Y"), ("B", "%m/%d/%Y"):
        path = saved(prices[name].rename("close").to_csv(date_format=spelling), f"{name}.csv")
    assert_reads(read_returns(path.parent / "*.csv"))
