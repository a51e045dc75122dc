"""Every page's examples run, top to bottom, in a folder that holds the shipped data and configs."""

import re
import runpy
import shlex
import shutil

import matplotlib
import pytest
from typer.testing import CliRunner

from tests.conftest import ROOT
from volfit.cli.main import app
from volfit.models import MODELS

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
TUTORIAL = ROOT / "docs" / "guide" / "tutorial.md"
LAST_DIGITS = re.compile(r",\d{3}(?!,\d)")
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def name_of(page):
    return str(page.relative_to(ROOT))


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    for folder in ("data", "configs"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    monkeypatch.chdir(tmp_path)
    matplotlib.use("agg")
    registered = dict(MODELS)
    yield
    MODELS.clear()
    MODELS.update(registered)


def shipped_commands(script):
    """The volfit commands that work on shipped files and then end."""
    for line in script.replace("\\\n", " ").splitlines():
        words = shlex.split(line, comments=True)
        if words[:1] == ["volfit"] and words[1] != "serve" and re.search(r" (data|configs)/", line):
            yield words[1:]


@pytest.mark.parametrize(
    "page",
    [p for p in PAGES if BLOCK.search(p.read_text()) and p != TUTORIAL],
    ids=name_of,
)
def test_the_examples_run(page, checkout):
    names = {"__name__": "__main__"}
    for language, code in BLOCK.findall(page.read_text()):
        if language == "python":
            exec(compile(code, str(page), "exec"), names)
        else:
            for arguments in shipped_commands(code):
                result = CliRunner().invoke(app, arguments, catch_exceptions=False)
                assert result.exit_code in (0, 1), result.output


def test_the_tutorial_prints_what_it_shows_and_ends_signed_and_clean(checkout):
    printed, runs = "", []
    for language, text in re.findall(r"(?ms)^```(sh|text)\n(.*?)^```", TUTORIAL.read_text()):
        for arguments in shipped_commands(text) if language == "sh" else ():
            result = CliRunner().invoke(app, arguments, catch_exceptions=False)
            assert result.exit_code in (0, 1), result.output
            if arguments[0] == "run":
                printed, runs = result.stdout, [*runs, result.exit_code]
        # The last digits of a simulated figure may differ from one processor to another.
        for line in text.splitlines() if language == "text" else ():
            assert LAST_DIGITS.sub("", line) in LAST_DIGITS.sub("", printed)
    assert runs == [1, 1, 0] and "Signed by" in printed


def test_the_generated_pages_are_current():
    for path, text in runpy.run_path(str(ROOT / "docs" / "generate.py"))["pages"]().items():
        assert path.read_text("utf-8") == text, "Run python docs/generate.py"


@pytest.mark.parametrize("name", ["first-fit", "from-arch", "forecasts", "inference", "risk"])
def test_a_newcomer_meets_no_book_or_loan(name):
    text = (ROOT / "docs" / "guide" / f"{name}.md").read_text()
    assert not re.search(r"(?i)\b(books?|loans?|portfolios?)\b", text)


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
