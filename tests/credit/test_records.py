"""Records as lenders keep them are read rightly, or refused with the cause."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest

import volfit
from tests.credit import books
from tests.credit.books import AS_OF, YEAR
from volfit.credit import DefaultRateOptions, default_rate_job
from volfit.credit.spells import Cures

BOOK = books.steady(np.random.default_rng(1), 4000, rate=0.05)
TAPE = books.tape(BOOK)
AGE = TAPE.groupby("loan_id").cumcount()
IN_DEFAULT = TAPE.status == "Default"
OF_LOANS = volfit.default_rate(BOOK, as_of=AS_OF)


def codes(result):
    return {flag.code for flag in result.flags}


def table(text):
    header, *rows = (line.split(",") for line in text.split())
    return pd.DataFrame(rows, columns=header)


def written(frame, folder):
    frame.to_csv(path := folder / "records.csv", index=False)
    return path


def with_days_past_due():
    """The default comes at 90 days, and the loan stays on the tape for a month after it."""
    tape = TAPE.drop(columns="status").assign(dpd=np.where(IN_DEFAULT, 90, 30 * (AGE % 7 == 3)))
    later = tape[IN_DEFAULT & (tape.report_date < AS_OF)]
    later = later.assign(report_date=later.report_date + pd.offsets.MonthEnd(), dpd=120)
    return pd.concat([tape, later])


BARE = TAPE[["loan_id"]].assign(default=IN_DEFAULT.astype(int))
MONTH_BEFORE = TAPE.report_date - pd.offsets.MonthEnd()
TAPES = {
    "status": (TAPE, {}),
    "shuffled": (TAPE.sample(frac=1, random_state=0), {}),
    "rows twice": (pd.concat([TAPE, TAPE[::5]]), {}),
    "days past due": (with_days_past_due(), {}),
    "buckets": (TAPE.assign(status=np.where(IN_DEFAULT, "90+ DPD", "30-59 days")), {}),
    "months as text": (BARE.assign(month=TAPE.report_date.dt.strftime("%Y-%m")), {}),
    "months as numbers": (BARE.assign(period=TAPE.report_date.dt.strftime("%Y%m").astype(int)), {}),
    "months on book": (BARE.assign(months_on_book=AGE), {"unit": "months"}),
    "durations so far": (BARE.assign(duration=AGE), {"unit": "months"}),
    "with a grade": (BARE.assign(date=TAPE.report_date, grade="B"), {}),
    "grades alone": (
        TAPE[["loan_id"]].assign(date=TAPE.report_date, rating=np.where(IN_DEFAULT, "D", "B")),
        {},
    ),
    "start to each month": (
        BARE.assign(start=TAPE.origination_date - pd.Timedelta("1D"), end=TAPE.report_date),
        {},
    ),
    "month to month": (BARE.assign(start=MONTH_BEFORE, end=TAPE.report_date)[AGE > 0], {}),
    "the loan's record on each row": (
        TAPE[["loan_id", "report_date"]].join(BOOK, on="loan_id"),
        {"as_of": AS_OF},
    ),
    "own codes": (
        TAPE.assign(status=TAPE.status.cat.codes),
        {"default_labels": 2, "repaid_labels": 1},
    ),
}


@pytest.mark.parametrize("name", TAPES)
def test_a_tape_gives_the_rate_of_its_loans(name):
    tape, options = TAPES[name]
    result = volfit.default_rate(tape, **options)
    assert result.rate == pytest.approx(OF_LOANS.rate, rel=0.04)
    assert result.rate == pytest.approx(0.05, abs=3 * result.std_error)
    assert not result.needs_action


@pytest.mark.parametrize("name", ["days past due", "months as text", "months as numbers"])
def test_a_tape_in_a_file(name, tmp_path):
    tape = TAPES[name][0].query("loan_id < 500")
    ours, theirs = volfit.default_rate(written(tape, tmp_path)), volfit.default_rate(tape)
    assert (ours.events, ours.exposure) == (theirs.events, pytest.approx(theirs.exposure, rel=2e-3))


@pytest.mark.parametrize("name", ["status", "days past due", "own codes"])
def test_a_tape_shows_its_repayments(name):
    tape, options = TAPES[name]
    found = volfit.default_rate(tape, **options).incidence(5)
    assert found == pytest.approx(OF_LOANS.incidence(5), rel=0.03)


def test_a_loan_defaults_once_until_it_is_up_to_date():
    days = [0, 60, 90, 60, 90, 0, 30, 120]
    months = pd.date_range("2021-01-31", periods=8, freq="ME")
    tape = pd.DataFrame({"loan_id": "x", "date": months, "days_past_due": days})
    result = volfit.default_rate(tape)
    # At risk to the middle of March, and from the middle of June to that of August.
    assert (result.events, result.exposure * YEAR) == (1, pytest.approx(43.5))
    assert result.cures == Cures(1, 1, pytest.approx(61.5 / YEAR))
    assert "cured" in codes(result)
    assert volfit.default_rate(tape, default_days=120).events == 1
    assert volfit.default_rate(tape, as_of="2021-03-30").events == 0


def test_a_final_outcome_on_every_row_is_refused():
    ever = BARE.assign(date=TAPE.report_date, default=BOOK.defaulted.to_numpy()[TAPE.loan_id])
    with pytest.raises(volfit.InputError, match="marks every row of a loan"):
        volfit.default_rate(ever)


def test_overlapping_spells_of_a_name_count_once():
    loans = table("""id,start,end,defaulted
        x,2020-01-01,2020-01-21,0 x,2020-01-11,2020-01-16,1 x,2020-01-12,2020-01-31,1
        x,2020-03-01,2020-03-11,0 y,2020-01-01,2020-01-11,0 y,2020-01-06,2020-01-21,0""")
    result = volfit.default_rate(loans)
    assert (result.events, result.exposure * YEAR) == (1, pytest.approx(15 + 20))
    assert result.cures == Cures(1, 0, pytest.approx(10 / YEAR))
    assert "merged_spells" in codes(result)
    assert volfit.default_rate(loans, id=["id", "start"]).events == 2
    aged = pd.DataFrame({"id": 1, "entry": [0, 1], "duration": [2, 3], "defaulted": [0, 1]})
    assert volfit.default_rate(aged).exposure == 3


def test_grade_d_is_a_grade_beside_a_default_flag():
    rows = table("""id,date,grade,defaulted
        1,2020-01-01,C,0 1,2021-01-01,D,0 2,2020-01-01,E,0 2,2021-01-01,D,0 3,2020-01-01,A,0""")
    for scale in (rows, rows.replace("E", "B")):
        result = volfit.default_rate(scale, as_of="2021-06-01")
        assert result.events == 0
        assert result.groups["D"].exposure * YEAR == pytest.approx(2 * 151)
    marked = rows.replace("E", "BB").assign(defaulted=[0, 1, 0, 1, 0])
    assert list(volfit.default_rate(marked).generator.columns) == ["A", "BB", "C", "D"]
    with pytest.raises(volfit.InputError, match="give default_labels"):
        volfit.default_rate(rows.replace({"E": "B", "A": "Default"}).drop(columns="defaulted"))


def two_agencies(column):
    """Each reviews every name once a year. They disagree, and seldom change their minds."""
    random = np.random.default_rng(0)
    name, agency, year = np.indices((60, 2, 6)).reshape(3, -1)
    notch = random.integers(3, size=(60, 2, 1)) + (random.random((60, 2, 6)) < 0.1).cumsum(axis=2)
    dates = pd.to_datetime({"year": 2010 + year, "month": 3 + 6 * agency, "day": 1 + name % 28})
    ratings = np.array(["AAA", "AA", "A", "BBB", "BB", "B", "CCC"])[notch.ravel()]
    frame = pd.DataFrame({"name": name, "date": dates, "rating": ratings, "notch": notch.ravel()})
    return frame.assign(**{column: np.array(["North", "South"])[agency]}), np.diff(notch).sum()


@pytest.mark.parametrize("column", ["Rating Agency Name", "who"])
def test_agencies_are_not_mixed(column):
    frame, moves = two_agencies(column)
    with pytest.raises(volfit.InputError, match=f"{column} .North, South. splits the histories"):
        volfit.default_rate(frame)
    assert volfit.default_rate(frame, id=["name", column]).migration.counts.sum(axis=None) == moves


def test_columns_that_only_describe_an_action_split_nothing():
    random = np.random.default_rng(0)
    actions = books.history(random, 500)
    rank = actions.rating.map(books.RATINGS.index)
    described = actions.assign(
        rank=rank,
        investment_grade=rank == 0,
        action=np.sign(rank.groupby(actions.id).diff()).fillna(0).astype(str),
        outlook=random.choice(["stable", "negative"], len(actions)),
        agency="North",
    )
    assert volfit.default_rate(described).events == (actions.rating == "D").sum()


@pytest.mark.parametrize("column", ["Censored", "is_censored", "survived"])
def test_a_column_of_censoring_is_not_taken_for_defaults(column):
    frame = pd.DataFrame({"time": [1, 2, 3], column: [1, 1, 0]})
    with pytest.raises(volfit.InputError, match=r"would count the reverse.*label\) 0"):
        volfit.default_rate(frame, column)
    assert volfit.default_rate(frame, column, default_labels=0).events == 1


def test_one_mistyped_label_among_several_needs_action():
    statuses = ["Default", "Charged Off", "Current"]
    slip = volfit.default_rate([1, 2, 3], statuses, default_labels=["Default", "Chargd Off"])
    spare = volfit.default_rate([1, 2, 3], statuses, default_labels=[*statuses[:2], "Bankrupt"])
    assert (slip.status, spare.status) == ("suspect", "ok")


@pytest.mark.parametrize("records", [BOOK, TAPE, books.history(np.random.default_rng(0), 3000)])
def test_a_dead_feed_never_dilutes_the_rate(records):
    fresh = volfit.default_rate(records, as_of=AS_OF, since="2018-12-31")
    for day, status in {"2020-01-31": "ok", "2020-04-30": "stale", "2022-01-01": "stale"}.items():
        late = volfit.default_rate(records, as_of=day, since="2018-12-31")
        assert (late.status, late.rate) == (status, pytest.approx(fresh.rate, rel=0.02))
    assert volfit.default_rate(records, as_of=late.as_of).status == "ok"


def test_durations_with_a_start_are_wound_back_to_the_runs_date(tmp_path):
    days = (BOOK.end.fillna(pd.Timestamp(AS_OF)) - BOOK.start).dt.days
    path = written(BOOK.drop(columns="end").assign(days=days), tmp_path)
    result = default_rate_job(path, DefaultRateOptions(unit="days"), dt.date(2014, 6, 30))
    then = volfit.default_rate(BOOK, as_of="2014-06-30")
    assert (result.events, result.exposure) == (then.events, pytest.approx(then.exposure))


def test_durations_without_dates_cannot_be_backfilled(tmp_path):
    path = written(pd.DataFrame({"duration": [1, 3], "default": [1, 0]}), tmp_path)
    day = dt.date(2020, 1, 1)
    assert default_rate_job(path, DefaultRateOptions(unit="years"), day).status == "warning"
    dated = DefaultRateOptions(unit="years", as_of=day)
    assert default_rate_job(path, dated, day).status == "ok"
    with pytest.raises(volfit.InputError, match="defaults after 2019-12-31 cannot be left out"):
        default_rate_job(path, dated, dt.date(2019, 12, 31))


def test_yearly_counts_wide_and_long():
    wide = table("year,B_obligors,B_defaults,Aobligors,Adefaults 2001,100,10,50,0 2002,300,50,50,1")
    long = table("""year,grade,obligors,defaults
        2001,B,100,10 2002,B,300,50 2001,A,50,0 2002,A,50,1""")
    for counts in (wide, long):
        result = volfit.default_rate(counts)
        assert result.table().pd_1y.to_dict() == pytest.approx({"A": 0.01, "B": 0.15})
        assert result.by_year().events.to_dict() == {2001: 10, 2002: 51}
        assert volfit.default_rate(counts, by="grade", as_of="2002-12-30").events == 10
        assert volfit.default_rate(counts, since="2001-12-31").events == 51
    with pytest.raises(volfit.InputError, match="no more defaults than names"):
        volfit.default_rate(long.replace("10", "101"))
    with pytest.raises(volfit.InputError, match="Aobligors has no partner"):
        volfit.default_rate(wide.drop(columns="Adefaults"))


def test_a_spreadsheets_day_numbers_are_not_taken_for_years():
    actions = pd.DataFrame({"id": 1, "date": [43831, 44196], "rating": ["B", "D"]})
    with pytest.raises(volfit.InputError, match="spreadsheet's day numbers"):
        volfit.default_rate(actions)
