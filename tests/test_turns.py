"""Threads that take turns must never wait for each other for good."""

from threading import Event, Lock

from volfit.processes import making_way, on_threads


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
