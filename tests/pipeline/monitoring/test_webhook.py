import json
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest


@pytest.fixture
def hook(monkeypatch):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.bodies.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(server.answer)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.bodies, server.answer = [], 200
        monkeypatch.setenv("HOOK", f"http://127.0.0.1:{server.server_port}/hunter2")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_only_what_needs_action_is_sent_and_only_once(desk, prices, hook):
    desk.configure(webhook="${HOOK}")
    desk.run()
    assert hook.bodies == []
    desk.save(prices.assign(**{"<!channel>": 1.0}))
    desk.run(since="2020-03-19")
    desk.run()
    (body,) = hook.bodies
    assert (body["run"], body["count"]) == ("2020-03-20.2", 1)
    assert (
        body["actions"][0]["name"] == "<!channel>" and "&lt;!channel&gt; (failed)" in body["text"]
    )


def test_a_notice_that_fails_is_logged_and_sent_by_the_next_run(desk, hook, caplog):
    desk.configure(webhook="${HOOK}")
    hook.answer = 500
    assert desk.command("run", "--as-of", "2020-04-30").exit_code == 1
    assert "could not be told: HTTP Error 500" in caplog.text and "hunter2" not in caplog.text
    hook.answer = 200
    desk.run("2020-04-30")
    desk.run("2020-04-30")
    assert len(hook.bodies) == 2


def test_a_crash_is_reported_and_is_not_taken_for_a_finished_run(desk, hook, monkeypatch):
    monkeypatch.setattr("volfit.pipeline.daily.pack", lambda _: 1 / 0)
    desk.configure(webhook="${HOOK}")
    assert desk.command("run").exit_code == 2
    assert hook.bodies[0]["error"] == "ZeroDivisionError"


def test_a_run_that_cannot_be_done_is_reported(desk, hook):
    desk.configure({"path": "gone.csv"}, webhook="${HOOK}")
    assert desk.command("run").exit_code == 2
    assert "gone.csv" in hook.bodies[0]["error"]
