import sys
from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest
import QuantLib as ql
from scipy import stats

import volfit
from tests.portfolios import quantlib
from tests.portfolios.markets import TENORS, quotes, returns_of
from volfit import InputError, SettingError

PRICES, TODAY = quotes(), date(2024, 3, 13)
RETURNS, YIELDS = returns_of(PRICES), PRICES.iloc[-1][list(TENORS)]
ZERO = {"UST": {"kind": "zero", "tenors": list(TENORS)}}
BOND = {"series": "UST", "type": "bond", "amount": 1e6, "coupon": 4, "maturity": "2031-08-15"}
PUT = {"series": "SPX", "type": "put", "quantity": 10, "multiplier": 100, "strike": 3900}
PUT |= {"expiry": "2024-06-21", "implied": "VIX"}
IN_EUROS = {"currency": "EUR", "fx": PRICES[["FX"]].rename(columns={"FX": "USD"}), "per": "EUR"}


def settings(**more):
    return {"levels": list(TENORS), "prices": PRICES, "curves": ZERO, "vol": "ewma"} | more


def book_of(*rows, **more):
    return volfit.portfolio(RETURNS, pd.DataFrame(rows), **settings(**more))


@pytest.mark.parametrize("kind", ["zero", "par"])
def test_bonds_their_scenarios_and_their_key_rates_are_quantlibs(kind):
    rng, handle = np.random.default_rng(1), ql.RelinkableYieldTermStructureHandle()
    maturities = [TODAY + timedelta(int(days)) for days in rng.integers(380, 10_900, 12)]
    terms = [(day, rng.integers(0, 60) / 8, int(rng.choice([1, 2, 4]))) for day in maturities]
    terms += [(date(2028, 2, 29), 3.0, 2), (date(2029, 3, 13), 5.0, 2)]
    rows = [BOND | {"maturity": m, "coupon": c, "frequency": f} for m, c, f in terms]
    book = book_of(*rows, curves={"UST": {"kind": kind, "tenors": TENORS}})
    bonds = [quantlib.bond(TODAY, *each, handle) for each in terms]

    def values(moves):
        curve = quantlib.zero_curve if kind == "zero" else quantlib.par_curve
        handle.linkTo(curve(TODAY, TENORS.values(), (YIELDS + moves).tolist()))
        return 1e4 * np.array([bond.NPV() for bond in bonds])

    base = values(0)
    assert book.positions.to_numpy() == pytest.approx(base, abs=1e-3)
    assert book.holdings["price"].tolist() == pytest.approx([bond.cleanPrice() for bond in bonds])
    for horizon in 1, 10:
        moves, pnl = book.moves(horizon)[list(TENORS)], book.scenarios(horizon)
        for row in range(0, 800, 100):
            assert pnl.iloc[row].to_numpy() == pytest.approx(
                values(moves.iloc[row]) - base, abs=1e-3
            )
    assert book.stress(shocks={"UST": 3}).loss == pytest.approx((base - values(3)).sum())
    bumps = [(values(-bump) - values(bump)) / 2 for bump in 0.01 * np.eye(5)]
    assert book.key_rates().to_numpy() == pytest.approx(np.transpose(bumps), rel=1e-5, abs=1e-3)


def test_a_price_sets_a_spread_that_the_scenarios_keep():
    curves = {"UST": ZERO["UST"] | {"day_count": "30/360", "settlement": 2}}
    book = book_of(BOND | {"price": 91.5}, curves=curves)
    curve = ql.RelinkableYieldTermStructureHandle(
        quantlib.zero_curve(TODAY, TENORS.values(), [*YIELDS])
    )
    spread = ql.QuoteHandle(ql.SimpleQuote(book.holdings["spread"].item() / 1e4))
    handle = ql.YieldTermStructureHandle(ql.ZeroSpreadedTermStructure(curve, spread))
    bond = quantlib.bond(TODAY, date(2031, 8, 15), 4, 2, handle, ql.Thirty360(ql.Thirty360.USA), 2)
    assert bond.cleanPrice() == pytest.approx(91.5)
    assert book.holdings["accrued"].item() == pytest.approx(bond.accruedAmount())
    before = bond.NPV()
    curve.linkTo(quantlib.zero_curve(TODAY, TENORS.values(), [*YIELDS + 1]))
    assert book.stress(shocks={"UST": 1}).loss == pytest.approx(1e4 * (before - bond.NPV()))


@pytest.mark.parametrize("kind", ["call", "put"])
@pytest.mark.parametrize("horizon", [1, 10, 80])
def test_an_option_moves_with_its_underlying_its_volatility_its_rate_and_time(kind, horizon):
    book = book_of(PUT | {"type": kind, "dividend": 1.5})
    curve = ql.YieldTermStructureHandle(quantlib.zero_curve(TODAY, TENORS.values(), [*YIELDS]))
    spot, volatility = (ql.QuoteHandle(ql.SimpleQuote(x)) for x in (4000, 0.2))
    option = quantlib.option(kind, 3900, date(2024, 6, 21), spot, volatility, curve, 0.015)
    assert book.positions.item() == pytest.approx(1000 * option.NPV())
    assert book.holdings["exposure"].item() == pytest.approx(1000 * 4000 * option.delta())
    years = 100 / 365 * max(1 - horizon / 72, 0)  # 72 weekdays to go
    expected = [
        quantlib.black(
            kind, 4000 * np.exp(s), 3900, years, 0.2 * np.exp(v), (YIELDS["1y"] + r) / 100, 0.015
        )
        for s, v, r in book.moves(horizon)[["SPX", "VIX", "1y"]].to_numpy()[:200]
    ]
    found = book.scenarios(horizon)["SPX"][:200].to_numpy()
    assert found == pytest.approx(1000 * (np.array(expected) - option.NPV()), abs=1e-4)


def test_an_options_price_gives_its_volatility_and_a_lone_number_is_flagged():
    by_series, fixed = book_of(PUT), book_of(PUT | {"implied": 20})
    price = by_series.holdings["price"].item()
    from_price = book_of(PUT | {"implied": None, "price": price})
    assert from_price.risk().var == pytest.approx(fixed.risk().var)
    assert [flag.code for flag in fixed.risk().flags] == ["fixed_volatility"]
    assert not by_series.risk().flags and by_series.risk().var > fixed.risk().var
    assert [flag.code for flag in by_series.risk(method="parametric").flags] == ["delta_only"]
    skewed = book_of(PUT | {"price": quantlib.black("put", 4000, 3900, 100 / 365, 0.3, 0.032)})
    after = quantlib.black("put", 4000, 3900, 100 / 365, 0.45, 0.032)
    loss = skewed.stress(shocks={"VIX": "50%"}, others="fixed").loss
    assert loss == pytest.approx(skewed.positions.item() - 1000 * after)


def test_a_price_from_yesterday_is_read_on_yesterdays_market():
    then = volfit.portfolio(RETURNS[:-1], pd.DataFrame([PUT | {"implied": 25}]), **settings())
    row = PUT | {"implied": None, "price": then.holdings["price"].item(), "date": "2024-03-12"}
    assert book_of(row).holdings["volatility"].item() == pytest.approx(25)


def test_a_future_has_no_currency_risk_on_its_notional():
    future = {"series": "OIL", "type": "future", "quantity": 20, "multiplier": 1000}
    book = book_of(future, currencies={"OIL": "USD"}, **IN_EUROS)
    assert book.positions.item() == pytest.approx(20_000 * 70 / 1.1)
    assert book.stress(shocks={"USD": "-30%"}, others="fixed").loss == 0
    both = book.stress(shocks={"USD": "-30%", "OIL": "-10%"})
    assert both.loss == pytest.approx(20_000 * 7 * 0.7 / 1.1)


def test_a_forward_is_the_difference_of_two_discounted_payments():
    curves = {"UST": ZERO["UST"] | {"currency": "USD"}, "EUR": {"kind": "zero", "tenors": ["30y"]}}
    row = {"series": "USD", "type": "forward", "amount": -5e6, "maturity": "2025-03-13"}
    book = book_of(row | {"strike": 0.92}, curves=curves, **IN_EUROS)

    def value(spot, dollar_rate, euro_rate):
        return -5e6 * (spot * np.exp(-dollar_rate / 100) - 0.92 * np.exp(-euro_rate / 100))

    base = value(1 / 1.1, YIELDS["1y"], YIELDS["30y"])
    assert book.positions.item() == pytest.approx(base)
    moves = book.moves()
    after = value(np.exp(moves["USD in EUR"]) / 1.1, *(YIELDS[n] + moves[n] for n in ("1y", "30y")))
    assert book.scenarios()["USD"].to_numpy() == pytest.approx(after.to_numpy() - base, abs=1e-6)
    assert book_of(row, curves=curves, **IN_EUROS).positions.item() == pytest.approx(0, abs=1e-6)
    with pytest.raises(InputError, match="upside down"):
        book_of(row | {"strike": 1.1}, curves=curves, **IN_EUROS)


def test_a_foreign_bond_has_currency_risk_on_its_whole_value():
    book = book_of(BOND, curves={"UST": ZERO["UST"] | {"currency": "USD"}}, **IN_EUROS)
    assert book.positions.item() == pytest.approx(book_of(BOND).positions.item() / 1.1)
    loss = book.stress(shocks={"USD": "-10%"}, others="fixed").loss
    assert loss == pytest.approx(0.1 * book.positions.item())


def test_sensitivities():
    rates = book_of(
        {"series": "10y", "dv01": 39_500}, {"series": "2y", "dv01": 11_700, "amount": 6e7}
    )
    assert rates.stress(shocks={"UST": 1}).loss == pytest.approx(5_120_000)
    assert rates.key_rates().sum().to_dict() == pytest.approx({"2y": 11_700, "10y": 39_500})
    greeks = {"series": "SPX", "delta": -300, "gamma": 0.5, "vega": 8000, "implied": "VIX"}
    shocks = {"SPX": "-5%", "VIX": "25%"}
    gain = -300 * -200 + 0.25 * 200**2 + 8000 * 5
    assert book_of(greeks).stress(shocks=shocks).loss == pytest.approx(-gain)
    unit = {name: greeks[name] / 300 for name in ("delta", "gamma", "vega")}
    each = book_of(greeks | unit | {"quantity": -2, "multiplier": 10})
    assert each.stress(shocks=shocks).loss == pytest.approx(gain / 15)
    assert book_of({"series": "SPX", "gamma": 0.5}).stress(shocks=shocks).loss == pytest.approx(
        -1e4
    )
    assert book_of({"series": "VIX", "vega": 8000}).stress(shocks=shocks).loss == pytest.approx(
        -4e4
    )
    unnamed = book_of(greeks | {"implied": None})
    assert unnamed.stress(shocks=shocks).loss == pytest.approx(8000 * 5 - gain)
    assert "fixed_volatility" in [flag.code for flag in unnamed.risk().flags]


def own_put(series, terms, market):
    years = market.years_to(terms.maturity)
    strike, width = terms.strike, market[terms.implied] / 100 * np.sqrt(years)
    above = np.log(market[series] / strike) / width + width / 2
    return strike * stats.norm.cdf(width - above) - market[series] * stats.norm.cdf(-above)


def test_a_function_of_ones_own_is_an_instrument_like_any_other():
    rows, more = pd.DataFrame([PUT | {"type": "Mine"}]), {"instruments": {"mine": own_put}}
    mine, built_in = book_of(PUT | {"type": "Mine"}, **more), book_of(PUT, curves={})
    assert mine.series == ["SPX", "VIX"]
    assert mine.risk(horizon=10).var == pytest.approx(built_in.risk(horizon=10).var)
    assert mine.holdings["exposure"].item() == pytest.approx(built_in.holdings["exposure"].item())
    tested = [
        volfit.backtest_portfolio(RETURNS, held, window=500, days=30, **settings(curves={}, **more))
        for held in (rows, pd.DataFrame([PUT]))
    ]
    assert tested[0].forecasts["var"].to_numpy() == pytest.approx(
        tested[1].forecasts["var"].to_numpy()
    )
    zero = {"zero": lambda curve, terms, market: market.discount(curve, terms.maturity)}
    strip = book_of(BOND | {"type": "zero"}, instruments=zero)
    assert strip.risk().var == pytest.approx(book_of(BOND | {"coupon": 0}).risk().var)
    with pytest.raises(InputError, match="Row 0: The function for 'put' failed"):
        book_of(PUT, instruments={"put": lambda *_: 1 / 0})


def test_a_package_can_offer_an_instrument(tmp_path, monkeypatch):
    (info := tmp_path / "exotics-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: exotics\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[volfit.instruments]\nsquared = exotics:value\n")
    (tmp_path / "exotics.py").write_text("def value(name, terms, market): return market[name] ** 2")
    monkeypatch.syspath_prepend(tmp_path)
    book = book_of({"series": "OIL", "type": "squared", "quantity": 2})
    assert book.stress(shocks={"OIL": "-50%"}).loss == pytest.approx(2 * (70**2 - 35**2))


def test_a_backtest_holds_each_day_what_that_days_portfolio_would_have():
    """The same time to run and moneyness, at that day's yields and implied volatility."""
    rows = pd.DataFrame([BOND, PUT])
    found = volfit.backtest_portfolio(RETURNS, rows, window=500, days=200, **settings()).forecasts
    for day, row in found.iloc[[0, 120]].iterrows():
        then = PRICES.loc[row["as_of"]].to_dict() | {"SPX": 4000}
        past = RETURNS.loc[: row["as_of"]].iloc[-500:].set_axis(RETURNS.index[-500:])
        book = volfit.portfolio(past, rows, **settings(prices=then))
        assert row["var"] == pytest.approx(book.risk().var, rel=1e-6)
        moves = RETURNS.loc[day]
        shocked = book_of(BOND, prices=then).stress(shocks=moves[list(TENORS)].to_dict())
        before, after = (
            quantlib.black(
                "put",
                4000 * np.exp(m["SPX"]),
                3900,
                years,
                then["VIX"] / 100 * np.exp(m["VIX"]),
                (then["1y"] + m["1y"]) / 100,
            )
            for m, years in ((0 * moves, 100 / 365), (moves, 100 / 365 * 71 / 72))
        )
        assert row["realised"] == pytest.approx(1000 * (after - before) - shocked.loss)


def test_a_margins_backtest_floors_each_day_on_that_days_instruments():
    rows = pd.DataFrame([PUT | {"quantity": -10}])
    found = volfit.backtest_margin(RETURNS, rows, window=500, days=30, **settings()).margins
    day = found.index[0]
    past = RETURNS.loc[:day].set_axis(RETURNS.index[-len(RETURNS.loc[:day]) :])
    book = volfit.portfolio(
        past, rows, **settings(prices=PRICES.loc[day].to_dict() | {"SPX": 4000})
    )
    assert found.at[day, "floor_var"] == pytest.approx(book.margin().floor)


def test_the_latest_prices_alone_lead_back_to_the_same_past():
    rows, latest = pd.DataFrame([BOND, PUT]), PRICES.iloc[-1]
    one, other = (
        volfit.backtest_portfolio(
            RETURNS, rows, window=500, days=30, **settings(prices=p)
        ).forecasts
        for p in (PRICES, latest)
    )
    assert one["var"].to_numpy() == pytest.approx(other["var"].to_numpy())


def test_a_trade_that_closes_an_instrument_leaves_no_risk():
    closed = book_of(BOND, PUT).what_if([BOND | {"amount": -1e6}, PUT | {"quantity": -10}])
    assert closed.positions.tolist() == [0, 0] and closed.risk().var == 0


def test_contributions_are_the_same_where_there_is_too_much_to_keep(monkeypatch):
    rows = [PUT | {"strike": 3500 + 40 * n, "quantity": 9 - n} for n in range(25)] + [BOND]
    kept = book_of(*rows).risk(horizon=10).contributions
    monkeypatch.setattr("volfit.portfolios.scenarios._SPARE", 0)
    pd.testing.assert_frame_equal(book_of(*rows).risk(horizon=10).contributions, kept)


def test_a_column_with_a_capital_is_no_tag():
    capitals = {name.capitalize(): cell for name, cell in PUT.items()}
    assert book_of(capitals).risk().var == book_of(PUT).risk().var
    future = {"series": "SPX", "type": "future"}
    spelt = book_of(future | {"quantity": 2, "Contract Size": 50, "Direction": "S"})
    assert spelt.risk().var == book_of(future | {"quantity": -100}).risk().var


@pytest.mark.parametrize("horizon", [1, 10])
def test_a_short_calls_var_is_its_loss_at_the_true_quantile_of_its_underlying(horizon):
    row = PUT | {"type": "call", "quantity": -10, "strike": 4200, "implied": 16}
    found, index = [], pd.bdate_range(end=TODAY, periods=4000)
    for seed in range(6):
        draws = np.random.default_rng(seed).normal(0, 0.01, index.size)
        returns = pd.DataFrame({"SPX": draws}, index)
        book = volfit.portfolio(returns, [row], prices={"SPX": 4000}, mean="zero")
        found.append(book.risk(horizon=horizon).var)
    worst, years = 4000 * np.exp(0.01 * horizon**0.5 * stats.norm.ppf(0.99)), 100 / 365
    after = quantlib.black("call", worst, 4200, years * (1 - horizon / 72), 0.16, 0)
    truth = 1000 * (after - quantlib.black("call", 4000, 4200, years, 0.16, 0))
    assert np.mean(found) == pytest.approx(truth, rel=0.05)


def test_only_bonds_need_quantlib(monkeypatch):
    monkeypatch.setitem(sys.modules, "QuantLib", None)
    assert book_of(PUT).risk().var > 0
    with pytest.raises(InputError, match="the `quantlib` extra"):
        book_of(BOND | {"maturity": "2033-03-03"})


def test_an_option_on_a_currency_earns_that_currencys_rate():
    curves = {"UST": ZERO["UST"] | {"currency": "USD"}, "EUR": {"kind": "zero", "tenors": ["30y"]}}
    row = PUT | {"series": "USD", "strike": 0.9, "implied": 8, "multiplier": 1e5}
    book, rates = book_of(row, curves=curves, **IN_EUROS), YIELDS[["30y", "1y"]] / 100
    before, after = (quantlib.black("put", s / 1.1, 0.9, 100 / 365, 0.08, *rates) for s in (1, 0.9))
    assert book.positions.item() == pytest.approx(1e6 * before)
    loss = book.stress(shocks={"USD": "-10%"}, others="fixed").loss
    assert loss == pytest.approx(1e6 * (before - after))


def test_what_ends_today_holds_nothing():
    book = book_of(BOND, PUT | {"expiry": TODAY})
    assert book.risk().var == pytest.approx(book_of(BOND).risk().var)


@pytest.mark.parametrize(
    ("row", "words"),
    [
        (PUT | {"implied": None}, "needs its `implied` volatility"),
        (PUT | {"implied": 0.2}, "in percent a year"),
        (PUT | {"implied": 20, "price": 90}, "no use for price"),
        (PUT | {"implied": "VXI"}, "no series .* 'VXI'"),
        (PUT | {"implied": None, "price": 5000}, "No volatility gives"),
        (PUT | {"strike": None}, "needs its strike"),
        (PUT | {"strike": -1}, "above 0"),
        (PUT | {"expiry": None}, "needs its expiry"),
        (PUT | {"expiry": "2024-03-12"}, "ended on 2024-03-12"),
        (PUT | {"expiry": "03/04/2025"}, "must be a date"),
        (PUT | {"delta": -0.3}, "no use for delta"),
        (PUT | {"type": "putt"}, "Did you mean 'put'"),
        (PUT | {"type": None}, "but no type"),
        (BOND | {"series": "10y"}, "`curves` has no '10y'"),
        (BOND | {"coupon": None}, "needs its coupon"),
        (BOND | {"frequency": 5}, "coupons a year"),
        (BOND | {"price": 0.98}, "per 100"),
        (BOND | {"coupon": 0.04}, "read like decimals"),
        ({"series": "10y", "amount": 1e6, "duration": 8}, "'duration' bears on what a row holds"),
        ({"series": "SPX", "quantity": 5, "put_call": "P"}, "'put_call' bears on"),
        (BOND | {"strike": 100}, "no use for strike"),
        ({"series": "10y", "type": "future", "quantity": 5}, "give its dv01"),
        ({"series": "SPX", "type": "future", "quantity": 5, "price": 400}, "not its price"),
        ({"series": "UST", "amount": 1e6}, "is a curve"),
        ({"series": "SPX", "dv01": 100}, "on a yield"),
        ({"series": "2y", "dv01": 100, "amount": -1e6}, "amount's sign"),
        ({"series": "2y", "dv01": 100, "quantity": 5}, "no use for quantity"),
        ({"series": "SPX", "delta": 0.5, "amount": 1e6}, "no use for amount"),
        ({"series": "SPX", "vega": 100}, "series of its volatility"),
    ],
)
def test_a_row_that_makes_no_instrument_is_refused(row, words):
    with pytest.raises((InputError, SettingError), match=words):
        book_of(row)


def test_a_market_that_cannot_value_it_says_what_it_lacks():
    with pytest.raises(InputError, match="`prices` in Python"):
        book_of(PUT, prices=None)
    with pytest.raises(InputError, match="look like decimals"):
        book_of(BOND, prices=PRICES / 100)
    with pytest.raises(InputError, match="end before"):
        book_of(BOND, prices=PRICES[:-1])
    with pytest.raises(InputError, match="discount: true"):
        book_of(PUT, curves=ZERO | {"OIS": ZERO["UST"]})
    with pytest.raises(SettingError, match="cannot tell the years of 'OIL'"):
        book_of(BOND, curves={"UST": {"kind": "zero", "tenors": ["OIL"]}})


def test_the_bunds_accrued_interest_is_the_markets(reference_data):
    from benchmarks.instruments import bunds

    errors = bunds(every=8)
    assert errors.size > 100 and errors.max() < 1e-4


def test_a_real_chains_prices_come_back_from_their_volatilities(reference_data):
    from benchmarks.instruments import chain

    errors = chain(every=20)
    assert len(errors) > 400 and errors.max().max() < 1e-6
