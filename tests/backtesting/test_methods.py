"""A single series' plain historical VaR, and the paths and seed of its backtest."""

import numpy as np
import pytest

import volfit


@pytest.mark.parametrize("horizon", [1, 10])
def test_historical_var_is_a_quantile_of_the_returns_whatever_the_model(fx, horizon):
    window = fx["USD"].iloc[-501:-1]
    expected = np.quantile(-window.rolling(horizon).sum().dropna(), 0.99, method="weibull")
    for vol in "garch", "egarch":
        risk = volfit.fit(window, vol=vol).risk(horizon=horizon, method="historical")
        assert (risk.var, risk.method) == (pytest.approx(expected), "historical")
    with pytest.raises(volfit.InputError, match="is beyond what"):
        volfit.fit(window).risk(0.999, horizon, method="historical")


@pytest.mark.parametrize("method", ["fhs", "parametric", "historical"])
def test_a_backtest_has_each_windows_figure_by_its_seed_and_paths(fx, method):
    asked = {"horizon": 5, "method": method, "seed": 3, "paths": 2000}
    last = volfit.backtest(fx["USD"], vol="ewma", window=500, days=50, **asked).forecasts.iloc[-1]
    fit = volfit.fit(fx["USD"][: last["as_of"]].iloc[-500:], vol="ewma")
    assert last["var"] == pytest.approx(fit.risk(**asked).var, rel=1e-5)


@pytest.mark.parametrize("horizon", [1, 5])
def test_a_window_without_a_tail_fails_only_its_own_period(fx, horizon):
    """A peg ticks between a few values, so its worst losses are equal."""
    ticks = np.random.default_rng(0).choice([-1e-4, 0, 1e-4], 400)
    returns = np.append(ticks, fx["USD"].iloc[-600:])
    asked = {"vol": "ewma", "decay": 0.999999, "mean": "zero", "method": "gpd", "window": 300}
    status = volfit.backtest(returns, horizon=horizon, **asked).forecasts["status"]
    assert status.iloc[-1] == "ok" and (status != "ok").any()
