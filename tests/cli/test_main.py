import subprocess
import sys

import pytest

from evenframe.cli import main
from evenframe.cli._failure import Failure, check_writable

pytest.importorskip("typer")


def run(capsys, *args):
    with pytest.raises(SystemExit) as ended:
        main(args)
    return ended.value.code, *capsys.readouterr()


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)


def test_no_arguments_list_the_commands(capsys):
    status, out, _ = run(capsys)
    assert status == 0
    assert "demo" in out


@pytest.mark.parametrize("args", [["dance"], ["demo", "--dance"]])
def test_an_unknown_command_or_flag_is_one_line(capsys, args):
    status, out, err = run(capsys, *args)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert "dance" in err


def test_help_imports_nothing_heavy():
    done = python(
        "import sys, evenframe.cli\n"
        "try: evenframe.cli.main(['--help'])\n"
        "finally: print({'pygame', 'matplotlib'} & set(sys.modules), file=sys.stderr)"
    )
    assert (done.returncode, done.stderr) == (0, "set()\n")


def test_a_missing_extra_is_one_line_with_its_install_command():
    done = python("import sys, evenframe.cli; sys.modules['typer'] = None; evenframe.cli.main([])")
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
