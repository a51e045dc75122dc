import json
from datetime import date

import numpy as np
import pytest

import volfit
from volfit import pipeline
from volfit.analysis import attribution
from volfit.assessment import assess
from volfit.pipeline import daily
from volfit.pipeline.monitoring import scores as monitor

CAUSES = [cause for cause in attribution.CAUSES if cause not in ("events", "decisions")]


def codes(result):
    return [alert.code for alert in result.alerts]


def test_published_forecasts_are_scored_against_the_next_day(desk, prices):
    desk.configure({"columns": ["GBP"]}, risk={"short": True})
    (gbp,) = desk.run(since="2020-03-05").series
    with pipeline.open_store(desk.config) as store:
        history = store.history("GBP")
    realised = np.log(prices["GBP"]).diff()[history.index[1:]]
    expected = {
        "long": -realised > history["var"].shift()[1:],
        "short": realised > history["var_short"].shift()[1:],
    }
    assert expected["short"].sum() >= 1
    for score in gbp.scores:
        assert (score.days, score.breaches) == (11, expected[score.side].sum())
        assert score.latest.realised == pytest.approx(realised.iloc[-1])
    assert history["breach_short"][1:].tolist() == expected["short"].tolist()
    assert gbp.previous.var == history["var"].iloc[-2]
    assert "BREACH" in desk.command("history", "GBP").stdout


def test_breaches_turn_the_light_and_change_no_status(desk, prices):
    prices.iloc[-3:, 0] = prices.iloc[-4, 0] * np.array([0.97, 0.91, 0.79])
    desk.save(prices)
    desk.configure(
        {"columns": ["USD"]},
        model={"vol": "ewma"},
        series={"USD": {"accept": ["2020-03-18", "2020-03-19", "2020-03-20"]}},
    )
    (usd,) = desk.run(since="2020-03-17").series
    assert (usd.scores[0].breaches, usd.scores[0].zone) == (3, "yellow")
    assert {"breach", "traffic_light", "var_move"} <= set(codes(usd)) and not usd.needs_action
    var = usd.scores[0].latest.var
    assert (
        f"was {np.log(0.79 / 0.91):.2%}, past the long VaR of {var:.2%}." in usd.alerts[0].message
    )


@pytest.mark.parametrize(
    ("days", "level", "first_yellow", "first_red"),
    [(10, 0.99, 3, 6), (100, 0.99, 3, 6), (250, 0.99, 5, 10), (10, 0.95, 3, 6)],
)
def test_the_light_needs_more_than_a_breach_or_two_and_is_basels_at_250_days(
    days, level, first_yellow, first_red
):
    zones = [monitor.zone_of(np.arange(days) < count, level) for count in range(11)]
    assert (zones.index("yellow"), zones.index("red")) == (first_yellow, first_red)
    assert monitor.zone_of(np.array([True]), level) == "green"


def test_a_mended_price_is_explained_by_the_next_run_and_the_history(desk, prices):
    spoilt = prices.copy()
    spoilt.loc["2020-03-19", "USD"] *= 100
    desk.save(spoilt)
    bad = desk.results("2020-03-19")["USD"]
    desk.save(prices)
    alerts = {alert.code: alert.message for alert in desk.results()["USD"].alerts}
    assert alerts["var_move"].endswith("since 2020-03-19, when its status was suspect.")
    shown = " ".join(desk.command("history", "USD").stdout.split())
    assert (
        f"2020-03-19.1: {bad.reason.partition(' If it')[0]}" in shown
        and "GARCH(1,1)-normal" in shown
    )


def test_a_forecast_is_scored_once_and_after_a_missed_run(desk, prices):
    for day in "2020-03-13", "2020-03-14", "2020-03-15":  # a Friday and its weekend
        friday = desk.results(day)["USD"]
    (score,) = desk.results("2020-03-19")["USD"].scores
    monday = np.log(prices["USD"]).diff()["2020-03-16"]
    assert (score.days, score.breaches, score.latest) == (1, -monday > friday.var, None)
    desk.configure(risk={"var": 0.95})
    assert desk.results()["USD"].scores == ()


def test_scores_follow_each_series_as_the_book_changes(desk):
    for day, columns in (16, ["USD", "GBP"]), (17, ["JPY", "USD"]), (18, ["JPY"]), (19, ["USD"]):
        desk.configure({"columns": columns})
        last = desk.results(date(2020, 3, day))
    desk.configure()
    scores = {name: result.scores[0] for name, result in desk.results().items()}
    assert {name: score.days for name, score in scores.items()} == {"USD": 3, "GBP": 1, "JPY": 2}
    assert scores["USD"].latest.var == last["USD"].var


def test_unusual_moves_and_lost_series_are_pointed_out(desk):
    desk.run("2020-02-03")
    assert codes(desk.results("2020-02-04")["USD"]) == []
    desk.configure({"columns": ["USD", "GBP"]}, alerts={"parameter_move": 1e-6})
    run = desk.run("2020-02-05")
    assert "parameter_move" in codes(run.series[0]) and "'JPY'" in run.notes[0].message
    desk.configure(model={"dist": "t"})
    assert "model_change" in codes(desk.results("2020-02-06")["USD"])


def test_a_failed_fit_takes_the_last_good_parameters_and_later_ewma(desk, prices, monkeypatch):
    desk.configure(fallback={"days": 3})
    good = desk.results("2020-03-16")["USD"]
    monkeypatch.setattr(
        assess, "fit_many", lambda xs, *_, **__: [volfit.InputError("No peak.")] * len(xs)
    )
    returns = np.log(prices["USD"]).diff().dropna()

    for day in "2020-03-17", "2020-03-19":
        usd = desk.results(day)["USD"]
        assert (usd.status, usd.fallback.source) == ("fallback", "last_good")
        assert usd.fallback.fitted_on == date(2020, 3, 16)
        assert "parameters of 2020-03-16. No peak." in usd.reason
    p, variance = good.estimate.params, good.volatility**2
    for shock in returns["2020-03-17":"2020-03-19"] - p["mu"]:
        variance = p["omega"] + p["alpha"] * shock**2 + p["beta"] * variance
    assert usd.volatility == pytest.approx(variance**0.5, rel=1e-9)
    assert volfit.reproduce(desk.config, "2020-03-19")

    usd = desk.results("2020-03-20")["USD"]
    assert (usd.status, usd.fallback.source) == ("fallback", "ewma") and "EWMA" in usd.reason
    ewma = (returns**2).ewm(alpha=0.06, adjust=False).mean().iloc[-1]
    assert usd.volatility == pytest.approx(ewma**0.5, rel=1e-9)


def test_a_lost_regressor_makes_the_fits_fall_back(desk, prices):
    regressor = {"series": "USD", "lag": 1, "transform": "squared_return"}
    source = {"path": "usd.csv", "kind": "price"}
    desk.save(prices[["USD"]], "usd.csv")
    desk.configure(
        {"columns": ["GBP"]}, regressors=source, model={"variance_regressors": regressor}
    )
    assert desk.results("2020-03-19")["GBP"].fallback is None
    (desk.folder / "usd.csv").unlink()
    gbp = desk.results()["GBP"]
    assert (gbp.status, gbp.fallback.source) == ("fallback", "ewma") and "'USD'" in gbp.reason


def shares(desk, a, b):
    found = volfit.diff(desk.config, a, b)
    table = found.table.reindex(columns=["change", *CAUSES], fill_value=0.0)
    assert table[CAUSES].sum(axis=1).tolist() == pytest.approx(table["change"].tolist(), abs=1e-10)
    return found, {name: [c for c in CAUSES if row[c] != 0] for name, row in table.iterrows()}


def test_diff_splits_a_change_by_its_causes(desk, prices):
    held = {"positions": {"USD": 1e6, "GBP": 1e6}}
    desk.configure(**held)
    before = desk.run("2020-03-19")
    desk.run()
    found, causes = shares(desk, "2020-03-19", "2020-03-20")
    assert causes == dict.fromkeys(prices, ["new_data", "refit"])  # noqa: RUF024
    returns = np.log(prices["USD"]).diff().dropna()
    updated = volfit.fit(returns[:-1]).update(returns[-1:]).risk().var
    assert found.table.loc["USD", "new_data"] == pytest.approx(
        updated - before.series[0].var, rel=1e-4
    )
    assert found.portfolio["var_a"] == before.portfolio.figures[0].var
    assert found.portfolio[["new_data", "refit"]].sum() == pytest.approx(found.portfolio["change"])
    backwards, _ = shares(desk, "2020-03-20", "2020-03-19")
    assert backwards.table.iloc[:, 2:].equals(0 - found.table.iloc[:, 2:])

    prices.loc["2020-03-17", "USD"] *= 1.01
    desk.save(prices)
    desk.run()
    _, causes = shares(desk, "2020-03-20.1", "2020-03-20.2")
    assert causes == {"USD": ["restated_data", "refit"], "GBP": [], "JPY": []}

    desk.configure(risk={"var": 0.95}, **held)
    desk.run()
    found, causes = shares(desk, "2020-03-20.2", "latest")
    assert causes["GBP"] == ["config"] and found.config_changes == ["risk.var: 0.99 -> 0.95"]
    assert shares(desk, "2020-03-19", "latest")[1]["USD"] == CAUSES[:4]
    assert "restated data" in desk.command("diff", "2020-03-19", "latest").stdout


def test_diff_blames_the_software_for_what_an_older_version_did(desk, monkeypatch):
    with monkeypatch.context() as older:
        older.setattr(daily, "versions", lambda: {"volfit": "0.0.1"})
        real = assess.fit_many
        older.setattr(assess, "fit_many", lambda xs, model, **_: real([x[50:] for x in xs], model))
        desk.run()
    desk.run()
    assert shares(desk, "2020-03-20.1", "2020-03-20.2")[1]["USD"] == ["software"]
    assert volfit.reproduce(desk.config, "2020-03-20.1").moves[0].causes == ("software",)


def test_diff_leaves_blank_what_only_one_run_has(desk):
    desk.configure({"columns": ["USD", "GBP"]})
    desk.run("2020-03-19")
    desk.configure({"columns": ["USD", "JPY"]})
    desk.run()
    series = json.loads(desk.command("diff", "2020-03-19", "2020-03-20", "--json").stdout)["series"]
    assert series["JPY"]["var_a"] is series["GBP"]["var_b"] is series["GBP"]["refit"] is None
    assert series["USD"]["config"] == 0
