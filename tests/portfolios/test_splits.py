import numpy as np
import pandas as pd
import pytest

import volfit
from tests.portfolios.markets import dated
from tests.portfolios.test_instruments import BOND, IN_EUROS, PUT, RETURNS, ZERO, book_of
from volfit import InputError, SettingError


@pytest.fixture(scope="module")
def desk():
    rows = [
        BOND | {"book": "rates", "sector": "Government"},
        PUT | {"book": "equity", "sector": "Index"},
        {"book": "equity", "series": "SPX", "amount": 3e6, "sector": "Index"},
        {"book": "energy", "series": "OIL", "amount": 1e6, "sector": "Energy"},
        {"book": "energy", "series": "OIL", "amount": -4e5, "sector": "energy"},
        {"book": "energy", "series": "USD", "amount": 2e5},
    ]
    more = {"currencies": {"OIL": "USD"}, "nav": 1e7, "benchmark": "SPX", "curves": ZERO}
    return book_of(*rows, **more, **IN_EUROS)


@pytest.mark.parametrize("horizon", [1, 10])
def test_every_split_adds_up(desk, horizon):
    risk = desk.risk(horizon=horizon)
    tables = [risk.by(tag) for tag in ("sector", "currency", "type", "book", "series")]
    for table in (*tables, desk.by_factor(RETURNS[["SPX", "10y"]], horizon=horizon)):
        assert table[["var", "es", "share"]].sum().tolist() == pytest.approx([risk.var, risk.es, 1])
    sectors, currencies, *_ = tables
    assert set(sectors.index) == {"Government", "Index", "Energy", "(none)"}
    assert sectors.loc["Energy", ["net", "gross"]].tolist() == pytest.approx(
        [6e5 / 1.1, 14e5 / 1.1]
    )
    assert currencies.at["USD", "var"] == pytest.approx(
        risk.contributions.loc["energy", "var"].sum()
    )
    with pytest.raises(SettingError, match="Did you mean 'sector'"):
        risk.by("sectr")


def test_a_shock_to_a_tag_moves_its_series_unless_they_have_their_own(desk):
    def loss(shocks):
        return desk.stress(shocks=shocks, others="fixed").loss

    assert loss({"energy": "-20%"}) == loss({"sector=Energy": -0.2}) == loss({"OIL": -0.2})
    tenors = dict.fromkeys(ZERO["UST"]["tenors"], 1)
    assert loss({"Government": 1, "5y": 2}) == loss(tenors | {"5y": 2}) > loss({"UST": 1})
    with pytest.raises(SettingError, match="Two shocks move"):
        loss({"Government": 1, "UST": 2})


def test_factors_get_the_exposures_and_the_shares_that_made_the_returns():
    found = []
    for seed in range(12):
        market, value, one, other = 0.01 * np.random.default_rng(seed).normal(size=(4, 1500))
        returns = dated(np.column_stack([market + value + one, market - 0.5 * value + other]))
        factors = pd.DataFrame({"market": market, "value": value}, returns.index)
        book = volfit.portfolio(returns, {"a": 2e6, "b": 1e6}, vol="ewma")
        found.append(book.by_factor(factors.iloc[100:-20]))
    mean = sum(found) / len(found)
    assert mean["exposure"][:2].tolist() == pytest.approx([3e6, 1.5e6], rel=0.03)
    assert mean["share"].tolist() == pytest.approx(np.array([9, 2.25, 5]) / 16.25, abs=0.03)
    in_percent = book.by_factor(100 * factors.iloc[100:-20])
    assert in_percent["share"].tolist() == pytest.approx(found[-1]["share"].tolist())
    with pytest.raises(InputError, match="share 30 dates"):
        book.by_factor(factors[:30])


@pytest.mark.parametrize("horizon", [1, 10])
def test_a_hedge_does_what_it_promised(desk, horizon):
    table = desk.hedges(["FX", "SPX", "OIL", "10y"], horizon=horizon)
    assert set(table.index[:2]) == {"SPX", "OIL"} and table["volatility"].is_monotonic_increasing
    for name, row in table.iterrows():
        after = desk.what_if({name: row["amount"]}).risk(horizon=horizon)
        assert [after.var, after.es] == pytest.approx([row["var"], row["es"]])
    assert (table["var_change"] <= 0).all()
    for factor in 0.9, 1.1:
        other = desk.what_if({"SPX": factor * table.at["SPX", "amount"]})
        assert other.risk(horizon=horizon).volatility > table.at["SPX", "volatility"]
    together = desk.what_if(table["amount_together"]).risk(horizon=horizon)
    assert together.var == pytest.approx(row["var_together"]) and together.var < table["var"].min()


def test_the_best_hedge_of_a_holding_is_to_sell_it():
    table = book_of({"series": "OIL", "amount": 1e6}).hedges(["SPX", "OIL"])
    assert table.loc["OIL", ["amount", "var"]].tolist() == pytest.approx([-1e6, 0], abs=1e-3)


def test_tracking_error_is_that_of_the_active_weights():
    returns = dated(0.01 * np.random.default_rng(0).normal(size=(3000, 2)))
    fund = {"nav": 1e7, "benchmark": {"a": 0.5, "b": 0.5}, "vol": "garch"}
    book = volfit.portfolio(returns, {"a": 8e6, "b": 2e6}, **fund)
    assert book.tracking_error() == pytest.approx(0.003 * 2**0.5 * 261**0.5, rel=0.05)
    assert book.risk().var_of_nav == book.risk().var / 1e7
    with pytest.raises(SettingError, match="add up to 100"):
        volfit.portfolio(returns, {"a": 1}, nav=1, benchmark={"a": 50, "b": 50})
    with pytest.raises(SettingError, match="needs the `nav`"):
        volfit.portfolio(returns, {"a": 1}, benchmark="a")


def test_limits_go_amber_and_then_breach(desk):
    var, crash = desk.risk().var, {"shocks": {"OIL": "-50%"}, "others": "fixed"}
    limits = {
        "total": {"var": var / 0.9, "var_of_nav": var / 2e7, "tracking_error": 0.9, "amber": 0.8},
        "sector=Energy": {"gross": 2e6, "net": 5e5, "stress": {"crash": 3e5}},
        "sector=Energi": {"net": 1},
    }
    table = desk.limits(limits, {"crash": crash})
    assert table.loc["total", "status"].tolist() == ["amber", "breach", "ok"]
    assert table.loc["sector=Energy", "status"].tolist() == ["ok", "breach", "ok"]
    assert table.at[("sector=Energy", "stress crash"), "figure"] == pytest.approx(3e5 / 1.1)
    assert "Did you mean 'Energy'" in table.at[("sector=Energi", "net"), "reason"]


def test_a_factors_share_is_that_of_late():
    market, own = 0.01 * np.random.default_rng(0).normal(size=(2, 2000))
    market[-400:] *= 3
    returns = dated(np.column_stack([market + own, market]))
    split = volfit.portfolio(returns, {"a": 1e6}, vol="ewma").by_factor(["b"])
    assert split.at["b", "share"] == pytest.approx(0.9, abs=0.04)
