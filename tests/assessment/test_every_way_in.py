"""The same series and settings get the same figures, status and reason, however they come in."""

import json

import numpy as np
import pandas as pd
import pytest
import yaml
from fastapi.testclient import TestClient
from typer.testing import CliRunner

import volfit
from tests.conftest import ROOT
from volfit.api import create_app
from volfit.cli.main import app

BACKTEST = {"window": 60, "days": 10}


def unconverged(returns):
    """Real windows on which a GARCH-in-mean runs along a ridge; which do depends on rounding."""
    rounded = returns.round(6)  # so that a file holds them exactly
    windows = (rounded[name][end - 300 : end] for end in range(300, 5000, 31) for name in returns)
    return next(w for w in windows if not volfit.fit(w, dist="t", in_mean="volatility").converged)


def case(name):
    """The returns, the model, the days by which they are late, and the status that is due."""
    returns = volfit.read_returns(ROOT / "data" / "ecb_rates.csv", kind="price")
    usd, gjr = returns["USD"]["2017":"2019"].copy(), {"vol": "gjr", "dist": "t"}
    if name == "split":
        usd.iloc[-4] -= np.log(2)
    if name == "degenerate":
        usd[np.random.default_rng(0).random(usd.size) < 0.7] = 0.0
        usd.iloc[-3:] = 0.001, -0.002, 0.003
    if name == "unconverged":
        return unconverged(returns), {"dist": "t", "in_mean": "volatility"}, 0, "fallback"
    return {
        "sound": (usd, gjr, 0, "ok"),
        "short": (usd[-199:], gjr, 0, "warning"),
        "too short": (usd[-79:], gjr, 0, "failed"),
        "stale": (usd, gjr, 30, "stale"),
        "split": (usd, gjr, 0, "suspect"),
        "degenerate": (usd, gjr, 0, "fallback"),
    }[name]


def command(*arguments):
    result = CliRunner().invoke(app, [*map(str, arguments), "--json"])
    return json.loads(result.stdout) if result.stdout else result.exception


@pytest.mark.parametrize(
    "name", ["sound", "short", "too short", "stale", "split", "degenerate", "unconverged"]
)
def test_every_way_in_gives_the_same_answer(name, tmp_path):
    returns, model, late, status = case(name)
    returns.rename("X").to_csv(file := tmp_path / "returns.csv")
    as_of = str((returns.index[-1] + pd.Timedelta(days=late)).date())
    source = {"path": file.name, "kind": "log_return", "units": "decimal"}
    settings = {"name": "desk", "data": source, "model": model, "backtest": BACKTEST, "output": "o"}
    (config := tmp_path / "desk.yaml").write_text(yaml.safe_dump(settings | {"crosscheck": "none"}))
    flags = [word for key, value in model.items() for word in (f"--{key.replace('_', '-')}", value)]
    flags += ["--kind", "log_return", "--units", "decimal", "--as-of", as_of]
    returns = volfit.read_returns(file, kind="log_return", units="decimal")["X"]
    body = {"returns": returns.tolist(), "dates": returns.index.astype(str).tolist()}
    with TestClient(create_app(config), "http://localhost") as client:
        posted = client.post("/api/fit", json=body | model | {"as_of": as_of, "name": "X"})

    (run,) = command("run", config, "--as-of", as_of)["series"]
    checks = [command("check", config, "--as-of", as_of), command("check", file, *flags)]
    fits = [command("fit", config, "--as-of", as_of), command("fit", file, *flags)]
    tested = command("backtest", config, "--as-of", as_of)
    answers = [check["series"][0] for check in checks]
    assert run["status"] == status
    if status == "failed":
        # With nothing to show, these ways in give the reason as an error.
        assert all(run["reason"] in str(error) for error in (*fits, tested))
        assert (posted.status_code, posted.json()["detail"]) == (422, run["reason"])
    else:
        http = (
            posted.json() | posted.json()["risk"] | {"volatility": posted.json()["volatility"][0]}
        )
        answers += [*fits, tested["series"][0]["run"], http]
        python = volfit.fit(returns, model)
        figures = python.next_volatility, python.risk().var, python.risk().es
        assert figures == (run["volatility"], run["var"], run["es"])
        assert bool(python.fallback) == bool(run["fallback"])
        assert status != "fallback" or python.fallback in run["reason"]
    keys = ("status", "reason", "volatility", "var", "es")
    for answer in answers:
        assert [answer[key] for key in keys] == [run[key] for key in keys]


def test_the_command_reproduces_every_figure_of_a_run(rates, tmp_path):
    rates.loc["2012":"2016", ["CHF", "USD"]].to_csv(file := tmp_path / "prices.csv")
    (config := tmp_path / "desk.yaml").write_text(
        "name: desk\noutput: out\nseed: 7\npositions: {CHF: -2e6}\n"
        "data: {path: prices.csv, kind: price, columns: CHF, calendar: XSWX}\n"
        "regressors: {path: prices.csv, kind: price, columns: USD}\n"
        "series: {CHF: {exclude: 2015-01-15}}\n"
        "model: {window: 900, std_errors: opg, candidates: [{dist: t}, {dist: ged}],\n"
        "  variance_regressors: {series: USD, lag: 1, transform: squared_return}}\n"
        "risk: {var: 0.95, es: 0.9, horizons: [5], method: gpd, paths: 3000}\n"
    )
    flags = (
        "--kind price --seed 7 --position -2e6 --calendar XSWX --exclude 2015-01-15 --window 900 "
        "--errors opg --dist t --dist ged --variance-regressor USD:1:squared_return --level 95% "
        "--es-level 0.9 --horizon 1 --horizon 5 --method gpd --paths 3000"
    )
    (run,), fit = command("run", config)["series"], command("fit", file, *flags.split())
    assert [{key: risk[key] for key in ("var", "es", "var_amount")} for risk in fit["risk"]] == [
        {key: risk[key] for key in ("var", "es", "var_amount")} for risk in run["risk"]
    ]
    assert len(fit["risk"]) == 4 and fit["std_errors"] == run["estimate"]["std_errors"]
    assert fit["forecast"][0]["date"] == run["forecast_date"]


def test_returns_in_percent_get_the_status_of_their_decimals(tmp_path):
    returns, *_ = case("split")
    (config := tmp_path / "desk.yaml").write_text("{name: a, data: {path: a}, output: a}")
    with TestClient(create_app(config), "http://localhost") as client:
        decimal, percent = (
            client.post("/api/fit", json={"returns": (unit * returns).tolist()}).json()
            for unit in (1, 100)
        )
    assert (percent["status"], percent["reason"]) == ("suspect", decimal["reason"])
    assert percent["risk"]["var"] == pytest.approx(100 * decimal["risk"]["var"])
