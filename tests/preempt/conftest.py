import sys
import threading

import pytest


def interpreter():
    tools = [sys.monitoring.get_tool(n) for n in range(6)] if hasattr(sys, "monitoring") else None
    ours = [thread.name for thread in threading.enumerate() if thread.name.startswith("evenframe")]
    return ours, tools, sys.getswitchinterval(), sys.gettrace(), sys.getprofile()


@pytest.fixture(autouse=True)
def untouched():
    """Every test must leave no thread, hook or setting. It can also ask for that on the way."""
    before = interpreter()
    yield lambda: interpreter() == before
    assert interpreter() == before


@pytest.fixture
def spend_until():
    """How many passes it takes depends on the machine, and what holds after them does not."""

    def spend_until(budget, condition):
        while not condition():
            budget.spend(seconds=0.001)

    return spend_until
