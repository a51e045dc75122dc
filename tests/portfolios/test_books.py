"""Books and currencies in Python."""

import numpy as np
import pandas as pd
import pytest

import volfit

NESTED = {"fx": {"majors": {"USD": 1e6, "JPY": -5e5}, "GBP": 2e6}, "hedge": {"USD": -3e5}}


def test_every_form_of_positions_is_the_same_portfolio(fx):
    desk = volfit.portfolio(fx, NESTED)
    for form in desk.positions, desk.positions.reset_index():
        pd.testing.assert_frame_equal(volfit.portfolio(fx, form).by_book(), desk.by_book())
    flat = volfit.portfolio(fx, {"USD": 7e5, "JPY": -5e5, "GBP": 2e6})
    assert desk.risk().var == pytest.approx(flat.risk().var)
    table = desk.by_book(horizon=10)
    assert table.loc[["fx", "hedge"], "es_contribution"].sum() == pytest.approx(
        table.at["total", "es"]
    )
    closed = desk.what_if({"hedge": {"USD": 3e5}})
    assert closed.risk().var == pytest.approx(desk.book("fx").risk().var)
    with pytest.raises(volfit.SettingError, match="Did you mean 'hedge'"):
        desk.book("hedges")
    lots = volfit.portfolio(fx, desk.positions.reset_index().iloc[[3, 3]])
    assert lots.risk().var == pytest.approx(volfit.portfolio(fx, {"USD": -6e5}).risk().var)
    with pytest.raises(volfit.InputError, match="twice in hedge"):
        volfit.portfolio(fx, desk.positions.iloc[[3, 3]])


def test_a_foreign_scenario_compounds_the_asset_and_its_currency(fx, rates):
    money = {"currency": "EUR", "currencies": {"AUD": "GBX"}, "fx": rates[["USD"]], "per": "GBP"}
    money["fx"] = (1 / rates["GBP"]).to_frame("EUR")
    returns, pound = fx[["AUD"]], 1 / rates.loc[:"2010", "GBP"].iloc[-1]
    desk = volfit.portfolio(returns, {"AUD": 1e8, "GBP": -1e6, "EUR": 5.0}, **money)
    assert desk.positions.tolist() == pytest.approx([1e6 * pound, -1e6 * pound, 5])
    found = volfit.backtest_portfolio(returns, {"AUD": 1e8}, window=500, days=20, **money)
    expected = 1e6 * pound * np.expm1(fx["AUD"] - fx["GBP"])[-20:]
    np.testing.assert_allclose(found.forecasts["realised"], expected)
    # With its currency sold, little but the asset's own risk is left.
    alone = volfit.portfolio(returns, {"AUD": 1e6 * pound}).risk().var
    assert desk.risk().var == pytest.approx(alone, rel=0.05)


def test_a_foreign_holding_has_the_var_of_its_price_in_the_base_currency(sp500, rates):
    both = np.exp(sp500.cumsum() / 100).to_frame().join(rates["USD"], how="inner")
    local, converted = (
        np.log(p).diff().dropna().to_frame("SPX") for p in (both["SPX"], both["SPX"] / both["USD"])
    )
    money = {"currency": "EUR", "currencies": {"SPX": "USD"}, "fx": rates, "per": "EUR"}
    ratios = []
    for end in ("2010", "2012", "2014", "2016", "2018"):
        model = {"vol": "gjr", "dist": "t", "window": 1000}
        desk = volfit.portfolio(local[:end], {"SPX": 1e6}, **money, **model)
        same = volfit.portfolio(converted[:end], desk.positions, **model)
        ratios.append(desk.risk().var / same.risk().var)
    assert np.median(np.abs(np.array(ratios) - 1)) < 0.1


@pytest.mark.parametrize(
    ("money", "words"),
    [
        ({"currencies": {"USD": "GBP"}}, "Give `currency`"),
        ({"currency": "EUR", "currencies": {"USD": "GBP"}}, "no rates that lead from GBP"),
        ({"currency": "EUR", "fx": pd.DataFrame()}, "together"),
    ],
)
def test_a_currency_without_its_rate_is_refused(fx, money, words):
    with pytest.raises(volfit.VolfitError, match=words):
        volfit.portfolio(fx, {"USD": 1e6}, **money)
