"""Python, a run, a stored what-if and a backtest give a portfolio the same figures and flags."""

import numpy as np
import pandas as pd
import pytest

import volfit

DAY, WINDOW = "2020-03-13", 700  # a Friday, with a week of data after it
ALWAYS = {"USD": 1e6, "GBP": -2e6}
CASES = {
    "peg": ({"JPY": 3e6}, {"JPY": "BGN"}, []),
    "foreign": ({"JPY": 3e6, "CHF": 1e6}, {"JPY": "CHF"}, []),
    "fallback": ({"erratic": 1e6}, {}, ["fallback"]),
    "weekends": ({"coin": 1e5}, {}, []),
    "short history": ({"young": 3e6}, {}, ["filled"]),
    "stale rate": ({"JPY": 3e6}, {"JPY": "SEK"}, None),
}


@pytest.fixture
def quotes(prices, rates):
    rng, days = np.random.default_rng(0), pd.date_range("2017", prices.index[-1], name="date")
    coin = pd.Series(np.exp(rng.normal(0, 0.01, days.size).cumsum()), days, name="coin")
    # One jump among even days, which a fit explains best by ignoring every shock.
    moves = np.random.default_rng(0).normal(0, 0.005, len(prices))
    moves[400] = 0.15
    table = prices.assign(young=prices["JPY"].iloc[-200:], erratic=np.exp(moves.cumsum()))
    fx = rates.loc["2015":, ["CHF"]].assign(SEK=rates["SEK"][:"2020-03-06"], BGN=1.9558)
    fx.loc[:"2015", "BGN"] = 2.0  # before the window
    return table.join(coin, how="outer"), fx


def codes(flags):
    return [flag.code for flag in flags if flag.code != "short_history"]


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("horizon", [1, 2])
def test_every_way_in(desk, quotes, case, horizon):
    (prices, fx), (more, currencies, flags) = quotes, CASES[case]
    held = ALWAYS | more
    desk.save(prices), desk.save(fx, "fx.csv")
    keys = {
        "currency": "EUR",
        "fx": {"path": "fx.csv", "per": "EUR"},
        "series": {name: {"currency": code} for name, code in currencies.items()},
        "model": {"window": WINDOW},
        "risk": {"horizons": [2], "paths": 4000},
        "seed": 5,
    }
    returns = np.log(prices).apply(lambda own: own.dropna().diff())
    money = {"currency": "EUR", "currencies": currencies, "fx": fx, "per": "EUR", "window": WINDOW}
    asked = {"horizon": horizon, "paths": 4000, "seed": 5}

    desk.configure(positions=ALWAYS, **keys)
    desk.run(DAY)
    if flags is None:
        refused = pytest.raises(
            volfit.InputError, match="no rate to convert 'JPY' at: 'SEK in EUR' is stale"
        )
        for way in (
            lambda: volfit.portfolio(returns[:DAY], held, **money),
            lambda: volfit.backtest_portfolio(returns[:DAY], held, **money),
            lambda: volfit.what_if(desk.config, more),
            lambda: (
                desk.configure(positions=held, **keys)
                or volfit.validate(desk.config, DAY, "portfolio")
            ),
            lambda: desk.run(DAY, replace_positions=True) and volfit.open_portfolio(desk.config),
        ):
            with refused:
                way()
        return
    (traded,) = volfit.what_if(desk.config, more, horizon=horizon).books
    desk.configure(positions=held, **keys)
    published = desk.run(DAY, replace_positions=True).portfolio
    figure = published.figures[horizon - 1]
    assert codes(published.flags) == flags

    for risk in (
        volfit.portfolio(returns[:DAY], held, **money).risk(**asked),
        volfit.open_portfolio(desk.config).risk(horizon=horizon),
    ):
        found = risk.var, risk.es, risk.volatility
        assert found == pytest.approx((figure.var, figure.es, figure.volatility), rel=1e-5)
        assert codes(risk.flags) == flags
    assert (traded.var_after, traded.es_after) == pytest.approx((figure.var, figure.es))
    assert codes(traded.flags) == flags

    # A backtest holds foreign amounts at their last value, and its periods must begin on the day.
    end = returns["USD"][DAY:].dropna().index[horizon]
    (in_config,) = volfit.validate(desk.config, end, "portfolio", 20, horizon=horizon).series
    in_python = volfit.backtest_portfolio(returns[:end], held, days=20, **money, **asked)
    same = {
        n: x * (fx.at[end, "CHF"] / fx.at[DAY, "CHF"] if currencies.get(n, n) == "CHF" else 1)
        for n, x in held.items()
    }
    rebased = volfit.backtest_portfolio(returns[:end], same, days=20, **money, **asked)
    last = rebased.forecasts.set_index("as_of").loc[DAY]
    assert (last["var"], last["es"]) == pytest.approx((figure.var, figure.es), rel=1e-3)
    of_config = in_config.comparisons["long"].main
    assert of_config.forecasts["var"].tolist() == pytest.approx(in_python.forecasts["var"].tolist())
    assert codes(of_config.flags) == codes(in_python.flags) == flags


def test_a_run_by_plain_history_is_published_and_backtested(desk, prices, with_report):
    risk = {"method": "historical", "horizons": [5]}
    desk.configure(
        positions=ALWAYS, risk=risk, margin={}, model={"window": 500}, backtest={"days": 20}
    )
    run, moves = desk.run(), prices.pct_change().iloc[-500:]
    losses = -moves[list(ALWAYS)] @ pd.Series(ALWAYS)
    assert run.portfolio.var == pytest.approx(np.quantile(losses, 0.99, method="weibull"))
    assert run.series[0].var == pytest.approx(
        np.quantile(-np.log1p(moves["USD"]), 0.99, method="weibull")
    )
    assert run.portfolio.margin.margin > run.portfolio.var
    assert desk.command("backtest").exit_code in (0, 1)
    assert "as they fell" in next(desk.output.glob("backtest/*/report.html")).read_text()


def test_a_series_that_has_stopped_is_flagged_in_python_too(desk, prices):
    prices.loc["2020-03-10":, "GBP"] = np.nan
    desk.save(prices)
    desk.configure(positions=ALWAYS)
    published, risk = desk.run().portfolio, volfit.portfolio(np.log(prices).diff(), ALWAYS).risk()
    assert published.status == "stale" and published.flags == risk.flags
    assert codes(risk.flags) == ["stale"] and risk.var == pytest.approx(published.var)


def test_a_stored_portfolio_has_its_runs_settings(desk):
    risk = {"var": 0.95, "es": 0.9, "method": "parametric"}
    desk.configure(positions=ALWAYS, risk=risk, margin={"horizon": 3}, stress={"worst": {}})
    early, late = desk.run("2020-03-19").portfolio, desk.run().portfolio
    book = volfit.open_portfolio(desk.config, run="2020-03-19")
    assert book.risk().var == pytest.approx(early.var) != late.var
    assert early.var == pytest.approx(1.6448536 * early.figures[0].volatility)
    assert book.margin().margin == pytest.approx(early.margin.margin)
    assert book.stress().es == pytest.approx(early.stress[0].es)
    assert book.what_if({"JPY": 1e6}).series == ["GBP", "JPY", "USD"]
    desk.configure()
    desk.run()
    with pytest.raises(volfit.InputError, match="has no positions"):
        volfit.open_portfolio(desk.config)
