"""Jobs on an executor: our queue in front of it, and their outcomes in recordings."""

import os
import threading
from collections import Counter
from concurrent.futures import (
    BrokenExecutor,
    Executor,
    Future,
    ProcessPoolExecutor,
    ThreadPoolExecutor,
)
from dataclasses import dataclass

import pytest

from evenframe import Budget, Loop, Schedule, saving
from evenframe.testing import FakeClock


class ByHand(Executor):
    """Its workers finish a job when the test says so."""

    def __init__(self, max_workers):
        self.max_workers, self.running = max_workers, []

    def submit(self, fn, *args):
        future = Future()
        future.set_running_or_notify_cancel()
        self.running.append((future, fn, args))
        return future

    def finish(self, count=1):
        results = []
        for _ in range(count):
            future, fn, args = self.running.pop(0)
            results.append(fn(*args))
            future.set_result(results[-1])
        return results


@pytest.mark.parametrize("before", [1, 5, 700])
def test_an_order_starts_next_behind_1000_light_jobs_with_no_pass_between(before):
    budget, pool = Budget(), ByHand(2)
    for index in range(1000):
        budget.spawn(int, index, executor=pool)
    assert pool.finish(before) == list(range(before))
    order = budget.spawn(int, -1, executor=pool, weight=100)
    assert (len(pool.running), order.why()) == (2, "waiting for a worker of its executor")
    assert pool.finish(3) == [before, before + 1, -1]


def test_a_replacement_keeps_its_place_and_the_job_that_it_replaced_is_never_sent():
    budget, pool = Budget(), ByHand(1)
    for text, key in [("a", 0), ("b", 1), ("c", 2), ("b again", 1), ("a again", 0)]:
        budget.spawn(str, text, executor=pool, key=key)
    assert pool.finish(4) == ["a", "b again", "c", "a again"]
    assert pool.running == []


def test_a_paused_owners_job_and_a_cancelled_one_are_not_sent():
    budget, pool, unit = Budget(), ByHand(1), Schedule().group("unit")
    jobs = [budget.spawn(int, n, executor=pool, owner=unit if n == 1 else None) for n in range(4)]
    unit.paused = True
    jobs[2].cancel()
    assert (pool.finish(2), pool.running) == ([0, 3], [])
    unit.paused = False
    assert pool.finish() == [1]


def test_groups_get_the_workers_by_weight():
    budget, pool = Budget(), ByHand(40)
    for _ in range(40):
        budget.spawn(str, "early", executor=pool)
    for name, weight in (("cows", 1), ("orders", 3)):
        group = budget.group(name, weight=weight)
        for _ in range(100):
            group.spawn(repr, name, executor=pool)
    pool.finish(40)
    assert Counter(args[1][0] for _, _, args in pool.running) == {"cows": 10, "orders": 30}


def test_a_job_that_is_due_does_not_wait_for_the_queue():
    budget, gate = Budget(), threading.Event()
    with ThreadPoolExecutor(2) as pool:
        pool.max_workers = 1
        budget.spawn(gate.wait, 30, executor=pool)
        job = budget.spawn(pow, 2, 5, executor=pool, deliver_in=1)
        budget.spend(steps=1)
        gate.set()
    assert job.result() == 32


def test_an_executor_that_answers_at_once_gets_any_number_of_jobs():
    class AtOnce(ByHand):
        def submit(self, fn, *args):
            future = super().submit(fn, *args)
            self.finish(len(self.running) == 1 and self.open)
            return future

    budget, pool, results = Budget(), AtOnce(1), []
    pool.open = False
    for index in range(2000):
        budget.spawn(int, index, executor=pool, on_done=results.append)
    pool.open = True
    pool.finish()
    budget.spend(steps=0)
    assert results == list(range(2000))


def test_a_future_that_its_executor_cancels_fails_its_job_and_frees_its_worker():
    errors, futures = [], []
    budget, pool = Budget(on_error=errors.append), ByHand(1)
    pool.submit = lambda *args: futures.append(Future()) or futures[-1]
    budget.spawn(int, executor=pool), budget.spawn(int, executor=pool)
    futures[0].cancel()
    budget.spend(steps=0)
    assert "the executor cancelled the job" in str(errors[0])
    assert len(futures) == 2


@pytest.mark.slow
def test_a_pool_that_breaks_fails_the_jobs_that_wait_for_it():
    errors = []
    loop = Loop(on_error=errors.append)
    with ProcessPoolExecutor(1) as pool:
        for _ in range(3):
            loop.jobs.spawn(os._exit, 1, executor=pool)
        loop.run(lambda tick: len(errors) == 3 and loop.stop(), ticks=1800)
    assert [isinstance(error, BrokenExecutor) for error in errors] == [True] * 3


def test_a_restored_game_sends_each_pending_job_once_more():
    loop, pool, results = Loop(mode="unpaced"), ByHand(1), []
    for index in range(3):
        loop.jobs.spawn(int, index, executor=pool, on_done=results.append)
    saving.snapshot(loop, results, assets={"pool": pool}).restore()
    assert (pool.finish(4), pool.running) == ([0, 0, 1, 2], [])
    loop.run(ticks=2)
    assert results == [0, 1, 2]


@dataclass
class Reply:
    text: str


class Busy(Exception):
    def __init__(self, *, status):
        super().__init__(f"status {status}")
        self.status, self.socket = status, object()


def live_and_replayed(fn, *args, pool=ThreadPoolExecutor):
    """Return what a game saw live and in a replay, and how often the replay sent the job."""
    pytest.importorskip("msgspec")
    from evenframe import replay

    sent = []

    class Counting(ThreadPoolExecutor):
        def submit(self, *args):
            sent.append(args)
            return super().submit(*args)

    def play(make_pool, how):
        seen = []
        note = lambda outcome: seen.extend([outcome, loop.tick_count])  # noqa: E731
        loop = Loop(clock=FakeClock(), on_error=note)
        with how(loop) as file:
            with make_pool(1) as executor:
                loop.jobs.spawn(fn, *args, executor=executor, on_done=note)
                if make_pool is Counting:
                    loop.run(ticks=5)
            if make_pool is Counting:
                return seen, None
            loop.run(ticks=5)  # after the pool has shut down, so that the job has surely ended
            return seen, file.clip()

    live, data = play(pool, lambda loop: replay.record(loop, None))
    again, _ = play(Counting, lambda loop: replay.play(loop, data))
    assert live[1] == again[1]
    return live[0], again[0], len(sent)


@pytest.mark.parametrize("wrap", [str, Reply, lambda text: {"choices": [Reply(text)] * 2}])
def test_a_replay_gets_the_recorded_answer_and_does_not_ask_again(wrap):
    live, again, sent = live_and_replayed(lambda: wrap(os.urandom(8).hex()))
    assert (again, sent) == (live, 0)


def fail(make):
    raise make()


@pytest.mark.parametrize(
    "make", [lambda: KeyError("a"), lambda: OSError(2, "gone"), lambda: Busy(status=429)]
)
def test_a_replay_raises_the_recorded_error(make):
    live, again, sent = live_and_replayed(fail, make)
    assert (type(again), str(again), again.args, sent) == (type(live), str(live), live.args, 0)
    assert getattr(again, "status", 429) == 429


def test_an_error_whose_text_cannot_be_made_again_keeps_it():
    live, again, sent = live_and_replayed(fail, lambda: KeyError(object()))
    assert (isinstance(again, KeyError), str(again), sent) == (True, str(live), 0)


@pytest.mark.slow
def test_a_workers_death_replays():
    live, again, sent = live_and_replayed(os._exit, 1, pool=ProcessPoolExecutor)
    assert isinstance(live, BrokenExecutor)
    assert (type(again), sent) == (type(live), 0)


@pytest.mark.parametrize("make", [lambda: range(3).__iter__, lambda: bytes(2**20)])
def test_a_result_that_cannot_be_stored_is_computed_again(make):
    live, again, sent = live_and_replayed(make)
    assert (type(again), sent) == (type(live), 1)


def test_a_copy_never_stands_in_for_one_of_the_games_own_objects():
    tiles = [Reply("grass"), Reply("road")]
    _, again, sent = live_and_replayed(lambda: [tiles[1]])
    assert (again[0] is tiles[1], sent) == (True, 1)
