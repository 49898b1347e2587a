import subprocess
import sys
from importlib.metadata import version

import pytest

from evenframe._tools.cli import main
from evenframe._tools.cli._failure import Failure, check_writable

pytest.importorskip("typer")


def run(capsys, *args):
    with pytest.raises(SystemExit) as ended:
        main(args)
    return ended.value.code, *capsys.readouterr()


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)


@pytest.mark.slow
def test_no_arguments_list_the_commands(capsys):
    status, out, _ = run(capsys)
    assert status == 0
    assert "demo" in out


@pytest.mark.parametrize("args", [["dance"], ["demo", "--dance"]])
def test_an_unknown_command_or_flag_is_one_line(capsys, args):
    status, out, err = run(capsys, *args)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert "dance" in err


def test_it_says_its_version(capsys):
    assert run(capsys, "--version") == (0, f"evenframe {version('evenframe')}\n", "")


@pytest.mark.parametrize(
    ("line", "allowed"),
    [
        ("demo --agents 0", "1 to 1,000,000"),
        ("demo --agents 1000001", "1 to 1,000,000"),
        ("demo --seconds 0", "0.001 to 1,000,000,000"),
        ("demo --seconds nan", "0.001 to 1,000,000,000"),
        ("demo --seconds inf", "0.001 to 1,000,000,000"),
        ("demo --fps -1", "1 to 1,000"),
        ("demo --seed -1", "0 to 9,223,372,036,854,775,807"),
        ("lab --max-fps 0.5", "1 to 1,000,000"),
        ("plan 2 --ticks 0", "1 to 65,536"),
    ],
)
def test_every_command_refuses_a_number_out_of_range_alike(capsys, line, allowed):
    *_, flag, value = args = line.split()
    status, out, err = run(capsys, *args)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert flag in err
    assert err.endswith(f"must be from {allowed}, not {value}\n")


@pytest.mark.slow
def test_help_imports_nothing_heavy():
    done = python(
        "import sys, evenframe._tools.cli\n"
        "try: evenframe._tools.cli.main(['--help'])\n"
        "finally: print({'pygame', 'matplotlib'} & set(sys.modules), file=sys.stderr)"
    )
    assert (done.returncode, done.stderr) == (0, "set()\n")


@pytest.mark.slow
def test_a_missing_extra_is_one_line_with_its_install_command():
    done = python("import sys, evenframe._tools.cli as c; sys.modules['typer'] = None; c.main([])")
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "pip install" in done.stderr


def test_checking_an_output_path_changes_no_file(tmp_path):
    (tmp_path / "old").write_text("kept")
    check_writable("--plot", tmp_path / "old")
    check_writable("--plot", tmp_path / "new")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"old": "kept"}


@pytest.mark.parametrize(
    ("name", "cause"), [("", "is a folder"), ("no/file", "no folder"), ("old", "already exists")]
)
def test_a_bad_output_path_names_its_flag_and_cause(tmp_path, name, cause):
    (tmp_path / "old").touch()
    with pytest.raises(Failure, match=f"^--plot .*{cause}"):
        check_writable("--plot", tmp_path / name, overwrite=False)


@pytest.mark.parametrize("command", [[], ["run"], ["demo"], ["plan"], ["replay", "info"]])
def test_help_names_no_python_type(command, capsys):
    with pytest.raises(SystemExit):
        main([*command, "--help"])
    shown = capsys.readouterr().out
    assert "Show this message" in shown
    assert [word for word in ("bool", "<", "{") if word in shown] == []
