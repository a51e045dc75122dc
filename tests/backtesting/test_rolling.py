"""The rolling forecasts against fresh fits, and against data that they must not see."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import volfit
from benchmarks import coverage
from tests.models.kinds import SINGLE
from volfit.backtesting import backtest
from volfit.distributions import DISTRIBUTIONS
from volfit.fitting import fit_many
from volfit.options.risk import default_paths

GJR_T = {"vol": "gjr", "dist": "t"}
FORECAST = ["as_of", "volatility", "var", "es", "status", "mean", "es_var"]


def test_rows_stand_on_the_day_forecast(sp500):
    returns = sp500[-1100:]
    result = volfit.backtest(returns, vol="gjr", dist="t", window=1000, refit_every=1, level=0.99)
    table = result.forecasts
    assert table.columns[:5].tolist() == ["as_of", "volatility", "var", "es", "realised"]
    assert table.index.equals(returns.index[1000:])
    assert table["as_of"].tolist() == returns.index[999:-1].tolist()
    assert table["realised"].tolist() == returns[1000:].tolist()
    assert result.breaches == (table["realised"] < -table["var"]).sum() == table["breach"].sum() > 0
    assert "SPX: backtest of GJR(1,1,1)-t" in result.summary()


@pytest.mark.parametrize("dist", ["normal", "t"])
@pytest.mark.parametrize("vol", SINGLE)
def test_volatility_is_a_fresh_fits(sp500, vol, dist):
    """Through the 2008 crisis, to the figures that docs/validation.md states."""
    returns, ends = sp500[:"2010"][-2000:], range(1000, 2000, 5)
    every = 5 if vol == "mf2" else 1  # each of its refits tries many starts
    result = backtest(returns, vol=vol, dist=dist, refit_every=every)
    rolling = result.forecasts["volatility"].to_numpy()[::5]
    fits = fit_many([returns.iloc[end - 1000 : end] for end in ends], volfit.Model(vol, dist))
    misses = np.abs(rolling / [fit.next_volatility for fit in fits] - 1)
    assert np.mean(misses < 1e-3) >= (0.97 if vol == "aparch" else 0.99)
    is_spiky = np.array([any(flag.code == "spiky" for flag in fit.flags) for fit in fits])
    assert misses[~is_spiky].max() < (0.01 if vol == "aparch" else 0.005)
    assert misses.max() < 0.025


@pytest.mark.parametrize("method", ["fhs", "parametric"])
def test_any_forecaster_can_be_backtested(fx, method):
    def own(window):
        return volfit.fit(window, **GJR_T)

    settings = {"window": 500, "days": 30, "method": method}
    walked, rolled = (backtest(fx["GBP"], model, **settings).forecasts for model in (own, GJR_T))
    figures = ["volatility", "var", "es"]
    assert walked[figures].to_numpy() == pytest.approx(rolled[figures].to_numpy(), rel=1e-3)
    held = backtest(fx["GBP"], own, refit_every=30, **settings).forecasts["volatility"]
    expected = own(fx["GBP"][-530:-30]).update(fx["GBP"][-30:]).volatility[-30:]
    assert held.to_numpy() == pytest.approx(expected)


@pytest.mark.parametrize("side", ["long", "short"])
@pytest.mark.parametrize(
    ("dist", "risk"),
    [
        ("t", {"method": "fhs"}),
        ("t", {"method": "fhs", "level": 0.9995, "es_level": 0.975}),
        ("t", {"method": "gpd", "es_level": 0.975}),
        ("t", {"method": "gpd", "level": 0.8}),
        *((dist, {"method": "parametric", "es_level": 0.975}) for dist in DISTRIBUTIONS),
    ],
    ids=str,
)
def test_each_days_risk_is_that_of_a_fit_to_its_window(sp500, dist, risk, side):
    returns = sp500[-1030:]
    table = backtest(returns, dist=dist, side=side, **risk).forecasts
    for day in (0, 29):
        fit = volfit.fit(returns.iloc[day : day + 1000], dist=dist)
        expected, row = fit.risk(side=side, **risk), table.iloc[day]
        assert (row["var"], row["es"]) == pytest.approx((expected.var, expected.es), rel=1e-3)
        at_es_level = fit.risk(expected.es_level, side=side, method=risk["method"])
        assert row["es_var"] == pytest.approx(at_es_level.var, rel=1e-3)


@pytest.mark.parametrize("method", ["fhs", "gpd", "parametric"])
@pytest.mark.parametrize("side", ["long", "short"])
def test_a_right_model_passes_and_its_pit_is_uniform(gjr, method, side):
    returns = gjr.simulate(4000, 1, seed=3).returns[0]
    result = backtest(returns, **GJR_T, refit_every=50, level=0.95, method=method, side=side)
    pit, breach = result.forecasts["pit"], result.forecasts["breach"]
    assert stats.kstest(pit, "uniform").pvalue > 0.01
    assert pit[breach].max() < 0.051 and pit[~breach].min() > 0.049
    assert result.tests["p_value"][["kupiec", "acerbi_szekely", "du_escanciano"]].min() > 0.01


def test_a_normal_tail_fails_on_the_sp500(sp500):
    result = backtest(sp500, method="parametric", refit_every=20)
    assert result.zone == "red"
    assert {"kupiec", "acerbi_szekely", "du_escanciano"} <= set(result.failed_tests)


@pytest.mark.parametrize(
    "settings",
    [
        GJR_T,
        GJR_T | {"method": "gpd", "refit_every": 7},
        {"method": "parametric", "expanding": True},
        GJR_T | {"expanding": True},
        {"mean": "arma", "ar": 1},
        {"vol": "cgarch"},
        {"presample": "sample", "variance_targeting": True},
        {"vol": "egarch"},
    ],
    ids=str,
)
@pytest.mark.parametrize("change", ["scaled", "crash", "cut"])
def test_no_look_ahead(fx, settings, change):
    returns, day = fx["GBP"][:620], 557
    changed = returns.copy()
    changed.iloc[day:] *= -3
    if change == "crash":
        changed.iloc[day] = -0.5
    changed = changed[: day + 1] if change == "cut" else changed
    before, after = (backtest(r, window=500, **settings).forecasts for r in (returns, changed))
    same = slice(None, returns.index[day])  # that day's own forecast too
    pd.testing.assert_frame_equal(
        before.loc[same, FORECAST], after.loc[same, FORECAST], check_exact=True
    )
    if change != "cut":
        assert before["var"].iloc[day - 499] != after["var"].iloc[day - 499]


@pytest.mark.parametrize("place", ["mean_regressors", "variance_regressors"])
def test_no_look_ahead_through_a_regressor(fx, place):
    returns, outside, day = fx["GBP"][:620], fx["USD"] ** 2, fx.index[557]

    def forecasts(series):
        return backtest(returns, window=500, **{place: [volfit.Regressor(series, lag=1)]}).forecasts

    before, after = forecasts(outside), forecasts(outside.where(outside.index < day, 50 * outside))
    pd.testing.assert_frame_equal(before[:day], after[:day], check_exact=True)
    assert before["var"][fx.index[558]] != after["var"][fx.index[558]]
    window = returns[:day].iloc[-501:-1]
    fit = volfit.fit(window, **{place: [volfit.Regressor(outside, lag=1)]})
    assert before["var"][day] == pytest.approx(fit.risk().var, rel=1e-3)


@pytest.mark.parametrize("expanding", [False, True])
def test_days_keeps_the_last_forecasts(fx, expanding):
    returns = fx["GBP"][:700]
    table = backtest(returns, window=500, expanding=expanding, days=20).forecasts
    assert table.index.equals(returns.index[-20:])
    fit = volfit.fit(returns[:-1] if expanding else returns[-501:-1])
    assert table["var"].iloc[-1] == pytest.approx(fit.risk().var, rel=1e-3)


@pytest.mark.parametrize(
    ("model", "design", "risk"),
    [
        (GJR_T, {"window": 300, "expanding": True}, {}),
        (GJR_T, {"window": 300, "expanding": True}, {"method": "gpd", "side": "short"}),
        (GJR_T, {"window": 300, "expanding": True}, {"level": 0.998}),  # beyond the first windows
        (GJR_T, {"window": 600, "min_window": 300}, {}),
        ({"mean": "arma", "ar": 2, "ma": 1}, {"window": 850, "expanding": True}, {}),
        ({"vol": "harch"}, {"window": 300, "expanding": True}, {"method": "parametric"}),
    ],
    ids=str,
)
def test_a_growing_window_gives_a_fresh_fits_risk(fx, model, design, risk):
    returns = fx["GBP"]
    table = backtest(returns, **model, **design, **risk).forecasts
    for day, row in table[::37].iterrows():
        past = returns[:day].iloc[:-1]
        fit = volfit.fit(past if "expanding" in design else past[-design["window"] :], **model)
        expected = fit.next_volatility, fit.risk(**risk).var, fit.risk(**risk).es
        assert (row["volatility"], row["var"], row["es"]) == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("vol", ["gjr", "harch"])
def test_paths_from_a_growing_window_are_a_fresh_fits(fx, vol):
    returns, model = fx["GBP"][:600], {"vol": vol, "dist": "t" if vol == "gjr" else "normal"}
    table = backtest(returns, **model, window=500, expanding=True, horizon=10).forecasts
    for period in (0, 3, 9):
        fit = volfit.fit(returns[: 500 + 10 * period], **model)
        expected = fit.risk(horizon=10, paths=default_paths(0.99)).var
        assert table["var"].iloc[period] == pytest.approx(expected, rel=1e-3)


def test_between_refits_the_parameters_are_held(fx):
    returns = fx["GBP"][:560]
    table = backtest(returns, window=500, refit_every=25).forecasts
    fit = volfit.fit(returns[25:525])
    expected = fit.update(returns[525:550]).volatility[-25:]
    assert table["volatility"][25:50].to_numpy() == pytest.approx(expected, rel=1e-3)
    assert table["mean"][25:50].to_numpy() == pytest.approx(fit.params["mu"], rel=1e-2)
    assert set(table["status"]) == {"ok"}


@pytest.mark.parametrize("method", ["fhs", "gpd", "parametric"])
def test_bad_windows_are_marked_and_stop_nothing(fx, method):
    returns = fx["GBP"].copy()
    returns.iloc[300:600] = 0.0  # a dead feed, for longer than the window
    result = backtest(returns, dist="t", window=250, method=method)
    status, var = result.forecasts["status"], result.forecasts["var"]
    assert set(status[returns.index[500] : returns.index[649]]) <= {"carried", "fallback", "failed"}
    for day in (650, 700):  # a fit leaves the zeros out, and by now has enough days without them
        fit = volfit.fit(returns.iloc[day - 250 : day], dist="t")
        assert var[returns.index[day]] == pytest.approx(fit.risk(method=method).var, rel=1e-3)
    assert status.iloc[0] == status.iloc[-1] == "ok"
    assert var.isna().equals(status == "failed")
    assert {flag.code for flag in result.flags} == set(status) - {"ok"}
    assert result.days == var.count() and result.bad_windows == (status != "ok").sum()


def test_a_window_that_cannot_be_fitted_takes_last_weeks_parameters_and_then_ewma(fx, monkeypatch):
    from volfit.fitting import rolling

    estimate = rolling._Roller._estimate

    def failing_on_seven_days(self, windows, steps):
        estimate(self, windows, steps)
        self.arrived[10:17] = False

    monkeypatch.setattr(rolling._Roller, "_estimate", failing_on_seven_days)
    returns = fx["GBP"][:530]
    table = backtest(returns, window=500).forecasts
    assert (table["as_of"].iloc[[13, 14]] - table["as_of"].iloc[9]).dt.days.gt(7).tolist() == [0, 1]
    assert table["status"].tolist() == 10 * ["ok"] + 4 * ["carried"] + 3 * ["fallback"] + 13 * [
        "ok"
    ]
    expected = volfit.fit(returns[9:509]).update(returns[509:514]).volatility[-4:]
    assert table["volatility"][10:14].to_numpy() == pytest.approx(expected, rel=1e-3)
    ewma = volfit.fit(returns[15:515], vol="ewma", mean="zero")
    assert table["volatility"].iloc[15] == pytest.approx(ewma.next_volatility)


def test_a_tail_too_heavy_to_fit_takes_the_last_good_one():
    returns = np.random.default_rng(0).normal(size=400)
    returns[[260, 290, 320, 350]] = -60, -150, -400, -900
    result = backtest(returns, vol="ewma", mean="zero", decay=0.999, window=200, method="gpd")
    table = result.forecasts
    carried = (table["status"] == "carried").to_numpy()
    multiple = (table["var"] / table["volatility"]).to_numpy()
    assert carried.any() and np.isfinite(multiple).all()
    assert multiple[carried] == pytest.approx(np.roll(multiple, 1)[carried])


def test_a_level_beyond_the_window_is_flagged(fx):
    flags = backtest(fx["GBP"][:300], window=250, level=0.999).flags
    assert "extrapolated" in [flag.code for flag in flags]


@given(power=st.integers(-4, 4), short=st.booleans())
def test_unit_and_direction_do_not_matter(fx, power, short):
    returns, unit = fx["GBP"][:520], 10.0**power
    plain = backtest(returns, window=500).forecasts
    other = backtest(
        (-unit if short else unit) * returns, window=500, side="short" if short else "long"
    ).forecasts
    assert other[["var", "es"]].to_numpy() == pytest.approx(unit * plain[["var", "es"]], rel=1e-3)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"window": 1020}, "shorter `window`"),
        ({"window": 5}, "window must be"),
        ({"window": 500.0}, "window must be"),
        ({"refit_every": 0}, "refit_every must be"),
        ({"days": 3}, "days must be"),
        ({"expanding": "no"}, "expanding must be"),
        ({"level": 99}, "level must be a confidence level"),
        ({"windw": 500}, "no setting 'windw'"),
        ({"method": "gpd", "side": "up"}, "side must be"),
    ],
)
def test_bad_settings_are_named(fx, settings, cause):
    with pytest.raises(volfit.VolfitError, match=cause):
        backtest(fx["GBP"], **settings)


def test_bad_series_are_refused(fx, rates):
    with pytest.raises(volfit.InputError, match="looks like prices"):
        backtest(rates["USD"])
    with pytest.raises(volfit.InputError, match="missing value"):
        backtest(fx["GBP"].shift(), window=500)


def test_indices_and_floating_currencies_are_covered(reference_data):
    series = coverage.indices_and_currencies(reference_data / "panels")
    found = coverage.coverage(series, **GJR_T)
    assert found["series"] >= 40
    assert 0.009 <= found["breach_rate"] <= 0.012
    assert found["pass_kupiec"] >= 0.9


def test_a_least_window_that_is_never_used_raises_no_flag(fx):
    flags = backtest(fx["GBP"], window=500, min_window=100, days=30).flags
    assert "extrapolated" not in [flag.code for flag in flags]
