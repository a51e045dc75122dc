"""The table reader as the estimators use it: samples and loan books."""

import contextlib
import datetime
import itertools

import numpy as np
import pytest

from volfit import InputError
from volfit.ingest import read_table
from volfit.ingest.reading.dates import from_parts

LOANS = """Loan book, as of 30 June

Loan ID,Start date,End date,Grade,Amount,Defaulted,Note
0070,15/01/2020,,NA,"1,200.50",FALSE,"two
lines"
0071,02/03/2020,04/05/2021,B,300,TRUE,

0072,03/03/2020,05/06/2021,A,(25),FALSE,x
Total,,,,"1,475.50",,
"""


def test_a_loan_book(saved):
    table = read_table(saved(LOANS))
    assert table.lines.tolist() == [4, 6, 8]
    assert table.find("id", "loan_id") == "Loan ID"
    assert table.text("loan_id").tolist() == ["0070", "0071", "0072"]
    assert table.text("grade").tolist() == ["NA", "B", "A"]
    assert table.text("defaulted").tolist() == ["FALSE", "TRUE", "FALSE"]
    assert table.numbers("amount").tolist() == [1200.5, 300, -25]
    assert table.dates("start date").astype(str).tolist()[:2] == ["2020-01-15", "2020-03-02"]
    # Only the other column shows that the day comes first.
    assert table.dates("end date").astype(str).tolist() == ["NaT", "2021-05-04", "2021-06-05"]


def test_errors_name_the_place(saved):
    table = read_table(saved(LOANS, "loans.csv"))
    with pytest.raises(InputError, match="Did you mean 'Amount'"):
        table.numbers("amuont")
    with pytest.raises(InputError, match=r"loans\.csv, line 6: 'B' in column 'Grade'"):
        table.numbers("grade")


@pytest.mark.parametrize(
    ("text", "columns", "values"),
    [
        ("ret\n1.5\n2\n-3e-1\n", ("ret",), [1.5, 2, -0.3]),
        ("1.5\n2\n\n3", ("column 1",), [1.5, 2, 3]),
        ("Losses\nin millions\nloss\n7\n", ("loss",), [7]),
        ("fire loss\n1 200,5\n2,25\n", ("fire loss",), [1200.5, 2.25]),
        ("x,x\n1,2\n3,4\n", ("x", "x (2)"), [1, 3]),
        ("x\n-99\n-120\n5\n", ("x",), [-99, -120, 5]),
        ("x,y\n,1\n-999,2\n5,3\n6,4\n7,5\n", ("x", "y"), [np.nan, np.nan, 5, 6, 7]),
    ],
)
def test_small_samples(text, columns, values, saved):
    table = read_table(saved(text))
    assert table.columns == columns
    np.testing.assert_array_equal(table.numbers(columns[0]), values)


def test_a_column_that_no_row_reaches(saved):
    assert read_table(saved("id,start,end\n1,0.5\n2,0.7\n")).text("end").tolist() == ["", ""]


@pytest.mark.parametrize("spoilt", ["about 0.3", "inf", "0.3 years"])
@pytest.mark.parametrize("row", [0, 1, 7])
@pytest.mark.parametrize(("header", "rest"), [("x", ""), ("x,defaulted,sector", ",1,Retail")])
def test_a_spoilt_number_raises_wherever_it_stands(spoilt, row, header, rest, saved):
    cells = [spoilt if i == row else f"{i}.5" for i in range(8)]
    path = saved(header + "".join(f"\n{cell}{rest}" for cell in cells))
    with pytest.raises(InputError, match=f"line {row + 2}: '{spoilt}'"):
        read_table(path).numbers("x")


def test_a_word_in_the_first_row_is_no_second_header(saved):
    path = saved("name,x,defaulted\nn0,unknown,1\n" + "n1,2.5,0\n" * 6)
    with pytest.raises(InputError, match="line 2: 'unknown'"):
        read_table(path).numbers("x")


def test_a_table_of_words(saved):
    table = read_table(saved("from,to\nAA,A\nA,D\n"))
    assert table.text("to").tolist() == ["A", "D"]


def test_the_header_can_be_set(saved):
    path = saved("1;2\n3;4\n5;6\n")
    assert read_table(path, header_row=2).numbers("4").tolist() == [6]
    assert len(read_table(path, header_row=0)) == 3


@pytest.mark.parametrize("months", ["2024-01 2024-02", "202401 202402", "Jan-24 Feb-24"])
def test_months_stand_for_their_last_days(months, saved):
    table = read_table(saved("month,x\n" + "".join(f"{month},1.5\n" for month in months.split())))
    assert table.dates("month").astype(str).tolist() == ["2024-01-31", "2024-02-29"]


@pytest.mark.parametrize("row", [0, 4])
@pytest.mark.parametrize("duration", ["", "two"])
def test_a_first_or_last_record_without_its_number_is_still_a_record(row, duration, saved):
    rows = [f"n{i},{duration if i == row else i + 1},{'yes' if i % 2 else 'no'}" for i in range(5)]
    table = read_table(saved("\n".join(["name,duration,defaulted", *rows, "Source: ledger"])))
    assert table.text("name").tolist() == ["n0", "n1", "n2", "n3", "n4"]


def test_a_last_rating_action_without_its_date_is_still_a_record(saved):
    table = read_table(saved("id,date,rating\na,2020-01-01,A\nb,2020-01-01,B\nc,,D\n"))
    assert table.text("rating").tolist() == ["A", "B", "D"]


@pytest.mark.parametrize(("lowest", "count"), [(-66, 5), (-99, 5), (-999, 4)])
def test_a_low_whole_number_is_a_missing_code_only_far_from_the_rest(lowest, count, saved):
    table = read_table(saved(f"x\n-20\n{lowest}\n30\n-10\n5\n"))
    assert np.isfinite(table.numbers("x")).sum() == count


def test_dates_from_parts_follow_the_calendar():
    years, months = [1000, 1900, 1969, 2000, 2023, 2024, 9999], range(14)
    parts = list(itertools.product(years, months, range(33)))

    def expected(year, month, day):
        with contextlib.suppress(ValueError):
            return datetime.datetime(year, month, day)

    assert from_parts(*np.array(parts).T).tolist() == [expected(*each) for each in parts]
