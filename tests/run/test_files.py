"""A replay finds the game's files as the recorded run did, and changes none."""

import shutil

import pytest

from evenframe._tools.run import recording

pytestmark = pytest.mark.slow

_EVERY_WAY = """
    import glob, json, os, pathlib, shelve, shutil, sqlite3, tempfile
    best = int(open("best.txt").read())
    clock.tick()
    with open("best.txt", "w") as file:
        print(best, file.name, file.write(str(best + 1)))
    first = not pathlib.Path("seen").exists()
    pathlib.Path("seen").touch()
    with open("log.txt", "a") as file:
        file.write("run ")
    print(first, open("log.txt").read())
    state = json.loads(pathlib.Path("state.json").read_text())
    with tempfile.NamedTemporaryFile("w", dir=".", delete=False) as file:
        json.dump([*state, 1], file)
    os.replace(file.name, "state.json")
    print(open("state.json").read())
    os.makedirs("slots/auto", exist_ok=True)
    shutil.copy2("best.txt", f"slots/auto/{len(os.listdir('slots/auto'))}.dat")
    print(glob.glob("slots/*/*"), [p.read_text() for p in pathlib.Path("slots").rglob("*.dat")])
    if os.path.exists("once"):
        print(open("once/key").read())
        shutil.rmtree("once")
    try:
        open("once/key", "w")
    except FileNotFoundError as error:
        print(error)
    with sqlite3.connect("runs.db") as db:
        db.execute("create table if not exists runs (n)")
        db.execute("insert into runs values (1)")
        print(db.execute("select count(*) from runs").fetchall())
    with shelve.open("shelf") as shelf:
        shelf["n"] = shelf.get("n", 0) + 1
        print(shelf["n"])
    pygame.image.save(screen, "shot.png")
    print(pygame.image.load("shot.png").get_size())
    import atexit
    atexit.register(lambda: open("late.txt", "a").write("x"))
"""


def test_every_way_of_changing_a_file_repeats_here_and_on_a_fresh_copy(game, tmp_path):
    game.write(_EVERY_WAY)
    (game.folder / "once").mkdir()
    start = {"best.txt": "7", "log.txt": "old ", "state.json": "[]", "once/key": "gold"}
    for name, text in start.items():
        (game.folder / name).write_text(text)
    live = game.record()
    assert live.stdout.splitlines()[:3] == ["7 best.txt 1", "True old run ", "[1]"], live.stderr
    assert game.plain("game.py").stdout != live.stdout
    before = game.files()
    again = game.play()
    assert (again.returncode, again.stdout) == (0, live.stdout), again.stderr
    assert game.files() == before

    (tmp_path / "copy").mkdir()
    shutil.copy(game.folder / "game.py", tmp_path / "copy")
    again = game.play(cwd=tmp_path / "copy")
    assert (again.returncode, again.stdout) == (0, live.stdout), again.stderr
    assert [path.name for path in (tmp_path / "copy").iterdir()] == ["game.py"]


def test_scores_are_kept_though_unchanged_and_other_files_only_summed(game):
    game.write("""
        print(open("highscore.txt").read())
        screen.fill(open("level.txt").read())
        pygame.display.flip()
        open("out.txt", "w").write("never read")
    """)
    for name, text in {"highscore.txt": "7", "level.txt": "red", "out.txt": "private"}.items():
        (game.folder / name).write_text(text)
    game.record()
    kept = recording.read(str(game.folder / "../bug.replay")).facts["kept"]
    assert [name for name, _ in kept] == ["both:highscore.txt"]
    (game.folder / "highscore.txt").write_text("8")
    (game.folder / "level.txt").write_text("blue")
    again = game.play()
    assert (again.returncode, again.stdout) == (3, "7\n")
    assert "frame 1 differs from the recording: the screen is not the same" in again.stderr
    assert "level.txt has changed" in again.stderr
    assert "highscore.txt" not in again.stderr


def test_a_recording_cannot_choose_a_path_and_no_other_call_changes_a_file(game, tmp_path):
    import zlib

    game.write("import io\nio.FileIO('direct.txt', 'w')")
    header = recording.Header("game.py", [], 0, b"", "")
    writer = recording.Writer(str(tmp_path / "bug.replay"), header, overwrite=False)
    for name in (str(tmp_path / "planted"), "game:../planted", "start:planted", "game:game.py"):
        writer.notes += [("kept", 0, (name, zlib.compress(b"x"))), ("path", 0, (name, "folder"))]
    writer.close()
    before = game.files()
    assert "PermissionError: [Errno 13] a replay changes no files" in game.play().stderr
    assert game.files() == before
    assert sorted(path.name for path in tmp_path.iterdir()) == ["bug.replay", "game"]


def test_a_changed_file_that_is_too_large_gets_a_warning(game):
    (game.folder / "world.dat").write_bytes(bytes(2**20 + 1))
    live = game.write("open('world.dat', 'r+b').write(b'x')").record()
    assert "reads and changes world.dat, a file too large to keep" in live.stderr
