"""Each fault is planted in a clean series, and must be found on its date."""

import numpy as np
import pandas as pd
import pytest

from volfit import read_returns
from volfit.ingest import Quotes, ReadOptions, Rules, check, load
from volfit.ingest.quality.checks import check_all

DATES = pd.bdate_range(end="2024-06-28", periods=600).to_numpy().astype("M8[D]")
RETURNS = np.random.default_rng(1).standard_t(6, 600) * 0.008
PRICES = 100 * np.exp(RETURNS.cumsum())


def checked(values=PRICES, dates=DATES, kind="price", as_of=DATES[-1], window=None, **rules):
    return check(Quotes("x", kind, dates, values), as_of, window, Rules(**rules))


def found(result):
    return [(f.code, f.date, f.status) for f in result.findings]


def scaled(rows, factor):
    values = PRICES.copy()
    values[rows] *= factor
    return values


def without(rows, **settings):
    return checked(np.delete(PRICES, rows), np.delete(DATES, rows), **settings)


def doubtful_dates(result):
    return [result.dates[i] for doubt in result.doubts for i in doubt.positions]


def test_a_clean_series():
    result = checked(as_of=DATES[499], window=300)
    assert (result.status, result.findings, result.doubts) == ("ok", (), ())
    assert (result.periods_per_year, result.last_date) == (252, DATES[499])
    np.testing.assert_allclose(result.returns, RETURNS[200:500], atol=1e-14)
    np.testing.assert_array_equal(result.returns.index, DATES[200:500])


def test_clean_fat_tailed_series_are_seldom_flagged():
    shocks = np.random.default_rng(2).standard_t(5, (600, 300)) * 0.6**0.5
    variance = np.ones(300)
    for day in shocks:
        day *= variance**0.5
        variance = 0.02 + 0.08 * day**2 + 0.9 * variance
    prices = np.round(100 * np.exp(0.01 * shocks.cumsum(axis=0)), 2)
    assert sum(checked(series).status != "ok" for series in prices.T) <= 6


@pytest.mark.parametrize(
    ("ratio", "code"),
    [(r, "split") for r in (1.25, 1.5, 2, 3, 7, 20, 2 / 3, 0.5, 0.1)]
    + [(r, "unit_change") for r in (100, 0.01, 1e6)],
)
@pytest.mark.parametrize("row", [1, 400, 599])
def test_a_split_or_change_of_unit_is_kept_until_the_user_decides(ratio, code, row):
    values, day = scaled(slice(row, None), 1 / ratio), str(DATES[row])
    result = checked(values)
    assert found(result) == [(code, day, "warning")]
    assert f"x adjust {day} {ratio:.7g}`" in result.reason
    assert result.returns[day] == pytest.approx(RETURNS[row] - np.log(ratio))
    assert doubtful_dates(result) == [DATES[row]]

    accepted = checked(values, accept=[day])
    assert accepted.status == "ok" and accepted.returns.equals(result.returns)
    np.testing.assert_allclose(checked(values, adjust={day: ratio}).values, RETURNS[1:], atol=1e-12)
    excluded = checked(values, exclude=[day])
    np.testing.assert_allclose(excluded.values, np.delete(RETURNS, [0, row]), atol=1e-12)
    assert bool(checked(values, adjusted=True).doubts) == (row == 599 or not 0.6 < ratio < 1.8)
    assert ("x adjusted`" in result.reason) == (0.6 < ratio < 1.8 and row != 599)


def test_an_adjusted_series_may_halve_in_a_crash():
    off_the_ratio, shaken = scaled(slice(400, None), 0.44), scaled(slice(400, None), 0.5)
    shaken[401:406] *= 1.04, 0.99, 1.03, 0.98, 1.02
    for values in off_the_ratio, shaken:
        assert checked(values).doubts and not checked(values, adjusted=True).doubts


@pytest.mark.parametrize("factor", [1.15, 0.5, 100])
@pytest.mark.parametrize("length", [1, 3])
def test_a_bad_tick(factor, length):
    rows = slice(400, 400 + length)
    result = checked(scaled(rows, factor), adjusted=True)
    assert found(result) == [("bad_tick", str(DATES[400]), "warning")]
    assert doubtful_dates(result) == [DATES[400], DATES[400 + length]]
    mended = checked(scaled(rows, factor), exclude=DATES[rows])
    np.testing.assert_allclose(mended.values, without(rows).values, atol=1e-12)


def test_an_extreme_move_is_doubted_until_later_quotes_confirm_it():
    result = checked(scaled(-1, 1.3))
    assert found(result) == [("jump", str(DATES[-1]), "warning")]
    assert doubtful_dates(result) == [DATES[-1]]
    asked = [bool(checked(scaled(slice(-age, None), 1.1)).doubts) for age in (1, 6, 100)]
    assert asked == [True, False, False]


def test_a_move_that_multiplies_the_figures_is_asked_about_though_it_is_like_no_split():
    assert found(checked(scaled(slice(-10, None), 0.58))) == [("break", str(DATES[-10]), "warning")]


def test_only_the_first_step_of_a_policy_rate_is_a_break():
    rate = 2 + RETURNS / 8 + 0.25 * (np.arange(600) // 150)
    assert doubtful_dates(checked(rate, kind="level")) == [DATES[150]]


@pytest.mark.parametrize("factor", [1.03, 1.05, 1.08, 0.95, 2 / 3])
@pytest.mark.parametrize("is_lasting", [False, True])
def test_a_question_that_has_ended_never_comes_back(factor, is_lasting):
    for row in range(300, 500, 25):
        quotes = Quotes(
            "x", "price", DATES, scaled(slice(row, None if is_lasting else row + 1), factor)
        )
        days = [(quotes, day, 250, Rules()) for day in DATES[row : row + 100]]
        date = str(DATES[row])
        asked = [
            any(d.matters and d.finding.date == date for d in c.doubts) for c in check_all(days)
        ]
        assert np.count_nonzero(np.diff(np.array([0, *asked])) > 0) <= 1


def test_a_series_is_judged_the_same_in_any_block():
    faulty = scaled(400, 1.15), scaled(slice(2, None), 0.5), scaled(-1, 1.3), PRICES
    series = [
        (Quotes("x", "price", DATES[first:], values[first:]), None, window, Rules())
        for values in faulty
        for first, window in ((0, None), (0, 300), (350, None), (599, None))
    ]
    assert [own.findings for own in check_all(series)] == [check(*own).findings for own in series]


def test_units_that_change_in_levels_and_in_returns():
    levels = checked(scaled(slice(300, None), 100), kind="level")
    assert ("unit_change", str(DATES[300]), "warning") in found(levels)
    mixed = RETURNS * np.where(np.arange(600) < 550, 1, 100)
    assert ("unit_change", str(DATES[550]), "suspect") in found(checked(mixed, kind="log_return"))
    assert checked(RETURNS, kind="log_return").status == "ok"


@pytest.mark.parametrize(
    ("missed", "status"), [(1, "ok"), (2, "warning"), (3, "warning"), (4, "stale")]
)
def test_no_recent_quote(missed, status):
    result = without(slice(-missed, None))
    assert [(date, s) for _, date, s in found(result)] == [(str(DATES[-missed - 1]), status)]


def test_a_weekend_or_a_known_holiday_is_not_stale():
    assert checked(as_of="2024-06-30").findings == ()
    until_new_year = {"rows": np.flatnonzero(np.datetime64("2024-02-08") < DATES)}
    assert without(**until_new_year, as_of="2024-02-16").status == "stale"
    assert without(**until_new_year, as_of="2024-02-16", calendar="XSHG").status == "ok"
    assert without(**until_new_year, as_of="2024-02-20", calendar="XSHG").status == "stale"


@pytest.mark.parametrize(
    ("days", "status"), [(2, "ok"), (3, "warning"), (4, "stale"), (99, "stale")]
)
def test_prices_that_stop_moving(days, status):
    values = PRICES.copy()
    values[-days:] = values[-days - 1]
    assert checked(values).status == status


def test_a_thin_market_may_stand_still_for_a_few_days():
    values = np.repeat(PRICES[:120], 5)
    assert found(checked(values)) == [("zeros", str(DATES[1]), "warning")]


def test_an_earlier_flat_stretch():
    values = PRICES.copy()
    values[300:315] = values[299]
    assert found(checked(values)) == [("flat", str(DATES[300]), "warning")]


@pytest.mark.parametrize("length", [6, 20])
def test_a_repeated_block(length):
    values = np.append(PRICES[:-length], PRICES[-2 * length : -length])
    assert ("repeated_block", str(DATES[1 - length]), "warning") in found(checked(values))


def test_a_short_gap_is_bridged_and_a_long_hole_is_not():
    short = without(slice(300, 305))
    assert short.findings == () and short.values[299] == pytest.approx(RETURNS[300:306].sum())
    long = without(slice(300, 310))
    assert found(long) == [("hole", str(DATES[310]), "warning")]
    np.testing.assert_allclose(long.values, np.delete(RETURNS, [0, *range(300, 311)]), atol=1e-14)
    assert without(slice(300, 310), accept=[DATES[310]]).status == "ok"


def test_a_known_closure_is_bridged():
    dates = pd.bdate_range(end="2023-06-30", periods=600).to_numpy().astype("M8[D]")
    shut = (dates > np.datetime64("2023-01-17")) & (dates < np.datetime64("2023-01-30"))
    quotes = {"values": PRICES[~shut], "dates": dates[~shut], "as_of": None}
    assert checked(**quotes).status == "warning"
    assert checked(**quotes, calendar="XTAI").status == "ok"


@pytest.mark.parametrize("week", ["Mon Tue Wed Thu Fri", "Sun Mon Tue Wed Thu"])
@pytest.mark.parametrize("kind", ["price", "log_return"])
def test_filled_weekends_are_left_out(week, kind):
    dates = pd.bdate_range("2022-01-03", periods=600, freq="C", weekmask=week)
    daily = pd.Series(PRICES if kind == "price" else RETURNS, dates).asfreq("D")
    daily = daily.ffill() if kind == "price" else daily.fillna(0)
    result = checked(daily.to_numpy(), daily.index.to_numpy(), kind, as_of=None)
    assert (result.status, result.periods_per_year) == ("ok", 252)
    np.testing.assert_allclose(result.values[-599:], RETURNS[1:], atol=1e-14)


def test_a_calendar_drops_filled_holidays():
    values = PRICES.copy()
    holiday = np.searchsorted(DATES, np.datetime64("2024-05-27"))
    values[holiday] = values[holiday - 1]
    assert len(checked(values).values) == 599
    assert len(checked(values, calendar="XNYS").values) == 598


@pytest.mark.parametrize(
    ("frequency", "periods", "status"),
    [("D", 365, "ok"), ("W-FRI", 52, "warning"), ("BME", 12, "warning"), ("2B", 130.5, "warning")],
)
def test_the_real_frequency(frequency, periods, status):
    dates = pd.date_range(end="2024-06-28", periods=600, freq=frequency).to_numpy()
    result = checked(dates=dates)
    assert (len(result.values), result.status) == (599, status)
    assert result.periods_per_year == pytest.approx(periods, abs=0.2)


@pytest.mark.parametrize(("value", "code"), [(-37, "non_positive"), (np.inf, "unreadable")])
def test_a_fault_fails_a_series_only_inside_the_window(value, code):
    values = scaled(100, value)
    assert found(checked(values)) == [(code, str(DATES[100]), "failed")]
    assert checked(values, window=400).findings == ()
    assert checked(values, exclude=[DATES[100]]).returns.equals(without(100).returns)


def test_conflicting_values():
    quotes = np.insert(PRICES, 100, 50), np.insert(DATES, 100, DATES[100])
    assert found(checked(*quotes)) == [("conflict", str(DATES[100]), "failed")]
    assert checked(*quotes, exclude=[DATES[100]]).status == "ok"


def test_series_that_cannot_be_fitted():
    assert found(checked(np.ones(600))) == [("constant", str(DATES[1]), "failed")]
    assert found(checked(PRICES[-60:], DATES[-60:])) == [("too_few", None, "failed")]
    assert checked(PRICES[-60:], DATES[-60:], min_returns=50).status == "ok"
    assert checked(PRICES[:0], DATES[:0]).status == "failed"


def test_day_numbers():
    days, values = np.arange(1, 601), scaled(slice(400, None), 0.5)
    assert found(checked(values, days, as_of=600)) == [("split", "401", "warning")]
    assert checked(values, days, as_of="2024-01-01", adjust={401: 2}).status == "ok"
    assert checked(PRICES, days, as_of=610).status == "stale"


def test_real_faults(reference_data):
    def series(panel, name):
        options = ReadOptions(columns=(name,), kind="price")
        return load(reference_data / "panels" / f"{panel}_prices.csv", options).series[name]

    assert ("non_positive", "2020-04-20", "failed") in found(check(series("energy", "WTI")))
    assert "3-for-2" in check(series("indices", "HSI"), "1987-12-31").reason
    assert check(series("ecb_fx", "EEK")).findings[0].code == "constant"
    assert ("hole", "2018-02-01", "warning") in found(check(series("ecb_fx", "ISK")))
    krona = read_returns(reference_data / "panels/ecb_fx_prices.csv", "ISK", "price")["ISK"]
    assert krona["2009":].index[0] == pd.Timestamp("2018-02-02")


def test_every_real_series_has_a_verdict(reference_data):
    for path in (reference_data / "panels").glob("*.csv"):
        kind = {"logret": "log_return", "yields": "level"}.get(path.stem[-6:], "price")
        dataset = load(path, ReadOptions(kind=kind))
        last_date = dataset.last_date
        assert len(dataset.series) == pd.read_csv(path, nrows=0).shape[1] - 1
        for name, quotes in dataset.series.items():
            result = check(quotes, last_date, 2500)
            assert (result.status == "ok") == (result.reason == "")
            if path.stem == "indices_prices" and name != "VIX":
                assert {doubt.finding.code for doubt in result.doubts} <= {"flat", "hole"}


@pytest.mark.parametrize("factor", [1.1, 1.12, 1.14])
def test_a_quote_that_stays_wrong_for_days_is_asked_about_once_it_is_undone(factor):
    doubts = checked(scaled(slice(-8, -4), factor)).doubts
    assert [doubt.matters for doubt in doubts] in ([], [True])
    assert doubts or factor < 1.14
