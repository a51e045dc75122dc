"""Calendars as people save or type them."""

import pandas as pd
import polars
import pytest

import volfit
from volfit.ingest.series.schedule import listed

CLEAN = "date,series,time\n2024-01-25,ACME,post\n2024-04-25,ACME,pre\n2024-07-25,ACME,\n"
EXPECTED = [["earnings", True, [19747, 19838, 19929], [1, 0, -1]]]


@pytest.fixture
def read(tmp_path):
    def read(text, name="ACME"):
        (tmp_path / "events.csv").write_text(text)
        return listed(volfit.read_events(tmp_path / "events.csv").of(name))

    return read


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "date,series,time\n2024-01-25,ACME,4 PM\n2024-04-25,ACME,0830\n2024-07-25,ACME,\n",
        "date,series\n2024-01-25 21:00,ACME\n2024-04-25 07:00,ACME\n2024-07-25 04:00,ACME\n",
        "date,series,type,time\n2024-01-25,ACME,4Q23 Results,AH\n2024-04-25,ACME,Confirmed,pre\n"
        "2024-07-25,ACME,Estimated,\n",
        "symbol,date,report_date,before_after_market\nACME,2023-12-31,2024-01-25,AfterMarket\n"
        "ACME,2024-03-31,2024-04-25,BeforeMarket\nACME,2024-06-30,2024-07-25,\n",
        "Ticker;Earnings Date;When\nacme ;25.07.2024;TNS\n"
        "ACME;25.04.2024;BMO\nACME;25.01.2024;AMC\n",
        "Earnings calendar\n\nSymbol,Report Date,Period Ending,Time\n"
        "ACME,01/25/2024,12/31/2023,After Market Close\n"
        "ACME,04/25/2024,03/31/2024,time-pre-market\n"
        "ACME,07/25/2024,06/30/2024,time-not-supplied\n",
        "date,series\n2024-01-25 16:30:00,ACME\n"
        "2024-04-25 07:00:00,ACME\n2024-07-25 00:00:00,ACME\n",
        "date,series,time\n2024-01-25,ACME,4:05 PM\n2024-04-25,ACME,08:30\n2024-07-25,ACME,14:00\n",
        "date,series,event,time\n2024-01-25,ACME,Q4 2023 Earnings,post\n2024-01-25,ACME,earnings,\n"
        "2024-04-25,ACME,Q1 2024 Earnings,pre\n2024-07-25,ACME,Earnings,\n2024-02-01,OTHER,,pre\n",
    ],
)
def test_every_spelling_gives_the_same_events(read, text):
    assert read(text) == EXPECTED


def test_tables_in_memory_give_them_too(tmp_path):
    (path := tmp_path / "events.csv").write_text(CLEAN)
    frame = pd.read_csv(path, parse_dates=["date"])
    for table in frame, frame.set_index("date"), pd.read_csv(path), polars.read_csv(path):
        assert listed(volfit.read_events(table).of(None)) == EXPECTED


def test_a_blank_series_is_every_series(read):
    text = "date,series,event\n2024-01-31,,FOMC\n2024-01-25,ACME,\n"
    assert [row[:2] for row in read(text)] == [["earnings", True], ["fomc", False]]
    assert [row[:2] for row in read(text, "SPX")] == [["fomc", False]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("pre", "soon"), "line 3: the time 'soon' does not say"),
        (CLEAN + ",ACME,pre\n", "line 5: the event has no date"),
        ("date,company\n2024-01-25,ACME\n2024-01-26,BOLT\n", "If 'company' says whose they are"),
        ("series,start,end\nACME,2024-01-25,2024-01-26\n", "Call that one `date`"),
    ],
)
def test_what_is_unclear_is_refused(read, text, message):
    with pytest.raises(volfit.InputError, match=message):
        read(text)
