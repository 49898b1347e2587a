"""Whatever notes a recording holds, it is refused or played, and no real file is touched."""

import os
import random
import shutil
import zlib
from pathlib import Path

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from evenframe import replay
from evenframe._tools.run import recording
from evenframe._tools.run.files.names import FileNames
from evenframe._tools.run.files.private import PrivateCopy
from evenframe._tools.run.files.uses import FileUse
from evenframe._tools.run.tape import PlayingTape

pytestmark = pytest.mark.slow

PINNED = Path(__file__).parent / "version_1"
HEADER = recording.RunHeader("game.py", [], 0, b"", "")
_PARTS = ["..", ".", "", "a", "real", "b.py", ".git", "\0", "\ud800", "x" * 300, "a/" * 2000]
_names = st.builds(
    lambda start, parts: start + "/".join(parts),
    st.sampled_from(["game:", "both:", "start:", "home:", "packages:", ""]),
    st.lists(st.sampled_from(_PARTS), max_size=4),
)
_values = st.recursive(
    st.none() | st.integers() | st.floats() | st.binary(max_size=4) | st.text(max_size=4),
    lambda inner: (
        st.lists(inner, max_size=3).map(tuple)
        | st.dictionaries(st.sampled_from(["raises", "pos"]), inner, max_size=2)
    ),
    max_leaves=5,
)
_QUESTIONS = "time asks event more end hazard screen interrupted path sum kept input".split()  # noqa: SIM905
_notes = st.one_of(
    st.tuples(st.sampled_from([*_QUESTIONS, "folder ."]), st.integers(-1, 3), _values),
    st.tuples(st.just("kept"), st.just(0), st.tuples(_names, st.just(zlib.compress(b"x")))),
    st.tuples(
        st.just("path"),
        st.just(0),
        st.tuples(_names, st.sampled_from(["file", "folder", "missing", "?"])),
    ),
    st.tuples(st.just("sum"), st.just(0), st.tuples(_names, st.integers())),
)


def write(path, header, frames):
    writer = recording.NoteWriter(str(path), header, overwrite=True)
    for notes in frames[:-1]:
        writer.notes += notes
        writer.end_frame(60)
    writer.notes += frames[-1]
    writer.close()


@settings(deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(frames=st.lists(st.lists(_notes, max_size=5), min_size=1, max_size=3))
@example(frames=[[("kept", 0, ("game:b.py", zlib.compress(b"x")))]])
@example(frames=[[("kept", 0, ("game:b.py/a", zlib.compress(b"x")))]])  # a folder is not code
def test_any_notes_are_refused_or_fill_only_the_private_copy(tmp_path, monkeypatch, frames):
    game, temporary = tmp_path / "a/a/a/game", tmp_path / "a/a/a/temporary"
    for folder in (game, temporary):
        folder.mkdir(parents=True, exist_ok=True)
    (game / "real").write_text("safe")
    monkeypatch.chdir(game)
    monkeypatch.setattr("tempfile.tempdir", str(temporary))
    write(tmp_path / "r", HEADER, frames)
    before = sorted(tmp_path.rglob("*"))
    try:
        contents = recording.read(str(tmp_path / "r"))
    except replay.RecordingError:
        return
    tape = PlayingTape(contents, differs=print, stuck=pytest.fail)
    for _ in contents.frames[1:]:
        tape.now_ns()
        tape.check("screen", 0)
        tape.next_frame()
    copy = PrivateCopy(contents, FileNames(str(game)))
    copy.use(copy.place(str(game)), FileUse.WHOLE)
    assert not any(path.is_file() for path in temporary.rglob("*.py"))
    copy.changed_files()
    copy.close()
    assert (sorted(tmp_path.rglob("*")), (game / "real").read_text()) == (before, "safe")


def test_kept_files_cannot_unpack_to_much_more_than_their_limit(tmp_path, monkeypatch):
    packed = zlib.compress(bytes(2**21))
    write(tmp_path / "r", HEADER, [[("kept", 0, (f"game:{n}", packed)) for n in range(50)]])
    monkeypatch.chdir(tmp_path)
    copy = PrivateCopy(recording.read("r"), FileNames(str(tmp_path)))
    copy.use(place := copy.place(str(tmp_path)), FileUse.WHOLE)
    sizes = [path.stat().st_size for path in Path(place).iterdir() if path.name != "r"]
    copy.close()
    assert sizes == [2**20] * 9


_WRONG = [None, -1, 2**39, 1.5, "text", b"", (), (1, 2), [[]], {}, {"raises": ("KeyError", ())}]


@pytest.mark.parametrize("seed", range(int(os.environ.get("EVENFRAME_FUZZ_RUNS", 3))))
def test_a_real_recording_with_wrong_answers_ends_with_a_verdict(game, tmp_path, seed):
    contents, chance = recording.read(str(PINNED / "pinned.replay")), random.Random(seed)
    frames = [contents.notes(number + 1) for number in range(len(contents.frames))]
    frames = [[note for note in notes if note[0] != "screen"] for notes in frames]
    frames[-1] += [(name, 0, fact) for name, facts in contents.facts.items() for fact in facts]
    question = chance.choice(sorted({note[0] for notes in frames for note in notes}))
    wrong = chance.choice(_WRONG)
    frames = [[(q, n, wrong if q == question else a) for q, n, a in notes] for notes in frames]
    write(tmp_path / "bug.replay", contents.header, frames)
    shutil.copy(PINNED / "pinned_game.py", game.folder / "game.py")
    before = game.files()
    done = game.play()
    verdicts = ("is damaged", "differs from the recording", "with no difference")
    assert any(verdict in done.stderr for verdict in verdicts), (question, wrong, done.stderr)
    assert done.returncode in (0, 1, 3)
    assert game.files() == before
