"""A job that is parked with a lock never hangs the game. A failure here is a timeout."""

import io
import logging
import queue
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from evenframe import Budget, Loop
from evenframe.testing import FakeClock

pytestmark = pytest.mark.timeout(60)


@pytest.fixture
def clock():
    return FakeClock()


@pytest.fixture
def park(clock):
    """Run a job until it moves the clock, which parks it there."""
    budget = Budget(clock)

    def park(job, *args, **options):
        handle = budget.spawn(job, *args, preempt=True, **options)
        budget.spend(seconds=1)
        return handle

    park.budget = budget
    yield park
    budget.cancel()


@pytest.mark.parametrize(
    "kind", [threading.Lock, threading.RLock, threading.Condition, threading.Semaphore]
)
def test_the_game_gets_a_lock_that_the_job_takes_again_and_again(kind, clock, park):
    lock, inside = kind(), []

    def job():
        while True:
            with lock:
                inside.append(None)
                clock.advance(seconds=1)
                inside.clear()

    park(job)
    assert inside
    with lock:
        assert not inside


def test_the_game_logs_while_the_job_stands_in_a_handler(clock, park):
    class Slow:
        def __str__(self):
            clock.advance(seconds=1)
            return "job"

    stream, log = io.StringIO(), logging.Logger("both")
    log.addHandler(logging.StreamHandler(stream))
    park(log.error, "%s", Slow())
    log.error("game")
    assert stream.getvalue() == "job\ngame\n"


@pytest.mark.slow
def test_the_game_prints_while_the_job_stands_in_the_same_stream(clock, park):
    written = []

    class Slow(io.RawIOBase):
        def writable(self):
            return True

        def write(self, data):
            clock.advance(seconds=1)
            written.append(bytes(data))
            return len(data)

    with io.TextIOWrapper(io.BufferedWriter(Slow()), newline="\n") as stream:
        park(lambda: print("job", file=stream, flush=True))
        print("game", file=stream, flush=True)
    assert b"".join(written) == b"job\ngame\n"


def test_the_game_imports_what_the_job_is_importing(clock, park, tmp_path, monkeypatch):
    (tmp_path / "shared_module.py").write_text(
        "import sys\nsys.the_clock.advance(seconds=1)\nwhole = True\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "the_clock", clock, raising=False)
    park(lambda: __import__("shared_module"))
    assert not hasattr(sys.modules["shared_module"], "whole")
    import shared_module

    assert sys.modules.pop("shared_module") is shared_module
    assert shared_module.whole


def test_the_game_uses_a_queue_that_the_job_stands_in(clock, park):
    class Slow(queue.Queue):
        def _put(self, item):
            clock.advance(seconds=1)
            super()._put(item)

    mail = Slow()
    park(mail.put, "from the job")
    assert mail.get() == "from the job"


def test_a_lock_that_was_taken_out_of_sight_is_given_back_too(clock, park):
    lock = threading.Lock()
    take, give = lock.acquire, lock.release
    park(lambda: (take(), clock.advance(seconds=1), give()))
    assert lock.locked()
    with lock:
        pass


def holder(lock, clock):
    with lock:
        clock.advance(seconds=1)


def taker(lock):
    with lock:
        return "got it"


def test_the_game_waits_for_a_thread_that_wants_the_lock(clock, park):
    lock = threading.Lock()
    park(holder, lock, clock)
    with ThreadPoolExecutor(1) as executor:
        assert executor.submit(taker, lock).result() == "got it"


def test_a_job_that_is_finished_by_force_gets_a_parked_jobs_lock(clock, park):
    lock = threading.Lock()
    park(holder, lock, clock)
    job = park.budget.spawn(taker, lock, preempt=True, deliver_in=1)
    park.budget.spend(seconds=0)
    assert job.result() == "got it"


def test_the_finally_of_a_cancelled_job_gets_a_parked_jobs_lock(clock, park):
    lock, notes = threading.Lock(), []

    def job():
        try:
            clock.advance(seconds=1)
            notes.append("went on")
        finally:
            notes.append(taker(lock))

    handle, other = park(job), Budget(clock)
    other.spawn(holder, lock, clock, preempt=True)
    other.spend(seconds=1)
    handle.cancel()
    other.cancel()
    assert notes == ["got it"]


def test_a_job_that_runs_during_a_tick_may_not_change_the_simulation_and_the_tick_may(clock):
    loop, lock, notes = Loop(clock=clock), threading.Lock(), []

    def job():
        with lock:
            clock.advance(seconds=0.02)
            try:
                loop.schedule.once(print, ticks=1)
            except RuntimeError as error:
                notes.append(str(error))

    loop.jobs.spawn(job, preempt=True)
    for frame in loop:
        for _ in frame.ticks():
            if lock.locked():
                with lock:
                    loop.schedule.once(lambda dt: loop.stop(), ticks=1)
    assert len(notes) == 1
    assert "preempt=True job" in notes[0]
