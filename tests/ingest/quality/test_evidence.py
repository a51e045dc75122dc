"""What tells a real move from an error, and a peg in percent from a share in decimals."""

import pickle

import numpy as np
import pandas as pd
import pytest

from volfit import read_returns
from volfit.errors import InputError
from volfit.ingest import ReadOptions, Rules, check, load

DATES = pd.bdate_range(end="2024-06-28", periods=400, name="Date")
RETURNS = np.random.default_rng(1).normal(0, 0.01, (400, 8))
PRICES = 100 * np.exp(RETURNS.cumsum(axis=0))


@pytest.fixture
def read(tmp_path):
    def read(frame, **options):
        frame.to_csv(tmp_path / "x.csv")
        return next(iter(load(tmp_path / "x.csv", ReadOptions(**options)).series.values()))

    return read


def bars(ratio=1.0):
    close = PRICES[:, 0] * np.where(np.arange(400) < 300, 1, ratio)
    columns = {"Open": close * 1.001, "High": close * 1.01, "Low": close * 0.99, "Close": close}
    return pd.DataFrame(columns, DATES)


def codes(quotes):
    return [doubt.finding.code for doubt in check(quotes).doubts]


@pytest.mark.parametrize("layout", ["plain", "shuffled", "long", "wide", "adjusted bars"])
def test_the_bar_is_kept_and_adjusted_with_the_close(read, layout):
    frame, factor = bars(), np.linspace(0.5, 1, 400)
    expected = frame.mul(factor, axis=0)
    frame["Adj Close"] = expected["Close"]
    frame.iloc[7] = np.nan
    frame = {
        "plain": frame,
        "shuffled": pd.concat([frame, frame[:3]]).sample(frac=1, random_state=0),
        "long": pd.concat([frame.assign(Ticker="A"), (2 * frame).assign(Ticker="B")]),
        "wide": pd.concat([frame.add_prefix("A."), (2 * frame).add_prefix("B.")], axis=1),
        "adjusted bars": frame.join(expected.iloc[:, :3].add_prefix("Adj ")),
    }[layout]
    quotes, expected = read(frame), expected.drop(DATES[7])
    assert quotes.adjusted and list(quotes.extras) == ["open", "high", "low", "realised"]
    for key in ("open", "high", "low"):
        np.testing.assert_allclose(quotes.extras[key], expected[key.title()])


def test_the_bars_of_a_day_make_one(read):
    frame = bars().set_axis(DATES[:100].repeat(4) + pd.to_timedelta([9, 11, 13, 15] * 100, "h"))
    days = frame.groupby(frame.index.date).agg({"Open": "first", "High": "max", "Low": "min"})
    for key in days:
        np.testing.assert_allclose(read(frame).extras[key.lower()], days[key])


def test_a_bad_high_fails_nothing(read):
    frame = bars().astype({"High": object})
    frame.iloc[5, 1] = "oops"
    quotes = read(frame)
    assert np.isnan(quotes.extras["high"][5]) and check(quotes).status == "ok"


def test_a_fall_within_the_days_range_is_real(read):
    frame = bars(0.5)
    assert codes(read(frame)) == ["split"]
    frame.iloc[300, 1] = frame.iloc[299, 3]
    assert codes(read(frame)) == []


@pytest.mark.parametrize("row", [380, 399])
@pytest.mark.parametrize("factor", [1.04, 0.96])
def test_a_close_that_never_traded_is_doubted_though_it_is_small(read, row, factor):
    frame = bars()
    frame.iloc[row, 3] = frame.iloc[row - 1, 3] * factor
    frame.iloc[row + 1 :] *= factor  # the next day does not undo it
    (doubt,) = check(read(frame)).doubts
    assert doubt.positions[0] == row - 1 and "outside the day's high and low" in doubt.cause
    assert codes(read(frame["Close"])) == []
    assert check(read(frame), rules=Rules(exclude=[DATES[row]])).doubts == ()


def test_bars_on_another_basis_than_the_close_say_nothing(read):
    frame = bars()
    frame.iloc[380:] *= 0.95
    frame.iloc[:, :3] *= 2
    assert codes(read(frame)) == []


def planted(row, *sizes):
    """Moves of 1%, up and down in turn, but for these."""
    returns = 0.01 * (-1.0) ** np.arange(400)
    returns[row : row + len(sizes)] = sizes
    return pd.Series(np.exp(returns.cumsum()), DATES, name="Close")


def asked(quotes):
    return [doubt.finding.code for doubt in check(quotes).doubts if doubt.matters]


def test_the_newer_a_round_trip_the_smaller_it_may_be(read):
    assert [asked(read(planted(row, 0.06, -0.06))) for row in (398, 200)] == [["bad_tick"], []]
    (doubt,) = check(read(planted(200, 0.09, -0.09))).doubts
    assert doubt.positions == (199, 200) and doubt.matters


def test_a_round_trip_that_is_inexact_or_among_wild_days_is_real(read):
    assert asked(read(planted(200, 0.14, -0.05))) == []
    assert asked(read(planted(198, 0.06, -0.06, 0.09, -0.09, 0.05, -0.06, 0.05))) == []


def test_a_fall_of_a_third_with_aftershocks_is_real(read):
    calm, wild = (planted(200, np.log(2 / 3), *[s, -s] * 2, s) for s in (0.01, 0.07))
    assert [asked(read(close)) for close in (calm, wild)] == [["split"], []]


def test_a_small_split_is_found_in_returns_and_in_adjusted_closes(read):
    close = bars(2 / 3)["Close"]
    assert asked(read(close)) == asked(read(close.rename("Adj Close"))) == ["split"]
    assert asked(read(np.log(close).diff().rename("log_return"), units="decimal")) == ["split"]


@pytest.mark.parametrize("kind", ["price", "level"])
def test_a_move_that_the_market_shared_is_real(read, kind):
    frame = pd.DataFrame(np.log(PRICES) if kind == "level" else PRICES, DATES).add_prefix("S")
    frame.iloc[-1] = frame.iloc[-1] - 0.15 if kind == "level" else frame.iloc[-1] * 0.85
    assert asked(read(frame["S0"], kind=kind)) == ["jump"]
    assert asked(read(frame, kind=kind)) == [] and check(read(frame, kind=kind)).status == "ok"


@pytest.mark.parametrize(
    ("file", "kind", "days"),
    [
        ("usd_zero_yields", "level", ["2008-09-15", "2008-09-19", "1987-10-20"]),
        ("indices_prices", "price", ["1987-10-19", "1987-10-26", "1987-12-01"]),
    ],
)
def test_the_crashes_of_1987_and_2008_are_real(reference_data, file, kind, days):
    series = load(reference_data / "panels" / f"{file}.csv", ReadOptions(kind=kind)).series
    doubts = [d for day in days for q in series.values() for d in check(q, day, 2500).doubts]
    assert not [d for d in doubts if d.finding.date[:7] in ("2008-09", "1987-10") and d.positions]


def test_a_row_of_bad_ticks_does_not_bear_itself_out(read):
    frame = pd.DataFrame(PRICES, DATES).add_prefix("S")
    frame.iloc[200] *= 1.18
    assert codes(read(frame, kind="price")) == ["bad_tick"]


def test_the_market_ignores_later_days_and_travels_light(read):
    frame = pd.DataFrame(PRICES, DATES).add_prefix("S")
    frame.iloc[200:] *= 0.9
    whole, cut = read(frame, kind="price"), read(frame[:201], kind="price")
    sent = pickle.dumps(whole.market)
    falls = [m.surprise(cut.days, np.False_) for m in (pickle.loads(sent), cut.market)]
    np.testing.assert_array_equal(*falls)
    assert 10 < falls[0][-1] < 16 and len(sent) < 2000  # a fall of 10.5%, where 0.8% is usual


@pytest.mark.parametrize("days", [250, 2000])
def test_a_peg_in_percent_is_asked_about(tmp_path, days):
    rate = np.full(days, 7.45)
    for day, shock in enumerate(np.random.default_rng(0).normal(0, 0.0008, days - 1)):
        rate[day + 1] = 7.45 + 0.99 * (rate[day] - 7.45) + shock
    returns = pd.Series(np.diff(np.log(rate.round(4))), name="log_return")
    returns.to_csv(file := tmp_path / "x.csv")
    assert read_returns(file).std().item() == pytest.approx(returns.std())
    (100 * returns).to_csv(file)
    with pytest.raises(InputError, match="percent or decimal"):
        read_returns(file)


@pytest.mark.parametrize("name", ["HKD", "usdhkd", "USD/HKD", "HKD=X", "USDT-USD"])
def test_a_peg_too_new_to_show_its_band_is_known_by_its_name(tmp_path, name):
    returns = pd.Series(np.random.default_rng(0).normal(0, 0.00015, 120))
    file = tmp_path / "x.csv"
    returns.rename(name).to_csv(file)
    assert read_returns(file, kind="log_return").std().item() == pytest.approx(returns.std())
    (100 * returns).rename(name).to_csv(file)
    with pytest.raises(InputError, match="percent or decimal"):
        read_returns(file, kind="log_return")
    (100 * returns).rename("CAESARS").to_csv(file)  # a share in decimals
    assert read_returns(file, kind="log_return").std().item() == pytest.approx(100 * returns.std())
