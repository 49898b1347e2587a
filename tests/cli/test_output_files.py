"""Each flag that names an output follows a link, and refuses a pipe."""

import os

import pytest

from evenframe._tools.cli import main

pytestmark = [pytest.mark.slow, pytest.mark.skipif(os.name != "posix", reason="links and pipes")]

DEMO = "demo --headless --json --agents 5 --seconds 0.05"
OUTPUTS = {
    "plan 2 3 --plot out.png": b"\x89PNG",
    "plan 2 3 --plot out.pdf": b"%PDF",
    "lab --machine fast --seconds 1 --plot out.svg": b"<?xml",
    f"{DEMO} --screenshot out.png": b"\x89PNG",
    f"{DEMO} --screenshot out.JPG": b"\xff\xd8",
    f"{DEMO} --trace out.json": b'{"',
}


@pytest.fixture(params=OUTPUTS)
def line(request, tmp_path, monkeypatch):
    pytest.importorskip("pygame" if "demo" in request.param else "matplotlib")
    monkeypatch.chdir(tmp_path)
    return request.param


def run(line):
    with pytest.raises(SystemExit) as ended:
        main(line.split())
    assert ended.value.code == 0


def test_a_link_is_followed(line, tmp_path):
    link = tmp_path / line.split()[-1]
    link.symlink_to("real")
    run(line)
    assert link.is_symlink()
    assert (tmp_path / "real").read_bytes().startswith(OUTPUTS[line])


def test_a_pipe_is_refused(line, tmp_path, capsys):
    os.mkfifo(pipe := tmp_path / line.split()[-1])
    with pytest.raises(SystemExit):
        main(line.split())
    assert "is a pipe or a device" in " ".join(capsys.readouterr().err.split())
    assert pipe.is_fifo()
