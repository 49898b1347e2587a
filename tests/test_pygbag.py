"""pygbag, which puts pygame games in a browser, ships only part of the standard library."""

import ast
import sys
from pathlib import Path

import pytest

import evenframe

# Its scripts/build-rootfs.sh imports a list of modules, and packs the files that this loads. These
# are the result on Python 3.12.
PACKED = """
    __future__ abc argparse ast asyncio base64 bisect bz2 calendar code codecs codeop
    collections collections.abc colorsys compileall concurrent concurrent.futures
    concurrent.futures.thread configparser contextlib contextvars copy copyreg csv ctypes curses
    dataclasses datetime decimal difflib dis email encodings enum filecmp fnmatch fractions
    functools genericpath getpass gettext gzip hashlib heapq hmac html http importlib
    importlib.abc importlib.machinery importlib.metadata importlib.readers importlib.resources
    importlib.resources.abc importlib.resources.readers importlib.util inspect io ipaddress json
    keyword linecache locale logging logging.handlers lzma mimetypes multiprocessing
    multiprocessing.connection multiprocessing.context multiprocessing.process
    multiprocessing.reduction multiprocessing.util ntpath numbers opcode operator optparse os
    os.path pathlib pickle pkgutil platform plistlib posixpath pprint py_compile pydoc queue
    quopri random re reprlib secrets selectors shlex shutil signal socket sqlite3 ssl stat
    string struct subprocess sysconfig tarfile tempfile textwrap threading token tokenize
    tomllib trace traceback tty types typing unittest urllib urllib.error urllib.parse
    urllib.request urllib.response uuid warnings weakref webbrowser xml zipfile zipimport
    zoneinfo
"""
BUILT_IN = """
    _thread array atexit binascii builtins errno gc itertools marshal math sys time unicodedata zlib
"""
NOT_FOR_A_BROWSER = {"__main__.py", "_pyinstaller", "_tools", "demo", "lab", "testing", "workers"}


def standard_imports(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        if isinstance(node, ast.ImportFrom) and not node.level:
            names = [node.module]
        yield from (name for name in names if name.split(".")[0] in sys.stdlib_module_names)


@pytest.mark.slow
def test_the_library_imports_only_what_pygbag_has():
    package, there = Path(evenframe.__file__).parent, f"{PACKED} {BUILT_IN}".split()
    paths = [path.relative_to(package) for path in package.rglob("*.py")]
    used = {
        (name, path.as_posix())
        for path in paths
        if path.parts[0] not in NOT_FOR_A_BROWSER
        for name in standard_imports(package / path)
    }
    assert ("fractions", "_time/exact.py") in used
    used.remove(("fcntl", "_files.py"))  # only on macOS
    assert sorted(each for each in used if each[0] not in there) == []
