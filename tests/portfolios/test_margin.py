"""Each margin rule, today and in its backtest, against a plain loop."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import volfit
from tests.portfolios.test_stress import losses_of, market, var_es
from volfit.options.stress import MarginOptions
from volfit.portfolios.margin import buffered

HELD = {"SPX": 1e6}


@pytest.fixture(scope="module")
def returns(sp500):
    return (sp500 / 100).to_frame().loc[:"2008-12"]


@pytest.fixture(scope="module")
def tested(returns):
    return volfit.backtest_margin(returns, HELD, days=120, floor_years=5)


def anchors(returns, years):
    losses = losses_of(returns, HELD, 2).to_numpy()
    every = [var_es(losses[i : i + 251]) for i in range(losses.size - 250)]
    stressed = max(every, key=lambda pair: (round(pair[1], 4), pair[0]))[0]
    return stressed, np.quantile(losses[1 - 252 * years :], 0.99, method="weibull")


@pytest.mark.parametrize("day", ["2006-12-29", "2008-10-15"])
def test_todays_margin_follows_each_rule(returns, day):
    book = volfit.portfolio(returns.loc[:day], HELD, window=1000)
    var, (stressed, floor) = book.risk(0.99, 2).var, anchors(returns.loc[:day], 5)
    found = book.margin(floor_years=5, previous=1.1 * var)
    expected = [var, 1.1 * var, max(var, 0.75 * var + 0.25 * stressed), max(var, floor)]
    assert found.tools.tolist() == pytest.approx(expected, rel=1e-10)
    assert (found.stressed_var, found.floor) == pytest.approx((stressed, floor), rel=1e-10)
    named = book.margin(0.99, 2, "stressed", period="2002", weight=0.5)
    assert named.stressed_var == pytest.approx(var_es(losses_of(returns.loc["2002"], HELD, 2))[0])
    assert named.margin == pytest.approx(max(var, (var + named.stressed_var) / 2))


@pytest.mark.parametrize("day", ["2008-08-20", "2008-09-15", "2008-10-15", "2008-12-19"])
def test_the_backtest_has_the_margin_of_that_day_alone(returns, tested, day):
    found = volfit.portfolio(returns.loc[:day], HELD, window=1000).margin(floor_years=5)
    row = tested.margins.loc[day]
    assert (row["stressed_var"], row["floor_var"]) == pytest.approx(
        (found.stressed_var, found.floor)
    )
    for tool in "none", "stressed", "floor":
        assert row[tool] == pytest.approx(found.tools[tool], rel=0.002)
    # Today's buffer is followed through the past under today's parameters.
    assert row["buffer"] == pytest.approx(found.tools["buffer"], rel=0.06)


def test_the_backtests_table(returns, tested):
    days = tested.margins
    after = 1e6 * np.expm1(returns["SPX"].shift(-1) + returns["SPX"].shift(-2))
    assert days["realised"].tolist() == pytest.approx(after[days.index].tolist())
    expected = [1.25 * days["none"].iloc[0]]
    for var in days["none"].iloc[1:]:
        expected.append(float(np.clip(expected[-1], var, 1.25 * var)))
    assert days["buffer"].tolist() == pytest.approx(expected)
    for tool, row in tested.table.iterrows():
        margin = days[tool].to_numpy()
        assert row["coverage"] == pytest.approx(np.mean(-after[days.index] <= margin))
        assert row["peak_to_trough"] == margin.max() / margin.min()
        assert row["call_1d"] == max(margin[1:] - margin[:-1])
        assert row["call_5d"] == max(margin[5:] - margin[:-5])


def test_a_short_history_is_filled_without_a_look_ahead():
    late = market(days=1500).assign(B=lambda table: table["B"].loc["2003":])
    held, settings = {"A": 1e6, "B": 5e5}, {"window": 300, "horizon": 1, "tool": "stressed"}
    longer = volfit.backtest_margin(late, held, days=40, **settings)
    shorter = volfit.backtest_margin(late.iloc[:-25], held, days=15, **settings)
    pd.testing.assert_frame_equal(longer.margins.iloc[:15], shorter.margins, rtol=1e-4)
    assert "no_history" in [flag.code for flag in longer.flags]


@given(st.lists(st.floats(1, 100), min_size=1), st.floats(0, 1), st.floats(0, 1))
def test_a_buffer_stays_between_empty_and_full(var, size, release):
    var = np.array(var)
    found = buffered(var, MarginOptions(buffer=size, release=release))
    assert (var <= found).all() and (found <= (1 + size) * var).all()
    assert ((found[1:] <= (1 + release) * found[:-1]) | (found == var)[1:]).all()


def test_what_the_history_cannot_give(returns):
    young = volfit.portfolio(returns.iloc[:240], HELD)
    assert np.isnan(young.margin().tools["stressed"])
    assert "short_floor" in [flag.code for flag in young.margin(tool="floor").flags]
    with pytest.raises(volfit.InputError, match="a year's history"):
        young.margin(tool="stressed")
    with pytest.raises(volfit.InputError, match="could not have used it"):
        volfit.backtest_margin(returns, HELD, days=20, tool="stressed", period="2008")
    with pytest.raises(volfit.SettingError, match="weight must be"):
        young.margin(weight=25)
