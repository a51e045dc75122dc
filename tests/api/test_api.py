import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from threading import Event
from urllib.parse import quote

import httpx
import numpy as np
import pytest

import volfit
from tests.report.desks import BEFORE, LAST, MARKUP, prices, write_desk
from volfit import pipeline
from volfit.api import routes, service

RETURNS = np.diff(np.log(prices()["USD"])).tolist()
JSON = {"content-type": "application/json"}


def written(config, day):
    return json.loads((config.parent / "out" / day / "results.json").read_text("utf-8"))


def test_runs_are_listed_newest_first(client):
    runs = client.get("/api/runs").json()
    assert [run["run"] for run in runs] == [f"{LAST}.1", f"{BEFORE}.1", "2025-12-29.1"]
    assert (runs[0]["series"], runs[0]["failed"], runs[0]["actions"]) == (7, 1, 3)


@pytest.mark.parametrize(("label", "day"), [("latest", LAST), (f"{BEFORE}.1", BEFORE)])
def test_a_run_is_its_results_file(client, config, label, day):
    assert client.get(f"/api/runs/{label}").json() == written(config, day)


@pytest.mark.parametrize("name", ["USD", MARKUP, "DEAD"])
def test_a_series_and_its_history(client, config, name):
    files = [written(config, day)["series"] for day in (BEFORE, LAST)]
    records = [record for file in files for record in file if record["series"] == name]
    path = quote(name, safe="")
    assert client.get(f"/api/runs/latest/series/{path}").json() == records[-1]
    history = client.get(f"/api/series/{path}/history", params={"since": BEFORE}).json()
    assert [row["as_of"] for row in history] == [BEFORE, LAST]
    assert [row["var"] for row in history] == [record["var"] for record in records]
    assert client.get(f"/api/series/{path}/history", params={"until": "2020-01-01"}).json() == []


def test_posted_returns_get_the_librarys_figures(client):
    asked = {"returns": RETURNS, "vol": "gjr", "dist": "t", "horizon": 10, "side": "short"}
    answer = client.post("/api/fit", json=asked).json()
    fit = volfit.fit(np.array(RETURNS), vol="gjr", dist="t")
    risk = fit.risk(0.99, 10, 0.975, "short")
    assert answer["estimate"]["params"] == fit.params.to_dict()
    assert (answer["risk"]["var"], answer["risk"]["es"]) == (risk.var, risk.es)
    assert answer["volatility"] == fit.forecast(10)["volatility"].tolist()
    one_day = client.post("/api/fit", json=asked | {"horizon": 1}).json()
    assert one_day["volatility"] == pytest.approx(answer["volatility"][:1])
    for level in 0.99, 0.95:  # alone, it is the ES's too
        at_level = client.post("/api/fit", json=asked | {"horizon": 1, "level": level}).json()
        assert at_level["risk"]["es"] == fit.risk(level, side="short").es


@pytest.mark.parametrize(
    ("path", "status", "cause"),
    [
        ("/api/runs/2020-01-01", 404, "The latest are"),
        ("/api/runs/yesterday", 404, "names no run"),
        ("/api/runs/latest/series/XXX", 404, "no series 'XXX'"),
        ("/api/series/USDD/history", 404, "Did you mean 'USD'"),
        ("/api/series/US%00D/history", 422, "name"),
        ("/api/series/USD/history?since=soon", 422, "since"),
        ("/api/series/USD/history?since=2025-02-01&until=2025-01-01", 422, "is after"),
        ("/runs/latest/series?name=XXX", 404, "no series 'XXX'"),
        ("/health?max_age_hours=nan", 422, "max_age_hours"),
    ],
)
def test_a_bad_address_is_told_why(client, path, status, cause):
    response = client.get(path)
    assert response.status_code == status
    assert cause in response.json()["detail"]


def test_a_browser_is_told_in_a_page_with_its_words_as_text(client):
    response = client.get("/runs/<img src=x>/", headers={"accept": "text/html"})
    assert response.status_code == 404
    assert "&lt;img src=x&gt;" in response.text


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({}, "'returns': Field required"),
        ([0.01, 0.02], "must be a JSON object"),
        ({"returns": []}, "needs 100"),
        ({"returns": [*RETURNS, np.nan]}, "finite"),
        ({"returns": [*RETURNS, None]}, f"returns.{len(RETURNS)}"),
        ({"returns": ["1%"] * 10_000}, "valid number"),
        ({"returns": [0] * 500}, "constant"),
        ({"returns": prices()["USD"].tolist()}, "price"),
        ({"returns": [1e100, -1e100] * 100}, "too extreme"),
        ({"returns": [0.01] * 50_001}, "at most 50000"),
        ({"returns": RETURNS, "vol": "garh"}, "Did you mean 'garch'"),
        ({"returns": RETURNS, "method": "var"}, "method must be one of"),
        ({"returns": RETURNS, "volatility": "gjr"}, "volatility"),
        ({"returns": RETURNS, "\ud800": 1}, ""),
        ({"returns": RETURNS, "p": 30}, "'p'"),
        ({"returns": RETURNS, "ar": 1}, "only with mean 'arma'"),
        ({"returns": RETURNS, "level": 99}, "'level'"),
        ({"returns": RETURNS, "horizon": 10**9}, "'horizon'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_fit_is_told_why(client, body, cause):
    response = client.post("/api/fit", content=json.dumps(body), headers=JSON)
    assert response.status_code == 422
    assert cause in response.json()["detail"]
    assert len(response.content) < 1000


@pytest.mark.parametrize("body", [b"", b"{", b"\xff\xfe\xfd", b"[" * 100_000], ids=len)
def test_a_body_that_is_not_json_is_refused(client, body):
    response = client.post("/api/fit", content=body, headers=JSON)
    assert response.status_code in (400, 422)
    assert "body" in response.json()["detail"]


def test_a_body_may_start_with_a_byte_order_mark(client):
    text = json.dumps({"returns": RETURNS})
    marked, plain = (
        client.post("/api/fit", content=t, headers=JSON) for t in ("\ufeff" + text, text)
    )
    assert (marked.status_code, marked.json()) == (200, plain.json())


@pytest.mark.parametrize("wrap", [bytes, lambda body: iter([body])], ids=["sized", "chunked"])
def test_a_large_body_is_refused(client, wrap):
    response = client.post("/api/fit", content=wrap(b" " * 2_000_001), headers=JSON)
    assert response.status_code == 413
    assert "2,000,000 bytes" in response.json()["detail"]


def test_fits_queue_up_to_a_limit_and_do_not_hold_up_readers(client, monkeypatch):
    started, released, answer = Event(), Event(), routes.answer

    def slow(request):
        started.set()
        released.wait(60)
        return answer(request)

    monkeypatch.setattr(routes, "answer", slow)
    monkeypatch.setattr(service, "LONGEST_QUEUE", 1)
    with ThreadPoolExecutor() as pool:
        first = pool.submit(client.post, "/api/fit", json={"returns": RETURNS})
        assert started.wait(60)
        second, health = client.post("/api/fit", json={"returns": RETURNS}), client.get("/health")
        released.set()
    assert [r.status_code for r in (first.result(), second, health)] == [200, 429, 200]


def test_the_openapi_document_describes_the_routes(client):
    document = client.get("/openapi.json").json()
    assert {"/health", "/api/runs", "/api/runs/{run}", "/api/fit"} < set(document["paths"])
    assert "var" in document["components"]["schemas"]["SeriesResult"]["properties"]
    assert all(path in client.get("/docs").text for path in document["paths"])


def test_health_follows_the_last_run_with_fresh_figures(connect, tmp_path):
    config = write_desk(tmp_path, prices()[["USD"]])
    with connect(config) as client:
        response = client.get("/health")
        assert (response.status_code, response.json()["status"]) == (503, "no_store")

        pipeline.run(config, "2026-03-02")  # long after the data ends
        response = client.get("/health")
        assert (response.status_code, response.json()["status"]) == (503, "no_good_run")

        good = pipeline.run(config, LAST)
        time.sleep(1)
        response = client.get("/health", params={"max_age_hours": 24})
        health, age = response.json(), (datetime.now(UTC) - good.created).total_seconds()
        assert (response.status_code, health["latest_run"]) == (200, "2026-03-02.1")
        assert health["last_good_run"]["run"] == good.label
        assert 1 <= health["last_good_run"]["age_seconds"] <= age

        response = client.get("/health", params={"max_age_hours": 1e-6})
        assert (response.status_code, response.json()["status"]) == (503, "too_old")


def test_latest_follows_a_new_revision(connect, tmp_path):
    config = write_desk(tmp_path, prices()[["USD"]])
    pipeline.run(config)
    with connect(config) as client:
        assert client.get("/api/runs/latest").json()["revision"] == 1
        pipeline.run(write_desk(tmp_path, prices()[["GBP"]]))
        assert client.get("/api/runs/latest").json()["series"][0]["series"] == "GBP"
        assert f"Run {LAST}.2," in client.get("/").text


def test_twenty_clients_during_a_run(connect, tmp_path):
    config = write_desk(tmp_path, prices())
    pipeline.run(config, "2025-12-17")
    paths = ("/health", "/api/runs", "/api/series/USD/history", "/runs/latest/series?name=USD")
    command = [sys.executable, "-m", "volfit", "run", str(config), "--from", "2025-12-18"]

    def ask(number):
        seen = set()
        with httpx.Client(base_url=client.base_url, timeout=120, trust_env=False) as own:
            for turn in range(number, number + 500):
                is_last = writer.poll() is not None
                run = own.get("/api/runs/latest").raise_for_status().json()
                assert len(run["series"]) == 7  # never half a run
                seen.add(run["as_of"])
                own.get(paths[turn % len(paths)]).raise_for_status()
                if turn % 5 == 0:
                    own.get("/runs/latest/").raise_for_status()
                    own.post("/api/fit", json={"returns": RETURNS}).raise_for_status()
                if is_last:
                    break
                time.sleep(0.5)
        return seen

    with (
        connect(config) as client,
        subprocess.Popen(command, stdout=subprocess.DEVNULL) as writer,
        ThreadPoolExecutor(20) as pool,
    ):
        seen = set().union(*pool.map(ask, range(20)))
    assert writer.returncode == 1  # it finished, with the bad series needing action
    assert LAST in seen
    assert len(seen) > 2  # so some were answered between its writes
