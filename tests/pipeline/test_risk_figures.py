import numpy as np
import pandas as pd
import pytest

import volfit


def by_side_and_horizon(result):
    return {(figure.side, figure.horizon): figure for figure in result.risk}


def test_horizons_levels_and_the_seed_are_those_of_python(desk, prices):
    desk.configure(risk={"var": 0.95, "es": 0.9, "horizons": [10], "short": True}, seed=5)
    figures = by_side_and_horizon(desk.results()["JPY"])
    fit = volfit.fit(np.log(prices["JPY"]).diff().dropna())
    assert list(figures) == [("long", 1), ("short", 1), ("long", 10), ("short", 10)]
    for (side, horizon), figure in figures.items():
        risk = fit.risk(0.95, horizon, 0.9, side, seed=5)
        assert (figure.var, figure.es) == pytest.approx((risk.var, risk.es), rel=1e-6)
        assert (figure.var_error is None) == (horizon == 1)
    row = desk.rows("2020-03-20")["JPY"]
    assert float(row["es_short_10d"]) == figures["short", 10].es
    ten_days = fit.forecast(10)["cumulative_volatility"].iloc[-1]
    assert float(row["volatility_10d"]) == pytest.approx(ten_days, rel=1e-6)


def test_a_series_random_numbers_do_not_depend_on_its_neighbours(new_desk):
    keys = {"risk": {"horizons": [10]}}
    alone = new_desk("alone", source={"columns": ["JPY"]}, **keys).results()
    assert alone["JPY"] == new_desk("all", **keys).results()["JPY"]


def test_a_level_has_both_tails_in_its_own_unit(desk, new_desk, prices):
    as_price = by_side_and_horizon(new_desk("price", risk={"short": True}).results()["USD"])
    desk.save(100 * np.log(prices[["USD"]]) - 20)
    desk.configure({"kind": "level"}, positions={"USD": -500})
    result = desk.results()["USD"]
    fall, rise = result.risk
    assert (fall.side, rise.side, result.var) == ("fall", "rise", fall.var)
    assert fall.var == pytest.approx(100 * as_price["long", 1].var, rel=1e-5)
    assert rise.var == pytest.approx(100 * as_price["short", 1].var, rel=1e-5)
    assert (fall.var_amount, rise.var_amount) == (None, pytest.approx(500 * rise.var))
    assert "rise" in desk.command("run").stdout


def test_money_amounts_convert_the_log_return(desk):
    desk.configure(positions={"USD": 1e6, "GBP": -2e6})
    results = desk.results()
    (long,), (unheld, short) = results["USD"].risk, results["GBP"].risk
    assert long.var_amount == pytest.approx(1e6 * -np.expm1(-long.var), rel=1e-5)
    assert short.var_amount == pytest.approx(2e6 * np.expm1(short.var), rel=1e-5)
    assert unheld.var_amount is None and results["JPY"].risk[0].var_amount is None


def test_the_portfolio_is_the_positions_on_every_date(desk, prices):
    prices.iloc[[100, 300], 1] = np.nan
    desk.save(prices)
    positions = {"USD": 1e6, "GBP": -2e6}
    desk.configure(positions=positions, risk={"horizons": [10]})
    portfolio = desk.run().portfolio
    returns = pd.DataFrame({n: np.log(prices[n].dropna()).diff().dropna() for n in positions})
    pnl = volfit.portfolio(returns, positions).scenarios().sum(axis=1)
    one, ten = portfolio.figures
    assert portfolio.common_days == len(pnl) == len(prices) - 1
    assert one.var == pytest.approx(-np.quantile(pnl, 0.01, method="weibull"), rel=1e-6)
    assert 2 * one.var < ten.var < 5 * one.var and 0 < ten.var_error < 0.05 * ten.var
    for figure in one, ten:
        assert sum(share.var for share in figure.contributions) == pytest.approx(figure.var)
        assert sum(share.es for share in figure.contributions) == pytest.approx(figure.es)

    sheet = pd.read_csv(path := desk.output / "2020-03-20" / "portfolio.csv")
    assert sheet[sheet["series"].isna()]["var"].tolist() == pytest.approx([one.var, ten.var])
    assert sheet.dropna(subset="series").groupby("horizon")["es"].sum()[10] == pytest.approx(ten.es)
    desk.configure()
    assert desk.run().portfolio is None and not path.exists()


def test_a_perfect_hedge_has_no_risk_at_any_horizon(desk, prices):
    desk.save(prices.assign(twin=prices["USD"]))
    desk.configure(positions={"USD": 1e6, "twin": -1e6}, risk={"horizons": [10]})
    assert [figure.var for figure in desk.run().portfolio.figures] == pytest.approx(
        [0, 0], abs=1e-3
    )


@pytest.mark.parametrize(
    ("name", "status", "words"),
    [
        ("USDD", "failed", "Did you mean 'USD'"),
        ("flat", "failed", "'flat'"),
        ("old", "stale", "'old'"),
    ],
)
def test_the_portfolio_is_no_sounder_than_its_positions(desk, prices, name, status, words):
    desk.save(prices.assign(flat=1.0, old=prices["JPY"][:-20]))
    desk.configure(positions={"GBP": 1e6, name: 1e6})
    run = desk.run()
    assert run.portfolio.status == status and words in run.portfolio.reason
    # A series' status is its own action. To have no total is the portfolio's.
    assert ("portfolio" in [name for name, *_ in run.actions]) == (status == "failed")
    assert bool(run.portfolio.figures) == (status != "failed")
