"""Regimes, GARCH-MIDAS and the score-driven model, wherever a model may be used."""

import json

import numpy as np
import pandas as pd
import pytest
from fastapi.testclient import TestClient
from typer.testing import CliRunner

import volfit
from tests.models.simulated import with_driver
from volfit.api import create_app
from volfit.cli.main import app
from volfit.config import load_config

MODELS = {
    "regimes": {"vol": "gjr", "dist": "t", "regimes": 2},
    "gas": {"vol": "gas"},
    "realised": {"vol": "garchmidas"},
    "driven": {"vol": "garchmidas", "publication_lag": 20},
}
MONTHS = pd.date_range("2014-01-01", "2020-03-01", freq="MS", name="date")
MACRO = pd.Series(np.sin(np.arange(len(MONTHS)) / 5).round(4), MONTHS, name="macro")
each_model = pytest.mark.parametrize("name", MODELS)


def settings_of(name):
    return with_driver(MACRO) if name == "driven" else MODELS[name]


@pytest.fixture
def returns(prices):
    return np.log(prices).diff().dropna()


@each_model
@pytest.mark.parametrize("method", ["fhs", "parametric"])
def test_a_backtest_gives_the_figures_of_a_fit(returns, name, method):
    usd, settings = returns["USD"], settings_of(name)
    for horizon in (1, 5):
        asked = {"method": method, "horizon": horizon} | ({"paths": 2000} if horizon > 1 else {})
        tested = volfit.backtest(usd, window=700, days=50, refit_every=20, **asked, **settings)
        fit = volfit.fit(usd[-750:-50], **settings)
        first, later = tested.forecasts.iloc[[0, 5 // horizon]].itertuples()
        risk = fit.risk(**asked)
        assert (first.var, first.es) == pytest.approx((risk.var, risk.es), rel=0.003)
        held = volfit.fit(usd[-745:-45], fixed=fit.params, **settings)
        assert later.var == pytest.approx(held.risk(**asked).var, rel=0.003)


@each_model
def test_it_is_saved_with_its_events_and_later_days(returns, name):
    usd = returns["USD"].copy()
    usd.iloc[20::40] *= 4
    events = pd.DataFrame({"date": [*usd.index[20::40], pd.Timestamp("2020-03-24")]})
    fit = volfit.fit(usd[:-5], events=events, **settings_of(name)).update(usd[-5:])
    opened = volfit.Fit.from_json(fit.to_json())
    assert opened.flags == fit.flags and opened.risk(horizon=10) == fit.risk(horizon=10)
    pd.testing.assert_frame_equal(opened.forecast(3), table := fit.forecast(3))
    plain = volfit.fit(usd, "gjr", events=events).forecast(3)
    rise, usual = (own["volatility"][2] / own["volatility"][1] for own in (table, plain))
    assert rise == pytest.approx(usual, rel=0.05) and usual > 1.5


@each_model
def test_it_serves_selection_and_portfolios(returns, name):
    settings = settings_of(name)
    fit = volfit.fit(returns["USD"], **settings)
    table = volfit.select(returns["USD"], ["garch", settings]).table
    assert fit.bic in table["bic"].tolist()
    assert len(volfit.compare(returns["USD"], ["garch", settings], window=700, days=15).table) == 3
    book = volfit.portfolio(returns[["USD"]], {"USD": 1e6}, **settings)
    for horizon in (1, 10):
        alone = fit.risk(horizon=horizon, amount=1e6).var
        assert book.risk(horizon=horizon).var == pytest.approx(alone, rel=0.03)
    positions = {"USD": 1e6, "GBP": -1e6}
    tested = volfit.backtest_portfolio(returns, positions, window=700, days=15, **settings)
    assert tested.forecasts["var"].gt(0).sum() == 15


@each_model
def test_a_run_is_stored_reported_pinned_and_served(desk, returns, name, with_report):
    desk.save(MACRO, "macro.csv")
    keys, model = {"positions": {"USD": 1e6, "GBP": -5e5}, "covariance": {}}, MODELS[name]
    if name == "driven":
        keys["regressors"] = {"path": "macro.csv", "kind": "level"}
        model = model | {"variance_regressors": {"series": "macro", "lag": 1}}
    desk.configure(model=model, risk={"horizons": [10]}, backtest={"window": 700}, **keys)
    usd, fit = desk.results()["USD"], volfit.fit(returns["USD"], **settings_of(name))
    assert (usd.estimate.label, usd.var) == (fit.model.label, pytest.approx(fit.risk().var))
    assert "Q-Q plot" in next(desk.output.glob("*/report.html")).read_text()
    assert len(volfit.validate(desk.config, series=["USD"], days=15).table)
    assert volfit.verify(volfit.pin(desk.config, desk.folder / "pin.yaml"))
    assert json.loads(desk.command("fit", "--column", "USD", "--json").stdout)["var"] == usd.var

    (desk.folder / "macro.csv").unlink()  # the run has its own copy
    assert volfit.reproduce(desk.config)
    stored = volfit.open_portfolio(desk.config).risk().var
    assert stored > 0 and stored == volfit.open_portfolio(desk.config, run="latest").risk().var


@each_model
def test_the_command_line_and_http_take_it(desk, returns, name):
    usd = returns["USD"]
    table = usd.to_frame().assign(macro=MACRO.reindex(usd.index, method="ffill"))
    desk.save(table, "returns.csv")
    flags = [f"--{key.replace('_', '-')}={value}" for key, value in MODELS[name].items()]
    flags += ["--variance-regressor=macro:1"] * (name == "driven")
    flags += ["--kind=log_return", "--units=decimal", "--column=USD", "--json"]
    printed = CliRunner().invoke(app, ["fit", str(desk.folder / "returns.csv"), *flags]).stdout
    settings = with_driver(table["macro"]) if name == "driven" else MODELS[name]
    expected = pytest.approx(volfit.fit(usd, **settings).risk().var, rel=1e-5)
    assert json.loads(printed)["var"] == expected
    with TestClient(create_app(desk.config), "http://localhost") as client:
        answer = client.post("/api/fit", json={"returns": usd.tolist()} | MODELS[name])
    if name == "driven":  # the request has no regressors
        assert answer.status_code == 422 and "is of a driver" in answer.text
    else:
        assert answer.json()["risk"]["var"] == expected


def test_a_config_may_not_hand_a_driver_to_other_candidates(desk):
    use = {"series": "USD", "lag": 1}
    desk.configure(model={"variance_regressors": use, "candidates": [{}, MODELS["driven"]]})
    with pytest.raises(volfit.SettingError, match="before its release"):
        load_config(desk.config)
