import subprocess
from contextlib import ExitStack

import pytest


@pytest.fixture(scope="module")
def new_display():
    """Starts an Xvfb of a size such as "800x600", and returns its name for DISPLAY."""
    with ExitStack() as servers:

        def start(size):
            command = f"Xvfb -displayfd 1 -screen 0 {size}x24 -nolisten tcp -noreset".split()
            server = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
            servers.enter_context(server)
            servers.callback(server.terminate)  # not `kill`, so that it removes its socket
            number = server.stdout.readline().strip()
            assert number, "Xvfb did not start"
            return f":{number}"

        yield start
