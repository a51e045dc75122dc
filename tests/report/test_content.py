"""What the pages say, against the published records and independent figures."""

from dataclasses import replace
from html import unescape

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markupsafe import Markup
from scipy import stats

import volfit
from tests.report.desks import DATA, LAST, prices, write_desk
from tests.report.reading import charts_in
from volfit import pipeline
from volfit.assessment.records import CrosscheckRecord
from volfit.backtesting import Comparison, Evidence, SeriesBacktest, backtest_var
from volfit.report import formats, render_backtest, render_run, render_series, views
from volfit.report.actions import actions_of
from volfit.report.overview import overview_of


def page_of(folder, frame, **keys):
    run = pipeline.run(write_desk(folder, frame, **keys))
    return run, (folder / "out" / str(run.as_of) / "report.html").read_text("utf-8")


@pytest.fixture(scope="module")
def yen():
    return volfit.fit(np.log(prices()["JPY"].rename(pd.Timestamp)).diff().dropna())


def test_the_curves_are_the_fit_and_what_was_published(store, run, results, yen):
    charts = charts_in(render_series(store, run, "JPY"))
    traces = {label: own[0] / 100 for label, own in charts["Log"].items()}
    assert traces["Return"].to_numpy() == pytest.approx(yen.returns.to_numpy(), rel=1e-6)
    edge = yen.params["mu"] + yen.volatility * np.quantile(
        yen.std_residuals, 0.01, method="weibull"
    )
    assert traces["VaR, in-sample"].to_numpy() == pytest.approx(edge.to_numpy(), rel=1e-5)
    assert list(traces["Breach, in-sample"].index) == list(edge.index[yen.returns < edge])

    history = store.history("JPY")
    published = traces["VaR as published"]
    assert list(published.index) == list(history.index[1:])  # each on the day after it was made
    assert -published.to_numpy() == pytest.approx(history["var"][:-1].to_numpy(), rel=1e-6)
    assert list(traces["Breach as published"].index) == [pd.Timestamp(LAST)]
    assert charts["beta"]["beta"][0].to_numpy() == pytest.approx(history["beta"].to_numpy())

    forecast = charts["Daily"]["Forecast"][0]
    assert forecast.index[0].date() == results["JPY"].forecast_date
    assert forecast.iloc[0] == pytest.approx(100 * results["JPY"].volatility)
    points = charts["Q-Q"]["Standardised residual"][0]
    assert points.index[0] == pytest.approx(stats.norm.ppf(1 / (yen.nobs + 1)), abs=1e-5)
    assert points.iloc[0] == pytest.approx(yen.std_residuals.min(), rel=1e-5)


def test_diagnostics_are_those_of_the_estimated_fit(store, run, yen):
    view = unescape(render_series(store, run, "JPY"))
    for row in yen.diagnostics().dropna().itertuples():
        assert f'{formats.p_value(row.p_value)}<td class="reading">{row.reading}' in view


def test_an_old_run_shows_nothing_later(store):
    view = render_series(store, store.run("2025-12-30"), "JPY")
    assert "From 2 runs" in view
    assert charts_in(view)["Log"]["Return"][0].index[-1] == pd.Timestamp("2025-12-30")


def test_a_level_has_both_tails_in_its_own_unit(store, run, results):
    view = render_series(store, run, "YIELD")
    fall, rise = charts_in(view)["Changes,"]["VaR as published"]
    before = store.history("YIELD").iloc[-2]
    assert [-fall.iloc[-1], rise.iloc[-1]] == pytest.approx([before["var"], before["var_rise"]])
    assert f"{results['YIELD'].var:#.3g} units" in view


def test_a_doubtful_move_is_marked_on_the_data(store, run):
    (marked,) = charts_in(render_series(store, run, "NOK"))["Data"]["Named in a finding"]
    assert marked["2025-12-22"] == pytest.approx(prices().loc["2025-12-22", "NOK"])


def test_a_cross_check_that_disagrees_needs_action(run, results):
    disputed = replace(
        results["USD"], crosscheck=CrosscheckRecord("disagrees", "", {}), reason="Why."
    )
    calm = replace(run, series=(results["GBP"], disputed), default_rates=())
    actions = actions_of(calm, None)
    assert [(item.name, item.status, item.text) for item in actions] == [
        ("USD", "disagrees", "Why.")
    ]


def test_a_model_that_arch_lacks_does_not_read_as_agreement(tmp_path):
    _, page = page_of(tmp_path, prices()[["JPY"]], model={"vol": "ngarch"}, crosscheck="all")
    assert "None could be compared" in page and "checked disagree" not in page


def test_a_stale_series_does_not_repeat_an_old_breach(run, results):
    assert overview_of(replace(run, series=(results["JPY"],))).breaches
    assert not overview_of(replace(run, series=(replace(results["JPY"], status="stale"),))).breaches


def test_a_series_that_cannot_be_redrawn_keeps_its_figures(store, run, results):
    usd = results["USD"]
    unreadable = replace(usd, recipe=replace(usd.recipe, rules={"min_returns": 10_000}))
    page = render_run(store, replace(run, series=(unreadable,)))
    assert "Not everything could be drawn" in page
    assert f"<dd>{usd.var:.2%}" in page


def test_views_stop_at_their_budgets_and_keep_the_first(monkeypatch):
    monkeypatch.setattr(views, "CHARTED_BUDGET", 25)
    monkeypatch.setattr(views, "PLAIN_BUDGET", 2)
    charted = ((name, Markup(10 * name)) for name in "abcdef")
    kept = views.views_of({name: name for name in "abcdef"}, charted, Markup)
    assert kept == {"a": 10 * "a", "b": 10 * "b", "c": "c", "d": "d"}


def test_a_first_and_quiet_run_says_so(tmp_path):
    _, page = page_of(tmp_path, prices()[["USD"]], model={"candidates": [{}, {"vol": "ewma"}]})
    for part in "Nothing needs action", "nothing to score", "no earlier figures", "Candidates":
        assert part in page


def test_series_without_dates(tmp_path):
    data = [{"path": str(DATA / "dem2gbp.csv"), "kind": "log_return", "units": "percent"}]
    run, page = page_of(tmp_path, pd.DataFrame(), data=data)
    assert charts_in(page)["Log"]["Return"][0].index[-1] == run.series[0].last_date
    assert f"The figures are for day {run.series[0].forecast_date}." in page


def test_a_weekly_series_says_what_its_day_is(tmp_path):
    fridays = pd.read_csv(DATA / "ecb_rates.csv", index_col=0, parse_dates=True).asfreq("W-FRI")
    _, page = page_of(tmp_path, fridays[["USD"]])
    assert "It has 52 returns a year" in page
    assert "For a weekly or monthly series" in page


def test_a_run_of_default_rates_alone(tmp_path):
    jobs = [{"name": "ratings", "path": str(DATA / "synthetic_ratings.csv")}]
    _, page = page_of(tmp_path, pd.DataFrame(), data=[], default_rates=jobs)
    assert "Transition matrix over 1 year" in page
    assert "All series" not in page


def test_another_systems_var_is_not_shown_as_percent():
    pnl = 1e6 * np.random.default_rng(0).standard_normal(500)
    tested = backtest_var(pnl, np.full(500, 1e6))
    series = SeriesBacktest.of("book", "pnl", (), [Comparison.of([tested])])
    page = render_backtest(Evidence("theirs", None, 0.99, 0.975, (series,)))
    assert "1 series needs action" in page
    assert charts_in(page)["P&L"]["Breach"][0].to_numpy() == pytest.approx(pnl[pnl < -1e6])


@given(st.floats(-1e18, 1e18).filter(lambda value: abs(value) > 1e-30))
def test_a_figure_reads_back_as_itself(value):
    assert float(formats.number(value).replace(",", "")) == pytest.approx(value, rel=5.1e-4, abs=0)
    shown = float(formats.percent(value).replace(",", "").removesuffix("%"))
    assert shown == pytest.approx(100 * value, rel=0.051, abs=0)


@pytest.mark.parametrize("withheld", [None, np.nan, np.inf])
def test_a_withheld_figure_is_a_dash(withheld):
    shown = {formats.measure(withheld, kind) for kind in ("price", "level", "pnl")}
    assert shown | {formats.change(withheld), formats.p_value(withheld)} == {formats.DASH}
