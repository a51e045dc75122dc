"""The blend, with and without a measure or a pool."""

import numpy as np
import pandas as pd
import pytest

import volfit
from tests.conftest import ROOT
from volfit.fitting.pooling import factors
from volfit.fitting.search import soundness
from volfit.fitting.search.blend import _stand_in
from volfit.forecasting import Defect
from volfit.models.garch import Gjr


@pytest.fixture(scope="module")
def fx():
    return volfit.read_returns(ROOT / "data" / "ecb_rates.csv", kind="price")[-1000:]


@pytest.fixture(scope="module")
def auto(sp500):
    return volfit.fit(sp500[-2000:], vol="auto")


@pytest.fixture(scope="module")
def measured(sp500, sp500_range):
    return volfit.fit(sp500[-2000:], vol="auto", realised=sp500_range)


def test_the_members_are_ordinary_fits(sp500):
    auto = volfit.fit(undated := sp500.to_numpy()[-2000:], vol="auto")
    assert auto.weights.to_dict() == {"trend": 0.6, "tarch": 0.25, "gjr": 0.15}
    for name, member in auto.members.items():
        alone = volfit.fit(undated, vol=name, dist="t")
        assert member.params.equals(alone.params)
    assert auto.std_errors()["gjr_beta"] == auto.members["gjr"].std_errors()["beta"] > 0
    check = auto.crosscheck()
    assert check.verdict == "agrees" and check.table.at["gjr_beta", "arch"] > 0
    assert "tarch 25%" in auto.summary()
    low, high = auto.interval("nu")
    assert low < auto.params["nu"] < high


def test_the_variance_is_the_weighted_mean_of_the_members_once_corrected(sp500, sp500_range):
    for realised in (None, sp500_range):
        fit = volfit.fit(sp500[-2000:], vol="auto", mean="zero", realised=realised)
        mean = sum(fit.weights[name] * own.volatility**2 for name, own in fit.members.items())
        sizes = np.minimum(np.hypot(fit.returns / np.sqrt(mean), 0.02), 5)
        recent = sizes.ewm(alpha=0.02, adjust=False).mean().shift()
        excess = recent / fit.params["usual_surprise"] - 1
        corrected = mean * ((1 + 1.45 * (excess + np.hypot(excess, 0.02)) / 2) / 1.0435) ** 2
        assert fit.volatility[1500:].to_numpy() ** 2 == pytest.approx(corrected[1500:], rel=1e-6)
        assert fit.params["usual_surprise"] == pytest.approx(sizes.mean(), rel=0.01)


def test_it_beats_gjr_out_of_sample(sp500, sp500_range):
    found = volfit.compare(
        sp500, ["auto", "gjr"], dist="t", realised=sp500_range, window=1000, refit_every=1000
    )
    assert found.best() == found.best("qlike_realised") == "AUTO-t"
    assert found.confidence_set("qlike_realised") == ["AUTO-t"]
    assert "realised measure" in found.reading


def test_compare_takes_several_horizons(sp500, sp500_range):
    settings = {"realised": sp500_range, "days": 150, "refit_every": 150}
    found = volfit.compare(sp500, ["gjr"], horizons=[1, 10], **settings)
    alone = volfit.compare(sp500, ["gjr"], horizon=10, **settings)
    pd.testing.assert_frame_equal(found.table.loc[10], alone.table)
    assert found[1].main.days == 150 and "10-day" in repr(found)
    assert alone.main.forecasts["measure"].iloc[-1] == pytest.approx(sp500_range[-10:].sum())


def test_the_measure_is_forecast_and_not_held(measured):
    calm, wild = (measured.update([0.0] * 3, realised=[x] * 3).forecast(120) for x in (0.1, 15.0))
    gap = wild["volatility"] / calm["volatility"]
    assert gap.iloc[0] > 1.5 and gap.iloc[-1] < 1.2


def test_a_wild_bar_has_a_bounded_effect(sp500, sp500_range, measured):
    for place, most in (-1000, 1.05), (-1, 4):
        wild = sp500_range.copy()
        wild.iloc[place] *= 1e5
        fit = volfit.fit(sp500[-2000:], vol="auto", realised=wild)
        assert 1 / 1.05 < fit.next_volatility / measured.next_volatility < most


def test_a_measure_that_says_nothing_is_not_trusted(sp500, sp500_range, auto):
    noise = np.random.default_rng(0).permutation(sp500_range[-2000:])
    fit = volfit.fit(sp500[-2000:], vol="auto", realised=noise)
    assert fit.weights["trendx"] < 0.05
    few = volfit.fit(sp500[-2000:], vol="auto", realised=sp500_range[-20:])
    assert few.params.equals(auto.params)


def test_a_feed_of_measures_that_stops_leaves_a_sound_forecast(sp500, sp500_range, auto):
    fit = volfit.fit(sp500[-2000:], vol="auto", realised=sp500_range[:-300])
    ratios = (fit.volatility / auto.volatility)[-250:]
    assert 0.85 < ratios.mean() < 1.15 and np.log(ratios).abs().max() < 0.4


def test_a_series_that_hardly_trades_falls_back(sp500):
    fit = volfit.fit(sp500[-1000:].where(np.arange(1000) % 5 == 0, 0.0), vol="auto")
    assert fit.forecaster.model.vol == "ewma"
    assert volfit.Fit.from_json(fit.to_json()).next_volatility == fit.next_volatility


def test_a_long_stale_stretch_is_not_left_to_the_trend_alone(sp500, sp500_range):
    returns = sp500[-1200:].copy()
    returns.iloc[100:350] = 0
    for realised in (None, sp500_range[-1200:].where(returns != 0)):
        fit = volfit.fit(returns, vol="auto", realised=realised)
        assert "degenerate" in fit.fallback and fit.forecaster.model.vol == "ewma"
        rolled = volfit.backtest(returns, "auto", realised=realised, window=1150, refit_every=50)
        assert set(rolled.forecasts["status"]) == {"fallback"}


def test_an_unsound_member_gives_up_its_weight(sp500, monkeypatch):
    def defects(batch, *others, usual=soundness.defects):
        is_gjr = batch.engine.equations.volatility == Gjr()
        return np.array([Defect.NO_MAXIMUM]) if is_gjr else usual(batch, *others)

    monkeypatch.setattr(soundness, "defects", defects)
    fit = volfit.fit(sp500[-1000:], vol="auto")
    assert fit.weights.tolist() == pytest.approx([0.6 / 0.85, 0.25 / 0.85, 0])
    assert [flag.code for flag in fit.flags] == ["left_out"] and not fit.fallback


@pytest.mark.parametrize(
    "truth",
    [
        {"omega": 0.02, "alpha": 0.08, "gamma": 0.0, "beta": 0.9, "skew": -0.4},
        {"omega": 0.02, "alpha": 0.14, "gamma": -0.12, "beta": 0.9, "skew": 0.0},
    ],
    ids=["skew without leverage", "rises count for more"],
)
def test_it_stays_near_a_truth_unlike_a_stock_index(sp500, truth):
    process = volfit.fit(sp500, vol="gjr", dist="skewt", fixed=truth | {"mu": 0, "nu": 6})
    path = process.simulate(horizon=4000, paths=1, seed=3)
    fit = volfit.fit(path.returns[0, :2000], vol="auto").update(path.returns[0, 2000:])
    misses = np.log(fit.volatility / path.volatility[0])[2000:]
    assert abs(misses.mean()) < 0.1 and misses.std() < 0.15


def test_a_pools_factor_uses_no_later_day(fx):
    columns = [column for _, column in fx.items()]
    whole, early = factors(columns), factors([column[:600] for column in columns])
    assert whole[0][:600].to_numpy() == pytest.approx(early[0].to_numpy(), rel=1e-12)
    assert whole[0].std() > 0.02
    assert factors(columns[:1])[0].to_numpy() == pytest.approx(1)


def test_a_pool_finds_a_common_volatility():
    random, level = np.random.default_rng(0), np.zeros(2000)
    for day in range(1, level.size):
        level[day] = 0.95 * level[day - 1] + 0.12 * random.normal()
    table = pd.DataFrame(np.exp(level)[:, None] * random.normal(size=(level.size, 20)))
    models = ["auto", {"vol": "auto", "pool": True}]
    found = volfit.compare(table[0], models, pool=table, refit_every=1000)
    assert found.confidence_set() == ["AUTO-t, pooled"]


def test_only_a_pool_makes_series_depend_on_each_other(fx):
    alone, pooled = (volfit.fit_panel(fx, vol="auto", pool=pool)["USD"] for pool in (False, True))
    assert alone.next_volatility == volfit.fit(fx["USD"], vol="auto").next_volatility
    assert pooled.next_volatility == volfit.fit(fx["USD"], vol="auto", pool=fx).next_volatility
    assert pooled.next_volatility != alone.next_volatility
    earlier = volfit.fit(fx["USD"][:-5], vol="auto", pool=fx)
    whole = volfit.fit(fx["USD"], vol="auto", pool=fx, fixed=earlier.params)
    updated = volfit.Fit.from_json(earlier.to_json()).update(fx["USD"][-5:], pool=fx)
    assert updated.next_volatility == pytest.approx(whole.next_volatility, rel=1e-8)
    with pytest.raises(volfit.SettingError, match="pool=returns"):
        volfit.fit(fx["USD"], vol="auto", pool=True)


def test_tables_take_a_measure_for_some_of_their_series(sp500, sp500_range):
    returns = pd.DataFrame({"SPX": sp500, "other": sp500.shift(3) + sp500 / 2})[-1200:] / 100
    given = {"vol": "auto", "realised": sp500_range.to_frame() / 1e4}
    own = volfit.fit(returns["SPX"], **given)
    table = volfit.fit_panel(returns, **given).table
    assert table["tarchx_weight"].notna().tolist() == [True, False]
    book = volfit.portfolio(returns, {"SPX": 1e6}, **given)
    assert book.risk(horizon=10).var == pytest.approx(own.risk(horizon=10, amount=1e6).var)
    design = {"days": 20, "refit_every": 20}
    in_money = volfit.backtest_portfolio(returns, {"SPX": 1.0}, **given, **design).forecasts
    alone = volfit.backtest(returns["SPX"], **given, **design).forecasts
    assert in_money["var"].to_numpy() == pytest.approx(-np.expm1(-alone["var"]), rel=1e-3)

    joint = volfit.fit_multivariate(returns[:-3], **given)
    joint = volfit.MultivariateFit.from_json(joint.to_json())
    later = joint.update(returns[-3:], realised=given["realised"])
    expected = joint.margins["SPX"].update(returns["SPX"][-3:], realised=given["realised"])
    assert later.covariance().at["SPX", "SPX"] == pytest.approx(expected.next_volatility**2)
    assert joint.std_errors().notna().any()


def test_the_stand_in_for_a_measure_has_its_mean_and_its_noise():
    rng = np.random.default_rng(0)
    level = np.exp(0.3 * rng.normal(size=5000))
    e, measure = level * rng.normal(size=5000), level * rng.lognormal(0, 0.25, 5000)
    weights = _stand_in(measure**2, e, level)
    ratio = weights @ [np.ones(5000), level, np.abs(e), np.abs(e) * (e < 0)] / level
    truth = measure / level
    assert (ratio.mean(), ratio.std()) == pytest.approx((truth.mean(), truth.std()), rel=0.05)


def test_a_blend_is_the_same_alone_and_in_a_batch(fx):
    together = volfit.fit_panel(fx, vol="auto")
    for name in fx.columns[:3]:
        alone = volfit.fit(fx[name], vol="auto")
        assert together[name].params.equals(alone.params)
        assert together[name].risk().var == alone.risk().var
