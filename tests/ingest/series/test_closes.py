"""Each trading day's close, from bars that run over the weekend's edges and from tied ticks."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from volfit import InputError, read_realised, read_returns

CASES = Path(__file__).parents[1] / "cases"
HOURS = pd.date_range("2024-01-01", "2024-02-04 23:00", freq="h", name="time")
STEPS = np.random.default_rng(0).normal(0, 1e-3, HOURS.size)
PRICES = pd.Series(100 * np.exp(STEPS.cumsum()), HOURS, name="price").round(4)


@pytest.fixture
def saved(tmp_path):
    def saved(prices):
        prices.to_csv(path := tmp_path / "prices.csv")
        return path

    return saved


@pytest.mark.parametrize(
    ("name", "count", "deviation"),
    [
        ("sunday_stub", 14, 0.005296571144912165),
        ("busy_ticks", 3, 0.001005966994103091),
        ("tied_ticks", 7, 0.0018522061480724069),
    ],
)
@pytest.mark.parametrize("direction", [1, -1])
def test_files_as_vendors_write_them(name, count, deviation, direction, tmp_path):
    header, *rows = (CASES / f"{name}.csv").read_text().splitlines()
    (path := tmp_path / "x.csv").write_text("\n".join([header, *rows[::direction], ""]))
    returns = read_returns(path).squeeze()
    assert (len(returns), returns.std()) == (count, pytest.approx(deviation))


@pytest.mark.parametrize("hours", [-7, -2, 3, 7])
def test_a_week_round_the_clock_has_five_days_in_any_zone(saved, hours):
    week = PRICES[HOURS.day_of_week < 5]
    week = week.set_axis(week.index + pd.Timedelta(hours=hours))
    returns = read_returns(saved(week)).squeeze()
    assert list(returns.index) == list(pd.bdate_range("2024-01-02", "2024-02-02"))
    assert returns["2024-01-08":"2024-01-12"].sum() == pytest.approx(
        np.log(week[:"2024-01-13"].iloc[-1] / week[:"2024-01-06"].iloc[-1])
    )
    day, span = ("01-08", ("01-07", "01-08")) if hours < 0 else ("01-12", ("01-12", "01-13"))
    moves = np.log(week).diff()[f"2024-{span[0]}" : f"2024-{span[1]}"]
    assert read_realised(saved(week)).squeeze()[f"2024-{day}"] == pytest.approx(moves @ moves)


@pytest.mark.parametrize("days", [range(7), (6, 0, 1, 2, 3), range(6)])
def test_a_real_weekend_session_is_a_day(saved, days):
    is_open = HOURS.day_of_week.isin(days) & ((len(days) == 7) | HOURS.hour.isin(range(9, 13)))
    assert set(read_returns(saved(PRICES[is_open])).index.day_of_week) == set(days)


def test_trades_with_their_own_ids_are_one_series(saved):
    ticks = PRICES.to_frame().set_axis(HOURS.floor("3h")).assign(id=[f"t{i}" for i in range(840)])
    expected = np.log(PRICES.resample("D").last()).diff().dropna()
    np.testing.assert_allclose(read_returns(saved(ticks)).squeeze(), expected)


def test_two_series_without_names_are_not_taken_for_ticks(saved):
    both = pd.concat([PRICES, PRICES * 2]).sort_index(kind="stable")
    with pytest.raises(InputError, match="series_column"):
        read_returns(saved(both))
