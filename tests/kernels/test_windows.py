from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from volfit.kernels import emitter
from volfit.kernels.formula import variable
from volfit.kernels.kernel import Kernel
from volfit.kernels.program import Derivatives, Program, States, column, last, total
from volfit.kernels.windows import Steady, Weights, declare

DAYS = np.random.default_rng(0).uniform(0.5, 2, 70)


@dataclass(frozen=True)
class Geometric(Weights):
    rate: object

    def at(self, lag):
        return np.exp(-self.rate * lag)


def step(window, a, b):
    """Every way of reading a window, fed back into it."""
    listed = window.weighted([a, b, a * b, 0.1, b])
    return (listed + window.weighted(Geometric(7, a)) + b * window.mean(9) + window[-1]) / 12


def by_hand(a, b):
    past, result = np.full(9, a * b), 0.0
    for y in DAYS:
        past = np.r_[y * a + result, past[:-1]]
        sums = past[:5] @ [a, b, a * b, 0.1, b] + past[:7] @ np.exp(-a * np.arange(7))
        result = (sums + b * past.mean() + past[-1]) / 12
        yield result


@pytest.mark.parametrize("registers", [0, 1000])
def test_a_compiled_window_has_the_right_derivatives(registers, monkeypatch, tmp_path):
    monkeypatch.setenv("VOLFIT_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(emitter, "_MOST_IN_REGISTERS", registers)
    a, b, states = variable("a"), variable("b"), States()
    state = declare(states, "days", {"result": 0.0, "past": Steady(9, a * b)})
    result = step(state["past"].after(column(0) * a + state["result"]), a, b)
    states.advance(state, {"result": result})
    value = total("days", result)
    outputs = (last(state["result"]), value, Derivatives(value, 1), Derivatives(value, 2))
    kernel = Kernel(Program(("a", "b"), 2, 1, states, outputs, lanes=4))
    points = np.random.default_rng(1).uniform(0.2, 0.6, (6, 2))
    for x, found in zip(points, kernel(points, np.tile(DAYS, (6, 1, 1)))[0], strict=True):

        def at(move, x=x):
            return sum(by_hand(*x + move))

        u, v = 1e-4 * np.eye(2)
        slopes = [(at(d) - at(-d)) / 2e-4 for d in (u, v)]
        pairs = ((u, u), (u, v), (v, v))
        bends = [(at(i + j) - at(i - j) - at(j - i) + at(-i - j)) / 4e-8 for i, j in pairs]
        np.testing.assert_allclose(found[:2], [[*by_hand(*x)][-1], at(0)], rtol=1e-12)
        np.testing.assert_allclose(found[2:], slopes + bends, rtol=1e-5)


@given(st.integers(1, 30), st.integers(0, 5), st.integers(0, 60))
def test_a_window_of_paths_is_their_latest_days(length, shared, own):
    random = np.random.default_rng(0)
    window, rows, weights = Steady(length, 1.0), [np.ones(3)] * length, random.random(length)
    for today in [*random.random(shared), *random.random((own, 3))]:
        earlier, window = window, window.after(today)
        earlier.after(today + 1)  # a branch must not disturb it
        rows = [np.broadcast_to(today, 3), *rows[:-1]]
        np.testing.assert_allclose(window.weighted(list(weights)), weights @ np.array(rows))
        np.testing.assert_equal(window[-1], rows[-1])
