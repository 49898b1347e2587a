"""One run of a game, in its own process: the parts that the flags ask for, put together."""

import atexit
import itertools
import json
import os
import sys

from evenframe._tools.run import pace, patching
from evenframe._tools.run.frames import Frames
from evenframe._tools.run.options import RunOptions
from evenframe._tools.run.output import say
from evenframe._tools.run.profile import Profile
from evenframe._tools.run.program import Program, name_game_in_warnings, trim
from evenframe._tools.run.slowing import Brake
from evenframe._tools.run.tape import Tape

_runs = itertools.count()


def main(words: str) -> None:
    """Run a game with the options that `launch` has passed as JSON."""
    options = RunOptions(**json.loads(words))
    try:
        run(options)
    except (Exception, KeyboardInterrupt) as error:
        sys.excepthook(type(error), error, trim(error))
        if options.pdb and not isinstance(error, KeyboardInterrupt):
            import pdb

            pdb.post_mortem(error.__traceback__)
        sys.excepthook = lambda *printed: None  # Python still chooses the exit status
        raise


def run(options: RunOptions) -> None:
    """Run a game in this process, which is of no use for anything else afterwards."""
    if next(_runs):  # pdb starts its program again when that has ended
        say("a process can run a game only once: quit the debugger, and start it again")
        raise SystemExit(1)
    try:
        program, frames = _prepare(options)
    except (OSError, ValueError) as error:
        named = isinstance(error, OSError) and error.filename
        say(f"{error.filename}: {error.strerror}" if named else str(error))  # type: ignore[union-attr]
        raise SystemExit(1) from None
    try:
        program.run()
    except BaseException as error:
        frames.stop(error)
        raise
    frames.stop(None)


def _prepare(options: RunOptions) -> tuple[Program, Frames]:
    """Check the options, open the recording, and replace what the game will call."""
    # All that the runner needs is loaded before the game's folder can hide any of it.
    if options.record is not None or options.play is not None:
        from evenframe._tools.run.taping import PlayMode, RecordMode
    if options.video is not None:
        from evenframe._tools.run.video import Video

    program, frames = Program(options), Frames()
    frames.parts += [Brake(options.slow)] if options.slow > 1 else []
    profile = Profile(options) if options.profile else None
    taping: RecordMode | PlayMode | None = None
    if options.record is not None:
        taping = RecordMode(options, options.record, program.folder)
    elif options.play is not None:
        taping = PlayMode(options, options.play, program, frames)
        if profile is not None:
            taping.viewer.on_pause = profile.look_away
        if options.video is not None:
            frames.parts.append(Video(options.video, taping.tape, options.skip_to))
    # The screen is checked before the overlay covers it, and the waiting comes last.
    frames.parts += filter(None, (taping and taping.checker, taping, profile))
    tape = taping.tape if taping else Tape()
    patching.when_found(patching.tell_of_import)
    patching.when_imported("pygame", patching.keep_real_pygame)
    pace.install_clock(frames, tape, profile)
    if frames.parts:
        pace.install_waits(frames, tape, overlay=options.overlay)
        if taping is not None:
            taping.install(frames)
        name_game_in_warnings()
        _follow_endings(frames, tape)
    return program, frames


def _follow_endings(frames: Frames, tape: Tape) -> None:
    def exit_at_once(real: object, status: int) -> None:
        try:
            frames.stop(SystemExit(status))
        except SystemExit as verdict:
            status = int(verdict.code or 0)
        frames.leave(status)

    patching.replace(os, "_exit", exit_at_once)
    atexit.register(frames.close)  # before the game's own, so that it runs after them
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=frames.forked)
        os.register_at_fork(after_in_child=tape.release)
