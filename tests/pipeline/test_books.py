"""Dated positions, books, currencies, limits and what-ifs, in a run."""

import json
import sqlite3

import numpy as np
import pandas as pd
import pytest
from fastapi.testclient import TestClient

import volfit
from volfit.api import create_app

LAST = "2020-03-20"
ROWS = (
    f"{LAST},majors/dollar,USD,1000000",
    f"{LAST},majors/sterling,GBP,-2000000",
    f"{LAST},majors,JPY,500000",
    f"{LAST},carry,USD,-1000000",
)


def hold(desk, *rows, header="date,book,series,amount", **keys):
    (desk.folder / "positions.csv").write_text("\n".join([header, *rows, ""]))
    desk.configure(**{"positions": "positions.csv"} | keys)


def books_of(run):
    return {book.book: book for book in (run.portfolio, *run.portfolio.books)}


@pytest.fixture
def foreign(desk, rates):
    """The keys of a dollar desk whose JPY column stands for a stock that is priced in pounds."""
    desk.save(rates.loc["2017":, ["USD", "GBP", "CHF"]].assign(BGN=1.9558), "fx.csv")
    fx = [{"path": "fx.csv", "per": "EUR"}]
    return {"currency": "USD", "fx": fx, "series": {"JPY": {"currency": "GBP"}}}


def test_a_book_of_all_the_series_has_the_figures_that_it_has_alone_and_the_parts_add_up(
    desk, new_desk
):
    hold(desk, *ROWS, risk=(risk := {"horizons": [10], "paths": 10_000}))
    books = books_of(desk.run())
    assert list(books) == ["", "carry", "majors", "majors/dollar", "majors/sterling"]
    amounts = {"USD": 1e6, "GBP": -2e6, "JPY": 5e5}
    alone = new_desk("alone", positions=amounts, risk=risk).run().portfolio
    for i in range(2):
        of = {name: book.figures[i] for name, book in books.items()}
        assert of["majors"].var == pytest.approx(alone.figures[i].var)
        for figure in of.values():
            assert sum(part.var for part in figure.contributions) == pytest.approx(figure.var)
            assert sum(part.es for part in figure.contributions) == pytest.approx(figure.es)
        assert of["majors"].share + of["carry"].share == pytest.approx(1)
        # The dollars net to nothing in the total, and still count in each of their books.
        assert of["carry"].var_contribution == -of["majors/dollar"].var_contribution != 0
    sheet = pd.read_csv(desk.output / LAST / "portfolio.csv").query("horizon == 1")
    (total,) = sheet.loc[sheet["book"].isna() & sheet["series"].isna(), "var"]
    assert sheet.dropna(subset="series")["var"].sum() == pytest.approx(total)
    assert len(pd.read_csv(desk.output / LAST / "positions.csv")) == len(ROWS)
    assert volfit.reproduce(desk.config, "latest")


def test_a_query_and_a_list_of_sources_give_what_the_file_does(desk):
    hold(desk, *ROWS)
    expected = desk.run().portfolio
    table = pd.read_csv(desk.folder / "positions.csv")
    with sqlite3.connect(desk.folder / "held.db") as connection:
        table[:3].to_sql("held", connection, index=False)
    connection.close()
    (desk.folder / "carry.csv").write_text(
        "COB;Ticker;Side;MV\n20.03.2020;USD;Short;1.000.000,00\n"
    )
    query = {"url": "sqlite:///held.db", "query": "select * from held"}
    desk.configure(positions=[query, {"path": "carry.csv", "book": "carry"}])
    assert desk.run().portfolio == expected


def test_a_backfill_equals_separate_runs_that_see_no_later_holding(desk, new_desk, prices):
    days = "2020-03-18", "2020-03-19", LAST
    rows = [
        f"{day},{b},{s},{n * 10**6}"
        for n, day in enumerate(days, 1)
        for b, s in [("a", "USD"), ("b", "GBP")]
    ]
    hold(desk, *rows, "2020-03-23,a,unheard of,oops")
    filled, other = desk.run(since=days[0]), new_desk("other")
    for count, day in enumerate(days, 1):
        other.save(prices[:day])
        hold(other, *rows[: 2 * count])
        with volfit.open_store(desk.config) as store:
            assert store.run(day).portfolio == other.run().portfolio
    score = books_of(filled)["a"].score
    assert score.days == 2
    assert score.latest.realised == pytest.approx(2e6 * prices["USD"].pct_change().iloc[-1])
    assert len(json.loads(desk.command("history", "--book", "a", "--json").stdout)) == 3


def test_a_backfill_keeps_the_positions_that_a_stored_date_was_run_with(desk, prices):
    desk.configure(positions={"USD": 1e6})
    before = desk.run("2020-03-19")
    prices.loc["2020-03-17", "USD"] *= 1.0001
    desk.save(prices)
    desk.configure(positions={"USD": 6e6})
    assert desk.run(since="2020-03-19").portfolio.positions[0].amount == 6e6
    kept = desk.run("2020-03-19")
    assert kept.revision == 2 and kept.config["positions"] == {"USD": 1e6}
    assert kept.portfolio.var == pytest.approx(before.portfolio.var, rel=0.01)
    assert [note.code for note in kept.notes] == ["positions_kept"]
    replaced = desk.run("2020-03-19", replace_positions=True)
    assert replaced.portfolio.var == pytest.approx(6 * kept.portfolio.var)
    assert [note.code for note in replaced.notes] == ["positions_replaced"]


def test_dated_rows_correct_their_date_and_a_file_that_has_moved_on_does_not(desk):
    hold(desk, "2020-03-19,a,USD,1000000")
    first = desk.run("2020-03-19")
    hold(desk, f"{LAST},a,USD,5000000")
    assert desk.run("2020-03-19").label == first.label
    hold(desk, "2020-03-19,a,USD,2000000")
    corrected = desk.run("2020-03-19")
    assert corrected.portfolio.var == pytest.approx(2 * first.portfolio.var)
    assert [note.code for note in corrected.notes] == ["positions_replaced"]


@pytest.mark.parametrize(
    ("day", "source", "status"),
    [
        ("2020-03-19", {}, "warning"),
        ("2020-03-13", {}, "stale"),
        ("2020-03-13", {"stale_after": 5}, "ok"),
        ("2020-03-23", {}, "failed"),
    ],
)
def test_old_holdings_are_stale(desk, day, source, status):
    hold(desk, f"{day},a,USD,1000000", positions={"path": "positions.csv", **source})
    assert {book.status for book in books_of(desk.run()).values()} == {status}


def test_a_book_whose_rows_stop_is_not_dropped_in_silence(desk):
    hold(desk, "2020-03-19,gone,GBP,1000000", *ROWS)
    books = books_of(desk.run())
    assert (books["gone"].var, books[""].status) == (0, "stale")
    assert "gone had positions in positions.csv" in books[""].reason


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ("bad,USDX,1,", "Did you mean 'USD'?"),
        ("bad,USD,lots,", "'lots' is not a plain number"),
        ("bad,USD,,", "no amount"),
        ("bad,,5,", "names no series"),
        ("bad,USD,5,XYZ", "The position is in XYZ"),
        ("bad,GBP,5,", "no rates that lead from XYZ to USD"),
        ("bad,CHF,5,", "There is no rate to convert 'CHF' at"),
        ("bad,dead,5,", "no figures for the position in 'dead'"),
    ],
)
def test_a_faulty_row_is_named_and_fails_only_its_own_books(desk, prices, foreign, row, words):
    desk.save(prices.assign(dead=1.0))
    rates = pd.read_csv(desk.folder / "fx.csv", index_col=0)
    desk.save(rates.assign(CHF=rates["CHF"][:"2020-02"]), "fx.csv")
    foreign["series"]["GBP"] = {"currency": "XYZ"}
    rows = f"{LAST},good,USD,-999,", f"{LAST},{row}", f"{LAST},good,JPY,100.5,GBP"
    hold(desk, *rows, header="date,book,series,amount,ccy", **foreign)
    books = books_of(run := desk.run())
    for name in "", "bad":
        assert (books[name].status, books[name].figures) == ("failed", ())
        assert "positions.csv, line 3" in books[name].reason and words in books[name].reason
    assert books["good"].var > 0 and run.actions


def test_positions_that_cannot_be_read_hold_back_no_series(desk):
    desk.configure(positions="absent.csv")
    run = desk.run()
    assert run.portfolio.status == "failed" and "absent.csv" in run.portfolio.reason
    assert all(result.var for result in run.series)
    assert desk.command("check").exit_code == 1


def test_a_foreign_holding_is_converted_and_carries_its_currency(desk, new_desk, prices, foreign):
    rows = f"{LAST},stock,JPY,,1000", f"{LAST},cash,CHF,1000,", f"{LAST},peg,USD,1000,"
    hold(
        desk,
        *rows,
        *(r.replace(LAST, "2020-03-19") for r in rows),
        header="date,book,series,amount,quantity",
        **foreign,
    )
    books = books_of(desk.run(since="2020-03-19"))
    in_dollars = 1000 * prices["JPY"] * prices["USD"] / prices["GBP"]
    assert books[""].positions[-1].value == pytest.approx(in_dollars.iloc[-1])
    assert books["stock"].score.latest.realised == pytest.approx(in_dollars.diff().iloc[-1])
    assert "CHF in USD" in desk.rows(LAST) and volfit.reproduce(desk.config, "latest")

    returns = np.log(prices).diff().dropna()
    held = {"stock": {"JPY": 1000 * prices["JPY"].iloc[-1]}, "rest": {"CHF": 1000, "USD": 1000}}
    rates = pd.read_csv(desk.folder / "fx.csv", index_col=0, parse_dates=True)
    fx = {"currency": "USD", "currencies": {"JPY": "GBP"}, "fx": rates, "per": "EUR"}
    found = volfit.portfolio(returns, held, **fx).book("stock").risk()
    assert found.var == pytest.approx(books["stock"].var, rel=1e-4)


def test_a_fixed_rate_converts_and_adds_no_risk(desk, new_desk, foreign):
    keys = foreign | {"currency": "EUR", "series": {"JPY": {"currency": "BGN"}}}
    desk.configure(positions={"JPY": 1.9558e6}, **keys)
    run, plain = desk.run(), new_desk("plain", positions={"JPY": 1e6}).run()
    assert run.portfolio.var == pytest.approx(plain.portfolio.var) and not run.actions
    assert volfit.reproduce(desk.config, "latest")


def test_an_inverted_series_is_its_reciprocal(desk, new_desk, prices):
    keys = {"positions": {"JPY": 1e6}, "risk": {"horizons": [10]}}
    desk.configure(series={"JPY": {"invert": True}}, **keys)
    (other := new_desk("other", **keys)).save(1 / prices)
    found, expected = ([f.var for f in d.run().portfolio.figures] for d in (desk, other))
    assert found == pytest.approx(expected, rel=1e-6)


def test_a_price_that_goes_negative_stays_in_the_book(desk, prices):
    oil = prices["JPY"] - 118
    assert oil.iloc[-30:].min() < 0
    desk.save(prices.assign(oil=oil))
    rows = "2020-03-19,a,oil,1000", f"{LAST},a,oil,1000"
    hold(desk, *rows, header="date,book,series,quantity", series={"oil": {"kind": "level"}})
    run = desk.run(since="2020-03-19")
    result = run.series[-1]
    assert result.nobs == len(prices) - 1
    assert run.portfolio.var == pytest.approx(1000 * result.var)
    assert run.portfolio.score.latest.realised == pytest.approx(1000 * oil.diff().iloc[-1])


def test_weekend_runs_repeat_no_move_and_dilute_no_score(desk, prices):
    days = pd.date_range("2018", "2020-03-16", name="date")
    coin = pd.Series(np.exp(np.random.default_rng(1).normal(0, 0.01, days.size).cumsum()), days)
    desk.save(prices[:"2020-03-16"].join(coin.rename("coin"), how="outer"))
    rows = "fx,USD,1000000", "crypto,coin,10000"
    hold(desk, *rows, header="book,series,amount")
    monday = books_of(desk.run(since="2020-03-12"))
    assert [monday[name].score.days for name in ("", "fx", "crypto")] == [2, 2, 4]
    for day, has_moved in ("2020-03-13", True), ("2020-03-14", False), ("2020-03-16", True):
        assert bool(desk.rows(day)["USD"]["realised"]) == has_moved
        assert desk.rows(day)["coin"]["realised"]


def test_a_limit_shows_its_use_and_needs_action_when_breached_or_unchecked(desk, with_report):
    limits = {"total": {"var": 1e9}, "carry": {"es": 1}, "mayors": {"var": 1}}
    hold(desk, *ROWS, limits=limits)
    run = desk.run()
    uses = {use.book: use for use in run.portfolio.limits}
    assert uses["total"].used == run.portfolio.var / 1e9
    assert [action[:2] for action in run.actions] == [
        ("limit on carry", "breach"),
        ("limit on mayors", "unchecked"),
    ]
    assert "Did you mean 'majors'?" in uses["mayors"].reason
    assert "Limit on carry" in (desk.output / LAST / "report.html").read_text()
    assert desk.command("run").exit_code == 1


def test_diff_tells_trades_from_market_moves(desk):
    before = "2020-03-19,a,USD,1000000", "2020-03-19,b,GBP,1000000"
    hold(desk, *before, f"{LAST},a,USD,3000000", f"{LAST},b,GBP,1000000", f"{LAST},c,JPY,1000")
    desk.run(since="2020-03-19")
    found = volfit.diff(desk.config, "2020-03-19", LAST)
    a, b, c = (found.books.loc[name] for name in "abc")
    assert a["trades"] == pytest.approx(a["var_b"] * 2 / 3)
    assert b["trades"] == 0 != b["new_data"] and c["trades"] == c["var_b"]
    assert not found.books[["config", "software", "restated_data"]].any(axis=None)
    assert "trades" in desk.command("diff", "2020-03-19", LAST).stdout


def test_a_what_if_is_the_run_with_that_trade_by_every_way_in(desk, new_desk):
    keys = {"limits": {"carry": {"var": 50_000}}, "risk": {"horizons": [5]}}
    hold(desk, *ROWS, **keys)
    before = books_of(desk.run())
    hold(other := new_desk("other"), *ROWS, f"{LAST},carry,JPY,-9000000", **keys)
    after = books_of(other.run())
    printed = desk.command("what-if", "JPY=-9e6", "--book", "carry", "--horizon", 5, "--json")
    found = json.loads(printed.stdout)
    for name, book in zip(("", "carry"), found["books"], strict=True):
        expected = before[name].figures[1].var, after[name].figures[1].var
        assert (book["var_before"], book["var_after"]) == pytest.approx(expected)
    assert printed.exit_code == 1 and found["limits"][0]["status"] == "breach"
    assert desk.command("what-if", "JPY").exit_code == desk.command("what-if", "X=1").exit_code == 2
    with TestClient(create_app(desk.config), "http://localhost", client=("127.0.0.1", 1)) as client:
        body = {"trades": [{"book": "carry", "series": "JPY", "amount": -9e6}], "horizon": 5}
        assert client.post("/api/runs/latest/what-if", json=body).json() == found
        assert client.post("/api/runs/latest/what-if", json={"trades": {"X": 1}}).status_code == 422
        assert len(client.get("/api/runs/latest/books").json()) == len(before)
        assert len(client.get("/api/runs/latest/books/majors").json()["positions"]) == 3
        assert client.get("/api/runs/latest/books/minors").status_code == 404
        assert client.get("/api/books/majors/dollar/history").json()[0]["var"] > 0
    assert len(desk.labels()) == 1


def test_each_sound_book_is_backtested(desk, prices, foreign):
    rows = f"{LAST},a,JPY,1000000", f"{LAST},b,absent,1"
    hold(desk, *rows, model={"window": 500}, **foreign)
    found = {one.name: one for one in volfit.validate(desk.config, None, "portfolio", 30).series}
    assert [found[name].status for name in ("portfolio", "portfolio/b")] == ["failed"] * 2
    realised = found["portfolio/a"].comparisons["long"].main.forecasts["realised"]
    cable = prices["USD"] / prices["GBP"]
    expected = 1e6 * cable.iloc[-1] * (prices["JPY"] * cable).pct_change()[-30:]
    np.testing.assert_allclose(realised, expected, atol=1e-6)


def test_stress_and_margin_carry_a_foreign_holdings_currency(desk, prices, foreign):
    stress = {"both": {"shocks": {"JPY": -0.1, "GBP in USD": -0.2}}}
    hold(desk, f"{LAST},Zürich,JPY,1000000", stress=stress, margin={}, **foreign)
    portfolio = desk.run().portfolio
    (part,) = portfolio.stress[0].contributions
    value = 1e6 * prices["USD"].iloc[-1] / prices["GBP"].iloc[-1]
    assert (part.book, part.loss) == ("Zürich", pytest.approx(value * (1 - 0.9 * 0.8)))
    assert portfolio.margin.margin > portfolio.var


def test_a_book_that_is_typed_in_two_ways_is_pointed_out(desk):
    hold(desk, *ROWS, f"{LAST},Majors/yen,JPY,1000")
    books = books_of(desk.run())
    assert "'Majors', 'majors' count as separate" in books["majors"].reason
    assert [books[name].status for name in ("", "Majors", "carry")] == ["warning", "warning", "ok"]
    assert volfit.reproduce(desk.config)


def test_a_typographic_minus_is_a_short_position(desk):
    rows = [f"{LAST},equities/{n},USD,{sign}2000000" for n, sign in enumerate(["", "\u2212"] * 3)]
    desk.configure(positions="held.csv")
    (desk.folder / "held.csv").write_text(
        "\n".join(["date,book,series,amount", *rows, ""]), "utf-8"
    )
    assert [row.amount for row in desk.run().portfolio.positions] == [2e6, -2e6] * 3


def test_a_low_min_window_flags_only_the_books_that_rest_on_a_short_history(desk, prices):
    prices.loc[prices.index[:-150], "JPY"] = np.nan
    desk.save(prices)
    rows = f"{LAST},old,USD,1000000", f"{LAST},new,JPY,1000000"
    hold(desk, *rows, backtest={"window": 500, "min_window": 100, "days": 20})
    found = {one.name: one for one in volfit.validate(desk.config, series="portfolio").series}
    assert found["portfolio/old"].status == "ok"
    assert "70% of the scenarios' risk is filled in" in found["portfolio/new"].reason


def test_one_book_is_backtested_by_its_name(desk):
    hold(desk, *ROWS, margin={}, backtest={"window": 500, "days": 20})
    whole = volfit.validate(desk.config).table.set_index("series")
    found = volfit.validate(desk.config, series=["portfolio/majors", "GBP"])
    names = ["GBP", *(name for name in whole.index if name.startswith("portfolio/majors"))]
    assert len(names) > 2 and found.margin is None
    pd.testing.assert_frame_equal(found.table.set_index("series"), whole.loc[names])
    with pytest.raises(volfit.SettingError, match="Did you mean 'majors'"):
        volfit.validate(desk.config, series="portfolio/major")


@pytest.mark.parametrize("rule", [{"invert": True}, {"kind": "level"}])
def test_a_new_way_of_quoting_is_the_configs_doing_and_not_the_markets(desk, new_desk, rule):
    same = new_desk("same", positions={"USD": 1e6})
    desk.configure(positions={"USD": 1e6})
    same.run("2020-03-19"), desk.run("2020-03-19")
    desk.configure(positions={"USD": 1e6}, series={"USD": rule})
    plain, changed = same.run().portfolio, desk.run().portfolio
    assert changed.change.market == pytest.approx(plain.change.market)
    split = volfit.diff(desk.config, "2020-03-19", "latest").portfolio
    assert (split["restated_data"], split["software"]) == (0, 0)
    assert split["config"] == pytest.approx(changed.var - plain.var) and split["config"]


@pytest.mark.parametrize("code", ["USD", "GBP"])
def test_text_in_a_rate_is_named_and_is_not_a_price_of_zero(desk, foreign, rates, code):
    spoilt = rates.loc["2017":, ["USD", "GBP"]].astype(object)
    spoilt.loc["2020-01-09", code] = "see note"
    desk.save(spoilt, "fx.csv")
    desk.configure(positions={"JPY": 1e6}, **foreign)
    reason = desk.results()["GBP in USD"].reason
    assert "2020-01-09 cannot be read" in reason and "'see note'" in reason
