"""Realised variances: from ranges, from intraday prices and ready-made."""

import numpy as np
import pandas as pd
import pytest

import volfit
from volfit.ingest import ReadOptions, Rules, check, load

DAYS = pd.bdate_range("2023-01-02", periods=150, name="Date")
SESSION, NIGHT = 1e-4, 0.25e-4  # the true variances


@pytest.fixture(scope="module")
def minutes():
    moves = np.random.default_rng(1).normal(0, np.sqrt(SESSION / 390), (len(DAYS), 391))
    moves[:, 0] *= np.sqrt(390 * NIGHT / SESSION)
    prices = 100 * np.exp(moves.cumsum()).reshape(moves.shape)
    times = DAYS.repeat(390) + pd.to_timedelta(np.tile(570 + np.arange(390), len(DAYS)), "min")
    opens, closes = prices[:, :-1].ravel(), prices[:, 1:].ravel()
    high, low = np.maximum(opens, closes), np.minimum(opens, closes)
    return pd.DataFrame({"Open": opens, "High": high, "Low": low, "Close": closes}, times)


@pytest.fixture
def bars(minutes):
    how = {"Open": "first", "High": "max", "Low": "min", "Close": "last"}
    return minutes.groupby(minutes.index.normalize()).agg(how)


@pytest.fixture
def read(saved):
    return lambda frame, **options: volfit.read_realised(saved(frame.to_csv(), "A.csv"), **options)


def test_the_range_reaches_back_to_the_last_close(bars, read, saved):
    before = bars["Close"].shift()
    reach = np.log(np.maximum(bars["High"], before) / np.minimum(bars["Low"], before))[1:]
    measure = read(bars)
    np.testing.assert_allclose(measure["A"], reach**2 / np.log(16))
    assert measure.index.equals(volfit.read_returns(saved(bars.to_csv())).index)
    assert measure["A"].mean() == pytest.approx(SESSION + NIGHT, rel=0.25)


def test_intraday_prices_give_the_session_and_the_night(minutes, bars, read):
    marks = np.log(minutes["Close"].to_numpy().reshape(len(DAYS), 390)[:, 4::5])
    session = (np.diff(marks, prepend=np.log(bars[["Open"]])) ** 2).sum(axis=1)
    expected = (session + np.log(bars["Open"] / bars["Close"].shift()) ** 2)[1:]
    np.testing.assert_allclose(read(minutes[::-1])["A"], expected)
    assert expected.mean() == pytest.approx(SESSION + NIGHT, rel=0.08)


def test_a_half_day_is_scaled_up_and_a_stub_has_no_measure(minutes, read):
    day, minute = np.divmod(np.arange(len(minutes)), 390)
    halves = (day % 4 == 0) & (day > 20)
    kept = minutes[~(halves & (minute >= 195)) & ~((day == 50) & (minute >= 30))]
    # With the cut moves taken out of the path, they do not come back as the night's.
    closes = 100 * np.exp(np.log(kept["Close"] / kept["Open"]).cumsum())
    measure = read(closes.to_frame("Close")).iloc[:, 0]
    assert measure[DAYS[24::4]].mean() == pytest.approx(SESSION, rel=0.1)
    assert list(measure.index[measure.isna()]) == [DAYS[50]]


@pytest.mark.parametrize(
    ("code", "high", "low"),
    [("broken_bar", 0.99, 0.98), ("no_range", 1, 1), ("wild_bar", 1.01, 0.5), ("no_measure", 0, 1)],
)
def test_a_bad_bar_costs_only_its_own_measure(code, high, low, bars, saved):
    bars.loc[DAYS[120], ["High", "Low"]] = bars["Close"].iloc[120] * np.array([high, low])
    checked = check(load(saved(bars.to_csv())).series["file"], window=110)
    assert checked.status == "ok" and len(checked.realised) == 110
    assert list(checked.returns.index[np.isnan(checked.realised)]) == [DAYS[120]]
    assert [(f.code, f.date) for f in checked.findings] == [(code, f"{DAYS[120]:%F}")]


def test_a_crash_keeps_its_measure_and_a_split_does_not(bars, saved):
    bars.iloc[120:] /= 2
    quotes = load(saved(bars.to_csv())).series["file"]
    assert check(quotes).realised[119] > 0.15
    for rules in (Rules(adjust={DAYS[120].date(): 2}), Rules(exclude=DAYS[120].date())):
        assert np.nanmax(check(quotes, rules=rules).realised) < 0.002


def test_later_days_change_no_measure(minutes, read):
    pd.testing.assert_series_equal(read(minutes[:3900])["A"], read(minutes[:15600])["A"][:9])


@pytest.mark.parametrize("scale", [1, 1e4])
@pytest.mark.parametrize(
    ("headers", "options"),
    [
        (["Close", "rv5"], {}),
        (["A", "A_RV"], {"kind": "price"}),
        (["A", "mine"], {"kind": "price", "realised": "mine"}),
        (["Close", "Realized Variance"], {}),
    ],
)
def test_ready_made_variances_in_either_unit(headers, options, scale, bars, read):
    given = np.linspace(0.5e-4, 2e-4, len(DAYS))
    frame = bars[["Close"]].assign(rv=given * scale).set_axis(headers, axis=1)
    np.testing.assert_allclose(read(frame, **options), given[1:, None])
    np.testing.assert_allclose(read(frame.iloc[:, 1:], kind="variance"), given[:, None])


@pytest.mark.parametrize("given", [0.011, 252 * SESSION, 17.0])
def test_a_volatility_or_a_years_variance_is_not_taken_for_a_days(given, bars, read):
    with pytest.raises(volfit.InputError, match="size of the squared returns"):
        read(bars[["Close"]].assign(rv=given))


def test_a_ticker_called_rv_stays_a_series(prices, saved):
    path = saved(prices.set_axis(["A", "RV"], axis=1).to_csv())
    assert list(load(path, ReadOptions(kind="price")).series) == ["A", "RV"]


@pytest.mark.parametrize(
    ("code", "factor"),
    [("frozen_measure", None), *(("measure_unit", each) for each in (1e-4, 1 / 252, 1e4))],
)
def test_a_measure_that_freezes_or_changes_its_unit_is_left_out(code, factor, bars, saved):
    quotes = load(saved(bars.to_csv())).series["file"]
    measure = quotes.extras["realised"]
    measure[-40:] = measure[-40:] * factor if factor else measure[-41]
    checked = check(quotes)
    assert np.isnan(checked.realised[-37:]).all() and np.isfinite(checked.realised[:-40]).all()
    assert [f.code for f in checked.findings if f.status == "warning"] == [code]
