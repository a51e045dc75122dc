import pandas as pd
import pytest

from volfit.calendars import next_dates, periods_in_year


def following(index, steps, calendar=None):
    return " ".join(next_dates(index, steps, calendar).strftime("%m-%d"))


@pytest.mark.parametrize(
    ("end", "frequency", "expected", "periods"),
    [
        ("2024-05-24", "B", "05-27 05-28", 252),
        ("2024-05-24", "D", "05-25 05-26", 365),
        ("2024-05-23", pd.offsets.CDay(weekmask="Sun Mon Tue Wed Thu"), "05-26 05-27", 252),
        ("2024-05-24", "W-FRI", "05-31 06-07", 52),
        ("2024-01-31", "ME", "02-29 03-31", 12),
        ("2024-01-01", "QS", "04-01 07-01", 4),
    ],
)
def test_a_series_continues_in_its_own_rhythm(end, frequency, expected, periods):
    index = pd.date_range(end=end, periods=200, freq=frequency)
    assert following(index, 2) == following(index.tz_localize("Asia/Tokyo"), 2) == expected
    assert periods_in_year(len(index) - 1, (index[-1] - index[0]).days) == periods


def test_an_exchange_skips_its_holidays():
    assert following(pd.bdate_range(end="2024-05-24", periods=50), 2, "XNYS") == "05-28 05-29"
    assert following(pd.bdate_range(end="2001-09-10", periods=50), 1, "XNYS") == "09-17"


def test_beyond_the_holidays_on_record_the_working_week_stands_in():
    assert following(pd.bdate_range(end="1985-05-24", periods=50), 2, "XSHG") == "05-27 05-28"


def test_a_series_without_dates_continues_by_number():
    assert list(next_dates(pd.RangeIndex(5, 10), 2)) == [10, 11]
