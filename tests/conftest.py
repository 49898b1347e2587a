import signal
from pathlib import Path

import pytest


def pytest_addoption(parser):
    parser.addoption(
        "--long", action="store_true", help="run tests/hardening at full length, for minutes"
    )


@pytest.hookimpl(tryfirst=True)  # before `-m` chooses
def pytest_collection_modifyitems(items):
    """Mark what `slow.txt` lists."""
    lines = Path(__file__).with_name("slow.txt").read_text(encoding="utf-8").splitlines()[1:]
    spared = {name: bool(rest) for name, _, rest in (line.partition(" ") for line in lines)}
    for item in items:
        name = item.nodeid.partition("[")[0]
        if spared.get(name):
            spared[name] = False
        elif name in spared:
            item.add_marker(pytest.mark.slow)


@pytest.fixture
def long(request):
    """Whether `--long` was given. With no path, pytest may read this file too late for it."""
    return request.config.getoption("--long", default=False)


@pytest.fixture(scope="session", autouse=True)
def ctrl_c_works():
    """A shell's background job ignores Ctrl-C, and so would the processes that it starts."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)
