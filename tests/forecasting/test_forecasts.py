"""A fit's forecasts, paths and risk, as a user meets them."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from arch import arch_model
from scipy import stats

import volfit
from tests.models.kinds import ON_CLOSES

SAVED = Path(__file__).with_name("fit_format_1.json")


def in_arch(fit, **settings):
    """arch's result at our parameters."""
    return arch_model(fit.returns, **settings).fix(fit.params.to_numpy())


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({}, {}),
        ({"p": 2, "q": 2}, {"p": 2, "q": 2}),
        ({"vol": "arch", "p": 3}, {"vol": "ARCH", "p": 3}),
        ({"vol": "gjr", "dist": "t"}, {"o": 1, "dist": "t"}),
        ({"mean": "zero"}, {"mean": "Zero"}),
        ({"mean": "arma", "ar": 1}, {"mean": "AR", "lags": 1}),
    ],
)
def test_analytic_forecasts_are_archs(sp500, ours, theirs):
    fit = volfit.fit(sp500[-2000:], **ours)
    forecast, expected = fit.forecast(30), in_arch(fit, **theirs).forecast(horizon=30)
    assert set(forecast["method"]) == {"exact"}
    variances = expected.residual_variance.iloc[-1].to_numpy()
    assert forecast["volatility"].to_numpy() ** 2 == pytest.approx(variances, rel=1e-9)
    assert forecast["mean"].to_numpy() == pytest.approx(expected.mean.iloc[-1], rel=1e-9)
    if "ar" not in ours:
        assert forecast["cumulative_volatility"].to_numpy() ** 2 == pytest.approx(
            variances.cumsum()
        )


def test_simulated_forecasts_are_archs(sp500):
    fit = volfit.fit(sp500[-2000:], vol="egarch")
    rng = np.random.default_rng(0).standard_normal
    theirs = in_arch(fit, vol="EGARCH", o=1).forecast(
        horizon=10, method="simulation", simulations=100_000, rng=rng
    )
    forecast, expected = fit.forecast(10, paths=100_000), np.sqrt(theirs.variance.iloc[-1])
    assert forecast["method"].tolist() == ["exact"] + 9 * ["simulated"]
    assert forecast["volatility"].iloc[0] == pytest.approx(expected.iloc[0], rel=1e-9)
    assert forecast["volatility"].to_numpy() == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize(
    "settings", [*({"vol": vol} for vol in ON_CLOSES), {"mean": "arma", "ar": 1}], ids=str
)
def test_every_models_forecast_is_the_spread_of_its_paths(sp500, settings):
    fit = volfit.fit(sp500[-2000:], **settings)
    forecast, paths = fit.forecast(5, paths=100_000), fit.simulate(5, 100_000, seed=1)
    assert paths.returns.shape == paths.volatility.shape == (100_000, 5)
    assert paths.volatility[:, 0] == pytest.approx(fit.next_volatility)
    spread = np.sqrt(np.square(paths.volatility).mean(axis=0))
    assert forecast["volatility"].to_numpy() == pytest.approx(spread, rel=0.01)
    total = paths.returns.cumsum(axis=1).std(axis=0)
    assert forecast["cumulative_volatility"].to_numpy() == pytest.approx(total, rel=0.015)


def test_without_an_expected_variance_the_forecast_is_a_stable_median(sp500):
    fit = volfit.fit(sp500[-2000:], vol="egarch", dist="t")
    forecasts = [fit.forecast(60, seed=seed) for seed in range(5)]
    assert set(forecasts[0]["method"][1:]) == {"median"}
    for column in ("volatility", "cumulative_volatility"):
        figures = np.array([forecast[column] for forecast in forecasts])
        assert 0 < (np.ptp(figures, axis=0) / figures.mean(axis=0)).max() < 0.03


def test_each_row_says_when_it_was_made_and_what_day_it_is_for(sp500):
    fit = volfit.fit(sp500.loc["2015":"2018-11-20"])
    forecast = fit.forecast(4, calendar="XNYS")  # the 22nd is Thanksgiving
    assert (forecast["as_of"] == "2018-11-20").all()
    assert forecast["date"].dt.day.tolist() == [21, 23, 26, 27]
    assert fit.forecast(4)["date"].dt.day.tolist() == [21, 22, 23, 26]
    next_day = fit.update(sp500.loc["2018-11-21":"2018-11-21"]).volatility["2018-11-21"]
    assert forecast["volatility"].iloc[0] == pytest.approx(next_day, rel=1e-12)


def test_undated_rows_continue_the_numbering(sp500):
    forecast = volfit.fit(sp500.to_numpy()[:500]).forecast(2)
    assert forecast[["as_of", "date"]].to_numpy().tolist() == [[499, 500], [499, 501]]


@pytest.mark.parametrize("vol", ON_CLOSES)
def test_an_update_is_the_filter_over_the_whole(sp500, vol):
    returns = sp500[-2000:]
    # RiskMetrics 2006 never quite forgets its backcast, which moves with the sample's mean.
    model = volfit.Model(vol, mean="zero" if vol == "riskmetrics2006" else "constant")
    fit = volfit.fit(returns[:-100], model)
    updated = fit.update(returns[-100:-40]).update(returns[-40:])
    fixed = fit.params.drop({"igarch": ["beta"], "ewma": ["decay"]}.get(vol, []))
    whole = volfit.fit(returns, model, fixed=fixed)
    assert updated.params.equals(fit.params)
    assert updated.volatility[:-100].equals(fit.volatility)
    pd.testing.assert_series_equal(updated.volatility[-100:], whole.volatility[-100:], rtol=1e-8)
    assert updated.next_volatility == pytest.approx(whole.next_volatility, rel=1e-8)
    assert updated.forecast()["as_of"].item() == returns.index[-1]


def test_an_update_refuses_days_that_it_has_seen(gjr, sp500):
    with pytest.raises(volfit.InputError, match="start on 2018-12-27"):
        gjr.update(sp500[-3:])


@pytest.mark.parametrize("case", ["plain", "updated", "undated", "regressor", "fallback"])
def test_a_fit_survives_json(sp500, case):
    returns, settings = sp500[-1000:], {"vol": "gjr", "dist": "t"}
    if case == "regressor":
        settings = {"variance_regressors": [volfit.Regressor(sp500.abs().rename("size"), lag=2)]}
    if case == "fallback":
        returns = returns.where(np.arange(1000) % 5 == 0, 0.0)
    fit = volfit.fit(returns.to_numpy() if case == "undated" else returns, **settings)
    if case == "updated":
        fit = fit.update([0.5, -3.0])
    assert (fit.fallback is not None) == (case == "fallback")
    copy = volfit.Fit.from_json(fit.to_json())
    for view in ("params", "volatility", "start"):
        pd.testing.assert_series_equal(getattr(copy, view), getattr(fit, view), rtol=1e-12)
    pd.testing.assert_series_equal(copy.std_errors(), fit.std_errors(), rtol=1e-8)
    pd.testing.assert_frame_equal(copy.forecast(5), fit.forecast(5), rtol=1e-12)
    assert copy.risk(horizon=5).var == pytest.approx(fit.risk(horizon=5).var, rel=1e-12)
    assert (copy.flags, copy.model) == (fit.flags, fit.model)


def test_a_fit_saved_in_format_1_still_opens():
    """The file is never to be regenerated: it stands for those that users hold."""
    saved, fit = json.loads(SAVED.read_text()), volfit.Fit.from_json(SAVED.read_text())
    assert saved["format"] == 1
    assert fit.params.to_dict() == pytest.approx(saved["params"], rel=1e-10)
    assert fit.loglik == pytest.approx(saved["loglik"], rel=1e-10)
    variance = in_arch(fit, o=1, dist="t", rescale=False).forecast().variance.iloc[-1, 0]
    assert fit.next_volatility == pytest.approx(np.sqrt(variance), rel=1e-8)
    assert fit.forecast()["as_of"].item() == pd.Timestamp("2009-06-30")


@pytest.mark.parametrize("text", ["", "[]", "{}", '{"format": 1}', '{"format": 99}'])
def test_other_text_is_refused(text):
    with pytest.raises(volfit.InputError):
        volfit.Fit.from_json(text)


def test_paths_follow_the_recursion(gjr):
    p, paths = gjr.params, gjr.simulate(3, 20_000)
    e, variance = paths.returns - p["mu"], paths.volatility**2
    expected = p["omega"] + (p["alpha"] + p["gamma"] * (e < 0)) * e**2 + p["beta"] * variance
    assert variance[:, 1:] == pytest.approx(expected[:, :-1], rel=1e-10)
    shocks = stats.t(p["nu"], scale=np.sqrt(1 - 2 / p["nu"]))
    assert stats.kstest((e / paths.volatility).ravel(), shocks.cdf).pvalue > 0.01


@pytest.mark.parametrize(("side", "sign"), [("long", -1), ("short", 1)])
def test_one_day_risk_is_the_tail_of_the_next_return(gjr, side, sign):
    mean, volatility, nu = gjr.params["mu"], gjr.next_volatility, gjr.params["nu"]
    losses = sign * (mean + volatility * gjr.std_residuals)
    assert gjr.risk(side=side).var == pytest.approx(np.quantile(losses, 0.99, method="weibull"))
    loss = stats.t(nu, sign * mean, volatility * np.sqrt(1 - 2 / nu))
    risk = gjr.risk(0.99, es_level=0.975, side=side, method="parametric")
    assert risk.var == pytest.approx(loss.ppf(0.99))
    assert risk.es == pytest.approx(loss.expect(lb=loss.ppf(0.975), conditional=True))
    assert risk.var_error == risk.es_error == 0


@pytest.mark.parametrize(("method", "theirs"), [("fhs", "bootstrap"), ("parametric", "simulation")])
def test_ten_day_risk_is_that_of_archs_paths(gjr, method, theirs):
    from arch.univariate import StudentsT

    model = arch_model(gjr.returns, o=1)
    model.distribution = StudentsT(seed=0)
    forecast = model.fix(gjr.params.to_numpy()).forecast(
        horizon=10, method=theirs, simulations=100_000, random_state=np.random.RandomState(0)
    )
    losses = -forecast.simulations.values[-1].sum(axis=1)
    var, risk = np.quantile(losses, 0.99), gjr.risk(0.99, 10, method=method, paths=100_000)
    assert risk.var == pytest.approx(var, abs=4 * risk.var_error)
    assert risk.es == pytest.approx(losses[losses > var].mean(), abs=4 * risk.es_error)
    assert risk.var_error < 0.015 * risk.var


def test_the_monte_carlo_error_is_the_spread_between_seeds(gjr):
    risks = [gjr.risk(horizon=5, seed=seed) for seed in range(120)]
    var, es, var_error, es_error = np.array(
        [(r.var, r.es, r.var_error, r.es_error) for r in risks]
    ).T
    # The errors are those of independent draws, and balanced ones scatter somewhat less.
    assert 0.9 < var_error.mean() / var.std() < 1.5
    assert 0.9 < es_error.mean() / es.std() < 1.5
    plain = np.array([gjr.risk(None, 5, method="parametric", seed=s).var for s in range(120)])
    assert gjr.risk(None, 5, method="parametric").var_error == pytest.approx(plain.std(), rel=0.2)


def test_random_numbers_depend_on_the_seed_alone(fx):
    def var(fit, seed=0):
        return fit.risk(horizon=10, seed=seed).var

    alone = volfit.fit(fx["GBP"])
    assert var(volfit.fit_panel(fx)["GBP"]) == var(alone)
    assert var(volfit.fit_panel(fx[["JPY", "GBP"]])["GBP"]) == var(alone)
    assert var(alone, seed=1) != var(alone) == var(volfit.fit(fx["GBP"].rename("other")))


def test_money_converts_the_log_return(fx):
    fit = volfit.fit(fx["AUD"])
    for side, sign in (("long", -1), ("short", 1)):
        plain, money = (fit.risk(side=side, method="parametric", amount=a) for a in (None, 1e6))
        assert money.var == pytest.approx(sign * 1e6 * np.expm1(sign * plain.var))


def test_a_fallback_saved_in_format_1_gives_the_figures_that_it_gave():
    fit = volfit.Fit.from_json(SAVED.with_name("fallback_format_1.json").read_text())
    assert fit.fallback and "mean_USD" in fit.params
    assert fit.next_volatility == pytest.approx(0.03712367364696305, rel=1e-9)
