import math
import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special
from scipy.signal import lfilter

import volfit
from volfit.kernels import cache
from volfit.kernels.formula import variable
from volfit.kernels.functions import SPELLINGS
from volfit.kernels.kernel import Kernel
from volfit.kernels.program import Derivatives, Program, States, column, last, total
from volfit.models import MODELS
from volfit.models.garch import Garch


def compiled(formula, lanes=4):
    """A function of x that gives the formula's value, slope and curvature."""
    value = formula(variable("x"))
    outputs = (value, Derivatives(value, 1), Derivatives(value, 2))
    kernel = Kernel(Program(("x",), 1, 1, States(), outputs, lanes=lanes))
    return lambda x: kernel(np.reshape(x, (-1, 1)), np.ones((np.size(x), 1, 1)))[0].T


def test_exp_and_log_are_right_to_rounding():
    x = np.random.default_rng(0).uniform(-690, 690, 10_001)
    np.testing.assert_allclose(compiled(np.exp)(x)[0], np.exp(x), rtol=1e-15)
    np.testing.assert_allclose(compiled(np.log)(np.exp(x))[0], x, rtol=1e-15, atol=1e-15)
    np.testing.assert_equal(compiled(np.log)([0.0, -1.0, np.nan])[0], [-np.inf, np.nan, np.nan])
    assert np.isnan(compiled(np.exp)(np.nan)[0])


def test_log_gamma_has_the_polygammas_as_derivatives():
    x = np.geomspace(0.02, 400, 99)
    expected = [special.gammaln(x), special.digamma(x), special.polygamma(1, x)]
    np.testing.assert_allclose(compiled(special.gammaln)(x), expected, rtol=1e-13, atol=2e-14)


def bounded(a):
    return a / np.hypot(1, a)


STEPS = {  # each keeps a formula finite, and smooth at the points tried
    "add": lambda a, x: np.add(a, x) + (+a),
    "subtract": lambda a, x: np.subtract(2 * a, x / 3) - (1 - a),
    "multiply": lambda a, x: np.multiply(a, x) * x,
    "divide": lambda a, x: np.divide(x, 1 + a**2) + 1 / x,
    "negative": lambda a, x: np.negative(a) * -x,
    "positive": lambda a, x: np.positive(a),
    "reciprocal": lambda a, x: np.reciprocal(2 + bounded(a)),
    "power": lambda a, x: x ** np.arcsinh(a) + 2 ** bounded(a) + (x - 5) ** 3 + np.power(x, -1.5),
    "float_power": lambda a, x: np.float_power(1 + a**2, 0.3),
    "square": lambda a, x: np.square(bounded(a)),
    "sqrt": lambda a, x: np.sqrt(1 + a**2),
    "hypot": lambda a, x: np.hypot(a, x),
    "absolute": lambda a, x: a * abs(x - 1) + np.abs(x - 1) ** 1.7,
    "fabs": lambda a, x: a + np.fabs(1 - x),
    "sign": lambda a, x: a * np.sign(x - 1),
    "heaviside": lambda a, x: a + x * np.heaviside(x - 1, 0.5),
    "less": lambda a, x: (x < 1) * a**2 + np.less(1, x),
    "less_equal": lambda a, x: a * (x <= 1) - x * np.less_equal(1, x),
    "greater": lambda a, x: a + x / (1 + (x > 1)) + np.greater(1, x),
    "greater_equal": lambda a, x: np.where(x >= 1, a, -a) + np.greater_equal(1, x),
    "equal": lambda a, x: np.where(np.sign(x - 1) == 1, a, x) + np.equal(x, x),
    "not_equal": lambda a, x: np.where(np.sign(x - 1) != 1, a, x) + np.not_equal(x, x),
    "logical_and": lambda a, x: a + np.logical_and(x > 0, x - 1) + (x > 0) * (x < 1),
    "bitwise_and": lambda a, x: a + ((x > 0) & (x < 1)) + np.bitwise_and(x > 1, x < 2),
    "logical_or": lambda a, x: a + np.logical_or(x > 1, x < 0),
    "bitwise_or": lambda a, x: a + ((x > 1) | (x < 0)) + np.bitwise_or(x > 2, x < 1),
    "logical_not": lambda a, x: a * np.logical_not(x > 1),
    "invert": lambda a, x: a * ~(x > 1) + np.invert(x < 1),
    "where": lambda a, x: np.where(x > 1, a, np.log(x + a**2)),
    "maximum": lambda a, x: a * np.maximum(x, 1),
    "minimum": lambda a, x: a * np.minimum(1, x),
    "clip": lambda a, x: a * np.clip(x, 0.5, 2) + np.clip(x, None, 1),
    "exp": lambda a, x: np.exp(-(a**2)),
    "expm1": lambda a, x: np.expm1(bounded(a) * x / 40),
    "log": lambda a, x: np.log(x + a**2),
    "log1p": lambda a, x: np.log1p(bounded(a) * x / 40),
    "log2": lambda a, x: np.log2(x + a**2),
    "log10": lambda a, x: np.log10(x + a**2),
    "sinh": lambda a, x: np.sinh(bounded(a)),
    "cosh": lambda a, x: np.cosh(bounded(a)),
    "tanh": lambda a, x: np.tanh(a),
    "arcsinh": lambda a, x: np.arcsinh(a),
    "expit": lambda a, x: special.expit(a),
    "gammaln": lambda a, x: special.gammaln(x + 1 + bounded(a)),
}


def assert_compiles_right(steps, at):
    def formula(x):
        result = x
        for step in steps:
            result = STEPS[step](result, x)
        return result

    (value,), (slope,), (curvature,) = compiled(formula, lanes=1)(at)
    low, middle, high = (float(formula(np.float64(at + h))) for h in (-1e-4, 0, 1e-4))
    assert value == pytest.approx(middle, rel=1e-12, abs=1e-14)
    assert slope == pytest.approx((high - low) / 2e-4, rel=1e-4, abs=1e-6)
    assert curvature == pytest.approx((high - 2 * middle + low) / 1e-8, rel=1e-3, abs=1e-5)


@pytest.mark.parametrize("name", SPELLINGS)
def test_each_function_compiles_to_what_numpy_computes(name):
    for at in (0.4, 1.3):
        assert_compiles_right([name], at)


@given(st.lists(st.sampled_from(list(STEPS)), min_size=2, max_size=5), st.sampled_from([0.4, 1.3]))
def test_any_formula_compiles_to_what_numpy_computes(steps, at):
    assert_compiles_right(steps, at)


@pytest.mark.parametrize(
    "formula",
    [
        lambda x: (x - 5) ** x,
        lambda x: x ** (x - 1),
        lambda x: 0.0**x,
        lambda x: np.where(x == 0, 7, x),
        lambda x: np.where(x, 1, 2),
        lambda x: (x <= 0) * 3 + (x >= 2) * x + np.sign(x) + np.heaviside(x, 0.3),
        lambda x: np.maximum(np.sqrt(x), 1) + 0 * x,
        lambda x: np.log1p(x * 1e-12) + np.expm1(x * 1e-12) + np.tanh(x * 1e-12),
    ],
)
def test_edges_are_numpys(formula):
    x = np.array([-2, -0.5, 0, 1, 2, 2.5, 3, 5, 6.5])
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(compiled(formula)(x)[0], formula(x), rtol=1e-13)


@pytest.mark.parametrize("terms", [175, 1000])
def test_a_long_product_does_not_overflow(terms):
    def weight(d):
        w = d
        for i in range(1, terms):
            w = w * (i - d) / (i + 1)
        return w

    value, slope, _ = compiled(weight, lanes=1)(0.4)
    assert value == pytest.approx(weight(0.4), rel=1e-12)
    assert slope == pytest.approx((weight(0.4 + 1e-6) - weight(0.4 - 1e-6)) / 2e-6, rel=1e-6)


@pytest.mark.parametrize(
    ("shock", "is_right"),
    [
        (lambda e: np.where(e == 0, 0.5, e**2), True),
        (lambda e: (e <= 0) * np.square(e) + np.log1p(np.maximum(e, 0) ** 2), True),
        (lambda e: e**2 if isinstance(e, float) else 1.01 * e**2, False),
        (lambda e: 0.5 if isinstance(e, float) and e == 0 else e**2, False),
    ],
)
def test_a_users_model_is_the_same_in_fit_and_update_or_is_refused(
    shock, is_right, fx, monkeypatch
):
    class Own(Garch):
        def news(self, theta, e, level):
            return {"shock": shock(e), "fall": 0.0}

    monkeypatch.setitem(MODELS, "own", Own)
    returns = fx["USD"].where(np.arange(len(fx)) % 7 > 0, 0.0)
    if not is_right:
        with pytest.raises(volfit.SettingError, match="compiled as in numpy"):
            volfit.fit(returns, vol="own", mean="zero")
        return
    fit = volfit.fit(returns, vol="own", mean="zero")
    variance, (omega, alpha, beta) = (returns**2).mean(), fit.params
    news = variance * shock((returns / variance**0.5).to_numpy())
    expected = omega + alpha * news + beta * fit.volatility.to_numpy() ** 2
    assert fit.volatility.to_numpy()[1:] ** 2 == pytest.approx(expected[:-1], rel=1e-10)
    after_no_move = omega + alpha * variance * shock(np.float64(0)) + beta * expected[-1]
    assert fit.update([0.0]).next_volatility ** 2 == pytest.approx(after_no_move, rel=1e-10)


def test_a_folded_sum_of_logs_neither_overflows_nor_hides_negatives():
    kernel = Kernel(Program((), 0, 1, States(), (total("days", np.log(column(0))),), lanes=4))
    data = np.exp(np.random.default_rng(0).uniform(-200, 600, (3, 1, 5000)))
    data[2, 0, [10, 20]] *= -1
    sums = kernel(np.empty((3, 0)), data)[0][:, 0]
    np.testing.assert_allclose(sums[:2], np.log(data[:2, 0]).sum(axis=1), rtol=1e-14)
    assert np.isnan(sums[2])


def test_a_formula_that_cannot_be_traced_says_why():
    with pytest.raises(volfit.SettingError, match=r"np\.where"):
        max(variable("x"), 0)
    with pytest.raises(volfit.SettingError, match="not sin"):
        np.sin(variable("x"))
    with pytest.raises(volfit.SettingError, match="math"):
        math.exp(variable("x"))
    with pytest.raises(volfit.SettingError, match="add or subtract conditions"):
        (variable("x") < 0) + (variable("x") < 1)


def test_damaged_code_is_not_loaded(tmp_path, monkeypatch):
    monkeypatch.setenv("VOLFIT_CACHE_DIR", str(tmp_path))
    cache.save("key", b"machine code")
    assert cache.load("key") == b"machine code"
    (cache.folder() / "key").write_bytes((cache.folder() / "key").read_bytes()[:-1])
    assert cache.load("key") is None


FIT = """
import numpy as np, volfit
from volfit.kernels.newton import rounds
fit = volfit.fit(np.random.default_rng(0).standard_normal(300))
print(fit.loglik, len(rounds.stats.cache_hits))
"""


def fit_in_a_new_process(**environment):
    command = [sys.executable, "-c", FIT]
    done = subprocess.run(
        command, env=os.environ | environment, capture_output=True, text=True, check=True
    )
    return *done.stdout.split(), "Compiling" in done.stderr


def test_a_second_process_does_not_compile_again(tmp_path):
    first, second = (fit_in_a_new_process(VOLFIT_CACHE_DIR=str(tmp_path)) for _ in range(2))
    assert first[1:] == ("0", True)
    assert second == (first[0], "1", False)


def test_it_works_where_nothing_can_be_written(tmp_path):
    (tmp_path / "file").touch()
    environment = {
        "VOLFIT_CACHE_DIR": str(tmp_path / "file" / "cache"),
        "NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator",  # as in a read-only install
    }
    loglik, *compiled_anew = fit_in_a_new_process(**environment)
    assert compiled_anew == ["0", True]
    assert float(loglik) == volfit.fit(np.random.default_rng(0).standard_normal(300)).loglik


@pytest.mark.parametrize("lanes", [4, 8])
@pytest.mark.parametrize("days", [1, 9, 33, 64, 65, 1000, 4001])
@pytest.mark.parametrize("decay", [0.0, 0.9, 1.0])
def test_a_job_alone_gives_the_very_numbers_that_it_does_among_others(lanes, days, decay):
    states, memory = States(), variable("memory")
    state = states.declare("days", {"level": 1.0})
    states.advance(state, {"level": memory * state["level"] + column(0) ** 2})
    logs = total("days", np.log(state["level"]))
    outputs = (logs, Derivatives(logs, 1), Derivatives(logs, 2), last(state["level"]))
    kernel = Kernel(Program(("memory",), 1, 1, states, outputs, (state["level"],), "days", lanes))
    data = np.random.default_rng(days).standard_t(4, (lanes + 1, 1, days))
    inputs = np.full((lanes + 1, 1), decay)

    together, traces = kernel(inputs, data)
    for job in (0, lanes - 1, lanes):
        alone, trace = kernel(inputs[:1], data[[job]])
        assert np.array_equal(alone[0], together[job]) and np.array_equal(trace[0], traces[job])
        levels = lfilter([1], [1, -decay], np.append(1, data[job, 0] ** 2))
        np.testing.assert_allclose(trace[0, 0], levels[:-1], rtol=1e-12)
        np.testing.assert_allclose(alone[0, [0, 3]], [np.log(levels[:-1]).sum(), levels[-1]], 1e-12)
