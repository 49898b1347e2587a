import pytest


def pytest_addoption(parser):
    parser.addoption(
        "--long", action="store_true", help="run tests/hardening at full length, for minutes"
    )


@pytest.fixture
def long(request):
    """Whether `--long` was given. With no path, pytest may read this file too late for it."""
    return request.config.getoption("--long", default=False)
