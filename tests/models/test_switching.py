"""Markov switching, against sums over every path of the chain, and chains drawn outright."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import volfit
from tests.models import simulated
from volfit.distributions import DISTRIBUTIONS
from volfit.distributions.mixture import Mixture
from volfit.parameters import Theta

MODEL = volfit.Model("gjr", "t", regimes=2)
TRUTH = simulated.SWITCHING
THIRD = {"omega3": 1.5, "alpha3": 0.2, "gamma3": 0.0, "beta3": 0.5}
THIRD |= {"p13": 0.05, "p23": 0.1, "p31": 0.3, "p32": 0.2}


@pytest.fixture(scope="module")
def drawn():
    returns, regimes = simulated.switching(np.random.default_rng(3), 4000, 1)[:, 0]
    return pd.Series(returns, pd.bdate_range("2005-01-03", periods=4000)), regimes


@pytest.fixture(scope="module")
def fit(drawn):
    return volfit.fit(drawn[0], MODEL)


def codes(fit):
    return {flag.code for flag in fit.flags}


@pytest.fixture(scope="module")
def smi(reference_data):
    results = yaml.safe_load((reference_data / "published_regimes.yaml").read_text())
    return pd.read_csv(reference_data / "benchmarks/smi.csv.gz")["ret"], results[
        "msgarch_ardia2019"
    ]


def test_msgarchs_likelihood_and_next_day(smi):
    returns, published = smi
    theirs = published["msgarch_2_51"]
    params = dict(zip(published["params"], theirs["coef"], strict=True))
    params["p12"] = 1 - params["p11"]
    fit = volfit.fit(returns, MODEL, mean="zero", presample="stationary", fixed=params)
    assert (fit.nobs, fit.loglik) == (2499, pytest.approx(theirs["loglik"], abs=1e-5))
    due = theirs["next_day"]
    assert fit.next_volatility == pytest.approx(due["volatility"], abs=1e-7)
    for percent in (1, 5):
        risk = fit.risk(1 - percent / 100, method="parametric")
        assert risk.var == pytest.approx(-due[f"var_{percent}pct"], abs=0.01)


def test_the_next_days_risk_is_that_of_the_mixture(drawn):
    returns = drawn[0][:500]
    fit = volfit.fit(returns, MODEL, presample="stationary", fixed=TRUTH)
    params = fit.params.to_dict()
    densities, chain = simulated.hamilton(returns, params)
    chances = np.linalg.matrix_power(chain, 1 << 14)[0]
    for day in densities:
        chances = (chances * day) @ chain / (chances @ day)
    risk = fit.risk(0.99, method="parametric")
    nodes, weights = np.polynomial.legendre.leggauss(20)
    losses = 2 * risk.var / (nodes + 1)  # the whole tail, through the loss's reciprocal
    tail = [chances @ simulated.hamilton([*returns, -x], params)[0][-1] for x in losses]
    weights = weights * tail * losses**2 / (2 * risk.var)
    assert (weights.sum(), weights @ losses) == pytest.approx((0.01, 0.01 * risk.es))


def test_the_published_maximum_is_reached(smi):
    returns, published = smi
    fit = volfit.fit(returns, MODEL, mean="zero", presample="stationary")
    assert fit.loglik >= published["loglik"] and "unsupported_regime" not in codes(fit)
    gaps = (fit.params[published["params"]] - published["coef"]) / published["se"]
    assert gaps.abs().max() < 0.1
    gaussian = volfit.fit(returns, regimes=2, mean="zero", presample="stationary")
    assert gaussian.loglik >= published["gaussian_garch_two_regimes"]["check_here"]["loglik"]


@pytest.mark.parametrize("truth", [TRUTH, TRUTH | THIRD], ids=["two", "three"])
def test_the_likelihood_and_probabilities_are_those_of_the_chain(drawn, truth):
    count = len(simulated.by_regime(truth, "omega"))
    returns = drawn[0][:120]
    fit = volfit.fit(returns[:-3], MODEL, regimes=count, presample="stationary", fixed=truth)
    longer = fit.update(returns[-3:])
    densities, chain = simulated.hamilton(returns, fit.params.to_dict())
    ahead = [np.linalg.matrix_power(chain, 1 << 14)[0]]  # each day's chances, times the likelihood
    for day in densities:
        ahead.append((ahead[-1] * day) @ chain)
    assert fit.loglik == pytest.approx(np.log(ahead[-4].sum()), abs=1e-9)
    assert fit.regimes["share"].tolist() == pytest.approx(ahead[0])
    for kind, joint in ("predicted", np.array(ahead[:-1])), ("filtered", ahead[:-1] * densities):
        found = longer.regime_probabilities(kind)
        np.testing.assert_allclose(found, joint / joint.sum(axis=1, keepdims=True), atol=1e-10)

    smoothed = np.zeros((6, count))
    for path in map(np.array, product(range(count), repeat=6)):
        moves = ahead[-7][path[0]] * chain[path[:-1], path[1:]].prod()
        smoothed[range(6), path] += moves * densities[range(-6, 0), path].prod()
    np.testing.assert_allclose(longer.regime_probabilities()[-6:], smoothed / ahead[-1].sum())


@pytest.mark.parametrize("vol", ["arch", "gjr", "tarch", "egarch", "aparch", "ngarch", "gas"])
def test_equal_regimes_are_one(sp500, vol):
    one = volfit.fit(sp500[:600], vol, dist="t")
    shared = one.params[["mu", "nu"]]
    each = {f"{name}{k}": x for name, x in one.params.drop(shared.index).items() for k in (1, 2)}
    two = volfit.fit(
        sp500[:600], one.model, regimes=2, fixed={**shared, **each, "p12": 0.1, "p21": 0.3}
    )
    assert two.loglik == pytest.approx(one.loglik, abs=1e-8)
    ahead = [own.cumulative_volatility(5)[-1] for own in (one, two)]
    assert ahead[0] == pytest.approx(ahead[1], rel=0.01)  # some are simulated
    for options in ({"method": "parametric"}, {"horizon": 5}):
        assert two.risk(**options).es == pytest.approx(one.risk(**options).es, rel=1e-6)


def test_the_truth_and_the_regimes_are_recovered(drawn, fit):
    misses = ((fit.params - pd.Series(TRUTH)) / fit.std_errors()).dropna()
    assert len(misses) == len(TRUTH) and misses.abs().max() < 3 and not fit.flags
    assert np.mean(fit.regime_probabilities().idxmax(axis=1) == drawn[1]) > 0.9
    assert fit.regimes["duration"].tolist() == pytest.approx(1 / fit.params[["p12", "p21"]])
    assert fit.diagnostics()["p_value"].min() > 0.001
    low, high = fit.interval("p21")
    assert low < TRUTH["p21"] < high < 0.05
    assert fit.bootstrap(16).std_errors()["beta1"] == pytest.approx(fit.std_errors()["beta1"], 0.6)


def test_forecasts_and_risk_are_those_of_the_chain(fit):
    """From a state long forgotten, they match paths that were drawn without a filter."""
    true = volfit.fit(fit.returns, MODEL, fixed=TRUTH)
    outright = simulated.switching(np.random.default_rng(0), 300, 3000)[0] - TRUTH["mu"]
    paths = true.simulate(500, 3000).returns - TRUTH["mu"]
    assert true.long_run_volatility == pytest.approx(outright.std(), rel=0.015)
    assert true.forecast(2000)["volatility"].iloc[-1] == pytest.approx(true.long_run_volatility)
    ours, theirs = (np.abs(own[:, -300:]).mean(axis=1) for own in (paths, outright))
    assert stats.ks_2samp(ours, theirs).pvalue > 0.01  # the regimes last as long

    paths = true.simulate(30, 100_000).returns
    assert true.forecast(30)["volatility"].tolist() == pytest.approx(paths.std(axis=0), rel=0.02)
    for days in (1, 10):
        var = true.risk(horizon=days, method="parametric", paths=100_000).var
        assert var == pytest.approx(-np.quantile(paths[:, :days].sum(axis=1), 0.01), rel=0.03)


def test_regimes_are_in_order_and_the_same_in_any_unit_or_batch(fx):
    panel = volfit.fit_panel(fx, MODEL)
    for name, fit in panel.fits.items():
        assert fit.regimes["volatility"].is_monotonic_increasing
        assert fit.params.equals(volfit.fit(fx[name].dropna(), MODEL).params)
    scaled = volfit.fit(100 * fx["USD"], MODEL)
    assert scaled.next_volatility == pytest.approx(100 * panel["USD"].next_volatility, rel=1e-6)


def test_one_regime_is_said_to_be_enough(gjr):
    fit = volfit.fit(gjr.simulate(2000, 1).returns[0], MODEL)
    assert "unsupported_regime" in codes(fit) and "Use regimes=1" in str(fit.summary())


def test_no_regime_collapses_onto_days_without_a_trade(drawn):
    returns = drawn[0].mask(np.random.default_rng(0).random(4000) < 0.05, 0.0)
    fit = volfit.fit(returns, MODEL)
    assert not fit.fallback and fit.regimes["volatility"].min() > 0.4
    assert np.mean(fit.regime_probabilities().idxmax(axis=1) == drawn[1]) > 0.9
    collapsed = TRUTH | {"mu": 0, "omega1": 1e-7, "alpha1": 0, "gamma1": 0, "beta1": 0}
    collapsed |= {"p12": 0.95, "p21": 0.05}
    assert volfit.fit(returns, MODEL, fixed=collapsed).loglik > fit.loglik  # so it was passed over


def test_a_wild_day_under_normal_shocks_goes_to_the_wilder_regime(drawn):
    fit = volfit.fit(drawn[0], regimes=2).update([-200.0])
    assert fit.regime_probabilities("filtered").iloc[-1].tolist() == [0, 1]
    assert 20 < fit.next_volatility < 200


def test_the_plot_has_the_probabilities(fit):
    (axes,) = (own for own in fit.plot().axes if own.get_ylabel() == "probability")
    np.testing.assert_allclose(axes.lines[1].get_ydata(), fit.regime_probabilities()[2])


@given(st.floats(1e-4, 1 - 1e-4), st.floats(0, 1), st.floats(0.01, 100))
def test_a_mixtures_quantile_inverts_its_cdf(probability, chance, size):
    mixture = Mixture(DISTRIBUTIONS["skewt"], 2)
    theta = Theta(nu=5, skew=-0.3, chance1=chance, chance2=1 - chance, size1=1, size2=size)
    assert mixture.cdf(theta, mixture.quantile(theta, probability)) == pytest.approx(probability)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"regimes": 4}, "regimes"),
        ({"vol": "figarch"}, "regimes needs vol arch"),
        ({"vol": "auto"}, "regimes needs vol arch"),
        ({"p": 2}, "no order above 1"),
        ({"variance_targeting": True}, "with one regime"),
        ({"fixed": {"p11": 0.9}}, "follows from the other"),
        ({"vol": "ewma", "regimes": 1, "presample": "stationary"}, "'stationary' needs"),
    ],
)
def test_what_cannot_be_fitted_is_refused(sp500, settings, words):
    with pytest.raises(volfit.SettingError, match=words):
        volfit.fit(sp500, MODEL, **settings)


def test_what_would_mean_nothing_is_refused(fit):
    one = volfit.fit(fit.returns, MODEL, regimes=1)
    for ask, words in (
        (one.regime_probabilities, "has one regime"),
        (lambda: fit.likelihood_ratio(one), "no chi-squared law"),
        (lambda: fit.std_errors("bollerslev_wooldridge"), "has no"),
    ):
        with pytest.raises(volfit.SettingError, match=words):
            ask()
    assert np.isnan(fit.half_life) and "regimes" in fit.crosscheck().reason
