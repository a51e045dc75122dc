import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import volfit


def with_value(value):
    return lambda r: r.astype(type(value) if isinstance(value, float) else object).mask(
        r.index == r.index[7], value
    )


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda r: r[:0], "empty"),
        (lambda r: r[:20], "too short"),
        (lambda r: r * 0 + 0.01, "constant"),
        (with_value(np.nan), "NaN.*1999-01-14"),
        (with_value(np.inf), "infinite.*1999-01-14"),
        (with_value("n/a"), "not numeric.*'n/a'"),
        (lambda r: r > 0, "not numeric"),
        (lambda r: 100 * np.exp(r.cumsum() / 100), "prices"),
        (lambda r: r.cumsum(), "prices or levels"),
        (lambda r: 1 + r / 100, "prices"),
        (lambda r: pd.concat([r, r[-1:]]), "more than one value for 2018-12-31"),
        (lambda r: r.set_axis(r.index.strftime("%d/%m/%Y")), "dates as text"),
        (lambda r: r * 1e200, "too extreme"),
    ],
)
def test_bad_input_names_the_series_and_the_cause(sp500, spoil, cause):
    with pytest.raises(volfit.InputError, match=f"'SPX'.*{cause}"):
        volfit.fit(spoil(sp500))


@pytest.mark.parametrize(
    "data", [None, "returns.csv", 3.0, np.zeros((60, 2)), [[1, 2], [3]], {"a": 1}]
)
def test_what_is_not_a_series_is_refused(data):
    with pytest.raises(volfit.InputError):
        volfit.fit(data)


@pytest.mark.parametrize(
    "redate",
    [
        lambda index: index,
        lambda index: index.strftime("%Y-%m-%d"),
        lambda index: index.date,
        lambda index: index.to_period("D"),
        lambda index: index.strftime("%Y%m%d").astype(int),
        lambda index: index.tz_localize("Asia/Tokyo"),
    ],
)
def test_newest_first_gives_the_same_fit(sp500, redate):
    assert volfit.fit(sp500.set_axis(redate(sp500.index))[::-1]).params.equals(
        volfit.fit(sp500).params
    )


def test_lists_arrays_and_one_column_tables_are_series(sp500):
    for data in (sp500.tolist(), sp500.to_numpy(), sp500.to_frame(), sp500.astype("Float64")):
        assert volfit.fit(data).params.equals(volfit.fit(sp500).params)


def test_a_result_is_safe_from_changes_to_the_data_or_to_what_it_gave(sp500):
    returns = sp500.to_numpy(copy=True)
    fit = volfit.fit(returns)
    before = fit.to_json()
    returns[:] = 0
    for given_out in (fit.params, fit.returns, fit.std_residuals):
        given_out.iloc[:] = 0
    assert fit.to_json() == before and fit.risk() == volfit.fit(sp500).risk()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"vol": "egrach"}, "Did you mean 'egarch'"),
        ({"distribution": "t"}, "no setting 'distribution'"),
        ({"o": 1}, "no order o"),
        ({"ar": 1}, "only with mean 'arma'"),
        ({"p": 0}, "at least one lag"),
        ({"p": 1.5}, "whole number"),
        ({"decay": 0.9}, "only with vol 'ewma'"),
        ({"vol": "igarch", "max_persistence": 0.9}, "persistence 1"),
        ({"vol": "egarch", "variance_targeting": True}, "variance_targeting needs"),
        ({"fixed": {"nu": 5}}, "parameters are mu, omega, alpha, beta"),
        ({"fixed": {"beta": 1.5}}, "beta must lie from 0 to 1"),
        ({"fixed": {"alpha": 0.5, "beta": 0.9}}, "limit on persistence"),
        ({"vol": "igarch", "fixed": {"beta": 0.9}}, "follows from"),
        ({"variance_regressors": [pd.Series([1.0])]}, "with its lag"),
    ],
)
def test_a_setting_that_cannot_be_used_is_an_error(sp500, settings, message):
    with pytest.raises(volfit.SettingError, match=message):
        volfit.fit(sp500, **settings)


@given(
    arrays(
        float, st.integers(0, 300), elements=st.floats(-1e3, 1e3) | st.sampled_from([0.0, 1e-9])
    ),
    st.sampled_from(["garch", "gjr", "egarch", "aparch"]),
    st.sampled_from(["normal", "t"]),
)
@example(np.eye(50)[0], "aparch", "normal")
def test_any_numbers_give_a_result_or_a_clear_error(values, vol, dist):
    try:
        fit = volfit.fit(values, vol=vol, dist=dist)
    except volfit.InputError as error:
        assert str(error).startswith("The series")
    else:
        assert np.isfinite(fit.loglik) and fit.next_volatility >= 0
        assert fit.converged or "not_converged" in {flag.code for flag in fit.flags}
        assert "Log-likelihood" in fit.summary()


class TestPanel:
    def test_each_row_is_that_series_own_fit(self, rates):
        returns = rates[-1500:].copy()
        returns.iloc[::7, 0] = np.nan
        returns["PEG"], returns["TEXT"] = 0.0, "x"
        panel = volfit.fit_panel(returns, vol="gjr", dist="t")
        for name in rates:
            fit, row = (
                volfit.fit(returns[name].dropna(), vol="gjr", dist="t"),
                panel.table.loc[name],
            )
            assert (row["loglik"], row["beta"]) == (fit.loglik, fit.params["beta"])
            np.testing.assert_equal(row["se_nu"], fit.std_errors()["nu"])
        assert "constant" in panel.table.loc["PEG", "error"]
        assert panel.table["converged"].tolist() == [True] * rates.shape[1] + [False] * 2
        with pytest.raises(volfit.InputError, match="TEXT"):
            panel["TEXT"]

    def test_workers_do_not_change_the_numbers(self, sp500):
        returns = pd.DataFrame({i: sp500.to_numpy()[10 * i :][:500] for i in range(150)})
        one, two = (volfit.fit_panel(returns, workers=workers) for workers in (1, 2))
        pd.testing.assert_frame_equal(one.table, two.table, check_exact=True)
        assert one[140].risk() == two[140].risk()


def test_a_used_fit_can_be_pickled(sp500):
    fit = volfit.fit(sp500, dist="t")
    risk = fit.risk(horizon=5)
    assert pickle.loads(pickle.dumps(fit)).risk(horizon=5) == risk


def test_money_needs_decimal_returns(sp500):
    with pytest.raises(volfit.InputError, match="divided by 100"):
        volfit.fit(sp500).risk(amount=1e6)


def test_an_update_refuses_another_unit_and_missing_days(sp500):
    fit = volfit.fit(sp500[:-30] / 100)
    with pytest.raises(volfit.InputError, match="another unit"):
        fit.update(sp500[-30:])
    with pytest.raises(volfit.InputError, match="every day after the last"):
        fit.update(sp500[-15:] / 100)


def test_one_group_of_a_long_table_is_a_series(sp500):
    fit = volfit.fit(pd.concat({"SPX": sp500[::-1]}))
    assert fit.forecast(1).equals(volfit.fit(sp500).forecast(1))
    with pytest.raises(volfit.InputError, match="several series"):
        volfit.fit(pd.concat({"a": sp500, "b": sp500}))


@pytest.mark.parametrize("zone", [None, "Asia/Tokyo", "dateutil/Europe/London"])
def test_hours_and_zones_carry_into_forecasts_and_saved_fits(sp500, zone):
    hours = pd.date_range("2020-01-01", periods=len(sp500), freq="h", tz=zone)
    fit = volfit.fit(sp500.set_axis(hours), max_persistence=np.float32(0.999))
    forecast = volfit.Fit.from_json(fit.to_json()).forecast(2)
    assert (forecast["date"] - hours[-1]).tolist() == [pd.Timedelta(hours=h) for h in (1, 2)]


def test_dummies_and_several_lags_are_regressors(sp500, vix):
    monday = pd.Series(sp500.index.day_of_week == 0, sp500.index, name="monday")
    regressors = [
        volfit.Regressor(monday, 0, True),
        *(volfit.Regressor(vix, lag) for lag in (1, 2)),
    ]
    names = volfit.fit(sp500, mean_regressors=regressors).params.index[1:4]
    assert names.tolist() == ["mean_monday", "mean_vix_lag1", "mean_vix_lag2"]


def test_a_column_of_a_file_with_several_calendars_fits_as_it_is(tmp_path, rates):
    prices = np.exp(rates[["USD", "JPY"]][-600:].cumsum())
    prices.iloc[100::50, 1] = np.nan
    prices.to_csv(tmp_path / "prices.csv")
    returns = volfit.read_returns(tmp_path / "prices.csv", kind="price")
    assert volfit.fit(returns["JPY"]).nobs == returns["JPY"].count() < len(returns)
    returns.iloc[5, 0] = np.nan
    with pytest.raises(volfit.InputError, match=r"'USD'.*NaN"):
        volfit.fit(returns["USD"])
