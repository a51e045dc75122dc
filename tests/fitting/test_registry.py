"""What every registered model and distribution must satisfy."""

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats

import volfit
from tests.models.kinds import SINGLE
from volfit.distributions import DISTRIBUTIONS
from volfit.fitting.search.starts import moment_starts
from volfit.fitting.specification.batch import prepare
from volfit.fitting.specification.sample import checked_sample, specify
from volfit.models import MODELS
from volfit.parameters import Theta

PAIRS = [
    {"vol": vol, "dist": dist} for vol in SINGLE for dist in MODELS[vol].dists or DISTRIBUTIONS
]
EXTRAS = [
    {"vol": "gjr", "dist": "t", "p": 2, "o": 3, "q": 2},
    {"vol": "aparch", "p": 2, "o": 1, "presample": "sample"},
    {"vol": "egarch", "p": 2, "q": 2, "mean": "arma", "ar": 2, "ma": 1, "presample": "sample"},
    {"vol": "ngarch", "mean": "zero", "in_mean": "variance", "presample": "sample"},
    {"vol": "tarch", "dist": "t", "in_mean": "volatility", "fixed": {"omega": 0.02}},
    {"vol": "gjr", "dist": "skewt", "variance_targeting": True},
    {"vol": "ewma", "decay": "estimate"},
    {"vol": "figarch", "truncation": 40, "in_mean": "volatility", "presample": "sample"},
    {"vol": "midas", "o": 1, "lags": 7, "variance_targeting": True},
    {"vol": "egarch", "p": 5, "q": 6, "mean": "arma", "ma": 5, "presample": "sample"},
    {"vol": "gjr", "dist": "t", "regimes": 2, "presample": "stationary"},
    {"vol": "egarch", "regimes": 2, "in_mean": "volatility"},
    {"vol": "gas", "dist": "skewt", "presample": "stationary"},
    {"vol": "arch", "regimes": 3, "mean": "zero"},
]
SHAPES = {
    "normal": {},
    "t": {"nu": 7.0},
    "skewt": {"nu": 7.0, "skew": -0.2},
    "ged": {"nu": 1.4},
    "jsu": {"nu": 1.8, "skew": -0.4},
}
TRUTHS = {
    "arch": {"omega": 0.6, "alpha": 0.4},
    "garch": {"omega": 0.05, "alpha": 0.1, "beta": 0.85},
    "gjr": {"omega": 0.05, "alpha": 0.05, "gamma": 0.1, "beta": 0.84},
    "tarch": {"omega": 0.05, "alpha": 0.05, "gamma": 0.1, "beta": 0.87},
    "egarch": {"omega": 0.01, "alpha": 0.2, "gamma": -0.1, "beta": 0.95},
    "aparch": {"omega": 0.05, "alpha": 0.1, "gamma": 0.4, "beta": 0.85, "delta": 1.5},
    "ngarch": {"omega": 0.05, "alpha": 0.08, "gamma": 0.7, "beta": 0.83},
    "gas": {"omega": 0.01, "alpha": 0.1, "gamma": 0.04, "beta": 0.96},
    "garchmidas": {"alpha": 0.05, "gamma": 0.1, "beta": 0.7, "omega": 0.2, "theta": 0.75, "w2": 4},
    "igarch": {"omega": 0.02, "alpha": 0.1},
    "ewma": {"decay": 0.98},
    "cgarch": {"omega": 0.01, "alpha": 0.15, "beta": 0.6, "rho": 0.99, "phi": 0.04},
    "figarch": {"omega": 0.05, "phi": 0.15, "d": 0.45, "beta": 0.45},
    "harch": {"omega": 0.2, "alpha": 0.1, "alpha5": 0.3, "alpha22": 0.4},
    "midas": {"omega": 0.2, "alpha": 0.8, "theta": 0.4},
    "riskmetrics2006": {},
    "trend": {"omega": 0.1, "ratio": 1.05, "gamma": 0.3},
    "mf2": {
        "alpha": 0.05,
        "gamma": 0.15,
        "beta": 0.7,
        "omega": 0.02,
        "lambda1": 0.1,
        "lambda2": 0.88,
    },
}
# Behind a mean of 63 days, 4,000 days cannot tell mf2's two lambdas apart.
ESTIMABLE = {"ewma": {"decay": "estimate"}, "mf2": {"lags": 10}}
HELD = {"trend": {"omega": 0.1}}  # which would otherwise follow the sample's deviation


def named(settings):
    return "-".join(map(str, settings.values()))


@pytest.mark.parametrize("settings", PAIRS + EXTRAS, ids=named)
def test_derivatives_agree_with_finite_differences(sp500, settings):
    specification = specify(volfit.Model(**settings))
    engine = specification.engine
    batch = prepare(specification, checked_sample(sp500[-400:], specification).columns[None])
    random = np.random.default_rng(0)
    x = moment_starts(batch)[0] * 0.97 + random.uniform(0.005, 0.01, engine.size)
    multipliers = random.uniform(1, 2, len(engine.constraints))

    def at(x):
        inputs = np.concatenate([x, multipliers, batch.constants[0]])
        return engine.point(x, engine.likelihood(inputs[None], batch.data)[0][0])

    def slope(read):
        steps = 1e-7 * np.eye(engine.size)
        return np.array([(read(at(x + step)) - read(at(x - step))) / 2e-7 for step in steps])

    point = at(x)
    assert np.isfinite(point.value)
    np.testing.assert_allclose(point.gradient, slope(lambda p: p.value), rtol=1e-5, atol=1e-3)
    np.testing.assert_allclose(point.normals, slope(lambda p: p.slack).T, rtol=1e-5, atol=1e-6)
    curvature = slope(lambda p: p.gradient + multipliers @ p.normals)
    np.testing.assert_allclose(point.hessian, curvature, rtol=1e-5, atol=1e-3)
    scores = engine.describe(batch.inputs(x[None]), batch.data)[2][0]
    np.testing.assert_allclose(scores.sum(axis=1), point.gradient, rtol=1e-9, atol=1e-8)


@pytest.mark.parametrize("settings", PAIRS, ids=named)
def test_a_fit_recovers_what_was_simulated(sp500, settings):
    truth = {"mu": 0.05, **TRUTHS[settings["vol"]], **SHAPES[settings["dist"]]}
    settings = settings | ESTIMABLE.get(settings["vol"], {})
    process = volfit.fit(sp500[:1000], fixed=truth, **settings)
    returns = process.simulate(horizon=4000, paths=1, seed=1).returns[0]
    held = HELD.get(settings["vol"], {})
    fit = volfit.fit(returns, fixed=held, **settings)
    assert fit.converged
    misses = ((fit.params - pd.Series(truth)) / fit.std_errors()).dropna()
    assert len(misses) >= len(truth) - len(held) - 1  # one may have landed on a constraint
    assert misses.abs().max() < 4
    assert fit.loglik >= volfit.fit(returns, fixed=truth, **settings).loglik - 1e-6


@pytest.mark.parametrize("vol", SINGLE)
@pytest.mark.parametrize("scale", [1e-4, 0.37, 1e4])
def test_the_fit_is_the_same_in_any_unit(sp500, vol, scale):
    fit, scaled = (volfit.fit(sp500 * s, vol=vol, dist="t") for s in (1, scale))
    unit_free = fit.params.index.difference(["mu", "omega"])
    assert (fit.params - scaled.params)[unit_free].abs().max() < 1e-6
    assert scaled.loglik == pytest.approx(fit.loglik - fit.nobs * np.log(scale), abs=1e-6)
    assert scaled.risk().var == pytest.approx(scale * fit.risk().var, rel=1e-6)
    refiltered = volfit.fit(sp500 * scale, vol=vol, dist="t", fixed=scaled.params)
    assert refiltered.loglik == pytest.approx(scaled.loglik, abs=1e-7)


@pytest.mark.parametrize("vol", ["gjr", "tarch", "aparch", "ngarch", "egarch", "gas"])
def test_the_long_run_level_is_the_simulated_mean(sp500, vol):
    truth = {"mu": 0.0, **TRUTHS[vol], "nu": 9.0, "skew": -0.4}
    fit = volfit.fit(sp500, vol=vol, dist="skewt", fixed=truth)
    volatility = fit.simulate(horizon=400, paths=4000, seed=2).volatility[:, 200:]
    power = {"tarch": 1, "aparch": 1.5}.get(vol, 2)
    typical = (
        np.exp(np.log(volatility).mean())
        if MODELS[vol].logarithmic
        else np.mean(volatility**power) ** (1 / power)
    )
    assert fit.long_run_volatility == pytest.approx(typical, rel=0.01)


@pytest.mark.parametrize("name", DISTRIBUTIONS)
class TestDistribution:
    @pytest.fixture(autouse=True)
    def parts(self, name):
        self.shocks, self.theta = DISTRIBUTIONS[name], Theta(**SHAPES[name])

    def expect(self, function, low=-np.inf, high=np.inf):
        def integrand(z):
            return function(z) * np.exp(self.shocks.log_density(self.theta, z))

        return integrate.quad(integrand, low, high, epsabs=1e-11)[0]

    def test_it_has_mean_zero_and_variance_one(self):
        moments = [self.expect(lambda z, k=k: z**k) for k in range(3)]
        assert moments == pytest.approx([1, 0, 1], abs=1e-7)

    @pytest.mark.parametrize("p", [0.001, 0.025, 0.6, 0.99])
    def test_quantile_and_cdf_invert_the_density(self, p):
        edge = self.shocks.quantile(self.theta, p)
        assert self.expect(lambda z: 1, high=edge) == pytest.approx(p, rel=1e-6)
        assert self.shocks.cdf(self.theta, edge) == pytest.approx(p, rel=1e-9)

    def test_tail_means(self):
        low, high = self.shocks.quantile(self.theta, np.array([0.025, 0.975]))
        expected = (
            self.expect(lambda z: z, high=low) / 0.025,
            self.expect(lambda z: z, low=high) / 0.025,
        )
        found = [self.shocks.tail_mean(self.theta, 0.025, upper) for upper in (False, True)]
        assert found == pytest.approx(expected, rel=1e-7)

    @pytest.mark.parametrize("power", [1, 1.3, 2])
    def test_half_moments(self, power):
        expected = [
            self.expect(lambda z: abs(z) ** power, *ends) for ends in ((-np.inf, 0), (0, np.inf))
        ]
        assert self.shocks.half_moments(self.theta, power) == pytest.approx(expected, rel=1e-5)

    def test_the_sampler_follows_the_cdf(self):
        draws = self.shocks.sample(self.theta, np.random.default_rng(0), (20_000,))
        assert stats.kstest(draws, lambda z: self.shocks.cdf(self.theta, z)).pvalue > 0.01
