"""A source's or a series' own model, and the realised measure in a run."""

import numpy as np
import pytest

import volfit
from volfit.config import load_config


def labels(desk):
    return {name: result.estimate.label for name, result in desk.results().items()}


def test_a_series_model_lies_over_its_sources_and_that_over_the_configs(desk):
    usual = desk.results()
    desk.configure(
        {"model": {"vol": "gjr"}},
        model={"p": 2, "dist": "t"},
        backtest={"window": 500},
        series={
            "GBP": {"model": {"vol": "garch", "dist": "normal"}},
            "JPY": {"model": {"window": 300}},
        },
    )
    assert labels(desk) == {
        "USD": "GJR(1,1,1)-t",
        "GBP": "GARCH(1,1)-normal",
        "JPY": "GJR(1,1,1)-t",
    }
    found = desk.results()
    assert found["GBP"].var == pytest.approx(usual["GBP"].var) and found["JPY"].nobs == 300
    assert volfit.reproduce(desk.config)
    table = volfit.diff(desk.config, "2020-03-20.1", "2020-03-20.2").table
    assert table.at["USD", "config"] == pytest.approx(table.at["USD", "change"])
    tested = volfit.validate(desk.config, series=["USD", "GBP"], days=20).table
    assert list(tested["model"]) == ["GJR(1,1,1)-t", "GARCH(1,1)-normal"]


def test_one_series_may_have_a_regressor(desk):
    use = {"series": "USD", "lag": 1, "transform": "return"}
    desk.configure(series={"GBP": {"model": {"mean_regressors": use}}})
    assert [len(result.estimate.params) for result in desk.results().values()] == [4, 5, 4]


def test_an_own_model_that_cannot_be_fitted_is_refused_by_its_place(desk):
    desk.configure(series={"GBP": {"model": {"ar": 1}}})
    with pytest.raises(volfit.SettingError, match=r"series\.GBP\.model: ar is used only"):
        load_config(desk.config)


def test_the_measure_is_stored_and_pinned(desk, prices):
    bars = prices[["USD"]].set_axis(["Close"], axis=1).eval("High = Close * 1.004")
    desk.save(bars := bars.assign(Low=bars["Close"] * np.linspace(0.996, 0.998, len(bars))))
    run = desk.run()
    with volfit.open_store(desk.config) as store:
        stored = store.inputs(run).series["prices"].extras["realised"]
    assert list(stored[1:]) == list(volfit.read_realised(desk.folder / "prices.csv")["prices"])

    pin = volfit.pin(desk.config, desk.folder / "pin.yaml")
    bars.iloc[-5, 1] *= 1.02
    desk.save(bars)
    assert desk.run().revision == 2 and volfit.verify(pin)  # GARCH uses no measure
    pin.write_text(pin.read_text().replace("status: ", "status: was "))
    assert volfit.verify(pin).moves[0].causes == ("data",)
