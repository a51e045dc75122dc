"""A calendar in a run, its store, its report and the other ways in."""

import json

import numpy as np
import pandas as pd
import pytest

import volfit
from tests.forecasting.days.reporting import DAYS, market_of
from volfit.api.fitting import FitRequest, answer

TODAY, YESTERDAY = str(DAYS[-1].date()), str(DAYS[-2].date())
KEYS = {"events": "events.csv", "risk": {"horizons": [1, 10]}, "positions": {"S0": 1e6, "S1": -1e6}}


@pytest.fixture
def market(desk):
    """S0 reports tomorrow, S1 in a week, and S2's calendar has run out."""
    returns, dates = market_of(3)
    returns["S1"], later = (
        own["S1"] if i == 0 else own for i, own in enumerate(market_of(3, lead=6))
    )
    dates = pd.concat([dates.query("series == 'S0'"), later.query("series == 'S1'"), dates[-40:-1]])
    desk.save(np.exp(returns.cumsum()))
    dates.to_csv(desk.folder / "events.csv", index=False)
    desk.configure(**KEYS)
    return returns[1:], dates


@pytest.mark.parametrize("vol", ["garch", "auto"])
def test_a_run_has_pythons_figures_and_stores_the_calendar(with_report, desk, market, vol):
    (returns, dates), model = market, {"vol": vol, "window": 1500}
    desk.configure(**KEYS, model=model, covariance={})
    run = desk.run()
    first, second, third = run.series
    fit = volfit.fit(returns["S0"], events=dates, **model)
    assert first.var == pytest.approx(fit.risk().var, rel=1e-4)
    book = volfit.portfolio(returns, KEYS["positions"], events=dates, **model)
    assert run.portfolio.var == pytest.approx(book.risk().var, rel=1e-4)

    (due,), (later,) = first.events, second.events
    assert (due.horizon, later.horizon) == (1, 10) and later.var_amount_added > 10_000
    assert due.var_added == pytest.approx(first.var * (1 - 1 / first.day_scale), rel=0.1)
    assert (first.status, second.status, third.status) == ("ok", "ok", "warning")
    assert "Add the coming dates" in third.reason
    page = (desk.output / TODAY / "report.html").read_text()
    assert "Events due" in page and f"{due.var_amount_added:,.0f}" in page
    assert f"S1: earnings on {later.next} adds" in desk.command("run").stdout

    (desk.folder / "events.csv").unlink()
    assert volfit.reproduce(desk.config)
    assert volfit.open_portfolio(desk.config).risk().var == pytest.approx(run.portfolio.var)


def test_diff_names_an_event_that_is_due_and_a_date_that_moved(desk, market):
    desk.run(YESTERDAY)
    run = desk.run()
    assert not run.series[0].alerts
    found = volfit.diff(desk.config, YESTERDAY, TODAY)
    for row in found.table.loc["S0"], found.portfolio:
        assert row["events"] == pytest.approx(row["change"], rel=0.05)
    volfit.pin(desk.config, pin := desk.folder / "pin.yaml")

    dates = market[1].copy()
    dates.loc[dates["date"] == "2024-07-01", "date"] += pd.Timedelta(days=21)
    dates.to_csv(desk.folder / "events.csv", index=False)
    assert desk.run().revision == 2
    moved = volfit.diff(desk.config, f"{TODAY}.1", f"{TODAY}.2").table
    assert moved.at["S0", "events"] == pytest.approx(moved.at["S0", "change"])
    assert moved.at["S0", "change"] < -0.05 and moved.at["S1", "change"] == 0
    assert {move.causes for move in volfit.verify(pin).moves} == {("data",)}


@pytest.mark.parametrize("text", [None, "date,series\n2024-07-01,S0 US Equity\n"])
def test_a_calendar_that_cannot_be_used_needs_action(desk, market, text):
    path = desk.folder / "events.csv"
    path.write_text(text) if text else path.unlink()
    run = desk.run()
    ((name, _, reason),) = [one for one in run.actions if one[1] == "failed"]
    assert name == "events (unread)" and "no figure allows for an event" in reason
    assert run.portfolio.var > 0


def test_an_event_bears_out_a_large_move(desk, market):
    returns, dates = market
    returns.iloc[-1, 0] = -0.14
    desk.save(np.exp(returns.cumsum()))
    assert desk.results()["S0"].status == "suspect"
    today = pd.DataFrame({"date": [DAYS[-1]], "series": "S0", "time": "pre"})
    pd.concat([dates, today]).to_csv(desk.folder / "events.csv", index=False)
    result = desk.results()["S0"]
    assert result.status == "ok", result.reason
    assert "the calendar has an event" in result.findings[0].message


def test_the_command_http_and_a_configs_backtest_take_it(desk, market, capsys):
    returns, dates = market
    expected = volfit.fit(returns["S0"], events=dates).risk().var
    own = dates.query("series == 'S0'")
    events = [{"date": day.date(), "time": "pre"} for day in own["date"]]
    posted = {"returns": returns["S0"].tolist(), "dates": list(returns.index.date)}
    assert answer(FitRequest(**posted, events=events)).risk.var == pytest.approx(expected)

    from volfit.cli.main import app

    arguments = [f"{desk.folder}/prices.csv", "--kind", "price", "--column", "S0", "--json"]
    app(["fit", *arguments, "--events", f"{desk.folder}/events.csv"], standalone_mode=False)
    assert json.loads(capsys.readouterr().out)["var"] == pytest.approx(expected, rel=1e-4)

    (found,) = volfit.validate(desk.config, series=["S0"], days=100).series
    forecasts = found.comparisons["long"].main.forecasts
    assert forecasts["var"].idxmax() in own["date"].tolist()
