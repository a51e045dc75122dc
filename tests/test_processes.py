import subprocess
import sys
import time
from threading import Barrier, Event, Lock

import numpy as np
import pytest

import volfit
from volfit.processes import making_way, on_one_thread, on_threads, side_by_side

LOOKING_FOR_AN_EXTRA = """
with processes.without_extras():
    print(find_spec("matplotlib") is not None)
print(find_spec("matplotlib") is not None)
"""


@pytest.mark.parametrize(
    ("start", "is_seen"),
    [("processes.tune()", "False"), ("", "True"), ("processes.tune(); processes.settle()", "True")],
)
def test_extras_are_hidden_only_in_a_command_and_only_meanwhile(start, is_seen):
    script = f"from importlib.util import find_spec\nfrom volfit import processes\n{start}"
    printed = subprocess.check_output([sys.executable, "-c", script + LOOKING_FOR_AN_EXTRA])
    assert printed.decode().split() == [is_seen, "True"]


def test_threads_keep_the_order_and_do_not_run_far_ahead():
    begun = []
    results = on_threads(lambda item: begun.append(item) or 2 * item, range(100), 2)
    assert next(results) == 0 and len(begun) < 10
    assert list(results) == list(range(2, 200, 2))


def test_threads_overlap_only_while_making_way():
    both, at_work = Barrier(2, timeout=30), []

    def work(item):
        with making_way():
            both.wait()
        at_work.append(item)
        time.sleep(0.01)
        return len(at_work), at_work.pop()

    assert list(on_threads(work, range(4), 2)) == [(1, item) for item in range(4)]


def test_a_helpers_fault_is_raised():
    with pytest.raises(ZeroDivisionError):
        side_by_side(lambda item: 1 / item, [1, 0])


def test_a_backtest_is_the_same_on_one_thread_as_on_three(rates, monkeypatch):
    def forecasts(_):
        returns = np.log(rates["USD"]).diff().iloc[-3000:]
        return volfit.backtest(returns, "gjr", dist="t", window=1000).forecasts

    monkeypatch.setattr("volfit.processes.thread_count", lambda _: 3)
    assert forecasts(None).equals(on_one_thread(forecasts, None))


def test_a_lock_may_be_held_while_making_way():
    lock, is_held, has_turn = Lock(), Event(), Event()

    def holder():
        with lock, making_way():
            is_held.set()
            return has_turn.wait(20)

    def waiter():
        with making_way():
            is_held.wait(20)
        has_turn.set()
        return lock.acquire(timeout=20)

    assert list(on_threads(lambda work: work(), [holder, waiter], 2)) == [True, True]
