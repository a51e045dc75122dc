"""What needs action, what does not, and that the commands in a reason clear it."""

import json
from datetime import date

import numpy as np
import pandas as pd
import pytest
import yaml
from typer.testing import CliRunner

import volfit
from volfit.cli.main import app
from volfit.config.decisions import decisions_path
from volfit.ingest.quality.remedies import remedies_in
from volfit.pipeline.inputs import stored_data
from volfit.pipeline.replay import replay, settings_of

DATES = pd.bdate_range(end="2024-06-28", periods=900, name="date")
NAME = "A: b #1"  # which YAML and a shell must quote


def prices(seed=1):
    shocks, variance = np.random.default_rng(seed).standard_t(8, len(DATES)) * 0.87, 1.0
    for day, shock in enumerate(shocks):
        shocks[day] = shock * variance**0.5
        variance = 0.04 + 0.1 * shocks[day] ** 2 + 0.86 * variance
    return pd.Series(100 * np.exp(0.012 * shocks.cumsum()), DATES)


def scaled(*changes, seed=1):
    series = prices(seed)
    for rows, factor in changes:
        series.iloc[rows] *= factor
    return series


def still(rows, seed=1):
    series = prices(seed)
    series.iloc[rows] = np.nan
    return series.ffill().bfill()


def halt(end, fall=0.85):
    return scaled((slice(end - 7, end), np.nan), (slice(end, None), fall))


def thin():
    returns = np.log(prices()).diff().fillna(0)
    returns[:-5] *= np.random.default_rng(0).random(len(DATES) - 5) > 0.7
    return np.exp(returns.cumsum())


def command(*arguments):
    return json.loads(CliRunner().invoke(app, [*map(str, arguments), "--json"]).stdout)


@pytest.fixture
def desk(tmp_path, monkeypatch):
    monkeypatch.setattr("volfit.report.render_run", lambda *_, brief: "")

    def configured(columns, text="", **keys):
        pd.DataFrame(columns).to_csv(tmp_path / "prices.csv")
        settings = {
            "name": "desk",
            "data": {"path": "prices.csv", "kind": "price"},
            "model": {"dist": "t"},
            "risk": {"horizons": [1, 10], "short": True},
            "crosscheck": "none",
            "output": "out",
        }
        (config := tmp_path / "desk.yaml").write_text(f"{yaml.safe_dump(settings | keys)}{text}\n")
        return config

    return configured


@pytest.fixture
def real_prices(reference_data):
    path = reference_data / "large" / "us_stocks_468_logret.csv.gz"
    names = "date", "HD", "APH", "EXPD", "UNP", "EIX"
    return np.exp(pd.read_csv(path, index_col=0, usecols=names).cumsum() / 100)


def checked(config, *arguments):
    return command("check", config, *arguments)["series"][0]


FAULTS = {
    "old split": (scaled((slice(100, None), 0.5)), "suspect"),
    "new split": (scaled((slice(-2, None), 0.25)), "suspect"),
    "change of unit": (scaled((slice(500, None), 100)), "suspect"),
    "tick": (scaled((-20, 1.3)), "suspect"),
    "tick on the last day": (scaled((-1, 1.2)), "suspect"),
    "halt": (halt(-2), "suspect"),
    "quiet halt": (halt(-2, 1), "suspect"),
    "halt filled forward": (still(slice(-25, -5)), "suspect"),
    "flat end": (still(slice(-12, None)), "stale"),
    "long flat end": (still(slice(-400, None)), "stale"),
    "no quotes": (still(slice(-30, None)).iloc[:-10], "stale"),
    "lasting fallback": (thin(), "fallback"),
    "negative prices": (scaled(([200, 300, 400, 500], -1)), "failed"),
    "constant": (prices() * 0 + 1, "failed"),
    "filled back to the end": (still(slice(None, -50)), "failed"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_each_command_in_a_reason_clears_the_action(desk, fault):
    series, status = FAULTS[fault]
    columns = {NAME: series, "other": prices(2)}
    found = checked(desk(columns))
    assert found["status"] == status
    remedies = {remedy.rule for remedy in remedies_in(found["reason"])}
    allowing = [rule for rule in remedies if rule[0] == "allow"]
    assert remedies and len(allowing) <= 1
    for rule in remedies.difference(allowing) or allowing:
        decisions_path(config := desk(columns)).unlink(missing_ok=True)
        volfit.settle(config, NAME, *rule)
        if allowing and rule[0] in ("accept", "adjusted"):
            # A vast move that is kept leaves the figures wanting, which is an action of its own.
            volfit.settle(config, NAME, *allowing[0])
        after = command("check", config)
        assert not after["needs_action"], (rule, after["series"][0]["reason"])


def test_one_command_accepts_many_dates_and_keeps_the_configs_own(desk):
    columns = {"A": scaled(*((row, 1.25) for row in range(100, 700, 100)))}
    config = desk(columns, f"series: {{A: {{accept: [{DATES[100].date()}]}}}}")
    (rule,) = (r.rule for r in remedies_in(checked(config)["reason"]) if "at once" in r.when)
    assert rule == ("accept", *map(str, DATES[200:700:100].date))
    volfit.settle(config, "A", *rule)
    assert checked(config)["status"] == "ok"


def test_a_frozen_series_keeps_its_last_figures_until_it_moves(desk):
    day, series = DATES[-41].date(), still(slice(-40, -1))
    config = desk({"A": series}, f"series: {{A: {{frozen: {day}}}}}")
    then, frozen = (checked(config, "--as-of", when) for when in (day, DATES[-2].date()))
    assert (then["status"], frozen["status"], frozen["var"]) == ("ok", "warning", then["var"])
    assert checked(config)["last_date"] == str(DATES[-1].date())


def test_a_history_filled_back_is_fitted_from_its_listing(desk):
    filled = checked(desk({"A": still(slice(None, 75))}))
    assert (filled["status"], filled["findings"][0]["code"]) == ("ok", "filled_back")
    assert filled["var"] == checked(desk({"A": prices()[75:]}))["var"]


def test_a_fall_across_a_halt_is_in_the_var(desk):
    assert checked(desk({"A": halt(-1)}))["var"] > 3 * checked(desk({"A": prices()}))["var"]


def test_an_old_split_is_suspect_on_every_day_and_with_every_seed(desk):
    for seed, day in enumerate(DATES[-8:].date):
        config = desk({"A": scaled((slice(150, None), 0.5))}, seed=seed)
        assert checked(config, "--as-of", day)["status"] == "suspect"


def test_an_old_hole_is_a_note(desk):
    found = checked(desk({"A": halt(200, 1)}))
    assert (found["status"], found["findings"][0]["code"]) == ("ok", "hole")


def crash(own, others=0.88):
    falls = [own, *[others] * 5]
    return {f"S{i}": scaled((-1, fall), seed=i + 1) for i, fall in enumerate(falls)}


def test_a_crash_is_borne_out_by_the_rest_of_the_source_in_every_way_in(desk):
    assert checked(desk(crash(0.67, 1)))["status"] == "suspect"
    assert checked(desk(crash(0.5)))["status"] == "suspect"  # a split on the day of a crash
    config = desk(crash(0.67), risk={}, backtest={"window": 300, "days": 10})
    run = volfit.run(config)
    with volfit.open_store(config) as store:
        again = replay(run, stored_data(store, run), settings_of(run)).series["S0"]
    assert again.findings == run.series[0].findings
    assert "bear it out" in again.findings[0].message and again.status != "suspect"
    file = config.with_name("prices.csv"), "--kind", "price", "--dist", "t"
    answers = [
        checked(config, "--column", "S0"),
        checked(*file),
        command("fit", config, "--column", "S0"),
        command("backtest", config)["series"][0]["run"],
    ]
    assert {(a["status"], a["reason"]) for a in answers} == {(again.status, again.reason)}


def test_the_stated_shares_of_real_stocks_need_action(reference_data):
    path = reference_data / "large" / "us_stocks_468_logret.csv.gz"
    flags = "--kind", "log_return", "--units", "percent", "--as-of", date(2020, 3, 24)
    statuses = [series["status"] for series in command("check", path, *flags)["series"]]
    assert sum(status not in ("ok", "warning") for status in statuses) <= 0.03 * 468


@pytest.mark.parametrize(
    ("name", "age"), [("HD", 0), ("APH", 1), ("EXPD", 3), ("UNP", 30), ("EXPD", 1000)]
)
def test_a_tick_of_a_tenth_that_moves_a_figure_needs_action(desk, real_prices, name, age):
    series = real_prices[name].copy()
    series.iloc[-1 - age] *= 1.1
    found = checked(desk({name: series}, model={"vol": "gjr", "dist": "t"}))
    assert found["status"] == "suspect" and str(series.index[-1 - age]) in found["reason"]


def test_an_old_round_trip_that_may_be_real_and_does_little_needs_no_action(desk, real_prices):
    found = checked(desk({"EIX": real_prices["EIX"]}, model={"vol": "gjr", "dist": "t"}))
    assert found["status"] == "ok"


def test_an_old_error_that_does_little_is_a_note(desk):
    days = pd.bdate_range(end=DATES[-1], periods=2500)
    moves = 0.01 * np.random.default_rng(0).choice([-1, 1], 2500)
    moves[500:502] = 0.04, -0.04
    close = pd.Series(np.exp(moves.cumsum()), days)
    bars = {"High": close * 1.004, "Low": close * 0.996, "Close": close}
    bars["High"].iloc[500], bars["Low"].iloc[500] = close.iloc[499] * np.array([1.004, 0.996])
    found = checked(desk(bars))
    assert ("bad_tick", "ok") in [(f["code"], f["status"]) for f in found["findings"]]


def test_adjusted_does_not_hide_a_break(reference_data):
    path = reference_data / "panels" / "ftse100_prices.csv"
    flags = "--kind", "price", "--column", "BARC.L", "--adjusted", "--as-of", "2008-01-10"
    found = checked(path, *flags)
    assert found["status"] == "suspect" and "2002-04-29" in found["reason"]
