import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from volfit.errors import InputError
from volfit.portfolios import portfolio_risk
from volfit.portfolios.scenarios import common_residuals, portfolio_days
from volfit.risk import RiskSpec, generator, one_day_risk


def test_contributions_are_eulers_for_normal_pnl():
    covariance = np.array([[4, 1.5, -1.2], [1.5, 1, -0.5], [-1.2, -0.5, 0.6]])
    pnl = stats.qmc.MultivariateNormalQMC(np.zeros(3), covariance, rng=0).random(2**18).T
    result = portfolio_risk(RiskSpec(0.99, 0.975, horizon=10), pnl)
    shares = covariance.sum(axis=1) / np.sqrt(covariance.sum())
    assert result.var_contributions == pytest.approx(shares * stats.norm.ppf(0.99), abs=0.03)
    es = stats.norm.pdf(stats.norm.ppf(0.975)) / 0.025
    assert result.es_contributions == pytest.approx(shares * es, abs=0.03)
    assert result.total.var_error > 0


@given(
    st.sampled_from([0.6, 0.95, 0.99, 0.9999]),
    st.sampled_from(["fhs", "gpd", "parametric"]),
    st.integers(1, 6),
    st.integers(250, 1500),
)
def test_contributions_sum_to_the_total(level, method, positions, days):
    pnl = 1e6 * np.random.default_rng(days).standard_t(5, (positions, days))
    result = portfolio_risk(RiskSpec(level, method=method), pnl)
    assert result.var_contributions.sum() == pytest.approx(result.total.var, rel=1e-10)
    assert result.es_contributions.sum() == pytest.approx(result.total.es, rel=1e-10)


def test_one_position_has_its_own_risk_and_a_perfect_hedge_has_none():
    pnl = np.random.default_rng(1).standard_t(5, 1000)
    assert portfolio_risk(RiskSpec(), pnl[None]).total == one_day_risk(RiskSpec(), pnl)
    hedged = portfolio_risk(RiskSpec(), np.array([0.1 * pnl, 0.2 * pnl, -0.3 * pnl]))
    assert (hedged.total.var, hedged.var_contributions.sum()) == pytest.approx((0, 0), abs=1e-12)


def test_residuals_are_matched_by_date_and_resampled_together():
    dates = np.arange("2020-01-01", "2022-01-01", dtype="datetime64[D]")
    z = np.random.default_rng(2).normal(size=dates.size)
    series = {"a": (dates[::2], z[::2]), "b": (dates[10:].astype("datetime64[us]"), -z[10:])}
    shared, residuals = common_residuals(series)
    assert (shared == dates[10::2]).all()
    assert (residuals == [z[10::2], -z[10::2]]).all()
    days = portfolio_days(RiskSpec(horizon=5), shared.size, 4000, generator(0, "book"))
    assert days.shape == (4332, 5)
    assert set(days.flat) == set(range(shared.size))
    once = portfolio_days(RiskSpec(), shared.size, 4000, generator(0, "book"))
    assert once.tolist() == [[day] for day in range(shared.size)]


def test_too_little_common_history_is_refused():
    days = np.arange(500)
    with pytest.raises(InputError, match=r"share 40 dates.*new's"):
        common_residuals({"old": (days, days), "new": (days[-40:], days[-40:])})
    with pytest.raises(InputError, match="beyond what 500 days"):
        portfolio_days(RiskSpec(0.999, horizon=10), 500, 50_000, generator(0, "book"))
