"""`preempt=True` beside everything that a job can do.

The work moves the fake clock, which parks it at exact places.
"""

import _thread
import asyncio
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from evenframe import Budget, Loop, replay, saving
from evenframe.profiling import Profiler
from evenframe.testing import FakeClock, check_determinism


def work(clock, notes, seconds, name="done"):
    """Take some seconds, one at a time."""
    for _ in range(seconds):
        notes.append(name)
        clock.advance(seconds=1)
    return name


def endless(notes):
    try:
        notes.append("begun")
        while True:
            pass
    finally:
        notes.append("finally")


def test_it_runs_until_the_pass_is_over_and_goes_on_in_the_next():
    clock, notes, results = FakeClock(), [], []
    budget = Budget(clock)
    job = budget.spawn(work, clock, notes, 7, preempt=True, on_done=results.append)
    assert (job.state, notes) == ("running", [])
    assert (budget.spend(seconds=3).seconds, len(notes)) == (3, 3)
    assert (budget.spend(seconds=3).seconds, len(notes)) == (3, 6)
    assert (budget.spend(seconds=3).seconds, len(notes)) == (1, 7)
    assert (job.result(), job.best, results) == ("done", None, ["done"])


def test_it_stands_still_between_passes(spend_until):
    budget, count = Budget(), [0]

    def job():
        while True:
            count[0] += 1

    budget.spawn(job, preempt=True)
    spend_until(budget, lambda: count[0])
    before = count[0]
    time.sleep(0.05)
    assert count[0] - before <= 1  # a busy machine may hold it up on the way to its next line
    budget.cancel()


def test_it_shares_time_by_weight_with_a_generator():
    clock, notes = FakeClock(), []

    def steps(name):
        while True:
            notes.append(name)
            yield clock.advance(seconds=0.001)

    budget = Budget(clock)
    budget.spawn(steps, "preempted", preempt=True, weight=3)
    budget.spawn(steps, "generator")
    while len(notes) < 1000:
        budget.spend(seconds=0.01)
    budget.cancel()
    assert notes[500:1000].count("preempted") == pytest.approx(375, abs=4)


@pytest.mark.parametrize(
    ("fn", "kind", "words"),
    [(lambda: 1 / 0, ZeroDivisionError, "zero"), (sys.exit, RuntimeError, "SystemExit")],
)
def test_what_it_raises_is_its_error(fn, kind, words, spend_until):
    budget = Budget()
    job = budget.spawn(fn, preempt=True, name="search")
    with pytest.raises(kind, match=words) as raised:
        spend_until(budget, lambda: False)
    assert job.state == "failed"
    assert "raised by job 'search'" in raised.value.__notes__[0]


def test_a_generator_function_is_run_to_its_end(spend_until):
    def steps():
        yield 1
        return 2

    budget = Budget()
    job = budget.spawn(steps, preempt=True)
    spend_until(budget, lambda: job.done)
    assert job.result() == 2


def test_what_cannot_work_is_refused_at_once(monkeypatch):
    async def script():
        pass

    budget = Budget()
    with ThreadPoolExecutor() as executor, pytest.raises(TypeError, match="not both"):
        budget.spawn(abs, 1, preempt=True, executor=executor)
    with pytest.raises(TypeError, match="preempt"):
        budget.spawn(abs, 1, preempt="yes")
    with pytest.raises(TypeError, match="async"):
        budget.spawn(script, preempt=True)
    monkeypatch.setattr(sys, "platform", "emscripten")
    with pytest.raises(RuntimeError, match=r"threads.*generator"):
        budget.spawn(abs, 1, preempt=True)
    assert budget.pending == 0


def test_a_thread_that_the_system_refuses_is_the_jobs_error(monkeypatch):
    def refuse(thread):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threading.Thread, "start", refuse)
    budget = Budget()
    budget.spawn(abs, 1, preempt=True)
    with pytest.raises(RuntimeError, match="needs a thread"):
        budget.spend(seconds=1)


CHANGES = {
    "a task": lambda loop, job: loop.schedule.every(abs),
    "a timer": lambda loop, job: loop.schedule.once(print, ticks=1),
    "a group": lambda loop, job: loop.schedule.group("unit"),
    "a frame task": lambda loop, job: loop.frame_schedule.every(print),
    "a job": lambda loop, job: loop.jobs.spawn(abs, 1, preempt=True),
    "itself": lambda loop, job: job.cancel(),
    "a pause": lambda loop, job: setattr(loop, "paused", True),
    "a tick": lambda loop, job: loop.step(),
    "clearing": lambda loop, job: loop.inputs.clear(),
    "a weight": lambda loop, job: setattr(job, "weight", 2),
    "random": lambda loop, job: loop.random.random(),
    "inputs": lambda loop, job: loop.inputs.push(1),
    "speed": lambda loop, job: setattr(loop, "speed", 2),
}


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_it_may_not_change_the_simulation(change):
    loop = Loop(clock=FakeClock())
    job = loop.jobs.spawn(lambda: change(loop, job), preempt=True)
    loop.schedule.every(lambda dt: job.state == "done" and loop.stop())
    with pytest.raises(RuntimeError, match=r"a preempt=True job .* may not change"):
        loop.run()


def test_many_jobs_share_a_bounded_number_of_threads():
    clock, most, results = FakeClock(), 0, []
    budget = Budget(clock)
    for number in range(45):
        budget.spawn(work, clock, [], 3, number, preempt=True, on_done=results.append)
    while budget.pending:
        budget.spend(seconds=1)
        most = max(most, sum(t.name.startswith("evenframe") for t in threading.enumerate()))
    assert 2 <= most <= 31
    assert sorted(results) == list(range(45))


def test_a_job_that_finds_no_thread_waits_for_one_and_says_so():
    clock = FakeClock()
    budget = Budget(clock)
    groups = [budget.group(str(number)) for number in range(31)]
    jobs = [group.spawn(work, clock, [], 10**6, preempt=True) for group in groups]
    while not (waiting := [job for job in jobs if "waiting for a thread" in job.why()]):
        budget.spend(seconds=1)
    assert len(waiting) == 1
    next(job for job in jobs if job not in waiting).cancel()
    budget.spend(seconds=1)
    assert "waiting for a thread" not in waiting[0].why()
    budget.cancel()


@pytest.mark.parametrize("count", [30, 45])
def test_endless_jobs_on_every_thread_do_not_keep_a_short_one_from_starting(count):
    clock = FakeClock()
    budget = Budget(clock)
    for _ in range(count):
        budget.spawn(work, clock, [], 10**6, preempt=True)
    for _ in range(2 * count):
        budget.spend(seconds=1)
    quick = budget.spawn(abs, -1, preempt=True)
    budget.spend(seconds=3)
    assert (quick.result(), budget.pending) == (1, count)
    budget.cancel()


def test_deliver_in_hides_an_early_result_and_forces_a_late_one():
    clock, seen = FakeClock(), []
    budget = Budget(clock)
    jobs = [budget.spawn(work, clock, [], n, preempt=True, deliver_in=3) for n in (1, 100)]
    for _ in range(3):
        budget.spend(seconds=4)
        seen.append([job.state for job in jobs])
    assert seen == [["waiting"] * 2, ["waiting"] * 2, ["done"] * 2]


def test_a_forced_job_that_never_ends_times_out():
    budget = Budget()
    budget.worker_timeout = 0.01
    budget.spawn(endless, [], preempt=True, deliver_in=1)
    with pytest.raises(TimeoutError, match="worker_timeout"):
        budget.spend(seconds=0)


def slow_loop(**options):
    """A frame of ten seconds, so that the work's seconds fit."""
    clock = FakeClock()
    return Loop(tick_rate=0.1, max_fps=0.1, clock=clock, **options), clock


def test_it_pauses_and_ends_with_its_owner():
    (loop, clock), notes, counts = slow_loop(), [], []
    unit = loop.schedule.group("unit")
    job = loop.jobs.spawn(work, clock, notes, 1000, preempt=True, owner=unit)
    for frame in loop:
        for tick in frame.ticks():
            counts.append(len(notes))
            unit.paused = 3 <= tick.number < 6
            if tick.number == 8:
                unit.cancel()
                loop.stop()
    assert counts[1] < counts[2] == counts[5] < counts[6]
    assert job.state == "cancelled"


def test_the_profiler_names_it():
    loop, clock = slow_loop()
    loop.jobs.spawn(work, clock, [], 25, preempt=True, name="chess", on_done=lambda _: loop.stop())
    with Profiler(loop) as profiler:
        loop.run()
    assert "chess" in str(profiler.summary())


@pytest.mark.parametrize("budget", ["jobs", "frame_jobs"])
def test_the_end_of_a_run_unwinds_it_and_the_next_run_starts_it_again(budget, untouched):
    (loop, clock), notes = slow_loop(), []

    def search():
        try:
            notes.append("begun")
            return work(clock, [], 45)
        finally:
            notes.append("finally")

    job = getattr(loop, budget).spawn(search, preempt=True, on_done=lambda _: loop.stop())
    loop.run(ticks=2)
    assert (job.state, notes, untouched()) == ("running", ["begun", "finally"], True)
    loop.run()
    assert (job.result(), notes) == ("done", ["begun", "finally"] * 2)


@pytest.mark.parametrize("driver", ["run", "advance", "spend"])
def test_ctrl_c_in_its_turn_leaves_no_thread_hook_or_setting(driver, untouched):
    loop, budget, notes = Loop(tick_rate=1, max_fps=1, clock=FakeClock()), Budget(), []

    def job():
        try:
            _thread.interrupt_main()
            while True:
                pass
        finally:
            notes.append("finally")

    def host():
        frame = loop.advance(seconds=1)
        list(frame.ticks())
        frame.finish(seconds=0.05)

    drive = {"run": loop.run, "advance": host, "spend": lambda: budget.spend(seconds=0.05)}[driver]
    (budget if driver == "spend" else loop.jobs).spawn(job, preempt=True)
    with pytest.raises(KeyboardInterrupt):
        while True:
            drive()
    assert (notes, untouched()) == (["finally"], True)


@pytest.mark.parametrize("mode", ["interpolated", "unpaced"])
def test_work_that_never_moves_the_fake_clock_is_sliced_and_ends(mode):
    loop, notes = Loop(clock=FakeClock(), mode=mode), []
    loop.jobs.spawn(endless, notes, preempt=True)
    job = loop.jobs.spawn(sum, range(100), preempt=True)
    loop.schedule.every(lambda dt: job.done and notes and loop.stop())
    loop.run()
    assert (job.result(), notes) == (4950, ["begun", "finally"])


def test_counted_steps_go_to_the_others_alike_however_soon_a_deliver_in_job_ends():
    def steps_beside(size):
        budget, steps = Budget(), []
        budget.spawn(lambda: (steps.append(None) for _ in range(10**6)))
        budget.spawn(lambda: sum(n for n in range(size)), preempt=True, deliver_in=3)
        return [(budget.spend(steps=40), len(steps))[1] for _ in range(4)]

    assert steps_beside(1) == steps_beside(300_000)


def test_a_script_awaits_it_and_takes_it_along_when_it_ends():
    (loop, clock), notes = slow_loop(), []

    async def think():
        notes.append(await loop.jobs.spawn(work, clock, [], 15, preempt=True))
        await loop.jobs.spawn(work, clock, [], 1000, preempt=True)

    script = loop.schedule.start(think)
    loop.schedule.once(lambda dt: script.cancel(), ticks=6)
    loop.run(ticks=7)
    assert (notes, loop.jobs.pending) == (["done"], 0)


def test_it_can_be_awaited():
    async def game():
        loop = Loop(clock=FakeClock())
        waiter = asyncio.ensure_future(loop.jobs.spawn(sum, range(100), preempt=True))
        async for frame in loop:
            list(frame.ticks())
            if waiter.done():
                loop.stop()
        return waiter.result()

    assert asyncio.run(game()) == 4950


@pytest.mark.parametrize("slowness", [0, 1, 4])
def test_a_replay_delivers_on_the_same_ticks_however_fast_the_job_is(slowness, tmp_path):
    def play(session, slowness):
        (loop, clock), seen = slow_loop(), []
        with session(loop, tmp_path / "game.replay"):
            jobs = [
                loop.jobs.spawn(
                    work, clock, [], seconds * slowness, seconds, preempt=True,
                    on_done=lambda name: seen.append((loop.tick_count, name)),
                )
                for seconds in (3, 14, 25)
            ]  # fmt: skip
            loop.schedule.every(lambda dt: seen.append([job.state for job in jobs]))
            loop.run(ticks=2)
            loop.run(ticks=8)
        return seen

    recorded = play(replay.record, 1)
    assert recorded[-1] == ["done"] * 3
    assert play(replay.play, slowness) == recorded


def test_after_two_long_calls_into_c_it_is_stopped_that_much_earlier():
    clock, notes = FakeClock(), []
    budget = Budget(clock)
    budget.spawn(work, clock, notes, 100, preempt=True)
    overrun = budget._table.threads.learn  # a real one would need the real clock
    overrun("work", 5_000_000_000)
    assert budget.spend(seconds=10).seconds == 10
    overrun("work", 3_000_000_000)
    assert budget.spend(seconds=10).seconds == 7
    assert budget.spend(seconds=4).seconds == 3  # but it keeps half of the pass
    budget.cancel()


class Sums:
    """Asks for a sum on each tick, and replaces some before they are due."""

    def __init__(self, loop):
        self.loop, self.total = loop, 0

    def update(self, tick):
        key = tick.number // 2
        job = self.loop.jobs.spawn(
            sum,
            range(tick.number),
            preempt=True,
            deliver_in=3,
            key=key,
            on_done=self.load,
        )
        assert job.state == "waiting"

    def state(self):
        return {"total": self.total}

    def save(self):
        return self.total

    def load(self, total):
        self.total = total


def test_a_deliver_in_job_survives_rollbacks_and_other_frame_rates():
    runs = check_determinism(Sums, ticks=12, processes=0, saves=False)
    assert any("roll" in run for run in runs)


@pytest.mark.parametrize("way", ["file", "fork", "snapshot"])
def test_a_saved_job_starts_again_from_its_arguments(way, tmp_path):
    loop = Loop(clock=FakeClock())
    world = {}
    world["job"] = loop.jobs.spawn(lambda: 6, preempt=True, deliver_in=5)
    loop.run(ticks=2)
    if way == "file":
        saving.save(loop, world, tmp_path / "game.save")
        loop = Loop(clock=FakeClock())
        world = saving.load(loop, tmp_path / "game.save")
    elif way == "fork":
        loop, world = saving.fork(loop, world)
    else:
        snapshot = saving.snapshot(loop, world)
        loop.run(ticks=9)
        snapshot.restore()
    loop.run(ticks=2)
    assert world["job"].state == "waiting"
    loop.run(ticks=1)
    assert world["job"].result() == 6
