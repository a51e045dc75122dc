"""`volfit mle`, on files."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from typer.testing import CliRunner

import volfit
from volfit.cli.main import app

WAITS = "wait\n0.3\n0.9\n1.2\n0.4\n0.7\n"


@pytest.fixture
def run(tmp_path):
    """Runs a command on a file with the given text."""

    def invoke(command, text, options=""):
        (tmp_path / "in.csv").write_text(text)
        arguments = [command, str(tmp_path / "in.csv"), *options.split()]
        output = CliRunner().invoke(app, arguments, catch_exceptions=False).stdout
        return json.loads(output, parse_constant=pytest.fail) if "--json" in options else output

    return invoke


def test_a_named_distribution(run):
    answer = run("mle", WAITS, "--dist exponential --exceedance 1 --test rate=1 --json")
    assert answer["params"]["rate"] == pytest.approx(1 / 0.7)
    assert answer["std_errors"]["rate"] == pytest.approx(0.6389, abs=5e-5)
    assert answer["high"]["rate"] == pytest.approx(stats.chi2.ppf(0.975, 10) / 7)
    assert answer["derived"]["P(X > 1)"]["estimate"] == pytest.approx(0.2397, abs=5e-5)
    assert answer["test"]["statistic"] == pytest.approx(2 * (5 * np.log(1 / 0.7) - 1.5))
    assert "1.42857" in run("mle", WAITS, "--dist exponential")


def test_withheld_and_infinite_numbers_are_null(run):
    assert run("mle", WAITS, "--dist uniform --json")["std_errors"] == {"upper": None}
    assert run("mle", WAITS, "--dist t --json")["params"]["nu"] is None


def test_without_a_distribution_it_ranks_and_draws(run, tmp_path):
    text = "id,loss\n" + "".join(f"{i},{stats.lognorm.ppf(i / 201, 1)}\n" for i in range(1, 201))
    answer = run("mle", text, f"--json --plot {tmp_path / 'fit.svg'}")
    assert answer["dist"] == answer["ranking"][0]["dist"] == "lognormal"
    assert "Likelihood profile: sigma" in (tmp_path / "fit.svg").read_text()


def test_moments_regression_and_percentages(run):
    assert run("mle", WAITS, "--dist uniform --moments --json")["params"]["upper"] == 1.4
    line = run("mle", "y,x\n1,0\n3,1\n5,2\n8,3\n", "--on x --json")
    assert line["params"] == pytest.approx({"const": 0.8, "x": 2.3})
    percent = run("mle", "r\n1%\n3%\n", "--dist normal --json")
    assert percent["params"]["mean"] == pytest.approx(0.02)


def test_true_and_false_are_a_bernoulli_sample(run):
    answer = run("mle", "late\nTRUE\nFALSE\nFALSE\nFALSE\n", "--dist bernoulli --json")
    assert answer["params"] == {"p": 0.25}


def test_with_a_kind_the_sample_is_the_returns(run):
    text = "date,close\n2024-01-02,100\n2024-01-03,101\n2024-01-04,99\n2024-01-05,102\n"
    answer = run("mle", text, "--dist normal --kind price --json")
    assert answer["params"]["mean"] == pytest.approx(np.log(1.02) / 3)


@pytest.mark.parametrize(
    ("command", "text", "options", "message"),
    [
        ("mle", "x\n1\n\n-2\n", "--dist gamma", "line 4, -2 is outside the support"),
        ("mle", "a,b\n1,2\n3,5\n", "--dist normal", "--column: a, b"),
        ("mle", WAITS, "--components 3", "does not apply"),
        ("mle", WAITS, "--dist gamma --criterion aic", "does not apply"),
        ("mle", WAITS, "--dist gamma --test shape", "KEY=VALUE"),
        ("mle", WAITS, "--dist gamma --plot fit.doc", "suffix"),
    ],
)
def test_refusals(run, command, text, options, message):
    with pytest.raises(volfit.VolfitError, match=message):
        run(command, text, options)


@pytest.mark.parametrize("spelling", ["%Y-%m-%d", "%d/%m/%Y", "%Y%m%d"])
def test_a_regression_on_a_dated_file_allows_for_autocorrelation(run, spelling):
    values = np.random.default_rng(0).normal(size=(60, 2)).cumsum(axis=0)
    data = pd.DataFrame(values, pd.bdate_range("2024-01-01", periods=60, name="date"), ["y", "x"])
    text = data[::-1].to_csv(date_format=spelling)
    answer = run("mle", text, "--on x --json")
    assert answer["errors"] == "prewhitened"
    assert answer["std_errors"] == pytest.approx(volfit.ols(data.y, data.x).std_errors().to_dict())
    assert run("mle", text, "--on x --errors classical --json")["errors"] == "classical"
    assert run("mle", data.to_csv(index=False), "--on x --json")["errors"] != "prewhitened"


def test_the_method_of_moments_asks_for_a_distribution(run):
    with pytest.raises(volfit.SettingError, match="--moments needs a distribution"):
        run("mle", WAITS, "--moments")
