"""Exchange rates as central banks head them, rates that stop, and minor units."""

import numpy as np
import pandas as pd
import pytest

import volfit
from volfit.portfolios.currencies import currency_code, major_unit
from volfit.portfolios.pairs import pair_of


@pytest.mark.parametrize(
    ("header", "per", "rate", "pair", "expected"),
    [
        *((h, None, 1.08, "USD EUR", 1.08) for h in ("EURUSD", "EUR/USD", "eur_usd", "EURUSD=X")),
        *((h, None, 1.08, "USD EUR", 1.08) for h in ("DEXUSEU", "USD per EUR", "1 EUR = USD")),
        ("EURUSD Curncy", None, 1.08, "USD EUR", 1.08),
        ("US dollar/Euro (EXR.D.USD.EUR.SP00.A)", None, 1.08, "USD EUR", 1.08),
        ("FXUSDCAD", "CAD", 1.35, "CAD USD", 1.35),
        ("FXCADUSD", "CAD", 0.74, "USD CAD", 0.74),
        ("DEXJPUS", None, 150, "JPY USD", 150),
        ("JPY/USD", None, 150, "JPY USD", 150),
        ("JPY/USD", None, 0.007, "USD JPY", 0.007),
        ("SEKEURPMI", None, 11, "SEK EUR", 11),
        ("JPY100", "CHF", 0.6, "CHF JPY", 0.006),
        ("GBp", "USD", 80, "GBP USD", 0.8),
        ("usd", "EUR", 1.08, "USD EUR", 1.08),
    ],
)
def test_a_header_says_which_way_round_its_rates_are(header, per, rate, pair, expected):
    found, rates = pair_of(header, pd.Series([float(rate)]), per)
    assert (" ".join(found), rates[0]) == (pair, pytest.approx(expected))


@pytest.mark.parametrize(
    ("header", "per", "rate"), [("USD/EUR", None, 1.08), ("EUR", "NOK", 11.5), ("JPY", "NOK", 1400)]
)
def test_a_rate_that_may_be_upside_down_is_asked_about(header, per, rate):
    with pytest.raises(volfit.InputError, match="`invert`"):
        pair_of(header, pd.Series([rate]), per)
    assert pair_of(header, pd.Series([rate]), per, invert=True)[1][0] == pytest.approx(1 / rate)


def test_every_real_pair_is_read_either_way_round_in_any_year(rates):
    rates = rates.assign(EUR=1.0).resample("YE").last()
    codes = [code for code in rates if len(code) == 3]
    for first in "EUR", "USD", "GBP", "JPY":
        for second in set(codes) - {first}:
            for rate in (rates[second] / rates[first]).dropna():
                assert pair_of(second, pd.Series([rate]), first)[0] == (second, first)


def test_pair_headers_convert_in_a_run_and_unknown_ones_are_named(read, tmp_path):
    keys = {"currency": "CAD", "series": {"KELP": {"currency": "USD"}}}
    text, fx = "series,amount\nKELP,1000000\n", {"path": "fx_pair_headers.csv", "per": "CAD"}
    assert read(text, keys | {"fx": fx}).values == {"KELP": 1_350_000}
    data = {"path": "prices.csv", "kind": "price", "min_returns": 50, "currency": "USD"}
    read(text, {"currency": "CAD", "data": data, "fx": fx})
    assert volfit.run(tmp_path / "desk.yaml").portfolio.positions[0].value == pytest.approx(1.35e6)
    file = tmp_path / fx["path"]
    file.write_text(file.read_text().replace("FXUSDCAD", "Series 17"))
    assert "'Series 17' name no pair" in read(text, keys | {"fx": fx}).data.notes[0].message
    fx["rename"] = {"Series 17": "CAD per USD"}
    assert read(text, keys | {"fx": fx}).values == {"KELP": 1_350_000}


@pytest.mark.parametrize(
    ("base", "code", "fault"),
    [
        ("EUR", "BGN", lambda fx: fx["BGN"][:"2018"]),
        ("EUR", "GBP", lambda fx: fx["GBP"][:"2017"].reindex(fx.index).ffill()),
        ("USD", "GBP", lambda fx: fx["GBP"][:"2020-03-06"].reindex(fx.index).ffill()),
        ("USD", "BGN", lambda fx: fx["BGN"][:"2018"]),
    ],
    ids=["a peg that stopped", "frozen past the window", "a frozen leg", "a stopped leg"],
)
def test_a_rate_that_has_stopped_is_no_peg_until_it_is_said_to_be(desk, prices, base, code, fault):
    fx = prices[["USD", "GBP"]].assign(BGN=1.9558)
    desk.save(fx := fx.assign(**{code: fault(fx)}), "fx.csv")
    keys = {"currency": base, "positions": {"JPY": 1e6}, "series": {"JPY": {"currency": code}}}
    keys["model"] = {"vol": "ewma", "window": 500}
    desk.configure(fx={"path": "fx.csv", "per": "EUR"}, **keys)
    run = desk.run()
    assert run.portfolio.status == "failed" and f"{code} per EUR" in run.notes[0].message
    with pytest.raises(volfit.InputError, match="no rate to convert"):
        returns = np.log(prices).diff().dropna()
        how = {"currency": base, "currencies": {"JPY": code}, "window": 500}
        volfit.portfolio(returns, {"JPY": 1e6}, fx=fx, per="EUR", **how)
    desk.configure(fx={"path": "fx.csv", "per": "EUR", "pegged": code}, **keys)
    rate = (fx["USD"].iloc[-1] if base == "USD" else 1) / fx[code].dropna().iloc[-1]
    assert desk.run().portfolio.positions[0].value == pytest.approx(1e6 * rate)


def test_minor_units_are_told_by_their_code():
    minor = {"GBp": "GBP", "gbx": "GBP", "ILs": "ILS", "ILA": "ILS", "ZAr": "ZAR", "ZAc": "ZAR"}
    for code, major in (minor | {"USd": "USD", "USc": "USD", "EUr": "EUR"}).items():
        assert major_unit(currency_code(code)) == (major, 0.01)
    assert major_unit(currency_code("KWf")) == ("KWD", 0.001)
    assert {major_unit(currency_code(code)) for code in ("usd", "Usd", "USD")} == {("USD", 1)}


def test_a_series_in_cents_is_a_hundredth_and_an_amount_in_dollars_is_not(read):
    keys = {"series": {"KELP": {"currency": "USd"}}}
    assert read("series,quantity\nKELP,1000\n", keys).values == {"KELP": 500}
    assert read("series,amount,ccy\nKELP,1000,USD\n", keys).values == {"KELP": 1000}
    assert read("series,quantity,value\nKELP,1000,500\n", keys).values == {"KELP": 500}
