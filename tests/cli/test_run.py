"""What `evenframe run` refuses before it starts a game, and every command without an output."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from evenframe._tools.cli import main

pytest.importorskip("typer")

RECORDING = Path(__file__).parents[1] / "run/version_1/pinned.replay"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("lost.py", "lost.py: there is no such file"),
        ("solarwolf", "for a module, write -m solarwolf"),
        ("--record a --play b game.py", "cannot be used together"),
        ("--skip-to 5 game.py", "add --play FILE"),
        ("--overwrite game.py", "add --record FILE"),
        ("--record old game.py", "already exists; choose another name, or add --overwrite"),
        ("--record game.py --overwrite game.py", "is also the file of the game"),
        ("--record other.py game.py", "takes a file of its own first"),
        ("--record game.py", "write --record FILE game.py"),
        ("--record no/file game.py", "no folder no"),
        ("--play old --trace old game.py", "is also the file of --play"),
        ("--play lost game.py", "lost: No such file"),
        ("--play old game.py", "old is not an evenframe recording"),
        ("--play own game.py", "was not made by `evenframe run --record`"),
        ("--slow 0.5 game.py", "must be from 1 to 100"),
        ("--slow nan game.py", "must be from 1 to 100"),
        ("", "name the game"),
    ],
)
def test_a_mistake_is_one_line_and_changes_no_file(capsys, tmp_path, monkeypatch, line, cause):
    from evenframe import Loop, replay

    monkeypatch.chdir(tmp_path)
    Path("game.py").write_text("print('ran')")
    Path("old").write_text("some other file")
    with replay.record(Loop(), "own"):
        pass
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(SystemExit) as ended:
        main(["run", *line.split()])
    out, err = capsys.readouterr()
    assert (bool(ended.value.code), out, err.count("\n")) == (True, "", 1)
    assert cause in err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.slow
def test_a_game_that_crashes_in_c_ends_with_the_status_that_plain_python_gives(tmp_path):
    (tmp_path / "game.py").write_text("import os; os._exit(0xC0000005 - 2**32)")  # a bad address
    plain, ours = (
        subprocess.run([sys.executable, *words, "game.py"], cwd=tmp_path).returncode
        for words in ([], ["-m", "evenframe", "run"])
    )
    assert ours == plain == (0xC0000005 if os.name == "nt" else 5)


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="closes a descriptor before the start")
@pytest.mark.parametrize("how", ["closed", "reader gone"])
@pytest.mark.parametrize(
    "line",
    [
        "--help",
        "plan 2 3 6",
        "lab --seconds 0.2",
        "demo --headless --seconds 0.05 --agents 5",
        f"replay info {RECORDING}",
    ],
    ids=lambda line: line.split()[0],
)
def test_no_command_complains_of_an_output_that_is_not_there(line, how):
    if line.startswith("demo"):
        pytest.importorskip("pygame")
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "evenframe", *line.split(maxsplit=2 if "info" in line else -1)]
    if how == "closed":
        command = ["sh", "-c", 'exec "$@" >&-', "sh", *command]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, text=True)
    os.close(writer)
    said = [line for line in done.stderr.splitlines() if "100%" not in line]  # the demo's progress
    assert (done.returncode, said) == (0 if how == "closed" else 1, [])
