"""`cancel()` really stops a preempted job, wherever it stands, and leaves nothing broken."""

import gc
import io
import logging
import queue
import sys
import threading
import time

import pytest

from evenframe import Budget
from evenframe.testing import FakeClock


def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def swallow():
    while True:
        try:  # noqa: SIM105
            fibonacci(5)
        except BaseException:
            pass


ENDLESS = [
    "while True: pass",
    "while notes: pass",
    "while True:\n            count = 1",
    "for n in range(10**15):\n            if n < 0: break",
    "[n for n in range(10**15) if n < 0]",
    "sum(n for n in range(10**15))",
    "max(map(lambda n: n, range(10**15)))",
    "while True: sorted(range(50), key=lambda n: -n)",
    "fibonacci(99)",
    "swallow()",
]


@pytest.mark.parametrize("work", ENDLESS)
def test_cancel_stops_any_kind_of_loop_and_runs_its_finally(work, spend_until):
    names, notes, budget = dict(globals()), [], Budget()
    exec(
        "def job(notes):\n    try:\n        notes.append('begun')\n"
        f"        {work}\n    finally:\n        notes.append('finally')",
        names,
    )
    job = budget.spawn(names["job"], notes, preempt=True, on_done=notes.append)
    spend_until(budget, lambda: notes)
    budget.spend(seconds=0.001)
    job.cancel()
    assert (job.state, notes) == ("cancelled", ["begun", "finally"])


def test_a_job_that_has_not_begun_is_never_called():
    budget, notes = Budget(), []
    budget.spawn(notes.append, "called", preempt=True).cancel()
    budget.spend(seconds=0.001)
    assert notes == []


def parked(budget, job, *args, **options):
    """Start a job that moves the fake clock by a second, and so stands right behind that call."""
    handle = budget.spawn(job, *args, preempt=True, **options)
    budget.spend(seconds=1)
    return handle


def test_except_exception_does_not_catch_the_cancel():
    clock, notes = FakeClock(), []

    def job():
        try:
            clock.advance(seconds=1)
            notes.append("went on")
        except Exception:
            notes.append("caught")
        finally:
            notes.append("finally")

    parked(Budget(clock), job).cancel()
    assert notes == ["finally"]


def test_a_finally_that_has_begun_is_not_cut_short():
    clock, notes = FakeClock(), []

    def job():
        try:
            notes.append("try")
        finally:
            clock.advance(seconds=1)
            notes.append("finally")
        notes.append("went on")

    parked(Budget(clock), job).cancel()
    assert notes == ["try", "finally"]


def test_an_error_in_the_finally_is_reported_on_the_next_tick():
    clock, errors = FakeClock(), []
    budget = Budget(clock, on_error=errors.append)

    def job():
        try:
            clock.advance(seconds=1)
            fibonacci(99)
        finally:
            raise KeyError("in the finally")

    parked(budget, job, name="search").cancel()
    budget.spend(seconds=0)
    assert [type(error) for error in errors] == [KeyError]
    assert "cancelled job 'search'" in errors[0].__notes__[0]


def test_an_import_is_finished_first(tmp_path, monkeypatch):
    clock = FakeClock()
    (tmp_path / "slow_module.py").write_text(
        "import sys\nsys.the_clock.advance(seconds=1)\nwhole = True\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "the_clock", clock, raising=False)

    def job():
        import slow_module  # noqa: F401

        fibonacci(99)

    parked(Budget(clock), job).cancel()
    assert sys.modules.pop("slow_module").whole


def test_a_key_replaces_a_job_that_has_begun():
    clock, notes = FakeClock(), []
    budget = Budget(clock)

    def job(name):
        try:
            clock.advance(seconds=1)
            return name
        finally:
            notes.append(f"finally of {name}")

    parked(budget, job, "old", key=1, on_done=notes.append)
    budget.spawn(job, "new", preempt=True, key=1, on_done=notes.append)
    budget.spend(seconds=5)
    assert notes == ["finally of old", "finally of new", "new"]


def test_a_job_in_a_call_into_c_holds_nobody_up_and_ends_when_it_returns(spend_until):
    budget, gate, notes, threads = Budget(), queue.SimpleQueue(), [], []

    def job():
        try:
            threads.append(threading.current_thread()) or gate.get()
            notes.append("went on")
        finally:
            notes.append("finally")

    handle = budget.spawn(job, preempt=True)
    spend_until(budget, lambda: threads)
    quick = budget.spawn(fibonacci, 5, preempt=True)
    spend_until(budget, lambda: quick.done)
    handle.cancel()
    assert (handle.state, notes) == ("cancelled", [])
    gate.put(None)
    join_all()
    assert notes == ["finally"]


def join_all():
    for thread in threading.enumerate():
        if thread.name.startswith("evenframe"):
            thread.join()


def test_a_budget_that_is_dropped_ends_its_jobs():
    clock, notes = FakeClock(), []

    def job():
        try:
            clock.advance(seconds=1)
            fibonacci(99)
        finally:
            notes.append("finally")

    parked(Budget(clock), job)
    gc.collect()
    join_all()
    assert notes == ["finally"]


@pytest.mark.slow
def test_a_finally_that_never_ends_is_interrupted_too():
    clock, notes = FakeClock(), []

    def job():
        try:
            try:
                clock.advance(seconds=1)
                fibonacci(99)
            finally:
                fibonacci(99)
        finally:
            notes.append("outer")

    parked(Budget(clock), job).cancel()
    join_all()
    assert notes == ["outer"]


@pytest.mark.slow
def test_wherever_a_cancel_strikes_no_lock_stays_taken(spend_until):
    lock, mail, handler = threading.Lock(), queue.Queue(), logging.StreamHandler(io.StringIO())
    log, budget, rounds = logging.Logger("job"), Budget(), []
    log.addHandler(handler)

    def job():
        while True:
            rounds.append(None)
            with lock:
                fibonacci(2)
            lock.acquire()
            try:
                fibonacci(2)
            finally:
                lock.release()
            mail.put(1)
            mail.get()
            log.error("thinking")

    for _ in range(200):
        rounds.clear()
        handle = budget.spawn(job, preempt=True)
        spend_until(budget, lambda: rounds)
        handle.cancel()
        join_all()
        assert (lock.locked(), mail.mutex.locked()) == (False, False)
        assert handler.lock.acquire(blocking=False)
        handler.lock.release()


def test_a_job_is_never_stopped_inside_the_garbage_collector():
    """It would keep all collections waiting, and its cancel would strike the game's finalizers."""
    clock, freed, before = FakeClock(), [], list(gc.callbacks)

    class Body:
        def __del__(self):
            clock.advance(seconds=1)  # which uses up the job's time, so that it is told to stop
            time.sleep(0.001)
            freed.append(1)

    def search():
        for _ in range(20):
            body = Body()
            body.itself = body
        del body
        gc.collect()
        while True:
            clock.advance(seconds=1)

    budget = Budget(clock)
    job = budget.spawn(search, preempt=True)
    while not freed:
        budget.spend(seconds=0.001)
    job.cancel()
    while any(thread.name.startswith("evenframe") for thread in threading.enumerate()):
        time.sleep(0.01)
    assert (len(freed), gc.callbacks) == (20, before)
