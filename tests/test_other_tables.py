"""polars and Arrow tables give what the same DataFrame does."""

from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import volfit
from tests.conftest import ROOT

MAKERS = {
    "polars": pl.from_pandas,
    "lazy": lambda frame: pl.from_pandas(frame).lazy(),
    "text dates": lambda frame: pl.read_csv(frame.to_csv(index=False).encode()),
    "unindexed": lambda frame: frame.reset_index(drop=True),
    "arrow": lambda frame: pa.Table.from_pandas(frame, preserve_index=False),
    "batch": lambda frame: pa.RecordBatch.from_pandas(frame, preserve_index=True),
}


@pytest.fixture(params=MAKERS)
def other(request):
    """Newest first, so that the dates must be heeded."""
    return lambda frame: MAKERS[request.param](frame.reset_index()[::-1])


@pytest.fixture(scope="module")
def pair(rates):
    return np.log(rates[["USD", "GBP"]]).diff()[-600:]


def test_fits(other, pair):
    usd = pair[["USD"]]
    expected = volfit.fit(usd[:-2]).update(usd[-2:])
    found = volfit.fit(other(usd[:-2])).update(other(usd[-2:]))
    assert found.risk().var == expected.risk().var and found.returns.index.equals(usd.index)
    pd.testing.assert_frame_equal(volfit.fit_panel(other(pair)).table, volfit.fit_panel(pair).table)
    led = [volfit.Regressor(gbp, lag=1) for gbp in (other(pair[["GBP"]]), pair["GBP"])]
    assert len({volfit.fit(usd, mean_regressors=[regressor]).loglik for regressor in led}) == 1


def test_portfolios_and_correlations(other, pair):
    books = [volfit.portfolio(table, {"USD": 1e6, "GBP": -5e5}) for table in (other(pair), pair)]
    assert books[0].risk().var == books[1].risk().var
    assert volfit.fit_multivariate(other(pair)).loglik == volfit.fit_multivariate(pair).loglik


def test_estimators_and_backtests(other, pair):
    usd, gbp = pair[["USD"]], pair[["GBP"]]
    np.testing.assert_allclose(
        volfit.ols(other(usd), other(gbp)).params, volfit.ols(usd, gbp).params
    )
    np.testing.assert_allclose(*(volfit.mle(table, "normal").params for table in (other(usd), usd)))
    var = gbp.abs() + 0.004
    found, expected = volfit.backtest_var(other(usd), other(var)), volfit.backtest_var(usd, var)
    pd.testing.assert_frame_equal(found.forecasts, expected.forecasts)


def test_default_rates(other):
    loans = pd.read_csv(ROOT / "data" / "synthetic_loans.csv", index_col=0)
    rates = [volfit.default_rate(table, as_of="2025-12-31").rate for table in (other(loans), loans)]
    assert rates[0] == pytest.approx(rates[1])


@pytest.mark.parametrize("make", [pl.Series, lambda values: pa.chunked_array([values]), pa.array])
def test_a_bare_column_follows_the_days_before_it(make, pair):
    values = pair["USD"].to_numpy()
    for start in (values[:-2], pair["USD"][:-2]):
        expected = volfit.fit(start).update(values[-2:])
        assert volfit.fit(start).update(make(values[-2:])).risk().var == expected.risk().var
    assert volfit.fit(make(values)).loglik == volfit.fit(values).loglik


@pytest.mark.parametrize("make", [pl.from_pandas, pa.Table.from_pandas])
def test_a_zoned_midnight_keeps_its_date(make, pair):
    fit = volfit.fit(make(pair[["USD"]].tz_localize("Asia/Tokyo").reset_index()))
    assert fit.returns.index[-1].date() == pair.index[-1].date()


def test_a_pool(other, pair):
    def forecasts(make):
        fit = volfit.fit(make(pair[["USD"]][:-2]), vol="auto", pool=make(pair[:-2]))
        later = fit.update(make(pair[["USD"]][-2:]), pool=make(pair))
        return fit.next_volatility, later.next_volatility

    assert forecasts(other) == forecasts(lambda frame: frame)


def test_realised_variances_in_a_joint_update(other, pair):
    realised = (pair**2 + pair.var()) / 2
    joint = volfit.fit_multivariate(pair[:-2], vol="har", realised=realised[:-2])
    expected = joint.update(pair[-2:], realised=realised[-2:]).covariance()
    found = joint.update(other(pair[-2:]), realised=other(realised[-2:])).covariance()
    pd.testing.assert_frame_equal(found, expected, check_exact=True)
    assert not expected.equals(joint.update(pair[-2:]).covariance())


def test_a_table_of_positions(other, pair):
    amounts = {"USD": 1e6, "GBP": -5e5}
    table = pd.Series(amounts, name="amount").rename_axis("series").to_frame()
    found, expected = (volfit.portfolio(pair, held).risk() for held in (other(table), amounts))
    assert found.var == pytest.approx(expected.var)


def test_a_bare_column_goes_with_a_dated_table_by_position(pair):
    table = pl.from_pandas(pair.assign(rv=(pair["USD"] ** 2 + 2e-5) / 2).reset_index())
    usd, gbp, rv = table["date", "USD"], table["GBP"], table["rv"]
    fits = [volfit.fit(usd, vol="har", realised=own) for own in (rv, rv.to_numpy())]
    assert fits[0].loglik == fits[1].loglik
    assert volfit.backtest_var(usd, gbp.abs() + 0.004).forecasts.index.equals(pair.index)
    expected = volfit.ols(pair["USD"], pair["GBP"]).table()
    for y, x in ((usd, gbp), (table["USD"], table["date", "GBP"])):
        pd.testing.assert_frame_equal(volfit.ols(y, x).table(), expected)


def test_dates_as_text_get_a_time_series_errors(other, pair):
    spelt = pair.set_axis(pair.index.strftime("%Y-%m-%d"))
    assert volfit.ols(spelt["USD"], spelt["GBP"]).errors == "prewhitened"
    assert volfit.ols(other(pair[["USD"]]), other(pair[["GBP"]])).errors == "prewhitened"
    for walk in (spelt["USD"].cumsum(), other(pair[["USD"]].cumsum())):
        assert volfit.mle(walk, "normal").errors == "serial"


@pytest.mark.parametrize("make", [pl.from_pandas, pa.Table.from_pandas, pa.RecordBatch.from_pandas])
def test_a_null_among_categories_is_a_blank(make):
    kinds = {"status": ["default", None, None, "default"], "grade": ["A", "B", None, None]}
    loans = pd.DataFrame(kinds, dtype="category").assign(duration=[1.0, 2, 3, 4])
    found = volfit.default_rate(make(loans), by="grade")
    assert (found.events, found.exposure) == (2, 10)
    assert {key: rate.exposure for key, rate in found.groups.items()} == {
        "A": 1,
        "B": 2,
        "(blank)": 7,
    }


@pytest.mark.parametrize("make", [pa.Table.from_pandas, pa.RecordBatch.from_pandas])
def test_pandas_stored_index_is_no_series(make, pair):
    kept = pair.drop(pair.index[[3, 10]])
    numbered = pair.reset_index().drop([3, 10])
    for frame in (numbered, kept.rename_axis(None)):
        assert "__index_level_0__" in make(frame).column_names
        pd.testing.assert_frame_equal(
            volfit.fit_panel(make(frame)).table, volfit.fit_panel(kept).table
        )


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_decimals_are_numbers(make, pair):
    amounts = {"USD": Decimal("1000000.50"), "GBP": Decimal("-500000.00")}
    expected = volfit.portfolio(pair, {"USD": 1000000.5, "GBP": -5e5}).risk().var
    for held in (amounts, make({"series": [*amounts], "amount": [*amounts.values()]})):
        assert volfit.portfolio(pair, held).risk().var == pytest.approx(expected)
    loans = {"duration": [Decimal("1.5"), Decimal("2.5")], "default": [Decimal("1.0"), Decimal(0)]}
    assert volfit.default_rate(make(loans)).rate == 0.25
