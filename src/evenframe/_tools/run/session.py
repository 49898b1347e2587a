"""One run of a game, in its own process: the parts that the flags ask for, put together."""

from __future__ import annotations

import atexit
import json
import os
import sys
from typing import TYPE_CHECKING, Any, NoReturn

from evenframe import Loop, SystemClock
from evenframe._tools.run import pace
from evenframe._tools.run.frames import Frames
from evenframe._tools.run.options import RunOptions
from evenframe._tools.run.output import flush, say
from evenframe._tools.run.patching import Function, keep_real_pygame, replace, when_imported
from evenframe._tools.run.program import Program, hide_runner_in_traceback, trim
from evenframe._tools.run.slowing import Brake, SlowClock

if TYPE_CHECKING:
    from evenframe._tools.run.profile import Profile
    from evenframe._tools.run.taping import PlayMode, RecordMode
    from evenframe._tools.run.video import Video

_exit_at_once = os._exit
_sessions: list[GameProcess] = []


def main(words: str) -> None:
    """Run a game with the options that `launch` has passed as JSON."""
    options = RunOptions(**json.loads(words))
    try:
        run(options)
    except SystemExit:
        raise
    except BaseException as error:
        if options.pdb and not isinstance(error, KeyboardInterrupt):
            import pdb

            sys.excepthook(type(error), error, trim(error))
            pdb.post_mortem(error.__traceback__)
            raise SystemExit(1) from None
        hide_runner_in_traceback()
        raise


def run(options: RunOptions) -> None:
    """Run a game in this process, which is of no use for anything else afterwards."""
    if _sessions:  # pdb starts its program again when that has ended
        say("a process can run a game only once: quit the debugger, and start it again")
        raise SystemExit(1)
    try:
        _sessions.append(GameProcess(options))
    except (OSError, ValueError) as error:
        named = isinstance(error, OSError) and error.filename
        say(f"{error.filename}: {error.strerror}" if named else str(error))  # type: ignore[union-attr]
        raise SystemExit(1) from None
    _sessions[0].run()


class GameProcess:
    """Making one checks the options and opens the recording, and changes nothing in Python yet."""

    def __init__(self, options: RunOptions) -> None:
        self._options = options
        self._brake = Brake(options.slow) if options.slow > 1 else None
        self._profile: Profile | None = None
        self._taping: RecordMode | PlayMode | None = None
        self._video: Video | None = None
        self._ended = self._closed = False
        # All that the runner needs is loaded before the game's folder can hide any of it.
        if options.profile:
            from evenframe._tools.run import profile

            self._profile = profile.Profile(options)
        if options.record is not None or options.play is not None:
            from evenframe._tools.run import taping
        if options.video is not None:
            from evenframe._tools.run import video

        self._program = Program(options)
        if options.record is not None:
            self._taping = taping.RecordMode(options, options.record, self._program.folder)
        elif options.play is not None:
            self._taping = taping.PlayMode(options, options.play, self._program.folder, self._leave)
            if self._profile is not None:
                self._taping.viewer.on_pause = self._profile.look_away
            if options.video is not None:
                self._video = video.Video(options.video, self._taping.tape, options.skip_to)
        checker = self._taping and self._taping.checker
        # The screen is checked before the overlay covers it, and the waiting comes last.
        parts = (self._brake, checker, self._taping, self._profile, self._video)
        self._frames = Frames([part for part in parts if part is not None])

    def run(self) -> None:
        """Run the game. Its exception, if any, goes on."""
        self._install()
        try:
            self._program.run(str if self._taping is None else self._taping.place)
        except BaseException as error:
            self._end(error)
            raise
        self._end(None)

    def _install(self) -> None:
        frames, taping = self._frames, self._taping
        tape = None if taping is None else taping.tape
        when_imported("pygame", keep_real_pygame)
        pace.install_clock(frames, tape, self._profile)
        if not frames.parts:
            return
        pace.install_waits(frames, tape, overlay=self._options.overlay)
        if taping is not None:
            taping.install(frames)
        replace(Loop, "__init__", self._make_loop)
        replace(os, "_exit", self._exit)
        atexit.register(self._close)  # before the game's own, so that it runs after them
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._forked)

    def _make_loop(self, real: Function, loop: Loop, *args: Any, **options: Any) -> None:
        if self._taping is not None:
            say(
                "this game makes a Loop of its own, so it is recorded with replay.record(loop, "
                "path) and played with replay.play(loop, path): see the manual's page on replay"
            )
            flush()
            self._taping.discard()
            _exit_at_once(1)
        clock = options.get("clock") or SystemClock()
        real_time = isinstance(clock, SystemClock)  # and not a test's or a lab's
        if real_time and self._brake is not None:
            options["clock"] = SlowClock(clock, self._brake)
        real(loop, *args, **options)
        if real_time and self._profile is not None:
            self._profile.watch(loop)

    def _exit(self, real: Function, status: int) -> None:
        try:
            self._end(SystemExit(status))
        except SystemExit as verdict:
            status = int(verdict.code or 0)
        self._leave(status)

    def _forked(self) -> None:
        self._ended = self._closed = True
        self._frames.stop()
        if self._taping is not None:
            self._taping.tape.release()

    def _end(self, error: BaseException | None) -> None:
        self._frames.stop()
        if self._taping is not None and not self._ended:
            self._ended = True
            self._taping.ended(error)

    def _close(self) -> None:
        if self._closed:
            return
        self._closed = True
        flush()
        if self._video is not None:
            self._video.close()
        if self._taping is not None:
            self._taping.close()
        if self._profile is not None:
            self._profile.report()

    def _leave(self, status: int) -> NoReturn:
        self._close()
        _exit_at_once(status)
