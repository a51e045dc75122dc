"""Instruments through a run, its files, its store, its scores and the API."""

import pandas as pd
import pytest
from fastapi.testclient import TestClient

import volfit
from tests.portfolios.markets import TENORS, quotes, returns_of
from tests.portfolios.test_instruments import BOND, PUT, ZERO
from volfit.api import create_app

PRICES = quotes(600)
ROWS = [
    BOND | {"book": "rates", "sector": "government"},
    BOND | {"book": "rates", "sector": "government", "maturity": "2026-02-15", "amount": -2e6},
    PUT | {"book": "equity", "sector": "index", "dividend": 1.5},
    {"book": "equity", "series": "SPX", "amount": 3e6, "sector": "index"},
    {"book": "oil", "series": "OIL", "type": "future", "quantity": 9, "multiplier": 1000},
]
MORE = {
    "nav": 1e7,
    "benchmark": "SPX",
    "factors": ["SPX", "10y"],
    "hedges": ["OIL", "SPX"],
    "stress": {
        "up": {"shocks": {"UST": 1}, "others": "fixed"},
        "fall": {"shocks": {"index": -0.2}},
    },
    "margin": {},
    "limits": {
        "total": {"var_of_nav": "1%", "tracking_error": "50%", "amber": "20%"},
        "rates": {"stress": {"up": 1e6}},
        "sector=index": {"net": 3e6},
        "factor=SPX": {"net": 9e6},
    },
}


def set_up(desk, rows=ROWS, yields=None, **keys):
    desk.save(PRICES.drop(columns=list(TENORS)))
    desk.save(PRICES[list(TENORS)] / (100 if yields else 1), "yields.csv")
    table = pd.DataFrame(rows)
    if "expiry" in table:
        table["maturity"] = table.pop("expiry").fillna(table.get("maturity", ""))
    table.to_csv(desk.folder / "held.csv", index=False)
    data = [
        {"path": "prices.csv", "kind": "price"},
        {"path": "yields.csv", "kind": "level"} | (yields or {}),
    ]
    positions = {"path": "held.csv", "tags": ["sector"]}
    desk.configure(data=data, positions=positions, curves=ZERO, model={"vol": "ewma"}, **keys)


def in_python(rows=ROWS, until=None):
    more = {"levels": list(TENORS), "prices": PRICES, "curves": ZERO, "vol": "ewma"}
    return volfit.portfolio(returns_of(PRICES).loc[:until], rows, nav=1e7, benchmark="SPX", **more)


def test_python_a_run_its_files_and_a_stored_run_agree(desk, with_report):
    set_up(desk, **MORE)
    run, book = desk.run(), in_python()
    whole, stored = run.portfolio, volfit.open_portfolio(desk.config)
    assert not run.actions
    assert [whole.var, stored.risk().var] == pytest.approx([book.risk().var] * 2)
    assert whole.margin.var == pytest.approx(book.margin().var)
    assert whole.stress[1].loss == pytest.approx(
        book.stress(shocks={"UST": 1}, others="fixed").loss
    )
    assert whole.breakdown.tracking_error == pytest.approx(book.tracking_error())
    assert [use.figure for use in whole.limits] == pytest.approx(stored.limits()["figure"].tolist())
    assert {use.status for use in whole.limits} == {"ok", "amber"}

    def read(name):
        return pd.read_csv(desk.output / "2024-03-13" / name)

    sums = read("breakdown.csv").groupby("by")["var"].sum().to_dict()
    assert sums == pytest.approx(dict.fromkeys(("total", "sector", "type", "factor"), whole.var))
    rates = read("key_rates.csv").query("book == 'total'").set_index("series")["dv01"]
    assert rates.to_dict() == pytest.approx(book.key_rates().sum().to_dict())
    parts = read("portfolio.csv").dropna(subset="series").query("horizon == 1")
    assert len(parts) == 5 and parts["var"].sum() == pytest.approx(whole.var)
    assert "bond 4% 2026-02-15" in {*parts["instrument"]} & {*read("stress.csv")["instrument"]}
    assert read("positions.csv")["value"].sum() == pytest.approx(book.positions.sum())
    best = read("hedges.csv").iloc[0]
    tried = volfit.what_if(desk.config, {best["series"]: best["amount"]})
    assert tried.table.at["total", "var_after"] == pytest.approx(best["var"])
    assert {use.book for use in tried.limits} == {"total", "sector=index", "factor=SPX"}
    page = (desk.output / "2024-03-13" / "report.html").read_text()
    assert all(
        words in page
        for words in ("Risk by sector", "Best hedges", "Tracking error", "badge amber")
    )
    printed = desk.command("run")
    assert printed.exit_code == 0 and "AMBER" in printed.stdout and "by factor" in printed.stdout
    assert volfit.reproduce(desk.config, "latest")


def test_yields_in_decimals_give_the_same_risk_where_their_source_says_so(desk):
    set_up(desk, yields={"units": "decimal"})
    assert desk.run().portfolio.var == pytest.approx(in_python().risk().var)


def test_a_backtest_of_a_config_is_pythons(desk):
    set_up(desk, backtest={"days": 40, "window": 400})
    more = {"levels": list(TENORS), "prices": PRICES, "curves": ZERO, "vol": "ewma"}
    own = volfit.backtest_portfolio(returns_of(PRICES), ROWS, days=40, window=400, **more)
    assert desk.command("backtest", "--series", "portfolio").exit_code in (0, 1)
    (path,) = desk.output.rglob("forecasts.csv")
    found = pd.read_csv(path).query("series == 'portfolio' and model != 'historical simulation'")
    for column in "var", "realised":
        assert found[column].to_numpy() == pytest.approx(own.forecasts[column].to_numpy())


def test_each_var_is_scored_against_the_full_revaluation_of_its_own_day(desk, monkeypatch):
    set_up(desk)
    desk.run("2024-03-12", since="2024-03-07")
    from volfit.store.forecasts import BookForecasts

    unpacked, holdings = [], BookForecasts.holdings
    monkeypatch.setattr(BookForecasts, "holdings", lambda own: unpacked.append(1) or holdings(own))
    whole = desk.run().portfolio
    assert len(unpacked) == 1 and whole.score.days == 4
    for before, met in zip(PRICES.index[-5:], whole.outcomes, strict=False):
        then, now = (in_python(ROWS[:2], day) for day in (before, str(met.date)))
        if met is whole.outcomes[-1]:
            shocks = returns_of(PRICES).loc[str(met.date), list(TENORS)].to_dict()
            rates = next(book for book in whole.books if book.book == "rates")
            assert rates.score.latest.realised == pytest.approx(-then.stress(shocks=shocks).loss)
        # Against the change in value itself, which also has a day's interest and a weekend's decay.
        then, now = (in_python(ROWS[2:3], day) for day in (before, str(met.date)))
        change = now.positions.sum() - then.positions.sum()
        growth = (PRICES.loc[str(met.date)] / PRICES.loc[before])["SPX"] - 1
        change += 3e6 * growth + 9000 * (PRICES.loc[str(met.date)] - PRICES.loc[before])["OIL"]
        then, now = (in_python(ROWS[:2], day) for day in (before, str(met.date)))
        assert met.realised == pytest.approx(
            change + now.positions.sum() - then.positions.sum(), abs=1500
        )


def test_a_new_price_is_the_markets_move_and_a_new_strike_is_a_trade(desk):
    put = PUT | {"implied": None, "price": 90.0, "sector": "index"}
    set_up(desk, [put])
    desk.run("2024-03-11")
    set_up(desk, [put | {"price": 140.0}])
    change = desk.run("2024-03-12").portfolio.change
    assert change.trades == 0 and change.market != 0
    assert volfit.diff(desk.config, "2024-03-11", "2024-03-12").portfolio["trades"] == 0
    set_up(desk, [put | {"price": 140.0, "strike": 3700}])
    change = desk.run().portfolio.change
    split = volfit.diff(desk.config, "2024-03-12", "2024-03-13").portfolio
    assert change.trades == pytest.approx(split["trades"]) != 0 and split["software"] == 0


def test_a_faulty_instrument_fails_its_own_book_by_its_line(desk):
    set_up(desk, [*ROWS[:2], ROWS[2] | {"expiry": "2023-06-21"}])
    equity, rates = desk.run().portfolio.books
    assert rates.var > 0 and equity.var is None
    assert "line 4" in equity.reason and "ended on 2023-06-21" in equity.reason


def test_a_factor_that_is_not_in_the_data_needs_action_and_holds_back_nothing(desk):
    set_up(desk, factors=["SPY"], hedges=["SPX"])
    run = desk.run()
    ((name, _, reason),) = run.actions
    assert name == "breakdown" and "Did you mean 'SPX'" in reason
    assert run.portfolio.var and run.portfolio.breakdown.hedges


def test_the_api_gives_the_breakdown_and_tries_hedges_and_instruments(desk):
    set_up(desk, **MORE)
    desk.run()
    with TestClient(create_app(desk.config), "http://localhost", client=("127.0.0.1", 1)) as client:
        found = client.get("/api/runs/latest/breakdown").json()
        assert {split["by"] for split in found["splits"]} == {"sector", "type", "factor"}
        hedges = client.post("/api/runs/latest/hedges", json={"series": ["OIL", "SPX"]}).json()
        assert hedges == found["hedges"]
        trade = PUT | {"book": "equity", "tags": {"sector": "index"}}
        tried = client.post("/api/runs/latest/what-if", json={"trades": [trade]}).json()
        assert tried["books"][0]["var_after"] == pytest.approx(
            in_python().what_if([PUT]).risk().var
        )
        for path, body in (
            ("what-if", {"trades": [trade | {"expiry": "soon"}]}),
            ("what-if", {"trades": [trade | {"strike": None}]}),
            ("hedges", {"series": ["OIL"], "book": "sector=none"}),
        ):
            assert client.post(f"/api/runs/latest/{path}", json=body).status_code == 422


def test_a_row_that_cannot_be_valued_is_failed_in_the_positions_file(desk):
    set_up(desk, [*ROWS, {"book": "new", "series": "XYZ", "amount": 1e6}])
    desk.run()
    rows = pd.read_csv(desk.output / "2024-03-13" / "positions.csv")
    (failed,) = rows.query("status != 'ok'").itertuples()
    assert (failed.series, failed.status) == ("XYZ", "failed") and "XYZ" in failed.reason
