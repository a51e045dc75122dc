"""Every family, against scipy's densities, finite differences and scipy's own fits."""

import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import logsumexp

import volfit
from volfit.estimators.families import FAMILIES
from volfit.inference.maximiser import judge


def merton_draws(random, n):
    jumps = random.poisson(0.1, n)
    return random.normal(0.001 - 0.02 * jumps, np.sqrt(0.01**2 + jumps * 0.04**2))


def mixture_draws(random, n):
    return np.where(random.random(n) < 0.3, random.normal(-2, 0.5, n), random.normal(1, 1, n))


def regime_draws(random, n):
    regime = np.zeros(n, int)
    for i, chance in enumerate(random.random(n - 1)):
        regime[i + 1] = regime[i] ^ (chance < (0.03, 0.08)[regime[i]])
    return random.normal(np.array([0.2, -0.5])[regime], np.array([1, 3])[regime])


def mixture_logpdf(x, *params):
    weights, means, variances = np.reshape(params, (3, -1))
    return logsumexp(stats.norm.logpdf(x[:, None], means, np.sqrt(variances)), 1, weights)


def merton_logpdf(x, drift, volatility, rate, mean, deviation):
    k = np.arange(60)
    weights = stats.poisson.pmf(k, rate)
    return mixture_logpdf(x, weights, drift + k * mean, volatility**2 + k * deviation**2)


def hamilton_logpdf(x, up, down, *params):
    means, variances = np.reshape(params, (2, 2))
    belief, logs = np.array([down, up]) / (up + down), []
    for densities in stats.norm.pdf(x[:, None], means, np.sqrt(variances)):
        logs.append(np.log(belief @ densities))
        belief = belief * densities / (belief @ densities) @ [[1 - up, up], [down, 1 - down]]
    return np.array(logs)


# How to draw a sample, the true parameters, and an independent log-density.
CASES = {
    "bernoulli": (lambda r, n: r.binomial(1, 0.3, n), [0.3], stats.bernoulli.logpmf),
    "poisson": (lambda r, n: r.poisson(3, n), [3], stats.poisson.logpmf),
    "exponential": (
        lambda r, n: r.exponential(2, n),
        [0.5],
        lambda x, rate: stats.expon.logpdf(x, scale=1 / rate),
    ),
    "normal": (
        lambda r, n: r.normal(3, 2, n),
        [3, 4],
        lambda x, mean, variance: stats.norm.logpdf(x, mean, variance**0.5),
    ),
    "uniform": (lambda r, n: r.uniform(0, 7, n), [7], lambda x, b: stats.uniform.logpdf(x, 0, b)),
    "power": (lambda r, n: r.power(2.5, n), [2.5], stats.powerlaw.logpdf),
    "gamma": (
        lambda r, n: r.gamma(2, 4, n),
        [2, 0.25],
        lambda x, shape, rate: stats.gamma.logpdf(x, shape, scale=1 / rate),
    ),
    "t": (
        lambda r, n: 1 + 2 * r.standard_t(4, n),
        [1, 2, 4],
        lambda x, loc, scale, nu: stats.t.logpdf(x, nu, loc, scale),
    ),
    "lognormal": (
        lambda r, n: r.lognormal(1, 0.5, n),
        [1, 0.5],
        lambda x, mu, sigma: stats.lognorm.logpdf(x, sigma, scale=np.exp(mu)),
    ),
    "weibull": (
        lambda r, n: 3 * r.weibull(1.5, n),
        [1.5, 3],
        lambda x, shape, scale: stats.weibull_min.logpdf(x, shape, scale=scale),
    ),
    "normal_mixture": (mixture_draws, [0.3, 0.7, -2, 1, 0.25, 1], mixture_logpdf),
    "merton": (merton_draws, [0.001, 0.01, 0.1, -0.02, 0.04], merton_logpdf),
    "regime_switching": (regime_draws, [0.03, 0.08, 0.2, -0.5, 1, 9], hamilton_logpdf),
}
REGULAR = [dist for dist in CASES if dist != "uniform"]
SCIPY = {
    "exponential": stats.expon,
    "normal": stats.norm,
    "uniform": stats.uniform,
    "power": stats.powerlaw,
    "gamma": stats.gamma,
    "t": stats.t,
    "lognormal": stats.lognorm,
    "weibull": stats.weibull_min,
}


def draw(dist, n, seed=0):
    return CASES[dist][0](np.random.default_rng(seed), n)


def scipy_loglik(dist, x):
    fixed = {} if dist in ("normal", "t") else {"floc": 0}
    fixed |= {"fscale": 1} if dist == "power" else {}
    with warnings.catch_warnings(action="ignore"):
        return SCIPY[dist].logpdf(x, *SCIPY[dist].fit(x, **fixed)).sum()


def test_every_family_has_a_case():
    assert set(CASES) == set(FAMILIES)


@pytest.mark.parametrize("dist", CASES)
def test_the_likelihood_is_the_density_at_the_estimate_and_beats_the_truth(dist):
    _, truth, logpdf = CASES[dist]
    x = draw(dist, 600)
    fit = volfit.mle(x, dist)
    assert fit.converged
    assert fit.loglik == pytest.approx(logpdf(x, *fit.params).sum(), rel=1e-11)
    assert logpdf(x, *fit.params).sum() >= logpdf(x, *truth).sum()
    interval = fit.interval(0.9999)
    assert ((interval.low <= truth) & (truth <= interval.high)).all()


@pytest.mark.parametrize("dist", REGULAR)
def test_observed_and_sandwich_errors_match_finite_differences(dist):
    x = draw(dist, 300)
    fit = volfit.mle(x, dist)
    directions = np.diag(fit.std_errors())
    if dist == "normal_mixture":  # the weights move together
        directions = np.vstack([directions[0] - directions[1], directions[2:]])

    def slopes(function, at):
        return np.array([function(at + h) - function(at - h) for h in directions / 500]) * 250

    def scores(at):
        return slopes(lambda params: CASES[dist][2](x, *params), at)

    peak = fit.params.to_numpy()
    bread = np.linalg.inv(-slopes(lambda at: scores(at).sum(axis=1), peak))
    each = scores(peak)
    assert np.abs(each.sum(axis=1)).max() < 1e-4
    for kind, covariance in {"observed": bread, "sandwich": bread @ each @ each.T @ bread}.items():
        errors = np.sqrt(np.diag(directions.T @ covariance @ directions))
        assert fit.std_errors(kind).to_numpy() == pytest.approx(errors, rel=2e-4)


@pytest.mark.parametrize("dist", [dist for dist in REGULAR if dist != "regime_switching"])
def test_expected_information_is_the_observed_on_an_ideal_sample(dist):
    ideal = volfit.mle(draw(dist, 500), dist).distribution.ppf((np.arange(20_000) + 0.5) / 20_000)
    fit = volfit.mle(ideal, dist)
    assert fit.std_errors("expected").to_numpy() == pytest.approx(fit.std_errors(), rel=5e-3)


def assert_covers(covered):
    assert np.mean(covered, axis=0) == pytest.approx(0.95, abs=3 * np.sqrt(0.0475 / len(covered)))


@pytest.mark.parametrize("dist", ["exponential", "normal", "uniform", "power", "lognormal"])
def test_exact_intervals_cover(dist):
    truth = CASES[dist][1]
    ends = np.array([volfit.mle(draw(dist, 10, seed), dist).interval() for seed in range(500)])
    assert_covers((ends[..., 0] <= truth) & (truth <= ends[..., 1]))


@pytest.mark.parametrize(("dist", "n"), [("gamma", 50), ("weibull", 50), ("t", 250)])
def test_profile_intervals_cover(dist, n):
    """An interval covers when the test accepts the truth, which is ten times quicker to ask."""
    fits = [volfit.mle(draw(dist, n, seed), dist) for seed in range(300)]
    truths = list(zip(fits[0].params.index, CASES[dist][1], strict=True))
    assert_covers([[fit.test(**dict([truth])).p_value > 0.05 for truth in truths] for fit in fits])


@pytest.mark.parametrize("dist", ["bernoulli", "poisson"])
def test_exact_intervals_for_counts_never_cover_less(dist):
    n, totals = 30, np.arange(31)
    ends = np.array([volfit.mle(np.arange(n) < k, dist).interval().iloc[0] for k in totals])
    for mean in np.linspace(0.001, 0.3, 200):
        law = stats.binom(n, mean) if dist == "bernoulli" else stats.poisson(n * mean)
        assert law.pmf(totals[(ends[:, 0] <= mean) & (mean <= ends[:, 1])]).sum() >= 0.95


@pytest.mark.parametrize("dist", SCIPY)
@pytest.mark.parametrize("n", [30, 1000])
def test_never_below_scipy(dist, n):
    for seed in range(3):
        x = draw(dist, n, seed)
        theirs = scipy_loglik(dist, x)
        assert volfit.mle(x, dist).loglik >= theirs - 1e-9 * abs(theirs)


@given(
    dist=st.sampled_from(["gamma", "weibull", "t"]),
    log_shape=st.floats(-1.5, 5),
    log_scale=st.floats(-20, 20),
    seed=st.integers(0, 10**6),
)
def test_never_below_scipy_at_any_shape_and_scale(dist, log_shape, log_scale, seed):
    x = SCIPY[dist].rvs(np.exp(log_shape), scale=np.exp(log_scale), size=300, random_state=seed)
    fit, theirs = volfit.mle(x, dist), scipy_loglik(dist, x)
    assert fit.converged
    assert fit.loglik >= theirs - 1e-9 * abs(theirs)


@pytest.mark.parametrize(
    "dist", [dist for dist in CASES if dist not in ("bernoulli", "poisson", "power")]
)
@pytest.mark.parametrize("unit", [1e-12, 1e12])
def test_the_unit_of_the_data_does_not_matter(dist, unit):
    x = draw(dist, 300)
    plain, scaled = volfit.mle(x, dist), volfit.mle(x * unit, dist)
    assert scaled.loglik + x.size * np.log(unit) == pytest.approx(plain.loglik, abs=1e-6)
    assert scaled.quantile(0.9).value == pytest.approx(unit * plain.quantile(0.9).value, rel=1e-5)


@pytest.mark.parametrize("dist", REGULAR)
def test_a_profile_interval_ends_where_the_ratio_test_begins_to_reject(dist):
    fit = volfit.mle(draw(dist, 100 if dist == "regime_switching" else 400, seed=1), dist)
    for name, ends in fit.interval(0.8, "profile").iterrows():
        for end in ends:
            assert fit.test(**{name: end}).p_value == pytest.approx(0.2, abs=1e-5)


def test_a_t_on_light_tails_is_the_normal():
    x = np.random.default_rng(0).uniform(size=500)
    fit = volfit.mle(x, "t")
    assert fit.params["nu"] == np.inf
    assert fit.loglik == pytest.approx(volfit.mle(x, "normal").loglik, abs=1e-9)
    assert {flag.code for flag in fit.flags} == {"normal_tails", "on_bound"}
    assert fit.std_errors()["loc"] == pytest.approx(x.std() / np.sqrt(500))
    assert np.isnan(fit.std_errors()["nu"])
    assert fit.interval().loc["nu", "high"] == np.inf


def test_the_test_for_normal_tails_allows_for_the_edge():
    x = np.random.default_rng(2).standard_t(12, 400)
    statistic = 2 * (volfit.mle(x, "t").loglik - volfit.mle(x, "normal").loglik)
    test = volfit.mle(x, "t").test(nu=np.inf)
    assert test.statistic == pytest.approx(statistic)
    assert test.p_value == pytest.approx(stats.chi2.sf(statistic, 1) / 2)


@pytest.mark.parametrize(
    ("dist", "code"),
    [("t", "degenerate"), ("normal_mixture", "variance_bound"), ("merton", "variance_bound")],
)
def test_tied_values_do_not_collapse_a_fit(dist, code):
    x = np.append(np.zeros(200), np.random.default_rng(0).normal(size=200))
    fit = volfit.mle(x, dist)
    assert fit.converged
    assert fit.loglik < 200
    assert code in {flag.code for flag in fit.flags}


@pytest.mark.parametrize("ratio", [4, 100])
def test_a_mixture_keeps_to_its_bound(ratio):
    x = np.append(np.full(60, 3.0), np.random.default_rng(0).normal(size=200))
    params = volfit.mle(x, "normal_mixture", max_variance_ratio=ratio).params
    assert params["variance1"] / params["variance2"] == pytest.approx(ratio)


def test_three_components_are_recovered_in_order():
    random = np.random.default_rng(0)
    x = random.normal(random.choice([-4, 0, 5], 6000, p=[0.2, 0.5, 0.3]))
    fit = volfit.mle(x, "normal_mixture", components=3)
    truth = [0.2, 0.5, 0.3, -4, 0, 5, 1, 1, 1]
    assert (np.abs(fit.params - truth) < 3.5 * fit.std_errors()).all()
    assert fit.params.iloc[:3].sum() == pytest.approx(1, abs=1e-12)
    assert fit.aic == pytest.approx(2 * 8 - 2 * fit.loglik)
    assert fit.probabilities().mean().to_numpy() == pytest.approx(fit.params.iloc[:3], abs=1e-7)


def test_a_mixture_of_one_normal_says_that_it_is_not_identified():
    fit = volfit.mle(draw("normal", 500), "normal_mixture")
    assert "unidentified" in {flag.code for flag in fit.flags}


def test_regime_switching_agrees_with_statsmodels_own_fit():
    from statsmodels.tsa.regime_switching.markov_regression import MarkovRegression

    x = draw("regime_switching", 500)
    fit, theirs = (
        volfit.mle(x, "regime_switching"),
        MarkovRegression(x, 2, switching_variance=True).fit(),
    )
    assert theirs.llf - 1e-8 <= fit.loglik < theirs.llf + 1e-4
    calm = theirs.smoothed_marginal_probabilities[:, theirs.params[-2:].argmin()]
    assert fit.probabilities()["regime1"].to_numpy() == pytest.approx(calm, abs=1e-3)


def test_a_large_jump_diffusion_is_recovered():
    fit = volfit.mle(draw("merton", 30_000), "merton")
    assert fit.interval_method() == "wald"
    assert (np.abs(fit.params - CASES["merton"][1]) < 3 * fit.std_errors()).all()
    assert fit.probabilities()["jump"].mean() == pytest.approx(1 - np.exp(-0.1), abs=0.01)


@pytest.mark.parametrize(
    ("dist", "sample"),
    [
        *((dist, None) for dist in ("bernoulli", "poisson", "exponential", "normal", "gamma")),
        *((dist, None) for dist in ("lognormal", "power")),
        ("bernoulli", [0, 0, 0]),
        ("bernoulli", [1, 1, 1]),
        ("poisson", [0, 0, 0]),
        ("gamma", [1e-9, 1e-3, 1, 50]),
        ("gamma", [99, 100, 101.5]),
    ],
)
def test_a_solved_estimate_passes_the_maximisers_own_test(dist, sample):
    x = CASES[dist][0](np.random.default_rng(0), 300) if sample is None else sample
    likelihood = FAMILIES[dist](np.array(x, float))
    peak = likelihood.peak()
    judged = judge(peak.point, *likelihood.bounds)
    assert judged.converged and judged.gain < 1e-12
    assert np.array_equal(peak.on_bound, judged.on_bound)
    assert np.array_equal(peak.held, np.abs(judged.held))
