"""Restrictions, regressors, inference and selection."""

import matplotlib
import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import volfit
from volfit.fitting import Model, fit_many

TRUTH = {"mu": 0.05, "omega": 0.05, "alpha": 0.1, "beta": 0.85}


def simulated(sp500, paths, days, **settings):
    return list(
        volfit.fit(sp500, **{"fixed": TRUTH} | settings)
        .simulate(days + 200, paths)
        .returns[:, 200:]
    )


def test_a_cap_on_persistence_binds_and_is_the_best_there(sp500):
    fit = volfit.fit(sp500, max_persistence=0.95)
    assert fit.converged and fit.persistence == pytest.approx(0.95, abs=1e-9)

    def along_the_cap(alpha):
        return -volfit.fit(sp500, fixed={"alpha": alpha, "beta": 0.95 - alpha}).loglik

    best = optimize.minimize_scalar(along_the_cap, bounds=(0.01, 0.5))
    assert fit.loglik == pytest.approx(-best.fun, abs=1e-5)


@pytest.mark.parametrize("vol", ["gjr", "tarch", "aparch", "ngarch", "egarch", "cgarch"])
def test_the_cap_holds_for_true_persistence(sp500, vol):
    fit = volfit.fit(sp500, vol=vol, dist="skewt", max_persistence=0.96)
    assert fit.converged and fit.persistence == pytest.approx(0.96, abs=1e-8)


def test_variance_targeting_matches_the_sample_variance(sp500):
    fit = volfit.fit(sp500, vol="gjr", dist="t", variance_targeting=True)
    assert fit.long_run_volatility == pytest.approx(sp500.std(ddof=0), rel=1e-9)


@pytest.mark.parametrize("targeting", [False, True])
def test_errors_match_the_spread_of_the_estimates(sp500, targeting):
    fits = fit_many(simulated(sp500, 400, 3000), Model(variance_targeting=targeting))
    estimates = pd.DataFrame([[*f.params, f.long_run_volatility] for f in fits])
    errors = pd.DataFrame([[*f.std_errors(), f.derived()["std_error"].iloc[2]] for f in fits])
    np.testing.assert_allclose(np.sqrt(errors.pow(2).mean()), estimates.std(), rtol=0.12)


def test_all_kinds_of_error_agree_when_the_model_is_right(sp500):
    settings = {"vol": "gjr", "dist": "skewt"}
    truth = TRUTH | {"alpha": 0.05, "gamma": 0.08, "nu": 8, "skew": -0.2}
    fit = volfit.fit(simulated(sp500, 1, 40_000, fixed=truth, **settings)[0], **settings)
    for kind in ("hessian", "opg", "bollerslev_wooldridge", "newey_west"):
        np.testing.assert_allclose(fit.std_errors(kind), fit.std_errors(), rtol=0.1)


class TestRegressors:
    def test_a_variance_regressor_is_recovered(self):
        random = np.random.default_rng(0)
        x, variance, e, returns = random.exponential(1000, 6001), 1.0, 0.0, []
        for yesterday in x[:-1]:
            variance = 0.05 + 0.08 * e**2 + 0.7 * variance + 2e-4 * yesterday
            returns.append(e := np.sqrt(variance) * random.standard_normal())
        regressor = volfit.Regressor(pd.Series(x, name="volume"), lag=1)
        fit = volfit.fit(pd.Series(returns, range(1, 6001)), variance_regressors=[regressor])
        assert (
            abs(fit.params["variance_volume"] - 2e-4)
            < 3 * fit.std_errors()["variance_volume"]
            < 1e-4
        )
        p, last = fit.params, fit.volatility.iloc[-1]
        expected = (
            p.omega
            + p.alpha * (returns[-1] - p.mu) ** 2
            + p.beta * last**2
            + p.variance_volume * x[-1]
        )
        assert fit.next_volatility == pytest.approx(np.sqrt(expected))

    def test_no_day_sees_its_own_value_or_a_later_one(self, sp500, vix):
        changed = vix.mask(vix.index >= sp500.index[-1], 1e3)
        fits = [
            volfit.fit(sp500, variance_regressors=[volfit.Regressor(v, 1)]) for v in (vix, changed)
        ]
        assert fits[0].params.equals(fits[1].params)
        assert fits[1].next_volatility > fits[0].next_volatility

    def test_joining_is_by_date(self):
        values = pd.Series(
            [1.0, 2, 3, 4], pd.to_datetime(["2024-01-02", "2024-01-03", "2024-01-05", "2024-01-08"])
        )
        days = pd.bdate_range("2024-01-02", "2024-01-08") + pd.Timedelta(hours=17)
        np.testing.assert_equal(volfit.Regressor(values[::-1], 1).on(days), [np.nan, 1, 2, 2, 3])
        np.testing.assert_equal(volfit.Regressor(values, 2).on(days), [np.nan, np.nan, 1, 1, 2])

    def test_what_could_mislead_is_refused(self, sp500, vix):
        with pytest.raises(volfit.SettingError, match="leak the future"):
            volfit.Regressor(vix, lag=0)
        for series, message in (
            (vix[:-50], "no recent value"),
            (vix - 20, "negative"),
            (vix * 0 + 1, "constant"),
        ):
            with pytest.raises(volfit.InputError, match=message):
                volfit.fit(sp500, variance_regressors=[volfit.Regressor(series, 1)])


def test_a_profile_interval_ends_where_the_ratio_test_rejects(sp500):
    fit = volfit.fit(sp500[-1000:], dist="t")
    for name in ("omega", "nu"):
        for end in fit.interval(name):
            test = fit.likelihood_ratio(volfit.fit(sp500[-1000:], dist="t", fixed={name: end}))
            assert (test.df, test.p_value) == (1, pytest.approx(0.05, abs=1e-4))


def test_a_profile_interval_starts_at_a_bound_that_binds(sp500):
    low, high = volfit.fit(sp500, vol="gjr").interval("alpha")
    assert low == 0 < high < 0.02


def test_a_ratio_test_needs_the_same_days_and_fewer_parameters(sp500):
    gjr, garch = volfit.fit(sp500, vol="gjr"), volfit.fit(sp500)
    assert gjr.likelihood_ratio(garch, robust=False).p_value == pytest.approx(
        stats.chi2.sf(2 * (gjr.loglik - garch.loglik), 1)
    )
    with pytest.raises(volfit.SettingError, match="fewer"):
        garch.likelihood_ratio(gjr)
    with pytest.raises(volfit.InputError, match="same days"):
        gjr.likelihood_ratio(volfit.fit(sp500[1:]))


def test_the_delta_method_for_persistence(sp500):
    fit = volfit.fit(sp500)
    variance = fit.covariance().loc[["alpha", "beta"], ["alpha", "beta"]].to_numpy().sum()
    assert fit.derived().loc["persistence", "std_error"] == pytest.approx(np.sqrt(variance))


def test_the_bootstrap_agrees_with_the_sandwich_and_repeats(sp500):
    fit = volfit.fit(simulated(sp500, 1, 4000)[0], mean="arma", ar=1)
    draws = fit.bootstrap(300, seed=1)
    assert draws.failed == 0 and draws.params.equals(fit.bootstrap(300, seed=1).params)
    np.testing.assert_allclose(draws.std_errors(), fit.std_errors(), rtol=0.25)
    assert fit.params.between(draws.interval()["low"], draws.interval()["high"]).all()


def test_selection_finds_the_true_model_on_the_same_days(sp500):
    truth = TRUTH | {"alpha": 0.03, "gamma": 0.15, "nu": 6}
    returns = simulated(sp500, 1, 4000, vol="gjr", dist="t", fixed=truth)[0]
    candidates = [
        "garch",
        {"dist": "t"},
        Model("gjr", "t"),
        {"vol": "gjr", "dist": "t", "mean": "arma", "ar": 3},
    ]
    selection = volfit.select(returns, candidates)
    assert selection.best.model == Model("gjr", "t")
    assert {fit.nobs for fit in selection.fits.values()} == {3997}
    assert selection.table["bic"].is_monotonic_increasing


def test_diagnostics_see_asymmetry_that_garch_misses(sp500):
    assert volfit.fit(sp500).diagnostics().loc["sign_bias", "p_value"] < 0.001
    assert volfit.fit(simulated(sp500, 1, 3000)[0]).diagnostics()["p_value"].min() > 0.01


def test_the_plot_and_the_summary(sp500):
    matplotlib.use("agg")
    fit = volfit.fit(sp500.rename("<b>$x_"), vol="gjr", dist="t")
    figure = fit.plot()
    figure.canvas.draw()
    impact = figure.axes[-1].lines[0].get_ydata()
    assert len(figure.axes) == 4 and impact[0] > 2 * impact[-1]
    assert "&lt;b&gt;" in fit._repr_html_() and "alpha is on its lower bound" in fit.summary()
