import subprocess
import sys

import numpy as np
import pytest
from scipy import signal, stats

from volfit.errors import SettingError
from volfit.risk import (
    RiskSpec,
    draw_shocks,
    generator,
    one_day_risk,
    pnl,
    quantile_risk,
    side_of,
    simulated_risk,
    window_risk,
)
from volfit.risk.history import serial_scale

NORMAL = stats.norm.ppf(np.arange(1, 200_000) / 200_000)
HEAVY = np.random.default_rng(3).standard_t(5, 1000)


def normal_es(level):
    return stats.norm.pdf(stats.norm.ppf(level)) / (1 - level)


@pytest.mark.parametrize(("side", "sign"), [("long", -1), ("fall", -1), ("short", 1), ("rise", 1)])
def test_one_day_figures_of_a_normal(side, sign):
    risk = one_day_risk(RiskSpec(0.99, 0.975, side=side), NORMAL, mean=0.5, volatility=2)
    assert risk.var == pytest.approx(sign * 0.5 + 2 * stats.norm.ppf(0.99))
    assert risk.es == pytest.approx(sign * 0.5 + 2 * normal_es(0.975), rel=2e-4)
    assert (risk.side, risk.method, risk.var_error, risk.flags) == (side, "fhs", 0, ())


@pytest.mark.parametrize("method", ["fhs", "gpd"])
def test_each_side_reads_its_own_tail(method):
    residuals = 1 - stats.expon.ppf(np.arange(1, 5000) / 5000)
    long, short = (
        one_day_risk(RiskSpec(side=side, method=method), residuals) for side in ("long", "short")
    )
    assert long.var == pytest.approx(np.log(100) - 1, rel=0.05)
    assert short.var == pytest.approx(0.99, rel=0.02)


@pytest.mark.parametrize(("side", "sign"), [("long", -1), ("short", 1)])
def test_money_figures_are_the_lognormals(side, sign):
    volatility, z = 0.3, stats.norm.ppf(0.99)
    var = sign * 1e6 * np.expm1(sign * volatility * z)
    growth = np.exp(volatility**2 / 2) * stats.norm.sf(z - sign * volatility) / 0.01
    spec = RiskSpec(side=side, amount=1e6)
    for risk in (
        one_day_risk(spec, NORMAL, volatility=volatility),
        quantile_risk(spec, stats.norm(0, volatility).ppf),
        simulated_risk(spec, volatility * NORMAL),
    ):
        assert (risk.var, risk.es) == pytest.approx((var, sign * 1e6 * (growth - 1)), rel=5e-4)


def test_a_level_converts_to_money_in_proportion():
    spec = RiskSpec(side=side_of(-2500, "level"), amount=2500)
    assert spec.side == "rise"
    assert one_day_risk(spec, HEAVY).es == pytest.approx(
        2500 * one_day_risk(RiskSpec(side="rise"), HEAVY).es
    )
    assert pnl(np.array([0.1]), -2500, "level") == -250
    assert pnl(np.log([0.5, 2]), -100) == pytest.approx([50, -100])


def test_a_pareto_tail_in_money_is_converted_before_it_is_averaged():
    plain = one_day_risk(RiskSpec(method="gpd"), HEAVY, volatility=0.1)
    money = one_day_risk(RiskSpec(method="gpd", amount=1), HEAVY, volatility=0.1)
    linear = one_day_risk(RiskSpec(method="gpd", side="fall", amount=1), HEAVY, volatility=0.1)
    assert money.var == pytest.approx(-np.expm1(-plain.var))
    assert money.var < money.es < -np.expm1(-plain.es) - 1e-3
    assert linear.es == pytest.approx(plain.es, rel=1e-3)


@pytest.mark.parametrize("method", ["fhs", "gpd"])
def test_beyond_the_sample_the_figures_are_right_and_flagged(method):
    samples = np.random.default_rng(4).standard_t(4, (100, 1000))
    risks = [one_day_risk(RiskSpec(0.9999, method=method), sample) for sample in samples]
    assert np.mean([risk.var for risk in risks]) == pytest.approx(stats.t.isf(1e-4, 4), rel=0.12)
    assert {(risk.method, risk.flags[0].code) for risk in risks} == {("gpd", "extrapolated")}


@pytest.mark.parametrize("method", ["fhs", "gpd"])
@pytest.mark.parametrize("residuals", [HEAVY, np.append(HEAVY, [-15, -14]), NORMAL[100::200]])
def test_figures_rise_with_the_level_across_every_join(method, residuals):
    levels = 1 - np.geomspace(0.4, 1e-5, 60)
    risks = [one_day_risk(RiskSpec(level, method=method), residuals) for level in levels]
    var, es = np.array([(risk.var, risk.es) for risk in risks]).T
    assert (np.diff(var) >= 0).all()
    assert (np.diff(es) >= 0).all()
    assert (es >= var).all()


def test_an_extreme_es_level_leaves_the_var_alone():
    assert one_day_risk(RiskSpec(0.99, 0.9999), HEAVY).var == one_day_risk(RiskSpec(), HEAVY).var


@pytest.mark.parametrize("level", [0.95, 0.99])
def test_monte_carlo_errors_match_the_spread_between_seeds(level):
    spec = RiskSpec(level, 0.975, horizon=10)
    risks = [
        simulated_risk(spec, row) for row in np.random.default_rng(5).standard_t(6, (600, 5000))
    ]
    var, es, var_error, es_error = np.array(
        [(risk.var, risk.es, risk.var_error, risk.es_error) for risk in risks]
    ).T
    assert var_error.mean() == pytest.approx(var.std(), rel=0.1)
    assert es_error.mean() == pytest.approx(es.std(), rel=0.1)


def test_too_few_or_too_many_paths_are_refused(gjr):
    with pytest.raises(SettingError, match="paths must be 10,000"):
        simulated_risk(RiskSpec(0.999), np.zeros(5000))
    with pytest.raises(SettingError, match="limit"):
        gjr.risk(horizon=1000, paths=10**9)


def test_resampled_shocks_are_residuals_and_a_longer_horizon_extends_them():
    short, long = (draw_shocks(RiskSpec(horizon=h), HEAVY, 501, generator(0, "a")) for h in (3, 10))
    assert (np.sort(long, axis=0) == np.sort(HEAVY)[:, None]).all()  # each once on every step
    assert (long[:, :3] == short).all()


@pytest.mark.parametrize("spec", [RiskSpec(0.9995), RiskSpec(0.9995, side="short", method="gpd")])
def test_shocks_beyond_the_sample_follow_the_pareto_tail(spec):
    shocks = draw_shocks(spec, HEAVY, 500_000, generator(0, "a"))
    assert shocks.min() < HEAVY.min()
    assert shocks.max() > HEAVY.max()
    simulated, exact = simulated_risk(spec, shocks[:, 0], HEAVY.size), one_day_risk(spec, HEAVY)
    assert simulated.var == pytest.approx(exact.var, abs=3 * simulated.var_error)
    assert (simulated.method, simulated.flags) == ("gpd", exact.flags)


def test_random_numbers_depend_on_seed_and_name_alone_and_the_import_is_light():
    code = (
        "import sys, volfit.risk as r; print(r.generator(7, 'Nestlé').random());"
        "print({'scipy', 'pandas'} & set(sys.modules))"
    )
    lines = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert lines == [str(generator(7, "Nestlé").random()), "set()"]
    keys = [(1, "1a"), (11, "a"), (1, "a"), (1, "A"), (2, "a"), (1, None)]
    assert len({generator(*key).random() for key in keys}) == len(keys)


@pytest.mark.parametrize(
    "settings",
    [
        {"level": 99},
        {"level": 0.01},
        {"level": "0.99"},
        {"es_level": np.nan},
        {"horizon": 0},
        {"horizon": 2.5},
        {"side": "lng"},
        {"method": "normal"},
        {"amount": -1.0},
    ],
)
def test_a_bad_setting_is_named(settings):
    with pytest.raises(SettingError, match=f"^{next(iter(settings))} "):
        RiskSpec(**settings)


def test_a_result_reads_as_a_sentence():
    risk = RiskSpec(0.99, 0.975, 10).answer(1234567.8, 0.045678912, (4321.0, 0.00123))
    assert str(risk) == "10-day 99% VaR 1,234,568 ± 4,321, 97.5% ES 0.045679 ± 0.0012 (long, fhs)"


@pytest.mark.parametrize("side", ["long", "short"])
@pytest.mark.parametrize("settings", [{}, {"level": 0.998}, {"method": "gpd"}], ids=str)
def test_windows_of_different_lengths_give_each_its_own_figures(side, settings):
    spec = RiskSpec(**{"level": 0.99, "es_level": 0.975, "side": side} | settings)
    sizes, outcomes = np.array([300, 301, 640, 1000]), np.array([-2.0, -0.1, 0.1, 9.0])
    rows = np.array([np.pad(HEAVY[:size], (1000 - size, 0)) for size in sizes])
    found = window_risk(spec, rows, outcomes, sizes)
    for (var, _, es, chance), size, outcome in zip(found.T, sizes, outcomes, strict=True):
        alone = one_day_risk(spec, HEAVY[:size], mean=0.0, volatility=1.0)
        assert (var, es) == pytest.approx((alone.var, alone.es))
        as_bad = np.sum(spec.sign * HEAVY[:size] >= spec.sign * outcome)
        assert chance == pytest.approx((as_bad + 0.5) / (size + 1), abs=0.005)


@pytest.mark.parametrize(("rho", "horizon"), [(0.4, 2), (0.4, 5), (-0.3, 10)])
def test_the_stretch_of_several_days_is_that_of_an_autoregression(rho, horizon):
    residuals = signal.lfilter([1], [1, -rho], np.random.default_rng(0).normal(size=50_000))
    lags = np.abs(np.subtract.outer(*[np.arange(horizon)] * 2))
    truth = np.sqrt((rho**lags).sum() / horizon)
    assert serial_scale(residuals, horizon) == pytest.approx(truth, rel=0.02)
