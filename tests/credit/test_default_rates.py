import datetime as dt
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import volfit
from volfit.credit import DefaultRateOptions, default_rate_job

DATA = Path(__file__).parents[2] / "data"
YEAR = 365.25


def codes(result):
    return {flag.code for flag in result.flags}


def tally(result, unit=YEAR):
    return {key: (g.events, round(g.exposure * unit, 6)) for key, g in result.groups.items()}


def loans(*rows):
    return pd.DataFrame(rows, columns=["start", "end", "defaulted", "entry"][: len(rows[0])])


def history(*rows):
    return pd.DataFrame([row.split() for row in rows], columns=["id", "date", "rating"])


def test_worked_values():
    result = volfit.default_rate([1, 2, 4, 5, 5], [1, 1, 1, 0, 0])
    assert (result.events, result.exposure, result.rate) == (3, 17, 3 / 17)
    assert result.std_error == pytest.approx(np.sqrt(3) / 17)
    assert result.pd() == pytest.approx(0.1618, abs=5e-5)
    assert result.pd(years=5) == pytest.approx(1 - np.exp(-15 / 17))
    assert result.interval() == pytest.approx((0.0364, 0.5157), abs=5e-5)
    assert result.pd_interval(2) == pytest.approx(1 - np.exp(-2 * np.array(result.interval())))
    assert result.interval(side="lower") == pytest.approx((stats.chi2.ppf(0.05, 6) / 34, np.inf))


def test_no_defaults_give_zero_with_an_upper_bound():
    result = volfit.default_rate([572], [False])
    assert (result.rate, result.pd(), codes(result)) == (0, 0, {"no_defaults"})
    assert result.interval(side="upper") == pytest.approx((0, 0.00524), abs=5e-6)
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["total"]["std_error"] is None


@pytest.mark.parametrize(
    ("durations", "unit"),
    [
        ([12, 24], "months"),
        ([4, 8], "quarters"),
        ([YEAR, 2 * YEAR], "days"),
        (pd.to_timedelta([YEAR, 2 * YEAR], "D"), None),
        (pd.to_timedelta([YEAR, 2 * YEAR], "D"), "days"),
    ],
)
def test_the_rate_is_a_year_whatever_the_unit(durations, unit):
    assert volfit.default_rate(durations, [1, 0], unit).rate == pytest.approx(1 / 3)


@pytest.mark.parametrize(
    "flags",
    [[True, False], [1.0, 0.0], ["Y", "n"], ["Charged Off", "Fully Paid"], ["yes", None]],
)
def test_the_spellings_of_a_default_flag(flags):
    assert volfit.default_rate([1, 3], flags, by=["a", "b"]).groups["a"].events == 1
    assert volfit.default_rate([1, 3], flags).events == 1


def test_own_labels_for_a_default():
    assert volfit.default_rate([1, 3], [2, 1], default_labels=2).events == 1
    assert volfit.default_rate([1, 3], ["bad", "good"], default_labels="bda").needs_action


def test_groups_by_several_columns_in_natural_order():
    by = {"grade": ["BB", "AAA", "BB", "A-"], "pool": [10, 2, 2, 2]}
    result = volfit.default_rate([1, 2, 3, 4], [1, 0, 1, 0], by=by)
    assert list(tally(result, 1).items()) == [
        (("AAA", "2"), (0, 2)),
        (("A-", "2"), (0, 4)),
        (("BB", "2"), (1, 3)),
        (("BB", "10"), (1, 1)),
    ]
    assert result.table().loc[("BB", "10"), "rate"] == 1


def test_the_spellings_of_a_label_are_one_group():
    by = ["CAFÉ", "Café", "Cafe\u0301.", "Café", None, "\x1b[31mred"]
    result = volfit.default_rate([1] * 6, [1, 0, 0, 1, 0, 0], by=by)
    assert tally(result, 1) == {"Café": (2, 4), "(blank)": (0, 1), "[31mred": (0, 1)}


def test_exact_intervals_cover_under_censoring_and_late_entry():
    random = np.random.default_rng(0)
    life, entry = random.exponential(1 / 0.05, (2, 200_000)) * [[1], [0.1]]
    exits = np.minimum(life, entry + 5)
    book = pd.DataFrame({"duration": exits, "entry": entry, "defaulted": life == exits})
    book = book.assign(book=np.arange(len(book)) // 50)[life > entry]
    result = volfit.default_rate(book, by="book")
    assert result.rate == pytest.approx(0.05, abs=3 * result.std_error)
    table = result.table()
    assert 0.95 <= ((table.low <= 0.05) & (table.high >= 0.05)).mean() < 0.985


def test_gehan(reference_data, published):
    case = published["gehan"]
    path = reference_data / case["data"]
    result = volfit.default_rate(path, "cens", "weeks", by="treat")
    for label, theirs in {"6-MP": case["six_mp"], "control": case["control"]}.items():
        assert tally(result, YEAR / 7)[label] == (theirs["events"], theirs["exposure"])
        assert round(result.groups[label].rate * 7 / YEAR, 4) == theirs["rate"]
    assert round(result.test_equal_rates().statistic, 2) == case["exponential"]["lr_chisq"]


def test_the_msm_generator(reference_data, published):
    case = published["msm_cav_generator"]
    allowed = {1: [2, 4], 2: [1, 3, 4], 3: [2, 4]}
    options = {"id": "PTNUM", "unit": "years", "default_labels": 4, "allowed": allowed}
    result = volfit.default_rate(reference_data / case["data"], **options)
    assert result.generator.to_numpy() == pytest.approx(np.array(case["generator"]), rel=1e-10)
    # Exact arithmetic on the file gives this, which parts from the published value at digit 11.
    assert result.generator.loc["3", "4"] == pytest.approx(0.20766310475737312, rel=1e-13, abs=0)


def test_loans_are_censored_at_the_as_of_date_and_enter_late():
    book = loans(
        ("2020-01-01", "2020-01-11", 1, None),
        ("2020-01-01", None, 0, None),  # open
        ("2019-01-01", "2020-01-21", 0, "2020-01-16"),  # bought late
        ("2020-01-01", "2020-03-01", 1, None),  # defaults afterwards
        ("2020-02-15", None, 0, None),  # not yet made
        ("2020-01-01", "2020-01-31", 1, None),  # defaults on the day
    ).assign(loan=list("abcdef"))
    result = volfit.default_rate(book, by="loan", as_of="2020-01-31")
    assert tally(result) == {"a": (1, 10), "b": (0, 30), "c": (0, 5), "d": (0, 30), "f": (1, 30)}
    assert codes(result) == {"outside_window", "later_defaults", "beyond_ages"}
    recent = volfit.default_rate(book, by="loan", since="2020-01-11", as_of="2020-01-31")
    assert tally(recent) == {"b": (0, 20), "c": (0, 5), "d": (0, 20), "f": (1, 20)}


def test_a_default_date_ends_the_time_at_risk():
    book = pd.DataFrame(
        {
            "Origination Date": pd.to_datetime(["2020-01-01 23:00"] * 2).tz_localize("US/Pacific"),
            "Close Date": [dt.date(2021, 1, 1), None],
            "Default Date": ["2020-01-05", None],
        }
    )
    result = volfit.default_rate(book, as_of=dt.date(2020, 1, 11))
    assert (result.events, result.exposure * YEAR) == (1, pytest.approx(14))


def test_exposure_goes_to_the_rating_held_and_a_withdrawal_censors():
    actions = history(
        "x 2020-01-01 A",
        "x 2020-01-11 B",
        "x 2020-01-13 B",
        "x 2020-01-16 D",
        "y 2020-01-01 B",
        "y 2020-01-03 NR",
        "y 2020-01-05 D",
        "z 2020-01-01 a",
        "z 2020-01-04 WR",
        "z 2020-01-21 A",
        "z 2020-03-01 D",
    )
    for rows in (actions, actions[::-1], actions.sample(frac=1, random_state=0)):
        result = volfit.default_rate(rows, as_of="2020-01-31")
        assert list(tally(result).values()) == [(0, 23), (1, 7)]
        assert codes(result) == {"unrated_defaults"}
        expected = np.array([[-1 / 23, 1 / 23, 0], [0, -1 / 7, 1 / 7], [0, 0, 0]]) * YEAR
        assert result.generator.to_numpy() == pytest.approx(expected)
    a, b = YEAR / 23, YEAR / 7
    through_b = 1 - (b * np.exp(-a / 10) - a * np.exp(-b / 10)) / (b - a)
    assert result.transition(0.1).iloc[0, 2] == pytest.approx(through_b)
    assert result.migration.std_errors.iloc[1, 2] == pytest.approx(b)


def test_actions_on_one_day():
    actions = history(
        "x 2020-01-01 A",
        "x 2020-01-11 BBB",
        "x 2020-01-11 BB",
        "x 2020-01-16 D",
        "x 2020-01-16 NR",
        "x 2020-01-21 B",
    )
    for rows in (actions, actions[::-1]):
        result = volfit.default_rate(rows, as_of="2020-01-22")
        assert tally(result) == {"A": (0, 10), "BB": (1, 5)}
        assert (result.cures.count, result.cures.exposure * YEAR) == (1, pytest.approx(1))
        assert codes(result) == {"same_day", "cured"}


def test_moves_that_are_not_allowed_keep_their_exposure():
    actions = history("x 2020-01-01 A", "x 2020-01-11 B", "x 2020-01-16 D")
    result = volfit.default_rate(actions, allowed=[("B", "D")])
    assert tally(result) == {"A": (0, 10), "B": (1, 5)}
    assert result.migration.counts.to_numpy().tolist() == [[0, 0, 0], [0, 0, 1], [0, 0, 0]]


def test_a_history_may_flag_its_defaults_in_a_column():
    actions = history("x 2020-01-01 B", "x 2020-01-11 B").assign(default=[0, 1], event="review")
    assert tally(volfit.default_rate(actions)) == {"B": (1, 10)}
    assert volfit.default_rate(actions.drop(columns="default")).events == 0


def test_simulated_migration_is_recovered_where_the_first_or_last_rating_misleads():
    random, n, horizon = np.random.default_rng(0), 20_000, 10.0
    generator = np.array([[-0.205, 0.2, 0.005], [0.2, -0.3, 0.1], [0, 0, 0]])
    names, times, states, steps = np.arange(n), np.zeros(n), random.integers(2, size=n), []
    while names.size:
        steps.append(pd.DataFrame({"id": names, "time": times, "rating": states}))
        names, times, states = names[states < 2], times[states < 2], states[states < 2]
        leaving = -generator[states, states]
        times = np.minimum(times + random.exponential(1 / leaving), horizon)
        moved = np.where(random.random(names.size) < generator[states, 2] / leaving, 2, 1 - states)
        states = np.where(times < horizon, moved, 3)
    actions = pd.concat(steps)
    result = volfit.default_rate(actions, default_labels=2, withdrawn_labels=3)
    assert (np.abs(result.generator - generator) < 3 * result.migration.std_errors)[:2].all(
        axis=None
    )
    lives = actions.groupby("id").last()
    rated = actions[actions.rating < 2].groupby("id").rating
    by_first = volfit.default_rate(lives.time, lives.rating == 2, by=rated.first())
    assert by_first.groups["0"].rate > 4 * 0.005
    assert by_first.groups["1"].rate < 0.7 * 0.1
    by_last = volfit.default_rate(lives.time, lives.rating == 2, by=rated.last())
    assert not by_last.groups["1"].interval()[0] < 0.1 < by_last.groups["1"].interval()[1]


@given(
    name=st.sampled_from(["loans", "ratings"]),
    day=st.dates(dt.date(2016, 1, 1), dt.date(2025, 6, 1)),
)
def test_periods_add_up(name, day):
    table = pd.read_csv(DATA / f"synthetic_{name}.csv")
    whole = volfit.default_rate(table, as_of="2025-12-31")
    before = volfit.default_rate(table, as_of=day)
    after = volfit.default_rate(table, since=day, as_of="2025-12-31")
    assert before.events + after.events == whole.events
    assert before.exposure + after.exposure == pytest.approx(whole.exposure)


def test_the_synthetic_book_gives_back_its_true_rates():
    options = DefaultRateOptions(by="grade", level=0.99)
    result = default_rate_job(DATA / "synthetic_loans.csv", options, dt.date(2025, 12, 31))
    table, truth = result.table(), [0.005, 0.015, 0.04, 0.10]
    assert ((table.low < truth) & (truth < table.high)).all()
    assert not result.needs_action


@pytest.mark.parametrize("name", ["loans", "ratings"])
def test_records_that_stop_long_before_the_run_are_stale(name):
    path = DATA / f"synthetic_{name}.csv"
    assert "stale" in codes(default_rate_job(path, DefaultRateOptions(), dt.date(2027, 6, 1)))


def test_a_run_date_does_not_touch_durations(tmp_path):
    (tmp_path / "d.csv").write_text("duration,default\n1,1\n3,0\n")
    options = DefaultRateOptions(unit="years")
    assert default_rate_job(tmp_path / "d.csv", options, dt.date(2020, 1, 1)).rate == 0.25


GOOD = ("2020-01-01", "2021-01-01", 0)
RATED = history("x 2020-01-01 A", "x 2021-01-01 D")


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (([1, -2], [0, 0]), {}, "row 1, the duration is negative"),
        (([1, None], [0, 0]), {}, "row 1, duration has no value"),
        (([1, 0], [0, 1]), {}, "row 1, a default has zero exposure"),
        (([0, 0], [0, 0]), {}, "row 0, there is zero exposure"),
        (([1, 0], [0, 0]), {"by": ["a", "b"]}, "row 1, there is zero exposure.*group b"),
        (([1, 2], [0, 2]), {}, "row 1, defaulted is '2'"),
        (([1, 2], [0, -1]), {}, "row 1, defaulted is '-1'"),
        (([1, 2], [0, None]), {}, "row 1, defaulted has no value"),
        (([1, 2], [0, 1]), {"entry": [0, 3]}, "row 1, the entry"),
        (([1, 2], [0]), {}, "same number"),
        (([], []), {}, "no rows"),
        (([1, 2],), {}, "default flag"),
        (([1], [0], "decades"), {}, "unit"),
        (([1], [0]), {"as_of": "2020-01-01"}, "does not apply"),
        (([1], [0]), {"horizon": 1}, "Did you mean 'horizons'"),
        (([1], [0]), {"horizons": -1}, "horizon"),
        ((loans(GOOD, ("2020-01-01", "2019-01-01", 0)),), {}, "row 1, the end.*before its start"),
        ((loans(GOOD, ("2020-01-01", None, 0)),), {}, "row 1, the loan is still open"),
        ((loans(GOOD, ("2020-01-01", "2200-01-01", 0)),), {}, "row 1, the loan is still open"),
        ((loans(GOOD, ("2020-01-01", None, 1)),), {}, "row 1, the loan defaulted"),
        ((loans(GOOD, ("2020-01-01", "2020-01-01", 1)),), {}, "row 1, a default has zero"),
        ((loans(GOOD, ("01/02/2020", None, 0)),), {}, "row 1, start holds '01/02/2020'"),
        ((loans((*GOOD, "2022-01-01")),), {}, "row 0, the end.*before its entry"),
        ((loans(GOOD),), {"as_of": "2019-01-01"}, "Zero exposure"),
        ((loans(GOOD),), {"as_of": "1/2/2021"}, "YYYY-MM-DD"),
        ((loans(GOOD),), {"by": "sector"}, "no column 'sector'"),
        ((loans(GOOD),), {"unit": "days"}, "does not apply"),
        ((loans(GOOD).drop(columns="end"),), {}, "for loan records, end;"),
        ((history("x 2020-01-01 7", "x 2021-01-01 8"),), {}, "give default_labels"),
        ((history("x 2020-01-01 E", "x 2021-01-01 D"),), {}, "give default_labels"),
        ((RATED.assign(rating=["A", None]),), {}, "row 1, rating has no value"),
        ((RATED.assign(id=["x", None]),), {}, "row 1, id has no value"),
        ((RATED,), {"allowed": {"A": "Q"}}, "allowed"),
        ((RATED[:1],), {}, "Zero exposure"),
    ],
)
def test_refusals(arguments, options, message):
    with pytest.raises(volfit.VolfitError, match=message):
        volfit.default_rate(*arguments, **options)


@pytest.mark.parametrize(("column", "unit"), [("duration_days", "days"), ("Months", "months")])
def test_a_column_that_names_its_unit_is_never_taken_in_another(column, unit):
    frame = pd.DataFrame({column: [12, 24], "defaulted": [1, 0]})
    with pytest.raises(volfit.SettingError, match=f"Set unit to {unit}"):
        volfit.default_rate(frame)
    assert volfit.default_rate(frame, unit=unit).exposure < 3.1


def test_late_entry_and_an_open_end_as_databases_write_them(tmp_path):
    (path := tmp_path / "loans.csv").write_text(
        "start,end,defaulted,Date Acquired\n"
        "20100101,20200111,1,20200101\n20100101,99991231,0,20200101\n"
    )
    assert volfit.default_rate(path, as_of="2020-01-31").exposure == pytest.approx(40 / YEAR)


def actions(*later):
    rows = [(i, "2020-01-01", "A") for i in range(len(later))]
    rows += [(i, "2020-01-11", rating) for i, rating in enumerate(later)]
    return pd.DataFrame(rows, columns=["id", "date", "rating"])


def test_other_spellings_of_default_and_withdrawal():
    result = volfit.default_rate(actions("DDD", "N/R", "Paid off"), as_of="2020-12-31")
    assert (result.events, result.exposure) == (1, pytest.approx(30 / YEAR))
    assert "odd_ratings" in codes(volfit.default_rate(actions("D", "B", "X"), as_of="2020-12-31"))


def test_allowed_may_name_agency_ratings_that_the_book_does_not_hold():
    allowed = {"A": ["AA", "D"], "AA": ["A"]}
    result = volfit.default_rate(actions("D", "B"), as_of="2020-12-31", allowed=allowed)
    assert result.migration.counts.loc["A"].to_dict() == {"A": 0, "B": 0, "D": 1}


def test_as_of_today():
    before = dt.date.today()
    assert before <= volfit.default_rate(actions("D"), as_of="today").as_of <= dt.date.today()
