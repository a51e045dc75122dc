"""The pages as a reader meets them, in headless Chromium."""

import re
from dataclasses import replace

import numpy as np
import pytest

from tests.api.serving import serving
from tests.report.desks import BEFORE, MARKUP
from tests.report.reading import fits_window, names, open_series, view_of
from volfit.assessment.records import Inputs
from volfit.report import render_backtest, render_run
from volfit.report.page import link_to
from volfit.store import WritableStore
from volfit.store.inputs import pack
from volfit.validation.backtest import validate

expect = pytest.importorskip("playwright.sync_api").expect

INKED = """canvases => canvases.map(canvas => canvas.getContext("2d")
    .getImageData(0, 0, canvas.width, canvas.height).data
    .some((red, i, all) => i % 4 == 0 && all[i + 3] > 200 && all[i + 2] > red + 100))"""


def test_the_first_screen_says_what_to_do(visit, report, run, results):
    page = visit(report.as_uri())
    assert page.inner_text("#actions h2") == "4 items need action"
    assert page.locator("#actions .who").all_inner_texts() == ["DEAD", "lost", "SEK", "NOK"]
    assert "2-for-1 split" in page.inner_text("#actions")
    jpy, total = results["JPY"], run.portfolio.figures[0]
    breach = ["JPY", "-1.50%", f"{jpy.previous.var:.2%}", f"{0.015 / jpy.previous.var:.1f}"]
    assert page.locator("#breaches tbody tr").first.inner_text().split() == breach
    largest = max(abs(r.var / r.previous.var - 1) for r in run.series if r.previous)
    assert f"{largest:.1%}" in page.locator("#moves tbody tr").first.inner_text()
    assert f"{total.var:,.0f}" in page.inner_text("#portfolio .main")
    assert "0 of 7 checked disagree" in page.inner_text("#crosscheck")
    change = page.locator("#change").bounding_box()
    assert change["y"] + change["height"] < min(800, page.locator("#actions").bounding_box()["y"])


def test_sorting_is_by_value_with_dashes_last(visit, report, run):
    page = visit(report.as_uri())
    ascending = [r.series for r in sorted((r for r in run.series if r.var), key=lambda r: r.var)]
    header = page.get_by_role("button", name="99% VaR 1 day")
    header.click()
    assert names(page) == [*ascending[::-1], "DEAD"]
    header.click()
    assert names(page) == [*ascending, "DEAD"]
    page.get_by_role("button", name="Series", exact=True).click()
    assert names(page) == sorted(result.series for result in run.series)
    page.get_by_role("button", name=re.compile("^Position <i>")).click()
    assert names(page)[:3] == ["USD", MARKUP, "GBP"]


def test_search_and_filters(visit, report):
    page = visit(report.as_uri())
    for words, found in ("jpy", ["JPY"]), ("STALE feed", ["SEK"]), ("<img", [MARKUP]), ("zz", []):
        page.fill("#search", words)
        assert names(page) == found
    assert page.inner_text("#count") == "No series match."
    page.fill("#search", "")
    page.get_by_role("button", name="Needs action").click()
    assert names(page) == ["DEAD", "SEK", "NOK"]


def test_a_series_opens_with_its_evidence(visit, report, results):
    page = visit(report.as_uri())
    view = open_series(page, "JPY")
    text, estimate = view.inner_text(), results["JPY"].estimate
    for part in "VaR, in-sample", "Breach as published", "Q-Q plot", "Nyblom", "Findings", "agrees":
        assert part in text
    beta = view.locator("tr", has_text="beta").locator("td").all_inner_texts()
    arch = results["JPY"].crosscheck.table["beta"]
    ours = [column["beta"] for column in (estimate.params, estimate.std_errors, estimate.start)]
    assert list(map(float, beta)) == pytest.approx([*ours, arch["arch"], arch["se_arch"]], 1e-3)
    assert view.locator("canvas").evaluate_all(INKED) == [True] * (3 + len(estimate.params))

    plot = view.locator(".u-over").first
    size = plot.bounding_box()
    plot.hover(position={"x": size["width"] - 2, "y": 50})
    expect(view.locator(".readout").first).to_contain_text("2025-12-31 · Return -1.5%")
    view.get_by_role("button", name="All").click()
    plot.hover(position={"x": 2, "y": 50})
    expect(view.locator(".readout").first).to_contain_text(str(results["JPY"].first_date))

    page.go_back()
    expect(page.locator("#series")).to_be_visible()


def test_every_series_opens_in_turn_on_a_narrow_window(visit, report):
    page = visit(report.as_uri(), viewport={"width": 375, "height": 700})
    assert fits_window(page)
    first, *others = names(page)
    assert "There are no figures." in open_series(page, first).inner_text()
    for name in others:
        page.keyboard.press("ArrowRight")
        expect(page.locator("#view .name")).to_contain_text(name)
        assert page.locator("#view canvas").count() >= 3
        assert fits_window(page)
    page.keyboard.press("Escape")
    expect(page.locator("#series")).to_be_visible()


def test_markup_shows_as_text(visit, report):
    page = visit(report.as_uri() + link_to(MARKUP))
    assert page.inner_text("#view .name").startswith(MARKUP)
    assert page.title().startswith(f"desk {MARKUP}")
    page.click("#back")
    page.get_by_text("Settings", exact=True).click()
    assert "<b>lost</b>.csv" in page.inner_text("#about pre")
    assert "<i>EUR</i>" in page.inner_text("#portfolio")
    assert page.locator("#default-rates-1 tbody th", has_text=MARKUP).count() == 1
    assert page.locator("img, i:text('EUR'), b:text('lost')").count() == 0
    assert page.evaluate("document.scripts.length") == 2


def test_default_rates_have_intervals_and_the_matrix(visit, report, run):
    page = visit(report.as_uri())
    loans, ratings, _ = (job.result for job in run.default_rates)
    total, shown = loans["total"], page.inner_text("#default-rates-1 .total")
    assert f"{total['rate']:.2%}\t{total['low']:.2%} to {total['high']:.2%}" in shown
    cells = page.locator("#default-rates-2 .matrix td").all_inner_texts()
    matrix = ratings["migration"]["transitions"][0]["matrix"]
    assert np.array(cells, float) == pytest.approx(100 * np.ravel(matrix), abs=0.005)
    assert "Kaplan-Meier" in page.locator("#default-rates-1 .by-age svg").text_content()
    assert "Cannot read" in page.inner_text("#default-rates-3")


def test_it_reads_without_scripts(visit, report, results):
    page = visit(report.as_uri(), java_script_enabled=False)
    assert sorted(names(page)) == sorted(results)
    row = page.locator("#series tr:has(th)", has_text="USD").inner_text()
    assert f"{results['USD'].var:.2%}\t{results['USD'].es:.2%}" in row
    assert page.locator("img").count() == 0


def test_it_prints_within_the_page_and_without_controls(visit, report):
    page = visit(report.as_uri(), viewport={"width": 688, "height": 1000})  # A4, less its margins
    page.emulate_media(media="print")
    assert fits_window(page)
    assert not page.is_visible("#search")
    open_series(page, "USD")
    assert fits_window(page)


def in_books(run, series):
    """The run's portfolio, with each of these series held in one of 50 books."""
    today = run.portfolio.figures[0]
    parts = (
        replace(today.contributions[0], series=one.series, book=f"B{i % 50}")
        for i, one in enumerate(series)
    )
    books = tuple(replace(run.portfolio, book=f"B{i}") for i in range(50))
    figures = (replace(today, contributions=tuple(parts)),)
    return replace(run.portfolio, figures=figures, books=books, change=None)


def test_five_thousand_series_in_fifty_books(visit, store, run, results, tmp_path):
    originals = ["NOK" if i % 250 == 249 else "USD" for i in range(5000)]
    quotes = store.inputs(run).series
    many = tuple(replace(results[name], series=f"S{i}") for i, name in enumerate(originals))
    inputs = Inputs({f"S{i}": quotes[name] for i, name in enumerate(originals)})
    with WritableStore(tmp_path / "volfit.db", run.name) as large:
        entries = large.add_blocks(pack(inputs))
        stored, _ = large.add(replace(run, series=many, portfolio=in_books(run, many)), entries)
        (path := tmp_path / "report.html").write_text(render_run(large, stored), "utf-8")
    assert path.stat().st_size < 20e6

    page = visit(path.as_uri())
    assert page.inner_text("#count") == "Showing 100 of 5,000."
    assert "S249 and 19 more" in page.inner_text("#actions")
    assert page.locator("#books tbody tr").count() == 51
    assert "4,988 others" in page.inner_text("#contributions")
    page.fill("#search", "b49")
    page.press("#search", "Enter")
    assert "USD" in view_of(page, "B49").inner_text()
    page.click("#back")
    page.fill("#search", "")
    page.click("#more")
    assert len(names(page)) == 300
    for name, has_charts in ("S4999", True), ("S4998", False):
        page.fill("#search", name)
        view = open_series(page, name)
        assert bool(view.locator("canvas").count()) == has_charts
        assert ("volfit serve" in view.inner_text()) != has_charts
        page.click("#back")
    assert f"{results['USD'].var:.2%}" in view.text_content()


def test_the_validation_report(visit, config, tmp_path):
    validation = validate(config)
    (path := tmp_path / "report.html").write_text(render_backtest(validation), "utf-8")
    page = visit(path.as_uri())
    assert "DEAD" in page.inner_text("#actions")
    assert validation.method[0] in page.inner_text("#method")
    assert "prices.csv" in page.inner_text("#data")
    assert "EWMA" in page.inner_text("#models")
    assert names(page).count("YIELD") == 2
    view = open_series(page, MARKUP)
    (tested,) = (one.main for name, _, one in validation.comparisons() if name == MARKUP)
    for part in *tested.tests["reading"], "out of sample", "Diebold-Mariano":
        assert part in view.inner_text()
    expect(view.locator("canvas")).to_have_count(2)
    assert page.locator("img").count() == 0
    page.set_viewport_size({"width": 375, "height": 700})
    page.click("#back")
    expect(view).to_be_hidden()  # the page changes on an event that follows the click
    assert fits_window(page)


def test_the_server_shows_any_run_to_a_browser_with_the_token(visit, config, store):
    token = "a long enough secret"
    with serving(config, token) as address:
        page = visit(address, http_credentials={"username": "", "password": token})
        assert page.inner_text("#actions h2") == "4 items need action"
        page.get_by_role("link", name="All runs").click()
        page.get_by_role("link", name=BEFORE).click()
        view = open_series(page, MARKUP)
        assert f"{store.run(BEFORE, [MARKUP]).series[0].var:.2%}" in view.inner_text()
        assert view.locator("canvas").count() > 3
        page.get_by_role("link", name="API").click()
        expect(page.locator("h2", has_text="/api/fit")).to_be_visible()
