"""One set of scenarios, whatever the amounts, and each method that reads it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import volfit
from tests.portfolios.markets import Z99, correlated, dated, one_factor
from volfit.portfolios.positions import Position
from volfit.risk import empirical_var_es

MILLIONS = st.lists(st.integers(-9, 9).filter(bool), min_size=5, max_size=5)
ASKED = st.sampled_from([(1, "fhs"), (5, "fhs"), (1, "historical"), (5, "historical")])


@pytest.fixture(scope="module")
def market():
    """With holidays, and a short history."""
    whole = one_factor()
    gaps = np.random.default_rng(0).random(whole.shape) < [0, 0.03, 0.03, 0, 0]
    return whole.mask(gaps).assign(e=whole["e"].iloc[-400:])


@pytest.fixture(scope="module")
def base(market):
    return volfit.portfolio(market, {"x": dict.fromkeys("abc", 1.0), "y": dict.fromkeys("de", 1.0)})


def desk_of(base, millions):
    sizes = dict(zip("abcde", 1e6 * np.array(millions), strict=True))
    return base.what_if({"x": {n: sizes[n] for n in "abc"}, "y": {n: sizes[n] for n in "de"}})


@pytest.mark.parametrize("horizon", [1, 10])
def test_no_amount_bears_on_the_moves(market, base, horizon):
    other = volfit.portfolio(market, {"e": 9e6, "d": -1.0, "c": 5.0, "b": -3e6, "a": 1e-3})
    pd.testing.assert_frame_equal(other.moves(horizon, 10_000), base.moves(horizon, 10_000))
    closed = base.what_if({"y": {"e": -1.0}})
    pd.testing.assert_frame_equal(closed.moves(), base.moves()[[*"abcd"]])


@given(MILLIONS, ASKED)
def test_a_books_figures_are_those_of_its_columns_in_the_totals(base, millions, asked):
    desk, (horizon, method) = desk_of(base, millions), asked
    pnl = desk.scenarios(horizon, 10_000, method=method)
    for book, columns in ("total", pnl), ("x", pnl["x"]), ("y", pnl["y"]):
        risk = desk.book(book).risk(horizon=horizon, method=method, paths=10_000)
        expected = empirical_var_es(-columns.sum(axis=1).to_numpy(), 0.99, 0.975)
        assert (risk.var, risk.es) == pytest.approx(expected)
        assert risk.volatility == pytest.approx(columns.sum(axis=1).std(ddof=0))


def test_books_read_as_many_paths_as_the_total_needs(market):
    jumpy = market.copy()
    jumpy.iloc[[700, 900], 0] = -0.1
    desk = volfit.portfolio(jumpy, {"x": {"a": 1e6}, "y": {"d": 1e4}}, dist="t")
    pnl = desk.scenarios(10)
    assert len(pnl) > 20_000
    expected = empirical_var_es(-pnl["y", "d"].to_numpy(), 0.99, 0.975)
    assert tuple(desk.by_book(horizon=10).loc["y", ["var", "es"]]) == pytest.approx(expected)


@given(MILLIONS, st.sampled_from([(1, "fhs"), (5, "fhs"), (1, "historical"), (1, "parametric")]))
def test_es_contributions_are_what_ifs_slopes(base, millions, asked):
    desk = desk_of(base, millions)
    settings = {"horizon": asked[0], "method": asked[1], "paths": 10_000}
    risk = desk.risk(**settings)
    for (book, name), (amount, part) in risk.contributions[["amount", "es"]].iterrows():
        larger = desk.what_if({book: {name: 1e-7 * amount}}).risk(**settings)
        assert (larger.es - risk.es) / 1e-7 == pytest.approx(part, abs=1e-5 * risk.es)


@given(MILLIONS, st.sampled_from("abcde"), st.floats(-2e7, 2e7), st.sampled_from([1, 5]))
def test_a_trade_changes_es_by_no_more_than_its_own(base, millions, name, amount, horizon):
    desk = desk_of(base, millions)

    def es(book):
        return book.risk(horizon=horizon, paths=10_000).es

    traded, undone = (desk.what_if({"trade": {name: sign * amount}}) for sign in (1, -1))
    change = es(traded) - es(desk)
    assert -es(undone.book("trade")) - 1e-6 <= change <= es(traded.book("trade")) + 1e-6


@pytest.mark.parametrize("name", "abe")
@pytest.mark.parametrize(("amount", "side"), [(1e6, "long"), (-1e6, "short")])
def test_each_series_keeps_its_own_distribution(market, base, name, amount, side):
    found = base.what_if({"z": {name: amount}}).book("z").risk()
    own = volfit.fit(market[name].dropna()).risk(amount=1e6, side=side)
    # With gaps, its residuals are spread over more dates than it has.
    assert found.es == pytest.approx(own.es, rel=1e-9 if name == "a" else 0.01)


def test_historical_var_is_the_windows_returns_as_they_fell(fx):
    held = pd.Series({"USD": 5e6, "GBP": -2e6})
    book = volfit.portfolio(fx, held, window=500)
    for horizon in 1, 10:
        pnl = np.expm1(fx[held.index].iloc[-500:].rolling(horizon).sum().dropna()) @ held
        risk = book.risk(horizon=horizon, method="historical")
        assert risk.var == pytest.approx(np.quantile(-pnl, 0.99, method="weibull"))
        assert (risk.method, risk.horizon) == ("historical", horizon)
        assert book.moves(horizon, method="historical").index.equals(pnl.index)
    with pytest.raises(volfit.InputError, match="beyond what 500 days can show"):
        book.risk(0.999, method="historical")
    with pytest.raises(volfit.InputError, match="beyond what 0 days can show"):
        book.risk(horizon=600, method="historical")


@pytest.mark.parametrize("method", ["fhs", "historical"])
def test_a_dead_series_costs_a_live_book_no_date(method):
    whole = one_factor()
    dead = whole.assign(d=whole["d"].iloc[:700], e=whole["e"].iloc[:900])
    live = {"a": 1e6, "b": -1e6}
    desk = volfit.portfolio(dead, {"live": live, "dead": {"d": 1, "e": 1}}, window=500)
    found, alone = (
        desk.book("live").risk(method=method),
        volfit.portfolio(dead, live, window=500).risk(method=method),
    )
    assert desk.dates.equals(whole.index[-500:]) and not found.flags
    assert found.es == pytest.approx(alone.es, rel=0.03)
    assert [flag.code for flag in desk.book("dead").risk(method=method).flags][-2:] == [
        "stale",
        "filled",
    ]


def test_a_return_that_spans_a_hole_is_not_counted_twice():
    whole = one_factor()
    whole.iloc[1200:1220] -= 0.015
    prices = whole.cumsum()
    prices.iloc[1200:1220, 0] = np.nan
    book = volfit.portfolio(
        prices.apply(lambda own: own.dropna().diff()), dict.fromkeys("abc", 1e6)
    )
    assert book.moves(method="historical")["a"].sum() == pytest.approx(whole["a"].iloc[1:].sum())
    replay = book.stress(replay=tuple(whole.index[[1195, 1225]]))
    assert np.log1p(replay.moves.at["a", "move"]) == pytest.approx(whole["a"].iloc[1195:1226].sum())


def test_names_of_any_kind(fx):
    returns = fx[["USD", "GBP"]].set_axis(
        pd.Index([("a", 1), ("b", 2)], tupleize_cols=False), axis=1
    )
    book = volfit.portfolio(returns, {("a", 1): 1e6, ("b", 2): 1e6}, levels={("b", 2)})
    assert book.stress(shocks={("a", 1): -0.1}, others="fixed").loss == pytest.approx(1e5)


@pytest.mark.parametrize("horizon", [1, 10])
def test_parametric_var_is_normal_from_todays_covariance(horizon):
    ratios = []
    for seed in range(8):
        returns = dated(correlated(np.random.default_rng(seed), 0.5, 2500))
        risk = volfit.portfolio(returns, {"a": 2e6, "b": 1e6}).risk(
            horizon=horizon, method="parametric"
        )
        tail = stats.norm.pdf(stats.norm.ppf(0.975)) / 0.025
        assert (risk.var, risk.es) == pytest.approx((Z99 * risk.volatility, tail * risk.volatility))
        assert risk.method == "parametric"
        ratios.append(
            risk.contributions["var"] / (Z99 * 1e4 * np.array([5, 2]) * (horizon / 7) ** 0.5)
        )
    assert np.mean(ratios, axis=0) == pytest.approx([1, 1], abs=0.04)


def test_parametric_var_of_one_position_is_its_forecast_volatility(fx):
    fit = volfit.fit(fx["USD"], dist="t")
    risk = volfit.portfolio(fx, {"USD": -1e6}, dist="t").risk(method="parametric")
    assert risk.volatility == pytest.approx(1e6 * fit.next_volatility)


def test_every_method_is_honoured_or_refused(base):
    methods = "fhs", "gpd", "historical", "parametric"
    for horizon in 1, 10:
        risks = [base.risk(horizon=horizon, method=method) for method in methods]
        assert tuple(risk.method for risk in risks) == methods
        assert len({risk.var for risk in risks}) == 4
    with pytest.raises(volfit.SettingError, match="method must be"):
        base.risk(method="normal")


@pytest.mark.parametrize("method", ["fhs", "gpd", "historical", "parametric"])
@pytest.mark.parametrize("horizon", [1, 3])
def test_a_backtest_has_each_days_figures_by_any_method_seed_and_paths(market, method, horizon):
    held, asked = {"a": 1e6, "b": -2e6}, {"method": method, "seed": 7, "paths": 3000}
    model = {"vol": "ewma", "window": 500}
    tested = volfit.backtest_portfolio(market, held, days=30, horizon=horizon, **model, **asked)
    for day, var, es in tested.forecasts[["as_of", "var", "es"]].iloc[-3:].itertuples(index=False):
        risk = volfit.portfolio(market[:day], held, **model).risk(horizon=horizon, **asked)
        assert (var, es) == pytest.approx((risk.var, risk.es), rel=1e-4)
    assert method in tested.subject


def test_any_forecaster_can_drive_a_series(market):
    held, own = {"a": 1e6, "d": -2e6}, volfit.fit(market["d"], vol="egarch")

    def by_name(window):
        return volfit.fit(window, vol="egarch" if window.name == "d" else "garch")

    given = volfit.portfolio(market, held, forecasters={"d": own})
    assert given.risk(horizon=5).var == volfit.portfolio(market, held, by_name).risk(horizon=5).var
    assert given.risk().var != volfit.portfolio(market, held).risk().var
    last = volfit.backtest_portfolio(market, held, by_name, days=10).forecasts.iloc[-1]
    assert last["var"] == pytest.approx(
        volfit.portfolio(market[:-1], held, by_name, window=1000).risk().var
    )
    with pytest.raises(volfit.InputError, match="Give it the same days"):
        volfit.portfolio(market, held, forecasters={"d": volfit.fit(market["d"][:-1])})
    with pytest.raises(volfit.InputError, match="another unit"):
        volfit.portfolio(market, held, forecasters={"d": volfit.fit(100 * market["d"])})
    panel = volfit.fit_panel(market[["a", "d"]])
    assert volfit.portfolio(market, held, forecasters=panel).risk().var == pytest.approx(
        volfit.portfolio(market, held).risk().var
    )
    with pytest.raises(volfit.SettingError, match="must be a fit"):
        volfit.portfolio(market, held, forecasters={"d": "gjr"})


@dataclass(frozen=True)
class Call:
    """At the money, on a price of 1 with a year to run, and 20% volatility that follows `d`."""

    series = ("a", "d")

    def pnl(self, moves):
        def value(move, volatility, days):
            width = 0.2 * np.exp(volatility) * np.sqrt(1 - days / 252)
            d1 = move / width + width / 2
            return np.exp(move) * stats.norm.cdf(d1) - stats.norm.cdf(d1 - width)

        return value(moves["a"], moves["d"], moves.horizon) - value(0, 0, 0)


def test_an_instrument_of_several_series_with_time_decay_fits_the_valuation(base):
    book = volfit.Portfolio.of([Position("", "call", Call(), 1e6)], base._market)
    assert book.series == ["a", "d"]
    fall = book.stress(shocks={"a": -0.9}, others="fixed")
    assert fall.loss == pytest.approx(1e6 * (2 * stats.norm.cdf(0.1) - 1))
    # Delta and vega, by Black and Scholes.
    linear = book.moves(method="parametric") @ [stats.norm.cdf(0.1), 0.2 * stats.norm.pdf(0.1)]
    risk = book.risk(method="parametric")
    assert risk.volatility == pytest.approx(1e6 * linear.std(ddof=0))
    assert book.risk(horizon=10).var < 10**0.5 * risk.var and book.margin().margin > book.risk().var


def test_one_jump_far_beyond_the_var_does_not_take_over_its_split():
    returns = dated(correlated(np.random.default_rng(0), 0.0, 2500))
    returns.iloc[1000, 0] = -3.0
    book = volfit.portfolio(returns, {"a": 1e6, "b": 1e6}, levels=[*"ab"], vol="ewma")
    risk = book.risk(method="historical")
    assert risk.contributions.at["a", "var"] / risk.var == pytest.approx(0.5, abs=0.07)
