"""The package as users get it: built, installed outside the checkout, and frozen into a game."""

import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tomllib
import venv
import zipfile
from email import message_from_string
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
VERSION = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]["version"]
DEMO = ["demo", "--headless", "--json", "--seconds", "2", "--agents", "200"]


@pytest.fixture(autouse=True)
def only_what_is_installed(monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)


@pytest.fixture(scope="module")
def dist(tmp_path_factory):
    """The source archive, and a wheel that is built from it."""
    folder = tmp_path_factory.mktemp("dist")
    subprocess.run([sys.executable, "-m", "build", "-o", folder, ROOT], check=True)
    return next(folder.glob("*.tar.gz")), next(folder.glob("*.whl"))


def installed(folder, *requirements):
    """Make an environment, and return the folder of its programs."""
    venv.create(folder / "home", symlinks=os.name != "nt")
    scripts = folder / "home" / ("Scripts" if os.name == "nt" else "bin")
    uv = [sys.executable, "-m", "uv", "pip", "install", "-q", "--python", scripts / "python"]
    subprocess.run([*uv, "pip", *requirements], check=True)
    return scripts


def test_it_is_ready_to_publish(dist):
    subprocess.run([sys.executable, "-m", "twine", "check", "--strict", *dist], check=True)
    with zipfile.ZipFile(dist[1]) as wheel:
        names = wheel.namelist()
        text = wheel.read(next(name for name in names if name.endswith("/METADATA"))).decode()
    metadata = message_from_string(text)
    assert "evenframe/py.typed" in names
    assert any(name.endswith("licenses/LICENSE") for name in names)
    assert f"\n## {metadata['Version']}\n" in (ROOT / "CHANGELOG.md").read_text(encoding="utf-8")

    description = re.sub(r"(?s)```.*?```", "", metadata.get_payload())
    assert description.startswith("# evenframe\n")
    assert (
        re.findall(r"""(?m)(?:\]\(|^\[.*\]: |(?:src|href)=["'])(?!https://).*""", description) == []
    )


def test_the_source_archive_has_the_manual_and_the_tests_and_nothing_stray(dist):
    with tarfile.open(dist[0]) as archive:
        names = {name.partition("/")[2] for name in archive.getnames()}
    frozen = "tests/promises/release_1/jobs.replay"
    assert {"docs/tutorial.md", "CHANGELOG.md", "run.py", "constraints.txt", frozen} < names
    assert [name for name in names if re.search(r"\.venv|cache|node_modules|\.hypo", name)] == []


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_runs_the_demo(source, dist, tmp_path):
    if source == "wheel":
        scripts = installed(tmp_path, f"{dist[1]}[all]")
    else:
        scripts, address = installed(tmp_path), ROOT.as_uri().replace(":///", "://localhost/")
        pip = [scripts / "pip", "install", "-q", "--no-compile"]
        subprocess.run([*pip, f"evenframe[all] @ git+{address}"], check=True)
    command = [scripts / "evenframe", *DEMO, "--screenshot", "a.png"]
    assert json.loads(subprocess.check_output(command, cwd=tmp_path))["paths_found"] > 0
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


def test_from_a_bare_wheel_each_part_works_after_its_own_hints(dist, tmp_path):
    scripts = installed(tmp_path, dist[1])
    python, command = scripts / "python", scripts / "evenframe"
    (tmp_path / "game.py").write_text("import pygame\npygame.time.Clock().tick()\n")
    steps = [
        ([python, "-c", "from evenframe import Loop, crowd, profiling, saving, testing"], []),
        ([command, *DEMO], ["typer rich", "pygame-ce", "msgspec"]),
        ([python, "-c", "from evenframe import net, replay"], []),
        ([command, "run", "--headless", "--record", "a", "game.py"], ["msgspec typer rich xxhash"]),
        (
            [python, "-c", "from evenframe import workers; workers.Processes(1).shutdown()"],
            ["loky"],
        ),
        ([command, "plan", "2", "3", "--plot", "a.png"], ["matplotlib"]),
    ]
    for step, hints in steps:
        for packages in hints:
            done = subprocess.run(step, cwd=tmp_path, capture_output=True, text=True)
            assert done.stderr.endswith(f"run pip install {packages}\n")
            pip = [scripts / "pip", "install", "-q", "--no-compile"]
            subprocess.run([*pip, *packages.split()], check=True)
        subprocess.run(step, cwd=tmp_path, check=True)


def test_beside_the_original_pygame_the_library_works_and_the_demos_advice_does(dist, tmp_path):
    scripts = installed(tmp_path, f"{dist[1]}[replay,cli]", "pygame")
    game = """if True:
        import pygame
        from evenframe.hosts.pygame import Clock, PygameLoop
        from evenframe.profiling import Profiler, draw_overlay
        assert not hasattr(pygame, "IS_CE")
        pygame.init()
        screen, loop = pygame.display.set_mode((400, 300)), PygameLoop()
        with Profiler(loop):
            loop.run(draw=lambda frame: (pygame.event.get(), draw_overlay(loop, screen)), ticks=5)
        assert Clock().tick(100) > 0
    """
    dummy = {**os.environ, "SDL_VIDEODRIVER": "dummy", "SDL_AUDIODRIVER": "dummy"}
    subprocess.run([scripts / "python", "-c", game], env=dummy, check=True)

    def pip(line):
        subprocess.run([scripts / "pip", "-q", *line.split()[1:]], check=True)

    def advice():
        done = subprocess.run([scripts / "evenframe", *DEMO], capture_output=True, text=True)
        assert (done.returncode, done.stderr.count("\n")) == (1, 1)
        return re.findall(r"`(pip [^`]*)`", done.stderr)

    first = advice()
    pip("pip install --no-compile pygame-ce")
    pip("pip uninstall -y pygame")  # which takes most of pygame-ce's files with it
    assert advice() == first
    for line in first:
        pip(line)
    assert json.loads(subprocess.check_output([scripts / "evenframe", *DEMO]))["paths_found"] > 0


def test_run_py_works_on_a_python_that_finds_its_library_by_its_own_place(tmp_path):
    home, clone = tmp_path / "python", tmp_path / "clone"
    subprocess.run(
        ["micromamba", "create", "-qy", "-p", home, "-c", "conda-forge", "python=3.13"], check=True
    )
    shutil.copytree(ROOT, clone, ignore=shutil.ignore_patterns(".*", "site", "__pycache__"))
    moved = home.rename(tmp_path / "moved")
    output = subprocess.check_output([moved / "bin" / "python", clone / "run.py", "--version"])
    assert output.decode().strip() == f"evenframe {VERSION}"
    assert (clone / ".venv" / "bin" / "python").is_symlink()


def test_a_game_that_pyinstaller_froze_into_one_file_records_plays_saves_and_loads(dist, tmp_path):
    scripts = installed(
        tmp_path, f"{dist[1]}[replay]", "pyinstaller", "-c", ROOT / "constraints.txt"
    )
    source = shutil.copy(Path(__file__).with_name("travelling_game.py"), tmp_path / "game.py")
    build = [scripts / "pyinstaller", "--onefile", "--log-level", "WARN", source]
    subprocess.run(build, cwd=tmp_path, check=True)
    source.unlink()
    shutil.rmtree(tmp_path / "home")

    def game(*args):
        return json.loads(
            subprocess.check_output([tmp_path / "dist" / "game", *args], cwd=tmp_path)
        )

    for write, read in (("record", "play"), ("save", "load")):
        made = game(write, f"a.{write}")
        assert made["gold"] > 0
        assert game(read, f"a.{write}") == made
