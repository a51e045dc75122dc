"""Seeded properties: any way of saving gives the same numbers, and no damage gives a crash."""

import csv
import io
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from volfit import VolfitError, read_returns
from volfit.ingest import Quotes, ReadOptions, Rules, check, load
from volfit.options.reading import KINDS


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("properties") / "file.csv"


@st.composite
def saved_panels(draw):
    """A panel of prices with gaps, and its bytes as some program might save it."""
    random = np.random.default_rng(draw(st.integers(0, 999)))
    days = pd.bdate_range(
        f"{draw(st.integers(1960, 2030))}-01-09", periods=draw(st.integers(25, 60))
    )
    shape = len(days), draw(st.integers(1, 3))
    walk = np.exp(random.normal(0, 0.02, shape).cumsum(axis=0))
    digits = draw(st.sampled_from([2, 4]))
    panel = pd.DataFrame(walk * 10.0 ** draw(st.integers(0, 7)), days).round(digits)
    panel = panel.mask(random.random(shape) < 0.1).add_prefix("S")

    marks = str.maketrans(",.", draw(st.sampled_from([",.", ".,", " ,", "'."])))
    number = draw(st.sampled_from(["{:.%df}", "{:,.%df}", "${:,.%df}", "{:,.%df} €"])) % digits
    date = draw(st.sampled_from(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%Y%m%d", "%b %d, %Y"]))
    missing = draw(st.sampled_from(["", "NA", "#N/A", ".", "null", "-"]))
    rows = [
        [
            day.strftime(date),
            *(number.format(v).translate(marks) if v > 0 else missing for v in row),
        ]
        for day, *row in panel.itertuples()
    ]
    text = io.StringIO()
    csv.writer(
        text,
        delimiter=draw(st.sampled_from(",;\t|")),
        quoting=draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])),
        lineterminator=draw(st.sampled_from(["\n", "\r\n"])),
    ).writerows(
        [
            *draw(st.sampled_from([[], [["Prices, daily"], []], [["Exported", "2024-05-01"]]])),
            [draw(st.sampled_from(["Date", "", "when"])), *panel],
            *rows[:: draw(st.sampled_from([1, -1]))],
            *draw(st.sampled_from([[], [[], ["Source: the desk"]], rows[3:6]])),
        ]
    )
    return panel, text.getvalue().encode(draw(st.sampled_from(["utf-8-sig", "utf-16", "cp1252"])))


@settings(max_examples=150)
@given(saved_panels())
def test_any_saving_gives_the_same_quotes(path, saved_panel):
    panel, data = saved_panel
    path.write_bytes(data)
    series = load(path, ReadOptions(kind="price")).series
    assert list(series) == list(panel)
    for name, quotes in series.items():
        expected = panel[name].dropna()
        np.testing.assert_array_equal(quotes.dates, expected.index.to_numpy().astype("M8[D]"))
        np.testing.assert_allclose(quotes.values, expected, rtol=1e-15)


@settings(max_examples=150)
@given(
    saved_panels(),
    st.lists(
        st.tuples(
            st.integers(0, 2000),
            st.integers(0, 300),
            st.binary(max_size=3) | st.text(',;"\n\t -.:/0189e%#', max_size=6).map(str.encode),
        ),
        min_size=1,
        max_size=4,
    ),
    st.sampled_from(KINDS),
)
def test_damage_is_read_or_refused(path, saved_panel, edits, kind):
    data = saved_panel[1]
    for start, length, patch in edits:
        data = data[:start] + patch + data[start + length :]
    path.write_bytes(data)
    with suppress(VolfitError):
        frame = read_returns(path, kind=kind)
        assert frame.index.is_monotonic_increasing and frame.index.is_unique
        assert not np.isinf(frame.to_numpy()).any()


@settings(max_examples=150)
@given(
    st.lists(
        st.tuples(
            st.sampled_from([0, 1, 1, 1, 1, 3, 40]), st.floats(allow_nan=False) | st.just(1.0)
        ),
        max_size=60,
    ),
    st.sampled_from(KINDS),
    st.integers(0, 300),
)
@pytest.mark.filterwarnings("error")
def test_checks_never_raise_and_never_look_ahead(steps, kind, cut):
    dates = np.cumsum([gap for gap, _ in steps], dtype=int).astype("M8[D]")
    values = np.array([value for _, value in steps], dtype=float)
    as_of, rules = np.datetime64(cut, "D"), Rules(min_returns=5, exclude=("1970-01-08",))
    full = check(Quotes("x", kind, dates, values), as_of, 30, rules)
    past = check(Quotes("x", kind, dates[dates <= as_of], values[dates <= as_of]), as_of, 30, rules)
    assert np.isfinite(full.values).all()
    assert (full.status, full.findings) == (past.status, past.findings)
    np.testing.assert_array_equal(full.values, past.values)
