"""Stress and margin through a run, its files, a pin, the API and `volfit backtest`."""

import json

import httpx
import numpy as np
import pandas as pd
import pytest

import volfit
from tests.api.serving import serving

HELD = {"USD": 5e6, "GBP": -2e6}
STRESS = {
    "worst": None,
    "=2008": {"period": 2008, "horizon": 1},
    "lehman": {"replay": ["2008-09-15", "2008-10-31"]},
    "yen": {"shocks": {"JPY": "-10%"}},
}
KEYS = {"positions": HELD, "model": {"window": 500}, "stress": STRESS, "margin": {"tool": "floor"}}


@pytest.fixture
def prices(rates):
    return rates.loc[:"2020-03-20", ["USD", "GBP", "JPY"]].copy()


def by_name(run):
    return {test.name: test for test in run.portfolio.stress}


def test_a_run_publishes_what_python_gives(desk, prices):
    desk.configure(**KEYS)
    run, folder = desk.run(), desk.output / "2020-03-20"
    book, tests = volfit.portfolio(np.log(prices).diff(), HELD, window=500), by_name(run)
    assert (tests["worst"].es, tests["worst"].start) == (
        pytest.approx(book.stress().es),
        book.stress().start,
    )
    assert tests["=2008"].var == pytest.approx(book.stress("2008", horizon=1).var)
    assert tests["lehman"].loss == pytest.approx(book.stress(**STRESS["lehman"]).loss)
    assert tests["yen"].loss == pytest.approx(book.stress(**STRESS["yen"]).loss, rel=1e-4)
    assert run.portfolio.margin.tools == pytest.approx(book.margin().tools.to_dict(), rel=1e-4)
    assert not run.actions and volfit.reproduce(desk.config)

    rows = pd.read_csv(folder / "stress.csv")
    totals = rows[rows["series"].isna()].set_index("test")[["var", "es", "loss"]]
    parts = rows.dropna(subset="series").groupby("test")[["var", "es", "loss"]].sum(min_count=1)
    pd.testing.assert_frame_equal(totals, parts)
    assert "'=2008" in totals.index
    in_use = pd.read_csv(folder / "margin.csv").query("in_use")
    assert in_use["margin"].item() == pytest.approx(run.portfolio.margin.margin)
    printed = desk.command("run").stdout
    assert f"{tests['lehman'].loss:,.0f}" in printed and "floor (in use)" in printed

    stored = json.loads((folder / "results.json").read_text())["portfolio"]
    with serving(desk.config, None) as address, httpx.Client(trust_env=False) as client:
        for part in "stress", "margin":
            assert client.get(f"{address}/api/runs/latest/{part}").json() == stored[part]
        desk.configure(positions=HELD)
        desk.run()
        assert client.get(f"{address}/api/runs/latest/stress").status_code == 404
    assert not (folder / "stress.csv").exists()


def test_a_past_date_sees_no_later_crisis(desk):
    desk.configure(**KEYS)
    run = desk.run("2008-06-30")
    tests = by_name(run)
    assert tests["worst"].end <= run.as_of and tests["=2008"].end == run.as_of
    assert tests["lehman"].loss is None
    assert tests["lehman"].status == tests["=2008"].status == "warning" and not run.actions


def test_stale_holdings_make_stale_figures_and_one_action(desk, prices):
    prices.loc["2020-03-10":, "GBP"] = np.nan
    desk.save(prices)
    desk.configure(**KEYS | {"stress": {"worst": None}, "margin": {}})
    run = desk.run()
    assert by_name(run)["worst"].status == run.portfolio.margin.status == "stale"
    assert [name for name, *_ in run.actions] == ["GBP"]


def test_a_test_that_fails_needs_action_and_holds_back_nothing(with_report, desk):
    desk.configure(
        positions=HELD, stress={"typo": {"shocks": {"JPYY": 0.1}}, "old": {"replay": 1987}}
    )
    run = desk.run()
    assert [each[:2] for each in run.actions] == [
        ("stress old", "failed"),
        ("stress typo", "failed"),
    ]
    assert "Did you mean 'JPY'" in run.actions[1][2] and run.portfolio.var
    assert "Stress typo" in (desk.output / "2020-03-20" / "report.html").read_text()


def test_an_old_split_makes_the_worst_year_suspect_until_it_is_adjusted(desk, prices):
    keys = KEYS | {"stress": {"worst": {}}, "margin": {"tool": "stressed", "level": 0.995}}
    desk.configure(**keys)
    clean = by_name(desk.run())["worst"]
    prices.loc[:"2012-05-31", "USD"] *= 2
    desk.save(prices)
    actions = desk.run().actions
    assert [each[:2] for each in actions] == [("stress worst", "suspect"), ("margin", "suspect")]
    assert "2012-06-01" in actions[0][2]
    desk.configure(**keys, series={"USD": {"adjust": {"2012-06-01": 2}}})
    run = desk.run()
    assert not run.actions and by_name(run)["worst"].es == pytest.approx(clean.es)


def test_a_flat_book_needs_no_action(desk):
    desk.configure(**KEYS | {"positions": {"USD": 0}})
    run = desk.run()
    assert not run.actions and not run.portfolio.stress


def test_a_pin_blames_the_data_for_a_quote_before_the_window(desk, prices):
    desk.configure(**KEYS)
    pin = volfit.pin(desk.config, desk.folder / "pin.yaml")
    assert volfit.verify(pin)
    prices.loc["2008-10-31", "USD"] *= 1.01
    desk.save(prices)
    (move,) = volfit.verify(pin).moves
    assert move.causes == ("data",) and any("loss of lehman" in line for line in move.details)


def test_the_backtest_command_tests_the_margin(desk, prices):
    desk.configure(**KEYS)
    printed = desk.command("backtest", "--days", 20, "--series", "portfolio").stdout
    returns = np.log(prices).diff()
    expected = volfit.backtest_margin(returns, HELD, window=500, days=20, tool="floor")
    folder = desk.output / "backtest" / "2020-03-20"
    table = pd.read_csv(folder / "margin.csv", index_col="tool")
    pd.testing.assert_frame_equal(table, expected.table, rtol=1e-3)
    assert len(pd.read_csv(folder / "daily_margins.csv")) == 19 and "peak to trough" in printed
    document = json.loads((folder / "results.json").read_text())
    assert document["margin"]["tools"]["floor"]["mean"] == pytest.approx(table.at["floor", "mean"])


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"margin": {"tool": "flor"}}, r"margin.tool \(line \d+\).*Did you mean 'floor'"),
        ({"stress": {"a": {"replay": "15/09/2008"}}}, r"stress.a.replay \(line \d+\)"),
        ({"stress": {"a": {"replay": 2008, "period": 2008}}}, "separate tests"),
        ({"stress": {"a": {"shocks": {"USD": "down"}}}}, r"stress.a.shocks.USD \(line \d+\)"),
        ({"positions": {}}, "give `positions`"),
    ],
    ids=str,
)
def test_a_wrong_section_is_refused_before_any_data_is_read(desk, keys, words):
    desk.configure(**KEYS | keys)
    with pytest.raises(volfit.SettingError, match=words):
        desk.run()


def test_a_bad_price_leads_the_reasons_and_is_not_an_action_for_each_test(desk, prices):
    prices.loc["2020-03-18", "GBP"] *= 100
    prices.loc[:"2009", "USD"] = np.nan  # so that the replay has a warning of its own
    desk.save(prices)
    desk.configure(**KEYS | {"stress": {"lehman": STRESS["lehman"]}, "risk": {"horizons": [10]}})
    run = desk.run()
    assert run.portfolio.reason.startswith("It holds 'GBP', whose status is suspect.")
    test = by_name(run)["lehman"]
    assert test.status == "suspect" and test.reason.startswith(run.portfolio.reason)
    assert "no history for 'USD'" in test.reason
    assert "stress lehman" not in [name for name, *_ in run.actions]
