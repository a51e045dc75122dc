from dataclasses import astuple

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from volfit.errors import InputError
from volfit.risk import ParetoTail, fit_pareto_tail
from volfit.risk.pareto import fit_pareto_tails


def assert_matches_scipy(losses):
    tail = fit_pareto_tail(losses)
    excesses = losses[losses > tail.threshold] - tail.threshold
    shape, _, scale = stats.genpareto.fit(excesses, floc=0)
    assert (tail.shape, tail.scale) == pytest.approx((shape, scale), rel=1e-3, abs=2e-4)
    ours = stats.genpareto.logpdf(excesses, tail.shape, scale=tail.scale).sum()
    assert ours >= stats.genpareto.logpdf(excesses, shape, scale=scale).sum() - 1e-9


@pytest.mark.parametrize("shape", [-0.3, 0.0, 0.2, 0.6])
def test_the_fit_is_scipys(shape):
    assert_matches_scipy(stats.genpareto.rvs(shape, size=3000, random_state=1))


def test_the_fit_is_scipys_on_the_danish_fire_losses(reference_data):
    assert_matches_scipy(pd.read_csv(reference_data / "benchmarks/danish_fire.csv").loss.to_numpy())


@pytest.mark.parametrize("shape", [-0.3, 0.0, 1e-3, 0.4])
def test_where_newton_stalls_the_search_finds_the_same_tail(shape, monkeypatch):
    losses = stats.genpareto(shape).ppf((np.arange(3000) + 0.5) / 3000)
    quick = fit_pareto_tail(losses)
    monkeypatch.setattr("volfit.risk.pareto._profile_peaks", lambda *_: np.full((2, 1), np.nan))
    assert_matches_scipy(losses)
    assert fit_pareto_tail(losses).shape == pytest.approx(quick.shape, abs=1e-6)


@pytest.mark.parametrize("shape", [-0.2, 0.0, 0.3])
def test_quantile_tail_mean_and_draws(shape):
    tail, exact = ParetoTail(1.5, 0.1, shape, 0.6), stats.genpareto(shape, 1.5, 0.6)
    assert tail.loss(0.001) == pytest.approx(exact.isf(0.01))
    assert tail.mean_beyond(0.001) == pytest.approx(exact.expect(lb=exact.isf(0.01)) / 0.01)
    assert stats.kstest(tail.draw(5000, np.random.default_rng(0)), exact.cdf).pvalue > 0.01


@pytest.mark.parametrize("unit", [1e-8, 1e8])
def test_the_unit_does_not_matter(unit):
    losses = np.random.default_rng(2).standard_t(4, 1000)
    assert fit_pareto_tail(unit * losses).shape == pytest.approx(fit_pareto_tail(losses).shape)


@pytest.mark.parametrize("size", [50, 250, 1000])
def test_small_and_light_tailed_samples_converge(size):
    rng = np.random.default_rng(size)
    for losses in [*rng.normal(size=(30, size)), *rng.random((10, size))]:
        tail = fit_pareto_tail(losses)
        assert tail.loss(1e-12) > losses.max()


@pytest.mark.parametrize(
    ("losses", "cause"),
    [
        (np.arange(30.0), "50 days"),
        (np.append(np.zeros(500), [1, 2, 3]), "equal"),
        (stats.genpareto.rvs(1.5, size=2000, random_state=0), "too heavy"),
    ],
)
def test_a_tail_that_cannot_be_fitted_says_why(losses, cause):
    with pytest.raises(InputError, match=cause):
        fit_pareto_tail(losses)


@pytest.mark.parametrize("lightest_shape", [-0.5, 0.0])
@pytest.mark.parametrize("size", [60, 1000])
def test_many_tails_at_once_are_the_single_fits(size, lightest_shape):
    rng = np.random.default_rng(size)
    rows = np.concatenate(
        [
            rng.standard_t(4, (25, size)),
            rng.normal(size=(25, size)).round(2),
            rng.random((3, size)),
            rng.pareto(0.6, (3, size)),
            np.zeros((1, size)),
        ]
    )
    many = np.transpose(astuple(fit_pareto_tails(rows, lightest_shape)))
    for row, ours in zip(rows, many, strict=True):
        try:
            expected = astuple(fit_pareto_tail(row, lightest_shape))
        except InputError:
            expected = (np.nan,) * 4
        assert ours == pytest.approx(expected, rel=1e-4, abs=1e-4, nan_ok=True)


@pytest.mark.parametrize("shape", [-0.2, 0.0, 0.3])
def test_the_chance_beyond_a_loss_is_scipys(shape):
    losses = np.array([1.5, 2, 4, 9])
    expected = 0.1 * stats.genpareto.sf(losses, shape, 1.5, 0.6)
    assert ParetoTail(1.5, 0.1, shape, 0.6).chance_beyond(losses) == pytest.approx(expected)
