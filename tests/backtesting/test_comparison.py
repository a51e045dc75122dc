import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats

import volfit
from volfit.backtesting import Comparison, SeriesBacktest, backtest, backtest_var, compare


@pytest.fixture(scope="module")
def compared(sp500):
    return compare(sp500, [{"vol": "gjr", "dist": "t"}, "arch"], refit_every=20)


def test_losses_are_the_textbook_ones(compared):
    assert compared.table.index.tolist() == ["GJR(1,1,1)-t", "ARCH(1)-normal", "EWMA"]
    for label, result in compared.backtests.items():
        r, variance = result.forecasts["realised"], result.forecasts["volatility"] ** 2
        error = r + result.forecasts["var"]
        expected = (np.log(variance) + r**2 / variance, np.maximum(0.01 * error, -0.99 * error))
        ours = compared.table.loc[label, ["qlike", "quantile_loss"]].tolist()
        assert ours == pytest.approx([loss.mean() for loss in expected])


def test_the_benchmark_is_riskmetrics(compared, sp500):
    expected = np.sqrt((sp500**2).ewm(alpha=0.06, adjust=False).mean().shift())[1000:]
    volatility = compared.backtests["EWMA"].forecasts["volatility"]
    assert volatility.to_numpy() == pytest.approx(expected, rel=1e-9)


def test_diebold_mariano_is_a_regression_on_a_constant(compared):
    own, rival = (compared.backtests[label].forecasts for label in ("GJR(1,1,1)-t", "EWMA"))
    losses = [
        np.log(f["volatility"] ** 2) + (f["realised"] / f["volatility"]) ** 2 for f in (own, rival)
    ]
    robust = {"maxlags": int(1.2 * len(own) ** (1 / 3)), "use_correction": True}
    ols = sm.OLS((losses[0] - losses[1]).to_numpy(), np.ones(len(own))).fit("pinv", "HAC", robust)
    pair = compared.pairs.set_index(["loss", "model", "rival"]).loc["qlike", "GJR(1,1,1)-t", "EWMA"]
    assert pair["statistic"] == pytest.approx(ols.tvalues[0])
    assert pair["better"] == compared.best() == "GJR(1,1,1)-t"
    assert len(compared.pairs) == 6
    assert "GJR(1,1,1)-t has the lowest QLIKE, and its lead is beyond chance." in compared.reading
    assert "ARCH(1)-normal" in compared.summary()


def test_a_candidates_own_regressor_shortens_every_candidates_days(fx):
    late = volfit.Regressor(fx["USD"][100:] ** 2, lag=1)
    result = compare(fx["GBP"][:700], ["garch", {"variance_regressors": [late]}], window=500)
    assert list(result.backtests) == ["GARCH(1,1)-normal", "GARCH(1,1)-normal + USD", "EWMA"]
    assert all(b.forecasts.index.equals(fx.index[601:700]) for b in result.backtests.values())


def test_a_candidate_that_fails_is_recorded(fx):
    flat = {"mean_regressors": [volfit.Regressor(pd.Series(1.0, fx.index, name="flat"), lag=1)]}
    result = compare(fx["GBP"][:550], ["garch", flat], window=500)
    assert "constant" in result.failures["GARCH(1,1)-normal + flat"]
    with pytest.raises(volfit.InputError, match="constant"):
        compare(fx["GBP"][:550], flat, window=500)
    with pytest.raises(volfit.SettingError, match="no candidates"):
        compare(fx["GBP"], [])


def test_ewma_is_not_compared_with_itself(fx):
    assert compare(fx["GBP"], {"vol": "ewma", "mean": "zero"}, window=500).pairs.empty


def test_another_systems_columns_get_the_same_tests(compared):
    own = compared.main
    columns = {key: own.forecasts[key] for key in ("var", "es", "es_var", "pit")}
    given = backtest_var(own.forecasts["realised"], **columns)
    pd.testing.assert_frame_equal(given.tests, own.tests)
    both = Comparison.of([own, given])
    assert both.pairs[["loss", "p_value", "better"]].to_numpy().tolist() == [
        ["quantile_loss", 1.0, "neither"]
    ]


def test_only_like_is_compared_with_like(fx):
    returns = fx["GBP"][:550]
    first = backtest(returns, window=500)
    for settings in ({"window": 520}, {"window": 500, "level": 0.95}):
        with pytest.raises(volfit.InputError, match="same days"):
            Comparison.of([first, backtest(returns, vol="gjr", **settings)])


def test_no_breach_a_gap_and_another_unit():
    pnl = np.append(np.nan, np.sin(np.arange(300)))
    result = backtest_var(pnl, [2.0] * 301, es=[3.0] * 301)
    assert (result.days, result.breaches, result.zone) == (300, 0, "green")
    assert [flag.code for flag in result.flags] == ["missing"]
    assert np.isfinite(result.tests[["statistic", "p_value"]].to_numpy()).all()
    assert [flag.code for flag in backtest_var(1000 * pnl[1:], [2.0] * 300).flags] == ["units"]
    with pytest.raises(volfit.SettingError, match="unused"):
        backtest_var(pnl, [2.0] * 301, es_level=0.975)


@pytest.fixture
def book():
    """Red over its last 250 days, and green over its first."""
    pnl = pd.Series(np.sin(np.arange(2000)), pd.bdate_range("2015-01-01", periods=2000))
    pnl.iloc[-200::20] = -3
    return pnl, pd.Series(np.linspace(1.5, 2.5, 2000), pnl.index)


@pytest.mark.parametrize("dates", [lambda i: i, lambda i: i.astype(str), lambda i: i.date])
@pytest.mark.parametrize("as_given", [pd.Series, pd.DataFrame, np.asarray])
def test_columns_newest_first_give_the_same_tests(book, dates, as_given):
    pnl, var = (column.set_axis(dates(column.index))[::-1] for column in book)
    result = backtest_var(pnl, as_given(var))
    assert (result.zone, result.zone_last_250) == ("green", "red")
    pd.testing.assert_frame_equal(result.tests, backtest_var(*book).tests)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda pnl, var: (pnl, var.shift(1, freq="D")), "different days"),
        (lambda pnl, var: (pnl, var[1:]), "pnl has 2000, var has 1999"),
        (lambda *both: [pd.concat([c, c[-1:]]) for c in both], "more than one value for 2022"),
        (lambda pnl, var: (pnl, var > 2), "'var' is not numeric"),
        (lambda pnl, var: (None, var), "got NoneType"),
    ],
)
def test_doubtful_columns_are_refused(book, change, cause):
    with pytest.raises(volfit.InputError, match=cause):
        backtest_var(*change(*book))


def test_a_failed_rate_says_which_way_the_var_is_wrong(book):
    pnl, var = book
    verdict = SeriesBacktest.of("book", "pnl", (), [Comparison.of([backtest_var(pnl, 2 * var)])])
    assert verdict.reason.startswith("Fails Kupiec coverage")
    assert "VaR is too high" in verdict.reason


def test_settings_apply_to_every_candidate(fx):
    found = compare(fx["GBP"][:520], ["garch", "gjr"], window=500, dist="t")
    assert list(found.backtests) == ["GARCH(1,1)-t", "GJR(1,1,1)-t", "EWMA"]
    with pytest.raises(volfit.SettingError, match="loss must be"):
        found.best("mse")


def test_the_confidence_set_drops_a_poor_model(compared):
    assert compared.best() in compared.confidence_set()
    assert "ARCH(1)-normal" not in compared.confidence_set()
    assert compared.table.at[compared.best(), "mcs_p_qlike"] == 1
    assert "model confidence set holds GJR(1,1,1)-t" in compared.reading


@pytest.mark.parametrize(
    ("count", "sides", "status"),
    [
        (5, 1, "ok"),
        (7, 1, "warning"),
        (7, 2, "ok"),
        (8, 2, "warning"),
        (9, 2, "rejected"),
        (10, 2, "rejected"),
    ],
)
def test_the_yellow_zone_warns_only_beyond_chance(count, sides, status):
    pnl = np.full(250, 0.3)
    pnl[10 : 20 * count : 20] = -2
    comparison = Comparison.of([backtest_var(pnl, np.ones(250))])
    assert comparison.main.zone != "green"
    assert SeriesBacktest.of("book", "pnl", (), sides * [comparison]).status == status


def rejected(days, runs, wrong=lambda pnl, var, es: (pnl, var, es)):
    """The share of desks' columns that are rejected, for t(6) shocks of a known, changing size."""
    random, shocks = np.random.default_rng(0), stats.t(6)
    var, es = shocks.ppf(0.99), shocks.expect(lb=shocks.ppf(0.99), conditional=True)
    statuses = []
    for scale in np.exp(random.normal(0, 0.3, (runs, days))):
        pnl, *claims = wrong(scale * random.standard_t(6, days), scale * var, scale * es)
        tested = backtest_var(pnl, claims[0], es=claims[1], es_level=0.99)
        statuses.append(SeriesBacktest.of("book", "pnl", (), [Comparison.of([tested])]).status)
    return statuses.count("rejected") / runs


def test_a_right_model_is_seldom_rejected():
    assert rejected(250, 300) <= 0.02


@pytest.mark.parametrize(
    ("days", "wrong"),
    [
        (500, lambda pnl, var, es: (np.where(-pnl > var, 5 * pnl, pnl), var, es)),
        (250, lambda pnl, var, es: (pnl, 10 * var, 10 * es)),
    ],
    ids=["tail losses five times the model's", "a VaR ten times too high"],
)
def test_a_plainly_wrong_model_is_rejected_without_a_red_light(days, wrong):
    assert rejected(days, 50, wrong) >= 0.9
