"""A replay finds the game's files as the recorded run did, and changes none."""

import os
import shutil
import socket
import sqlite3
import stat
import zlib
from contextlib import closing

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
    shutil.copy("best.txt", f"slots/auto/{len(os.listdir('slots/auto'))}.dat")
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


# Each reads a number from the file at `path`, and writes the next number there.
_WRITERS = {
    "lxml": """
        from lxml import etree
        tree = etree.parse(path)
        print(tree.getroot().text)
        tree.getroot().text = str(int(tree.getroot().text) + 1)
        tree.write(path)
    """,
    "sqlite3": """
        import sqlite3
        db = sqlite3.Connection(":memory:")
        db.execute("attach ? as saved", (path,))
        print(*db.execute("select n from saved.t").fetchone())
        db.execute("update saved.t set n = n + 1")
        db.commit()
        db.close()
    """,
    "FileIO": """
        import io
        with io.FileIO(path, "r+") as file:
            number = int(file.read()[3:4])
            file.seek(3)
            file.write(b"%d" % (number + 1))
        print(number)
    """,
    "child": """
        import subprocess, sys
        code = "import sys; f = open(sys.argv[1], 'r+'); n = int(f.read()[3]); print(n); "
        code += "f.seek(3); f.write(str(n + 1)); f.close()"
        subprocess.run([sys.executable, "-S", "-c", code, path], check=True)
    """,
}
_PLACES = """
import os, sys
paths = ["relative", os.path.join(os.path.dirname(__file__), "beside")]
paths += filter(os.path.exists, (os.path.expanduser("~/at_home"), "../above", sys.argv[1]))
for path in paths:
"""


@pytest.mark.parametrize("way", _WRITERS)
def test_a_replay_starts_from_the_old_content_and_changes_no_real_file(game, tmp_path, way):
    if way == "lxml":
        pytest.importorskip("lxml")
    game.write(_PLACES + _WRITERS[way])
    files = [game.folder / "relative", game.folder / "beside", game.home / "at_home"]
    files += [tmp_path / "above", tmp_path / "argument"]
    for path in files:
        if way == "sqlite3":
            with closing(sqlite3.connect(path)) as db:
                db.execute("create table t as select 7 as n")
        else:
            path.write_text("<n>7</n>")
    words = "../bug.replay", "game.py", files[-1]
    assert game.run("--record", *words).stdout == "7\n" * 5
    assert game.plain(*words[1:]).stdout == "8\n" * 5
    before = game.files(tmp_path)
    again = game.run("--play", *words)
    assert (again.returncode, again.stdout) == (0, "7\n" * 5), again.stderr
    assert game.files(tmp_path) == before


def test_a_folder_found_by_inspect_or_as_a_package_with_no_init_is_in_the_copy(game):
    (game.folder / "data").mkdir()
    for name in "abc":
        (game.folder / "data" / name).write_text("<n>7</n>")
    game.write("""
import importlib, importlib.resources, inspect, os, data
importlib.invalidate_caches()
paths = [os.path.join(os.path.dirname(inspect.stack()[0].filename), "data", "a")]
paths += [os.path.join(*data.__path__, "b"), str(importlib.resources.files("data") / "c")]
for path in paths:""" + _WRITERS["child"])  # fmt: skip
    assert game.record().stdout == "7\n" * 3
    before = game.files()
    assert (game.play().stdout, game.files()) == ("7\n" * 3, before)


def test_a_file_that_a_child_process_has_made_is_not_there_yet_in_the_replay(game):
    game.write("""
        import subprocess, sys
        code = "import os; print(os.path.exists('a/b')); os.mkdir('a'); open('a/b', 'x')"
        subprocess.run([sys.executable, "-S", "-c", code], check=True)
    """)
    assert game.repeats() == ["False"]


def test_an_empty_folder_that_the_game_wrote_into_is_there_on_a_fresh_copy(game):
    (game.folder / "saves").mkdir()
    game.write("print(open('saves/1', 'x').write('abc'))").record()
    shutil.rmtree(game.folder / "saves")
    assert game.play().stdout == "3\n"


def test_what_the_game_has_just_written_is_found_by_pygame_and_chdir(game):
    lines = game.write("""
        import os, shutil, wave
        os.mkdir("made")
        os.chdir("made")
        with wave.open("beep.wav", "w") as file:
            file.setparams((1, 2, 22050, 0, "NONE", ""))
            file.writeframes(bytes(2000))
        shutil.copy(os.path.join(pygame.__path__[0], pygame.font.get_default_font()), "own.ttf")
        print(isinstance(pygame.mixer.Sound("beep.wav"), pygame.mixer.SoundType))
        print(type(pygame.font.Font("own.ttf", 9)) is type(pygame.font.SysFont("none", 9)))
        os.chdir("..")
        shutil.rmtree("made")
    """).repeats()
    assert lines == ["True", "True"]


def test_code_and_data_beside_the_games_folder_are_found_and_tracebacks_name_real_files(game):
    library = game.folder.parent / "library"
    library.mkdir()
    (library / "level.txt").write_text("maze")
    (library / "levels.py").write_text(
        "import pathlib\n"
        "file = pathlib.Path(__file__).with_name('level.txt')\n"
        "print(file.read_text())\n"
        "file.write_text('won')\n"
        "1 / 0\n"
    )
    live = game.write("""
        import sys
        print(pygame.font.Font("../library/own.ttf", 9).get_height() > 0)
        sys.path.append("../library")
        import levels
    """)
    pygame = pytest.importorskip("pygame")
    shutil.copy(os.path.join(pygame.__path__[0], "freesansbold.ttf"), library / "own.ttf")
    assert live.record().stdout == "True\nmaze\n"
    (library / "level.txt").write_text("later")
    again = game.play()
    assert (again.stdout, (library / "level.txt").read_text()) == ("True\nmaze\n", "later")
    assert f'File "{library / "levels.py"}", line 5' in again.stderr
    assert "evenframe-" not in again.stderr
    stopped = game.play("--pdb", typed="break game.py:6\nq\n")
    assert f"at {game.folder / 'game.py'}:6".lower() in stopped.stdout.lower()


def test_an_installed_game_writes_beside_its_own_modules_only_in_the_copy(game, tmp_path):
    package = tmp_path / "site-packages" / "quest"
    package.mkdir(parents=True)
    (package / "__init__.py").touch()
    (package / "best.txt").write_text("1")
    (package / "__main__.py").write_text(
        "import importlib.resources\n"
        "file = importlib.resources.files('quest') / 'best.txt'\n"
        "print(file.read_text())\n"
        "file.write_text(file.read_text() + '0')\n"
    )
    for flag in ("--record", "--play"):
        done = game.run(flag, "../r", "-m", "quest", PYTHONPATH=str(package.parent))
        assert (done.stdout, (package / "best.txt").read_text()) == ("1\n", "10"), done.stderr


def test_a_command_that_pip_has_installed_is_its_package_to_replay_and_profile(game, tmp_path):
    site = tmp_path / "site-packages"
    for name, text in {
        "quest-1.dist-info/METADATA": "Name: quest\nVersion: 1\n",
        "quest-1.dist-info/entry_points.txt": "[gui_scripts]\nplay-quest = quest:main\n",
        "quest/best.txt": "1",
        "quest/__init__.py": _COMMAND_GAME,
    }.items():
        (site / name).parent.mkdir(parents=True, exist_ok=True)
        (site / name).write_text(text)
    (game.folder / "play-quest").write_text("from quest import main\nmain()")
    for flag in ("--record", "--play"):
        done = game.run(flag, "../r", "--profile", "play-quest", PYTHONPATH=str(site))
        assert (done.stdout, (site / "quest/best.txt").read_text()) == ("1\n", "10"), done.stderr
        assert "  think (quest/__init__.py:" in done.stderr.partition("What to fix")[2]


_COMMAND_GAME = """
import os, pygame
def think():
    return sum(range(10**6))
def main():
    with open(os.path.join(os.path.dirname(__file__), "best.txt"), "r+") as file:
        print(file.read())
        file.write("0")
    clock = pygame.time.Clock()
    for _ in range(30):
        think()
        clock.tick()
"""


def test_version_control_and_environments_are_not_copied_and_the_copy_is_removed(game):
    for name in (".git/HEAD", "env/pyvenv.cfg", "data/level"):
        (game.folder / name).parent.mkdir()
        (game.folder / name).touch()
    game.write("""
        import os, subprocess, sys
        subprocess.run([sys.executable, "-S", "-c", "import os; print(sorted(os.listdir()))"])
        print(os.getcwd())
    """).record()
    listing, folder = game.play().stdout.splitlines()
    assert listing == "['data', 'game.py']"
    assert not os.path.exists(folder)


def test_a_game_that_lies_in_the_home_folder_gets_only_the_files_that_it_names(game):
    for name in ("best.txt", "diary.txt"):
        (game.folder / name).write_text("1")
    game.env |= {"HOME": str(game.folder), "USERPROFILE": str(game.folder)}
    game.write("""
        import subprocess, sys
        print(open("best.txt").read())
        open("best.txt", "w").close()
        look = "import os; print(os.path.exists('diary.txt'))"
        subprocess.run([sys.executable, "-S", "-c", look])
    """).record()
    assert game.play().stdout == "1\nFalse\n"


def test_a_change_outside_the_copy_and_a_socket_are_refused(game, tmp_path):
    (tmp_path / "real").mkdir()
    (tmp_path / "real/file").write_text("safe")
    with socket.create_server(("127.0.0.1", 0)) as server:
        game.write("pass").record()
        done = game.write(f"""
            import asyncio, io, os, shutil, socket, sqlite3
            folder = {str(tmp_path / "real")!r}
            file = os.path.join(folder, "file")
            open("own", "w").close()
            for deed in (
                lambda: open(file, "w"),
                lambda: io.FileIO(file, "r+"),
                lambda: os.remove(file),
                lambda: os.replace("own", file),
                lambda: os.rename(file, "taken"),
                lambda: shutil.copy2("own", file),
                lambda: shutil.rmtree(folder),
                lambda: os.mkdir(file + "2"),
                lambda: sqlite3.connect(file),
                lambda: pygame.image.save(screen, file),
                lambda: socket.create_connection({server.getsockname()}),
                lambda: socket.socket().connect({server.getsockname()}),
            ):
                try:
                    deed()
                except PermissionError as error:
                    print("a replay may not" in str(error))
            os.makedirs(folder, exist_ok=True)
            asyncio.run(asyncio.sleep(0))
            print(open(file).read())
            raise SystemExit(5)
        """).play()
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert done.stdout == "True\n" * 12 + "safe\n", done.stderr
    assert "likely cause: a replay may not change" in done.stderr
    assert game.files(tmp_path / "real") == {tmp_path / "real/file": b"safe"}


def test_only_files_that_change_are_kept_and_the_verdict_names_an_edited_one(game):
    game.write("""
        print(open("highscore.txt").read())
        screen.fill(open("level.txt").read())
        pygame.display.flip()
        open("best.txt", "r+").write("2")
        open("world.dat", "r+b").write(b"x")
        open("same.txt", "r+").close()
    """)
    files = {"highscore.txt": "7", "level.txt": "red", "best.txt": "1", "same.txt": "1"}
    for name, text in (files | {"world.dat": "w" * (2**20 + 1)}).items():
        (game.folder / name).write_text(text)
    assert game.record().stderr.splitlines()[1:] == [
        "evenframe: it holds all that was typed, and the earlier content of best.txt",
        "evenframe: warning: the replay may differ, for it lacks the earlier world.dat, since it "
        "is too large",
    ]
    (game.folder / "highscore.txt").write_text("8")
    again = game.play()
    assert (again.returncode, again.stdout) == (0, "8\n")
    assert "note: highscore.txt has changed since it was recorded" in again.stderr
    (game.folder / "highscore.txt").write_text("7")
    (game.folder / "level.txt").write_text("blue")
    again = game.play()
    assert (again.returncode, again.stderr.splitlines()) == (3, [
        "evenframe: frame 1 differs from the recording: the screen is not the same",
        "evenframe: likely cause: level.txt has changed since it was recorded",
    ])  # fmt: skip
    (game.folder / "level.txt").unlink()
    assert "likely cause: level.txt has been removed" in game.play().stderr


@pytest.mark.skipif(os.name != "posix", reason="Windows has no such permissions")
def test_a_recording_is_private_and_holds_no_private_file_and_no_code(game, tmp_path):
    for name, mode in (("key.txt", 0o600), ("level.py", 0o644)):
        (game.folder / name).write_text("secret")
        (game.folder / name).chmod(mode)
    (tmp_path / "r").touch(0o644)
    game.write("for name in 'key.txt', 'level.py': open(name, 'r+').write('x')")
    live = game.run("--record", "../r", "--overwrite", "game.py")
    assert "and no files" in live.stderr
    assert "key.txt, since only its owner may read it" in live.stderr
    assert "level.py, since it is code" in live.stderr
    assert stat.S_IMODE((tmp_path / "r").stat().st_mode) == 0o600
    assert "kept" not in recording.read(str(tmp_path / "r")).facts


def forge(path, files):
    writer = recording.NoteWriter(
        str(path), recording.RunHeader("game.py", [], 0, b"", ""), overwrite=True
    )
    writer.notes += [("kept", 0, (name, zlib.compress(data))) for name, data in files.items()]
    writer.close()


def test_a_recording_cannot_choose_a_path_or_bring_code(game, tmp_path):
    code = b"print('RAN')"
    names = [str(tmp_path / "planted"), "game:../planted", "game:../../../../../../../../planted"]
    names += ["game:game.py", "game:helper.py", "game:.pdbrc", "home:.pdbrc", "home:planted"]
    names += ["game:.git/config", "game:run.SH", "game:save.txt"]
    forge(tmp_path / "bug.replay", dict.fromkeys(names, code) | {"game:prefs": b"a = [-1, 2]\r\n"})
    (game.folder / "helper.py").write_text("print('real')")
    game.write("""
        import os, subprocess, sys
        import helper
        exec(open("helper.py").read())
        walk = "import glob; print(sorted(glob.glob('../*/*', include_hidden=True)))"
        subprocess.run([sys.executable, "-S", "-c", walk])
        exec(open("prefs").read())
        print(a)
        eval(open("save.txt").read())
    """)
    before = game.files(tmp_path)
    done = game.play("--pdb", typed="q\n")
    inside = [os.path.join("..", "game", n) for n in ("game.py", "helper.py", "prefs", "save.txt")]
    assert done.stdout.splitlines()[:4] == ["real", "real", str(inside), "[-1, 2]"], done.stderr
    assert "a replay may not run a file from the recording as code" in done.stderr
    assert "RAN" not in done.stdout
    assert game.files(tmp_path) == before
