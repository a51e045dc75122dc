import exchange_calendars
import numpy as np
import pandas as pd
import pytest

from volfit import calendars
from volfit.calendars import next_dates, periods_in_year
from volfit.ingest import Quotes, Rules, check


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


def after_the_record(count):
    """Weekdays that run a week past the last holiday known for Shanghai."""
    end = exchange_calendars.get_calendar("XSHG").bound_max() + pd.Timedelta(days=7)
    return pd.bdate_range(end=end, periods=count)


def test_dates_past_the_holidays_on_record_are_not_given_silently(caplog):
    calendars._warn_once.cache_clear()
    next_dates(after_the_record(90)[:50], 2, "XSHG")
    next_dates(after_the_record(50), 2, "XNYS")
    assert not caplog.text
    next_dates(after_the_record(50), 2, "XSHG")
    assert "holidays of XSHG are on record only to" in caplog.text


def test_a_calendar_that_has_run_out_says_so_and_makes_no_holiday_stale():
    days = after_the_record(400).to_numpy().astype("M8[D]")
    returns = np.random.default_rng(0).normal(0, 0.01, days.size)

    def checked(last, as_of):
        quotes = Quotes("X", "log_return", days[:last], returns[:last])
        found = check(quotes, str(days[as_of]), rules=Rules(calendar="XSHG"))
        return found.status, "calendar_ended" in [finding.code for finding in found.findings]

    assert checked(-3, -1) == ("warning", True)
    assert checked(-23, -21) == ("stale", False)


def test_holidays_that_are_listed_by_the_year_end_with_the_list():
    listed = exchange_calendars.get_calendar("XKAR").adhoc_holidays
    last = np.datetime64(calendars.last_on_record("XKAR"), "D")
    assert 2024 <= last.item().year <= max(day.year for day in listed)


def test_a_series_without_dates_continues_by_number():
    assert list(next_dates(pd.RangeIndex(5, 10), 2)) == [10, 11]
