import numpy as np
import pandas as pd
import pytest
import yaml
from scipy.optimize import minimize

import volfit
from tests.multivariate import simulated
from tests.multivariate.simulated import equal, simulate
from volfit.multivariate import loops, targets
from volfit.multivariate.recursion import Dynamics


@pytest.fixture(scope="module")
def rmgarch(reference_data):
    figures = yaml.safe_load((reference_data / "published_more.yaml").read_text())
    dow = pd.read_csv(reference_data / "benchmarks" / "dow29.csv.gz", index_col=0)
    return dow, figures["dcc_rmgarch_dow29"]


@pytest.mark.parametrize(
    "case", ["AAPL_IBM", "first_5", "first_5_multivariate_t_with_gaussian_margins"]
)
def test_dcc_agrees_with_rmgarch(rmgarch, case):
    dow, theirs = rmgarch[0], rmgarch[1][case]
    returns = dow[["AAPL", "IBM"]] if case == "AAPL_IBM" else dow.iloc[:, :5]
    shocks = "t" if "nu" in theirs else "normal"
    joint = volfit.fit_multivariate(returns, presample="sample", shocks=shocks)
    assert joint.params[["a", "b"]].tolist() == pytest.approx([theirs["a"], theirs["b"]], abs=1e-4)
    assert joint.loglik == pytest.approx(theirs["loglik"], abs=0.2)  # they start Q elsewhere
    if "nu" in theirs:
        assert joint.params["nu"] == pytest.approx(theirs["nu"], rel=1e-3)
    else:
        assert joint.std_errors().tolist() == pytest.approx(theirs["se"], rel=0.04)
    if case == "AAPL_IBM":
        assert joint.covariance().to_numpy() == pytest.approx(
            np.array(theirs["next_day_covariance"]), rel=1e-3
        )
        last = joint.correlation_paths()["AAPL", "IBM"].iloc[-1]
        assert last == pytest.approx(theirs["correlation_day_1_2_last"][2], abs=1e-4)


@pytest.mark.parametrize("likelihood", ["full", "composite"])
@pytest.mark.parametrize(
    ("correlation", "gaps", "shocks"),
    [("dcc", True, "t"), ("cdcc", True, "normal"), ("adcc", True, "normal"), ("adcc", False, "t")],
)
def test_the_loops_agree_with_plain_numpy(correlation, gaps, shocks, likelihood):
    returns = simulate(equal(6, 0.5), 170, a=0.06, b=0.8, g=0.1, nu=8, seed=3)
    if gaps:
        returns.iloc[:40, 1:3] = np.nan
        returns.iloc[[100, 150, 168], 4] = np.nan
    joint = volfit.fit_multivariate(
        returns, correlation=correlation, likelihood=likelihood, shocks=shocks
    )
    z, volatility, params = joint._margins.z, joint._margins.volatility, joint.params.to_dict()
    nu = params.pop("nu", None)
    assert params["a"] + params.get("g", 0) > 0.01
    path = simulated.correlations(
        z, joint._recursion.target, **params, corrected=correlation == "cdcc"
    )
    blocks = [slice(0, 6)] if likelihood == "full" else [slice(i, i + 2) for i in range(5)]
    expected = 0.0
    for block in blocks:
        own = z[:, block].copy()
        if likelihood == "composite":
            own[np.isnan(own).any(axis=1)] = np.nan
        expected += simulated.loglik(own, volatility[:, block], path[:, block, block], nu)
    assert joint.loglik == pytest.approx(expected, rel=1e-10)
    assert joint.correlation().to_numpy() == pytest.approx(path[-1])
    assert joint.correlation_paths(["s001", "s002"]).iloc[:, 0].to_numpy() == pytest.approx(
        path[:-1, 1, 2]
    )


@pytest.mark.parametrize(("corrected", "g", "nu"), [(False, 0.05, 0.0), (True, 0.0, 6.0)])
def test_the_backward_pass_agrees_with_differences(corrected, g, nu):
    rng, target, (a, b) = np.random.default_rng(0), equal(3, 0.4), (0.07, 0.8)
    z, seen = rng.standard_normal((40, 3)), np.ones((40, 3), bool)
    none = np.full(40, -1), np.zeros((1, 3, 3))

    def news(z):
        return loops.corrected(z, 0 * z, (a, g, b)) if corrected else z

    def value(z, intercept):
        logs, distances = loops.whole(z, news(z), seen, *none, target, intercept, (a, g, b))
        return -np.sum(logs + ((nu + 3) * np.log1p(distances / (nu - 2)) if nu else distances)) / 2

    intercept = (1 - a - b) * target
    q = loops.path(news(z), *none, target, intercept, (a, g, b))
    in_z, in_intercept, _ = loops.slopes(z, news(z), seen, q, (a, g, b), nu, corrected)
    step, turn = 1e-6 * rng.standard_normal(z.shape), 1e-6 * (1 - np.eye(3))
    change = (value(z + step, intercept + turn) - value(z - step, intercept - turn)) / 2
    assert np.sum(in_z * step) + np.sum(in_intercept * turn) == pytest.approx(change, rel=1e-5)


@pytest.mark.parametrize(
    ("size", "settings", "truth"),
    [
        (3, {"shocks": "t"}, {"a": 0.04, "b": 0.93, "nu": 7}),
        (3, {"correlation": "cdcc"}, {"a": 0.04, "b": 0.93, "corrected": True}),
        (4, {"correlation": "adcc"}, {"a": 0.02, "b": 0.92, "g": 0.05}),
        (6, {"likelihood": "composite"}, {"a": 0.04, "b": 0.93}),
    ],
)
def test_simulated_parameters_are_recovered_within_their_errors(size, settings, truth):
    tables = simulate(equal(size, 0.5), 2000, samples=30, **truth)
    fits = [volfit.fit_multivariate(table, **settings) for table in tables]
    params = pd.DataFrame([fit.params for fit in fits])
    errors = pd.DataFrame([fit.std_errors() for fit in fits]).mean()
    assert ((params.mean() - pd.Series(truth)[params.columns]).abs() < params.std() * 0.75).all()
    assert (errors / params.std()).between(0.65, 1.45).all()  # 30 samples give the spread to 13%


@pytest.mark.parametrize("seed", range(4))
def test_no_other_start_finds_a_higher_maximum(seed):
    joint = volfit.fit_multivariate(simulate(equal(2, 0.3), 500, a=0.02, b=0.6, seed=seed))

    def loss(x):
        return -joint._fitted.daily(Dynamics(x[0] * (1 - x[1]), x[1])).sum()

    starts = [(0.05, b) for b in (0.0, 0.5, 0.9, 0.98)]
    best = min(minimize(loss, x, bounds=[(0, 0.99), (0, 0.9999)]).fun for x in starts)
    assert -joint._fitted.daily(joint._estimate.dynamics).sum() < best + 0.01


def test_correlations_that_do_not_move_are_said_to_be_constant():
    returns = simulate(equal(8, 0.4), 600, seed=2)
    joint, constant = (volfit.fit_multivariate(returns, correlation=c) for c in ("dcc", "constant"))
    assert joint.params.tolist() == [0, 0] and joint.std_errors().isna().all()
    assert [flag.code for flag in joint.flags] == ["constant"]
    assert joint.loglik == pytest.approx(constant.loglik)


def test_an_ewma_is_the_textbook_one_and_its_decay_can_be_estimated():
    returns = simulate(equal(2, 0.5), 3000, a=0.03, b=0.968, seed=1)
    joint = volfit.fit_multivariate(returns, correlation="ewma")
    x, y = (fit.std_residuals for fit in joint.margins.values())
    xy, xx, yy = (product.ewm(alpha=0.06).mean().iloc[-1] for product in (x * y, x * x, y * y))
    assert joint.correlation().iloc[0, 1] == pytest.approx(xy / np.sqrt(xx * yy), abs=1e-5)
    free = volfit.fit_multivariate(returns, correlation="ewma", correlation_decay="estimate")
    assert free.params["decay"] == pytest.approx(0.97, abs=0.01) and free.loglik > joint.loglik
    assert 0 < free.std_errors()["decay"] < 0.01


@pytest.mark.parametrize("likelihood", ["full", "composite"])
def test_neither_order_nor_unit_matters(fx, likelihood):
    returns = fx[["USD", "GBP", "JPY", "CHF"]]
    joint = volfit.fit_multivariate(returns, likelihood=likelihood)
    other = volfit.fit_multivariate(100 * returns.iloc[::-1, [2, 0, 3, 1]], likelihood=likelihood)
    assert other.params.tolist() == pytest.approx(joint.params.tolist(), rel=1e-4)
    assert other.covariance().columns.tolist() == ["JPY", "USD", "CHF", "GBP"]
    pd.testing.assert_frame_equal(
        other.covariance() / 1e4,
        joint.covariance().iloc[[2, 0, 3, 1], [2, 0, 3, 1]],
        rtol=1e-4,
        atol=0,
    )


def test_a_pair_that_shares_few_days_borrows_its_correlation_from_the_rest():
    errors = []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        z = np.sqrt(0.5) * (rng.normal(size=(1000, 1)) + rng.normal(size=(1000, 12)))
        z[:485, 0] = z[515:, 1] = np.nan
        sample = targets.pairwise(z)
        errors.append([sample[0, 1] - 0.5, targets._credible(sample, ~np.isnan(z))[0, 1] - 0.5])
    alone, borrowed = np.square(errors).mean(axis=0)
    assert borrowed < 0.6 * alone
