"""`volfit default-rate`, on files, and the same jobs in a run."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from typer.testing import CliRunner

import volfit
from tests.credit import books
from tests.store.make_fixture import FIXTURES
from volfit.cli.default_rate_summary import default_rate_summary
from volfit.cli.main import app
from volfit.pipeline.credit import rate_rows
from volfit.report.page import render
from volfit.store.records import RUN_JSON

DATA = Path(__file__).parents[2] / "data"


def invoke(*arguments):
    return CliRunner().invoke(app, [*map(str, arguments)], catch_exceptions=False)


@pytest.fixture
def run(tmp_path):
    """Runs the command on a file with the given text."""

    def on(text, options=""):
        (tmp_path / "in.csv").write_text(text)
        output = invoke("default-rate", tmp_path / "in.csv", *options.split()).stdout
        return json.loads(output, parse_constant=pytest.fail) if "--json" in options else output

    return on


@pytest.mark.parametrize(
    "text",
    [
        "start,end,default\n2020-01-15,2020-01-25,1\n2020-01-21,,0\n",
        "Loans\n\nStart Date;End Date;Status\n15.01.2020;25.01.2020;Default\n21.01.2020;;Open\n",
        "start,end,default\n20200115,20200125,TRUE\n20200121,,FALSE\n",
        "id,date,rating\n7,2020-01-15,B\n07,2020-01-21,B\n7,2020-01-25,D\n",
        "id,date,rating\nx,20200115,B\nNA,20200121,B\nx,20200125,D\n",
    ],
)
def test_one_default_in_twenty_days_however_it_is_written(run, text):
    total = run(text, "--as-of 2020-01-31 --horizon 0.1 --json")["total"]
    assert total["rate"] == pytest.approx(365.25 / 20)
    assert total["pd"][0]["pd"] == pytest.approx(1 - np.exp(-36.525 / 20))


def test_a_history_gives_its_matrices(run):
    text = (DATA / "synthetic_ratings.csv").read_text()
    answer = run(text, "--by sector --allowed A:BBB,D --allowed CCC:D --json")
    migration = answer["migration"]
    assert migration["states"] == ["A", "BBB", "BB", "B", "CCC", "D"]
    assert np.sum(migration["transitions"][0]["matrix"], axis=1) == pytest.approx(1)
    assert not np.any(migration["counts"][1:4])
    assert answer["groups"][0]["group"] == {"sector": "energy"}
    assert "Generator" in run(text)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("duration,default\n1,1\n", "", "Give the unit"),
        ("duration,default\n1,1\n-2,0\n", "--unit days", "line 3, the duration"),
        ("start,end,default\n2020-02-01,2020-01-01,0\n", "", "line 2, the end"),
        ("time,event\n0,0\n", "--unit days", "line 2, there is zero exposure"),
        ("time,event\n1,0\n", "--unit days --plot a.doc", "plot cannot be saved"),
    ],
)
def test_refusals(run, text, options, message):
    with pytest.raises(volfit.VolfitError, match=message):
        run(text, options)


def test_stale_records_need_action():
    arguments = ["default-rate", str(DATA / "synthetic_loans.csv"), "--as-of"]
    assert CliRunner().invoke(app, [*arguments, "2025-12-31"]).exit_code == 0
    assert CliRunner().invoke(app, [*arguments, "2030-12-31"]).exit_code == 1


@pytest.mark.parametrize(("name", "title"), [("loans", "by age"), ("ratings", "by year")])
def test_the_plot(name, title, tmp_path):
    path = tmp_path / "plot.svg"
    invoke("default-rate", DATA / f"synthetic_{name}.csv", "--as-of", "2025-12-31", "--plot", path)
    assert f"Defaults {title}" in path.read_text()


def run_of(folder, **job):
    config = {"name": "credit", "default_rates": [{"name": "book", "path": "book.csv", **job}]}
    (folder / "run.yaml").write_text(yaml.safe_dump(config | {"output": "out"}))
    return invoke("run", folder / "run.yaml", "--as-of", books.AS_OF)


BOOKS = {
    "tape": lambda random: books.tape(books.steady(random, 500, 0.1)),
    "young": lambda random: books.ageing(random, 10_000, 3),
    "history": lambda random: books.history(random, 300),
    "counts": lambda random: pd.DataFrame(books.counts(random, 1000, 0.02, 0.12)),
}


@pytest.mark.parametrize("name", BOOKS)
def test_python_the_command_and_a_run_agree(name, tmp_path):
    BOOKS[name](np.random.default_rng(0)).to_csv(path := tmp_path / "book.csv", index=False)
    result = volfit.default_rate(path, as_of=books.AS_OF, horizons=5)
    printed = invoke("default-rate", path, "--as-of", books.AS_OF, "--horizon", 5, "--json").stdout
    terminal = run_of(tmp_path, horizons=[5]).stdout
    folder = tmp_path / "out" / books.AS_OF
    (job,) = json.loads((folder / "results.json").read_text())["default_rates"]
    assert job["result"] == json.loads(printed) == result.to_dict()
    assert job["status"] == result.status
    total = pd.read_csv(folder / "default_rates.csv").iloc[0]
    assert (total.pd_5y_low, total.pd_5y_high) == pytest.approx(result.pd_interval(5))
    assert f"{result.pd(5):.3%}" in terminal and result.reason[:40] in terminal
    page = (folder / "report.html").read_text()
    assert f"{result.pd(5):.2%}" in page and "Rate by year" in page
    if name == "tape":
        assert total.incidence_5y == pytest.approx(result.incidence(5))
        assert f"{result.incidence(5):.3%}" in terminal and "Kaplan-Meier" in page


def test_a_mistyped_label_needs_action_in_a_run(tmp_path):
    (tmp_path / "book.csv").write_text("start,end,status\n2019-01-01,2019-06-01,bad\n")
    ran = run_of(tmp_path, default_labels=["bda"])
    assert (ran.exit_code, "book (suspect)" in ran.stdout) == (1, True)


def test_a_job_stored_by_the_first_release_is_still_shown():
    (job,) = RUN_JSON.validate_json(
        (FIXTURES / "0.1.0/2015-01-15.1.json").read_text()
    ).default_rates
    assert "42.890%" in default_rate_summary(job)
    assert "42.89%" in render("default_rates.html", job=job)
    assert rate_rows(job)[0]["pd_1y"] == pytest.approx(0.4289, abs=5e-5)
