"""The server's forms and its sign-in page, on a desk, on a phone and on paper."""

import gzip
import json
from html import unescape
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

import httpx
import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import volfit
from tests.api.serving import serving
from tests.report.desks import BEFORE, MARKUP, prices
from tests.report.reading import rows_of, view_of
from volfit.api import upload_form
from volfit.api.guard import LARGEST_UPLOAD
from volfit.api.trade_form import amount_in
from volfit.cli.main import app
from volfit.errors import InputError


@pytest.fixture(scope="module")
def address(nested):
    def stored():
        files = (path for path in nested.config.parent.rglob("*") if path.is_file())
        return {p: p.read_bytes() for p in files if not p.name.endswith(("-shm", "-wal"))}

    before = stored()
    with serving(nested.config) as address:
        yield address
    assert stored() == before


@pytest.fixture(scope="module")
def client(address):
    with httpx.Client(base_url=address, trust_env=False, timeout=120) as client:
        yield client


def submit(page):
    with page.expect_navigation():
        page.click("form button")


def upload(page, name, content):
    page.set_input_files("[name=file]", {"name": name, "mimeType": "text/csv", "buffer": content})
    submit(page)


def test_trades_are_tried_against_the_run_on_view(look, read, address, nested):
    page = look(address, refusals=[422])
    page.goto(f"{address}/runs/{BEFORE}/")
    page.get_by_role("link", name="Try a trade").first.click()
    for name, text in {"series": "B1", "size": "0.5m", "book": "value/banks"}.items():
        page.locator(f"[name={name}]").first.fill(text)
    submit(page)
    expected = volfit.what_if(nested.config, {"B1": 5e5}, BEFORE, book="value/banks")
    text, limits = read(page), rows_of(page, "#limits")
    for book in expected.books:
        assert f"{book.var_after:,.0f}" in text
    assert "1 limit would need action" in text
    assert limits["sector=banks gross exposure"][:3] == ["91.8%", "137.3%", "breach"]
    assert limits["value/oil 1-day VaR"][1] == "same"
    page.locator("[name=series]").first.fill(MARKUP)
    submit(page)
    assert "onerror" in page.inner_text("#problem") and page.locator("img").count() == 0
    assert page.locator("[name=series]").first.input_value() == MARKUP


def test_a_books_cut_is_tried_in_one_click(visit, address):
    page = visit(address)
    page.locator("#books").get_by_role("link", name="value/oil").click()
    view = view_of(page, "value/oil")
    view.get_by_role("link", name="Try it").first.click()
    assert page.inner_text("#effect h2") == "Every limit would hold"


def test_a_trade_may_be_an_instrument(client, nested):
    terms = {"type": "future", "multiplier": 100}
    expected = volfit.what_if(nested.config, [{"series": "O1", "quantity": -50} | terms])
    asked = {
        "series": "O1",
        "size": "-50",
        "unit": "quantity",
        "terms": "type=future multiplier=100",
    }
    assert (
        f"{expected.books[0].var_after:,.0f}"
        in client.get("/runs/latest/what-if", params=asked).text
    )


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("series=O1", "is blank"),
        ("size=5", "needs a series"),
        ("series=O1&size=1&terms=put", "NAME=VALUE"),
        ("series=O1&size=1&terms=strike%3Dx", "no number"),
        ("&".join(["series=O1&size=1"] * 51), "takes 50 trades"),
    ],
)
def test_a_bad_trade_is_told_beside_the_form(client, query, cause):
    answer = client.get(f"/runs/latest/what-if?{query}")
    assert answer.status_code == 422 and cause in answer.text and "<form" in answer.text


def test_sizes_are_read_as_desks_write_them():
    for text in "-1,500,000", "-1 500 000.0", "-1.5M", "-1500k", "-1.5e6", "\N{MINUS SIGN}1.5m":
        assert amount_in(text) == -1.5e6
    for text in "1,5", "0,500", "1.500,00", "nan", "inf", "m", "-":
        with pytest.raises(InputError):
            amount_in(text)


def test_an_upload_is_checked_fitted_and_drawn(look, read, address, tmp_path):
    prices()[["NOK", MARKUP]].to_csv(path := tmp_path / "prices.csv")
    asked = ["fit", str(path), "--kind", "price", "--vol", "gjr", "--dist", "t", "--json"]
    expected = json.loads(CliRunner().invoke(app, asked).stdout)
    page = look(address)
    page.get_by_role("link", name="Fit a file").click()
    page.select_option("[name=vol]", "gjr")
    page.select_option("[name=dist]", "t")
    upload(page, "<img src=x onerror=alert(1)>.csv", path.read_bytes())
    text = read(page)
    for part in "<img src=x onerror=alert(1)>.csv", "2-for-1 split", "Parameters", "Diagnostics":
        assert part in text
    assert f"{1 - np.exp(-expected[0]['var']):.1%} of value" in text
    assert f"{expected[1]['var']:.2%}" in text
    assert page.locator("#first canvas").count() >= 3
    page.locator("#series").get_by_role("link", name=MARKUP).click()
    assert view_of(page, MARKUP).locator("canvas").count() >= 3
    assert page.locator("img").count() == 0


def test_an_upload_has_a_stated_limit(visit, address):
    page = visit(address, refusals=[413])
    page.get_by_role("link", name="Fit a file").click()
    assert "up to 10 MB" in page.inner_text("main")
    upload(page, "large.csv", b"1\n" * (LARGEST_UPLOAD // 2))
    assert "10,000,000 bytes at most" in page.inner_text("main")


def test_a_workbook_and_a_german_file_give_what_plain_text_does(client, monkeypatch):
    monkeypatch.setattr(upload_form, "MOST_SERIES", 1)
    frame, workbook = prices()[["USD", "GBP"]], BytesIO()
    frame.to_excel(workbook)
    dated = frame.set_axis(pd.to_datetime(frame.index))
    german = dated.to_csv(sep=";", decimal=",", date_format="%d.%m.%Y", lineterminator="\r\n")
    views = set()
    for content in frame.to_csv().encode(), workbook.getvalue(), german.encode("utf-16"):
        page = client.post("/fit", files={"file": ("../../ü.dat", content)}).text
        assert "the first 1 of 2" in page
        views.add(page.partition('id="first"')[2].partition("Another file")[0])
    assert len(views) == 1 and "VaR" in views.pop()


def packed(size):
    with ZipFile(file := BytesIO(), "w", ZIP_DEFLATED) as archive:
        archive.writestr("prices.csv", b"1" * size)
    return file.getvalue()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "Choose a file"),
        (b"<html><script>alert(1)</script>", "holds HTML"),
        (bytes(range(256)), "prices.csv is not a CSV"),
        (gzip.compress(b"1"), "takes CSV and Excel"),
        (packed(2000), "once it is unpacked"),
    ],
    ids=range(5),
)
def test_a_bad_upload_is_told_beside_the_form(client, monkeypatch, content, cause):
    monkeypatch.setattr(upload_form, "_LARGEST_UNPACKED", 1000)
    answer = client.post("/fit", files={"file": ("prices.csv", content)})
    assert answer.status_code == 422 and cause in unescape(answer.text)


def test_an_upload_comes_only_from_the_form(client):
    assert client.post("/fit", json={}).status_code == 422
    assert client.post("/fit", headers={"sec-fetch-site": "cross-site"}).status_code == 403


def test_a_refused_sign_in_gets_a_page(look, read, nested):
    with serving(nested.config, "a long enough secret") as address:
        wrong = {"username": "", "password": "wrong"}
        text = read(look(address, refusals=[401], http_credentials=wrong))
        assert "You are not signed in" in text and "desk" not in text
        with httpx.Client(base_url=address, trust_env=False) as client:
            for path in "/fit", "/runs/latest/what-if", "/runs/latest/book?name=total":
                assert "Bearer" in client.get(path).json()["detail"]
