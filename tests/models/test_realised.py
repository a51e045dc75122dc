"""The models that take a realised measure: published results, and what each must satisfy."""

import numpy as np
import pandas as pd
import pytest
import yaml

import volfit
from tests.models.kinds import WITH_REALISED
from volfit.models import MODELS


@pytest.fixture(scope="module")
def more(reference_data):
    return yaml.safe_load((reference_data / "published_more.yaml").read_text())


@pytest.fixture(scope="module")
def spy(reference_data):
    table = 100 * pd.read_csv(reference_data / "realised" / "spyreal.csv.gz")[["SPY_OC", "SPY_RK"]]
    return table["SPY_OC"], table["SPY_RK"]


@pytest.fixture(scope="module")
def bpq(reference_data):
    """The authors give no returns, and the coefficients need none."""
    table = pd.read_csv(reference_data / "realised" / "sp500_bpq.csv.gz")
    return np.sqrt(table["RV"]) * np.random.default_rng(0).normal(size=len(table)), table


@pytest.fixture(scope="module")
def days(sp500, sp500_range):
    """With a few measures missing."""
    return sp500[-1200:], sp500_range[-1200:].mask(np.arange(1200) % 37 == 5)


def published_names(fit):
    return fit.params.rename({"gamma": "gamma1", "sigma": "sd_u"}).to_dict()


def test_realized_garch_is_rugarchs(more, spy):
    theirs = dict(more["realized_garch_hhs2012"]["rugarch_1_5_4"]["order_1_1"])
    fit = volfit.fit(spy[0], vol="realgarch", mean="zero", realised=spy[1])
    assert fit.loglik == pytest.approx(theirs.pop("loglik"), abs=1e-4)
    assert published_names(fit) == pytest.approx(theirs, abs=1e-5)


def test_realized_garch_with_two_lags_is_the_papers(more, spy):
    """They start the filter otherwise: the paper estimates its first value."""
    paper = more["realized_garch_hhs2012"]
    fit = volfit.fit(spy[0], vol="realgarch", p=2, mean="zero", realised=spy[1])
    ours = published_names(fit) | {"var_u": fit.params["sigma"] ** 2}
    for name, value, error in [*zip(paper["params"], paper["coef"], paper["se"], strict=True)][1:]:
        assert abs(ours[name] - value) < 0.75 * error, name
    theirs = dict(paper["rugarch_1_5_4"]["two_lags_bound_lifted"])
    assert fit.loglik == pytest.approx(theirs.pop("loglik"), abs=1)
    assert published_names(fit) == pytest.approx(theirs, abs=0.005)


def test_har_and_harq_are_the_published_regressions(more, bpq):
    (returns, table), theirs = bpq, more["har_harq_bpq2016"]
    names = ["omega", "daily", "weekly", "monthly"]
    har = volfit.fit(returns, vol="har", realised=table["RV"])
    assert har.params[names].tolist() == pytest.approx(theirs["har"]["coef"], abs=1e-7)
    white = theirs["har"]["checked"]["white_se"]
    assert har.std_errors()[names].tolist() == pytest.approx(white, abs=1e-6)
    forecast = (har.volatility**2 / har.params["ratio"])[22:]
    assert np.mean((table["RV"][22:] - forecast) ** 2) == pytest.approx(
        theirs["har"]["checked"]["mse"]
    )

    checked = theirs["harq"]["checked"]
    expected = checked["coef"] | {"daily": checked["daily_by_centring"]["c_zero"]}
    harq = volfit.fit(returns, vol="harq", realised=table[["RV", "RQ"]])
    ours = harq.params.rename({"omega": "const"})
    assert ours[list(expected)].to_dict() == pytest.approx(expected, abs=1e-7)


def test_log_har_has_the_published_loss_out_of_sample(more, bpq):
    (returns, table), theirs = bpq, more["har_harq_bpq2016"]["out_of_sample"]["checked"]
    outcomes, factors = MODELS["loghar"]().regression(table[["RV"]].to_numpy().T)
    forecasts = []
    for end in range(978, outcomes.size):
        slopes, (squares,), *_ = np.linalg.lstsq(
            factors[end - 978 : end], outcomes[end - 978 : end]
        )
        forecasts.append(np.exp(factors[end] @ slopes + squares / 974 / 2))
    ratios = np.exp(outcomes[978:]) / forecasts
    expected = theirs["log_har_rolling"]["qlike"] * theirs["har_rolling_level"]["qlike"]
    assert np.mean(ratios - np.log(ratios) - 1) == pytest.approx(expected, rel=1e-4)
    fit = volfit.fit(returns[:1000], vol="loghar", realised=table["RV"])
    assert fit.next_volatility**2 / fit.params["ratio"] == pytest.approx(forecasts[0])


@pytest.mark.parametrize("scheme", ["rolling", "expanding"])
def test_harq_has_the_published_losses_out_of_sample(more, bpq, scheme):
    """By the paper's rule, a forecast beyond the window's range becomes the window's mean."""
    table, theirs = bpq[1], more["har_harq_bpq2016"]["out_of_sample"]
    measures, losses = table[["RV", "RQ"]].to_numpy().T, {}
    for vol in ("har", "harq"):
        outcomes, factors = MODELS[vol]().regression(measures)
        forecasts = []
        for end in range(978, outcomes.size):
            start = end - 978 if scheme == "rolling" else 0
            x, seen = factors[start:end], outcomes[start:end]
            forecast = factors[end] @ np.linalg.solve(x.T @ x, x.T @ seen)
            forecasts.append(forecast if seen.min() <= forecast <= seen.max() else seen.mean())
        ratios, errors = outcomes[978:] / forecasts, outcomes[978:] - forecasts
        losses[vol] = np.array([np.mean(errors**2), np.mean(ratios - np.log(ratios) - 1)])
    expected = (theirs | theirs["checked"])[f"harq_{scheme}"]
    found = losses["harq"] / losses["har"]
    assert found == pytest.approx([expected["mse"], expected["qlike"]], rel=1e-6)


def test_realized_garch_forecasts_the_mean_of_its_own_process(days):
    fit = volfit.fit(days[0], vol="realgarch", realised=days[1])
    p, random = fit.params, np.random.default_rng(0)
    level = np.full(200_000, 2 * np.log(fit.next_volatility))
    for _ in range(21):
        z, u = random.normal(size=(2, level.size))
        measure = p.xi + p.phi * level + p.tau1 * z + p.tau2 * (z**2 - 1) + p.sigma * u
        level = p.omega + p.gamma * measure + p.beta * level
    forecast = fit.forecast(22, paths=100_000)["volatility"].iloc[-1]
    assert forecast == pytest.approx(np.exp(level).mean() ** 0.5, rel=0.015)


def test_gjrx_recovers_what_was_simulated():
    random, variance, rows = np.random.default_rng(1), 1.0, []
    for z, noise in zip(random.normal(size=6000), random.gamma(5, 0.2, 6000), strict=True):
        rows.append((e := z * variance**0.5, x := variance * noise))
        variance = 0.04 + (0.02 + 0.08 * (e < 0)) * e**2 + 0.6 * variance + 0.3 * x
    returns, measure = np.transpose(rows)
    fit = volfit.fit(returns, vol="gjrx", realised=0.6 * measure)  # as if it missed the night
    truth = pd.Series(
        {"mu": 0, "omega": 0.04, "alpha": 0.02, "gamma": 0.08, "beta": 0.6, "delta": 0.3}
    )
    assert ((fit.params - truth) / fit.std_errors()).abs().max() < 3


@pytest.mark.parametrize("vol", WITH_REALISED)
class TestEach:
    def test_the_fit_is_the_same_in_any_unit(self, days, vol):
        fit = volfit.fit(days[0], vol=vol, dist="t", realised=days[1])
        small = {"returns": days[0] / 100, "vol": vol, "dist": "t", "realised": days[1] / 1e4}
        scaled = volfit.fit(**small)
        assert fit.converged and not fit.fallback
        assert 100 * scaled.risk(horizon=5).var == pytest.approx(fit.risk(horizon=5).var, rel=1e-5)
        refiltered = volfit.fit(**small, fixed=scaled.params)
        assert refiltered.loglik == pytest.approx(scaled.loglik, abs=1e-7)

    def test_an_update_and_a_backtest_agree_and_survive_saving(self, days, vol):
        (returns, measure), model = days, volfit.Model(vol, "t")
        fit = volfit.fit(returns[:-30], model, realised=measure, window=1000)
        updated = fit.update(returns[-30:], realised=measure)
        rolled = volfit.backtest(returns, model, realised=measure, days=30, refit_every=30)
        ours, theirs = updated.volatility[-30:], rolled.forecasts["volatility"]
        assert ours.iloc[0] == pytest.approx(theirs.iloc[0], rel=1e-3)
        # A backtest scales the measure anew in each window, where an update keeps its scale.
        assert ours.to_numpy() == pytest.approx(theirs.to_numpy(), rel=0.01)
        opened = volfit.Fit.from_json(updated.to_json())
        assert opened.risk(horizon=3).var == pytest.approx(updated.risk(horizon=3).var, rel=1e-12)
        pd.testing.assert_series_equal(opened.std_errors(), fit.std_errors())
        assert vol.upper() in opened.summary().title and len(opened.diagnostics())

    def test_a_day_sees_only_earlier_measures_and_can_do_without_one(self, days, vol):
        fit = volfit.fit(days[0][:-1], vol=vol, dist="t", realised=days[1])
        last = days[0][-1:]
        calm, wide, none = (fit.update(last, realised=[x]) for x in (0.5, 12.0, np.nan))
        assert calm.volatility.equals(wide.volatility)
        assert calm.next_volatility < none.next_volatility < wide.next_volatility
        assert none.next_volatility == fit.update(last).next_volatility


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda x: x * 1e4, "unit squared"),
        (lambda x: -x, "no variance can be"),
        (lambda x: x.to_numpy()[1:], "one for each"),
        (lambda x: x.reset_index(drop=True), "shares no day"),
        (lambda x: x[-20:], "on 20 days"),
    ],
)
def test_a_measure_that_will_not_do_is_refused(sp500, sp500_range, change, message):
    with pytest.raises(volfit.InputError, match=message):
        volfit.fit(sp500, vol="har", realised=change(sp500_range))


def test_a_measure_is_not_dropped_or_mixed_up_in_silence(days):
    returns, measure = days
    with pytest.raises(volfit.SettingError, match="would not use"):
        volfit.fit(returns, vol="gjr", realised=measure)
    with pytest.raises(volfit.SettingError, match="no criterion"):
        volfit.select(returns, ["gjr", "realgarch"], realised=measure)
    with pytest.raises(volfit.InputError, match="unit that was fitted"):
        fit = volfit.fit(returns[:-2], vol="har", realised=measure)
        fit.update(returns[-2:], realised=measure / 1e4)
