"""The blend in a run, on the command line and over HTTP."""

import json
import re

import pandas as pd
import pytest
from arch.data import nasdaq
from arch.data import sp500 as spx

import volfit
from tests.store.redrawing import redraw
from volfit import pipeline
from volfit.api.fitting import FitRequest, answer

MODEL = {"vol": "auto", "pool": True}


@pytest.fixture
def bars(desk):
    """Two indices with their highs and lows, in one long table."""
    tables = {"SPX": spx.load(), "NDX": nasdaq.load()}
    columns = ["Open", "High", "Low", "Close"]
    long = pd.concat({n: t[columns][-900:] for n, t in tables.items()}, names=["symbol", "date"])
    desk.save(long)
    desk.configure(model=MODEL, positions={"SPX": 1e6, "NDX": -5e5}, crosscheck="all")
    return long


def direct(desk, name):
    path = desk.folder / "prices.csv"
    returns, measure = volfit.read_returns(path, kind="price"), volfit.read_realised(path)
    return volfit.fit(returns[name], vol="auto", realised=measure[name], pool=returns)


def test_a_run_publishes_stores_and_redraws_the_blend(with_report, desk, bars):
    desk.run("2018-12-28")
    run = desk.run()
    results = {result.series: result for result in run.series}
    own, fit = results["SPX"], direct(desk, "SPX")
    assert own.status == "ok" and own.var == pytest.approx(fit.risk().var, rel=1e-8)
    members = {member.name: member for member in own.estimate.members}
    assert {name: each.weight for name, each in members.items()} == fit.weights.to_dict()
    assert members["tarchx"].std_errors["delta"] > 0 and members["tarchx"].crosscheck
    with pipeline.open_store(desk.config) as store:
        assert redraw(store, run, ["SPX"])["SPX"].risk().var == pytest.approx(own.var, rel=1e-10)
    assert "Internal error" not in (desk.output / "2018-12-31" / "report.html").read_text()
    assert volfit.reproduce(desk.config, "2018-12-31.1")
    assert desk.command("diff", "2018-12-28", "2018-12-31").exit_code == 0
    printed = json.loads(desk.command("fit", "--column", "SPX", "--json").stdout)
    assert printed["var"] == pytest.approx(own.var) and len(printed["members"]) == 2


def test_a_pin_puts_a_peers_new_quote_down_to_the_data(desk, bars):
    volfit.pin(desk.config, pin := desk.folder / "pin.yaml")
    assert volfit.verify(pin)
    bars.loc[("NDX", bars.index[-1][1])] *= 0.95
    desk.save(bars)
    moves = {move.name: move.causes for move in volfit.verify(pin).moves}
    assert moves["SPX"] == ("data",)


def test_diff_puts_a_restated_high_down_to_restated_data(desk, bars):
    desk.configure(model={"vol": "auto"})
    desk.run()
    bars.loc[("SPX", bars.index[-2][1]), "High"] *= 1.03
    desk.save(bars)
    desk.run()
    table = volfit.diff(desk.config, "2018-12-31.1", "2018-12-31.2").table
    spx = table.loc["SPX"]
    assert spx["change"] > 0.02 * spx["var_a"] and table.at["NDX", "change"] == 0
    assert spx["restated_data"] == pytest.approx(spx["change"], rel=0.15)
    assert spx["new_data"] == spx["config"] == 0


def test_a_doubted_days_range_is_doubted_with_it(desk, bars):
    """The same bad close, with and without a range that bears it out, is tried alike."""
    desk.configure(model={"vol": "auto"})
    trials = []
    for error in (1.4, 1.6):
        wrong = bars.astype(float)
        wrong.loc[("SPX", bars.index[-4][1]), "Close"] *= 1.4
        wrong.loc[("SPX", bars.index[-4][1]), "High"] *= error
        desk.save(wrong)
        result = desk.results()["SPX"]
        assert result.status == "suspect"
        trials.append(re.search(r"Without it, (\w+ is \S+), not (\S+%)", result.reason).groups())
    assert trials[0][0] == trials[1][0] and trials[0][1] != trials[1][1]


def test_a_configs_backtest_uses_the_measure_and_the_pool(desk, bars):
    desk.configure(model=MODEL | {"window": 800}, backtest={"refit_every": 50})
    (found,) = volfit.validate(desk.config, series=["SPX"]).series
    path = desk.folder / "prices.csv"
    returns, measure = volfit.read_returns(path, kind="price"), volfit.read_realised(path)
    given = {"realised": measure["SPX"], "pool": returns, "window": 800, "refit_every": 50}
    expected = volfit.backtest(returns["SPX"], "auto", **given).forecasts["var"]
    assert found.comparisons["long"].main.forecasts["var"].to_numpy() == pytest.approx(expected)


def test_an_inverted_series_keeps_its_measure(desk, bars):
    desk.configure(model={"vol": "trendx", "mean": "zero"})
    plain = desk.results()["SPX"].volatility
    desk.configure(model={"vol": "trendx", "mean": "zero"}, series={"SPX": {"invert": True}})
    assert desk.results()["SPX"].volatility == pytest.approx(plain)


def test_a_model_that_needs_a_measure_falls_back_without_one(desk):
    desk.configure(model={"vol": "har"})
    result = desk.results()["USD"]
    assert result.status == "fallback" and "realised measure on 0 days" in result.reason


def test_http_takes_a_measure_with_gaps(sp500, sp500_range):
    returns, measure = sp500[-900:], sp500_range[-900:].copy()
    measure.iloc[-2] = None
    posted = {"returns": returns.tolist(), "realised": [x if x > 0 else None for x in measure]}
    found = answer(FitRequest(**posted, dates=list(returns.index.date), vol="auto"))
    fit = volfit.fit(returns, vol="auto", realised=measure)
    assert found.volatility == pytest.approx([fit.next_volatility])
    assert [member.name for member in found.estimate.members] == ["trendx", "tarchx"]
