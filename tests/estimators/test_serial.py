"""Errors and tests on dated samples that are not independent, against simulated truth."""

import numpy as np
import pandas as pd
import pytest

import volfit
from volfit.estimators.files import read_sample
from volfit.ingest import ReadOptions

DAYS = pd.bdate_range("2010", periods=2500)


@pytest.fixture(scope="module")
def clustered():
    """GARCH returns with a variance of 1."""
    shocks = np.random.default_rng(0).standard_t(8, (DAYS.size, 200)) * np.sqrt(0.75)
    variance = np.ones_like(shocks)
    for day in range(1, DAYS.size):
        variance[day] = 0.03 + (0.08 * shocks[day - 1] ** 2 + 0.89) * variance[day - 1]
    return pd.DataFrame(shocks * np.sqrt(variance), DAYS)


def test_intervals_and_tests_allow_for_clustered_volatility(clustered):
    fits = [volfit.mle(clustered[name], "normal") for name in clustered]

    def coverage(**how):
        low, high = np.array([fit.interval(**how).loc["variance"] for fit in fits]).T
        return np.mean((low < 1) & (high > 1))

    assert coverage() > 0.85 and coverage(method="exact") < 0.4
    assert np.mean([fit.test(variance=1).p_value < 0.05 for fit in fits]) < 0.12
    assert "Errors: serial" in fits[0].summary()


def test_the_rows_may_come_in_any_order_and_moments_agree(clustered):
    errors = volfit.mle(clustered[0], "normal").std_errors()
    shuffled = clustered[0].sample(frac=1, random_state=0)
    for estimator in (volfit.mle, volfit.mom):
        assert estimator(shuffled, "normal").std_errors().tolist() == pytest.approx(errors.tolist())


def test_independent_and_undated_samples_keep_the_textbook_errors(clustered):
    independent = pd.Series(np.random.default_rng(0).permutation(clustered[0]), DAYS)
    for sample in (independent, clustered[0].to_numpy()):
        assert volfit.mle(sample, "t").errors == "observed"


def test_a_file_with_dates_is_a_dated_sample(clustered, tmp_path):
    clustered[0].rename("x").rename_axis("date").to_csv(file := tmp_path / "x.csv")
    sample, _ = read_sample(str(file), ReadOptions(), [])
    assert volfit.mle(sample, "normal").errors == "serial"
    file.write_text("date,x\n01/02/2020,1\n02/02/2020,2\n")  # day first or month first
    assert read_sample(str(file), ReadOptions(), [])[0].tolist() == [1, 2]
