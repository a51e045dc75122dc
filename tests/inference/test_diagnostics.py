import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats
from scipy.special import digamma, ndtr, stdtr
from statsmodels.regression.linear_model import OLS
from statsmodels.stats.diagnostic import acorr_ljungbox, het_arch

from volfit.errors import InputError
from volfit.inference.diagnostics import diagnose, nyblom_p_value

NOISE = np.random.default_rng(0).normal(size=2000)


def normal_scores(z):
    return np.array([z, z * z - 1])


def diagnose_normal_fit(sample, **options):
    z = (sample - sample.mean()) / sample.std()
    return diagnose(z, normal_scores(z), ndtr(z), ["mu", "omega"], **options)


def test_the_autocorrelation_tests_are_statsmodels():
    table = diagnose_normal_fit(NOISE, arma_terms=2)[["statistic", "p_value"]]
    z = stats.zscore(NOISE)
    for test, expected in {
        "ljung_box": acorr_ljungbox(z, [10], model_df=2).iloc[0],
        "ljung_box_squares": acorr_ljungbox(z * z, [10]).iloc[0],
        "arch_lm": het_arch(z, 5, result_object=True)[:2],
    }.items():
        assert list(table.loc[test]) == pytest.approx(list(expected))


def test_sign_bias_and_nyblom_are_the_textbook_statistics():
    table, z = diagnose_normal_fit(NOISE), stats.zscore(NOISE)
    last, fell = z[:-1], z[:-1] < 0
    design = np.column_stack([np.ones(last.size), fell, fell * last, ~fell * last])
    statistic = last.size * OLS(z[1:] ** 2, design).fit().rsquared
    assert table.statistic["sign_bias"] == pytest.approx(statistic)
    assert table.p_value["sign_bias"] == pytest.approx(stats.chi2.sf(statistic, 3))
    scores = normal_scores(z)
    sums = scores.cumsum(axis=1)
    statistic = np.trace(np.linalg.solve(scores @ scores.T, sums @ sums.T)) / z.size
    assert table.statistic["nyblom"] == pytest.approx(statistic)


def test_nyblom_p_values_match_the_known_limits():
    for statistic, p_value in [(0.34730, 0.10), (0.46136, 0.05), (0.74346, 0.01)]:
        assert nyblom_p_value(statistic, 1) == pytest.approx(p_value, rel=1e-4)  # Cramér-von Mises
    for statistic in (0.05, 0.3, 1.0, 3.0, 6.9, 50.0):  # two bridges give Kolmogorov's law
        expected = stats.kstwobign.sf(np.pi * np.sqrt(statistic) / 2)
        assert nyblom_p_value(statistic, 2) == pytest.approx(expected, abs=1e-10)


@pytest.mark.parametrize("parameters", [1, 5, 12, 40])
def test_nyblom_limit_has_the_right_mean_and_variance(parameters):
    grid = np.linspace(0, 5 + parameters / 3, 801)
    tail = np.array([nyblom_p_value(x, parameters) for x in grid])
    mean = integrate.simpson(tail, x=grid)
    variance = integrate.simpson(2 * grid * tail, x=grid) - mean**2
    assert (mean, variance) == pytest.approx((parameters / 6, parameters / 45), rel=1e-3)


def test_every_size_is_near_five_percent():
    samples = np.random.default_rng(1).normal(size=(1200, 1000))
    rates = pd.concat(
        [diagnose_normal_fit(s).p_value.dropna() < 0.05 for s in samples], axis=1
    ).mean(axis=1)
    assert rates.between(0.03, 0.07).all(), rates


def test_goodness_of_fit_keeps_its_size_for_a_t_whose_scores_do_not_sum_to_zero():
    p_values = []
    for x in np.random.default_rng(2).standard_t(6, (1000, 1000)):
        weighted = 7 * x / (6 + x * x)
        by_nu = digamma(3.5) - digamma(3) - np.log1p(x * x / 6) + (weighted * x - 1) / 6
        scores = np.array([weighted, weighted * x - 1, by_nu])
        p_values.append(diagnose(x, scores, stdtr(6, x)).p_value["goodness_of_fit"])
    assert 0.03 < np.mean(np.array(p_values) < 0.05) < 0.07


LAST = np.roll(NOISE, 1)


@pytest.mark.parametrize(
    ("sample", "test", "reading"),
    [
        (NOISE + 0.2 * LAST, "ljung_box", "AR or MA"),
        (NOISE * np.sqrt(1 + 0.3 * LAST**2), "ljung_box_squares", "still cluster"),
        (NOISE * np.sqrt(1 + 0.3 * LAST**2), "arch_lm", "still predict"),
        (NOISE * (1 + np.minimum(LAST, 0) ** 2), "sign_bias", "understated after large falls"),
        (NOISE * (1 + np.maximum(LAST, 0) ** 2), "sign_bias", "understated after large rises"),
        (NOISE * np.where(LAST < 0, 0.7, 1), "sign_bias", "overstated after falls"),
        (NOISE * np.linspace(1, 1.5, 2000), "nyblom", "omega most of all"),
        (NOISE + np.linspace(0, 0.5, 2000), "nyblom", "mu most of all"),
        (stats.t.ppf(ndtr(NOISE), 6), "goodness_of_fit", "does not fit"),
        (NOISE - 0.08 * NOISE**2, "goodness_of_fit", "does not fit"),
    ],
)
def test_each_fault_is_found_and_read(sample, test, reading):
    row = diagnose_normal_fit(sample).loc[test]
    assert row.p_value < 0.01
    assert reading in row.reading


def test_the_scale_of_scores_and_redundant_scores_change_nothing():
    scores = normal_scores(NOISE)
    padded = np.array([1e-9 * scores[0], 1e9 * scores[1], scores.sum(axis=0), 0 * NOISE])
    plain, ours = (diagnose(NOISE, s, ndtr(NOISE)).p_value for s in (scores, padded))
    assert list(ours) == pytest.approx(list(plain), nan_ok=True)


def test_with_nothing_estimated_only_nyblom_is_withheld():
    table = diagnose(NOISE, np.empty((0, NOISE.size)), ndtr(NOISE))
    assert list(table.index[table.p_value.isna()]) == ["nyblom", "kurtosis", "tail_index"]


@pytest.mark.parametrize("z", [NOISE[:20], np.append(NOISE, np.nan), np.sign(NOISE)])
def test_unusable_residuals_are_refused(z):
    with pytest.raises(InputError):
        diagnose(z, normal_scores(z), ndtr(z))


def test_the_kurtosis_is_scipys_and_the_tail_index_a_paretos():
    rng = np.random.default_rng(0)
    sample = stats.pareto.rvs(3, size=100_000, random_state=rng) * rng.choice([-1, 1], 100_000)
    table = diagnose_normal_fit(sample)
    assert table.statistic["kurtosis"] == pytest.approx(stats.kurtosis(sample, fisher=False))
    assert table.statistic["tail_index"] == pytest.approx(3, abs=0.35)
    assert "infinite" in table.reading["tail_index"]
    assert "infinite" not in diagnose_normal_fit(NOISE).reading["tail_index"]
