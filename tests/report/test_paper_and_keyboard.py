"""The page on paper, in a mail preview, by keyboard, in Firefox, and from the server."""

import shutil
import subprocess

import httpx
import numpy as np
import pytest
from matplotlib.image import imread

from tests.api.serving import serving
from tests.report.desks import BEFORE, LAST, LONG, prices, write_desk
from tests.report.reading import names, printed, squeezed, view_of
from volfit import pipeline
from volfit.ingest.quality.remedies import without_remedies

# Each label that a chart draws: its text, and the room between its end and the canvas's edge.
LABELS = """window.labels = [];
const fillText = CanvasRenderingContext2D.prototype.fillText;
CanvasRenderingContext2D.prototype.fillText = function (text, x, y) {
  if (this.textAlign == "center")
    labels.push([text, this.canvas.width - x - this.measureText(text).width / 2]);
  fillText.call(this, text, x, y);
};"""
# The share of a canvas's top line that is shaded as a gap.
SHADED = """canvas => canvas.getContext("2d").getImageData(0, 12, canvas.width, 1).data
    .filter((red, i, all) => i % 4 == 0 && red == 0xf6 && all[i + 1] == 0xd5)
    .length / canvas.width"""


@pytest.mark.parametrize("landscape", [False, True])
def test_paper_has_every_column_and_whole_notes_and_names(visit, troubled, landscape):
    text = printed(visit(troubled.url), landscape=landscape)
    summary, table = text.split("Allseries")
    for part in "Why VaR changed", "Books and limits", "Stress tests", "Correlations":
        assert squeezed(part) in summary
    for part in "a year", "10 days", "Position VaR", "3,000,000", f"{LONG}A", f"{LONG}B":
        assert squeezed(part) in table
    for result in troubled.run.series:
        assert squeezed(without_remedies(result.reason)) in table


def test_a_mail_preview_has_the_whole_morning(visit, troubled):
    page = visit(troubled.url, java_script_enabled=False)
    whole = troubled.run.portfolio
    for part, text in {
        "#change": f"{whole.change.trades:+,.0f}",
        "#portfolio figcaption": f"{LAST}, a loss of",
        "#books": "of 50,000 VaR",
        "#correlations": "BARC.L",
        "#series": without_remedies(troubled.results["NEW"].reason),
        "#actions": f"volfit settle {troubled.config} NEW adjust {LAST} 2",
    }.items():
        assert squeezed(text) in squeezed(page.inner_text(part))
    assert not page.is_visible(".chart")


def test_a_reload_keeps_the_search_the_filter_and_the_sort(visit, troubled):
    page = visit(troubled.url)
    page.fill("#search", "feed")
    page.get_by_role("button", name="Needs action").click()
    for _ in range(2):
        page.click("#series thead th >> nth=0")
    before = names(page)
    assert before == [f"FEED{i}" for i in reversed(range(8))]
    page.click("#series tbody a >> nth=0")
    page.reload()
    view_of(page, "FEED7")
    page.keyboard.press("Escape")
    assert (names(page), page.input_value("#search")) == (before, "feed")
    assert "Needs action" in page.inner_text("[aria-pressed=true]")


def test_a_name_typed_in_the_address_opens(visit, troubled):
    page = visit(troubled.url)
    for typed in "EUR/USD", "^FTSE", "50% & more+", "ba.l":
        page.goto(f"{troubled.url}#series={typed}")
        assert view_of(page, typed).locator("canvas").count()


def test_names_come_before_notes_and_enter_opens(visit, troubled):
    page = visit(troubled.url)
    page.fill("#search", "s")
    assert names(page)[:2] == ["SHORT", "EUR/USD"] and "NEW" in names(page)
    page.fill("#search", "ba")
    assert names(page)[:2] == ["BA.L", "BARC.L"]
    page.fill("#search", "barc")
    page.press("#search", "Enter")
    assert view_of(page, "BARC.L").is_visible()


def test_charts_show_a_stale_gap_and_their_last_label_whole(visit, troubled):
    page = visit(f"{troubled.url}#series=FEED0")
    view = view_of(page, "FEED0")
    assert view.locator(".legend .gap").count() == 2
    for canvas in view.locator("canvas").all()[:2]:
        assert 0.05 < canvas.evaluate(SHADED) < 0.09  # 20 days of 270
    page.evaluate(f"() => {{ {LABELS} }}")
    for width in 375, 688, 1000:
        page.set_viewport_size({"width": width, "height": 700})
        page.wait_for_timeout(100)
    assert min(room for _, room in page.evaluate("labels")) >= 0


def test_firefox_opens_a_series_and_draws_its_charts(report, tmp_path):
    if not (firefox := shutil.which("firefox-esr")):
        pytest.skip("needs firefox-esr on the PATH")
    (tmp_path / "user.js").write_text('user_pref("network.dns.disabled", true);')
    shot, url = tmp_path / "shot.png", f"{report.as_uri()}#series=JPY"
    options = ["--headless", "--offline", "--profile", tmp_path, "--window-size=1280,1000"]
    subprocess.run([firefox, *options, "--screenshot", shot, url], check=True, timeout=180)
    pixels = np.round(255 * imread(shot)[..., :3])
    assert (pixels == (0x9A, 0x5B, 0x00)).all(axis=-1).sum() > 50  # the forecast's line alone


def test_the_server_keeps_up_with_later_runs_and_corrections(visit, tmp_path):
    frame = prices()[["USD"]]
    pipeline.run(config := write_desk(tmp_path, frame), as_of=BEFORE)
    with serving(config) as address:
        page = visit(address)
        assert BEFORE in page.inner_text("h1")
        pipeline.run(config)
        page.click("#series tbody a")
        assert f"to {BEFORE}" in view_of(page, "USD").inner_text()  # it keeps to its own run
        page.reload()
        assert LAST in page.inner_text("h1")

        page.goto(f"{address}/runs/{LAST}.1/")
        assert page.get_attribute("#actions", "class") == "verdict clear"
        frame.iloc[-1] *= 1.001
        pipeline.run(write_desk(tmp_path, frame))
        page.reload()
        assert "Revision 2 corrected this run" in page.inner_text("#superseded")
        assert page.locator(".clear").count() == 0
        page.get_by_role("link", name="Open the correction").click()
        assert f"Run {LAST}.2" in page.inner_text(".masthead")
        assert page.locator("#superseded").count() == 0
        page.goto(f"{address}/runs/{BEFORE}/")
        assert LAST in page.inner_text("#earlier")

        with httpx.Client(base_url=address, trust_env=False) as client:
            as_page = client.get("/nowhere", headers={"accept": "text/html"})
            assert as_page.status_code == 404 and '<a href="/">Latest</a>' in as_page.text
            assert "nothing at this address" in client.get("/nowhere").json()["detail"]
