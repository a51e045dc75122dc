"""A morning from the page, on a desk, on a phone and on paper, and from the terminal."""

import shlex
from dataclasses import replace

import pytest
from typer.testing import CliRunner

import volfit
from tests.api.serving import serving
from tests.report.desks import BEFORE, LAST, MARKUP, write_nested_desk
from tests.report.reading import names, rows_of, view_of
from volfit.cli.main import app
from volfit.cli.run_summary import summary
from volfit.report import render_book
from volfit.report.page import book_link
from volfit.store.rows import book_of


def amount(text):
    return float(text.replace(",", ""))


def typed(command):
    return CliRunner().invoke(app, shlex.split(command)[1:], catch_exceptions=False)


def test_the_first_screen_leads_with_the_breaches(look, read, nested):
    page, whole = look(nested.url), nested.run.portfolio
    (used,) = (use.used for use in whole.limits if use.book == "value/oil")
    text = read(page)
    order = "4 items need action", f"{used:.1%} of its limit", "past the total VaR", "T2", "B2"
    places = [text.index(part) for part in (*order, "sector=banks at 92%", f"{whole.var:,.0f}")]
    assert places == sorted(places)
    total = page.locator("#portfolio .main").bounding_box()
    assert total["y"] + total["height"] < 800
    assert "Portfolio" not in page.locator("#actions .who").all_inner_texts()


def test_a_lasting_breach_is_named_every_day(visit, tmp_path):
    config = write_nested_desk(tmp_path)
    config.write_text(config.read_text().replace("140000.0", "1000.0"))
    volfit.run(config, BEFORE, since="2025-12-29")
    page = visit((tmp_path / "out" / BEFORE / "report.html").as_uri())
    first = page.locator("#verdict li").first.inner_text()
    assert "Limit on value/oil" in first and "over since 2025-12-29" in first


def test_the_terminal_has_the_same_order_in_short_lines(nested):
    lines = summary(nested.run, {}, "desk.yaml").splitlines()
    assert f"{nested.run.portfolio.var:,.0f}" in lines[1] and lines[2] == "4 items need action."
    starts = (
        "  limit on value/oil",
        "  VaR breach",
        "  T2 (stale)",
        "  B2 (suspect)",
        "book",
        "series",
    )
    places = [next(i for i, line in enumerate(lines) if line.startswith(s)) for s in starts]
    assert places == sorted(places)
    assert max(len(line) for line in lines if "  volfit " not in line) <= 120
    assert "      volfit settle desk.yaml B2 adjust 2025-11-20 2" in lines


def test_the_summary_has_the_books_and_where_the_risk_lies(look, read, nested):
    page, whole = look(nested.url), nested.run.portfolio
    text = read(page)
    for part in "Risk by sector", "Risk by factor", "Events due", "2026-01-05", "Positions read":
        assert part in text
    for split in whole.breakdown.splits:
        assert f"{split.var:,.0f}" in text
    assert "stale" in rows_of(page, "#books")["growth"][0]
    stale = page.locator("#books tr", has_text="growth").locator(".stale").bounding_box()
    assert stale["x"] + stale["width"] < page.viewport_size["width"]
    last = page.locator("#books thead th").last
    last.scroll_into_view_if_needed()
    assert last.bounding_box()["x"] < page.viewport_size["width"]


def test_a_trade_that_nets_out_is_among_the_contributors(visit, nested):
    rows = visit(nested.url).locator("#contributions tbody tr").all_inner_texts()
    assert "value/oil" in rows[0] + rows[1] and "+4,000,000" in rows[0] + rows[1]


def test_stress_tests_are_by_loss_with_their_shocks_and_parts(look, read, nested):
    page, (dip, oil) = look(nested.url), nested.run.portfolio.stress
    text = read(page)
    assert oil.loss > dip.loss and text.index("O1, O2, O3 -30%") < text.index("O1 -5%")
    for place, test in enumerate((oil, dip)):
        for by in "book", "series":
            parts = page.locator(f"#stress .by-{by}").nth(place)
            amounts = [*map(amount, parts.locator("small").all_inner_texts())]
            assert sum(amounts) == pytest.approx(test.loss, abs=4)
            assert sum(amounts[: parts.locator("a").count()]) > 0.79 * test.loss


def test_a_book_opens_with_what_the_total_has(look, read, nested):
    page, book = look(nested.url), book_of(nested.run, "value/oil")
    page.locator("#verdict").get_by_role("link", name="Limit on value/oil").click()
    assert view_of(page, "value/oil").locator("canvas").count() == 1
    text, (breach,) = read(page), (day for day in book.outcomes if day.breach)
    for figure in book.var, book.var - 1.4e5, -breach.realised, breach.var, book.change.trades:
        assert f"{figure:,.0f}" in text
    assert "would bring it within" in text and "T1 NEW" in text


@pytest.mark.parametrize("name", ["value", "value/oil", "hedges"])
def test_a_books_figures_are_those_of_diff_and_of_python(visit, nested, name):
    view_of(page := visit(nested.url + book_link(name)), name)
    split = volfit.diff(nested.config, BEFORE, LAST).books.loc[name]
    market = split[["new_data", "restated_data", "events"]].sum()
    expected = [split["var_a"], market, split["refit"], split["trades"], split["var_b"]]
    shown = [amount(cells[0]) for cells in rows_of(page, "#book-change").values()]
    assert shown == pytest.approx(expected, abs=0.51)
    parts = volfit.open_portfolio(nested.config).book(name).risk().contributions["var"]
    *rows, (_, total) = rows_of(page, "#book-positions").items()
    assert sorted(amount(cells[0]) for _, cells in rows) == pytest.approx(sorted(parts), abs=0.51)
    assert amount(total[2]) == pytest.approx(split["change"], abs=0.51)


def test_each_cut_brings_the_book_within_and_no_smaller_one_does(visit, nested):
    view_of(page := visit(nested.url + book_link("value/oil")), "value/oil")
    (excess,) = nested.run.portfolio.excesses
    commands = page.locator(".cuts .command").all_inner_texts()
    assert len(commands) == len(excess.cuts) and excess.cuts[0].series == "T1"
    for command, cut in zip(commands, excess.cuts, strict=True):
        assert typed(command).exit_code == 0
        smaller = {cut.series: cut.amount * (1 - 0.01 / cut.share)}
        assert volfit.what_if(nested.config, smaller, book=cut.book).needs_action


def test_books_and_tags_are_found_and_a_series_names_its_books(look, read, nested):
    page = look(nested.url)
    page.fill("#search", "banks")
    assert sorted(names(page)) == ["B1", "B2"]
    assert page.locator("#groups a").all_inner_texts() == ["value/banks", "sector=banks"]
    page.fill("#search", "sector=banks")
    page.press("#search", "Enter")
    view_of(page, "sector=banks")
    assert "91.8% of 1,100,000 gross exposure" in read(page)
    page.goto(f"{nested.url}#series=T1")
    held = view_of(page, "T1").locator("#held a")
    assert set(held.all_inner_texts()) == {"growth", "value/oil", "hedges", f"sector={MARKUP}"}
    read(page)
    held.last.click()
    assert view_of(page, f"sector={MARKUP}").locator("#book-positions tbody tr").count() == 5
    assert page.locator("img").count() == 0


def test_a_book_without_figures_still_lists_its_positions(nested):
    failed = replace(book_of(nested.run, "growth"), figures=(), status="failed", change=None)
    run = replace(nested.run, portfolio=replace(nested.run.portfolio, books=(failed,)))
    with volfit.open_store(nested.config) as store:
        view = render_book(store, run, "growth")
    assert "T2" in view and "1,000,000" in view and "nan" not in view and "None" not in view


@pytest.fixture(scope="module")
def signed(tmp_path_factory, browser):
    """A morning that was cleared with the page's own commands, as a running server showed them."""
    config = write_nested_desk(tmp_path_factory.mktemp("signed"))
    volfit.run(config, since=BEFORE)
    with serving(config) as address, browser.new_page() as page:
        for words in ("frozen", "B2 adjust 2025"), ("--approve",):
            page.goto(address)
            for word in words:
                command = page.locator("#actions .command", has_text=word).first.inner_text()
                assert typed(f"{command} --by risk --note {shlex.quote(MARKUP)}").exit_code == 0
            status = typed(f"volfit run {config}").exit_code
        assert status == 0
        yield address


def test_the_pages_commands_lead_to_a_signed_clean_run(look, read, signed):
    page = look(signed)
    text = read(page)
    for part in "Nothing needs action", "signed by risk", "until 2026-01-07", "adjust 2025-11-20 2":
        assert part in text
    assert "Limit on value/oil" in page.inner_text("#verdict")
    assert page.inner_text("#signed").count(MARKUP) == 1 and page.locator("img").count() == 0
    page.locator("#books").get_by_role("link", name="Total").click()
    assert MARKUP in view_of(page, "Total").locator("#book-breaches").inner_text()
    read(page)
