"""Whether the page says what to do, and what a validation comes to."""

from dataclasses import replace

import numpy as np
import pytest

from tests.report.desks import DEAD_FEEDS, LAST
from tests.report.reading import open_series, rows_of, view_of
from volfit.backtesting import Comparison, Evidence, SeriesBacktest, backtest_var
from volfit.cli.run_summary import summary
from volfit.display import of_value
from volfit.ingest.quality.remedies import leaving_out
from volfit.report import formats, render_backtest, render_series
from volfit.report.actions import Item, actions_of, grouped
from volfit.report.series import plain_view


def test_every_action_is_named_and_the_gravest_come_first(visit, troubled):
    page = visit(troubled.url)
    named = page.locator("#actions .who").all_inner_texts()
    assert named == ["Limit on stocks/arms", "VaR breach", *DEAD_FEEDS, "NEW", "OLD"]
    new = page.locator("#actions li:has(.new) .who").all_inner_texts()
    assert new == ["Limit on stocks/arms", "VaR breach", "NEW"]
    # A stress test with only a warning of its own calls for no action beyond its series'.
    assert [flag.code for flag in troubled.run.portfolio.stress[1].flags] == ["few_changes"]
    assert "NEW" in page.inner_text("#verdict")
    assert all(name in page.inner_text("#portfolio") for name in ("NEW", "OLD", "FEED0"))


def test_a_first_run_tells_old_data_from_recent(troubled):
    assert [item.name for item in actions_of(troubled.run, None) if not item.is_new] == ["OLD"]


def test_one_reason_is_told_once_though_its_commands_differ():
    items = [Item(n, "", "stale", f"Stopped. {leaving_out(n)}") for n in "abcd"]
    assert grouped(items) == [items[0]._replace(others=tuple(items[1:]))]


def test_a_fallback_follows_its_cause_and_has_lines_to_copy(visit, report):
    why = visit(report.as_uri()).locator("#actions li", has_text="NOK").locator(".why")
    assert "Meanwhile the figures come from the best fit that reacts" in why.inner_text()
    why.get_by_text("More on NOK").click()
    text = why.inner_text()
    assert text.index("split") < text.index("Forecasts and risk come from")
    assert "Settle the data first" in text and "likelihood" not in text
    line = why.locator("code", has_text="adjust ")
    line.click()
    copied = why.page.evaluate("String(getSelection())")
    assert copied == f"volfit settle {report.parents[2] / 'desk.yaml'} NOK adjust 2025-12-22 2"


def test_the_largest_jump_is_the_first_worth_a_look(visit, troubled):
    jumps = {r.series: r.var / r.previous.var for r in troubled.run.series if r.previous}
    listed = visit(troubled.url).locator("#alerts .who a").all_inner_texts()
    assert listed[:2] == sorted(jumps, key=jumps.get, reverse=True)[:2]


def test_all_breaches_have_their_figures_and_only_the_side_that_is_held(visit, troubled):
    page = visit(troubled.url)
    page.get_by_role("link", name="All breaches").click()
    rows = rows_of(page, "#all-breaches")
    assert rows["BARC.L"][:2] == ["-9.00%", f"{troubled.results['BARC.L'].previous.var:.2%}"]
    assert rows["NEW"][0] == "-50.0% of value"
    assert troubled.results["SHORT"].scores[0].latest.breach and "SHORT" not in rows
    assert "SHORT: The move" not in summary(troubled.run, {})


def test_a_large_log_figure_is_its_share_of_value(visit, troubled):
    var = troubled.results["NEW"].var
    share, page = f"{1 - np.exp(-var):.1%} of value", visit(troubled.url)
    assert share in " ".join(rows_of(page, "#series")["NEW"])
    assert share in open_series(page, "NEW").locator(".tiles").inner_text()
    assert share in summary(troubled.run, {})
    assert "-50.0% of value" in troubled.results["NEW"].alerts[0].message
    assert "69.31%" not in summary(troubled.run, {}) + page.content()


@pytest.mark.parametrize(
    ("log", "kind", "side", "share"),
    [
        (3.39, "price", "long", "96.6% of value"),
        (np.log(3), "price", "short", "200.0% of value"),
        (800.0, "price", "short", "over 100 times the value"),
        (0.05, "price", "long", ""),
        (3.39, "level", "fall", ""),
        (np.nan, "price", "long", ""),
    ],
)
def test_shares_of_value(log, kind, side, share):
    assert of_value(log, kind, side) == share


def test_a_fallbacks_bold_parameters_are_those_in_use(visit, report, results):
    view = view_of(visit(f"{report.as_uri()}#series=NOK"), "NOK")
    bold = [float(text) for text in view.locator("td > b").all_inner_texts()]
    assert bold == pytest.approx(list(results["NOK"].fallback.params.values()), rel=1e-3, abs=1e-10)
    assert "set aside" in view.inner_text()


def test_a_weight_on_its_bound_is_zero(store, run, results):
    usd = results["USD"]
    estimate = replace(usd.estimate, params=usd.estimate.params | {"alpha": -3.042e-25})
    view = render_series(store, replace(run, series=(replace(usd, estimate=estimate),)), "USD")
    assert "<b>0</b>" in view and "e-25" not in view
    assert formats.parameter(3.042e-14, "omega") == "3.042e-14"


def test_a_blend_shows_its_members(visit, run, results, tmp_path):
    usd, weights = results["USD"], {"tarch_weight": 2 / 3, "gjr_weight": 0.0, "trend_weight": 1 / 3}
    estimate = replace(usd.estimate, model={"vol": "auto"}, params=weights)
    view = plain_view(run, replace(usd, estimate=estimate))
    (path := tmp_path / "view.html").write_text(f"<meta charset=utf-8>{view}", "utf-8")
    rows = rows_of(visit(path.as_uri()), "#blend")
    assert {name: row[1] for name, row in rows.items()} == {
        "tarch": "67%",
        "gjr": "0%",
        "trend": "33%",
    }
    assert rows["gjr"][0].startswith("Left out")


def test_a_quote_that_has_stopped_moving_is_a_gap_too(store, run):
    first, last = (np.datetime64(day).astype(int) for day in ("2025-12-10", LAST))
    assert render_series(store, run, "SEK").count(f'"gap":[{first},{last}]') == 2


def test_the_tails_are_among_the_diagnostics(store, run):
    view = render_series(store, run, "USD")
    assert "<th>Kurtosis" in view and "<th>Tail index" in view


def test_a_validation_concludes_and_shows_every_model(visit, tmp_path):
    pnl = np.random.default_rng(1).standard_normal(1000)
    models = {"right": 2.326, "too low": 1.5}
    tested = [replace(backtest_var(pnl, np.full(1000, x)), label=n) for n, x in models.items()]
    series = SeriesBacktest.of("book", "pnl", (), [Comparison.of(tested)])
    assert series.status == "ok"
    (path := tmp_path / "report.html").write_text(
        render_backtest(Evidence("theirs", None, 0.99, 0.975, (series,))), "utf-8"
    )
    page = visit(path.as_uri())
    assert page.get_attribute("#actions", "class") == "verdict heed"
    assert "1 other is rejected" in page.inner_text("#actions h2")
    for part in "right is better on 1 series, worse on 0", "Passes on 1 of 1", "Rejected on book":
        assert part in page.inner_text("#conclusion")
    assert rows_of(page, "#series")["book"][1] == "right"
    view = open_series(page, "book")
    assert view.locator("canvas").count() == view.locator("table.worded").count() == 2
    for days, var in zip(view.locator(".breach-days").all(), models.values(), strict=True):
        expected = tested[0].forecasts.index[pnl < -var]
        assert days.locator("b").all_inner_texts() == [f"day {day}" for day in expected]
