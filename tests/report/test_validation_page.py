"""The validation report claims no more than its tests show, and a PD keeps its interval."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import volfit
from tests.report.reading import open_series, rows_of
from volfit.backtesting import Comparison, Evidence, SeriesBacktest, backtest_var
from volfit.cli.backtest_summary import summary
from volfit.report import render_backtest


@pytest.fixture
def shown(tmp_path):
    def shown(evidence):
        (path := tmp_path / "report.html").write_text(render_backtest(evidence), "utf-8")
        return path.as_uri()

    return shown


def contest(name, seed, own, rival, days=1000):
    pnl = np.random.default_rng(seed).standard_normal(days)
    var = {"own": own, "rival": rival}
    tested = [replace(backtest_var(pnl, np.full(days, x)), label=n) for n, x in var.items()]
    return SeriesBacktest.of(name, "pnl", (), [Comparison.of(tested)])


@pytest.fixture(scope="module")
def rivals():
    right = 2.326
    pairs = {"A": (right, 5), "B": (right, 5), "C": (5, right), "D": (right, right + 0.01)}
    series = tuple(contest(name, 1, *pair) for name, pair in pairs.items())
    return Evidence("theirs", None, 0.99, 0.975, series)


@pytest.fixture(scope="module")
def with_books(nested):
    return volfit.validate(nested.config, series=["O1", "O2", "portfolio"])


def test_each_rival_is_counted_better_worse_or_no_different(look, read, shown, rivals):
    page = look(shown(rivals))
    sentence = "better on 2 series, worse on 1 and no different on 1"
    assert sentence in (text := read(page)) and "does best" not in text
    assert rows_of(page, "#rivals")["rival"][1:5] == ["2", "1", "1", "C"]
    assert sentence in " ".join(summary(rivals).split())


def test_kupiecs_passes_are_one_count(visit, shown):
    # Some have a p-value under 0.05, which among all their tests is within chance.
    series = tuple(contest(f"S{seed}", seed, 2.15, 5) for seed in range(12))
    tests = pd.DataFrame([one.comparisons["long"].main.tests.loc["kupiec"] for one in series])
    passes, alone = (tests["verdict"] == "pass").sum(), (tests["p_value"] < 0.05).sum()
    assert passes != 12 - alone
    page = visit(shown(Evidence("theirs", None, 0.99, 0.975, series)))
    assert f"{passes} of 12" in rows_of(page, "#models")["own"]
    verdicts, by_itself = rows_of(page, "#tests")["Kupiec coverage"]
    assert f"{passes} pass" in verdicts and by_itself == str(alone)


def test_one_expected_breach_is_no_pass(visit, shown):
    series = (contest("A", 0, 2.326, 2.4, days=100),)
    assert series[0].status == "ok"
    page = visit(shown(Evidence("theirs", None, 0.99, 0.975, series)))
    assert "too few days to tell" in page.inner_text("#actions h2")
    assert "no more than 1.0 breaches" in page.inner_text("#weakness")
    assert page.locator(".clear, #conclusion .pass").count() == 0


def test_books_stand_apart_with_a_challenger(look, read, shown, with_books):
    page = look(shown(with_books))
    assert "P&L of the portfolio and its books is hypothetical" in read(page)
    assert set(with_books.pooled["series"]) == {2}
    assert "of 2 series" in page.inner_text("#conclusion")
    assert rows_of(page, "#books")["portfolio"][4] == "historical simulation"
    open_series(page, "portfolio")
    assert "Diebold-Mariano" in read(page)


def test_the_challenger_is_the_portfolio_under_ewma(tmp_path, rates):
    (prices := rates.loc["2018":"2020", ["USD", "GBP"]]).to_csv(tmp_path / "prices.csv")
    (config := tmp_path / "desk.yaml").write_text(
        "{name: d, output: out, data: {path: prices.csv, kind: price}, "
        "positions: {USD: 1e6, GBP: 1e6}, backtest: {window: 500, days: 50}}"
    )
    (book,) = volfit.validate(config, series=["portfolio"]).series
    own, rival = book.comparisons["long"].backtests.values()
    returns, held = np.log(prices).diff().dropna(), {"USD": 1e6, "GBP": 1e6}
    ewma = volfit.backtest_portfolio(returns, held, vol="ewma", mean="zero", window=500, days=50)
    assert rival.forecasts["var"].to_numpy() == pytest.approx(ewma.forecasts["var"].to_numpy())
    assert not np.allclose(own.forecasts["var"], rival.forecasts["var"])


def test_a_series_without_a_chart_keeps_all_its_breach_dates(visit, shown, monkeypatch):
    monkeypatch.setattr("volfit.report.backtest.MOST_CHARTED", 0)
    series = contest("A", 1, 1.0, 2.326).without_forecasts()
    evidence = Evidence("theirs", None, 0.99, 0.975, (series,))
    (days,) = np.nonzero(np.random.default_rng(1).standard_normal(1000) < -1)
    view = open_series(visit(shown(evidence)), "A")
    listed = view.locator(".breach-days").first.locator("b").all_inner_texts()
    first = int(listed[0].split()[1]) - days[0]  # days may count from 0 or from 1
    assert len(days) > 100 and first in (0, 1) and listed == [f"day {d + first}" for d in days]
    assert len(evidence.to_dict()["series"][0]["backtests"][0]["breach_dates"]) == len(days)


def test_each_pd_has_its_interval_and_each_grade_its_curve(look, read, report, run):
    page = look(report.as_uri())
    text = read(page)
    for number, job in enumerate(run.default_rates[:2], 1):
        groups, section = job.result["groups"], page.locator(f"#default-rates-{number}")
        for one in groups[-1]["pd"]:
            assert f"{one['pd']:.2%} {one['low']:.2%} to {one['high']:.2%}" in text
        first = section.locator("tbody td").first.bounding_box()
        assert first["x"] + first["width"] <= page.viewport_size["width"]
        assert section.locator(".curve").count() == len(groups)
        for group, curve in zip(groups, job.result["group_curves"], strict=True):
            year = group["pd"][0]
            drawn = np.interp(year["years"], curve["years"], curve["pd"])
            assert drawn == pytest.approx(year["pd"], rel=0.02)
