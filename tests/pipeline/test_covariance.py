import numpy as np
import pandas as pd
import pytest

import volfit
from volfit.pipeline import covariance


def path_of(desk):
    return desk.output / "2020-03-20" / "covariance.csv"


def test_the_file_is_pythons_matrix_and_comes_back_from_the_store(desk, prices):
    desk.configure(covariance={"correlation": "cdcc", "horizon": 10, "series": ["JPY", "USD"]})
    run = desk.run()
    expected = volfit.fit_multivariate(np.log(prices[["JPY", "USD"]]).diff(), correlation="cdcc")
    matrix = pd.read_csv(path_of(desk), index_col=0)
    assert list(matrix.index) == list(matrix.columns) == ["JPY", "USD"]
    assert matrix.to_numpy() == pytest.approx(expected.covariance(10).to_numpy(), rel=1e-5)
    assert run.covariance.estimator == expected.estimator
    assert volfit.reproduce(desk.config)

    written = path_of(desk).read_bytes()
    path_of(desk).write_text("damaged")
    assert desk.run().label == run.label and path_of(desk).read_bytes() == written

    desk.configure()
    assert desk.run().covariance is None and not path_of(desk).exists()


def test_a_ten_day_diagonal_has_the_autocorrelation_of_the_series_own_figures(desk, prices):
    moves = np.log(prices["JPY"]).diff()
    desk.save(prices.assign(smooth=np.exp(moves.rolling(2).mean().cumsum())))
    desk.configure(covariance={"horizon": 10}, risk={"horizons": [10]})
    run, matrix = desk.run(), pd.read_csv(path_of(desk), index_col=0)
    assert np.diag(matrix) == pytest.approx([one.risk[-1].volatility ** 2 for one in run.series])
    # Days that share half of their move make a ten-day variance 19 times a day's, not 10.
    assert matrix.at["smooth", "smooth"] > 12 * run.series[-1].volatility ** 2


def test_series_that_cannot_be_in_it_are_left_out_and_named(desk, prices):
    desk.save(prices.assign(peg=2.0, copy=prices.USD).rename(columns={"JPY": "=JPY"}))
    desk.configure(covariance={})
    run = desk.run()
    assert path_of(desk).read_text().splitlines()[0] == "series,USD,GBP,'=JPY"
    assert set(run.covariance.left_out) == {"peg", "copy"} and run.covariance.status != "ok"
    variances = [result.volatility**2 for result in run.series[:3]]
    assert np.diag(pd.read_csv(path_of(desk), index_col=0)) == pytest.approx(variances)


@pytest.mark.parametrize(
    ("section", "reason"),
    [({"series": ["USD", "GPB"]}, "Did you mean 'GBP'"), ({}, "the limit is 2")],
)
def test_a_matrix_that_cannot_be_made_needs_action_and_stops_nothing(
    desk, monkeypatch, section, reason
):
    monkeypatch.setattr(covariance, "MOST_PUBLISHED", 2)
    desk.configure(covariance=section)
    name, status, why = desk.run().actions[-1]
    assert (name, status) == ("covariance", "failed") and reason in why
    assert not path_of(desk).exists() and len(desk.rows("2020-03-20")) == 3


def test_a_pin_notices_another_matrix(desk):
    desk.configure(covariance={})
    volfit.pin(desk.config, desk.folder / "pin.yaml")
    assert volfit.verify(desk.folder / "pin.yaml")
    desk.configure(covariance={"correlation": "constant"})
    assert len(volfit.verify(desk.folder / "pin.yaml").moves) == 1


def test_a_setting_that_would_go_unused_is_refused(desk):
    desk.configure(covariance={"correlation_decay": 0.97})
    with pytest.raises(volfit.SettingError, match=r"covariance .*only with correlation 'ewma'"):
        desk.run()
