"""The trend equations, against their formulas written out in pandas."""

import numpy as np
import pandas as pd
import pytest

import volfit

FIXED = {"omega": 0.1, "ratio": 1.05, "gamma": 0.4}
SETTLED = slice(-1000, None)  # days on which the first values are long forgotten


def fast(values):
    return values.ewm(alpha=0.15, adjust=False).mean()


def slow(values):
    return values.ewm(alpha=0.015, adjust=False).mean()


def volatility(e, size_of):
    size = size_of(e.abs())
    for _ in range(8):  # the rounding of |e| depends a little on the size itself
        size = size_of(np.hypot(e, 0.03 * size.shift(fill_value=1)))
    u = 0.4 * (1.5 * slow(e) - fast(e)) / (0.1 + size)
    return (1.05 * np.exp(np.arcsinh(u)) * np.hypot(0.1 + size, 3.5 * slow(e))).shift()


def test_trend_is_its_formula(sp500):
    expected = volatility(sp500, lambda move: 0.45 * fast(move) + 0.55 * slow(move))
    found = volfit.fit(sp500, vol="trend", mean="zero", fixed=FIXED).volatility
    np.testing.assert_allclose(found[SETTLED], expected[SETTLED], rtol=1e-9)


def test_trendx_is_its_formula(sp500, sp500_range):
    root = np.sqrt(sp500_range * (sp500**2).sum() / sp500_range.sum())

    def size(move):
        x = root**2 / (0.8 * root + 0.2 * 1.2 * move)
        drift = slow(1.2 * move) / slow(x)
        return (0.2 * x + 0.45 * fast(x) + 0.35 * slow(x)) * (0.6 + 0.4 * drift)

    found = volfit.fit(
        sp500, vol="trendx", mean="zero", fixed=FIXED, realised=sp500_range
    ).volatility
    np.testing.assert_allclose(found[SETTLED], volatility(sp500, size)[SETTLED], rtol=1e-6)


@pytest.mark.parametrize("vol", ["trend", "auto"])
def test_paths_do_not_explode_after_a_year_in_which_falls_were_all(sp500, vol):
    returns = sp500["2015-03":"2016-02"]
    fit = volfit.fit(returns, vol=vol, dist="t")
    assert fit.params.filter(regex="^(trend_)?gamma").item() == pytest.approx(0.9)
    assert fit.forecast(60, paths=100_000)["volatility"].max() < 2 * returns.std()


def test_the_floor_is_set_and_not_estimated(sp500):
    fit = volfit.fit(sp500, vol="trend", dist="t")
    assert fit.params["omega"] == pytest.approx(0.08 * sp500.std(), rel=1e-3)
    assert np.isnan([fit.std_errors()["omega"], *fit.interval("omega")]).all() and not fit.flags


def test_tails_too_heavy_for_a_variance_do_not_inflate_the_volatility():
    returns = pd.Series(np.random.default_rng(0).standard_t(1.8, 2000))
    fit = volfit.fit(returns, vol="trend", dist="t")
    assert fit.volatility.median() < returns.std()
