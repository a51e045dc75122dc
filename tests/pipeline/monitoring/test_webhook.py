import json
import socket
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread
from unittest.mock import patch

import pytest

from tests.pipeline.test_books import hold
from volfit.pipeline.monitoring.messages import body_for


@pytest.fixture
def hook(monkeypatch):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.bodies.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            code, headers = server.first.pop(0) if server.first else (server.answer, {})
            self.send_response(code)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()

        def do_GET(self):  # a login page, as a redirect might lead to
            self.send_response(200)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.bodies, server.first, server.answer, server.waits = [], [], 200, []
        monkeypatch.setattr("volfit.pipeline.monitoring.webhook.sleep", server.waits.append)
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


def test_an_action_on_a_caught_up_date_is_sent_and_printed(desk, hook):
    rows = [f"2020-03-{day},USD,{1e9 if day == 19 else 1}" for day in (18, 19, 20)]
    hold(
        desk, *rows, header="date,series,amount", limits={"total": {"var": 1000}}, webhook="${HOOK}"
    )
    desk.run("2020-03-18")
    ended = desk.command("run", "--from", "last")
    assert [body["run"] for body in hook.bodies] == ["2020-03-19.1"]
    assert ended.exit_code == 1 and "2020-03-19.1, limit on total (breach)" in ended.stdout
    assert "Nothing needs action" not in ended.stdout


def test_catching_up_finishes_a_date_that_was_stored_and_then_cut_short(desk, prices, hook):
    desk.save(prices.assign(flat=1.0))
    desk.configure(webhook="${HOOK}")
    cut = patch("volfit.pipeline.daily.publish", side_effect=KeyboardInterrupt)
    with cut, pytest.raises(KeyboardInterrupt):
        desk.run("2020-03-19")
    desk.run(since="last")
    assert (
        desk.labels() == [body["run"] for body in hook.bodies] == ["2020-03-19.1", "2020-03-20.1"]
    )
    assert desk.rows("2020-03-19")["USD"]["status"] == "ok"


def test_a_notice_that_fails_is_logged_and_sent_by_the_next_run(desk, hook, caplog):
    desk.configure(webhook="${HOOK}")
    hook.answer = 500
    assert desk.command("run", "--as-of", "2020-04-30").exit_code == 1
    assert "could not be told: HTTP Error 500" in caplog.text and "hunter2" not in caplog.text
    hook.answer = 200
    desk.run("2020-04-30")
    desk.run("2020-04-30")
    assert len(hook.bodies) == 2


@pytest.mark.internal_error
def test_a_crash_is_reported_and_is_not_taken_for_a_finished_run(desk, hook, monkeypatch):
    monkeypatch.setattr("volfit.pipeline.daily.pack", lambda _: 1 / 0)
    desk.configure(webhook="${HOOK}")
    assert desk.command("run").exit_code == 2
    assert hook.bodies[0]["error"] == "ZeroDivisionError"


def test_a_run_that_cannot_be_done_is_reported(desk, hook):
    desk.configure({"path": "gone.csv"}, webhook="${HOOK}")
    assert desk.command("run").exit_code == 2
    assert "gone.csv" in hook.bodies[0]["error"]


@pytest.mark.parametrize("code", [301, 302, 303, 307, 308])
def test_a_redirect_is_not_a_delivery(desk, hook, caplog, code):
    desk.configure(webhook="${HOOK}")
    hook.first = [(code, {"Location": "/login"})]
    desk.run("2020-04-30")
    assert f"redirects (HTTP {code})" in caplog.text
    desk.run("2020-04-30")
    assert len(hook.bodies) == 2


def test_a_busy_server_is_tried_again_when_it_asks(desk, hook, caplog):
    desk.configure(webhook="${HOOK}")
    hook.first = [(429, {"Retry-After": "7"}), (503, {}), (429, {"Retry-After": "86400"})]
    desk.run("2020-04-30")
    desk.run("2020-04-30")
    assert (len(hook.bodies), hook.waits) == (4, [7, 2, 60]) and "webhook" not in caplog.text


def test_one_that_stays_busy_is_given_up(desk, hook, caplog):
    desk.configure(webhook="${HOOK}")
    hook.answer = 503
    desk.run("2020-04-30")
    assert len(hook.bodies) == 4 and "HTTP Error 503" in caplog.text


def test_teams_gets_a_card_of_plain_text(desk, prices, hook):
    desk.save(prices.assign(**{"[pay](here)": 1.0}))
    desk.configure(webhook="${HOOK}/workflows/1/triggers/manual/paths/invoke?sig=x")
    desk.run()
    (body,) = hook.bodies
    (attachment,) = body["attachments"]
    assert body["type"] == "message"
    assert attachment["contentType"] == "application/vnd.microsoft.card.adaptive"
    assert attachment["content"]["type"] == "AdaptiveCard"
    heading, line = (block["inlines"][0] for block in attachment["content"]["body"])
    assert heading["text"] == "volfit desk 2020-03-20.1: 1 to act on."
    assert line["type"] == "TextRun" and line["text"].startswith("[pay](here) (failed)")


def test_slack_gets_its_text_alone(desk, hook):
    desk.configure({"path": "<!here>.csv"}, webhook="${HOOK}", webhook_format="slack")
    assert desk.command("run").exit_code == 2
    (body,) = hook.bodies
    assert body.keys() == {"text", "mrkdwn"} and "&lt;!here&gt;.csv" in body["text"]


@pytest.mark.parametrize("style", ["teams", "slack"])
def test_a_long_notice_is_cut_to_what_the_service_takes(style):
    body = body_for("", style, ["heading", *["名" * 5000] * 50], {})
    assert 6000 < len(body) < 28_000 and b"The report has the rest." in body


@pytest.mark.parametrize("password", ["hun@ter2", "hun@ter2/x", "@hun:ter2?#@", "hun@ter2?a=b"])
@pytest.mark.parametrize(
    "store",
    [
        "postgresql://desk:{password}@127.0.0.1:{port}/risk",
        "postgresql://127.0.0.1:{port}/risk?password={password}",
        "host=127.0.0.1 port={port} dbname=risk password={password}",
        "password = '{password}' host = 127.0.0.1",
        "Server=127.0.0.1;Pwd={password}",
        "postgresql:/desk:{password}@127.0.0.1/risk",
        "desk:{password}@127.0.0.1/risk",
    ],
)
def test_a_stores_password_goes_nowhere(desk, hook, caplog, monkeypatch, store, password):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        port = closed.getsockname()[1]
        monkeypatch.setenv("STORE", store.format(password=password, port=port))
        desk.configure(store="${STORE}", webhook="${HOOK}")
        assert desk.command("run").exit_code == 2
    told = caplog.text + json.dumps(hook.bodies)
    assert "hun" not in told and "ter2" not in told
    assert ("Connection refused" if "://" in store else "Write it as a URL") in hook.bodies[0][
        "error"
    ]
    assert sorted(path.name for path in desk.folder.iterdir()) == ["desk.yaml", "prices.csv"]
