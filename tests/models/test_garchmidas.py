"""GARCH-MIDAS, and above all that no day sees a figure before its release."""

import numpy as np
import pandas as pd
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

import volfit
from tests.models import simulated
from tests.models.simulated import DRIVEN, REALISED, with_driver
from volfit.fitting.specification.drivers import Driver


@pytest.fixture(scope="module")
def drawn():
    table, figures = simulated.driven(np.random.default_rng(0), 3000, 1)
    return table[0].rename("X"), figures


@pytest.fixture(scope="module")
def fit(drawn):
    return volfit.fit(drawn[0], **with_driver(drawn[1]))


def test_mfgarchs_maximum_is_reached(reference_data):
    results = yaml.safe_load((reference_data / "published_regimes.yaml").read_text())
    published = results["garch_midas"]["housing_starts"]
    us = pd.read_csv(reference_data / "benchmarks/mfgarch_sp500.csv.gz", index_col=0)
    fit = volfit.fit(us["return"], lags=36, **with_driver(us["dhousing"], 0))
    assert fit.nobs == 11_182 and 0 <= fit.loglik - published["loglik"] < 0.5
    names, errors = published["params"], published["se_robust"]
    assert ((fit.params[names] - published["coef"]) / errors).abs().max() < 0.15
    assert fit.std_errors()[names].tolist() == pytest.approx(errors, rel=0.03)


def test_the_truth_is_recovered(fit):
    on_realised = simulated.on_realised(np.random.default_rng(0), 6000, 1)[0]
    for own, truth in (fit, DRIVEN), (volfit.fit(on_realised, "garchmidas"), REALISED):
        misses = (own.params - pd.Series(truth)) / own.std_errors()
        assert misses.abs().max(skipna=False) < 3


def test_without_a_slow_level_the_errors_are_gjrs(sp500):
    returns = sp500[:"2010"][-1760:-760]
    fit = volfit.fit(returns, "garchmidas", fixed={"theta": 0})
    errors, plain = fit.std_errors(), volfit.fit(returns, "gjr").std_errors()
    assert np.isnan(errors["w2"]) and errors["mu"] == pytest.approx(plain["mu"], rel=0.05)


def test_the_slow_level_is_the_weighted_past(drawn):
    returns, figures = drawn
    fit = volfit.fit(returns[:-50], fixed=DRIVEN, **with_driver(figures)).update(returns[-50:])
    # January's figure is out on 20 February.
    for day, month in (
        ("2010-02-19", "2009-12"),
        ("2010-02-22", "2010-01"),
        ("2012-06-21", "2012-05"),
    ):
        push = simulated.beta_weights(12, 2, 5) @ figures[:month][::-1][:12]
        assert fit.slow_volatility[day] ** 2 == pytest.approx(np.exp(0.1 - 0.8 * push))
    fit = volfit.fit(returns, "garchmidas", fixed=REALISED)
    months = np.square(returns.to_numpy()[-2:-266:-1] - 0.05).reshape(12, 22).mean(axis=1)
    expected = 0.2 + 0.75 * simulated.beta_weights(12, 1, 4) @ months
    assert fit.slow_volatility.iloc[-1] ** 2 == pytest.approx(expected)


@given(
    st.sampled_from(["QS", "MS", "ME", "W-FRI", "W-SUN", "B"]), st.integers(0, 60), st.booleans()
)
def test_a_figure_is_first_used_after_its_release(frequency, lag, is_repeated):
    dates = pd.date_range("2010-01-01", "2013-12-31", freq=frequency)
    figures = pd.Series(np.arange(len(dates), dtype=float), dates)
    periods = dates.to_period({"Q": "Q", "M": "M", "W": "W-SAT", "B": "D"}[frequency[0]])
    released = periods.end_time.normalize() + pd.Timedelta(days=lag)
    if is_repeated and frequency != "B":  # as in a file with a row for each day
        every = pd.bdate_range("2010-02-01", "2013-11-30")
        figures = figures.set_axis(periods).reindex(every.to_period(periods.freq)).set_axis(every)
    days = pd.bdate_range("2011-01-01", "2012-12-31")
    used = Driver(volfit.Regressor(figures, 1), lag).known(days, 0).astype(int)
    assert (released[used] < days).all() and (released[used + 1] >= days).all()


def test_no_forecast_changes_with_a_figure_that_is_not_yet_out(drawn):
    returns, figures = drawn[0][:"2012-03-20"], drawn[1]
    later = figures.mask(figures.index >= "2012-03-01", 9.0)
    last_out = figures.mask(figures.index >= "2012-02-01", 9.0)  # released on the last day

    def answers(figures):
        fit = volfit.fit(returns, **with_driver(figures))
        tested = volfit.backtest(returns, days=30, refit_every=10, **with_driver(figures))
        return tested.forecasts["var"].tolist(), fit.forecast(60)["volatility"].tolist()

    usual, changed = answers(figures), answers(last_out)
    assert answers(later) == usual == answers(figures[:"2012-02"])
    assert changed[0] == usual[0] and changed[1] != usual[1]


def test_a_missing_month_repeats_the_one_before(drawn):
    returns, figures = drawn
    gap = figures.mask(figures.index == "2005-06-01")
    fits = [volfit.fit(returns, **with_driver(own)) for own in (gap, gap.ffill())]
    assert fits[0].params.equals(fits[1].params)


def test_a_figure_like_none_before_does_not_send_the_forecast_anywhere(drawn):
    returns, figures = drawn[0][:"2012-03-20"], drawn[1]
    usual, wild = (
        volfit.fit(returns, fixed={"w1": 1}, **with_driver(own))
        for own in (figures, figures.mask(figures.index == "2012-02-01", -300.0))
    )
    assert usual.next_volatility < wild.next_volatility < 3 * usual.next_volatility
    assert "macro, has a figure each month" in str(wild.summary()).replace("\n", " ")


def test_the_drivers_unit_and_origin_do_not_matter(drawn, fit):
    moved = volfit.fit(drawn[0] / 100, **with_driver(1000 * drawn[1] + 5000))
    assert moved.next_volatility == pytest.approx(fit.next_volatility / 100, rel=1e-6)
    assert moved.params["theta"] == pytest.approx(fit.params["theta"] / 1000, rel=1e-5)


def test_forecasts_are_the_mean_of_the_paths(fit):
    variances = np.square(fit.simulate(40, 40_000).volatility).mean(axis=0)
    assert fit.forecast(40)["volatility"].tolist() == pytest.approx(np.sqrt(variances), rel=0.01)


def test_a_candidate_may_have_the_driver_to_itself(drawn):
    returns, figures = drawn
    candidates = ["gjr", with_driver(figures)]
    label = "GARCHMIDAS(12)-normal, publication lag 20 + macro"
    assert volfit.select(returns, candidates).table.index[0] == label
    assert volfit.compare(returns, candidates, window=1500, refit_every=500).best() == label
    shared = [volfit.Regressor(figures**2, 1)]
    with pytest.raises(volfit.SettingError, match="before its release"):
        volfit.select(
            returns,
            ["gjr", volfit.Model("garchmidas", publication_lag=20)],
            variance_regressors=shared,
        )


def test_what_cannot_be_fitted_is_refused(drawn):
    returns, figures = drawn
    usual, regressor = with_driver(figures), volfit.Regressor(figures, 1)
    for settings, words in (
        (usual | {"publication_lag": None}, "Say when each figure of 'macro' is released"),
        (usual | {"variance_regressors": []}, "publication_lag is of a driver"),
        (usual | {"variance_regressors": [regressor] * 2}, "one variance regressor"),
        (usual | {"vol": "egarch"}, "only with vol 'garchmidas'"),
        (usual | {"lags": 500}, "from 3 to 120"),
        (with_driver(figures[:"2011"]), "no recent figure for 2012-04"),
        (with_driver(figures["2011-07":]), "shares only"),
        (with_driver(figures * 0 + 1), "is constant"),
        (with_driver(figures.reset_index(drop=True)), "must both have dates"),
    ):
        with pytest.raises(volfit.VolfitError, match=words):
            volfit.fit(returns, **settings)
