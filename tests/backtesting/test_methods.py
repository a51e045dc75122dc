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
