import json
import math
import sqlite3
from contextlib import closing
from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest
from arch import arch_model

import volfit
from tests.models.kinds import ON_CLOSES
from tests.store.redrawing import redraw
from volfit import pipeline
from volfit.assessment import assess
from volfit.fitting import Fit
from volfit.fitting.uncertainty.crosscheck import Crosscheck
from volfit.pipeline.evaluation import crosscheck_sample
from volfit.store.records import RUN_JSON

LAST = date(2020, 3, 20)


def returns_of(prices):
    return np.log(prices).diff().dropna()


def test_the_published_figures_are_those_of_arch(desk, prices):
    desk.configure(model={"window": 600}, crosscheck="sample")
    desk.run()
    row = desk.rows(LAST)["GBP"]
    theirs = arch_model(1000 * returns_of(prices["GBP"])[-600:]).fit(disp="off")
    forecast = theirs.forecast()
    mean, volatility = forecast.mean.iloc[0, 0], math.sqrt(forecast.variance.iloc[0, 0])
    var = -(mean + volatility * np.quantile(theirs.std_resid, 0.01, method="weibull"))
    assert float(row["volatility"]) == pytest.approx(volatility / 1000, rel=1e-3)
    assert float(row["var"]) == pytest.approx(var / 1000, rel=1e-3)
    assert float(row["loglik"]) == pytest.approx(theirs.loglikelihood + 600 * math.log(1000))
    assert float(row["se_beta"]) == pytest.approx(theirs.std_err["beta[1]"], rel=0.01)
    wanted = ("as_of", "status", "reason", "forecast_date", "nobs", "crosscheck")
    assert [row[key] for key in wanted] == ["2020-03-20", "ok", "", "2020-03-23", "600", "agrees"]


def test_the_files_the_store_and_the_return_value_agree(desk, with_report):
    run = desk.run()
    folder = desk.output / "2020-03-20"
    assert sorted(path.name for path in folder.iterdir()) == [
        "report.html",
        "results.csv",
        "results.json",
    ]
    text = (folder / "results.json").read_text()
    json.loads(text, parse_constant=pytest.fail)
    with pipeline.open_store(desk.config) as store:
        assert RUN_JSON.validate_json(text) == store.run() == run
    assert (run.seed, run.versions["volfit"]) == (0, volfit.__version__)
    assert run.config["model"]["window"] == 2500


def test_as_of_uses_nothing_later(desk, new_desk, prices):
    cut = new_desk("cut")
    cut.save(prices[:"2020-03-10"])
    prices.loc["2020-03-11":] *= [2, -1, np.nan]
    desk.save(prices)
    early, whole = cut.run(), desk.run("2020-03-10")
    assert (whole.series, whole.fingerprint) == (early.series, early.fingerprint)
    assert whole.series[0].last_date == date(2020, 3, 10)


def test_without_a_date_the_run_is_for_the_last_and_says_so(desk, caplog):
    caplog.set_level("INFO", "volfit")
    assert desk.run().as_of == LAST
    assert "the data's last date, 2020-03-20" in caplog.text


def test_as_of_today_shows_a_dead_feed(desk):
    answer = desk.command("run", "--as-of", "today")
    assert answer.exit_code == 1
    assert {row["status"] for row in desk.rows(date.today()).values()} == {"stale"}
    assert "USD (stale): The last quote is from 2020-03-20" in answer.stdout


def test_the_same_inputs_change_nothing(desk, prices):
    def snapshot():
        files = (path for path in desk.output.rglob("*") if path.is_file())
        return {path: (path.stat().st_mtime_ns, path.read_bytes()) for path in files}

    first, before = desk.run(), snapshot()
    prices[::-1].to_csv(desk.folder / "prices.csv", sep=";")
    desk.configure(workers=1, backtest={"window": 500})
    assert desk.run() == first and snapshot() == before


def test_a_restated_price_makes_a_revision_and_the_old_run_can_be_reproduced(desk, prices):
    first = desk.run()
    prices.loc["2020-03-18", "USD"] *= 1.01
    desk.save(prices)
    second = desk.run()
    assert desk.labels() == ["2020-03-20.1", "2020-03-20.2"]
    assert second.series[0].var != first.series[0].var and second.series[1:] == first.series[1:]
    assert float(desk.rows(LAST)["USD"]["var"]) == second.series[0].var
    (desk.folder / "prices.csv").unlink()
    with pipeline.open_store(desk.config) as store:
        assert store.run("2020-03-20.1") == first
    assert volfit.reproduce(desk.config, "2020-03-20.1").checked == 3
    assert desk.command("verify", "--run", "2020-03-20.1").exit_code == 0


def test_a_backfill_leaves_todays_numbers_as_they_would_be_alone(desk, new_desk):
    keys = {"risk": {"horizons": [5]}, "positions": {"USD": 1e6, "JPY": -1e6}}
    desk.configure(**keys)
    filled, alone = desk.run(since="2020-03-14"), new_desk("alone", **keys).run()
    assert desk.labels() == [f"2020-03-{day}.1" for day in range(16, 21)]
    for ours, theirs in zip(filled.series, alone.series, strict=True):
        assert (ours.status, ours.estimate, ours.risk) == (
            theirs.status,
            theirs.estimate,
            theirs.risk,
        )
    of_the_past = {"score": None, "previous_var": None, "change": None, "outcomes": ()}
    assert replace(filled.portfolio, **of_the_past) == alone.portfolio
    assert filled.portfolio.score.days == 4


def test_a_further_day_adds_under_5_kb_a_series(desk, prices):
    wide = {f"{name}{i}": prices[name] * (1 + i) for name in prices for i in range(10)}
    desk.save(pd.DataFrame(wide))
    sizes = []
    for day in range(16, 21):
        desk.run(date(2020, 3, day))
        sizes.append(sum(path.stat().st_size for path in desk.output.glob("volfit.db*")))
    assert 0 < np.diff(sizes).max() < 5000 * len(wide)


def test_one_bad_series_or_source_stops_no_other(desk, new_desk, prices, with_report):
    bad = prices.assign(flat=1.0, young=prices["USD"][-20:], negative=prices["USD"])
    bad.loc["2019-06-03", "negative"] = -1
    desk.save(bad)
    columns = [*bad, "USDD"]
    sources = [{"path": "prices.csv", "columns": columns}, {"path": "gone.csv", "columns": ["SPX"]}]
    desk.configure(data=[source | {"kind": "price"} for source in sources])
    results = desk.results()
    assert [results[name] for name in prices] == list(new_desk("clean").run().series)
    words = {"flat": "constant", "young": "Too few", "negative": "2019-06-03"}
    for name, word in (words | {"USDD": "Did you mean 'USD'", "SPX": "no file"}).items():
        assert (results[name].status, results[name].var) == ("failed", None)
        assert word in results[name].reason


@pytest.mark.internal_error
def test_even_an_internal_error_stops_only_its_series(desk, monkeypatch):
    def fit_many(series, *arguments, **_):
        if any(one.name == "GBP" for one in series):
            raise ZeroDivisionError
        return real(series, *arguments)

    real = assess.fit_many
    monkeypatch.setattr(assess, "fit_many", fit_many)
    results = desk.results()
    assert [result.var is None for result in results.values()] == [False, True, False]
    assert "Internal error" in results["GBP"].reason


@pytest.mark.internal_error
def test_a_fault_in_the_report_does_not_hold_back_the_results(desk, prices, monkeypatch):
    desk.run()
    desk.save(prices.round(2))
    with monkeypatch.context() as patch:
        patch.setattr("volfit.report.render_run", lambda *_, brief: 1 / 0)
        assert desk.command("run").exit_code == 2
    folder = desk.output / "2020-03-20"
    assert json.loads((folder / "results.json").read_text())["revision"] == 2
    assert not (folder / "report.html").exists()
    assert desk.run().revision == 2 and (folder / "report.html").exists()


def test_nothing_readable_is_an_error_and_makes_no_output(desk):
    desk.configure({"path": "gone.csv"})
    assert desk.command("run").exit_code == 2 and not desk.output.exists()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"as_of": "20/03/2020"}, "as_of must be"),
        ({"as_of": "2001-01-01"}, "it starts on 2017-01-02"),
        ({"since": "2020-04-01"}, "is after the last"),
        ({"workers": 0}, "workers must be"),
    ],
)
def test_a_bad_option_is_refused(desk, options, words):
    with pytest.raises(volfit.VolfitError, match=words):
        desk.run(**options)


def test_the_day_that_the_franc_was_unpegged(desk, rates):
    desk.save(rates.loc[:"2015-01-15", ["CHF"]])
    desk.configure(series={"CHF": {"accept": "2015-01-15"}})
    chf = desk.results()["CHF"]
    assert (chf.status, chf.nobs) == ("fallback", 2500)
    assert chf.estimate.params["alpha"] < 1e-6 and chf.var > 0.05
    assert desk.rows("2015-01-15")["CHF"]["fallback"] in ("reactive_peak", "ewma")


def test_a_split_is_suspect_until_the_config_decides(desk, new_desk, prices):
    clean = new_desk("clean").results()["USD"]
    prices.loc["2020-03-16":, "USD"] /= 2
    desk.save(prices)
    usd = desk.results()["USD"]
    assert usd.status == "suspect" and "2020-03-16" in usd.reason and usd.var > 1.1 * clean.var

    desk.configure(series={"USD": {"adjust": {"2020-03-16": 2}}})
    adjusted = desk.results()["USD"]
    assert adjusted.status == "ok" and adjusted.var == pytest.approx(clean.var, rel=1e-6)
    desk.configure(series={"USD": {"accept": "2020-03-16"}})
    kept = desk.results()["USD"]
    assert kept.status != "suspect" and kept.var == usd.var
    desk.configure({"adjusted": True})
    assert desk.results()["USD"].status == "suspect"


def test_a_bad_tick_is_suspect_until_it_is_excluded(desk, prices):
    prices.loc["2020-03-17", "GBP"] *= 10
    desk.save(prices)
    assert desk.results()["GBP"].status == "suspect"
    desk.configure(series={"GBP": {"exclude": "2020-03-17"}, "GPB": {"accept": "2020-03-17"}})
    run = desk.run()
    without = volfit.fit(returns_of(prices["GBP"].drop(pd.Timestamp("2020-03-17"))))
    assert not run.actions and run.series[1].var == pytest.approx(without.risk().var, rel=1e-6)
    assert "'GPB', which is not in the data. Did you mean 'GBP'" in run.notes[0].message


def test_a_doubtful_move_that_leaves_the_var_alone_is_a_warning(desk, prices):
    prices.loc["2017-01-04":, "USD"] /= 2
    desk.save(prices)
    desk.configure(
        model={"vol": "ewma", "mean": "zero", "decay": 0.8}, risk={"method": "parametric"}
    )
    usd = desk.results()["USD"]
    assert usd.status == "warning" and "2017-01-04" in usd.reason


def test_the_crosscheck_covers_all_of_a_small_book_and_rotates_over_a_large_one():
    names = [f"S{i}" for i in range(140)]
    assert crosscheck_sample(names[:50], LAST, "sample") == set(names[:50])
    assert crosscheck_sample(names, LAST, "all") == set(names)
    assert crosscheck_sample(names, LAST, "none") == set()
    samples = [
        crosscheck_sample(names, day.date(), "sample") for day in pd.bdate_range(LAST, periods=7)
    ]
    assert {len(sample) for sample in samples} == {20} and set().union(*samples) == set(names)


def test_a_crosscheck_that_disagrees_needs_action(desk, monkeypatch):
    monkeypatch.setattr(
        Fit, "crosscheck", lambda _: Crosscheck("disagrees", "Odd.", pd.DataFrame())
    )
    desk.configure(crosscheck="all")
    answer = desk.command("run")
    assert answer.exit_code == 1 and "arch disagrees. Odd." in answer.stdout


def test_names_stay_plain_text(desk, prices, with_report):
    names = ["=cmd()", "../x", "a'; DROP TABLE runs; --", "[bold]<b>", "\x1b[2Jx"]
    desk.save(pd.DataFrame(dict.fromkeys(names, prices["USD"])))
    desk.configure(name="../'; --")
    answer = desk.command("run")
    assert answer.exit_code == 0 and "\x1b" not in answer.stdout
    assert all(name in answer.stdout for name in names[:4])
    assert list(desk.rows(LAST)) == ["'=cmd()", *names[1:]]
    written = {path.relative_to(desk.output).as_posix() for path in desk.output.rglob("*")}
    files = ("", "/report.html", "/results.csv", "/results.json")
    assert written == {".config", "volfit.db", *(f"2020-03-20{name}" for name in files)}
    assert sorted(path.name for path in desk.folder.iterdir()) == ["desk.yaml", "out", "prices.csv"]
    for name in names:
        (row,) = json.loads(desk.command("history", name, "--json").stdout)
        assert row["series"] == name


def test_a_query_is_read_and_its_secret_is_kept_nowhere(
    desk, with_report, new_desk, prices, monkeypatch, caplog
):
    caplog.set_level("INFO", "volfit")
    database = desk.folder / "hunter2.db"
    with closing(sqlite3.connect(database)) as connection:
        prices.stack().rename("close").rename_axis(["date", "ticker"]).to_sql("closes", connection)
    monkeypatch.setenv("MARKET", f"sqlite:///{database}")
    sources = [{"url": "${MARKET}", "query": f"SELECT * FROM {t}"} for t in ("closes", "gone")]
    desk.configure(data=sources)
    answer = desk.command("run", "--json")
    run = RUN_JSON.validate_json(answer.stdout)
    from_file = {result.series: result.var for result in new_desk("file").run().series}
    assert {result.series: result.var for result in run.series} == from_file | {"${MARKET}": None}
    files = [path.read_bytes() for path in desk.output.rglob("*") if path.is_file()]
    assert not any(
        b"hunter2" in text for text in (*files, answer.stdout.encode(), caplog.text.encode())
    )


def test_sources_with_the_same_names_need_a_prefix(desk):
    source = {"path": "prices.csv", "kind": "price", "columns": ["USD"]}
    desk.configure(data=[source, dict(source)])
    with pytest.raises(volfit.SettingError, match="prefix"):
        desk.run()
    desk.configure(data=[source, source | {"prefix": "ecb "}])
    assert list(desk.results()) == ["USD", "ecb USD"]


def test_a_file_without_dates_is_run_for_today(desk, prices, with_report):
    numbered = prices.set_axis(pd.RangeIndex(1, len(prices) + 1, name="day"))
    numbered.iloc[-30:, 2] = np.nan
    desk.save(numbered)
    run = desk.run()
    assert run.as_of == date.today()
    assert [result.status for result in run.series] == ["ok", "ok", "stale"]
    assert run.series[0].forecast_date == len(prices) + 1
    assert desk.run(date.today() - timedelta(9)).series[0].var == run.series[0].var


def test_candidates_and_regressors_are_those_of_python_and_can_be_redrawn(desk, prices):
    candidates = [{"dist": "t"}, {"mean": "arma", "ar": 1}]
    regressor = {"series": "USD", "lag": 1, "transform": "squared_return"}
    desk.configure(
        {"columns": ["GBP"]},
        regressors={"path": "prices.csv", "kind": "price"},
        model={"candidates": candidates, "criterion": "aic", "variance_regressors": [regressor]},
    )
    run = desk.run()
    (gbp,) = run.series
    squares = volfit.Regressor(returns_of(prices["USD"]) ** 2, lag=1)
    chosen = volfit.select(
        returns_of(prices["GBP"]), candidates, "aic", variance_regressors=[squares]
    )
    assert [candidate.label for candidate in gbp.ranking] == chosen.table.index.tolist()
    assert gbp.estimate.aic == pytest.approx(chosen.best.aic, abs=1e-6)
    (best, other), behind = chosen.table.index, chosen.table["behind"].iloc[1]
    assert f"GBP: {best}; {other} ({behind:+.1f})" in desk.command("run").stdout
    assert "variance_USD_squared_return" in gbp.estimate.params
    with pipeline.open_store(desk.config) as store:
        assert redraw(store, run, ["GBP"])["GBP"].risk().var == pytest.approx(gbp.var, rel=1e-10)


@pytest.mark.parametrize(
    "model",
    [
        {"vol": "gjr", "dist": "t", "max_persistence": 0.9},
        {"variance_targeting": True},
        *({"vol": vol} for vol in ON_CLOSES),
        {"vol": "ewma", "decay": "estimate"},
        {"fixed": {"beta": 0.8}, "presample": "sample"},
    ],
)
def test_a_redrawn_series_is_the_one_that_was_published(desk, prices, model):
    desk.configure(model=model)
    run = desk.run()
    direct = volfit.fit(returns_of(prices["USD"]), **model)
    assert run.series[0].estimate.loglik == pytest.approx(direct.loglik, abs=1e-6)
    with pipeline.open_store(desk.config) as store:
        fits = redraw(store, run, prices.columns)
    for result in run.series:
        assert fits[result.series].risk().var == pytest.approx(result.var, rel=1e-10)


def test_default_rate_jobs_run_at_the_runs_date(desk):
    loans = "start,end,defaulted\n2018-03-20,2019-03-20,1\n2019-03-20,,0\n2019-03-20,2020-09-01,1\n"
    (desk.folder / "loans.csv").write_text(loans)
    jobs = [{"name": "book", "path": "loans.csv"}, {"name": "lost", "path": "gone.csv"}]
    desk.configure(default_rates=jobs)
    run = desk.run()
    total = run.default_rates[0].result["total"]
    assert (total["events"], total["exposure"]) == (1, pytest.approx((365 + 2 * 366) / 365.25))
    assert [(name, status) for name, status, _ in run.actions] == [("lost", "failed")]
    sheet = pd.read_csv(desk.output / "2020-03-20" / "default_rates.csv", index_col="job")
    assert sheet["status"].to_dict() == {"book": "ok", "lost": "failed"}
    assert sheet.loc["book", "pd_1y"] == pytest.approx(1 - math.exp(-1 / total["exposure"]))
    (desk.folder / "loans.csv").write_text(loans + "2019-01-01,,0\n")
    assert desk.run().revision == 2 and volfit.reproduce(desk.config, "2020-03-20.1")

    desk.configure(name="credit", data=[], default_rates=jobs[:1])
    with pytest.raises(volfit.InputError, match="still open: give as_of"):
        desk.run()
    desk.configure(name="credit", data=[], default_rates=jobs[0] | {"as_of": "2020-12-31"})
    assert desk.run().as_of == date(2020, 12, 31)
    assert desk.run("2020-03-20").default_rates[0].result["total"]["events"] == 1
