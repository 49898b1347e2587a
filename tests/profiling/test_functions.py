"""The time by function, and the advice. The stacks are real, and are taken on a fake clock."""

import json
import threading
from types import SimpleNamespace

import pytest

from evenframe import Loop
from evenframe.profiling import Profiler
from evenframe.profiling._advice import Adviser
from evenframe.profiling._functions import Functions
from evenframe.profiling._records import Line
from evenframe.testing import FakeClock

_GAME = """\
def near(ms):
    for _ in range(ms):
        work(1)

def find_path():
    steps = 0
    while (steps := steps + 1) <= 30:
        near(2)

def load_level():
    work(200)

class Orc:
    def update(self):
        near(1)

def think(orc):
    near(1)

def enemies_turn():
    for orc in orcs[:1]:
        find_path()

def survey():
    return [near(1) for _ in range(5)]

orcs = [Orc() for _ in range(4)]
def main():
    for frame in loop:
        list(frame.ticks())
        {line}
        if frame.number == 40:
            break
def draw_shadows():
    for orc in orcs:
        work(1)
def menu():
    main()
while not loop.stats().frames:
    menu() if through_menu else main()
"""


@pytest.fixture
def profile(tmp_path, monkeypatch):
    """Run the game with one line in its frame. `work(ms)` is seen once in each millisecond."""

    def run(line, through_menu=False, **names):
        clock = FakeClock()
        loop = Loop(50, max_fps=50, clock=clock)
        profiler = Profiler(loop)
        sampler = profiler._sampler
        monkeypatch.setattr(type(sampler), "running", True)

        def work(ms):
            stack = sampler._reader.read(threading.get_ident())[1]
            stack = tuple(each for each in stack if each.file.endswith("game.py"))
            for _ in range(ms):
                clock.advance(seconds=0.001)
                sampler._samples.append((clock.now_ns(), 1_000_000, stack, False))

        (tmp_path / "game.py").write_text(source := _GAME.format(line=line))
        monkeypatch.chdir(tmp_path)
        names |= {"loop": loop, "work": work, "through_menu": through_menu, "__name__": "game"}
        with profiler:
            exec(compile(source, str(tmp_path / "game.py"), "exec"), names)
        return profiler

    return run


def advice(profiler):
    return [line.strip() for line in profiler.summary().partition("What to fix\n")[2].splitlines()]


def test_a_rare_search_and_a_cost_for_each_unit_are_named_and_not_their_shared_helper(profile):
    profiler = profile("[orc.update() for orc in orcs]; frame.number % 12 or enemies_turn()")
    assert advice(profiler)[:3] == [
        "enemies_turn (game.py:22) takes up to 60 ms, in 3 hitches",
        "called from main < <module>",
        "mostly in near (game.py:3)",
    ]
    assert advice(profiler)[3].startswith("Make it a job")
    assert advice(profiler)[4] == (
        "Orc.update (game.py:15) takes 4.0 ms of each frame, and runs once for each unit"
    )
    assert "level of detail" in advice(profiler)[-1]


def test_the_tables_give_steady_work_hitches_and_loading_with_their_callers(profile):
    line = "think(0)\n        if frame.number == 10: find_path()"
    profiler = profile(line + "\n        if frame.number == 20: load_level()")
    rows = [row.split() for row in profiler.summary().splitlines()]
    steady, hitches, loading = (
        next(n for n, row in enumerate(rows) if row[:2] == title.split())
        for title in ("Steady work", "In hitches", "Loading file")
    )
    assert ["near", "game.py", "think", "1.00", "1.00"] in rows[steady:hitches]
    assert ["find_path", "game.py", "main", "60.00", "0.00"] in rows[hitches:loading]
    assert ["load_level", "game.py", "main", "200.00", "200.00"] in rows[loading:]
    assert advice(profiler)[0] == "find_path (game.py:8) takes up to 60 ms, in 1 hitch"
    assert "load_level" not in str(advice(profiler))


@pytest.mark.parametrize(
    ("line", "finding", "cure"),
    [
        ("for orc in orcs: think(orc)", "think (game.py:18) takes 4.0 ms", "Let the units"),
        ("survey()", "survey (game.py:25) takes 5.0 ms", "Do it less often"),
        ("find_path()", "find_path (game.py:8) takes 60.0 ms of each", "Do it less often"),
        ("work(3); json.loads('1')", "main (game.py:31) takes 3.0 ms", "It loads in every frame"),
        ("work(3) and path.read_text()", "main (game.py:31)", "It loads in every frame"),
        ("work(3)  # as in font.render(text)", "main (game.py:31)", "It draws"),
        ("draw_shadows()", "draw_shadows (game.py:36) takes 4.0 ms", "It draws"),
        (
            "frame.number == 9 and loop.jobs.spawn(lambda: (yield find_path()))",
            "find_path (game.py:8) takes up to 60 ms",
            "A step of this job is too long",
        ),
    ],
)
def test_each_kind_of_cost_gets_its_cure(profile, line, finding, cure):
    lines = advice(profile(line, json=json))
    assert lines[0].startswith(finding)
    assert lines[-1].startswith(cure)


@pytest.mark.parametrize(
    "line", ["pass", "frame.number == 2 and find_path()", "work(9)  # as in time.sleep(0.009)"]
)
def test_a_healthy_game_a_slow_start_and_a_wait_get_no_advice(profile, line):
    assert advice(profile(line)) == []


def test_a_function_that_runs_the_frames_is_not_taken_for_a_rare_call(profile):
    lines = advice(profile("work(1); frame.number == 20 and near(60)", through_menu=True))
    assert lines[0] == "near (game.py:3) takes up to 60 ms, in 1 hitch"


@pytest.mark.parametrize(
    ("cause", "frame_ms", "busy_ms", "call_ms", "found"),
    [
        ("system", 200, 11, 200, []),
        ("system", 200, 60, 200, ["takes up to 60 ms, in 1 hitch"]),
        ("busy", 14, 14, 4, []),
        ("busy", 16, 16, 6, ["takes up to 6 ms, in 1 hitch"]),
    ],
)
def test_a_call_is_not_blamed_for_the_systems_delay_nor_for_a_single_sample(
    cause, frame_ms, busy_ms, call_ms, found
):
    def record(length_ms, samples):
        return SimpleNamespace(
            length_ns=length_ms * 10**6, busy_ns=busy_ms * 10**6, samples=samples,
            part_at=lambda time_ns: (("drawing", "", ""), 0),
        )  # fmt: skip

    functions, stack = Functions(), (Line("game.py", 7, "think", True),)
    for _ in range(40):
        functions.see(record(10, []), None)
    functions.see(record(frame_ms, [(0, call_ms * 10**6, stack, False)]), cause)
    findings = [text for text, _ in Adviser(functions).advice("")]
    assert findings == [f"think (game.py:7) {cost}" for cost in found]


def test_slow_blits_are_put_down_to_an_image_that_is_not_converted(profile):
    pygame = pytest.importorskip("pygame")
    images = {"map": pygame.Surface((1999, 1777), 0, 8)}
    lines = advice(profile("work(3)  # as in screen.blit(...)", images=images))
    assert "the largest 1999 by 1777): call convert()" in lines[-1]


def test_the_standard_library_of_a_frozen_game_is_not_the_game():
    names = {"__name__": "contextlib"}
    exec(compile("def enter(read): return read()", "contextlib.py", "exec"), names)
    reader = Profiler(Loop())._sampler._reader
    stack = names["enter"](lambda: reader.read(threading.get_ident()))[1]
    assert [(line.function, line.is_game) for line in stack[-2:]] == [
        ("enter", False),
        ("<lambda>", True),
    ]


def test_the_trace_shows_the_stacks(profile, tmp_path):
    profile("frame.number == 10 and (survey(), think(0))").save_trace(tmp_path / "t.json")
    events = json.loads((tmp_path / "t.json").read_text())["traceEvents"]
    calls = [event for event in events if event.get("cat") == "function"]
    assert [(call["name"], call["ts"] - calls[0]["ts"], call["dur"]) for call in calls] == [
        ("<module>", 0, 6000),
        ("main", 0, 6000),
        ("survey", 0, 5000),
        ("near", 0, 5000),
        ("think", 5000, 1000),
        ("near", 5000, 1000),
    ]
