import _thread
import gc
import io
import math
import subprocess
import sys
import threading
import weakref
from dataclasses import astuple

import pytest

import evenframe.profiling
from evenframe import Loop
from evenframe.profiling import Cost, Profiler, _backlog, _costs, _history, _profiler
from evenframe.testing import FakeClock


def make(**options):
    loop = Loop(50, max_fps=50, clock=FakeClock())
    return loop, Profiler(loop, **options)


def spend(loop, ms):
    loop.clock.wait_until(loop.clock.now_ns() + round(ms * 1e6))


def play(loop, frames, draw=lambda number: None):
    for number, frame in enumerate(loop, 1):
        list(frame.ticks())
        draw(number)
        if number == frames:
            loop.stop()


def test_the_public_names():
    assert evenframe.profiling.__all__ == ["Cost", "Hitch", "Profiler", "draw_overlay"]


@pytest.mark.slow
def test_profiling_needs_neither_pygame_nor_rich():
    code = "import sys, evenframe.profiling; assert not {'pygame', 'rich'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_percentiles_are_exact():
    loop = Loop(mode="unpaced", clock=FakeClock())
    loop.schedule.every(lambda dt: spend(loop, loop.tick_count))
    with Profiler(loop) as profiler:
        assert profiler.frame_time() == profiler.tick_time(99) == 0
        play(loop, 100, lambda number: spend(loop, 2))
    assert [profiler.tick_time(p) for p in (0, 50, 95, 99.5)] == [0.001, 0.05, 0.095, 0.1]
    assert [profiler.frame_time(p) for p in (50, 100)] == [0.052, 0.102]


def busy_game():
    loop, profiler = make()
    red = loop.schedule.group("red")
    for _ in range(2):
        red.group("scouts").every(lambda dt: spend(loop, 1), name="look")
    red.every(lambda dt: spend(loop, 3), ticks=5, name="plan")

    def search():
        for _ in range(7):
            spend(loop, 1)
            yield

    paths = loop.jobs.group("blue").group("paths")
    paths.spawn(search, name="search", on_done=lambda _: spend(loop, 0.5))
    with profiler:
        play(loop, 11)
    return profiler


def test_costs_by_task_job_and_group():
    profiler = busy_game()
    assert profiler.costs(by="task") == [
        Cost("look", "task", "red/scouts", 0.02, 20, 0.001),
        Cost("plan", "task", "red", 0.006, 2, 0.003),
    ]
    assert [astuple(cost)[:4] for cost in profiler.costs(by="job")] == [
        ("search", "job", "blue/paths", 0.007),
        ("search", "delivery", "blue/paths", 0.0005),
    ]
    groups = {cost.name: cost.seconds for cost in profiler.costs(by="group")}
    assert groups == {"red": 0.026, "red/scouts": 0.02, "blue": 0.0075, "blue/paths": 0.0075}
    assert [cost.name for cost in profiler.costs()][:3] == ["look", "search", "plan"]


def test_the_summary_is_aligned_text():
    assert busy_game().summary().splitlines()[:9] == [
        "11 frames in 0.22 s, none late",
        "",
        "Time in ms  median    95%    99%  worst",
        "  frame      20.00  20.00  20.00  20.00",
        "  tick        2.00   5.00   5.00   5.00",
        "",
        "Costliest work  kind      group       ms a frame  worst ms  calls",
        "  look          task      red/scouts       1.818     1.000     20",
        "  search        job       blue/paths       0.636     1.000      8",
    ]
    assert make()[1].summary().startswith("No frame has been watched")


@pytest.mark.parametrize(
    ("encoding", "name", "expected"),
    [
        ("utf-8", "길찾기", "길찾기"),
        ("cp1252", "길 é", "\\uae38 é"),
        ("utf-8", '[/bold] "a" {b} %s', '[/bold] "a" {b} %s'),
        ("utf-8", "\x1b[2J\0\n\ud800\u202e", "\\x1b[2J\\x00\\n\\ud800\\u202e"),
    ],
)
def test_names_stay_text_in_the_summary(monkeypatch, encoding, name, expected):
    loop, profiler = make()
    loop.schedule.group(name).once(lambda dt: spend(loop, 50), ticks=3, name=name)
    loop.jobs.group(name, ticks=1000, phase=1).spawn(lambda: (yield), name=name)
    with profiler:
        play(loop, 6)
    console = io.TextIOWrapper(io.BytesIO(), encoding=encoding)
    monkeypatch.setattr(sys, "stdout", console)
    print(profiler.summary(), flush=True)
    text = console.buffer.getvalue().decode(encoding)
    assert text.count(expected) >= 5
    assert all(line.isprintable() for line in text.splitlines())
    assert profiler.hitches[0].culprit == name
    assert str(profiler.hitches[0]).isprintable()


def test_the_oldest_waiting_job():
    loop, profiler = make()
    assert profiler.oldest_job is None
    loading = loop.frame_jobs.spawn(lambda: (yield))
    assert profiler.oldest_job is loading
    stuck = loop.jobs.group("later", ticks=100, phase=1).spawn(lambda: (yield), name="stuck")
    with profiler:
        play(loop, 6)
    assert profiler.oldest_job is stuck
    assert profiler.summary().endswith(f"Oldest waiting job: stuck, of age 5 ({stuck.why()})")


def test_the_innermost_span_is_the_culprit_and_a_cost_holds_what_is_inside():
    loop, profiler = make()

    def draw(number):
        with profiler.span("world"):
            spend(loop, 2)
            with profiler.span("shadows"):
                spend(loop, 30 if number == 4 else 1)

    with profiler:
        play(loop, 5, draw)
    (hitch,) = profiler.hitches
    assert (hitch.kind, hitch.breakdown) == ("span", {"shadows": 0.03, "world": 0.002})
    costs = [(cost.name, cost.seconds) for cost in profiler.costs(by="span")]
    assert costs == [("world", 0.044), ("shadows", 0.034)]


def test_spans_outside_frames_on_threads_and_across_yields_count_but_take_no_blame():
    loop, profiler = make()

    def search():
        with profiler.span("whole search"):
            for _ in range(50):
                spend(loop, 1)
                yield

    def stream():
        with profiler.span("streaming"):
            spend(loop, 30)

    def draw(number):
        if number == 5:
            thread = threading.Thread(target=stream)
            thread.start()
            thread.join()

    loop.jobs.spawn(search)
    with profiler:
        with profiler.span("loading"):
            spend(loop, 900)
        play(loop, 6, draw)
        with pytest.raises(KeyError), profiler.span("saving"):
            spend(loop, 7)
            raise KeyError
    with profiler.span("too late"):
        spend(loop, 1)
    assert [hitch.breakdown for hitch in profiler.hitches] == [{"drawing": 0.03}]
    assert {cost.name: cost.seconds for cost in profiler.costs(by="span")} == {
        "loading": 0.9, "whole search": 0.05, "streaming": 0.03, "saving": 0.007,
    }  # fmt: skip


def test_a_frame_that_was_under_way_at_the_start_is_not_judged():
    loop, profiler = make()

    def draw(number):
        if number == 3:
            spend(loop, 50)
            profiler.start()

    play(loop, 6, draw)
    profiler.stop()
    assert (profiler.frame_count, profiler.hitches) == (3, [])


def test_everything_is_restored_also_after_an_error():
    loop, profiler = make()
    callbacks = list(gc.callbacks)
    with pytest.raises(KeyboardInterrupt), profiler, Profiler(loop):
        with pytest.raises(RuntimeError, match="already running"):
            profiler.start()
        raise KeyboardInterrupt
    profiler.stop()
    assert (gc.callbacks, loop._sim.hooks.observers) == (callbacks, ())
    play(loop, 3)
    with profiler:
        play(loop, 2)
    assert profiler.frame_count == 2


@pytest.mark.slow
def test_a_loop_dropped_with_its_profiler_running_is_freed_and_leaves_no_callback():
    gc.collect()
    callbacks = list(gc.callbacks)
    loop, profiler = make()
    profiler.start()
    gone = weakref.ref(loop)
    del loop, profiler
    gc.collect()
    assert (gone(), gc.callbacks) == (None, callbacks)


def test_it_keeps_no_task_job_or_input_alive():
    class Thing:
        def __call__(self, dt):
            spend(loop, 50)

    def carry(thing):
        yield thing
        return thing

    loop, profiler = make()
    things = [Thing() for _ in range(3)]
    loop.schedule.once(things[0], ticks=2)
    loop.jobs.spawn(carry, things[1])
    loop.inputs.push(things[2])
    alive = weakref.WeakSet(things)
    del things
    with profiler:
        play(loop, 6)
        gc.collect()
        assert (len(alive), len(profiler.hitches)) == (0, 1)


@pytest.mark.slow
def test_endless_new_names_and_hitches_stay_bounded_and_still_add_up(monkeypatch):
    monkeypatch.setattr(_costs, "MOST_NAMES", 100)
    monkeypatch.setattr(_history, "MOST_WEIGHT", 500)
    loop, profiler = make(history=1000)

    def draw(number):
        with profiler.span(f"name {number}"):
            spend(loop, 500 if number == 7 else 30)

    with profiler:
        play(loop, 1100, draw)
    costs = profiler.costs(by="span")
    assert len(costs) <= 100
    assert sum(cost.calls for cost in costs) == 1100
    assert [cost.name for cost in costs[:2]] == ["(others)", "name 7"]
    assert (len(profiler.hitches), profiler.hitch_count) == (1000, 1100)
    assert profiler.hitches[-1].culprit == "name 1100"
    assert 10 < len(profiler._history.frames) < 50


def test_its_history_gives_the_garbage_collector_no_object_for_each_slice():
    loop, profiler = make()
    for _ in range(200):
        loop.schedule.every(float)
    gc.disable()
    try:
        with profiler:
            before = len(gc.get_objects())
            play(loop, 50)
            assert len(gc.get_objects()) - before < 50 * 30
    finally:
        gc.enable()


def test_spans_stay_bounded_while_no_frame_ends(monkeypatch):
    monkeypatch.setattr(_profiler, "_MOST_SPANS", 100)
    loop, profiler = make()
    with profiler:
        for number in range(1000):
            with profiler.span(f"file {number}"):
                spend(loop, 1)
            assert len(profiler._recorder.tallies) <= 101
    assert len(profiler.costs(by="span")) == 1000


def test_notes_stay_bounded_when_nobody_asks():
    loop, profiler = make()
    notes, sizes = profiler._backlog._notes, []
    with profiler:
        play(loop, 100, lambda number: sizes.append(notes.count("frame")))
        assert max(sizes) == _backlog.MOST_FRAMES - 1
        for _ in range(2000):
            loop.schedule.every(lambda dt: sizes.append(len(notes) // 5))
        play(loop, 3)
        for _ in range(2000):
            with profiler.span("loading"):
                sizes.append(len(notes) // 5)
    assert _backlog.MOST_NOTES - 2 <= max(sizes) <= _backlog.MOST_NOTES


@pytest.mark.slow
def test_the_figures_do_not_depend_on_when_they_are_asked_for(tmp_path):
    def figures(ask):
        loop, profiler = make()

        def think(dt):
            with profiler.span("outer"):
                spend(loop, 0.01 * (loop.tick_count % 7))
                ask(profiler)

        def draw(number):
            profiler.count("number", number)
            spend(loop, 30 if number % 37 == 0 else 1)

        def step(dt):
            spend(loop, 0.02 * (loop.tick_count % 3))
            ask(profiler)

        for number in range(150):
            loop.schedule.every(think if number < 3 else step, name="unit")
        for _ in range(150):
            loop.schedule.every(step, ticks=20, phase=0, name="unit")
        with profiler:
            play(loop, 80, draw)
        profiler.save_trace(tmp_path / "trace.json")
        return profiler.hitches, profiler.costs(), (tmp_path / "trace.json").read_text()

    batched = figures(lambda profiler: None)
    assert [hitch.culprit for hitch in batched[0]] == ["drawing"] * 2
    assert batched == figures(lambda profiler: profiler.frame_count)


def test_a_ctrl_c_during_a_garbage_collection_is_not_lost():
    class Litter:
        __del__ = staticmethod(_thread.interrupt_main)  # no Python code, to raise it in

    gc.collect()  # other tests' garbage has finalizers, in which Python would lose it
    others, gc.callbacks[:] = gc.callbacks[:], []
    try:
        with Profiler(Loop()) as profiler, pytest.raises(KeyboardInterrupt):
            litter = Litter()
            litter.me = litter
            del litter
            gc.collect()
    finally:
        gc.callbacks[:] = others
    assert "gc" in [cost.kind for cost in profiler.costs()]


WRONG = [-1, math.nan, math.inf, True, "1"]


@pytest.mark.parametrize(
    ("name", "values", "call"),
    [
        ("loop", [None, "loop", 0], lambda p, v: Profiler(v)),
        ("history", [0, *WRONG], lambda p, v: make(history=v)),
        ("tolerance", WRONG, lambda p, v: make(tolerance=v)),
        ("time_tasks", [0, 1, "no", None], lambda p, v: make(time_tasks=v)),
        ("hitch_folder", ["", 1, True, b"x"], lambda p, v: make(hitch_folder=v)),
        ("percentile", [101, *WRONG], Profiler.frame_time),
        ("percentile", [101, *WRONG], Profiler.tick_time),
        ("by", ["tasks", 0, True], Profiler.costs),
        ("name", ["", 0, None], Profiler.span),
        ("name", ["", 0, None], lambda p, v: p.count(v, 1)),
        ("value", [10**400, *WRONG[1:]], lambda p, v: p.count("a", v)),
        ("path", ["", 1, None], Profiler.save_trace),
        ("seconds", WRONG, lambda p, v: p.save_trace("never.json", seconds=v)),
        ("around", [0, "1"], lambda p, v: p.save_trace("never.json", around=v)),
    ],
)
def test_bad_arguments_are_refused_by_name(name, values, call):
    for value in values:
        with pytest.raises((TypeError, ValueError), match=f"^{name} must be"):
            call(make()[1], value)


def test_counters_are_bounded():
    _, profiler = make()
    for number in range(64):
        profiler.count(str(number), number)
    profiler.count("0", -1.5)
    with pytest.raises(ValueError, match="one more than 64"):
        profiler.count("another", 1)
