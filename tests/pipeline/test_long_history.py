"""A run costs the same however many came before it. The counts are of work, so they do not vary."""

from collections import Counter
from dataclasses import replace
from datetime import timedelta

import pytest
from sqlalchemy import Engine, event

from volfit.pipeline.daily import run_dates
from volfit.store import WritableStore, damage, writing


@pytest.fixture
def work():
    """The statements run, and the steps that SQLite takes over them, which a scan would raise."""
    counts = Counter()

    def count_steps(connection, _):
        connection.set_progress_handler(lambda: counts.update(["steps"]), 1)

    def count_statement(*_):
        counts.update(["statements"])

    listeners = {"connect": count_steps, "before_cursor_execute": count_statement}
    for name, listener in listeners.items():
        event.listen(Engine, name, listener)
    yield counts
    for name, listener in listeners.items():
        event.remove(Engine, name, listener)


def with_history(desk, dates):
    """Copies of one run, for so many dates up to its own."""
    desk.configure({"columns": ["USD"]}, positions={"USD": 1e6})
    run = desk.run("2020-03-17")
    with WritableStore(desk.output / "volfit.db", "desk") as store:
        for back in range(1, dates):
            store.add(replace(run, as_of=run.as_of - timedelta(back)), [])
    return desk


def test_the_store_does_no_more_for_a_run_after_a_longer_history(
    with_report, new_desk, work, monkeypatch
):
    monkeypatch.setattr("volfit.pipeline.daily.BASEL_DAYS", 5)
    monkeypatch.setattr("volfit.report.series._LONGEST_HISTORY", 7)
    counts = []
    for dates in 10, 60:
        desk = with_history(new_desk(f"after{dates}"), dates)
        work.clear()
        assert desk.run("2020-03-18", workers=1).series[0].scores
        counts.append(dict(work))
    assert counts[0]["statements"] == counts[1]["statements"]
    assert counts[1]["steps"] - counts[0]["steps"] < 50  # less than one for each further run


def test_a_backfill_decodes_each_earlier_record_once(with_report, desk, monkeypatch):
    decoded = []
    for module, name in (writing, "forecasts_in"), (damage, "outline_from"):
        decode = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *a, f=decode: decoded.append(f) or f(*a))
    backfill = run_dates(with_history(desk, 30).config, "2020-03-19", "2020-03-18")
    damage.outline_in.cache_clear()
    next(backfill)
    assert len(decoded) == 30  # the charts, which need the outlines, wait for the last date
    list(backfill)
    assert len(decoded) == 2 * 31
