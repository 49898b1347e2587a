"""Where scripts sleep: in a slot for the tick or the time at which each must be looked at again."""

from __future__ import annotations

import math
from heapq import heappop, heappush
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from evenframe._tasks.script import Script

    _Slots = dict[int, dict[Script[Any], None]]


class ScriptAgenda:
    """Keys are the schedule's own ticks and time. A script is in at most one slot of each kind."""

    def __init__(self) -> None:
        self.by_tick: _Slots = {}
        self.by_time: _Slots = {}
        self._times: list[int] = []  # a heap of the keys of `by_time`, stale ones among them
        self.next_time: float = math.inf  # at most the first of those

    def file_on_tick(self, script: Script[Any], tick: int) -> None:
        script._tick_key = tick
        self.by_tick.setdefault(tick, {})[script] = None

    def file_at_time(self, script: Script[Any], time: int) -> None:
        script._time_key = time
        if (slot := self.by_time.get(time)) is not None:
            slot[script] = None
        else:
            self.by_time[time] = {script: None}
            heappush(self._times, time)
            self.next_time = self._times[0]

    def unfile(self, script: Script[Any]) -> None:
        """Take a script out of its slots, if it is in any."""
        for slots, key in ((self.by_tick, script._tick_key), (self.by_time, script._time_key)):
            if (slot := slots.get(key)) is not None:
                slot.pop(script, None)
                if not slot:
                    del slots[key]
        if len(self._times) > 2 * len(self.by_time) + 64:
            self._times = sorted(self.by_time)

    def pop_due(self, tick: int, time: int) -> list[Script[Any]]:
        """Empty the slots that a tick reaches, and return their scripts, each once."""
        due, times = list(self.by_tick.pop(tick, ())), self._times
        if self.next_time > time:
            return due
        on_tick = len(due)
        while times and times[0] <= time:
            due += self.by_time.pop(heappop(times), ())
        self.next_time = times[0] if times else math.inf
        return list(dict.fromkeys(due)) if on_tick else due
