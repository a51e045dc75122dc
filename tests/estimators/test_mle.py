"""Worked values, published fits, simulation checks, refusals, plots and the ranking."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import optimize, stats

import volfit
from volfit.estimators import rank_distributions

WAITS = [0.3, 0.9, 1.2, 0.4, 0.7]


def test_bernoulli_worked_value():
    fit = volfit.mle([1] * 62 + [0] * 38, "bernoulli")
    assert fit.params["p"] == 0.62
    assert tuple(fit.interval().loc["p"]) == pytest.approx(stats.binomtest(62, 100).proportion_ci())


def test_exponential_worked_values():
    fit = volfit.mle(WAITS, "exponential")
    assert fit.params["rate"] == pytest.approx(1.4286, abs=5e-5)
    assert fit.std_errors()["rate"] == pytest.approx(0.6389, abs=5e-5)
    rate = 1 / 0.7
    for beyond_one in (fit.derive(lambda p: np.exp(-p["rate"])), fit.exceedance(1)):
        assert beyond_one.value == pytest.approx(0.2397, abs=5e-5)
        assert beyond_one.std_error == pytest.approx(np.exp(-rate) * rate / np.sqrt(5))
    assert fit.interval(method="wald").loc["rate", "low"] == pytest.approx(0.1764, abs=1e-4)


def test_closed_forms():
    x = np.array(WAITS) / 2
    assert volfit.mle([0, 2, 7], "poisson").params["rate"] == 3
    normal = volfit.mle(x, "normal")
    assert list(normal.params) == pytest.approx([0.35, 0.027])
    assert normal.unbiased["variance"] == pytest.approx(x.var(ddof=1))
    power = volfit.mle(x, "power")
    theta = -5 / np.log(x).sum()
    assert power.params["theta"] == pytest.approx(theta)
    assert power.covariance().iloc[0, 0] == pytest.approx(theta**2 / 5)


def test_the_uniform_has_an_exact_interval_and_never_a_wald_one():
    fit = volfit.mle(WAITS, "uniform")
    assert fit.params["upper"] == 1.2
    assert fit.unbiased["upper"] == pytest.approx(1.2 * 6 / 5)
    for method in (None, "exact", "profile"):
        assert list(fit.interval(0.9, method).loc["upper"]) == pytest.approx([1.2, 1.2 / 0.1**0.2])
    assert fit.test(upper=2).p_value == pytest.approx(0.6**5)
    assert fit.test(upper=1).p_value == 0
    for kind in ("observed", "expected", "sandwich"):
        assert np.isnan(fit.std_errors(kind)["upper"])
    with pytest.raises(volfit.SettingError, match="no Wald interval"):
        fit.interval(method="wald")


def test_numerical_fits_start_from_the_moments():
    x = np.random.default_rng(0).gamma(2, 3, 200)
    assert list(volfit.mle(x, "gamma").start) == pytest.approx(list(volfit.mom(x, "gamma").params))
    ideal = stats.t.ppf((np.arange(50_000) + 0.5) / 50_000, 6, 1, 0.01)
    assert list(volfit.mle(ideal, "t").start) == pytest.approx([1, 0.01, 6], rel=0.01)


@pytest.mark.parametrize(("dist", "high"), [("bernoulli", 1 - 0.025**0.05), ("poisson", 0.18444)])
def test_all_zeros_give_zero_with_an_upper_bound(dist, high):
    fit = volfit.mle(np.zeros(20), dist)
    assert (fit.params.iloc[0], fit.loglik, fit.converged) == (0, 0, True)
    assert np.isnan(fit.std_errors().iloc[0])
    assert list(fit.interval().iloc[0]) == pytest.approx([0, high], abs=1e-5)
    end = fit.interval(method="profile").iloc[0, 1]
    assert fit.test(**{fit.params.index[0]: end}).p_value == pytest.approx(0.05)


def test_published_weibull(reference_data, published):
    case = published["groundbeef_weibull"]
    fit = volfit.mle(pd.read_csv(reference_data / case["data"])["serving"], "weibull")
    assert list(fit.params) == pytest.approx(case["coef"], abs=2e-3)
    assert list(fit.std_errors()) == pytest.approx(case["se_hessian"], abs=5e-4)
    assert round(fit.loglik) == case["loglik"]


def simulate(dist, name, draws):
    return np.array([volfit.mle(x, dist).params[name] for x in draws])


def assert_mean(values, expected):
    assert values.mean() == pytest.approx(expected, abs=3 * stats.sem(values))


def test_simulated_exponential():
    rates = simulate("exponential", "rate", np.random.default_rng(1).exponential(1 / 2, (3000, 50)))
    assert_mean(rates, 50 * 2 / 49)
    assert rates.mean() > 2 + 3 * stats.sem(rates)
    assert rates.std() == pytest.approx(2 / np.sqrt(50), rel=0.08)


def test_simulated_uniform():
    uppers = simulate("uniform", "upper", np.random.default_rng(2).uniform(0, 3, (3000, 50)))
    assert_mean(uppers, 3 * 50 / 51)
    assert stats.kstest(50 * (3 - uppers), stats.expon(scale=3).cdf).pvalue > 0.01


def test_simulated_normal_variance():
    variances = simulate("normal", "variance", np.random.default_rng(3).normal(0, 2, (3000, 50)))
    assert_mean(variances - 4, -4 / 50)
    errors, unbiased_errors = (variances - 4) ** 2, (variances * 50 / 49 - 4) ** 2
    assert_mean(errors, 99 * 16 / 50**2)
    assert_mean(unbiased_errors - errors, 2 * 16 / 49 - 99 * 16 / 50**2)
    assert errors.mean() < unbiased_errors.mean()


def test_the_profile_maximises_the_other_parameter_away():
    x = np.random.default_rng(0).gamma(2, 3, 80)
    fit = volfit.mle(x, "gamma")

    def profile(shape):
        return stats.gamma.logpdf(x, shape, scale=x.mean() / shape).sum()

    assert list(fit.profile("shape", [1, 3])) == pytest.approx([profile(1), profile(3)])
    cut = fit.loglik - stats.chi2.ppf(0.95, 1) / 2
    low = optimize.brentq(lambda shape: profile(shape) - cut, 0.1, fit.params["shape"])
    assert fit.interval().loc["shape", "low"] == pytest.approx(low)
    statistic = 2 * (fit.loglik - volfit.mle(x, "exponential").loglik)
    assert fit.test(shape=1).p_value == pytest.approx(stats.chi2.sf(statistic, 1))
    both = fit.test(shape=2, rate=0.3)
    restricted = stats.gamma.logpdf(x, 2, scale=1 / 0.3).sum()
    assert (both.df, both.statistic) == (2, pytest.approx(2 * (fit.loglik - restricted)))


def test_overdispersed_counts_are_flagged_and_the_sandwich_is_right():
    x = np.random.default_rng(0).negative_binomial(2, 0.2, 500)
    fit = volfit.mle(x, "poisson")
    assert [flag.code for flag in fit.flags] == ["overdispersed"]
    interval = fit.interval().loc["rate"]
    assert interval.high - interval.low == pytest.approx(2 * 1.959964 * x.std() / np.sqrt(500))
    assert fit.test(rate=interval.high).p_value == pytest.approx(0.05, abs=0.01)


def test_missing_values_are_left_out_and_later_edits_do_not_reach_the_fit():
    x = np.array([*WAITS, np.nan])
    assert [flag.code for flag in volfit.mle(x, "normal").flags] == ["missing"]
    assert volfit.mle(x, "normal").nobs == 5
    x = np.array(WAITS)
    fit = volfit.mle(x, "exponential")
    before = fit.std_errors("sandwich")
    x[0] = 99
    assert fit.std_errors("sandwich").equals(before)


@pytest.mark.parametrize(
    ("dist", "values"),
    [
        ("bernoulli", [0, 1, 2]),
        ("poisson", [0, 1, 1.5]),
        ("poisson", [0, 1, -1]),
        ("exponential", [1, 0, -1]),
        ("uniform", [1, 2, -1]),
        ("power", [0.1, 0.2, 1]),
        ("gamma", [1, np.nan, 0]),
        ("lognormal", [1, 2, 0]),
        ("weibull", [1, 2, -3]),
        ("normal", [1, 2, np.inf]),
        ("t", [1, 2, "three"]),
    ],
)
def test_a_bad_value_is_refused_by_its_row(dist, values):
    with pytest.raises(volfit.InputError, match="row 2,"):
        volfit.mle(values, dist)
    with pytest.raises(volfit.InputError, match="row 2024-01-03,"):
        volfit.mle(pd.Series(values, pd.date_range("2024-01-01", periods=3)), dist)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: volfit.mle([], "normal"), "no numbers"),
        (lambda: volfit.mle(3, "normal"), "one column"),
        (lambda: volfit.mle(np.ones((3, 2)), "normal"), "one column"),
        (lambda: volfit.mle([2, 2], "gamma"), "differ"),
        (lambda: volfit.mle([0, 0], "exponential"), "above 0"),
        (lambda: volfit.mle([1, 1e200], "normal"), "rescale"),
        (lambda: volfit.mle(WAITS, "gama"), "Did you mean 'gamma'"),
        (lambda: volfit.mle(WAITS, "gamma", components=2), "does not apply"),
        (lambda: volfit.mle(WAITS, "merton"), "at least 10"),
        (lambda: volfit.mle(WAITS, "normal_mixture", components=1), "components"),
        (lambda: volfit.mle(WAITS, "merton", max_variance_ratio=1), "above 1"),
        (lambda: volfit.mle(WAITS, "gamma").interval(95), "level"),
        (lambda: volfit.mle(WAITS, "gamma").interval(method="exact"), "no exact"),
        (lambda: volfit.mle(WAITS, "gamma").test(shape=-1), "range"),
        (lambda: volfit.mle(WAITS, "gamma").test(scale=1), "shape, rate"),
        (lambda: volfit.mle(WAITS, "gamma").std_errors("robust"), "sandwich"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(volfit.VolfitError, match=message):
        call()


def test_the_plots_draw_the_quantiles_and_the_profile():
    fit = volfit.mle(WAITS, "exponential")
    left, right = Figure().subplots(1, 2)
    fitted, sample = fit.plot_qq(left).lines[0].get_data()
    assert (left.get_xlabel(), left.get_ylabel()) == ("Fitted quantile", "Sample quantile")
    assert list(sample) == sorted(WAITS)
    assert fitted == pytest.approx(-0.7 * np.log([0.9, 0.7, 0.5, 0.3, 0.1]))
    rates, drops = fit.plot_profile(ax=right).lines[0].get_data()
    assert np.array(drops) == pytest.approx(5 * np.log(rates) - 3.5 * rates - fit.loglik)
    assert right.lines[1].get_ydata()[0] == pytest.approx(-1.9207, abs=1e-4)


@pytest.mark.parametrize(
    ("dist", "law"),
    [
        ("bernoulli", stats.bernoulli(0.4)),
        ("poisson", stats.poisson(2)),
        ("poisson", stats.poisson(40)),
        ("exponential", stats.expon()),
        ("normal", stats.norm()),
        ("uniform", stats.uniform(0, 5)),
        ("power", stats.powerlaw(3)),
        ("gamma", stats.gamma(3)),
        ("t", stats.t(3)),
        ("lognormal", stats.lognorm(1)),
        ("weibull", stats.weibull_min(2)),
    ],
)
def test_the_ranking_finds_the_true_distribution(dist, law):
    ranking = rank_distributions(law.rvs(2000, random_state=0))
    assert ranking.best.dist == ranking.table.index[0] == dist
    assert ranking.table.bic.is_monotonic_increasing


def test_the_ranking_compares_like_with_like():
    random = np.random.default_rng(0)
    assert list(rank_distributions(random.poisson(1, 300)).fits) == ["poisson"]
    assert "gamma" not in rank_distributions(random.normal(size=300)).fits
    named = rank_distributions(random.normal(size=300), ["gamma", "normal"], "aic")
    assert "outside the support" in named.left_out["gamma"]
    tied = rank_distributions(np.append(np.zeros(200), random.normal(size=200)))
    assert "collapses" in tied.left_out["t"]
    with pytest.raises(volfit.InputError, match="No distribution suits"):
        rank_distributions([-1.5, -1.5])


def test_one_value_where_several_are_taken_and_the_reverse():
    sample = [0.3, 0.9, 1.2, 0.4, 0.7]
    fit = volfit.mle(sample, "exponential")
    assert fit.profile("rate", 1).tolist() == pytest.approx([-3.5])
    with pytest.raises(volfit.SettingError, match="one number"):
        fit.exceedance([1, 2])
    with pytest.raises(volfit.SettingError, match="one of rate"):
        fit.test(self=1)
    assert len(volfit.rank_distributions(sample, np.array(["gamma", "normal"])).fits) == 2
