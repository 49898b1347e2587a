"""`ScriptTable`: the steps of one schedule's scripts, and every change in their life.

Scripts run after the tasks of the stage "before", the oldest first. One whose wait another script
ends goes on in the same tick, after those. Between steps a script sleeps in the agenda until its
wait is due, or listens for the end of a job, a timer or a script, or both.

As for tasks, `enter` files a script from its fields alone, for starting, loading and undoing.
"""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterable, Iterator
from operator import length_hint
from typing import TYPE_CHECKING, Any

from evenframe._tasks import coroutines
from evenframe._tasks.dispatch import describe
from evenframe._tasks.owners import SERIAL, Waitable, current
from evenframe._tasks.periods import MOST_IN_A_TICK
from evenframe._tasks.script import Script
from evenframe._tasks.script_agenda import ScriptAgenda
from evenframe._tasks.waits import NEXT_TICK, ON_TIME, Delay, Ending, First, Several, Until, Wait

if TYPE_CHECKING:
    from evenframe._tasks.table import TaskTable
    from evenframe._tasks.waits import Signal

_LOOK_NEXT_TICK = Until(bool)  # is never over, but has the script looked at on the next tick
_NOTHING: Any = object()


class ScriptTable:
    """While there is a journal, each change first notes there how it can be undone."""

    def __init__(self, table: TaskTable) -> None:
        self._table, self._hooks = table, table.hooks
        self.live: dict[Script[Any], None] = {}
        self.agenda = ScriptAgenda()
        # Whether any script needs a look in a tick in which none is due. It may be set in vain.
        self.alert = False
        self._listening: dict[Script[Any], None] = {}  # those that await the end of something
        self._woken: dict[Script[Any], None] = {}  # and for which that has come
        self._rolled_back: dict[Script[Any], None] = {}  # whose coroutine is still a checkpoint
        self._due: list[Script[Any]] = []
        self._cursor: Iterator[Script[Any]] = iter(())  # over those that are being run

    def __del__(self) -> None:
        # A fork's scripts are younger than their coroutines, so their own `__del__` comes too late.
        if getattr(getattr(self, "_table", None), "scripts", None) is self:  # and not replaced
            for script in self.live:
                script.__del__()

    # A tick

    def begin(self, number: int, time: int) -> bool:
        """Take out the scripts that are due in the tick that comes. Return whether to `run`."""
        self.thaw()  # not sooner, since the game has only now loaded what they loop over
        self._due = self.agenda.pop_due(number, time)
        if self._hooks.journal is not None:
            for script in self._due:
                self._note(script)
        self.alert = bool(self._listening or self._woken)
        return bool(self._due) or self.alert

    def run(self) -> None:
        """Run what is left of this tick's scripts. After Ctrl-C it goes on where it stopped."""
        hooks, outer, now_ns = self._hooks, current.script, self._table.dispatch.now_ns
        if not (self._due or self._woken or length_hint(self._cursor)):
            return
        start_ns = now_ns() if hooks.observers else None
        timing = [observer for observer in hooks.observers if observer.times_tasks]
        try:
            for _ in range(MOST_IN_A_TICK):  # rounds: each runs those that the one before woke
                if timing or hooks.journal is not None:
                    self._run_with_care(timing)
                else:
                    self._run_quickly()
                if not (self._due or self._woken):
                    break
                due = list(dict.fromkeys(self._due) | self._woken) if self._woken else self._due
                due.sort(key=SERIAL)
                self._cursor, self._due, self._woken = iter(due), [], {}
        finally:
            current.script = outer
        if start_ns is not None:
            label = "before" if self._table.unit == "tick" else "frame"
            hooks.span("tasks", label, start_ns, now_ns())

    def _run_with_care(self, observers: list[Any]) -> None:
        now_ns = self._table.dispatch.now_ns
        for script in self._cursor:
            start_ns = now_ns() if observers else 0
            self._advance(script)
            for observer in observers:
                observer.span("task", script, start_ns, now_ns())

    def _run_quickly(self) -> None:
        """The hot loop: what `_advance` comes to for a script that goes from delay to delay.

        A `_quick` script is due, is in no slot, and is not slowed or paused.
        """
        number, time, here = self._table.number, self._table.time, current
        by_tick, by_time = self.agenda.by_tick, self.agenda.by_time
        key: Any
        for script in self._cursor:
            if not script._quick:
                self._advance(script)
                continue
            here.script, script._frozen = script, None
            try:
                wait = script._coroutine.send(None)
            except BaseException as error:
                self._finish(script, error)
                continue
            if type(wait) is Delay and script._quick:
                if wait.whole_ticks:
                    script._tick_key = key = number + wait.whole_ticks
                    script._wait, script._mark = wait, key - script._tick_lag
                    if key in by_tick:
                        by_tick[key][script] = None
                    else:
                        by_tick[key] = {script: None}
                    continue
                if wait.timed:
                    last: Any = script._wait
                    mark = (script._mark if last.timed else time - script._time_lag) + wait.length
                    if (key := mark + script._time_lag) > time:
                        script._wait, script._mark = wait, mark
                        if (slot := by_time.get(key)) is None:
                            self.agenda.file_at_time(script, key)
                        else:
                            script._time_key, slot[script] = key, None
                        continue
            self._advance(script, wait)

    def _advance(self, script: Script[Any], yielded: Any = _NOTHING) -> None:
        """Run a script for as long as its waits are over. The hot loop may have begun that."""
        if script._cancelled:
            return
        self._note(script)
        self._unfile(script)
        script._woken, current.script = False, script
        overshoot = ON_TIME
        if yielded is not _NOTHING and (over := script._wait.poll(script, script._mark)[1]):
            overshoot = over[1]
        try:
            for steps in range(MOST_IN_A_TICK + 2):
                value = error = None
                if not script._live:  # it has cancelled itself
                    break
                try:
                    if yielded is not _NOTHING:
                        wait = self._as_wait(script, yielded)
                        self._set_wait(script, wait, wait.begin(script, overshoot))
                    if steps >= MOST_IN_A_TICK:  # it never really waits, and must not hang the game
                        wait = First((script._wait, _LOOK_NEXT_TICK))
                        self._set_wait(script, wait, (script._mark, None))
                        break
                    if (over := self._poll(script)) is None or not script._live:
                        break
                    value, overshoot = over
                except Exception as raised:  # of the wait, so it is raised at the `await`
                    error, overshoot = raised, ON_TIME
                try:
                    yielded = self._step(script, value, error)
                except BaseException as raised:
                    self._finish(script, raised)
                    return
        except BaseException:  # Ctrl-C, outside the script's own code
            if script._live:
                self.agenda.file_on_tick(script, self._table.number + 1)
            raise
        if script._live:
            self._unfile(script)  # it may have filed itself, by pausing its group
            self._file(script)
            script._quick = (
                type(script._wait) is Delay
                and type(script._mark) is int
                and script._running
                and script._scope._pace == 1
                and self._table.unit == "tick"
            )
        else:
            self._close(script)

    def _poll(self, script: Script[Any]) -> Any:
        """Return the result and the overshoot of a script's wait, or `None` if it goes on."""
        before = script._mark
        mark, over = script._wait.poll(script, before)
        if over is None and mark is not before and script._live:  # some part of it is over
            self._move_on(script, script._wait, mark)
        return over

    def _step(self, script: Script[Any], value: Any, error: Exception | None) -> Any:
        """End the wait, and run the script's code to its next one."""
        if script in self._listening:
            self._move_on(script, NEXT_TICK, 0, taken=error)
            if not script._live:  # by the `finally` of what that has cancelled
                return None
        self._before_its_code(script)
        coroutine = script._coroutine
        return coroutine.send(value) if error is None else coroutine.throw(error)

    def _as_wait(self, script: Script[Any], yielded: object) -> Wait:
        if self._hooks.journal is not None:  # this raises if it cannot be brought back here
            self._hooks.journal.freezer.frame_of(script)
        if isinstance(yielded, Wait):
            return yielded
        if isinstance(yielded, Waitable):
            return Ending(yielded)
        raise coroutines.foreign_wait(yielded)

    def _report(self, script: Script[Any], error: Exception, before: str = "") -> None:
        who = describe("script", script._name, script._scope)
        self._table.dispatch.failures.add(error, before + who)

    # What a script listens for

    def _move_on(
        self, script: Script[Any], wait: Wait, mark: Any, taken: Exception | None = None
    ) -> None:
        """Set a script's wait, and cancel what a `first` or an `all` no longer waits for."""
        before = script._wait.awaited(script._mark) if isinstance(script._wait, Several) else ()
        self._set_wait(script, wait, mark, taken)
        still = set(wait.awaited(mark))
        for target in before:
            if target._live and target not in still:
                target.cancel()

    def _set_wait(
        self, script: Script[Any], wait: Wait, mark: Any, taken: Exception | None = None
    ) -> None:
        """`taken` is the error that the script is about to get, if any."""
        left = self._stop_listening(script)
        script._wait, script._mark = wait, mark
        if script._live:
            self._listen(script)
        for target in left:  # an error that was kept for this script must not be lost with it
            if not target._live and not target._waiters:
                error = target._error
                if error is not None and error is not taken:
                    what = Ending(target).describe(script, None)
                    self._report(script, error, f"{what}, which was awaited by ")

    def _listen(self, script: Script[Any]) -> None:
        for target in script._wait.awaited(script._mark):
            self._listening[script], self.alert = None, True
            target._add_waiter(script._wake)

    def _stop_listening(self, script: Script[Any]) -> list[Any]:
        if script not in self._listening:
            return []
        del self._listening[script]
        targets = script._wait.awaited(script._mark)
        for target in targets:
            target._remove_waiter(script._wake)
        return targets

    def wake(self, script: Script[Any], signal: Signal[Any] | None, value: Any) -> None:
        """Something that a script awaits has ended, or a signal has been emitted with a value."""
        if not script._live:
            return
        self._note(script)
        if signal is not None:
            self._set_wait(script, script._wait, script._wait.hear(script._mark, signal, value))
        if not script._woken:
            script._woken = True
            if script._running:
                self._woken[script], self.alert = None, True

    # Where a script sleeps

    def _file(self, script: Script[Any]) -> None:
        scope, table, wait, mark = script._scope, self._table, script._wait, script._mark
        script._running = scope._running and not script._paused
        if not script._running:
            return
        if script._woken:
            self._woken[script], self.alert = None, True
        now = script._now()
        script._tick_lag, script._time_lag = table.number - script._ticks(), table.time - now
        tick = time = 0  # the earliest of each kind, or 0 for none
        for timed, due in wait.due(script, mark):
            if not timed or due <= now:
                key = max(table.number + 1, 0 if timed else math.ceil(due) + script._tick_lag)
                tick = min(key, tick or key)
            elif scope._pace:
                key = scope._root_time(int(due) + script._paused_time)
                time = min(key, time or key)
        if tick:
            self.agenda.file_on_tick(script, tick)
        if time:
            self.agenda.file_at_time(script, time)

    def _unfile(self, script: Script[Any]) -> None:
        script._quick = False
        self._woken.pop(script, None)
        self.agenda.unfile(script)

    def refile(self, script: Script[Any]) -> None:
        """File a script again, whose pause or pace has changed."""
        self._unfile(script)
        was_running = script._running
        self._file(script)
        if script._running != was_running:
            for dependent in script._owned():
                dependent._owner_changed()

    def enter(self, script: Script[Any]) -> None:
        """File a live script wherever its fields call for."""
        self.live[script] = script._scope._scripts[script] = None
        self._listen(script)
        self.refile(script)
        if script._parent is not None:
            script._parent._attach(script)

    def _leave(self, script: Script[Any]) -> None:
        del self.live[script], script._scope._scripts[script]
        self._unfile(script)
        self.disconnect(script)

    def disconnect(self, script: Script[Any]) -> None:
        """Make what a script awaits, and its parent, forget it. Those may outlive this table."""
        self._stop_listening(script)
        if script._parent is not None:
            script._parent._detach(script)

    # The life of a script

    def add(self, script: Script[Any]) -> None:
        """Take in a new script, which begins on the next tick, or in this one if it is a helper."""
        if (journal := self._hooks.journal) is not None:
            journal.freezer.check_resumable(script._coroutine, script._name)
            journal.note(self._undo, script, None)
            self._table.touch(script)
        script._wait, script._woken = NEXT_TICK, script._is_helper
        script._mark = script._ticks() + (not script._is_helper)
        self.enter(script)

    def set_paused(self, script: Script[Any], paused: bool) -> None:
        """Pause or resume a live script, and its helpers."""
        self._hooks.check_change()
        self._note(script)
        sign, scope = -1 if paused else 1, script._scope
        script._paused = paused
        script._paused_time += sign * (scope._now() + scope._blocked_grains())
        script._paused_ticks += sign * scope._ticks()
        self.refile(script)
        for helper in script._owned():
            if isinstance(helper, Script) and helper._is_helper and helper._paused != paused:
                self.set_paused(helper, paused)

    def cancel(self, scripts: Iterable[Script[Any]]) -> None:
        """End scripts and all that they started, at once. Then close them, the newest first."""
        ended, queue = [], deque(sorted(scripts, key=SERIAL))
        while queue:
            script = queue.popleft()
            if script._live:
                self._end(script, "cancelled")
                ended.append(script)
                queue += [inner for inner in script._owned() if inner in self.live]
        for script in sorted(ended, key=SERIAL, reverse=True):
            self._cancel_dependents(script)
            # One that has cancelled itself goes on to its next `await`, and is closed there.
            if not coroutines.is_running(script._coroutine) and script is not current.script:
                self._close(script)

    def _end(self, script: Script[Any], state: Any) -> None:
        self._note(script)
        script._state = state
        self._set_wait(script, NEXT_TICK, 0)
        self._leave(script)
        script._wake_waiters()

    def _finish(self, script: Script[Any], raised: BaseException) -> None:
        """A script's code has returned, has raised, or was struck by Ctrl-C."""
        state, result, error = "cancelled", None, None
        if isinstance(raised, StopIteration):
            state, result = "done", raised.value
        elif isinstance(raised, Exception):
            state, error = "failed", coroutines.explained(raised)
        heard = script._live and script._waiters  # then its error is for the waiters
        if script._live:
            self._end(script, state)
            script._result, script._error = result, error
        self._release(script)
        if error is not None and not heard:
            self._report(script, error)
        if not isinstance(raised, Exception):
            raise raised

    def _close(self, script: Script[Any]) -> None:
        """Run the `finally` of a script that was cancelled."""
        if script._cancelled:
            return
        self._before_its_code(script)
        outer, current.script = current.script, script
        try:
            coroutines.close(script._coroutine)
        except Exception as error:
            self._report(script, error, "cancelled ")
        finally:
            current.script = outer
            self._release(script)

    def _release(self, script: Script[Any]) -> None:
        """No more of a script's code will run, so it can start nothing more."""
        self._note(script)
        script._cancelled, script._coroutine, script._parent = True, None, None
        self._cancel_dependents(script)

    def _cancel_dependents(self, script: Script[Any]) -> None:
        if script._dependents:
            for dependent in reversed(script._owned()):
                dependent.cancel()

    # Undoing. The fields are put back as a task's are, and the coroutine from a checkpoint.

    def _note(self, script: Script[Any]) -> None:
        if self._hooks.journal is not None:
            self._hooks.journal.note(self._undo, script, script._remember())
            self._table.touch(script)

    def _undo(self, script: Script[Any], remembered: tuple[Any, ...] | None) -> None:
        """Go back to a noted state, or with `None` to before the script was started."""
        self._table.touch(script)
        if script._live:
            self._leave(script)
        if remembered is None:
            self._undo_step(script, None)
            script._state, script._cancelled = "cancelled", True
        else:
            script._recall(remembered)
        if script._live:
            self.enter(script)

    def _before_its_code(self, script: Script[Any]) -> None:
        if script in self._rolled_back:
            self._thaw(script)
        if (journal := self._hooks.journal) is not None:
            journal.note(self._undo_step, script, journal.freezer.checkpoint(script))
        script._frozen = None

    def _undo_step(self, script: Script[Any], checkpoint: coroutines.Thawable | None) -> None:
        assert self._hooks.journal is not None
        if script in self._rolled_back:
            del self._rolled_back[script]
        elif script._coroutine is not None:
            self._hooks.journal.freezer.abandon(script._coroutine)
        script._coroutine, script._frozen = checkpoint, None
        if checkpoint is not None:
            checkpoint.refill()
            self._rolled_back[script], self.alert = None, True

    def thaw(self) -> None:
        """Give each script that was rolled back a real coroutine again."""
        while self._rolled_back:
            self._thaw(next(iter(self._rolled_back)))

    def _thaw(self, script: Script[Any]) -> None:
        del self._rolled_back[script]
        script._coroutine = script._coroutine.thaw()
