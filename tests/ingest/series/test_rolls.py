"""The gap between two futures contracts is no return."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import volfit

CASE = Path(__file__).parents[1] / "cases" / "contract_roll.csv"


def test_a_roll_days_return_is_the_new_contracts_own():
    returns = volfit.read_returns(CASE, kind="price")
    assert list(returns) == ["PRICE", "FORWARD"] and returns["PRICE"].count() == 44
    assert returns["PRICE"].std() == pytest.approx(0.007465575015246759)
    assert returns.loc["2024-01-23"].tolist() == pytest.approx([np.log(22.52 / 22.18)] * 2)
    assert volfit.read_returns(CASE, "PRICE", "price")["PRICE"].equals(returns["PRICE"])
    changes = volfit.read_returns(CASE, "PRICE", "level")["PRICE"]
    assert changes["2024-01-23"] == pytest.approx(22.52 - 22.18)


@pytest.mark.parametrize("layout", ["wide", "newest first", "long", "expiry", "named", "intraday"])
def test_without_the_other_contract_a_roll_day_has_no_return(tmp_path, layout):
    days = pd.bdate_range("2024", periods=60, name="date")
    truth = pd.Series(np.random.default_rng(0).normal(0, 0.01, 60), days)
    month = np.arange(60) // 20
    close = 50 * np.exp(truth.cumsum() + 0.1 * month)
    table = pd.DataFrame({"Contract": np.array(["CLG4", "CLH4", "CLJ4"])[month], "Close": close})
    options = {"contract_column": "Symbol"} if layout == "named" else {}
    table = {
        "newest first": table[::-1],
        "long": pd.concat([table.assign(ticker="CL"), table.assign(ticker="NG", Contract="NG4")]),
        "expiry": table.assign(Contract=days[month * 20 + 19]).rename(
            columns={"Contract": "Expiry"}
        ),
        "named": table.rename(columns={"Contract": "Symbol"}),
        "intraday": pd.concat([table.shift(hour, "h") for hour in (10, 12, 16)]).sort_index(),
    }.get(layout, table)
    table.to_csv(tmp_path / "oil.csv")
    found = volfit.read_returns(tmp_path / "oil.csv", **options).iloc[:, 0].dropna()
    np.testing.assert_allclose(found, truth.drop(days[::20]), atol=1e-12)


def test_real_futures_by_rank_give_each_contracts_own_returns(reference_data, tmp_path):
    folder = reference_data / "instruments"
    prices = pd.read_csv(folder / "energy_futures.csv.gz", index_col=0, parse_dates=True)
    prices = prices[["NG01", "NG02", "NG03"]].dropna()
    expiries = pd.read_csv(folder / "futures_expiries.csv.gz", parse_dates=["Last.Trade"])
    ends = np.sort(expiries.loc[expiries["tick.prefix"] == "NG", "Last.Trade"])
    front = ends.searchsorted(prices.index)
    contracts = {f"{name} contract": front + i for i, name in enumerate(prices)}
    prices.assign(**contracts).to_csv(tmp_path / "gas.csv")
    found = volfit.read_returns(tmp_path / "gas.csv", kind="price")
    by_contract = pd.concat(
        pd.DataFrame({"price": prices[name], "contract": front + i})
        for i, name in enumerate(prices)
    ).pivot(columns="contract", values="price")
    own = np.log(by_contract).diff().to_numpy()
    for i, name in enumerate(["NG01", "NG02"]):
        expected = own[np.arange(len(own)), front - front[0] + i][1:]
        np.testing.assert_allclose(found[name], expected, atol=1e-12)
    assert list(found) == list(prices) and np.count_nonzero(np.diff(front)) > 200
