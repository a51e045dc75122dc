import json
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import pytest

import volfit
from volfit import InputError, MultivariateFit, SettingError


@pytest.fixture(scope="module")
def returns(fx):
    table = fx[["USD", "JPY", "GBP"]].copy()
    table.iloc[:200, 1] = table.iloc[-3, 2] = np.nan
    return table


@pytest.fixture(scope="module")
def joint(returns):
    return volfit.fit_multivariate(returns.iloc[:-5])


@pytest.mark.parametrize("correlation", ["adcc", "cdcc", "blend"])
def test_updates_add_up_and_survive_saving(returns, correlation):
    earlier = volfit.fit_multivariate(returns.iloc[:-5], correlation=correlation, dist="t")
    stepped = earlier
    later = earlier.update(returns.iloc[-5:, ::-1])
    for _, row in returns.iloc[-5:].iterrows():
        stepped = stepped.update(row)
    opened = MultivariateFit.from_json(later.to_json())
    for other in (stepped, opened):
        pd.testing.assert_frame_equal(other.covariance(3), later.covariance(3), rtol=1e-9, atol=0)
    assert opened.loglik == pytest.approx(earlier.loglik)
    assert opened.std_errors().tolist() == pytest.approx(
        earlier.std_errors().tolist(), rel=1e-3, nan_ok=True
    )
    if correlation != "blend":
        assert later.correlation_paths()["USD", "JPY"].iloc[-5] == pytest.approx(
            earlier.correlation().at["USD", "JPY"]
        )


def test_arrays_are_fitted_and_updated_by_position(fx):
    values = fx[["USD", "GBP"]].to_numpy()
    later = volfit.fit_multivariate(values[:-3]).update(values[-3:-1]).update(values[-1])
    dated = volfit.fit_multivariate(fx[["USD", "GBP"]].iloc[:-3]).update(fx.iloc[-3:])
    assert later.covariance().to_numpy() == pytest.approx(dated.covariance().to_numpy())


def test_fits_of_different_models_can_be_joined(fx):
    fits = {"a": volfit.fit(fx["USD"], vol="gjr", dist="t"), "b": volfit.fit(fx["GBP"], vol="ewma")}
    joint = volfit.fit_multivariate(fits)
    assert joint.covariance().at["b", "b"] == pytest.approx(fits["b"].next_volatility ** 2)
    assert joint.std_errors().notna().all() and "EWMA" in joint.summary()
    with pytest.raises(SettingError, match="already fitted"):
        volfit.fit_multivariate(fits, vol="gjr")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda r: r.assign(peg=0.0), "'peg' is constant.*leave out 'peg'"),
        (lambda r: r.assign(inverse=-100 * r.USD), "'inverse' duplicates 'USD'"),
        (lambda r: r.assign(new=r.USD.iloc[-20:]), "'new' is too short"),
        (lambda r: r.assign(blank=np.nan), "'blank' is empty"),
        (lambda r: r.assign(note="text"), "'note' is not numeric"),
        (lambda r: r.assign(GBP=np.inf), "'GBP' has an infinite value"),
        (lambda r: r.assign(USD=r.USD.iloc[::5]), "'USD' has a return every 7 days"),
        (lambda r: r[["USD", "JPY"]].assign(USD=r.USD.iloc[:200]), "in common"),
        (lambda r: r[["USD", "USD"]], "Two columns are named"),
        (lambda r: pd.concat([r, r.iloc[-1:]]), "more than one value"),
        (lambda r: r.USD, "at least two series"),
        (lambda r: r.iloc[:0], "is empty"),
        (lambda r: "returns.csv", "Expected a table"),
    ],
)
def test_bad_returns_are_refused_by_name(returns, change, message):
    with pytest.raises(InputError, match=message):
        volfit.fit_multivariate(change(returns))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda r, j: volfit.fit_multivariate(r, correlation="dccc"), "Did you mean"),
        (lambda r, j: volfit.fit_multivariate(r, correlation_decay=0.9), "only with"),
        (lambda r, j: volfit.fit_multivariate(np.ones((9, 101)), likelihood="full"), "up to 100"),
        (lambda r, j: j.covariance(0), "horizon"),
        (lambda r, j: j.hedge_ratios("usd"), "Did you mean 'USD'"),
        (lambda r, j: j.hedge_ratios("USD", ["USD"]), "each named once"),
        (lambda r, j: j.update(r.iloc[-6:]), "Pass every day after the last"),
        (lambda r, j: j.update(r.iloc[-1:]), "holidays"),
        (lambda r, j: j.update(r.iloc[-5:, :2]), "lack 'GBP'"),
        (lambda r, j: j.update(np.zeros((1, 2))), "Expected 3 columns"),
        (lambda r, j: MultivariateFit.from_json(j.margins["USD"].to_json()), "not a fit saved"),
        (lambda r, j: MultivariateFit.from_json(json.dumps({"format": 99})), "upgrade"),
    ],
)
def test_bad_requests_are_refused(returns, joint, call, message):
    with pytest.raises(volfit.VolfitError, match=message):
        call(returns, joint)


def test_the_plot_draws_the_paths_or_their_mean(joint, fx):
    matplotlib.use("agg")
    (line,) = joint.plot(["GBP", "USD"]).axes[0].lines
    assert line.get_ydata() == pytest.approx(joint.correlation_paths()["USD", "GBP"].to_numpy())
    wide = volfit.fit_multivariate(fx.dropna(axis=1).iloc[:, :6])
    (line,) = wide.plot().axes[0].lines
    assert line.get_ydata() == pytest.approx(wide.correlation_paths().mean(axis=1).to_numpy())


def test_a_fit_saved_in_format_1_opens_with_its_figures():
    saved = json.loads((Path(__file__).parent / "fit_format_1.json").read_text())
    opened = MultivariateFit.from_json(saved["text"])
    assert opened.params.tolist() == saved["params"]
    assert opened.loglik == pytest.approx(saved["loglik"], rel=1e-10)
    assert opened.covariance().to_numpy() == pytest.approx(np.array(saved["covariance"]), rel=1e-8)
    assert opened.std_errors().tolist() == pytest.approx(saved["std_errors"], rel=1e-3)
