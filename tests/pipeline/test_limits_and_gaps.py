"""Input past a stated limit, series that vanish, and runs that a correction has outdated."""

import pytest

import volfit
from tests.pipeline.test_books import LAST, hold
from volfit.report import render_served_run


def test_a_series_that_vanishes_needs_action_until_it_is_back_or_ignored(desk, prices, with_report):
    desk.run("2020-03-16")
    desk.save(prices.drop(columns="JPY"))
    for day in "2020-03-17", "2020-03-18":
        ((name, status, reason),) = desk.run(day).actions
        assert (name, status) == ("missing series", "stale")
        assert "'JPY', last seen on 2020-03-16" in reason and "JPY ignore`" in reason
    assert "Missing series" in (desk.output / "2020-03-18" / "report.html").read_text()
    desk.configure(series={"JPY": {"ignore": True}})
    assert not desk.run("2020-03-18").actions
    desk.configure(), desk.save(prices)
    assert not desk.run("2020-03-17").actions


def test_a_series_that_the_config_drops_is_only_noted(desk):
    desk.run("2020-03-19")
    desk.configure({"columns": ["USD"]})
    run = desk.run()
    assert not run.actions and [note.code for note in run.notes] == ["series_gone"]


@pytest.mark.parametrize(
    ("books", "words"),
    [
        (["/".join("abcdefghijk")], "11 levels of books, and the limit is 10"),
        ([f"desk{n}/book" for n in range(1001)], "books, and the limit is 2,000"),
        (["x" * 201], "more than 200 characters"),
    ],
    ids=["deep", "many", "long"],
)
def test_books_past_a_limit_are_refused_by_every_way_in(desk, fx, books, words):
    trades = {book: {"USD": 1} for book in books}
    hold(desk, *(f"{LAST},{book},USD,1" for book in books))
    run = desk.run()
    assert run.portfolio.status == "failed" and words in run.portfolio.reason
    assert all(result.var for result in run.series)
    hold(desk, f"{LAST},a,USD,1")
    desk.run()
    with pytest.raises(volfit.InputError, match=words):
        volfit.what_if(desk.config, trades)
    with pytest.raises(volfit.InputError, match=words):
        volfit.portfolio(fx, trades)


def test_a_name_too_long_to_store_fails_its_source_and_no_other(desk, prices):
    desk.save(prices[["USD"]].set_axis(["x" * 3200], axis=1), "other.csv")
    desk.configure(data=[{"path": name, "kind": "price"} for name in ("prices.csv", "other.csv")])
    ((name, status, reason),) = desk.run().actions
    assert (name, status) == ("other.csv", "failed") and "more than 200 characters" in reason


def test_later_runs_say_that_they_rest_on_quotes_that_were_corrected(desk, prices, caplog):
    desk.run(since="2020-03-18")
    desk.configure(seed=1)
    desk.run("2020-03-18")
    assert "old ones" not in caplog.text
    prices.loc["2020-03-17", "USD"] *= 1.001
    desk.save(prices)
    desk.run("2020-03-18")
    assert "Run 2020-03-18.3 corrected past quotes" in caplog.text
    with volfit.open_store(desk.config) as store:
        assert "rest on old data" in render_served_run(store, store.run("2020-03-19"))
        desk.run(since="2020-03-18")
        assert "rest on old data" not in render_served_run(store, store.run("2020-03-19"))


def test_a_what_if_is_refused_if_it_would_keep_the_server_long(desk):
    desk.configure(positions={"USD": 1e6})
    desk.run()
    with pytest.raises(volfit.InputError, match="up to 200 books"):
        volfit.what_if(desk.config, {f"book {n}": {"USD": 1} for n in range(201)})
