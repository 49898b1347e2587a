"""The format of a game's recording. Every release plays all earlier versions."""

import shutil
from pathlib import Path

import pytest

from evenframe import Loop, replay
from evenframe._tools.run import recording
from evenframe._tools.run.checking import checksum, pixels_of
from evenframe._tools.run.frames import FrameFollower, Frames

PINNED = Path(__file__).parent / "version_1"
HEADER = recording.RunHeader("game.py", ["-x"], 7, b"entropy", "Python 3.11 on linux")


@pytest.mark.slow
@pytest.mark.parametrize("version", ["version_1", "version_2"])
def test_a_pinned_recording_plays_whole(game, version):
    folder = PINNED.with_name(version)  # both are of the same game
    shutil.copy(PINNED / "pinned_game.py", game.folder)
    done = game.run("--play", folder / "pinned.replay", "pinned_game.py")
    assert done.stdout == (folder / "printed.txt").read_text()
    assert "with no difference, and raised ZeroDivisionError on frame" in done.stderr
    assert [path.name for path in game.files()] == ["pinned_game.py"]


@pytest.mark.slow
def test_version_1_keeps_its_rounding_of_the_time(game):
    shutil.copy(PINNED / "readings_game.py", game.folder)
    done = game.run("--play", PINNED / "readings.replay", "readings_game.py")
    assert (done.returncode, done.stdout) == (0, "977 -4933584604563966486\n"), done.stderr


def test_notes_come_back_by_frame_and_facts_by_name(tmp_path):
    path = str(tmp_path / "r")
    writer = recording.NoteWriter(path, HEADER, overwrite=False)
    events = [("event", 1, (1024, {"pos": (n, n), "text": "가" * 500})) for n in range(200)]
    writer.notes += events
    writer.end_frame(59.94)
    writer.notes += [("mouse.get_pos", 2, (1, 2)), ("end", 0, ("exit", "0"))]
    writer.close()
    contents = recording.read(path)
    assert (contents.header, contents.facts) == (HEADER, {"end": [("exit", "0")]})
    assert [contents.notes(1), contents.notes(2)] == [events, [("mouse.get_pos", 2, (1, 2))]]
    assert replay.info(path).ticks == 2


@pytest.mark.parametrize(
    ("change", "value", "cause"),
    [
        ({"evenframe run": 3}, None, "newer evenframe"),
        ({"hash_seed": -1}, None, "hash_seed"),
        ({"arguments": None}, None, "header is not a game's"),
        ({}, "jump", "tick 1 holds"),
        ({}, ("time", 1, -5), "tick 1 holds"),
        ({}, ("kept", 0, ("name", 5)), "tick 1 holds"),
        ({}, ("event", "1", (1, {})), "tick 1 holds"),
    ],
)
def test_a_foreign_recording_is_refused_before_the_game_starts(tmp_path, change, value, cause):
    loop, metadata = Loop(), {"evenframe run": 1, **vars(HEADER), **change}
    with replay.record(loop, tmp_path / "r", metadata=metadata):
        loop.inputs.push(value)
        list(loop.advance(seconds=1 / 60).ticks())
    with pytest.raises(replay.RecordingError, match=cause):
        recording.read(str(tmp_path / "r"))


def test_the_checksum_sees_every_colour_of_every_row_and_no_format():
    pygame = pytest.importorskip("pygame")
    sums = set()
    for flags, depth in ((0, 32), (pygame.SRCALPHA, 32), (0, 24)):
        surface = pygame.Surface((401, 333), flags, depth)
        surface.fill((1, 2, 3))
        surface.fill((128, 0, 0), (5, 5, 8, 8))
        sums.add(checksum(pixels_of(surface)))
    assert sums == {1166389645}
    surface = pygame.Surface((1280, 720), 0, 32)
    places = [(0, 0), (1279, 719), *((600, y) for y in range(300, 309))]
    for place in places:
        for colour in ((1, 0, 0), (0, 1, 0), (0, 0, 1)):
            surface.set_at(place, colour)
            sums.add(checksum(pixels_of(surface)))
        surface.set_at(place, 0)
    assert len(sums) == 1 + 3 * len(places)


@pytest.mark.parametrize(
    ("game", "ends"),
    [
        ("listen show tick " * 3, "..|..|..|"),
        ("listen show show show tick", "....|"),
        ("show tick measure " * 2, ".|..|."),
        ("listen show " * 3 + "tick listen show tick", "...2.||..|"),
    ],
)
def test_a_frame_ends_at_the_clock_or_without_one_at_the_picture(game, ends):
    class Counter(FrameFollower):
        count = 0

        def frame_ended(self, rate):
            self.count += 1

    counter = Counter()
    frames, seen = Frames(), ""
    frames.parts.append(counter)
    steps = {
        "listen": frames.listen,
        "show": lambda: frames.show(None, list),
        "tick": lambda: frames.tick("clock", 60),
        "measure": lambda: frames.tick("other clock", 0),
    }
    for step in game.split():
        counter.count = 0
        steps[step]()
        seen += ".|2"[counter.count]
    assert seen == ends
