"""The models that look back through a window, against arch and against published results."""

import json

import numpy as np
import pandas as pd
import pytest
import yaml
from arch import univariate as arch
from scipy import optimize, stats

import volfit
from volfit.models.figarch import Fractional

TWINS = [
    ({"vol": "figarch"}, arch.FIGARCH()),
    ({"vol": "figarch", "p": 0, "truncation": 3}, arch.FIGARCH(p=0, truncation=3)),
    ({"vol": "figarch", "q": 0, "truncation": 1}, arch.FIGARCH(q=0, truncation=1)),
    ({"vol": "harch"}, arch.HARCH([1, 5, 22])),
    ({"vol": "harch", "lags": [66, 2]}, arch.HARCH([2, 66])),
    ({"vol": "midas"}, arch.MIDASHyperbolic()),
    ({"vol": "midas", "o": 1, "lags": 66}, arch.MIDASHyperbolic(66, asym=True)),
    ({"vol": "riskmetrics2006"}, arch.RiskMetrics2006()),
    ({"vol": "gjr", "p": 6, "o": 2, "q": 5}, arch.GARCH(6, 2, 5)),
]


@pytest.fixture(scope="module")
def more(reference_data):
    return yaml.safe_load((reference_data / "published_more.yaml").read_text())


@pytest.mark.parametrize("days", [300, 1500])
@pytest.mark.parametrize(("settings", "volatility"), TWINS, ids=[str(s) for s, _ in TWINS])
def test_the_likelihood_and_forecasts_are_archs(sp500, settings, volatility, days):
    fit = volfit.fit(sp500[-days:], **settings)
    twin = arch.ConstantMean(sp500[-days:], volatility=volatility).fix(fit.params.to_numpy())
    assert fit.loglik == pytest.approx(twin.loglikelihood, rel=1e-10)
    np.testing.assert_allclose(fit.volatility, twin.conditional_volatility, rtol=1e-8)
    # arch's own `forecast` would start again, from another backcast than its likelihood's.
    e, backcast = twin.resid.to_numpy(), volatility.backcast(twin.resid - twin.resid.mean())
    start = (fit.params.to_numpy()[1:], e, backcast, volatility.variance_bounds(e), days - 1)
    forecast, theirs = fit.forecast(80), volatility.forecast(*start, horizon=80).forecasts[-1]
    np.testing.assert_allclose(forecast["volatility"] ** 2, theirs, rtol=1e-8)
    assert set(forecast["method"]) == {"exact"}


@pytest.mark.parametrize("vol", ["figarch", "harch", "midas", "riskmetrics2006"])
def test_the_crosscheck_agrees(sp500, vol):
    check = volfit.fit(sp500 / 100, vol=vol).crosscheck()
    assert check.verdict == "agrees", check.reason


@pytest.mark.parametrize("count", [9, 100, 1000, 5000])
@pytest.mark.parametrize("d", [0, 0.01, 0.45, 0.95, 1])
def test_figarchs_exponentials_are_its_weights(count, d):
    k = np.arange(2, count + 1)
    exact = d * np.cumprod([1, *((k - 1 - d) / k)])
    first, rates, shares = Fractional(count, d).fading()
    found = np.power.outer(rates, np.arange(count - first)).T @ shares
    assert np.abs(found - exact[first:]).sum() < 1e-10
    np.testing.assert_allclose(Fractional(count, d).values(), exact, rtol=1e-10)


def test_figarch_without_its_fraction_is_garch(sp500):
    fixed = {"mu": 0.0, "omega": 0.5}
    nested = volfit.fit(sp500, vol="figarch", fixed=fixed | {"phi": 0.4, "d": 0, "beta": 0.15})
    garch = volfit.fit(sp500, fixed=fixed | {"alpha": 0.25, "beta": 0.15})
    np.testing.assert_allclose(nested.volatility[20:], garch.volatility[20:], rtol=1e-10)


@pytest.mark.parametrize(
    ("vol", "key"),
    [("figarch", "figarch"), ("harch", "harch_1_5_22"), ("riskmetrics2006", "riskmetrics_2006")],
)
def test_archs_recorded_fits(reference_data, more, vol, key):
    returns = 100 * pd.read_csv(reference_data / "benchmarks/sp500ret.csv").iloc[-5000:, -1]
    fit, expected = volfit.fit(returns, vol=vol), dict(more["long_memory_arch_9"][key])
    assert fit.loglik == pytest.approx(expected.pop("loglik"), abs=1e-5)
    variances = fit.forecast(10)["volatility"][[1, 10]] ** 2
    np.testing.assert_allclose(variances, expected.pop("variance_day_1_and_10"), rtol=1e-5)
    np.testing.assert_allclose(fit.params, np.hstack([*expected.values()]), atol=1e-5)


class TestPublishedMf2:
    """The paper leaves the first 504 days out of its likelihood, where volfit counts every day."""

    @pytest.fixture(autouse=True)
    def parts(self, reference_data, more):
        self.paper = more["mf2_garch"]
        self.returns = pd.read_csv(reference_data / self.paper["data"])["ret"]
        self.fit = volfit.fit(self.returns, vol="mf2")
        self.coef = dict(zip(self.fit.params.index, self.paper["coef"], strict=True))

    def test_the_likelihood_at_its_estimates(self):
        fit = volfit.fit(self.returns, vol="mf2", fixed=self.coef)
        terms = stats.norm.logpdf(fit.std_residuals) - np.log(fit.volatility)
        assert terms[504:].sum() == pytest.approx(self.paper["loglik"], abs=1e-3)

    def test_the_maximum_over_its_days(self):
        optimum = self.fit._estimation.optimum
        engine, batch, x = optimum.engine, optimum.batch, optimum.peak.point.x.copy()
        for _ in range(8):
            inputs = batch.inputs(x[None])
            whole, early = (
                engine.point(x, engine.likelihood(inputs, batch.data[..., :end])[0][0])
                for end in (None, 504)
            )
            x = x - np.linalg.solve(whole.hessian - early.hessian, whole.gradient - early.gradient)
        misses = (optimum.params_at(x) - self.paper["coef"]) / self.paper["se_robust"]
        assert np.abs(misses).max() < 0.001

    def daily_likelihoods(self, params):
        """[day, row of parameters], by the paper's equations."""
        (mu, alpha, gamma, beta, omega, first, second), y = params.T, self.returns.to_numpy()
        h, trend, errors, terms = 1.0, np.mean(y**2), np.zeros((63, len(params))), []
        for day, e in enumerate(y[:, None] - mu):
            terms.append(-(np.log(2 * np.pi * h * trend) + e**2 / (h * trend)) / 2)
            errors[day % 63] = e**2 / h
            h = 1 - alpha - gamma / 2 - beta + (alpha + gamma * (e < 0)) * e**2 / trend + beta * h
            trend = omega + first * errors.mean(axis=0) + second * trend if day > 62 else trend
        return np.array(terms[504:])

    def test_its_errors_are_those_of_differences_wide_enough_to_outlast_rounding(self):
        coef, steps = np.array(self.paper["coef"]), 1e-5 * np.eye(7)
        moves = [i + j for i in (*steps, *-steps) for j in (*steps, *-steps)]
        terms = self.daily_likelihoods(coef + moves).reshape(-1, 2, 7, 2, 7)
        across = terms[:, 0, :, 0] - terms[:, 0, :, 1] - terms[:, 1, :, 0] + terms[:, 1, :, 1]
        scores = np.einsum("dii->di", terms[:, 0, :, 0] - terms[:, 1, :, 1]) / 4e-5
        expected = np.linalg.norm(scores @ np.linalg.inv(across.sum(axis=0) / 4e-10), axis=0)

        optimum = self.fit._estimation.optimum
        engine, batch = optimum.engine, optimum.batch
        units = self.fit.params.to_numpy() / optimum.peak.point.x
        inputs = batch.inputs((x := coef / units)[None])
        whole, early = (
            engine.point(x, engine.likelihood(inputs, batch.data[..., :end])[0][0]).hessian
            for end in (None, 504)
        )
        scores = engine.describe(inputs, batch.data)[2][0, :, 504:]
        found = units * np.linalg.norm(np.linalg.solve(whole - early, scores), axis=1)
        np.testing.assert_allclose(found, expected, rtol=2e-4)

    def test_the_maximum_over_all_days_is_near(self):
        assert np.abs((self.fit.params - self.paper["coef"]) / self.paper["se_robust"]).max() < 1

    def test_its_forecasts_given_its_kurtosis(self):
        z = volfit.fit(self.returns, vol="mf2", fixed=self.coef).std_residuals[504:]
        excess = np.mean((z**2 - 1) ** 2) - 2
        nu = optimize.brentq(lambda nu: stats.gennorm.stats(nu, moments="k") - excess, 0.5, 2)
        fit = volfit.fit(self.returns, vol="mf2", dist="ged", fixed=self.coef | {"nu": nu})
        expected = pd.Series(self.paper["annualised_volatility_forecast_by_day"])
        found = fit.forecast(252)["volatility"][expected.index] * 252**0.5
        np.testing.assert_allclose(found, expected, rtol=2e-4)
        long_run = self.paper["annualised_unconditional_volatility"]
        assert fit.long_run_volatility * 252**0.5 == pytest.approx(long_run, rel=2e-4)


def test_mf2s_closed_form_is_the_mean_of_its_paths(sp500):
    short = {"alpha": 0.05, "gamma": 0.15, "beta": 0.6}
    fixed = {"mu": 0, **short, "omega": 0.4, "lambda1": 0.3, "lambda2": 0.2, "nu": 30, "skew": -0.3}
    fit = volfit.fit(sp500[-500:], vol="mf2", lags=5, dist="skewt", fixed=fixed)
    paths = fit.simulate(12, 200_000).volatility[:, 1:] ** 2
    forecast = fit.forecast(400)["volatility"]
    assert np.abs((forecast[1:12] ** 2 - paths.mean(axis=0)) / stats.sem(paths)).max() < 3.5
    assert forecast.iloc[-1] == pytest.approx(fit.long_run_volatility, rel=1e-6)


@pytest.mark.parametrize("vol", ["harch", "midas", "mf2"])
def test_the_half_life_is_the_pace_of_the_forecasts(sp500, vol):
    fit = volfit.fit(sp500, vol=vol)
    start, days = 2 * round(fit.half_life), round(fit.half_life)
    excess = fit.forecast(start + days)["volatility"] ** 2 - fit.long_run_volatility**2
    assert excess[start + days] / excess[start] == pytest.approx(0.5, abs=0.03)


WINDOWED = [
    {"vol": "figarch", "p": 0, "truncation": 3},
    {"vol": "harch"},
    {"vol": "midas", "o": 1, "lags": 66},
    {"vol": "mf2"},
    {"mean": "arma", "ma": 5},
]


@pytest.mark.parametrize("settings", WINDOWED, ids=str)
def test_a_path_is_what_an_update_would_see(sp500, settings):
    fit = volfit.fit(sp500[-1000:].to_numpy(), **settings)
    paths = fit.simulate(150, 3)
    updated = volfit.Fit.from_json(fit.to_json()).update(paths.returns[1])
    np.testing.assert_allclose(updated.volatility[-150:], paths.volatility[1], rtol=1e-10)
    assert updated.model == fit.model
    assert json.loads(json.dumps(fit.model.settings())) == fit.model.settings()


@pytest.mark.parametrize("settings", WINDOWED, ids=str)
def test_a_backtest_of_many_days_is_that_of_single_fits(sp500, settings):
    returns, design = sp500[-1060:], {"window": 1000, "days": 50, "refit_every": 5, "horizon": 5}
    rolled = volfit.backtest(returns, **settings, **design).forecasts
    walked = volfit.backtest(returns, lambda days: volfit.fit(days, **settings), **design).forecasts
    np.testing.assert_allclose(rolled["var"], walked["var"], rtol=2e-3)


def test_the_highest_orders_compile_to_archs_likelihood(sp500):
    returns = sp500[-400:]
    fit = volfit.fit(returns, p=29, q=28)
    twin = arch.ConstantMean(returns, volatility=arch.GARCH(29, 0, 28))
    assert fit.converged and fit.loglik > volfit.fit(returns).loglik
    assert fit.loglik == pytest.approx(twin.fix(fit.params.to_numpy()).loglikelihood, rel=1e-10)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"lags": 5}, "only with vol 'harch', 'midas', 'mf2'"),
        ({"vol": "harch", "truncation": 5}, "only with vol 'figarch'"),
        ({"vol": "harch", "lags": []}, "at least one"),
        ({"vol": "harch", "lags": [0, 5]}, "from 1 to 5,000"),
        ({"vol": "mf2", "lags": [5, 22]}, "one number"),
        ({"vol": "midas", "lags": 1}, "2 or more"),
        ({"vol": "midas", "o": 2}, "0 or 1"),
        ({"vol": "figarch", "q": 2}, "0 or 1"),
        ({"vol": "figarch", "variance_targeting": True}, "persistence 1"),
    ],
)
def test_settings_that_cannot_apply_are_refused(settings, words):
    with pytest.raises(volfit.SettingError, match=words):
        volfit.Model(**settings)


def test_the_news_impact_is_that_of_one_day(sp500):
    optimum = volfit.fit(sp500, vol="harch")._estimation.optimum
    calm, shaken = optimum.equations.news_impact(theta := optimum.theta, np.array([0, 3.0])) ** 2
    assert shaken - calm == pytest.approx(9 * (theta.alpha + theta.alpha5 / 5 + theta.alpha22 / 22))
