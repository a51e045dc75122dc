import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.signal import lfilter

import volfit


def test_gamma_worked_value():
    assert list(volfit.mom([0, 0, 6], "gamma").params) == pytest.approx([0.5, 0.25])


def test_t_worked_value():
    assert volfit.mom([-np.sqrt(3), np.sqrt(3)], "t").params["nu"] == pytest.approx(3)
    with pytest.raises(volfit.InputError, match="variance above 1"):
        volfit.mom([-1, 1], "t")


def test_symmetric_mixture():
    assert volfit.mom([1, 3], "symmetric_mixture").params["mu"] == pytest.approx(2)
    narrow = volfit.mom([-0.5, 0.5], "symmetric_mixture")
    assert (narrow.params["mu"], narrow.flags[0].code) == (0, "on_bound")


def test_the_uniform_is_flagged_below_its_maximum():
    assert volfit.mom([1, 2, 3], "uniform").flags == ()
    fit = volfit.mom([1, 1, 10], "uniform")
    assert (fit.params["upper"], fit.flags[0].code) == (8, "below_maximum")


def test_the_uniforms_moment_estimate_has_34_times_the_variance():
    draws = np.random.default_rng(0).uniform(0, 1, (3000, 100))
    moments = np.array([volfit.mom(x, "uniform").params["upper"] for x in draws])
    corrected = np.array([volfit.mle(x, "uniform").unbiased["upper"] for x in draws])
    # Three standard errors of the simulated ratio: its kurtoses are 3 and 9.
    noise = 3 * np.sqrt((2 + 8) / 3000)
    assert moments.var() / corrected.var() == pytest.approx(34, rel=noise)
    assert moments.std() / corrected.std() == pytest.approx(5.83, rel=noise / 2)


@pytest.mark.parametrize(
    ("dist", "law", "truth"),
    [
        ("bernoulli", stats.bernoulli(0.3), [0.3]),
        ("poisson", stats.poisson(3), [3]),
        ("exponential", stats.expon(scale=2), [0.5]),
        ("normal", stats.norm(1, 2), [1, 4]),
        ("uniform", stats.uniform(0, 3), [3]),
        ("power", stats.powerlaw(2), [2]),
        ("gamma", stats.gamma(3, scale=2), [3, 0.5]),
        ("lognormal", stats.lognorm(0.3, scale=np.e), [1, 0.3]),
        ("symmetric_mixture", stats.norm(2), [2]),
        ("t", stats.t(8), [8]),
    ],
)
def test_moment_estimates_scatter_about_the_truth_by_their_errors(dist, law, truth):
    fits = [volfit.mom(x, dist) for x in law.rvs((150, 5000), random_state=0)]
    z = np.array([(fit.params - truth) / fit.std_errors() for fit in fits])
    assert np.abs(z.mean(axis=0)).max() < 0.3
    assert z.std(axis=0) == pytest.approx(1, abs=0.2)


def test_longley_to_nine_digits(reference_data, published):
    case = published["nist_longley"]
    data = pd.read_csv(reference_data / case["data"])
    fit = volfit.ols(data["y"], data.drop(columns="y"))
    ours = [
        *fit.params,
        *fit.std_errors(),
        fit.residual_sd,
        fit.r_squared,
        fit.rss,
        fit.f_statistic,
    ]
    scalars = [case[name] for name in ("residual_sd", "r_squared", "rss", "f")]
    assert ours == pytest.approx([*case["coef"], *case["se"], *scalars], rel=1e-10, abs=0)
    assert fit.variance == pytest.approx(case["rss"] / 16, rel=1e-10)


@pytest.fixture
def data():
    random = np.random.default_rng(0)
    x = random.normal(5, 1, (200, 2))
    return 1 + x @ [2, 0.1] + random.normal(size=200) * x[:, 0], x


def test_least_squares_agrees_with_statsmodels(data):
    from statsmodels.regression.linear_model import OLS

    y, x = data
    design = np.column_stack([np.ones(200), x])
    fit, model = volfit.ols(y, x), OLS(y, design)
    theirs = model.fit()
    assert list(fit.params.index) == ["const", "x1", "x2"]
    assert fit.params.to_numpy() == pytest.approx(theirs.params)
    assert fit.interval(0.9).to_numpy() == pytest.approx(theirs.conf_int(0.1))
    assert (fit.loglik, fit.aic) == pytest.approx((theirs.llf, theirs.aic + 2))
    errors = {
        "observed": theirs.bse * np.sqrt(197 / 200),
        "sandwich": theirs.HC0_se,
        "newey_west": model.fit(cov_type="HAC", cov_kwds={"maxlags": 7}).bse,
    }
    for kind, expected in errors.items():
        assert fit.std_errors(kind).to_numpy() == pytest.approx(expected)
    statistic, p_value, _ = theirs.compare_lr_test(OLS(y, x[:, :1]).fit())
    test = fit.test(const=0, x2=0)
    assert (test.statistic, test.p_value) == pytest.approx((statistic, p_value))
    total = fit.derive(lambda p: p["x1"] + p["x2"])
    assert total.std_error == pytest.approx(theirs.t_test([0, 1, 1]).sd.item())
    end = fit.interval(method="profile").loc["x1", "high"]
    assert fit.test(x1=end).p_value == pytest.approx(0.05)


def test_incomplete_rows_are_left_out(data):
    y, x = data
    y[0] = x[1, 1] = np.nan
    fit = volfit.ols(y, x)
    assert fit.params.equals(volfit.ols(y[2:], x[2:]).params)
    assert fit.flags[0].code == "missing"


def test_an_exact_line():
    fit = volfit.ols([1, 3, 5, 7], [0, 1, 2, 3])
    assert list(fit.params) == pytest.approx([1, 2])
    assert "R-squared 1," in fit.summary()


@pytest.mark.parametrize(
    ("y", "x", "message"),
    [
        ([1, 2, 4], [1, 2], "same number of rows"),
        ([1, 2], [1, 2], "more than 2"),
        ([1, 2, 4], [1, 1, 1], "adds the constant"),
        ([1, 2, 4, 3], [[1, 2], [2, 4], [3, 6], [4, 8]], "x2 is a linear function"),
        ([1, 2, 4], [1, "a", 2], "row 1"),
        (pd.Series([1, 2, 4]), pd.Series([1, 2, 3], [2, 1, 0]), "labels"),
        ([1, 2, 4], 3, "table of numbers"),
    ],
)
def test_refusals(y, x, message):
    with pytest.raises(volfit.InputError, match=message):
        volfit.ols(y, x)


def autocorrelated(rng, days=500):
    y, x = lfilter([1], [1, -0.8], rng.normal(size=(2, days)))
    return pd.DataFrame({"y": y, "x": x}, pd.bdate_range("2020-01-01", periods=days))


def test_dated_rows_get_errors_that_allow_for_autocorrelation():
    rng, covered = np.random.default_rng(0), []
    for _ in range(200):
        data = autocorrelated(rng)
        dated, plain = volfit.ols(data.y, data.x), volfit.ols(*data.to_numpy().T)
        ends = dated.interval()
        covered.append([*(ends.low * ends.high < 0), plain.test(x1=0).p_value > 0.05])
    constant, slope, classical = np.mean(covered, axis=0)
    assert min(constant, slope) > 0.9 > 0.75 > classical
    assert dated.test(x=0).p_value == pytest.approx(dated.table().p_value["x"])
    assert dated.std_errors("classical").tolist() == plain.std_errors().tolist()
    shuffled = data.sample(frac=1, random_state=0)
    np.testing.assert_allclose(volfit.ols(shuffled.y, shuffled.x).std_errors(), dated.std_errors())


def test_without_dates_the_errors_allow_for_residuals_that_grow_with_x():
    x, noise = np.random.default_rng(0).standard_t(6, (2, 200, 500))
    lines = [volfit.ols(2 * a + a * b, a) for a, b in zip(x, noise, strict=True)]

    def coverage(kind):
        low, high = np.array([line.interval(kind=kind).loc["x1"] for line in lines]).T
        return np.mean((low < 2) & (high > 2))

    assert coverage(None) > 0.9 > 0.75 > coverage("classical")
    assert sum(volfit.ols(b, a).is_robust for a, b in zip(x, noise, strict=True)) <= 2
