import numpy as np
import pandas as pd
import pytest
from scipy import stats

import volfit
from tests.multivariate import simulated


@pytest.fixture(scope="module")
def returns():
    return simulated.simulate(simulated.equal(3, 0.5), 1500, 0.08, 0.85, 0.06, nu=6)


@pytest.fixture(scope="module")
def joint(returns):
    """Out of alphabetical order, and each with its own model."""
    models = {
        "s002": {"vol": "gjr", "dist": "t", "regimes": 2},
        "s000": {"dist": "skewt", "fixed": {"skew": -0.4}},
        "s001": {"vol": "gas"},
    }
    return volfit.fit_multivariate({n: volfit.fit(returns[n], m) for n, m in models.items()})


@pytest.mark.parametrize("copula", ["normal", "t"])
def test_each_series_keeps_its_own_distribution(joint, copula):
    paths = joint.simulate(3, 10_000, copula=copula)
    assert paths.series == ["s002", "s000", "s001"] and paths.returns.shape == (10_000, 3, 3)
    for name, fit in joint.margins.items():
        alone, own = fit.simulate(3, 40_000), paths[name]
        assert own.volatility[:, 0] == pytest.approx(fit.next_volatility)
        for days in (1, 3):
            sums = (each.returns[:, :days].sum(axis=1) for each in (own, alone))
            assert stats.ks_2samp(*sums).pvalue > 0.001


def test_the_copula_has_the_forecast_correlation_and_its_own_joint_tail(joint):
    rho = joint.correlation().iat[0, 1]
    for options, law, edge in (
        ({"copula": "normal"}, stats.multivariate_normal, stats.norm.ppf(0.02)),
        ({"nu": 3}, lambda *shape: stats.multivariate_t(*shape, 3, seed=0), stats.t.ppf(0.02, 3)),
    ):
        a, b, _ = joint.simulate(1, 100_000, **options).returns[:, 0].T
        assert np.sin(np.pi / 2 * stats.kendalltau(a, b).statistic) == pytest.approx(rho, abs=0.01)
        both = np.mean((a < np.quantile(a, 0.02)) & (b < np.quantile(b, 0.02)))
        expected = law([0, 0], simulated.equal(2, rho)).cdf([edge, edge])
        assert both == pytest.approx(expected, abs=3 * np.sqrt(expected / 100_000))


@pytest.mark.parametrize("correlation", ["dcc", "cdcc", "adcc", "ewma", "constant", "blend"])
def test_a_paths_correlations_follow_its_own_shocks(returns, correlation):
    """Whitened by the model's recursion, run outright on each path, the shocks are independent."""
    joint = volfit.fit_multivariate(returns, correlation=correlation, mean="zero")
    paths = joint.simulate(25, 8000)
    recursion, dynamics = joint._recursion, joint._forecasts.dynamics
    (a, g, b), intercept = dynamics.weights, recursion.intercept(dynamics)
    q = recursion.next_q(dynamics)
    if correlation == "blend":
        q, intercept, a, b = joint.correlation().to_numpy(), 0, 0, 1
    np.testing.assert_allclose(simulated.unit(q), joint.correlation())
    white = []
    for z in (paths.returns / paths.volatility).swapaxes(0, 1)[..., None]:
        white.append(np.linalg.solve(np.linalg.cholesky(simulated.unit(q)), z)[..., 0])
        x = z * np.sqrt(np.diagonal(q, 0, -2, -1))[..., None] if correlation == "cdcc" else z
        q = intercept + a * x * x.mT + g * np.minimum(x, 0) * np.minimum(x, 0).mT + b * q
    np.testing.assert_allclose(np.cov(np.concatenate(white).T), np.eye(3), atol=0.012)


def test_a_series_own_event_is_its_alone(returns):
    dates = [*returns.index[30::60], returns.index[-1] + pd.offsets.BDay()]
    jumpy = returns.copy()
    jumpy.loc[dates[:-1], "s000"] += 6 * np.random.default_rng(0).standard_normal(len(dates) - 1)
    events = pd.DataFrame({"date": dates, "series": "s000", "event": "earnings", "time": "pre"})
    joint = volfit.fit_multivariate(volfit.fit_panel(jumpy, events=events))
    found = np.cov(joint.simulate(1, 100_000).returns[:, 0].T)
    assert joint.correlation().iat[0, 1] < 0.3
    np.testing.assert_allclose(simulated.unit(found), joint.correlation(), atol=0.01)
    np.testing.assert_allclose(found.diagonal(), np.diag(joint.covariance()), rtol=0.02)


def test_the_seed_alone_decides_the_paths(returns):
    joint, turned = (volfit.fit_multivariate(own) for own in (returns, returns.iloc[:, ::-1]))
    opened = volfit.MultivariateFit.from_json(joint.to_json())
    for other in (turned, opened):
        np.testing.assert_allclose(
            other.simulate()["s000"].returns, joint.simulate()["s000"].returns
        )
    assert not np.allclose(joint.simulate(seed=1).returns, joint.simulate(seed=2).returns)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"copula": "t"}, "needs a nu"),
        ({"copula": "clayton"}, "copula"),
        ({"nu": 2}, "above 2"),
        ({"copula": "normal", "nu": 5}, "for the t copula"),
        ({"paths": 0}, "paths"),
        ({"paths": 10**6, "horizon": 100}, "over the limit"),
    ],
)
def test_a_bad_request_is_refused(returns, options, words):
    with pytest.raises(volfit.SettingError, match=words):
        volfit.fit_multivariate(returns).simulate(**options)
