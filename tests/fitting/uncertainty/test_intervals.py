"""Intervals and ratio tests that allow for a wrong density."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import volfit

TRUTH = {"mu": 0.05, "omega": 0.03, "alpha": 0.08, "beta": 0.89}


def paths(sp500, shocks):
    model = volfit.fit(sp500, fixed=TRUTH)
    return model.simulate(shocks=shocks).returns[:, 200:]


def test_heavy_tails_do_not_spoil_the_default_intervals(sp500):
    truth = {"alpha": 0.08, "beta": 0.89, "half_life": np.log(0.5) / np.log(0.97)}
    covered = []
    for path in paths(sp500, np.random.default_rng(1).standard_t(5, (80, 1200)) * 0.6**0.5):
        fit = volfit.fit(path)
        ends = {name: fit.interval(name) for name in truth}
        row = {name: low < truth[name] < high for name, (low, high) in ends.items()}
        low, high = fit.interval("alpha", robust=False)
        covered.append(row | {"trusting": low < 0.08 < high})
    shares = pd.DataFrame(covered).mean()
    assert shares.drop("trusting").min() >= 0.88 > shares["trusting"], shares


def test_the_discount_is_the_sandwich_over_the_hessian(sp500):
    gjr, garch = volfit.fit(sp500, vol="gjr", dist="ged"), volfit.fit(sp500, dist="ged")
    held = volfit.fit(sp500, dist="ged", fixed={"beta": 0.85})
    ratio = (garch.std_errors() / garch.std_errors("hessian"))["beta"] ** 2
    expected = 2 * (garch.loglik - held.loglik) / ratio
    assert garch.likelihood_ratio(held).statistic == pytest.approx(expected, rel=1e-6)
    assert gjr.likelihood_ratio(garch).p_value < 0.001
    assert volfit.fit(sp500, dist="t").likelihood_ratio(volfit.fit(sp500)).p_value < 0.001


def test_the_derived_intervals_end_where_the_likelihood_has_fallen_enough(sp500):
    returns = paths(sp500, np.random.default_rng(0).normal(size=(1, 3200)))[0]
    fit = volfit.fit(returns)
    floor = fit.loglik - stats.chi2.ppf(0.95, 1) / 2

    def loglik(**fixed):
        return volfit.fit(returns, fixed=fixed).loglik

    for end in fit.interval("persistence", robust=False):
        best = optimize.minimize_scalar(
            lambda a, end=end: -loglik(alpha=a, beta=end - a), bounds=(0.02, 0.2)
        )
        assert -best.fun == pytest.approx(floor, abs=1e-3)
    for end in fit.interval("long_run_volatility", robust=False):
        best = optimize.minimize(
            lambda x, end=end: -loglik(omega=end**2 * (1 - x[1]), alpha=x[0], beta=x[1] - x[0]),
            [0.08, 0.97],
            method="Nelder-Mead",
            bounds=[(0.02, 0.2), (0.9, 0.999)],
        )
        assert -best.fun == pytest.approx(floor, abs=2e-3)


@pytest.mark.parametrize(
    "settings", [{}, {"vol": "gjr", "dist": "t"}, {"vol": "egarch"}, {"variance_targeting": True}]
)
def test_the_half_lifes_interval_is_the_persistences(sp500, settings):
    fit = volfit.fit(sp500, **settings)
    table = fit.derived()
    assert table["value"].between(table["low"], table["high"], "neither").all()
    ends = table[["low", "high"]]
    assert 0.5 ** (1 / ends.loc["half_life"].to_numpy()) == pytest.approx(ends.loc["persistence"])
    assert [fit.interval(name) for name in ends.index] == list(map(tuple, ends.to_numpy()))


def test_a_persistence_at_one_leaves_the_half_life_open_above():
    rng = np.random.default_rng(0)
    fit = volfit.fit(rng.normal(size=1000) * np.exp(np.arange(1000) / 250))
    low, high = fit.interval("half_life")
    assert np.isnan(fit.half_life) and 1 < low < high == np.inf


def test_the_expected_return_is_right_where_mu_is_not(sp500):
    shocks = (5 - np.random.default_rng(0).chisquare(5, (1, 20_200))) / np.sqrt(10)
    fit = volfit.fit(paths(sp500, shocks)[0], dist="t")
    low, high = fit.interval("expected_return")
    assert low < 0.05 < high < fit.interval("mu", method="wald")[0]
    error = fit.derived().at["expected_return", "std_error"]
    assert error == pytest.approx(stats.sem(fit.returns), rel=0.1)
