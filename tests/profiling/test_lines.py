"""The line and the cause of a hitch. Only the first tests have a real sampler, and wait for it."""

import gc
import itertools
import subprocess
import sys
import threading
import time

import pytest

from evenframe import Loop, replay, script
from evenframe.profiling import Profiler, _profiler
from evenframe.profiling._records import Line
from evenframe.testing import FakeClock

has_a_lock = getattr(sys, "_is_gil_enabled", lambda: True)()
MS = 1_000_000


@pytest.fixture
def no_collections():
    """A collection that fell in a planted hitch would be its culprit."""
    before = gc.get_threshold()
    gc.set_threshold(0)
    yield
    gc.set_threshold(*before)


def stall(samples):
    """Stay on one line until it has been seen often enough, however slow the machine is."""
    end = time.perf_counter() + 0.04
    while time.perf_counter() < end or sum(bool(s[2]) and s[2][-1].function == "stall" for s in list(samples)) < 5: time.sleep(0.01)  # noqa: E501, E701  # fmt: skip


@pytest.mark.skipif(not has_a_lock, reason="another thread's frames cannot be read safely")
@pytest.mark.parametrize("kind", ["drawing", "body", "task", "job"])
def test_a_planted_hitch_is_traced_to_its_line(kind, no_collections):
    loop, interval = Loop(100, mode="locked"), sys.getswitchinterval()
    profiler = Profiler(loop)
    samples = profiler._sampler._samples

    def job():
        stall(samples)
        yield

    with profiler:
        for frame in loop:
            for tick in frame.ticks():
                if (kind, tick.number) == ("body", 2):
                    stall(samples)
                elif (kind, tick.number) == ("task", 2):
                    loop.schedule.once(lambda dt: stall(samples))
                elif (kind, tick.number) == ("job", 2):
                    loop.jobs.spawn(job)
            if (kind, frame.number) == ("drawing", 2):
                stall(samples)
            if loop.tick_count >= 4 and not loop.jobs.pending:
                loop.stop()
    line = stall.__code__.co_firstlineno + 3
    assert (kind, __file__, line) in [(h.kind, h.file, h.line) for h in profiler.hitches]
    assert f"test_lines.py:{line} in stall" in profiler.summary()
    assert gc.isenabled()
    assert sys.getswitchinterval() == pytest.approx(interval)
    assert "evenframe profiler" not in [thread.name for thread in threading.enumerate()]


@pytest.mark.slow
@pytest.mark.skipif(not has_a_lock, reason="there is no sampler")
def test_the_sampler_keeps_no_variable_alive_after_its_function_has_returned():
    code = """if True:
        import sys, time
        from evenframe import Loop
        from evenframe.profiling import Profiler, _sampler
        _sampler._INTERVAL_NS = _sampler._LONGEST_NAP_NS = 1000
        sys.setswitchinterval(1e-6)
        sys.addaudithook(lambda event, args: sum(range(9)))
        data = bytearray(1)
        def look():
            view = memoryview(data)
            sum(range(50))
        with Profiler(Loop()) as profiler:
            end = time.perf_counter() + 20
            while len(profiler._sampler._samples) < 1000 and time.perf_counter() < end:
                look()
                data.append(data.pop())  # raises while there is a view
        print(len(profiler._sampler._samples) >= 100)
    """
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=60)
    assert (done.stdout, done.stderr) == ("True\n", "")


def test_there_is_no_thread_without_lines_or_on_a_fake_clock():
    before = threading.active_count()
    with Profiler(Loop(), lines=False), Profiler(Loop(clock=FakeClock())):
        assert threading.active_count() <= before


def acted_out(monkeypatch, usual_ms, extra_ms, busy_ms, asleep=False):
    """Play a sampler's and a processor's part in a game whose line 2 is slow in one frame."""
    clock, cpu = FakeClock(), [0]
    loop = Loop(50, max_fps=50, clock=clock)
    monkeypatch.setattr(_profiler, "process_time_ns", lambda: cpu[0])
    profiler = Profiler(loop)
    profiler._cpu_ns, sampler = 0, profiler._sampler
    monkeypatch.setattr(type(sampler), "running", True)

    def run(line, ms, busy_ms, asleep):
        cpu[0] += busy_ms * MS
        stack = (Line("game.py", line, "draw", True),)
        for _ in range(ms):
            clock.advance(seconds=0.001)
            sampler._samples.append((clock.now_ns(), MS, stack, asleep))

    with profiler:
        for frame in loop:
            list(frame.ticks())
            if frame.number == 10:
                run(2, extra_ms, busy_ms, asleep)
            run(1, usual_ms, usual_ms, False)
            if frame.number == 10:
                loop.stop()
    (hitch,) = profiler.hitches
    return hitch


def test_the_line_is_the_unusual_one_and_not_the_largest(monkeypatch):
    hitch = acted_out(monkeypatch, 16, 8, 8)
    assert (hitch.line, hitch.cpu_seconds, hitch.cause) == (2, 0.024, "busy")
    assert str(hitch).endswith("drawing (24.0 ms) at game.py:2 in draw")


@pytest.mark.parametrize(
    ("extra_ms", "busy_ms", "asleep", "cause"),
    [(40, 0, True, "blocked"), (40, 0, False, "system"), (40, 10, False, "system"),
     (100, 40, False, "busy")],
)  # fmt: skip
def test_a_busy_game_is_told_from_one_that_waited(monkeypatch, extra_ms, busy_ms, asleep, cause):
    assert acted_out(monkeypatch, 4, extra_ms, busy_ms, asleep).cause == cause


def test_a_short_oversleep_is_the_systems_fault_though_the_wait_used_the_processor(monkeypatch):
    loop, cpu = Loop(50, max_fps=50, clock=FakeClock()), itertools.count(0, 2 * MS)
    monkeypatch.setattr(_profiler, "process_time_ns", lambda: next(cpu))
    profiler = Profiler(loop)
    profiler._cpu_ns = 0
    loop.schedule.once(lambda dt: setattr(loop.clock, "oversleep", 0.002), ticks=3)
    with profiler:
        loop.run(ticks=4)
    assert (profiler.hitches[0].culprit, profiler.hitches[0].cause) == ("oversleeping", "system")


def test_the_cost_of_state_is_named(tmp_path):
    loop = Loop(50, max_fps=50, clock=FakeClock())

    def state():
        loop.clock.advance(seconds=0.04 if loop.tick_count == 5 else 0.002)
        return 1

    with replay.record(loop, tmp_path / "a.replay", state=state), Profiler(loop) as profiler:
        loop.run(ticks=10)
    assert [(hitch.kind, hitch.culprit) for hitch in profiler.hitches] == [("state", "state=")]
    assert "Checking state= takes" in profiler.summary()


def test_a_slow_script_is_named():
    loop = Loop(50, max_fps=50, clock=FakeClock())

    async def patrol():
        await script.wait(ticks=3)
        loop.clock.advance(seconds=0.04)

    loop.schedule.group("guard").start(patrol)
    with Profiler(loop) as profiler:
        loop.run(ticks=8)
    assert str(profiler.hitches[0]).endswith("script patrol in guard (40.0 ms)")
    assert [cost.name for cost in profiler.costs(by="task")] == ["patrol"]


def test_a_misspelt_setting_is_refused():
    with pytest.raises(AttributeError):
        Profiler(Loop()).tolerance = 1
