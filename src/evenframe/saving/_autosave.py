"""Packing and writing a captured game a step at a time, so that no frame waits for the disk."""

import atexit
import os
import threading
from collections.abc import Callable, Generator

from evenframe import Budget, Job
from evenframe._files import FileName, write_whole

Steps = Generator[None, None, bytes]
_GLANCE_SECONDS = 0.0002  # that one step waits for the disk
_GROUP = "evenframe autosaves"
_FLOOR_SECONDS = 0.002  # of each frame, so that a game with no slack is saved too


class _Writer:
    """The autosaves of one file: one under way, and the newest of those that came since."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._current: Generator[None, None, None] | None = None
        self._next: Steps | None = None
        self._waiting: tuple[Callable[[], Steps], Callable[[], bool]] | None = None
        self._thread: threading.Thread | None = None
        self.asked = self.ended = 0
        self.job: Job[None]  # of the newest
        self.error: Exception | None = None

    def ask(self, take: Callable[[], Steps], ready: Callable[[], bool]) -> None:
        if ready():
            self._next, self._waiting = take(), None
        else:
            self._next, self._waiting = None, (take, ready)
        self.asked += 1

    def stop_waiting(self) -> None:
        """Take the game now, if the newest autosave has been waiting for a better moment."""
        if self._waiting is None or self.job.state == "cancelled":
            return
        (take, _), self._waiting = self._waiting, None
        try:
            self._next = take()
        except Exception as error:
            self.give_up()
            self.error = error

    def step(self) -> None:
        if self.job.state == "cancelled":  # older ones that it replaced end with it
            self.give_up()
        if self._waiting is not None and self._waiting[1]():
            self.stop_waiting()
        if self._current is None and self._next is not None:
            self._current, self._next = self._saving(self._next, self.asked), None
        current, self._current = self._current, None  # Ctrl-C ends it
        if current is not None and next(current, self) is None:
            self._current = current

    def _saving(self, steps: Steps, number: int) -> Generator[None, None, None]:
        try:
            data = yield from steps
            self.error = None
            thread = threading.Thread(target=self._write, args=[data], name="evenframe autosave")
            try:
                thread.start()
            except RuntimeError:  # a browser has no threads, and none starts while Python ends
                self._write(data)
                return
            self._thread = thread
            while thread.is_alive():
                yield
                thread.join(_GLANCE_SECONDS)
        except Exception as error:
            self.error = error
        finally:
            self.ended = max(self.ended, number)

    def _write(self, data: bytes) -> None:
        try:
            write_whole(self._path, data)
        except Exception as error:
            self.error = error

    def finish(self) -> None:
        self.stop_waiting()
        while self.ended < self.asked:
            self.step()
        self.join()

    def join(self) -> None:
        if self._thread is not None:
            self._thread.join()

    def give_up(self) -> None:
        self.join()
        self._current = self._next = self._waiting = self.error = None
        self.ended = self.asked


_writers: dict[str, _Writer] = {}


def _key(path: FileName) -> str:
    return os.path.normcase(os.path.realpath(path))


def begin(
    path: FileName, take: Callable[[], Steps], ready: Callable[[], bool], budget: Budget
) -> Job[None]:
    """Take on an autosave, which calls `take` once it is `ready`.

    Return a job that ends when it, or a newer one, is on the disk.
    """
    for key in [key for key, writer in _writers.items() if writer.ended == writer.asked]:
        del _writers[key]
    writer = _writers.setdefault(_key(path), _Writer(os.path.abspath(path)))
    writer.ask(take, ready)
    writer.job = _group_in(budget).spawn(_autosave, writer, writer.asked, name="autosave")
    return writer.job


def _group_in(budget: Budget) -> Budget:
    for group in budget._groups:
        if group.name == _GROUP:
            return group
    group = budget.group(_GROUP)
    group.floor = _FLOOR_SECONDS
    return group


def stop_waiting() -> None:
    """Have each autosave take its game now, if it has not yet."""
    for writer in _writers.values():
        writer.stop_waiting()


def _autosave(writer: _Writer, number: int) -> Generator[None, None, None]:
    try:
        while writer.ended < number:
            writer.step()
            yield
    except GeneratorExit:  # the game may delete the file as soon as cancel() has returned
        writer.join()
        raise
    error, writer.error = writer.error, None
    if error is not None:
        raise error


def finish(path: FileName) -> None:
    """Write a file's autosave now, if one is under way."""
    if _writers and (writer := _writers.get(_key(path))):
        writer.finish()


def write_now(path: FileName, steps: Steps) -> None:
    """Write a file at once, and make sure that no older autosave will replace it."""
    try:
        while True:
            next(steps)
    except StopIteration as end:
        data = end.value
    if _writers and (writer := _writers.get(_key(path))):
        writer.give_up()
    write_whole(path, data)


@atexit.register
def _finish_all() -> None:
    """A player who quits just after an autosave expects to find it."""
    for writer in _writers.values():
        writer.finish()
    for writer in _writers.values():
        if writer.error is not None:
            raise writer.error
