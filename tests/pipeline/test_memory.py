"""What a config can ask of the machine. The counts are of bytes allocated, so they do not vary."""

import tracemalloc
from contextlib import contextmanager

import pytest

import volfit


@contextmanager
def within(megabytes):
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < megabytes * 1e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("use", ["*long", "{*long : 1}"], ids=["value", "key"])
def test_aliases_of_a_long_text_are_refused_before_they_are_copied(desk, use):
    aliases = ", ".join([use] * 2000)
    desk.config.write_text(
        f"name: a\noutput: &long {'x' * 99_000}\ndata: {{path: p.csv, columns: [{aliases}]}}"
    )
    with within(20), pytest.raises(volfit.SettingError, match="with its aliases expanded"):
        desk.run()


def test_a_long_key_is_not_copied_into_thousands_of_errors(desk):
    desk.config.write_text(f"series: {{? {'k' * 99_000} : {{accept: [{'z, ' * 2000}]}}}}")
    with within(20), pytest.raises(volfit.SettingError, match="keys written in full"):
        desk.run()


def test_nor_is_a_slip_that_aliases_repeat_explained_each_time(desk):
    desk.config.write_text(f"name: a\noutput: out\ndata: [&empty {{}}{', *empty' * 30_000}]")
    with within(25), pytest.raises(volfit.SettingError, match="give either a path"):
        desk.run()


def test_paths_times_days_are_never_held_at_once(desk, monkeypatch):
    """A tenth of 200,000 paths, in rounds a tenth as large. One array of them takes 40 MB."""
    monkeypatch.setattr("volfit.risk.simulation.DEFAULT_PATHS", 1000)
    desk.configure({"columns": ["USD"]}, positions={"USD": 1e6})
    desk.run()
    risk = {"horizons": [250], "paths": 20_000}
    desk.configure({"columns": ["USD"]}, positions={"USD": 1e6}, risk=risk)
    with within(40):
        run = desk.run()
    assert run.series[0].risk[-1].var > 0 and run.portfolio.figures[-1].var > 0
