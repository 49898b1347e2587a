"""The plain data that a waiting function becomes, and the plan that reads and writes it."""

import time
import types
from collections.abc import Callable
from types import CellType, CodeType
from typing import Any, NamedTuple

# Flags of code objects. `inspect` has them too, but is slow to import.
GENERATOR, COROUTINE, AWAITABLE_GENERATOR, ASYNC_GENERATOR = 0x20, 0x80, 0x100, 0x200
STAR_ARGUMENTS, STAR_KEYWORDS = 0x04, 0x08

LAZY: Any = getattr(types, "LazyImportType", None)  # from Python 3.15: a name not yet imported

BUNDLED = "evenframe-sources"  # the folder in which a frozen game carries its sources
STARTED = time.time()  # a source file that is newer may differ from the code that runs
HIDDEN = "_ef_"  # starts the name of every local that the rewriting adds


class NotResumable(TypeError):
    """A function cannot be made resumable, or something that runs cannot be frozen."""


class CannotResume(ValueError):
    """A frozen state does not fit the code that the game has loaded."""


class Frozen(NamedTuple):
    """A resumable coroutine or generator, as it stood."""

    function: Any
    shape: str  # a `Shape` in JSON
    wait: int  # counted from 1; 0 if it has not begun
    locals: dict[str, Any]
    cells: dict[str, CellType] | None  # of the locals that it shares with its inner functions
    awaited: Any


class FrozenIterator(NamedTuple):
    """An iterator's position, or another thing that only its kind knows how to build again."""

    kind: str
    parts: tuple[Any, ...]


class Statement(NamedTuple):
    """One statement of a function. Of one that begins a block, only the header counts."""

    checksum: str
    form: str  # what must stay the same when it is edited while a script waits in it
    kind: str  # of the block that it begins, if any
    parent: int  # the place of the header of its own block, or -1


class Shape(NamedTuple):
    """What a save says of a function, so that a later version can be lined up with it."""

    kind: str  # "script" or "job"
    name: str
    parameters: list[str]  # the positional ones, and then "*rest"
    locals: dict[str, int]  # each with the first statement that sets it, or -1
    statements: list[Statement]
    waits: list[tuple[int, dict[str, str]]]  # the statement, and the hidden locals by their roles


class WaitSite(NamedTuple):
    """What is known of one wait before the function runs."""

    kind: str  # "await", "yield", "yield from", or "start" for wait 0
    line: int
    names: tuple[str, ...]  # the locals to keep, hidden ones too
    callees: dict[str, tuple[str, ...]]  # hidden local -> dotted name of the function it holds


class ResumePlan(NamedTuple):
    """All about one resumable function. It rides as the last constant of the function's code."""

    shape: str
    fingerprint: str  # of its waits, which is all that a save of format 1 knows
    original: CodeType
    stops: tuple[WaitSite, ...]
    shared: tuple[str, ...]  # the locals that inner functions use
    entry: Callable[[], CodeType]  # the form that can be entered at a wait
    needs: Callable[[int, frozenset[str]], set[str]]  # which of these are read before they are set
    constants: dict[str, Any]  # locals that are set once, to a literal

    def __hash__(self) -> int:  # a code object hashes its constants
        return hash(self.shape)

    def __reduce__(self) -> tuple[Any, ...]:
        # Code that is sent to a worker by value, as Dask does, runs there as a plain function.
        return tuple, ()


def plan_of(code: CodeType) -> ResumePlan | None:
    constants = code.co_consts
    return constants[-1] if constants and type(constants[-1]) is ResumePlan else None
