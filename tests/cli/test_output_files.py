"""Each flag that names an output follows a link, and writes to a pipe without replacing it."""

import os
from concurrent.futures import ThreadPoolExecutor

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


def test_a_pipe_is_written_to(line, tmp_path):
    pipe = tmp_path / line.split()[-1]
    os.mkfifo(pipe)
    with ThreadPoolExecutor(1) as pool:
        read = pool.submit(pipe.read_bytes)
        with pipe.open("wb"):  # so that the reader has begun, and ends even if the command fails
            run(line)
    assert read.result().startswith(OUTPUTS[line])
    assert pipe.is_fifo()
