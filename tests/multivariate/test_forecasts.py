from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import volfit
from benchmarks.multivariate import minimum_variance, stocks
from tests.multivariate.simulated import equal, simulate, unit
from volfit.multivariate.targets import pairwise, target
from volfit.options.multivariate import CORRELATIONS


def codes(joint):
    return [flag.code for flag in joint.flags]


@settings(max_examples=10)
@given(
    correlation=st.sampled_from(CORRELATIONS),
    size=st.sampled_from([2, 7, 59, 80]),
    strength=st.sampled_from([0.0, 0.6, 0.9999]),
    missing=st.sampled_from([0.0, 0.03]),
    horizon=st.sampled_from([1, 2, 500]),
)
def test_every_forecast_is_positive_definite(correlation, size, strength, missing, horizon):
    returns = simulate(equal(size, strength), 60, a=0.05, b=0.9, seed=size)
    returns = returns.mask(np.random.default_rng(0).random(returns.shape) < missing)
    matrix = (
        volfit.fit_multivariate(returns, correlation=correlation).covariance(horizon).to_numpy()
    )
    assert (matrix == matrix.T).all() and np.linalg.eigvalsh(unit(matrix))[0] > 1e-12


@pytest.mark.parametrize("model", [{"vol": "gjr", "dist": "t"}, {"mean": "arma", "ar": 1}])
def test_the_diagonal_is_each_series_own_forecast(fx, model):
    joint = volfit.fit_multivariate(fx[["USD", "GBP"]], **model)
    own = volfit.fit(fx["GBP"], **model).forecast(10)["cumulative_volatility"]
    for horizon in (1, 10):
        assert joint.covariance(horizon).at["GBP", "GBP"] == pytest.approx(own[horizon] ** 2)


def test_the_days_add_up_as_correlations_fade_into_the_target():
    joint = volfit.fit_multivariate(simulate(equal(2, 0.4), 1500, a=0.06, b=0.88))
    x, y = (fit.forecast(30)["volatility"].to_numpy() for fit in joint.margins.values())
    usual, next_day = pairwise(joint._margins.z)[0, 1], joint.correlation().iloc[0, 1]
    daily = usual + (next_day - usual) * joint.params.sum() ** np.arange(30)
    assert joint.covariance(30).iloc[0, 1] == pytest.approx(np.sum(daily * x * y))


def test_hedge_ratios_are_the_true_slopes():
    returns = pd.DataFrame(np.random.default_rng(0).standard_normal((4000, 3)), columns=[*"zyx"])
    returns["x"] = 2 * returns["z"] - 0.5 * returns["y"] + 0.3 * returns["x"]
    joint = volfit.fit_multivariate(returns, correlation="constant", fixed={"alpha": 0, "beta": 0})
    assert joint.hedge_ratios("x").to_dict() == pytest.approx({"z": 2, "y": -0.5}, abs=0.015)
    matrix = joint.covariance(5)
    assert joint.hedge_ratios("x", "z", 5)["z"] == pytest.approx(matrix.x.z / matrix.z.z)


def test_markets_that_close_half_a_day_apart_catch_up():
    rng = np.random.default_rng(0)
    halves, own = rng.standard_normal(8001), 0.5 * rng.standard_normal((2, 4000))
    early, late = halves[:-1].reshape(-1, 2).sum(axis=1), halves[1:].reshape(-1, 2).sum(axis=1)
    joint = volfit.fit_multivariate(
        {"east": early + own[0], "west": late + own[1]}, correlation="constant"
    )
    assert "lags" in codes(joint)
    for horizon in (1, 2, 10):
        truth = (2 * horizon - 1) / (2.25 * horizon)
        assert joint.correlation(horizon).iloc[0, 1] == pytest.approx(truth, abs=0.03)


def test_holidays_lose_no_date_and_no_correlation():
    prices = simulate(equal(3, 0.95), 2000).cumsum()
    prices = prices.mask(np.random.default_rng(0).random(prices.shape) < 0.06)
    returns = prices.apply(lambda own: own.dropna().diff())
    joint = volfit.fit_multivariate(returns, correlation="constant")
    assert joint.correlation_paths().index.equals(returns.dropna(how="all").index)
    assert joint.correlation().to_numpy() == pytest.approx(equal(3, 0.95), abs=0.012)
    assert codes(joint) == ["filled"]


def test_a_short_history_keeps_its_correlations_and_moves_no_others():
    truth = equal(4, 0.3)
    truth[0, 1] = truth[1, 0] = 0.95
    returns = simulate(truth, 2000)
    returns.iloc[:-100, 0] = np.nan
    joint, rest = (
        volfit.fit_multivariate(r, correlation="constant") for r in (returns, returns.iloc[:, 1:])
    )
    assert joint.nobs == 2000
    assert joint.correlation().iloc[0, 1] == pytest.approx(0.95, abs=0.03)
    assert joint.covariance().to_numpy()[1:, 1:] == pytest.approx(rest.covariance().to_numpy())


def test_one_jump_does_not_erase_a_correlation():
    returns = simulate(equal(2, 0.8), 2500)
    returns.iloc[1000, 0] = 200
    joint = volfit.fit_multivariate(returns, dist="t", correlation="constant")
    assert "jumps" in codes(joint) and joint.correlation().iloc[0, 1] > 0.7


@pytest.mark.parametrize("days", [30, 99, 100, 101, 300])
def test_shrinkage_finds_a_calm_portfolio_whatever_the_days(days):
    rng = np.random.default_rng(days)
    loadings = rng.normal([0.8, 0, 0], 0.3, (100, 3))
    truth = unit(loadings @ loadings.T + np.eye(100))
    z = rng.multivariate_normal(np.zeros(100), truth, days + 1)
    weights = np.linalg.solve(target(z, pairwise(z), days), np.ones(100))
    excess = weights @ truth @ weights / weights.sum() ** 2 * np.linalg.inv(truth).sum()
    assert excess < 1.6  # the sample matrix gives 1.5 at 300 days, and is singular from 100 down


def test_a_large_set_gets_the_blend_whose_risk_is_right_on_average():
    truth = equal(60, 0.3)
    returns = pd.DataFrame(np.random.default_rng(0).multivariate_normal(np.zeros(60), truth, 1500))
    joint = volfit.fit_multivariate(returns)
    assert joint.estimator.startswith("blend") and joint.likelihood == "composite"
    assert joint.covariance(5).to_numpy().mean() == pytest.approx(5 * truth.mean(), rel=0.1)
    assert np.diag(joint.covariance()).mean() == pytest.approx(1, rel=0.05)


def test_an_unrelated_series_keeps_its_volatility_when_the_rest_crash():
    rng = np.random.default_rng(0)
    returns = pd.DataFrame(rng.multivariate_normal(np.zeros(40), equal(40, 0.4), 1500))
    returns.iloc[-25:] *= 4
    returns["bond"] = rng.normal(size=1500)
    joint = volfit.fit_multivariate(returns)
    own = pd.Series({name: fit.next_volatility for name, fit in joint.margins.items()})
    ratios = np.sqrt(np.diag(joint.covariance())) / own
    assert joint.estimator.startswith("blend") and own[0] > 2
    assert joint.covariance().at["bond", "bond"] ** 0.5 == pytest.approx(1, abs=0.1)
    assert ratios.between(1 / 1.2, 1.2).all()


def test_near_twins_are_named():
    returns = pd.read_csv(Path(__file__).parent / "near_twins.csv", index_col=0, parse_dates=True)
    joint = volfit.fit_multivariate(returns)
    (flag,) = (flag for flag in joint.flags if flag.code == "near_twins")
    assert "'TWIN' is nearly the same as 'FUND'" in flag.message and "BOND" not in flag.message
    assert joint.hedge_ratios("BOND").sum() == pytest.approx(-0.4, abs=0.05)
    assert "near_twins" not in codes(volfit.fit_multivariate(returns[["FUND", "BOND"]]))


def test_the_blend_is_calmer_than_the_sample_matrix_on_real_stocks(reference_data):
    found = minimum_variance(stocks().iloc[-1260 - 4 * 21 :, ::4], ("blend",))
    assert found["blend"] < found["sample"]
