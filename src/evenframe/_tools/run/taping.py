"""A run that is recorded and a run that is played, from their start to their verdict."""

import os
import platform
import signal
import sys
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

from evenframe import Loop
from evenframe._tools.run import recording
from evenframe._tools.run.checking import FrameChecker
from evenframe._tools.run.files import listings, moving, uses
from evenframe._tools.run.files.keeper import Keeper
from evenframe._tools.run.files.names import FileNames, is_code
from evenframe._tools.run.files.private import PrivateCopy
from evenframe._tools.run.frames import FrameFollower, Frames
from evenframe._tools.run.options import RunOptions, hash_seed
from evenframe._tools.run.output import counted, flush, say
from evenframe._tools.run.outside import chance, clocks, getters, hashes, sound
from evenframe._tools.run.outside.events import EventQueue
from evenframe._tools.run.outside.hazards import Hazards, refuse_sockets
from evenframe._tools.run.patching import replace, when_imported
from evenframe._tools.run.program import Program
from evenframe._tools.run.tape import PlayingTape, Tape
from evenframe._tools.run.viewer import Viewer

_DIFFERS = 3  # the exit status: 1 is a crash, and 2 a wrong flag
_MOST_NAMED = 5  # causes of one kind
_OWN_LOOP = (
    "this game makes a Loop of its own, so it is recorded with replay.record(loop, path) "
    "and played with replay.play(loop, path): see docs/replay.md"
)
_NO_PICTURE = "the recorded game showed a picture here, and this one does not"
_NO_CAUSE = "no cause was found: see 'What is not repeated' in docs/run.md"


def _install(tape: Tape, frames: Frames, entropy: bytes, discard: Callable[[], None]) -> None:
    """Send everything that the game can learn from outside through the tape."""
    hazards, exit_at_once = Hazards(tape, frames), os._exit

    def on_pygame(pygame: Any) -> None:
        tape.tell("pygame", (_pygame_version(),))
        EventQueue(pygame, tape, frames, hazards.warn)
        sound.install(pygame, tape)

    def refuse_loop(*args: Any, **options: Any) -> None:
        flush()
        say(_OWN_LOOP)
        discard()
        exit_at_once(1)

    replace(Loop, "__init__", refuse_loop)
    clocks.install(tape)
    chance.install(entropy)
    hashes.install()
    getters.install(tape)
    when_imported("pygame", on_pygame)


def _pygame_version() -> str:
    pygame = sys.modules.get("pygame")
    name = "pygame-ce" if getattr(pygame, "IS_CE", False) else "pygame"
    return f"{name} {getattr(pygame, '__version__', 'of no version')}"


def _python_version() -> str:
    return f"Python {platform.python_version().rpartition('.')[0]} on {sys.platform}"


def _ending(error: BaseException | None) -> tuple[str, str]:
    """Return how a game ended: `"exit"` and its status, or `"crash"` and the exception's class."""
    if error is not None and not isinstance(error, SystemExit):
        return "crash", type(error).__name__
    code = None if error is None else error.code
    return "exit", str(int(code or 0) if isinstance(code, int | None) else 1)


def _in_words(ending: tuple[str, str]) -> str:
    return f"raised {ending[1]}" if ending[0] == "crash" else f"ended with status {ending[1]}"


class RecordMode(FrameFollower):
    """`--record`."""

    def __init__(self, options: RunOptions, path: str, folder: str) -> None:
        self._path = path
        self._header = recording.RunHeader(
            options.game, options.arguments, hash_seed() or 0, os.urandom(32), _python_version()
        )
        self._writer = recording.NoteWriter(path, self._header, overwrite=options.overwrite)
        self.tape = Tape(self._writer.notes.append)
        self.checker = FrameChecker(self.tape)
        self._names = FileNames(folder)
        self._keeper = Keeper(self.tape, self._names, os.path.abspath(path))
        self._writing = self._interrupted = False
        self._made = None if options.overwrite else os.path.abspath(path)

    def install(self, frames: Frames) -> None:
        """Begin to follow the game."""
        for folder in self._names.folders:
            self._keeper.use(folder, uses.FileUse.WHOLE)
        self._writer.before_writing = self._keeper.look
        _install(self.tape, frames, self._header.entropy, self._discard)
        uses.install(self._keeper.use)
        listings.install(self.tape, self._names.of_folder)
        if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            signal.signal(signal.SIGINT, self._interrupt)

    def _interrupt(self, *_: object) -> None:
        self.tape.tell("interrupted", None)  # at no line that a replay could find again
        if not self._writing:
            raise KeyboardInterrupt
        self._interrupted = True

    def frame_ended(self, rate: float) -> None:
        self._writing = True  # Ctrl-C waits, so that no frame is written by half
        try:
            self.tape.note_many_asks()
            self._writer.end_frame(rate)
            self.tape.next_frame()
        finally:
            self._writing = False
        if self._interrupted:
            self._interrupted = False
            raise KeyboardInterrupt

    def rested(self) -> None:
        self.tape.now_ns(after_wait=True)

    def ended(self, error: BaseException | None) -> None:
        self.tape.tell("end", _ending(error))

    def close(self) -> None:
        self._writing = True
        self._keeper.look(last=True)
        self.tape.note_many_asks()
        self.tape.release()
        size = self._writer.close()
        if not self._writer.failed:
            frames, kept = counted(self.tape.frame, "frame"), ", ".join(sorted(self._keeper.kept))
            say(f"recorded {frames} in {self._path} ({size:,} bytes)")
            files = f"the earlier content of {kept}" if kept else "no files"
            say(f"it holds all that was typed, and {files}")
            for reason in self._keeper.left_out:
                say(f"warning: the replay may differ, for it lacks the earlier {reason}")

    def _discard(self) -> None:
        self._writer.close()
        if self._made is not None and os.path.isfile(self._made):
            os.remove(self._made)


class PlayMode(FrameFollower):
    """`--play`."""

    def __init__(self, options: RunOptions, path: str, program: Program, frames: Frames) -> None:
        self._options = options
        self._leave = leave = frames.leave
        self._contents = contents = recording.read(path)
        self._ending: tuple[str, str] | None = contents.facts.get("end", [None])[0]
        self._last = len(contents.frames)
        if options.skip_to > self._last:
            raise ValueError(f"--skip-to {options.skip_to}: {path} has {self._last:,} frames")
        if self._ending is None:
            say(f"warning: {path} is cut short, as when a game is killed: playing what it holds")
        self.tape = PlayingTape(contents, self._differs, self._stuck)
        self.viewer = Viewer(self.tape, self._last, options.skip_to, lambda: leave(self._status))
        self.checker = FrameChecker(self.tape)
        self._copy = PrivateCopy(contents, FileNames(program.folder))
        program.place = self._copy.place
        self._status, self._verdict = 0, ""

    def install(self, frames: Frames) -> None:
        """Begin to answer the game."""
        copy = self._copy
        moving.move_into(copy)
        refuse_sockets(copy.refuse)
        _install(self.tape, frames, self._contents.header.entropy, copy.close)
        uses.install(copy.use)
        listings.install(self.tape, lambda path: copy.names.of_folder(copy.real(path)))

    def _breaks_off(self) -> bool:
        """Whether the recording stops somewhere in this frame, for no reason in the game."""
        cut = self._ending is None and self.tape.frame == self._last
        return cut or self.tape.has("interrupted")

    def frame_ended(self, rate: float) -> None:
        tape = self.tape
        if tape.has("screen") and not self._breaks_off():
            self._differs(_NO_PICTURE)
        if self._breaks_off() or (self._ending is not None and tape.frame == self._last):
            self._run_out()
        self.viewer.frame_ended(rate)
        tape.next_frame()
        if self._options.pdb and tape.frame == self._options.skip_to:
            _debug_game()

    def rested(self) -> None:
        self.viewer.wait_until(self.tape.now_ns(after_wait=True))

    def _run_out(self) -> NoReturn:
        """The game goes on, and the recording does not."""
        if self._breaks_off() or self._ending is None:
            self._same(", as far as the recording goes")
        elif self._ending[0] == "crash":
            self._same(f", but the recorded {self._ending[1]} did not come")
        else:
            self._differs(f"the recorded game {_in_words(self._ending)}, and this one goes on")
        self._leave(self._status)

    def _stuck(self, question: str) -> NoReturn:
        if self._breaks_off():
            self._run_out()
        self._differs(f"the game keeps waiting for another answer to {question!r}")
        self._leave(_DIFFERS)

    def ended(self, error: BaseException | None) -> None:
        if isinstance(error, KeyboardInterrupt):
            return
        ending, frame = _ending(error), self.tape.frame
        recorded = self._ending if frame == self._last else None
        if self._breaks_off():
            self._same(f", as far as the recording goes, and then {_in_words(ending)}")
        elif ending == recorded and self.tape.has("screen"):
            self._report(_NO_PICTURE)
        elif ending == recorded:
            crash = f", and {_in_words(ending)} on frame {frame:,}"
            self._same(crash if ending[0] == "crash" else "")
        elif recorded and recorded[0] == "crash" and ending == ("exit", "0"):
            self._same(f", but the recorded {recorded[1]} did not come")
        else:
            was = _in_words(recorded) if recorded else "went on"
            self._report(f"the game {_in_words(ending)}, and the recorded one {was}")
        if self._status and ending[0] == "exit":
            raise SystemExit(self._status)

    def _same(self, remark: str) -> None:
        if not self._status:
            self._verdict = f"played {counted(self.tape.frame, 'frame')} with no difference{remark}"

    def _differs(self, how: str) -> None:
        """Somebody who is watching or filming may want to see what follows."""
        if self._status:
            return
        self._report(how)
        if self._options.pdb:
            _debug_game()
        elif not self.viewer.watched and self._options.video is None:
            self._leave(_DIFFERS)

    def _report(self, how: str) -> None:
        if not self._status:
            self._status = _DIFFERS
            say(f"frame {self.tape.frame:,} differs from the recording: {how}")
            for line in [f"likely cause: {cause}" for cause in self._causes()] or [_NO_CAUSE]:
                say(line)

    def _changed(self, path: str) -> str:
        how = "has changed" if os.path.exists(path) else "has been removed"
        return f"{self._copy.names.shown(path)} {how} since it was recorded"

    def _causes(self) -> Iterator[str]:
        """Yield what is known to be otherwise than in the recorded run."""
        header, facts, options = self._contents.header, self._contents.facts, self._options
        yield from map(self._changed, self._copy.changed_files()[:_MOST_NAMED])
        for deed in list(dict.fromkeys(self._copy.refused))[:_MOST_NAMED]:
            yield f"a replay may not {deed}"
        if os.path.basename(header.game) != os.path.basename(options.game):
            yield f"the recording is of {header.game}"
        if header.arguments != options.arguments:
            yield f"the recorded game had the arguments {header.arguments}"
        for frame, deed in facts.get("hazard", []):
            if frame <= self.tape.frame:
                yield f"the game {deed}"
        for question, frame in list(self.tape.unanswered.items())[:_MOST_NAMED]:
            yield f"the game asks for {question}, and the recorded one had not by frame {frame:,}"
        for (version,) in [(header.python,), *facts.get("pygame", [])]:
            if version not in (_python_version(), _pygame_version()):
                yield f"it was recorded with {version}"

    def close(self) -> None:
        if self._verdict:
            for path in self._copy.changed_files():
                if not is_code(path):
                    say(f"note: {self._changed(path)}")
            say(self.checker.what_was_compared())
            say(self._verdict)
        self._copy.close()


def _debug_game() -> None:
    """Stop in pdb, at the game's next line."""
    import pdb

    frame = sys._getframe()
    while frame.f_back and str(frame.f_globals.get("__name__")).startswith("evenframe."):
        frame = frame.f_back
    pdb.Pdb(skip=["evenframe.*"]).set_trace(frame)
