"""`volfit backtest`, on a config and on another system's file."""

import json

import numpy as np
import pandas as pd
import pytest
import yaml
from scipy import stats
from typer.testing import CliRunner

import volfit
from volfit.cli.main import app
from volfit.pipeline.workers import Workers
from volfit.report import render_backtest
from volfit.validation import backtest as validation
from volfit.validation.backtest import validate
from volfit.validation.backtest_files import backtest_files

FILES = ["forecasts.csv", "report.html", "results.json", "summary.csv", "tests.csv"]


def command(*arguments):
    return CliRunner().invoke(app, ["backtest", *map(str, arguments)], catch_exceptions=False)


def as_json(*arguments):
    return json.loads(command(*arguments, "--json").stdout, parse_constant=pytest.fail)


@pytest.fixture
def prices(rates):
    return rates.loc["2007":"2009", ["USD", "GBP"]].copy()


@pytest.fixture
def configure(tmp_path, prices):
    def configure(table=prices, source=None, **keys):
        table.to_csv(tmp_path / "prices.csv")
        data = [{"path": "prices.csv", "kind": "price"} | (source or {})]
        usual = {"name": "desk", "data": data, "output": "out", "backtest": {"window": 500}}
        (tmp_path / "desk.yaml").write_text(yaml.safe_dump(usual | keys))
        return tmp_path / "desk.yaml"

    return configure


def test_a_config_gives_the_figures_of_the_python_call(configure, prices, tmp_path):
    settings = {"window": 500, "refit_every": 5, "days": 200}
    risk = {"var": 0.95, "es": 0.9, "method": "gpd"}
    result = command(configure(model={"dist": "t"}, backtest=settings, risk=risk))
    assert (result.exit_code, "Nothing needs action." in result.stdout) == (0, True)
    folder = tmp_path / "out" / "backtest" / "2009-12-31"
    assert sorted(path.name for path in folder.iterdir()) == FILES

    returns = np.log(prices["GBP"]).diff().dropna()
    expected = volfit.backtest(
        returns, dist="t", level=0.95, es_level=0.9, method="gpd", **settings
    )
    own = "series == 'GBP' and model != 'EWMA'"
    rows = pd.read_csv(folder / "forecasts.csv", index_col="date", parse_dates=True).query(own)
    assert rows.index.tolist() == expected.forecasts.index.tolist()
    assert rows[["var", "es"]].to_numpy() == pytest.approx(
        expected.forecasts[["var", "es"]], rel=1e-5
    )
    tests = pd.read_csv(folder / "tests.csv").query(own)
    assert tests["p_value"].to_numpy() == pytest.approx(expected.tests["p_value"], rel=1e-4)
    assert pd.read_csv(folder / "summary.csv").query(own)["breaches"].item() == expected.breaches
    saved = json.loads((folder / "results.json").read_text())
    assert (saved["format"], saved["series"][1]["backtests"][0]["days"]) == (1, 200)
    assert "GARCH(1,1)-t" in (folder / "report.html").read_text(encoding="utf-8")


def test_workers_change_no_number(configure):
    config = configure()
    assert as_json(config, "--workers", 2) == as_json(config)


def test_the_command_holds_only_the_forecasts_that_it_may_draw(configure, prices, monkeypatch):
    monkeypatch.setattr("volfit.report.backtest.MOST_CHARTED", 1)
    config = configure(prices.assign(COPY=prices["USD"]))
    with backtest_files(config.parent) as files:
        whole, held = validate(config), validate(config, keep=files.add)
    assert held.to_dict() == whole.to_dict()
    assert render_backtest(held) == render_backtest(whole)
    assert [
        len(b.forecasts) == b.days for b in held.series[0].comparisons["long"].backtests.values()
    ] == [True, True]
    last = held.series[2].comparisons["long"].main
    assert len(last.forecasts) == last.breaches < last.days
    command(config)
    rows = pd.read_csv(config.parent / "out" / "backtest" / "2009-12-31" / "forecasts.csv")
    assert len(rows) == whole.pooled["days"].sum()


def test_results_keep_the_configs_order_whichever_finishes_first(configure, monkeypatch):
    in_order, seen = Workers.each, []
    monkeypatch.setattr(Workers, "each", lambda *given: list(in_order(*given))[::-1])
    validate(configure(), days=20, keep=lambda series: seen.append(series.name) or series)
    assert seen == ["USD", "GBP"]


def test_nothing_after_the_date_is_seen(configure, prices):
    regressors = {"variance_regressors": {"series": "USD", "lag": 1, "transform": "squared_return"}}
    before = as_json(configure(model=regressors), "--as-of", "2009-06-30")
    prices.loc["2009-07":] *= 2
    assert as_json(configure(prices, model=regressors), "--as-of", "2009-06-30") == before
    assert before["as_of"] == "2009-06-30" and before["pooled"][0]["series"] == 2


@pytest.mark.internal_error
def test_a_bad_series_stops_no_other(configure, prices, monkeypatch):
    prices = prices.assign(FLAT=1.0, NEW=prices["USD"]["2009":], FAULT=prices["USD"])
    real = validation.comparisons
    monkeypatch.setattr(
        validation, "comparisons", lambda r, *rest: 1 / 0 if r.name == "FAULT" else real(r, *rest)
    )
    config = configure(prices, {"columns": [*prices, "ABSENT"]})
    reasons = {
        s["series"]: s["reason"] for s in as_json(config)["series"] if s["status"] == "failed"
    }
    causes = {"FLAT": "constant", "NEW": "`window`", "FAULT": "Internal", "ABSENT": "no series"}
    assert list(reasons) == list(causes)
    assert all(cause in reasons[name] for name, cause in causes.items())
    result = command(config)
    assert (result.exit_code, "Needs action:\n  FLAT" in result.stdout) == (1, True)
    assert "nan" not in result.stdout and "None" not in result.stdout


def test_a_remedy_names_the_config(configure, prices, tmp_path):
    prices.iloc[-5:, 0] /= 2
    config = configure()
    printed = command(config, "--output", tmp_path / "files").stdout
    for text in printed, (tmp_path / "files" / "report.html").read_text():
        assert f"volfit settle {config} " in text and "settle CONFIG" not in text


def test_the_red_zone_needs_action(configure, sp500):
    index = np.exp(sp500.cumsum() / 100).to_frame()
    config = configure(index, risk={"method": "parametric"}, backtest={"refit_every": 100})
    result = command(config)
    assert result.exit_code == 1
    assert "SPX     rejected" in result.stdout and "red zone" in result.stdout


def test_sides_follow_the_kind_and_the_positions(configure):
    def sides(config):
        return validate(config, days=20).table["side"].tolist()

    assert sides(configure(positions={"GBP": -1e6})) == ["long", "long", "short", "long"]
    assert sides(configure(source={"kind": "level"})) == ["fall", "rise"] * 2


@pytest.mark.parametrize("method", ["fhs", "parametric"])
def test_each_date_is_judged_on_the_candidate_that_its_run_would_choose(configure, prices, method):
    candidates = [{"vol": "ewma"}, {"vol": "ewma", "dist": "t"}]
    model = {"candidates": candidates, "window": 250}
    config = configure(model=model, risk={"method": method}, positions={"USD": 1.0}, backtest={})
    series, book = validate(config, series=["USD", "portfolio"], days=400).series
    assert series.comparisons["long"].main.label == "Best by BIC"
    forecasts, returns, chosen = (
        series.comparisons["long"].main.forecasts,
        np.log(prices["USD"]).diff(),
        set(),
    )
    for day, var in forecasts[["as_of", "var"]].iloc[::20].itertuples(index=False):
        best = volfit.select(returns[:day].iloc[-250:], candidates).best
        assert var == pytest.approx(best.risk(method=method).var, rel=1e-3)
        chosen.add(best.model.dist)
    assert chosen == {"normal", "t"}
    if method == "fhs":
        in_money = book.comparisons["long"].main.forecasts["var"]
        assert in_money.tolist() == pytest.approx((-np.expm1(-forecasts["var"])).tolist(), rel=1e-3)


def test_a_window_other_than_the_daily_runs_is_noted(configure):
    (note,) = validate(configure(), days=20).notes
    assert "2,500 days" in note
    assert not validate(configure(model={"window": 500}), days=20).notes


def test_a_series_without_dates(configure, prices):
    numbered = prices.reset_index(drop=True).rename_axis("day")
    assert command(configure(numbered), "--days", 20).exit_code == 0


def test_names_stay_text(configure, prices, tmp_path):
    name = "=1+1 <script>\x1b[2J"
    result = command(configure(prices.rename(columns={"USD": name})), "--output", tmp_path / "o")
    assert "\x1b" not in result.stdout
    for file in ("summary.csv", "tests.csv", "forecasts.csv"):
        assert pd.read_csv(tmp_path / "o" / file)["series"][0] == f"'{name}"
    assert "1+1 <script>" not in (tmp_path / "o" / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("arguments", "keys", "cause"),
    [
        (["--series", "GPB"], {}, "Did you mean 'GBP'"),
        (["--workers", 0], {}, "workers must be"),
        (["--days", 2], {}, "days must be"),
        (["--level", 0.95], {}, "--level is for a file"),
        (["--decimal", ","], {}, "--decimal is for a file"),
        ([], {"backtest": {"window": 2000}}, "No series could be backtested"),
        (["--days", 20], {"output": "prices.csv"}, "cannot be written"),
    ],
)
def test_what_cannot_be_done_says_why(configure, arguments, keys, cause):
    with pytest.raises(volfit.VolfitError, match=cause):
        command(configure(**keys), *arguments)


@pytest.fixture
def book():
    """300 days with 4 breaches, on each of which the VaR is lower than the day before."""
    days = pd.bdate_range("2023-01-02", periods=300, name="Date")
    pnl, var = (1e4 * np.sin(np.arange(300))).round(2), np.resize([30_000.5, 20_000.5], 300)
    pnl[[11, 101, 151, 251]] = -25_000.25
    return pd.DataFrame({"P&L": pnl, "VaR": var, "ES": 1.2 * var}, days)


@pytest.fixture
def tested(tmp_path):
    def tested(table, *arguments, **csv):
        table.to_csv(tmp_path / "book.csv", **csv)
        return as_json(tmp_path / "book.csv", *arguments)

    return tested


def test_a_file_needs_no_options(tested, book, tmp_path):
    found = tested(book, "--output", tmp_path / "o")
    (own,) = found["series"][0]["backtests"]
    ratio = 2 * (stats.binom.logpmf(4, 300, 4 / 300) - stats.binom.logpmf(4, 300, 0.01))
    assert (own["days"], own["breaches"], found["series"][0]["series"]) == (300, 4, "book")
    assert own["tests"]["kupiec"]["statistic"] == pytest.approx(ratio)
    z2 = 1 - 4 * 25_000.25 / (1.2 * 20_000.5) / 3
    assert own["tests"]["acerbi_szekely"]["statistic"] == pytest.approx(z2)
    assert sorted(path.name for path in (tmp_path / "o").iterdir()) == FILES
    assert "acerbi_szekely" in command(tmp_path / "book.csv").stdout


def test_a_file_as_desks_save_it_gives_the_same(tested, book):
    expected = tested(book)["series"]
    negative = book.assign(VaR=-book["VaR"], ES=-book["ES"])
    assert tested(negative)["series"] == expected
    assert tested(book[::-1], sep=";", decimal=",", date_format="%d.%m.%Y")["series"] == expected
    assert tested(pd.concat([book, book[-5:]]))["series"] == expected
    undated = tested(book, index=False)["series"]
    for found in expected, undated:
        assert len(found[0]["backtests"][0].pop("breach_dates")) == 4
    assert undated == expected


def test_a_var_on_the_day_it_was_made(tested, book):
    early = book.assign(VaR=book["VaR"].shift(-1), ES=book["ES"].shift(-1))
    counts = [
        tested(early, "--lag", lag)["series"][0]["backtests"][0]["breaches"] for lag in (0, 1)
    ]
    assert counts == [0, 4]


@pytest.mark.parametrize(
    ("header", "level"),
    [
        ("VaR95", 0.95),
        ("VaR (97.5%)", 0.975),
        ("var_975", 0.975),
        ("VaR_99_1d", 0.99),
        ("1d VaR", 0.99),
    ],
)
def test_the_level_comes_from_the_header(tested, book, header, level):
    assert tested(book.rename(columns={"VaR": header}))["level"] == level
    assert tested(book.rename(columns={"VaR": header}), "--level", 0.9)["level"] == 0.9


def test_a_long_table_tests_each_book_alone(tested, book):
    books = {"fx": book, "rates": book.assign(VaR=5000.5), "new": book[:3]}
    found = tested(pd.concat(books, names=["Desk"]))
    statuses = {series["series"]: series["status"] for series in found["series"]}
    assert statuses == {"fx": "ok", "rates": "rejected", "new": "failed"}
    assert found["needs_action"]


def test_two_var_columns_are_compared(tested, book):
    found = tested(book.assign(Old=9e4), "--var", "var", "--var", "old", "--es", "es")
    assert [pair["better"] for pair in found["series"][0]["pairs"]] == ["VaR"]


def test_the_published_values_from_a_file(published, reference_data):
    entry = published["var_backtest_tstests"]
    columns = ["--pnl", "actual", "--var", "q05_derived", "--pit", "pit_derived", "--level", 0.95]
    (own,) = as_json(reference_data / entry["data"], *columns)["series"][0]["backtests"]
    assert own["breaches"] == entry["failures"]
    for test, key in {
        "kupiec": "kupiec_uc",
        "christoffersen_conditional_coverage": "christoffersen_cc",
        "du_escanciano": "du_escanciano_es_unconditional",
    }.items():
        ours = own["tests"][test]["statistic"], own["tests"][test]["asymptotic_p_value"]
        assert ours == pytest.approx((entry[key]["stat"], entry[key]["p"]), abs=5e-5)


@pytest.mark.parametrize(
    ("change", "arguments", "cause"),
    [
        (lambda b: b.rename(columns={"P&L": "Result"}), [], "--pnl which column"),
        (lambda b: b.assign(VaR95=1.5), [], "--var which column"),
        (lambda b: b, ["--var", "VaR99"], "no column 'VaR99'"),
        (lambda b: b, ["--var", "VaR", "--pnl", "VaR"], "one part only"),
        (lambda b: b, ["--var", "Date"], "Date"),
        (lambda b: b, ["--level", 99], "confidence level"),
        (lambda b: b, ["--lag", -1], "lag must be"),
        (lambda b: b, ["--days", 20], "--days is for a config"),
        (lambda b: b.assign(VaR=np.nan), [], "pnl 300, var 0"),
        (lambda b: b.assign(VaR="2.5%"), [], "percent signs"),
        (lambda b: b.astype(object).replace(-25_000.25, "oops"), [], "line 253.*'oops'"),
        (lambda b: pd.concat([b, 2 * b[-1:]]), [], "different values for 2024-02-23"),
    ],
)
def test_a_doubtful_file_is_refused(tested, book, change, arguments, cause):
    with pytest.raises(volfit.VolfitError, match=cause):
        tested(change(book), *arguments)


def test_by_default_each_forecast_is_what_a_run_published(configure, rates):
    """The window is the run's, and grows from 1,000 returns until it is reached."""
    config = configure(rates.loc[:, ["USD"]][:1101], model={"window": 1060}, backtest={})
    forecasts = validate(config).series[0].comparisons["long"].main.forecasts
    assert len(forecasts) == 100
    for row in (0, 59, 60, 99):
        day = forecasts.iloc[row]
        (published,) = volfit.run(config, day["as_of"].date()).series
        assert published.nobs == min(1000 + row, 1060)
        assert (day["var"], day["es"]) == pytest.approx((published.var, published.es), rel=1e-3)
