"""Keys, mouse and events as a tick sees them, which is the same live and in a replay."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakKeyDictionary

from evenframe import Frame, Loop, Tick
from evenframe import _checks as checks
from evenframe._codec.pygame_input import Keys, event_fields, held_keys
from evenframe._extras import needs_extra

with needs_extra("pygame"):
    import pygame

_HELD = "pygame held"  # begins the input that says what is held, and where the mouse is
_NOTHING_HELD = (_HELD, (), 0, (0, 0), (False, False, False))

_QUEUED = "evenframe_queued"  # marks a key's event that came through pygame's queue
_KEY_EVENTS = (pygame.KEYDOWN, pygame.KEYUP)
_DEVICE_EVENTS = range(pygame.KEYDOWN, 0x900)  # SDL numbers keys, mice, pads and touches so


@dataclass
class _Local:
    """What only this machine knows of a loop's controls. So it is no part of a saved world."""

    sent: tuple[Any, ...] = _NOTHING_HELD  # what was last pushed as held,
    sent_on: int = -1  # and after which tick
    asked: set[str] = field(default_factory=set)  # what the game has read of any player


_local: WeakKeyDictionary[Loop, _Local] = WeakKeyDictionary()


class Controls:
    """Carries keys, mouse and events through `loop.inputs`, and reads as pygame does in a tick.

    Keep it in your world, so that it is saved and rolled back.

    >>> screen = pygame.display.set_mode((320, 240))
    >>> loop = Loop()
    >>> controls = Controls(loop)
    >>> jump = pygame.event.Event(pygame.KEYDOWN, key=pygame.K_SPACE)
    >>> for tick in controls.ticks(loop.advance(seconds=2 / 60), [jump]):
    ...     print([event.key for event in controls.events], controls.keys[pygame.K_LEFT])
    [32] False
    [] False
    >>> pygame.quit()

    Args:
        loop: The loop whose inputs it uses.
        player: In a network game, whose controls these are. Make one for each player.
    """

    __slots__ = ("_events", "_held", "_loop", "_player", "_pushed", "_taken")

    def __init__(self, loop: Loop, *, player: int | None = None) -> None:
        if not isinstance(loop, Loop):
            raise TypeError(checks.complaint("loop", loop, "an evenframe.Loop"))
        self._loop = loop
        self._player = None if player is None else checks.whole("player", player)
        self._held: tuple[Any, ...] = _NOTHING_HELD
        self._pushed: tuple[int, ...] = ()  # the keys that a test or a bot holds
        self._events: list[tuple[int, dict[str, Any]]] = []  # plain data, which can be saved
        self._taken: Tick | None = None

    def ticks(self, frame: Frame, events: Iterable[pygame.event.Event]) -> Iterator[Tick]:
        """Use it in place of `frame.ticks()`, with `pygame.event.get()` as `events`.

        It pushes those events and what is held now, and calls `read` on each tick. In a recording
        or a network game, an event loses each attribute that cannot be stored, such as a widget.
        Peers get no events of the window or the system, such as a dropped file. They get other
        events, and moves of the mouse, once the game has read `events` or `mouse_pos`.
        """
        if not isinstance(frame, Frame):
            raise TypeError(checks.complaint("frame", frame, "a frame of the loop"))
        loop, hint = self._loop, "pass pygame.event.get()"
        if not isinstance(events, Iterable):
            raise TypeError(checks.complaint("events", events, "a list of events", hint))
        local, networked = _local.setdefault(loop, _Local()), loop.inputs._encode is not None
        # Before the first tick, it is not known what the game reads.
        everything = not networked or getattr(self, "_taken", None) is None
        for event in events:
            if not isinstance(event, pygame.event.EventType):
                raise TypeError(checks.complaint("each of events", event, "a pygame event", hint))
            if (everything or "events" in local.asked) and (not networked or _is_players(event)):
                self._push(event)
        if pygame.display.get_init():  # the last frame may have called pygame.quit()
            held = (
                _HELD, held_keys(pygame.key.get_pressed()), pygame.key.get_mods(),
                tuple(pygame.mouse.get_pos()), tuple(map(bool, pygame.mouse.get_pressed())),
            )  # fmt: skip
            moved_only = held[:3] == local.sent[:3] and held[4] == local.sent[4]
            if moved_only and not (everything or "mouse_pos" in local.asked):
                held = local.sent
            # It is sent again if it has not arrived, as after a load or `inputs.clear()`.
            if held != local.sent or (held != self._held and loop.tick_count != local.sent_on):
                loop.inputs.push(held)
                local.sent, local.sent_on = held, loop.tick_count
        return map(self.read, frame.ticks())

    def _push(self, event: pygame.event.Event) -> None:
        if event.type in _KEY_EVENTS:
            event = pygame.event.Event(event.type, event.dict | {_QUEUED: True})
        try:
            self._loop.inputs.push(event)
        except (TypeError, ValueError):
            fields = {name: it for name, it in event_fields(event).items() if _can_be_stored(it)}
            self._loop.inputs.push(pygame.event.Event(event.type, fields))

    def read(self, tick: Tick) -> Tick:
        """Take this player's input from a tick, and return the tick.

        `ticks` calls it. In a network game, call it for each of the other players. A `KEYDOWN`
        event that a test or a bot gave to `loop.inputs.push` holds its key, until a `KEYUP`.
        """
        players = len(tick.player_inputs)
        if players > 1 if self._player is None else self._player >= players:
            raise ValueError(
                f"this game has {players} players: make Controls(loop, player=n) for each, with n "
                f"from 0 to {players - 1}"
            )
        events = []
        for value in tick.player_inputs[self._player or 0]:
            if isinstance(value, pygame.event.EventType):
                events.append((value.type, fields := event_fields(value)))
                if not fields.pop(_QUEUED, False) and value.type in _KEY_EVENTS:
                    self._hold(fields.get("key"), down=value.type == pygame.KEYDOWN)
            elif (
                type(value) is tuple
                and len(value) == 5
                and type(value[0]) is str
                and value[0] == _HELD
            ):
                self._held = value
        self._events, self._taken = events, tick
        return tick

    def _hold(self, key: object, *, down: bool) -> None:
        if isinstance(key, int) and not self._loop._sim.hooks.rules.only_devices_hold_keys:
            others = tuple(held for held in self._pushed if held != key)
            self._pushed = (*others, key) if down else others

    def _now(self, asked: str = "") -> "Controls":
        """Take the running tick's input, since tasks and scripts run before `read` is called."""
        if asked:
            _local.setdefault(self._loop, _Local()).asked.add(asked)
        tick = self._loop.tick
        # A loaded one has taken no tick yet.
        if tick is not getattr(self, "_taken", None) and tick and self._loop._sim.in_tick:
            self.read(tick)
        return self

    @property
    def events(self) -> list[pygame.event.Event]:
        """This tick's events, as from `pygame.event.get()`. Each comes to exactly one tick."""
        events = self._now("events")._events
        return [pygame.event.Event(kind, dict(fields)) for kind, fields in events]

    @property
    def keys(self) -> Keys:
        """As `pygame.key.get_pressed()`: write `controls.keys[pygame.K_LEFT]`."""
        return Keys((*self._now()._held[1], *self._pushed))

    @property
    def mods(self) -> int:
        """As `pygame.key.get_mods()`."""
        return int(self._now()._held[2])

    @property
    def mouse_pos(self) -> tuple[int, int]:
        """As `pygame.mouse.get_pos()`."""
        x, y = self._now("mouse_pos")._held[3]
        return x, y

    @property
    def mouse_buttons(self) -> tuple[bool, ...]:
        """As `pygame.mouse.get_pressed()`."""
        return tuple(self._now()._held[4])


def _is_players(event: pygame.event.Event) -> bool:
    """Whether an event is the player's doing or the game's, and not of the window or the system."""
    kind = event.type
    return kind == pygame.QUIT or kind in _DEVICE_EVENTS or kind >= pygame.USEREVENT


def _can_be_stored(value: object) -> bool:
    from evenframe._codec.values import encode  # which needs an extra, as recording does

    try:
        encode(value)
    except (TypeError, ValueError):
        return False
    return True
