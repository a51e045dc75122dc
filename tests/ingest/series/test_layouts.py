"""Each kind of layout gives the returns of the clean file."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from volfit import read_returns

LAYOUTS = Path(__file__).parents[1] / "layouts"
EXPECTED = json.loads((LAYOUTS / "expected.json").read_text())


def lines(prices, template, date="%Y-%m-%d"):
    rows = enumerate(prices.itertuples(), 1)
    return "".join(
        template.format(d=day.strftime(date), t=day, a=a, b=b, n=n, up=a + 9, down=a - 9) + "\n"
        for n, (day, a, b) in rows
    )


@pytest.mark.parametrize("name", EXPECTED)
def test_vendor_layouts(name):
    expected = EXPECTED[name]
    returns = read_returns(LAYOUTS / name, **expected["options"]).iloc[:, 0].dropna()
    assert len(returns) == expected["returns"]
    assert list(returns.index[[0, -1]].strftime("%F")) == [expected["first"], expected["last"]]
    assert returns.iloc[-1] == pytest.approx(expected["last_return"], rel=1e-10)
    assert returns.std() == pytest.approx(expected["std"], rel=1e-10)


@pytest.mark.parametrize(
    ("header", "row", "footer"),
    [
        ("date\tA\tB", "{d}\t{a:,.2f}\t{b}", ""),
        ("date|A|B", "{d}|{a}|{b}", "(120 rows)"),
        ("| date | A | B |\n|---|--:|--:|", "| {d} | {a} | {b} |", ""),
        ("  date      A     B", "  {d}  {a:9.2f} {b:9.2f} ", ""),
        ("sep=;\ndate;A;B", "{d};{a};{b}", ";;\n;;"),
        ("date,A,B,,", "{d},{a},{b},,", ",,,,"),
        ("date,A,B", "{d},{a},{b},", ""),
        ("date,A,B", "{d},{a},{b}\n", ""),
        ("A,date,B", "{a},{d},{b}", ""),
        ("date,A,B", "{d},{a},{b}\ndate,A,B", ""),
        ("date,A,B", "{d},{a},{b}\n{d},{a},{b}", ""),
        ("date,A,B", "{d},{a},{b}\n# checked", ""),
        ("date,A,B", "{d},{a},{b}", "Total,1,2\nAverage,3,4"),
        ("date,A,B", "{d},{a},{b}", ",123456,6000"),
        ("date,A,B", "{d},{a},{b}", '\n"Source: a vendor, 2024, all rights, reserved\n120'),
        ("Closing prices, daily, in USD, as traded\n\ndate,A,B", "{d},{a},{b}", ""),
        ("Exported,2024-05-01\nRows,120\ndate,A,B", "{d},{a},{b}", ""),
        ("2024-05-01,Daily report\n\ndate,A,B", "{d},{a},{b}", ""),
        ("Start Date,11/1/2023,\nEnd Date,4/16/2024,\n,,\ndate,A,B", "{d},{a},{b}", ""),
        ("# a comment\n" * 90 + "date,A,B", "{d},{a},{b}", ""),
        ("date,A,B\n,USD,EUR", "{d},{a},{b}", ""),
        ("date,A,B\n,(index),(points)\n", "{d},{a},{b}", ""),
        (",Europe,\ndate,A,B", "{d},{a},{b}", ""),
        (",A,B\nunit,USD,USD\nlast update,2024-05-01,2024-05-01", "{d},{a},{b}", ""),
        (",A,B\nDates,PX_LAST,PX_LAST", "{d},{a},{b}", ""),
        ("A,,,B,\nDate,PX_LAST,,Date,PX_LAST", "{d},{a},,{d},{b}", ""),
        ("Price,Close,Close,Low,Low\nTicker,A,B,A,B\nDate,,,,", "{d},{a},{b},1.5,1.5", ""),
        ("Ticker,A,A,B,B\nPrice,Open,Close,Open,Close\nDate,,,,", "{d},1.5,{a},1.5,{b}", ""),
        (",A,,B,\nDate,Close,Volume,Close,Volume", "{d},{a},7,{b},7", ""),
        ("Index,A.Close,A.Adjusted,B.Volume,B.Adjusted", "{d},{up},{a},7,{b}", ""),
        ("date,Close_A,Close_B,High_A,High_B", "{d},{a},{b},{up},{up}", ""),
        ("A,d1,B,d2", "{a},{d},{b},{d}", ""),
        ("KEY,TIME_PERIOD,OBS_VALUE,DECIMALS", "A,{d},{a},2\nB,{d},{b},2", ""),
        ("<TICKER>,<PER>,<DATE>,<CLOSE>,<VOL>", "A,D,{t:%Y%m%d},{a},1\nB,D,{t:%Y%m%d},{b},1", ""),
        ("Price,Close,Close,Low,Low\n\nTicker,A,B,A,B\n \nDate,,,,", "{d},{a},{b},1.5,1.5", ""),
        ("Date,2024-05-01,\nwhen,A,B", "{d},{a},{b}", ""),
        ("id,when,A,B", "45{n:03},{d},{a},{b}", ""),
        ('"A","B"', '"{d}",{a},{b}', ""),
        ('"date","A","B"', '"{n}","{d}",{a},{b}', ""),
        ('"","date","A","B"', '"{n}",{d},{a},{b}', ""),
        ("Unnamed: 0,date,A,B", "{n},{d},{a},{b}", ""),
        ("year,month,day,A,B", "{t.year},{t.month},{t.day},{a},{b}", ""),
        ("date,year,month,A,B", "{d},{t.year},{t.month},{a},{b}", ""),
        ("Day,Date,A,B,Note", "{t:%a},{d},{a},{b},fine", ""),
        ("date,time,A,B", "{d},17:30,{a},{b}", ""),
        ("loaded,date,A,B", "2024-05-01,{d},{a},{b}", ""),
        ("date,A,B,Volume", "{d},{a},{b},1000", ""),
        ("date,ticker,close", "{d},A,{a}\n{d},B,{b}", ""),
        ("firm,date,value", "A,{d},{a}\nB,{d},{b}", ""),
        ("date,Name,open,high,low,close", "{d},A,1,{up},1,{a}\n{d},B,1,{up},1,{b}", ""),
        ("date,A,B", '{d},"${a:,.2f}",{b} USD', ""),
        ("date;A;B", "{d};€ {a};£{b}", ""),
        ("date,A,B", "{d},{a:.8e},+{b}", ""),
        ("date,A,B", "{d} 09:00,1.5,1.5\n{d} 12:00,2.5,2.5\n{d} 17:30,{a},{b}", ""),
    ],
)
def test_kinds_of_layout(header, row, footer, prices, saved, assert_reads):
    assert_reads(read_returns(saved(f"{header}\n{lines(prices, row)}{footer}"), kind="price"))


@pytest.mark.parametrize(
    "date",
    [
        *("%Y/%m/%d", "%Y.%m.%d", "%Y%m%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%m-%Y"),
        *("%d/%m/%y", "%m/%d/%y", "%y/%m/%d", "%y-%m-%d", "%d.%m.%y", "%d-%b-%y", "%d%b%Y"),
        *("%b %d, %Y", "%A, %B %d, %Y", "%d %B %Y", "%Y-%b-%d", "%a %b %d 00:00:00 %Y"),
        *("%Y年%m月%d日", "%Y. %m. %d.", "%Y%m%d160000", "%Y%m%dT160000", "%m/%d/%Y 4:00 PM"),
        *("%Y-%m-%dT00:00:00.000Z", "%Y-%m-%d 00:00:00+09:00", "%Y-%m-%d 23:00:00-0500"),
        *("%Y-%m-%d 16:00:00 EST", "%d.%m.%Y 00:00:00.000 GMT+0100", "%Y-%m-%d+01:00", "%y%m%d"),
    ],
)
def test_date_spellings(date, prices, saved, assert_reads):
    path = saved("when,A,B\n" + lines(prices, '"{d}",{a},{b}', date))
    assert_reads(read_returns(path, kind="price", date_format=date if date == "%y%m%d" else None))


@pytest.mark.parametrize(
    "months",
    [
        "Jan Feb März Apr Mai Jun Jul Aug Sep Okt Nov Dez",
        "janv. févr. mars avr. mai juin juil. août sept. oct. nov. déc.",
        "ene feb mar abr may jun jul ago sep oct nov dic",
    ],
)
def test_month_names_of_other_languages(months, prices, saved, assert_reads):
    days = [f"{day.day} {months.split()[day.month - 1]} {day.year}" for day in prices.index]
    assert_reads(read_returns(saved(prices.set_axis(days).to_csv()), kind="price"))


@pytest.mark.parametrize("header", ["timestamp", "t"])
@pytest.mark.parametrize("per_day", [1, 86_400, 86_400_000, 86_400_000_000_000])
def test_serial_and_epoch_dates(header, per_day, prices, saved, assert_reads):
    days = prices.index.to_numpy().astype("M8[D]").astype(int)
    numbers = pd.Index(days * per_day if per_day > 1 else days + 25_569, name=header)
    assert_reads(read_returns(saved(prices.set_axis(numbers).to_csv()), kind="price"))


def test_epoch_times_of_local_midnights_need_their_zone(prices, saved, assert_reads):
    seconds = [int(day.timestamp()) for day in prices.index.tz_localize("Asia/Tokyo")]
    path = saved(prices.set_axis(pd.Index(seconds, name="time")).to_csv())
    with pytest.raises(ValueError, match="`timezone`"):
        read_returns(path, kind="price")
    assert_reads(read_returns(path, kind="price", timezone="Asia/Tokyo"))


@pytest.mark.parametrize("separator", [";", "\t", ","])
@pytest.mark.parametrize("marks", [".,", " ,", "\xa0,", "\u202f,", "'.", "\u2019.", ",.", " ."])
def test_thousands_and_decimal_marks(marks, separator, prices, saved, assert_reads):
    written = prices.map(lambda price: f"{price:,.2f}".translate(str.maketrans(",.", marks)))
    assert_reads(read_returns(saved(written.to_csv(sep=separator)), kind="price"))


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r", "\r\r\n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_encodings_and_line_ends(encoding, newline, prices, saved, assert_reads):
    text = "Datum;Börse €;Société\n" + lines(prices, "{d};{a};{b}")
    path = saved(text.replace("\n", newline).encode(encoding))
    assert_reads(read_returns(path, kind="price"), ["Börse €", "Société"])


def test_another_code_page_can_be_named(prices, saved, assert_reads):
    path = saved(("Дата;Цена\n" + lines(prices, "{d};{a}")).encode("cp1251"))
    assert_reads(read_returns(path, kind="price", encoding="cp1251"), ["Цена"])


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("Date,Open,High,Low,Close,Adj Close,Volume", "{d},1,{up},{down},{b},{a},5"),
        ("Date,Open,High,Low,Close*,Adj Close**", "{d},1,{up},{down},{b},{a}"),
        ("Date,Open,High,Low,Close,Adj Close", "{d},1,{up},{down},{a},null"),
        ("Date,Prev Close,High Price,Low Price,Last Price,Close Price", "{d},1,2,3,{b},{a}"),
        ("date,1. open,2. high,3. low,4. close,5. adjusted close", "{d},1,2,3,{b},{a}"),
        ("<DATE>\t<TIME>\t<HIGH>\t<LOW>\t<CLOSE>\t<TICKVOL>", "{t:%Y%m%d}\t0\t2\t1\t{a}\t{n}"),
        ("Datum;Erster;Hoch;Tief;Schlusskurs;Stücke", "{d};1;{up};{down};{a};{n}"),
        ("Date,High,Low,Close,Expiry Date,Trades", "{d},2,1,{a},2024-06-21,5"),
    ],
)
def test_a_quote_file_gives_its_close_under_the_name_of_the_file(
    header, row, prices, saved, assert_reads
):
    assert_reads(read_returns(saved(f"{header}\n{lines(prices, row)}", "BRK.B.csv")), ["BRK.B"])


@pytest.mark.parametrize(
    "names", [("LOW", "NAV", "X"), ("T", "NA", "DT"), ("0700", "0005", "7203"), ("1", "2", "5")]
)
def test_tickers_that_read_like_something_else(names, prices, saved, assert_reads):
    path = saved(f"date,{','.join(names)}\n" + lines(prices, "{d},{a},{b},{a}"))
    frame = read_returns(path, kind="price")
    assert tuple(frame) == names
    assert_reads(frame.iloc[:, :2], names[:2])


def test_volumes_are_not_series(prices, saved, assert_reads):
    path = saved("snapped_at,price,market_cap,total_volume\n" + lines(prices, "{d},{a},5,6"))
    assert_reads(read_returns(path), ["price"])


def test_symbols_of_a_long_table_stay_as_written(prices, saved, assert_reads):
    path = saved("date,code,close\n" + lines(prices, "{d},0700,{a}\n{d},NA,{b}"))
    assert_reads(read_returns(path), ["0700", "NA"])
    assert_reads(read_returns(path, "0700"), ["0700"])
    assert_reads(read_returns(path, ["close", "0700"]), ["0700"])


@pytest.mark.parametrize("header", ["Date,A,Date,B,Date,C", ",A,,B,,C", "d1,A,d2,B,d3,C"])
def test_pairs_of_different_lengths(header, prices, saved, assert_reads):
    pairs = [prices["A"], prices["B"].iloc[-6:], prices["A"].iloc[:0]]
    pasted = pd.concat([pair.reset_index() for pair in pairs], axis=1)
    frame = read_returns(
        saved(f"{header}\n{pasted.to_csv(header=False, index=False)}"), kind="price"
    )
    assert_reads(frame[["A"]], ["A"])
    assert frame["B"].dropna().index.equals(frame.index[-5:])


def test_futures_headed_by_their_months(prices, saved, assert_reads):
    path = saved(",Mar 24,Jun 24,Sep 24\n" + lines(prices, "{d},{a},{b},{a}", "%Y%m%d"))
    assert_reads(read_returns(path, kind="price").iloc[:, :2], ["Mar 24", "Jun 24"])


def test_full_width_digits(prices, saved, assert_reads):
    wide = prices.to_csv().translate({digit: digit + 0xFEE0 for digit in range(48, 58)})
    assert_reads(read_returns(saved(wide), kind="price"))


def test_a_series_that_is_mostly_an_unknown_code_is_not_overlooked(prices, saved):
    path = saved(prices.assign(B=["x"] * 90 + list(prices["B"].iloc[90:])).to_csv())
    assert "`missing`" in read_returns(path, kind="price").attrs["warnings"]


def test_dates_across_the_top(prices, saved, assert_reads):
    assert_reads(read_returns(saved(prices.T.to_csv()), kind="price"))


def test_no_header(prices, saved, assert_reads):
    path = saved(prices.to_csv(header=False))
    assert_reads(read_returns(path, kind="price"), ["column 2", "column 3"])


@pytest.mark.parametrize(
    ("header", "row", "first"),
    [
        ("A,B", "{a},{b}", 2),
        ("day,A,B", "1{n:03},{a},{b}", 1002),
        (",A,B", "{n},{a},{b}", 2),
        ("A;B", "{a};{b}", 2),
        ("Prices\n\nobs A B", "{n} {a} {b}", 2),
        ("day,ticker,close", "{n},A,{a}\n{n},B,{b}", 2),
    ],
)
def test_files_without_dates(header, row, first, prices, saved, assert_reads):
    frame = read_returns(saved(f"{header}\n{lines(prices, row)}"), kind="price")
    assert_reads(frame, dated=False)
    assert list(frame.index) == list(range(first, first + 119))


@pytest.mark.parametrize("written", ["{a}", '"{a:,.2f}"'])
def test_a_lone_column(written, prices, saved, assert_reads):
    assert_reads(read_returns(saved("close\n" + lines(prices, written))), ["close"], dated=False)


def test_a_lone_column_with_decimal_commas(prices, saved, assert_reads):
    path = saved("close\n" + lines(prices, "{a}").replace(".", ","))
    assert_reads(read_returns(path), ["close"], dated=False)


def test_a_late_starter_in_a_file_without_dates(saved):
    rows = [f"{'' if i < 9 else 2.0**i},{3.0**i}" for i in range(40)]
    frame = read_returns(saved("A,B\n" + "\n".join(rows)), kind="price")
    assert frame.count().to_dict() == {"A": 30, "B": 39}


def test_rows_appended_with_a_stray_separator(prices, saved, assert_reads):
    text = "date,A,B\n" + lines(prices[:99], "{d},{a},{b}") + lines(prices[99:], "{d},{a},{b},")
    assert_reads(read_returns(saved(text), kind="price"))


def test_any_order_of_rows(prices, saved, assert_reads):
    assert_reads(read_returns(saved(prices.sample(frac=1, random_state=0).to_csv()), kind="price"))


@pytest.mark.parametrize(
    "code", ["", " ", "NA", "#N/A", "#VALUE!", ".", "-", "Null", "n.a.", "ND", "-999", "-99.99"]
)
def test_a_missing_value_is_bridged(code, prices, saved):
    written = prices.astype(object)
    written.iloc[[0, 50, 119], 0] = code
    frame = read_returns(saved(written.to_csv()), kind="price")
    expected = np.log(prices["A"].drop(prices.index[[0, 50, 119]])).diff().dropna()
    np.testing.assert_allclose(frame["A"].dropna(), expected, atol=1e-12)
    assert frame["B"].count() == 119


@pytest.mark.parametrize(
    ("spell", "options"),
    [
        ("{:.12f}".format, {}),
        (lambda r: f"{100 * r:.10f}", {}),
        (lambda r: f"{100 * r:.10f}", {"units": "percent"}),
        ("{:.10%}".format, {}),
        (lambda r: f"{r:.10%}".replace("-", "\u2212").replace(".", ",").replace("%", " %"), {}),
        (lambda r: f"({-r:.10%})" if r < 0 else f"{r:.10%}", {}),
        (lambda r: f"{-r:.12f}-" if r < 0 else f"{r:.12f}", {}),
    ],
)
def test_returns_in_any_unit(spell, options, prices, saved, assert_reads):
    path = saved(prices.pct_change().iloc[1:].map(spell).to_csv())
    assert_reads(read_returns(path, kind="simple_return", **options))


def test_levels_are_differenced_in_their_own_unit(saved):
    path = saved("date,yield\n2024-01-15,0.25%\n2024-01-16,-0.05%\n2024-01-17,0.10%\n")
    assert read_returns(path)["yield"].tolist() == pytest.approx([-0.30, 0.15])


def test_consecutive_identifiers_are_not_row_numbers():
    frame = read_returns(LAYOUTS / "long_format.csv", kind="simple_return")
    assert frame.count().to_dict() == {"10001": 299, "10002": 299}


def test_what_was_inferred_is_told():
    told = read_returns(LAYOUTS / "german_semicolons.csv").attrs["inferred"]
    for words in ("semicolons", "comma", "cp1252", "'Datum'", "'Schlusskurs'", "price", "newest"):
        assert words in told


@pytest.mark.parametrize(
    "header",
    [
        "Open,High,Low,Close,Close (Adjusted)",
        "Open,High,Low,Close (unadjusted),Close (adj.)",
        "Open,High,Low,Close,Split Adjusted Close",
        "Open,High,Low,Closing Price,Adj. Closing Price",
        "Eröffnung,Hoch,Tief,Schluss,Adj. Schluss",
        "Abrir,Máx.,Mín.,Cierre,Cierre ajustado",
        "Ouverture,Haut,Bas,Clôture,Clôture ajustée",
        "始値,高値,安値,終値,調整後終値",
        "Trades,Shares,Float,Close,Adj Close",
        "Open,Max,Min,Shares Traded,Close",
    ],
)
def test_the_adjusted_close_however_it_is_headed(header, prices, saved, assert_reads):
    path = saved(f"date,{header}\n" + lines(prices, "{d},{b},{up},{down},{b},{a}"))
    assert_reads(read_returns(path), ["file"])


def test_a_fund_named_for_dividends_is_a_series(prices, saved, assert_reads):
    rows = lines(prices, "{d},{a},{b}")
    names = ["High Dividend", "Dividend Aristocrats"]
    assert_reads(read_returns(saved(f"date,{','.join(names)}\n{rows}"), kind="price"), names)
    assert_reads(read_returns(saved(f"date,Close,Dividend Amount\n{rows}")), ["Close"])


@pytest.mark.parametrize("origin", ["1899-12-30", "1960-01-01", "1970-01-01"])
def test_days_counted_from_any_usual_origin(origin, prices, saved, assert_reads):
    counted = prices.set_axis((prices.index - pd.Timestamp(origin)).days)
    assert_reads(read_returns(saved(counted.to_csv()), kind="price"))


def test_a_time_with_a_named_zone(prices, saved, assert_reads):
    path = saved("date,A,B\n" + lines(prices, "{d}T00:00+01:00[Europe/Paris],{a},{b}"))
    assert_reads(read_returns(path, kind="price"))


@pytest.mark.parametrize("row", ['"{d},{a},{b}"', '"{d},""{a:,}"",{b}"'])
def test_lines_that_a_spreadsheet_saved_as_single_cells(row, prices, saved, assert_reads):
    assert_reads(read_returns(saved('"date,A,B"\n' + lines(prices, row)), kind="price"))
