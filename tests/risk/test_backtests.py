from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from volfit.errors import InputError, SettingError
from volfit.risk.backtests import (
    acerbi_szekely,
    backtest_table,
    conditional_coverage,
    diebold_mariano,
    du_escanciano,
    du_escanciano_conditional,
    duration,
    dynamic_quantile,
    independence,
    kupiec,
    model_confidence_set,
    qlike,
    quantile_loss,
    traffic_light,
)

VAR, ES_VAR = stats.norm.ppf([0.99, 0.975])
ES = stats.norm.pdf(ES_VAR) / 0.025


def volatility(days):
    return np.exp(0.5 * np.sin(np.arange(days) / 15))


def textbook(outcome):
    return outcome.value, outcome.asymptotic_p_value


def normal_table(pnl, forecast):
    return backtest_table(
        pnl,
        VAR * forecast,
        es=ES * forecast,
        es_level=0.975,
        es_var=ES_VAR * forecast,
        pit=stats.norm.cdf(pnl / forecast),
    )


def test_the_published_values_of_tstests(published, reference_data):
    entry = published["var_backtest_tstests"]
    data = pd.read_csv(reference_data / entry["data"])
    table = backtest_table(data.actual, -data.q05_derived, 0.95, pit=data.pit_derived)
    assert table.statistic["traffic_light"] == entry["failures"]
    for test, key in {
        "kupiec": "kupiec_uc",
        "christoffersen_independence": "christoffersen_ind",
        "christoffersen_conditional_coverage": "christoffersen_cc",
        "du_escanciano": "du_escanciano_es_unconditional",
        "du_escanciano_conditional": "du_escanciano_es_conditional",
    }.items():
        ours = table.statistic[test], table.asymptotic_p_value[test]
        assert ours == pytest.approx((entry[key]["stat"], entry[key]["p"]), abs=5e-5), test
    ours = duration((data.actual < data.q05_derived).to_numpy())
    expected = entry["christoffersen_pelletier_duration"]
    assert textbook(ours) == pytest.approx((expected["stat"], expected["p"]), abs=5e-5)


def test_the_published_values_of_matlab(published):
    entry = published["var_backtest_matlab"]["normal95"]
    breaches = np.zeros(entry["n"], bool)
    breaches[10 * np.arange(1, entry["n01"] + 1)] = True
    breaches[10 * np.arange(1, entry["n11"] + 1) + 1] = True
    for key, ours in {
        "uc": kupiec(breaches, 0.95),
        "ind": independence(breaches),
        "cc": conditional_coverage(breaches, 0.95),
    }.items():
        assert textbook(ours) == pytest.approx((entry[key], entry[f"{key}_p"]), abs=5e-6)
    entry = published["var_backtest_matlab"]["normal99"]
    ours = kupiec(np.arange(entry["n"]) < entry["failures"], 0.99)
    assert textbook(ours) == pytest.approx((entry["uc"], entry["uc_p"]), rel=2e-5)


def test_the_basel_zones():
    zones = [traffic_light(np.arange(250) < count, 0.99)[0] for count in range(12)]
    assert zones == 5 * ["green"] + 5 * ["yellow"] + 2 * ["red"]
    assert traffic_light(np.zeros(20, bool), 0.999)[0] == "green"
    zone, result = traffic_light(np.arange(1000) < 65, 0.95)
    assert zone == "yellow"
    assert result[:2] == pytest.approx((65, stats.binom.sf(64, 1000, 0.05)))


def test_dynamic_quantile_is_the_textbook_regression():
    var = 1e6 * volatility(800)
    breaches = np.random.default_rng(0).random(800) < 0.05
    hits = pd.Series(breaches - 0.05)
    x = np.column_stack([np.ones(800), var, *(hits.shift(lag) for lag in range(1, 5))])[4:]
    y = hits.to_numpy()[4:]
    statistic = y @ x @ np.linalg.solve(x.T @ x, x.T @ y) / (0.05 * 0.95)
    expected = statistic, stats.chi2.sf(statistic, 6)
    assert textbook(dynamic_quantile(breaches, var, 0.95)) == pytest.approx(expected)


def test_acerbi_szekely_p_value_is_that_of_simulating_its_null():
    pnl = np.zeros(250)
    pnl[:10] = -2.5
    result = acerbi_szekely(pnl, np.full(250, 2.0), np.full(250, 2.6), 0.975)
    assert result.value == pytest.approx(1 - 25 / 2.6 / 6.25)
    rng = np.random.default_rng(0)
    counts = rng.binomial(250, 0.025, 400_000)
    assert result.p_value == pytest.approx((2 * counts + rng.gamma(counts, 0.6) > 25).mean(), 0.02)


def test_no_breaches():
    table = normal_table(np.zeros(250), volatility(250))
    assert table.statistic["kupiec"] == pytest.approx(-500 * np.log(0.99))
    assert table.statistic["dynamic_quantile"] == pytest.approx(246 * 0.01 / 0.99)
    assert table.statistic["acerbi_szekely"] == 1
    assert table.p_value["kupiec"] == pytest.approx(0.99**250 + stats.binom.sf(6, 250, 0.01))
    assert "fail" not in set(table.verdict)
    longer = normal_table(np.zeros(1000), volatility(1000))
    assert longer.verdict["kupiec"] == "fail"
    assert "too high" in longer.reading["kupiec"]


def test_only_breaches():
    table = normal_table(np.full(250, -50.0), volatility(250))
    assert table.statistic["kupiec"] == pytest.approx(-500 * np.log(0.01))
    assert list(table.index[table.verdict == "pass"]) == ["christoffersen_independence"]
    assert table.verdict["traffic_light"] == "red"


@given(st.lists(st.booleans(), min_size=10, max_size=60), st.floats(0.6, 0.9999))
def test_every_pattern_of_breaches_has_every_statistic(pattern, level):
    breaches, ones = np.array(pattern), np.ones(len(pattern))
    table = backtest_table(-2.0 * breaches, ones, level, es=ones, pit=1.0 - breaches)
    assert np.isfinite(table.statistic).all()
    assert table.p_value.between(0, 1).all()
    assert np.isfinite(duration(breaches)).all()


def test_the_exact_p_values_are_those_of_listing_every_record():
    records = np.array(list(product([False, True], repeat=10)))
    counts = records.sum(axis=1)
    chances = 0.2**counts * 0.8 ** (10 - counts)
    for test, among in [
        (lambda b: kupiec(b, 0.8), chances + 0 * counts[:, None]),
        (lambda b: conditional_coverage(b, 0.8), chances + 0 * counts[:, None]),
        (independence, counts == counts[:, None]),
    ]:
        values, p_values, _ = np.array([test(record) for record in records]).T
        expected = (among * (values >= values[:, None] - 1e-8)).sum(axis=1) / among.sum(axis=1)
        np.testing.assert_allclose(p_values, expected, rtol=1e-9)


def plain_statistics(pit, var, tail):
    days, violations = pit.size, np.maximum(1 - pit / tail, 0)
    hits, centred = (pit < tail) - tail, violations - tail / 2
    x = np.column_stack([np.ones(days - 4), var[4:], *(hits[4 - j : -j] for j in range(1, 5))])
    fitted = x @ np.linalg.lstsq(x, hits[4:], rcond=1e-10)[0]
    moments = np.array([centred[j:] @ centred[: days - j] / (days - j) for j in range(5)])
    clusters = days * np.square(moments[1:] / moments[0]).sum() * (np.sum(pit < tail) > 1)
    return fitted @ fitted / (tail * (1 - tail)), abs(centred.mean()), clusters


@pytest.mark.parametrize(("days", "level"), [(25, 0.95), (250, 0.975)])
def test_the_simulated_p_values_are_those_of_a_plain_simulation(days, level):
    pits, var = np.random.default_rng(9).random((4000, days)), volatility(days)
    plain = np.array([plain_statistics(pit, var, 1 - level) for pit in pits])
    for pit, own in zip(pits[:60], plain, strict=False):
        first = dynamic_quantile(pit < 1 - level, var, level)
        mean, last = du_escanciano(pit, level), du_escanciano_conditional(pit, level)
        assert (first.value, abs(mean.value - (1 - level) / 2), last.value) == pytest.approx(own)
        expected = (plain >= own - 1e-9).mean(axis=0)
        errors = np.sqrt(expected * (1 - expected) * (1 / 1000 + 1 / 4000))
        assert (
            abs([first.p_value, mean.p_value, last.p_value] - expected) <= 4 * errors + 1e-3
        ).all()


@pytest.mark.parametrize("days", [25, 250])
def test_a_right_model_seldom_fails_any_test(days):
    scale, shocks = volatility(days), np.random.default_rng(1).normal(size=(250, days))
    failed = [normal_table(scale * z, scale).adjusted_p_value.min() < 0.05 for z in shocks]
    assert 0 < np.mean(failed) <= 0.07


def test_the_adjustment_is_scipys_and_a_lone_narrow_failure_does_not_count():
    pnl = np.zeros(1000)
    pnl[25::55] = -3
    table = backtest_table(pnl, np.ones(1000))
    expected = stats.false_discovery_control(table.p_value)
    assert table.adjusted_p_value.to_numpy() == pytest.approx(expected)
    assert table.p_value["kupiec"] < 0.05
    assert (table.verdict["kupiec"], table.verdict["traffic_light"]) == ("pass", "yellow")
    assert table.reading[["kupiec", "traffic_light"]].str.contains("within chance").all()


def test_the_readings_name_the_period():
    table = backtest_table(np.r_[-2, np.nan, np.zeros(24)], np.ones(26), period="week")
    assert "1 breach in 25 weeks" in table.reading["kupiec"]
    assert not table.reading.str.contains("day", case=False).any()


def test_duration_has_its_size_when_breaches_are_frequent_and_finds_bunched_ones(monkeypatch):
    monkeypatch.setattr("volfit.risk.backtests.coverage._SHUFFLES", 99)
    runs = np.random.default_rng(3).random((200, 500)) < 0.2
    _, shuffled, asymptotic = (np.array([duration(breaches) for breaches in runs]) <= 0.05).T
    assert 0.01 < shuffled.mean() < 0.09 < asymptotic.mean()
    assert duration(np.isin(np.arange(2500) % 500, [3, 7, 12, 20, 25])).p_value <= 0.01
    assert duration(np.zeros(250, bool)) == (0, 1, 1)


def test_a_right_model_passes_and_each_fault_is_found():
    scale = volatility(5000)
    pnl = scale * np.random.default_rng(0).normal(size=5000)
    assert set(normal_table(pnl, scale).verdict) == {"pass", "green"}

    low = normal_table(pnl, 0.8 * scale)
    for test in ("kupiec", "traffic_light", "acerbi_szekely", "du_escanciano"):
        assert low.verdict[test] in ("fail", "red")
        assert "too low" in low.reading[test]

    stormy = pnl * np.where(np.arange(5000) % 500 < 20, 5, 1)
    static = normal_table(stormy, np.full(5000, stormy.std()))
    clustering = ["christoffersen_independence", "dynamic_quantile", "du_escanciano_conditional"]
    assert set(static.verdict[clustering]) == {"fail"}
    assert "too slowly" in static.reading["christoffersen_independence"]


def test_right_var_with_too_small_an_es_fails_only_the_es_test():
    pnl, ones = np.random.default_rng(0).standard_t(2, 5000), np.ones(5000)
    var = stats.t.ppf(0.975, 2) * ones
    table = backtest_table(pnl, var, 0.975, es=var * ES / ES_VAR)
    assert (table.verdict["kupiec"], table.verdict["acerbi_szekely"]) == ("pass", "fail")


def test_missing_days_are_left_out_and_counted():
    pnl, var = np.random.default_rng(0).normal(size=300), [None, np.nan] + 298 * [2.0]
    table = backtest_table(list(pnl), pd.Series(var, dtype="Float64"))
    assert table.statistic.equals(backtest_table(pnl[2:], var[2:]).statistic)
    assert "missing value: 2." in table.reading["kupiec"]


def test_an_es_that_cannot_be_tested_says_why():
    pnl, ones = np.zeros(300), np.ones(300)
    for options, cause in [({"es": ones, "es_level": 0.975}, "97.5%"), ({"es": ones / 2}, "least")]:
        row = backtest_table(pnl, ones, **options).loc["acerbi_szekely"]
        assert row.verdict == "not run"
        assert cause in row.reading


DATED = pd.Series(1.0, pd.date_range("2024-01-01", periods=20))


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"var": -DATED}, "change its sign"),
        ({"var": np.ones(19)}, "var has 19"),
        ({"var": 20 * ["n/a"]}, "numbers"),
        ({"var": DATED * np.inf}, "finite"),
        ({"var": DATED * np.nan}, "complete days"),
        ({"pit": 50 * DATED}, "probabilities"),
    ],
)
def test_bad_columns_are_refused_by_cause(columns, cause):
    with pytest.raises(InputError, match=cause):
        backtest_table(**{"pnl": DATED, "var": DATED, **columns})


def test_a_tail_probability_is_not_taken_for_a_level():
    with pytest.raises(SettingError, match=r"such as 0\.99"):
        backtest_table(DATED, DATED, 0.01)


def test_the_truth_minimises_each_loss():
    outcomes = 2 * stats.norm.ppf((np.arange(20_000) + 0.5) / 20_000)
    errors = np.array([[0.97], [1], [1.03]])
    assert qlike(outcomes, 2 * errors).mean(axis=1).argmin() == 1
    assert quantile_loss(outcomes, 2 * VAR * errors, 0.99).mean(axis=1).argmin() == 1
    assert quantile_loss(np.array([-3.0, 1]), np.array([2.0, 2]), 0.99) == pytest.approx(
        [0.99, 0.03]
    )
    assert qlike(np.zeros(1), np.array([np.e])) == 2


def test_diebold_mariano_is_a_hac_t_test():
    from statsmodels.regression.linear_model import OLS

    a, b = np.random.default_rng(0).exponential(size=(2, 400))
    assert diebold_mariano(a, b, lags=0) == pytest.approx(tuple(stats.ttest_rel(a, b)))
    options = {"maxlags": 6, "use_correction": True}
    hac = OLS(a - b, np.ones(400)).fit(cov_type="HAC", cov_kwds=options)
    assert diebold_mariano(a, b, lags=6).value == pytest.approx(hac.tvalues[0])
    assert diebold_mariano(a, a) == (0, 1)
    assert diebold_mariano(np.append(a, np.nan), np.append(b, 1)) == diebold_mariano(a, b)


def test_diebold_mariano_size_with_autocorrelated_differences():
    noise = np.random.default_rng(1).standard_t(6, (2000, 1001))
    differences = noise[:, 1:] + 0.5 * noise[:, :-1]
    assert 0.03 < np.mean([diebold_mariano(d, 0 * d).p_value < 0.05 for d in differences]) < 0.07


def test_the_model_confidence_set_is_archs():
    from arch.bootstrap import MCS

    losses = np.random.default_rng(2).exponential(size=(5, 1000))
    losses += np.array([[0], [0.03], [0.08], [0.12], [0.4]])
    theirs = MCS(losses.T, 0.05, 3000, block_size=15, bootstrap="circular", seed=0)
    theirs.compute()
    expected = theirs.pvalues.sort_index().to_numpy().ravel()
    assert model_confidence_set(losses) == pytest.approx(expected, abs=0.04)
    assert model_confidence_set(losses[[0, 0, 4]]).tolist() == [1, 1, 0]
