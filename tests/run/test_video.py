"""`--video`, read back with ffmpeg."""

import itertools

import pytest

from evenframe._tools.run import recording

pytestmark = pytest.mark.slow

_GAME = """
    pygame.display.set_mode((63, 47))
    for colour in "white", "red", "green", "blue":
        pygame.display.get_surface().fill(colour)
        pygame.display.flip()
        clock.tick(5)
"""


@pytest.mark.parametrize(
    ("name", "fps", "size"), [("a.gif", 25, (63, 47)), ("a.mp4", 60, (64, 48))]
)
def test_a_video_shows_each_picture_for_its_recorded_time_from_a_frame_on(game, name, fps, size):
    ffmpeg = pytest.importorskip("imageio_ffmpeg")
    header = recording.RunHeader("game.py", [], 0, b"", "")
    writer = recording.NoteWriter(str(game.folder / "../bug.replay"), header, overwrite=False)
    for frame in range(4):  # of 0.2 s, which a frame's wait shows to the next
        writer.notes += [("time", 1, 2000)] * (frame > 0)
        writer.end_frame(5)
    writer.notes += [("time", 1, 2000), ("end", 0, ("exit", "0"))]
    writer.close()
    done = game.write(_GAME).play("--video", name, "--skip-to", 2)
    assert "no difference" in done.stderr
    facts, *pictures = ffmpeg.read_frames(str(game.folder / name))
    colours = [tuple(value > 128 for value in picture[:3]) for picture in pictures]
    assert facts["size"] == size
    assert [(colour, len(list(run))) for colour, run in itertools.groupby(colours)] == [
        ((True, False, False), fps // 5),
        ((False, True, False), fps // 5),
        ((False, False, True), -(-fps // 2)),
    ]
    assert "already exists" in game.play("--video", name).stderr


def test_a_video_goes_on_after_a_difference(game):
    ffmpeg = pytest.importorskip("imageio_ffmpeg")
    game.write(_GAME).record()
    done = game.write(_GAME.replace("white", "black")).play("--video", "a.gif")
    assert done.returncode == 3
    assert list(ffmpeg.read_frames(str(game.folder / "a.gif")))[-1][:3] == bytes((0, 0, 255))


def test_a_video_needs_a_replay_and_a_known_format(game):
    assert "add --play FILE" in game.write("").run("--video", "a.gif", "game.py").stderr
    assert "ends in .gif or .mp4" in game.play("--video", "a.png").stderr
