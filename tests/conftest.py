import signal

import pytest


def pytest_addoption(parser):
    parser.addoption(
        "--long", action="store_true", help="run tests/hardening at full length, for minutes"
    )


@pytest.hookimpl(tryfirst=True)  # before `-m` chooses
def pytest_collection_modifyitems(items):
    """With `slow(but_the_first=True)`, one case of a test stays among the quick ones."""
    seen = set()
    for item in items:
        name = item.nodeid.partition("[")[0]
        if name not in seen:
            seen.add(name)
            item.own_markers = [m for m in item.own_markers if not m.kwargs.get("but_the_first")]
        if name.endswith(("_loop.PygameLoop", "_plot.plot")):  # doctests that load large libraries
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
