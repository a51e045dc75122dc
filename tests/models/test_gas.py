import numpy as np
import pandas as pd
import pytest

import volfit
from tests.models import simulated


def test_the_truth_is_recovered():
    fit = volfit.fit(simulated.gas(np.random.default_rng(0), 5000, 1)[0], "gas")
    misses = (fit.params - pd.Series(simulated.GAS)) / fit.std_errors()
    assert fit.model.dist == "t" and misses.abs().max(skipna=False) < 3


def test_a_wild_day_moves_the_forecast_little_and_needs_no_fallback(sp500, gjr):
    fit = volfit.fit(gjr.returns, "gas")
    bad, wild = (fit.update([-size * fit.next_volatility]) for size in (8, 40))
    assert fit.next_volatility < bad.next_volatility < wild.next_volatility
    assert wild.next_volatility < 1.1 * bad.next_volatility
    assert gjr.update([wild.returns.iloc[-1]]).next_volatility > 5 * wild.next_volatility
    assert not wild.fallback and not volfit.fit(wild.returns, "gas").fallback


def test_a_second_wild_day_is_not_ignored(ecb_rates):
    franc = np.log(ecb_rates["CHF"]).diff()["2011":"2015-01-16"]  # the day after its peg ended
    fit = volfit.fit(franc, "gas")
    assert "does not raise its risk" in fit.fallback and fit.next_volatility > 0.02
    assert volfit.fit(franc[:-2], "gas").update(franc[-2:]).next_volatility > 0.02


@pytest.mark.parametrize("dist", ["t", "skewt"])
def test_exact_forecasts_are_the_mean_of_the_paths(gjr, dist):
    fit = volfit.fit(gjr.returns, "gas", dist=dist)
    table, paths = fit.forecast(40), fit.simulate(40, 50_000)
    assert set(table["method"]) == {"exact"}
    expected = np.sqrt(np.square(paths.volatility).mean(axis=0))
    assert table["volatility"].tolist() == pytest.approx(expected, rel=0.01)


def test_it_needs_a_t():
    with pytest.raises(volfit.SettingError, match="takes dist 't' or 'skewt'"):
        volfit.Model("gas", "ged")
