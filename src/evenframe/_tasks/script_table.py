"""`ScriptTable`: where one schedule's scripts sleep, their steps, and every change of their life.

They run after the tasks of the stage "before", the oldest first. One whose wait another script
ends goes on in the same tick, after those.
"""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from heapq import heappop, heappush
from operator import length_hint
from typing import Any

from evenframe._state.failures import Failures
from evenframe._tasks import coroutines
from evenframe._tasks.dispatch import describe
from evenframe._tasks.owners import SERIAL, current
from evenframe._tasks.periods import MOST_IN_A_TICK
from evenframe._tasks.records import ScriptRecord, Ticking
from evenframe._tasks.waits import NEXT_TICK, ON_TIME, Delay, Ending, First, Until, Wait

_LOOK = Until(bool)  # never over, but has the script looked at on the next tick
_Slots = dict[int, dict[ScriptRecord, None]]


class ScriptTable:
    """A change notes its undo in the journal."""

    def __init__(self, clock: Ticking, failures: Failures, now_ns: Callable[[], int]) -> None:
        self._clock, self._hooks, self._failures = clock, clock.hooks, failures
        self._now_ns = now_ns
        self.live: dict[ScriptRecord, None] = {}
        self.by_tick: _Slots = {}
        self.by_time: _Slots = {}
        self.times: list[int] = []  # a heap of the keys of `by_time`, stale ones among them
        self.next_time: float = math.inf  # at most the first of those
        # Whether any script needs a look in a tick in which none is due. It may be set in vain.
        self.alert = False
        self._listening: dict[ScriptRecord, None] = {}  # those that await the end of something
        self._woken: dict[ScriptRecord, None] = {}  # and for which that has come
        self._frozen: dict[ScriptRecord, None] = {}  # rolled back, and not yet thawed
        self._due: list[ScriptRecord] = []
        self._cursor: Iterator[ScriptRecord] = iter(())

    def __del__(self) -> None:
        # A fork's scripts are younger than their coroutines, so their own `__del__` comes too late.
        if getattr(getattr(self, "_clock", None), "scripts", None) is self:  # and not replaced
            for script in self.live:
                coroutines.close_if_not_begun(script._coroutine)

    # A tick

    def begin(self, number: int, time: int) -> bool:
        """Take out the scripts that are due in the tick that comes. Return whether to `run`."""
        while self._frozen:  # not sooner, since the game has only now loaded what they loop over
            self._thaw(next(iter(self._frozen)))
        due, times = list(self.by_tick.pop(number, ())), self.times
        if self.next_time <= time:
            on_tick = len(due)
            while times and times[0] <= time:
                due += self.by_time.pop(heappop(times), ())
            self.next_time = times[0] if times else math.inf
            if on_tick:
                due = list(dict.fromkeys(due))
        if self._hooks.journal is not None:
            for script in due:
                self._note(script)
        self._due, self.alert = due, bool(self._listening or self._woken)
        return bool(due) or self.alert

    def run(self) -> None:
        """Run what is left of this tick's scripts. After Ctrl-C it goes on where it stopped."""
        hooks, outer = self._hooks, current.script
        if not (self._due or self._woken or length_hint(self._cursor)):
            return
        start_ns = self._now_ns() if hooks.observers else None
        timing = [observer for observer in hooks.observers if observer.times_tasks]
        try:
            for _ in range(MOST_IN_A_TICK):
                if timing or hooks.journal is not None:
                    self._run_slowly(timing)
                else:
                    self._run_quickly()
                if not (self._due or self._woken):
                    break
                due = self._due
                if self._woken:
                    due = list({**dict.fromkeys(due), **self._woken})
                due.sort(key=SERIAL)
                self._cursor, self._due, self._woken = iter(due), [], {}
        finally:
            current.script = outer
        if start_ns is not None:
            label = "before" if self._clock.unit == "tick" else "frame"
            hooks.span("tasks", label, start_ns, self._now_ns())

    def _run_slowly(self, observers: list[Any]) -> None:
        for script in self._cursor:
            start_ns = self._now_ns() if observers else 0
            self._look(script)
            for observer in observers:
                observer.span("task", script, start_ns, self._now_ns())

    def _run_quickly(self) -> None:
        """The hot loop. A `_quick` script is due, is in no slot, and is not slowed or paused."""
        number, time, by_tick, here = self._clock.number, self._clock.time, self.by_tick, current
        by_time = self.by_time
        for script in self._cursor:
            if not script._quick:
                self._look(script)
                continue
            here.script = script
            try:
                wait = script._coroutine.send(None)
            except BaseException as error:
                self._finish(script, error)
                continue
            last = script._wait
            if type(wait) is Delay and script._quick:
                if wait.whole_ticks:
                    key: Any = number + wait.whole_ticks
                    script._tick_key = key
                    script._wait, script._mark = wait, key - script._tick_lag
                    if key in by_tick:
                        by_tick[key][script] = None
                    else:
                        by_tick[key] = {script: None}
                    continue
                if wait.timed:
                    mark = (script._mark if last.timed else time - script._time_lag) + wait.length
                    if (key := mark + script._time_lag) > time:
                        script._wait, script._mark = wait, mark
                        if (slot := by_time.get(key)) is None:
                            self._file_at_time(script, key)
                        else:
                            script._time_key, slot[script] = key, None
                        continue
            self._look(script, wait)

    def _look(self, script: ScriptRecord, yielded: Any = ...) -> None:
        """Run a script for as long as its waits are over. It may just have yielded something."""
        if script._cancelled:
            return
        self._note(script)
        self._unfile(script)
        script._woken, current.script = False, script
        overshoot = ON_TIME
        if yielded is not ...:  # after a delay
            overshoot = (script._wait.check(script, script._mark) or (None, ON_TIME))[1]
        try:
            for steps in range(MOST_IN_A_TICK + 2):
                value = error = None
                if script._state != "waiting":  # it has cancelled itself
                    break
                try:
                    if yielded is not ...:
                        wait = self._as_wait(script, yielded)
                        self._set_wait(script, wait, wait.begin(script, overshoot))
                    if steps >= MOST_IN_A_TICK:  # it never really waits, and must not hang the game
                        self._set_wait(script, First((script._wait, _LOOK)), (script._mark, None))
                        break
                    over = script._wait.check(script, script._mark)
                    if over is None or script._state != "waiting":
                        break
                    value, overshoot = over
                except Exception as raised:
                    error, overshoot = raised, ON_TIME
                try:
                    yielded = self._step(script, value, error)
                except BaseException as raised:
                    self._finish(script, raised)
                    return
        except BaseException:  # Ctrl-C, outside the script's own code
            if script._state == "waiting":
                self._file_on_tick(script, self._clock.number + 1)
            raise
        if script._state != "waiting":
            self._close(script)
            return
        self._unfile(script)
        self._file(script)
        script._quick = (
            type(script._wait) is Delay
            and type(script._mark) is int
            and script._running
            and script._scope._pace == 1
            and self._clock.unit == "tick"
        )

    def _step(self, script: ScriptRecord, value: Any, error: Exception | None) -> Any:
        """End the wait, and run the script to its next one."""
        wait = script._wait
        if targets := wait.awaited():
            self._set_wait(script, NEXT_TICK, 0, taken=error)
            if isinstance(wait, First):
                for loser in targets:
                    if loser._live:
                        loser.cancel()
            if script._state != "waiting":  # by a loser's `finally`
                return None
        self._note_coroutine(script)
        coroutine = script._coroutine
        return coroutine.send(value) if error is None else coroutine.throw(error)

    def _as_wait(self, script: ScriptRecord, yielded: object) -> Wait:
        if self._hooks.journal is not None:
            self._hooks.journal.freezer.freeze(script._coroutine)
        if isinstance(yielded, Wait):
            return yielded
        if hasattr(yielded, "_add_waiter"):
            return Ending(yielded)
        raise coroutines.foreign_wait(yielded)

    def _set_wait(
        self, script: ScriptRecord, wait: Wait, mark: Any, taken: Exception | None = None
    ) -> None:
        left = script._wait.awaited() if script in self._listening else ()
        self._listen(script, False)
        script._wait, script._mark = wait, mark
        self._listen(script, script._state == "waiting")
        for target in left:  # an error that was kept for this script must not be lost with it
            if not target._live and not target._waiters:
                error = target._error
                if error is not None and error is not taken:
                    what = Ending(target).describe(script, None)
                    self._report(script, error, f"{what}, which was awaited by ")

    def _report(self, script: ScriptRecord, error: Exception, before: str = "") -> None:
        who = describe("script", script._label())
        self._failures.add(error, f"{before}{who} on {self._clock.unit} {self._clock.number}")

    # Where a script sleeps

    def _listen(self, script: ScriptRecord, on: bool) -> None:
        if not on and script in self._listening:
            del self._listening[script]
            for target in script._wait.awaited():
                target._remove_waiter(script._wake)
        elif on:
            for target in script._wait.awaited():
                self._listening[script], self.alert = None, True
                target._add_waiter(script._wake)

    def _file(self, script: ScriptRecord) -> None:
        scope, clock = script._scope, self._clock
        script._running = scope._running and not script._paused
        if not script._running:
            return
        if script._woken:
            self._woken[script], self.alert = None, True
        script._tick_lag = clock.number - script._ticks()
        script._time_lag = clock.time - script._now()
        tick = time = None
        for timed, due in script._wait.due(script, script._mark):
            if not timed or due <= script._now():
                key = max(clock.number + 1, 0 if timed else math.ceil(due) + script._tick_lag)
                tick = min(key, tick or key)
            elif scope._pace:
                key = scope._root_time(int(due) + script._paused_time)
                time = min(key, time or key)
        if tick:
            self._file_on_tick(script, tick)
        if time:
            self._file_at_time(script, time)

    def _file_on_tick(self, script: ScriptRecord, key: int) -> None:
        script._tick_key = key
        self.by_tick.setdefault(key, {})[script] = None

    def _file_at_time(self, script: ScriptRecord, key: int) -> None:
        script._time_key = key
        slot = self.by_time.get(key)
        if slot is not None:
            slot[script] = None
            return
        self.by_time[key] = {script: None}
        heappush(self.times, key)
        self.next_time = self.times[0]

    def _unfile(self, script: ScriptRecord) -> None:
        script._quick = False
        self._woken.pop(script, None)
        for slots, key in ((self.by_tick, script._tick_key), (self.by_time, script._time_key)):
            if (slot := slots.get(key)) is not None:
                slot.pop(script, None)
                if not slot:
                    del slots[key]
        if len(self.times) > 2 * len(self.by_time) + 64:
            self.times = sorted(self.by_time)

    def refile(self, script: ScriptRecord) -> None:
        """File a script again, whose pause or pace has changed."""
        was_running = script._running
        self._unfile(script)
        self._file(script)
        if script._running != was_running:
            for dependent in script._owned():
                dependent._owner_changed()

    def index(self, script: ScriptRecord, change: int) -> None:
        """Enter a script wherever a live one is known with 1, or take it out with -1."""
        scope, parent = script._scope, script._parent
        self._listen(script, change > 0)
        if change > 0:
            if scope._scripts is None:
                scope._scripts = {}
            self.live[script] = scope._scripts[script] = None
            self.refile(script)
            if parent is not None:
                parent._attach(script)
        else:
            assert scope._scripts is not None
            del self.live[script], scope._scripts[script]
            self._unfile(script)
            if parent is not None:
                parent._detach(script)

    # The life of a script

    def add(self, script: ScriptRecord) -> None:
        """Take in a new script, which begins on the next tick, or in this one if it is a helper."""
        if self._hooks.journal is not None:
            self._hooks.journal.note(self._restore, script, None)
        script._wait, script._woken = NEXT_TICK, script._is_helper
        script._mark = script._ticks() + (not script._is_helper)
        self.index(script, 1)

    def wake(self, script: ScriptRecord) -> None:
        """Something that a script awaits has ended."""
        if script._state == "waiting" and not script._woken:
            self._note(script)
            script._woken = True
            if script._running:
                self._woken[script], self.alert = None, True

    def set_paused(self, script: ScriptRecord, paused: bool) -> None:
        """Pause or resume a live script, and the helpers that `first` runs for it."""
        self._hooks.check_change()
        self._note(script)
        sign, scope = -1 if paused else 1, script._scope
        script._paused = paused
        script._paused_time += sign * (scope._now() + scope._held_up())
        script._paused_ticks += sign * scope._ticks()
        self.refile(script)
        for helper in script._owned():
            if isinstance(helper, ScriptRecord) and helper._is_helper and helper._paused != paused:
                self.set_paused(helper, paused)

    def cancel(self, scripts: Iterable[ScriptRecord]) -> None:
        """End scripts and all that they started, at once. Then close them, the newest first."""
        ended, queue = [], deque(sorted(scripts, key=SERIAL))
        while queue:
            script = queue.popleft()
            if script._state == "waiting":
                self._end(script, "cancelled")
                ended.append(script)
                queue += [inner for inner in script._owned() if inner in self.live]
        for script in sorted(ended, key=SERIAL, reverse=True):
            self._cancel_dependents(script)
            if not coroutines.is_running(script._coroutine) and script is not current.script:
                self._close(script)

    def _end(self, script: ScriptRecord, state: Any) -> None:
        self._note(script)
        script._state = state
        self._set_wait(script, NEXT_TICK, 0)
        self.index(script, -1)
        for wake in script._waiters:
            wake()

    def _finish(self, script: ScriptRecord, raised: BaseException) -> None:
        """A script's code has returned or raised."""
        returned = isinstance(raised, StopIteration)
        failed = isinstance(raised, Exception) and not returned
        error = coroutines.explained(raised) if failed else None  # type: ignore[arg-type]
        heard = script._waiters and script._state == "waiting"
        if script._state == "waiting":
            self._end(script, "done" if returned else "failed" if failed else "cancelled")
            script._error = error
            script._result = raised.value if isinstance(raised, StopIteration) else None
        self._release(script)
        if error is not None and not heard:
            self._report(script, error)
        if not isinstance(raised, Exception):
            raise raised

    def _close(self, script: ScriptRecord) -> None:
        """Run the `finally` of a script that was cancelled."""
        if script._cancelled:
            return
        self._note_coroutine(script)
        outer, current.script = current.script, script
        try:
            coroutines.close(script._coroutine)
        except Exception as error:
            self._report(script, error, "cancelled ")
        finally:
            current.script = outer
            self._release(script)

    def _release(self, script: ScriptRecord) -> None:
        """No more of a script's code will run, so it can start nothing more."""
        self._note(script)
        script._cancelled, script._coroutine, script._parent = True, None, None
        self._cancel_dependents(script)

    def _cancel_dependents(self, script: ScriptRecord) -> None:
        if script._dependents:
            for dependent in reversed(script._owned()):
                dependent.cancel()

    # Undoing

    def check_resumable(self, freezer: Any) -> None:
        """Raise if a script is live that could not be rolled back."""
        for script in self.live:
            freezer.check_resumable(script._coroutine, script._name)

    def _note(self, script: ScriptRecord) -> None:
        if self._hooks.journal is not None:
            state = [getattr(script, field) for field in script._UNDONE]
            self._hooks.journal.note(self._restore, script, state)

    def _restore(self, script: ScriptRecord, state: list[Any] | None) -> None:
        """Go back to a noted state, or with `None` to before the script was started."""
        if script._state == "waiting":
            self.index(script, -1)
        if state is None:
            self._rewind(script, None)
            script._state, script._cancelled = "cancelled", True
            return
        for field, value in zip(script._UNDONE, state, strict=True):
            setattr(script, field, value)
        if script._state == "waiting":
            self.index(script, 1)

    def _note_coroutine(self, script: ScriptRecord) -> None:
        if script in self._frozen:
            self._thaw(script)
        if (journal := self._hooks.journal) is not None:
            journal.note(self._rewind, script, journal.freezer.Checkpoint(script._coroutine))

    def _rewind(self, script: ScriptRecord, kept: Any) -> None:
        if self._frozen.pop(script, script) is script and script._coroutine is not None:
            assert self._hooks.journal is not None
            self._hooks.journal.freezer.abandon(script._coroutine)
        script._coroutine = kept
        if kept is not None:
            kept.refill()
            self._frozen[script], self.alert = None, True

    def _thaw(self, script: ScriptRecord) -> None:
        del self._frozen[script]
        script._coroutine = script._coroutine.thaw()
