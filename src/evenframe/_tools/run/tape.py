"""Where the game's questions go: to the real world while recording, to the notes while playing.

An answer is noted only when it differs from the one before, with how many times the question had
been asked in that frame. So a quiet frame costs almost nothing, a game that waits in a loop of its
own sees each change at the very same call, and an added `print` does not upset the rest.
"""

import builtins
import copy
import sys
from collections import deque
from collections.abc import Callable
from threading import get_ident
from time import perf_counter_ns
from typing import TYPE_CHECKING, Any, NoReturn

if TYPE_CHECKING:  # which needs the `run` extra
    from evenframe._tools.run.recording import RecordedRun

VERSION = 2
Note = tuple[str, int, Any]
"""A question, how many times it had been asked in the frame (0 for a fact), and the answer."""
STEP_NS = 100_000
"""The unit of the time in a recording."""

# Between noted readings the time creeps on, so that `end - start` is never 0. This is less than
# a reading takes, and more than the resolution of `time.time()` as a float.
_CREEP_NS = 250
_MANY_ASKS = 100_000  # of one question in one frame
_ERROR = "raises"
_DIFFERENCES = {"screen": "the screen is not the same", "random": "other random numbers were drawn"}
_UNKNOWN: Any = object()
_SCALARS = frozenset((type(None), bool, int, float, str, bytes))


def is_plain(value: Any, depth: int = 8) -> bool:
    """Whether a value is made only of what every game can read back."""
    kind = type(value)
    if kind in _SCALARS:
        return True
    if kind is dict:
        value = [*value, *value.values()]
    elif kind is not tuple and kind is not list:
        return False
    return depth > 0 and all(is_plain(item, depth - 1) for item in value)


class Tape:
    """Gives the real answers, and notes them.

    It serves the thread that made it. Other threads run in no fixed order, and are not noted.
    """

    playing = False
    version = VERSION

    def __init__(self, note: Callable[[Note], None] = lambda note: None) -> None:
        self.frame = 1
        self.time_ns = 0
        """The time that the game was last told."""
        self._note = note
        self._owner: int | None = get_ident()
        self._asked: dict[str, int] = {}
        self._latest: dict[str, Any] = {}
        self._noted_ns = 0
        self._jumps = 0  # of the time, in this frame
        self._start_ns = perf_counter_ns()

    def serves_caller(self) -> bool:
        """Whether this thread's questions are noted."""
        return get_ident() == self._owner

    def release(self) -> None:
        """Serve nobody from now on, as in a forked process."""
        self._owner = None

    def _count(self, question: str) -> int:
        asked = self._asked[question] = self._asked.get(question, 0) + 1
        return asked

    def ask(self, question: str, read: Callable[[], Any]) -> Any:
        """Return how something stands. `read()` gives the real answer, or raises."""
        if get_ident() != self._owner:
            return read()
        try:
            answer = read()
        except Exception as error:
            self._answered(question, _describe(error))
            raise
        self._answered(question, answer)
        return answer

    def _answered(self, question: str, answer: Any) -> None:
        asked = self._count(question)
        if self._latest.get(question, _UNKNOWN) != answer:
            answer = self._latest[question] = copy.copy(answer)
            self._note((question, asked, answer))

    def news(self, question: str, read: Callable[[], list[Any]]) -> list[Any]:
        """Return what has arrived since the question was last asked: mostly nothing."""
        if get_ident() != self._owner:
            return read()
        asked = self._count(question)
        try:
            items = read()
        except Exception as error:
            self._note((question, asked, _describe(error)))
            raise
        for item in items:
            self._note((question, asked, item))
        return items

    def now_ns(self, *, after_wait: bool = False) -> int:
        """Return the time since the start. It rises with every call."""
        asked = self._count("time")
        passed_ns = perf_counter_ns() - self._start_ns - self._noted_ns
        self.time_ns += _CREEP_NS
        # A game that reads the time all through a frame would fill the file.
        if passed_ns > (0 if after_wait else 1_000_000 if self._jumps < 3 else 2_000_000):
            steps = -(-passed_ns // STEP_NS)
            self._note(("time", asked, steps))
            self._jumps += 1
            self._noted_ns += steps * STEP_NS
            self.time_ns = max(self.time_ns, self._noted_ns)
        return self.time_ns

    def loose_ns(self) -> int:
        """Return about the same for another thread, without counting the call."""
        return perf_counter_ns() - self._start_ns

    def check(self, what: str, checksum: int) -> bool:
        """Note a checksum of this frame, or compare it. Return whether there was one to compare."""
        self._note((what, 0, checksum))
        return False

    def tell(self, name: str, value: object) -> None:
        """Note a fact. Any thread may."""
        self._note((name, 0, value))

    def next_frame(self) -> None:
        """Begin the next frame."""
        self.frame += 1
        self._jumps = 0
        self._asked.clear()

    def note_many_asks(self) -> None:
        """Let a replay tell a long wait in this frame from a game that has gone astray."""
        if (most := max(self._asked.values(), default=0)) > _MANY_ASKS:
            self.tell("asks", most)


class PlayingTape(Tape):
    """Gives the noted answers instead, and notes nothing.

    Args:
        contents: The recording.
        differs: Is told, in words, of a checksum that is wrong.
        stuck: Gets a question that the game keeps asking, although no other answer will come.
    """

    playing = True

    def __init__(
        self,
        contents: "RecordedRun",
        differs: Callable[[str], None],
        stuck: Callable[[str], NoReturn],
    ) -> None:
        super().__init__()
        self._contents, self._differs, self.stuck = contents, differs, stuck
        self.version = contents.version
        self._jumped_ns = self._start_ns
        self.unanswered: dict[str, int] = {}
        """Questions that the recorded game had not asked, and the frame of each."""
        self._load()

    def _load(self) -> None:
        self._coming: dict[str, deque[tuple[int, Any]]] = {}
        self._most_asks = _MANY_ASKS
        for question, asked, answer in self._contents.notes(self.frame):
            self._coming.setdefault(question, deque()).append((asked, answer))
            self._most_asks = max(self._most_asks, answer if question == "asks" else asked)

    def _due(self, question: str) -> list[Any]:
        asked = self._count(question)
        if asked > 2 * self._most_asks:
            self.stuck(question)
        due, coming = [], self._coming.get(question)
        while coming and coming[0][0] <= asked:
            due.append(coming.popleft()[1])
        return due

    def ask(self, question: str, read: Callable[[], Any]) -> Any:
        if get_ident() == self._owner and (due := self._due(question)):
            self._latest[question] = due[-1]
        answer = self._latest.get(question, _UNKNOWN)
        if answer is _UNKNOWN:
            self.unanswered.setdefault(question, self.frame)
            return read()
        return copy.copy(_or_raise(answer)) if type(answer) in (dict, list) else answer

    def news(self, question: str, read: Callable[[], list[Any]]) -> list[Any]:
        if get_ident() != self._owner:
            return read()
        return [_or_raise(item) for item in self._due(question)]

    def now_ns(self, *, after_wait: bool = False) -> int:
        self.time_ns += _CREEP_NS
        if due := self._due("time"):
            self._jump(sum(due))
        return self.time_ns

    def _jump(self, steps: int) -> None:
        self._noted_ns += steps * STEP_NS
        self.time_ns = max(self.time_ns, self._noted_ns)
        self._jumped_ns = perf_counter_ns()

    def loose_ns(self) -> int:
        return self.time_ns + perf_counter_ns() - self._jumped_ns

    def has(self, name: str) -> bool:
        """Whether this frame has a note of that name that has not been used."""
        return bool(self._coming.get(name))

    def check(self, what: str, checksum: int) -> bool:
        noted = self.has(what)
        if noted and self._coming[what].popleft()[1] != checksum:
            self._differs(_DIFFERENCES[what])
        elif not noted and self.has("random"):  # so the recording has the whole of this frame
            self._differs("the game shows a picture here, and the recorded one did not")
        return noted

    def next_frame(self) -> None:
        for question, left in self._coming.items():  # an edited game may ask less often
            if left and question == "time":
                self._jump(sum(steps for _, steps in left))
            elif left:
                self._latest[question] = left[-1][1]
        events = self._coming.get("event", ())
        super().next_frame()
        self._load()
        later = self._coming.get("event", ())
        self._coming["event"] = deque([*((0, event) for _, event in events), *later])


def _describe(error: Exception) -> dict[str, Any]:
    arguments = error.args
    if isinstance(error, OSError) and error.filename is not None:
        arguments = (error.errno, error.strerror, str(error.filename))
    return {_ERROR: (type(error).__name__, arguments if is_plain(arguments) else (str(error),))}


def _or_raise(answer: Any) -> Any:
    """Raise a noted error. A recording can name only Python's own exceptions, or pygame's."""
    if type(answer) is not dict or _ERROR not in answer:
        return answer
    name, arguments = answer[_ERROR]
    kind = getattr(builtins, name, None)
    if not (isinstance(kind, type) and issubclass(kind, Exception)):
        kind = getattr(sys.modules.get("pygame"), "error", RuntimeError)
    raise kind(*arguments)
