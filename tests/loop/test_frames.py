"""The order of a frame and of a tick: inputs, tasks, jobs, errors, and misuse."""

import subprocess
import sys
import threading

import pytest

from evenframe import Loop
from evenframe.testing import FakeClock


def inputs_of(loop, seconds):
    return [tick.inputs for tick in loop.advance(seconds=seconds).ticks()]


def busy(clock, seconds=0.0001):
    while True:
        clock.advance(seconds=seconds)
        yield


def frames(loop, count, draw=0):
    for frame in loop:
        list(frame.ticks())
        loop.clock.advance(seconds=draw)
        count -= 1
        if not count:
            loop.stop()


def test_a_press_in_a_frame_of_no_ticks_is_seen_once_by_the_next_tick():
    loop = Loop(50)
    loop.inputs.push("fire")
    assert inputs_of(loop, 0.001) == []
    assert inputs_of(loop, 0.06) == [("fire",), (), ()]


def test_a_press_and_release_between_two_ticks_are_both_seen_in_order():
    loop = Loop(50)
    for value in ("down", "up"):
        loop.inputs.push(value)
        inputs_of(loop, 0.005)
    assert inputs_of(loop, 0.01) == [("down", "up")]


@pytest.mark.slow
def test_a_full_input_queue_says_so():
    loop = Loop(50)
    assert [loop.inputs.push(index) for index in range(100_001)].count(False) == 1
    assert inputs_of(loop, 0.02) == [tuple(range(100_000))]
    assert (loop.stats().refused_inputs, loop.inputs.push(0)) == (1, True)


def test_inputs_from_many_threads_all_arrive_in_order():
    loop, seen = Loop(50), []

    def push(name):
        for index in range(5000):
            loop.inputs.push((name, index))

    threads = [threading.Thread(target=push, args=(name,)) for name in range(8)]
    for thread in threads:
        thread.start()
    while any(thread.is_alive() for thread in threads):
        seen += inputs_of(loop, 0.02)[0]
    seen += inputs_of(loop, 0.02)[0]
    for name in range(8):
        assert [index for who, index in seen if who == name] == list(range(5000))


def test_a_frame_runs_in_its_documented_order():
    log = []
    loop = Loop(50, present=lambda: log.append("present"), clock=FakeClock())

    def job():
        log.append("job")
        yield

    loop.frame_schedule.every(lambda dt: log.append("frame"))
    loop.frame_schedule.every(lambda dt: log.append("frame-after"), stage="after")
    loop.schedule.every(lambda dt: log.append(f"before{loop.tick.number}"))
    loop.schedule.every(lambda dt: log.append("after"), stage="after")
    loop.jobs.spawn(job, on_done=lambda result: log.append("delivered"))
    for _ in range(2):
        for _ in loop.advance(seconds=0.02).ticks():
            log.append("body")
        log.append("draw")
    assert " ".join(log) == (
        "frame before1 body after draw frame-after job present "
        "frame delivered before2 body after draw"
    )


def test_ticks_that_nobody_takes_stay_owed_and_finishing_closes_the_open_one():
    loop, log = Loop(50), []
    loop.schedule.every(log.append, stage="after")
    frame = loop.advance(seconds=0.07)
    ticks = frame.ticks()
    assert (next(ticks).number, log, frame.alpha) == (1, [], 1)
    frame.finish()
    frame.finish()
    assert (log, list(ticks)) == ([0.02], [])
    with pytest.raises(RuntimeError, match="has finished"):
        frame.ticks()
    frame = loop.advance(seconds=0)
    assert ([tick.number for tick in frame.ticks()], frame.alpha) == ([2, 3], 0.5)


@pytest.mark.parametrize("error", [KeyError, KeyboardInterrupt])
def test_a_tick_that_an_error_kept_back_comes_next_without_running_its_tasks_again(error):
    loop, log = Loop(50, clock=FakeClock()), []

    def fail(dt):
        raise error

    loop.schedule.once(fail, priority=1)
    loop.schedule.every(lambda dt: log.append(loop.tick.number))
    loop.inputs.push("fire")
    with pytest.raises(error):
        loop.run()
    loop.run(lambda tick: (log.append(tick.inputs), tick.number == 2 and loop.stop()))
    assert log == [1, ("fire",), 2, ()]


def test_after_an_error_in_the_body_the_ticks_after_tasks_still_run_once():
    loop, log = Loop(50, clock=FakeClock()), []
    loop.schedule.every(lambda dt: log.append(loop.tick.number), stage="after")
    with pytest.raises(ZeroDivisionError):
        loop.run(lambda tick: 1 / 0)
    loop.run(lambda tick: loop.stop())
    assert log == [1, 2]


def test_stop_ends_the_ticks_of_the_frame_and_still_presents():
    shown = []
    loop = Loop(600, present=lambda: shown.append(loop.tick_count), clock=FakeClock())
    loop.run(lambda tick: tick.number == 3 and loop.stop())
    assert (shown, loop.stopped) == ([0, 3], True)


@pytest.mark.parametrize("call", ["run", "advance", "iterate"])
@pytest.mark.parametrize("place", ["task", "job", "body", "draw", "present", "hosted body"])
def test_calling_the_loop_from_inside_itself_is_a_clear_error(call, place):
    loop = Loop(clock=FakeClock())
    nest = {
        "run": lambda *_: loop.run(),
        "advance": lambda *_: loop.advance(seconds=1),
        "iterate": lambda *_: next(iter(loop)),
    }[call]
    if place == "task":
        loop.schedule.once(nest)
    elif place == "job":
        loop.jobs.spawn(lambda: (nest() for _ in "x"))
    elif place == "present":
        loop.present = nest
    with pytest.raises(RuntimeError, match="cannot run inside itself"):
        if place == "hosted body":
            for _ in loop.advance(seconds=0.1).ticks():
                nest()
        loop.run(nest if place == "body" else None, nest if place == "draw" else None)


def test_the_loops_own_schedule_and_budget_cannot_be_driven_by_hand():
    loop = Loop()
    for call, fix in [
        (loop.schedule.tick, "frame.ticks"),
        (lambda: loop.jobs.spend(steps=1), "frame.finish"),
        (lambda: setattr(loop.schedule, "tick_rate", 5), "loop.tick_rate"),
        (loop.step, "loop.paused = True"),
    ]:
        with pytest.raises(RuntimeError, match=fix):
            call()


def test_the_frame_schedule_counts_frames_and_real_time():
    loop, log = Loop(clock=FakeClock(), max_fps=50), []
    loop.speed = 0.1
    task = loop.frame_schedule.every(log.append, frames=3)
    frames(loop, 6)
    assert (log, task.why()) == ([0.04, 0.06], "not due until frame 9")
    with pytest.raises(TypeError, match="write frames="):
        task.reschedule(ticks=2)
    with pytest.raises(TypeError, match="write ticks="):
        loop.schedule.every(print, frames=2)


@pytest.mark.slow
@pytest.mark.parametrize("draw", [0.002, 0.005, 0.012])
def test_jobs_get_nine_tenths_of_the_slack_with_no_late_frame(draw):
    loop, steps = Loop(30, clock=FakeClock()), []
    for _ in range(5):
        loop.jobs.spawn(lambda: (steps.append(1) for _ in busy(loop.clock)))
    frames(loop, 600, draw)
    assert len(steps) * 0.0001 >= 0.9 * (10 - 600 * draw)
    assert (loop.stats().late_frames, loop.clock.now_ns()) == (0, 10**10)


def job_steps(loop, budget, run):
    job = budget.spawn(lambda: (index for index, _ in enumerate(busy(loop.clock), 1)))
    run()
    return job.best


def test_the_floor_gives_progress_under_overload_and_the_ceiling_spares_the_battery():
    loop = Loop(clock=FakeClock())
    loop.jobs.floor = 0.001
    assert job_steps(loop, loop.jobs, lambda: frames(loop, 10, draw=0.05)) == 100
    loop = Loop(clock=FakeClock())
    loop.jobs.ceiling = 0.003
    assert job_steps(loop, loop.jobs, lambda: frames(loop, 10)) == 300


def test_without_a_deadline_jobs_get_their_allowance_or_what_finish_gives():
    loop = Loop(max_fps=None, clock=FakeClock())
    assert job_steps(loop, loop.jobs, lambda: frames(loop, 10)) == 200
    loop = Loop(clock=FakeClock())
    assert job_steps(loop, loop.jobs, lambda: loop.advance(seconds=0).finish(seconds=0.007)) == 70


def test_jobs_pause_with_the_game_and_frame_jobs_do_not():
    loop, loaded = Loop(clock=FakeClock()), []
    loop.paused = True
    job = loop.jobs.spawn(busy, loop.clock)
    loop.frame_jobs.spawn(lambda: (yield), on_done=loaded.append)
    frames(loop, 3)
    assert (job.state, job.why(), loaded) == ("waiting", "paused with the game", [None])
    loop.step()
    frames(loop, 1)
    assert job.state == "running"


def test_jobs_and_frame_jobs_halve_the_slack():
    loop = Loop(max_fps=50, clock=FakeClock())
    other = loop.frame_jobs.spawn(lambda: (i for i, _ in enumerate(busy(loop.clock), 1)))
    assert (job_steps(loop, loop.jobs, lambda: frames(loop, 3)), other.best) == (300, 300)


def test_a_share_runs_once_for_each_of_its_ticks_however_many_frames_there_are():
    loop, log = Loop(20, max_fps=100, clock=FakeClock()), []
    loop.jobs.share(lambda grant: log.append(loop.tick_count), ticks=2)
    frames(loop, 50)
    assert log == [2, 4, 6, 8]


def test_the_same_seed_gives_the_same_random_numbers():
    first = Loop()
    assert first.random.random() == Loop(seed=first.seed).random.random() != Loop().random.random()


@pytest.mark.slow
def test_importing_and_running_loads_no_other_package_and_starts_no_thread():
    code = (
        "import sys, threading; before = set(sys.modules); import evenframe\n"
        "loop = evenframe.Loop(mode='unpaced'); loop.run(lambda tick: loop.stop())\n"
        "new = {name.partition('.')[0] for name in set(sys.modules) - before}\n"
        "print(sorted(n for n in new - sys.stdlib_module_names if n[0] != '_'),"
        " threading.active_count())"
    )
    output = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert output == "['evenframe'] 1\n"
