"""Starting the game's own interpreter. Only a new one can be given a hash seed."""

import dataclasses
import json
import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from traceback import walk_stack
from typing import IO

from evenframe._tools.run.options import RunOptions, hash_seed
from evenframe._tools.run.output import flush, say

_SEED = "PYTHONHASHSEED"
# `-c` puts the working folder first on the path, where a game's file could hide one of Python's.
_START = (
    "import sys; sys.flags.safe_path or sys.path.pop(0); sys.path.append(sys.argv[1]); "
    "from evenframe._tools.run.session import main; sys.path.pop(); main(sys.argv[2])"
)
_DEBUGGERS = ("pdb", "pydevd", "debugpy", "pudb")


def launch(options: RunOptions, *, replace_process: bool) -> int:
    """Run a game and return its exit status, unless its process takes this one's place."""
    changes = _environment(options)
    if _is_debugged():
        return _under_debugger(options, changes)
    home, words = str(Path(__file__).parents[3]), json.dumps(dataclasses.asdict(options))
    flags = subprocess._args_from_interpreter_flags()  # type: ignore[attr-defined]
    if "-u" in sys.orig_argv[: len(sys.orig_argv) - len(sys.argv)]:
        flags.append("-u")
    command = [sys.executable, *flags, "-c", _START, home, words]
    flush()
    if replace_process and os.name == "posix":
        os.execve(sys.executable, command, os.environ | changes)
    return _wait(subprocess.Popen(command, env=os.environ | changes))


def _environment(options: RunOptions) -> dict[str, str]:
    changes: dict[str, str] = {}
    if options.headless:
        changes |= {"SDL_VIDEODRIVER": "dummy", "SDL_AUDIODRIVER": "dummy"}
    if options.record is not None and hash_seed() is None:
        changes[_SEED] = "0"
    if options.play is not None:
        from evenframe._tools.run.recording import read_header

        if (wanted := read_header(options.play).hash_seed) != hash_seed():
            changes[_SEED] = str(wanted)
    return changes


def _is_debugged() -> bool:
    files = (Path(frame.f_code.co_filename) for frame, _ in walk_stack(sys._getframe(1)))
    return any(part.startswith(_DEBUGGERS) for file in files for part in file.parts[-3:])


def _under_debugger(options: RunOptions, changes: dict[str, str]) -> int:
    """A debugger sees only its own process, so the game runs in that."""
    from evenframe._tools.run.session import run

    if _SEED in changes:
        if "pdb" in sys.orig_argv:
            say(f"starting pdb again, with {_SEED}={changes[_SEED]} as the recording needs")
            flush()
            os._exit(_restart_pdb(os.environ | changes))
        say(f"for sets of strings to keep their order, debug with {_SEED}={changes[_SEED]}")
    os.environ.update(changes)
    run(options)
    return 0


def _restart_pdb(environment: dict[str, str]) -> int:
    """Run the same command with the same breakpoints, and let it go on as this one was told to."""
    import bdb

    command = [sys.executable, *sys.orig_argv[1:]]
    at = command.index("pdb") + 1
    if command[at] not in ("-c", "--command"):  # or else it has its own orders
        points = [point for point in bdb.Breakpoint.bpbynumber if point and point.enabled]
        orders = [f"break {p.file}:{p.line}" + (f", {p.cond}" if p.cond else "") for p in points]
        command[at:at] = [word for order in (*orders, "continue") for word in ("-c", order)]
    if sys.stdin is None or sys.stdin.isatty():
        return _wait(subprocess.Popen(command, env=environment))
    # This process has already read ahead in a pipe or a file of orders.
    child = subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, bufsize=0)
    threading.Thread(target=_pass_on_orders, args=(child.stdin,), daemon=True).start()
    return _wait(child)


def _pass_on_orders(pipe: IO[bytes]) -> None:
    with suppress(OSError), pipe:
        for line in sys.stdin:
            pipe.write(line.encode(sys.stdin.encoding))


def _wait(child: "subprocess.Popen[bytes]") -> int:
    before = signal.signal(signal.SIGINT, signal.SIG_IGN)  # the game gets its own Ctrl-C
    try:
        status = child.wait()
    finally:
        signal.signal(signal.SIGINT, before)
    if status < 0:  # a signal, which a shell reports in this way
        return 128 - status
    # Windows tells of a crash with all 32 bits, and `sys.exit` takes only a signed number.
    return status - 2**32 if status >= 2**31 else status
