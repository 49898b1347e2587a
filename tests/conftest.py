import signal

import pytest


def pytest_addoption(parser):
    parser.addoption(
        "--long", action="store_true", help="run tests/hardening at full length, for minutes"
    )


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
