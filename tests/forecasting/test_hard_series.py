"""Series on which filtered historical simulation, taken plainly, gives absurd or wrong figures."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter

import volfit
from benchmarks import coverage
from tests.models.kinds import ON_CLOSES
from volfit.risk.history import rescalable, serial_scale

GJR_T = {"vol": "gjr", "dist": "t"}


@pytest.fixture(scope="module")
def returns(rates):
    return np.log(rates).diff().iloc[1:]


def codes(result):
    return {flag.code for flag in result.flags}


@pytest.mark.parametrize("vol", ON_CLOSES)
@pytest.mark.parametrize("side", ["long", "short"])
def test_the_unpegged_franc_has_bounded_figures_whatever_the_seed(returns, vol, side):
    fit = volfit.fit(returns["CHF"][:"2015-01-20"][-1000:], vol=vol, dist="t")
    risks = [fit.risk(horizon=10, side=side, amount=1, seed=seed) for seed in range(4)]
    figures = np.array([(risk.var, risk.es) for risk in risks])
    # Ten days at twice the highest volatility seen would give this much at three deviations.
    assert figures.max() < np.expm1(3 * 2 * fit.forecaster.volatility.max() * 10**0.5)
    assert (np.ptp(figures, axis=0) < 0.15 * figures.min(axis=0)).all()


def test_a_fall_after_flat_days_counts_at_about_its_own_size(returns):
    halted = np.concatenate([returns["USD"][-800:], np.zeros(150), [np.log(0.82)]])
    risk = volfit.fit(halted, **GJR_T).risk()
    assert 0.05 < risk.var < 0.3 and risk.es < 0.3


@given(st.lists(st.floats(-300, 300), min_size=1, max_size=20), st.floats(0.01, 100))
def test_a_jump_is_never_larger_than_it_was_or_than_eight_of_todays(residuals, today):
    residuals = np.array([*residuals, *np.negative(residuals)])
    bounded = rescalable(residuals, np.ones(residuals.size), today)
    assert (bounded == residuals)[np.abs(residuals) <= 8].all()
    assert (np.abs(bounded) * today <= np.maximum(np.abs(residuals), 8 * today) * 1.000001).all()


def test_a_figure_that_stays_noisy_is_withheld_unless_paths_are_given(monkeypatch):
    """One jump in 1,000 days puts a ten-day 99% VaR on the very edge of a cliff."""
    monkeypatch.setattr("volfit.risk.simulation._MOST_PATHS", 4)
    values = np.random.default_rng(0).normal(0, 0.001, 1000)
    values[300] = -0.2
    fit = volfit.fit(values, vol="ewma", mean="zero")
    risk = fit.risk(horizon=10)
    assert np.isnan([risk.var, risk.es]).all() and "paths: 40000" in risk.flags[0].message
    assert np.isfinite(fit.risk(horizon=10, paths=40_000).var)


def test_more_paths_are_drawn_where_the_usual_number_is_too_few(returns):
    fit = volfit.fit(returns["CHF"][:"2016-06-30"][-1100:], **GJR_T)
    usual, settled = fit.risk(horizon=10, paths=10_000), fit.risk(horizon=10)
    assert usual.var_error > 0.04 * usual.var and settled.var_error < 0.028 * settled.var


def test_an_es_far_beyond_its_var_is_flagged():
    values = np.random.default_rng(0).normal(0, 0.0001, 1000)
    values[[200, 500, 800]] = -0.03
    assert "lopsided" in codes(volfit.fit(values, vol="ewma", mean="zero").risk())


@pytest.mark.parametrize("rho", [0.4, -0.3])
@pytest.mark.parametrize("seed", range(4))
def test_ten_day_var_allows_for_autocorrelation(rho, seed):
    shocks = np.random.default_rng(seed).normal(0, 0.01, 2500)
    risk = volfit.fit(lfilter([1], [1, -rho], shocks)).risk(horizon=10)
    lags = np.arange(1, 10)
    variance = (10 + 2 * (10 - lags) @ rho**lags) * 0.01**2 / (1 - rho**2)
    assert risk.var == pytest.approx(2.3263 * variance**0.5, rel=0.12)
    assert "autocorrelated" in codes(risk)


def test_independent_returns_keep_their_figures():
    samples = np.random.default_rng(0).standard_t(4, (300, 1000))
    scales = np.array([serial_scale(sample, 10) for sample in samples])
    assert np.mean(scales == 1) > 0.98 and np.abs(scales - 1).max() < 0.1


def test_a_regressor_reverts_and_the_forecast_with_it():
    from arch.data import sp500

    bars = sp500.load()[:"2008-10-10"]
    spread = (np.log(bars["High"] / bars["Low"]) ** 2).rename("range")
    series = np.log(bars["Close"]).diff().dropna()
    fit = volfit.fit(series, variance_regressors=[volfit.Regressor(spread, lag=1)])
    forecast = fit.forecast(1000)
    assert forecast["method"].iloc[:3].tolist() == ["exact", "projected", "projected"]
    assert forecast["volatility"].iloc[9] > 0.6 * fit.next_volatility
    assert forecast["volatility"].iloc[249] < 0.5 * fit.next_volatility
    assert forecast["volatility"].iloc[-1] == pytest.approx(fit.long_run_volatility, rel=0.05)


def test_a_regressor_on_the_returns_own_dates_survives_a_long_holiday(returns):
    both = returns[-900:].drop(returns.index[-300:-285])
    fit = volfit.fit(both["USD"][:-2], mean_regressors=[volfit.Regressor(both["GBP"], lag=1)])
    assert fit.nobs == 882 and fit.update(both["USD"][-2:]).next_volatility > 0
    stopped = volfit.fit(
        both["USD"][:-30], mean_regressors=[volfit.Regressor(both["GBP"][:-30], 1)]
    )
    with pytest.raises(volfit.InputError, match="no recent value"):
        stopped.update(both["USD"][-30:])


@pytest.mark.parametrize("dist", ["t", "skewt", "normal"])
def test_a_history_filled_back_before_its_listing_gives_the_listed_days_figures(returns, dist):
    listed = returns["USD"][-700:]
    fit = volfit.fit(listed.reindex(returns.index[-775:], fill_value=0.0), dist=dist)
    assert fit.risk().var == volfit.fit(listed, dist=dist).risk().var
    assert "flat_start" in codes(fit)
    assert volfit.Fit.from_json(fit.to_json()).flags == fit.flags


def test_zeros_at_the_end_do_not_lower_the_var(returns):
    moving = returns["USD"][:"2020-03-20"][-1000:]
    stopped = moving.reindex(returns["USD"][:"2020-04-03"].index[-1010:], fill_value=0.0)
    before = volfit.fit(moving, **GJR_T)
    updated, refitted = before.update(stopped[-10:]), volfit.fit(stopped, **GJR_T)
    assert updated.next_volatility == pytest.approx(before.next_volatility)
    assert refitted.risk().var == pytest.approx(before.risk().var, rel=0.1)
    assert "flat_end" in codes(updated) & codes(refitted.risk())
    longer = pd.concat([stopped, returns["USD"]["2020-04-06":][:1]])
    rolled = volfit.backtest(longer, window=1000, **GJR_T).forecasts["var"].iloc[-1]
    assert rolled == pytest.approx(volfit.fit(stopped[-1000:], **GJR_T).risk().var, rel=1e-3)


@pytest.mark.parametrize("skipped", [1, 2, 5])
def test_an_update_may_not_skip_days(returns, skipped):
    usd = returns["USD"]["2020":"2025-10-24"]
    fit = volfit.fit(usd[:-10])
    with pytest.raises(volfit.InputError, match=f"moves of {skipped} day"):
        fit.update(usd[skipped - 10 :])
    assert fit.update(usd[skipped - 10 :], holidays=usd.index[-10 : skipped - 10]).returns.size


def test_an_update_may_cross_the_holidays_that_a_market_keeps(returns, sp500):
    for series in returns["USD"]["2015":], sp500["2013":"2018-11"]:
        after_holidays = (
            np.flatnonzero(
                np.busday_count(
                    *(series.index[part].to_numpy("M8[D]") for part in (slice(-1), slice(1, None)))
                )
                > 1
            )
            + 1
        )
        for day in after_holidays[-12:]:
            fit = volfit.fit(series[:day], vol="ewma", mean="zero")
            assert fit.update(series[day : day + 1]).returns.size == day + 1
    with pytest.raises(volfit.InputError, match="moves of 1 day"):
        volfit.fit(sp500[:"2018-07-02"]).update(sp500["2018-07-05":], holidays="XNYS")


def test_egarch_on_few_days_is_never_far_below_ewma(returns):
    windows = [returns[name][end - 100 : end] for name in returns for end in range(100, 5600, 150)]
    egarch = volfit.fit_panel(np.array(windows).T, vol="egarch", dist="t").fits.values()
    ewma = volfit.fit_panel(np.array(windows).T, vol="ewma", mean="zero").fits.values()
    ratios = [a.next_volatility / b.next_volatility for a, b in zip(egarch, ewma, strict=True)]
    assert min(ratios) > 0.6 and any("sunk" in (fit.fallback or "") for fit in egarch)


@pytest.mark.parametrize("method", ["fhs", "parametric", "gpd"])
def test_each_period_of_a_backtest_is_a_fit_to_its_window(returns, method):
    usd, outside = returns["USD"][-625:], [volfit.Regressor(returns["GBP"] ** 2, lag=1)]
    settings = {"variance_regressors": outside, "dist": "t"}
    table = volfit.backtest(usd, window=500, horizon=10, method=method, **settings).forecasts
    assert table["as_of"].tolist() == usd.index[499:619:10].tolist()
    assert table.index.equals(usd.index[509::10])
    assert table["realised"].to_numpy() == pytest.approx(
        usd[500:620].to_numpy().reshape(12, 10).sum(1)
    )
    expected = volfit.fit(usd[30:530], **settings).risk(None, 10, method=method, paths=10_000)
    assert table[["var", "es"]].iloc[3].tolist() == pytest.approx([expected.var, expected.es], 2e-3)


def test_a_right_model_passes_at_five_days(gjr):
    simulated = gjr.simulate(6000, 1, seed=1).returns[0]
    result = volfit.backtest(simulated, **GJR_T, horizon=5, refit_every=100, level=0.95)
    assert result.days == 1000 and result.kupiec_p > 0.05
    assert "5-day 95% VaR" in result.summary()


def test_ten_day_var_is_covered_on_real_series(reference_data):
    series = coverage.indices_and_currencies(reference_data / "panels")
    assert 0.007 <= coverage.coverage(series[::3], **GJR_T, horizon=10)["breach_rate"] <= 0.014


def test_a_wrong_mean_does_not_grow_with_the_volatility():
    """After a peg breaks, residuals that leaned upwards must not carry the paths up with them."""
    leaning = np.random.default_rng(0).normal(0.75, 1, 1000)
    assert rescalable(leaning, np.ones(1000), 1.0).tolist() == leaning.tolist()
    assert 50 * rescalable(leaning, np.ones(1000), 50.0).mean() == pytest.approx(0.75, abs=0.1)


@pytest.mark.parametrize("vol", ["ewma", "gjr"])
def test_ten_days_are_riskier_than_one_after_the_franc_was_freed(vol):
    rates = volfit.read_returns(Path(__file__).parents[2] / "data" / "ecb_rates.csv", kind="price")
    fit = volfit.fit(rates["CHF"][:"2015-01-15"].iloc[-1000:], vol=vol)
    assert fit.risk(horizon=10).var > fit.risk().var


def test_a_lead_of_one_day_counts_on_a_thousand_days():
    noise = np.random.default_rng(0).normal(size=(40, 1001))
    scales = [serial_scale(row[1:] + 0.2 * row[:-1], 10) for row in noise]
    assert np.mean(scales) == pytest.approx(np.sqrt(1 + 1.8 * 0.2 / 1.04), rel=0.02)
