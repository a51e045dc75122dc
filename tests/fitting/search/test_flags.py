"""What a result says about itself, and where its forecasts come from."""

import numpy as np
import pytest
from scipy import stats

import volfit
from volfit.distributions.student import matched_nu
from volfit.fitting import Model, fit_many


def codes(fit):
    return {flag.code for flag in fit.flags}


def test_a_sound_fit_has_no_flags(sp500):
    fit = volfit.fit(sp500)
    assert fit.converged and not fit.flags and fit.fallback is None
    assert fit.half_life == pytest.approx(np.log(0.5) / np.log(fit.params[["alpha", "beta"]].sum()))


def test_a_parameter_on_its_bound_is_held_for_the_other_errors(sp500):
    fit, held = volfit.fit(sp500, vol="gjr"), volfit.fit(sp500, vol="gjr", fixed={"alpha": 0})
    assert codes(fit) == {"on_bound"}
    assert np.isnan(fit.std_errors()["alpha"])
    np.testing.assert_allclose(fit.std_errors(), held.std_errors(), rtol=1e-6)


def test_persistence_at_one_has_no_long_run(rates):
    fit = volfit.fit(rates["CHF"][:"2015-01-15"][-2500:], dist="t")
    assert codes(fit) == {"integrated"}
    assert np.isnan([fit.half_life, fit.long_run_volatility]).all()


def test_beta_is_seldom_called_significant_on_white_noise():
    fits = fit_many(list(np.random.default_rng(0).standard_normal((200, 1000))), Model())
    ratios = np.array([fit.params["beta"] / fit.std_errors()["beta"] for fit in fits])
    assert np.mean(ratios > 1.96) <= 0.05
    assert np.mean([fit.fallback is not None for fit in fits]) <= 0.02
    assert all(fit.converged for fit in fits)


def test_many_zeros_make_the_t_likelihood_degenerate(sp500):
    returns = sp500[:1000].where(np.random.default_rng(0).random(1000) < 0.25, 0.0)
    fit = volfit.fit(returns, dist="t")
    assert {"degenerate", "fallback"} <= codes(fit)
    assert fit.std_errors().isna().all() and np.isnan(fit.bic)
    assert fit.forecaster.model.vol == "ewma"


def test_a_short_sample(sp500):
    fit = volfit.fit(sp500[-120:])
    assert "short_sample" in codes(fit) and np.isnan(fit.half_life)


class TestTheDayTheFrancWasUnpegged:
    @pytest.fixture
    def franc(self, rates):
        return rates["CHF"][:"2015-01-15"][-2500:]

    def test_the_highest_peak_is_reported_but_not_used(self, franc):
        fit = volfit.fit(franc)
        assert fit.params["alpha"] == 0 and {"unidentified", "fallback"} <= codes(fit)
        assert fit.forecaster.params["alpha"] > 0 and fit.forecaster.loglik < fit.loglik
        assert fit.forecast(1)["volatility"].iloc[0] > 5 * fit.volatility.iloc[-1]
        assert "fallback" in {flag.code for flag in fit.risk().flags}

    @pytest.mark.parametrize("sign", [1, -1])
    @pytest.mark.parametrize("dist", ["normal", "t"])
    @pytest.mark.parametrize(
        "vol", ["garch", "gjr", "tarch", "egarch", "aparch", "ngarch", "cgarch"]
    )
    def test_every_model_gives_a_var_that_saw_the_move(self, franc, vol, dist, sign):
        assert 0.025 < volfit.fit(sign * franc, vol=vol, dist=dist).risk().var < 1


def test_an_update_with_an_extreme_move_stops_using_a_blind_peak():
    noise = np.random.default_rng(0).standard_normal((20, 1000))
    blind = next(
        f for f in fit_many(list(noise), Model()) if f.params["alpha"] == 0 and not f.fallback
    )
    updated = blind.update([-30.0])
    assert "EWMA" in updated.fallback and updated.next_volatility > 5
    assert updated.params.equals(blind.params)


@pytest.mark.parametrize("nu", [3.5, 6, 12])
def test_variance_matching_finds_nu_from_unit_variance_residuals(nu):
    quantiles = stats.t.ppf((np.arange(400_000) + 0.5) / 400_000, nu)
    assert matched_nu(quantiles / quantiles.std()) == pytest.approx(nu, rel=0.01)


def test_thin_tails_start_at_the_highest_nu():
    assert matched_nu(np.linspace(-1, 1, 500)) == 100


def test_the_starts_are_the_sample_moments(sp500):
    start = volfit.fit(sp500, dist="t").start
    assert start["mu"] == pytest.approx(sp500.mean())
    assert start["omega"] == pytest.approx(sp500.var(ddof=0) * (1 - start["alpha"] - start["beta"]))
    assert 4.5 < start["nu"] < 7
