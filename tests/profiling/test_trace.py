import json
import re
from collections import Counter

import pytest

from evenframe import Loop
from evenframe.profiling import Profiler, _history
from evenframe.testing import FakeClock


class Game:
    """50 frames a second, with a hitch in each of the frames that are `slow`."""

    def __init__(self, slow=(), **options):
        self.loop, self.slow = Loop(50, max_fps=50, clock=FakeClock()), slow
        self.profiler = Profiler(self.loop, **options)

    def spend(self, ms):
        self.loop.clock.wait_until(self.loop.clock.now_ns() + round(ms * 1e6))

    def play(self, frames):
        for frame in self.loop:
            for _ in frame.ticks():
                self.spend(1)
            self.spend(40 if frame.number in self.slow else 2)
            self.profiler.count("units", frame.number)
            if frame.number == frames:
                self.loop.stop()

    def run(self, frames):
        with self.profiler:
            self.play(frames)
        return self.profiler


def read(path, phase="X"):
    trace = json.loads(path.read_bytes(), parse_constant=pytest.fail)
    return [event for event in trace["traceEvents"] if event["ph"] == phase]


def numbers(path):
    return [event["args"]["number"] for event in read(path) if event["cat"] == "frame"]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "trace.json"


def test_a_trace_has_frames_ticks_tasks_jobs_and_counters(path):
    game = Game()
    game.loop.schedule.group("red").every(lambda dt: game.spend(3), name="think")

    def search():
        game.spend(4)
        yield

    game.loop.schedule.once(
        lambda dt: game.loop.jobs.spawn(search, name="find"), ticks=1, name="go"
    )
    game.run(2).save_trace(str(path))
    second = [(e["name"], e["ts"], e["dur"]) for e in read(path) if e["ts"] >= 20_000 and e["dur"]]
    assert second == [
        ("frame", 20_000, 20_000), ("tick", 20_000, 4000), ("before tasks", 20_000, 3000),
        ("think", 20_000, 3000), ("tick body", 23_000, 1000), ("drawing", 24_000, 2000),
        ("find", 26_000, 4000), ("waiting", 30_000, 10_000),
    ]  # fmt: skip
    args = {event["name"]: event.get("args") for event in read(path)}
    assert args["think"] == {"group": "red"}
    assert args["tick"] == {"number": 1, "resimulating": False}
    counters = {event["name"]: event["args"]["value"] for event in read(path, "C")}
    assert counters == {"frame ms": 20, "waiting jobs": 1, "pressure": 0, "units": 2}


def test_slices_on_one_track_always_nest(path):
    game = Game(slow=[3])

    def search(name, steps):
        for _ in range(3):
            with game.profiler.span(name):
                for _ in range(steps):
                    game.spend(0.6)
                    yield

    for name, steps in [("a", 3), ("b", 17), ("c", 29)]:
        game.loop.jobs.spawn(search, name, steps)
    game.run(12).save_trace(path)
    events = read(path)
    assert Counter(e["name"] for e in events if e["cat"] == "span") == dict.fromkeys("abc", 3)
    assert {e["tid"] for e in events} <= {e.get("tid") for e in read(path, "M")}
    for one in events:
        end = one["ts"] + one["dur"]
        for other in events:
            assert one["tid"] != other["tid"] or not (
                one["ts"] < other["ts"] < end < other["ts"] + other["dur"]
            )


@pytest.mark.parametrize(
    ("name", "expected"),
    [('"a\\" </b> [red] 길찾기 😀 \\',) * 2, ("a\0\n\ud800", "a\\x00\\n\\ud800")],
    ids=["printable", "unprintable"],
)
def test_names_stay_text(path, name, expected):
    game = Game()
    game.loop.schedule.group(name).once(lambda dt: game.spend(50), ticks=1, name=name)
    game.profiler.count(name, 1)
    game.run(3).save_trace(path)
    events = {event["cat"]: event for event in read(path)}
    assert events["task"]["name"] == events["task"]["args"]["group"] == expected
    assert events["hitch"]["name"] == f"hitch: {expected}"
    assert expected in {event["name"] for event in read(path, "C")}
    # Perfetto decodes no numeric escape, and cannot find the end of a string after a backslash.
    assert not re.search(rb'\\\\"[,}]|[^\\]\\u(?!005c")', path.read_bytes())


def test_a_crowded_frame_keeps_its_long_slices_and_counts_the_rest(path):
    game = Game()
    for _ in range(1000):
        game.loop.schedule.every(lambda dt: game.spend(0.001), name="quick")
    game.loop.schedule.every(lambda dt: game.spend(1), name="slow")
    game.run(2).save_trace(path)
    names = Counter(event["name"] for event in read(path))
    assert (names["quick"], names["slow"], names["tick"]) == (256, 1, 1)
    assert [e["args"] for e in read(path) if e["cat"] == "frame"][1]["slices left out"] == 744
    assert {cost.name: cost.calls for cost in game.profiler.costs(by="task")}["quick"] == 1000


def test_only_the_recent_history_is_kept(path):
    profiler = Game(slow=[10], history=0.2).run(100)
    profiler.save_trace(path)
    assert numbers(path) == list(range(91, 101))
    with pytest.raises(ValueError, match=r"frame 10 is not in the history of 0\.2 s"):
        profiler.save_trace(path, around=profiler.hitches[0])
    assert numbers(path) == list(range(91, 101))


def test_the_seconds_around_a_hitch(path):
    profiler = Game(slow=[50]).run(100)
    profiler.save_trace(path, around=profiler.hitches[0], seconds=0.1)
    assert numbers(path) == list(range(45, 56))


def test_an_empty_trace_is_valid(path):
    Game().profiler.save_trace(path)
    assert read(path) == []


def test_a_file_that_cannot_be_written_is_named_and_leaves_nothing(tmp_path):
    profiler = Game().run(2)
    with pytest.raises(FileNotFoundError, match=r"t\.json'"):
        profiler.save_trace(tmp_path / "missing" / "t.json")
    with pytest.raises(IsADirectoryError, match="is a folder"):
        profiler.save_trace(tmp_path)
    assert list(tmp_path.iterdir()) == []


def test_an_interrupted_save_keeps_the_older_file(path, monkeypatch):
    path.write_text("older")
    profiler = Game().run(2)

    def interrupt(*args, **options):
        raise KeyboardInterrupt

    monkeypatch.setattr(json, "dumps", interrupt)
    with pytest.raises(KeyboardInterrupt):
        profiler.save_trace(path)
    assert [file.read_text() for file in path.parent.iterdir()] == ["older"]


def test_hitches_are_saved_as_the_game_runs_and_the_last_when_it_ends(tmp_path):
    folder = tmp_path / "new" / "hitches"
    game = Game(slow=[120, 130, 250], hitch_folder=folder)
    with game.profiler:
        game.play(255)
        (first,) = folder.glob("*-frame-120.json")
    (second,) = set(folder.iterdir()) - {first}
    assert numbers(first) == list(range(19, 170))
    assert numbers(second)[-6:] == list(range(250, 256))
    assert game.loop.frame_jobs.pending == 0


def test_a_file_half_written_at_the_end_is_finished(tmp_path):
    game = Game(slow=[5], hitch_folder=tmp_path)
    game.loop.frame_jobs.ceiling = 0
    game.run(70)
    (file,) = tmp_path.iterdir()
    assert numbers(file) == list(range(1, 56))
    assert game.loop.frame_jobs.pending == 0


def test_hitch_files_are_bounded_and_replace_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(_history, "MOST_FILES", 2)
    monkeypatch.setattr(_history.time, "strftime", lambda form: "today")
    for _ in range(2):
        Game(slow=range(1, 200, 20), history=0.3, hitch_folder=tmp_path).run(200)
    assert len(list(tmp_path.iterdir())) == 4


def test_a_folder_that_cannot_be_written_warns_once_and_the_game_goes_on(path):
    path.touch()
    with pytest.warns(RuntimeWarning, match="no more hitches will be saved") as warned:
        profiler = Game(slow=[5, 100], hitch_folder=path).run(200)
    assert (len(warned), profiler.frame_count) == (1, 200)
