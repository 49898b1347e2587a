"""The event queue. The game's is kept here, and only what arrives from SDL's is noted.

So an event that the game posts to itself may carry any object, and is not in the recording.
"""

import re
from collections import deque
from collections.abc import Callable
from typing import Any

from evenframe._tools.run.frames import Frames
from evenframe._tools.run.outside.display import GameDisplay
from evenframe._tools.run.patching import Function, real_pygame, replace
from evenframe._tools.run.tape import PlayingTape, Tape, is_plain

_MOST_EVENTS = 65_535  # as in SDL
_SIGNALS_EVERY_MS = 100  # pygame itself would wait on through Ctrl-C
# The numbers of SDL's own events are fixed. Those from here on differ between pygames.
_FIRST_OF_PYGAME, _FIRST_OF_GAME = 0x8000, 0x10000
_OF_PYGAME = re.compile(r"WINDOW[A-Z]+|ACTIVEEVENT|VIDEO(RESIZE|EXPOSE)|MIDI(IN|OUT)")
Noted = tuple[int | str, dict[str, Any]]


class EventQueue:
    """Stands in for the functions of `pygame.event` that read and post, and for `set_timer`."""

    def __init__(
        self, pygame: Any, tape: Tape, frames: Frames, warn: Callable[[str], None]
    ) -> None:
        self._tape, self._frames = tape, frames
        self._display, self._warn = GameDisplay(pygame, tape), warn
        self._waiting: deque[Any] = deque()
        self._types = {n: v for n, v in vars(pygame.constants).items() if _OF_PYGAME.fullmatch(n)}
        self._names = {v: n for n, v in self._types.items() if v >= _FIRST_OF_PYGAME}
        self._timers: dict[int, dict[str, Any]] = {}  # the attributes of each one's event
        replace(pygame.event, "get poll wait peek clear pump post", self._serve)
        replace(pygame.event, "set_blocked", self._set_blocked)
        replace(pygame.time, "set_timer", self._set_timer)
        replace(pygame, "quit", self._quit)
        replace(pygame.display, "quit", self._quit)

    def _serve(self, real: Function, *args: Any, **options: Any) -> Any:
        """The game's own thread gets the method of the same name, and other threads SDL's queue."""
        function = getattr(self, f"_{real.__name__}") if self._tape.serves_caller() else real
        return function(*args, **options)

    # From SDL's queue to the game's

    def _fetch(self, take: Callable[[], list[Any]]) -> None:
        taken: list[Any] = []

        def read() -> list[Noted]:
            taken.extend(take())
            return [self._describe(event) for event in taken]

        noted = self._tape.news("event", read)
        self._waiting.extend(map(self._rebuild, noted) if self._tape.playing else taken)
        while len(self._waiting) > _MOST_EVENTS:
            self._waiting.pop()
        self._display.follow_size()

    def _look(self, pump: object = True) -> None:
        self._frames.listen()
        self._fetch(lambda: real_pygame.event.get(pump=bool(pump)))

    def _describe(self, event: Any) -> Noted:
        values, windows = {}, self._display.windows
        for name, value in event.dict.items():
            if name == "window" and value is not None:
                values[name] = windows.index(value) if value in windows else None
            elif is_plain(value):
                values[name] = value
            elif event.type not in self._timers:
                self._warn(f"gets an event from outside whose {name!r} cannot be stored")
        if (own := event.type - real_pygame.USEREVENT) >= 0:
            return _FIRST_OF_GAME + own, values
        return self._names.get(event.type, event.type), values

    def _rebuild(self, noted: Noted) -> Any:
        kind, values = noted
        if isinstance(kind, str):
            kind = self._types.get(kind, 0)
        elif kind >= _FIRST_OF_GAME:
            kind += real_pygame.USEREVENT - _FIRST_OF_GAME
        if type(values.get("window")) is int:
            window = values["window"] = dict(enumerate(self._display.windows)).get(values["window"])
            if window is not None and kind == real_pygame.WINDOWSIZECHANGED:
                window.size = values["x"], values["y"]
        timer = self._timers.get(kind, {})
        if all(name in timer for name in values):
            values = {name: values.get(name, value) for name, value in timer.items()}
        return real_pygame.event.Event(kind, values)

    # What the game calls

    def _get(self, eventtype: Any = None, pump: object = True, exclude: Any = None) -> list[Any]:
        if eventtype is not None and exclude is not None:
            raise real_pygame.error("Invalid combination of excluded and included event type")
        self._look(pump)
        events = list(self._waiting)
        self._waiting.clear()
        if eventtype is None and exclude is None:
            return events
        kinds = _kinds(exclude if eventtype is None else eventtype)
        named = [event for kind in kinds for event in events if event.type == kind]
        others = [event for event in events if event.type not in kinds]
        self._waiting.extend(named if eventtype is None else others)
        return others if eventtype is None else named

    def _next(self) -> Any:
        return self._waiting.popleft() if self._waiting else real_pygame.event.Event(0)

    def _poll(self) -> Any:
        self._look()
        return self._next()

    def _wait(self, timeout: int = 0) -> Any:
        def block() -> list[Any]:
            first = real_pygame.event.wait(timeout or _SIGNALS_EVERY_MS)
            while not first.type and not timeout:
                first = real_pygame.event.wait(_SIGNALS_EVERY_MS)
            return [first] if first.type else []

        self._look()
        if not self._waiting:
            self._frames.rest(lambda: self._fetch(block), for_player=True)
        if not self._waiting and not timeout and isinstance(self._tape, PlayingTape):
            self._tape.stuck("event")
        return self._next()

    def _peek(self, eventtype: Any = None, pump: object = True) -> Any:
        self._look(pump)
        if eventtype is not None:
            kinds = _kinds(eventtype)
            return any(event.type in kinds for event in self._waiting)
        if getattr(real_pygame, "IS_CE", False) and tuple(real_pygame.vernum) >= (2, 5, 3):
            return bool(self._waiting)
        return self._waiting[0] if self._waiting else real_pygame.event.Event(0)

    def _clear(self, eventtype: Any = None, pump: object = True) -> None:
        self._get(eventtype, pump)

    def _pump(self) -> None:
        self._frames.listen()
        real_pygame.event.pump()
        self._display.follow_size()

    def _post(self, event: Any) -> bool:
        if not isinstance(event, real_pygame.event.EventType):
            raise TypeError(f"argument must be an Event, not {type(event).__name__}")
        if real_pygame.event.get_blocked(event.type):
            return False
        self._fetch(lambda: real_pygame.event.get(pump=False))  # what is there already comes first
        if len(self._waiting) >= _MOST_EVENTS:
            raise real_pygame.error(f"Event queue is full ({_MOST_EVENTS} events)")
        self._waiting.append(real_pygame.event.Event(event.type, event.dict))
        return True

    def _set_blocked(self, real: Function, *args: Any, **options: Any) -> None:
        real(*args, **options)
        blocked = real_pygame.event.get_blocked
        self._waiting = deque(event for event in self._waiting if not blocked(event.type))

    def _set_timer(self, real: Function, event: Any, millis: int, *args: Any, **more: Any) -> None:
        # In a replay its events are in the recording. The call still checks its arguments.
        real(event, millis * 0 if self._tape.playing else millis, *args, **more)
        if millis and isinstance(event, real_pygame.event.EventType):
            self._timers[event.type] = event.dict
        elif millis:
            self._timers.pop(event, None)

    def _quit(self, real: Function) -> None:
        self._waiting.clear()
        real()


def _kinds(types: Any) -> list[int]:
    if isinstance(types, int):
        return [types]
    if not hasattr(types, "__getitem__"):
        raise TypeError("event type must be numeric or a sequence")
    return list(dict.fromkeys(types))
