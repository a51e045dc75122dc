"""Holdings in the layouts of brokers, custodians and funds. Names and sizes are made up."""

from datetime import date

import numpy as np
import pandas as pd
import pytest

from volfit.portfolios.terms import Terms

BOTH = {"KELP": 5000, "MOSS": 4000}
FX = {"fx": [{"path": "fx_pair_headers.csv"}], "series": {"MOSS": {"currency": "CAD"}}}


@pytest.mark.parametrize(
    ("case", "values"),
    [
        ("lot_dates", {"KELP": 500_000, "MOSS": 240_000, "FERN": 10_000}),
        ("first_account_skipped", {"KELP": 5e5, "REED": 25e4, "MOSS": 8000, "FERN": 6000}),
        ("future_zero_value", {"KELP": 500_000, "MOSS": 240_000, "IXH4": 2_000_000}),
        ("shares_held", {"KELP": 500_000, "MOSS": 240_000, "FERN": 60_000}),
        ("legal_footer", {"KELP": 500_000, "MOSS": 240_000, "FERN": 60_000}),
        ("summary_above", {"KELP": 500_000, "MOSS": 240_000}),
        ("total_and_cash_rows", {"KELP": 5000, "MOSS": 4000, "USD": 750}),
        ("buy_sell", {"KELP": 500_000, "MOSS": -240_000}),
    ],
)
def test_an_export_is_read_as_it_is_and_every_row_is_counted(read, case, values):
    found = read(path=f"{case}.csv")
    assert found.values == values
    sums = found.reconciliation
    assert sums.rows == sums.held + sum(each.count for each in sums.skipped)
    assert (sums.positions, sums.net) == (len(values), pytest.approx(sum(values.values())))
    assert sums.gross == pytest.approx(sum(map(abs, values.values())))


TRADES = "\n\nAccount,Trade Date,Transaction Type,Symbol,Shares\n1,2024-01-05,Buy,KELP,100\n"
READ = {
    "a retail broker, with an account type and small print": (
        "Account Number,Account Name,Symbol,Description,Quantity,Last Price,Current Value,"
        "Total Gain/Loss Percent,Type\n"
        "Z1,Joint,KELP,KELP WORKS,60,$50.00,$3000.00,+1.2%,Cash,\n"
        "Z1,Joint,MOSS,MOSS MILLS,50,$80.00,$4000.00,-3.0%,Margin,\n"
        "Z2,IRA,KELP,KELP WORKS,40,$50.00,$2000.00,+1.2%,Cash,\n\n"
        '"The data here is for information, and is no advice."\n\n"Date downloaded Mar-15-2024"',
        BOTH,
    ),
    "accounts with cash and totals": (
        '"Positions for All-Accounts as of 09:05 PM ET, 03/15/2024"\n\n"Joint 001"\n'
        '"Symbol","Description","Qty (Quantity)","Price","Mkt Val (Market Value)","Security Type"\n'
        '"KELP","Kelp Total Return","100","$50.00","$5,000.00","ETFs & Closed End Funds"\n'
        '"Cash & Cash Investments","--","--","--","$10.00","Cash and Money Market"\n'
        '"Account Total","--","--","--","$5,010.00","--"\n\n"IRA 002"\n'
        '"Symbol","Description","Qty (Quantity)","Price","Mkt Val (Market Value)","Security Type"\n'
        '"MOSS","Moss","50","$80.00","$4,000.00","Equity"\n'
        '"Cash & Cash Investments","--","--","--","$5.00","Cash and Money Market"\n'
        '"Account Total","--","--","--","$4,005.00","--"\n',
        BOTH | {"USD": 15},
    ),
    "a fund, with its facts above": (
        'Broad Fund\nFund Holdings as of,"Mar 15, 2024"\nInception Date,"May 15, 2000"\n'
        'Shares Outstanding,"1,000,000.00"\nStock,"-"\n\xa0\n'
        "Ticker,Name,Sector,Asset Class,Market Value,Weight (%),Notional Value,Quantity,Price,"
        "Location,Currency,FX Rate,Market Currency,Accrual Date\n"
        'KELP,KELP,Tech,Equity,"5,000.00",50,"5,000.00",100.00,50.00,US,USD,1.00,USD,-\n'
        'MOSS,MOSS,Bonds,Fixed Income,"4,000.00",40,"4,000.00",50.00,80.00,US,USD,1.00,USD,-\n'
        "XTSLA,TREASURY SL AGENCY,Cash,Money Market,900.00,9,900.00,900.00,1.00,US,USD,1.00,USD,-\n"
        "USD,USD CASH,Cash,Cash,100.00,1,100.00,100.00,100.00,US,USD,1.00,USD,-\n",
        BOTH | {"USD": 1000},
    ),
    "a fund with a date on each row, and a notice below": (
        "date,fund,company,ticker,cusip,shares,market value ($),weight (%)\n"
        '03/15/2024,AK,KELP WORKS,KELP,001,100,"$5,000.00",55%\n'
        '03/15/2024,AK,MOSS MILLS,MOSS,002,50,"$4,000.00",45%\n'
        '"Investors should consider the risks, and read the prospectus."\n',
        BOTH,
    ),
    "a German bank": (
        "Depotübersicht;;;;\nDepot;123456;;;\n;;;;\nStück;Name;Symbol;Kurs;Wert in USD\n"
        "100;Kelp;KELP;50,00;5.000,00\n50;Moss;MOSS;80,00;4.000,00\n;Gesamt;;;9.000,00\n",
        BOTH,
    ),
    "summaries with their lots": (
        "Open Positions,Header,DataDiscriminator,Asset Category,Currency,Symbol,Open,Quantity,Mult,"
        "Close Price,Value\n"
        "Open Positions,Data,Summary,Stocks,USD,KELP,-,100,1,50,5000\n"
        "Open Positions,Data,Lot,Stocks,USD,KELP,2023-01-05,100,1,50,5000\n"
        "Open Positions,Data,Summary,Stocks,USD,MOSS,-,50,1,80,4000\n"
        "Open Positions,Total,,Stocks,USD,,,,,,9000\n",
        BOTH,
    ),
    "tax lots, whose term is no side": (
        "Symbol,Date Acquired,Quantity,Term\nKELP,01/05/2022,60,Long\nMOSS,01/05/2022,50,Long\n"
        "KELP,02/20/2024,40,Short\n",
        BOTH,
    ),
    "subtotals above their rows": (
        "Security,Market Value\nTotal equities,9000\nKELP,5000\nMOSS,4000\n",
        BOTH,
    ),
    "a total without a label": ("symbol,mv\nKELP,5000\nMOSS,4000\n,9000\n", BOTH),
    "thousands": ("Ticker,Market Value ($000s)\nKELP,5\nMOSS,4\n", BOTH),
    "the name that the data goes by": ("Symbol,Name,Units\nK.N,KELP,100\nM.N,MOSS,50\n", BOTH),
    "a position beside its value": ("Symbol,Position,Value\nKELP,100,5000\nMOSS,50,4000\n", BOTH),
    "an export's footer": ("series,amount\nKELP,5000\nMOSS,4000\nGenerated by,ops\n", BOTH),
    "zeros where nothing applies": (
        "series,type,quantity,strike,delta\nKELP,Common Stock,100,0,1\nMOSS,,50,0,0\n",
        BOTH,
    ),
    "a bond that has its own prices": (
        "series,type,par,market value,coupon,maturity\nKELP,Bond,10000,5000,4,2030-01-15\n",
        {"KELP": 5000},
    ),
    "a heading for shorts": (
        "Ticker,Market Value\nLong positions\nKELP,5000\nSecurities sold short\nMOSS,4000\n",
        {"KELP": 5000, "MOSS": -4000},
    ),
    "a sign on the quantity alone": (
        "Ticker,Qty,Price,Value\nKELP,(100),50,5000\n",
        {"KELP": -5000},
    ),
    "a type that is a side": ("Ticker,Type,Qty\nKELP,Sell,100\n", {"KELP": -5000}),
    "a trade date that dates nothing": (
        "Symbol,Trade Date,Qty\nKELP,2023-01-05,60\nMOSS,2023-06-01,50\nKELP,2024-01-09,40\n",
        BOTH,
    ),
    "an amount of shares": ("Symbol,Amount,Value\nKELP,100,5000\nMOSS,50,4000\n", BOTH),
    "holdings above trades": ("Symbol,Shares,Value\nKELP,100,5000\nMOSS,50,4000\n" + TRADES, BOTH),
    "accounts in two cells": (
        "Account,1\nSymbol,Name,Qty\nKELP,k,100\n\nAccount,2\nSymbol,Name,Qty\nMOSS,m,50\n",
        BOTH,
    ),
    "tables that run together": (
        "Statement,Header,Field,Text\nStatement,Data,Title,Activity\n"
        "Positions,Header,Symbol,Quantity,Value\nPositions,Data,KELP,100,5000\n"
        "Positions,Data,MOSS,50,4000\nTrades,Header,Symbol,Quantity,Proceeds\n"
        "Trades,Data,KELP,7,-350\nCodes,Header,Letter,Meaning\nCodes,Data,A,Assigned\n",
        BOTH,
    ),
    "a count of the rows": ("series,amount\nKELP,5000\nMOSS,4000\nRecord count,2\n", BOTH),
    "a row of units": ("series,amount\n,(000s)\nKELP,5\nMOSS,4\n", BOTH),
    "R's row numbers": ('"series","amount"\n"1","KELP",5000\n"2","MOSS",4000\n', BOTH),
    "spaces": ("series  amount\nKELP    5000\nMOSS    4000\n", BOTH),
    "orders' words": ("Symbol,Action,Qty\nKELP,Sell to Open,100\n", {"KELP": -5000}),
    "whole decimals without a last line break": ("series,amount\nKELP,5000.00\nMOSS,4000.00", BOTH),
}


@pytest.mark.parametrize("layout", READ)
def test_a_layout_is_read(read, layout):
    text, values = READ[layout]
    assert read(text).values == values


ASKED = [  # each with the words of its refusal, and the setting that clears it
    (
        "series,amount\nKELP,5000\nMOSS,4000\nTotal,9500\n",
        "line 4: 'Total' reads like a total",
        {"skip": "total"},
    ),
    ("series,amount\nKELP,5000\nMOSS,4000\nTotal SA,70\n", "line 4", {"skip": ["Total S*"]}),
    ("series,amount\nKELP,5000\nMOSS,4000\nPending,5\n", "`skip` the row", {"skip": "Pending"}),
    ("series,amount\nKELP,5000\nMOSS.N,4000\n", "'MOSS.N'", {"rename": {"MOSS.N": "MOSS"}}),
    ("Symbol,Contracts\nKELP,100\nMOSS,50\n", "no `multiplier`", {"quantity_column": "Contracts"}),
    (
        "Symbol,Name,Qty\nKELP,KELP JUN 21 45 PUT,100\nMOSS,500 Covered Call,50\n",
        "line 2: 'KELP JUN 21 45 PUT' reads like a derivative",
        {"ignore_columns": "Name"},
    ),
    (
        "date,series,mv\n2024-03-15 10:00,KELP,1000\n2024-03-15 16:00,KELP,4000\n"
        "2024-03-15 16:00,MOSS,4000\n",
        "two times of one day",
        {"ignore_columns": "date"},
    ),
    (
        "series,EOD,mv\nKELP,20240314,1\nKELP,20240315,5000\nMOSS,20240315,4000\n",
        "does 'EOD' date",
        {"date_column": "EOD"},
    ),
    ("series,amount\nKELP,5000\nMOSS,4000", "no line break", {"unterminated": True}),
    ("Symbol,Position\nKELP,100\nMOSS,50\n", "`quantity_column`", {"quantity_column": "Position"}),
    (
        "Symbol,Shares,Total Value\nKELP,100,5000\nMOSS,50,4000\n"
        + TRADES.replace("Transaction ", ""),
        "line 6: there is more than one table",
        {"skip_tables": "Trade Date"},
    ),
    (
        "Symbol,Shares\nKELP,100\n\nTicker,Units\nMOSS,50\n",
        "`all_tables: true`",
        {"all_tables": True},
    ),
    (
        "Account,Market Value\nJoint,9000\n\nSymbol,Shares\nKELP,100\nMOSS,50\n",
        "`header_row`",
        {"header_row": 4},
    ),
    (
        "series,amount,status\nKELP,5000,open\nMOSS,4000,open\nFERN,1,Closed\n",
        "'status' has 'closed'",
        {"skip": {"status": "closed"}},
    ),
    (
        "series,amount,flag\nKELP,5000,L\nMOSS,4000,S\n",
        "`side_column`",
        {"ignore_columns": "flag"},
    ),
    (
        "series,amount,short qty\nKELP,5000,0\nMOSS,4000,10\n",
        "'short qty' could change",
        {"ignore_columns": "short qty"},
    ),
    (
        "series,value,value\nKELP,5000,1\nMOSS,4000,2\n",
        "could be the amount",
        {"ignore_columns": "value (2)"},
    ),
    (
        "Symbol,Qty,Price,Value\nKELP,100,50,5000\nMOSS,50,80,400000\n",
        "line 3: the amount, 400,000, is not the worth",
        {"quantity_column": "Qty"},
    ),
    (
        "Symbol,Qty,Value\nKELP,100,5000\nMOSS,50,0\n",
        "line 3: the amount, 0, is not the worth",
        {"quantity_column": "Qty"},
    ),
    (
        "Date,Symbol,Qty\n2023-01-05,KELP,100\n2024-03-15,MOSS,50\n",
        "does 'Date' date the holdings or the purchases",
        {"ignore_columns": "Date"},
    ),
    (
        "trade_date,Symbol,Qty\n2024-03-14,KELP,9\n2024-03-15,KELP,100\n2024-03-15,MOSS,50\n",
        "does 'trade_date' date the holdings or the purchases",
        {"date_column": "trade_date"},
    ),
    (
        "Symbol,Qty,Type\nKELP,100,Cash\nMOSS,50,Cash\nSWEEP**,7,Cash\n",
        "'SWEEP**'",
        {"skip": ["Cash"]},
    ),
]


@pytest.mark.parametrize(("text", "words", "remedy"), ASKED)
def test_what_is_ambiguous_is_asked_about_and_a_setting_answers(read, text, words, remedy):
    assert words in read(text).problems
    assert read(text, **remedy).values == BOTH


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("series,amount\nKELP,1,000,000\n", "line 2: there are more cells"),
        ('series,amount\nKELP,5\n"MOSS,4\nFERN,3\n', "line 3: a quotation mark is never closed"),
        ('name,series,amount\n"a,KELP,5\nb,MOSS,4\n"c",FERN,3\n', "a quotation mark"),
        ("series,amount\nKELP,5\nMOSS\nFERN,3\n", "line 3: there is no amount"),
        ("series,amount\nKELP,5%\n", "'5%' is not a plain number"),
        ("Ticker,Weight\nKELP,62.5\n", "`amount_column`"),
        ("KELP,5\nseries,amount\nMOSS,4\n", "line 1: this reads like a position"),
        ("series,amount\nKELP,5\nMOSS,4\nseries,amount\nKELP,5\nMOSS,4\n", "every row twice"),
        ("series,value,notional\nIXH4,0,2000000\n", "the amount is 0, but the notional"),
        ("series,type,quantity\nKELP,Option,5\n", "neither a call nor a put"),
        ("series,amount\n", "no rows"),
        ("series,amount\nKELP,5000\nRecord count,7\n", "Are some missing?"),
        ("series,amount\nKELP,€5\n", "The position is in EUR"),
        ("series,basis,amount\nKELP,traded,5\nKELP,settled,5\n", "'basis' could change"),
    ],
)
def test_a_fault_is_refused_by_its_line(read, text, words):
    assert words in read(text).problems


@pytest.mark.parametrize(
    "text",
    [
        "book,series,amount\na,KELP,1000000\nb,MOSS,2500000\n",
        "series,amount,side\nKELP,1000.50,L\nMOSS,2500.25,S\n",
        'Symbol,Name,Value\n"KELP","Kelp Works","1,000.00"\n"MOSS","Moss Mills","2,500,000.00"\n',
        "Name;Symbol;Wert\nKelp Works;KELP;1.000,50\nMoss Mills;MOSS;2.500.000,25\n",
    ],
)
def test_a_file_cut_anywhere_in_its_last_row_is_whole_or_refused(read, text):
    whole = read(text).values
    for end in range(text.rindex("\n", 0, -1) + 2, len(text)):
        found = read(text[:end])
        assert found.problems or found.values == whole, text[:end]


def test_lots_add_up_in_any_order_and_tags_keep_them_apart(read):
    random = np.random.default_rng(0)
    lots = pd.DataFrame(
        {
            "symbol": random.choice(["KELP", "MOSS", "FERN"], 60),
            "mv": random.integers(-999, 999, 60),
            "Sector": random.choice(["a", "b"], 60),
        }
    )
    found = read(lots.to_csv(index=False), tags="sector").holdings
    sums = {(row.series, dict(row.tags)["sector"]): row.amount for row in found}
    assert sums == lots.groupby(["symbol", "Sector"])["mv"].sum().to_dict()
    assert read(lots[::-1].to_csv(index=False), tags="sector").holdings == found
    assert "no column 'country'" in read(tags="country").problems


def test_a_row_that_is_repeated_is_added_and_pointed_out(read):
    (row,) = read("series,amount\nKELP,5\nKELP,5\n").holdings
    assert (row.amount, row.status) == (10, "warning") and "line 3" in row.reason
    (row,) = read("series,dv01,lot\nKELP,5,a\nKELP,5,b\n").holdings
    assert row.terms.dv01 == 10


JUNE = {"maturity": date(2024, 6, 21), "strike": 45.0, "multiplier": 100.0}


@pytest.mark.parametrize(
    ("text", "size", "terms"),
    [
        ("Symbol,Qty\nKELP  240621P00045000,-3\n", (None, -3), Terms("put", **JUNE)),
        ("Symbol,Qty\n -KELP240621C45,3\n", (None, 3), Terms("call", **JUNE)),
        ("Symbol,Qty\nKELP 06/21/2024 45.00 P,3\n", (None, 3), Terms("put", **JUNE)),
        (
            "Symbol,Underlying,Asset Class,Put/Call,Strike,Expiry,Qty,Price,Market Value,IV\n"
            "K1,KELP,OPT,P,45,20240621,3,1.5,450,25%\n",
            (None, 3),
            Terms("put", **JUNE, implied=25.0),
        ),
        (
            "Symbol,Type,Qty,Price,Market Value,Coupon (%),Maturity,Frequency,Curve\n"
            "912,US Treasury Note,10000,98.5,9850,4.25%,15/08/53,Semi-Annual,UST\n",
            (10_000, None),
            Terms("bond", None, date(2053, 8, 15), None, 4.25, 2, 98.5),
        ),
        ("series,type,amount\nKELP,Turbo,7\n", (7, None), Terms("turbo")),
        ("series,delta,vega\nKELP,5,2\n", (None, None), Terms(delta=5, vega=2)),
    ],
)
def test_terms_are_read_in_their_usual_spellings(read, text, size, terms):
    (row,) = read(text).data.holdings
    assert row.series in ("KELP", "UST")
    assert ((row.amount, row.quantity), row.terms) == (size, terms)


@pytest.mark.parametrize(
    "text",
    [
        "Ticker,Qty,Price,Currency,Market Value\nMOSS,50,80,CAD,2962.96\n",
        "Ticker,Qty,Price,Currency,Market Value\nMOSS,50,59.26,USD,2963.00\n",
        "Ticker,Qty,Currency,Market Value (USD)\nMOSS,50,CAD,2962.96\n",
        "Ticker,Currency,Base Market Value,Local Market Value\nMOSS,CAD,2962.96,4000\n",
        "Ticker,Currency,Market Value (USD)\nMOSS,CAD,2962.96\n",
    ],
)
def test_a_value_in_the_base_currency_is_not_converted_again(read, text):
    assert read(text, FX).holdings[0].value == pytest.approx(4000 / 1.35, abs=0.01)


def test_cash_is_held_in_its_own_currency_or_left_out_where_there_is_none(read):
    text = "series,amount\nKELP,5000\nCash (CAD),135\n"
    assert read(text, FX).values == {"KELP": 5000, "CAD": 100}
    found = read("series,amount\nKELP,5000\nCash,135\n", {"currency": None})
    assert found.values == {"KELP": 5000}
    assert found.reconciliation.skipped[0].rows == ("line 3: Cash, 135",)


def test_a_value_on_a_yield_is_not_the_money_that_a_point_gains(read):
    keys = {"series": {"FERN": {"kind": "level"}}}
    assert "does not say what a move" in read("series,notional\nFERN,5e7\n", keys).problems
    (row,) = read("series,market value,duration\nFERN,5e7,8\n", keys).data.holdings
    assert row.terms.dv01 == pytest.approx(40_000)


def test_an_export_of_every_kind_is_valued_as_the_plain_file_is(read, tmp_path):
    yields = pd.read_csv(tmp_path / "prices.csv", index_col=0)[["FERN", "MOSS"]] / [5, 18]
    yields.set_axis(["2y", "10y"], axis=1).to_csv(tmp_path / "yields.csv")
    data = [{"path": "prices.csv", "kind": "price"}, {"path": "yields.csv", "kind": "level"}]
    keys = {"data": data, "curves": {"UST": {"kind": "zero", "tenors": ["2y", "10y"]}}}
    export = read(
        "Symbol,Security Type,Curve,Quantity,Price,Market Value,Notional,Multiplier,Coupon,"
        "Maturity,Strike,Delta,DV01\n"
        "KELP,Common Stock,,100,50,5000,5000,1,0,,0,1,0\n"
        "91282,Treasury Note,UST,10000,98.5,9850,,1,4.25%,08/15/2030,0,0,5.5\n"
        "IXH4,Index Future,,-2,4000,0,-400000,,0,MAR24,0,1,0\n"
        "KELP  240621P00045000,Equity Option,,3,1.5,450,,100,0,06/21/2024,45,-0.3,0\n"
        "Total,,,,,15300,,,,,,,\n",
        keys,
    )
    plain = read(
        "series,type,amount,quantity,multiplier,coupon,maturity,strike,price\nKELP,,5000,,,,,,\n"
        "UST,bond,10000,,,4.25,2030-08-15,,98.5\nIXH4,future,,-2,50,,,,4000\n"
        "KELP,put,,3,100,,2024-06-21,45,1.5\n",
        keys,
    )
    assert export.values == plain.values and export.holdings == plain.holdings
    assert (export.values["KELP"], export.values["IXH4"]) == (5450, -400_000)


def test_a_workbook_is_read_as_its_text_is(read, tmp_path):
    rows = [
        ["Holdings", None],
        [None, None],
        ["Symbol", "Value"],
        ["KELP", 5000],
        ["MOSS", 4000],
        ["Total", 9000],
    ]
    pd.DataFrame(rows).to_excel(tmp_path / "held.xlsx", header=False, index=False)
    assert read(path="held.xlsx").values == BOTH


CURVE = {"curves": {"UST": {"kind": "zero", "tenors": {"FERN": 2}}}}
CURVE |= {"series": {"FERN": {"kind": "level"}}}
PUT = "45,2024-06-21,25"
BOND = "series,type,coupon,maturity,face,market value\nUST,{},4,2030-08-15,{}\n"
OPTION = "series,type,strike,expiry,implied,quantity,multiplier,market value\nKELP,{}\n"


@pytest.mark.parametrize(
    ("text", "size"),
    [
        (OPTION.format(f"put,{PUT},3,100,-450"), (None, -3)),
        (OPTION.format(f"Written Put,{PUT},3,100,450"), (None, -3)),
        (OPTION.format(f"Long Equity Put Option,{PUT},3,100,450"), (None, 3)),
        ("series,type,quantity,multiplier,notional\nIXH4,future,2,50,-400000\n", (None, -2)),
        ("series,type,quantity,price,notional\nIXH4,future,2,4000,-400000\n", (None, -2)),
        ("series,type,quantity,multiplier,market value\nIXH4,future,2,50,-900\n", (None, 2)),
        (BOND.format("bond", "10000,-9850"), (-10_000, None)),
        (BOND.format("Short-Term Bond", "10000,9850"), (10_000, None)),
        ("series,type,quantity\nKELP,Short Equity,100\n", (None, -100)),
        ("series,asset class,quantity\nKELP,Stock sold short,100\n", (None, -100)),
        ("series,type,quantity\nKELP,Short S&P ETF,100\n", (None, 100)),
        ("series,type,shares,contracts,multiplier\nIXH4,future,0,2,50\nKELP,,0,,\n", (None, 2)),
    ],
)
def test_a_short_is_short_whichever_cell_says_so(read, text, size):
    row = read(text, CURVE).data.holdings[0]
    assert (row.status, row.amount, row.quantity) == ("ok", *size)


def test_a_short_quantity_signs_the_dv01_that_a_duration_gives(read):
    (row,) = read("series,face,market value,duration\nFERN,-5e7,5e7,8\n", CURVE).data.holdings
    assert row.terms.dv01 == pytest.approx(-40_000)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (OPTION.format(f"Digital Put,{PUT},3,100,450"), "no instrument of type 'digital put'"),
        (BOND.format("Inflation-Linked Bond", "1e4,9850"), "no instrument of type 'inflation"),
        (BOND.format("Callable Note", "1e4,9850"), "no instrument of type 'callable note'"),
        (BOND.format("Short Gilt", "1e4,9850"), "sold short, or soon to mature"),
        (BOND.format("bond", "10,9850"), "does not go with its face"),
        (BOND.format("bond", "1e4,9850").replace(",4,", ",0.04,"), "read like decimals"),
        (
            "series,type,coupon,coupon type,maturity,face\nUST,bond,4,Floating,2030-08-15,1e4\n",
            "no instrument of type 'floating bond'",
        ),
        ("series,type,market value\nKELP,Equity CFD,120\n", "no instrument of type 'cfd'"),
        ("series,type,side,quantity\nKELP,Short Equity,Long,100\n", "does not go with"),
        ("series,type,contracts\nIXH4,future,2\n", "no `multiplier`"),
        ("series,type,quantity,price,amount\nIXH4,future,2,4000,1234.5\n", "no `multiplier`"),
        (
            "series,type,quantity,multiplier,contract size\nIXH4,future,2,1,50\n",
            "each give the multiplier",
        ),
        ("series,quantity,delta\nKELP,100,45\n", "a delta is that of one unit"),
        ("series,quantity,market value\nKELP,100,500000\n", "is not the worth of the quantity"),
        ("series,vega\nKELP,100\n", "needs the series of its volatility"),
    ],
)
def test_an_instrument_is_never_taken_for_a_plainer_one(read, text, words):
    assert words in read(text, CURVE).problems


def test_a_table_may_have_a_column_for_each_types_word(read):
    found = read(
        "series,type,amount,quantity,multiplier,coupon,maturity,strike,expiry,implied\n"
        f"UST,bond,10000,,,0.05%,2030-08-15,,,\nKELP,put,,3,100,,,{PUT}\n",
        CURVE,
    )
    assert not found.problems
    ends = {row.terms.type: row.terms.maturity for row in found.holdings}
    assert ends == {"bond": date(2030, 8, 15), "put": date(2024, 6, 21)}
    assert not found.reconciliation.ignored


@pytest.mark.parametrize("size", ["quantity,delta\nKELP,100,100", "amount,delta\nKELP,5000,5000"])
def test_a_delta_that_only_repeats_a_shares_size_is_not_applied_twice(read, size):
    assert read(f"series,{size}\n").values == {"KELP": 5000}


def test_an_instruments_size_in_another_currency_is_converted_or_refused(read):
    (row,) = read("series,type,Notional (USD)\nMOSS,future,1000\n", FX).holdings
    assert row.value == pytest.approx(1000)
    forward = "series,type,maturity,strike,{}\nCAD,forward,2024-09-16,{}\n"
    (row,) = read(forward.format("Notional (USD)", "0.75,750"), FX).holdings
    assert row.amount == pytest.approx(1000)
    assert "is not in CAD" in read(forward.format("Notional (USD)", ",750"), FX).problems
    crossed = forward.format("amount,Counter Currency", "0.68,750,EUR")
    assert "is against EUR" in read(crossed, FX).problems
