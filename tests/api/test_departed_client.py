"""A what-if that waits its turn is dropped if its client has left by then."""

from concurrent.futures import ThreadPoolExecutor
from threading import Event

import httpx
import pytest

from volfit.analysis.trades import StoredBooks


def test_only_those_who_wait_are_served(client, monkeypatch):
    began, may_end, measured, what_if = Event(), Event(), [], StoredBooks.what_if

    def slow(books, trades, *others):
        measured.append(trades[0].amount)
        began.set()
        assert may_end.wait(30)
        return what_if(books, trades, *others)

    def post(amount, timeout=60):
        trades = {"trades": [{"series": name, "amount": amount}]}
        return client.post("/api/runs/latest/what-if", json=trades, timeout=timeout)

    name = client.get("/api/runs/latest").json()["series"][0]["series"]
    monkeypatch.setattr(StoredBooks, "what_if", slow)
    with ThreadPoolExecutor(1) as thread:
        first = thread.submit(post, 1)
        assert began.wait(30)
        with pytest.raises(httpx.ReadTimeout):
            post(2, timeout=0.3)
        client.get("/api/runs")  # by its answer, the server has seen the other connection close
        may_end.set()
        assert first.result().status_code == post(3).status_code == 200
    assert measured == [1, 3]
