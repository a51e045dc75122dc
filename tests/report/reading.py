"""How the tests read a page: on the screen, on paper, and in its charts' data."""

import json
import re
from base64 import b64decode
from html import unescape
from io import BytesIO
from unicodedata import normalize

import numpy as np
import pandas as pd
import pytest


def names(page):
    return page.locator("#series tbody th").all_text_contents()


def open_series(page, name):
    page.locator("#series").get_by_role("link", name=name, exact=True).first.click()
    return view_of(page, name)


def view_of(page, name):
    page.locator("#view .name", has_text=name).wait_for()
    return page.locator("#view")


def fits_window(page):
    """Once the charts have been redrawn, which takes a few frames after a change of size."""
    return page.evaluate("""async () => {
        for (let frame = 0; frame < 5; frame++) await new Promise(requestAnimationFrame);
        return document.documentElement.scrollWidth <= innerWidth;
    }""")


def rows_of(page, selector):
    """The text of each row's cells, by that of the first."""
    rows = page.locator(f"{selector} tbody tr").evaluate_all(
        "rows => rows.map(row => [...row.cells].map(cell => cell.innerText.trim()))"
    )
    return {" ".join(first.split()): rest for first, *rest in rows}


def squeezed(text):
    """Lines break anywhere on paper, and the pages set config lines as code."""
    return re.sub(r"[\s`]", "", normalize("NFKC", text))


class Text(str):
    """Squeezed, as is whatever is looked for in it."""

    def __contains__(self, part):
        return squeezed(part) in str(self)

    def index(self, part):
        return super().index(squeezed(part))


def printed(page, **options):
    reader = pytest.importorskip("pypdf").PdfReader(BytesIO(page.pdf(format="A4", **options)))
    return squeezed("".join(sheet.extract_text() for sheet in reader.pages))


def charts_in(view):
    """By title: each trace's values over the chart's x, as the script unpacks them."""
    found = {}
    for title, text in re.findall(r"""aria-label="([^"]*)" data-chart='([^']*)'""", view):
        spec = json.loads(text)
        x = np.cumsum(spec["steps"])
        index = pd.to_datetime(x, unit="D") if spec["axis"] == "date" else x
        traces = found[unescape(title).split()[0]] = {}
        for trace in spec["traces"]:
            values = np.frombuffer(b64decode(trace["values"]), "<f4").astype(float)
            places = slice(None) if trace["at"] is None else trace["at"]
            traces.setdefault(trace["label"], []).append(pd.Series(values, index[places]))
    return found
