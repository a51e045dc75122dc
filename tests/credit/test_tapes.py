"""Cures, and the cells of a tape that could hide a default."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import volfit
from tests.credit import books
from volfit.ingest import ReadOptions

CASES = Path(__file__).parent / "cases"
CURING, EVER = books.with_cures(np.random.default_rng(0), 6000)
SMALL = CURING[CURING.loan_id < 400]
CLEAN = volfit.default_rate(SMALL)


def figures(result):
    return result.events, pytest.approx(result.exposure, rel=1e-5)


@pytest.fixture(params=["frame", "file"])
def given(request, tmp_path):
    def given(frame):
        frame.to_csv(path := tmp_path / "tape.csv", index=False)
        return path if request.param == "file" else frame

    return given


@pytest.mark.parametrize("column", ["dpd", "status", "grade"])
def test_a_tape_with_redefaults_gives_the_share_that_did_default(column):
    words = {"status": ("Current", "Default"), "grade": ("B", "D"), "dpd": (0, 90)}[column]
    tape = CURING.drop(columns="dpd").assign(**{column: np.array(words)[CURING.dpd // 90]})
    result = volfit.default_rate(tape)
    assert result.events == EVER.sum()
    assert result.pd(5) == pytest.approx(EVER.mean(), rel=0.01)
    assert result.basis == "constant" and result.waves.p_value > 0.05
    moves = CURING.groupby("loan_id").dpd.diff()
    assert result.cures.count == (moves < 0).sum()
    assert result.cures.redefaults == (moves > 0).sum() - EVER.sum()
    assert result.cures.rate == pytest.approx(0.6, rel=0.1)
    assert f"{result.cures.redefaults} re-defaults" in result.flags[-1].message


def test_a_default_before_the_period_or_the_first_row_was_still_the_first():
    months = pd.date_range("2021-01-31", periods=5, freq="ME")
    days = {"before": [0, 90, 0, 0, 90], "seen in": [90, 0, 0, 0, 90], "new": [0, 0, 0, 0, 90]}
    tape = pd.DataFrame(days).assign(date=months).melt("date", var_name="id", value_name="dpd")
    result = volfit.default_rate(tape, since="2021-03-31")
    assert (result.events, result.cures.count, result.cures.redefaults) == (1, 0, 2)


@pytest.mark.parametrize(
    ("cell", "label"),
    [
        ("n/a", "n/a"),
        (-1, "-1"),
        (-999, "negative"),
        (None, "blank"),
        ("RA",) * 2,
        ("#DIV/0!",) * 2,
    ],
)
def test_a_cell_without_days_past_due_is_asked_about(given, cell, label):
    coded = given(SMALL.assign(dpd=SMALL.dpd.astype(object).mask(SMALL.dpd > 0, cell)))
    with pytest.raises(volfit.InputError, match=f"no number of days.*'{label}'.*default_labels"):
        volfit.default_rate(coded)
    result = volfit.default_rate(coded, default_labels=label)
    assert figures(result) == (CLEAN.events, CLEAN.exposure) and result.status == "ok"


def test_days_paid_in_advance_can_be_called_current(given):
    early = given(SMALL.assign(dpd=SMALL.dpd.mask(SMALL.dpd == 0, -(SMALL.loan_id % 9))))
    with pytest.raises(volfit.InputError, match="'negative' for all such numbers"):
        volfit.default_rate(early)
    assert volfit.default_rate(early, current_labels="negative").cures == CLEAN.cures


AFTER = SMALL.groupby("loan_id").dpd.transform(lambda days: days.shift().cummax() > 0)
PLAIN = {
    "blank unless late": SMALL.assign(dpd=SMALL.dpd.mask(SMALL.dpd == 0)),
    "blank after a default": SMALL.assign(dpd=SMALL.dpd.mask(AFTER)),
    "a bucket among numbers": SMALL.assign(dpd=SMALL.dpd.astype(str).replace("90", "90+")),
    "buckets": SMALL.assign(dpd=np.where(SMALL.dpd > 0, ">89", "Current")),
    "a status says": SMALL.assign(
        dpd=SMALL.dpd.mask(SMALL.dpd > 0, -1), status=np.where(SMALL.dpd > 0, "Default", "Open")
    ),
}


@pytest.mark.parametrize("name", PLAIN)
def test_nothing_is_asked_where_no_default_can_be_hidden(given, name):
    assert figures(volfit.default_rate(given(PLAIN[name]))) == (CLEAN.events, CLEAN.exposure)


def test_months_past_due_are_not_taken_for_days():
    columns = {"id": "column 1", "date": "column 2", "days_past_due": "column 5"}
    options = columns | {"reading": ReadOptions(dayfirst=False)}
    with pytest.raises(volfit.InputError, match=r"counts months.*default_days.*: 3 if"):
        volfit.default_rate(CASES / "months_past_due.csv", **options)
    result = volfit.default_rate(CASES / "months_past_due.csv", default_days=3, **options)
    assert figures(result) == (2, 2.48597)


def test_a_few_days_late_are_not_taken_for_months():
    days = np.random.default_rng(0).integers(4, size=len(SMALL))
    assert volfit.default_rate(SMALL.assign(dpd=days)).events == 0


def test_a_blank_exit_code_is_an_open_month():
    path, options = CASES / "blank_exit_code.csv", {"default_labels": ["03", "09"]}
    result = volfit.default_rate(path, "exit_code", repaid_labels="01", **options)
    assert figures(result) == (2, 2.31622)
    with pytest.raises(volfit.InputError, match="list 'blank' in current_labels"):
        volfit.default_rate(path, "exit_code", **options)
    assert volfit.default_rate(path, "exit_code", current_labels="blank", **options).events == 2


def test_loans_that_were_read_as_a_tape_are_told_so():
    path, options = CASES / "one_row_loans.csv", {"default_labels": "COLLECTION"}
    with pytest.raises(volfit.InputError, match=r"tape \(id = Loan_ID.*`start` and `end`"):
        volfit.default_rate(path, **options)
    dates = {"start": "effective_date", "end": "due_date", "as_of": "2023-04-30"}
    assert figures(volfit.default_rate(path, **options, **dates)) == (2, 0.410678)


def test_an_empty_column_is_not_a_book_without_arrears(given):
    with pytest.raises(volfit.InputError, match="dpd is blank"):
        volfit.default_rate(given(SMALL.assign(dpd=np.nan)))
