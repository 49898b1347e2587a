"""The life of a job: spawned, replaced, cancelled, failed, delivered, rolled back."""

import gc
import os
import sys
import threading
import weakref
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, ThreadPoolExecutor

import pytest

from evenframe import Budget


def count(to, log=None):
    try:
        yield from range(to)
        if log is not None:
            log.append("rest")
        return to
    finally:
        if log is not None:
            log.append("finally")


def fail():
    yield
    raise KeyError("lost")


def test_a_job_goes_from_waiting_to_running_to_done():
    budget, results = Budget(), []
    job = budget.spawn(count, 5, on_done=results.append)
    assert (job.state, job.best, budget.pending, budget.oldest) == ("waiting", None, 1, job)
    with pytest.raises(RuntimeError, match="it is waiting"):
        job.result()
    budget.spend(steps=2)
    assert (job.state, job.best, job.age) == ("running", 1, 1)
    budget.spend(steps=9)
    assert (job.state, job.result(), results, budget.oldest) == ("done", 5, [5], None)


def test_spawn_teaches_the_right_call():
    async def fetch():
        pass

    with pytest.raises(TypeError, match=r"spawn\(count, a, b\), not spawn\(count\(a, b\)\)"):
        Budget().spawn(count(3))
    for fn in (list, fetch):
        with pytest.raises(TypeError, match="must be a generator function"):
            Budget().spawn(fn)


def test_a_new_job_under_a_live_key_replaces_the_old():
    budget, log = Budget(), []
    old = budget.spawn(count, 9, log, key="scout", on_done=log.append)
    budget.spend(steps=1)
    with pytest.raises(TypeError):
        budget.spawn(count, key="scout")
    assert old.state == "running"
    budget.spawn(count, 2, key="scout", on_done=log.append)
    budget.spend(steps=50)
    assert (old.state, log) == ("cancelled", ["finally", 2])


def test_cancelling_a_group_runs_each_finally_once_and_the_rest_never():
    budget, log = Budget(), []
    outer = budget.group("outer")
    inner = outer.group("inner")
    job = inner.spawn(count, 9, log, on_done=log.append)
    budget.spend(steps=2)
    inner.share(log.append)
    outer.cancel()
    outer.cancel()
    job.cancel()
    assert budget.spend(steps=50).steps == 0
    assert (log, job.state, budget.pending) == (["finally"], "cancelled", 0)
    with pytest.raises(RuntimeError, match="'inner' was cancelled"):
        inner.spawn(count, 1)


@pytest.mark.parametrize("unit", [{"steps": 5000}, {"seconds": 5}])
def test_a_job_that_cancels_itself_stops_at_its_next_yield(unit):
    budget, log = Budget(), []

    def quit_early():
        yield
        yield
        job.cancel()
        yield from count(5, log)

    job = budget.spawn(quit_early)
    assert budget.spend(**unit).steps == 3
    assert (log, job.state) == (["finally"], "cancelled")


def test_an_error_surfaces_at_a_tick_and_the_other_jobs_are_delivered():
    budget, results = Budget(), []
    bad = budget.spawn(fail, on_done=results.append)
    budget.spawn(count, 3, on_done=results.append)
    with pytest.raises(KeyError) as caught:
        budget.spend(steps=50)
    assert caught.value.__notes__ == ["raised by job 'fail' on tick 1"]
    assert (bad.state, results) == ("failed", [3])
    with pytest.raises(KeyError):
        bad.result()


def test_a_handler_takes_errors_of_shares_callbacks_and_finally_blocks():
    errors = []
    budget = Budget(on_error=errors.append)

    def messy():
        try:
            yield from count(99)
        finally:
            [][0]

    job = budget.spawn(messy)
    budget.spawn(count, 1, on_done=lambda result: 1 / 0)
    budget.share(lambda grant: {}[0], ticks=2, phase=0)
    budget.spend(steps=10)
    job.cancel()
    budget.spend(steps=10)
    assert [type(error) for error in errors] == [ZeroDivisionError, IndexError, KeyError]


def test_ctrl_c_in_a_step_ends_that_job_and_leaves_the_budget_usable():
    def interrupted():
        yield
        raise KeyboardInterrupt

    budget = Budget(on_error=print)
    job, other = budget.spawn(interrupted), budget.spawn(count, 5)
    with pytest.raises(KeyboardInterrupt):
        budget.spend(steps=50)
    budget.spend(steps=50)
    assert (job.state, other.result()) == ("cancelled", 5)


def test_more_jobs_than_the_limit_are_refused_visibly():
    budget = Budget()
    budget.max_jobs = 2
    jobs = [budget.group("g").spawn(count, 1) for _ in range(3)]
    assert [job.state for job in jobs] == ["waiting", "waiting", "refused"]
    assert (budget.refused, jobs[2].done) == (1, True)
    budget.spend(steps=9)
    assert budget.spawn(count, 1).state == "waiting"


def test_a_cap_on_started_jobs_starts_the_others_in_order():
    budget, results = Budget(), []
    budget.max_started = 2
    jobs = [budget.spawn(count, 10 + index, on_done=results.append) for index in range(6)]
    assert jobs[2].why() == "waiting to start: max_started is 2"
    jobs[3].cancel()
    while budget.pending:
        budget.spend(steps=3)
        assert sum(job.state == "running" for job in jobs) <= 2
    assert results == [10, 11, 12, 14, 15]


@pytest.mark.slow
@pytest.mark.parametrize("end", ["deliver", "cancel"])
def test_arguments_and_callbacks_are_released_when_a_job_ends(end):
    class Thing(list):
        pass

    budget, thing = Budget(), Thing()
    job = budget.spawn(count, 3, thing, on_done=thing.append, key=1)
    alive = weakref.ref(thing)
    del thing
    budget.spend(steps=9 if end == "deliver" else 1)
    job.cancel()
    gc.collect()
    assert alive() is None


def test_spending_from_inside_or_on_a_group_is_refused():
    budget = Budget()
    budget.share(lambda grant: budget.spend(steps=1))
    with pytest.raises(RuntimeError, match="own work"):
        budget.spend(steps=1)
    with pytest.raises(RuntimeError, match="from its parent"):
        budget.group("g").spend(steps=1)


@pytest.mark.parametrize("steps", [0, 3, 1000])
def test_deliver_in_shows_nothing_and_delivers_on_its_tick_whatever_the_time(steps):
    budget, results, seen = Budget(), [], []
    job = budget.spawn(count, 50, deliver_in=3, on_done=results.append)
    for _ in range(3):
        seen.append((job.state, job.best, job.done, budget.pending, list(results)))
        budget.spend(steps=steps)
    assert seen == [("waiting", None, False, 1, [])] * 3
    assert (results, job.result(), job.best) == ([50], 50, 49)


def test_a_deliver_in_job_may_not_change_the_simulation():
    budget = Budget()
    budget.spawn(lambda: (budget.spawn(count, 1) for _ in "x"), deliver_in=1)
    with pytest.raises(RuntimeError, match="do that in its on_done"):
        budget.spend(steps=5)


@pytest.mark.parametrize("pool", [ThreadPoolExecutor, ProcessPoolExecutor])
def test_an_executor_gives_results_and_errors_on_the_tick_asked_for(pool):
    errors = []
    budget = Budget(on_error=errors.append)
    with pool(1) as executor:
        good = budget.spawn(pow, 2, 10, executor=executor, deliver_in=2)
        budget.spawn(divmod, 1, 0, executor=executor, deliver_in=2)
        budget.spawn(sys.exit, executor=executor, deliver_in=2)
        budget.spend(steps=1)
        assert not good.done
        budget.spend(steps=1)
    assert good.result() == 1024
    assert [type(error) for error in errors] == [ZeroDivisionError, RuntimeError]


def test_without_deliver_in_an_executor_never_holds_up_a_pass():
    budget, gate = Budget(), threading.Event()
    with ThreadPoolExecutor(1) as executor:
        job = budget.spawn(lambda: (gate.wait(30) for _ in "x"), executor=executor)
        budget.spend(steps=1)
        assert job.why() == "on its executor"
        gate.set()
    budget.spend(steps=0)
    assert job.state == "done"


def test_a_worker_that_dies_fails_its_job_and_those_after_it():
    budget = Budget()
    with ProcessPoolExecutor(1) as executor:
        for _ in range(2):
            budget.spawn(os._exit, 1, executor=executor, deliver_in=1)
            with pytest.raises(BrokenExecutor):
                budget.spend(steps=1)


def test_a_job_on_a_thread_that_never_ends_times_out_and_is_stopped():
    budget = Budget()
    budget.worker_timeout = 0.01
    with ThreadPoolExecutor(1) as executor:
        budget.spawn(count, 10**15, executor=executor, deliver_in=1)
        with pytest.raises(TimeoutError, match="worker_timeout"):
            budget.spend(steps=1)


@pytest.mark.skipif(sys.version_info < (3, 14), reason="needs InterpreterPoolExecutor")
def test_a_pool_of_interpreters_runs_jobs():
    from concurrent.futures import InterpreterPoolExecutor

    budget = Budget()
    with InterpreterPoolExecutor(1) as executor:
        job = budget.spawn(pow, 2, 10, executor=executor, deliver_in=1)
        budget.spend(steps=1)
    assert job.result() == 1024
