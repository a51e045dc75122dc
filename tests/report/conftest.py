import logging
import re
import shutil
from types import SimpleNamespace

import pytest

from tests.report.desks import LAST, write_full_desk, write_nested_desk, write_troubled_desk
from tests.report.reading import Text, fits_window, printed, squeezed
from volfit import pipeline


@pytest.fixture(scope="session")
def config(tmp_path_factory):
    return write_full_desk(tmp_path_factory.mktemp("desk"))


@pytest.fixture(scope="session")
def run(config):
    return pipeline.run(config, since="2025-12-29")


@pytest.fixture(scope="session")
def results(run):
    return {result.series: result for result in run.series}


@pytest.fixture(scope="session")
def store(config, run):
    with pipeline.open_store(config) as store:
        yield store


@pytest.fixture(scope="session")
def report(config, run):
    return config.parent / "out" / LAST / "report.html"


@pytest.fixture(scope="session")
def troubled(tmp_path_factory):
    config = write_troubled_desk(tmp_path_factory.mktemp("troubled"))
    run = pipeline.run(config, since="2025-12-29")
    url = (config.parent / "out" / LAST / "report.html").as_uri()
    return SimpleNamespace(
        config=config, run=run, url=url, results={r.series: r for r in run.series}
    )


@pytest.fixture(scope="session")
def nested(tmp_path_factory):
    config = write_nested_desk(tmp_path_factory.mktemp("nested"))
    run = pipeline.run(config, since="2025-12-26")
    url = (config.parent / "out" / LAST / "report.html").as_uri()
    return SimpleNamespace(config=config, run=run, url=url)


@pytest.fixture(params=["desk", "phone", "paper"])
def medium(request):
    return request.param


@pytest.fixture
def look(visit, medium):
    """Opens a page at the medium's width. On paper that is A4's, less its margins."""
    width = {"desk": 1280, "phone": 375, "paper": 688}[medium]
    return lambda url, **options: visit(url, viewport={"width": width, "height": 800}, **options)


@pytest.fixture
def read(medium):
    """The text that a page shows in the medium. It must fit the width, and hide no figure."""

    def read(page):
        page.emulate_media(media="print" if medium == "paper" else "screen")
        assert fits_window(page)
        assert page.locator("main:visible td.figure:not(:visible)").all_text_contents() == []
        text = printed(page) if medium == "paper" else squeezed(page.inner_text("body"))
        page.emulate_media(media="screen")
        return Text(text)

    return read


@pytest.fixture(autouse=True)
def _no_fault_is_swallowed(caplog):
    """A fault in a series' charts is only logged, which must not pass here."""
    yield
    records = caplog.get_records("setup") + caplog.get_records("call")
    assert not [record.getMessage() for record in records if record.levelno >= logging.ERROR]


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs chromium on the PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser):
    """Opens a page, which must log no error, raise no dialog and ask only its own server."""
    problems, pages = [], []

    def visit(url, refusals=(), **options):
        page = browser.new_page(**{"viewport": {"width": 1280, "height": 800}} | options)
        pages.append(page)
        own = url if url.startswith("http") else url.partition("#")[0]
        is_meant = re.compile("|".join(f"status of {code}" for code in refusals) or "^$").search
        page.on("console", lambda message: is_meant(message.text) or problems.append(message.text))
        page.on("pageerror", problems.append)
        page.on("dialog", lambda dialog: (problems.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda asked: asked.url.startswith(own) or problems.append(asked.url))
        page.goto(url)
        return page

    yield visit
    for page in pages:
        page.close()
    assert not problems
