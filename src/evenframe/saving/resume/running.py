"""From a running coroutine or generator to plain data, and back."""

from _thread import get_ident
from collections.abc import Generator
from contextlib import _GeneratorContextManager, suppress
from gc import get_referents
from types import (
    AsyncGeneratorType,
    BuiltinMethodType,
    CellType,
    CoroutineType,
    FunctionType,
    GeneratorType,
    ModuleType,
)
from typing import Any, Self

from evenframe.saving.resume import runtime
from evenframe.saving.resume.iterators import BUILDERS, OPAQUE, READERS
from evenframe.saving.resume.patches import fitted
from evenframe.saving.resume.stand_ins import position
from evenframe.saving.resume.state import (
    AWAITABLE_GENERATOR,
    COROUTINE,
    LAZY,
    STAR_ARGUMENTS,
    STAR_KEYWORDS,
    CannotResume,
    Frozen,
    FrozenIterator,
    NotResumable,
    ResumePlan,
    WaitSite,
    plan_of,
)

Memo = dict[int, tuple[Any, Any]]  # id -> the thing, which keeps its id taken, and what it became

FREEZABLE: frozenset[type] = frozenset(
    {CoroutineType, GeneratorType, AsyncGeneratorType, _GeneratorContextManager, *READERS, *OPAQUE}
)
_FROZEN = frozenset({Frozen, FrozenIterator})
_new = tuple.__new__  # a third of the time that a named tuple's own constructor takes


def is_resumable(running: Any) -> bool:
    """Whether a coroutine or a generator is of a `@resumable` function. Its helpers may not be."""
    if type(running) is CoroutineType:
        return plan_of(running.cr_code) is not None
    return type(running) is GeneratorType and plan_of(running.gi_code) is not None


def freeze(running: Any, memo: Memo | None = None) -> Frozen | FrozenIterator:
    """The state of a coroutine, a generator or an iterator, which is left undisturbed.

    It is shallow. Generators and iterators in locals are frozen too; other values are the same
    objects. What is frozen twice under one `memo` gives one state.
    """
    if memo is None:
        memo = {}
    elif known := memo.get(id(running)):
        if known[1] is None:
            raise NotResumable(f"{running!r} holds itself in a local variable")
        return known[1]  # type: ignore[no-any-return]
    kind = type(running)
    if kind is CoroutineType:
        code, frame = running.cr_code, running.cr_frame
        busy, inner = running.cr_running, running.cr_await
    elif kind is GeneratorType:
        code, frame = running.gi_code, running.gi_frame
        busy, inner = running.gi_running, running.gi_yieldfrom
    else:
        return _keep(running, memo)
    if frame is None:
        return FrozenIterator("finished", (kind is CoroutineType,))
    plan = plan_of(code)
    if plan is None and kind is GeneratorType and position(running):
        return _keep(running, memo)
    if plan is None:
        fix = (
            "is a generator expression. Make it a list, with [ ]"
            if code.co_name == "<genexpr>"
            else "is not resumable. Put @resumable above it"
        )
        raise NotResumable(
            f"{code.co_qualname}() ({code.co_filename}, line {code.co_firstlineno}) {fix}"
        )
    if busy:
        raise NotResumable(f"{code.co_qualname}() is running. It can be saved only while it waits")

    view = frame.f_locals
    live = view.copy()
    if type(view) is dict:
        view.clear()  # before Python 3.13 the frame keeps this copy, and all that is in it, alive
    wait = live.get("_ef_at", 0)
    stop = plan.stops[wait]
    values = {}
    for name in stop.names:
        if name in live:
            values[name] = live[name]
    function = live.get("_ef_function")
    if function is None:
        for function in get_referents(running):  # a frame lists its function before its locals
            if type(function) is FunctionType:
                break
    cells = live.get("_ef_cells")
    if type(cells) is FunctionType:
        cells = dict(zip(cells.__code__.co_freevars, cells.__closure__ or (), strict=True))

    awaited = None
    if inner is not None:
        if type(inner) is _Again:
            awaited = inner.state()
        elif stop.kind == "await":
            awaited = inner if _has_position(inner) else live["_ef_on"]
        else:
            awaited = inner
    nested = type(awaited) in FREEZABLE
    if nested or not FREEZABLE.isdisjoint(map(type, values.values())):
        memo[id(running)] = running, None
        try:
            for name, value in values.items():
                if type(value) in FREEZABLE:
                    values[name] = freeze(value, memo)
            name = ""
            if nested:
                awaited = freeze(awaited, memo)
        except NotResumable as error:
            del memo[id(running)]
            raise NotResumable(f"{error}. {_blame(code.co_qualname, stop, name)}") from None
    if stop.callees:
        _name_callees(function, stop, values)
    frozen = _new(Frozen, (function, plan.shape, wait, values, cells, awaited))
    memo[id(running)] = running, frozen
    return frozen


def _has_position(inner: Any) -> bool:
    """Whether what an `await` runs is to be frozen itself, and not the object that gave it."""
    if type(inner) is GeneratorType:
        return plan_of(inner.gi_code) is not None
    return type(inner) is CoroutineType


def _blame(function: str, stop: WaitSite, local: str) -> str:
    if not local:
        return f"{function}() waits for it on line {stop.line}"
    if local.startswith("_ef_"):
        return f"{function}() is using it while it waits on line {stop.line}"
    return f"{function}() holds it in `{local}` while it waits on line {stop.line}"


def _keep(thing: Any, memo: Memo) -> FrozenIterator:
    kind = type(thing)
    if kind in READERS:
        name, parts = READERS[kind](thing)
    elif kind is GeneratorType and (found := position(thing)):
        name, parts = found
    elif kind is _GeneratorContextManager:
        name, parts = "context", (thing.gen,)
    elif kind in OPAQUE:
        raise NotResumable(
            f"This itertools.{kind.__name__} cannot tell where it stands. Make a list of it, or "
            "use one of count, cycle, repeat, chain, islice, pairwise, product, permutations and "
            "combinations, called in the resumable function itself"
        )
    else:
        raise NotResumable(f"{thing!r} cannot be resumed. Use a @resumable generator, or a list")
    if not FREEZABLE.isdisjoint(map(type, parts)):
        parts = tuple([freeze(p, memo) if type(p) in FREEZABLE else p for p in parts])
    kept = _new(FrozenIterator, (name, parts))
    memo[id(thing)] = thing, kept
    return kept


def _name_callees(function: Any, stop: WaitSite, values: dict[str, Any]) -> None:
    """In `print(await x)`, `print` is found before the wait. Keep no more of it than is needed.

    The names stay in the code, so a save never gets to choose an attribute.
    """
    for name, path in stop.callees.items():
        callee = values.get(name)
        if callee is None:
            continue
        if callee is _look_up(function, path):
            values[name] = FrozenIterator("global", ())
        elif type(callee) is BuiltinMethodType and callee.__name__ == path[-1]:
            owner = callee.__self__
            if owner is not None and not isinstance(owner, ModuleType):
                values[name] = FrozenIterator("method", (owner,))


def _look_up(function: Any, path: tuple[str, ...]) -> Any:
    found = function.__globals__.get(path[0], function.__builtins__.get(path[0]))
    if type(found) is LAZY:  # the function had used it before it waited
        found = found.resolve()
    for name in path[1:]:
        found = vars(found).get(name) if isinstance(found, ModuleType) else None
    return found


def thaw(frozen: Frozen | FrozenIterator, memo: Memo | None = None) -> Any:
    """A real coroutine, generator or iterator that stands where the frozen one stood."""
    try:
        return _thaw(frozen, {} if memo is None else memo)
    except CannotResume:
        raise
    except Exception as error:  # no code of the game has run, so the fault lies in the data
        name = getattr(getattr(frozen, "function", None), "__qualname__", "an iterator")
        raise CannotResume(f"The saved state of {name} is damaged: {error!r}") from error


def _thaw(frozen: Any, memo: Memo) -> Any:
    if known := memo.get(id(frozen)):
        return known[1]
    if type(frozen) is FrozenIterator:
        parts = [_thaw(p, memo) if type(p) in _FROZEN else p for p in frozen.parts]
        thing = _BUILDERS[frozen.kind](*parts)
    else:
        thing = _enter(frozen, memo, [], prime=True)
    memo[id(frozen)] = frozen, thing
    return thing


def _enter(frozen: Frozen, memo: Memo, spent: list[dict[str, Any]], prime: bool) -> Any:
    """Build one link of a chain. Priming the outermost takes each of them to its wait."""
    function, shape, wait, saved, cells, awaited = frozen
    plan = plan_of(function.__code__) if type(function) is FunctionType else None
    if plan is None:
        name = getattr(function, "__qualname__", None)
        raise CannotResume(f"{name}() is not @resumable" if name else "code that it uses is gone")
    if shape != plan.shape:
        wait, saved = fitted(function, plan, shape, wait, saved)
    if type(wait) is not int or not 0 <= wait < len(plan.stops):
        raise ValueError(f"there is no wait {wait!r}")
    stop = plan.stops[wait]

    if stop.kind in ("await", "yield from"):
        if type(awaited) is Frozen and id(awaited) not in memo and _awaits(stop, awaited):
            helper = _enter(awaited, memo, spent, prime=False)
            memo[id(awaited)] = awaited, helper
            awaited = helper
        elif type(awaited) in _FROZEN:
            awaited = _Again(None, _thaw(awaited, memo))
        else:
            awaited = _Again(awaited, None) if stop.kind == "await" else _Again(None, awaited)
    values = {}
    for name in stop.names:
        if name not in saved:
            continue
        value = saved[name]
        if type(value) in _FROZEN:
            if name in stop.callees and value[0] == "global":
                value = _look_up(function, stop.callees[name])
            elif name in stop.callees and value[0] == "method":
                value = getattr(value.parts[0], stop.callees[name][-1])
            else:
                value = _thaw(value, memo)
        values[name] = value
    if not wait:
        return _call(function, values)

    code = plan.entry()
    closure = function.__closure__
    if plan.shared:
        cells = _refill(plan, cells or {}, values)
        every = dict(zip(function.__code__.co_freevars, closure or (), strict=True), **cells)
        closure = tuple([every[name] for name in code.co_freevars])
    else:
        cells = None
    entry = FunctionType(code, function.__globals__, None, None, closure)
    running = entry(wait, values, awaited, function, cells)
    spent.append(values)
    if prime:
        running.send(None)
        for values in spent:
            values.clear()  # the frames have them, and are to decide how long they live
    return running


def _awaits(stop: WaitSite, helper: Frozen) -> bool:
    """Whether Python can hand over to this helper with nothing in between."""
    flags = helper.function.__code__.co_flags if type(helper.function) is FunctionType else 0
    awaitable = flags & (COROUTINE | AWAITABLE_GENERATOR)
    return bool(helper.wait and (stop.kind == "yield from" or awaitable))


def _refill(
    plan: ResumePlan, cells: dict[str, CellType], values: dict[str, Any]
) -> dict[str, CellType]:
    filled = {}
    for name in plan.shared:
        cell = filled[name] = cells[name] if name in cells else CellType()
        if type(cell) is not CellType:
            raise TypeError(f"`{name}` has no cell")
        if name in values:
            cell.cell_contents = values[name]
        else:
            with suppress(ValueError):
                del cell.cell_contents
    return filled


def _call(function: FunctionType, values: dict[str, Any]) -> Any:
    """One that has not begun has only its arguments."""
    code = function.__code__
    names = iter(code.co_varnames)
    positional = [values[next(names)] for _ in range(code.co_argcount)]
    named = {name: values[name] for name in [next(names) for _ in range(code.co_kwonlyargcount)]}
    if code.co_flags & STAR_ARGUMENTS:
        positional += tuple.__iter__(values[next(names)])  # any other iterable could run code
    if code.co_flags & STAR_KEYWORDS:
        named.update(dict.items(values[next(names)]))
    return function(*positional, **named)


class _Again:
    """Stands at a wait in place of what was awaited, and touches that only when woken.

    So a thaw runs none of the game's code, even if the thing is done by then.
    """

    __slots__ = ("awaitable", "iterator", "primed")

    def __init__(self, awaitable: Any, iterator: Any) -> None:
        self.awaitable, self.iterator, self.primed = awaitable, iterator, False

    def state(self) -> Any:
        own = self.awaitable is None or _has_position(self.iterator)
        return self.iterator if own else self.awaitable

    def __iter__(self) -> Self:
        return self

    __await__ = __iter__

    def _open(self) -> Any:
        if self.iterator is None:
            self.iterator = self.awaitable.__await__()
            next(self.iterator)  # it had yielded this before it was frozen
        return self.iterator

    def send(self, value: Any = None) -> Any:
        if not self.primed:
            self.primed = True
            return None
        iterator = self._open()
        if value is None and type(iterator) is not CoroutineType:
            return next(iterator)
        return iterator.send(value)

    __next__ = send

    def throw(self, error: Any, *older_form: Any) -> Any:
        with suppress(StopIteration):  # it is done, but the error comes first
            self._open()
        if hasattr(self.iterator, "throw"):
            return self.iterator.throw(error, *older_form)
        raise older_form[0] if older_form and isinstance(older_form[0], BaseException) else error

    def close(self) -> None:
        if hasattr(self.iterator, "close"):
            self.iterator.close()


def abandon(running: Any) -> None:
    """Drop a coroutine or generator with no clean-up, since a load or a rollback is no cancel.

    The same holds for its helpers, and for the generators that nothing else refers to. What is
    not resumable cannot be kept from cleaning up, and is closed.
    """
    frame = getattr(running, "cr_frame", None) or getattr(running, "gi_frame", None)
    thread = get_ident()
    try:
        runtime.dropping.append(thread)
        running.close()
        if frame is not None:
            frame.clear()  # a traceback may hold it, and its generators would be closed later
    finally:
        runtime.dropping.remove(thread)


async def _no_script() -> None: ...


def _no_job() -> Generator[None, None, None]:
    yield


def _finished(coroutine: bool) -> Any:
    finished = _no_script() if coroutine else _no_job()
    finished.close()
    return finished


def _context(generator: Any) -> Any:
    return _GeneratorContextManager(lambda: generator, (), {})


_BUILDERS = {**BUILDERS, "finished": _finished, "context": _context}
