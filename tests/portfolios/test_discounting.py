"""Payments' gains against discounting each one in each scenario."""

from datetime import date

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from volfit.portfolios.curves import Curve
from volfit.portfolios.discounting import gains
from volfit.portfolios.scenarios import Scenarios

TENORS = [0.25, 1, 2, 3, 5, 7, 10, 20, 30, 50]


def curve_of(tenors, is_par=False):
    quotes = tuple(3 + 0.02 * years for years in tenors)
    return Curve(tenors, tenors, quotes, (0.01,) * len(tenors), is_par, 2, date(2024, 3, 13))


def directly(curve, times, values, moves):
    changes = curve.zeros_in(moves) - curve.zeros[:, None]
    rises = np.transpose([np.interp(times, curve.years, each) for each in changes.T])
    return values @ np.expm1(-times[:, None] * rises)


@given(st.sets(st.sampled_from(TENORS), min_size=1), st.integers(0, 999))
def test_gains_are_those_of_discounting_each_payment(tenors, seed):
    curve, rng = curve_of(tuple(sorted(tenors))), np.random.default_rng(seed)
    shifts = rng.uniform(-2, 3, 20) + rng.uniform(-0.5, 0.5, (len(tenors), 20))
    moves = Scenarios.of(curve.series, shifts, 1)
    for _ in range(3):  # the later ones share what the first worked out
        times = np.sort(np.append(rng.integers(1, 365 * 50, 8) / 365, rng.choice(TENORS, 2)))
        values = rng.dirichlet(np.ones(10))
        found = gains(curve, times, values, moves)
        np.testing.assert_allclose(found, directly(curve, times, values, moves), 0, 1e-9)


def test_curves_share_a_stretch_only_if_they_agree_on_it():
    shifts, times = np.random.default_rng(0).normal(size=(3, 20)), np.array([0.5, 3.0, 8.0])
    moves = Scenarios.of((1, 5, 10), shifts, 1)
    for curve in curve_of((1, 5)), curve_of((1, 5, 10)), curve_of((1, 10)), curve_of((1, 5), True):
        found = gains(curve, times, np.ones(3), moves)
        np.testing.assert_allclose(found, directly(curve, times, np.ones(3), moves), 0, 1e-9)
