from functools import partial
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import volfit
from tests.portfolios.markets import Z99, one_factor
from volfit.portfolios.measures import euler_weights
from volfit.risk import RiskSpec, one_day_risk


@pytest.fixture(scope="module")
def market():
    return one_factor()


def test_contributions_are_eulers_for_normal_pnl():
    covariance = np.array([[4, 1.5, -1.2], [1.5, 1, -0.5], [-1.2, -0.5, 0.6]])
    pnl = stats.qmc.MultivariateNormalQMC(np.zeros(3), covariance, rng=0).random(2**18).T
    total = pnl.sum(axis=0)
    var, es = euler_weights(one_day_risk(RiskSpec(0.99, 0.975), total), total) @ pnl.T
    shares = covariance.sum(axis=1) / np.sqrt(covariance.sum())
    assert var == pytest.approx(shares * Z99, abs=0.03)
    assert es == pytest.approx(shares * stats.norm.pdf(stats.norm.ppf(0.975)) / 0.025, abs=0.03)


@settings(max_examples=15, deadline=None)
@given(
    st.lists(st.integers(-9, 9), min_size=5, max_size=5),
    st.sampled_from([*product((1, 5), ("fhs", "gpd", "historical", "parametric"))]),
    st.sampled_from([0.95, 0.99]),
)
def test_contributions_add_up(market, millions, asked, level):
    book = volfit.portfolio(market, dict(zip(market, 1e6 * np.array(millions), strict=True)))
    risk = book.risk(level, asked[0], method=asked[1])
    assert risk.contributions[["var", "es"]].sum().tolist() == pytest.approx([risk.var, risk.es])


@pytest.mark.parametrize("horizon", [1, 10])
@pytest.mark.parametrize(("amount", "side"), [(2e6, "long"), (-2e6, "short")])
def test_one_position_has_its_own_figures(market, horizon, amount, side):
    together = volfit.portfolio(market, {"a": amount, "b": 0}, vol="gjr").risk(horizon=horizon)
    own = volfit.fit(market["a"], vol="gjr").risk(horizon=horizon, amount=abs(amount), side=side)
    assert (together.var, together.es) == pytest.approx((own.var, own.es), rel=1e-6)


def test_a_perfect_hedge_has_no_risk(market):
    twins = market.assign(b=market["a"])
    risk = volfit.portfolio(twins, {"a": 1e6, "b": -1e6}).risk(horizon=10)
    assert (risk.var, risk.es) == pytest.approx((0, 0), abs=1e-6)


def test_the_order_of_positions_changes_nothing(market):
    positions = {"a": 1e6, "b": -2e6, "c": 3e6}
    forwards = volfit.portfolio(market, positions).risk(horizon=10)
    backwards = volfit.portfolio(market, dict(reversed(positions.items()))).risk(horizon=10)
    assert forwards.var == backwards.var


def test_a_holiday_loses_no_date(market):
    shut = market.mask(np.random.default_rng(0).random(market.shape) < 0.04)
    shut = shut[shut.count(axis=1) > 1]
    positions = dict.fromkeys(market, 1e6)
    book = volfit.portfolio(shut, positions)
    assert len(book.dates) >= len(shut) - 2
    assert book.filled.to_numpy() == pytest.approx(shut.isna().mean().to_numpy(), abs=0.003)
    assert book.risk().es == pytest.approx(volfit.portfolio(market, positions).risk().es, rel=0.05)


def test_a_short_history_keeps_its_variance_and_its_peers(market):
    young = market.assign(e=market["e"].iloc[-300:])
    book = volfit.portfolio(young, dict.fromkeys(market, 1e6))
    pnl = book.scenarios()
    assert book.filled["e"] == pytest.approx(0.8)
    assert [flag.code for flag in book.risk().flags] == ["filled"]
    before, after = pnl.iloc[:-300], pnl.iloc[-300:]
    assert before["e"].std() == pytest.approx(after["e"].std(), rel=0.1)
    assert before["e"].corr(before["a"]) == pytest.approx(after["e"].corr(after["a"]), abs=0.06)


@pytest.mark.parametrize("horizon", [1, 10])
def test_one_euro_of_a_new_listing_hardly_moves_the_var(market, horizon):
    young = market.assign(e=market["e"].iloc[-260:])
    book = volfit.portfolio(young, dict.fromkeys("abcd", 2.5e6))
    before, after = book.risk(horizon=horizon), book.what_if({"e": 1}).risk(horizon=horizon)
    assert after.var == pytest.approx(before.var, rel=0.01)


def test_a_zero_position_needs_no_fit(market):
    book = volfit.portfolio(market.assign(e=0.0), {"a": 1e6, "e": 0})
    assert book.risk().var == volfit.portfolio(market, {"a": 1e6}).risk().var
    assert book.risk().contributions.loc["e"].tolist() == [0, 0, 0, 0]


def test_a_weekly_series_is_refused(market):
    mixed = market.assign(b=market["b"].iloc[::5])
    with pytest.raises(volfit.InputError, match="mixed frequencies: 'b' moves once in 7 days"):
        volfit.portfolio(mixed, {"a": 1e6, "b": 1e6})


def test_percent_returns_are_refused(market):
    with pytest.raises(volfit.InputError, match="divide it by 100"):
        volfit.portfolio(100 * market, {"a": 1e6})


def test_a_what_if_equals_the_portfolio_built_afresh(market):
    traded = volfit.portfolio(market, {"a": 1e6, "b": 1e6}).what_if({"b": -3e6, "c": 5e5})
    afresh = volfit.portfolio(market, {"a": 1e6, "b": -2e6, "c": 5e5})
    assert traded.risk(horizon=5).var == pytest.approx(afresh.risk(horizon=5).var, rel=1e-6)


def test_a_backtest_of_one_position_is_the_series_own(market):
    together = volfit.backtest_portfolio(market, {"a": 1e6}, days=250).forecasts
    own = volfit.backtest(market["a"], days=250).forecasts
    assert together["breach"].tolist() == own["breach"].tolist()
    assert together["var"].to_numpy() == pytest.approx(-1e6 * np.expm1(-own["var"]), rel=1e-3)


@pytest.mark.parametrize("horizon", [1, 5])
def test_a_backtest_sees_nothing_of_the_future(market, horizon):
    positions, changed = {"a": 1e6, "b": -1e6}, market.copy()
    changed.iloc[-100:] *= 3
    first, second = (
        volfit.backtest_portfolio(returns, positions, days=500, horizon=horizon).forecasts
        for returns in (market, changed)
    )
    known = 400 // horizon + 1
    assert first["var"].iloc[:known].tolist() == pytest.approx(second["var"].iloc[:known].tolist())
    assert (first["var"].iloc[known:] < second["var"].iloc[known:]).mean() > 0.9


@pytest.mark.parametrize(("size", "days"), [(600, 250), (1005, 250), (150, 50)])
@pytest.mark.parametrize("expanding", [False, True])
def test_one_short_history_does_not_fail_a_books_backtest(market, size, days, expanding):
    young, held = market.assign(b=market["b"].iloc[-size:]), {"a": 1e6, "b": 2e6}
    backtest = partial(volfit.backtest_portfolio, young, held, expanding=expanding, refit_every=50)
    found, by_hand = backtest(), backtest(**{"window" if expanding else "min_window": size - days})
    assert found.days == days and found.flags[-1].code == "short_history"
    pd.testing.assert_frame_equal(found.forecasts, by_hand.forecasts)


def test_a_book_with_too_short_a_history_is_refused(market):
    with pytest.raises(volfit.InputError, match="'b' has 90 returns"):
        volfit.backtest_portfolio(market.assign(b=market["b"].iloc[-90:]), {"a": 1, "b": 1})


def test_a_backtest_counts_no_pnl_for_a_market_that_is_shut(market):
    shut = market.assign(b=market["b"].drop(market.index[-7]))
    found = volfit.backtest_portfolio(shut, {"a": 1e6, "b": 2e6}, days=100).forecasts
    truth = np.expm1(shut[["a", "b"]].fillna(0)) @ [1e6, 2e6]
    assert found["realised"].to_numpy() == pytest.approx(truth.iloc[-100:].to_numpy())
