import json

import numpy as np
import pytest
from typer.testing import CliRunner

import volfit
from tests.conftest import ROOT
from volfit.cli.main import app

RATES = [str(ROOT / "data" / "ecb_rates.csv"), "--kind", "price"]


@pytest.fixture
def rates(rates):
    return np.log(rates).diff().iloc[1:]


def run(*arguments):
    return CliRunner().invoke(app, ["fit", *map(str, arguments)], catch_exceptions=False)


def test_the_command_gives_pythons_numbers(rates):
    result = run(
        *RATES, "--column", "USD", "--vol", "gjr", "--dist", "t", "--window", 2500, "--json"
    )
    document, fit = json.loads(result.stdout), volfit.fit(rates["USD"][-2500:], vol="gjr", dist="t")
    assert result.exit_code == 0
    assert document["params"] == pytest.approx(fit.params.to_dict(), rel=1e-6)
    assert (document["loglik"], document["var"]) == pytest.approx((fit.loglik, fit.risk().var))


def test_a_fallback_needs_action():
    result = run(*RATES, "--column", "CHF", "--as-of", "2015-01-15", "--window", 2500)
    assert result.exit_code == 1 and "best fit that reacts" in " ".join(result.stdout.split())


def test_every_extra_is_shown(tmp_path):
    extras = [
        "--crosscheck",
        "--diagnostics",
        "--profile",
        "--bootstrap",
        20,
        "--plot",
        tmp_path / "a.png",
    ]
    options = [
        "--dist",
        "t",
        "--dist",
        "normal",
        "--fixed",
        "mu=0",
        "--variance-regressor",
        "GBP:1",
    ]
    document = json.loads(
        run(*RATES, "--column", "USD", "--window", 800, *extras, *options, "--json").stdout
    )
    assert {
        "crosscheck",
        "diagnostics",
        "profile_intervals",
        "bootstrap_intervals",
        "ranking",
    } < set(document)
    assert document["params"]["mu"] == 0 and "variance_GBP" in document["params"]
    assert (tmp_path / "a.png").stat().st_size > 10_000


def test_one_bad_series_does_not_stop_the_others(tmp_path, rates):
    rates[["USD"]][-600:].assign(PEG=0.0).to_csv(tmp_path / "r.csv")
    result = run(tmp_path / "r.csv", "--kind", "log_return", "--units", "decimal", "--json")
    assert result.exit_code == 1
    assert [entry["status"] for entry in json.loads(result.stdout)] == ["ok", "failed"]


def test_an_unadjusted_split_is_suspect(tmp_path, rates):
    prices = 50 * (1 + rates["USD"][-900:]).cumprod()
    prices.iloc[-5:] /= 2
    prices.rename("Close").to_csv(tmp_path / "stock.csv")
    assert json.loads(run(tmp_path / "stock.csv", "--json").stdout)["status"] == "suspect"


def test_bad_input_is_one_line_and_exit_code_2(volfit_command):
    result = volfit_command("fit", *RATES, "--vol", "grach")
    assert (
        result.returncode == 2
        and "Did you mean" in result.stderr
        and "Traceback" not in result.stderr
    )


def test_a_position_is_shown_for_each_of_many_series(rates):
    line = next(row for row in run(*RATES, "--position", 1e6).stdout.splitlines() if "USD" in row)
    risk = volfit.fit(rates["USD"]).risk(amount=1e6)
    assert f"= {risk.var:,.0f} " in line and line.endswith(f"= {risk.es:,.0f}")


@pytest.mark.parametrize("command", ["fit", "check"])
def test_long_work_tells_its_progress(command, monkeypatch, caplog):
    monkeypatch.setattr("volfit.processes._SECONDS_BETWEEN_REPORTS", -1)
    with caplog.at_level("INFO", "volfit"):
        CliRunner().invoke(app, [command, *RATES], catch_exceptions=False)
    assert {"Fitted 1 of 8 series.", "Fitted 8 of 8 series."} <= set(caplog.messages)
