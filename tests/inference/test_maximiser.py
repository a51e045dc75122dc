import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import lsq_linear

from volfit.inference.confirming import confirmed
from volfit.inference.covariance import inverse_information, newey_west, sandwich
from volfit.inference.maximiser import Point, judge, maximise

FREE = np.full(2, -np.inf), np.full(2, np.inf)


@given(st.integers(0, 10_000))
def test_a_badly_scaled_bounded_problem_matches_least_squares(seed):
    random = np.random.default_rng(seed)
    units = 10.0 ** random.uniform(-4, 4, 4)
    design, target = random.normal(size=(12, 4)), random.normal(size=12)
    scaled = design / units

    def at(x):
        residuals = target - scaled @ x
        return Point(x, -residuals @ residuals / 2, scaled.T @ residuals, -scaled.T @ scaled)

    peak = maximise(at, at(0.1 * units), np.zeros(4), 0.3 * units)
    expected = lsq_linear(design, target, (0, 0.3), method="bvls")
    assert peak.converged
    np.testing.assert_allclose(peak.point.x / units, expected.x, atol=1e-7)
    assert peak.on_bound.tolist() == (expected.active_mask != 0).tolist()


def test_a_curved_constraint_binds():
    def at(x):
        away = x - [3, 4]
        return Point(x, -away @ away / 2, -away, -np.eye(2), np.array([1 - x @ x]), -2 * x[None])

    peak = maximise(at, at(np.zeros(2)), *FREE)
    assert peak.converged and peak.binding[0]
    assert peak.point.x == pytest.approx([0.6, 0.8], abs=1e-6)


def test_only_a_peak_passes_the_optimality_test():
    x = np.zeros(2)
    assert judge(Point(x, 0, x, -np.eye(2)), *FREE).converged
    assert not judge(Point(x, 0, x, np.diag([-1.0, 1.0])), *FREE).converged
    assert judge(Point(x, 0, x + 0.1, -np.eye(2)), *FREE).gain == pytest.approx(0.01)


def test_a_flat_slope_is_not_mistaken_for_a_bound():
    point = Point(np.array([0.5, 0.5]), 0, np.array([0.0, -0.5]), np.diag([-1.0, 0.0]))
    peak = judge(point, np.zeros(2), np.ones(2))
    assert not peak.converged and not peak.on_bound.any()


def test_newey_west_is_statsmodels():
    random = np.random.default_rng(0)
    x, y = sm.add_constant(random.normal(size=300)), random.normal(size=300).cumsum()
    ols = sm.OLS(y, x).fit(cov_type="HAC", cov_kwds={"maxlags": 8, "use_correction": False})
    np.testing.assert_allclose(sandwich(x.T @ x, newey_west(x.T * ols.resid)), ols.cov_params())


def test_holding_a_parameter_inverts_the_rest():
    information = np.array([[4.0, 1, 1], [1, -3, 1], [1, 1, 2]])
    held = inverse_information(information, np.array([[0.0, 1, 0]]))
    np.testing.assert_allclose(held[::2, ::2], np.linalg.inv(information[::2, ::2]))
    assert np.isnan(inverse_information(information)).all()


def test_a_batch_is_confirmed_only_where_a_solve_of_its_own_would_stay():
    """Quadratics whose tops lie inside, beyond a bound, off the point, and on a constraint."""
    curvature, limits = np.array([[4.0, 1.0], [1.0, 3.0]]), (np.zeros(2), np.ones(2))
    tops = np.array([[0.3, 0.4], [-0.3, 0.4], [0.3, 0.4], [0.5, 0.5], [0.3, 0.4]])
    x = np.array([[0.3, 0.4], [0.0, 0.3], [0.3, 0.41], [0.5, 0.5], [0.3, 0.4]])
    hessians = -curvature * np.array([1, 1, 1, 1, -1])[:, None, None]  # the last is a trough
    gradients = np.einsum("rij,rj->ri", hessians, x - tops)
    slack, normals = 1 - x.sum(axis=1, keepdims=True), -np.ones((5, 1, 2))
    points = Point(x, np.zeros(5), gradients, hessians, slack, normals)
    peaks = confirmed(points, *limits)
    assert [peak is not None for peak in peaks] == [True, True, False, False, False]
    for row in 0, 1:
        alone = judge(points[row], *limits)
        assert alone.converged and alone.on_bound.tolist() == peaks[row].on_bound.tolist()
        np.testing.assert_array_equal(alone.held, peaks[row].held)
