import shutil
import subprocess
import threading
from contextlib import ExitStack, contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

CHROMIUM_FLAGS = [
    "--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    # Chromium turns its heap profiler on at random. That reads past the end of the stacks which
    # WebAssembly switches between, so it crashes a page that runs Pyodide.
    "--disable-features=HeapProfilerReporting",
]  # fmt: skip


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


@pytest.fixture(scope="session")
def browse():
    """`with browse(folder) as page` serves a folder, and opens it in headless Chromium."""
    from playwright.sync_api import sync_playwright  # the other tests do without it

    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    assert chromium, "this test needs chromium on the PATH"

    @contextmanager
    def open_page(folder, handler=SimpleHTTPRequestHandler):
        server = ThreadingHTTPServer(("127.0.0.1", 0), partial(handler, directory=folder))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        with server, ExitStack() as running:
            running.callback(server.shutdown)
            driver = running.enter_context(sync_playwright())
            browser = driver.chromium.launch(executable_path=chromium, args=CHROMIUM_FLAGS)
            page = browser.new_page(viewport={"width": 1500, "height": 800})
            page.goto(f"http://127.0.0.1:{server.server_port}/")
            yield page

    return open_page
