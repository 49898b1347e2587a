"""Runs before a frozen game. Loky starts its helpers as `python ...`, which is the game itself."""


def _be_a_helper_if_asked() -> None:
    import os
    import re
    import runpy
    import sys

    words = sys.argv[1:]
    tracker = r"from (loky\.backend|multiprocessing)\.resource_tracker import main; ?main[\w(, )]+"
    if words[:2] == ["-m", "loky.backend.popen_loky_posix"]:
        del sys.argv[1:3]
        runpy.run_module(words[1], run_name="__main__")
    elif words[-2:-1] == ["-c"] and re.fullmatch(tracker, words[-1]):
        exec(words[-1], {})
    elif len(words) == 2 and words[0] == "--multiprocessing-fork" and words[1].isdigit():
        from loky.backend.popen_loky_win32 import main  # type: ignore[import-untyped]

        main(int(words[1]), int(os.environ["EVENFRAME_GAME_PID"]))
    else:
        os.environ["EVENFRAME_GAME_PID"] = str(os.getpid())  # `getppid` crashes under Wine 8
        return
    sys.exit()


_be_a_helper_if_asked()
del _be_a_helper_if_asked
