"""The portfolio's part of the page, against `volfit diff`, the records and plain numpy."""

import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import volfit
from tests.conftest import ROOT
from tests.report.desks import BEFORE, LAST, write_troubled_desk
from tests.report.reading import charts_in, fits_window, rows_of
from volfit import pipeline
from volfit.pipeline import changes
from volfit.report import render_served_run


def amount(text):
    return float(text.replace(",", ""))


def test_the_change_is_split_as_diff_splits_it(visit, troubled):
    split = volfit.diff(troubled.config, BEFORE, LAST).portfolio
    page = visit(troubled.url)
    shown = {title: amount(cells[0]) for title, cells in rows_of(page, "#change").items()}
    assert shown == pytest.approx(
        {
            f"VaR on {BEFORE}": split["var_a"],
            "Market moves": split["new_data"] + split["restated_data"],
            "Refit": split["refit"],
            "Trades": split["trades"],
            "VaR now": split["var_b"],
        },
        abs=0.51,
    )
    assert min(shown["Market moves"], shown["Trades"]) > 10_000
    assert f"from {split['var_a']:,.0f}" in page.inner_text("#portfolio .main")


def test_the_refit_is_split_as_diff_splits_it(config, run):
    split, change = volfit.diff(config, BEFORE, LAST).portfolio, run.portfolio.change
    assert (change.market, change.refit) == pytest.approx((split["new_data"], split["refit"]))
    assert change.refit and change.trades == 0


def test_a_very_large_portfolio_has_only_its_trades_apart(troubled, monkeypatch, tmp_path):
    monkeypatch.setattr(changes, "MOST_CARRIED", 1)
    config = write_troubled_desk(tmp_path)
    change = pipeline.run(config, since=BEFORE).portfolio.change
    assert change.market is None
    assert change.trades == pytest.approx(troubled.run.portfolio.change.trades)
    assert "Market moves and refit" in (tmp_path / "out" / LAST / "report.html").read_text("utf-8")


def test_pnl_is_drawn_against_the_published_var(visit, troubled):
    with pipeline.open_store(troubled.config) as store:
        history = store.portfolio_history()
        traces = charts_in(render_served_run(store, troubled.run))["P&L"]
    prices = pd.read_csv(troubled.config.parent / "prices.csv", index_col=0).ffill()
    held = pd.Series({"BARC.L": 2e6, "BA.L": 1e6, "SHORT": -1e6, "NEW": 1e4, "OLD": 1e4})
    pnl = prices.pct_change()[held.index].tail(2) @ held  # without the last day's trade
    assert traces["P&L"][0].to_numpy() == pytest.approx(pnl.to_numpy(), rel=1e-5)
    assert -traces["VaR as published"][0].to_numpy() == pytest.approx(history["var"][:2], rel=1e-6)
    breached = pnl.index[-pnl.to_numpy() > history["var"][:2].to_numpy()]
    assert list(traces["Breach"][0].dropna().index) == list(pd.to_datetime(breached))
    page = visit(troubled.url)
    assert f"{LAST}, a loss of {-pnl[LAST]:,.0f}" in page.inner_text("#portfolio figcaption")
    assert page.locator("#portfolio canvas").count() == 1


def test_books_contributors_stress_and_margin(visit, troubled):
    page, whole = visit(troubled.url), troubled.run.portfolio
    books = rows_of(page, "#books")
    assert list(books) == ["Total", *(book.book for book in whole.books)]
    (arms,) = (book for book in whole.books if book.book == "stocks/arms")
    assert books["stocks/arms"][1] == f"{arms.var:,.0f}"
    assert f"{arms.var / 5e4:,.1%} of 50,000 VaR breach" in books["stocks/arms"][3]

    *parts, total = rows_of(page, "#contributions").items()
    assert parts[0][0] == "BA.L" or parts[1][0] == "BA.L"
    assert dict(parts)["BA.L"][3:6] == ["stocks/arms", "3,000,000", "+2,000,000"]
    for column, expected in (0, whole.var), (2, whole.var - whole.previous_var):
        assert sum(amount(cells[column]) for _, cells in parts) == pytest.approx(expected, abs=4)
        assert amount(total[1][column]) == pytest.approx(expected, abs=0.51)

    crash, spring = whole.stress
    for figure in crash.loss, spring.var, spring.es:
        assert f"{figure:,.0f}" in page.inner_text("#stress")
    assert rows_of(page, "#margin")["buffer, in use"][-1] == f"{whole.margin.margin:,.0f}"
    page.set_viewport_size({"width": 375, "height": 700})
    assert fits_window(page)


def test_correlations_are_those_of_the_residuals(visit, troubled):
    prices = pd.read_csv(troubled.config.parent / "prices.csv", index_col=0, parse_dates=True)
    (first, above), (second, below), *_ = rows_of(visit(troubled.url), "#correlations").items()
    returns = np.log(prices[[first[2:], second[2:]]]).diff().dropna()
    z = np.array([volfit.fit(returns[name], vol="ewma").std_residuals for name in returns])
    assert float(below[0]) == round(100 * np.corrcoef(z)[0, 1])
    assert float(above[1]) == round(100 * np.corrcoef(z[:, -60:])[0, 1])


@pytest.mark.parametrize("kept", [0, 1, 2])
def test_withheld_figures_are_dashes(troubled, kept):
    def withheld(book):
        figures = [
            replace(
                figure,
                var=None,
                es=None,
                share=None,
                contributions=tuple(replace(p, var=None, es=None) for p in figure.contributions),
            )
            for figure in book.figures
        ]
        own = (*book.figures[:1], *figures[1:]) if kept == 2 else tuple(figures) if kept else ()
        return replace(book, figures=own, books=tuple(map(withheld, book.books)))

    run = replace(troubled.run, portfolio=withheld(troubled.run.portfolio))
    with pipeline.open_store(troubled.config) as store:
        page = render_served_run(store, run)
    summary = page[page.index('<main id="summary">') : page.index('id="all-series">')]
    assert "None" not in summary and "nan" not in summary
    assert ("Largest contributors" in summary) == (kept == 2)


def test_cash_has_its_currencys_correlations(tmp_path):
    for folder in ("data", "configs"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    run = volfit.run(tmp_path / "configs" / "books.yaml")
    page = (tmp_path / "out" / "books" / str(run.as_of) / "report.html").read_text()
    assert "NOK in EUR" in page.split('id="correlations"')[1].split("</section>")[0]
